"""After a restore, ends what the lost time may have used up or taken back. Nobody can tell which, so: all of it."""

from dataclasses import dataclass

from sentinel_gate.kernel.events import Message, Provenance
from sentinel_gate.store import approvals, events, grants
from sentinel_gate.store.database import Connection, Row, every, only
from sentinel_gate.store.keyring import Keyring

_PAGE = 1000
# Untrusted, private and beyond any detector: the worst that a conversation could have read in the lost time.
_LOST_CONTENT = Message(
    Provenance.UNTRUSTED_CONTEXT, "", private=True, opaque=True, source="whatever came after the restored backup"
)
_REVOKE_KEYS = """
    WITH ended AS (
        UPDATE api_keys SET revoked_at = now() WHERE revoked_at IS NULL AND (%(all)s OR id = ANY(%(ids)s)) RETURNING *)
    INSERT INTO audit_records (kind, detail)
    SELECT 'key.revoked', json_build_object('id', id, 'name', name, 'role', role, 'cause', 'restore') FROM ended
"""


@dataclass(frozen=True)
class Rewound:
    approvals: int = 0
    grants: int = 0
    conversations: int = 0
    sessions: int = 0


async def rewind(connection: Connection, keyring: Keyring) -> Rewound:
    await connection.execute("DELETE FROM proxy_holds; DELETE FROM console_links; DELETE FROM oauth_values")
    return Rewound(
        approvals=await approvals.end_open(connection, "restore"),
        grants=await grants.end_open(connection, "restore"),
        conversations=await _doubt_conversations(connection, keyring),
        sessions=(await connection.execute("DELETE FROM console_sessions")).rowcount,
    )


async def end_keys(connection: Connection, later: list[Row], *, every_key: bool) -> int:
    """Revoke or shorten each key as the `later` rows of api_keys have it. Gives the number revoked."""
    await connection.execute(
        "UPDATE api_keys k SET expires_at = least(k.expires_at, later.expires_at)"
        " FROM unnest(%s::text[], %s::timestamptz[]) later (id, expires_at) WHERE k.id = later.id",
        ([row["id"] for row in later], [row["expires_at"] for row in later]),
    )
    revoked = [row["id"] for row in later if row["revoked_at"]]
    return (await connection.execute(_REVOKE_KEYS, {"all": every_key, "ids": revoked})).rowcount


async def count_webhooks(connection: Connection) -> int:
    return int((await only(connection, "SELECT count(*) FROM webhooks"))["count"])


async def _doubt_conversations(connection: Connection, keyring: Keyring) -> int:
    """Their `active_at` stays, so that a restore keeps no content for longer."""
    advance = """
        UPDATE conversations SET events = events + 1, tainted = true, private = true WHERE id IN (
            SELECT id FROM conversations WHERE NOT expired AND id > %s ORDER BY id LIMIT %s)
        RETURNING id, events
    """
    count, last = 0, ""
    ordered = f"WITH advanced AS ({advance}) SELECT * FROM advanced ORDER BY id"
    while rows := await every(connection, ordered, (last, _PAGE)):
        ids, seqs = [row["id"] for row in rows], [row["events"] for row in rows]
        sealed = [events.encrypt(keyring, id, seq, _LOST_CONTENT) for id, seq in zip(ids, seqs, strict=True)]
        await connection.execute(
            "INSERT INTO events (conversation, seq, sealed, scan)"
            " SELECT *, 'incomplete' FROM unnest(%s::text[], %s::integer[], %s::bytea[])",
            (ids, seqs, sealed),
        )
        count, last = count + len(rows), ids[-1]
    return count
