use crate::database::{Db, numbers};

/// People in families of five, who share a town and know one another.
fn families() -> Db {
    Db::new(&(numbers(150)
        + "CREATE TABLE facts AS
           SELECT printf('%03d', i) AS subject, 'lives_in' AS predicate, 'town ' || (i / 5) AS object FROM numbers
           UNION ALL SELECT printf('%03d', a.i), 'knows', printf('%03d', b.i) FROM numbers AS a JOIN numbers AS b ON a.i / 5 = b.i / 5 AND a.i != b.i;
           CREATE TABLE parts AS SELECT * FROM kg_split('facts');
           CREATE VIEW train AS SELECT * FROM parts WHERE split = 'train';
           CREATE VIEW valid AS SELECT * FROM parts WHERE split = 'valid';
           CREATE VIEW test AS SELECT * FROM parts WHERE split = 'test';"))
}

#[test]
fn every_method_completes_a_small_graph_untuned() {
    let db = families();
    for (call, least) in [
        ("transe_train('train')", 0.45),
        ("transe_train('train', '{norm: 2}')", 0.45),
        ("transe_train('train', '{loss: \"margin\"}')", 0.4),
        ("transe_train('train', '{loss: \"margin\", norm: 2}')", 0.4),
        ("rotate_train('train')", 0.7),
        ("complex_train('train')", 0.7),
    ] {
        let mrr: f64 = db.get(&format!(
            "SELECT mrr FROM kg_evaluate({call}, 'test', '{{filter: \"valid\"}}')"
        ));
        assert!(mrr > least, "{mrr} from {call}");
    }
}

#[test]
fn scores_follow_from_the_stored_vectors_and_rank_the_answers() {
    let db = families();
    for (method, options) in [
        ("transe", ""),
        ("transe", "norm: 2"),
        ("transe", "loss: \"margin\""),
        ("rotate", ""),
        ("complex", ""),
    ] {
        let call = |more: &str| {
            format!("{method}_train('train', '{{dim: 22, epochs: 5, {more}, {options}}}')")
        };
        assert!(db.fresh(&call("threads: 1")) == db.fresh(&call("threads: 7")));
        db.run(&format!("SELECT {}", call("name: \"kg\"")));
        let entities = db.vectors("'kg'");
        let relations = db.vectors("'kg', '{part: \"relations\"}'");
        let [h, r, t] = [&entities["007"], &relations["knows"], &entities["042"]];
        let products = (0..22).step_by(2).map(|i| {
            (
                h[i] * r[i] - h[i + 1] * r[i + 1],
                h[i] * r[i + 1] + h[i + 1] * r[i],
                t[i],
                t[i + 1],
            )
        });
        let expected: f32 = match (method, options) {
            ("rotate", _) => -products
                .map(|(a, b, c, d)| (a - c).hypot(b - d))
                .sum::<f32>(),
            ("complex", _) => products.map(|(a, b, c, d)| a * c + b * d).sum(),
            (_, "norm: 2") => -(0..22)
                .map(|i| (h[i] + r[i] - t[i]).powi(2))
                .sum::<f32>()
                .sqrt(),
            _ => -(0..22).map(|i| (h[i] + r[i] - t[i]).abs()).sum::<f32>(),
        };
        assert!(
            (db.get::<f32>(&format!(
                "SELECT {method}_score('kg', '007', 'knows', '042')"
            )) - expected)
                .abs()
                < 1e-4
        );
        assert!(
            method != "rotate"
                || r.chunks(2)
                    .all(|number| (number[0].hypot(number[1]) - 1.0).abs() < 1e-5)
        );
        assert!(
            !options.contains("margin")
                || entities
                    .values()
                    .all(|vector| (vector.iter().map(|x| x * x).sum::<f32>() - 1.0).abs() < 1e-5)
        );

        for (function, triple, part) in [
            (
                "kg_tails('kg', '007', 'knows'",
                "'007', 'knows', key",
                "embeddings",
            ),
            (
                "kg_heads('kg', 'knows', '007'",
                "key, 'knows', '007'",
                "embeddings",
            ),
            (
                "kg_relations('kg', '007', '008'",
                "'007', key, '008'",
                "relations",
            ),
        ] {
            // ComplEx asks for heads with vectors of their own.
            if method == "complex" && function.starts_with("kg_heads") {
                continue;
            }
            let sorted = |condition: &str| {
                db.text(&format!("SELECT key, {method}_score('kg', {triple}) FROM model_vectors('kg', '{{part: \"{part}\"}}') WHERE {condition} ORDER BY 2 DESC LIMIT 10"))
            };
            assert_eq!(
                db.text(&format!("SELECT key, score FROM {function})")),
                sorted(&format!(
                    "({triple}) NOT IN (SELECT head, relation, tail FROM train) AND key != '007'"
                ))
            );
            assert_eq!(db.text(&format!("SELECT key, score FROM {function}, '{{exclude_known: false, among: [\"008\", \"town 3\", \"knows\"]}}')")), sorted("key IN ('008', 'town 3', 'knows')"));
        }
    }
    assert_eq!(db.text("SELECT complex_score('kg', 7, 'knows', '042'), complex_score('kg', '007', NULL, '042'), count(*) FROM kg_tails('kg', 'x', 'knows')"), "NULL|NULL|0");
    db.fails(
        "SELECT transe_score('kg', 1, 2, 3)",
        &["complex model", "scores transe"],
    );
    db.fails(
        "SELECT rotate_score('kg', 1, 2, 3)",
        &["complex model", "scores rotate"],
    );
    db.fails(
        "SELECT * FROM kg_tails(node2vec_train('SELECT 1, 2'), 1, 2)",
        &["node2vec model"],
    );
    db.fails(
        "SELECT rotate_train('train', '{dim: 5}')",
        &["must be even"],
    );
}

#[test]
fn training_ends_when_every_corruption_is_true() {
    let db = Db::new(
        "CREATE TABLE facts(head, relation, tail); INSERT INTO facts VALUES (1, 0, 1), (1, 0, 2), (2, 0, 1), (2, 0, 2)",
    );
    for call in [
        "transe_train('facts')",
        "transe_train('facts', '{loss: \"margin\"}')",
        "rotate_train('facts')",
        "complex_train('facts')",
    ] {
        assert!(
            db.fresh(call)
                .1
                .values()
                .flatten()
                .all(|value| value.is_finite())
        );
    }
}

#[test]
fn a_split_is_seeded_and_ignores_row_order() {
    let db = families();
    assert_eq!(
        db.text("SELECT * FROM kg_split('SELECT * FROM facts ORDER BY object DESC')"),
        db.text("SELECT * FROM parts")
    );
    assert_ne!(
        db.text("SELECT * FROM kg_split('facts', '{seed: 1}')"),
        db.text("SELECT * FROM parts")
    );
    assert_eq!(
        db.text("SELECT split, round(count(*) / 750.0, 2) FROM parts GROUP BY 1"),
        "'test'|0.1 'train'|0.8 'valid'|0.1"
    );
}

#[test]
fn evaluation_counts_what_it_skips_and_refuses_a_leak() {
    let db = families();
    db.run("SELECT transe_train('train', '{name: \"kg\", dim: 16, epochs: 20}');
            CREATE VIEW asked AS SELECT head, relation, tail FROM test UNION ALL VALUES ('x', 'knows', '007'), ('007', 'likes', '008')");
    let tests = db.text("SELECT count(*) FROM test");
    assert_eq!(
        db.text(
            "SELECT relation, triples, skipped, hits1 <= hits3 AND hits3 <= hits10 FROM kg_evaluate('kg', 'asked')"
        ),
        format!("NULL|{tests}|2|1")
    );
    assert_eq!(
        db.text("SELECT relation, mrr ISNULL, skipped FROM kg_evaluate('kg', 'asked', '{by_relation: true}')"),
        "'knows'|0|1 'likes'|1|1 'lives_in'|0|0"
    );
    assert!(db.get::<bool>("SELECT a.mrr > b.mrr FROM kg_evaluate('kg', 'test', '{filter: \"valid\"}') AS a, kg_evaluate('kg', 'test') AS b"));
    db.fails(
        "SELECT * FROM kg_evaluate('kg', 'facts')",
        &[&format!(
            "trained on {} of these 750",
            db.text("SELECT count(*) FROM train")
        )],
    );
}

#[test]
fn an_entity_answers_about_itself_only_where_the_relation_has_such_facts() {
    let db = Db::with("countries");
    db.run(
        "INSERT INTO facts SELECT DISTINCT head, 'trades_with', head FROM facts WHERE relation = 'borders' AND head != 'Peru';
         INSERT INTO facts VALUES ('Chile', 'trades_with', 'Brazil');
         SELECT transe_train('facts', '{name: \"kg\"}')",
    );
    let perus = |call: &str, options: &str| {
        db.get::<i64>(&format!(
            "SELECT count(*) FROM {call}, '{{k: 99, {options}}}') WHERE key IN ('Peru', 'borders')"
        ))
    };
    for call in [
        "kg_tails('kg', 'Peru', 'borders'",
        "kg_heads('kg', 'borders', 'Peru'",
        "kg_relations('kg', 'Peru', 'Peru'",
    ] {
        assert_eq!(
            [perus(call, ""), perus(call, "exclude_self: false")],
            [0, 1],
            "{call}"
        );
    }
    let reflexive = "kg_tails('kg', 'Peru', 'trades_with'";
    assert_eq!(
        [perus(reflexive, ""), perus(reflexive, "exclude_self: true")],
        [1, 0]
    );

    let asked = "SELECT ''Peru'', ''borders'', ''France''";
    for options in ["", "exclude_self: false"] {
        let listed = format!(
            "SELECT (t.rank + h.rank) / 2.0 FROM kg_tails('kg', 'Peru', 'borders', '{{k: 99, {options}}}') AS t,
             kg_heads('kg', 'borders', 'France', '{{k: 99, {options}}}') AS h WHERE t.key = 'France' AND h.key = 'Peru'"
        );
        assert_eq!(
            db.text(&format!(
                "SELECT mean_rank FROM kg_evaluate('kg', '{asked}', '{{{options}}}')"
            )),
            db.text(&listed)
        );
    }
    assert_eq!(
        db.text("SELECT mrr FROM kg_evaluate('kg', 'SELECT ''Peru'', ''borders'', ''Peru'' ')"),
        "0.0"
    );
}

#[test]
fn a_split_gives_each_relation_its_share() {
    let db = families();
    db.run("INSERT INTO facts SELECT printf('%03d', i), 'owes', printf('%03d', i + 50) FROM numbers WHERE i < 10");
    for seed in 0..30 {
        let parts = format!(
            "SELECT split, count(*) FROM kg_split('facts', '{{seed: {seed}}}') WHERE relation = 'owes' GROUP BY 1"
        );
        assert_eq!(db.text(&parts), "'test'|1 'train'|8 'valid'|1");
    }
}
