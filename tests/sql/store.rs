use std::fs;
use std::path::Path;

use rusqlite::Connection;
use sha2::{Digest, Sha256};

use crate::database::{Db, ROOT, load};

#[test]
fn names_move_and_ids_stay() {
    let db = Db::club();
    let first: String = db.get("SELECT id FROM model_list");
    let path: String = db.get("SELECT model_path('club')");
    let written = fs::metadata(&path).unwrap().modified().unwrap();
    db.run("SELECT node2vec_train('friendships', '{name: \"club\", dim: 2}')");
    assert_eq!(
        db.text(&format!(
            "SELECT length(model_vector('club', 1)), length(model_vector('{}', 1))",
            first[..8].to_uppercase()
        )),
        "8|512"
    );
    db.run("SELECT node2vec_train('friendships', '{name: \"club\"}'), node2vec_train('friendships', '{name: \"../../x\"}')");
    assert_eq!(
        db.text("SELECT name, names FROM model_list ORDER BY dim"),
        r#"NULL|'[]' '../../x'|'["../../x","club"]'"#
    );
    assert_eq!(
        fs::metadata(&path).unwrap().modified().unwrap(),
        written,
        "a stored model is not written again"
    );
    let expected = db.store().join(&first).join("embeddings.parquet");
    assert_eq!(
        fs::canonicalize(&path).unwrap(),
        expected.canonicalize().unwrap()
    );

    let export: String = db.get("SELECT model_export('club', 'arrow')");
    assert_eq!(
        db.text("SELECT model_verify('club'), model_drop('club')"),
        "1|1"
    );
    db.fails("SELECT model_vector('../../x', 1)", &["unknown model"]);
    db.fails(&format!("SELECT model_drop('{first}')"), &["unknown model"]);
    assert!(
        !Path::new(&export).exists()
            && fs::read_to_string(db.store().join("names.json")).unwrap() == "{}\n"
    );
}

#[test]
fn a_memory_database_takes_its_store_with_it() {
    let connection = load(Connection::open_in_memory().unwrap());
    let path: String = connection
        .query_row(
            "SELECT model_path(node2vec_train('SELECT 1, 2'))",
            [],
            |row| row.get(0),
        )
        .unwrap();
    assert!(Path::new(&path).exists());
    connection.close().unwrap();
    assert!(!Path::new(&path).ancestors().nth(2).unwrap().exists());
}

#[test]
fn imports_and_exports_check_their_input() {
    let db = Db::club();
    db.run("SELECT model_import('SELECT key, emb_json(embedding) FROM model_vectors(''club'') UNION ALL SELECT 99, NULL', '{name: \"copy\"}')");
    assert_eq!(db.vectors("'copy'"), db.vectors("'club'"));
    db.fails(
        "SELECT model_import('VALUES (1, ''[1]''), (2, ''[1, 2]'')')",
        &["row 2", "2 numbers"],
    );
    db.fails(
        "SELECT model_import('VALUES (1, ''[1]''), (''1'', ''[2]'')')",
        &["different vectors in rows 1 and 2"],
    );
    db.fails(
        "SELECT model_import('SELECT 1, x''0000807f''')",
        &["row 1", "infinity"],
    );
    db.fails(
        "SELECT model_import('SELECT 1, ''[1e30]''')",
        &["row 1", "limit"],
    );
    db.fails(
        "SELECT model_export(model_import('SELECT ''a b'', ''[1]'''), 'word2vec')",
        &["\"a b\"", "white space"],
    );
    db.fails(
        "SELECT model_export('club', '../x')",
        &["arrow or word2vec"],
    );
    let path: String =
        db.get("SELECT model_export(model_import('SELECT ''a'', ''[1.5, -2]'''), 'word2vec')");
    assert_eq!(fs::read_to_string(path).unwrap(), "1 2\na 1.5 -2.0\n");
}

#[test]
fn damage_is_an_error_and_training_again_repairs_it() {
    let db = Db::with("karate countries");
    for (train, reads) in [
        (
            "SELECT node2vec_train('friendships', '{name: \"m\", dim: 4}')",
            "SELECT * FROM model_nearest('m', 1, '{exclude_known: true}')",
        ),
        (
            "SELECT transe_train('facts', '{name: \"m\", dim: 4, epochs: 1}')",
            "SELECT * FROM kg_tails('m', 'Peru', 'borders')",
        ),
    ] {
        let folder = db.store().join(db.get::<String>(train));
        let right = db.text(reads);
        for file in fs::read_dir(&folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect::<Vec<_>>()
        {
            for harm in 0..8 {
                let mut bytes = fs::read(&file).unwrap();
                let len = bytes.len();
                match harm {
                    0..5 => bytes[(len - 1) * harm / 4] ^= 1,
                    5 => bytes.truncate(len / 2),
                    _ => bytes.clear(),
                }
                if harm == 7 {
                    fs::remove_file(&file)
                } else {
                    fs::write(&file, bytes)
                }
                .unwrap();
                db.reopen(Default::default()).fails(
                    reads,
                    &[file.file_name().unwrap().to_str().unwrap(), "damaged"],
                );
                db.fails("SELECT model_verify('m')", &["damaged"]);
                assert_eq!(
                    db.text("SELECT count(*) FROM model_list WHERE name = 'm'"),
                    "1"
                );
                db.run(train);
                assert_eq!(db.text(reads), right);
            }
        }
        let manifest = fs::read_to_string(folder.join("manifest.json")).unwrap();
        fs::write(
            folder.join("manifest.json"),
            manifest.replace("\"format_version\": 1", "\"format_version\": 20"),
        )
        .unwrap();
        db.fails(reads, &["format version 20", "upgrade"]);
        db.fails(train, &["format version 20", "upgrade"]);
        assert_eq!(
            db.text("SELECT method, error LIKE '%version 20%', model_drop(id) FROM model_list"),
            "NULL|1|1"
        );
    }
}

#[test]
fn a_file_truncated_during_a_read_is_an_error() {
    let db = Db::with("karate");
    db.run(
        "SELECT node2vec_train('friendships', '{name: \"m\", dim: 16384, walks: 1, length: 2}')",
    );
    let path: String = db.get("SELECT model_path('m')");
    let mut statement = db
        .connection
        .prepare("SELECT key FROM model_vectors('m')")
        .unwrap();
    let mut keys = statement.query_map([], |row| row.get::<_, i64>(0)).unwrap();
    keys.next().unwrap().unwrap();
    fs::File::options()
        .write(true)
        .open(path)
        .unwrap()
        .set_len(100)
        .unwrap();
    assert!(
        keys.find_map(Result::err)
            .unwrap()
            .to_string()
            .contains("truncated")
    );
}

#[test]
fn damaged_names_are_never_overwritten() {
    let db = Db::club();
    let id: String = db.get("SELECT id FROM model_list");
    for damage in ["{\"club\": ", "{\"club\": \"../../etc\"}"] {
        fs::write(db.store().join("names.json"), damage).unwrap();
        db.fails("SELECT model_vector('club', 1)", &["names.json is damaged"]);
        db.fails(
            "SELECT node2vec_train('friendships', '{name: \"other\"}')",
            &["names.json is damaged"],
        );
        assert_eq!(
            db.text("SELECT model_verify(id), error LIKE '%names.json%' FROM model_list"),
            "1|1"
        );
    }
    assert!(db.get::<bool>(&format!("SELECT model_drop('{id}')")));
}

#[cfg(unix)]
#[test]
fn links_are_not_followed_out_of_the_store() {
    let db = Db::club();
    let outside = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(outside.path(), db.store().join("exports")).unwrap();
    db.fails("SELECT model_export('club', 'arrow')", &["is a link"]);
    let folder = db
        .store()
        .join(db.get::<String>("SELECT id FROM model_list"));
    let moved = outside.path().join("model");
    fs::rename(&folder, &moved).unwrap();
    std::os::unix::fs::symlink(&moved, &folder).unwrap();
    db.fails("SELECT model_vector('club', 1)", &["not a plain folder"]);
    db.run("SELECT model_drop('club')");
    assert!(
        moved.join("manifest.json").exists() && fs::read_dir(outside.path()).unwrap().count() == 1
    );
}

#[test]
fn keep_drops_a_names_earlier_models_and_no_others() {
    let db = Db::with("karate");
    let train = |name: &str, seed: usize, more: &str| {
        db.run(&format!("SELECT node2vec_train('friendships', '{{name: \"{name}\", dim: 2, seed: {seed}, {more}}}')"));
        db.text("SELECT options ->> 'seed' FROM model_list ORDER BY 1")
    };
    db.run("SELECT node2vec_train('friendships', '{dim: 2}')");
    for (name, seed) in [
        ("m", 1),
        ("pinned", 1),
        ("m", 2),
        ("m", 3),
        ("other", 4),
        ("other", 5),
    ] {
        train(name, seed, "");
    }
    assert_eq!(train("m", 6, "keep: 2"), "0 1 3 4 5 6");
    assert_eq!(train("m", 3, "keep: 2"), "0 1 3 4 5 6");
    assert_eq!(train("m", 3, "keep: 1"), "0 1 3 4 5");
    assert_eq!(train("m", 7, "keep: 1, base: \"m\""), "0 1 4 5 7");
    db.fails(
        "SELECT node2vec_train('friendships', '{keep: 1}')",
        &["`keep` needs a `name`"],
    );
}

#[test]
fn a_statement_that_drops_its_model_trains_it_again() {
    let db = Db::with("karate");
    assert_eq!(
        db.text("SELECT total(model_drop(node2vec_train('friendships', '{dim: 2}'))) FROM members WHERE id < 3"),
        "3.0"
    );
}

#[cfg(unix)]
#[test]
fn a_store_is_no_more_open_than_its_database() {
    use std::os::unix::fs::PermissionsExt;
    fn modes(path: &Path) -> u32 {
        let inside = fs::read_dir(path)
            .into_iter()
            .flatten()
            .map(|entry| modes(&entry.unwrap().path()));
        inside.fold(
            fs::metadata(path).unwrap().permissions().mode() & 0o777,
            |all, mode| all | mode,
        )
    }
    for (database, most) in [(0o600, 0o700), (0o640, 0o750)] {
        let db = Db::with("karate");
        fs::set_permissions(
            db.connection.path().unwrap(),
            fs::Permissions::from_mode(database),
        )
        .unwrap();
        db.run(
            "SELECT node2vec_train('friendships', '{name: \"m\", dim: 2}');
             SELECT model_export(node2vec_train('friendships', '{name: \"m\"}'), 'arrow')",
        );
        assert_eq!(modes(&db.store()) | most, most);
    }
}

fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_tree(&entry.path(), &target)
        } else {
            fs::copy(entry.path(), target).map(drop).unwrap()
        }
    }
}

#[test]
fn every_kind_of_model_of_format_version_1_opens() {
    let db = Db::with("karate les_miserables countries molecules shop");
    copy_tree(&Path::new(ROOT).join("fixtures/store-v1"), &db.store());
    let whole = "SELECT count(*), total(model_verify(id)), total(keys = (SELECT count(*) FROM model_vectors(id) WHERE length(embedding) = 4 * dim)) FROM model_list";
    assert_eq!(db.text(whole), "12|12.0|12.0");
    assert_eq!(
        db.text(
            "SELECT emb_json(model_vector('imported', x'00ff')), emb_json(model_vector('distribution', 'benzene'))"
        ),
        "'[1.0,2.0]'|'[0.0,0.0,0.5,0.0,0.5]'"
    );
    assert_eq!(db.text("SELECT count(*) FROM model_nearest('shop', 'u:1', '{prefix: \"p:\", exclude_known: true, k: 99}') WHERE typeof(key) = 'integer'"), "15");
    for method in ["transe", "rotate", "complex"] {
        assert_eq!(db.text(&format!("SELECT count(*) FROM kg_tails('{method}', 'Peru', 'borders', '{{k: 99}}') WHERE score = {method}_score('{method}', 'Peru', 'borders', key)")), "49");
    }

    // While a method keeps its revision, it must keep its bits, on every machine.
    let again = Db::with("karate les_miserables countries molecules shop store-v1");
    let models = |test: &str| {
        format!(
            "SELECT id, key, hex(embedding) FROM model_list, model_vectors(id) WHERE method {test} ('node2vec', 'subgraph', 'complex') ORDER BY id"
        )
    };
    let advice = "a method's output changed: raise its revision";
    assert!(
        again.run(&models("NOT IN")) == db.run(&models("NOT IN")),
        "{advice}"
    );
    // The fixture has revision 1 of these three.
    assert_eq!(
        hex::encode(Sha256::digest(again.text(&models("IN")))),
        "cab2c2059fb04caa05516f88b5e175165b90a995efc4415c4a20ea7a8a83bc36",
        "{advice}"
    );

    // A ComplEx model without reciprocals asks for heads with its one vector, and can be a base.
    let heads = "SELECT min(score = complex_score('complex', key, 'borders', 'Peru')) FROM kg_heads('complex', 'borders', 'Peru')";
    assert_eq!(db.text(heads), "1");
    db.run("SELECT complex_train('facts', '{base: \"complex\"}')");

    let refresh = "SELECT node2vec_train('friendships', '{base: \"club_base\", name: \"warm\"}')";
    db.run(refresh);
    assert!(
        db.get::<f64>("SELECT avg(emb_cosine(embedding, model_vector('warm', key))) FROM model_vectors('club_base')")
            > 0.9
    );
}
