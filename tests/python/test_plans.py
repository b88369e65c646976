"""A result never depends on SQLite's plan. One process can use one SQLite, so the newest runs this file as a script."""

import itertools
import sqlite3
import subprocess
import sys

import walkvec

IDS = [7, 10, 12, 2**62 + 1, 7.0, 7.5, "7", "007", "010", "12", " 12", "7.0", "1e1", "x", b"7", None]
KEYS = {
    "integers": [7, 10, 12, 2**62 + 1, 2**62 + 2],
    "texts": ["7", "007", "010", "12", "7.0", "1e1", "x"],
    "blobs": [b"7", b"x"],
}
FUNCTIONS = [
    "model_vectors('{}')",
    "model_project('{}')",
    "model_search('{}', emb_from_json('[1, 1]'))",
    """model_vectors('prefixed {}', '{{prefix: "p:"}}')""",
]
QUERIES = [
    "SELECT t.rowid, key FROM t JOIN {} v ON v.key = t.id",
    "SELECT t.rowid, key FROM t CROSS JOIN {} v ON v.key = t.id",
    "SELECT t.rowid, key FROM {} v CROSS JOIN t ON t.id = v.key",
    "SELECT t.rowid, key FROM t LEFT JOIN {} v ON v.key = t.id",
    "SELECT t.rowid, key FROM {} v LEFT JOIN t ON v.key = t.id",
    "SELECT t.rowid, key FROM t CROSS JOIN {} v ON v.key = t.id OR v.key = t.rowid",
    "SELECT t.rowid, key FROM t CROSS JOIN {} v ON v.key = t.id COLLATE RTRIM",
    "SELECT t.rowid, key FROM t JOIN {} v ON +v.key = t.id",
    "SELECT rowid FROM t WHERE EXISTS (SELECT 1 FROM {} WHERE key = t.id)",
    "SELECT key FROM {} WHERE key IN (SELECT id FROM t)",
    "SELECT key FROM {} WHERE key IN (7, '7', 7.0, '010', NULL)",
    "SELECT key FROM {} WHERE key = '7' OR key = CAST(10 AS INTEGER)",
]


def check_joins(connection):
    """Each function joins as a plain table of its keys does, whose column has no type."""

    def rows(sql, *arguments):
        return sorted(map(repr, connection.execute(sql, arguments).fetchall()))

    for model, keys in KEYS.items():
        rows("CREATE TABLE given(key, embedding)")
        for at, key in enumerate(keys):
            rows("INSERT INTO given VALUES (?, json_array(1, ?))", key, at)
        rows("SELECT model_import('given', json_object('name', ?, 'strict', 0))", model)
        prefixed = "json_object('name', 'prefixed ' || ?, 'dst_prefix', 'p:', 'strict', 0)"
        column = "hex(key)" if model == "blobs" else "key"
        rows(f"SELECT node2vec_train('SELECT 0, {column} FROM given', {prefixed})", model)
        rows("DROP TABLE given")

    kinds = ["TEXT", "INTEGER", "REAL", "NUMERIC", "BLOB", ""]
    for kind, indexed, model, function in itertools.product(kinds, [False, True], KEYS, FUNCTIONS):
        call = function.format(model)
        rows(f"CREATE TABLE t(id {kind})")
        connection.executemany("INSERT INTO t VALUES (?)", [(id,) for id in IDS])
        if indexed:
            rows("CREATE INDEX by_id ON t(id)")
        rows("CREATE TABLE plain(key)")
        rows(f"INSERT INTO plain SELECT key FROM {call}")
        for query in QUERIES:
            assert rows(query.format(call)) == rows(query.format("plain")), (kind, indexed, query.format(call))
        if kind == "TEXT":
            assert not rows(f"SELECT * FROM t JOIN {call} ON +key = id WHERE CAST(key AS TEXT) != CAST(id AS TEXT)")
        rows("DROP TABLE t")
        rows("DROP TABLE plain")


def test_joins_on_the_systems_sqlite():
    connection = sqlite3.connect(":memory:", isolation_level=None)
    walkvec.load(connection)
    check_joins(connection)


def test_joins_on_the_newest_sqlite():
    subprocess.run([sys.executable, __file__], check=True)


def test_the_manuals_forms_join_integer_keys_to_text_ids(db):
    db.rows("CREATE TABLE t AS SELECT CAST(id AS TEXT) AS id FROM members UNION ALL SELECT CAST('007' AS TEXT)")
    assert db.get("SELECT count(*) FROM t JOIN model_vectors('club') AS v ON t.id = +v.key") == 34
    assert db.get("SELECT count(model_vector('club', id)) FROM t") == 34


def test_a_source_is_read_once_for_a_statement_with_triggers_and_scalars(db):
    reads = []
    db.connection.create_function("counted", 1, lambda key: reads.append(key) or key)
    db.connection.executescript("""
        CREATE TEMP VIEW few AS SELECT counted(id) AS id, faction FROM members WHERE id IN (0, 33);
        CREATE TABLE guesses AS SELECT id, NULL AS guess FROM members;
        CREATE TRIGGER noted AFTER UPDATE ON guesses BEGIN SELECT 1; END""")
    for value in (
        "(SELECT label FROM model_classify('club', 'few') WHERE key = guesses.id)",
        "model_is_stale('club', 'few')",
        "model_vector(node2vec_train('few'), id)",
    ):
        for _ in range(2):
            reads.clear()
            db.rows(f"UPDATE guesses SET guess = {value}")
            assert reads == [0, 33], value


if __name__ == "__main__":
    import apsw

    newest = apsw.Connection(":memory:")
    newest.enable_load_extension(True)
    newest.load_extension(walkvec.loadable_path())
    check_joins(newest)
