"""The `calls` table: where each call stands. Its arguments and result are events of its conversation."""

import json
from dataclasses import dataclass
from datetime import datetime

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.verdicts import Status
from sentinel_gate.store.approvals import PENDING
from sentinel_gate.store.database import SERVER_LOCKS, Connection, Row, every, one
from sentinel_gate.store.teams import IN_TEAM, Team


@dataclass(frozen=True)
class CallRow:
    id: str
    conversation: str
    agent: str
    attempt_seq: int
    result_seq: int | None
    payload: bytes
    status: Status
    approval: str | None
    created_at: datetime
    resolved_by: str | None


_COLUMNS = """
    calls.id, conversation, (SELECT agent FROM conversations c WHERE c.id = conversation) AS agent, attempt_seq,
    result_seq, payload, status, approval, calls.created_at, resolved_by
"""


async def get(connection: Connection, id: str) -> CallRow | None:
    row = await one(connection, f"SELECT {_COLUMNS} FROM calls WHERE id = %s", (id,))
    return _call(row) if row else None


async def awaited(connection: Connection, conversation: str) -> list[CallRow]:
    """The calls that were let through, and have no result on record."""
    query = f"""
        SELECT {_COLUMNS} FROM calls WHERE conversation = %s AND result_seq IS NULL AND status NOT IN ('held', 'denied')
    """
    return [_call(row) for row in await every(connection, query, (conversation,))]


async def latest_with(connection: Connection, conversation: str, payloads: list[bytes], limit: int) -> list[CallRow]:
    """The conversation's latest calls that have one of these payloads, newest first."""
    query = f"SELECT {_COLUMNS} FROM calls WHERE conversation = %s AND payload = ANY(%s) ORDER BY number DESC LIMIT %s"
    return [_call(row) for row in await every(connection, query, (conversation, payloads, limit))]


async def awaiting_decision(connection: Connection, conversation: str) -> list[CallRow]:
    """One held call for each of the conversation's pending approvals."""
    query = f"""
        SELECT DISTINCT ON (approval) {_COLUMNS} FROM calls
        WHERE conversation = %(id)s AND status = 'held'
          AND approval IN (SELECT id FROM approvals WHERE conversation = %(id)s AND {PENDING})
    """
    return [_call(row) for row in await every(connection, query, {"id": conversation})]


async def give_up(connection: Connection, id: str) -> None:
    """The caller holds the conversation's lock."""
    await connection.execute(
        "UPDATE calls SET status = 'unknown', finished_at = clock_timestamp() WHERE id = %s", (id,)
    )


async def resolve(connection: Connection, id: str, status: Status, person: str) -> bool:
    query = "UPDATE calls SET status = %s, resolved_by = %s WHERE id = %s AND status = 'unknown'"
    return (await connection.execute(query, (status.value, person, id))).rowcount == 1


async def unknown(connection: Connection, team: Team, before: str | None, limit: int) -> list[CallRow]:
    query = f"""
        SELECT {_COLUMNS} FROM calls
        WHERE status = 'unknown' AND EXISTS (SELECT FROM conversations WHERE id = calls.conversation AND {IN_TEAM})
          AND (%(before)s::text IS NULL OR number < (SELECT number FROM calls WHERE id = %(before)s))
        ORDER BY number DESC LIMIT %(limit)s
    """
    return [
        _call(row) for row in await every(connection, query, {"before": before, "limit": limit, "team": team.names})
    ]


async def recorded_arguments(connection: Connection, call: CallRow) -> Json:
    """As the trail has them: masked with all that was known when the call was decided."""
    query = """
        SELECT * FROM audit_records
        WHERE conversation = %(conversation)s AND kind = 'call.decided' AND strpos(detail, %(id)s) > 0
          AND at BETWEEN %(created_at)s - interval '1 minute' AND %(created_at)s + interval '1 minute'
        ORDER BY id LIMIT 1
    """
    row = await one(connection, query, vars(call))
    return json.loads(row["detail"])["arguments"] if row else None


async def orphans(connection: Connection, own_server: int) -> list[tuple[CallRow, bool]]:
    """Running calls whose server no longer holds its lock (True), or has long passed its own time-out."""
    query = f"""
        SELECT {_COLUMNS}, stopped FROM calls, LATERAL (SELECT server <> %s AND NOT EXISTS (
            SELECT FROM pg_locks
            WHERE locktype = 'advisory' AND granted AND classid = %s AND objid = calls.server AND objsubid = 2
              AND database = (SELECT oid FROM pg_database WHERE datname = current_database())) AS stopped) its
        WHERE status = 'running' AND (deadline < now() OR stopped)
        LIMIT 100
    """
    found = [(row.pop("stopped"), row) for row in await every(connection, query, (own_server, SERVER_LOCKS))]
    return [(_call(row), stopped) for stopped, row in found]


async def announce_server(connection: Connection, server: int) -> None:
    """Show that this server is alive, for as long as `connection` lasts."""
    await connection.execute("SELECT pg_advisory_lock_shared(%s, %s)", (SERVER_LOCKS, server))


def _call(row: Row) -> CallRow:
    return CallRow(**{**row, "status": Status(row["status"])})
