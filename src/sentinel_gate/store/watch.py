"""Cheap questions about the present, which a server asks again and again."""

from collections.abc import Collection
from dataclasses import dataclass

from sentinel_gate.store.approvals import PENDING
from sentinel_gate.store.database import Connection, every, only

_BACKLOG = f"""
    SELECT
        (SELECT count(*) FROM approvals WHERE {PENDING}) AS pending_approvals,
        (SELECT extract(epoch FROM now() - min(created_at)) FROM approvals WHERE {PENDING}) AS oldest_pending_seconds,
        (SELECT count(*) FROM calls WHERE status = 'unknown') AS unknown_calls,
        (SELECT extract(epoch FROM now() - at) FROM audit_records WHERE id = (SELECT min(record) FROM audit_unsealed))
            AS oldest_unsealed_seconds,
        (SELECT count(*) FROM procrastinate_jobs WHERE status = 'todo' AND coalesce(scheduled_at <= now(), true))
            AS due_jobs
"""


@dataclass(frozen=True)
class Backlog:
    """What waits for a person, a server or a worker, in the whole deployment."""

    pending_approvals: float
    oldest_pending_seconds: float
    unknown_calls: float
    oldest_unsealed_seconds: float
    due_jobs: float


async def backlog(connection: Connection) -> Backlog:
    return Backlog(**{name: float(value or 0) for name, value in (await only(connection, _BACKLOG)).items()})


async def running_on(connection: Connection, server: int) -> list[str]:
    query = "SELECT id FROM calls WHERE status = 'running' AND server = %s"
    return [row["id"] for row in await every(connection, query, (server,))]


async def still_pending(connection: Connection, approvals: Collection[str]) -> set[str]:
    query = f"SELECT id FROM approvals WHERE id = ANY(%s) AND {PENDING}"
    return {row["id"] for row in await every(connection, query, (list(approvals),))}
