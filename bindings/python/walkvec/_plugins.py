from __future__ import annotations

import sqlite3
import warnings

import walkvec


def load_or_warn(connection: sqlite3.Connection) -> bool:
    """A plugin that raised would break every use of its host, not only those of walkvec."""
    try:
        walkvec.load(connection)
    # A connection of another SQLite binding, such as pysqlite3, raises that binding's errors.
    except (sqlite3.Error, getattr(connection, "Error", sqlite3.Error)) as error:
        warnings.warn(f"walkvec is not loaded: {error}", stacklevel=1)
        return False
    return True
