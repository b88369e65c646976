from __future__ import annotations

import sqlite3

from datasette import hookimpl

from walkvec._plugins import load_or_warn


@hookimpl
def prepare_connection(conn: sqlite3.Connection) -> None:
    # A visitor's SQL is top-level, and Datasette's in-memory database is writable.
    if load_or_warn(conn):
        conn.execute("SELECT walkvec_read_only()").fetchall()
