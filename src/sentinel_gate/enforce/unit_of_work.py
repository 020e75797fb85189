"""What one request reads from a conversation and adds to it. Nothing is written until it is committed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from sentinel_gate.host.tasks import LARGE, compute
from sentinel_gate.kernel.conversation import Conversation
from sentinel_gate.kernel.events import Attempt, Event, Message, Result, User
from sentinel_gate.kernel.flags import FlaggedText
from sentinel_gate.kernel.passages import UntrustedText, source_of, subject_of
from sentinel_gate.kernel.results import Labelled
from sentinel_gate.store import commits, events
from sentinel_gate.store.audit import Record
from sentinel_gate.store.commits import NewEvent, Precondition
from sentinel_gate.store.database import Connection
from sentinel_gate.store.events import ScanState
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.statements import Bound, Sql

# For estimating the memory that a conversation takes. Trusted text takes more, as it is indexed word by word.
_EMPTY_BYTES = 24_000
_TRUSTED_TEXT_FACTOR = 15
_UNTRUSTED_TEXT_FACTOR = 3


class Stale(Exception):
    """What was read no longer holds, or the cache could not answer. Nothing was written: load again under the lock."""


@dataclass
class CachedConversation:
    """A conversation as this server last saw it. It may be behind the database, which the commit finds out."""

    agent: str
    user: User | None
    state: Conversation = field(default_factory=Conversation)
    events: int = 0
    memory_bytes: int = _EMPTY_BYTES
    # The facts that were read with `remember`, by name.
    facts: dict[str, str | None] = field(default_factory=dict)
    # The flagged spans of the events with these numbers.
    flagged_events: frozenset[int] = frozenset()
    flagged_text: FlaggedText = field(default_factory=FlaggedText)
    # By event, for the passages that an approver is shown.
    untrusted: dict[int, UntrustedText] = field(default_factory=dict)
    # By call, while its result is outstanding.
    _subjects: dict[str, str] = field(default_factory=dict)

    def absorb(self, event: Event, size: int, labelled: Labelled | None = None) -> None:
        tool, subject = None, ""
        if isinstance(event, Result):
            tool, subject = self.state.awaits(event.call), self._subjects.pop(event.call, "")
        elif isinstance(event, Attempt) and event.ran:
            self._subjects[event.call] = subject_of(event)
        labelled = self.state.absorb(event, labelled)
        self.events += 1
        factor = _TRUSTED_TEXT_FACTOR if isinstance(event, Message) and event.trusted else 1
        if labelled.texts or (labelled.opaque and tool):
            factor = _UNTRUSTED_TEXT_FACTOR
            self.untrusted[self.events] = text = UntrustedText(source_of(event, tool, subject), labelled.texts)
            if size > LARGE:
                # Now, while this is off the event loop.
                text.index  # noqa: B018
        self.memory_bytes += size * factor


class UnitOfWork:
    def __init__(self, id: str, cached: CachedConversation, keyring: Keyring, connection: Connection | None) -> None:
        """With a `connection`, its open transaction holds the conversation's row lock, and `cached` is up to date."""
        self.id = id
        self.agent = cached.agent
        self.user = cached.user
        # Without the events that this unit adds.
        self.state = cached.state
        self.cached = cached
        self.records: list[Record] = []
        # The bytes of the events that it adds.
        self.size = 0
        self._keyring = keyring
        self._connection = connection
        self._seen = cached.events
        self._preconditions: list[Precondition] = []
        self._events: list[tuple[Event, Labelled, NewEvent]] = []
        self._writes: list[Sql] = []

    @property
    def connection(self) -> Connection:
        """The transaction that holds the lock. Without one this raises `Stale`, and so the work is redone with one."""
        if self._connection is None:
            raise Stale
        return self._connection

    @property
    def seq(self) -> int:
        """The number of the latest event, this unit's included."""
        return self._seen + len(self._events)

    async def read(self, name: str, expression: Sql, *, usually: str | None, remember: bool = False) -> str | None:
        """The value of a fact, which the commit then checks by evaluating the very same expression."""
        value = await self.peek(name, expression, usually=usually, remember=remember)
        self.require(name, expression, value)
        return value

    async def peek(self, name: str, expression: Sql, *, usually: str | None, remember: bool = False) -> str | None:
        """The value of a fact, with no check at commit.

        Under the lock the database gives it. Otherwise it is taken to be as last remembered, or as it `usually` is.
        """
        if self._connection is None:
            return self.cached.facts.get(name, usually)
        value = await expression.evaluate(self._connection)
        if remember:
            self.cached.facts[name] = value
        return value

    def require(self, name: str, expression: Sql, value: str | None) -> None:
        """Commit only if the fact called `name` still has this value."""
        self._preconditions.append(Precondition(expression, value))

    async def append(self, event: Event, scan: Callable[[Labelled], ScanState | None] = lambda _: None) -> Labelled:
        """Adds an event. `scan` says, from its label, whether the detector has to read it."""
        sealed = events.encrypt(self._keyring, self.id, self.seq + 1, event)
        labelled = await compute(len(sealed), partial(self.state.label, event))
        self._events.append((event, labelled, NewEvent(self.seq + 1, sealed, scan(labelled))))
        self.size += len(sealed)
        return labelled

    def write(self, piece: Sql) -> None:
        """Adds one of the writes that `store.commits` makes."""
        self._writes.append(piece)

    def record(self, record: Record) -> None:
        """Adds an audit record as it is: the caller must have masked whatever the gate did not write itself."""
        self.records.append(record)

    @property
    def is_empty(self) -> bool:
        return not (self._events or self._writes or self.records)

    def statement(self) -> Bound:
        writes = [commits.insert_events([new for _, _, new in self._events])] if self._events else []
        return commits.statement(
            self.id,
            self.agent,
            seen=self._seen,
            added=len(self._events),
            tainted=any(labelled.tainting for _, labelled, _ in self._events),
            private=any(labelled.private for _, labelled, _ in self._events),
            preconditions=self._preconditions,
            writes=[*writes, *self._writes, *([commits.insert_records(self.records)] if self.records else [])],
        )

    def update_cache(self) -> None:
        """Call once it is committed."""
        for event, labelled, new in self._events:
            self.cached.absorb(event, len(new.sealed), labelled)
