"""Knowledge-graph completion: quality on the test splits, and speed beside PyKEEN."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from common import THREADS, Database, best_of, database, options, print_header, print_row, read_csv, timed

DEFAULT_RUNS: list[tuple[str, str, dict[str, Any]]] = [
    ("fb15k-237", "transe", {}),
    ("wn18rr", "transe", {}),
    ("codex-s", "transe", {}),
    ("fb15k", "transe", {}),
    ("umls", "transe", {}),
    ("wn18rr", "rotate", {}),
    ("fb15k-237", "complex", {}),
    ("wn18rr", "complex", {}),
]
LONG_RUNS: list[tuple[str, str, dict[str, Any]]] = [
    ("fb15k-237", "transe", {"dim": 512, "negatives": 128, "margin": 6, "epochs": 25}),
]


@contextmanager
def splits(dataset: Path) -> Iterator[Database]:
    with database() as db:
        for split in ("train", "valid", "test"):
            db.load(split, dataset / f"{split}.csv.gz", "TEXT")
        yield db


def evaluate(db: Database, model: str) -> Any:
    """As papers do, which leave a question's own entity among its answers."""
    sql = "SELECT mrr, hits10, triples, skipped FROM kg_evaluate(?, 'test', ?)"
    return db.rows(sql, model, options(filter="valid", exclude_self=False))[0]


def quality(data: Path, runs: list[tuple[str, str, dict[str, Any]]]) -> None:
    as_papers = ("MRR", "Hits@10", "MRR, skipped as misses", "Hits@10, likewise")
    print_header("Dataset", "Method", "Options", "Seconds", *as_papers, "MRR by default")
    for name, method, settings in runs:
        with splits(data / name) as db:
            seconds, model = db.train(f"{method}_train", "train", **settings)
            mrr, hits, triples, skipped = evaluate(db, model)
            share = triples / (triples + skipped)
            by_default = db.value("SELECT mrr FROM kg_evaluate(?, 'test', ?)", model, options(filter="valid"))
            scores = (mrr, hits, mrr * share, hits * share, by_default)
            print_row(name, method, json.dumps(settings), f"{seconds:.1f}", *scores)


def defaults(data: Path) -> None:
    quality(data, DEFAULT_RUNS)


def tuned(data: Path) -> None:
    quality(data, LONG_RUNS)


def beside_pykeen(data: Path) -> None:
    """One PyKEEN epoch against our whole training, and both evaluators on our vectors.

    PyKEEN's evaluator runs out of memory on the whole test split, so it gets a sample of it.
    """
    import torch
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.models import TransE
    from pykeen.training import SLCWATrainingLoop
    from pykeen.triples import TriplesFactory

    torch.set_num_threads(THREADS)
    dataset, every = data / "fb15k-237", 40
    rows = {split: read_csv(dataset / f"{split}.csv.gz")[1] for split in ("train", "valid", "test")}
    with splits(dataset) as db:
        training, model = db.train("transe_train", "train")
        evaluation, (_, _, ranked, _) = timed(evaluate, db, model)
        db.rows(f"DELETE FROM test WHERE rowid % {every} != 1")
        mrr, hits, _, _ = evaluate(db, model)
        entities, relations = db.vectors(model), db.vectors(model, part="relations")

    train = TriplesFactory.from_labeled_triples(np.array(rows["train"]))
    valid, test = train.map_triples(np.array(rows["valid"])), train.map_triples(np.array(rows["test"][::every]))
    peer = TransE(triples_factory=train, embedding_dim=256, entity_constrainer=None, loss="nssa", random_seed=0)
    loop = SLCWATrainingLoop(model=peer, triples_factory=train, negative_sampler_kwargs={"num_negs_per_pos": 128})
    epoch, _ = timed(loop.train, triples_factory=train, num_epochs=1, batch_size=256, use_tqdm=False)
    print_header("FB15k-237", "walkvec", "PyKEEN", "Ratio")
    print_row("Seconds: our training, its one epoch", training, epoch, f"{epoch / training:.1f}")

    for table, ids, vectors in [
        (peer.entity_representations[0], train.entity_to_id, entities),
        (peer.relation_representations[0], train.relation_to_id, relations),
    ]:
        next(table.parameters()).data = torch.from_numpy(np.stack([vectors[key] for key in sorted(ids, key=ids.get)]))
    settings = {"additional_filter_triples": [train.mapped_triples, valid], "batch_size": 4, "use_tqdm": False}
    peer_evaluation, result = timed(RankBasedEvaluator().evaluate, peer, test, **settings)
    ours, theirs = 1000 * evaluation / ranked, 1000 * peer_evaluation / len(test)
    print_row("ms to rank a triple", ours, theirs, f"{theirs / ours:.0f}")
    print_row("MRR of our vectors on the sample", f"{mrr:.6f}", f"{result.get_metric('mrr'):.6f}", "")
    print_row("Hits@10, likewise", f"{hits:.6f}", f"{result.get_metric('hits@10'):.6f}", "")


def scoring(data: Path) -> None:
    """A million calls of transe_score, against the same query without it."""
    with splits(data / "fb15k-237") as db:
        db.train("transe_train", "train", epochs=1, name="kg")
        db.rows("CREATE TABLE asked AS SELECT train.* FROM (VALUES (1), (2), (3), (4)), train LIMIT 1000000")
        plain, scored = (
            best_of(3, db.rows, f"SELECT sum({call}) FROM asked")
            for call in ("length(head || relation || tail)", "transe_score('kg', head, relation, tail)")
        )
    print_header("A million rows", "transe_score", "length(...)", "Ratio")
    print_row("Seconds", scored, plain, f"{scored / plain:.1f}")
