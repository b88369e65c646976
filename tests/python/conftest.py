"""These tests use the installed walkvec package, the system's sqlite3 shell and other programs."""

import sqlite3
import subprocess
from pathlib import Path

import pytest

import walkvec

ROOT = Path(__file__).resolve().parents[2]


class Db:
    def __init__(self, path, *fixtures):
        self.path, self.store = path, Path(f"{path}.walkvec")
        self.connection = sqlite3.connect(path, isolation_level=None)
        walkvec.load(self.connection)
        for name in fixtures:
            self.connection.executescript((ROOT / "fixtures" / f"{name}.sql").read_text())

    def rows(self, sql, *arguments):
        return self.connection.execute(sql, arguments).fetchall()

    def get(self, sql, *arguments):
        return self.rows(sql, *arguments)[0][0]

    def command(self, *statements):
        """The stock shell, with the library loaded."""
        return ["sqlite3", "-bail", str(self.path), f".load {walkvec.loadable_path()}", *statements]

    def shell(self, *statements, **keywords):
        return subprocess.run(self.command(*statements), capture_output=True, text=True, timeout=300, **keywords)

    def leftovers(self):
        return sorted(path.name for path in self.store.glob(".tmp-*"))


@pytest.fixture
def db(tmp_path):
    """Every fixture's tables, and the model `club`."""
    db = Db(tmp_path / "test.db", "karate", "les_miserables", "countries", "molecules", "shop")
    db.get("""SELECT node2vec_train('friendships', '{name: "club"}')""")
    return db
