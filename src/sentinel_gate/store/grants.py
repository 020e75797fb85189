"""The `grants` table."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sentinel_gate.store.database import Connection, every, one, only
from sentinel_gate.store.teams import IN_TEAM, Team


@dataclass(frozen=True)
class Grant:
    id: str
    approval: str
    agent: str
    tool: str
    conversation: str | None
    kind: str
    target: str
    uses_left: int
    granted_by: str
    created_at: datetime
    expires_at: datetime


_COLUMNS = "id, approval, agent, tool, conversation, kind, target, uses_left, granted_by, created_at, expires_at"
OPEN = "uses_left > 0 AND revoked_at IS NULL AND expires_at > clock_timestamp()"


async def insert(connection: Connection, lifetime: timedelta, **columns: object) -> Grant:
    query = f"""
        INSERT INTO grants
            (id, approval, agent, tool, subject, conversation, kind, target, uses_left, granted_by, expires_at)
        VALUES (%(id)s, %(approval)s, %(agent)s, %(tool)s, %(subject)s, %(conversation)s, %(kind)s, %(target)s,
                %(uses)s, %(granted_by)s, now() + %(lifetime)s)
        RETURNING {_COLUMNS}
    """
    return Grant(**await only(connection, query, {**columns, "lifetime": lifetime}))


async def lock_open(connection: Connection, subjects: list[bytes], conversation: str) -> dict[bytes, str]:
    """For each subject that has one, the id of the open grant that ends first. Locked, then read, like an approval."""
    condition = f"subject = ANY(%s) AND (conversation IS NULL OR conversation = %s) AND {OPEN}"
    locking = f"SELECT id FROM grants WHERE {condition} ORDER BY id FOR NO KEY UPDATE"
    locked = [row["id"] for row in await every(connection, locking, (subjects, conversation))]
    if not locked:
        return {}
    reading = f"SELECT id, subject FROM grants WHERE id = ANY(%s) AND {OPEN} ORDER BY expires_at DESC"
    return {row["subject"]: row["id"] for row in await every(connection, reading, (locked,))}


async def revoke(connection: Connection, team: Team, id: str) -> Grant | None:
    query = f"UPDATE grants SET revoked_at = now() WHERE id = %(id)s AND {OPEN} AND {IN_TEAM} RETURNING {_COLUMNS}"
    row = await one(connection, query, {"id": id, "team": team.names})
    return Grant(**row) if row else None


async def end_open(connection: Connection, cause: str, made_before: datetime | None = None) -> int:
    """Revoke every open one, or only those that were made before that time, each with a record. Gives how many."""
    query = f"""
        WITH ended AS (
            UPDATE grants SET revoked_at = now()
            WHERE {OPEN} AND created_at < coalesce(%s::timestamptz, 'infinity') RETURNING *)
        INSERT INTO audit_records (kind, agent, conversation, tool, detail)
        SELECT 'grant.revoked', agent, conversation, tool, json_build_object('grant', id, 'cause', %s::text)
        FROM ended ORDER BY number
    """
    return (await connection.execute(query, (made_before, cause))).rowcount


async def page(connection: Connection, team: Team, before: str | None, limit: int) -> list[Grant]:
    query = f"""
        SELECT {_COLUMNS} FROM grants
        WHERE {OPEN} AND {IN_TEAM}
          AND (%(before)s::text IS NULL OR number < (SELECT number FROM grants WHERE id = %(before)s))
        ORDER BY number DESC LIMIT %(limit)s
    """
    return [
        Grant(**row) for row in await every(connection, query, {"before": before, "limit": limit, "team": team.names})
    ]
