"""Generated graphs, which nothing was tuned on. Each is the columns of a query over the row number `i`."""

from __future__ import annotations

from common import Database

UNIFORM = "(abs(random() >> 11) / 4503599627370496.0)"
SHAPES = {
    "power law": "i % {nodes} AS src, {popular} AS dst",
    "grid": "i / 10 AS src, i / 10 + iif(i % 2, 1, CAST(sqrt({nodes}) AS INT)) AS dst",
    "two-sided": "i % {nodes} AS src, -1 - {popular} / 20 AS dst",
    "weighted": f"i % {{nodes}} AS src, {{popular}} AS dst, {UNIFORM} AS weight",
    "long text keys": "printf('person/%060d', i % {nodes}) AS src, printf('person/%060d', {popular}) AS dst",
}
TRIPLES = f"i % {{nodes}} AS head, CAST(500 * pow({UNIFORM}, 2) AS INT) AS relation, {{popular}} AS tail"


def generate(db: Database, table: str, columns: str, nodes: int, rows: int) -> None:
    """`{popular}` draws a node so that the degrees follow a power law of exponent 2.5, scattered over the ids."""
    columns = columns.format(nodes=nodes, popular=f"(CAST({nodes} * pow({UNIFORM}, 3) AS INT) * 1000003 % {nodes})")
    db.rows("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {rows})"
    db.rows(f"CREATE TABLE {table} AS {numbers} SELECT {columns} FROM n")
