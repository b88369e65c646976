"""`link_train` and the functions that use it, with their default options."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from common import Database, best_of, database, options, print_header, print_row, read_csv, time_and_peak, timed
from generated import generate
from link_peers import Pairs, figures, matrix_of, run_als, single_signals, top_new, tune_als

GRAPHS = ["blogcatalog", "ego-facebook", "ca-astroph", "facebook-pages", "ppi", "cora"]
PURCHASES = "i % {nodes} AS user, iif(i < {nodes}, -1, ({popular} + i % {nodes} % 50 * 20000) / 10 % 100000) AS item"


def read_pairs(path: Path) -> Pairs:
    return np.array([row[:2] for row in read_csv(path)[1]], dtype=np.int64)


def backtest(db: Database, model: str, k: int) -> dict[str, list[float]]:
    return {
        method: rest for method, *rest, _ in db.rows("SELECT * FROM link_backtest(?, 'test', ?)", model, options(k=k))
    }


def shown(scores: Any) -> str:
    return " / ".join(f"{score:.3f}" for score in scores)


def shops(data: Path) -> Iterator[tuple[str, Database, int, list[Pairs], dict[str, object]]]:
    """A database with the tables `known` and `test`; the k; the training, validation and test pairs; the options."""
    for name in ("gowalla", "movielens-1m"):
        parts = [read_pairs(data / name / f"{part}.csv.gz") for part in ("train", "valid", "test")]
        with database() as db:
            db.create("known", ["src", "dst"], np.concatenate(parts[:2]).tolist())
            db.create("test", ["src", "dst"], parts[2].tolist())
            yield name, db, 20, parts, {"sides": 2}
    with database() as db:
        db.load("ratings", data / "movielens-small" / "ratings.csv.gz")
        settings: dict[str, object] = {"sides": 2, "time": "time"}
        rows = "SELECT userId AS src, movieId AS dst, timestamp AS time FROM ratings"
        for source, kept, held in ((rows, "known", "test"), ("known", "train", "valid")):
            for table, part in ((kept, "train"), (held, "test")):
                split = f"SELECT src, dst, time FROM link_split(?, ?) WHERE split = '{part}'"
                db.rows(f"CREATE TABLE {table} AS {split}", source, options(**settings))
        parts = [np.array(db.rows(f"SELECT src, dst FROM {table}")) for table in ("train", "valid", "test")]
        yield "movielens-small", db, 10, parts, settings


def beside_als(data: Path) -> None:
    """Recall / NDCG / precision. A time is that of training and of every user's list."""
    print_header("Dataset", "k", "Popular", "Co-occurrence", "ALS", "Its alpha, penalty", "Its s", "link_train", "s")
    for name, db, k, parts, settings in shops(data):
        # ALS has a column for each item that occurs.
        items = np.unique(np.concatenate(parts)[:, 1])
        shape = (int(np.concatenate(parts)[:, 0].max()) + 1, len(items))
        train, valid, test = (matrix_of(np.c_[part[:, 0], items.searchsorted(part[:, 1])], shape) for part in parts)
        tuned = tune_als(train, valid, k)
        their_seconds, ranked = run_als(train + valid, k, *tuned)

        db.rows("CREATE TABLE users AS SELECT DISTINCT src FROM known")
        training, model = db.train("link_train", "known", **settings)
        listing = timed(db.rows, "SELECT query, key FROM link_suggest_each(?, 'users', ?)", model, options(k=k))[0]
        ours = backtest(db, model, k)
        baselines = (shown(scores) for scores in (ours["popular"], ours["neighbours"], figures(ranked, test)))
        print_row(
            name, k, *baselines, tuned, f"{their_seconds:.1f}", shown(ours["model"]), f"{training:.1f} + {listing:.1f}"
        )


def split_graph(db: Database, dataset: Path) -> tuple[Pairs, Pairs]:
    """A random tenth of the edges goes to `test`, and the rest to `known`."""
    edges = read_pairs(dataset / "edges.csv.gz")
    db.create("edges", ["src", "dst"], edges[edges[:, 0] != edges[:, 1]].tolist())
    db.rows("CREATE TABLE parts AS SELECT * FROM link_split('edges', '{test: 0.1}')")
    for table, part in (("known", "train"), ("test", "test")):
        db.rows(f"CREATE TABLE {table} AS SELECT src, dst FROM parts WHERE split = '{part}'")
    return np.array(db.rows("SELECT * FROM known")), np.array(db.rows("SELECT * FROM test"))


def friends(data: Path) -> None:
    """Recall at 10."""
    signals = ["node2vec and degree", "Resource allocation", "Three hops"]
    print_header("Dataset", "Popular", "Common neighbours", *signals, "On a node2vec model", "link_train", "s")
    recalls = []
    for name in GRAPHS:
        with database() as db:
            parts = split_graph(db, data / name)
            nodes = int(parts[0].max()) + 1
            known, test = (matrix_of(np.r_[part, part[:, ::-1]], (nodes, nodes)) for part in parts)
            plain = db.train("node2vec_train", "known")[1]
            by_node = db.vectors(plain)
            vectors = np.stack([by_node.get(node, np.zeros(128, dtype=np.float32)) for node in range(nodes)])
            alone = [figures(top_new(known, signal, 10), test)[0] for signal in single_signals(known, vectors).values()]
            seconds, model = db.train("link_train", "known")
            ours, on_plain = backtest(db, model, 10), backtest(db, plain, 10)
        recalls.append(ours["model"][0])
        print_row(
            name, ours["popular"][0], ours["neighbours"][0], *alone, on_plain["model"][0], recalls[-1], f"{seconds:.1f}"
        )
    print(f"\nMean: {statistics.mean(recalls):.3f}")


def pairs(data: Path) -> None:
    """The AUC of link_predict against random pairs, and of link_audit for edges planted with ends drawn by degree."""
    print_header(
        "Dataset", "Common neighbours", "Hadamard", "On node2vec", "On link_train", "Its mean probability", "Audit", "s"
    )
    random = np.random.default_rng(0)
    for name in GRAPHS:
        with database() as db:
            known, test = split_graph(db, data / name)
            edges = {(a, b) for a, b in np.r_[known, test].tolist()}

            def new_pairs(nodes: Pairs, count: int, edges: set[tuple[int, int]] = edges) -> set[tuple[int, int]]:
                return {(a, b) for a, b in np.sort(random.choice(nodes, (count, 2))).tolist() if a != b} - edges

            asked = np.r_[test, list(new_pairs(np.unique(known), len(test)))]
            db.create("asked", ["src", "dst"], asked.tolist())
            matrix = matrix_of(np.r_[known, known[:, ::-1]], (int(known.max()) + 1,) * 2)
            plain, model = (db.train(f"{method}_train", "known")[1] for method in ("node2vec", "link"))
            scores = [np.ravel(matrix[asked[:, 0]].multiply(matrix[asked[:, 1]]).sum(axis=1))]
            for used, operator in ((plain, "hadamard"), (plain, "signals"), (model, "signals")):
                scores.append(
                    np.ravel(
                        db.rows("SELECT probability FROM link_predict(?, 'asked', ?)", used, options(operator=operator))
                    )
                )
            aucs = [roc_auc_score(np.arange(len(asked)) < len(test), score) for score in scores]

            planted = new_pairs(np.ravel(list(edges)), len(edges) // 100)
            db.create("tampered", ["src", "dst"], sorted(edges | planted))
            seconds, rows = timed(db.rows, "SELECT src, dst, score FROM link_audit('tampered', ?)", options())
        audit = roc_auc_score([(src, dst) not in planted for src, dst, _ in rows], [score for *_, score in rows])
        print_row(name, *aucs, float(scores[-1].mean()), audit, f"{seconds:.1f}")


def milliseconds(db: Database, function: str, model: str, keys: list[Any]) -> float:
    """For one statement, on a loaded model."""
    sql = f"SELECT key FROM {function}(?, ?, '{options()}')"
    db.rows(sql, model, keys[0])
    return 1000 * best_of(3, lambda: [db.rows(sql, model, key) for key in keys]) / len(keys)


def print_latency(name: str, db: Database, model: str) -> None:
    users = range(0, 6000, 30)
    nearest, suggest = (
        milliseconds(db, function, model, [f"src:{user}" for user in users])
        for function in ("model_nearest", "link_suggest")
    )
    print_row(name, f"{nearest:.2f}", f"{suggest:.2f}", f"{suggest / nearest:.2f}")


def latency(data: Path) -> None:
    print_header("Dataset", "model_nearest, ms", "link_suggest, ms", "Ratio")
    for name in ("gowalla", "movielens-1m"):
        with database() as db:
            db.load("known", data / name / "train.csv.gz")
            print_latency(name, db, db.train("link_train", "known", sides=2)[1])


def scale(_: Path) -> None:
    """Up to 100,000 items, one of which every user has bought."""
    print_header("Users", "Rows", "Seconds", "Peak GB", "link_suggest, ms", "Without that item")
    for users in (10**5, 10**6):
        with database() as db:
            generate(db, "orders", PURCHASES, users, 20 * users)
            seconds, peak = time_and_peak(db.path, f"SELECT link_train('orders', '{options(sides=2, name='all')}')")
            db.train("link_train", "SELECT * FROM orders WHERE item >= 0", sides=2, name="rest")
            times = (milliseconds(db, "link_suggest", model, list(range(100))) for model in ("all", "rest"))
            print_row(
                f"{users:,}", f"{20 * users:,}", f"{seconds:.1f}", f"{peak:.2f}", *(f"{time:.2f}" for time in times)
            )
