"""Webhooks, and the log of deliveries to each."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sentinel_gate.store.database import Connection, every, one, only
from sentinel_gate.store.keys import ACTIVE
from sentinel_gate.store.registry import jobs
from sentinel_gate.store.registry.jobs import Job, Queue, Task

Format = Literal["standard", "slack"]
State = Literal["pending", "delivered", "failed"]

_MOST_LOGGED_ATTEMPTS = 100

# Of a row of `webhooks` called `w`: whoever it sends for has lost the key that entitled them. The operator, and an
# admin who has only signed in since adding it, have no key to lose.
PAUSED = f"""(
    SELECT NOT coalesce(bool_or({ACTIVE}), w.publisher IS NULL) FROM api_keys
    WHERE name = coalesce(w.publisher, w.created_by)
      AND role = CASE WHEN w.publisher IS NULL THEN 'admin' ELSE 'publisher' END
      AND coalesce(least(revoked_at, expires_at) > w.created_at, true))"""


@dataclass(frozen=True)
class Webhook:
    id: str
    publisher: str | None
    origin: str
    sealed: bytes
    events: list[str]
    format: Format
    created_by: str | None
    created_at: datetime
    # It gets only these agents' approvals. None for no such limit.
    agents: list[str] | None


@dataclass(frozen=True)
class Attempt:
    at: str
    # The receiver's, if it answered. What it said besides is never read.
    status: int | None
    error: str | None
    milliseconds: int


@dataclass(frozen=True)
class Health:
    # `paused`: it is sent nothing, as whoever added it has no active key left. `failing`: its last attempt failed.
    state: Literal["unused", "healthy", "failing", "paused"]
    last_attempt: Attempt | None
    pending: int


@dataclass(frozen=True)
class Delivery:
    id: str
    number: int
    webhook: str
    type: str
    body: str
    state: State
    step: int
    failures: int
    attempts: list[dict[str, object]]
    next_attempt_at: datetime | None
    created_at: datetime


async def insert(connection: Connection, **columns: object) -> Webhook:
    query = """
        INSERT INTO webhooks (id, publisher, origin, sealed, events, format, created_by, agents)
        VALUES (%(id)s, %(publisher)s, %(origin)s, %(sealed)s, %(events)s, %(format)s, %(created_by)s, %(agents)s)
        RETURNING *
    """
    return Webhook(**await only(connection, query, columns))


async def find(connection: Connection, id: str, *, lock: bool = False) -> Webhook | None:
    row = await one(connection, f"SELECT * FROM webhooks WHERE id = %s {'FOR NO KEY UPDATE' if lock else ''}", (id,))
    return Webhook(**row) if row else None


async def list_all(connection: Connection, publisher: str | None) -> list[Webhook]:
    """That publisher's, or everyone's."""
    query = "SELECT * FROM webhooks WHERE %(publisher)s::text IS NULL OR publisher = %(publisher)s ORDER BY created_at"
    return [Webhook(**row) for row in await every(connection, query, {"publisher": publisher})]


async def is_paused(connection: Connection, id: str) -> bool:
    return await one(connection, f"SELECT id FROM webhooks w WHERE id = %s AND {PAUSED}", (id,)) is not None


async def health(connection: Connection, id: str) -> Health:
    """By its latest deliveries."""
    query = """
        SELECT count(*) FILTER (WHERE state = 'pending') AS pending,
            (array_agg(attempts -> -1 ORDER BY attempts -> -1 ->> 'at' DESC NULLS LAST))[1] AS last
        FROM (SELECT * FROM webhook_deliveries WHERE webhook = %s ORDER BY number DESC LIMIT 1000) latest
    """
    row = await only(connection, query, (id,))
    last = Attempt(**row["last"]) if row["last"] else None
    if await is_paused(connection, id):
        return Health("paused", last, row["pending"])
    return Health("unused" if last is None else "failing" if last.error else "healthy", last, row["pending"])


async def reseal(connection: Connection, id: str, sealed: bytes) -> None:
    await connection.execute("UPDATE webhooks SET sealed = %s WHERE id = %s", (sealed, id))


async def remove(connection: Connection, id: str) -> None:
    await connection.execute("DELETE FROM webhooks WHERE id = %s", (id,))


async def find_delivery(connection: Connection, id: str) -> Delivery | None:
    row = await one(connection, "SELECT * FROM webhook_deliveries WHERE id = %s", (id,))
    return Delivery(**row) if row else None


async def deliveries(connection: Connection, webhook: str, before: int | None, limit: int) -> list[Delivery]:
    query = """
        SELECT * FROM webhook_deliveries WHERE webhook = %s AND coalesce(number < %s, true)
        ORDER BY number DESC LIMIT %s
    """
    return [Delivery(**row) for row in await every(connection, query, (webhook, before, limit))]


async def log_attempt(
    connection: Connection, delivery: Delivery, attempt: Attempt, retry_in: timedelta | None
) -> Delivery | None:
    """And queue the next, if there is to be one. None if the delivery has moved on, or is gone."""
    state = "pending" if retry_in else "failed" if attempt.error else "delivered"
    attempts = json.dumps([*delivery.attempts, vars(attempt)][-_MOST_LOGGED_ATTEMPTS:])
    query = """
        UPDATE webhook_deliveries
        SET state = %s, step = step + 1, failures = failures + %s, attempts = %s, next_attempt_at = now() + %s::interval
        WHERE id = %s AND step = %s RETURNING *
    """
    row = await one(
        connection, query, (state, int(bool(attempt.error)), attempts, retry_in, delivery.id, delivery.step)
    )
    return await _scheduled(connection, Delivery(**row)) if row else None


async def redeliver(connection: Connection, webhook: str, id: str) -> Delivery | None:
    """Try it now, with all of its retries. The new step cancels a retry that was waiting."""
    query = """
        UPDATE webhook_deliveries SET state = 'pending', step = step + 1, failures = 0, next_attempt_at = now()
        WHERE webhook = %s AND id = %s RETURNING *
    """
    row = await one(connection, query, (webhook, id))
    return await _scheduled(connection, Delivery(**row)) if row else None


async def forget_deliveries(connection: Connection, age: timedelta) -> None:
    await connection.execute(
        "DELETE FROM webhook_deliveries WHERE created_at < now() - %s AND state <> 'pending'", (age,)
    )


async def _scheduled(connection: Connection, delivery: Delivery) -> Delivery:
    if at := delivery.next_attempt_at:
        # With no lock, or it would hold up the receiver's later events; and after everyone's first attempts.
        arguments: dict[str, str | int] = {"delivery": delivery.id, "step": delivery.step}
        await jobs.defer(connection, [Job(Queue.OUTBOUND, Task.DELIVER, arguments, priority=-1, at=at)])
    return delivery
