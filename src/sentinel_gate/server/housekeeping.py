"""Work beside the request path: sealing the trail, indexing, expiry, and calls that a dead server left running."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from pathlib import Path

import psycopg

from sentinel_gate.audit import checkpoints as kept
from sentinel_gate.audit import indexing, seals
from sentinel_gate.audit.chain import Checkpoint
from sentinel_gate.enforce.approvals import step_record
from sentinel_gate.enforce.outcomes import Outcomes
from sentinel_gate.errors import SentinelError
from sentinel_gate.host.tasks import stop_all
from sentinel_gate.server.lost_records import end_what_may_be_spent
from sentinel_gate.server.services import Services
from sentinel_gate.store import approvals, budgets, calls, conversations, oauth, proxy
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection
from sentinel_gate.store.registry import superseded
from sentinel_gate.upstreams.links import Links

log = logging.getLogger(__name__)

SERVER_STOPPED = "its server stopped while it ran"

_SEALING_SECONDS = 0.25
_SWEEP_SECONDS = 1.0
_INDEXING_SECONDS = 2.0
_TIDY_SECONDS = 60.0
_THINNING_SECONDS = 3600.0
_EXPIRY_BATCH = 100


class Housekeeping:
    def __init__(
        self,
        services: Services,
        outcomes: Outcomes,
        links: Links,
        server: int,
        connection: Connection,
        checkpoints: Path,
    ) -> None:
        self._services = services
        self._outcomes = outcomes
        self._links = links
        self._server = server
        # Its advisory lock tells other servers that this one is alive.
        self._own = connection
        self._checkpoints = checkpoints
        self._kept: Checkpoint | None = None
        self._tasks: list[asyncio.Task[None]] = []

    def follow(self, services: Services, outcomes: Outcomes, links: Links) -> None:
        """Go on under a newer configuration."""
        self._services, self._outcomes, self._links = services, outcomes, links

    async def start(self) -> None:
        await self._own.execute(self._services.keyring.admission.encode())
        await calls.announce_server(self._own, self._server)
        await end_what_may_be_spent(self._own, self._services.keyring, self._checkpoints)
        await self._sweep()
        jobs = (
            (self._seal, _SEALING_SECONDS),
            (self._sweep, _SWEEP_SECONDS),
            (self._index, _INDEXING_SECONDS),
            (self._tidy, _TIDY_SECONDS),
            (self._thin, _THINNING_SECONDS),
        )
        self._tasks = [asyncio.create_task(_repeat(job, seconds)) for job, seconds in jobs]

    async def stop(self) -> None:
        await stop_all(self._tasks)
        try:
            await seals.seal_waiting(self._own, self._services.keyring)
            await self._keep_checkpoint(self._own)
        except (psycopg.Error, OSError) as error:
            log.warning("the last audit records are left for the next server to seal (%s)", type(error).__name__)
        await self._own.close()

    async def _seal(self) -> None:
        database = self._services.database
        try:
            if self._own.closed:
                self._own = await database.reconnect()
                await calls.announce_server(self._own, self._server)
            await seals.seal_waiting(self._own, self._services.keyring)
        finally:
            database.reachable = not self._own.closed

    async def _index(self) -> None:
        await indexing.keep_up(self._services.database, self._services.keyring)

    async def _sweep(self) -> None:
        async with self._services.database.transaction() as connection:
            for approval in await approvals.expire_due(connection):
                await self._services.audit.record(connection, step_record("expired", approval))
            orphans = await calls.orphans(connection, self._server)
        for call, stopped in orphans:
            cause = SERVER_STOPPED if stopped else "its server had recorded no end to it long after its time-out"
            await self._outcomes.give_up(call.agent, call.conversation, call.id, cause)

    async def _tidy(self) -> None:
        await self._links.close_idle()
        async with self._services.database.connection() as connection:
            await proxy.drop_expired_holds(connection)
            await oauth.drop_expired(connection)
            await budgets.forget_old(connection)
        await self._expire_conversations()
        await self._expire_versions()
        async with self._services.database.connection() as connection:
            await self._keep_checkpoint(connection)

    async def _expire_conversations(self) -> None:
        idle = timedelta(days=self._services.config.settings.retention.content_days)
        while True:
            async with self._services.database.transaction() as connection:
                expired = await conversations.expire_content(connection, idle, _EXPIRY_BATCH)
                for row in expired:
                    await self._services.audit.record(
                        connection, Record("conversation.expired", None, row.agent, row.id)
                    )
            if len(expired) < _EXPIRY_BATCH:
                return

    async def _expire_versions(self) -> None:
        while days := self._services.config.settings.retention.superseded_days:
            async with self._services.database.transaction() as connection:
                expired = await superseded.expire(connection, timedelta(days=days), _EXPIRY_BATCH)
                for row in expired:
                    record = Record("version.expired", None, row["agent"], detail={"version": row["version"]})
                    await self._services.audit.record(connection, record)
            if len(expired) < _EXPIRY_BATCH:
                return

    async def _thin(self) -> None:
        async with self._services.database.connection() as connection:
            spare = await kept.borne_out(connection, await asyncio.to_thread(kept.thinnable, self._checkpoints))
        if spare:
            await asyncio.to_thread(kept.remove, self._checkpoints, spare)

    async def _keep_checkpoint(self, connection: Connection) -> None:
        public_key = self._services.keyring.public_key
        head = await seals.head(connection, public_key)
        if head is not None and head != self._kept and head.signed_by(public_key):
            kept.keep(self._checkpoints, head)
            self._kept = head


async def _repeat(job: Callable[[], Awaitable[None]], seconds: float) -> None:
    # Each cause once: a lost connection may be followed by a refusal that says why.
    told: set[str] = set()
    while True:
        began = time.monotonic()
        try:
            await job()
            told.clear()
        except Exception as error:
            ours = isinstance(error, SentinelError)
            if (cause := str(error) if ours else type(error).__name__) not in told:
                said = f"housekeeping ({job.__name__.strip('_')}) failed, and will keep trying"
                log.warning("%s", f"{said}: {cause}" if ours else said, exc_info=None if ours else error)
                told.add(cause)
        await asyncio.sleep(max(seconds - (time.monotonic() - began), seconds / 10))
