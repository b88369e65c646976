use crate::database::{Db, numbers};

#[test]
fn top_k_equals_a_sort_under_every_combination_of_options() {
    let db = Db::new(
        &(numbers(3000)
            + "CREATE TABLE e AS SELECT i % 400 AS a, i * i % 701 AS b FROM numbers; CREATE VIEW thirds AS SELECT i FROM numbers WHERE i % 3 = 0"),
    );
    db.run("SELECT node2vec_train('e', '{name: \"m\", dim: 20, walks: 2, src_prefix: \"u\", dst_prefix: \"p\"}')");
    db.run("CREATE TABLE v AS SELECT key, substr(key, 2) + 0 AS id, embedding, model_vector('m', 'u7') AS query FROM model_vectors('m');
            CREATE VIEW third_keys AS SELECT key FROM v WHERE id % 3 = 0");
    for (metric, score) in [
        ("cosine", "emb_cosine(embedding, query)"),
        ("dot", "emb_dot(embedding, query)"),
        ("l2", "-emb_l2(embedding, query)"),
    ] {
        for [prefix, among, exclude] in (0..8).map(|bits| [1, 2, 4].map(|bit| bits & bit > 0)) {
            let (key, set) = if prefix {
                ("id", "thirds")
            } else {
                ("key", "third_keys")
            };
            let options = format!(
                "{{k: 25, metric: \"{metric}\", exclude_known: {exclude}{}{}}}",
                if prefix { ", prefix: \"p\"" } else { "" },
                if among {
                    format!(", among: \"{set}\"")
                } else {
                    String::new()
                }
            );
            let sorted = db.text(&format!(
                "SELECT {key}, row_number() OVER (ORDER BY {score} DESC) FROM v WHERE key != 'u7' AND (key LIKE 'p%' OR NOT {prefix}) AND (id % 3 = 0 OR NOT {among})
                 AND (key NOT IN (SELECT 'p' || b FROM e WHERE a = 7) OR NOT {exclude}) ORDER BY 2 LIMIT 25"
            ));
            assert_eq!(
                db.text(&format!(
                    "SELECT key, rank FROM model_nearest('m', 'u7', '{options}')"
                )),
                sorted,
                "{options}"
            );
            assert_eq!(
                db.text(&format!(
                    "SELECT key, rank FROM model_nearest_each('m', 'third_keys', '{options}') WHERE query = 'u9'"
                )),
                db.text(&format!("SELECT key, rank FROM model_nearest('m', 'u9', '{options}')"))
            );
        }
        let error = format!(
            "SELECT max(abs(score - {score})) FROM model_search('m', model_vector('m', 'u7'), '{{metric: \"{metric}\", k: 5000}}') JOIN v USING (key)"
        );
        assert!(db.get::<f64>(&error) < 1e-4);
    }
}

#[test]
fn a_large_model_is_searched_exactly_at_any_thread_count() {
    let db = Db::new(&numbers(20_000));
    db.run("SELECT node2vec_train('SELECT i, i * i % 19997 FROM numbers', '{name: \"m\", walks: 1, length: 12}')");
    for (metric, score) in [
        ("cosine", "emb_cosine"),
        ("dot", "emb_dot"),
        ("l2", "-emb_l2"),
    ] {
        for (query, threads) in [(5, 1), (77, 2), (19_000, 7), (5, 3)] {
            let sorted = db.text(&format!("SELECT key FROM model_vectors('m') WHERE key != {query} ORDER BY {score}(embedding, model_vector('m', {query})) DESC LIMIT 10"));
            assert_eq!(
                db.text(&format!(
                    "SELECT key FROM model_nearest('m', {query}, '{{metric: \"{metric}\", threads: {threads}}}')"
                )),
                sorted
            );
        }
    }
}

#[test]
fn ties_go_by_key_and_unknown_keys_give_no_rows() {
    let db = Db::new(&numbers(1000));
    db.run("SELECT model_import('SELECT i, json_array(i > 0, 0) FROM numbers ORDER BY i DESC', '{name: \"m\"}')");
    assert_eq!(
        db.text("SELECT * FROM model_nearest('m', 2, '{k: 3}')"),
        "1|1.0|1 3|1.0|2 4|1.0|3"
    );
    assert_eq!(
        db.text("SELECT * FROM model_nearest('m', 0, '{k: 1}')"),
        "1|0.0|1"
    );
    assert_eq!(
        db.text("SELECT column1, key FROM (VALUES (NULL), ('x'), (1)) LEFT JOIN model_nearest('m', column1, '{k: 1}')"),
        "NULL|NULL 'x'|NULL 1|2"
    );
    assert_eq!(
        db.text("SELECT count(*) FROM model_nearest('m', 2, '{among: []}')"),
        "0"
    );
    assert_eq!(db.text("SELECT count(*) FROM model_search('m', NULL)"), "0");
    db.fails(
        "SELECT * FROM model_search('m', emb_from_json('[1, 2, 3]'))",
        &["3 numbers", "have 2"],
    );
    db.fails(
        "SELECT * FROM model_search('m', '[1, 2]')",
        &["emb_from_json"],
    );
}

#[test]
fn a_key_set_is_never_sql() {
    let db = Db::club();
    for (among, part) in [
        ("SELECT 1", "never SQL text"),
        ("members", "a key set has one"),
        ("pragma_module_list", "not an ordinary table"),
        ("[1, ", "not a JSON array"),
    ] {
        db.fails(
            &format!("SELECT * FROM model_nearest('club', 0, '{{among: \"{among}\"}}')"),
            &["`among`", part],
        );
    }
}

#[test]
fn a_prefix_or_a_blob_that_can_match_nothing_is_an_error() {
    let db = Db::with("karate countries");
    db.run(
        "SELECT node2vec_train('friendships', '{name: \"m\", sides: 2}'), transe_train('facts', '{name: \"kg\", epochs: 1}');
         SELECT model_import('VALUES (x''01'', ''[1]''), (x''02'', ''[2]'')', '{name: \"blobs\"}');
         CREATE VIEW blob_keys AS SELECT x'01'",
    );
    for call in [
        "model_nearest('m', 'src:1', '{prefix: \"p:\"}')",
        "model_vectors('m', '{prefix: \"p:\"}')",
        "model_cluster('m', '{prefix: \"p:\"}')",
        "link_predict('m', 'SELECT 1, 2', '{dst_prefix: \"p:\"}')",
        "model_nearest('blobs', x'02', '{prefix: \"p:\", among: \"blob_keys\"}')",
    ] {
        db.reopen(Default::default()).fails(
            &format!("SELECT * FROM {call}"),
            &["no key of the model starts with the prefix 'p:'"],
        );
    }
    for query in [
        "model_vector('m', x'01')",
        "* FROM model_nearest('m', x'01')",
        "* FROM model_nearest_each('m', 'blob_keys')",
        "* FROM link_predict('m', 'SELECT x''01'', x''02''')",
        "* FROM kg_tails('kg', x'01', 'borders')",
    ] {
        db.fails(&format!("SELECT {query}"), &["BLOB", "NumPy", "int()"]);
    }
    assert_eq!(
        db.text("SELECT key FROM model_nearest('blobs', x'02', '{among: \"blob_keys\"}')"),
        "[1]"
    );
}
