"""Runs a package's verified install as an MCP server on this process's standard streams, inside the sandbox.

The server is handed the streams themselves, so no message passes through this process.
"""

import math
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import sentinel_gate
from sentinel_gate.errors import SentinelError
from sentinel_gate.host.home import sentinel_home
from sentinel_gate.kernel.visible import visible
from sentinel_gate.verify.dynamic.sandboxed import portable
from sentinel_gate.verify.sandbox import layout
from sentinel_gate.verify.sandbox.box import Job, Limits, Sandbox
from sentinel_gate.verify.sandbox.image import Image
from sentinel_gate.verify.sandbox.routes import LOOPBACK_NAMES, Routes
from sentinel_gate.verify.sandbox.traffic import Attempt, Traffic
from sentinel_gate.verify.score import BADGES, NO_BADGE
from sentinel_gate.verify.targets.kept import VerifiedInstall, verified_install

_BADGES = (NO_BADGE, *(name for name, _ in reversed(BADGES)))
_MOST_NOTICES = 100
# Nothing is being measured, so the limits are checked less often than in a verification.
_SAMPLE_SECONDS = 0.5
_SANDBOXES_OWN = tuple(map(Path, (layout.ROOT, "/sandbox", "/proc", "/sys", "/dev", "/etc/ssl")))
_NOT_TO_COVER = tuple(map(Path, ("/tmp", "/etc", "/usr")))


@dataclass(frozen=True, kw_only=True)
class Access:
    """All that the server is given. Only the operator sets it: what a package declares for itself grants nothing."""

    hosts: tuple[str, ...] = ()
    allow_private: bool = False
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    memory_mb: int = 1024
    protected: tuple[Path, ...] = ()
    """Files that no folder may hold, besides Sentinel's state."""


def serve(package: str, arguments: Sequence[str], access: Access, min_badge: str) -> int:
    """The server's exit status. Raises `SentinelError` if it may not or cannot be started."""
    install = verified_install(package)
    _require_badge(install, min_badge)
    runtime = install.manifest.runtime
    if not runtime or runtime.protocol != "mcp":
        raise SentinelError(f"{install.package} is not an MCP server")
    folders = [_folder(path, False, access) for path in access.readable]
    folders += [_folder(path, True, access) for path in access.writable]
    with Image(install.image) as image:
        job = Job(
            image=image,
            commands=[portable([*install.program, *arguments])],
            start_in=layout.HOME,
            env={**runtime.env, **access.env},
            limits=Limits(memory_mb=access.memory_mb, cores=os.cpu_count() or 1, tasks=1024, seconds=math.inf),
            routes=Routes(access.hosts, allow_private=access.allow_private),
            tools=install.needs.toolchain(),
            folders=folders,
            streams=(os.dup(0), os.dup(1), os.dup(2)),
            sample_seconds=_SAMPLE_SECONDS,
        )
        with Sandbox(job, _Announced()) as box:
            ending = box.wait()
    assert ending
    if ending.limit:
        raise SentinelError(f"{install.package} was stopped at the sandbox's limit on {ending.limit}")
    return ending.status if ending.status >= 0 else 128 - ending.status


def _require_badge(install: VerifiedInstall, least: str) -> None:
    badge, reason = install.report["badge"], install.report["badge_reason"]
    if _BADGES.index(badge) < _BADGES.index(least):
        raise SentinelError(
            f"{install.package} needs the badge {least}, and has {badge}{f' ({reason})' if reason else ''}; "
            "accept its findings in a baseline and verify it again, or lower the badge that it needs"
        )


def _folder(given: Path, writable: bool, access: Access) -> layout.Folder:
    shown_at, real = Path(os.path.normpath(given.expanduser().absolute())), given.expanduser().resolve()
    refused = f"the folder {shown_at} cannot be given to a server"
    if not real.is_dir():
        raise SentinelError(f"{refused}: it is not a folder")
    home = sentinel_home().resolve()
    if home.is_relative_to(real) or real.is_relative_to(home):
        raise SentinelError(f"{refused}: Sentinel keeps its secret key and state in {home}")
    if held := next((file for file in access.protected if file.resolve().is_relative_to(real)), None):
        raise SentinelError(f"{refused}: it holds the gate's {held.name}; give a folder inside it or beside it")
    for path in (shown_at, real):
        if any(map(path.is_relative_to, _SANDBOXES_OWN)) or any(each.is_relative_to(path) for each in _NOT_TO_COVER):
            raise SentinelError(f"{refused}: the sandbox has its own there")
    code = [Path(each).resolve() for each in (sys.prefix, sys.base_prefix, Path(sentinel_gate.__file__).parent)]
    if writable and any(each.is_relative_to(real) or real.is_relative_to(each) for each in code):
        raise SentinelError(f"{refused} for writing: it could change Sentinel's own code")
    if os.geteuid() == 0 and not _is_open_to(layout.UNPRIVILEGED, real, writable):
        raise SentinelError(
            f"{refused}: started by root, a server runs as user {layout.UNPRIVILEGED}, who may not "
            f"{'write to' if writable else 'read'} it; allow that with chown or setfacl, or run Sentinel as its owner"
        )
    return layout.Folder(real, shown_at, writable)


def _is_open_to(user: int, folder: Path, writable: bool) -> bool:
    """The kernel is asked, so that access control lists count."""
    question = ["test", "-r", ".", "-a", "-w" if writable else "-x", "."]
    return not subprocess.run(question, cwd=folder, user=user, group=user, extra_groups=[], check=False).returncode


class _Announced(Traffic):
    """Tells the operator, once each, what the server was kept from."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def blocked(self, attempt: Attempt, payload: bytes = b"") -> None:
        where = f"{attempt.host}:{attempt.port}" if attempt.host in LOOPBACK_NAMES else attempt.host
        self._say(f"blocked {where[:300]}, which is not among the server's hosts")

    def unreachable(self, reason: str) -> None:
        self._say(reason)

    def _say(self, notice: str) -> None:
        if notice not in self._said and len(self._said) < _MOST_NOTICES:
            self._said.add(notice)
            sys.stderr.write(f"sentinel: {visible(notice)}\n")
