"""One request's turn in a conversation: the state that it sees, and what it adds. Nothing is written until it ends."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Unpack

from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.conversation import Conversation
from sentinel_gate.kernel.events import Event, Message, User
from sentinel_gate.kernel.facts import Signals
from sentinel_gate.kernel.results import Labelled
from sentinel_gate.store import events
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection
from sentinel_gate.store.events import ScanState
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.statements import Bound
from sentinel_gate.store.turns import NewEvent, Presumptions, Writes

# A conversation's weight is about the bytes of memory that it takes. Trusted text is indexed word by word.
_EMPTY_WEIGHT = 24_000
_TRUSTED_TEXT_FACTOR = 15


class NeedsLock(Exception):
    """What this server remembers was not enough, or no longer holds. Nothing was written."""


@dataclass
class Known:
    """A conversation as this server last saw it."""

    agent: str
    user: User | None
    state: Conversation = field(default_factory=Conversation)
    events: int = 0
    weight: int = _EMPTY_WEIGHT
    # What the detector had made of it, scans under way aside.
    signals: Signals = Signals()  # noqa: RUF009 (frozen)
    # False from the start of a turn from memory until it is absorbed or, if it needed the lock, one that had it is.
    current: bool = True

    def absorb(self, event: Event, size: int, labelled: Labelled | None = None) -> None:
        self.state.absorb(event, labelled)
        self.events += 1
        self.weight += size * (_TRUSTED_TEXT_FACTOR if isinstance(event, Message) and event.trusted else 1)


class Turn:
    """Made from memory, with no lock held: whatever it cannot read, it must presume."""

    def __init__(self, id: str, known: Known, keyring: Keyring, *, crowded: bool = False) -> None:
        """`crowded` is whether other turns are under way."""
        self.id = id
        self.agent = known.agent
        self.user = known.user
        # As it was when the turn began.
        self.state = known.state
        self.known = known
        self.writes = Writes(id, known.agent, known.events)
        self.added: list[tuple[Event, int, Labelled]] = []
        # Of the events that it adds.
        self.size = 0
        self._keyring = keyring
        self._crowded = crowded

    @property
    def seq(self) -> int:
        """That of the latest event, this turn's included."""
        return self.writes.seen + len(self.added)

    async def keep_step(self) -> None:
        """Let other turns catch up. A step taken by many in a row finds its code in the processor's cache."""
        if self._crowded:
            await asyncio.sleep(0)

    def presume(self, **presumed: Unpack[Presumptions]) -> None:
        self.writes.presumed.update(presumed)

    async def append(self, event: Event, scan: Callable[[Labelled], ScanState | None] = lambda _: None) -> Labelled:
        sealed = events.seal(self._keyring, self.id, self.seq + 1, event)
        labelled = await compute(len(sealed), partial(self.state.label, event))
        self.added.append((event, len(sealed), labelled))
        self.size += len(sealed)
        self.writes.events.append(NewEvent(self.seq, sealed, scan(labelled)))
        self.writes.tainted |= labelled.tainting
        self.writes.private |= labelled.private
        return labelled

    def record(self, record: Record) -> None:
        """It is written as it is: whatever the gate did not make itself, the caller must have masked."""
        self.writes.records.append(record)

    async def statement(self) -> Bound:
        return await compute(self.size, self.writes.bind)

    def absorb(self) -> None:
        """Once it is committed."""
        for added in self.added:
            self.known.absorb(*added)


class Locked(Turn):
    """A turn that holds the conversation's row lock, in the open transaction on `connection`."""

    def __init__(self, id: str, known: Known, keyring: Keyring, connection: Connection) -> None:
        super().__init__(id, known, keyring)
        self.connection = connection
