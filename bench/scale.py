"""Threads, fixed costs, and generated graphs that nothing was tuned on."""

from __future__ import annotations

import itertools
import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from common import (
    LIBRARY,
    Database,
    best_of,
    database,
    in_shell,
    node2vec_in_shell,
    options,
    print_header,
    print_row,
    run_example,
)
from generated import SHAPES, TRIPLES, generate

LOAD = """
import apsw, sys, time
connection = apsw.Connection(":memory:")
connection.enable_load_extension(True)
start = time.perf_counter()
connection.load_extension(sys.argv[1])
print(time.perf_counter() - start)
"""


def kernel(_: Path) -> None:
    print_header("One thread", "GFLOP/s", "Share of the peak")
    print(run_example("walkvec-engine", "kernel_rate"), end="")


def threads(data: Path) -> None:
    """The counts take turns, and each is compared with one thread in the same turn.

    Two trainings of one thread each, side by side, share nothing, and so show what the machine allows.
    """
    cores = os.cpu_count() or 1
    teams = [(1,), (1, 1), *((count,) for count in sorted({2, cores, 4 * cores}))]
    print_header("Graph", "One thread, s", "Speed-up: two trainings", *(f"{count} threads" for (count,) in teams[2:]))
    seeds = itertools.count()
    with database() as db, ThreadPoolExecutor() as pool:

        def seconds_each(table: str, team: tuple[int, ...]) -> float:
            calls = [
                pool.submit(Database(db.path).train, "node2vec_train", table, threads=n, seed=next(seeds)) for n in team
            ]
            return 1 / sum(1 / call.result()[0] for call in calls)

        db.load("cora", data / "cora" / "edges.csv.gz")
        db.load("blogcatalog", data / "blogcatalog" / "edges.csv.gz")
        generate(db, "million", SHAPES["power law"], 10**6, 5 * 10**6)
        for table, turns in (("cora", 15), ("blogcatalog", 15), ("million", 3)):
            times = np.array([[seconds_each(table, team) for team in teams] for _ in range(turns)])
            alone, gains = np.median(times[:, 0]), np.median(times[:, :1] / times[:, 1:], axis=0)
            print_row(table, *(f"{figure:.2f}" for figure in (alone, *gains)))


def serial_share(_: Path) -> None:
    """A run with walks of two nodes does all that is outside the rounds. A second thread halves its parallel part."""
    print_header("Outside the rounds, s", "On 2 threads", "Serial, s", "The whole on 1 thread, s", "Serial share")
    with database() as db:
        generate(db, "million", SHAPES["power law"], 10**6, 5 * 10**6)
        turns = [
            [db.train("node2vec_train", "million", threads=n, seed=2 * turn + n, walks=1, length=2)[0] for n in (1, 2)]
            for turn in range(5)
        ]
        one, two = np.median(turns, axis=0)
        serial, whole = 2 * two - one, db.train("node2vec_train", "million", threads=1)[0]
        print_row(*(f"{seconds:.1f}" for seconds in (one, two, serial, whole)), f"{serial / whole:.1%}")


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
        loading = subprocess.check_output([sys.executable, "-c", LOAD, LIBRARY])
        print_row("Loading the library in a new process", f"{1000 * float(loading):.1f}", "", "", "")
        print_row("Training karate", f"{1000 * db.train('node2vec_train', 'karate')[0]:.1f}", "", "", "")

        generate(db, "edges", SHAPES["power law"], 10**6, 2 * 10**6)
        db.train("node2vec_train", "edges", name="m", walks=1, length=2)
        fresh = [Database(db.path) for _ in range(6)]
        first = best_of(3, lambda: fresh.pop().rows("SELECT model_vector('m', 654321)"))
        whole = best_of(3, lambda: fresh.pop().rows("SELECT * FROM model_nearest('m', -1)"))
        compare("First look-up in a million", first, "Loading the whole model", whole)

        db.rows(
            "CREATE TABLE plain (key INTEGER PRIMARY KEY, embedding);INSERT INTO plain SELECT * FROM model_vectors('m')"
        )
        db.rows("CREATE TABLE asked AS SELECT key AS id FROM plain ORDER BY random(); PRAGMA cache_size = -1000000")
        join = "SELECT count(substr(embedding, 1, 1)) FROM asked LEFT JOIN {} ON key = id"
        ours, theirs = (best_of(2, db.rows, join.format(table)) for table in ("model_vectors('m')", "plain"))
        compare("A join on every key", ours, "An ordinary table", theirs)

        db.load("blog", data / "blogcatalog" / "edges.csv.gz")
        for walked, counted in (("total(node)", "total(value)"), ("count(*)", "count(*)")):
            ours = best_of(7, in_shell, db.path, f"SELECT {walked} FROM walk_sample('blog', '{options(walks=40)}')")
            theirs = best_of(7, in_shell, db.path, f"SELECT {counted} FROM generate_series(1, 10312 * 40 * 80)")
            compare(f"{walked} over 33 million rows of walk_sample, in the shell", ours, "generate_series", theirs)
    print(run_example("walkvec", "read_rate"), end="")


def huge_graph(data: Path) -> None:
    """A run with walks of two nodes reads, builds and writes as much as any other, and so tells that part."""
    nodes, rows = 10**7, 10**8
    print_header("Graph", "Seconds", "Of which fixed", "ns a step: whole", "without the fixed part")
    with database() as db:
        db.load("blog", data / "blogcatalog" / "edges.csv.gz")
        generate(db, "edges", SHAPES["power law"], nodes, rows)
        for name, table, runs, walks, starts in (
            ("BlogCatalog", "blog", 15, 10, 10312),
            ("10 million nodes, 100 million edges", "edges", 1, 1, nodes),
        ):
            whole = node2vec_in_shell(db.path, table, runs, {"walks": walks})
            fixed = node2vec_in_shell(db.path, table, runs, {"walks": 1, "length": 2})
            steps = starts * walks * 80
            each = (whole / steps, (whole - fixed) / (steps - 2 * starts))
            print_row(name, f"{whole:.2f}", f"{fixed:.2f}", *(f"{1e9 * time:.0f}" for time in each))
    peak, allowed = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, nodes * (2 * 128 * 4 + 4) + rows * 8
    print(f"\nPeak memory: {peak / 1e9:.1f} GB. Two matrices of floats and the adjacency: {allowed / 1e9:.1f} GB")


def huge_knowledge(data: Path) -> None:
    print_header("Knowledge graph", "Epochs", "Seconds", "Million triples a second")
    with database() as db:
        db.load("small", data / "fb15k-237" / "train.csv.gz", "TEXT")
        generate(db, "large", TRIPLES, 2 * 10**6, 2 * 10**7)
        for name, table, epochs in (("FB15k-237", "small", 24), ("2 million entities, 20 million triples", "large", 3)):
            seconds = db.train("transe_train", table, epochs=epochs)[0]
            rate = db.value(f"SELECT count(*) FROM {table}") * epochs / seconds
            print_row(name, epochs, f"{seconds:.1f}", f"{rate / 1e6:.2f}")
