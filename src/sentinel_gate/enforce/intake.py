"""The one way in for content: messages that a door has labelled, and tools' results, which the gate labels."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from sentinel_gate.audit.log import AuditLog
from sentinel_gate.audit.redaction import abridge
from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.conversations import Conversations, encrypt_user, user_of
from sentinel_gate.enforce.outcomes import own_call
from sentinel_gate.enforce.scanning import Scanner
from sentinel_gate.enforce.unit_of_work import UnitOfWork
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Message, Provenance, Result, User
from sentinel_gate.kernel.results import Labelled
from sentinel_gate.kernel.verdicts import Status
from sentinel_gate.refusals import Conflict, NotFound
from sentinel_gate.store import budgets, commits, conversations
from sentinel_gate.store.audit import Record
from sentinel_gate.store.conversations import ConversationRow
from sentinel_gate.store.database import Connection, Database, new_id
from sentinel_gate.store.keyring import Keyring

ID_PREFIX = "conv"
_MOST_REMEMBERED = 10_000


def unseen(source: str) -> Message:
    """Stands for whatever the model read out of the gate's sight, which must be taken for the worst."""
    return Message(Provenance.UNTRUSTED_CONTEXT, "", private=True, source=source)


def standing_name(user: str | None) -> str:
    """The name of the conversation that takes an agent's calls when it names none. No header can spell it."""
    return f"\0standing {user or ''}"


def is_id(name: str) -> bool:
    return name.startswith(f"{ID_PREFIX}_") and len(name) == len(new_id(ID_PREFIX))


def _may_join(user: User | None, owner: User | None) -> bool:
    return user is None or (owner is not None and owner.id == user.id)


class Intake:
    def __init__(
        self,
        config: Configuration,
        database: Database,
        keyring: Keyring,
        audit: AuditLog,
        conversations: Conversations,
        scanner: Scanner,
    ) -> None:
        self._config = config
        self._database = database
        self._keyring = keyring
        self._audit = audit
        self._conversations = conversations
        self._scanner = scanner
        # Fingerprints of what `add_once` has added.
        self._added: set[bytes] = set()

    async def open(
        self, agent: str, messages: Sequence[Message], user: User | None = None, name: str | None = None
    ) -> str:
        """A new conversation. Raises `Conflict` if the agent has one called `name`."""
        id = new_id(ID_PREFIX)
        keyring = self._keyring

        async def create(connection: Connection) -> None:
            keyed = None if name is None else keyring.fingerprint("conversation", name)
            if not await conversations.insert(connection, id, agent, keyed, encrypt_user(keyring, id, user)):
                raise Conflict("this key has a conversation of that name already")
            detail = {"user": user and user.described()}
            await self._audit.record(connection, Record("conversation.opened", agent, agent, id, detail=detail))

        async with self._conversations.locked(id, agent, create) as unit:
            taken = await self._take_messages(unit, messages)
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
        keyring = self._keyring
        keyed = keyring.fingerprint("conversation", name)
        while True:
            async with self._database.connection() as connection:
                if is_id(name):
                    row = await conversations.get(connection, name)
                    if row is None or row.agent != agent:
                        raise NotFound("there is no such conversation for this key")
                else:
                    row = await conversations.named(connection, agent, keyed)
                    if row and renew_after and await self._renew_idle(connection, row, renew_after):
                        row = None
            if row is not None and not row.expired and not _may_join(user, user_of(keyring, row)):
                raise Conflict("this conversation was opened for another end user, or for none")
            with suppress(Conflict):  # Another request opened it first, so look again.
                return row.id if row else await self.open(agent, opening, user, name)

    async def _renew_idle(self, connection: Connection, row: ConversationRow, idle: timedelta) -> bool:
        if not row.expired and row.active_at > datetime.now(UTC) - idle / 2:  # Half, to allow for this machine's clock.
            return False
        async with connection.transaction():
            if renewed := await conversations.give_up_name(connection, row.id, idle):
                await self._audit.record(connection, Record("conversation.renewed", None, row.agent, row.id))
        return renewed

    async def renew(self, agent: str, name: str, actor: str) -> str | None:
        """Let the next `join` of this name open a new conversation. Gives the id of the old one, if any."""
        async with self._database.transaction() as connection:
            row = await conversations.named(connection, agent, self._keyring.fingerprint("conversation", name))
            if row is None or not await conversations.give_up_name(connection, row.id, None):
                return None
            await self._audit.record(connection, Record("conversation.renewed", actor, agent, row.id))
        return row.id

    async def add(self, agent: str, conversation: str, messages: Sequence[Message]) -> None:
        taken = await self._conversations.transact(conversation, agent, partial(self._take_messages, messages=messages))
        self._scan(agent, conversation, taken)

    async def add_once(self, agent: str, conversation: str, message: Message) -> None:
        """For what a client asks for again and again. Another server may add it a second time, which does no harm."""
        mark = self._keyring.fingerprint("content", conversation, message.text)
        if mark not in self._added:
            await self.add(agent, conversation, [message])
            if len(self._added) >= _MOST_REMEMBERED:
                self._added.clear()
            self._added.add(mark)

    async def taint(self, agent: str, conversation: str, marker: Message) -> None:
        """Add a message that stands for unseen content, unless the conversation already counts as that tainted."""
        if self.already_tainted(agent, conversation, marker):
            return
        async with self._database.connection() as connection:
            row = await conversations.get(connection, conversation)
        if row is None or not row.tainted or (marker.private and not row.private):
            await self.add(agent, conversation, [marker])

    def already_tainted(self, agent: str, conversation: str, marker: Message) -> bool:
        """Whether the cache shows all the taint that `marker` would bring. That needs no lock: taint never clears."""
        cached = self._conversations.cached(conversation, agent)
        return cached is not None and cached.state.holds_untrusted and cached.state.holds_private >= marker.private

    async def end_user(self, agent: str, conversation: str) -> User | None:
        return await self._conversations.require(conversation, agent)

    async def masked(self, agent: str, conversation: str, said: Json) -> Json:
        """What someone said in or about a conversation, fit to record. This takes the conversation's lock."""
        return self._audit.redactor.value(abridge(said), await self._conversations.credentials(conversation, agent))

    async def report(self, agent: str, result: Result) -> None:
        """The result of a released call, from the application that ran it."""
        call = await own_call(self._database, agent, result.call)
        if call.status is not Status.RELEASED:
            await self._conversations.require(call.conversation, agent)
            raise Conflict(f"only a released call takes a result, once, and this call is {call.status}")
        await self.take_result(agent, call.conversation, result, reported=True)

    async def take_result(self, agent: str, conversation: str, result: Result, *, reported: bool) -> None:
        """Commit a result, with the taint that it brings. Only then may anyone be given it."""

        async def take(unit: UnitOfWork) -> tuple[int, Labelled, bool]:
            tool = unit.state.awaits(result.call)
            if tool is None:
                raise Conflict("this call has its result already")
            scan = partial(self._scanner.first_state, result, tool=tool)
            labelled = await unit.append(result, scan)
            status = Status.EXECUTED if result.error is None else Status.FAILED
            unit.write(commits.finish_call(result.call, status, unit.seq, unsent=result.unsent))
            if result.unsent:
                unit.write(budgets.release(result.call))
            content = json.dumps([result.value, result.error, result.blocks])
            detail = {"call": result.call, "status": status, **self._describe(unit, content, labelled)}
            actor = agent if reported else None
            name = self._audit.tool_name(tool)
            unit.record(Record("call.finished", actor, agent, conversation, name, None, detail))
            return unit.seq, labelled, scan(labelled) is not None

        seq, labelled, to_scan = await self._conversations.transact(conversation, agent, take)
        if to_scan:
            self._scanner.start(agent, conversation, seq, result, labelled)

    async def _take_messages(
        self, unit: UnitOfWork, messages: Sequence[Message]
    ) -> list[tuple[int, Message, Labelled]]:
        listed = self._config.settings.agents.get(unit.agent)
        taken = []
        for given in messages:
            message = replace(given, trust_user=listed is not None and listed.trust_user)
            labelled = await unit.append(message, partial(self._scanner.first_state, message))
            detail = {"provenance": message.provenance, **self._describe(unit, message.text, labelled)}
            unit.record(Record("message", unit.agent, unit.agent, unit.id, detail=detail))
            taken.append((unit.seq, message, labelled))
        return taken

    def _scan(self, agent: str, conversation: str, taken: list[tuple[int, Message, Labelled]]) -> None:
        for seq, message, labelled in taken:
            if self._scanner.first_state(message, labelled):
                self._scanner.start(agent, conversation, seq, message, labelled)

    def _describe(self, unit: UnitOfWork, content: str, labelled: Labelled) -> dict[str, object]:
        """The trail never expires, so it gets a fingerprint of content, not the content."""
        return {
            "event": unit.seq,
            "characters": len(content),
            "fingerprint": self._keyring.fingerprint("content", content).hex(),
            "untrusted": labelled.tainting,
            "private": labelled.private,
        }
