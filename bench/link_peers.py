"""Rankings of links that need no walkvec, and the figures of any ranking."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from implicit.als import AlternatingLeastSquares
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import threadpool_limits

from common import THREADS, timed

Pairs = NDArray[np.int64]
ALS_GRID = list(itertools.product((1, 4, 16, 64, 256), (10, 100)))


def matrix_of(pairs: Pairs, shape: tuple[int, int]) -> Any:
    return sparse.csr_matrix((np.ones(len(pairs), dtype=np.float32), pairs.T), shape=shape)


def figures(ranked: Pairs, truth: Any) -> tuple[float, float, float]:
    """Recall, NDCG and precision of a list for each row of `truth`, over the rows that have an answer."""
    asked = np.flatnonzero(truth.getnnz(axis=1))
    hits = truth[asked[:, None], ranked[asked]].toarray() > 0
    answers, gains = truth.getnnz(axis=1)[asked], 1 / np.log2(2 + np.arange(ranked.shape[1]))
    ideal = gains.cumsum()[np.minimum(answers, len(gains)) - 1]
    return float((hits.sum(axis=1) / answers).mean()), float((hits @ gains / ideal).mean()), float(hits.mean())


def run_als(known: Any, k: int, alpha: float, regularization: float) -> tuple[float, Pairs]:
    """implicit's fit, and every user's list."""
    with threadpool_limits(1, "blas"):  # As implicit asks, since it has threads of its own.
        model = AlternatingLeastSquares(128, regularization, alpha, num_threads=THREADS, random_state=0)
        fitting = timed(model.fit, known, show_progress=False)[0]
    seconds, (ranked, _) = timed(model.recommend, np.arange(known.shape[0]), known, N=k)
    return fitting + seconds, ranked


def tune_als(train: Any, valid: Any, k: int) -> tuple[float, float]:
    return max(ALS_GRID, key=lambda settings: figures(run_als(train, k, *settings)[1], valid)[0])


def top_new(known: Any, scores_of: Callable[[NDArray[np.int64]], Any], k: int) -> Pairs:
    """Each node's best new neighbours, by the dense scores that `scores_of` gives some nodes."""
    lists = []
    for nodes in np.array_split(np.arange(known.shape[0]), 1 + known.shape[0] // 500):
        scores = np.array(scores_of(nodes), dtype=np.float32)
        scores[known[nodes].nonzero()] = -np.inf
        scores[np.arange(len(nodes)), nodes] = -np.inf
        lists.append(np.argpartition(-scores, k, axis=1)[:, :k])
    return np.concatenate(lists)


def single_signals(known: Any, vectors: NDArray[np.float32]) -> dict[str, Callable[[NDArray[np.int64]], Any]]:
    degrees = np.maximum(known.getnnz(axis=1), 1).astype(np.float32)
    steps = sparse.diags(1 / degrees) @ known
    return {
        "node2vec and degree": lambda nodes: vectors[nodes] @ vectors.T + 0.5 * np.log(degrees),
        "Resource allocation": lambda nodes: (known[nodes] @ steps).toarray(),
        "Three hops": lambda nodes: (known[nodes] @ steps).toarray() @ steps / np.sqrt(degrees),
    }
