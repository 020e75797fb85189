"""The `workspace` section."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from sentinel_gate.config.document import Section
from sentinel_gate.kernel.workspaces import Workspace, check_pattern


def _root(text: str) -> str:
    if not text.strip() or "*" in text:
        raise ValueError(f"'{text}' is not a folder; did you mean '{text.partition('*')[0].rstrip('/') or '.'}'?")
    return text


class WorkspaceSettings(Section):
    # Folders in which an agent may change files unasked. A relative one starts at this file's folder.
    roots: tuple[Annotated[str, AfterValidator(_root)], ...] = ()
    # Patterns of files that are not changed unasked, besides the defaults.
    protected: tuple[Annotated[str, AfterValidator(check_pattern)], ...] = ()
    # Patterns of files that are not read unasked, besides the defaults.
    secret: tuple[Annotated[str, AfterValidator(check_pattern)], ...] = ()

    def declare(self, folder: Path) -> Workspace:
        roots = [os.path.normpath(folder.absolute() / os.path.expanduser(root)) for root in self.roots]  # noqa: PTH111
        return Workspace(roots, self.protected, self.secret)
