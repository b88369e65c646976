//! The host keeps running, and only top-level SQL on a writable connection changes the store.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::database::{Db, communities, load};

const WRITES: [&str; 4] = [
    "node2vec_train('friendships', '{dim: 2}')",
    "model_drop('club')",
    "model_export('club', 'arrow')",
    "model_import('SELECT 1, ''[1]''')",
];
const ENDLESS: [&str; 6] = [
    "SELECT node2vec_train('edges', '{walks: 1000000, LIMIT}')",
    "SELECT transe_train('SELECT src, 0, dst FROM edges', '{epochs: 100000, LIMIT}')",
    "SELECT * FROM anon_walk_dist('edges', '{exact: true, length: 8, LIMIT}')",
    "SELECT anon_walk_train('edges', '{method: \"learned\", samples: 1e10, LIMIT}')",
    "SELECT count(*) FROM walk_sample('edges', '{walks: 1000000, LIMIT}')",
    "SELECT node2vec_train('WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i, i FROM n WHERE i < 0', '{LIMIT}')",
];

#[test]
fn a_timeout_or_an_interrupt_stops_the_work_and_leaves_nothing() {
    let db = communities();
    for sql in ENDLESS {
        db.fails(
            &sql.replace("LIMIT", "timeout: 0.05"),
            &["timeout of 0.05 seconds"],
        );
        let handle = db.connection.get_interrupt_handle();
        let (done, waiting) = std::sync::mpsc::channel::<()>();
        let interrupter = std::thread::spawn(move || {
            while waiting.recv_timeout(Duration::from_millis(50))
                == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
            {
                handle.interrupt();
            }
        });
        assert_eq!(
            db.try_rows(&sql.replace("LIMIT", "seed: 1"))
                .unwrap_err()
                .sqlite_error_code(),
            Some(ErrorCode::OperationInterrupted),
            "{sql}"
        );
        drop(done);
        interrupter.join().unwrap();
    }
    assert!(!db.store().exists());
    let polled = db.reopen(OpenFlags::default());
    polled
        .connection
        .create_scalar_function("walkvec_poll", 0, Default::default(), |_| Ok(true))
        .unwrap();
    polled.fails(&ENDLESS[0].replace("LIMIT", "seed: 1"), &["interrupted"]);
    db.connection.progress_handler(1000, Some(|| true)).unwrap();
    db.fails(
        "SELECT node2vec_train('SELECT 1, 2', '{walks: 1000000, epochs: 1000}')",
        &["interrupted"],
    );
}

#[test]
fn a_read_only_connection_writes_nothing() {
    let db = Db::club();
    let [read_only, query_only, sealed] = [
        OpenFlags::SQLITE_OPEN_READ_ONLY,
        OpenFlags::default(),
        OpenFlags::default(),
    ]
    .map(|flags| db.reopen(flags));
    query_only.run("PRAGMA query_only = 1");
    sealed.run("SELECT walkvec_read_only()");
    for reader in [&read_only, &query_only, &sealed] {
        WRITES
            .iter()
            .for_each(|write| reader.fails(&format!("SELECT {write}"), &["read-only"]));
        assert_eq!(
            reader.text("SELECT count(*) FROM model_list, model_nearest(id, 1)"),
            "10"
        );
    }
    query_only.fails(
        "SELECT * FROM graph_stats('SELECT 1, 2); PRAGMA query_only = 0; SELECT (1')",
        &["one statement"],
    );
    assert_eq!(query_only.text("PRAGMA query_only"), "1");
}

#[test]
fn a_schema_can_look_up_but_not_write() {
    for write in WRITES {
        let db = Db::club();
        let plain = rusqlite::Connection::open(db.connection.path().unwrap()).unwrap();
        plain.execute_batch(&format!(
            "CREATE VIEW v AS SELECT {write}, 1; CREATE TABLE t(x); CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT {write}; END; CREATE TABLE c(x CHECK (abs(1)));
             PRAGMA writable_schema = 1; UPDATE sqlite_master SET sql = replace(sql, 'abs(1)', '{}') WHERE name = 'c'",
            write.replace('\'', "''")
        )).unwrap();
        let db = db.reopen(OpenFlags::default());
        for sql in [
            "SELECT * FROM v",
            "INSERT INTO t VALUES (1)",
            "INSERT INTO c VALUES (1)",
            "SELECT * FROM graph_stats('v')",
        ] {
            db.fails(sql, &[write.split('(').next().unwrap()]);
        }
        assert_eq!(
            db.reopen(OpenFlags::default())
                .store()
                .read_dir()
                .unwrap()
                .count(),
            3,
            "the model, the names and the lock"
        );
    }
    let db = Db::club();
    db.run("PRAGMA trusted_schema = OFF; CREATE VIEW similar AS SELECT id, key, emb_dot(model_vector('club', id), model_vector('club', key)) FROM members, model_nearest('club', id);
            CREATE VIEW runs_sql AS SELECT * FROM graph_stats('friendships')");
    assert_eq!(db.text("SELECT count(*) FROM similar"), "340");
    db.fails("SELECT * FROM runs_sql", &["unsafe use"]);
}

#[test]
fn a_source_only_reads() {
    let db = Db::club();
    for (source, part) in [
        (
            "DELETE FROM friendships RETURNING src, dst",
            "no such table or view",
        ),
        (
            "WITH x AS (SELECT 1) DELETE FROM friendships RETURNING src, dst",
            "syntax error",
        ),
        ("ATTACH ''x.db'' AS x", "no such table or view"),
        ("SELECT 1, 2; DROP TABLE friendships", "syntax error"),
        (
            "SELECT 1, 2); DROP TABLE friendships; SELECT (1",
            "one statement",
        ),
        ("SELECT 1, model_drop(''club'')", "cannot write"),
        ("SELECT 1, ?", "parameter"),
    ] {
        db.fails(&format!("SELECT * FROM graph_stats('{source}')"), &[part]);
    }
    assert_eq!(
        db.text("SELECT count(*), model_verify('club') FROM friendships"),
        "78|1"
    );
}

#[test]
fn self_reference_ends_in_an_error() {
    let db = Db::club();
    db.run("CREATE VIEW near AS SELECT key FROM model_nearest('club', 0, '{among: \"near\"}'); CREATE TEMP VIEW own AS SELECT nodes, edges FROM graph_stats('own')");
    db.fails("SELECT * FROM near", &["refer to itself"]);
    db.fails("SELECT node2vec_train('own')", &["refer to itself"]);
    assert!(db.get::<bool>("SELECT model_drop('club')"));
}

#[test]
fn changes_are_seen_between_statements_and_not_within_one() {
    let db = Db::club();
    db.run("CREATE TABLE chosen AS SELECT 1 AS id");
    let mut repeated = db
        .connection
        .prepare("SELECT key, length(model_vector('club', 0)) FROM model_nearest('club', 0, '{among: \"chosen\"}')")
        .unwrap();
    let mut ask = || {
        repeated
            .query_row([], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, i64>(1)?)))
            .unwrap()
    };
    let mut open = db.connection.prepare("SELECT length(model_vector(iif(id < 99, 'club', 0), id)), CASE WHEN id > 0 THEN length(model_vector('club', 1)) ELSE 512 END FROM members").unwrap();
    let mut lengths = open
        .query_map([], |row| Ok([row.get::<_, i64>(0)?, row.get(1)?]))
        .unwrap();
    assert_eq!(
        (lengths.next().unwrap().unwrap(), ask()),
        ([512; 2], (1, 512))
    );

    db.run("BEGIN; UPDATE chosen SET id = 2");
    assert_eq!(ask(), (2, 512));
    db.run("ROLLBACK");
    db.reopen(OpenFlags::default())
        .run("SELECT node2vec_train('friendships', '{name: \"club\", dim: 2}')");
    assert_eq!(ask(), (1, 8));
    assert!(lengths.map(Result::unwrap).eq([[512; 2]; 33]));
}

#[test]
fn threads_with_a_connection_each_share_a_store() {
    let db = Db::with("karate");
    std::thread::scope(|scope| {
        for (seed, own) in (0..8).map(|seed| (seed, db.reopen(OpenFlags::default()))) {
            scope.spawn(move || {
                own.run(&format!(
                    "SELECT node2vec_train('friendships', '{{name: \"m{seed}\", seed: {}}}')",
                    seed % 2
                ))
            });
        }
    });
    assert_eq!(
        db.text("SELECT json_array_length(names), model_verify(id) FROM model_list"),
        "4|1 4|1"
    );
}

#[test]
fn a_timeout_ends_its_own_call_and_nothing_else() {
    let db = Db::with("karate");
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&calls);
    db.connection
        .progress_handler(
            5000,
            Some(move || counter.fetch_add(1, Relaxed) == usize::MAX),
        )
        .unwrap();
    db.run("BEGIN; CREATE TABLE log(x); INSERT INTO log VALUES (1)");
    let mut statement = db.connection.prepare("SELECT id FROM members").unwrap();
    let mut cursor = statement.query_map([], |row| row.get::<_, i64>(0)).unwrap();
    cursor.next().unwrap().unwrap();

    let rowless = ENDLESS[5].replace("LIMIT", "timeout: 0.05");
    for sql in [rowless.clone(), format!("INSERT INTO log {rowless}")] {
        db.fails(&sql, &["timeout of 0.05 seconds"]);
    }
    assert!(
        calls.swap(0, Relaxed) > 0,
        "the host's progress handler is called meanwhile"
    );
    assert_eq!(
        db.text("INSERT INTO log VALUES (2); COMMIT; SELECT * FROM log"),
        "1 2"
    );
    assert_eq!(cursor.map(Result::unwrap).count(), 33);
    db.run("SELECT count(*) FROM members, members, members WHERE random()");
    assert!(calls.load(Relaxed) > 0, "and afterwards");
}

#[test]
fn no_definition_reaches_a_write_whatever_the_statement_says() {
    for (definition, attempt) in [
        (
            "c(x CHECK (model_drop('club')))",
            "INSERT INTO c VALUES ('model_drop')",
        ),
        (
            "c(x CHECK (\"MODEL_DROP\" /**/ ('club')))",
            "INSERT INTO c SELECT model_drop('club') WHERE 0 UNION ALL SELECT 1",
        ),
        (
            "model_drop_log(x CHECK (model_drop('club')))",
            "INSERT INTO model_drop_log VALUES (1)",
        ),
        (
            "c(x CHECK (model_drop('club')))",
            "SELECT 'model_drop()' FROM pragma_integrity_check",
        ),
        (
            "c(x, y AS (model_drop('club')))",
            "SELECT y AS model_drop FROM c",
        ),
    ] {
        let db = Db::club();
        let plain = Connection::open(db.connection.path().unwrap()).unwrap();
        let name = definition.split('(').next().unwrap();
        plain
            .execute_batch(&format!(
                "CREATE TABLE {name}(x); INSERT INTO {name} VALUES (1); PRAGMA writable_schema = 1"
            ))
            .unwrap();
        plain
            .execute(
                "UPDATE sqlite_master SET sql = ? WHERE name = ?",
                [&format!("CREATE TABLE {definition}"), name],
            )
            .unwrap();
        // SQLite's own checks miss more where it has read the schema before the library is loaded.
        let mut victim = db.reopen(OpenFlags::default());
        let unaware = Connection::open(db.connection.path().unwrap()).unwrap();
        unaware.execute_batch("SELECT * FROM members").unwrap();
        victim.connection = load(unaware);
        assert!(victim.try_rows(attempt).is_err(), "{attempt}");
        assert_eq!(victim.text("SELECT model_verify('club')"), "1");
        if definition.contains("CHECK") {
            assert_eq!(victim.text("SELECT model_drop('club')"), "1");
        }
    }
    let db = Db::club();
    assert_eq!(
        db.text("CREATE TABLE model_drop(model_drop); INSERT INTO model_drop SELECT model_drop('club') RETURNING *"),
        "1"
    );
}

#[test]
fn a_locked_source_is_reported_as_busy() {
    let db = Db::club();
    let writer = Db::with("karate");
    db.run(&format!(
        "ATTACH '{}' AS aux; PRAGMA busy_timeout = 0",
        writer.connection.path().unwrap()
    ));
    writer.run("BEGIN EXCLUSIVE");
    for sql in [
        "SELECT node2vec_train('aux.friendships')",
        "SELECT * FROM graph_stats('aux.friendships')",
    ] {
        assert_eq!(
            db.try_rows(sql).unwrap_err().sqlite_error_code(),
            Some(ErrorCode::DatabaseBusy)
        );
    }
}

#[test]
fn the_poll_gives_false_and_does_nothing_else() {
    assert_eq!(Db::new("").text("SELECT walkvec_poll()"), "0");
}
