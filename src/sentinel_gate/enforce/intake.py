"""The one way in for content: messages that a door has labelled, and tools' results, which the gate labels."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from sentinel_gate.enforce.conversations import Conversations, seal_user, user_of
from sentinel_gate.enforce.outcomes import own_call
from sentinel_gate.enforce.parts import Parts
from sentinel_gate.enforce.scanning import Scanner
from sentinel_gate.enforce.turns import Locked, NeedsLock, Turn
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Message, Provenance, Result, User
from sentinel_gate.kernel.results import Labelled
from sentinel_gate.refusals import Conflict, NotFound
from sentinel_gate.store import conversations
from sentinel_gate.store.audit import Record
from sentinel_gate.store.calls import Status
from sentinel_gate.store.conversations import ConversationRow
from sentinel_gate.store.database import Connection, new_id
from sentinel_gate.store.turns import Finish, Presumptions

ID_PREFIX = "conv"
_MOST_NAMES = 10_000


def unseen(source: str) -> Message:
    """Stands for whatever the model read out of the gate's sight, which must be taken for the worst."""
    return Message(Provenance.UNTRUSTED_CONTEXT, "", private=True, source=source)


def standing_name(user: str | None) -> str:
    """The name of the conversation that takes an agent's calls when it names none. No header can spell it."""
    return f"\0standing {user or ''}"


def _is_id(name: str) -> bool:
    return name.startswith(f"{ID_PREFIX}_") and len(name) == len(new_id(ID_PREFIX))


def _may_join(user: User | None, owner: User | None) -> bool:
    return user is None or (owner is not None and owner.id == user.id)


class Intake:
    def __init__(self, parts: Parts, locks: Conversations, scanner: Scanner) -> None:
        self._parts = parts
        self._locks = locks
        self._scanner = scanner
        # By agent and name: the conversation that had the name when it was last joined, and the name, keyed.
        self._named: dict[tuple[str, str], tuple[str, bytes]] = {}
        self._added: set[bytes] = set()

    async def open(
        self, agent: str, messages: Sequence[Message], user: User | None = None, name: str | None = None
    ) -> str:
        """A new conversation. Raises `Conflict` if the agent has one called `name`."""
        id = new_id(ID_PREFIX)
        keyring = self._parts.keyring

        async def create(connection: Connection) -> None:
            keyed = None if name is None else keyring.fingerprint("conversation", name)
            if not await conversations.insert(connection, id, agent, keyed, seal_user(keyring, id, user)):
                raise Conflict("this key has a conversation of that name already")
            detail = {"user": user and vars(user) | {"roles": list(user.roles)}}
            await self._parts.record(connection, Record("conversation.opened", agent, agent, id, detail=detail))

        async with self._locks.locked(id, agent, create) as locked:
            taken = await self._take_messages(locked, messages)
        self._scan(agent, id, taken)
        return id

    async def join(
        self,
        agent: str,
        name: str,
        user: User | None,
        opening: Sequence[Message],
        renew_after: timedelta | None = None,
    ) -> str:
        """The agent's conversation with this id or name. A new name opens one, with the `opening` messages.

        With `renew_after`, one that has been idle that long, with no approval open, gives way to a new one.
        """
        keyring = self._parts.keyring
        keyed = keyring.fingerprint("conversation", name)
        while True:
            async with self._parts.database.connection() as connection:
                if _is_id(name):
                    row = await conversations.get(connection, name)
                    if row is None or row.agent != agent:
                        raise NotFound("there is no such conversation for this key")
                else:
                    row = await conversations.named(connection, agent, keyed)
                    if row and renew_after and await self._renew_idle(connection, row, renew_after):
                        row = None
            if row is not None and not row.expired and not _may_join(user, user_of(keyring, row)):
                raise Conflict("this conversation was opened for another end user, or for none")
            try:
                id = row.id if row else await self.open(agent, opening, user, name)
            except Conflict:
                continue  # Another request opened it first.
            if len(self._named) >= _MOST_NAMES:
                self._named.clear()
            self._named[agent, name] = (id, keyed)
            return id

    def recall(
        self, agent: str, name: str, user: User | None, renew_after: timedelta | None
    ) -> tuple[str, Presumptions] | None:
        """What `join` gave last time, and what must hold for it to give the same now."""
        id, keyed = self._named.get((agent, name), (name, b""))
        known = self._locks.recall(id, agent)
        if known is None or not _may_join(user, known.user):
            return None
        if id == name:
            return id, {}
        return id, {"name": keyed, "active_within": renew_after} if renew_after else {"name": keyed}

    async def _renew_idle(self, connection: Connection, row: ConversationRow, idle: timedelta) -> bool:
        if not row.expired and row.active_at > datetime.now(UTC) - idle / 2:  # Half, to allow for this machine's clock.
            return False
        async with connection.transaction():
            if renewed := await conversations.give_up_name(connection, row.id, idle):
                await self._parts.record(connection, Record("conversation.renewed", None, row.agent, row.id))
        return renewed

    async def renew(self, agent: str, name: str, actor: str) -> str | None:
        """Let the next `join` of this name open a new conversation. Gives the id of the old one, if any."""
        async with self._parts.database.transaction() as connection:
            row = await conversations.named(connection, agent, self._parts.keyring.fingerprint("conversation", name))
            if row is None or not await conversations.give_up_name(connection, row.id, None):
                return None
            await self._parts.record(connection, Record("conversation.renewed", actor, agent, row.id))
        return row.id

    async def add(self, agent: str, conversation: str, messages: Sequence[Message]) -> None:
        taken = await self._locks.take_turn(conversation, agent, partial(self._take_messages, messages=messages))
        self._scan(agent, conversation, taken)

    async def add_once(self, agent: str, conversation: str, message: Message) -> None:
        """For what a client asks for again and again. Another server may add it a second time, which does no harm."""
        mark = self._parts.keyring.fingerprint("content", conversation, message.text)
        if mark not in self._added:
            await self.add(agent, conversation, [message])
            if len(self._added) >= _MOST_NAMES:
                self._added.clear()
            self._added.add(mark)

    async def taint(self, agent: str, conversation: str, marker: Message) -> None:
        """Add a message that stands for unseen content, unless the conversation is as bad as that already."""
        if self.is_as_bad_as(agent, conversation, marker):
            return
        async with self._parts.database.connection() as connection:
            row = await conversations.get(connection, conversation)
        if row is None or not row.tainted or (marker.private and not row.private):
            await self.add(agent, conversation, [marker])

    def is_as_bad_as(self, agent: str, conversation: str, marker: Message) -> bool:
        """By this server's memory, which needs no lock: neither flag ever clears."""
        known = self._locks.recall(conversation, agent)
        return known is not None and known.state.holds_untrusted and known.state.holds_private >= marker.private

    async def masked(self, agent: str, conversation: str, said: Json) -> Json:
        """For whatever a door records of the agent's own words. It takes the conversation's lock."""
        return await self._locks.masked(conversation, agent, said)

    async def report(self, agent: str, result: Result) -> None:
        """The result of a released call, from the application that ran it."""
        call = await own_call(self._parts, agent, result.call)
        if call.status is not Status.RELEASED:
            await self._locks.require(call.conversation, agent)
            raise Conflict(f"only a released call takes a result, once, and this call is {call.status}")
        await self.take_result(agent, call.conversation, result, reported=True)

    async def take_result(self, agent: str, conversation: str, result: Result, *, reported: bool) -> None:
        """Commit a result, with the taint that it brings. Only then may anyone be given it."""

        async def take(turn: Turn) -> tuple[int, Labelled, bool]:
            tool = turn.state.awaits(result.call)
            if tool is None:
                raise Conflict("this call has its result already") if isinstance(turn, Locked) else NeedsLock
            scan = partial(self._scanner.first_state, result, tool=tool)
            labelled = await turn.append(result, scan)
            status = Status.EXECUTED if result.error is None else Status.FAILED
            turn.writes.finish = Finish(result.call, status, turn.seq, result.unsent)
            content = json.dumps([result.value, result.error, result.blocks])
            detail = {"call": result.call, "status": status, **self._describe(turn, content, labelled)}
            actor = agent if reported else None
            name = self._parts.recorded_name(tool)
            turn.record(Record("call.finished", actor, agent, conversation, name, None, detail))
            return turn.seq, labelled, scan(labelled) is not None

        seq, labelled, to_scan = await self._locks.take_turn(conversation, agent, take)
        if to_scan:
            self._scanner.start(agent, conversation, seq, result, labelled)

    async def _take_messages(self, turn: Turn, messages: Sequence[Message]) -> list[tuple[int, Message, Labelled]]:
        listed = self._parts.config.settings.agents.get(turn.agent)
        taken = []
        for given in messages:
            message = replace(given, trust_user=listed is not None and listed.trust_user)
            labelled = await turn.append(message, partial(self._scanner.first_state, message))
            detail = {"provenance": message.provenance, **self._describe(turn, message.text, labelled)}
            turn.record(Record("message", turn.agent, turn.agent, turn.id, detail=detail))
            taken.append((turn.seq, message, labelled))
        return taken

    def _scan(self, agent: str, conversation: str, taken: list[tuple[int, Message, Labelled]]) -> None:
        for seq, message, labelled in taken:
            if self._scanner.first_state(message, labelled):
                self._scanner.start(agent, conversation, seq, message, labelled)

    def _describe(self, turn: Turn, content: str, labelled: Labelled) -> dict[str, object]:
        """The trail never expires, so it gets a fingerprint of content, not the content."""
        return {
            "event": turn.seq,
            "characters": len(content),
            "fingerprint": self._parts.keyring.fingerprint("content", content).hex(),
            "untrusted": labelled.tainting,
            "private": labelled.private,
        }
