"""Counts of what the trail records, by the minute and the hour, so that an overview never reads the trail itself."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from sentinel_gate.store.database import Connection, Row, every, only
from sentinel_gate.store.teams import IN_TEAM, Team

MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)
_KEPT = {MINUTE: timedelta(hours=2), HOUR: timedelta(days=31)}

# By a moment in the period, the measure and its label.
Counts = Counter[tuple[datetime, str, str]]


@dataclass(frozen=True)
class Progress:
    """Two seqs of the chain."""

    counted: int
    sealed: int


@dataclass(frozen=True)
class Asked:
    """When a person was asked to approve a call."""

    at: datetime
    conversation_opened_at: datetime
    # 1 for its conversation's first approval. It stops growing at `most`.
    nth: int
    was_approved: bool
    # The call that opened it. Any other that was held with it is a retry.
    first_call: str | None


async def progress(connection: Connection, *, lock: bool = False) -> Progress:
    counted = await only(connection, "SELECT seq FROM activity_progress" + " FOR UPDATE" * lock)
    sealed = await only(connection, "SELECT coalesce(max(seq), 0) AS seq FROM audit_seals")
    return Progress(counted["seq"], sealed["seq"])


async def records(connection: Connection, after: int, until: int) -> list[Row]:
    """Those that are counted, with like ones in a minute as one row. Most come without their detail."""
    query = """
        SELECT CASE WHEN kind LIKE 'approval.%%' THEN at ELSE date_trunc('minute', at) END AS at, kind, verdict,
            coalesce(agent, '') AS agent,
            CASE WHEN kind = 'scan' THEN substring(detail FROM '"state": ?"([a-z]+)"')
                 WHEN kind LIKE 'approval.%%' OR verdict IN ('hold', 'deny') THEN detail END AS detail,
            count(*)
        FROM audit_records
        WHERE id = ANY(ARRAY(SELECT record FROM audit_seals WHERE seq > %s AND seq <= %s))
          AND kind || '' IN ('call.decided', 'conversation.opened', 'scan', 'approval.requested', 'approval.approved',
                             'approval.rejected')
        GROUP BY 1, 2, 3, 4, 5
    """
    # `|| ''` keeps the planner off the index of kinds, and a plan made while the trail was short must not be kept.
    return await (await connection.execute(query, (after, until), prepare=False)).fetchall()


async def asked(connection: Connection, approvals: list[str], most: int) -> dict[str, Asked]:
    query = """
        SELECT a.id, a.created_at AS at, c.created_at AS conversation_opened_at,
            cardinality(a.approved_by) >= a.required AS was_approved,
            (SELECT id FROM calls WHERE conversation = a.conversation AND payload = a.payload AND approval = a.id
             ORDER BY number LIMIT 1) AS first_call,
            (SELECT count(*) FROM (
                SELECT FROM approvals WHERE conversation = a.conversation AND number + 0 <= a.number LIMIT %s
            ) earlier) AS nth
        FROM approvals a JOIN conversations c ON c.id = a.conversation WHERE a.id = ANY(%s)
    """
    rows = await (await connection.execute(query, (most, approvals), prepare=False)).fetchall()
    return {row.pop("id"): Asked(**row) for row in rows}


async def add(connection: Connection, by_agent: Mapping[str, Counts], counted: int) -> None:
    """The caller has locked the progress."""
    query = """
        INSERT INTO activity AS known
        SELECT %(grain)s, date_bin(%(grain)s * interval '1s', at, 'epoch'), measure, label, sum(count), agent
        FROM unnest(%(ats)s::timestamptz[], %(measures)s::text[], %(labels)s::text[], %(agents)s::text[],
                    %(counts)s::bigint[]) AS new (at, measure, label, agent, count)
        WHERE at > now() - %(kept)s GROUP BY 2, 3, 4, agent
        ON CONFLICT (grain, period, measure, label, agent) DO UPDATE SET count = known.count + excluded.count
    """
    rows = [(*key, agent, count) for agent, counts in by_agent.items() for key, count in counts.items()]
    names = ("ats", "measures", "labels", "agents", "counts")
    columns = {name: [row[index] for row in rows] for index, name in enumerate(names)}
    for grain, kept in _KEPT.items():
        values = {"grain": grain.seconds, "kept": kept, **columns}
        await connection.execute(query, values)
        await connection.execute("DELETE FROM activity WHERE grain = %(grain)s AND period < now() - %(kept)s", values)
    await connection.execute("UPDATE activity_progress SET seq = %s", (counted,))


async def since(connection: Connection, team: Team, start: datetime, step: timedelta, by_step: list[str]) -> Counts:
    """The measures in `by_step` for each step; the others in all, at `start`."""
    query = f"""
        SELECT CASE WHEN measure = ANY(%(by_step)s) THEN date_bin(%(step)s, period, %(start)s) ELSE %(start)s END AS at,
            measure, label, sum(count)::bigint AS count
        FROM activity WHERE grain = %(grain)s AND period >= %(start)s AND {IN_TEAM} GROUP BY 1, 2, 3
    """
    values = {"start": start, "step": step, "by_step": by_step, "grain": (MINUTE if step < HOUR else HOUR).seconds}
    rows = await every(connection, query, values | {"team": team.names})
    return Counter({(row["at"], row["measure"], row["label"]): row["count"] for row in rows})
