use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rusqlite::functions::FunctionFlags;

use crate::database::{Db, communities, numbers};

fn trained() -> Db {
    let db = communities();
    db.run("SELECT node2vec_train('edges', '{name: \"m\", dim: 32}')");
    db
}

#[test]
fn classification_labels_the_unlabelled() {
    let db = trained();
    db.run("CREATE VIEW known AS SELECT key, iif(key < 100, label, NULL) AS label FROM labels UNION ALL SELECT 999, 'lost';
            CREATE TABLE guesses AS SELECT * FROM model_classify('m', 'known')");
    assert_eq!(
        db.text("SELECT count(*), min(key), max(rank), round(total(probability)) FROM guesses"),
        "2000|100|4|500.0"
    );
    assert!(
        db.get::<i64>("SELECT count(*) FROM guesses JOIN labels USING (key, label) WHERE rank = 1")
            > 490
    );
    assert_eq!(
        db.text(
            "SELECT micro_f1 > 0.97, macro_f1 > 0.97, auc > 0.99, labelled, skipped FROM model_evaluate('m', 'known')"
        ),
        "1|1|1|100|1"
    );
    let several = "SELECT key, label FROM labels UNION ALL SELECT key, key % 2 FROM labels";
    assert!(
        db.get::<f64>(&format!(
            "SELECT micro_f1 FROM model_evaluate('m', '{several}', '{{train_fraction: 0.2}}')"
        )) > 0.97
    );
    let f1 = "SELECT micro_f1, auc FROM model_evaluate('m', 'SELECT key, key * key % 1009 % 2 FROM labels')";
    let auc = 0.5;
    assert!(db.get::<bool>(&format!(
        "SELECT abs(micro_f1 - {auc}) < 0.1 AND abs(auc - {auc}) < 0.1 FROM ({f1})"
    )));
    db.fails(
        "SELECT * FROM model_classify('m', 'SELECT 1, ''fraud''')",
        &["every labelled key has the label fraud"],
    );
    db.fails(
        "SELECT * FROM model_evaluate('m', 'SELECT label AS a, key AS b FROM labels')",
        &["none of the 4 labelled keys"],
    );
}

#[test]
fn a_rare_class_is_found() {
    let db = Db::new(&numbers(2000));
    db.run("SELECT model_import('SELECT i, json_array(i * i % 101 / 100.0 + 1.3 * (i % 100 = 0), i * 37 % 103 / 30.0) FROM numbers', '{name: \"m\"}');
            CREATE VIEW known AS SELECT i, i % 100 = 0 AS fraud FROM numbers WHERE i < 1000");
    assert_eq!(
        db.text("SELECT auc FROM model_evaluate('m', 'known')"),
        "1.0"
    );
    let found = "SELECT total(key % 100 = 0), count(*) < 40 FROM model_classify('m', 'known') WHERE rank = 1 AND label = 1";
    assert_eq!(db.text(found), "10.0|1");
}

#[test]
fn clusters_and_projections_show_the_communities() {
    let db = trained();
    assert_eq!(db.text("SELECT count(*), min(n) >= 147 FROM (SELECT count(*) AS n FROM model_cluster('m', '{k: 4}') GROUP BY cluster, key % 4 HAVING n > 3)"), "4|1");
    assert_eq!(
        db.text("SELECT * FROM model_cluster('m', '{threads: 1}')"),
        db.text("SELECT * FROM model_cluster('m', '{threads: 7}')")
    );
    assert_eq!(
        db.text("SELECT key, distance FROM model_cluster('m', '{among: [5, 6]}')"),
        "5|0.0 6|0.0"
    );
    db.fails(
        "SELECT * FROM model_cluster('m', '{k: 601}')",
        &["only 600 keys"],
    );
    assert_eq!(db.text("SELECT count(*), abs(avg(x)) + abs(avg(y)) + abs(avg(x * y)) < 1e-3, avg(x * x) > avg(y * y) FROM model_project('m')"), "600|1|1");
    assert_eq!(
        db.text("SELECT * FROM model_project(model_import('VALUES (1, ''[1]''), (2, ''[3]'')'))"),
        "1|-1.0|0.0 2|1.0|0.0"
    );
}

#[test]
fn a_fit_is_made_once_for_a_statement() {
    let db = trained();
    let reads = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&reads);
    db.connection
        .create_scalar_function("counted", 0, FunctionFlags::SQLITE_UTF8, move |_| {
            Ok(counter.fetch_add(1, Relaxed) < usize::MAX)
        })
        .unwrap();
    db.run("CREATE TEMP VIEW few AS SELECT * FROM labels WHERE key < 40 AND counted(); CREATE TEMP VIEW few_keys AS SELECT key FROM few; SELECT * FROM few");
    let once = reads.swap(0, Relaxed);
    for sql in [
        "SELECT count(c.label) / 4 FROM labels AS l LEFT JOIN model_classify('m', 'few') AS c ON c.key = l.key",
        "SELECT sum((SELECT count(*) FROM model_classify('m', 'few') AS c WHERE c.key = l.key AND rank = 1)) FROM labels AS l",
        "SELECT sum((SELECT count(*) FROM model_nearest('m', l.key, '{k: 1, among: \"few_keys\"}'))) - 40 FROM labels AS l",
    ] {
        assert_eq!(
            (db.get::<i64>(sql), reads.swap(0, Relaxed)),
            (560, once),
            "{sql}"
        );
    }
}

#[test]
fn links_within_a_community_are_likelier() {
    let db = trained();
    db.run(
        "CREATE VIEW asked AS SELECT i AS a, (i * 7 + i / 3) % 600 AS b FROM numbers WHERE i < 600",
    );
    for operator in ["hadamard", "l1", "l2"] {
        let gap = format!(
            "SELECT avg(probability) FILTER (WHERE src % 4 = dst % 4) - avg(probability) FILTER (WHERE src % 4 != dst % 4) FROM link_predict('m', 'asked', '{{operator: \"{operator}\"}}')"
        );
        assert!(db.get::<f64>(&gap) > 0.1, "{operator}");
    }
    assert_eq!(db.text("SELECT count(DISTINCT probability), count(*) FROM link_predict('m', 'VALUES (1, 2), (2, 1), (1, 999)', '{operator: \"concat\"}')"), "1|3");
    db.fails(
        "SELECT * FROM link_predict(model_import('SELECT 1, ''[1]'''), 'asked')",
        &["no edges"],
    );
    db.fails(
        "SELECT * FROM link_predict(node2vec_train('SELECT 1, 2'), 'asked', '{operator: \"l1\"}')",
        &["no non-edges"],
    );

    let shop = Db::with("shop");
    shop.run("SELECT node2vec_train('SELECT user_id, product_id FROM orders', '{name: \"m\", src_prefix: \"u:\", dst_prefix: \"p:\"}')");
    assert_eq!(
        shop.text(
            "SELECT src, dst, probability > 0.5 FROM link_predict('m', 'VALUES (3, 2), (3, 14)')"
        ),
        "3|2|1 3|14|0"
    );
}

#[test]
fn link_evaluation_stores_nothing_and_leaks_nothing() {
    let db = communities();
    assert_eq!(
        db.text("SELECT operator FROM link_evaluate('edges', '{dim: 8}')"),
        "'hadamard' 'concat' 'average' 'l1' 'l2' 'common_neighbours' 'popular'"
    );
    assert!(
        db.get::<f64>(
            "SELECT auc FROM link_evaluate('edges', '{dim: 8}') WHERE operator = 'hadamard'"
        ) > 0.75
    );
    // A graph without structure can only be predicted by a leak.
    let noise = "SELECT i % 600, i * i % 1000003 * i % 1000003 * i % 1000003 % 600 FROM numbers";
    assert!(
        db.get::<f64>(&format!(
            "SELECT max(abs(auc - 0.5)) FROM link_evaluate('{noise}')"
        )) < 0.07
    );
    assert!(!db.store().exists());
    db.fails(
        "SELECT * FROM link_evaluate('VALUES (1, 2), (2, 3)')",
        &["no edge can be held out"],
    );
}

#[test]
fn a_plot_escapes_text_and_stays_small() {
    let db = Db::new(
        &(numbers(100_000) + "CREATE TABLE e AS SELECT '<b>&' AS src, 'x' || char(1) AS dst"),
    );
    let svg: String = db.get(
        "SELECT model_plot(node2vec_train('e'), '{labels: \"SELECT src, ''</svg>'' FROM e\", title: \"<script>\"}')",
    );
    assert!(
        [
            "&lt;b&gt;&amp;",
            "&lt;/svg&gt; (1)",
            "&lt;script&gt;",
            "unlabelled (1)",
            "<path"
        ]
        .iter()
        .all(|part| svg.contains(part)),
        "{svg}"
    );
    assert!(!svg.contains("<b>") && !svg.contains('\u{1}') && svg.matches("</svg>").count() == 1);
    let svg: String = db.get(
        "SELECT model_plot(model_import('SELECT i, json_array(i % 317, i / 317) FROM numbers'))",
    );
    assert!(svg.len() < 300_000 && svg.contains("100000 keys") && svg.contains("cluster 7"));
}

/// The chance of the rare label rises with the first coordinate.
#[test]
fn probabilities_come_true_as_often_as_they_say() {
    let db = Db::new(&numbers(8000));
    db.run(
        "CREATE TABLE t AS SELECT i, x, i * i * i % 10007 / 10007.0 < x * x * x * x * x * x * 0.3 AS rare
         FROM (SELECT i, i * 7919 % 1009 / 1009.0 AS x FROM numbers);
         SELECT model_import('SELECT i, json_array(x, i * i % 103 / 103.0) FROM t', '{name: \"m\"}');
         CREATE TABLE guesses AS SELECT * FROM model_classify('m', 'SELECT i, rare FROM t WHERE i < 4000')",
    );
    let worst_gap = "SELECT max(gap) FROM (SELECT abs(avg(probability) - avg(rare)) AS gap
                     FROM guesses JOIN t ON i = key WHERE label = 1 GROUP BY CAST(x * 4 AS INT))";
    assert!(db.get::<f64>(worst_gap) < 0.03);
    let beats_the_commonest =
        "SELECT avg(label = rare) >= avg(NOT rare) FROM guesses JOIN t ON i = key WHERE rank = 1";
    assert!(db.get::<bool>(beats_the_commonest));
    let flagged =
        "SELECT count(*) > 800 FROM model_classify('m', 'SELECT i, rare FROM t WHERE i < 4000', '{balanced: true}')
                   WHERE rank = 1 AND label = 1";
    assert!(db.get::<bool>(flagged));
}

#[test]
fn a_few_telling_labels_give_sure_probabilities() {
    let db = trained();
    let sureness = "SELECT avg(probability) FROM model_classify('m', 'SELECT * FROM labels WHERE key < 20') WHERE rank = 1";
    assert!(db.get::<f64>(sureness) > 0.9);
}
