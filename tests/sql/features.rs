//! `node_train` with `features`.

use crate::database::{Db, communities};

/// `topics` cuts across the communities of `edges`, so only features can tell it.
fn with_topics() -> Db {
    let db = communities();
    db.run("CREATE TABLE topics AS SELECT key, key / 4 % 3 AS label FROM labels");
    db
}

fn train(features: &str, more: &str) -> String {
    let features = features.replace('\'', "''");
    format!("node_train('edges', '{{features: \"{features}\", walks: 2, {more}}}')")
}

#[test]
fn each_form_tells_what_the_graph_does_not() {
    let db = with_topics();
    let f1 = |model: &str| -> f64 {
        db.get(&format!(
            "SELECT micro_f1 FROM model_evaluate({model}, 'topics')"
        ))
    };
    assert!(f1("node_train('edges')") < 0.5);
    for (features, options) in [
        ("SELECT key AS node, label AS feature FROM topics", ""),
        (
            "SELECT key AS node, 'f' || label AS feature, 1e9 AS value FROM topics",
            "",
        ),
        (
            "SELECT key AS node, 'is' || i AS feature, label = i AS value FROM topics, numbers WHERE i < 3",
            "",
        ),
        (
            "SELECT key, json_array(label = 0, label = 1, 7) AS embedding FROM topics",
            "",
        ),
        (
            "SELECT key AS id, 'topic ' || label AS topic, key * 77 % 13 AS noise FROM topics",
            "node: \"id\"",
        ),
        (
            "SELECT key AS node, label = 0 AS a, 1e300 * (label = 1) AS b FROM topics",
            "",
        ),
        (
            "SELECT key AS node, printf('On T%d, no. %d.', label, key) AS title FROM topics",
            "text: \"title\"",
        ),
    ] {
        let found = f1(&train(features, options));
        assert!(found > 0.9, "{features}: {found}");
    }
}

#[test]
fn types_row_order_and_threads_change_nothing() {
    let db = with_topics();
    db.run(
        "CREATE TABLE clean AS SELECT key AS node, nullif(key % 7, 0) * 0.5 AS size, 'c' || label AS kind, 'a b' || (key % 5) AS note FROM topics;
         CREATE TABLE imported(node TEXT, Size TEXT, kind TEXT, note TEXT);
         INSERT INTO imported SELECT node, ifnull(' ' || size, ''), kind || ' ', upper(note) FROM clean ORDER BY node * 7919 % 101;
         INSERT INTO imported SELECT * FROM imported LIMIT 9",
    );
    assert!(
        db.fresh(&train("clean", "text: [\"note\"], threads: 1"))
            == db.fresh(&train("imported", "text: \"NOTE\", threads: 3"))
    );
}

#[test]
fn noise_and_unique_ids_leave_the_neighbours_as_they_were() {
    let db = communities();
    db.run("SELECT node_train('edges', '{walks: 2, name: \"plain\"}')");
    for column in [
        "key * key * 7919 % 1013",
        "'id' || key",
        "'c' || (key * key * 7919 % 1013 % 101)",
        "NULL",
    ] {
        db.run(&format!(
            "SELECT {}",
            train(
                &format!("SELECT key AS node, {column} AS x FROM labels"),
                "name: \"noisy\""
            )
        ));
        let kept: f64 = db.get(
            "SELECT avg(a.key IN (SELECT key FROM model_nearest('noisy', l.key))) FROM labels AS l, model_nearest('plain', l.key, '{k: 3}') AS a",
        );
        assert!(kept > 0.95, "{column}: {kept}");
    }
}

#[test]
fn a_node_without_an_edge_is_placed_by_its_features_and_a_refresh_reads_them_again() {
    let db = communities();
    db.run("CREATE TABLE people AS SELECT key AS id, label AS team FROM labels");
    db.run(&format!(
        "SELECT {}",
        train("people", "name: \"m\", node: \"id\"")
    ));
    assert_eq!(db.text("SELECT model_is_stale('m', 'edges')"), "0");
    let before = db.vectors("'m'");

    db.run("INSERT INTO people VALUES (-5, 'group 1'), (1000, 'group 2')");
    assert_eq!(db.text("SELECT model_is_stale('m', 'edges')"), "1");
    db.run("SELECT node_train('edges', '{name: \"m\", base: \"m\", freeze: true}')");
    let after = db.vectors("'m'");
    assert!(after.len() == 602 && before.iter().all(|(key, vector)| after[key] == *vector));
    let groups = "SELECT DISTINCT column1, n.key % 4 FROM (VALUES (-5), (1000)), model_nearest('m', column1) AS n";
    assert_eq!(db.text(groups), "-5|1 1000|2");
    // The stored edges follow the new numbering.
    let known = "SELECT count(*) FROM model_nearest('m', 0, '{k: 999, exclude_known: true}') WHERE key IN (SELECT dst FROM edges WHERE src = 0)";
    assert_eq!(db.text(known), "0");

    db.run("SELECT node_train('edges', '{name: \"m\", base: \"m\", features: false}')");
    assert_eq!(db.vectors("'m'").len(), 600);
}

#[test]
fn bad_features_are_refused_by_row() {
    let db = communities();
    let third = |bad: &str, good: &str, name: &str| {
        format!("SELECT key AS node, iif(key = 2, {bad}, {good}) AS {name} FROM labels")
    };
    for (features, options, parts) in [
        (
            third("'n/a'", "key", "age"),
            "",
            &["row 3", "'n/a'", "'age'", "strict"][..],
        ),
        (
            third("'1,5'", "key", "age"),
            "",
            &["row 3", "decimal point"],
        ),
        (
            third("1", "key || ',5'", "age"),
            "",
            &["row 1", "decimal point"],
        ),
        (
            third("1e999", "key", "age"),
            "",
            &["row 3", "not finite", "'age'"],
        ),
        (
            third("'[1]'", "'[1, 2]'", "embedding"),
            "",
            &["row 3", "1 numbers"],
        ),
        (
            third("'x'", "1", "value").replace("AS node,", "AS node, 1 AS feature,"),
            "",
            &["row 3", "not a number"],
        ),
        (
            third("'[1]'", "'[2]'", "emb"),
            "",
            &["row 1", "`embedding`"],
        ),
        (
            "SELECT key % 9 AS node, key AS word FROM labels".into(),
            "",
            &["rows 1 and 10", "`feature`"],
        ),
        (
            "SELECT 'u' || key AS node, 1 AS x FROM labels".into(),
            "",
            &["none of its nodes", "'u0'", "prefix"],
        ),
        (
            "SELECT key AS node FROM labels".into(),
            "",
            &["no column of features"],
        ),
        (
            "SELECT key AS id, 1 AS a, 2 AS b FROM labels".into(),
            "",
            &["`node`"],
        ),
        (
            third("1", "1", "age"),
            "text: [\"bio\"]",
            &["'bio'", "'age'"],
        ),
    ] {
        db.fails(&format!("SELECT {}", train(&features, options)), parts);
    }
    db.fails(
        "SELECT node_train('edges', '{text: \"bio\"}')",
        &["`text`", "without `features`"],
    );
    db.run(&format!(
        "SELECT {}",
        train(&third("'n/a'", "key % 3", "age"), "strict: false")
    ));
}
