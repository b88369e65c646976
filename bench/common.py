"""What every benchmark shares: datasets as tables, the loaded library, timing, and tables of results."""

from __future__ import annotations

import csv
import gzip
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import apsw
import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = os.environ.get("WALKVEC_LIBRARY", str(ROOT / "target" / "release" / "libwalkvec"))
THREADS = int(os.environ.get("BENCH_THREADS", "2"))

T = TypeVar("T")
Vectors = dict[Any, NDArray[np.float32]]


def read_csv(path: Path) -> tuple[list[str], list[list[str]]]:
    with gzip.open(path, "rt", newline="") as file:
        header, *rows = csv.reader(file)
    return header, rows


def timed(work: Callable[..., T], *arguments: Any, **keywords: Any) -> tuple[float, T]:
    start = time.perf_counter()
    result = work(*arguments, **keywords)
    return time.perf_counter() - start, result


def best_of(runs: int, work: Callable[..., object], *arguments: Any) -> float:
    return min(timed(work, *arguments)[0] for _ in range(runs))


def options(**values: object) -> str:
    return json.dumps({"threads": THREADS, "progress": False, **values})


class Database:
    """A database file with walkvec loaded."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.connection = apsw.Connection(str(path))
        self.connection.enable_load_extension(True)
        self.connection.load_extension(LIBRARY)

    def rows(self, sql: str, *arguments: Any) -> list[Any]:
        return self.connection.execute(sql, arguments).fetchall()

    def value(self, sql: str, *arguments: Any) -> Any:
        return self.rows(sql, *arguments)[0][0]

    def create(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]], kind: str = "NUMERIC") -> None:
        with self.connection:
            self.rows(f"CREATE TABLE {table} ({', '.join(f'{name} {kind}' for name in columns)})")
            self.connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)

    def load(self, table: str, path: Path, kind: str = "NUMERIC") -> None:
        self.create(table, *read_csv(path), kind)

    def train(self, function: str, source: str, **values: object) -> tuple[float, str]:
        """Seconds from table to published file, and the model's id."""
        return timed(lambda: self.value(f"SELECT {function}(?, ?)", source, options(**values)))

    def vectors(self, model: str, **values: object) -> Vectors:
        rows = self.rows("SELECT key, embedding FROM model_vectors(?, ?)", model, json.dumps(values))
        return {key: np.frombuffer(blob, dtype="<f4") for key, blob in rows}


@contextmanager
def database() -> Iterator[Database]:
    with tempfile.TemporaryDirectory() as folder:
        yield Database(Path(folder) / "bench.db")


def in_shell(path: Path, sql: str, **environment: str) -> str:
    command = ["sqlite3", "-bail", str(path), f".load {LIBRARY}", sql]
    return subprocess.check_output(command, text=True, env={**os.environ, **environment})


def node2vec_in_shell(path: Path, table: str, runs: int, settings: dict[str, object], **environment: str) -> float:
    """The median seconds of `runs` trainings, each with a seed and a shell of its own."""
    calls = (f"SELECT node2vec_train('{table}', '{options(seed=seed, **settings)}')" for seed in range(runs))
    return statistics.median(timed(in_shell, path, sql, **environment)[0] for sql in calls)


def in_command(path: Path, sql: str) -> str:
    return subprocess.check_output([ROOT / "target" / "release" / "walkvec", path, sql], text=True)


def run_example(package: str, name: str, *arguments: object, text: str = "") -> str:
    command = ["cargo", "run", "--quiet", "--release", "--package", package, "--example", name, *map(str, arguments)]
    return subprocess.check_output(command, cwd=ROOT, input=text, text=True)


def print_row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def time_and_peak(path: Path, sql: str) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a shell that runs `sql`."""
    # A child's own count starts at this process's size, so the shell reads its peak from Linux.
    command = ["sqlite3", "-bail", str(path), f".load {LIBRARY}", sql, ".shell grep VmHWM /proc/$PPID/status"]
    seconds, output = timed(subprocess.check_output, command, text=True)
    return seconds, int(output.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
