"""The `workspace` section."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from sentinel_gate.config.document import Section
from sentinel_gate.host.links import HERE
from sentinel_gate.kernel.workspaces import Workplace, Workspace, check_pattern

_SHARED = ("/home", "/Users", "/usr", "/usr/bin", "/usr/lib", "/usr/local", "/opt")


def _root(text: str) -> str:
    if not text.strip() or "*" in text:
        raise ValueError(f"'{text}' is not a folder; did you mean '{text.partition('*')[0].rstrip('/') or '.'}'?")
    if text != text.strip() or re.match(r"\$\w", text):
        good = re.sub(r"^\$(\w+)", r"${\1}", text.strip())
        raise ValueError(f"'{text}' would be taken letter for letter; did you mean '{good}'?")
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

    def uncovered_roots(self, folder: Path) -> Iterator[tuple[int, str]]:
        """The index of each root that takes its files off a list by being a root, with that list's name."""
        workspace, rootless = self.declare(folder), Workspace((), self.protected, self.secret)
        for index, root in enumerate(workspace.roots):
            real = os.path.realpath(root)
            place = HERE._replace(roots=(real,))
            below = workspace.locate(f"{real}/file", place, changed=True)
            found = [rootless.locate(f"{form}/file", HERE, changed=True) for form in (root, real)]
            if any(location.secret for location in found) and not below.secret:
                yield index, "secret"
            elif any(location.protected for location in found) and not below.protected:
                yield index, "protected"

    def declare(self, folder: Path) -> Workspace:
        roots = [os.path.normpath(folder.absolute() / os.path.expanduser(root)) for root in self.roots]  # noqa: PTH111
        return Workspace(roots, self.protected, self.secret)
