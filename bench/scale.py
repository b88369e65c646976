"""Threads, fixed costs, and generated graphs that nothing was tuned on."""

from __future__ import annotations

import os
import resource
import subprocess
from pathlib import Path
from typing import Any

from common import LIBRARY, ROOT, THREADS, Database, best_of, database, print_header, print_row, timed

UNIFORM = "(abs(random() >> 11) / 4503599627370496.0)"
SHAPES = {
    "power law": "i % {nodes} AS src, {popular} AS dst",
    "grid": "i / 10 AS src, i / 10 + iif(i % 2, 1, CAST(sqrt({nodes}) AS INT)) AS dst",
    "two-sided": "i % {nodes} AS src, -1 - {popular} / 20 AS dst",
    "weighted": f"i % {{nodes}} AS src, {{popular}} AS dst, {UNIFORM} AS weight",
    "long text keys": "printf('person/%060d', i % {nodes}) AS src, printf('person/%060d', {popular}) AS dst",
}


def generate(db: Database, table: str, columns: str, nodes: int, rows: int) -> None:
    """`{popular}` draws a node so that the degrees follow a power law of exponent 2.5, scattered over the ids."""
    columns = columns.format(nodes=nodes, popular=f"(CAST({nodes} * pow({UNIFORM}, 3) AS INT) * 1000003 % {nodes})")
    db.rows("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {rows})"
    db.rows(f"CREATE TABLE {table} AS {numbers} SELECT {columns} FROM n")


def threads(data: Path) -> None:
    print_header("Graph", "Threads", "Seconds", "Speed-up")
    with database() as db:
        db.load("blogcatalog", data / "blogcatalog" / "edges.csv.gz")
        generate(db, "million", SHAPES["power law"], 10**6, 5 * 10**6)
        graphs: list[tuple[str, dict[str, Any]]] = [("blogcatalog", {}), ("million", {"walks": 1, "length": 40})]
        for table, settings in graphs:
            counts = sorted({1, 2, os.cpu_count() or 1, 4 * (os.cpu_count() or 1)})
            times = [db.train("node2vec_train", table, threads=count, seed=count, **settings)[0] for count in counts]
            for count, seconds in zip(counts, times, strict=True):
                print_row(table, count, seconds, f"{times[0] / seconds:.2f}")
        # Everything but the training: a bound on what is serial.
        print_row(
            "million, reading and writing alone",
            1,
            db.train("node2vec_train", "million", threads=1, walks=1, length=2)[0],
            "",
        )


def shapes(_: Path) -> None:
    print_header("One walk a node, 10 rows a node", "1,000 nodes: s", "20,000", "200,000")
    for name, columns in SHAPES.items():
        times = []
        for nodes in (1000, 20_000, 200_000):
            with database() as db:
                generate(db, "edges", columns, nodes, 10 * nodes)
                times.append(db.train("node2vec_train", "edges", walks=1)[0])
        print_row(name, *times)


def overheads(data: Path) -> None:
    def compare(name: str, ours: float, reference: str, theirs: float) -> None:
        print_row(name, f"{1000 * ours:.1f}", reference, f"{1000 * theirs:.1f}", f"{ours / theirs:.3f}")

    print_header("Task", "ms", "Reference", "Its ms", "Share")
    with database() as db:
        db.load("karate", data / "karate" / "edges.csv.gz")
        print_row(
            "Loading the library", f"{1000 * timed(lambda: db.connection.load_extension(LIBRARY))[0]:.1f}", "", "", ""
        )
        print_row("Training karate", f"{1000 * db.train('node2vec_train', 'karate')[0]:.1f}", "", "", "")

        generate(db, "edges", SHAPES["power law"], 10**6, 2 * 10**6)
        db.train("node2vec_train", "edges", name="m", walks=1, length=2)
        fresh = [Database(db.path) for _ in range(4)]
        first = best_of(3, lambda: fresh.pop().rows("SELECT model_vector('m', 654321)"))
        compare(
            "First look-up in a million",
            first,
            "Loading the whole model",
            best_of(1, lambda: fresh.pop().rows("SELECT * FROM model_nearest('m', -1)")),
        )

        db.rows(
            "CREATE TABLE plain (key INTEGER PRIMARY KEY, embedding);INSERT INTO plain SELECT * FROM model_vectors('m')"
        )
        db.rows("CREATE TABLE asked AS SELECT key AS id FROM plain ORDER BY random(); PRAGMA cache_size = -1000000")
        join = "SELECT count(substr(embedding, 1, 1)) FROM asked LEFT JOIN {} ON key = id"
        ours, theirs = (best_of(2, db.rows, join.format(table)) for table in ("model_vectors('m')", "plain"))
        compare("A join on every key", ours, "An ordinary table", theirs)

        db.load("blog", data / "blogcatalog" / "edges.csv.gz")
        ours, theirs = (
            best_of(3, subprocess.check_output, ["sqlite3", db.path, f".load {LIBRARY}", f"SELECT total({rows}"])
            for rows in ("node) FROM walk_sample('blog')", "value) FROM generate_series(1, 8249600)")
        )
        compare("8 million rows of walk_sample, in the shell", ours, "generate_series", theirs)
    subprocess.run(["cargo", "run", "--quiet", "--release", "--example", "read_rate"], cwd=ROOT, check=True)


def huge_graph(data: Path) -> None:
    nodes, rows = 10**7, 10**8
    print_header("Graph", "Seconds", "ns for each step", "Peak GB")
    with database() as db:
        db.load("blog", data / "blogcatalog" / "edges.csv.gz")
        seconds = db.train("node2vec_train", "blog")[0]
        print_row("BlogCatalog", f"{seconds:.1f}", f"{seconds * 1e9 / 10312 / 800:.0f}", "")
        generate(db, "edges", SHAPES["power law"], nodes, rows)
        seconds = db.train("node2vec_train", "edges", walks=1, threads=THREADS)[0]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print_row(
            "10 million nodes, 100 million edges", f"{seconds:.1f}", f"{seconds * 1e9 / nodes / 80:.0f}", f"{peak:.1f}"
        )


def huge_knowledge(data: Path) -> None:
    print_header("Knowledge graph", "Epochs", "Seconds", "Million triples a second")
    with database() as db:
        db.load("small", data / "fb15k-237" / "train.csv.gz", "TEXT")
        generate(
            db,
            "large",
            f"i % {{nodes}} AS head, CAST(500 * pow({UNIFORM}, 2) AS INT) AS relation, {{popular}} AS tail",
            2 * 10**6,
            2 * 10**7,
        )
        for name, table, epochs in (("FB15k-237", "small", 10), ("2 million entities, 20 million triples", "large", 3)):
            seconds = db.train("transe_train", table, epochs=epochs)[0]
            print_row(
                name,
                epochs,
                f"{seconds:.1f}",
                f"{db.value(f'SELECT count(*) FROM {table}') * epochs / seconds / 1e6:.2f}",
            )
