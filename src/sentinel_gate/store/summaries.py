"""Conversations as people list them: each with its counts, and how each of its calls stands."""

from dataclasses import dataclass
from datetime import datetime

from sentinel_gate.kernel.verdicts import Status
from sentinel_gate.store.conversations import ConversationRow
from sentinel_gate.store.database import Connection, Row, every
from sentinel_gate.store.teams import IN_TEAM, Team


@dataclass(frozen=True)
class Summary:
    row: ConversationRow
    calls: int
    prompts: int
    denied: int
    flagged: int
    # An approver has had, or has, something to decide in it.
    reviewable: bool


@dataclass(frozen=True)
class CallStanding:
    status: Status
    approval: str | None
    result_seq: int | None
    finished_at: datetime | None
    resolved_by: str | None


_ROW = ("id", "agent", "sealed_user", "events", "tainted", "private", "created_at", "active_at", "expired")
_HELD = "EXISTS (SELECT FROM approvals WHERE conversation = c.id)"
_FLAGGED = "EXISTS (SELECT FROM events WHERE conversation = c.id AND scan = 'flagged')"
_SUMMARIES = f"""
    SELECT {", ".join(f"c.{column}" for column in _ROW)}, made.*,
        (SELECT count(*) FROM approvals WHERE conversation = c.id) AS prompts,
        (SELECT count(*) FROM events WHERE conversation = c.id AND scan = 'flagged') AS flagged
    FROM ({{}}) c, LATERAL (
        SELECT count(*) AS calls, count(*) FILTER (WHERE status = 'denied') AS denied,
            count(*) FILTER (WHERE status = 'unknown' OR resolved_by IS NOT NULL) AS in_doubt
        FROM calls WHERE conversation = c.id) made
    ORDER BY c.created_at DESC, c.id DESC
"""


async def get(connection: Connection, id: str) -> Summary | None:
    rows = await every(connection, _SUMMARIES.format("SELECT * FROM conversations WHERE id = %s"), (id,))
    return _summary(rows[0]) if rows else None


async def page(
    connection: Connection,
    *,
    team: Team,
    audited: Team,
    agent: str | None,
    tainted: bool | None,
    flagged: bool | None,
    held: bool | None,
    before: str | None,
    limit: int,
    terms: list[int] | None = None,
    other_than: str | None = None,
) -> list[Summary]:
    """Newest first, starting after the conversation `before`. Those whose content has expired are left out.

    Of `team`'s conversations, an agent that is not `audited` too shows only those in which a call was held.
    With `terms`, only those that hold any of them, as `store.value_index` has it.
    """
    conditions = ["NOT expired", IN_TEAM]
    if not audited.covers(team):
        conditions.append(f"(agent = ANY(%(audited)s) OR {_HELD})" if audited.agents else _HELD)
    for test, wanted in (("tainted", tainted), (_FLAGGED, flagged), (_HELD, held)):
        if wanted is not None:
            conditions.append(test if wanted else f"NOT {test}")
    if agent:
        conditions.append("agent = %(agent)s")
    if terms is not None:
        # As an array, so that the index of terms is always read first: a rare value must not cost a look at each row.
        conditions.append(
            "id = ANY(ARRAY(SELECT DISTINCT conversation FROM value_index WHERE terms && %(terms)s::bigint[]))"
        )
    if other_than:
        conditions.append("id <> %(other_than)s")
    if before:
        at = "(SELECT created_at FROM conversations WHERE id = %(before)s)"
        conditions.append(f"created_at <= {at} AND (created_at < {at} OR id < %(before)s)")
    chosen = f"""
        SELECT * FROM conversations c WHERE {" AND ".join(conditions)} ORDER BY created_at DESC, id DESC LIMIT %(limit)s
    """
    values: dict[str, object] = {
        "agent": agent,
        "before": before,
        "limit": limit,
        "team": team.names,
        "audited": audited.names,
    }
    values |= {"terms": terms, "other_than": other_than}
    found = await connection.execute(_SUMMARIES.format(chosen), values, prepare=False)
    return [_summary(row) for row in await found.fetchall()]


async def standings(connection: Connection, calls: list[str]) -> dict[str, CallStanding]:
    query = "SELECT id, status, approval, result_seq, finished_at, resolved_by FROM calls WHERE id = ANY(%s)"
    rows = await every(connection, query, (calls,))
    return {row.pop("id"): CallStanding(**{**row, "status": Status(row["status"])}) for row in rows}


def _summary(row: Row) -> Summary:
    counts = {name: row[name] for name in ("calls", "prompts", "denied", "flagged")}
    reviewable = bool(row["prompts"] or row["in_doubt"])
    return Summary(ConversationRow(**{column: row[column] for column in _ROW}), **counts, reviewable=reviewable)
