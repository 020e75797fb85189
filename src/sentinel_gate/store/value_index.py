"""The index for the search by value: keyed fingerprints of the terms in each event."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sentinel_gate.kernel.verdicts import Status
from sentinel_gate.store.database import Connection, Row, one, only
from sentinel_gate.store.keyring import Keyring

# Stands for the terms of an event that could not be decrypted.
UNREADABLE = 0

_MOST_EVENTS, _MOST_BYTES = 500, 500_000


@dataclass(frozen=True)
class Place:
    """An event that matches."""

    seq: int
    at: datetime
    type: Literal["message", "call", "result"]


@dataclass(frozen=True)
class Holding:
    """What a search found in one conversation."""

    # The first few events, and how many there are.
    places: list[Place]
    events: int
    # How many of the terms it has.
    terms: int
    # The records of the first few calls after the first of those events, each with its `seq` and present `status`.
    next_calls: list[Row]
    later_calls: int


def fingerprint(keyring: Keyring, term: str) -> int:
    return int.from_bytes(keyring.fingerprint("term", term)[:8], signed=True)


async def claim(connection: Connection) -> int | None:
    """The last seal whose conversation is indexed, locked for this transaction. None while another has it."""
    row = await one(connection, "SELECT seq FROM value_index_progress FOR UPDATE SKIP LOCKED")
    return row["seq"] if row else None


async def progress(connection: Connection) -> tuple[int, int]:
    """The last seal whose conversation is indexed, and the last of all."""
    query = "SELECT seq, (SELECT coalesce(max(seq), 0) FROM audit_seals) AS sealed FROM value_index_progress"
    row = await only(connection, query)
    return row["seq"], row["sealed"]


async def waiting(connection: Connection, after: int, until: int) -> tuple[list[Row], bool]:
    """Unindexed events of the conversations that those seals' records name, in order, and whether that is all."""
    query = f"""
        WITH named AS MATERIALIZED (
            SELECT DISTINCT conversation FROM audit_records
            WHERE id = ANY(ARRAY(SELECT record FROM audit_seals WHERE seq > %s AND seq <= %s))
        ), due AS (
            SELECT e.* FROM named, LATERAL (
                SELECT conversation, seq, sealed FROM events
                WHERE conversation = named.conversation AND seq > coalesce(
                    (SELECT events FROM value_index_conversations WHERE conversation = named.conversation), 0)
                ORDER BY seq LIMIT {_MOST_EVENTS}) e
            LIMIT {_MOST_EVENTS}
        )
        SELECT conversation, seq, sealed, due FROM (
            SELECT *, count(*) OVER () AS due,
                sum(length(sealed)) OVER (ORDER BY conversation, seq) - length(sealed) AS before
            FROM due
        ) sized WHERE before < {_MOST_BYTES} ORDER BY conversation, seq
    """
    # Not prepared: a plan that was made while the tables were small must not be kept.
    rows = await (await connection.execute(query, (after, until), prepare=False, binary=True)).fetchall()
    return rows, not rows or len(rows) == rows[0]["due"] < _MOST_EVENTS


async def add(connection: Connection, terms: Mapping[tuple[str, int], Collection[int]], until: int) -> None:
    """`terms` is by conversation and seq, in order. The caller has claimed the progress."""
    reached = dict(terms.keys())
    await connection.execute(
        "INSERT INTO value_index_conversations (conversation, events) SELECT * FROM unnest(%s::text[], %s::integer[])"
        " ON CONFLICT (conversation) DO UPDATE SET events = excluded.events",
        (list(reached), list(reached.values())),
    )
    async with connection.cursor() as cursor, cursor.copy("COPY value_index FROM STDIN") as copy:
        for (conversation, seq), found in terms.items():
            if found:
                await copy.write_row((conversation, seq, "{" + ",".join(map(str, found)) + "}"))
    await connection.execute("UPDATE value_index_progress SET seq = %s", (until,))


async def coverage(connection: Connection, sealed: int) -> Row:
    """`behind_since` is the time of the first record up to that seal whose conversation may not be indexed."""
    query = f"""
        SELECT (SELECT min(created_at) FROM conversations WHERE NOT expired) AS since,
            (SELECT at FROM audit_records WHERE id = (
                SELECT record FROM audit_seals
                WHERE seq > (SELECT seq FROM value_index_progress) AND seq <= %s ORDER BY seq LIMIT 1)) AS behind_since,
            (SELECT count(*) FROM value_index WHERE terms && '{{{UNREADABLE}}}') AS unreadable
    """
    return await only(connection, query, (sealed,))


async def holding(connection: Connection, conversation: str, terms: Sequence[int], most: int) -> Holding | None:
    """None if its content has expired meanwhile."""
    values = {"id": conversation, "terms": terms, "most": most}
    found = await only(
        connection,
        # The array's own index would be read for every conversation that holds a common term.
        """
        SELECT count(DISTINCT seq) AS events, count(DISTINCT term) AS terms,
            (array_agg(DISTINCT seq ORDER BY seq))[:%(most)s] AS first
        FROM value_index, unnest(terms) term WHERE conversation = %(id)s AND term = ANY(%(terms)s::bigint[])
        """,
        values,
    )
    values["first"] = found["first"]
    places = await connection.execute(
        """
        SELECT seq, at, coalesce((
            SELECT CASE seq WHEN attempt_seq THEN 'call' ELSE 'result' END FROM calls
            WHERE conversation = %(id)s AND seq IN (attempt_seq, result_seq)), 'message') AS type
        FROM events WHERE conversation = %(id)s AND seq = ANY(%(first)s::integer[]) ORDER BY seq
        """,
        values,
    )
    if not (shown := [Place(**row) for row in await places.fetchall()]):
        return None
    # A conversation's calls and their records are written together, under its lock, and so are in the same order.
    calls = await connection.execute(
        """
        WITH made AS (
            SELECT attempt_seq AS seq, status, row_number() OVER (ORDER BY attempt_seq) AS nth
            FROM calls WHERE conversation = %(id)s
        ), recorded AS (
            SELECT id, row_number() OVER (ORDER BY id) AS nth FROM audit_records
            WHERE conversation = %(id)s AND kind || '' = 'call.decided'
        ), later AS (
            SELECT *, count(*) OVER () AS later FROM made JOIN recorded USING (nth)
            WHERE seq > %(after)s ORDER BY seq LIMIT %(most)s
        )
        SELECT later.seq, later.status, later.later, r.* FROM later JOIN audit_records r USING (id) ORDER BY seq
        """,
        {**values, "after": shown[0].seq},
    )
    later = [{**row, "status": Status(row["status"])} for row in await calls.fetchall()]
    return Holding(shown, found["events"], found["terms"], later, later[0]["later"] if later else 0)
