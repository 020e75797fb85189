"""Writes what a request adds to a conversation, through `write_turns` (migration 0008): alone, or in a batch."""

import asyncio
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import TypedDict

from pydantic_core import to_json

from sentinel_gate.core.canonical import Json
from sentinel_gate.store import audit
from sentinel_gate.store.audit import Record
from sentinel_gate.store.calls import Status
from sentinel_gate.store.database import Connection, Database, Unavailable, every
from sentinel_gate.store.events import ScanState
from sentinel_gate.store.line import Answer, Line

# A batch is cut here, so that small turns do not wait long behind large ones.
_BATCH_BYTES = 500_000


class Presumptions(TypedDict, total=False):
    """What a turn took for true without reading it. It is written only if they all hold under the row lock."""

    # The id of a key that is neither revoked nor expired.
    key: str
    # The conversation has this keyed name, and was active within that time.
    name: bytes
    active_within: timedelta
    # Whether any of its content is flagged, and whether any is not fully scanned.
    flagged: bool
    unscanned: bool
    # No call of the conversation has this idempotency key; none has this payload; no approval has this payload.
    unused_key: bytes
    not_run: bytes
    not_held: bytes


@dataclass(frozen=True)
class NewEvent:
    seq: int
    sealed: bytes
    scan: ScanState | None


@dataclass(frozen=True)
class NewCall:
    id: str
    attempt_seq: int
    payload: bytes
    idempotency_key: bytes | None
    status: Status
    approval: str | None
    server: int
    patience: timedelta | None


@dataclass(frozen=True)
class Finish:
    id: str
    status: Status
    result_seq: int
    unsent: bool


@dataclass
class Writes:
    conversation: str
    agent: str
    # How many events the conversation had when this was made.
    seen: int
    presumed: Presumptions = field(default_factory=Presumptions)
    tainted: bool = False
    private: bool = False
    events: list[NewEvent] = field(default_factory=list)
    call: NewCall | None = None
    finish: Finish | None = None
    # Already redacted.
    records: list[Record] = field(default_factory=list)

    def encode(self) -> bytes:
        # As plain mappings and strings: the encoder is slow to take a class or an enumeration apart.
        turn = {
            **vars(self),
            **self.presumed,
            "events": [
                {"seq": event.seq, "sealed": b64encode(event.sealed).decode(), "scan": event.scan and str(event.scan)}
                for event in self.events
            ],
            "call": self.call and {**vars(self.call), "status": str(self.call.status)},
            "finish": self.finish and {**vars(self.finish), "status": str(self.finish.status)},
            "records": [audit.columns(record) for record in self.records],
        }
        del turn["presumed"]
        return _encode(turn)


@dataclass(frozen=True)
class Scanned:
    """What the detector made of an event. It is refused if another server, or an approver, got there first."""

    seq: int
    state: ScanState
    score: float | None
    spans: list[Json]

    def encode(self, record: Record) -> bytes:
        """`record` is already redacted."""
        return _encode({"conversation": record.conversation, "scan": self, "records": [audit.columns(record)]})


_encode = partial(to_json, bytes_mode="hex")


async def write(connection: Connection, encoded: bytes) -> bool:
    """In the caller's transaction. False if it was refused."""
    return not await every(connection, "SELECT * FROM write_turns(%s::jsonb)", (f"[{encoded.decode()}]",))


class Batches:
    """Turns that come while one batch is on its way to the disk form the next. A lone turn waits for nothing."""

    def __init__(self, database: Database) -> None:
        self._line = Line(database, "SELECT * FROM write_turns($1)")
        self._waiting: list[tuple[bytes, asyncio.Future[bool]]] = []

    def commit(self, encoded: bytes) -> asyncio.Future[bool]:
        """True once it is durable; False if nothing of it was written. After `Unavailable`, it may be either.

        It is written after all that came here before it.
        """
        done: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append((encoded, done))
        self._send()
        return done

    async def close(self) -> None:
        await self._line.close()

    def _send(self) -> None:
        if self._waiting and not self._line.busy:
            batch = self._next_batch()
            self._line.send(b"[%s]" % b",".join([encoded for encoded, _ in batch]), partial(self._settle, batch))

    def _next_batch(self) -> list[tuple[bytes, asyncio.Future[bool]]]:
        count = size = 0
        while count < len(self._waiting) and size < _BATCH_BYTES:
            size += len(self._waiting[count][0])
            count += 1
        batch, self._waiting = self._waiting[:count], self._waiting[count:]
        return batch

    def _settle(self, batch: list[tuple[bytes, asyncio.Future[bool]]], answer: Answer) -> None:
        for position, (_, done) in enumerate(batch):
            if done.done():
                continue
            if isinstance(answer, Unavailable):
                done.set_exception(Unavailable(str(answer)))
            else:
                # If the statement failed, each turn is made again by itself, so that one bad turn fails alone.
                done.set_result(answer is not None and b"%d" % position not in answer)
        self._send()
