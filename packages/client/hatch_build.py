"""Adds the SDK's sources to this distribution. They are kept once, in the whole product's package."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SDK = (
    *("__init__.py", "errors.py", "py.typed", "client"),
    # The hook command, its set-up, and the few modules that they share with the server.
    *("_command.py", "protect", "host/__init__.py", "host/files.py", "host/home.py"),
    *("kernel/__init__.py", "kernel/jsonc.py", "kernel/visible.py"),
)
# Not plain `sentinel_gate/`, which belongs to the whole product: see README.md.
FOLDER = "sentinel_agent_gate_client/sentinel_gate"


class AddSources(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        is_sdist = (root / "PKG-INFO").exists()
        sources = root / FOLDER if is_sdist else root.parents[1] / "src/sentinel_gate"
        build_data["force_include"] |= {str(sources / name): f"{FOLDER}/{name}" for name in SDK}
