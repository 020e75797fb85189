"""Writes audit records. Callers redact; `audit.seals` chains them afterwards."""

import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sentinel_gate.kernel.canonical import Json, NotStrict, parse
from sentinel_gate.store.database import Connection, Row, one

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


_encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode
_MANY_DIGITS = re.compile(r"[ \[-][0-9]{16}")


async def append(connection: Connection, record: Record) -> None:
    await connection.execute(
        "INSERT INTO audit_records (kind, actor, agent, conversation, tool, verdict, detail)"
        " VALUES (%(kind)s, %(actor)s, %(agent)s, %(conversation)s, %(tool)s, %(verdict)s, %(detail)s)",
        columns(record),
    )


async def try_writing(connection: Connection) -> None:
    """Writes more records than the free space of a few pages holds, and takes them back. Raises if it cannot."""
    query = "INSERT INTO audit_records (kind, detail) SELECT 'probe', %s FROM generate_series(1, 100)"
    async with connection.transaction(force_rollback=True):
        await connection.execute(query, (_encode({"padding": "." * 1000}),))


async def latest_detail(connection: Connection, kind: str, containing: str = "") -> Json:
    """The detail of the latest record of this kind that holds that text, or None."""
    query = "SELECT detail FROM audit_records WHERE kind = %s AND strpos(detail, %s) > 0 ORDER BY id DESC LIMIT 1"
    row = await one(connection, query, (kind, containing))
    return row and json.loads(row["detail"])


def columns(record: Record) -> dict[str, str | None]:
    detail = _encode(record.detail)
    if _MANY_DIGITS.search(detail):
        detail = _encode(json.loads(detail, parse_int=_portable_integer))
    return {**vars(record), "detail": detail}


def _portable_integer(literal: str) -> int | str:
    """One past 2^53 is recorded as text, so that any implementation of RFC 8785 can check the trail."""
    return number if abs(number := int(literal)) < 2**53 else literal


def as_json(row: Row) -> dict[str, Json]:
    """The members that a seal covers: every column, so that none can be changed to hide a record from a search."""
    try:
        detail = parse(row["detail"], max_depth=DEEPEST_DETAIL, large_integers=False)
    except NotStrict:
        # As text it can still be sealed and checked, so one odd or altered record stops neither.
        detail = row["detail"]
    names = ("kind", "actor", "agent", "conversation", "tool", "verdict")
    return {"id": row["id"], "at": timestamp(row["at"]), **{name: row[name] for name in names}, "detail": detail}


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
