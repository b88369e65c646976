"""Other programs read what walkvec writes, and agree with its analysis."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import gensim
import numpy
import pyarrow.ipc
import pyarrow.parquet
import pytest
import sqlite_vec

import read_by_name
import walkvec
from conftest import ROOT


@pytest.mark.parametrize("source", ["friendships", "scenes", "SELECT CAST(src AS BLOB), CAST(dst AS BLOB) FROM scenes"])
def test_parquet_readers_get_the_vectors_that_sql_returns(db, source):
    db.get("""SELECT node2vec_train(?, '{name: "it''s", dim: 5000, walks: 1}')""", source)
    keys, matrix = walkvec.to_numpy(db.connection, "it's")
    arrow = pyarrow.parquet.read_table(db.get("SELECT model_path(?)", "it's"))
    assert arrow.schema.field("embedding").type.list_size == 5000
    exported = pyarrow.ipc.open_file(db.get("SELECT model_export(?, 'arrow')", "it's")).read_all()
    for rows in (
        [tuple(row.values()) for row in arrow.to_pylist()],
        [tuple(row.values()) for row in exported.to_pylist()],
        read_by_name.with_duckdb(db.store, "it's").fetchall(),
        read_by_name.with_polars(db.store, "it's").rows(),
    ):
        assert [row[0] for row in rows] == keys
        assert numpy.array_equal([row[1] for row in rows], matrix)


def test_gensim_loads_the_word2vec_export(db):
    model = db.get("SELECT node2vec_train('scenes')")
    words = gensim.models.KeyedVectors.load_word2vec_format(db.get("SELECT model_export(?, 'word2vec')", model))
    frame = walkvec.to_pandas(db.connection, model)
    assert words.index_to_key == list(frame.index) and numpy.array_equal(words.vectors, frame.to_numpy())


def test_transe_score_follows_from_the_parquet_files(db):
    folder = db.store / db.get("""SELECT transe_train('facts', '{name: "kg"}')""")
    entity, relation = (
        pyarrow.parquet.read_table(folder / f"{part}.parquet").to_pandas().set_index("key").embedding
        for part in ("embeddings", "relations")
    )
    for h, r, t, score in db.rows("SELECT *, transe_score('kg', head, relation, tail) FROM facts"):
        assert score == pytest.approx(-numpy.abs(entity[h] + relation[r] - entity[t]).sum(), rel=1e-5)


def test_sqlite_vec_takes_the_vectors(db):
    result = db.shell(f".load {sqlite_vec.loadable_path()}", f".read {ROOT}/sql/sqlite_vec.sql")
    theirs = [int(line.split("|")[0]) for line in result.stdout.splitlines()[1:]]
    assert theirs == [0] + [key for (key,) in db.rows("SELECT key FROM model_nearest('club', 0, '{k: 5}')")], (
        result.stderr
    )


def test_the_newest_sqlite_gives_the_same_model(db):
    script = f"""import apsw, walkvec
connection = apsw.Connection(':memory:')
connection.enable_load_extension(True)
connection.load_extension(walkvec.loadable_path())
for name in ('fixtures/karate.sql', 'sql/karate.sql', 'sql/nightly_refresh.sql'):
    print(connection.execute(open('{ROOT}/' + name).read()).fetchall())"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert db.get("SELECT id FROM model_list") in printed and "('kept', 34, 0.0)" in printed


def test_a_plot_is_xml_with_every_key_and_a_legend(db):
    svg = ElementTree.fromstring(db.get("""SELECT model_plot('club', '{labels: "members"}')"""))
    texts = [re.sub(r"\s+", " ", node.text).strip() for node in svg.iter("{http://www.w3.org/2000/svg}text")]
    assert set(map(str, range(34))) | {"Mr. Hi (17)", "Officer (17)"} <= set(texts)
