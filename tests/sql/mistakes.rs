//! The marks of a bad import are errors in any row order, and `strict: false` is the way through.

use crate::database::{Db, table};

const NUMBERED: &str = "(1, 2), (2, 3), (3, 1), (3, 10), (4, 1), (5, 4), (6, 5), (7, 6), (8, 7)";
const NAMED: &str = "('ann', 'bob'), ('bob', 'cy'), ('cy', 'ann'), ('cy', 'di'), ('di', 'ed')";

/// The table `e`, and the same rows from the last up and from the middle out.
fn in_three_orders(columns: &str, rows: &str) -> [Db; 3] {
    ["rowid", "-rowid", "abs(rowid - 3)"].map(|order| {
        let db = table(columns, rows);
        db.run(&format!(
            "CREATE TABLE f AS SELECT * FROM e ORDER BY {order}; DELETE FROM e; INSERT INTO e SELECT * FROM f"
        ));
        db
    })
}

#[track_caller]
fn refused(function: &str, columns: &str, rows: &str, parts: &[&str]) {
    for db in in_three_orders(columns, rows) {
        db.fails(
            &format!("SELECT * FROM {function}('e')"),
            &[parts, &["strict: false"]].concat(),
        );
        db.run(&format!(
            "SELECT * FROM {function}('e', '{{strict: false}}')"
        ));
    }
}

#[track_caller]
fn refused_edges(rows: &str, parts: &[&str]) {
    refused("graph_stats", "src, dst", rows, parts);
}

#[track_caller]
fn accepted(function: &str, columns: &str, rows: &str) {
    in_three_orders(columns, rows)
        .iter()
        .for_each(|db| _ = db.run(&format!("SELECT * FROM {function}('e')")));
}

#[test]
fn a_mark_for_a_missing_value_is_no_id() {
    for gap in ["NA", "\\N", "NULL", "nan"] {
        for rows in [NUMBERED, NAMED] {
            refused_edges(
                &format!("{rows}, (3, '{gap}')"),
                &[&format!("'{gap}'"), "missing value", "nullif"],
            );
        }
    }
    refused(
        "kg_split",
        "head, relation, tail",
        "('a', 'likes', 'b'), ('b', 'NA', 'c')",
        &["'relation'", "missing value"],
    );
}

#[test]
fn headers_titles_comments_and_footers_are_no_edges() {
    for stray in [
        "('# Nodes: 9', ' Edges: 9'), ('# Directed', ' unweighted')",
        "('% sym', 'x'), ('% 9', '9 9')",
        "('Total', 78)",
        "('Source', 'Target')",
    ] {
        for rows in [NUMBERED, NAMED] {
            refused_edges(&format!("{stray}, {rows}"), &["header", "comment"]);
        }
    }
    refused_edges(
        &format!("('Friends', 'March 2026'), ('user', 'friend'), {NUMBERED}"),
        &["among integer ids", "title"],
    );
    refused_edges(
        &format!("('', 'src'), {NUMBERED}"),
        &["'src', an empty cell", "header"],
    );
    table("src, dst, weight", "('src', 'dst', 'weight'), (1, 2, 1)")
        .fails("SELECT * FROM graph_stats('e')", &["row 1", "header"]);
}

#[test]
fn a_row_or_a_title_is_no_header() {
    for (columns, rows) in [
        ("\"0\", \"1\"", NUMBERED),
        ("ann, bob", NAMED),
        ("Export, \"?\"", NAMED),
    ] {
        refused("graph_stats", columns, rows, &["without a header"]);
    }
}

#[test]
fn two_spellings_of_a_key_are_refused() {
    refused_edges(
        &format!("{NAMED}, ('bob ', 'ed')"),
        &["'bob ' (row", "'bob' (row", "outer spaces", "trim()"],
    );
    refused_edges("(1, ' 2'), (2, 3)", &["' 2'", "outer spaces"]);
    refused_edges("('1', '2.0'), ('2', '3.0')", &["'2.0'", "a final .0"]);
    refused_edges(
        "('1.0', '2.0'), ('2.0', '3.0')",
        &["'1.0'", "written as a real", "INTEGER"],
    );
    refused_edges(
        "('Zo\u{eb}', 'ann'), ('ann', 'Zoe\u{308}')",
        &["Unicode form", "NFKC"],
    );
    refused_edges("('\u{ff21}nn', 'bob'), ('bob', 'Ann')", &["Unicode form"]);
    refused_edges(
        "('Ann', 'bob'), ('Bob', 'cy'), ('Cy', 'ann')",
        &["letter case", "lower()"],
    );
    let db = table("src, dst", "(NULL, 1), ('a', 'b'), ('b ', 'c')");
    db.fails(
        "SELECT * FROM graph_stats('e')",
        &["'b ' (row 3)", "'b' (row 2)"],
    );
}

#[test]
fn a_damaged_file_is_refused() {
    refused_edges(
        &format!("{NAMED}, ('ed', 'flo' || char(10) || 'flo,gil')"),
        &["'flo\\nflo,gil'", "several lines", "quote"],
    );
    refused_edges(
        "(1, 2), ('2;3', NULL), ('3;4', NULL)",
        &["2 rows have a NULL or empty key", "only 1"],
    );
    let swapped = "SELECT head, tail, relation FROM facts";
    let db = Db::with("countries");
    db.run(&format!(
        "CREATE TABLE e(head, relation, tail); INSERT INTO e {swapped}"
    ));
    db.fails(
        "SELECT transe_train('e')",
        &["'relation' are entities", "'tail' looks like the relations"],
    );
    db.run("SELECT * FROM kg_split('e', '{relation: \"tail\", tail: \"relation\"}')");
}

#[test]
fn a_real_above_2_to_the_53_is_no_id() {
    refused_edges(
        "(1152921504606846977, 1152921504606846978.0)",
        &["'dst'", "above 2^53", "Int64"],
    );
    accepted(
        "graph_stats",
        "src, dst",
        "(1152921504606846977, 9007199254740991.0)",
    );
    Db::club().fails("SELECT model_vector('club', 1e18)", &["above 2^53"]);
}

#[test]
fn vectors_of_8_byte_floats_are_refused() {
    let import = |doubles: &[f64], options: &str| {
        format!(
            "SELECT model_import('SELECT 1, x''{}''', '{{{options}}}')",
            hex::encode(bytemuck::cast_slice(doubles))
        )
    };
    let db = Db::club();
    for doubles in [
        &[1.0, 2.0][..],
        &[0.1, -0.7, 0.3],
        &[0.1f32, 0.2, 0.3, 0.7].map(f64::from),
    ] {
        db.fails(&import(doubles, ""), &["8-byte floats", "float32"]);
    }
    db.run(&import(&[1.0, 2.0], "strict: false"));
    db.run("SELECT model_import('SELECT * FROM model_vectors(''club'')')");
}

#[test]
fn odd_but_valid_data_is_accepted() {
    accepted(
        "graph_stats",
        "src, dst",
        "('root', 'admin'), (1, 2), (2, 3)",
    );
    accepted(
        "graph_stats",
        "src, dst",
        "('source', 'target'), ('source', 'a'), ('a', 'target')",
    );
    accepted("graph_stats", "a, b", "('a', 'b'), ('c', 'd'), ('d', 'e')");
    accepted(
        "graph_stats",
        "src, dst",
        &format!("{NAMED}, ('#rust', 'ann'), ('Ann', 'bob'), ('1917', 'ed')"),
    );
    accepted(
        "graph_stats",
        "src, dst",
        "('007', '10'), ('10', '11'), ('11', '12'), ('12', '13')",
    );
    let triples = "head, relation, tail";
    accepted(
        "kg_split",
        triples,
        "('a', 'version', '1.0'), ('b', 'count', '1')",
    );
    accepted(
        "kg_split",
        triples,
        "(1, 0, 2), (2, 0, 3), (3, 0, 4), (4, 0, 5), (5, 0, 6), (1, 1, 'F'), (2, 2, '1.0'), (3, 2, '1.5')",
    );
    table(
        "key, embedding",
        "('null', '[1]'), ('1.0', '[2]'), ('1', '[3]'), ('#', '[4]')",
    )
    .run("SELECT model_import('e')");
}

#[test]
fn strict_is_no_part_of_the_id_and_is_inherited() {
    let db = table("src, dst", NAMED);
    assert_eq!(
        db.text("SELECT node2vec_train('e', '{name: \"m\", strict: false}') = node2vec_train('e')"),
        "1"
    );
    db.run("INSERT INTO e VALUES ('NA', 'ann')");
    assert_eq!(db.text("SELECT model_is_stale('m', 'e')"), "1");
    assert_eq!(
        db.text("SELECT length(model_vector(node2vec_train('e', '{base: \"m\"}'), 'NA'))"),
        "512"
    );
}
