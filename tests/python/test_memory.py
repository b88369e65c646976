"""Each function's measured peak, under the lowest `max_memory` that it accepts."""

import json
import os
import re
import subprocess
import sys

import pytest

from conftest import Db

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")

MIB = 1 << 20
# What no budget counts: the library's code, SQLite's cache, stacks, and small allocations.
UNCOUNTED = 20 * MIB

MEASURE = """
import json, re, sqlite3, sys, walkvec
def status(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
connection = sqlite3.connect(sys.argv[1])
walkvec.load(connection)
for sql in sys.argv[2:]:
    before, error = status("VmRSS"), None
    open("/proc/self/clear_refs", "w").write("5")
    try:
        connection.execute(sql).fetchall()
    except sqlite3.Error as failure:
        error = str(failure)
    print(json.dumps({"peak": status("VmHWM") - before, "kept": status("VmRSS") - before, "error": error}))
"""

QUICK = "walks: 1, length: 4"
CALLS = [
    f"node2vec_train('edges', '{{{QUICK}, seed: 1, BUDGET}}')",
    f"node2vec_train('edges', '{{{QUICK}, directed: true, q: 2, BUDGET}}')",
    f"node2vec_train('named', '{{{QUICK}, dim: 16, BUDGET}}')",
    "node2vec_train('fewer', '{base: \"m\", freeze: true, BUDGET}')",
    f"subgraph_train('edges', 'labels', '{{{QUICK}, group: \"label\", node: \"key\", method: \"virtual\", BUDGET}}')",
    "multihop_train('edges', '{dim: 64, directed: true, BUDGET}')",
    "role_train('edges', '{hops: 1, BUDGET}')",
    "node_train('edges', '{walks: 1, dim: 32, features: \"labels\", node: \"key\", BUDGET}')",
    "link_train('SELECT * FROM edges LIMIT 200000', '{dim: 32, BUDGET}')",
    "FROM link_split('edges', '{BUDGET}')",
    "FROM link_audit('SELECT * FROM edges LIMIT 50000', '{dim: 32, folds: 2, BUDGET}')",
    "FROM link_suggest_each('m', 'few_keys', '{k: 2000, BUDGET}')",
    "FROM link_backtest('m', 'SELECT i, i + 7 FROM few_keys', '{BUDGET}')",
    "transe_train('triples', '{epochs: 1, negatives: 2, dim: 64, seed: 1, BUDGET}')",
    "rotate_train('triples', '{epochs: 1, negatives: 2, dim: 64, BUDGET}')",
    "complex_train('triples', '{epochs: 1, negatives: 2, dim: 64, BUDGET}')",
    "kg_train('SELECT * FROM triples LIMIT 9000', '{epochs: 1, dim: 16, scorer: \"transe\", BUDGET}')",
    "anon_walk_train('graphs', '{length: 6, BUDGET}')",
    "anon_walk_train('graphs', '{method: \"learned\", samples: 16, BUDGET}')",
    "model_import('vectors', '{BUDGET}')",
    "model_is_stale('m', 'named', '{BUDGET}')",
    "model_export('m', 'arrow', '{BUDGET}')",
    "model_verify('m', '{BUDGET}')",
    "model_plot('m', '{k: 2, BUDGET}')",
    "FROM graph_stats('named', '{BUDGET}')",
    "FROM walk_sample('named', '{walks: 1, length: 3, BUDGET}')",
    "FROM anon_walk_dist('graphs', '{length: 6, BUDGET}')",
    "FROM kg_split('triples', '{BUDGET}')",
    "FROM kg_evaluate('kg', 'SELECT tail AS head, relation, head AS tail FROM triples LIMIT 20', '{BUDGET}')",
    "FROM kg_tails('kg', 1, 1, '{BUDGET}')",
    "FROM kg_heads('kg', 1, 1, '{BUDGET}')",
    "FROM kg_relations('kg', 1, 2, '{BUDGET}')",
    "FROM model_nearest('m', 1, '{exclude_known: true, BUDGET}')",
    "FROM model_search('m', model_vector('m', 1), '{BUDGET}')",
    "FROM model_nearest_each('m', 'few_keys', '{k: 5000, BUDGET}')",
    "FROM model_classify('m', 'SELECT * FROM labels LIMIT 20000', '{BUDGET}')",
    "FROM model_evaluate('m', 'SELECT * FROM labels LIMIT 50000', '{splits: 2, BUDGET}')",
    "FROM model_cluster('m', '{k: 2, BUDGET}')",
    "FROM model_project('m', '{BUDGET}')",
    "FROM model_drift('m', 'other', '{BUDGET}')",
    "FROM link_predict('m', 'fewer', '{operator: \"hadamard\", BUDGET}')",
    "FROM link_predict('m', 'SELECT * FROM fewer LIMIT 9999', '{BUDGET}')",
    f"FROM link_evaluate('edges', '{{{QUICK}, dim: 16, BUDGET}}')",
]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Models of about 75 MiB, and sources to match."""
    db = Db(tmp_path_factory.mktemp("memory") / "large.db")
    db.connection.executescript(f"""
        CREATE TABLE n AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 599999)
            SELECT i FROM n;
        CREATE TABLE edges AS SELECT i / 4 AS src, i * i % 149993 AS dst FROM n;
        CREATE VIEW fewer AS SELECT * FROM edges WHERE src > 9;
        CREATE VIEW named AS SELECT printf('%060d', src) || 'x' AS src, printf('%060d', dst) || 'x' AS dst FROM edges;
        CREATE VIEW graphs AS SELECT i / 8 AS graph, i % 5 AS src, i * i % 7 AS dst FROM n;
        CREATE VIEW triples AS SELECT src AS head, dst % 7 AS relation, dst AS tail FROM edges WHERE src < dst;
        CREATE VIEW labels AS SELECT i AS key, i % 5 AS label FROM n WHERE i < 150000;
        CREATE VIEW few_keys AS SELECT i FROM n WHERE i < 300;
        SELECT node2vec_train('edges', '{{{QUICK}, name: "m"}}');
        SELECT node2vec_train('edges', '{{{QUICK}, name: "other", seed: 2}}');
        SELECT transe_train('triples', '{{name: "kg", epochs: 1, negatives: 2, dim: 64}}');
        CREATE TABLE vectors AS SELECT * FROM model_vectors('m');
    """)
    return db


def measure(db, *calls):
    """Runs each `(call, limit)` in turn, in one new process."""
    statements = [call.replace("BUDGET", f"threads: 2, max_memory: {limit}") for call, limit in calls]
    statements = [f"SELECT count(*) {sql}" if sql.startswith("FROM") else f"SELECT typeof({sql})" for sql in statements]
    # glibc would otherwise keep up to 64 MiB that was freed, for each thread.
    environment = {**os.environ, "MALLOC_MMAP_THRESHOLD_": str(128 << 10)}
    output = subprocess.check_output([sys.executable, "-c", MEASURE, db.path, *statements], text=True, env=environment)
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("call", CALLS)
def test_the_peak_stays_within_the_limit(large, call):
    limit = 8 * MIB
    while True:
        [run] = measure(large, (call, limit))
        assert run["peak"] <= limit + UNCOUNTED, f"{run['peak'] / MIB:.0f} MiB under a limit of {limit / MIB:.0f}"
        if run["error"] is None:
            return
        needed = re.search(r"needs at least ([\d.]+) MiB", run["error"])
        assert needed, run["error"]
        limit = max(int((float(needed[1]) + 0.1) * MIB), limit * 5 // 4)


def test_a_call_with_a_low_limit_leaves_fast_search_to_later_calls(large):
    nearest = "FROM model_nearest('m', 1, '{BUDGET}')"
    vectors = 150_000 * 128 * 4
    tight, roomy = measure(large, (nearest, vectors * 9 // 8), (nearest, 4 * vectors))
    assert tight["error"] is None and roomy["error"] is None
    # The sketch that makes search fast has a byte for each coordinate.
    assert roomy["kept"] > vectors // 5
