"""Shares the pool's connections among callers.

The pool serves in the order of asking. Left to that, a caller with five hundred requests under way would put every
query of an approver, or of the health check, behind five hundred of its own.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

from sentinel_gate.refusals import Unavailable
from sentinel_gate.store.database import Connection, Database

# Of the pool's twelve.
_EACH_CALLER = 9
_WAIT_SECONDS = 15


class Share(asyncio.Semaphore):
    """The connections that one caller may hold or ask for. Its other requests queue here, behind each other."""

    def __init__(self) -> None:
        super().__init__(_EACH_CALLER)


# That of whoever the present request is from. The server's own work has none.
SHARE: ContextVar[Share | None] = ContextVar("share", default=None)


class FairDatabase(Database):
    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        # With the database away, all should be told so at once, and not nine at a time.
        share = SHARE.get() if self.reachable else None
        if share is not None:
            try:
                async with asyncio.timeout(_WAIT_SECONDS if share.locked() else None):
                    await share.acquire()
            except TimeoutError:
                raise Unavailable("the database is not keeping up with this caller's requests") from None
        try:
            async with super().connection() as held:
                yield held
        finally:
            if share is not None:
                share.release()
