"""Whole graphs: accuracy under scikit-learn's SVM, and the speed of sampling."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.svm import SVC

from common import database, print_header, print_row, read_csv

Array = NDArray[Any]
LENGTHS = range(3, 9)


def kernels(features: Array) -> Iterator[Array]:
    squares = euclidean_distances(features, squared=True)
    return (np.exp(-gamma * squares / squares.mean()) for gamma in (0.1, 1, 10))


def fold_accuracy(kernel: Array, cost: float, labels: Array, train: Array, test: Array) -> float:
    model = SVC(C=cost, kernel="precomputed").fit(kernel[np.ix_(train, train)], labels[train])
    return float(model.score(kernel[np.ix_(test, train)], labels[test]))


def accuracy(feature_sets: list[Array], labels: Array) -> float:
    """10-fold accuracy in percent. The features, kernel width and C are chosen inside each training fold."""
    choices = [(kernel, cost) for features in feature_sets for kernel in kernels(features) for cost in (1, 10, 100)]
    scores = []
    # One round of folds on a small collection is uncertain by points, so the paper's ten are run there.
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=10 if len(labels) < 500 else 1, random_state=0)
    for train, test in folds.split(labels, labels):
        inner = list(StratifiedKFold(3, shuffle=True, random_state=0).split(train, labels[train]))
        merit = [sum(fold_accuracy(*choice, labels, train[a], train[b]) for a, b in inner) for choice in choices]
        scores.append(fold_accuracy(*choices[np.argmax(merit)], labels, train, test))
    return 100 * float(np.mean(scores))


def measure(dataset: Path, runs: list[dict[str, Any]]) -> tuple[float, float]:
    """The seconds of all the runs, and the accuracy of the best as the training folds choose it."""
    labels = {int(graph): int(label) for graph, label in read_csv(dataset / "labels.csv.gz")[1]}
    seconds, feature_sets = 0.0, []
    with database() as db:
        db.load("edges", dataset / "edges.csv.gz")
        for settings in runs:
            spent, model = db.train("anon_walk_train", "edges", **settings)
            vectors = db.vectors(model)
            features = np.stack([vectors[graph] for graph in labels]).astype(float)
            seconds += spent
            feature_sets.append(np.sqrt(features) if settings["method"] == "distribution" else features)
    return seconds, accuracy(feature_sets, np.array(list(labels.values())))


def quality(data: Path) -> None:
    print_header("Dataset", "Method", "Lengths", "Seconds", "Accuracy")
    for name in ("mutag", "imdb-binary", "reddit-binary", "enzymes"):
        for method, lengths in [("distribution", LENGTHS), ("pooled", [7]), ("learned", [7])]:
            seconds, score = measure(data / name, [{"method": method, "length": length} for length in lengths])
            print_row(name, method, ", ".join(map(str, lengths)), f"{seconds:.1f}", f"{score:.1f}")


def scaling(_: Path) -> None:
    print_header("Graphs of 20 edges, length 5", "Seconds")
    random = np.random.default_rng(0)
    for count in (10_000, 100_000):
        with database() as db:
            ends = random.integers(15, size=(count * 20, 2)).tolist()
            db.create("edges", ["graph", "src", "dst"], ((row // 20, *edge) for row, edge in enumerate(ends)))
            print_row(count, min(db.train("anon_walk_train", "edges", length=5, seed=seed)[0] for seed in range(3)))
