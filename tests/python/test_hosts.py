"""Python, Datasette, sqlite-utils and Spark."""

import asyncio
import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from datasette.app import Datasette
from pyspark import TaskContext
from pyspark.sql import SparkSession

import spark_tenants
import walkvec
from conftest import ROOT


def test_a_python_without_extensions_is_told_what_to_do():
    with pytest.raises(sqlite3.NotSupportedError, match="enable-loadable-sqlite-extensions"):
        walkvec.load(object())


def test_load_leaves_extension_loading_off(db):
    with pytest.raises(sqlite3.OperationalError, match="not authorized"):
        db.get("SELECT load_extension(?)", walkvec.loadable_path())


def test_sqlite_utils_needs_only_the_package(db):
    command = [Path(sys.executable).with_name("sqlite-utils"), db.path, "SELECT node2vec_train('friendships') AS id"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout) == [
        {"id": db.get("SELECT id FROM model_list")}
    ]


def test_a_plugin_warns_and_goes_on_where_another_sqlite_has_the_library():
    script = """import apsw, sqlite_utils, walkvec
first = apsw.Connection(':memory:')
first.enable_load_extension(True)
first.load_extension(walkvec.loadable_path())
print(sqlite_utils.Database(memory=True).execute('SELECT 1').fetchall())"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout == "[(1,)]\n" and "another copy of SQLite" in result.stderr


def test_the_manuals_similar_items_page_lets_any_client_rename_a_table(db):
    db.connection.executescript((ROOT / "docs" / "clients.md").read_text().split("```sql\n")[1].split("```")[0])
    plain = sqlite3.connect(db.path)
    plain.execute("ALTER TABLE orders RENAME TO sales")
    assert plain.execute("SELECT count(*) FROM similar_members").fetchall() == [(102,)]


def test_a_datasette_visitor_can_search_and_no_more(db, monkeypatch):
    monkeypatch.setenv("WALKVEC_WRITE", "1")
    client = Datasette([str(db.path)], memory=True, settings={"sql_time_limit_ms": 2000}).client

    def visit(database, sql):
        return asyncio.run(client.get(f"/{database}.json", params={"sql": sql}, follow_redirects=True)).json()

    assert len(visit("test", "SELECT * FROM model_nearest('club', 0) JOIN members ON id = key")["rows"]) == 10
    for database in ("test", "_memory"):
        for write in ("node2vec_train('SELECT 1, 2')", "model_drop('club')", "model_export('club', 'arrow')"):
            assert "read-only" in visit(database, f"SELECT {write}")["error"]
    assert (
        "took too long"
        in visit("test", "SELECT * FROM link_evaluate('friendships', '{walks: 1000000, epochs: 1000}')")["error"]
    )
    many = "SELECT a.rowid * 99 + b.rowid AS graph, 1 AS src, 2 AS dst FROM scenes a, friendships b"
    greedy = f"SELECT * FROM anon_walk_dist('{many}', '{{length: 12, exact: false, max_memory: 1e18}}')"
    assert "is free" in visit("test", greedy)["error"]
    assert db.get("SELECT count(*) FROM model_list") == 1


def test_spark_trains_each_tenant_once_despite_retries(db, tmp_path, monkeypatch):
    train_one, attempts = spark_tenants.train_one, tmp_path / "attempts"

    def fail_after_the_first_training(store, tenant, edges, options):
        result = train_one(store, tenant, edges, options)
        with open(attempts, "a") as log:
            log.write(f"{tenant} {result[1]}\n")
        if TaskContext.get().attemptNumber() == 0:
            raise RuntimeError("the executor is lost")
        return result

    monkeypatch.setattr(spark_tenants, "train_one", fail_after_the_first_training)
    for name, value in {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(tmp_path),
    }.items():
        monkeypatch.setenv(name, value)
    with (
        SparkSession.builder.master("local-cluster[2,1,1024]")
        .config("spark.ui.enabled", "false")
        .getOrCreate() as spark
    ):
        spark.sparkContext.setLogLevel("ERROR")
        spark.sparkContext.addPyFile(spark_tenants.__file__)
        edges = db.rows("SELECT column1, src, dst FROM (VALUES (0), (1), (2), (3)), friendships WHERE src >= column1")
        frame = spark.createDataFrame(edges, ["tenant", "src", "dst"])
        rows = spark_tenants.train_tenants(frame, str(db.store)).orderBy("tenant", "key").collect()

    logged = attempts.read_text().splitlines()
    assert len(logged) > 4 and len(set(logged)) == 4
    assert db.get("SELECT count(*) FROM model_list") == 4, "tenant 0's graph is the club's"
    for tenant in range(4):
        keys, matrix = walkvec.to_numpy(db.connection, f"tenant {tenant}")
        assert [(row.key, row.embedding) for row in rows if row.tenant == tenant] == list(
            zip(keys, matrix.tolist(), strict=True)
        )


def test_the_systems_sqlite_reads_a_source_once_for_a_statement(db):
    reads = []
    db.connection.create_function("counted", 1, lambda key: reads.append(key) or key)
    db.rows("CREATE TEMP VIEW few AS SELECT counted(id), faction FROM members WHERE id IN (0, 33)")
    for sql in (
        "SELECT count(rank) FROM members LEFT JOIN model_classify('club', 'few') ON key = id",
        "SELECT sum((SELECT count(*) FROM model_classify('club', 'few') WHERE key = id)) FROM members",
    ):
        reads.clear()
        assert (db.get(sql), reads) == (64, [0, 33])
