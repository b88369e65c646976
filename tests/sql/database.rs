//! A database in a temporary folder, with the library loaded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use rusqlite::types::{FromSql, Value};
use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Builds the loadable library once, in the tests' own profile.
fn library() -> &'static Path {
    static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
    LIBRARY.get_or_init(|| {
        let folder = Path::new(env!("CARGO_BIN_EXE_walkvec")).parent().unwrap();
        let profile = if folder.ends_with("release") { "release" } else { "dev" };
        let arguments = "rustc --quiet --package walkvec --lib --crate-type cdylib --no-default-features --features extension --profile";
        assert!(Command::new(env!("CARGO")).current_dir(ROOT).args(arguments.split(' ')).arg(profile).status().unwrap().success());
        folder.join(format!("{}walkvec", std::env::consts::DLL_PREFIX))
    })
}

pub fn load(connection: Connection) -> Connection {
    // SAFETY: the library is the one under test, and nothing else runs on the connection meanwhile.
    unsafe {
        connection
            .load_extension_enable()
            .and_then(|()| connection.load_extension(library(), None::<&str>))
    }
    .unwrap();
    connection
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

pub struct Db {
    pub connection: Connection,
    folder: Arc<TempDir>,
}

pub type Vectors = BTreeMap<String, Vec<f32>>;

impl Db {
    pub fn new(sql: &str) -> Self {
        let folder = Arc::new(tempfile::tempdir().unwrap());
        let db = Self {
            connection: load(Connection::open(folder.path().join("test.db")).unwrap()),
            folder,
        };
        db.run("PRAGMA synchronous = OFF");
        db.run(sql);
        db
    }

    /// With the tables of these files in `fixtures/`.
    pub fn with(fixtures: &str) -> Self {
        Self::new(
            &fixtures
                .split(' ')
                .map(|name| read(&format!("fixtures/{name}.sql")))
                .collect::<String>(),
        )
    }

    /// The karate club, with a model named `club`.
    pub fn club() -> Self {
        let db = Self::with("karate");
        db.run("SELECT node2vec_train('friendships', '{name: \"club\"}')");
        db
    }

    pub fn reopen(&self, flags: OpenFlags) -> Self {
        Self {
            connection: load(
                Connection::open_with_flags(self.folder.path().join("test.db"), flags).unwrap(),
            ),
            folder: Arc::clone(&self.folder),
        }
    }

    pub fn store(&self) -> PathBuf {
        self.folder.path().join("test.db.walkvec")
    }

    /// Runs every statement, and returns the rows of the last.
    pub fn try_rows(&self, sql: &str) -> rusqlite::Result<Vec<Vec<Value>>> {
        use rusqlite::fallible_iterator::FallibleIterator;
        let mut statements = rusqlite::Batch::new(&self.connection, sql);
        let mut rows = Vec::new();
        while let Some(mut statement) = statements.next()? {
            let columns = statement.column_count();
            rows = statement
                .query_map([], |row| {
                    (0..columns).map(|column| row.get(column)).collect()
                })?
                .collect::<Result<_, _>>()?;
        }
        Ok(rows)
    }

    #[track_caller]
    pub fn run(&self, sql: &str) -> Vec<Vec<Value>> {
        match self.try_rows(sql) {
            Ok(rows) => rows,
            Err(error) => panic!("{sql}\nfailed: {error}"),
        }
    }

    #[track_caller]
    pub fn get<T: FromSql>(&self, sql: &str) -> T {
        T::column_result((&self.run(sql)[0][0]).into()).unwrap()
    }

    /// The rows as SQL literals, with `|` between values and a space between rows.
    #[track_caller]
    pub fn text(&self, sql: &str) -> String {
        let literal = |value: &Value| match value {
            Value::Null => "NULL".into(),
            Value::Integer(integer) => integer.to_string(),
            Value::Real(real) => format!("{real:?}"),
            Value::Text(text) => format!("'{text}'"),
            Value::Blob(blob) => format!("{blob:?}"),
        };
        self.run(sql)
            .iter()
            .map(|row| row.iter().map(literal).collect::<Vec<_>>().join("|"))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Asserts that `sql` fails with a message that holds each of `parts`.
    #[track_caller]
    pub fn fails(&self, sql: &str, parts: &[&str]) {
        let Err(error) = self.try_rows(sql) else {
            panic!("{sql}\nshould fail with {parts:?}")
        };
        let message = error.to_string();
        assert!(
            parts.iter().all(|part| message.contains(part)) && !message.contains("internal error"),
            "{sql}\nfailed with: {message}\nand not with: {parts:?}"
        );
    }

    /// The vectors of `model_vectors(arguments)`, by their keys as text.
    #[track_caller]
    pub fn vectors(&self, arguments: &str) -> Vectors {
        let rows = self.run(&format!(
            "SELECT CAST(key AS TEXT), embedding FROM model_vectors({arguments})"
        ));
        let entry = |row: &Vec<Value>| match &row[..] {
            [Value::Text(key), Value::Blob(blob)] => (
                key.clone(),
                blob.as_chunks()
                    .0
                    .iter()
                    .map(|&bytes| f32::from_le_bytes(bytes))
                    .collect(),
            ),
            other => panic!("{other:?} is no key and vector"),
        };
        rows.iter().map(entry).collect()
    }

    /// Trains with `call` from scratch, and returns the id and the vectors.
    #[track_caller]
    pub fn fresh(&self, call: &str) -> (String, Vectors) {
        let id: String = self.get(&format!("SELECT {call}"));
        let vectors = self.vectors(&format!("'{id}'"));
        self.run(&format!("SELECT model_drop('{id}')"));
        (id, vectors)
    }
}

/// `numbers(i)` holds 0 to `count - 1`.
pub fn numbers(count: usize) -> String {
    format!(
        "CREATE TABLE numbers AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {count}) SELECT i FROM n;"
    )
}

/// `edges` joins 600 nodes in four communities, which `labels` names, and a few across them.
pub fn communities() -> Db {
    Db::new(&(numbers(4200)
        + "CREATE TABLE edges AS SELECT i % 600 AS src, (i % 600 + 4 * (1 + i * i * 31 % 1009 % 149) + (i % 23 = 0)) % 600 AS dst FROM numbers;
           CREATE TABLE labels AS SELECT i AS key, 'group ' || (i % 4) AS label FROM numbers WHERE i < 600;"))
}

/// A database whose table `e` has these columns and rows.
pub fn table(columns: &str, rows: &str) -> Db {
    Db::new(&format!(
        "CREATE TABLE e({columns}); INSERT INTO e VALUES {rows}"
    ))
}
