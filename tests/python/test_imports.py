"""Files as people save them, loaded with the shell's `.import`, give the clean model or name the cause."""

import datetime
import subprocess

import pyarrow.parquet
import pytest

from conftest import ROOT, Db

TABLES = {
    "node2vec_train": [("src", "dst", "weight"), ("ann", "bob", "0.5"), ("bob", "cy", "2"), ("cy", "ann", "1.25")],
    "transe_train": [
        ("head", "relation", "tail"),
        ("ann", "likes", "bob"),
        ("bob", "likes", "cy"),
        ("cy", "pays", "ann"),
    ],
}


def lines(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


# Each variant: the file, the separator that the user sets, and the cause to be named, if any.
VARIANTS = {
    "byte-order mark": (lambda rows: "\ufeff" + lines(rows), ",", None),
    "CRLF": (lambda rows: lines(rows, end="\r\n"), ",", None),
    "tabs": (lambda rows: lines(rows, "\t"), r"\t", None),
    "quotes": (lambda rows: lines([[f'"{cell}"' for cell in row] for row in rows]), ",", None),
    "header in capitals, with spaces": (
        lambda rows: lines([[f" {name.upper()} " for name in rows[0]], *rows[1:]]),
        ",",
        None,
    ),
    "empty rows": (lambda rows: lines(rows, end="\n\n,,\n"), ",", None),
    "semicolons, unannounced": (lambda rows: lines(rows, ";"), ",", "separator"),
    "spaces after commas": (lambda rows: lines(rows, ", "), ",", "outer spaces"),
    "a title": (lambda rows: "Export\n" + lines(rows), ",", "title"),
    "a spreadsheet's title": (lambda rows: "Export,,\n" + lines(rows), ",", "header"),
    "two files joined": (lambda rows: lines(rows) * 2, ",", "header"),
    "no header": (lambda rows: lines(rows[1:]), ",", "header"),
}


def train(folder, function, text, separator=","):
    folder.mkdir()
    (folder / "data.csv").write_bytes(text.encode())
    return Db(folder / "test.db").shell(
        ".mode csv",
        f".separator {separator} \\n",
        f".import {folder}/data.csv data",
        f"SELECT {function}('data', '{{dim: 4}}')",
    )


@pytest.mark.parametrize("function", TABLES)
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_is_clean_or_refused(tmp_path, function, variant):
    write, separator, cause = VARIANTS[variant]
    result = train(tmp_path / "variant", function, write(TABLES[function]), separator)
    if cause:
        assert result.returncode == 1 and cause in result.stderr.splitlines()[-1]
    else:
        assert (
            result.returncode == 0
            and result.stdout == train(tmp_path / "clean", function, lines(TABLES[function])).stdout
        )


def test_decimal_commas_are_refused(tmp_path):
    result = train(tmp_path / "variant", "node2vec_train", lines(TABLES["node2vec_train"], ";").replace(".", ","), ";")
    assert all(part in result.stderr for part in ("row 1", "'0,5'", "decimal point"))


@pytest.mark.parametrize("compression", ["snappy", "zstd", "gzip", "lz4", "brotli"])
def test_the_command_imports_parquet(db, tmp_path, compression):
    columns = {
        "key": [2**62 + 1, None],
        "name": pyarrow.array(["007", "é"]).dictionary_encode(),
        "day": [datetime.date(2026, 3, 1)] * 2,
        "embedding": [[1.5, -2.0], [0.0, 1.0]],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "t.parquet", compression=compression)
    command = ["cargo", "run", "--quiet", "--release", "--", "import", db.path, "t", tmp_path / "t.parquet"]
    subprocess.run(command, cwd=ROOT, check=True)
    assert db.rows("SELECT key, name, day, emb_json(embedding) FROM t") == [
        (2**62 + 1, "007", "2026-03-01", "[1.5,-2.0]"),
        (None, "é", "2026-03-01", "[0.0,1.0]"),
    ]
    again = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "already exists" in again.stderr and db.get("SELECT count(*) FROM t") == 2
