"""The `conversations` table."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sentinel_gate.store.database import Connection, every, one


@dataclass(frozen=True)
class ConversationRow:
    id: str
    agent: str
    sealed_user: bytes | None
    events: int
    tainted: bool
    private: bool
    created_at: datetime
    active_at: datetime
    expired: bool


_COLUMNS = "id, agent, sealed_user, events, tainted, private, created_at, active_at, expired"


async def insert(connection: Connection, id: str, agent: str, name: bytes | None, sealed_user: bytes | None) -> bool:
    """False if the agent has a conversation of that name already."""
    query = "INSERT INTO conversations (id, agent, name, sealed_user) VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING"
    return (await connection.execute(query, (id, agent, name, sealed_user))).rowcount == 1


async def get(connection: Connection, id: str) -> ConversationRow | None:
    row = await one(connection, f"SELECT {_COLUMNS} FROM conversations WHERE id = %s", (id,))
    return ConversationRow(**row) if row else None


async def lock(connection: Connection, id: str, agent: str) -> ConversationRow | None:
    """Every decision in a conversation, and every change to it, happens under this row lock."""
    query = f"SELECT {_COLUMNS} FROM conversations WHERE id = %s AND agent = %s FOR NO KEY UPDATE"
    row = await one(connection, query, (id, agent))
    return ConversationRow(**row) if row else None


async def named(connection: Connection, agent: str, name: bytes) -> ConversationRow | None:
    row = await one(connection, f"SELECT {_COLUMNS} FROM conversations WHERE agent = %s AND name = %s", (agent, name))
    return ConversationRow(**row) if row else None


async def give_up_name(connection: Connection, id: str, idle: timedelta | None) -> bool:
    """Free its name for a new conversation. With `idle`, only after that long, and with no approval open."""
    query = """
        UPDATE conversations c SET name = NULL
        WHERE id = %(id)s AND name IS NOT NULL AND (%(idle)s::interval IS NULL OR expired OR (
            active_at < now() - %(idle)s::interval AND NOT EXISTS (
                SELECT FROM approvals
                WHERE conversation = c.id AND state IN ('pending', 'approved') AND expires_at > now())))
    """
    return (await connection.execute(query, {"id": id, "idle": idle})).rowcount == 1


async def expire_content(connection: Connection, idle: timedelta, limit: int) -> list[ConversationRow]:
    """Delete the content of conversations idle for that long, which closes them."""
    query = f"""
        WITH due AS (
            UPDATE conversations SET expired = true, sealed_user = NULL WHERE id IN (
                SELECT id FROM conversations
                WHERE NOT expired AND created_at < now() - %(idle)s AND active_at < now() - %(idle)s
                  AND id NOT IN (SELECT conversation FROM calls WHERE status = 'running')
                LIMIT %(limit)s FOR NO KEY UPDATE SKIP LOCKED)
            RETURNING {_COLUMNS}
        ), events_gone AS (
            DELETE FROM events WHERE conversation IN (SELECT id FROM due)
        ), approvals_gone AS (
            UPDATE approvals SET sealed = NULL, expires_at = least(expires_at, now())
            WHERE conversation IN (SELECT id FROM due)
        )
        SELECT * FROM due
    """
    return [ConversationRow(**row) for row in await every(connection, query, {"idle": idle, "limit": limit})]
