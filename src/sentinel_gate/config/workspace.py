"""The `workspace` section."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from sentinel_gate.config.document import Section
from sentinel_gate.kernel.workspaces import Workplace, Workspace, check_pattern

_SHARED = ("/home", "/Users", "/usr", "/usr/bin", "/usr/lib", "/usr/local", "/opt")


def _root(text: str) -> str:
    if not text.strip() or "*" in text:
        raise ValueError(f"'{text}' is not a folder; did you mean '{text.partition('*')[0].rstrip('/') or '.'}'?")
    return text


def is_fit_for_root(folder: str) -> bool:
    """Whether to propose this folder for a workspace.

    A home or system folder holds too much. A protected or secret folder would stop being one, because patterns are
    matched below the root.
    """
    path, home = Path(os.path.realpath(folder)), Path.home().resolve()
    is_home = home.is_relative_to(path) or path.parent in (Path("/home"), Path("/Users"))
    if not folder.startswith("/") or "*" in folder or is_home or str(path) in _SHARED:
        return False
    found = [Workspace().locate(form, Workplace(home=str(home)), changed=True) for form in {folder, str(path)}]
    return not any(location.protected or location.secret for location in found)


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
