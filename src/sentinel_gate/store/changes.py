"""What waits for a person, and marks that change when it does. Nothing here costs a call anything."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sentinel_gate.store.database import Connection, one, only
from sentinel_gate.store.keys import ACTIVE


class Topic(StrEnum):
    APPROVALS = "approvals"
    GRANTS = "grants"
    CALLS = "calls"
    AGENTS = "agents"
    DISPUTES = "disputes"
    AUDIT = "audit"


@dataclass(frozen=True)
class Backlog:
    approvals: int
    oldest_approval_at: datetime | None
    unknown_calls: int
    disputes: int
    overdue_disputes: int
    unsealed: int


# Each reads only what is open, or the end of an index.
_MARKS = """
    SELECT
        (SELECT concat_ws(' ', count(*), sum(number), sum(cardinality(approved_by)),
                          (SELECT max(number) FROM approvals))
         FROM approvals WHERE state IN ('pending', 'approved') AND expires_at > now()) AS approvals,
        (SELECT concat_ws(' ', count(*), sum(number), sum(uses_left))
         FROM grants WHERE uses_left > 0 AND revoked_at IS NULL AND expires_at > now()) AS grants,
        (SELECT concat_ws(' ', count(*), sum(number)) FROM calls WHERE status = 'unknown') AS calls,
        (SELECT concat_ws(' ', sum(hashtext(concat(id, state, stage, progress))),
                          (SELECT max(finished_at) FROM registry_runs))
         FROM registry_runs WHERE state IN ('queued', 'running')) AS agents,
        (SELECT concat_ws(' ', count(*), (SELECT max(number) FROM disputes))
         FROM disputes WHERE state = 'open') AS disputes,
        (SELECT max(id)::text FROM audit_records) AS audit
"""
_BACKLOG = """
    SELECT *, (SELECT count(*) FROM calls WHERE status = 'unknown') AS unknown_calls,
        (SELECT count(*) FROM audit_unsealed) AS unsealed
    FROM (SELECT count(*) AS approvals, min(created_at) AS oldest_approval_at
          FROM approvals WHERE state = 'pending' AND expires_at > now()) pending,
         (SELECT count(*) AS disputes, count(*) FILTER (WHERE due_at < now()) AS overdue_disputes
          FROM disputes d JOIN registry_agents a ON a.id = d.agent
          WHERE d.state = 'open' AND a.publisher = coalesce(%s, a.publisher)) disputed
"""


async def marks(connection: Connection) -> dict[Topic, str | None]:
    # Not prepared: a plan made while the tables were empty would read them whole once they are not.
    (row,) = await (await connection.execute(_MARKS, prepare=False)).fetchall()
    return {topic: row[topic] for topic in Topic}


async def backlog(connection: Connection, publisher: str | None = None) -> Backlog:
    """With `publisher`, only its disputes are counted."""
    return Backlog(**await only(connection, _BACKLOG, (publisher,)))


async def key_is_active(connection: Connection, id: str) -> bool:
    query = f"SELECT id FROM api_keys WHERE id = %s AND {ACTIVE}"
    return await one(connection, query, (id,)) is not None
