"""link_backtest against NumPy."""

import numpy as np
import pytest

NODES, K = 120, 7


def figures(lists, truth):
    gains = 1 / np.log2(2 + np.arange(K))
    hits = {asker: np.isin(lists[asker], list(answers)) for asker, answers in truth.items()}
    rows = [
        (hit.sum() / len(truth[asker]), gains[: len(hit)] @ hit / gains[: len(truth[asker])].sum(), hit.sum() / K)
        for asker, hit in hits.items()
    ]
    return pytest.approx([*np.mean(rows, axis=0), len(rows)])


@pytest.mark.parametrize("options", ["{sides: 2}", "{sides: 1}", "{directed: true, sides: 1}"])
@pytest.mark.parametrize("method", ["link", "node2vec"])
def test_a_backtest_equals_a_plain_computation(db, method, options):
    random = np.random.default_rng(0)
    two_sided, directed = "2" in options, "directed" in options
    src = random.integers(NODES, size=1500)
    pairs = np.c_[src, (src % 4 + 4 * (random.random(1500) ** 2 * NODES / 4).astype(int))]
    # Some held-out pairs are known already, and some name ids that the model lacks.
    known, held = pairs[:1100], [*pairs[1050:].tolist(), [1, 999], [999, 1], [1, 998], [997, 2]]
    sql = db.connection.execute
    for table, rows in (("known", known.tolist()), ("held", held)):
        sql(f"CREATE TABLE {table} (src, dst)")
        db.connection.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)
    [[model]] = sql(f"SELECT {method}_train('known', ?)", [options])

    links = np.zeros((1000, 1000))
    links[tuple(known.T)] = 1
    if not two_sided:
        np.fill_diagonal(links, 0)
    either = np.maximum(links, links.T)
    if not two_sided and not directed:
        links, held = either, held + [pair[::-1] for pair in held]
    askers, targets = (np.unique(known[:, end] if two_sided else known) for end in (0, 1))
    # Ties go by key, and a key with a prefix is text.
    targets = sorted(targets, key=str if two_sided else int)
    truth = {}
    for asker, answer in held:
        if asker in askers and not links[asker, answer] and (two_sided or asker != answer):
            truth.setdefault(asker, set()).add(answer)

    def best(asker, scores):
        new = [node for node in targets if not links[asker, node] and (two_sided or node != asker)]
        return sorted((node for node in new if scores[node] > 0), key=lambda node: -scores[node])[:K]

    paths = links @ links.T @ links if two_sided else either @ either
    suggest = f"SELECT key FROM link_suggest(?, ?, '{{k: {K}}}')"
    lists = {
        "model": {asker: [key for [key] in sql(suggest, [model, asker])] for asker in truth},
        "popular": {asker: best(asker, 1 + links.sum(axis=0)) for asker in truth},
        "neighbours": {asker: best(asker, paths[asker]) for asker in truth},
    }
    found = {name: rest for name, *rest in sql(f"SELECT * FROM link_backtest(?, 'held', '{{k: {K}}}')", [model])}
    assert found == {name: figures(ranked, truth) for name, ranked in lists.items()}
