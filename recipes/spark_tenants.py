"""Trains one node2vec model for each tenant on Spark, into a store that every executor can reach.

Each executor needs the walkvec wheel. A model's id is the hash of its input, so a task that Spark
retries finds its model, or makes the same one, and the store gets no duplicate.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from pyspark.sql import DataFrame, functions

import walkvec


def train_one(store: str, tenant: Any, edges: Iterable[tuple[Any, Any]], options: dict[str, Any]) -> tuple[Any, str]:
    """Runs on an executor, and returns the tenant with its model's id."""
    os.environ["WALKVEC_STORE"] = store
    with closing(sqlite3.connect(":memory:")) as connection:
        walkvec.load(connection)
        connection.execute("CREATE TABLE edges (src, dst)")
        connection.executemany("INSERT INTO edges VALUES (?, ?)", edges)
        # Spark gives a task one core, unless spark.task.cpus says otherwise.
        settings = json.dumps({"name": f"tenant {tenant}", "threads": 1, **options})
        return tenant, connection.execute("SELECT node2vec_train('edges', ?)", (settings,)).fetchone()[0]


def train_tenants(edges: DataFrame, store: str, **options: Any) -> DataFrame:
    """From `(tenant, src, dst)` to `(tenant, model, key, embedding)`."""
    graphs = edges.rdd.map(lambda edge: (edge.tenant, (edge.src, edge.dst))).groupByKey()
    models = graphs.map(lambda graph: train_one(store, graph[0], graph[1], options)).collect()

    spark = edges.sparkSession
    vectors = spark.read.parquet(*{f"{store}/{model}/embeddings.parquet" for _, model in models})
    folder = functions.regexp_extract("_metadata.file_path", r"([0-9a-f]{64})/embeddings", 1)
    tenants = spark.createDataFrame(models, ["tenant", "model"])
    return tenants.join(vectors.withColumn("model", folder), "model").select("tenant", "model", "key", "embedding")
