"""Versions that wait for an admin because they can do more than the one before, and what was decided."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sentinel_gate.store.database import Connection, every, one

State = Literal["waiting", "approved", "rejected"]


@dataclass(frozen=True)
class Review:
    number: int
    agent_id: str
    version: str
    state: State
    against: str
    # The version's last run to have ended.
    run: str | None
    # A later version has become the current one.
    superseded: bool
    opened_at: datetime
    decided_by: str | None
    decided_at: datetime | None
    reason: str | None


_REVIEWS = """
    SELECT v.number, v.agent AS agent_id, v.version, w.state, w.against, r.id AS run,
        v.number < a.version AS superseded, w.opened_at, w.decided_by, w.decided_at, w.reason
    FROM version_reviews w JOIN registry_versions v ON v.number = w.version JOIN registry_agents a ON a.id = v.agent
        LEFT JOIN registry_runs r ON r.version = v.number AND r.latest
"""


async def find(connection: Connection, version: int) -> Review | None:
    row = await one(connection, f"{_REVIEWS} WHERE w.version = %s", (version,))
    return Review(**row) if row else None


async def search(
    connection: Connection, *, publisher: str | None, agent: str | None, state: State | None, after: int, limit: int
) -> list[Review]:
    """Oldest first. One that a later version has superseded no longer waits."""
    query = f"""{_REVIEWS}
        WHERE v.number > %(after)s AND a.publisher = coalesce(%(publisher)s, a.publisher)
            AND a.id = coalesce(%(agent)s, a.id) AND w.state = coalesce(%(state)s, w.state)
            AND NOT (w.state = 'waiting' AND v.number < a.version)
        ORDER BY v.number LIMIT %(limit)s
    """
    given = {"publisher": publisher, "agent": agent, "state": state, "after": after, "limit": limit}
    return [Review(**row) for row in await every(connection, query, given)]


async def open_review(connection: Connection, version: int, against: str) -> None:
    await connection.execute(
        """
        INSERT INTO version_reviews (version, against) VALUES (%s, %s)
        ON CONFLICT (version) DO UPDATE SET against = excluded.against
        """,
        (version, against),
    )


async def drop(connection: Connection, version: int) -> None:
    await connection.execute("DELETE FROM version_reviews WHERE version = %s", (version,))


async def decide(connection: Connection, version: int, state: State, by: str, reason: str | None) -> None:
    query = "UPDATE version_reviews SET state = %s, decided_by = %s, decided_at = now(), reason = %s WHERE version = %s"
    await connection.execute(query, (state, by, reason, version))
