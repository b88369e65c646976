"""Builds the loadable library, and puts it in the wheel."""

from __future__ import annotations

import json
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildLibrary(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        command = ["cargo", "extension", "--locked", "--message-format=json-render-diagnostics"]
        try:
            output = subprocess.run(command, cwd=self.root, stdout=subprocess.PIPE, check=True).stdout
        except FileNotFoundError:
            raise RuntimeError("building walkvec needs Rust; install it from https://rustup.rs") from None
        artifacts = [line for line in map(json.loads, output.splitlines()) if line["reason"] == "compiler-artifact"]
        library = next(
            path for path in map(Path, artifacts[-1]["filenames"]) if path.suffix in (".so", ".dylib", ".dll")
        )
        build_data["force_include"][str(library)] = f"walkvec/libwalkvec{library.suffix}"
        # SQLite loads the library, not Python, so one wheel serves every Python on the platform.
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
