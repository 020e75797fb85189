"""Webhook events. One is queued in the transaction that causes it, so it is sent if and only if that commits."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from enum import StrEnum

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.store.audit import timestamp
from sentinel_gate.store.database import Connection, every
from sentinel_gate.store.registry import jobs
from sentinel_gate.store.registry.jobs import Job, Queue, Task
from sentinel_gate.store.registry.webhooks import PAUSED


class Event(StrEnum):
    TRUST_SCORE_UPDATED = "trust_score.updated"
    VERIFICATION_COMPLETED = "verification.completed"
    APPROVAL_REQUESTED = "approval.requested"
    APPROVAL_DECIDED = "approval.decided"
    DISPUTE_RESOLVED = "dispute.resolved"


_FAN_OUT = f"""
    WITH subscribed AS (
        SELECT id, publisher, agents FROM webhooks w WHERE %(type)s = ANY(events) AND NOT {PAUSED}
        -- A webhook that is being removed must not fail the caller's transaction.
        FOR KEY SHARE
    )
    INSERT INTO webhook_deliveries (id, webhook, type, body)
    SELECT 'msg_' || replace(gen_random_uuid()::text, '-', ''), subscribed.id, %(type)s, event.body
    FROM subscribed, json_to_recordset(%(events)s::json) AS event (agent text, body text)
    WHERE (subscribed.publisher IS NULL
            OR subscribed.publisher = (SELECT publisher FROM registry_agents WHERE id = event.agent))
        AND (subscribed.agents IS NULL OR event.body::json #>> '{{data,agent}}' = ANY(subscribed.agents))
    RETURNING id, webhook
"""


async def queue(connection: Connection, type: str, data: Mapping[str, Json], agent_id: str | None = None) -> None:
    """`agent_id` is the registry's agent that it is about, whose publisher may subscribe to it. `data` is JSON."""
    await queue_many(connection, type, [(agent_id, data)])


async def queue_many(
    connection: Connection, type: str, events: Sequence[tuple[str | None, Mapping[str, Json]]]
) -> None:
    now = timestamp(datetime.now(UTC))
    rows = [
        {"agent": agent, "body": json.dumps({"type": type, "timestamp": now, "data": data})} for agent, data in events
    ]
    parameters = {"type": Event(type).value, "events": json.dumps(rows)}
    # The lock gives each receiver its events one at a time, so that a slow one cannot occupy every worker.
    first_attempts = [
        Job(Queue.OUTBOUND, Task.DELIVER, {"delivery": row["id"], "step": 0}, lock=row["webhook"])
        for row in await every(connection, _FAN_OUT, parameters)
    ]
    await jobs.defer(connection, first_attempts)
