//! `link_train`, and the functions that rank links.

use sha2::{Digest, Sha256};

use crate::database::{Db, communities, numbers, table};

const ORDERS: &str = "src: \"user_id\", dst: \"product_id\", sides: 2";

fn shop(method: &str) -> Db {
    let db = Db::with("shop");
    db.run(&format!(
        "SELECT {method}_train('orders', '{{name: \"m\", {ORDERS}}}')"
    ));
    db
}

/// 900 users, each of whom buys ten things in a row from a ring of 300, a day apart.
fn drifting() -> Db {
    Db::new(
        &(numbers(9000)
            + "CREATE TABLE sales AS SELECT 'u' || (i / 10) AS src, (i / 10 * 7 + i % 10 + (i * i % 11 = 0)) % 300 AS dst,
               date('2020-01-01', (i % 10) || ' days') AS day FROM numbers"),
    )
}

#[test]
fn suggestions_are_new_bare_ids_from_the_users_own_department() {
    for method in ["link", "node2vec", "multihop", "node"] {
        let db = shop(method);
        let fitting = "SELECT count(*), sum((key - 1) / 6 = query % 3), sum((query, key) IN (SELECT user_id, product_id FROM orders)),
                       max(typeof(key)), max(typeof(query))
                       FROM link_suggest_each('m', (SELECT json_group_array(user_id) FROM orders), '{k: 3}')";
        assert_eq!(
            db.text(fitting),
            "180|180|0|'integer'|'integer'",
            "{method}"
        );
        assert_eq!(
            db.text("SELECT key, score, rank FROM link_suggest_each('m', '[5, 999]')"),
            db.text("SELECT * FROM link_suggest('m', 'src:5')")
        );
        assert_eq!(
            db.text("SELECT DISTINCT key % 3 FROM link_suggest('m', 'dst:8', '{k: 9}')"),
            "1",
            "{method}"
        );
        assert_eq!(
            db.text("SELECT key FROM link_suggest_new('m', '[13, 14, 99]', '{k: 4}') ORDER BY 1"),
            "15 16 17 18"
        );
    }
}

#[test]
fn filters_apply_before_the_top_k() {
    let db = shop("link");
    let keys = |options: &str| {
        db.text(&format!(
            "SELECT key FROM link_suggest('m', 3, '{{{options}}}') ORDER BY 1"
        ))
    };
    assert_eq!(keys("k: 3"), "1 4 6");
    assert_eq!(keys("k: 3, among: [2, 4, 9, 17]"), "4 9 17");
    assert_eq!(keys("k: 2, except: [4]"), "1 6");
    assert_eq!(keys("k: 6, exclude_known: false"), "1 2 3 4 5 6");
    assert_eq!(keys("among: []"), "");
    assert_eq!(
        db.text("SELECT count(*) FROM link_suggest('m', 3, '{k: 1000, prefix: \"dst:\"}')"),
        "15"
    );
    assert_eq!(
        db.text("SELECT query FROM link_suggest_each('m', '[\"dst:1\", 1]', '{k: 1}')"),
        "1 'dst:1'"
    );
    assert_eq!(
        db.text(
            "SELECT * FROM link_suggest('m', 999) UNION ALL SELECT * FROM link_suggest('m', NULL)"
        ),
        ""
    );
    assert_eq!(
        db.text("SELECT count(*) FROM link_suggest_new('m', '[]')"),
        "10"
    );
    db.fails(
        "SELECT * FROM link_suggest('m', 3, '{prefix: \"src:\"}')",
        &["prefix", "'src:'"],
    );
    db.fails(
        "SELECT * FROM link_suggest_new('m', '[1, \"src:1\"]')",
        &["both sides"],
    );
    db.fails(
        "SELECT * FROM link_suggest(model_import('SELECT 1, ''[1]'''), 1)",
        &["no edges"],
    );
}

#[test]
fn a_narrow_filter_in_a_large_graph_still_gives_k_rows_and_the_same_scores() {
    let db = Db::new(&numbers(40_000));
    db.run("SELECT link_train('SELECT i / 4, (i / 4 + i % 4 + 1) % 10000 FROM numbers', '{name: \"m\", dim: 16}')");
    assert_eq!(
        db.text("SELECT key FROM link_suggest('m', 50, '{k: 2}') ORDER BY 1"),
        "45 55"
    );
    db.run("CREATE TABLE far AS SELECT i FROM numbers WHERE i BETWEEN 500 AND 9500 OR i = 55");
    let best = "SELECT count(*), max(score) = (SELECT score FROM link_suggest('m', 50) WHERE key = 55), min(key)
                FROM link_suggest('m', 50, '{k: 30, among: \"far\"}')";
    assert_eq!(db.text(best), "30|1|55");
}

#[test]
fn a_reason_is_a_path_of_the_users_own_rows() {
    let db = shop("link");
    let checked = "SELECT count(*), round(sum(share), 9), min(path ->> 0), max(path ->> 3),
                     min((3, path ->> 1) IN orders_ AND (path ->> 2, path ->> 1) IN orders_ AND (path ->> 2, 4) IN orders_)
                   FROM link_explain('m', 3, 4)";
    db.run("CREATE TABLE orders_ AS SELECT user_id, product_id FROM orders");
    assert_eq!(db.text(checked), "3|1.0|3|4|1");
    assert_eq!(db.text("SELECT * FROM link_explain('m', 3, 14)"), "");
    let db = table(
        "src, dst",
        "('a\"', 'b'), ('b', 'c'), ('c', 'd'), ('b', 'd')",
    );
    assert_eq!(
        db.text("SELECT * FROM link_explain(link_train('e'), 'a\"', 'c')"),
        r#"'["a\"","b","c"]'|1.0|1"#
    );
}

#[test]
fn times_choose_what_is_held_out_and_tell_what_comes_next() {
    let db = drifting();
    db.run("CREATE TABLE parts AS SELECT * FROM link_split('sales', '{time: \"day\"}')");
    let ordered = "SELECT count(*), min(first_test > last_train) FROM
                   (SELECT min(time) FILTER (WHERE split = 'test') AS first_test, max(time) FILTER (WHERE split = 'train') AS last_train FROM parts GROUP BY src)";
    assert_eq!(db.text(ordered), "900|1");
    db.run("CREATE VIEW early AS SELECT * FROM parts WHERE split = 'train'; CREATE VIEW late AS SELECT * FROM parts WHERE split = 'test'");
    let recall = |options: &str| -> f64 {
        db.get(&format!(
            "SELECT recall FROM link_backtest(link_train('early', '{options}'), 'late', '{{k: 2}}')"
        ))
    };
    // Without times, the things before a user's run are as likely as those after it.
    assert!(recall("{}") < 0.4 && recall("{time: \"time\"}") > 0.55);
    let stats = "SELECT stats ->> 'sides', stats ->> 'blend', stats ->> 'recall' > 0.9, stats ->> 'popular_recall' < 0.3 FROM model_list";
    assert_eq!(db.text(stats), "2|'fitted'|1|1 2|'fitted'|1|1");
    db.fails(
        "SELECT * FROM link_backtest(link_train('early'), 'early')",
        &["no pair is a new link"],
    );
}

#[test]
fn times_are_numbers_or_iso_dates() {
    let time = |text: &str| {
        format!("SELECT time FROM link_split('SELECT 1, 2, ''{text}'' AS t', '{{time: \"t\"}}')")
    };
    let db = Db::new("");
    for text in [
        "86400",
        "1970-01-02",
        " 1970-01-02 00:00",
        "1970-01-02T00:00:00.000Z",
        "1970-01-02 01:00:00+01:00",
    ] {
        assert_eq!(db.text(&time(text)), "86400.0", "{text}");
    }
    for text in ["2/1/1970", "02-01-70", "", "soon"] {
        db.fails(&time(text), &["row 1", "neither a number nor a date"]);
    }
}

#[test]
fn a_split_gives_each_edge_back_as_the_source_has_it() {
    let db = communities();
    db.run("CREATE TABLE parts AS SELECT * FROM link_split('edges')");
    let checked = "SELECT count(*) = (SELECT edges FROM graph_stats('edges')), round(avg(split = 'test'), 2), min((src, dst) IN edges), max(weight) FROM parts";
    assert_eq!(db.text(checked), "1|0.2|1|1.0");
}

#[test]
fn direction_is_learned() {
    // Nine links in ten are returned, so the few that are not yet are the likeliest.
    let db = communities();
    db.run("CREATE TABLE follows AS SELECT src, dst FROM edges UNION SELECT dst, src FROM edges WHERE (src + dst * 7) % 10");
    let returned: f64 = db.get(
        "SELECT link_train('follows', '{name: \"m\", directed: true}');
         SELECT avg(src IN (SELECT key FROM link_suggest('m', dst, '{k: 5}'))) FROM follows WHERE (dst, src) NOT IN follows",
    );
    assert!(returned > 0.95, "{returned}");
}

#[test]
fn a_heavier_link_counts_for_more() {
    let db = table(
        "src, dst, weight",
        "('u', 'a', 50), ('u', 'b', 1), ('v', 'a', 1), ('v', 'x', 1), ('w', 'b', 1), ('w', 'y', 1)",
    );
    let best = "SELECT path ->> 1 FROM link_explain(link_train('e'), 'u', 'z') LIMIT 1";
    db.run("INSERT INTO e VALUES ('v', 'z', 1), ('w', 'z', 1), ('u2', 'b', 50)");
    assert_eq!(db.text(best), "'a'");
    assert_eq!(
        db.text("SELECT key FROM link_suggest(link_train('e'), 'u', '{among: [\"x\", \"y\"]}')"),
        "'x' 'y'"
    );
}

#[test]
fn probabilities_of_unseen_pairs_are_calibrated() {
    let db = communities();
    db.run(
        "CREATE TABLE parts AS SELECT src, dst, split FROM link_split('edges');
         CREATE VIEW known AS SELECT src, dst FROM parts WHERE split = 'train';
         CREATE TABLE asked AS SELECT src, dst, 1 AS is_edge FROM parts WHERE split = 'test';
         INSERT INTO asked SELECT i * i % 599, i * i * i % 1000003 % 600, 0 FROM numbers LIMIT (SELECT count(*) FROM asked)",
    );
    for method in ["link", "node2vec"] {
        let row = db.run(&format!(
            "SELECT avg(probability) - avg(is_edge), avg((probability > 0.5) = is_edge)
             FROM link_predict({method}_train('known'), 'asked') JOIN asked USING (src, dst)"
        ));
        let [gap, accuracy]: [f64; 2] = [0, 1].map(|at| {
            rusqlite::types::ValueRef::from(&row[0][at])
                .as_f64()
                .unwrap()
        });
        assert!(
            gap.abs() < 0.12 && accuracy > 0.72,
            "{method}: {gap}, {accuracy}"
        );
    }
}

#[test]
fn an_audit_finds_the_edges_between_communities() {
    let db = communities();
    let crossing: f64 =
        db.get("SELECT avg(src % 4 != dst % 4) FROM link_audit('edges') WHERE rank <= 50");
    assert!(crossing > 0.8, "{crossing}");
    let db = drifting();
    db.run("INSERT INTO sales VALUES ('u3', 170, NULL)");
    let oddest =
        "SELECT src, dst, rank FROM link_audit('SELECT src, dst FROM sales', '{sides: 2}') LIMIT 1";
    assert_eq!(db.text(oddest), "'u3'|170|1");
}

#[test]
fn a_frozen_refresh_takes_in_an_old_users_new_rows() {
    for method in ["link", "node2vec"] {
        let db = shop(method);
        let before = db.vectors("'m'");
        db.run("DELETE FROM orders WHERE user_id = 3 AND product_id > 2; INSERT INTO orders (user_id, product_id) VALUES (3, 13), (3, 14), (3, 15), (3, 16)");
        assert_eq!(db.text("SELECT model_is_stale('m', 'orders')"), "1");
        db.run(&format!(
            "SELECT {method}_train('orders', '{{name: \"m\", base: \"m\", freeze: true}}')"
        ));
        assert!(db.vectors("'m'") == before);
        let garden =
            "SELECT key FROM link_suggest('m', 3, '{k: 2, except: [1, 2, 3, 4, 5, 6]}') ORDER BY 1";
        assert_eq!(db.text(garden), "17 18", "{method}");
    }
}

#[test]
fn tiny_and_odd_graphs_train() {
    for rows in [
        "(1, 1)",
        "(1, 2)",
        "(1, 2), (2, 3)",
        "(1, 2), (2, 3), (1, 3)",
        "(1, 2), (1, 3), (4, 4)",
    ] {
        let db = table("src, dst", rows);
        for options in ["{}", "{directed: true}", "{sides: 2}", "{dim: 1, sides: 1}"] {
            let sound = format!(
                "SELECT count(*) = count(score) FROM (SELECT score FROM link_suggest(link_train('e', '{options}'), 1) UNION ALL
                 SELECT score FROM link_audit('e', '{options}') UNION ALL SELECT probability FROM link_predict(link_train('e', '{options}'), 'e'))"
            );
            assert_eq!(db.text(&sound), "1", "{rows} {options}");
        }
    }
    let db = table("src, dst", "(1, 2), (2, 3)");
    assert_eq!(
        db.text("SELECT key FROM link_suggest(link_train('e'), 1)"),
        "3"
    );
}

#[test]
fn the_bits_ignore_threads_and_row_order_and_are_pinned() {
    let db = drifting();
    let result = |source: &str, threads: u32| {
        let id: String = db.get(&format!(
            "SELECT link_train('{source}', '{{time: \"day\", threads: {threads}}}')"
        ));
        let lists = db.text(&format!("SELECT * FROM link_suggest_each('{id}', '[\"u1\", \"u2\", 7]', '{{threads: {threads}}}')"));
        db.run(&format!("SELECT model_drop('{id}')"));
        hex::encode(&Sha256::digest(id + &lists)[..6])
    };
    let found = [
        result("sales", 1),
        result("SELECT * FROM sales ORDER BY dst, day", 5),
    ];
    assert_eq!(
        found, ["2b0efe270ea1"; 2],
        "a method whose output changes needs a new revision"
    );
}

#[test]
fn an_evaluations_baselines_make_sense_on_two_sides() {
    let baselines = format!(
        "SELECT operator, auc > 0.8 FROM link_evaluate('orders', '{{{ORDERS}, holdout: 0.1}}') LIMIT 2 OFFSET 5"
    );
    assert_eq!(
        Db::with("shop").text(&baselines),
        "'common_neighbours'|1 'popular'|0"
    );
}

#[test]
fn a_knowledge_graphs_blend_is_not_taken_for_a_link_models() {
    let db = Db::with("countries");
    let suggested = |method: &str| {
        db.text(&format!("SELECT * FROM link_suggest({method}_train('facts', '{{dim: 4, epochs: 1}}'), 'Peru', '{{k: 99}}')"))
    };
    // Both rank by their facts' paths alone.
    assert!(!suggested("kg").is_empty() && suggested("kg") == suggested("transe"));
}
