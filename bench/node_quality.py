"""DeepWalk's protocol: one-vs-rest logistic regression, each test node given as many labels as it has."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from common import Vectors, read_csv


@cache
def read_labels(dataset: Path) -> tuple[list[int], NDArray[np.int_]]:
    """The labelled nodes, and a row of zeros and ones for each."""
    labels: dict[int, list[str]] = {}
    for node, label in read_csv(dataset / "labels.csv.gz")[1]:
        labels.setdefault(int(node), []).append(label)
    return list(labels), MultiLabelBinarizer().fit_transform(labels.values())


def f1_scores(vectors: Vectors, dataset: Path, seeds: Sequence[int] = range(5)) -> tuple[float, float]:
    """Micro- and macro-F1 with half the nodes labelled, as the mean over one split for each seed."""
    nodes, truth = read_labels(dataset)
    features = np.stack([vectors[node] for node in nodes])
    scores = []
    for seed in seeds:
        train, test = np.array_split(np.random.default_rng(seed).permutation(len(features)), 2)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A rare label can be absent from one half.
            model = OneVsRestClassifier(LogisticRegression(max_iter=300)).fit(features[train], truth[train])
        ranks = np.argsort(np.argsort(-model.predict_proba(features[test]), axis=1), axis=1)
        predicted = ranks < truth[test].sum(axis=1, keepdims=True)
        scores.append([f1_score(truth[test], predicted, average=kind, zero_division=0) for kind in ("micro", "macro")])
    micro, macro = np.mean(scores, axis=0)
    return float(micro), float(macro)


def commonest_label(dataset: Path) -> float:
    """The micro-F1 of giving every node the commonest labels."""
    truth = read_labels(dataset)[1]
    ranks = np.argsort(np.argsort(-truth.sum(axis=0)))
    return float((truth * (ranks < truth.sum(axis=1, keepdims=True))).sum() / truth.sum())


def accuracy(labels: dict[int, str], fitted: Vectors, train: list[int], scored: Vectors, test: list[int]) -> float:
    model = LogisticRegression(max_iter=300).fit([fitted[node] for node in train], [labels[node] for node in train])
    return float(model.score([scored[node] for node in test], [labels[node] for node in test]))


def labelled_graphs(data: Path) -> list[Path]:
    """Those with labels on nodes, and enough of them for a stable score."""
    found = (path.parent for path in sorted(data.glob("*/labels.csv.gz")))
    return [
        dataset
        for dataset in found
        if (labels := read_csv(dataset / "labels.csv.gz"))[0][0] == "node" and len(labels[1]) > 500
    ]
