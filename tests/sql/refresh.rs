use crate::database::{Db, communities};

const NIGHTLY: &str =
    "SELECT node2vec_train('tonight', '{name: \"m\", base: \"m\", freeze: true}')";

#[test]
fn the_nightly_statement_keeps_old_vectors_and_places_new_nodes() {
    let db = communities();
    db.run("CREATE TABLE tonight AS SELECT * FROM edges WHERE max(src, dst) < 540");
    let first: String = db.get(NIGHTLY);
    assert_eq!(db.get::<String>(NIGHTLY), first);
    assert_eq!(db.get::<String>("SELECT node2vec_train('tonight')"), first);
    let old = db.vectors("'m'");
    assert!(!db.get::<bool>("SELECT model_is_stale('m', 'tonight')"));

    db.run(
        "DELETE FROM tonight; INSERT INTO tonight SELECT * FROM edges WHERE 0 NOT IN (src, dst)",
    );
    assert!(db.get::<bool>("SELECT model_is_stale('m', 'tonight')"));
    assert_eq!(
        db.text(&format!(
            "SELECT count(DISTINCT id), count(*) FROM ({NIGHTLY} AS id UNION ALL {NIGHTLY})"
        )),
        "1|2"
    );
    assert_eq!(db.text("SELECT count(*) FROM model_list"), "2");
    assert_eq!(
        db.get::<String>("SELECT base FROM model_list WHERE name = 'm'"),
        first
    );
    assert_eq!(
        db.text(&format!(
            "SELECT status, count(*), max(distance) FROM model_drift('{first}', 'm') GROUP BY 1"
        )),
        "'added'|60|NULL 'kept'|539|0.0 'removed'|1|NULL"
    );

    db.run(&format!("SELECT model_drop('{first}')"));
    let new = db.vectors("'m'");
    assert!(
        old.iter()
            .all(|(key, vector)| new.get(key).map_or(key == "0", |kept| kept == vector))
    );
    let right = "SELECT count(*) FROM model_classify('m', 'SELECT * FROM labels WHERE key < 540') JOIN labels USING (key, label) WHERE rank = 1";
    assert!(db.get::<i64>(right) >= 58);
}

#[test]
fn a_refresh_inherits_options_and_stays_in_the_space() {
    let db = Db::with("shop");
    db.run("SELECT node2vec_train('SELECT * FROM orders WHERE user_id < 55', '{name: \"old\", dim: 24, q: 2, src: \"user_id\", dst: \"product_id\", src_prefix: \"u\", dst_prefix: \"p\"}')");
    let call = |threads| {
        format!("node2vec_train('orders', '{{name: \"new\", base: \"old\", threads: {threads}}}')")
    };
    assert!(db.fresh(&call(1)) == db.fresh(&call(7)));
    db.run(&format!("SELECT {}", call(2)));
    assert_eq!(db.text("SELECT count(DISTINCT options), count(*), model_is_stale('new', 'orders'), model_is_stale('old', 'orders') FROM model_list"), "1|2|0|1");
    assert_eq!(db.text("SELECT min(emb_cosine(embedding, model_vector('new', key))) BETWEEN 0.9 AND 0.99999 FROM model_vectors('old')"), "1");
    db.fails(
        "SELECT node2vec_train('orders', '{base: \"old\", dim: 8}')",
        &["`dim` is 8", "base's 24"],
    );
    db.fails(
        "SELECT node2vec_train('orders', '{base: \"older\"}')",
        &["unknown model 'older'"],
    );
    db.fails(
        "SELECT node2vec_train('SELECT 998, 999', '{base: \"old\"}')",
        &["shares no key"],
    );
    db.fails(
        "SELECT transe_train('orders', '{base: \"old\"}')",
        &["the base is a node2vec model"],
    );
}

#[test]
fn a_knowledge_graph_refreshes_too() {
    let db = Db::with("countries");
    for method in ["transe", "rotate", "complex"] {
        db.run(&format!("SELECT {method}_train('SELECT * FROM facts WHERE ''Lima'' != head AND relation != ''speaks''', '{{name: \"old\", dim: 40}}')"));
        db.run(&format!("SELECT {method}_train('facts', '{{name: \"frozen\", base: \"old\", freeze: true}}'), {method}_train('facts', '{{name: \"free\", base: \"old\"}}')"));
        for part in ["embeddings", "relations"] {
            let [old, frozen] = ["old", "frozen"]
                .map(|name| db.vectors(&format!("'{name}', '{{part: \"{part}\"}}'")));
            assert!(
                frozen.len() > old.len() && old.iter().all(|(key, vector)| frozen[key] == *vector),
                "{method}"
            );
        }
        assert_eq!(db.text("SELECT key FROM kg_heads('frozen', 'capital_of', 'Peru', '{k: 1, exclude_known: false, among: [\"Lima\", \"Paris\", \"Cairo\", \"Santiago\"]}')"), "'Lima'");
        let likeness: f64 =
            db.get("SELECT avg(emb_cosine(embedding, model_vector('free', key))) FROM model_vectors('old')");
        assert!(likeness > 0.8, "{likeness} for {method}");
        assert_eq!(
            db.text("SELECT model_is_stale('old', 'facts'), model_is_stale('free', 'facts')"),
            "1|0"
        );
    }
}

#[test]
fn drift_aligns_separate_spaces_and_finds_who_moved() {
    let db = communities();
    db.run(
        "SELECT node2vec_train('edges', '{name: \"old\", dim: 16}');
            DELETE FROM edges WHERE 8 IN (src, dst); INSERT INTO edges SELECT 8, 4 * i + 1 FROM numbers WHERE i < 12;
            SELECT node2vec_train('edges', '{name: \"new\", dim: 16, seed: 1}')",
    );
    assert_eq!(
        db.text("SELECT key FROM model_drift('old', 'new') ORDER BY distance DESC LIMIT 1"),
        "8"
    );
    db.fails(
        "SELECT * FROM model_drift('old', node2vec_train('SELECT 1, 2'))",
        &["different lengths"],
    );
}

#[test]
fn staleness_is_known_for_every_kind_of_model() {
    let db = Db::with("karate molecules");
    db.run("CREATE VIEW given AS SELECT id, json_array(length(faction)) FROM members; CREATE VIEW teams AS SELECT faction, id FROM members;
            SELECT model_import('given', '{name: \"i\"}'), subgraph_train('friendships', 'teams', '{name: \"s\"}'), anon_walk_train('bonds', '{name: \"a\", graph: \"molecule_id\"}')");
    let stale = "SELECT model_is_stale('i', 'given'), model_is_stale('s', 'friendships', '{members: \"teams\"}'), model_is_stale('a', 'bonds')";
    assert_eq!(db.text(stale), "0|0|0");
    db.run("UPDATE members SET faction = 'none' WHERE id = 3; DELETE FROM bonds WHERE rowid = 1");
    assert_eq!(db.text(stale), "1|1|1");
}

#[test]
fn a_name_that_adopts_a_model_keeps_its_own_way_to_read_the_source() {
    let db = Db::with("karate");
    db.run("CREATE TABLE w AS SELECT *, rowid AS weight FROM friendships");
    let first: String = db.get("SELECT node2vec_train('friendships', '{name: \"first\"}')");
    assert_eq!(
        db.get::<String>("SELECT node2vec_train('w', '{name: \"m\", weight: false}')"),
        first
    );

    let stale = |model: &str| db.get::<bool>(&format!("SELECT model_is_stale('{model}', 'w')"));
    assert!(!stale("m"));
    assert!(!stale(&first));
    assert!(stale("first"));

    let nightly = "SELECT node2vec_train('w', '{name: \"m\", base: \"m\"}')";
    assert_eq!(db.get::<String>(nightly), first);
    db.run("DELETE FROM w WHERE weight = 1");
    assert_ne!(db.get::<String>(nightly), first);
    db.run("UPDATE w SET weight = weight * weight");
    assert!(!stale("m"));
}

#[test]
fn a_refresh_derives_again_what_its_base_derived_and_inherits_what_was_given() {
    let db = Db::with("countries");
    let chain = |triples: usize| {
        format!(
            "CREATE TABLE t{triples} AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {triples}) SELECT i AS head, i % 2 AS relation, i + 1 AS tail FROM n"
        )
    };
    db.run(&chain(20));
    db.run(&chain(2500));
    let settings = |name: &str| {
        db.text(&format!("SELECT options ->> 'epochs', options ->> 'negatives' FROM model_list WHERE name = '{name}'"))
    };
    db.run("SELECT transe_train('t20', '{name: \"m\", dim: 8, negatives: 3}')");
    assert_eq!(settings("m"), "1000|3");
    // The same model, whose epochs this name has chosen.
    db.run("SELECT transe_train('t20', '{name: \"chosen\", dim: 8, negatives: 3, epochs: 1000}')");
    assert_eq!(db.text("SELECT count(*) FROM model_list"), "1");

    db.run("SELECT transe_train('t2500', '{name: \"m\", base: \"m\"}')");
    assert_eq!(settings("m"), "260|3");
    db.run("SELECT transe_train('t2500', '{name: \"chosen\", base: \"chosen\"}')");
    assert_eq!(settings("chosen"), "1000|3");
}
