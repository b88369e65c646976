"""node2vec at dim 128, 10 walks of 80, window 10 and 5 negatives."""

from __future__ import annotations

import gzip
import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from common import ROOT, Database, Vectors, database, options, print_header, print_row, read_csv, timed
from node_peers import DIRECTED, PEERS, Edges, grape_graph, run_grape
from node_quality import f1_scores

MORE_WALKS: list[tuple[str, dict[str, Any]]] = [
    ("blogcatalog", {"walks": 120, "window": 5}),
    ("ppi", {"walks": 40}),
    ("wikipedia-pos", {"walks": 80, "window": 2, "learning_rate": 0.6}),
]


def labelled_graphs(data: Path) -> list[Path]:
    """Those with labels on nodes, and enough of them for a stable score."""
    found = (path.parent for path in sorted(data.glob("*/labels.csv.gz")))
    return [
        dataset
        for dataset in found
        if (labels := read_csv(dataset / "labels.csv.gz"))[0][0] == "node" and len(labels[1]) > 500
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


def shown(scores: tuple[float, float]) -> str:
    return "{:.3f} / {:.3f}".format(*scores)


def beside_peers(data: Path) -> None:
    print_header("Dataset", "p = q", "walkvec s", "F1", "Faster peer", "Its s", "Its F1", "Ratio", "Other peer's s")
    ratios = []
    for dataset in labelled_graphs(data):
        edges = Edges.read(dataset)
        for bias in (1, 0.25) if dataset.name == "blogcatalog" else (1,):
            seconds, vectors = run_walkvec(dataset, 3, p=bias, q=bias)
            fast, slow = sorted(
                ((*run(edges, bias, bias), name) for name, run in PEERS.items()), key=lambda result: result[0]
            )
            ours, theirs = (shown(f1_scores(found, dataset)) for found in (vectors, fast[1]))
            print_row(
                dataset.name,
                bias,
                seconds,
                ours,
                fast[2],
                f"{fast[0]:.1f}",
                theirs,
                f"{fast[0] / seconds:.0f}",
                f"{slow[0]:.1f}",
            )
            ratios += [fast[0] / seconds] * (bias == 1)
    print(f"\nGeometric mean at p = q = 1: {statistics.geometric_mean(ratios):.0f}")


def more_walks(data: Path) -> None:
    print_header("Dataset", "Options", "Seconds", "F1")
    for name, settings in MORE_WALKS:
        seconds, vectors = run_walkvec(data / name, 1, **settings)
        print_row(name, json.dumps(settings), f"{seconds:.1f}", shown(f1_scores(vectors, data / name)))


def beside_grape(data: Path) -> None:
    dataset = data / "blogcatalog"
    print_header("BlogCatalog", "Seconds", "F1")
    for name, (seconds, vectors) in [
        ("walkvec", run_walkvec(dataset, 3)),
        *((f"GRAPE, {epochs} epochs", run_grape(dataset, epochs)) for epochs in (1, 4)),
    ]:
        print_row(name, f"{seconds:.1f}", shown(f1_scores(vectors, dataset)))


def walks(data: Path) -> None:
    """The walk engine alone, as the engine crate's `walk_rate` example times it, beside GRAPE's exact walks."""
    print_header("Million steps a second", "p", "q", "walkvec", "GRAPE", "Ratio")
    for name, length in (("blogcatalog", 80), ("cnr-2000", 10)):
        graph, text = grape_graph(data / name), gzip.decompress((data / name / "edges.csv.gz").read_bytes())
        for p, q in ((1, 1), (0.25, 0.25), (4, 0.5)):
            command = [
                "cargo",
                "run",
                "--quiet",
                "--release",
                "--package",
                "walkvec-engine",
                "--example",
                "walk_rate",
                str(p),
                str(q),
            ]
            ours = float(
                subprocess.run(command, cwd=ROOT, input=text, capture_output=True, check=True).stdout.split()[0]
            )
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


def accuracy(labels: dict[int, str], fitted: Vectors, train: list[int], scored: Vectors, test: list[int]) -> float:
    model = LogisticRegression(max_iter=300).fit([fitted[node] for node in train], [labels[node] for node in train])
    return float(model.score([scored[node] for node in test], [labels[node] for node in test]))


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
