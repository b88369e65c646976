//! `kg_train`, its reasons and its audit, and the options of every method's questions.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::database::{Db, numbers};

/// 600 films. A film's studio mostly decides its director, and its country is mostly its director's.
fn films() -> Db {
    Db::new(&(numbers(600)
        + "CREATE VIEW films AS SELECT 'film ' || i AS film, i, iif(i % 9, i % 40, i * i % 37) AS director FROM numbers;
           CREATE TABLE facts AS
           SELECT film AS head, 'studio' AS relation, 'studio ' || (i % 40) AS tail FROM films
           UNION SELECT film, 'director', 'director ' || director FROM films
           UNION SELECT film, 'country', 'country ' || iif(i % 13, director % 7, i % 5) FROM films
           UNION SELECT 'director ' || i, 'born_in', 'country ' || (i % 7) FROM numbers WHERE i < 40
           UNION SELECT film, 'actor', 'actor ' || (i * i % 101) FROM films;
           CREATE TABLE parts AS SELECT * FROM kg_split('facts');
           CREATE TABLE train AS SELECT head, relation, tail FROM parts WHERE split = 'train';
           CREATE TABLE valid AS SELECT head, relation, tail FROM parts WHERE split = 'valid';
           CREATE TABLE test AS SELECT head, relation, tail FROM parts WHERE split = 'test';"))
}

const QUICK: &str = "name: \"kg\", dim: 32, epochs: 40";

fn trained() -> Db {
    let db = films();
    db.run(&format!("SELECT kg_train('train', '{{{QUICK}}}')"));
    db
}

#[test]
fn answers_are_of_the_right_kind_and_their_probabilities_hold() {
    let db = trained();
    db.run(
        "CREATE TABLE answers AS SELECT t.*, a.key, a.score, a.probability, a.key = t.tail AS is_right
         FROM parts AS t, kg_tails('kg', t.head, t.relation, '{k: 1}') AS a WHERE split != 'train'",
    );
    let directors = "SELECT min(key LIKE 'director %'), avg(is_right) > 0.7 FROM answers WHERE relation = 'director'";
    assert_eq!(db.text(directors), "1|1");
    let gap: f64 = db.get("SELECT avg(probability) - avg(is_right) FROM answers");
    assert!(gap.abs() < 0.12, "{gap}");
    assert_eq!(
        db.text("SELECT min(score = kg_score('kg', head, relation, key)) FROM answers"),
        "1"
    );
    let best_relation = "SELECT r.key, r.probability > 0.3 FROM (SELECT * FROM answers WHERE is_right AND relation = 'director' LIMIT 1) AS a, kg_relations('kg', a.head, a.tail, '{k: 1}') AS r";
    assert_eq!(db.text(best_relation), "'director'|1");
    assert_eq!(db.text("SELECT stats ->> 'mrr' > 2 * (stats ->> 'frequency_mrr'), stats ->> 'triples' = (SELECT count(*) FROM train) FROM model_list"), "1|1");
}

#[test]
fn an_evaluation_ranks_as_the_questions_do_beside_frequency() {
    let db = trained();
    db.run("CREATE VIEW asked AS SELECT * FROM test WHERE relation = 'country'");
    let figure = |column: &str, side: &str| -> f64 {
        db.get(&format!(
            "SELECT {column} FROM kg_evaluate('kg', 'asked', '{{side: \"{side}\"}}')"
        ))
    };
    let by_questions: f64 = db.get("SELECT avg(1.0 / rank) FROM asked, kg_tails('kg', head, relation, '{k: 30}') WHERE key = tail");
    let by_counts: f64 = db.get(
        "WITH counts AS (SELECT tail, count(*) AS n FROM train WHERE relation = 'country' GROUP BY 1)
         SELECT avg(1 / (SELECT 0.5 + total(other.n > own.n) + total(other.n = own.n) / 2 FROM counts AS other)) FROM asked JOIN counts AS own USING (tail)",
    );
    assert!((figure("mrr", "tail") - by_questions).abs() < 1e-9);
    assert!((figure("frequency_mrr", "tail") - by_counts).abs() < 1e-9);
    assert!(
        (figure("mrr", "head") + figure("mrr", "tail") - 2.0 * figure("mrr", "both")).abs() < 1e-9
    );
}

/// The support and the cases of a rule, as SQL counts them.
fn counted(db: &Db, rule: &str) -> (f64, f64) {
    let atoms: Vec<Vec<&str>> = rule
        .split(')')
        .filter(|atom| !atom.is_empty())
        .map(|atom| {
            atom.split(['(', ','])
                .map(|word| word.trim_matches([' ', '=', '>']))
                .filter(|word| !word.is_empty())
                .collect()
        })
        .collect();
    let (conclusion, premises) = atoms.split_last().unwrap();
    let mut columns: Vec<(&str, String)> = Vec::new();
    let mut conditions = Vec::new();
    for (at, atom) in premises.iter().enumerate() {
        conditions.push(format!("t{at}.relation = '{}'", atom[0]));
        for (term, column) in [
            (atom[1], format!("t{at}.head")),
            (atom[2], format!("t{at}.tail")),
        ] {
            if term.starts_with('"') {
                conditions.push(format!("{column} = {}", term.replace('"', "'")));
                continue;
            }
            // One variable is one entity, and two are two.
            conditions.extend(columns.iter().map(|(other, earlier)| {
                format!(
                    "{column} {} {earlier}",
                    if *other == term { "=" } else { "!=" }
                )
            }));
            columns.push((term, column));
        }
    }
    let value = |term: &str| {
        columns
            .iter()
            .find(|column| column.0 == term)
            .map_or(term.replace('"', "'"), |column| column.1.clone())
    };
    let tables: Vec<_> = (0..premises.len())
        .map(|at| format!("train AS t{at}"))
        .collect();
    let cases = format!(
        "SELECT DISTINCT {} AS x, {} AS y FROM {} WHERE {}",
        value(conclusion[1]),
        value(conclusion[2]),
        tables.join(", "),
        conditions.join(" AND ")
    );
    let count = |what: &str| db.get(&format!("SELECT total({what}) FROM ({cases})"));
    (
        count(&format!("(x, '{}', y) IN train", conclusion[0])),
        count("1"),
    )
}

#[test]
fn reasons_are_stored_facts_and_their_figures_are_plain_counts() {
    let db = trained();
    db.run("CREATE TABLE reasons AS SELECT e.* FROM test, kg_explain('kg', head, relation, tail, '{k: 99}') AS e");
    let stored = "SELECT min((value ->> 0, value ->> 1, value ->> 2) IN train), max(json_array_length(reasons.path)) FROM reasons, json_each(reasons.path)";
    assert_eq!(db.text(stored), "1|3");
    let rules: String = db.get("SELECT json_group_array(json_array(rule, support, confidence)) FROM (SELECT * FROM reasons GROUP BY rule)");
    let rules: Vec<(String, f64, f64)> = serde_json::from_str(&rules).unwrap();
    assert!(
        rules
            .iter()
            .any(|rule| rule.0 == "director(X, A), born_in(A, Y) => country(X, Y)")
    );
    assert!(
        rules
            .iter()
            .any(|rule| rule.0.starts_with(r#"studio(X, "studio "#))
    );
    for (rule, support, confidence) in rules {
        let (right, cases) = counted(&db, &rule);
        assert!(
            support == right && (confidence - right / (cases + 5.0)).abs() < 1e-6,
            "{rule}: {support} against {right} of {cases}"
        );
    }
    db.fails(
        "SELECT * FROM kg_explain(transe_train('train', '{epochs: 1}'), 1, 2, 3)",
        &["no rules", "kg_train"],
    );
}

#[test]
fn a_new_fact_counts_for_the_rules_after_a_frozen_refresh() {
    let db = trained();
    let before = db.vectors("'kg'");
    db.run("INSERT INTO train VALUES ('new film', 'studio', 'studio 3'), ('film 1', 'director', 'director 5'), ('director 5', 'born_in', 'country 5')");
    assert_eq!(db.text("SELECT model_is_stale('kg', 'train')"), "1");
    db.run("SELECT kg_train('train', '{name: \"kg\", base: \"kg\", freeze: true}')");
    let after = db.vectors("'kg'");
    assert!(before.iter().all(|(key, vector)| after[key] == *vector));
    assert_eq!(
        db.text("SELECT key FROM kg_tails('kg', 'new film', 'director', '{k: 1}')"),
        "'director 3'"
    );
    let path: String = db.get("SELECT path FROM kg_explain('kg', 'film 1', 'country', 'country 5') WHERE rule LIKE 'director(X, A), born_in%'");
    assert_eq!(
        serde_json::from_str::<Value>(&path).unwrap()[0][2],
        "director 5"
    );
}

#[test]
fn the_bits_ignore_threads_and_row_order_and_are_pinned() {
    let db = films();
    let result = |source: &str, options: &str| {
        let id: String = db.get(&format!(
            "SELECT kg_train('{source}', '{{{QUICK}, {options}}}')"
        ));
        let answers = db.text("SELECT * FROM kg_heads('kg', 'director', 'director 3')");
        db.run("SELECT model_drop('kg')");
        hex::encode(&Sha256::digest(id + &answers)[..6])
    };
    let found = [
        result("train", "threads: 1"),
        result("SELECT * FROM train ORDER BY tail", "threads: 5"),
    ];
    assert_eq!(
        found, ["b4fe804d702d"; 2],
        "a method whose output changes needs a new revision"
    );
    assert_ne!(result("train", "valid: \"valid\""), found[0]);
    db.fails(
        "SELECT kg_train('train', '{valid: \"train\"}')",
        &["`valid` needs triples that are not trained on"],
    );
}

#[test]
fn an_audit_finds_a_swapped_tail() {
    let db = films();
    db.run("UPDATE facts SET tail = 'country 0' WHERE head = 'film 3' AND relation = 'country'");
    let share: f64 = db.get(
        "WITH audited AS (SELECT * FROM kg_audit('facts', '{dim: 32, epochs: 100}') WHERE relation = 'country')
         SELECT avg(rank < (SELECT rank FROM audited WHERE head = 'film 3')) FROM audited",
    );
    assert!(share < 0.15, "{share}");
}

#[test]
fn every_method_takes_prefixes_seen_and_except() {
    let db = Db::with("shop");
    db.run("CREATE VIEW facts AS SELECT user_id AS head, iif(product_id > 6, 'bought', 'rented') AS relation, product_id AS tail FROM orders");
    for method in ["kg", "transe", "rotate", "complex"] {
        db.run(&format!("SELECT {method}_train('facts', '{{name: \"m\", dim: 8, epochs: 5, head_prefix: \"u:\", tail_prefix: \"p:\"}}')"));
        let tails = |options: &str| {
            db.text(&format!(
                "SELECT key FROM kg_tails('m', 3, 'rented', '{{k: 99, {options}}}') ORDER BY 1"
            ))
        };
        assert_eq!(tails("seen: true"), "1 4 6", "{method}");
        assert_eq!(tails("seen: true, except: [4]"), "1 6", "{method}");
        assert_eq!(db.text("SELECT count(*), max(key), model_is_stale('m', 'facts') FROM kg_heads('m', 'rented', 'p:1', '{k: 99}')"), "51|60|0");
        let scored = "SELECT score = kg_score('m', 3, 'rented', key), probability IS NULL FROM kg_tails('m', 3, 'rented', '{k: 1}')";
        assert_eq!(db.text(scored), format!("1|{}", u8::from(method != "kg")));
        assert_eq!(
            db.text("SELECT triples FROM kg_evaluate('m', 'SELECT 3, ''rented'', 1')"),
            "1"
        );
    }
}

#[test]
fn tiny_graphs_train() {
    for rows in [
        "VALUES (1, 1, 1)",
        "VALUES (1, 1, 2)",
        "VALUES (1, 1, 2), (2, 1, 3), (3, 2, 1)",
    ] {
        let sound = format!(
            "SELECT count(*) = count(score) FROM (SELECT score FROM kg_audit('{rows}', '{{dim: 2, strict: false}}') UNION ALL
             SELECT score FROM kg_tails(kg_train('{rows}', '{{dim: 2, strict: false}}'), 1, 1, '{{exclude_known: false}}'))"
        );
        assert_eq!(Db::new("").text(&sound), "1", "{rows}");
    }
}
