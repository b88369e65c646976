"""The peers of `multihop_train`, each timed from a graph in memory to vectors in memory."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pycleora
from scipy import sparse, special
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from common import THREADS, Vectors, read_csv, timed

DIM = 128


def prone(adjacency: Any, order: int = 10, mu: float = 0.2, theta: float = 0.5) -> Any:
    """ProNE (Zhang et al. 2019) with its paper's settings: a sparse factorisation, then a band-pass filter."""
    steps = normalize(adjacency, norm="l1").tocoo()
    negatives = np.asarray(steps.sum(axis=0)).ravel() ** 0.75
    weights = adjacency.tocoo().data
    entries = np.log(steps.data / (weights * negatives[steps.col] / negatives.sum()))
    matrix = sparse.csr_matrix((entries, (steps.row, steps.col)), shape=steps.shape)
    left, values, _ = randomized_svd(matrix, DIM, n_iter=5, random_state=0)
    start = normalize(left * np.sqrt(values))

    identity = sparse.identity(adjacency.shape[0], dtype=adjacency.dtype, format="csr")
    looped = adjacency + identity
    shifted = (1 - mu) * identity - normalize(looped, norm="l1")
    earlier, current = start, shifted @ (shifted @ start) / 2 - start
    filtered = special.iv(0, theta) * earlier - 2 * special.iv(1, theta) * current
    for term in range(2, order):
        earlier, current = current, shifted @ (shifted @ current) - 2 * current - earlier
        filtered += (-1) ** term * 2 * special.iv(term, theta) * current
    left, values, _ = np.linalg.svd(looped @ (start - filtered), full_matrices=False)
    return normalize(left * np.sqrt(values))


def run_prone(dataset: Path) -> tuple[float, Vectors]:
    """In single precision, which is the faster."""
    table = np.array(read_csv(dataset / "edges.csv.gz")[1], dtype=float)
    nodes, ends = np.unique(table[:, :2].astype(int), return_inverse=True)
    weights = table[:, 2] if table.shape[1] == 3 else np.ones(len(table))
    one_way = sparse.csr_matrix((weights, ends.reshape(-1, 2).T), shape=(len(nodes),) * 2, dtype=np.float32)
    seconds, vectors = min((timed(prone, one_way.maximum(one_way.T)) for _ in range(3)), key=lambda run: run[0])
    return seconds, dict(zip(nodes.tolist(), vectors, strict=True))


def run_cleora(dataset: Path) -> tuple[float, Vectors]:
    """With its default 40 iterations and whitening."""
    lines = [f"{src} {dst}" for src, dst, *_ in read_csv(dataset / "edges.csv.gz")[1]]

    def train() -> Vectors:
        graph = pycleora.SparseMatrix.from_iterator(iter(lines), "complex::reflexive::node", num_workers=THREADS)
        vectors = pycleora.embed(graph, DIM, num_workers=THREADS)
        return dict(zip(map(int, graph.entity_ids), vectors, strict=True))

    return timed(train)
