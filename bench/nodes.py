"""node2vec at dim 128, 10 walks of 80, window 10 and 5 negatives."""

from __future__ import annotations

import gzip
import json
import statistics
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from common import (
    ROOT,
    THREADS,
    Database,
    Vectors,
    database,
    node2vec_in_shell,
    options,
    print_header,
    print_row,
    read_csv,
    run_example,
    timed,
)
from node_peers import DIRECTED, PEERS, Edges, grape_graph, run_grape, run_muninn
from node_quality import accuracy, f1_scores, labelled_graphs

MORE_WALKS: list[tuple[str, dict[str, Any]]] = [
    ("blogcatalog", {"walks": 120, "window": 5}),
    ("ppi", {"walks": 40}),
    ("wikipedia-pos", {"walks": 80, "window": 2, "learning_rate": 0.6}),
]


def run_walkvec(dataset: Path, runs: int, **settings: Any) -> tuple[float, Vectors]:
    """The median time of some seeds, and the vectors of the default one."""
    with database() as db:
        db.load("edges", dataset / "edges.csv.gz")
        results = [
            db.train("node2vec_train", "edges", directed=dataset.name in DIRECTED, seed=seed, **settings)
            for seed in range(runs)
        ]
        return statistics.median(seconds for seconds, _ in results), db.vectors(results[0][1])


def seconds_with_avx2(dataset: Path, bias: float) -> float:
    """A process chooses its instruction set once, so these run in shells, whose start counts too."""
    with database() as db:
        db.load("edges", dataset / "edges.csv.gz")
        settings: dict[str, object] = {"directed": dataset.name in DIRECTED, "p": bias, "q": bias}
        return node2vec_in_shell(db.path, "edges", 3, settings, WALKVEC_SIMD="avx2")


Result = tuple[float, tuple[float, float]]


def scored(dataset: Path, run: tuple[float, Vectors]) -> Result:
    return run[0], f1_scores(run[1], dataset)


@cache
def peer_result(dataset: Path, name: str, bias: float) -> Result:
    return scored(dataset, PEERS[name](Edges.read(dataset), bias, bias))


def shown(result: Result) -> tuple[str, str]:
    return f"{result[0]:.2f}", "{:.3f} / {:.3f}".format(*result[1])


def beside_peers(data: Path) -> None:
    print_header("Dataset", "p = q", "walkvec s", "F1", "Faster peer", "Its s", "Its F1", "Ratio", "With AVX2")
    ratios = []
    for dataset in labelled_graphs(data):
        for bias in (1, 0.25) if dataset.name == "blogcatalog" else (1,):
            # A shared machine's speed wanders over a peer's minutes, so ours is taken on both sides of them.
            before, _ = run_walkvec(dataset, 3, p=bias, q=bias)
            theirs, peer = min((peer_result(dataset, name, bias), name) for name in PEERS)
            after, vectors = run_walkvec(dataset, 3, p=bias, q=bias)
            ours = scored(dataset, ((before + after) / 2, vectors))
            speedups = (f"{theirs[0] / seconds:.0f}" for seconds in (ours[0], seconds_with_avx2(dataset, bias)))
            print_row(dataset.name, str(bias), *shown(ours), peer, *shown(theirs), *speedups)
            ratios += [theirs[0] / ours[0]] * (bias == 1)
    print(f"\nGeometric mean at p = q = 1: {statistics.geometric_mean(ratios):.0f}")


def directed(data: Path) -> None:
    """Graphs without cycles, in which every path ends: each edge leads from the lower id to the higher."""
    print_header("Dataset", "Directed s", "F1", "Undirected s", "F1")
    for dataset in (data / name for name in ("cora", "pubmed", "blogcatalog")):
        with database() as db:
            db.load("edges", dataset / "edges.csv.gz")
            runs = [db.train("node2vec_train", "edges", directed=flag) for flag in (True, False)]
            results = [scored(dataset, (seconds, db.vectors(model))) for seconds, model in runs]
        print_row(dataset.name, *shown(results[0]), *shown(results[1]))


def more_walks(data: Path) -> None:
    print_header("Dataset", "Options", "Seconds", "F1")
    for name, settings in MORE_WALKS:
        print_row(name, json.dumps(settings), *shown(scored(data / name, run_walkvec(data / name, 1, **settings))))


def beside_muninn(data: Path) -> None:
    dataset = data / "cora"
    print_header("Cora, one thread", "Seconds", "F1")
    print_row("walkvec", *shown(scored(dataset, run_walkvec(dataset, 3, threads=1))))
    print_row("sqlite-muninn", *shown(scored(dataset, run_muninn(dataset))))


def chart(data: Path) -> None:
    """Quality against time on BlogCatalog, as a table and as docs/quality-time.svg."""
    dataset = data / "blogcatalog"
    curves = {
        "walkvec, 2 to 80 walks": [scored(dataset, run_walkvec(dataset, 1, walks=n)) for n in (2, 5, 10, 20, 40, 80)],
        "GRAPE, 1 to 16 epochs": [scored(dataset, run_grape(dataset, epochs)) for epochs in (1, 4, 16)],
        **{name: [peer_result(dataset, name, 1)] for name in PEERS},
    }
    print_header("BlogCatalog", "Seconds", "F1")
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel=f"Seconds on {THREADS} threads", ylabel="Micro-F1 on BlogCatalog")
    for name, results in curves.items():
        for result in results:
            print_row(name, *shown(result))
        axes.plot([result[0] for result in results], [result[1][0] for result in results], "o-", label=name)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(ROOT / "docs" / "quality-time.svg", metadata={"Date": None, "Creator": None})


def walks(data: Path) -> None:
    """The walk engine alone, as the engine crate's `walk_rate` example times it, beside GRAPE's exact walks."""
    print_header("Million steps a second", "p", "q", "walkvec", "GRAPE", "Ratio")
    for name, length in (("blogcatalog", 80), ("cnr-2000", 10)):
        graph, text = grape_graph(data / name), gzip.decompress((data / name / "edges.csv.gz").read_bytes()).decode()
        for p, q in ((1, 1), (0.25, 0.25), (4, 0.5)):
            ours = float(run_example("walkvec-engine", "walk_rate", p, q, text=text).split()[0])
            settings = {
                "return_weight": 1 / p,
                "explore_weight": 1 / q,
                "max_neighbours": graph.get_maximum_node_degree() + 1,
            }
            seconds, made = timed(
                graph.complete_walks, walk_length=length, iterations=10 if p == q == 1 else 1, **settings
            )
            theirs = made.size / seconds / 1e6
            print_row(name, p, q, f"{ours:.0f}", f"{theirs:.2f}", f"{ours / theirs:.0f}")


def refresh_once(db: Database, source: str, **settings: Any) -> tuple[float, Vectors]:
    """From a new connection, as on a new night."""
    seconds, model = Database(db.path).train("node2vec_train", source, **settings)
    return seconds, db.vectors(model)


def refresh(data: Path) -> None:
    """A tenth of the nodes arrive later: all at once, or over ten nights."""
    print_header(
        "Dataset", "Retrain s", "Frozen s", "New nodes: retrained", "frozen", "Old nodes: before", "one refresh", "ten"
    )
    for name in ("facebook-pages", "pubmed"):
        labels = {int(node): label for node, label in read_csv(data / name / "labels.csv.gz")[1]}
        night = dict(
            zip(labels, (np.random.default_rng(0).permutation(len(labels)) % 100 - 89).clip(0).tolist(), strict=True)
        )
        with database() as db:
            edges = read_csv(data / name / "edges.csv.gz")[1]
            db.create(
                "edges", ["src", "dst", "night"], ((*edge, max(night[int(end)] for end in edge)) for edge in edges)
            )
            old = refresh_once(db, "SELECT * FROM edges WHERE night = 0", name="old")[1]
            full_seconds, full = refresh_once(db, "edges")
            frozen_seconds, frozen = refresh_once(db, "edges", base="old", freeze=True)
            once = refresh_once(db, "edges", base="old")[1]
            for tonight in range(1, 11):
                db.rows(
                    "SELECT node2vec_train(?, ?)",
                    f"SELECT * FROM edges WHERE night <= {tonight}",
                    options(base="old", name="old"),
                )
            tenth = db.vectors("old")
        train, test, new = list(old)[::2], list(old)[1::2], [node for node in labels if night[node]]
        on_new = [accuracy(labels, full, train, full, new), accuracy(labels, old, train, frozen, new)]
        print_row(
            name,
            full_seconds,
            frozen_seconds,
            *on_new,
            *(accuracy(labels, old, train, later, test) for later in (old, once, tenth)),
        )
