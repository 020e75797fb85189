"""Verifications of the audit trail that run in the background."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sentinel_gate.store.database import Connection, new_id, one

State = Literal["running", "intact", "broken", "failed"]

_KEPT = 100


@dataclass(frozen=True)
class Verification:
    id: str
    # `failed`: it could not be carried out, which says nothing of the trail.
    state: State
    started_by: str
    started_at: datetime
    finished_at: datetime | None
    checked: int
    total: int
    first_bad_record: int | None
    cause: str | None


_COLUMNS = "id, state, started_by, started_at, finished_at, checked, total, first_bad_record, cause"


async def begin(connection: Connection, person: str) -> Verification | None:
    """None if one is under way."""
    await _give_up_abandoned(connection)
    await connection.execute(
        "DELETE FROM audit_verifications WHERE id IN"
        " (SELECT id FROM audit_verifications ORDER BY started_at DESC OFFSET %s)",
        (_KEPT - 1,),
    )
    query = f"""
        INSERT INTO audit_verifications (id, started_by, total) SELECT %s, %s, coalesce(max(seq), 0) FROM audit_seals
        ON CONFLICT DO NOTHING RETURNING {_COLUMNS}
    """
    row = await one(connection, query, (new_id("ver"), person))
    return Verification(**row) if row else None


async def latest(connection: Connection) -> Verification | None:
    await _give_up_abandoned(connection)
    row = await one(connection, f"SELECT {_COLUMNS} FROM audit_verifications ORDER BY started_at DESC LIMIT 1")
    return Verification(**row) if row else None


async def note_progress(connection: Connection, id: str, checked: int) -> None:
    await connection.execute(
        "UPDATE audit_verifications SET seen_at = now(), checked = %(checked)s, total = greatest(total, %(checked)s)"
        " WHERE id = %(id)s AND state = 'running'",
        {"id": id, "checked": checked},
    )


async def end(
    connection: Connection, id: str, state: State, first_bad_record: int | None = None, cause: str | None = None
) -> None:
    await connection.execute(
        "UPDATE audit_verifications SET state = %s, finished_at = now(), first_bad_record = %s, cause = %s"
        " WHERE id = %s AND state IN ('running', 'failed')",
        (state, first_bad_record, cause, id),
    )


async def _give_up_abandoned(connection: Connection) -> None:
    await connection.execute(
        "UPDATE audit_verifications SET state = 'failed', finished_at = now(), cause = 'its server stopped'"
        " WHERE state = 'running' AND seen_at < now() - interval '1 minute'"
    )
