"""What replay reads, beside events. Nothing here writes."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, fields
from datetime import datetime
from enum import StrEnum

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.store import audit
from sentinel_gate.store.conversations import ConversationRow
from sentinel_gate.store.database import Connection, every, one, only

_PAGE = 200
_COLUMNS = ", ".join(field.name for field in fields(ConversationRow))
_SELECTED = """
    (%(agent)s::text IS NULL OR agent = %(agent)s) AND (%(conversation)s::text IS NULL OR id = %(conversation)s)
    AND (%(since)s::timestamptz IS NULL OR active_at >= %(since)s)
    AND (%(among)s::text[] IS NULL OR id = ANY(%(among)s))
    AND (NOT %(with_rejection)s OR id IN (SELECT conversation FROM approvals WHERE state = 'rejected'))
"""


@dataclass(frozen=True)
class Selection:
    agent: str | None = None
    conversation: str | None = None
    # Conversations that were active at or after this time. Each is replayed whole.
    since: datetime | None = None
    # The ids of the conversations.
    among: list[str] | None = None
    with_rejection: bool = False


class Answer(StrEnum):
    """What a person said to a hold."""

    APPROVED = "approved"
    # Approved by the conversation's end user.
    CONFIRMED = "confirmed"
    REJECTED = "rejected"


async def begin_reading(connection: Connection) -> bool:
    """Have the database itself refuse any write on this connection. False if no gate has used the database."""
    await connection.execute("SET default_transaction_read_only = on")
    migrated = (await only(connection, "SELECT to_regclass('deployment') AS found"))["found"] is not None
    return migrated and await one(connection, "SELECT FROM deployment") is not None


async def count_expired(connection: Connection, selection: Selection) -> int:
    query = f"SELECT count(*) FROM conversations WHERE expired AND {_SELECTED}"
    return int((await only(connection, query, vars(selection)))["count"])


async def with_content(connection: Connection, selection: Selection) -> AsyncIterator[ConversationRow]:
    """Oldest first, a page at a time. Those opened from now on are left out, or a busy gate would never let it end."""
    query = f"""
        SELECT {_COLUMNS} FROM conversations
        WHERE NOT expired AND {_SELECTED} AND created_at <= %(began)s
          AND created_at >= %(at)s::timestamptz AND (created_at > %(at)s::timestamptz OR id > %(id)s)
        ORDER BY created_at, id LIMIT {_PAGE}
    """
    began = (await only(connection, "SELECT now()"))["now"]
    values = {**vars(selection), "began": began, "at": "-infinity", "id": ""}
    while rows := await every(connection, query, values):
        for row in rows:
            yield ConversationRow(**row)
        values |= {"at": rows[-1]["created_at"], "id": rows[-1]["id"]}


async def approvals_by_call(connection: Connection, conversation: str) -> dict[str, str]:
    query = "SELECT id, approval FROM calls WHERE conversation = %s AND approval IS NOT NULL"
    return {row["id"]: row["approval"] for row in await every(connection, query, (conversation,))}


async def answers(connection: Connection, conversation: str) -> dict[str, Answer]:
    """By approval. One that nobody decided is left out."""
    query = """
        SELECT id, CASE WHEN state = 'rejected' THEN 'rejected' WHEN by_end_user THEN 'confirmed' ELSE 'approved' END
        FROM approvals WHERE conversation = %s AND (state = 'rejected' OR cardinality(approved_by) >= required)
    """
    return {row["id"]: Answer(row["case"]) for row in await every(connection, query, (conversation,))}


async def clearings(connection: Connection, conversation: str) -> dict[int, datetime]:
    """When an approver cleared the flag of each event."""
    query = "SELECT * FROM audit_records WHERE conversation = %s AND kind = 'flag.cleared'"
    rows = await every(connection, query, (conversation,))
    return {seq: row["at"] for row in rows for seq in audit.as_json(row)["detail"]["events"]}


async def granted_at(connection: Connection, subjects: list[bytes], conversation: str, at: datetime) -> set[bytes]:
    """The subjects that had a grant in force at that time, whatever has become of it since."""
    query = """
        SELECT subject FROM grants
        WHERE subject = ANY(%(subjects)s) AND (conversation IS NULL OR conversation = %(conversation)s)
          AND created_at <= %(at)s AND %(at)s < least(expires_at, revoked_at)
    """
    rows = await every(connection, query, {"subjects": subjects, "conversation": conversation, "at": at})
    return {row["subject"] for row in rows}


async def decision(connection: Connection, conversation: str, call: str, after: int) -> dict[str, Json] | None:
    """The audit record of a call's verdict. `after` is an earlier record's id, so that the trail is read only once."""
    query = """
        SELECT * FROM audit_records
        WHERE conversation = %s AND id > %s AND kind = 'call.decided' AND strpos(detail, %s) > 0 ORDER BY id LIMIT 1
    """
    while row := await one(connection, query, (conversation, after, call)):
        record = audit.as_json(row)
        # A model can quote a call's id in the arguments of another.
        if isinstance(record["detail"], dict) and record["detail"].get("call") == call:
            return record
        after = row["id"]
    return None
