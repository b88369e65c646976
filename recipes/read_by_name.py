"""Reads a model by its name in DuckDB and in Polars, without walkvec."""

from __future__ import annotations

import json
from pathlib import Path

import duckdb
import polars


def with_duckdb(store: Path, name: str) -> duckdb.DuckDBPyRelation:
    connection = duckdb.connect()
    connection.execute(
        """SET VARIABLE model = (
               SELECT $store || '/' || (names.value ->> '$') || '/embeddings.parquet'
               FROM read_text($store || '/names.json'), json_each(content) AS names
               WHERE names.key = $name)""",
        {"store": str(store), "name": name},
    )
    return connection.sql("SELECT key, embedding FROM read_parquet(getvariable('model'))")


def with_polars(store: Path, name: str) -> polars.DataFrame:
    model = json.loads((store / "names.json").read_bytes())[name]
    return polars.read_parquet(store / model / "embeddings.parquet")
