"""Reads a conversation back with its labels, for people and for the detector."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial

from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.events import Attempt, Message, Result
from sentinel_gate.kernel.passages import source_of, subject_of
from sentinel_gate.kernel.results import Labelled, label, label_message
from sentinel_gate.store import events
from sentinel_gate.store.database import Connection
from sentinel_gate.store.events import Stored
from sentinel_gate.store.keyring import Keyring


@dataclass(frozen=True)
class Entry:
    stored: Stored
    # The tool, for a call or its result.
    tool: str | None
    # None for a call.
    labelled: Labelled | None
    # For a result: what a coding agent's call ran or read, in short.
    subject: str = ""

    @property
    def source(self) -> str:
        return source_of(self.stored.event, self.tool, self.subject)


async def entries(connection: Connection, keyring: Keyring, conversation: str) -> AsyncIterator[Entry]:
    awaited: dict[str, Attempt] = {}
    async for stored in events.read(connection, keyring, conversation):
        event = stored.event
        if isinstance(event, Message):
            yield Entry(stored, None, label_message(event))
        elif isinstance(event, Attempt):
            if event.ran:
                awaited[event.call] = event
            yield Entry(stored, event.tool, None)
        else:
            attempt = awaited.pop(event.call)
            yield Entry(
                stored,
                attempt.tool,
                await compute(stored.size, partial(label, event, attempt.trust)),
                subject_of(attempt),
            )


async def entry(connection: Connection, keyring: Keyring, conversation: str, seq: int) -> Entry:
    """One message or result."""
    (stored,) = [found async for found in events.read(connection, keyring, conversation, seq, seq)]
    event = stored.event
    if isinstance(event, Message):
        return Entry(stored, None, label_message(event))
    attempt = await events.get(connection, keyring, conversation, await events.seq_of_call(connection, event.call))
    assert isinstance(event, Result) and isinstance(attempt, Attempt)
    return Entry(
        stored, attempt.tool, await compute(stored.size, partial(label, event, attempt.trust)), subject_of(attempt)
    )
