//! Seeded mutation fuzzing of the option parser, of key handling and of the store's readers.
//! `FUZZ_CASES` sets how long each target runs.

use std::collections::BTreeSet;
use std::fs;

use rusqlite::types::Value;
use sha2::{Digest, Sha256};
use walkvec_engine::runtime::random::{Purpose, Random};
use walkvec_format::{FileSum, Manifest};

use crate::database::Db;

fn cases() -> impl Iterator<Item = Random> {
    let count = std::env::var("FUZZ_CASES").map_or(500, |count| count.parse().unwrap());
    (0..count).map(|case| Random::new(0, Purpose::Sample, case))
}

fn pick<'a, T>(items: &'a [T], random: &mut Random) -> &'a T {
    &items[random.below(items.len())]
}

/// Makes a few edits: a bit, a byte, a cut, or one of `words` put in.
fn mutate(bytes: &mut Vec<u8>, words: &[&[u8]], random: &mut Random) {
    for _ in 0..=random.below(3) {
        let at = random.below(bytes.len());
        match random.below(6) {
            0 | 1 => bytes[at] ^= 1 << random.below(8),
            2 => bytes[at] = random.bits() as u8,
            3 if at > 0 => drop(bytes.drain(at..bytes.len().min(at + 1 + random.below(4)))),
            _ => drop(bytes.splice(
                at..bytes.len().min(at + random.below(6)),
                pick(words, random).iter().copied(),
            )),
        }
    }
}

/// Any error will do, as long as it is no panic.
#[track_caller]
fn survives(db: &Db, sql: &str) {
    assert!(
        db.try_rows(sql)
            .err()
            .is_none_or(|error| !error.to_string().contains("internal error")),
        "{sql}: {}",
        db.try_rows(sql).unwrap_err()
    );
}

#[test]
fn options() {
    let db = Db::with("karate countries");
    db.run("SELECT node2vec_train('friendships', '{name: \"m\", dim: 3}')");
    let seeds = [
        (
            "* FROM model_nearest('m', 1, ",
            r#"{k: 3, among: [1, "2", 3.0, null], prefix: '1', metric: "l2", exclude_known: true}"#,
        ),
        (
            "* FROM graph_stats('friendships', ",
            r#"{src: "dst", dst: 'src', weight: false, src_prefix: "\u00e9", p: .5, dim: 0x10, window: 2e1}"#,
        ),
        (
            "* FROM walk_sample('friendships', ",
            r#"{start: "[1]", walks: 2, length: 3, q: 1e-3, seed: 9, timeout: 0.2 /* s */}"#,
        ),
        (
            "* FROM anon_walk_dist('friendships', ",
            "{length: 2, epsilon: 0.5, delta: 0.5, exact: 0, directed: 1, timeout: 0.2}",
        ),
        (
            "* FROM link_evaluate('friendships', ",
            "{length: 2, walks: 1, dim: 2, window: 1, holdout: 0.1, negatives: 1, timeout: 0.2}",
        ),
        (
            "* FROM model_cluster('m', ",
            "{k: 2, among: [1, 2, 3], max_memory: 99999999, threads: 1}",
        ),
        (
            "model_drop(rotate_train('facts', ",
            "{dim: 2, epochs: 1, margin: 1, temperature: 1, negatives: 3, learning_rate: 1, timeout: 0.2}",
        ),
    ];
    let words = [
        "0",
        "1",
        "9",
        "-",
        "e9",
        "e-9",
        "[",
        "]",
        "{",
        "\"",
        ",",
        "null",
        "Infinity",
        "\\",
        "\\ud800",
        "\0",
        "é",
        "99999999999999999999",
    ]
    .map(str::as_bytes);
    for mut random in cases() {
        let (call, options) = pick(&seeds, &mut random);
        let mut bytes = options.as_bytes().to_vec();
        mutate(&mut bytes, &words, &mut random);
        survives(
            &db,
            &format!(
                "SELECT {call}CAST(x'{}' AS TEXT){}",
                hex::encode(bytes),
                ")".repeat(call.matches('(').count())
            ),
        );
    }
}

#[test]
fn keys() {
    let db = Db::new("CREATE TABLE e(src, dst)");
    let integers = [
        0,
        1,
        -1,
        7,
        31,
        32,
        (1 << 31) - 1,
        1 << 31,
        1 << 32,
        i64::MAX,
        i64::MIN,
    ];
    let pieces = [
        "7",
        "0",
        "-",
        "+",
        "1",
        ".0",
        "é",
        "a",
        " ",
        "\0",
        "9223372036854775807",
        "src",
        "dst",
    ];
    for mut random in cases() {
        let kinds = 1 + random.below(4);
        let mut key = || match random.below(kinds) {
            0 => Value::Integer(*pick(&integers, &mut random)),
            1 => Value::Real(*pick(&integers[..9], &mut random) as f64),
            2 => Value::Text(pick(&integers, &mut random).to_string()),
            _ => Value::Text(
                (0..=random.below(3))
                    .map(|_| *pick(&pieces, &mut random))
                    .collect(),
            ),
        };
        let rows: Vec<[Value; 2]> = (0..6).map(|_| [key(), key()]).collect();
        db.run("DELETE FROM e");
        rows.iter().for_each(|row| {
            _ = db
                .connection
                .execute("INSERT INTO e VALUES (?, ?)", row.clone())
                .unwrap()
        });

        // Whatever is accepted has just the nodes that the keys' plain text tells apart.
        let text = |value: &Value| match value {
            Value::Integer(integer) => integer.to_string(),
            Value::Real(real) => real.to_string(),
            Value::Text(text) => text.clone(),
            other => panic!("{other:?} is no key"),
        };
        let usable = rows
            .iter()
            .filter(|row| row.iter().all(|value| !text(value).trim().is_empty()));
        let sql =
            "SELECT node FROM walk_sample('e', '{walks: 1, length: 1, threads: 1, strict: false}')";
        survives(&db, "SELECT * FROM graph_stats('e', '{threads: 1}')");
        match db.try_rows(sql) {
            Ok(nodes) => {
                let expected: BTreeSet<String> = usable.flatten().map(text).collect();
                assert!(
                    nodes.len() == expected.len()
                        && nodes.iter().all(|node| expected.contains(&text(&node[0]))),
                    "{rows:?}"
                );
            }
            Err(error) => assert!(
                error.to_string().contains("no usable row"),
                "{rows:?}: {error}"
            ),
        }
    }
}

/// The checksums are made right again, so that the damage reaches the decoders.
#[test]
fn store_files() {
    let db = Db::with("les_miserables countries");
    let ids = [
        "node2vec_train('scenes', '{dim: 2}')",
        "rotate_train('facts', '{dim: 2, epochs: 1}')",
    ]
    .map(|call| db.get::<String>(&format!("SELECT {call}")));
    let words: [&[u8]; 5] = [
        b"\xff\xff\xff\x7f",
        b"\xff\xff\xff\xff\x0f",
        b"\0\0\0\0",
        b"\x01",
        b"\x15\x02",
    ];
    for mut random in cases() {
        let id = pick(&ids, &mut random);
        let folder = db.store().join(id);
        let manifest_path = db.store().join(id).join("manifest.json");
        let old_manifest = fs::read(&manifest_path).unwrap();
        let mut manifest = Manifest::from_bytes(&old_manifest, &manifest_path).unwrap();
        let part = pick(&Vec::from_iter(manifest.files.keys().cloned()), &mut random).clone();
        let old = fs::read(folder.join(part.file_name())).unwrap();
        let mut bytes = old.clone();
        match random.below(20) {
            0 => manifest.dim = *pick(&[0, 1, 3, 1 << 40, usize::MAX], &mut random),
            1 => manifest.keys = *pick(&[0, 1, 78, 1 << 40, usize::MAX], &mut random),
            _ => mutate(&mut bytes, &words, &mut random),
        }
        manifest.files.insert(
            part.clone(),
            FileSum {
                bytes: bytes.len() as u64,
                blocks: vec![hex::encode(Sha256::digest(&bytes))],
            },
        );
        if random.below(20) == 0 {
            manifest.files.remove(&part);
        }
        fs::write(folder.join(part.file_name()), bytes)
            .and(fs::write(&manifest_path, manifest.to_bytes()))
            .unwrap();

        let reader = db.reopen(Default::default());
        for query in [
            "* FROM model_list",
            "count(*) FROM model_vectors(ID)",
            "model_vector(ID, 'Peru')",
            "* FROM model_nearest(ID, 'Javert', '{exclude_known: 1}')",
            "* FROM kg_heads(ID, 'borders', 'Peru')",
        ] {
            survives(
                &reader,
                &format!("SELECT {}", query.replace("ID", &format!("'{id}'"))),
            );
        }
        fs::write(folder.join(part.file_name()), old)
            .and(fs::write(&manifest_path, old_manifest))
            .unwrap();
    }
}
