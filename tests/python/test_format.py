"""A reader of stores that follows docs/format.md, and uses none of walkvec's code."""

import hashlib
import json
import re
import struct

import pyarrow
import pyarrow.parquet

from conftest import ROOT

TYPES = {"integer": b"\0", "text": b"\1", "blob": b"\2"}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def array(items, code):
    rows = [item if isinstance(item, tuple) else (item,) for item in items]
    return struct.pack("<Q", len(rows)) + b"".join(struct.pack("<" + code, *row) for row in rows)


def is_integer(key):
    return (
        isinstance(key, int)
        or isinstance(key, str)
        and re.fullmatch("0|-?[1-9][0-9]*", key)
        and -(2**63) <= int(key) < 2**63
    )


def keys_section(table):
    kind = {pyarrow.int64(): "integer", pyarrow.string(): "text", pyarrow.binary(): "blob"}[table["key"].type]
    keys = table["key"].to_pylist()
    integers = [int(key) for key in keys if is_integer(key)]
    others = [key.encode() if kind == "text" else key for key in keys[len(integers) :]]
    assert integers == sorted(integers) and others == sorted(others)
    return (
        TYPES[kind]
        + array(integers, "q")
        + struct.pack("<Q", len(others))
        + b"".join(array(key, "B") for key in others)
    )


def columns(table, *names):
    return zip(*(table[name].to_pylist() for name in names), strict=True)


def input_bytes(manifest, tables):
    """None where the store does not hold the input."""
    keys = keys_section(tables["embeddings.parquet"])
    if edges := tables.get("edges.parquet"):
        weights = edges["weight"].to_pylist() if "weight" in edges.column_names else []
        prefixes = b"".join(
            array(text.encode(), "B") + TYPES[kind] for text, kind in sorted(manifest["prefixes"].items())
        )
        return keys + array(columns(edges, "src_row", "dst_row"), "II") + array(weights, "d") + prefixes
    if triples := tables.get("triples.parquet"):
        return (
            keys
            + keys_section(tables["relations.parquet"])
            + array(columns(triples, "head_row", "relation_row", "tail_row"), "III")
        )
    if manifest["method"] == "import":
        return keys + b"".join(array(vector, "f") for vector in tables["embeddings.parquet"]["embedding"].to_pylist())
    return None


def model_id(manifest):
    def spelled(value):
        if isinstance(value, str):
            return f"text {value.encode().hex()}"
        return f"real {struct.pack('>d', value).hex()}" if isinstance(value, float) else json.dumps(value)

    lines = [
        "walkvec model",
        *(f"{field} {manifest[field] or 'none'}" for field in ("method", "revision", "input", "base")),
    ]
    lines += [f"{name} {spelled(value)}" for name, value in sorted(manifest["options"].items())]
    return sha256("".join(line + "\n" for line in lines).encode())


def check_store(store):
    """Checks every model, and returns how many inputs could be hashed again."""
    rehashed = 0
    for model in set(json.loads((store / "names.json").read_bytes()).values()):
        raw = (store / model / "manifest.json").read_bytes()
        manifest = json.loads(raw)
        assert manifest["format_version"] == 1 and sha256(raw[:-68]) == manifest["checksum"]
        assert model_id(manifest) == manifest["id"] == model
        for name, expected in manifest["files"].items():
            data = (store / model / name).read_bytes()
            assert expected == {
                "bytes": len(data),
                "blocks": [sha256(data[at : at + 2**18]) for at in range(0, len(data), 2**18)],
            }
        tables = {name: pyarrow.parquet.read_table(store / model / name) for name in manifest["files"]}
        if (data := input_bytes(manifest, tables)) is not None:
            assert sha256(data) == manifest["input"]
            rehashed += 1
    return rehashed


def test_the_kept_store_follows_the_specification():
    assert check_store(ROOT / "fixtures" / "store-v1") == 8


def test_a_new_store_follows_the_specification(db):
    db.connection.executescript((ROOT / "fixtures" / "store-v1.sql").read_text())
    mixed = "SELECT src - 5, iif(dst % 2, dst, ''é'' || dst) FROM friendships"
    db.get(f"""SELECT node2vec_train('{mixed}', '{{name: "mixed", dim: 9000, walks: 1}}')""")
    assert check_store(db.store) == 9
