"""Times walkvec beside its peers, and prints Markdown tables.

DATA has a folder for each dataset, with edges.csv.gz (src,dst[,weight] or graph,src,dst) and
labels.csv.gz, or with train.csv.gz, valid.csv.gz and test.csv.gz (head,relation,tail).
BENCH_THREADS sets the threads for everyone; the default is 2.
BENCH_CORETYPE names OpenBLAS's kernels, such as SkylakeX, for a peer whose copy does not know the CPU.
"""

from __future__ import annotations

import argparse
import importlib
from pathlib import Path

# Each is a module and a function in it. Modules are imported when needed, since the peers load slowly.
SUITES = [
    "nodes.beside_peers",
    "nodes.directed",
    "nodes.more_walks",
    "nodes.chart",
    "nodes.beside_muninn",
    "nodes.walks",
    "nodes.refresh",
    "vectors.beside_peers",
    "vectors.features",
    "vectors.useless_features",
    "vectors.refresh",
    "vectors.roles",
    "vectors.scale",
    "vectors.huge",
    "links.beside_als",
    "links.friends",
    "links.pairs",
    "links.latency",
    "links.scale",
    "knowledge.defaults",
    "completion.quality",
    "completion.audit",
    "completion.scale",
    "knowledge.tuned",
    "knowledge.beside_pykeen",
    "knowledge.scoring",
    "graphs.quality",
    "graphs.scaling",
    "analysis.links",
    "analysis.calibration",
    "analysis.beside_sklearn",
    "analysis.search",
    "functions.every",
    "scale.kernel",
    "scale.threads",
    "scale.serial_share",
    "scale.overheads",
    "scale.shapes",
    "scale.huge_graph",
    "scale.huge_knowledge",
]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="bench/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "suites", nargs="*", default=[SUITES[0]], help=f"`all`, or the start of any of: {', '.join(SUITES)}"
    )
    arguments = parser.parse_args()
    for wanted in arguments.suites:
        chosen = [suite for suite in SUITES if wanted == "all" or suite.startswith(wanted)]
        if not chosen:
            parser.error(f"no suite starts with {wanted}")
        for suite in chosen:
            module, function = suite.split(".")
            getattr(importlib.import_module(module), function)(arguments.data)


if __name__ == "__main__":
    main()
