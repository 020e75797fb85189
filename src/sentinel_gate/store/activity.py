"""Counts of what the trail records, by the minute and the hour, so that an overview never reads the trail itself."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from sentinel_gate.store.database import Connection, Row, every, only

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


async def progress(connection: Connection, *, lock: bool = False) -> Progress:
    counted = await only(connection, "SELECT seq FROM activity_progress" + " FOR UPDATE" * lock)
    sealed = await only(connection, "SELECT coalesce(max(seq), 0) AS seq FROM audit_seals")
    return Progress(counted["seq"], sealed["seq"])


async def records(connection: Connection, after: int, until: int) -> list[Row]:
    """Those that are counted, with like ones in a minute as one row. Most come without their detail."""
    query = """
        SELECT CASE WHEN kind LIKE 'approval.%%' THEN at ELSE date_trunc('minute', at) END AS at, kind, verdict,
            CASE WHEN kind = 'scan' THEN substring(detail FROM '"state": ?"([a-z]+)"')
                 WHEN kind LIKE 'approval.%%' OR verdict IN ('hold', 'deny') THEN detail END AS detail,
            count(*)
        FROM audit_records
        WHERE id = ANY(ARRAY(SELECT record FROM audit_seals WHERE seq > %s AND seq <= %s))
          AND kind || '' IN ('call.decided', 'conversation.opened', 'scan', 'approval.requested', 'approval.approved',
                             'approval.rejected', 'approval.expired')
        GROUP BY 1, 2, 3, 4
    """
    # `|| ''` keeps the planner off the index of kinds, and a plan made while the trail was short must not be kept.
    return await (await connection.execute(query, (after, until), prepare=False)).fetchall()


async def asked(connection: Connection, approvals: list[str], most: int) -> dict[str, Asked]:
    query = """
        SELECT a.id, a.created_at AS at, c.created_at AS conversation_opened_at,
            cardinality(a.approved_by) >= a.required AS was_approved,
            (SELECT count(*) FROM (
                SELECT FROM approvals WHERE conversation = a.conversation AND number + 0 <= a.number LIMIT %s
            ) earlier) AS nth
        FROM approvals a JOIN conversations c ON c.id = a.conversation WHERE a.id = ANY(%s)
    """
    rows = await (await connection.execute(query, (most, approvals), prepare=False)).fetchall()
    return {row.pop("id"): Asked(**row) for row in rows}


async def add(connection: Connection, counts: Counts, counted: int) -> None:
    """The caller has locked the progress."""
    query = """
        INSERT INTO activity AS known
        SELECT %(grain)s, date_bin(%(grain)s * interval '1s', at, 'epoch'), measure, label, sum(count)
        FROM unnest(%(ats)s::timestamptz[], %(measures)s::text[], %(labels)s::text[], %(counts)s::bigint[])
            AS new (at, measure, label, count)
        WHERE at > now() - %(kept)s GROUP BY 2, 3, 4
        ON CONFLICT (grain, period, measure, label) DO UPDATE SET count = known.count + excluded.count
    """
    columns = {name: [key[index] for key in counts] for index, name in enumerate(("ats", "measures", "labels"))}
    for grain, kept in _KEPT.items():
        values = {"grain": grain.seconds, "kept": kept, "counts": list(counts.values()), **columns}
        await connection.execute(query, values)
        await connection.execute("DELETE FROM activity WHERE grain = %(grain)s AND period < now() - %(kept)s", values)
    await connection.execute("UPDATE activity_progress SET seq = %s", (counted,))


async def since(connection: Connection, start: datetime, step: timedelta, by_step: list[str]) -> Counts:
    """The measures in `by_step` for each step; the others in all, at `start`."""
    query = """
        SELECT CASE WHEN measure = ANY(%(by_step)s) THEN date_bin(%(step)s, period, %(start)s) ELSE %(start)s END AS at,
            measure, label, sum(count)::bigint AS count
        FROM activity WHERE grain = %(grain)s AND period >= %(start)s GROUP BY 1, 2, 3
    """
    values = {"start": start, "step": step, "by_step": by_step, "grain": (MINUTE if step < HOUR else HOUR).seconds}
    rows = await every(connection, query, values)
    return Counter({(row["at"], row["measure"], row["label"]): row["count"] for row in rows})
