"""The model proxy's tables: what each conversation has read and written, and replies that wait for an approval."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sentinel_gate.store.database import Connection, Database, Row


@dataclass(frozen=True)
class Mark:
    fingerprint: bytes
    owner: bytes | None = None
    place: bytes | None = None
    call: str | None = None
    tool: str | None = None
    withheld: bool = False


@dataclass(frozen=True)
class Reply:
    fingerprint: bytes
    owner: bytes
    system: bytes
    continued_by: bytes | None = None
    sealed: bytes | None = None


@dataclass(frozen=True)
class Kept:
    conversation: str
    sealed: bytes | None


_MARK = "fingerprint, owner, place, call, tool, withheld"
# A conversation without content has nothing for a row to hang on, and nothing worth remembering.
_WITH_CONTENT = "events WHERE conversation = %(conversation)s AND seq = 1"
# A claim only chooses among conversations that have read the same, so it need not wait for the disk.
_UNHURRIED = "set_config('synchronous_commit', 'off', true)"


class ProxyStore:
    """All that the model proxy asks of the database. Each statement commits by itself."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def marks(self, conversation: str, fingerprints: Iterable[bytes]) -> dict[bytes, Mark]:
        query = f"SELECT {_MARK} FROM proxy_marks WHERE conversation = %s AND fingerprint = ANY(%s)"
        return {row["fingerprint"]: Mark(**row) for row in await self._rows(query, (conversation, list(fingerprints)))}

    async def has_marks(self, conversation: str) -> bool:
        """Whether any request for this conversation has been through the proxy."""
        return await self._row("SELECT 1 FROM proxy_marks WHERE conversation = %s LIMIT 1", (conversation,)) is not None

    async def withheld(self, conversation: str) -> dict[bytes, Mark]:
        query = f"SELECT {_MARK} FROM proxy_marks WHERE conversation = %s AND withheld"
        return {row["fingerprint"]: Mark(**row) for row in await self._rows(query, (conversation,))}

    async def only_holder(self, owner: bytes, fingerprints: Sequence[bytes]) -> str | None:
        """The conversation of the first of these marks that exactly one of the owner's conversations has."""
        query = """
            SELECT min(conversation) AS conversation
            FROM unnest(%s::bytea[]) WITH ORDINALITY wanted (fingerprint, rank), LATERAL (
                SELECT conversation FROM proxy_marks WHERE fingerprint = wanted.fingerprint AND owner = %s LIMIT 2
            ) holders
            GROUP BY rank HAVING count(*) = 1 ORDER BY rank LIMIT 1
        """
        row = await self._row(query, (list(fingerprints), owner))
        return row["conversation"] if row else None

    async def remember(self, conversation: str, new: Sequence[Mark], replies: Sequence[Reply]) -> None:
        """In one statement: a reply stands for all the history before it, so it is never there without those marks."""
        # In one order, so that two requests that bring the same marks cannot deadlock.
        marked = [mark for _, mark in sorted({mark.fingerprint: mark for mark in new}.items())]
        replied = [reply for _, reply in sorted({reply.fingerprint: reply for reply in replies}.items())]
        query = f"""
            WITH marked AS (
                INSERT INTO proxy_marks (conversation, {_MARK})
                SELECT conversation, given.* FROM unnest(
                    %(fingerprint)s::bytea[], %(owner)s::bytea[], %(place)s::bytea[], %(call)s::text[],
                    %(tool)s::text[], %(withheld)s::boolean[]) given, {_WITH_CONTENT}
                ON CONFLICT (conversation, fingerprint) DO UPDATE
                SET place = excluded.place, call = excluded.call, tool = excluded.tool, withheld = excluded.withheld
            )
            INSERT INTO proxy_replies (conversation, fingerprint, owner, system, continued_by, sealed)
            SELECT conversation, given.* FROM unnest(
                %(reply_fingerprint)s::bytea[], %(reply_owner)s::bytea[], %(reply_system)s::bytea[],
                %(reply_continued_by)s::bytea[], %(reply_sealed)s::bytea[]) given, {_WITH_CONTENT}
            ON CONFLICT (conversation, fingerprint) DO UPDATE SET sealed = excluded.sealed
        """
        columns = {name: [getattr(mark, name) for mark in marked] for name in Mark.__annotations__}
        columns |= {f"reply_{name}": [getattr(reply, name) for reply in replied] for name in Reply.__annotations__}
        await self._rows(query, {"conversation": conversation, **columns})

    async def reply_in(self, conversation: str, fingerprint: bytes) -> Kept | None:
        query = "SELECT conversation, sealed FROM proxy_replies WHERE conversation = %s AND fingerprint = %s"
        row = await self._row(query, (conversation, fingerprint))
        return Kept(**row) if row else None

    async def claim_reply(self, wanted: Reply) -> Kept | None:
        """The conversation that the request `wanted.continued_by` continues, or None where that cannot be told.

        Conversations that opened alike may have been answered alike. Each is continued once, so they stay apart.
        """
        same = "fingerprint = %(fingerprint)s AND owner = %(owner)s"
        claim = f"""
            UPDATE proxy_replies SET continued_by = %(continued_by)s WHERE {same} AND conversation = (
                SELECT conversation FROM proxy_replies WHERE {same} AND system = %(system)s AND continued_by IS NULL
                ORDER BY number DESC LIMIT 1 FOR UPDATE SKIP LOCKED)
            RETURNING conversation, sealed, {_UNHURRIED}
        """
        only_one = f"""
            UPDATE proxy_replies SET continued_by = %(continued_by)s
            WHERE {same} AND (SELECT count(*) FROM (SELECT FROM proxy_replies WHERE {same} LIMIT 2) alike) = 1
            RETURNING conversation, sealed, {_UNHURRIED}
        """
        again = f"""
            SELECT conversation, sealed FROM proxy_replies
            WHERE {same} AND continued_by = %(continued_by)s AND system = %(system)s ORDER BY number DESC LIMIT 1
        """
        for query in (claim, only_one, again):
            if row := await self._row(query, vars(wanted)):
                return Kept(row["conversation"], row["sealed"])
        return None

    async def held(self, request: bytes) -> Kept | None:
        query = "SELECT conversation, sealed FROM proxy_holds WHERE request = %s AND expires_at > now()"
        row = await self._row(query, (request,))
        return Kept(**row) if row else None

    async def hold(self, request: bytes, kept: Kept, until: datetime) -> None:
        query = f"""
            INSERT INTO proxy_holds (request, conversation, sealed, expires_at)
            SELECT %(request)s, conversation, %(sealed)s, %(until)s FROM {_WITH_CONTENT}
            ON CONFLICT (request) DO UPDATE
            SET conversation = excluded.conversation, sealed = excluded.sealed, expires_at = excluded.expires_at
        """
        await self._rows(query, {"request": request, "until": until, **vars(kept)})

    async def drop_hold(self, request: bytes, conversation: str) -> None:
        query = "DELETE FROM proxy_holds WHERE request = %s AND conversation = %s"
        await self._rows(query, (request, conversation))

    async def _rows(self, query: str, parameters: Sequence[object] | Mapping[str, object]) -> list[Row]:
        async with self._database.connection() as connection:
            cursor = await connection.execute(query, parameters)
            return await cursor.fetchall() if cursor.description else []

    async def _row(self, query: str, parameters: Sequence[object] | Mapping[str, object]) -> Row | None:
        return next(iter(await self._rows(query, parameters)), None)


async def drop_expired_holds(connection: Connection) -> None:
    await connection.execute(
        "DELETE FROM proxy_holds WHERE request IN"
        " (SELECT request FROM proxy_holds WHERE expires_at < now() FOR UPDATE SKIP LOCKED)"
    )
