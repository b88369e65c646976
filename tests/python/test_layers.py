"""No Rust file uses, directly or through others, a file that uses it."""

import graphlib
import re

import pytest

from conftest import ROOT


def paths_in(tree):
    """The paths of a `use` tree, whose braces may nest."""
    innermost = re.compile(r"([\w:]*)\{([^{}]*)\}")
    while innermost.search(tree):
        tree = innermost.sub(lambda group: ",".join(group[1] + item for item in group[2].split(",") if item), tree)
    return [tuple(path.split("::")) for path in tree.split(",")]


def read_modules(folder):
    """Each module's imports from its own crate as full paths, and what it re-exports."""
    imports, exports = {}, {}
    files = [file for file in folder.rglob("*.rs") if "bin" not in file.parts and not file.stem.startswith("test")]
    for file in files:
        module = tuple(part for part in file.relative_to(folder).with_suffix("").parts if part not in ("mod", "lib"))
        code = file.read_text().split("#[cfg(test)]\nmod tests {")[0]
        imports[module] = []
        for public, tree in re.findall(r"^(pub(?:\(\w+\))? )?use ([^;]+);", code, re.MULTILINE):
            for first, *rest in paths_in(re.sub(r" as \w+|\s", "", tree)):
                path = ({"crate": (), "super": module[:-1]}.get(first, (*module, first))) + tuple(rest)
                if public:
                    exports[(*module, path[-1])] = path
                elif first in ("crate", "super"):
                    imports[module].append(path)
    return imports, exports


@pytest.mark.parametrize("folder", ["src", "crates/engine/src", "crates/format/src"])
def test_imports_form_no_circle(folder):
    imports, exports = read_modules(ROOT / folder)

    def defining_module(path):
        if path in imports or not path:
            return path
        # A macro is exported from the file that defines it, and so leads to itself.
        source = exports.get(path, path)
        return defining_module(path[:-1] if source == path else source)

    uses = {module: {defining_module(path) for path in paths} - {module} for module, paths in imports.items()}
    assert sum(map(len, uses.values())) > len(uses)
    graphlib.TopologicalSorter(uses).prepare()
