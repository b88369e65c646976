//! Times reading and hashing a source, against a bare scan of its rows.

use std::time::Instant;

use walkvec::rusqlite::{Connection, Result};

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

fn main() -> Result<()> {
    let connection = Connection::open_in_memory()?;
    walkvec::register(&connection)?;
    connection.query_row(
        "SELECT node2vec_train('SELECT 1, 2', '{name: \"m\"}')",
        [],
        |_| Ok(()),
    )?;
    for (keys, key) in [
        ("integer", "abs(random() % 200000)"),
        ("64-bit integer", "abs(random() % 200000) * 1234567890123"),
        ("text", "'user ' || abs(random() % 200000)"),
        (
            "long text",
            "printf('https://example.org/person/%036d', abs(random() % 200000))",
        ),
    ] {
        connection.execute_batch(&format!(
            "DROP TABLE IF EXISTS edges;
             CREATE TABLE edges AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i FROM n LIMIT 3000000)
             SELECT {key} AS src, {key} AS dst FROM n"
        ))?;
        let scan = || {
            let mut statement = connection.prepare("SELECT * FROM edges")?;
            statement
                .query_map([], |row| {
                    Ok(_ = std::hint::black_box((row.get_ref(0)?, row.get_ref(1)?)))
                })?
                .collect()
        };
        let hash = || connection.query_row("SELECT model_is_stale('m', 'edges')", [], |_| Ok(()));
        let mut bare = f64::MAX;
        let mut read = f64::MAX;
        for _ in 0..7 {
            (bare, read) = (bare.min(seconds(scan)?), read.min(seconds(hash)?));
        }
        println!(
            "| Reading 3 million edges, {keys} keys | {:.1} | A bare scan | {:.1} | {:.3} |",
            1000.0 * read,
            1000.0 * bare,
            read / bare
        );
    }
    Ok(())
}
