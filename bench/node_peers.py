"""The node2vec peers, each timed from an edge list in memory to vectors in memory."""

from __future__ import annotations

import subprocess
import sys
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ensmallen
import fastnode2vec
import numba
import numpy as np
from pecanpy import pecanpy
from pecanpy.graph import AdjlstGraph

from common import THREADS, Vectors, database, read_csv, timed

DIRECTED = {"cnr-2000", "email-eu-core"}


@dataclass
class Edges:
    rows: list[tuple[Any, ...]]
    directed: bool
    weighted: bool

    @staticmethod
    def read(dataset: Path) -> Edges:
        header, rows = read_csv(dataset / "edges.csv.gz")
        typed = [(src, dst, *map(float, weight)) for src, dst, *weight in rows]
        return Edges(typed, dataset.name in DIRECTED, len(header) == 3)


def run_fastnode2vec(edges: Edges, p: float, q: float) -> tuple[float, Vectors]:
    def train(rows: list[tuple[Any, ...]]) -> Vectors:
        graph = fastnode2vec.Graph(rows, directed=edges.directed, weighted=edges.weighted, verbose=False)
        model = fastnode2vec.Node2Vec(graph, dim=128, walk_length=80, window=10, p=p, q=q, workers=THREADS)
        model.train(epochs=10, verbose=False)
        return dict(zip(map(int, model.wv.index_to_key), model.wv.vectors, strict=True))

    train(edges.rows[:20])  # Keeps numba's compilation out of the time.
    return timed(lambda: train(edges.rows))


def run_pecanpy(edges: Edges, p: float, q: float) -> tuple[float, Vectors]:
    """Uses the mode that PecanPy recommends for these settings."""
    numba.set_num_threads(THREADS)
    first_order = pecanpy.PreCompFirstOrder if edges.weighted else pecanpy.FirstOrderUnweighted
    mode = first_order if p == q == 1 else pecanpy.SparseOTF

    def train(rows: list[tuple[Any, ...]]) -> Vectors:
        lists = AdjlstGraph()
        for row in rows:
            lists.add_edge(*row, directed=edges.directed)
        graph = mode.from_adjlst_graph(lists, p=p, q=q, workers=THREADS)
        return dict(zip(map(int, graph.nodes), graph.embed(), strict=True))

    # PecanPy compiles its walker anew in every call, so that time is measured apart and taken off.
    train(edges.rows[:20])
    compilation, _ = timed(lambda: train(edges.rows[:20]))
    seconds, vectors = timed(lambda: train(edges.rows))
    return seconds - compilation, vectors


PEERS: dict[str, Callable[[Edges, float, float], tuple[float, Vectors]]] = {
    "fastnode2vec": run_fastnode2vec,
    "PecanPy": run_pecanpy,
}


def grape_graph(dataset: Path) -> Any:
    """Undirected, since GRAPE's walks do not allow dead ends."""
    builder = ensmallen.GraphBuilder()
    builder.set_directed(False)
    for src, dst in {(min(edge), max(edge)) for edge in Edges.read(dataset).rows}:
        builder.add_edge(src, dst)
    return builder.build()


def run_grape(dataset: Path, epochs: int) -> tuple[float, Vectors]:
    graph = grape_graph(dataset)
    model = ensmallen.models.SkipGram(
        embedding_size=128,
        walk_length=80,
        iterations=10,
        window_size=10,
        number_of_negative_samples=5,
        epochs=epochs,
        verbose=False,
    )
    seconds, (centres, _) = timed(lambda: model.fit_transform(graph))
    return seconds, dict(zip(map(int, graph.get_node_names()), centres, strict=True))


def run_muninn(dataset: Path) -> tuple[float, Vectors]:
    """It has one thread. Its wheel needs Python 3.12, so only the library is taken from it."""
    with database() as db:
        folder = db.path.parent
        download = [
            "download",
            "--quiet",
            "--no-deps",
            "--python-version",
            "3.12",
            "--dest",
            str(folder),
            "sqlite-muninn",
        ]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
        zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder)
        db.connection.load_extension(str(folder / "sqlite_muninn" / "muninn"))
        db.load("edges", dataset / "edges.csv.gz")
        db.rows("CREATE TABLE found (vector)")
        seconds, _ = timed(
            db.rows, "SELECT node2vec_train('edges', 'src', 'dst', 'found', 128, 1, 1, 10, 80, 10, 5, 0.025, 1)"
        )
        # It writes the nodes in the order in which it met them.
        nodes = dict.fromkeys(node for edge in db.rows("SELECT src, dst FROM edges") for node in edge)
        found = (np.frombuffer(blob, "<f4") for (blob,) in db.rows("SELECT vector FROM found ORDER BY rowid"))
        return seconds, dict(zip(nodes, found, strict=True))
