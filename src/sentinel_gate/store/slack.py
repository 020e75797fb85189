"""The `slack_messages` table. Servers compare it with `approvals`, so holding a call costs nothing more."""

from dataclasses import dataclass

from sentinel_gate.kernel.approvals import Approval
from sentinel_gate.store.approvals import PENDING, STATE
from sentinel_gate.store.database import Connection, one
from sentinel_gate.store.teams import IN_TEAM, Team


@dataclass(frozen=True)
class SlackMessage:
    approval: str
    # Both None until it is posted.
    channel: str | None
    ts: str | None


async def add_new(connection: Connection, team: Team) -> None:
    """A row for each of `team`'s pending approvals that has none."""
    query = f"""
        INSERT INTO slack_messages (approval)
        SELECT id FROM approvals
        WHERE {PENDING} AND {IN_TEAM} AND NOT EXISTS (SELECT FROM slack_messages WHERE approval = id) ORDER BY number
        ON CONFLICT DO NOTHING
    """
    await connection.execute(query, {"team": team.names})


async def claim(connection: Connection) -> SlackMessage | None:
    """One that does not show how its approval stands now. It is this server's for a minute."""
    query = f"""
        UPDATE slack_messages SET attempt_at = now() + interval '1 minute' WHERE approval = (
            SELECT approval FROM slack_messages m JOIN approvals ON id = approval
            WHERE attempt_at <= now() AND shown IS DISTINCT FROM concat({STATE}, ' ', cardinality(approved_by))
            ORDER BY failures, ts IS NULL, number LIMIT 1 FOR UPDATE OF m SKIP LOCKED)
        RETURNING approval, channel, ts
    """
    row = await one(connection, query)
    return SlackMessage(**row) if row else None


async def sent(connection: Connection, approval: Approval, channel: str, ts: str) -> None:
    query = """
        UPDATE slack_messages SET channel = %s, ts = %s, shown = %s, attempt_at = now(), failures = 0
        WHERE approval = %s
    """
    await connection.execute(query, (channel, ts, f"{approval.state} {len(approval.approved_by)}", approval.id))


async def postpone(connection: Connection, approval: str) -> None:
    """After a failure: for a second at first, and then for ever longer, up to about four minutes."""
    query = """
        UPDATE slack_messages SET attempt_at = now() + 2 ^ least(failures, 8) * interval '1s', failures = failures + 1
        WHERE approval = %s
    """
    await connection.execute(query, (approval,))


async def forget(connection: Connection, approval: str) -> None:
    await connection.execute("DELETE FROM slack_messages WHERE approval = %s", (approval,))
