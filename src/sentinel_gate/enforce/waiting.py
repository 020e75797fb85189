"""Requests that wait for a person. However many there are, they cost one query at a time."""

import asyncio
import contextvars
from contextlib import suppress

from sentinel_gate.refusals import Unavailable
from sentinel_gate.store import watch
from sentinel_gate.store.database import Database

_PAUSE_SECONDS = 0.1


class Waiting:
    def __init__(self, database: Database) -> None:
        # Set when the server is stopping, or has a newer configuration. Whatever merely waits should then end.
        self.ended = asyncio.Event()
        self._database = database
        self._waiters: dict[asyncio.Future[None], str] = {}
        self._polling: asyncio.Task[None] | None = None

    async def for_decision(self, approval: str, seconds: float) -> None:
        """Until the approval is no longer pending, or the time is up, or waiting has ended. Read it again then."""
        if seconds <= 0 or self.ended.is_set():
            return
        woken = asyncio.get_running_loop().create_future()
        self._waiters[woken] = approval
        if self._polling is None or self._polling.done():
            # It serves later requests too, so it must not carry this one's trace.
            self._polling = asyncio.create_task(self._poll(), context=contextvars.Context())
        try:
            await asyncio.wait((woken,), timeout=seconds)
        finally:
            self._waiters.pop(woken, None)

    def end(self) -> None:
        self.ended.set()
        self._wake(list(self._waiters))

    async def _poll(self) -> None:
        while self._waiters:
            asked = dict(self._waiters)
            # A database that is restarting need not end a wait.
            with suppress(Unavailable):
                async with self._database.connection() as connection:
                    pending = await watch.still_pending(connection, set(asked.values()))
                self._wake([woken for woken, approval in asked.items() if approval not in pending])
            await asyncio.sleep(_PAUSE_SECONDS)

    def _wake(self, waiters: list[asyncio.Future[None]]) -> None:
        for woken in waiters:
            if self._waiters.pop(woken, None):
                woken.set_result(None)
