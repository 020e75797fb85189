"""Finds PostgreSQL's programs, and the user to run them as."""

import os
import pwd
import re
import shutil
import stat
import subprocess
from dataclasses import dataclass
from pathlib import Path

from sentinel_gate.errors import SentinelError
from sentinel_gate.host.conda import conda_prefix

_OLDEST = 15
_FROM_CONDA = 17
_USUAL_PLACES = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql@*/bin")


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    gid: int

    @classmethod
    def for_database(cls, owner: int | None) -> "Account":
        """Ourselves; as root, which PostgreSQL refuses, the cluster's `owner` or an unprivileged user."""
        if os.geteuid() != 0:
            return cls("this user", os.geteuid(), os.getegid())
        users = {user.pw_name: user for user in pwd.getpwall()}
        user = pwd.getpwuid(owner) if owner else users.get("postgres") or users.get("daemon")
        if user is None:
            raise SentinelError("as root, the embedded database needs a user 'postgres' or 'daemon': add one")
        return cls(user.pw_name, user.pw_uid, user.pw_gid)

    def blocked_by(self, folder: Path) -> Path | None:
        """The first folder on the way to `folder` that this user may not enter."""
        if self.uid == os.geteuid():
            return None
        for step in reversed([folder.resolve(), *folder.resolve().parents]):
            status = step.stat()
            mine, ours = status.st_uid == self.uid, status.st_gid == self.gid
            if not status.st_mode & (stat.S_IXUSR if mine else stat.S_IXGRP if ours else stat.S_IXOTH):
                return step
        return None

    def run(self, *command: str | Path, cwd: Path = Path("/")) -> subprocess.CompletedProcess[str]:
        """Run with none of our environment, which holds secrets, and out of reach of the terminal's Ctrl-C."""
        other = self.uid != os.geteuid()
        return subprocess.run(
            command,
            user=self.uid if other else None,
            group=self.gid if other else None,
            extra_groups=[] if other else None,
            cwd=cwd,
            env={"PATH": os.defpath, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            start_new_session=True,
            check=False,
        )


def programs(account: Account, major: int | None) -> Path:
    """The folder of programs of that major version, or of the newest one: the machine's own, else conda-forge's."""
    found = _on_this_machine(account)
    wanted = major or max((version for version in found if version >= _OLDEST), default=_FROM_CONDA)
    return found.get(wanted) or conda_prefix(f"postgresql={wanted}") / "bin"


def is_installed() -> bool:
    return any(version >= _OLDEST for version in _on_this_machine(Account.for_database(None)))


def _on_this_machine(account: Account) -> dict[int, Path]:
    folders = [folder for place in _USUAL_PLACES for folder in Path("/").glob(place)]
    if on_path := shutil.which("pg_ctl"):
        folders.append(Path(on_path).resolve().parent)
    return {
        _major(folder): folder for folder in folders if (folder / "initdb").exists() and not account.blocked_by(folder)
    }


def _major(folder: Path) -> int:
    printed = subprocess.run([folder / "pg_ctl", "--version"], capture_output=True, text=True, check=False).stdout
    version = re.search(r"\) (\d+)", printed)
    return int(version[1]) if version else 0
