"""Crashes, races and full disks lose nothing, and leave the host running."""

import contextlib
import fcntl
import os
import pty
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

import walkvec
from conftest import ROOT

ENDLESS = "SELECT node2vec_train('friendships', '{walks: 1000000, epochs: 1000}')"


def assert_intact(db):
    assert db.rows("SELECT count(*) = total(model_verify(id)), max(name = 'club') FROM model_list") == [(1, 1)]


def limited(which, amount):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(which, (amount, amount))

    return limit


def test_kill_9_at_200_points(db):
    def train(seed):
        options = f'{{name: "moving", dim: 4096, walks: 1, length: 8, seed: {seed}}}'
        return f"SELECT node2vec_train('friendships', '{options}')"

    club, points, crashed_midway = db.get("SELECT model_vector('club', 1)"), random.Random(0), 0
    db.get(train(0))
    for point in range(200):
        child = subprocess.Popen(
            db.command(*(train(100 * point + run) for run in range(1, 100))), stdout=subprocess.PIPE
        )
        time.sleep(points.uniform(0.002, 0.06))
        child.kill()
        child.communicate()
        crashed_midway += bool(db.leftovers())
        assert_intact(db)
        assert db.rows("SELECT model_vector('club', 1), model_verify('moving')") == [(club, 1)]
        db.rows("SELECT model_drop(id) FROM model_list WHERE name IS NULL")
    db.get(train(0))
    assert crashed_midway > 0 and not db.leftovers()


@pytest.mark.parametrize("room", [0, 100, 20_000, 200_000])
def test_a_write_that_fails_changes_nothing(db, room):
    result = db.shell(
        """SELECT node2vec_train('friendships', '{name: "club", dim: 2048}')""",
        preexec_fn=limited(resource.RLIMIT_FSIZE, room),
    )
    assert result.returncode == 1 and "File too large" in result.stderr
    assert db.rows("SELECT name, dim FROM model_list") == [("club", 128)] and not db.leftovers()


def test_a_full_disk(db, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128k", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk")
    try:
        shutil.copytree(db.store, disk / "store")
        environment = {**os.environ, "WALKVEC_STORE": str(disk / "store")}
        result = db.shell("""SELECT node2vec_train('friendships', '{name: "club", dim: 2048}')""", env=environment)
        assert "No space left" in result.stderr
        with contextlib.suppress(OSError):
            (disk / "filler").write_bytes(bytes(2**17))
        assert (
            db.shell("SELECT dim, model_verify(name), model_drop(name) FROM model_list", env=environment).stdout
            == "128|1|1\n"
        )
    finally:
        subprocess.run(["umount", disk], check=True)


def in_child(work):
    """Whether `work` returns true in a forked child."""
    if (child := os.fork()) == 0:
        try:
            signal.alarm(60)
            os._exit(0 if work() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


def test_an_unwritable_store_can_be_read_and_refuses_training_at_once(db):
    def work():
        os.chdir(db.store.parent)
        os.environ["WALKVEC_STORE"] = "/proc/self/cwd/" + db.store.name
        if os.geteuid() == 0:
            os.setuid(65534)
        with pytest.raises(sqlite3.OperationalError, match="cannot write to the store.*Permission denied"):
            db.get(ENDLESS)
        return db.get("SELECT count(*) FROM model_nearest('club', 1)") == 10

    db.store.parent.chmod(0o755)
    db.store.chmod(0o555)
    assert in_child(work)
    db.store.chmod(0o755)


def test_a_child_forked_after_training_trains_and_leaves_its_parents_store():
    connection = sqlite3.connect(":memory:")
    walkvec.load(connection)
    train = "SELECT model_verify(node2vec_train('SELECT 1, 2', json_object('seed', ?)))"
    connection.execute(train, (1,)).fetchall()
    assert in_child(lambda: connection.execute(train, (2,)).fetchall() == [(1,)] and not connection.close())
    assert connection.execute("SELECT total(model_verify(id)) FROM model_list").fetchall() == [(2,)]


def test_eight_processes_train_read_and_drop_at_once(db):
    def train(name, seed):
        return f"""SELECT node2vec_train('friendships', '{{name: "{name}", walks: 1, seed: {seed}}}');\n"""

    same = "".join(train(f"same {seed}", seed) for seed in range(100, 125))
    read = (
        "SELECT count(*) FROM model_nearest('shared', 1, '{exclude_known: true}'); SELECT 10 FROM model_list LIMIT 1;\n"
        * 300
    )
    drop = (
        train("doomed", 99) + "SELECT model_drop('doomed'); SELECT count(*) FROM model_nearest('doomed', 1);\n"
    ) * 25
    scripts = [same, same, read, drop, drop] + [
        "".join(train("shared", first + seed) for seed in range(25)) for first in (200, 300, 400)
    ]
    db.get(train("shared", 1))
    children = []
    for number, script in enumerate(scripts):
        (path := db.store.parent / f"{number}.sql").write_text(script)
        children.append(
            subprocess.Popen(
                db.command(".bail off", f".read {path}"), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            )
        )
    outputs = [child.communicate() for child in children]
    assert all(child.returncode >= 0 for child in children)
    assert all("unknown model" in line for _, errors in outputs[3:5] for line in errors.splitlines())
    assert [errors for _, errors in outputs[:3] + outputs[5:]] == [""] * 6
    assert outputs[0][0] == outputs[1][0] and set(outputs[2][0].split()) == {"10"}
    assert db.get("SELECT id FROM model_list WHERE name = 'shared'") in [
        output.split()[-1] for output, _ in outputs[5:]
    ]
    assert db.rows("SELECT count(*), total(name LIKE 'same%') FROM model_list") == [(102, 25)]
    assert_intact(db)


FLOCK_AS_ON_NFS = """
#include <fcntl.h>
#include <sys/file.h>
int flock(int file, int operation) {
    struct flock whole = {.l_type = operation & LOCK_UN ? F_UNLCK : F_WRLCK};
    return fcntl(file, F_SETLK, &whole);
}
"""


def test_locks_that_need_a_writable_file_serve(db, tmp_path):
    shim = tmp_path / "nfs.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim], input=FLOCK_AS_ON_NFS, text=True, check=True)
    result = db.shell(
        """SELECT model_verify(node2vec_train('scenes', '{name: "novel"}')), model_drop('club')""",
        env={**os.environ, "LD_PRELOAD": str(shim)},
    )
    assert (result.stdout, result.stderr) == ("1|1\n", "")


def test_files_are_open_only_during_a_statement_and_few_at_a_time(db):
    db.rows(
        "SELECT model_import('SELECT 1, json_array(' || rowid || ')', json_object('name', 'm' || rowid)) FROM orders"
    )
    every = "SELECT count(model_vector(name, 1)) FROM model_list"
    assert db.shell(every, preexec_fn=limited(resource.RLIMIT_NOFILE, 64)).stdout == "181\n"
    db.get(every)
    assert not [file for file in Path("/proc/self/fd").iterdir() if db.store in file.resolve().parents]


def test_a_limit_on_data_does_not_count_reserved_addresses(db):
    train = "node2vec_train('SELECT value, value + 1 FROM generate_series(1, 100000)', '{walks: 1, threads: 16}')"
    assert db.shell(f"SELECT length({train})", preexec_fn=limited(resource.RLIMIT_DATA, 2**29)).stdout == "64\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_store_that_root_makes_belongs_to_the_databases_owner(db):
    shutil.rmtree(db.store)
    os.chown(db.path, 65534, 65534)
    db.get("""SELECT node2vec_train('scenes', '{name: "novel"}')""")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in [db.store, *db.store.rglob("*")]} == {(65534, 65534)}


def test_waiting_for_the_lock_honours_the_timeout(db):
    with open(db.store / ".lock") as lock, pytest.raises(sqlite3.OperationalError, match="timeout"):
        fcntl.flock(lock, fcntl.LOCK_EX)
        db.get("SELECT model_drop('club', '{timeout: 0.1}')")
    assert_intact(db)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT node2vec_train('friendships', '{dim: 1e9}')", "`dim`"),
        ("SELECT node2vec_train('friendships', '{walks: 1e12}')", "`walks`"),
        ("SELECT * FROM model_nearest('club', 1, '{k: 1e18}')", "`k`"),
        ("SELECT node2vec_train('SELECT value, value + 1 FROM generate_series(1, 1e5)', '{dim: 16384}')", "of memory"),
        ("SELECT transe_train('SELECT value, 1, 2 FROM generate_series(1, 1e5)', '{dim: 16384}')", "of memory"),
        (
            "SELECT anon_walk_train('SELECT value AS graph, 1, 2 FROM generate_series(1, 999)', '{length: 12}')",
            "of memory",
        ),
        ("SELECT node2vec_train('SELECT value, value + 1 FROM generate_series(1, 1e15)')", "of memory"),
        ("SELECT node2vec_train('SELECT hex(randomblob(99)), value FROM generate_series(1, 1e15)')", "of memory"),
        ("SELECT node2vec_train('SELECT NULL, value FROM generate_series(1, 1e15)')", "of memory"),
        ("SELECT model_import('SELECT value, zeroblob(4e6) FROM generate_series(1, 1e15)')", "of memory"),
    ],
)
def test_absurd_work_is_refused_under_a_memory_cap(db, sql, cause):
    result = db.shell(
        sql.replace("1e15", "1000000000000000").replace("1e5", "100000"), preexec_fn=limited(resource.RLIMIT_AS, 2**30)
    )
    assert result.returncode == 1 and cause in result.stderr


@pytest.mark.parametrize(("edges", "options"), [(200_000, "dim: 128"), (3_000_000, "dim: 16, q: 2")])
def test_train_bytes_is_near_the_measured_peak(db, edges, options):
    def peak(sql):
        return int(db.shell(sql, ".system grep VmHWM /proc/$PPID/status").stdout.split("VmHWM:")[1].split()[0]) * 1024

    source = f"SELECT value % 200003, value * value % 199999 FROM generate_series(1, {edges})"
    call = f"('{source}', '{{walks: 1, length: 4, threads: 2, {options}}}')"
    promised = int(db.shell(f"SELECT train_bytes FROM graph_stats{call}").stdout)
    assert promised == pytest.approx(peak(f"SELECT node2vec_train{call}") - peak("SELECT 1"), rel=0.25)


def test_ctrl_c_stops_the_shell_and_clears_the_progress_bar(db):
    terminal, its_end = pty.openpty()
    child = subprocess.Popen(db.command(ENDLESS), stderr=its_end)
    shown = b""
    while b"%" not in shown:
        shown += os.read(terminal, 1000)
    child.send_signal(signal.SIGINT)
    assert child.wait(60) > 0 and b"node2vec_train [" in shown and b" \rError" in os.read(terminal, 1000)
    assert db.get("SELECT count(*) FROM model_list") == 1 and not db.leftovers()


def test_ctrl_c_stops_python_and_progress_can_be_forced(db):
    sql = ENDLESS.replace("{", "{progress: true, ")
    script = f"import sqlite3, walkvec; c = sqlite3.connect('{db.path}'); walkvec.load(c); c.execute({sql!r})"
    child = subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE)
    assert child.stderr.read(17) == b"\rnode2vec_train ["
    child.send_signal(signal.SIGINT)
    assert b"interrupted" in child.communicate(timeout=60)[1]


def test_walkvec_write_lets_a_read_only_connection_train(db):
    statements = ("PRAGMA query_only = 1", "SELECT length(node2vec_train('scenes'))")
    assert "WALKVEC_WRITE=1" in db.shell(*statements).stderr
    assert db.shell(*statements, env={**os.environ, "WALKVEC_WRITE": "1"}).stdout == "64\n"


def test_every_instruction_set_gives_the_same_bits(db, tmp_path):
    def models(level):
        environment = {**os.environ, "WALKVEC_SIMD": level, "WALKVEC_STORE": str(tmp_path / level)}
        wide = [
            f"SELECT {method}_train('facts', '{{dim: 96, epochs: 30}}')"
            for method in ("transe", "rotate", "complex", "kg")
        ]
        summary = (
            "SELECT id, stats, hex(sha3(group_concat(hex(embedding)))) FROM model_list, model_vectors(id) GROUP BY id"
        )
        return db.shell(
            f".read {ROOT}/fixtures/store-v1.sql",
            "SELECT node2vec_train('scenes'), multihop_train('scenes'), role_train('scenes')",
            "SELECT link_train('scenes', '{name: \"links\"}')",
            "SELECT * FROM link_suggest('links', 'Javert')",
            "SELECT node_train('scenes', '{features: \"SELECT src, substr(dst, 1, 2) AS feature FROM scenes\"}')",
            *wide,
            summary,
            env=environment,
            check=True,
        ).stdout

    assert models("best") == models("avx2") == models("portable")
