"""Searches the audit trail a stretch at a time, so that no search holds the database for long."""

import json
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from psycopg import sql

from sentinel_gate.audit.chain import GENESIS
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.store.audit import as_json, timestamp
from sentinel_gate.store.database import Connection, Row, every, one, only
from sentinel_gate.store.teams import ALL_AGENTS, Team

# In ids. Text is looked for in every record of a stretch; the columns mostly have an index.
_STRETCH, _STRETCH_FOR_TEXT = 200_000, 20_000
_MOST_FACETS = 500
_COLUMNS = ("kind", "actor", "agent", "conversation", "tool", "verdict")
_SEQ = "(SELECT seq FROM audit_seals WHERE record = r.id) AS seq"


@dataclass(frozen=True)
class Search:
    kind: str | None = None
    actor: str | None = None
    agent: str | None = None
    conversation: str | None = None
    tool: str | None = None
    verdict: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    # Only records older than the one with this id.
    before: int | None = None
    # A part of any column or of the detail, in any letter case.
    q: str | None = None
    team: Team = ALL_AGENTS

    @property
    def filters(self) -> dict[str, Json]:
        """Those that are set, as JSON."""
        given = vars(self) | {"team": self.team.names}
        return {
            name: timestamp(value) if isinstance(value, datetime) else value for name, value in given.items() if value
        }


@dataclass(frozen=True)
class Stretch:
    records: list[dict[str, Json]]
    # Every record from this id up has been searched. None when the search is complete.
    reached: int | None


async def find(connection: Connection, wanted: Search, limit: int) -> list[dict[str, Json]]:
    """Newest first, however long that takes. `seq` is null for a record that is not sealed yet."""
    found: list[dict[str, Json]] = []
    async with aclosing(search(connection, wanted, limit)) as stretches:
        async for stretch in stretches:
            found += stretch.records
            if len(found) >= limit:
                break
    return found[:limit]


async def search(connection: Connection, wanted: Search, most: int) -> AsyncGenerator[Stretch, None]:
    """Newest first, with up to `most` records in each stretch."""
    ids = await only(
        connection, "SELECT coalesce(min(id), 0) AS lowest, coalesce(max(id), -1) AS top FROM audit_records"
    )
    lowest, end = ids["lowest"], ids["top"] + 1 if wanted.before is None else min(ids["top"] + 1, wanted.before)
    conditions, values = _conditions(wanted)
    query = sql.SQL(
        f"SELECT r.*, {_SEQ} FROM audit_records r WHERE id >= %(start)s AND id < %(end)s {{}}"
        " ORDER BY id DESC LIMIT %(most)s"
    ).format(conditions)
    while end > lowest:
        start = max(lowest, end - (_STRETCH_FOR_TEXT if wanted.q else _STRETCH))
        # Not prepared: the best plan depends on how rare the values are.
        found = await connection.execute(query, {**values, "start": start, "end": end, "most": most}, prepare=False)
        rows = await found.fetchall()
        end = rows[-1]["id"] if len(rows) == most else start
        yield Stretch([_record(row) for row in rows], end if end > lowest else None)


async def time_of(connection: Connection, id: int) -> datetime | None:
    """Of the first record from this id on."""
    row = await one(connection, "SELECT at FROM audit_records WHERE id >= %s ORDER BY id LIMIT 1", (id,))
    return row["at"] if row else None


async def sealed_record(connection: Connection, id: int) -> dict[str, Json] | None:
    query = """
        SELECT r.*, s.seq, encode(s.hash, 'hex') AS hash,
            (SELECT encode(hash, 'hex') FROM audit_seals WHERE seq = s.seq - 1) AS prev
        FROM audit_records r LEFT JOIN audit_seals s ON s.record = r.id WHERE r.id = %s
    """
    row = await one(connection, query, (id,))
    return {**_record(row), "hash": row["hash"], "prev": GENESIS if row["seq"] == 1 else row["prev"]} if row else None


async def id_at(connection: Connection, seq: int) -> int | None:
    """Of the record that was sealed at this place in the chain."""
    row = await one(connection, "SELECT record FROM audit_seals WHERE seq = %s", (seq,))
    return row["record"] if row else None


async def distinct(connection: Connection, column: Literal["kind", "agent", "tool"]) -> list[str]:
    """One step along the column's index for each value."""
    query = f"""
        WITH RECURSIVE found (value) AS (
            SELECT min({column}) FROM audit_records
            UNION ALL
            SELECT (SELECT min({column}) FROM audit_records WHERE {column} > value) FROM found WHERE value IS NOT NULL
        )
        SELECT value FROM found WHERE value IS NOT NULL LIMIT {_MOST_FACETS}
    """
    return [row["value"] for row in await every(connection, query)]


def _conditions(wanted: Search) -> tuple[sql.SQL, dict[str, object]]:
    tests = {name: f"{name} = %({name})s" for name in _COLUMNS} | {
        "since": "at >= %(since)s",
        "until": "at < %(until)s",
        "team": "agent = ANY(%(team)s)",
        # The C collation folds only ASCII, and is several times as quick.
        "q": f"""lower(concat_ws(' ', {", ".join(_COLUMNS)}, detail) COLLATE "C") LIKE ANY(%(q)s)""",
    }
    given = vars(wanted) | {"team": wanted.team.names}
    values: dict[str, object] = {name: value for name, value in given.items() if value is not None and name in tests}
    conditions = sql.SQL("".join(f" AND {tests[name]}" for name in values))
    if text := wanted.q:
        cases = (text, text.lower(), text.upper(), text.title())
        # In the detail, quotes and all but ASCII may be escaped.
        values["q"] = list({_anywhere(form) for case in cases for form in (case, json.dumps(case)[1:-1])})
    return conditions, values


def _anywhere(text: str) -> str:
    return "%" + re.sub(r"[\\%_]", r"\\\g<0>", text.encode().lower().decode()) + "%"


def _record(row: Row) -> dict[str, Json]:
    return {"seq": row["seq"], **as_json(row)}
