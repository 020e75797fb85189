"""Takes up a newer configuration, when asked to or when its files change. A bad one leaves the old in force."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sentinel_gate.config.load import Configuration
from sentinel_gate.config.watching import Reading
from sentinel_gate.errors import SentinelError
from sentinel_gate.refusals import Unavailable
from sentinel_gate.server import metrics
from sentinel_gate.server.loaded import digest
from sentinel_gate.server.services import Services
from sentinel_gate.server.status import Status
from sentinel_gate.store.audit import Record

log = logging.getLogger(__name__)

# Given a configuration and what set the reload off, puts it in force, or raises and changes nothing.
Apply = Callable[[Configuration, str], Awaitable[Services]]

_LOOK_SECONDS = 0.5
# How long the files must stay as they were read. An edit may span several files, or several writes.
_SETTLE_SECONDS = 1.0
_RETRY_SECONDS = 2
_LONGEST_CAUSE = 4000


class Reloader:
    def __init__(
        self,
        services: Services,
        status: Status,
        apply: Apply,
        on_refusal: Callable[[str], None],
        asked: asyncio.Event,
        *,
        watch: bool,
    ) -> None:
        self._services = services
        self._status = status
        self._apply = apply
        self._on_refusal = on_refusal
        self._asked = asked
        self._watch = watch and services.config.file.is_file()
        self._latest = Reading.of_start(services.config)
        # What set off a reload that only the database kept from happening.
        self._owed: str | None = None
        self._retry_at = 0.0
        for outcome in ("loaded", "refused"):
            metrics.reloads.labels(outcome)
        status.loaded(services.config.file, digest(services))

    async def run(self) -> None:
        while True:
            trigger = await self._trigger()
            if reading := await self._read(trigger):
                await self._take_up(reading, trigger)

    async def _trigger(self) -> str:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _LOOK_SECONDS)
            if self._asked.is_set():
                self._asked.clear()
                return "signal"
            if self._owed and self._services.database.reachable and time.monotonic() > self._retry_at:
                return self._owed
            if self._watch and await asyncio.to_thread(self._latest.outdated):
                return "file"

    async def _read(self, trigger: str) -> Reading | None:
        """Again and again, until the files are still what was read. None if that is nothing new."""
        while True:
            reading = await asyncio.to_thread(Reading.attempt, self._services.config)
            await asyncio.sleep(_SETTLE_SECONDS if trigger == "file" else 0)
            if not await asyncio.to_thread(reading.outdated):
                return None if trigger == "file" and not self._owed and reading.seen == self._latest.seen else reading

    async def _take_up(self, reading: Reading, trigger: str) -> None:
        owed, self._latest, self._owed = self._owed, reading, None
        for secret in reading.secrets:
            self._services.redactor.learn(secret, secret)
        if reading.config is None:
            return await self._refuse(reading.fault, trigger)
        try:
            self._services = await self._apply(reading.config, trigger)
        except Unavailable as error:
            self._owed, self._retry_at = trigger, time.monotonic() + _RETRY_SECONDS
            if not owed:
                await self._refuse(f"the change could not be recorded, and will be tried again: {error}", trigger)
        except SentinelError as error:
            await self._refuse(str(error), trigger)
        except Exception as error:
            log.exception("a reload failed")
            await self._refuse(f"it could not be put in force ({type(error).__name__}); the log says where", trigger)
        else:
            for warning in reading.config.warnings:
                log.warning("%s", warning)
            log.info("the configuration was reloaded (%s)", digest(self._services))
            metrics.reloads.labels("loaded").inc()
            self._status.loaded(reading.config.file, digest(self._services))

    async def _refuse(self, cause: str, trigger: str) -> None:
        cause = self._services.redactor.text(cause)[:_LONGEST_CAUSE]
        log.error("the new configuration was refused, and the old one stays in force: %s", cause)
        metrics.reloads.labels("refused").inc()
        detail = {"cause": cause, "trigger": trigger, "process": os.getpid(), "in_force": digest(self._services)}
        with suppress(Unavailable):
            await self._services.audit.record_alone(Record("configuration.refused", detail=detail))
        self._on_refusal(cause)
        self._status.refused(cause)
