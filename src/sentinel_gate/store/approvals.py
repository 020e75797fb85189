"""The `approvals` table."""

from collections import Counter
from datetime import datetime

from sentinel_gate.kernel.approvals import Approval, State
from sentinel_gate.store.database import Connection, Row, every, one, only
from sentinel_gate.store.teams import IN_TEAM, Team

_COLUMNS = """
    id, conversation, agent, tool, payload, definition, state AS stored_state, required, approved_by, rejected_by,
    rejection, created_at, expires_at, clock_timestamp() AS read_at, confirmable, by_end_user, channel, superseded,
    over_budget
"""
# An open approval counts as expired from its time on, whether or not housekeeping has marked it yet.
STATE = "CASE WHEN state IN ('pending', 'approved') AND expires_at <= clock_timestamp() THEN 'expired' ELSE state END"
PENDING = "state = 'pending' AND expires_at > now()"
_IN_STATE = {
    None: "true",
    State.PENDING: PENDING,
    State.APPROVED: "state = 'approved' AND expires_at > now()",
    State.USED: "state = 'used'",
    State.REJECTED: "state = 'rejected'",
    State.EXPIRED: "(state = 'expired' OR state IN ('pending', 'approved') AND expires_at <= now())",
}


async def get(connection: Connection, id: str) -> Approval | None:
    row = await one(connection, f"SELECT {_COLUMNS} FROM approvals WHERE id = %s", (id,))
    return _approval(row) if row else None


async def lock(connection: Connection, id: str) -> Approval | None:
    """Take the row lock, then read the row and the clock.

    Two statements, on purpose: one would read the clock before waiting for the lock, and so could use an approval
    that expired during the wait.
    """
    await connection.execute("SELECT FROM approvals WHERE id = %s FOR NO KEY UPDATE", (id,))
    return await get(connection, id)


async def clock(connection: Connection) -> datetime:
    """Approvals are timed by the database, so that all servers agree on when one expires."""
    now: datetime = (await only(connection, "SELECT clock_timestamp() AS now"))["now"]
    return now


async def update(connection: Connection, approval: Approval) -> None:
    """The caller holds the row lock."""
    query = """
        UPDATE approvals
        SET state = %(state)s, approved_by = %(approved_by)s, rejected_by = %(rejected_by)s, rejection = %(rejection)s,
            by_end_user = %(by_end_user)s, channel = %(channel)s, expires_at = %(expires_at)s
        WHERE id = %(id)s
    """
    changed = {"state": approval.stored_state.value, "approved_by": list(approval.approved_by)}
    await connection.execute(query, vars(approval) | changed)


async def sealed_evidence(connection: Connection, id: str) -> bytes | None:
    sealed: bytes | None = (await only(connection, "SELECT sealed FROM approvals WHERE id = %s", (id,)))["sealed"]
    return sealed


async def page(
    connection: Connection, team: Team, state: State | None, after: str | None, limit: int, *, oldest_first: bool
) -> list[Approval]:
    """Starting after the approval `after`."""
    beyond, order = (">", "ASC") if oldest_first else ("<", "DESC")
    query = f"""
        SELECT {_COLUMNS} FROM approvals
        WHERE {_IN_STATE[state]} AND {IN_TEAM}
          AND (%(after)s::text IS NULL OR number {beyond} (SELECT number FROM approvals WHERE id = %(after)s))
        ORDER BY number {order} LIMIT %(limit)s
    """
    values = {"after": after, "limit": limit, "team": team.names}
    return [_approval(row) for row in await every(connection, query, values)]


async def earlier_rejection(connection: Connection, approval: Approval) -> Approval | None:
    """The latest approval of the same call that was rejected."""
    query = f"""
        SELECT {_COLUMNS} FROM approvals WHERE conversation = %s AND payload = %s AND state = 'rejected'
        ORDER BY number DESC LIMIT 1
    """
    row = await one(connection, query, (approval.conversation, approval.payload))
    return _approval(row) if row else None


async def count_by_state(connection: Connection, team: Team, since: datetime) -> Counter[State]:
    """Of those that were opened from that time on."""
    query = f"SELECT {STATE} AS state, count(*) FROM approvals WHERE created_at >= %(since)s AND {IN_TEAM} GROUP BY 1"
    rows = await every(connection, query, {"since": since, "team": team.names})
    return Counter({State(row["state"]): row["count"] for row in rows})


async def expire_due(connection: Connection) -> list[Approval]:
    query = f"""
        UPDATE approvals SET state = 'expired' WHERE id IN (
            SELECT id FROM approvals WHERE state IN ('pending', 'approved') AND expires_at <= now()
            LIMIT 200 FOR NO KEY UPDATE SKIP LOCKED)
        RETURNING {_COLUMNS}
    """
    return [_approval(row) for row in await every(connection, query)]


async def end_open(connection: Connection, cause: str, approved_before: datetime | None = None) -> int:
    """Expire every open one, or only those that were approved before that time, each with a record. Gives how many."""
    earlier = f"""
        {_IN_STATE[State.APPROVED]} AND created_at < %(before)s AND NOT EXISTS (
            SELECT FROM audit_records r WHERE r.conversation = approvals.conversation
              AND r.kind = 'approval.approved' AND r.at >= %(before)s AND strpos(r.detail, approvals.id) > 0)
    """
    query = f"""
        WITH ended AS (
            UPDATE approvals SET state = 'expired', expires_at = least(expires_at, now())
            WHERE {earlier if approved_before else "state IN ('pending', 'approved')"} RETURNING *)
        INSERT INTO audit_records (kind, agent, conversation, tool, detail)
        SELECT 'approval.expired', agent, conversation, tool,
            json_build_object('approval', id, 'cause', %(cause)s::text)
        FROM ended ORDER BY number
    """
    return (await connection.execute(query, {"cause": cause, "before": approved_before})).rowcount


def _approval(row: Row) -> Approval:
    return Approval(**{**row, "stored_state": State(row["stored_state"]), "approved_by": tuple(row["approved_by"])})
