"""The one statement that changes a conversation, and each kind of write that can be part of it.

The statement takes the conversation's row lock. It writes only if the conversation has exactly the events that its
author saw, and every precondition still holds; otherwise it writes nothing and gives no row. It never waits for the
lock, so one busy conversation cannot hold up a batch of statements, and two batches cannot deadlock.
"""

import json
from base64 import b64encode
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from sentinel_gate.kernel.approvals import Approval, State
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.verdicts import Status
from sentinel_gate.store import audit
from sentinel_gate.store.audit import Record
from sentinel_gate.store.events import ScanState
from sentinel_gate.store.statements import Bound, Sql

# Preconditions see what had committed when the statement began. Whoever has added to the conversation since then has
# changed `events`, which PostgreSQL reads again once it has the lock.
_CLAIM = """
    WITH claimed AS (
        UPDATE conversations c
        SET events = c.events + %s::integer, tainted = c.tainted OR %s::boolean, private = c.private OR %s::boolean,
            active_at = CASE %s::integer WHEN 0 THEN active_at ELSE now() END
        WHERE c.id = (SELECT id FROM conversations WHERE id = %s::text FOR NO KEY UPDATE SKIP LOCKED)
          AND c.agent = %s::text AND c.events = %s::integer AND NOT c.expired
"""


class Precondition(NamedTuple):
    """An SQL expression, and the value that it must still have, as text."""

    expression: Sql
    value: str | None


class NewEvent(NamedTuple):
    seq: int
    sealed: bytes
    scan: ScanState | None


def statement(
    conversation: str,
    agent: str,
    *,
    seen: int,
    added: int,
    tainted: bool,
    private: bool,
    preconditions: Sequence[Precondition],
    writes: Sequence[Sql],
) -> Bound:
    """Every one of `writes` selects from `claimed`, so it does nothing unless the conversation was claimed."""
    pieces = [Sql(_CLAIM, (added, tainted, private, added, conversation, agent, seen))]
    for (text, values), value in preconditions:
        pieces.append(Sql(f"AND ({text})::text IS NOT DISTINCT FROM %s::text", (*values, value)))
    return Sql.join([*pieces, Sql("RETURNING c.id, c.agent)"), *writes, Sql("SELECT FROM claimed")]).bind()


def insert_events(events: Sequence[NewEvent]) -> Sql:
    into = ", new_events AS (INSERT INTO events (conversation, seq, sealed, scan)"
    if len(events) == 1:
        return Sql(f"{into} SELECT id, %s::integer, %s::bytea, %s::text FROM claimed)", events[0])
    rows = [{"seq": seq, "sealed": b64encode(sealed).decode(), "scan": scan} for seq, sealed, scan in events]
    query = f"""{into} SELECT id, seq, decode(sealed, 'base64'), scan
        FROM claimed, json_to_recordset(%s::json) AS each (seq integer, sealed text, scan text))"""
    return Sql(query, (json.dumps(rows),))


def insert_records(records: Sequence[Record]) -> Sql:
    """They are recorded under the claimed conversation and its agent."""
    into = ", new_records AS (INSERT INTO audit_records (agent, conversation, kind, actor, tool, verdict, detail)"
    rows = [audit.columns(record) for record in records]
    if len(rows) == 1:
        values = tuple(rows[0][name] for name in ("kind", "actor", "tool", "verdict", "detail"))
        return Sql(f"{into} SELECT agent, id, %s::text, %s::text, %s::text, %s::text, %s::text FROM claimed)", values)
    query = f"""{into} SELECT agent, id, kind, actor, tool, verdict, detail
        FROM claimed, json_to_recordset(%s::json) AS each (kind text, actor text, tool text, verdict text, detail text))
    """
    return Sql(query, (json.dumps(rows),))


def insert_call(
    id: str,
    *,
    attempt_seq: int,
    payload: bytes,
    idempotency_key: bytes | None,
    status: Status,
    approval: str | None,
    server: int,
    deadline_in: timedelta | None,
) -> Sql:
    query = """, new_call AS (
        INSERT INTO calls (conversation, id, attempt_seq, payload, idempotency_key, status, approval, server, deadline)
        SELECT id, %s::text, %s::integer, %s::bytea, %s::bytea, %s::text, %s::text, %s::integer,
               clock_timestamp() + %s::interval
        FROM claimed)"""
    return Sql(query, (id, attempt_seq, payload, idempotency_key, status, approval, server, deadline_in))


def finish_call(id: str, status: Status, result_seq: int, *, unsent: bool) -> Sql:
    """Even a call that was given up as unknown meanwhile: a result that is handed on must be on record."""
    query = """, finished_call AS (
        UPDATE calls
        SET status = %s::text, result_seq = %s::integer, unsent = %s::boolean, finished_at = clock_timestamp()
        FROM claimed WHERE calls.id = %s::text)"""
    return Sql(query, (status, result_seq, unsent, id))


def close_approval(id: str, state: State) -> Sql:
    query = """, closed_approval AS (
        UPDATE approvals SET state = %s::text FROM claimed WHERE approvals.id = %s::text RETURNING 1)"""
    return Sql(query, (state, id))


def supersede_approval(id: str) -> Sql:
    """Ends an open approval whose call is running without it."""
    query = """, superseded_approval AS (
        UPDATE approvals SET state = 'used', superseded = state = 'pending' FROM claimed WHERE approvals.id = %s::text)
    """
    return Sql(query, (id,))


def open_approval(approval: Approval, sealed_evidence: bytes, *, after_closing: bool) -> Sql:
    """A payload has one open approval at most, so one that `close_approval` ends must be read, and so ended, first."""
    query = f""", new_approval AS (
        INSERT INTO approvals
            (conversation, agent, id, tool, payload, definition, required, sealed, created_at, expires_at, confirmable,
             over_budget)
        SELECT id, agent, %s::text, %s::text, %s::bytea, %s::bytea, %s::integer, %s::bytea, %s::timestamptz,
               %s::timestamptz, %s::boolean, %s::boolean
        FROM claimed{", closed_approval" if after_closing else ""})"""
    about = (approval.id, approval.tool, approval.payload, approval.definition, approval.required)
    return Sql(
        query,
        (*about, sealed_evidence, approval.created_at, approval.expires_at, approval.confirmable, approval.over_budget),
    )


def use_grants(ids: Sequence[str]) -> Sql:
    query = """, used_grants AS (
        UPDATE grants SET uses_left = uses_left - 1 FROM claimed WHERE grants.id = ANY(%s::text[]))"""
    return Sql(query, (list(ids),))


def scan_statement(
    seq: int, state: ScanState, score: float | None, spans: list[Json], record: Record, *, wait: bool
) -> Bound:
    """Stores what the detector made of an event, unless another server or an approver got there first.

    It needs no lock on the conversation. With `wait` it waits for the event's own row, which a batch must not do.
    """
    claim = f"""
        WITH claimed AS (
            UPDATE events SET scan = %s::text, scan_score = %s::real, scan_spans = %s::json
            WHERE conversation = %s::text AND seq = (
                SELECT seq FROM events WHERE conversation = %s::text AND seq = %s::integer AND scan = 'unscanned'
                FOR NO KEY UPDATE{"" if wait else " SKIP LOCKED"})
            RETURNING conversation AS id, %s::text AS agent)"""
    values = (state, score, json.dumps(spans), record.conversation, record.conversation, seq, record.agent)
    return Sql.join([Sql(claim, values), insert_records([record]), Sql("SELECT FROM claimed")]).bind()
