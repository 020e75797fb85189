"""The commit protocol: the only way in which a conversation changes.

A conversation's state is derived from its stored events. Each server caches it and reads only the events that it has
not seen, so a call costs the same however long the conversation is, and any server can take any call.

Work is first done on the cache, with no lock held, and committed in a batch with other conversations' work. If anything
that it read has changed, nothing is written, and the same work is done again under the conversation's row lock.
"""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from sentinel_gate.enforce.observer import Observer
from sentinel_gate.enforce.unit_of_work import CachedConversation, Stale, UnitOfWork
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.events import User
from sentinel_gate.refusals import Gone, NotFound, Refusal, Unavailable
from sentinel_gate.store import conversations, events
from sentinel_gate.store.batches import Batches
from sentinel_gate.store.conversations import ConversationRow
from sentinel_gate.store.database import Connection, Database
from sentinel_gate.store.keyring import Keyring

T = TypeVar("T")

_CACHE_BYTES = 32_000_000
# The lock does not keep a key from being revoked or a scan from ending, so even locked work may have to be redone.
_LOCKED_ATTEMPTS = 6


async def _nothing(retrying: bool) -> None:
    pass


class Conversations:
    def __init__(self, database: Database, keyring: Keyring, batches: Batches, observer: Observer) -> None:
        self._database = database
        self._keyring = keyring
        self._batches = batches
        self._observer = observer
        self._cache: OrderedDict[str, CachedConversation] = OrderedDict()
        self._cache_bytes = 0
        # The row lock excludes other servers. These locks keep a busy conversation's waiters off the connection pool.
        self._queues: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def transact(
        self,
        id: str,
        agent: str,
        work: Callable[[UnitOfWork], Awaitable[T]],
        prepare: Callable[[bool], Awaitable[None]] = _nothing,
    ) -> T:
        """Runs `work` and commits what it added. It may run several times, so it must change nothing but its unit.

        `prepare` runs before each attempt, for whatever is too slow to wait for with the lock held. It is told whether
        the attempt is one under the lock.
        """
        if self.cached(id, agent):
            await prepare(False)
            # A refusal that rests on the cache is not believed either.
            with suppress(Stale, Refusal):
                return await self._from_cache(id, agent, work)
        for _ in range(_LOCKED_ATTEMPTS):
            await prepare(True)
            with suppress(Stale):
                async with self.locked(id, agent) as unit:
                    return await work(unit)
        raise Unavailable("what the verdict depends on kept changing")

    async def _from_cache(self, id: str, agent: str, work: Callable[[UnitOfWork], Awaitable[T]]) -> T:
        async with self._queue(id, agent):
            if (cached := self.cached(id, agent)) is None:
                raise Stale
            unit = UnitOfWork(id, cached, self._keyring, None)
            done = await work(unit)
            if not await self._batches.commit(await compute(unit.size, unit.statement)):
                raise Stale
            await self._committed(unit)
        return done

    @asynccontextmanager
    async def locked(
        self, id: str, agent: str, create: Callable[[Connection], Awaitable[None]] | None = None
    ) -> AsyncIterator[UnitOfWork]:
        """One transaction that holds the row lock: `create` and the block commit together or not at all."""
        async with self._queue(id, agent):
            async with self._database.transaction() as connection:
                if create:
                    await create(connection)
                row = _owned(await conversations.lock(connection, id, agent), agent)
                unit = UnitOfWork(id, await self._catch_up(connection, row), self._keyring, connection)
                yield unit
                if not unit.is_empty and not await (await compute(unit.size, unit.statement)).run(connection):
                    raise Stale
            await self._committed(unit)

    def cached(self, id: str, agent: str) -> CachedConversation | None:
        """It may be behind the database, but what never clears, such as taint, can be trusted."""
        found = self._cache.get(id)
        return found if found is not None and found.agent == agent else None

    async def require(self, id: str, agent: str) -> User | None:
        """Refuses another agent's conversation, before any work is done for it. Gives its end user."""
        if cached := self.cached(id, agent):
            return cached.user
        async with self._database.connection() as connection:
            return user_of(self._keyring, _owned(await conversations.get(connection, id), agent))

    async def credentials(self, id: str, agent: str) -> list[str]:
        """The credentials that the conversation has seen, which must be masked in whatever is recorded about it."""
        with suppress(Gone):
            async with self.locked(id, agent) as unit:
                return unit.state.credentials.all
        return []

    def _queue(self, id: str, agent: str) -> asyncio.Lock:
        return self._queues.setdefault((id, agent), asyncio.Lock())

    async def _catch_up(self, connection: Connection, row: ConversationRow) -> CachedConversation:
        cached = self._evict(row.id)
        # If the cache has more events than the database, the database was restored to an earlier state.
        if cached is None or cached.events > row.events:
            cached = CachedConversation(row.agent, user_of(self._keyring, row))
        async for stored in events.read(connection, self._keyring, row.id, cached.events + 1, row.events):
            await compute(stored.size, partial(cached.absorb, stored.event, stored.size))
        if cached.events != row.events:
            raise Unavailable("part of this conversation is missing from the database, so nothing can be decided")
        if row.events:  # One with no events may be new, and not committed yet.
            self._keep(row.id, cached)
        return cached

    async def _committed(self, unit: UnitOfWork) -> None:
        # Out of the cache while it changes, so that an update that is cut short leaves nothing half-changed there.
        self._evict(unit.id)
        await compute(unit.size, unit.update_cache)
        self._keep(unit.id, unit.cached)
        for record in unit.records:
            self._observer.recorded(record.kind)

    def _evict(self, id: str) -> CachedConversation | None:
        cached = self._cache.pop(id, None)
        self._cache_bytes -= cached.memory_bytes if cached else 0
        return cached

    def _keep(self, id: str, cached: CachedConversation) -> None:
        self._cache[id] = cached
        self._cache_bytes += cached.memory_bytes
        while self._cache_bytes > _CACHE_BYTES and len(self._cache) > 1:
            self._evict(next(iter(self._cache)))


def _owned(row: ConversationRow | None, agent: str) -> ConversationRow:
    if row is None or row.agent != agent:
        raise NotFound("there is no such conversation for this key")
    if row.expired:
        raise Gone("this conversation's content has expired (retention.content_days); open a new one")
    return row


def encrypt_user(keyring: Keyring, conversation: str, user: User | None) -> bytes | None:
    return keyring.encrypt(vars(user), f"{conversation}/user") if user else None


def user_of(keyring: Keyring, row: ConversationRow) -> User | None:
    if row.sealed_user is None:
        return None
    stored = keyring.decrypt(row.sealed_user, f"{row.id}/user")
    return User(stored["id"], tuple(stored["roles"]), tuple(stored.get("profile", ())))
