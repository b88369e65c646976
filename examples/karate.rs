//! `cargo run --release --example karate fixtures/karate.sql`

use walkvec::rusqlite::Connection;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let connection = Connection::open_in_memory()?;
    walkvec::register(&connection)?;
    connection.execute_batch(&std::fs::read_to_string(
        std::env::args().nth(1).ok_or("usage: karate DATA.sql")?,
    )?)?;

    let id: String = connection.query_row(
        r#"SELECT node2vec_train('friendships', '{name: "club"}')"#,
        [],
        |row| row.get(0),
    )?;
    println!("{id}");
    let mut similar = connection
        .prepare("SELECT m.id, m.faction FROM model_nearest('club', ?, '{k: 5}') n JOIN members m ON m.id = n.key")?;
    let mut rows = similar.query([0])?;
    while let Some(row) = rows.next()? {
        println!("{}|{}", row.get::<_, i64>(0)?, row.get::<_, String>(1)?);
    }
    Ok(())
}
