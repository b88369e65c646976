"""`kg_train` and `kg_audit`, with their default options."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from common import Database, best_of, database, options, print_header, print_row, read_csv, time_and_peak, timed
from generated import TRIPLES, generate
from knowledge import splits

# Each test question's first answer, which is right if it is any held-out fact.
FIRST_ANSWERS = """
WITH held AS (SELECT * FROM test UNION SELECT * FROM valid)
SELECT probability, (head, relation, key) IN held
FROM (SELECT DISTINCT head, relation FROM test), kg_tails(?1, head, relation, '{k: 1}')
UNION ALL SELECT probability, (key, relation, tail) IN held
FROM (SELECT DISTINCT relation, tail FROM test), kg_heads(?1, relation, tail, '{k: 1}')"""


def calibration_error(db: Database, model: str) -> float:
    """Over ten bins of the probability."""
    probability, is_right = np.array(db.rows(FIRST_ANSWERS, model)).T
    return float(np.abs(np.bincount((10 * probability).astype(int), probability - is_right)).sum() / len(is_right))


def verified_accuracy(db: Database, model: str, dataset: Path) -> float:
    """On the verified true and false test triples, at the one threshold that is best on the validation ones."""

    def scores(split: str) -> tuple[np.typing.NDArray[np.float64], ...]:
        db.load(f"{split}_negatives", dataset / f"{split}_negatives.csv.gz", "TEXT")
        sql = "SELECT ifnull(kg_score(?, head, relation, tail), -1e9) FROM "
        return tuple(np.ravel(db.rows(sql + table, model)) for table in (split, f"{split}_negatives"))

    def accuracy(threshold: float, true: np.typing.NDArray[np.float64], false: np.typing.NDArray[np.float64]) -> float:
        return float(np.r_[true >= threshold, false < threshold].mean())

    valid = scores("valid")
    return accuracy(max(valid[0], key=lambda threshold: accuracy(threshold, *valid)), *scores("test"))


def milliseconds_to_ask(db: Database, model: str) -> float:
    questions = db.rows("SELECT head, relation FROM test LIMIT 300")
    sql = f"SELECT key FROM kg_tails(?, ?, ?, '{options()}')"
    return 1000 * best_of(3, lambda: [db.rows(sql, model, *question) for question in questions]) / len(questions)


def quality(data: Path) -> None:
    """Filtered test MRR, with unseen names as misses. Nothing is fitted on the validation split."""
    print_header("Dataset", "Frequency", "TransE", "s", "ms", "kg_train", "s", "ms", "Scorer", "Calibration error")
    for name in ("umls", "codex-s", "wn18rr", "fb15k-237"):
        with splits(data / name) as db:
            cells: list[object] = []
            for method in ("transe", "kg"):
                seconds, model = db.train(f"{method}_train", "train")
                sql = "SELECT mrr, frequency_mrr, 1.0 * triples / (triples + skipped) FROM kg_evaluate(?, 'test', ?)"
                [(mrr, frequency, share)] = db.rows(sql, model, options(filter="valid"))
                cells += [mrr * share, f"{seconds:.1f}", f"{milliseconds_to_ask(db, model):.2f}"]
            scorer = json.loads(db.value("SELECT stats FROM model_list WHERE id = ?", model))["scorer"]
            print_row(name, frequency * share, *cells, scorer, calibration_error(db, model))
            if (data / name / "test_negatives.csv.gz").exists():
                print_row(f"Its verified triples: {verified_accuracy(db, model, data / name):.3f}", *[""] * 9)


def audit(data: Path) -> None:
    """1% of the tails are swapped for those of other facts of the same relation."""
    print_header("Dataset", "AUC", "Seconds")
    random = np.random.default_rng(0)
    for name in ("codex-s", "fb15k-237"):
        facts = [tuple(row) for row in read_csv(data / name / "train.csv.gz")[1]]
        true = set(facts)
        tails: dict[str, list[str]] = {}
        for _, relation, tail in facts:
            tails.setdefault(relation, []).append(tail)
        for at in random.choice(len(facts), len(facts) // 100, replace=False):
            head, relation, _ = facts[at]
            facts[at] = (head, relation, tails[relation][random.integers(len(tails[relation]))])
        with database() as db:
            db.create("facts", ["head", "relation", "tail"], facts, "TEXT")
            seconds, rows = timed(db.rows, "SELECT head, relation, tail, score FROM kg_audit('facts', ?)", options())
        print_row(name, roc_auc_score([row[:3] in true for row in rows], [row[3] for row in rows]), f"{seconds:.0f}")


def scale(_: Path) -> None:
    """One epoch, and ten triples for each entity."""
    print_header("Triples", "Seconds", "Peak GB")
    for triples in (500_000, 5_000_000):
        with database() as db:
            generate(db, "facts", TRIPLES, triples // 10, triples)
            seconds, peak = time_and_peak(db.path, f"SELECT kg_train('facts', '{options(epochs=1)}')")
        print_row(f"{triples:,}", f"{seconds:.0f}", f"{peak:.2f}")
