use crate::database::{Db, communities, numbers};

#[test]
fn the_karate_factions_separate_under_defaults() {
    let db = Db::club();
    let agree = "SELECT count(*) FROM members WHERE (faction = 'Mr. Hi') =
        (emb_cosine(model_vector('club', id), model_vector('club', 0)) > emb_cosine(model_vector('club', id), model_vector('club', 33)))";
    assert!(db.get::<i64>(agree) >= 32);
    assert_eq!(
        db.text("SELECT method, dim, keys, stats ->> 'edges', stats ->> 'loss' BETWEEN 0.1 AND 3 FROM model_list"),
        "'node2vec'|128|34|78|1"
    );
}

#[test]
fn any_dim_and_window_learn_the_communities() {
    let db = communities();
    for options in [
        "dim: 7",
        "dim: 33, window: 1",
        "dim: 300, walks: 3",
        "window: 100, walks: 3",
        "length: 5, walks: 100",
        "directed: true, p: 4, q: 0.25",
    ] {
        let f1: f64 =
            db.get(&format!("SELECT micro_f1 FROM model_evaluate(node2vec_train('edges', '{{{options}}}'), 'labels')"));
        assert!(f1 > 0.95, "{f1} with {options}");
    }
}

#[test]
fn the_id_and_the_bits_ignore_threads_row_order_and_names() {
    let db = communities();
    db.run("CREATE TABLE \"other name\" AS SELECT dst AS a, src AS b FROM edges ORDER BY src * 7919 % 101, dst DESC");
    let first = db.fresh("node2vec_train('edges', '{threads: 1, walks: 2, q: 0.5}')");
    for call in [
        "'edges', '{threads: 2, walks: 2, q: 0.5, name: \"x\"}'",
        "'other name', '{q: 0.5, threads: 7, walks: 2.0, p: 1}'",
    ] {
        assert!(db.fresh(&format!("node2vec_train({call})")) == first);
    }
    let other = db.fresh("node2vec_train('edges', '{walks: 2, q: 0.5, seed: 1}')");
    assert!(other.0 != first.0 && other.1 != first.1);
}

#[test]
fn odd_graphs_give_finite_vectors() {
    let db = Db::new(&numbers(20_000));
    for (source, options, keys) in [
        ("SELECT 1, 2", "{}", 2),
        ("SELECT 1, 2", "{directed: true}", 2),
        ("SELECT 1, 1", "{dim: 1}", 1),
        (
            "SELECT -1, i FROM numbers",
            "{walks: 1, dim: 16, p: 0.001, q: 1000}",
            20_001,
        ),
        (
            "SELECT i, i + 1, CASE i % 2 WHEN 0 THEN 1e300 ELSE 1e-300 END AS weight FROM numbers LIMIT 50",
            "{p: 0.5, learning_rate: 100}",
            51,
        ),
    ] {
        let vectors = db
            .fresh(&format!("node2vec_train('{source}', '{options}')"))
            .1;
        assert_eq!(vectors.len(), keys);
        assert!(
            vectors
                .values()
                .all(|vector| vector.iter().all(|value| value.is_finite())
                    && vector.iter().any(|&value| value != 0.0))
        );
    }
    assert!(
        db.get::<f64>("SELECT score FROM model_nearest(node2vec_train('SELECT 1, 2'), 1)") > 0.9
    );
}

#[test]
fn graph_stats_counts_the_canonical_graph() {
    let db = Db::new(
        "CREATE TABLE e(\"From\", \"to\"); INSERT INTO e VALUES (1, 2), (2, 1), (2, 3), (4, 4), (NULL, 1), (5, '')",
    );
    let columns = "nodes, edges, sinks, self_loops, max_degree, skipped_rows";
    assert_eq!(
        db.text(&format!("SELECT {columns}, columns FROM graph_stats('e')")),
        r#"4|3|0|1|2|2|'{"dst":"to","src":"From"}'"#
    );
    assert_eq!(
        db.text(&format!(
            "SELECT {columns} FROM graph_stats('e', '{{directed: true}}')"
        )),
        "4|4|1|1|2|2"
    );
}

#[test]
fn walks_follow_edges_and_end_at_sinks() {
    let db = Db::with("karate");
    db.run(
        "CREATE TABLE w AS SELECT * FROM walk_sample('friendships', '{walks: 3, length: 9, q: 2}')",
    );
    assert_eq!(
        db.text("SELECT count(*), count(DISTINCT walk), min(step), max(step) FROM w"),
        "918|102|0|8"
    );
    let steps = "SELECT count(*) FROM w AS a JOIN w AS b ON b.walk = a.walk AND b.step = a.step + 1 JOIN friendships ON src = min(a.node, b.node) AND dst = max(a.node, b.node)";
    assert_eq!(db.get::<i64>(steps), 816);
    let chain = "SELECT * FROM walk_sample('VALUES (''a'', ''b''), (''b'', ''c'')', '{directed: true, walks: 1, start: [\"b\", \"c\", \"z\"]}')";
    assert_eq!(db.text(chain), "0|0|'b' 0|1|'c' 1|0|'c'");
    let each = "SELECT count(*) FROM members, walk_sample('friendships', json_object('start', json_array(id), 'length', 1, 'walks', 1)) WHERE node = id";
    assert_eq!(db.get::<i64>(each), 34);
}

#[test]
fn vectors_join_back_to_their_rows() {
    let db = Db::club();
    let same = "SELECT count(*) FROM members LEFT JOIN model_vectors('club') AS v ON v.key = id WHERE v.embedding = model_vector('club', id)";
    assert_eq!(db.get::<i64>(same), 34);
    assert_eq!(
        db.text("SELECT key FROM model_vectors('club') WHERE key = 3 OR key = 5 OR key IN (3, 99)"),
        "3 5"
    );
    assert_eq!(db.text("SELECT model_vector('club', 99), model_vector('club', NULL), model_vector('club', 1.5), length(model_vector('club', '7'))"), "NULL|NULL|NULL|512");
    db.fails(
        "SELECT model_vector('nope', 1)",
        &["unknown model 'nope'", "test.db.walkvec"],
    );
    db.fails(
        "SELECT * FROM model_vectors()",
        &["takes the arguments (model)"],
    );
    assert_eq!(
        db.get::<String>("SELECT walkvec_version()"),
        env!("CARGO_PKG_VERSION")
    );
}

#[test]
fn look_ups_agree_before_and_after_a_large_model_is_loaded() {
    let db = Db::new(&numbers(6000));
    for key in ["3 * i - 900", "''k'' || i"] {
        db.run(&format!("SELECT node2vec_train('SELECT {key}, {key} FROM numbers', '{{name: \"m\", dim: 1024, walks: 1, length: 2}}')"));
        let all = db.vectors("'m'");
        let key = key.replace("''", "'");
        let sum = |vectors: &mut dyn Iterator<Item = &Vec<f32>>| {
            vectors.map(|vector| f64::from(vector[0])).sum::<f64>()
        };
        let found: f64 = db.get(&format!(
            "SELECT total(emb_json(model_vector('m', {key})) ->> 0) FROM numbers"
        ));
        assert!((found - sum(&mut all.values())).abs() < 1e-5);
        for i in [0, 254, 255, 256, 3000, 5999] {
            let fresh = db.reopen(Default::default());
            let sql = format!(
                "SELECT hex(model_vector('m', {key})), model_vector('m', 'none') FROM numbers WHERE i = {i}"
            );
            assert_eq!(fresh.text(&sql), db.text(&sql));
        }
    }
}

#[test]
fn every_node_of_a_directed_graph_is_trained() {
    let db = Db::new(&numbers(5010));
    db.run("CREATE TABLE stars AS SELECT i % 10 AS src, i AS dst FROM numbers WHERE i >= 10");
    for source in ["stars", "SELECT dst AS a, src AS b FROM stars"] {
        db.run(&format!(
            "SELECT node2vec_train('{source}', '{{name: \"m\", directed: true}}')"
        ));
        let at_own_hub = "SELECT count(*) FROM stars, model_nearest('m', dst, '{k: 1, among: [0,1,2,3,4,5,6,7,8,9]}')
                          WHERE key = src AND score > 0.9";
        assert_eq!(db.get::<i64>(at_own_hub), 5000, "{source}");
    }
}

#[test]
fn directed_orders_give_recommendations_from_the_users_own_group() {
    let db = Db::new(&numbers(5000));
    db.run(
        "CREATE TABLE orders AS SELECT i % 1000 AS user, i * i * 31 % 1009 % 50 * 10 + i % 10 AS item FROM numbers;
         SELECT node2vec_train('orders', '{name: \"m\", directed: true, src_prefix: \"u\", dst_prefix: \"p\"}')",
    );
    let share = "SELECT avg(key % 10 = i % 10) FROM numbers,
                 model_nearest('m', 'u' || i, '{prefix: \"p\", exclude_known: true}') WHERE i < 1000";
    assert!(db.get::<f64>(share) >= 0.95);
}

#[test]
fn a_tiny_learning_rate_moves_vectors_in_proportion() {
    let db = communities();
    let train = |rate: &str| {
        db.fresh(&format!(
            "node2vec_train('edges', '{{learning_rate: {rate}}}')"
        ))
        .1
    };
    let start = train("1e-6");
    let moves = |rate: &str| -> Vec<f32> {
        let moved = train(rate);
        moved
            .values()
            .flatten()
            .zip(start.values().flatten())
            .map(|(moved, start)| moved - start)
            .collect()
    };
    let [small, large] = ["1e-4", "1e-3"].map(moves);
    let along_large = |moves: &[f32]| moves.iter().zip(&large).map(|(a, b)| a * b).sum::<f32>();
    let ratio = along_large(&small) / along_large(&large);
    assert!((0.06..0.14).contains(&ratio), "{ratio}");
}
