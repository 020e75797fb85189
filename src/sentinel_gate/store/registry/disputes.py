"""Disputes, and the rulings that the upheld ones make."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sentinel_gate.store.database import Connection, every, one

State = Literal["open", "upheld", "rejected"]


@dataclass(frozen=True)
class Dispute:
    id: str
    number: int
    agent_id: str
    publisher: str
    version: str
    version_number: int
    finding: str
    fingerprint: str
    carries_over: bool
    sealed: bytes
    opened_by: str
    opened_at: datetime
    due_at: datetime
    state: State
    resolved_by: str | None
    resolved_at: datetime | None
    reason: str | None

    def covers(self, version: int) -> bool:
        """Whether its ruling holds for the same finding in the version with this number, as `rulings` has it."""
        return self.version_number == version or (self.carries_over and self.version_number < version)


_DISPUTES = """
    SELECT d.id, d.number, d.agent AS agent_id, a.publisher, v.version, d.version AS version_number, d.finding,
        d.fingerprint, d.carries_over, d.sealed, d.opened_by, d.opened_at, d.due_at, d.state, d.resolved_by,
        d.resolved_at, d.reason
    FROM disputes d JOIN registry_agents a ON a.id = d.agent JOIN registry_versions v ON v.number = d.version
"""


async def insert(connection: Connection, **columns: object) -> Dispute | None:
    """None if that finding has an open dispute already."""
    query = """
        INSERT INTO disputes
            (id, agent, version, finding, fingerprint, carries_over, sealed, opened_by, opened_at, due_at)
        VALUES (%(id)s, %(agent)s, %(version)s, %(finding)s, %(fingerprint)s, %(carries_over)s, %(sealed)s,
            %(opened_by)s, %(opened_at)s, %(due_at)s)
        ON CONFLICT DO NOTHING RETURNING id
    """
    row = await one(connection, query, columns)
    return await find(connection, row["id"]) if row else None


async def find(connection: Connection, id: str) -> Dispute | None:
    row = await one(connection, f"{_DISPUTES} WHERE d.id = %s", (id,))
    return Dispute(**row) if row else None


async def about(connection: Connection, agent: str, finding: str, fingerprint: str) -> list[Dispute]:
    """Those of every version that are about this very finding."""
    query = f"{_DISPUTES} WHERE (d.agent, d.finding, d.fingerprint) = (%s, %s, %s) ORDER BY d.number"
    return [Dispute(**row) for row in await every(connection, query, (agent, finding, fingerprint))]


async def search(
    connection: Connection, *, publisher: str | None, agent: str | None, state: State | None, after: int, limit: int
) -> list[Dispute]:
    """Oldest first, which is the order in which they fall due."""
    query = f"""{_DISPUTES}
        WHERE a.publisher = coalesce(%s, a.publisher) AND d.agent = coalesce(%s, d.agent)
            AND d.state = coalesce(%s, d.state) AND d.number > %s
        ORDER BY d.number LIMIT %s
    """
    return [Dispute(**row) for row in await every(connection, query, (publisher, agent, state, after, limit))]


async def resolve(connection: Connection, id: str, state: State, by: str, reason: str) -> Dispute | None:
    """None if it is not open."""
    query = """
        UPDATE disputes SET state = %s, resolved_by = %s, reason = %s, resolved_at = now()
        WHERE id = %s AND state = 'open'
    """
    return await find(connection, id) if (await connection.execute(query, (state, by, reason, id))).rowcount else None


async def rulings(connection: Connection, agent: str, version: int) -> list[dict[str, str]]:
    """Each has a `finding`, its `fingerprint` and a `reason`."""
    query = """
        SELECT finding, fingerprint, reason FROM disputes
        WHERE agent = %(agent)s AND state = 'upheld'
            AND (version = %(version)s OR carries_over AND version < %(version)s)
        ORDER BY number
    """
    return await every(connection, query, {"agent": agent, "version": version})
