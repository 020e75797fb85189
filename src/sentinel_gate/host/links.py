"""Finds the symbolic links that paths lead through on this machine."""

import os
from collections.abc import Iterable
from pathlib import Path

from sentinel_gate.kernel.workspaces import LONGEST_PATH, resolve


def links_along(paths: Iterable[str]) -> dict[str, str]:
    seen: dict[str, str | None] = {}

    def read_link(path: str) -> str | None:
        if path not in seen:
            try:
                seen[path] = str(Path(path).readlink())
            except (OSError, ValueError):  # It is no link, or does not exist.
                seen[path] = None
        return seen[path]

    for path in paths:
        if len(path) <= 2 * LONGEST_PATH:
            resolve(path, read_link)
            resolve(os.path.normpath(path), read_link)
    return {path: target for path, target in seen.items() if target is not None}
