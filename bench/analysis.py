"""Link prediction, classification, clustering and search, beside scikit-learn, sqlite-vec and faiss."""

from __future__ import annotations

import json
import statistics
from pathlib import Path

import faiss
import numpy as np
import sqlite_vec
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from common import THREADS, best_of, database, options, print_header, print_row, timed
from node_quality import f1_scores, read_labels


def links(data: Path) -> None:
    print_header("Dataset", "Seconds", "Hadamard AUC", "Common neighbours")
    for name in ("ego-facebook", "ca-astroph"):
        with database() as db:
            db.load("edges", data / name / "edges.csv.gz")
            seconds, rows = timed(db.rows, "SELECT * FROM link_evaluate('edges', ?)", options())
            print_row(name, f"{seconds:.1f}", dict(rows)["hadamard"], dict(rows)["common_neighbours"])


CALIBRATION = """
WITH guesses AS (
    SELECT probability, (c.key, c.label) IN (SELECT * FROM truth) AS is_right
    FROM model_classify('m', 'SELECT * FROM truth WHERE key % 2') AS c WHERE rank = 1
), bins AS (SELECT total(probability - is_right) AS gap FROM guesses GROUP BY CAST(10 * probability AS INT))
SELECT avg(is_right), (SELECT count(*) FROM truth WHERE key % 2 = 0 GROUP BY label ORDER BY 1 DESC) * 1.0 / count(*),
    avg(probability), (SELECT total(abs(gap)) FROM bins) / count(*)
FROM guesses"""


def calibration(data: Path) -> None:
    """model_classify's first guess for the even keys, from the labels of the odd ones."""
    print_header("Dataset", "Right", "The commonest label", "Mean probability", "Calibration error")
    every_label = "SELECT node AS key, label FROM labels"
    tasks = [
        (name, "", every_label) for name in ("cora", "email-eu-core", "facebook-pages", "wikipedia-pos", "blogcatalog")
    ]
    one_label = "SELECT node AS key, max(label = 22) AS label FROM labels GROUP BY node"
    for name, remark, truth in [*tasks, ("blogcatalog", ", label 22 against the rest", one_label)]:
        with database() as db:
            for table in ("edges", "labels"):
                db.load(table, data / name / f"{table}.csv.gz")
            db.train("node2vec_train", "edges", name="m")
            db.rows(f"CREATE TABLE truth AS {truth}")
            print_row(name + remark, *db.rows(CALIBRATION)[0])


def inertia_of(model: KMeans, matrix: NDArray[np.float32]) -> float:
    return float(model.fit(matrix).inertia_)


def compare_with_sklearn(dataset: Path) -> None:
    with database() as db:
        for table in ("edges", "labels"):
            db.load(table, dataset / f"{table}.csv.gz")
        vectors = db.vectors(db.train("node2vec_train", "edges", name="m")[1])
        read_labels(dataset)
        ours, [scores] = timed(
            lambda: db.rows("SELECT micro_f1, macro_f1 FROM model_evaluate('m', 'labels', ?)", options())
        )
        theirs, their_scores = timed(f1_scores, vectors, dataset)
        # NumPy's and SciPy's thread pools can fight over the cores, so one thread may be faster.
        with threadpool_limits(1):
            theirs = min(theirs, timed(f1_scores, vectors, dataset)[0])
        print_row(
            dataset.name,
            "F1 of 5 splits",
            ours,
            theirs,
            f"{theirs / ours:.1f}",
            *("{:.3f} / {:.3f}".format(*f1) for f1 in (scores, their_scores)),
        )
        matrix = np.stack(list(vectors.values()))
        for k in (10, 100):
            sql = "SELECT total(distance * distance) FROM model_cluster('m', ?)"
            runs = [timed(db.value, sql, options(k=k, seed=seed)) for seed in range(5)]
            their_runs = [timed(inertia_of, KMeans(k, random_state=seed), matrix) for seed in range(5)]
            (ours, inertia), (theirs, their_inertia) = (
                map(statistics.median, zip(*found, strict=True)) for found in (runs, their_runs)
            )
            print_row(
                dataset.name,
                f"Inertia, k = {k}",
                ours,
                theirs,
                f"{theirs / ours:.1f}",
                f"{inertia:.0f}",
                f"{their_inertia:.0f}",
            )


def beside_sklearn(data: Path) -> None:
    print_header("Dataset", "Task", "walkvec s", "scikit-learn s", "Ratio", "walkvec", "scikit-learn")
    for name in ("blogcatalog", "facebook-pages"):
        compare_with_sklearn(data / name)


def search(data: Path) -> None:
    faiss.omp_set_num_threads(THREADS)
    with database() as db:
        db.load("edges", data / "cnr-2000" / "edges.csv.gz")
        matrix = np.stack(list(db.vectors(db.train("node2vec_train", "edges", name="m", walks=1)[1]).values()))
        db.connection.load_extension(sqlite_vec.loadable_path())
        db.rows("PRAGMA cache_size = -1000000; PRAGMA mmap_size = 1000000000")
        db.rows("CREATE VIRTUAL TABLE peer USING vec0(embedding FLOAT[128])")
        db.rows("INSERT INTO peer (rowid, embedding) SELECT * FROM model_vectors('m')")
        keys = np.random.default_rng(0).choice(len(matrix), 10_000, replace=False)

        def each(sql: str) -> float:
            return 1000 * statistics.median(timed(db.rows, sql, matrix[key].tobytes())[0] for key in keys[:21])

        ours = each(f"SELECT key FROM model_search('m', ?, '{options(metric='l2')}')")
        theirs = each("SELECT rowid FROM peer WHERE embedding MATCH ? AND k = 10")
        print_header("Top 10 of 325,557", "walkvec", "Peer", "Ratio")
        print_row("One query, ms, beside sqlite-vec", f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}")

        index = faiss.IndexFlatIP(128)
        faiss.normalize_L2(matrix)
        index.add(matrix)
        ours = best_of(
            1, lambda: db.rows("SELECT * FROM model_nearest_each('m', ?, ?)", json.dumps(keys.tolist()), options())
        )
        theirs = best_of(1, lambda: index.search(matrix[keys], 11))
        print_row("10,000 keys, s, beside faiss", f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}")
