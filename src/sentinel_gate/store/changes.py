"""What waits for a person, and marks that change when it does. Nothing here costs a call anything."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sentinel_gate.store.database import Connection, one, only
from sentinel_gate.store.keys import ACTIVE
from sentinel_gate.store.teams import IN_TEAM, Team


class Topic(StrEnum):
    APPROVALS = "approvals"
    GRANTS = "grants"
    CALLS = "calls"
    AGENTS = "agents"
    DISPUTES = "disputes"
    AUDIT = "audit"
    TOOLS = "tools"
    KEYS = "keys"
    WEBHOOKS = "webhooks"


@dataclass(frozen=True)
class Backlog:
    approvals: int
    oldest_approval_at: datetime | None
    unknown_calls: int
    disputes: int
    overdue_disputes: int
    unsealed: int


def _latest(*kinds: str) -> str:
    """The last audit record of any of these kinds."""
    # As a range, so that only the index of kinds gives this order: by id alone, a rare kind would be a long walk.
    end = "(SELECT id FROM audit_records WHERE kind BETWEEN '{0}' AND '{0}' ORDER BY kind DESC, id DESC LIMIT 1)"
    return f"greatest({', '.join(map(end.format, kinds))})"


_KEYS = f"""concat_ws(' ', {_latest("key.created", "key.revoked")},
    (SELECT min(expires_at) FROM api_keys WHERE expires_at > now()))"""
_WEBHOOK_STEPS = ("added", "removed", "redelivery_requested", "delivered", "failed")
_UNKNOWN = f"status = 'unknown' AND EXISTS (SELECT FROM conversations WHERE id = calls.conversation AND {IN_TEAM})"
# Each reads only what is open, or the end of an index.
_MARKS = f"""
    SELECT
        (SELECT concat_ws(' ', count(*), sum(number), sum(cardinality(approved_by)),
                          (SELECT max(number) FROM approvals WHERE {IN_TEAM}))
         FROM approvals WHERE state IN ('pending', 'approved') AND expires_at > now() AND {IN_TEAM}) AS approvals,
        (SELECT concat_ws(' ', count(*), sum(number), sum(uses_left))
         FROM grants WHERE uses_left > 0 AND revoked_at IS NULL AND expires_at > now() AND {IN_TEAM}) AS grants,
        (SELECT concat_ws(' ', count(*), sum(number)) FROM calls WHERE {_UNKNOWN}) AS calls,
        (SELECT concat_ws(' ', sum(hashtext(concat(id, state, stage, progress))),
                          (SELECT max(finished_at) FROM registry_runs))
         FROM registry_runs WHERE state IN ('queued', 'running')) AS agents,
        (SELECT concat_ws(' ', count(*), (SELECT max(number) FROM disputes))
         FROM disputes WHERE state = 'open') AS disputes,
        CASE WHEN %(audited)s::text[] IS NULL THEN (SELECT max(id) FROM audit_records) ELSE (
            SELECT max((SELECT max(id) FROM audit_records WHERE agent = name)) FROM unnest(%(audited)s::text[]) name
        ) END::text AS audit,
        {_latest("tool.pinned", "tool.suspended", "tool.accepted", "configuration.loaded")}::text AS tools,
        {_KEYS} AS keys,
        concat_ws(' ', {_latest(*(f"webhook.{step}" for step in _WEBHOOK_STEPS))}, {_KEYS}) AS webhooks
"""
_BACKLOG = f"""
    SELECT *, (SELECT count(*) FROM calls WHERE {_UNKNOWN}) AS unknown_calls,
        (SELECT count(*) FROM audit_unsealed) AS unsealed
    FROM (SELECT count(*) AS approvals, min(created_at) AS oldest_approval_at
          FROM approvals WHERE state = 'pending' AND expires_at > now() AND {IN_TEAM}) pending,
         (SELECT count(*) AS disputes, count(*) FILTER (WHERE due_at < now()) AS overdue_disputes
          FROM disputes d JOIN registry_agents a ON a.id = d.agent
          WHERE d.state = 'open' AND a.publisher = coalesce(%(publisher)s, a.publisher)) disputed
"""


async def marks(connection: Connection, team: Team, audited: Team) -> dict[Topic, str | None]:
    """Of `team`'s approvals, grants and calls, and of the audit records about `audited`."""
    values = {"team": team.names, "audited": audited.names}
    # Not prepared: a plan made while the tables were empty would read them whole once they are not.
    (row,) = await (await connection.execute(_MARKS, values, prepare=False)).fetchall()
    return {topic: row[topic] for topic in Topic}


async def backlog(connection: Connection, team: Team, publisher: str | None = None) -> Backlog:
    """With `publisher`, only its disputes are counted."""
    return Backlog(**await only(connection, _BACKLOG, {"team": team.names, "publisher": publisher}))


async def key_is_active(connection: Connection, id: str) -> bool:
    query = f"SELECT id FROM api_keys WHERE id = %s AND {ACTIVE}"
    return await one(connection, query, (id,)) is not None
