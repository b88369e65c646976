"""Every SQL function, through each client, on generated data of three sizes."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from common import Database, database, in_command, in_shell, print_header, print_row, timed
from generated import SHAPES, TRIPLES, generate

NODES = (100, 20_000, 200_000)
PAIRS = "(SELECT embedding AS a, embedding AS b FROM stored)"
FEW = "(SELECT key AS id FROM stored LIMIT 100)"
NEW = "json_object('seed', $seed, "

# A client has its own $seed, so that it does not find the model that the one before it trained.
CALLS = [
    f"node2vec_train('edges', {NEW} 'walks', 1, 'name', 'm$seed'))",
    f"multihop_train('edges', {NEW} 'dim', 128))",
    f"node_train('edges', {NEW} 'walks', 1))",
    f"link_train('edges', {NEW} 'name', 'links'))",
    f"max(score) FROM {FEW}, link_suggest('links', id)",
    f"max(score) FROM {FEW}, link_suggest_new('links', json_array(id, id + 1))",
    f"max(score) FROM link_suggest_each('links', (SELECT json_group_array(id) FROM {FEW}))",
    f"max(share) FROM {FEW}, link_explain('links', id, 0)",
    f"max(recall) FROM link_backtest('links', 'SELECT id, id + 1 FROM {FEW}')",
    "max(split) FROM link_split('edges')",
    "max(score) FROM link_audit('edges', '{folds: 2}')",
    "role_train('SELECT src + $seed, dst + $seed FROM edges')",
    f"subgraph_train('edges', 'SELECT key / 10, key FROM stored', {NEW} 'walks', 1))",
    *(f"{method}_train('facts', {NEW} 'epochs', 1, 'name', '{method}'))" for method in ("transe", "rotate", "complex")),
    f"anon_walk_train('graphs', {NEW} 'length', 5))",
    f"anon_walk_train('graphs', {NEW} 'method', 'learned', 'samples', 1000))",
    "model_import('SELECT key + $seed, embedding FROM stored')",
    "max(nodes) FROM graph_stats('edges')",
    "max(node) FROM walk_sample('edges', '{walks: 1}')",
    "max(pattern) FROM anon_walk_dist('graphs', '{length: 5}')",
    "max(pattern), anon_walk_samples(7, 0.1, 0.01) FROM anon_walk_patterns(7)",
    *(
        f"max({method}_score('{method}', head, relation, tail)) FROM facts"
        for method in ("transe", "rotate", "complex")
    ),
    f"max(score) FROM {FEW}, kg_tails('transe', id, 0)",
    f"max(score) FROM {FEW}, kg_heads('transe', 0, id)",
    f"max(score) FROM {FEW}, kg_relations('transe', id, 0)",
    f"kg_train('facts', {NEW} 'epochs', 1, 'scorer', 'transe', 'name', 'kg'))",
    f"max(kg_score('kg', id, 0, 0)) FROM {FEW}",
    f"max(confidence) FROM {FEW}, kg_explain('kg', id, 0, 0)",
    "max(score) FROM kg_audit('SELECT * FROM facts LIMIT 20000', '{epochs: 1, folds: 2}')",
    "max(split) FROM kg_split('facts')",
    f"mrr FROM kg_evaluate('transe', 'SELECT id, 1, id + 0 FROM {FEW} EXCEPT SELECT * FROM facts')",
    "length(max(model_vector('m', dst))) FROM edges",
    "length(max(embedding)) FROM model_vectors('m')",
    f"max(score) FROM {FEW}, model_nearest('m', id)",
    f"max(score) FROM {FEW}, model_search('m', model_vector('m', id))",
    f"max(score) FROM model_nearest_each('m', (SELECT json_group_array(id) FROM {FEW}))",
    "max(distance) FROM model_cluster('m')",
    "max(probability) FROM model_classify('m', 'SELECT key, key % 5 FROM stored WHERE key % 2', '{k: 1}')",
    "micro_f1 FROM model_evaluate('m', 'SELECT key, key % 5 FROM stored')",
    "max(probability) FROM link_predict('m', 'edges')",
    "max(auc) FROM link_evaluate('edges', '{walks: 1}')",
    "max(x) FROM model_project('m')",
    "length(model_plot('m'))",
    "max(distance) FROM model_drift('m', 'm$seed')",
    "model_is_stale('m', 'edges')",
    "model_export('m', 'arrow')",
    "model_export('m', 'word2vec')",
    "model_verify('m')",
    "max(model_path(id)) FROM model_list",
    "model_drop('m$seed')",
    *(f"count(emb_{name}(a, b)) FROM {PAIRS}" for name in ("dot", "cosine", "l2", "add", "sub", "hadamard", "concat")),
    "count(emb_scale(embedding, 2)) FROM stored",
    "count(emb_normalize(embedding)) FROM stored",
    "count(emb_json(embedding)) FROM stored",
    "count(emb_from_json(emb_json(embedding))) FROM stored",
    "length(emb_sum(embedding) || emb_avg(embedding)) FROM stored",
    "walkvec_version(), walkvec_poll(), walkvec_read_only()",
]

CLIENTS: list[Callable[[Path, str], object]] = [in_shell, lambda path, sql: Database(path).rows(sql), in_command]


def measure(nodes: int) -> list[str]:
    with database() as db:
        generate(db, "edges", SHAPES["power law"], nodes, 5 * nodes)
        generate(db, "facts", TRIPLES, nodes, 5 * nodes)
        generate(db, "graphs", "i / 50 AS graph, i % 20 AS src, abs(random() % 20) AS dst", nodes, 5 * nodes)
        db.train("node2vec_train", "edges", walks=1, name="m")
        db.rows("CREATE TABLE stored AS SELECT * FROM model_vectors('m')")
        return [
            " / ".join(
                f"{1000 * timed(client, db.path, 'SELECT ' + call.replace('$seed', str(seed)))[0]:.0f}"
                for seed, client in enumerate(CLIENTS, start=1)
            )
            for call in CALLS
        ]


def every(_: Path) -> None:
    """Each time is on a new connection, so it includes loading the model."""
    print_header("ms in the shell / Python / the command", *(f"{nodes:,} nodes" for nodes in NODES))
    for call, *times in zip(CALLS, *map(measure, NODES), strict=True):
        names = re.findall(r"\b(?!json|group)[a-z0-9]+_[a-z0-9_]+(?=\(|$)|learned|arrow|word2vec", call)
        print_row(", ".join(dict.fromkeys(names)), *times)
