"""Graph embeddings inside SQLite. Call `walkvec.load(connection)`, then use the SQL functions."""

from __future__ import annotations

import json
import sqlite3
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy
    import pandas
    from numpy.typing import NDArray

__all__ = ["load", "loadable_path", "to_numpy", "to_pandas"]


def loadable_path() -> str:
    """The path of the library, for any client that loads SQLite extensions."""
    suffix = {"darwin": "dylib", "win32": "dll"}.get(sys.platform, "so")
    return str(Path(__file__).with_name(f"libwalkvec.{suffix}"))


def load(connection: sqlite3.Connection) -> None:
    """Adds walkvec's functions to a connection. Ctrl-C then stops its long work."""
    if not hasattr(connection, "enable_load_extension"):
        raise sqlite3.NotSupportedError(
            f"this Python ({sys.executable}) was built without SQLite extension loading, which walkvec needs. "
            "Use the Python of your Linux distribution, Homebrew, conda or uv, or rebuild it with "
            "PYTHON_CONFIGURE_OPTS=--enable-loadable-sqlite-extensions. "
            "The `walkvec` command runs the same SQL without Python."
        )
    connection.enable_load_extension(True)
    try:
        connection.load_extension(loadable_path())
    finally:
        connection.enable_load_extension(False)
    # Python handles a signal only while Python code runs, and long work calls this often.
    connection.create_function("walkvec_poll", 0, lambda: None)


def to_numpy(connection: sqlite3.Connection, model: str, **options: str) -> tuple[list[Any], NDArray[numpy.float32]]:
    """A model's keys, and a matrix with a row for each. The options are those of `model_vectors`."""
    import numpy

    cursor = connection.cursor()
    cursor.row_factory = None
    keys, floats = [], bytearray()
    for key, embedding in cursor.execute(
        "SELECT key, embedding FROM model_vectors(?, ?)", (model, json.dumps(options))
    ):
        keys.append(key)
        floats += embedding
    return keys, numpy.frombuffer(floats, dtype="<f4").reshape(len(keys), -1 if keys else 0)


def to_pandas(connection: sqlite3.Connection, model: str, **options: str) -> pandas.DataFrame:
    """A model's vectors, indexed by key."""
    import pandas

    keys, matrix = to_numpy(connection, model, **options)
    return pandas.DataFrame(matrix, index=pandas.Index(keys, name="key"))
