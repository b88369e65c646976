from __future__ import annotations

import sqlite3

from sqlite_utils import hookimpl

from walkvec._plugins import load_or_warn


@hookimpl
def prepare_connection(conn: sqlite3.Connection) -> None:
    load_or_warn(conn)
