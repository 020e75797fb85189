"""Which configuration each process of a server runs, and why it refused a newer one."""

import json
import logging
import os
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sentinel_gate import __version__
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.server import metrics
from sentinel_gate.store.audit import timestamp

log = logging.getLogger(__name__)


class Status:
    """With a `folder`, each process keeps its own in a file there, so that any of them can answer for all."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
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
        for file in status_files(self._folder) if self._folder else ():
            with suppress(FileNotFoundError):
                found.setdefault(int(file.stem), json.loads(file.read_bytes()))
        processes = [found[pid] for pid in sorted(found)]
        return {"version": __version__, "stale": any(each["refused"] for each in processes), "processes": processes}

    def _set(self, **members: Json) -> None:
        self._own |= members
        if self._folder:
            file = status_file(self._folder, os.getpid())
            try:
                file.with_suffix(".new").write_text(json.dumps(self._own))
                file.with_suffix(".new").rename(file)
            except OSError as error:
                log.warning("this process's status could not be written to %s: %s", self._folder, error.strerror)


def status_file(folder: Path, pid: int) -> Path:
    return folder / f"{pid}.status"


def status_files(folder: Path) -> list[Path]:
    return list(folder.glob("*.status"))


def _now() -> str:
    return timestamp(datetime.now(UTC))
