"""`multihop_train`, `node_train` and `role_train`, with their default options."""

from __future__ import annotations

import statistics
from pathlib import Path
from typing import Any

import numpy as np

from common import Database, Vectors, database, options, print_header, print_row, read_csv, time_and_peak
from factor_peers import run_cleora, run_prone
from generated import SHAPES, generate
from node_quality import accuracy, commonest_label, f1_scores, labelled_graphs

METHODS = ["node2vec", "multihop", "node"]
WITH_FEATURES = ["cora", "facebook-pages"]


def run(db: Database, method: str, source: str = "edges", **settings: Any) -> tuple[float, Vectors]:
    seconds, model = db.train(f"{method}_train", source, **settings)
    return seconds, db.vectors(model)


def beside_peers(data: Path) -> None:
    """Micro-F1 and seconds. Every graph is taken as undirected, as the peers take it."""
    print_header("Dataset", "Commonest", *METHODS, "ProNE", "Cleora", "ProNE / multihop", "node / node2vec")
    speedups = []
    for dataset in labelled_graphs(data):
        with database() as db:
            db.load("edges", dataset / "edges.csv.gz")
            # The methods take turns, since a shared machine's speed wanders.
            turns = [[db.train(f"{method}_train", "edges", seed=seed) for method in METHODS] for seed in range(5)]
            results = [
                (statistics.median(run[0] for run in runs), db.vectors(runs[0][1])) for runs in zip(*turns, strict=True)
            ]
        results += [run_prone(dataset), run_cleora(dataset)]
        node2vec, multihop, node, prone, _ = (seconds for seconds, _ in results)
        cells = (f"{f1_scores(vectors, dataset)[0]:.3f} in {seconds:.2f}" for seconds, vectors in results)
        print_row(dataset.name, commonest_label(dataset), *cells, f"{prone / multihop:.1f}", f"{node / node2vec:.2f}")
        speedups += [prone / multihop] * (len(results[0][1]) >= 10_000)
    print(f"\nGeometric mean of ProNE / multihop, from 10,000 nodes: {statistics.geometric_mean(speedups):.1f}")


def read_labels(dataset: Path) -> dict[int, str]:
    return {int(node): label for node, label in read_csv(dataset / "labels.csv.gz")[1]}


def given_or_usual_score(vectors: Vectors, dataset: Path) -> float:
    """The accuracy on the dataset's own split, if it has one."""
    if not (dataset / "split.csv.gz").exists():
        return f1_scores(vectors, dataset)[0]
    split = read_csv(dataset / "split.csv.gz")[1]
    train, test = ([int(node) for node, part in split if part == wanted] for wanted in ("train", "test"))
    return accuracy(read_labels(dataset), vectors, train, vectors, test)


def features(data: Path) -> None:
    print_header("Dataset", "The words alone", "Without features", "With them", "Seconds")
    for dataset in (data / name for name in WITH_FEATURES):
        marks = np.array(read_csv(dataset / "features.csv.gz")[1], dtype=int)
        words = np.zeros(marks.max(axis=0) + 1, dtype=np.float32)
        words[tuple(marks.T)] = 1
        with database() as db:
            db.load("edges", dataset / "edges.csv.gz")
            db.load("words", dataset / "features.csv.gz")
            plain, (seconds, featured) = run(db, "node")[1], run(db, "node", features="words")
        scores = (given_or_usual_score(vectors, dataset) for vectors in (dict(enumerate(words)), plain, featured))
        print_row(dataset.name, *scores, seconds)


def useless_features(data: Path) -> None:
    """The change in micro-F1."""
    random = np.random.default_rng(0)
    columns = {
        "A number": lambda _: random.normal(),
        "A unique id": lambda node: f"id-{node}",
        "A category of 200": lambda _: f"c{random.integers(200)}",
        "A vector of 128": lambda _: random.normal(size=128).astype("<f4").tobytes(),
    }
    print_header("Dataset", *columns)
    for dataset in labelled_graphs(data):
        with database() as db:
            db.load("edges", dataset / "edges.csv.gz")
            plain = run(db, "node")[1]
            changes = []
            for at, (name, cell) in enumerate(columns.items()):
                header = ["node", "embedding" if "vector" in name else "noise"]
                db.create(f"noise{at}", header, ((node, cell(node)) for node in plain), "")
                changes.append(f1_scores(run(db, "node", features=f"noise{at}")[1], dataset)[0])
        usual = f1_scores(plain, dataset)[0]
        print_row(dataset.name, *(f"{score - usual:+.3f}" for score in changes))


def refresh(data: Path) -> None:
    """A tenth of the nodes arrive later. But for `retrained`, the classifier is fitted on old vectors."""
    print_header(
        "Dataset", "Method", "New nodes: retrained", "frozen", "frozen, no edges", "Old nodes: before", "not frozen"
    )
    for dataset in (data / name for name in WITH_FEATURES):
        labels = read_labels(dataset)
        with database() as db:
            db.load("edges", dataset / "edges.csv.gz")
            db.load("words", dataset / "features.csv.gz")
            db.rows("CREATE TABLE old_edges AS SELECT * FROM edges WHERE src % 10 AND dst % 10")
            db.rows("CREATE TABLE old_words AS SELECT * FROM words WHERE node % 10")
            for method, has_words in (("multihop", False), ("node", False), ("node", True)):
                early, late = ({"features": table} if has_words else {} for table in ("old_words", "words"))
                old = run(db, method, "old_edges", name="old", **early)[1]
                full = run(db, method, **late)[1]
                frozen, moved = (run(db, method, base="old", freeze=freeze, **late)[1] for freeze in (True, False))
                train, test, new = list(old)[::2], list(old)[1::2], [node for node in labels if node % 10 == 0]
                alone = run(db, method, "old_edges", base="old", freeze=True, **late)[1] if has_words else None
                print_row(
                    dataset.name,
                    method + ", features" * has_words,
                    accuracy(labels, full, train, full, new),
                    accuracy(labels, old, train, frozen, new),
                    accuracy(labels, old, train, alone, new) if alone else "",
                    *(accuracy(labels, old, train, later, test) for later in (old, moved)),
                )


def roles(data: Path) -> None:
    print_header("Dataset", "Commonest", "The degree", "node2vec", "role", "Seconds")
    for dataset in (data / name for name in ("airports-usa", "airports-europe")):
        with database() as db:
            db.load("edges", dataset / "edges.csv.gz")
            db.load("labels", dataset / "labels.csv.gz")
            ends = "SELECT src AS key FROM edges UNION ALL SELECT dst FROM edges"
            degrees = (
                f"SELECT key, json_array(ln(count(*)), pow(ln(count(*)), 2)) AS embedding FROM ({ends}) GROUP BY key"
            )
            runs = [
                db.train("model_import", degrees),
                *(db.train(f"{name}_train", "edges") for name in ("node2vec", "role")),
            ]
            protocol = options(train_fraction=0.8, splits=20)
            scores = [
                db.value("SELECT micro_f1 FROM model_evaluate(?, 'labels', ?)", model, protocol) for _, model in runs
            ]
        print_row(dataset.name, commonest_label(dataset), *scores, runs[-1][0])


def cost(db: Database, method: str, table: str, **settings: Any) -> str:
    sql = f"SELECT model_drop({method}_train('{table}', '{options(**settings)}'))"
    return "{:.1f} s, {:.2f} GB".format(*time_and_peak(db.path, sql))


def scale(_: Path) -> None:
    """`node_train` takes one walk a node. A generated node has 10 edges and 20 words."""
    print_header("Graph", "multihop", "role", "node", "node, features")
    for nodes in (10**5, 10**6):
        with database() as db:
            generate(db, "edges", SHAPES["power law"], nodes, 10 * nodes)
            generate(db, "words", "i % {nodes} AS node, {popular} % 50000 AS feature", nodes, 20 * nodes)
            costs = [cost(db, "multihop", "edges"), cost(db, "role", "edges"), cost(db, "node", "edges", walks=1)]
            print_row(f"{nodes:,} nodes", *costs, cost(db, "node", "edges", walks=1, features="words"))
    with database() as db:
        generate(db, "edges", "-1 AS src, i AS dst", 1, 10**6)
        db.rows("INSERT INTO edges VALUES (0, 1), (1, 2)")
        costs = [cost(db, "multihop", "edges"), cost(db, "role", "edges"), cost(db, "node", "edges", walks=1)]
        print_row("A hub with a million leaves", *costs, "")


def huge(_: Path) -> None:
    print_header("Graph", "multihop")
    with database() as db:
        generate(db, "edges", SHAPES["power law"], 10**7, 10**8)
        print_row("10 million nodes, 100 million edges", cost(db, "multihop", "edges"))
