//! The recipes and the manual's examples run.

use std::path::Path;
use std::process::Command;

use crate::database::{Db, ROOT, read};

/// A database with the recipe's data, whose table `result` holds the recipe's last result.
fn recipe(name: &str) -> Db {
    let sql = read(&format!("sql/{name}.sql"));
    let db = Db::new(&read(
        sql.lines()
            .find_map(|line| line.strip_prefix("-- Data: "))
            .unwrap(),
    ));
    let (steps, last) = sql.trim_end().rsplit_once(";\n").unwrap();
    db.run(&format!("{steps}; CREATE TABLE result AS {last}"));
    db
}

#[test]
fn the_recipes_answer_their_questions() {
    let checks = [
        (
            "karate",
            "SELECT count(*), min(faction), max(faction) FROM result",
            "5|'Mr. Hi'|'Mr. Hi'",
        ),
        (
            "people_you_may_know",
            "SELECT count(through), count(src) FROM result LEFT JOIN friendships ON src = min(member, may_know) AND dst = max(member, may_know)",
            "68|0",
        ),
        (
            "recommend_products",
            "SELECT count(because_you_bought) FROM result JOIN products AS p USING (name) WHERE stock > 0 AND (p.id - 1) / 6 = user_id % 3 AND (user_id, p.id) NOT IN (SELECT user_id, product_id FROM orders)",
            "12",
        ),
        (
            "communities_and_roles",
            "SELECT kind, count(*), sum(size), max(characters LIKE '%Myriel%Napoleon%') FROM result GROUP BY 1",
            "'community'|6|77|1 'role'|4|77|0",
        ),
        (
            "complete_facts",
            "SELECT country, continent FROM result WHERE reason NOT NULL",
            "'Austria'|'Europe' 'Peru'|'South America' 'Tunisia'|'Africa'",
        ),
        (
            "similar_molecules",
            "SELECT molecule FROM result ORDER BY 1",
            "'heptane' 'octane' 'pentane'",
        ),
        (
            "anomalous_graphs",
            "SELECT molecule FROM result LIMIT 2",
            "'isooctane' 'cubane'",
        ),
        (
            "nightly_refresh",
            "SELECT * FROM result",
            "'added'|1|NULL 'kept'|34|0.0",
        ),
    ];
    for (name, check, expected) in checks {
        assert_eq!(recipe(name).text(check), expected, "{name}");
    }
    assert_eq!(
        Path::new(ROOT).join("sql").read_dir().unwrap().count(),
        checks.len() + 1,
        "sqlite_vec.sql is run by the Python tests"
    );
}

#[test]
fn every_sql_example_in_the_manual_runs() {
    let pages = Path::new(ROOT)
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let mut examples = 0;
    for page in pages
        .filter(|page| page.ends_with(".md"))
        .chain(["README.md".into()])
    {
        let db = Db::with("karate les_miserables countries molecules shop");
        for block in read(&page)
            .split("```sql\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
        {
            // Lines with a dot are for the sqlite3 shell.
            db.run(
                &block
                    .lines()
                    .filter(|line| !line.starts_with('.'))
                    .collect::<Vec<_>>()
                    .join("\n"),
            );
            examples += 1;
        }
    }
    assert!(examples > 15);
}

#[test]
fn the_command_runs_files_and_reports_errors() {
    let run = |arguments: &[&str]| {
        Command::new(env!("CARGO_BIN_EXE_walkvec"))
            .current_dir(ROOT)
            .args(arguments)
            .output()
            .unwrap()
    };
    let output = run(&[
        ":memory:",
        "--header",
        "-f",
        "fixtures/karate.sql",
        "-f",
        "sql/karate.sql",
        "SELECT NULL AS a, x'0f' AS b",
    ]);
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(
        printed.contains(&Db::club().get::<String>("SELECT id FROM model_list"))
            && printed.contains("id|faction|score\n")
            && printed.ends_with("a|b\n|x'0f'\n")
    );
    let output = run(&[":memory:", "SELECT node2vec_train('nothing')"]);
    assert!(
        !output.status.success()
            && String::from_utf8(output.stderr)
                .unwrap()
                .contains("no such table")
    );
}
