use crate::database::{Db, communities, numbers};

#[test]
fn patterns_and_sample_counts_are_the_papers() {
    let db = Db::new("");
    assert_eq!(
        db.text("SELECT * FROM anon_walk_patterns(3)"),
        "0|'1-1-1' 1|'1-1-2' 2|'1-2-1' 3|'1-2-2' 4|'1-2-3'"
    );
    assert_eq!(db.text("SELECT count(*), anon_walk_samples(7, 0.1, 0.01), anon_walk_samples(12, 0.1, 0.01) FROM anon_walk_patterns(7)"), "877|122500|584129498");
    db.fails("SELECT * FROM anon_walk_patterns(13)", &["from 1 to 12"]);
    db.fails("SELECT anon_walk_samples(7, 0, 0.1)", &["`epsilon`"]);
}

#[test]
fn a_distribution_is_exact_where_that_is_cheap() {
    let db = Db::with("karate");
    assert_eq!(
        db.text("SELECT * FROM anon_walk_dist('VALUES (1, 2), (2, 3), (3, 1)', '{length: 3}')"),
        "NULL|'1-2-1'|0.5|1 NULL|'1-2-3'|0.5|1"
    );
    assert_eq!(
        db.text("SELECT pattern, probability FROM anon_walk_dist('SELECT 1, 2', '{length: 12, directed: true}')"),
        "'1-1-1-1-1-1-1-1-1-1-1-1'|0.5 '1-2-2-2-2-2-2-2-2-2-2-2'|0.5"
    );
    let sampled = |threads| format!("anon_walk_dist('friendships', '{{threads: {threads}}}')");
    assert_eq!(
        db.text(&format!("SELECT * FROM {}", sampled(1))),
        db.text(&format!("SELECT * FROM {}", sampled(7)))
    );
    let error = format!(
        "SELECT max(s.exact), min(e.exact), total(abs(e.probability - ifnull(s.probability, 0))) < 0.1 FROM anon_walk_dist('friendships', '{{exact: true}}') AS e LEFT JOIN {} AS s USING (pattern)",
        sampled(2)
    );
    assert_eq!(db.text(&error), "0|1|1");
    communities().fails(
        "SELECT * FROM anon_walk_dist('edges', '{exact: true, length: 12}')",
        &["an exact run would follow", "sample"],
    );
    db.fails(
        "SELECT * FROM anon_walk_dist('friendships', '{samples: 5, epsilon: 0.5}')",
        &["`epsilon` does not apply"],
    );
}

#[test]
fn a_graphs_distribution_depends_on_that_graph_alone() {
    let db = Db::with("molecules");
    for options in ["length: 5", "exact: false, samples: 999"] {
        let train = |source: &str| {
            db.fresh(&format!(
                "anon_walk_train('{source}', '{{graph: \"molecule_id\", {options}}}')"
            ))
            .1
        };
        assert_eq!(
            train("bonds")["toluene"],
            train("SELECT * FROM bonds WHERE molecule_id > ''p''")["toluene"]
        );
    }
    db.run("SELECT anon_walk_train('bonds', '{graph: \"molecule_id\", length: 5, name: \"m\"}')");
    let error = "SELECT max(abs((emb_json(model_vector('m', graph)) ->> position) - probability))
                 FROM anon_walk_dist('bonds', '{graph: \"molecule_id\", length: 5}') JOIN anon_walk_patterns(5) USING (pattern)";
    assert!(db.get::<f64>(error) < 1e-7);
    db.fails(
        "SELECT anon_walk_train('bonds', '{graph: \"molecule_id\", dim: 8}')",
        &["`dim` does not apply"],
    );
}

#[test]
fn every_method_tells_rings_from_stars() {
    let db = Db::new(
        &(numbers(40)
            + "CREATE TABLE e AS SELECT g.i AS graph, n.i AS src, iif(g.i % 2, 99, (n.i + 1) % (5 + g.i / 4)) AS dst FROM numbers AS g JOIN numbers AS n ON n.i < 5 + g.i / 4"),
    );
    for options in [
        "method: \"distribution\"",
        "method: \"pooled\", samples: 2000",
        "method: \"learned\", samples: 2000, dim: 24",
    ] {
        let call = |threads| format!("anon_walk_train('e', '{{{options}, threads: {threads}}}')");
        assert!(db.fresh(&call(1)) == db.fresh(&call(7)));
        assert_eq!(
            db.text(&format!(
                "SELECT micro_f1 FROM model_evaluate({}, 'SELECT i, i % 2 FROM numbers')",
                call(2)
            )),
            "1.0",
            "{options}"
        );
    }
}

#[test]
fn groups_pool_their_members_or_get_a_virtual_node() {
    let db = Db::club();
    db.run("CREATE VIEW teams AS SELECT faction = 'Officer' AS team, id FROM members UNION ALL VALUES (0, 0), (0, 99), (5, 99)");
    for (method, aggregate) in [("average", "emb_avg"), ("sum", "emb_sum")] {
        db.run(&format!("SELECT subgraph_train('friendships', 'teams', '{{name: \"teams\", method: \"{method}\"}}')"));
        let error = format!(
            "SELECT emb_l2(model_vector('teams', 0), {aggregate}(model_vector('club', id))) FROM members WHERE faction != 'Officer'"
        );
        assert!(db.get::<f64>(&error) < 1e-4);
    }
    assert_eq!(
        db.text("SELECT keys, stats ->> 'unknown_members' FROM model_list WHERE name = 'teams'"),
        "2|2"
    );

    // The groups' keys are also nodes' keys.
    let db = communities();
    db.run(
        "SELECT subgraph_train('edges', 'SELECT key % 8, key FROM labels', '{name: \"groups\", method: \"virtual\"}')",
    );
    assert_eq!(
        db.text("SELECT key FROM model_nearest_each('groups', '[0, 1, 2, 7]', '{k: 1}')"),
        "4 5 6 3"
    );
    db.fails(
        "SELECT subgraph_train('edges', 'SELECT key, label FROM labels')",
        &["none of the members"],
    );
}

#[test]
fn vector_arithmetic() {
    let db = Db::new(
        "CREATE VIEW v AS SELECT emb_from_json('[3, 4]') AS a, emb_from_json('[1, -2]') AS b",
    );
    assert_eq!(db.text("SELECT emb_dot(a, b), emb_l2(a, emb_scale(a, 2)), round(emb_cosine(a, b), 6), emb_cosine(a, emb_sub(a, a)), emb_dot(a, NULL) FROM v"), "-5.0|5.0|-0.447214|0.0|NULL");
    for (call, expected) in [
        ("emb_add(a, b)", "[4.0,2.0]"),
        ("emb_sub(a, b)", "[2.0,6.0]"),
        ("emb_hadamard(a, b)", "[3.0,-8.0]"),
        ("emb_concat(a, b)", "[3.0,4.0,1.0,-2.0]"),
        ("emb_normalize(a)", "[0.6,0.8]"),
    ] {
        assert_eq!(
            db.get::<String>(&format!("SELECT emb_json({call}) FROM v")),
            expected
        );
    }
    let all = "(SELECT a FROM v UNION ALL SELECT b FROM v UNION ALL SELECT NULL)";
    assert_eq!(
        db.text(&format!(
            "SELECT emb_json(emb_sum(a)), emb_json(emb_avg(a)), emb_avg(NULL) FROM {all}"
        )),
        "'[4.0,2.0]'|'[2.0,1.0]'|NULL"
    );
    db.fails(
        "SELECT emb_add(a, emb_concat(a, b)) FROM v",
        &["different lengths, 2 and 4"],
    );
    db.fails(
        &format!("SELECT emb_sum(ifnull(a, x'00000000')) FROM {all}"),
        &["different lengths, 2 and 1"],
    );
    db.fails("SELECT emb_normalize(x'000000')", &["3 bytes"]);
    db.fails("SELECT emb_json(x'0000c07f')", &["NaN"]);
    db.fails("SELECT emb_scale(a, 1e300) FROM v", &["does not fit"]);
    db.fails(
        "SELECT emb_from_json('[1, \"x\"]')",
        &["not a JSON array of numbers"],
    );
}
