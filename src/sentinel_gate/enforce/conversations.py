"""Gives a request its turn in a conversation, and commits it under the conversation's row lock.

The state is derived from the stored events. Each server keeps it in memory and reads only the events that it has
not seen, so a call costs the same however long the conversation is, and any server can take any call.

A turn gets the lock in one of two ways. `locked` takes it first. `remembered` works from memory, and takes it only to
commit: the turn is written if the conversation still has exactly the events that it saw, and is otherwise thrown away.
"""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from sentinel_gate.audit.redaction import abridge
from sentinel_gate.enforce.parts import Parts
from sentinel_gate.enforce.turns import Known, Locked, NeedsLock, Turn
from sentinel_gate.host.tasks import LARGE, compute
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import User
from sentinel_gate.refusals import Gone, NotFound
from sentinel_gate.store import conversations, events
from sentinel_gate.store.batches import Batches
from sentinel_gate.store.conversations import ConversationRow
from sentinel_gate.store.database import Connection, Unavailable
from sentinel_gate.store.keyring import Keyring

T = TypeVar("T")

_CACHE_BUDGET = 32_000_000


class Conversations:
    def __init__(self, parts: Parts, batches: Batches) -> None:
        self._parts = parts
        self._batches = batches
        self._known: OrderedDict[str, Known] = OrderedDict()
        self._weight = 0
        # The row lock is what excludes other servers. These keep a busy conversation's waiters off the pool.
        self._queues: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def take_turn(self, id: str, agent: str, work: Callable[[Turn], Awaitable[T]]) -> T:
        """`work` may run twice, so it must change nothing but its turn."""
        try:
            return await self.remembered(id, agent, work)
        except NeedsLock:
            async with self.locked(id, agent) as turn:
                return await work(turn)

    async def remembered(self, id: str, agent: str, work: Callable[[Turn], Awaitable[T]]) -> T:
        async with self._queue(id, agent):
            known = self.recall(id, agent)
            if known is not None and not known.current:
                await asyncio.sleep(0)  # The turn before this one may be about to be absorbed.
            if known is None or not known.current:
                raise NeedsLock
            turn = Turn(id, known, self._parts.keyring, crowded=self._batches.busy)
            known.current = False
            done = await work(turn)
            if not await self._batches.commit(await turn.statement()):
                raise NeedsLock
            if turn.size > LARGE:
                await self._committed(turn)
            else:
                # While the tool or the caller works. That is before any turn can have got the row lock.
                asyncio.get_running_loop().call_soon(self._committed_small, turn)
        return done

    @asynccontextmanager
    async def locked(
        self, id: str, agent: str, create: Callable[[Connection], Awaitable[None]] | None = None
    ) -> AsyncIterator[Locked]:
        """One transaction: `create`, and whatever is done in the block, commit together or not at all."""
        async with self._queue(id, agent):
            async with self._parts.database.transaction() as connection:
                if create:
                    await create(connection)
                row = _owned(await conversations.lock(connection, id, agent), agent)
                turn = Locked(id, await self._catch_up(connection, row), self._parts.keyring, connection)
                yield turn
                if turn.writes.records and not await (await turn.statement()).run(connection):
                    raise Unavailable("the conversation changed while its lock was held")
            await self._committed(turn)

    def recall(self, id: str, agent: str) -> Known | None:
        """It may be behind the database, but what never clears, such as taint, can be trusted."""
        known = self._known.get(id)
        return known if known is not None and known.agent == agent else None

    async def require(self, id: str, agent: str) -> None:
        """Refuse another agent's conversation before any work is done for it."""
        if self.recall(id, agent) is None:
            async with self._parts.database.connection() as connection:
                _owned(await conversations.get(connection, id), agent)

    async def masked(self, id: str, agent: str, said: Json) -> Json:
        """What someone said in or about a conversation, fit to record: its credentials may stand there unmarked."""
        try:
            async with self.locked(id, agent) as turn:
                known = [*turn.state.credentials.given, *turn.state.credentials.overheard]
        except Gone:
            known = []
        return self._parts.redactor.value(abridge(said), known)

    def _queue(self, id: str, agent: str) -> asyncio.Lock:
        return self._queues.setdefault((id, agent), asyncio.Lock())

    async def _catch_up(self, connection: Connection, row: ConversationRow) -> Known:
        known = self._take(row.id)
        # More events than the database has: it was restored to an earlier state.
        if known is None or known.events > row.events:
            known = Known(row.agent, user_of(self._parts.keyring, row))
        async for stored in events.read(connection, self._parts.keyring, row.id, known.events + 1, row.events):
            await compute(stored.size, partial(known.absorb, stored.event, stored.size))
        if known.events != row.events:
            raise Unavailable("part of this conversation is missing from the database, so nothing can be decided")
        if row.events:  # One with none may be new, and not committed yet.
            self._keep(row.id, known)
        return known

    async def _committed(self, turn: Turn) -> None:
        # Out of the cache while it changes: if that is cut short, it is half of an event ahead.
        self._take(turn.id)
        await compute(turn.size, turn.absorb)
        self._absorbed(turn)

    def _committed_small(self, turn: Turn) -> None:
        self._take(turn.id)
        turn.absorb()
        self._absorbed(turn)

    def _absorbed(self, turn: Turn) -> None:
        turn.known.current = True
        self._keep(turn.id, turn.known)
        for record in turn.writes.records:
            self._parts.observer.recorded(record.kind)

    def _take(self, id: str) -> Known | None:
        known = self._known.pop(id, None)
        self._weight -= known.weight if known else 0
        return known

    def _keep(self, id: str, known: Known) -> None:
        self._known[id] = known
        self._weight += known.weight
        while self._weight > _CACHE_BUDGET and len(self._known) > 1:
            self._take(next(iter(self._known)))


def _owned(row: ConversationRow | None, agent: str) -> ConversationRow:
    if row is None or row.agent != agent:
        raise NotFound("there is no such conversation for this key")
    if row.expired:
        raise Gone("this conversation's content has expired (retention.content_days); open a new one")
    return row


def seal_user(keyring: Keyring, conversation: str, user: User | None) -> bytes | None:
    return keyring.seal(vars(user), f"{conversation}/user") if user else None


def user_of(keyring: Keyring, row: ConversationRow) -> User | None:
    if row.sealed_user is None:
        return None
    stored = keyring.unseal(row.sealed_user, f"{row.id}/user")
    return User(stored["id"], tuple(stored["roles"]))
