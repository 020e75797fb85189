"""Finds the symbolic links that paths lead through on this machine."""

import os
from collections.abc import Iterable

from sentinel_gate.kernel.workspaces import LONGEST_PATH, Workplace, resolve

# Where a call acts if its door does not say.
HERE = Workplace(home=os.path.expanduser("~"))  # noqa: PTH111 (Path.home fails for a user with no home)


def links_along(paths: Iterable[str]) -> dict[str, str]:
    seen: dict[str, str | None] = {}

    def read_link(path: str) -> str | None:
        if path not in seen:
            try:
                seen[path] = os.readlink(path)  # noqa: PTH115 (a Path is slow to make)
            except (OSError, ValueError):  # It is no link, or does not exist.
                seen[path] = None
        return seen[path]

    for path in paths:
        if len(path) <= 2 * LONGEST_PATH:
            resolve(path, read_link)
            resolve(os.path.normpath(path), read_link)
    return {path: target for path, target in seen.items() if target is not None}
