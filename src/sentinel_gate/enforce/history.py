"""Reads a conversation back with its labels, for people and for the detector."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from textwrap import shorten

from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.events import Attempt, Message, Provenance, Result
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
        event = self.stored.event
        if not isinstance(event, Message):
            return f"the result of {self.tool}" + f" ({self.subject})" * bool(self.subject)
        return event.source or ("the user's message" if event.provenance is Provenance.USER_INPUT else "a message")


def _subject(attempt: Attempt) -> str:
    """A coding agent reads everything through a few tools, so the tool's name alone says little."""
    if attempt.place is None or attempt.place.cwd is None:
        return ""
    given = (attempt.arguments.get(name) for name in ("command", "url", "file_path"))
    text = next((value for value in given if isinstance(value, str)), "")
    # Cut between words: half a credential would no longer be recognised and masked.
    return shorten(text[:1000], 100, placeholder=" …", break_long_words=False, break_on_hyphens=False)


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
                _subject(attempt),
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
        stored, attempt.tool, await compute(stored.size, partial(label, event, attempt.trust)), _subject(attempt)
    )
