"""What a request adds to a conversation (a turn), and the one statement that writes it.

The statement takes the conversation's row lock, and writes only if the conversation has exactly the events that the
turn saw, and all that it presumed still holds. Otherwise it writes nothing, and gives no row. It never waits for the
lock: one busy conversation must not hold up its batch, and two batches cannot deadlock.

The function `commit_turns` (migration 0007) is left in the database for older servers that run during an upgrade.
"""

import json
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import TypedDict

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.store import audit
from sentinel_gate.store.audit import Record
from sentinel_gate.store.calls import Status
from sentinel_gate.store.events import ScanState
from sentinel_gate.store.keys import ACTIVE
from sentinel_gate.store.pins import Pinned
from sentinel_gate.store.statements import Bound, Statement

# Its subqueries see what had committed when it began. Whoever has added to the conversation since has changed
# `events`, which is read again once the lock is held.
_TURN = """
    UPDATE conversations c
    SET events = c.events + $added::integer, tainted = c.tainted OR $tainted::boolean,
        private = c.private OR $private::boolean, active_at = CASE $added::integer WHEN 0 THEN active_at ELSE now() END
    WHERE c.id = (SELECT id FROM conversations WHERE id = $conversation::text FOR NO KEY UPDATE SKIP LOCKED)
      AND c.agent = $agent::text AND c.events = $seen::integer AND NOT c.expired
"""
_ITS = "conversation = $conversation::text"
_PRESUMED = {
    "key": f"EXISTS (SELECT FROM api_keys WHERE id = $key::text AND {ACTIVE})",
    "name": "c.name = $name::bytea",
    "active_within": "c.active_at >= now() - $active_within::interval",
    "flagged": f"$flagged::boolean = EXISTS (SELECT FROM events WHERE {_ITS} AND scan = 'flagged')",
    "unscanned": f"""
        $unscanned::boolean = EXISTS (SELECT FROM events WHERE {_ITS} AND scan IN ('unscanned', 'incomplete'))""",
    "unused_key": f"NOT EXISTS (SELECT FROM calls WHERE {_ITS} AND idempotency_key = $unused_key::bytea)",
    "not_run": f"NOT EXISTS (SELECT FROM calls WHERE {_ITS} AND payload = $not_run::bytea)",
    "not_held": f"NOT EXISTS (SELECT FROM approvals WHERE {_ITS} AND payload = $not_held::bytea)",
    "pinned": """
        EXISTS (SELECT FROM tool_pins WHERE upstream = $pinned_upstream::text AND name = $pinned_name::text
                AND digest = $pinned_digest::text AND offered_digest IS NULL)""",
}
_INTO_EVENTS = "INSERT INTO events (conversation, seq, sealed, scan) SELECT $conversation::text,"
_INTO_TRAIL = "INSERT INTO audit_records (kind, actor, agent, conversation, tool, verdict, detail) SELECT"
# Each reads from `turn`, so it does nothing if that has no row.
_WRITES = {
    "event": f"{_INTO_EVENTS} $seq::integer, $sealed::bytea, $scan::text FROM turn",
    "many_events": f"""
        {_INTO_EVENTS} seq, decode(sealed, 'base64'), scan
        FROM turn, json_to_recordset($events::json) AS each (seq integer, sealed text, scan text)""",
    "new_call": """
        INSERT INTO calls (id, conversation, attempt_seq, payload, idempotency_key, status, approval, server, deadline)
        SELECT $id::text, $conversation::text, $attempt_seq::integer, $payload::bytea, $idempotency_key::bytea,
               $status::text, $approval::text, $server::integer, clock_timestamp() + $patience::interval
        FROM turn""",
    # Even one that was given up as unknown meanwhile: a result that is handed on must be on record.
    "finish": """
        UPDATE calls
        SET status = $outcome::text, result_seq = $result_seq::integer, unsent = $unsent::boolean,
            finished_at = clock_timestamp()
        FROM turn WHERE id = $call::text""",
    "record": f"""
        {_INTO_TRAIL} $kind::text, $actor::text, $agent::text, $conversation::text, $tool::text, $verdict::text,
            $detail::text
        FROM turn""",
    "many_records": f"""
        {_INTO_TRAIL} kind, actor, $agent::text, $conversation::text, tool, verdict, detail
        FROM turn, json_to_recordset($records::json)
            AS each (kind text, actor text, tool text, verdict text, detail text)""",
}
_SCAN = f"""
    WITH turn AS (
        UPDATE events SET scan = $state::text, scan_score = $score::real, scan_spans = $spans::json
        WHERE {_ITS} AND seq = (
            SELECT seq FROM events WHERE {_ITS} AND seq = $seq::integer AND scan = 'unscanned'
            FOR NO KEY UPDATE SKIP LOCKED)
        RETURNING 1)
    {_WRITES["record"]} RETURNING 1
"""
_SCANS = (Statement(_SCAN), Statement(_SCAN.replace(" SKIP LOCKED", "")))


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
    # The tool is pinned to this definition, and is not suspended.
    pinned: Pinned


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
    call: str
    outcome: Status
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
    # Already redacted, and all of this agent and conversation.
    records: list[Record] = field(default_factory=list)

    def bind(self) -> Bound:
        values, writes = {**vars(self), **self.presumed, "added": len(self.events)}, []
        if pinned := self.presumed.get("pinned"):
            values["pinned_upstream"], values["pinned_name"], values["pinned_digest"] = pinned
        if len(self.events) == 1:
            values |= vars(self.events[0])
            writes.append("event")
        elif self.events:
            values["events"] = json.dumps([vars(e) | {"sealed": b64encode(e.sealed).decode()} for e in self.events])
            writes.append("many_events")
        for name, part in (("new_call", self.call), ("finish", self.finish)):
            if part:
                values |= vars(part)
                writes.append(name)
        if len(self.records) == 1:
            values = audit.columns(self.records[0]) | values
            writes.append("record")
        elif self.records:
            values["records"] = json.dumps([audit.columns(record) for record in self.records])
            writes.append("many_records")
        return _statement(tuple(self.presumed), tuple(writes)).bind(values)


@cache
def _statement(presumed: tuple[str, ...], writes: tuple[str, ...]) -> Statement:
    """With only the parts that this sort of turn needs: PostgreSQL sets up each part that it is given, every time."""
    turn = " AND ".join([_TURN, *(_PRESUMED[name] for name in presumed)])
    parts = "".join(f", {name} AS ({_WRITES[name]})" for name in writes)
    return Statement(f"WITH turn AS ({turn} RETURNING 1){parts} SELECT FROM turn")


def scanned(seq: int, state: ScanState, score: float | None, spans: list[Json], record: Record) -> list[Bound]:
    """What the detector made of an event: for a batch, and then in a form that waits for the event's row.

    Neither writes anything if another server, or an approver, got there first.
    """
    values = audit.columns(record) | {"seq": seq, "state": state, "score": score, "spans": json.dumps(spans)}
    return [statement.bind(values) for statement in _SCANS]
