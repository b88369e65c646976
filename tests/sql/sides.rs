//! Two kinds of id are never merged in silence.

use crate::database::{Db, numbers, table};

/// 300 users rate 500 films at random, and both are numbered from 0.
fn ratings() -> Db {
    Db::new(
        &(numbers(20_000)
            + "CREATE TABLE ratings AS SELECT i % 300 AS userId, i * i % 1000003 * i % 1000003 % 500 AS movieId FROM numbers"),
    )
}

#[test]
fn unrelated_numberings_need_sides() {
    let db = ratings();
    db.fails(
        "SELECT node2vec_train('ratings')",
        &[
            "'userId' and 'movieId'",
            "chance",
            "`sides: 2`",
            "`sides: 1`",
        ],
    );
    let nodes = |options: &str| {
        db.get::<i64>(&format!(
            "SELECT nodes FROM graph_stats('ratings', '{{{options}}}')"
        ))
    };
    assert_eq!(
        ["sides: 2", "src_prefix: \"u\"", "sides: 1", "strict: false"].map(nodes),
        [800, 800, 500, 500]
    );
    for names in ["user1, user2", "a, b", "from_user, to_user"] {
        db.run(&format!("SELECT * FROM graph_stats('WITH r({names}) AS (SELECT * FROM ratings) SELECT * FROM r')"));
    }
}

#[test]
fn a_graph_of_one_kind_passes_under_two_names() {
    let db = Db::new(&numbers(3000));
    // A ring of near neighbours, with as many self-loops as chance would give it.
    let ring = "SELECT i / 5 AS user_id, (i / 5 + 1 + i % 5) % 600 AS friend_id FROM numbers UNION ALL SELECT i, i FROM numbers WHERE i < 5";
    assert_eq!(
        db.text(&format!(
            "SELECT nodes, self_loops FROM graph_stats('{ring}')"
        )),
        "600|5"
    );
    Db::with("karate").run(
        "SELECT * FROM graph_stats('SELECT src AS user_id, dst AS friend_id FROM friendships')",
    );
}

#[test]
fn foreign_keys_to_different_tables_need_sides() {
    let db = Db::new(
        "PRAGMA foreign_keys = OFF; CREATE TABLE e(a REFERENCES playlists, b REFERENCES tracks(id));
         INSERT INTO e VALUES (1, 2), (2, 3); CREATE VIEW v AS SELECT b AS x, a AS y FROM e",
    );
    for source in ["e", "v", "SELECT a, b FROM e"] {
        db.fails(
            &format!("SELECT node2vec_train('{source}')"),
            &["'playlists'", "'tracks'", "`sides: 2`"],
        );
    }
    db.run("SELECT * FROM graph_stats('SELECT * FROM e WHERE a = 1')");
    let same_table = ratings();
    same_table.run(
        "PRAGMA foreign_keys = OFF; CREATE TABLE e(userId REFERENCES people, friendId REFERENCES People); INSERT INTO e SELECT * FROM ratings",
    );
    same_table.run("SELECT * FROM graph_stats('e')");
}

#[test]
fn two_sides_are_default_prefixes() {
    let db = table("a, b", "(7, 7), (7, 8)");
    let spelled_out = "node2vec_train('e', '{src_prefix: \"src:\", dst_prefix: \"dst:\"}')";
    assert_eq!(
        db.text(&format!(
            "SELECT node2vec_train('e', '{{name: \"m\", sides: 2}}') = {spelled_out}"
        )),
        "1"
    );
    assert_eq!(
        db.text("SELECT key FROM model_vectors('m', '{prefix: \"dst:\"}')"),
        "7 8"
    );
    assert_eq!(
        db.text("SELECT node2vec_train('e', '{sides: 1}') = node2vec_train('e')"),
        "1"
    );
    db.fails(
        "SELECT node2vec_train('e', '{sides: 1, src_prefix: \"u\"}')",
        &["`sides: 1`", "the same"],
    );
    db.fails(
        "SELECT node2vec_train('e', '{sides: 2, src_prefix: \"u\", dst_prefix: \"u\"}')",
        &["`sides: 2`", "differ"],
    );
}
