"""Which configuration each process of a server runs, and why it refused a newer one."""

import json
import os
import time
from datetime import UTC, datetime
from pathlib import Path

from sentinel_gate import __version__
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.server import metrics
from sentinel_gate.server.multiprocess import SharedFile, read_all
from sentinel_gate.store.audit import timestamp


class Status:
    """With a `folder`, each process keeps its status in a file there, so that any of them can answer for all."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._file = SharedFile(status_file(folder, os.getpid())) if folder else None
        self._own: dict[str, Json] = {"process": os.getpid(), "started_at": _now()}

    def loaded(self, file: Path, digest: str) -> None:
        metrics.stale.set(0)
        metrics.loaded_at.set(time.time())
        self._set(file=str(file.absolute()), digest=digest, loaded_at=_now(), refused=None)

    def refused(self, cause: str) -> None:
        metrics.stale.set(1)
        self._set(refused={"at": _now(), "cause": cause})

    def of_server(self) -> Json:
        found = {os.getpid(): self._own}
        for file, content in read_all(self._folder, "*.status") if self._folder else ():
            found.setdefault(int(file.stem), json.loads(content))
        processes = [found[pid] for pid in sorted(found)]
        return {"version": __version__, "stale": any(each["refused"] for each in processes), "processes": processes}

    def publish(self) -> None:
        """Also called regularly, in case the file has been deleted."""
        if self._file and "digest" in self._own:
            self._file.write(self._own)

    def _set(self, **members: Json) -> None:
        self._own |= members
        self.publish()


def status_file(folder: Path, pid: int) -> Path:
    return folder / f"{pid}.status"


def status_files(folder: Path) -> list[Path]:
    return list(folder.glob("*.status"))


def _now() -> str:
    return timestamp(datetime.now(UTC))
