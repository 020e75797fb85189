"""Writes and searches audit records. Callers redact; `store.seals` chains them afterwards."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime

from psycopg import sql

from sentinel_gate.core.canonical import Json, NotStrict, parse
from sentinel_gate.store.database import Connection, Row, every

DEEPEST_DETAIL = 250


@dataclass(frozen=True)
class Record:
    kind: str
    # The principal who did it; None for the gate itself.
    actor: str | None = None
    agent: str | None = None
    conversation: str | None = None
    tool: str | None = None
    verdict: str | None = None
    detail: dict[str, Json] = field(default_factory=dict)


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


_encode = json.JSONEncoder(allow_nan=False).encode
_COMPARISONS = {"since": "r.at >= %s", "until": "r.at < %s", "before": "r.id < %s"}


async def append(connection: Connection, record: Record) -> None:
    await connection.execute(
        "INSERT INTO audit_records (kind, actor, agent, conversation, tool, verdict, detail)"
        " VALUES (%(kind)s, %(actor)s, %(agent)s, %(conversation)s, %(tool)s, %(verdict)s, %(detail)s)",
        columns(record),
    )


def columns(record: Record) -> dict[str, str | None]:
    return {**vars(record), "detail": _encode(record.detail)}


async def search(connection: Connection, wanted: Search, limit: int) -> list[dict[str, Json]]:
    """Newest first. `seq` is null for a record that is not sealed yet."""
    given = {name: value for name, value in vars(wanted).items() if value is not None}
    conditions = [sql.SQL(_COMPARISONS.get(name, f"r.{name} = %s")) for name in given] or [sql.SQL("true")]
    query = sql.SQL(
        "SELECT r.*, (SELECT seq FROM audit_seals WHERE record = r.id) AS seq"
        " FROM audit_records r WHERE {} ORDER BY r.id DESC LIMIT %s"
    ).format(sql.SQL(" AND ").join(conditions))
    return [{"seq": row["seq"], **as_json(row)} for row in await every(connection, query, (*given.values(), limit))]


def as_json(row: Row) -> dict[str, Json]:
    """The members that a seal covers: every column, so that none can be changed to hide a record from a search."""
    try:
        detail = parse(row["detail"], max_depth=DEEPEST_DETAIL)
    except NotStrict:
        # As text it can still be sealed and checked, so one odd or altered record stops neither.
        detail = row["detail"]
    names = ("kind", "actor", "agent", "conversation", "tool", "verdict")
    return {"id": row["id"], "at": timestamp(row["at"]), **{name: row[name] for name in names}, "detail": detail}


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
