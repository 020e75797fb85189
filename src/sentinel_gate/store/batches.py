"""Group commit: statements that come while one batch is on its way to the disk form the next, and share its flush.

A lone one waits for nothing. All go over one connection, whose backend so has its plans and its pages at hand.
"""

import asyncio
import contextvars
from contextlib import suppress

from sentinel_gate.host.tasks import stop_all
from sentinel_gate.refusals import Unavailable
from sentinel_gate.store.database import Database
from sentinel_gate.store.pipeline import Pipeline
from sentinel_gate.store.statements import Bound

# A batch is cut here, so that small statements do not wait long behind large ones.
_BATCH_BYTES = 500_000
# A backend that stops answering holds up every commit. Its batch is given up after this long, or up to twice that.
_STUCK_SECONDS = 15
# Its plans are kept, and one that was made while a table was small must still be good when it is large.
_SETTINGS = (
    "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off"
)


class Batches:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[tuple[Bound, asyncio.Future[bool]]] = []
        self._sent: list[tuple[Bound, asyncio.Future[bool]]] = []
        self._holding: asyncio.Task[None] | None = None
        self._pipeline: Pipeline | None = None

    @property
    def busy(self) -> bool:
        return bool(self._sent)

    def commit(self, bound: Bound) -> asyncio.Future[bool]:
        """Runs it after all that came here before it.

        True once it has given a row and is durable. False if it gave none, or was rolled back: one statement's error
        undoes its whole batch, so each caller tries again by itself. After `Unavailable`, it may be either.
        """
        done: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append((bound, done))
        self._send()
        return done

    async def close(self) -> None:
        while holding := self._holding:
            await stop_all([holding])

    def _send(self) -> None:
        if self._sent or not self._waiting:
            return
        if self._holding is None:
            self._holding = asyncio.create_task(self._hold(), context=contextvars.Context())
            self._holding.add_done_callback(self._lost)
        elif self._pipeline and not self._pipeline.broken.is_set():
            count = size = 0
            while count < len(self._waiting) and size < _BATCH_BYTES:
                size += self._waiting[count][0].size
                count += 1
            self._sent, self._waiting = self._waiting[:count], self._waiting[count:]
            self._pipeline.send([bound for bound, _ in self._sent])

    def _ended(self, gave_rows: list[bool] | None) -> None:
        sent, self._sent = self._sent, []
        for (_, done), gave_row in zip(sent, gave_rows or [False] * len(sent), strict=True):
            if not done.done():
                done.set_result(gave_row)
        self._send()

    async def _hold(self) -> None:
        """Until the connection breaks."""
        async with self._database.connection() as connection:
            try:
                await connection.execute(_SETTINGS)
                self._pipeline = Pipeline(connection.pgconn, self._ended)
                self._send()
                await self._until_broken_or_stuck(self._pipeline)
            finally:
                if self._pipeline:
                    self._pipeline.stop()
                await connection.close()

    async def _until_broken_or_stuck(self, pipeline: Pipeline) -> None:
        while True:
            sent = self._sent
            with suppress(TimeoutError):
                async with asyncio.timeout(_STUCK_SECONDS):
                    await pipeline.broken.wait()
            if pipeline.broken.is_set() or (sent and sent is self._sent):
                return

    def _lost(self, holding: asyncio.Task[None]) -> None:
        error = None if holding.cancelled() else holding.exception()
        failed, self._sent = self._sent, []
        # What was not sent gets another connection, unless it was for want of one that this ended.
        if self._pipeline is None or holding.cancelled():
            failed, self._waiting = failed + self._waiting, []
        self._pipeline = self._holding = None
        cause = str(error) if isinstance(error, Unavailable) else "the connection to the database was lost"
        for _, done in failed:
            if not done.done():
                done.set_exception(Unavailable(cause))
        self._send()
