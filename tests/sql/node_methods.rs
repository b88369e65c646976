//! `multihop_train`, `node_train` and `role_train`, without features.

use sha2::{Digest, Sha256};

use crate::database::{Db, communities, numbers};

const METHODS: [&str; 3] = ["multihop_train", "node_train", "role_train"];

#[test]
fn communities_are_found_at_any_dim_and_in_any_kind_of_graph() {
    let db = communities();
    db.run("CREATE VIEW weighted AS SELECT *, 1e200 * (1 + src % 3) AS weight FROM edges");
    for method in ["multihop_train", "node_train"] {
        for arguments in [
            "'edges'",
            "'edges', '{dim: 9}'",
            "'edges', '{directed: true}'",
            "'weighted'",
        ] {
            let f1: f64 = db.get(&format!(
                "SELECT micro_f1 FROM model_evaluate({method}({arguments}), 'labels')"
            ));
            assert!(f1 > 0.97, "{method}({arguments}): {f1}");
        }
    }
}

#[test]
fn both_sides_of_a_two_sided_graph_share_one_space() {
    let db = communities();
    for method in ["multihop_train", "node_train"] {
        let share: f64 = db.get(&format!(
            "SELECT {method}('edges', '{{name: \"m\", sides: 2, dim: 16}}');
             SELECT avg(n.key % 4 = l.key % 4) FROM labels AS l, model_nearest('m', 'src:' || l.key, '{{prefix: \"dst:\", k: 3}}') AS n"
        ));
        assert!(share > 0.9, "{method}: {share}");
    }
}

#[test]
fn one_hop_is_the_adjacency_and_more_hops_reach_further() {
    let db = Db::new(&numbers(40));
    let cosine = |hops: u32, other: u32| -> f64 {
        db.get(&format!(
            "SELECT multihop_train('SELECT i, (i + 1) % 40 FROM numbers', '{{name: \"ring\", hops: {hops}}}');
             SELECT emb_cosine(model_vector('ring', 0), model_vector('ring', {other}))"
        ))
    };
    // At full rank the products are those of |A|, which on a ring is 1/3 at two steps and 0 at any odd number.
    assert!((cosine(1, 2) - 1.0 / 3.0).abs() < 0.01 && cosine(1, 3).abs() < 0.01);
    assert!(cosine(8, 3) > 0.2 && cosine(8, 20).abs() < 0.05);
}

#[test]
fn the_bits_ignore_threads_and_row_order_and_are_pinned() {
    let db = communities();
    db.run("CREATE TABLE turned AS SELECT dst AS a, src AS b FROM edges ORDER BY src * 7919 % 101");
    let hashes = METHODS.map(|method| {
        let model = db.fresh(&format!("{method}('edges', '{{threads: 1}}')"));
        assert!(
            db.fresh(&format!("{method}('turned', '{{threads: 5}}')")) == model,
            "{method}"
        );
        hex::encode(&Sha256::digest(format!("{model:?}"))[..6])
    });
    assert_eq!(
        hashes,
        ["28dac13207e7", "2210618a15f5", "9b6dcdef704e"],
        "a method whose output changes needs a new revision"
    );
}

#[test]
fn odd_graphs_give_finite_vectors_that_are_not_zero() {
    let db = Db::new(&numbers(3000));
    for (source, options) in [
        ("SELECT 1, 2", "{}"),
        ("SELECT 1, 2", "{directed: true}"),
        ("SELECT 1, 1", "{}"),
        ("SELECT -1, i FROM numbers", "{}"),
        ("SELECT 2 * i, 2 * i + 1 FROM numbers LIMIT 500", "{}"),
        (
            "SELECT i / 50, i % 50 FROM numbers UNION SELECT 100, 101",
            "{sides: 1}",
        ),
        (
            "SELECT i, i + 1, iif(i % 2, 1e300, 1e-300) AS weight FROM numbers LIMIT 50",
            "{directed: true}",
        ),
    ] {
        for method in METHODS {
            let vectors = db.fresh(&format!("{method}('{source}', '{options}')")).1;
            let is_sound = |vector: &Vec<f32>| {
                vector.iter().all(|value| value.is_finite())
                    && vector.iter().any(|&value| value != 0.0)
            };
            assert!(vectors.values().all(is_sound), "{method} on {source}");
        }
    }
    db.fails(
        "SELECT multihop_train('SELECT 1, 2', '{dim: 2000}')",
        &["`dim`", "1024"],
    );
}

#[test]
fn twins_in_two_copies_of_a_graph_have_equal_roles() {
    let db = Db::with("les_miserables");
    db.run(
        "CREATE TABLE twin AS SELECT name, hex(name) AS copy FROM (SELECT src AS name FROM scenes UNION SELECT dst FROM scenes);
         UPDATE twin SET copy = 'x' || substr(copy, -3) || copy;
         CREATE TABLE pair AS SELECT src, dst, weight FROM scenes
         UNION ALL SELECT a.copy, b.copy, weight FROM scenes, twin AS a, twin AS b WHERE a.name = src AND b.name = dst",
    );
    for options in ["", "directed: true, hops: 3"] {
        db.run(&format!("SELECT role_train('pair', '{{name: \"pair\", {options}}}'), role_train('scenes', '{{name: \"one\", {options}}}')"));
        let equal = "SELECT sum(model_vector('pair', name) = model_vector('pair', copy)), count(DISTINCT model_vector('pair', name)) > 45 FROM twin";
        assert_eq!(db.text(equal), "77|1");
        assert_eq!(
            db.text("SELECT max(distance) FROM model_drift('one', 'pair')"),
            "0.0"
        );
    }
}

#[test]
fn roles_join_hubs_that_share_no_neighbour_and_tell_direction() {
    let db = Db::new(&(numbers(60) + "CREATE TABLE stars AS SELECT iif(i < 18, -1, iif(i < 38, -2, -3)) AS src, i AS dst FROM numbers;
                                      UPDATE stars SET src = dst, dst = src WHERE src = -2"));
    let nearest = |options| {
        db.text(&format!(
            "SELECT key FROM model_nearest(role_train('stars', '{options}'), -1, '{{k: 2}}')"
        ))
    };
    assert_eq!(nearest("{}"), "-2 -3");
    assert_eq!(nearest("{directed: true}"), "-3 -2");
}

#[test]
fn a_refresh_stays_in_its_bases_space() {
    for method in METHODS {
        let db = communities();
        db.run(&format!(
            "SELECT {method}('SELECT * FROM edges WHERE min(src, dst) >= 40', '{{name: \"old\"}}')"
        ));
        for freeze in [true, false] {
            db.run(&format!(
                "SELECT {method}('edges', '{{name: \"new\", base: \"old\", freeze: {freeze}}}')"
            ));
            let moves =
                "SELECT sum(status = 'added'), max(distance) = 0 FROM model_drift('old', 'new')";
            assert_eq!(
                db.text(moves),
                format!("40|{}", u8::from(freeze)),
                "{method}"
            );
            if method != "role_train" {
                let in_own_group: f64 = db.get(
                    "SELECT avg(s.key % 4 = l.key % 4) FROM labels AS l, model_search('old', model_vector('new', l.key)) AS s WHERE l.key < 40",
                );
                assert!(in_own_group > 0.85, "{method}: {in_own_group}");
            }
        }
    }
    let db = communities();
    db.fails(
        "SELECT role_train('edges', json_object('base', role_train('edges'), 'hops', 1))",
        &["`hops`", "base"],
    );
}

#[test]
fn links_and_groups_take_any_node_method() {
    let db = communities();
    let groups = |options: &str| {
        format!("subgraph_train('edges', 'SELECT label, key FROM labels', '{{{options}}}')")
    };
    assert!(db.fresh(&groups("")) == db.fresh(&groups("nodes: \"node2vec\"")));
    for (nodes, dim) in [("multihop", 128), ("node", 256)] {
        let pooled = db
            .fresh(&groups(&format!("nodes: \"{nodes}\", method: \"sum\"")))
            .1;
        let sum: f64 = db.get(&format!(
            "SELECT {nodes}_train('edges', '{{name: \"m\"}}');
             SELECT emb_json(emb_sum(model_vector('m', key))) ->> 0 FROM labels WHERE label = 'group 0'"
        ));
        assert!(
            pooled["group 0"].len() == dim && (f64::from(pooled["group 0"][0]) - sum).abs() < 1e-3
        );
        let auc: f64 = db.get(&format!(
            "SELECT auc FROM link_evaluate('edges', '{{nodes: \"{nodes}\", dim: 8, holdout: 0.2}}') WHERE operator = 'hadamard'"
        ));
        assert!(auc > 0.7, "{nodes}: {auc}");
    }
    db.fails(
        &format!("SELECT {}", groups("nodes: \"multihop\", q: 2")),
        &["`q` does not apply", "multihop"],
    );
    db.fails(
        "SELECT * FROM link_evaluate('edges', '{hops: 2}')",
        &["`hops` does not apply", "node2vec"],
    );
}
