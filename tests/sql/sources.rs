//! Each row of "Reading a source".

use crate::database::{Db, table};

const CLEAN: &str = "(1, 2), (2, 3), (3, 1), (3, 10)";

fn train(db: &Db, options: &str) -> (String, crate::database::Vectors) {
    db.fresh(&format!("node2vec_train('e', '{{dim: 4, {options}}}')"))
}

#[track_caller]
fn refused(columns: &str, rows: &str, parts: &[&str]) {
    table(columns, rows).fails("SELECT node2vec_train('e')", parts);
}

#[test]
fn columns_are_found_by_option_name_or_position() {
    let clean = train(&table("src, dst", CLEAN), "directed: true");
    let padded = "(0, 2, 1), (0, 3, 2), (0, 1, 3), (0, 10, 3)";
    assert!(
        train(
            &table("id, \" TARGET \", \"\u{feff}Source\"", padded),
            "directed: true"
        ) == clean
    );
    assert!(
        train(
            &table("id, b, a", padded),
            "directed: true, src: \"A\", dst: \"b\""
        ) == clean
    );
    assert!(train(&table("a, b", CLEAN), "directed: true") == clean);
    assert!(
        train(
            &table("weight, \"to\", x", padded),
            "directed: true, weight: false"
        ) == clean
    );
    refused("id, b, a", padded, &["'id', 'b', 'a'", "`src` and `dst`"]);
    refused("src, source, dst", padded, &["both 'src' and 'source'"]);
    refused("\"src;dst\"", "('1;2')", &["separator"]);
    table("src, dst", CLEAN).fails(
        "SELECT node2vec_train('e', '{src: \"scr\"}')",
        &["'scr'", "'src', 'dst'"],
    );
    table("src, dst", CLEAN).fails(
        "SELECT node2vec_train('e', '{src: \"src\", dst: \"src\"}')",
        &["same column"],
    );
}

#[test]
fn a_source_is_a_name_or_one_query() {
    let db = table("src, dst", CLEAN);
    db.run("ATTACH ':memory:' AS aux; CREATE TABLE aux.f AS SELECT * FROM e; CREATE VIEW \"my \"\"e's\"\"; x.y\" AS SELECT * FROM e; CREATE TEMP TABLE \"select 1\" AS SELECT * FROM e");
    for source in [
        "E",
        "aux.f",
        "f",
        "\"aux\".[f]",
        "my \"e''s\"; x.y",
        "select 1",
        " select * from e; ",
        "-- all\nWITH x AS (SELECT * FROM e) SELECT * FROM x -- of it",
    ] {
        assert_eq!(
            db.text(&format!("SELECT edges FROM graph_stats('{source}')")),
            "4",
            "{source}"
        );
    }
    db.fails(
        "SELECT node2vec_train('egdes')",
        &["no such table or view: 'egdes'"],
    );
    db.fails(
        "SELECT node2vec_train('SELECT src, nope FROM e')",
        &["no such column: nope"],
    );
    db.fails("SELECT node2vec_train(NULL)", &["`edges` must be text"]);
}

#[test]
fn keys_keep_their_type_and_their_identity() {
    let types = |rows: &str| {
        table("src, dst", rows)
            .text("SELECT key FROM model_vectors(node2vec_train('e', '{dim: 1}'))")
    };
    assert_eq!(
        types("(7, 7.0), (-3, 9223372036854775807), (5000000000, 2000000000)"),
        "-3 7 2000000000 5000000000 9223372036854775807"
    );
    assert_eq!(
        types("(7, '7'), (7.0, '007'), ('b', 10)"),
        "'7' '10' '007' 'b'"
    );
    assert_eq!(types("(x'02', x'0100')"), "[1, 0] [2]");
    let integers = train(&table("src, dst", CLEAN), "");
    let texts = train(&table("src TEXT, dst TEXT", CLEAN), "");
    assert!(integers.0 != texts.0 && integers.1 == texts.1);
    refused(
        "src, dst",
        "(1, 2), (2, 2.5)",
        &["row 2", "'dst'", "2.5", "whole number"],
    );
    refused("src, dst", "(1, 2), (x'01', 2)", &["row 2", "mix BLOBs"]);
    refused(
        "src, dst",
        "('a', CAST(x'e9' AS TEXT))",
        &["row 1", "not UTF-8"],
    );
    refused(
        "src, dst",
        "('a', printf('%.70000c', 'x'))",
        &["row 1", "65536 bytes"],
    );
}

#[test]
fn blank_ends_are_skipped_and_counted() {
    let db = table(
        "src, dst",
        &format!("(NULL, 5), {CLEAN}, ('', ''), (6, ' ')"),
    );
    assert!(train(&db, "") == train(&table("src, dst", CLEAN), ""));
    assert_eq!(
        db.text("SELECT node2vec_train('e'); SELECT stats ->> 'skipped_rows' FROM model_list"),
        "3"
    );
    refused(
        "src, dst",
        "(NULL, 1), (2, '')",
        &["no usable row", "2 have a NULL or empty key"],
    );
    db.fails(
        "SELECT node2vec_train('SELECT * FROM e WHERE 0')",
        &["no usable row", "empty"],
    );
}

#[test]
fn names_that_suggest_every_column_overrule_their_order() {
    let clean = train(&table("src, dst", CLEAN), "directed: true");
    for columns in [
        "target_id, source_id",
        "ToNodeId, \"# FromNodeId\"",
        "to_user, from_user",
    ] {
        assert!(
            train(
                &table(columns, "(2, 1), (3, 2), (1, 3), (10, 3)"),
                "directed: true"
            ) == clean,
            "{columns}"
        );
    }
    for columns in [
        "source, target, type",
        "h, t, r",
        "src, dst, rel",
        "head_id, tail_id, relation_id",
    ] {
        let db = table(columns, "('ann', 'bob', 'likes')");
        assert_eq!(
            db.text("SELECT * FROM kg_split('e')"),
            "'ann'|'likes'|'bob'|'train'",
            "{columns}"
        );
    }
    let db = Db::club();
    let guesses = |labels: &str| {
        db.text(&format!(
            "SELECT * FROM model_classify('club', 'SELECT {labels} FROM members WHERE id % 3')"
        ))
    };
    assert_eq!(
        guesses("faction = ''Officer'' AS class, id"),
        guesses("id AS key, faction = ''Officer'' AS label")
    );

    let partly = table("person, other, type", "('ann', 'bob', 'likes')");
    partly.fails(
        "SELECT * FROM kg_split('e')",
        &["'type'", "`tail` by its position", "`relation` by its name"],
    );
    assert_eq!(
        partly.text("SELECT relation FROM kg_split('e', '{strict: false}')"),
        "'bob'"
    );
}

#[test]
fn repeats_merge_and_weights_add() {
    assert!(
        train(&table("src, dst", &format!("{CLEAN}, (2, 1), (1, 2)")), "")
            == train(&table("src, dst", CLEAN), "")
    );
    let weighted = |rows: &str, options: &str| train(&table("src, dst, weight", rows), options);
    let repeats = "(1, 2, '0.5'), (2, 1, ' 1.5 '), (2, 3, 1), (3, 4, 0)";
    assert!(weighted(repeats, "") == weighted("(1, 2, 2), (2, 3, 1.0)", ""));
    assert!(
        weighted(repeats, "directed: true").1
            != weighted("(1, 2, 2), (2, 3, 1.0)", "directed: true").1
    );
    assert!(
        weighted("(1, 2, 0.1), (1, 2, 0.2), (1, 2, 0.3)", "")
            == weighted("(1, 2, 0.3), (1, 2, 0.2), (1, 2, 0.1)", "")
    );
    for (weight, problem) in [
        ("NULL", "NULL"),
        ("-1", "negative"),
        ("9e999", "not finite"),
        ("'nan'", "not finite"),
        ("'0,5'", "decimal point"),
        ("''", "not a number"),
    ] {
        refused(
            "src, dst, weight",
            &format!("(1, 2, 1), (2, 3, {weight})"),
            &["row 2", "'weight'", problem, "weight: false"],
        );
    }
    assert_eq!(
        table("src, dst, weight", repeats).text("SELECT edges, skipped_rows FROM graph_stats('e')"),
        "2|1"
    );
    refused(
        "src, dst, weight",
        "(1, 2, 1e308), (1, 2, 1e308)",
        &["infinity"],
    );
    refused(
        "src, dst, weight",
        "(1, 2, 0)",
        &["no usable row", "zero weight"],
    );
}

#[test]
fn a_function_of_one_graph_refuses_several() {
    refused(
        "graph_id, a, b",
        "(1, 1, 2), (2, 1, 2)",
        &["holds 2 graphs", "WHERE"],
    );
    assert_eq!(
        table("graph, a, b", "(1, 1, 2), (1, 2, 3)").text("SELECT edges FROM graph_stats('e')"),
        "2"
    );
    assert_eq!(
        table("graph, a, b", "(1, 1, 2), (2, 1, 2)")
            .text("SELECT edges FROM graph_stats('e', '{graph: false}')"),
        "1"
    );
}

#[test]
fn prefixes_keep_two_sides_apart() {
    for (columns, ids) in [("a, b", "7 8"), ("a, b TEXT", "'7' '8'")] {
        let db = table(columns, "(7, 7), (7, 8)");
        db.run(
            "SELECT node2vec_train('e', '{name: \"m\", src_prefix: \"u:\", dst_prefix: \"p:\"}')",
        );
        assert_eq!(
            db.text("SELECT key FROM model_vectors('m')"),
            "'p:7' 'p:8' 'u:7'"
        );
        assert_eq!(
            db.text("SELECT key FROM model_vectors('m', '{prefix: \"p:\"}')"),
            ids
        );
        assert_eq!(
            db.text(
                "SELECT count(*) FROM e LEFT JOIN model_vectors('m', '{prefix: \"p:\"}') ON key = b WHERE key NOTNULL"
            ),
            "2"
        );
    }
    table("a, b", "(11, 1)").fails(
        "SELECT node2vec_train('e', '{src_prefix: \"u\", dst_prefix: \"u1\"}')",
        &["'u11'", "two different ids"],
    );
    table("a, b", "(x'01', x'02')").fails(
        "SELECT node2vec_train('e', '{src_prefix: \"u\"}')",
        &["cannot take a prefix"],
    );
}
