"""A worker's handle on the processes that do the verifier's work.

That work is heavy and reads what a hostile author wrote, so it stays out of the process that serves the gate.
"""

import asyncio
import json
import logging
import os
import shutil
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

from sentinel_gate.config.load import Configuration
from sentinel_gate.errors import SentinelError
from sentinel_gate.host.tasks import compute
from sentinel_gate.store.registry.runs import Dependency

log = logging.getLogger(__name__)

OnProgress = Callable[[str], Awaitable[None]]

_WITHHELD = ("SENTINEL_DATABASE_URL", "SENTINEL_SECRET_KEY", "SENTINEL_API_KEY", "PGPASSWORD")
_LONGEST_ANSWER = 256 * 2**20
_STOP_SECONDS = 5
_IDLE_SECONDS = 5


class CannotExamine(SentinelError):
    """Trying again would end the same way."""


class ExaminerFailed(SentinelError):
    """Trying again may help."""


class Examiner:
    def __init__(self, config: Configuration, process: asyncio.subprocess.Process, folder: Path) -> None:
        self._config = config
        self._settings = config.settings.registry.verification
        self._process = process
        self._folder = folder
        self.used_at = time.monotonic()

    @classmethod
    async def start(cls, config: Configuration) -> "Examiner":
        folder = Path(tempfile.mkdtemp(prefix="sentinel-verify-"))
        niceness = config.settings.registry.verification.niceness
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "sentinel_gate.registry.examination", str(folder), str(niceness)),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env={name: value for name, value in os.environ.items() if name not in _WITHHELD},
            limit=_LONGEST_ANSWER,
            start_new_session=True,
        )
        return cls(config, process, folder)

    async def collect(self, archive: bytes, stage: str, evidence: str | None, rubric: int, progress: OnProgress) -> str:
        """`evidence` with that stage's added. A run that has begun keeps its own rubric."""
        file = self._folder / "source.tar.gz"
        await asyncio.to_thread(file.write_bytes, archive)
        options = {
            "rubric": rubric,
            "stubs": self._settings.stubs,
            "probes": [str(self._config.folder / folder) for folder in self._settings.probes],
            "allow_private": self._settings.allow_private,
            "start_timeout": self._settings.start_timeout_seconds,
        }
        answer = await self._ask(
            "collect", progress, archive=str(file), stage=stage, evidence=evidence, options=options
        )
        file.unlink()
        return str(answer["evidence"])

    async def snapshot(self, evidence: str) -> list[Dependency]:
        return [Dependency(*each) for each in (await self._ask("snapshot", evidence=evidence))["dependencies"]]

    async def score(self, evidence: str, advisories: dict[str, Any], rulings: list[dict[str, str]]) -> dict[str, Any]:
        """Either the `next_stage`, or the `report` and the verified `tools`."""
        return await self._ask("score", evidence=evidence, advisories=advisories, rulings=rulings)

    async def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), _STOP_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                self._process.kill()
            await asyncio.to_thread(shutil.rmtree, self._folder, ignore_errors=True)

    async def _ask(self, do: str, progress: OnProgress | None = None, **request: object) -> dict[str, Any]:
        seconds = self._settings.stage_timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                return await self._converse({"do": do, **request}, progress)
        except TimeoutError:
            setting = "registry.verification.stage_timeout_seconds"
            raise CannotExamine(f"it took longer than the limit of {seconds:g} seconds ({setting})") from None

    async def _converse(self, request: dict[str, object], progress: OnProgress | None) -> dict[str, Any]:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        if not requests.is_closing():
            requests.write(json.dumps(request).encode() + b"\n")
        while (line := await answers.readline()).endswith(b"\n"):
            match await compute(len(line), lambda: json.loads(line)):
                case {"answer": dict(answer)}:
                    return answer
                case {"progress": doing} if progress:
                    await progress(doing)
                case {"log": message}:
                    log.warning("the verifier: %s", message)
                case {"refusal": cause}:
                    raise CannotExamine(cause)
                case {"fault": where}:
                    raise ExaminerFailed(f"the verifier failed with {where}")
        raise ExaminerFailed(f"the verifier's process ended with status {await self._process.wait()}")


class Examiners:
    """Keeps a process for a few seconds after its job, since an advisory can bring thousands of short ones."""

    def __init__(self, config: Configuration) -> None:
        self._config = config
        self._idle: list[Examiner] = []

    @asynccontextmanager
    async def borrow(self) -> AsyncIterator[Examiner]:
        examiner = self._idle.pop() if self._idle else await Examiner.start(self._config)
        try:
            yield examiner
        except BaseException:
            await examiner.close()
            raise
        examiner.used_at = time.monotonic()
        self._idle.append(examiner)

    async def close_idle(self, seconds: float = _IDLE_SECONDS) -> None:
        while self._idle and time.monotonic() - self._idle[0].used_at >= seconds:
            await self._idle.pop(0).close()
