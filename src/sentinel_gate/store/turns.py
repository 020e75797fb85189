"""Writes what a request adds to a conversation, through `commit_turns` (migration 0007): alone, or in a batch."""

import asyncio
import contextvars
import json
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TypedDict

from sentinel_gate.store import audit
from sentinel_gate.store.audit import Record
from sentinel_gate.store.calls import Status
from sentinel_gate.store.database import Connection, Database, Unavailable, every
from sentinel_gate.store.events import ScanState

# A batch is cut here, so that small turns do not wait long behind large ones.
_BATCH_CHARACTERS = 500_000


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

    def encode(self) -> str:
        turn = {
            **vars(self),
            **self.presumed,
            "events": [{**vars(event), "sealed": b64encode(event.sealed).decode()} for event in self.events],
            "records": [audit.columns(record) for record in self.records],
        }
        del turn["presumed"]
        return _encode(turn)


def _as_literal(value: object) -> object:
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    return f"{value.total_seconds():f} seconds" if isinstance(value, timedelta) else vars(value)


_encode = json.JSONEncoder(default=_as_literal, check_circular=False, separators=(",", ":")).encode


async def write(connection: Connection, encoded: list[str]) -> set[int]:
    """Gives the positions of the turns that were refused."""
    rows = await every(connection, "SELECT * FROM commit_turns(%s::jsonb)", (f"[{','.join(encoded)}]",))
    return {row["commit_turns"] for row in rows}


class Batches:
    """Turns that come while one batch is on its way to the disk form the next. A lone turn waits for nothing."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[tuple[str, asyncio.Future[bool]]] = []
        self._writing: asyncio.Task[None] | None = None

    async def commit(self, encoded: str) -> bool:
        """True once it is durable; False if nothing of it was written. After `Unavailable`, it may be either."""
        done: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append((encoded, done))
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write_all(), context=contextvars.Context())
        return await done

    async def _write_all(self) -> None:
        while self._waiting:
            batch = self._next_batch()
            try:
                refused = await self._write([encoded for encoded, _ in batch])
            except Exception as error:
                for _, done in batch:
                    if not done.done():
                        done.set_exception(Unavailable(str(error)) if isinstance(error, Unavailable) else error)
                continue
            for position, (_, done) in enumerate(batch):
                if not done.done():
                    done.set_result(position not in refused)

    def _next_batch(self) -> list[tuple[str, asyncio.Future[bool]]]:
        count = size = 0
        while count < len(self._waiting) and size < _BATCH_CHARACTERS:
            size += len(self._waiting[count][0])
            count += 1
        batch, self._waiting = self._waiting[:count], self._waiting[count:]
        return batch

    async def _write(self, encoded: list[str]) -> set[int]:
        async with self._database.connection() as connection:
            try:
                return await write(connection, encoded)
            except connection.DatabaseError:
                if connection.closed:
                    raise
                # The statement was rolled back. Each turn is made again by itself, so one bad turn fails alone.
                return set(range(len(encoded)))
