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
    # The only end user whose calls it covers. None for conversations that have none.
    end_user: str | None
    # `target` is a pattern, and not one value.
    pattern: bool


_COLUMNS = """
    id, approval, agent, tool, conversation, kind, target, uses_left, granted_by, created_at, expires_at, end_user,
    pattern
"""
OPEN = "uses_left > 0 AND revoked_at IS NULL AND expires_at > clock_timestamp()"


async def insert(connection: Connection, lifetime: timedelta, **columns: object) -> Grant:
    query = f"""
        INSERT INTO grants
            (id, approval, agent, tool, subject, conversation, kind, target, uses_left, granted_by, expires_at,
             end_user, pattern)
        VALUES (%(id)s, %(approval)s, %(agent)s, %(tool)s, %(subject)s, %(conversation)s, %(kind)s, %(target)s,
                %(uses)s, %(granted_by)s, now() + %(lifetime)s, %(end_user)s, %(pattern)s)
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


async def get(connection: Connection, id: str) -> Grant | None:
    row = await one(connection, f"SELECT {_COLUMNS} FROM grants WHERE id = %s", (id,))
    return Grant(**row) if row else None


async def revoke(connection: Connection, id: str) -> Grant | None:
    return next(iter(await _revoke(connection, "id = %s", id)), None)


async def revoke_made_from(connection: Connection, approval: str) -> list[Grant]:
    return await _revoke(connection, "approval = %s", approval)


async def revoke_overlapping(
    connection: Connection, agent: str, subjects: list[bytes], conversation: str | None
) -> list[Grant]:
    """Makes way for new grants. Until the transaction ends, nobody else can do so for this agent."""
    await connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('grants of ' || %s, 0))", (agent,))
    return await _revoke(connection, "subject = ANY(%s) AND coalesce(conversation = %s, true)", subjects, conversation)


async def _revoke(connection: Connection, condition: str, *values: object) -> list[Grant]:
    """Locks them in the order in which a call does."""
    query = f"""
        UPDATE grants SET revoked_at = now()
        WHERE id IN (SELECT id FROM grants WHERE {condition} AND {OPEN} ORDER BY id FOR NO KEY UPDATE)
        RETURNING {_COLUMNS}
    """
    return [Grant(**row) for row in await every(connection, query, values)]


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
