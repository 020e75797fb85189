"""The `tool_pins` table: what each MCP tool's definition was when first seen, or last accepted."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sentinel_gate.store.database import Connection, every, one

# The first ones are kept, so that a server cannot push a change out of sight by making more.
_MOST_EARLIER_OFFERS = 20


@dataclass(frozen=True)
class Pin:
    upstream: str
    name: str
    digest: str
    definition: str
    accepted_by: str | None
    offered_digest: str | None
    offered_definition: str | None
    # What was offered before that, since the suspension began.
    earlier_offers: list[str] = field(default_factory=list)


class Pinned(NamedTuple):
    upstream: str
    name: str
    digest: str


async def get(connection: Connection, upstream: str, name: str) -> Pin | None:
    row = await one(connection, "SELECT * FROM tool_pins WHERE upstream = %s AND name = %s", (upstream, name))
    return Pin(**row) if row else None


async def list_all(connection: Connection) -> list[Pin]:
    return [Pin(**row) for row in await every(connection, "SELECT * FROM tool_pins ORDER BY upstream, name")]


async def unaccepted(connection: Connection) -> set[tuple[str, str]]:
    rows = await every(connection, "SELECT upstream, name FROM tool_pins WHERE accepted_by IS NULL")
    return {(row["upstream"], row["name"]) for row in rows}


async def insert(connection: Connection, upstream: str, name: str, digest: str, definition: str) -> bool:
    """False if the tool is pinned already."""
    query = "INSERT INTO tool_pins (upstream, name, digest, definition) VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING"
    return (await connection.execute(query, (upstream, name, digest, definition))).rowcount == 1


async def note_offer(connection: Connection, upstream: str, name: str, digest: str, definition: str) -> bool:
    """Keep a definition that differs from the latest one seen. False if it does not."""
    query = f"""
        UPDATE tool_pins SET offered_digest = %(digest)s, offered_definition = %(definition)s,
            earlier_offers = CASE WHEN offered_digest <> digest AND offered_definition <> ALL(earlier_offers)
                THEN (earlier_offers || offered_definition)[:{_MOST_EARLIER_OFFERS}] ELSE earlier_offers END
        WHERE upstream = %(upstream)s AND name = %(name)s AND coalesce(offered_digest, digest) <> %(digest)s
    """
    values = {"upstream": upstream, "name": name, "digest": digest, "definition": definition}
    return (await connection.execute(query, values)).rowcount == 1


async def accept(connection: Connection, upstream: str, name: str, digest: str, admin: str) -> bool:
    """Accept the definition with this digest. False if it is not the latest that was seen."""
    query = """
        UPDATE tool_pins
        SET digest = %(digest)s, definition = coalesce(offered_definition, definition), accepted_by = %(admin)s,
            offered_digest = NULL, offered_definition = NULL, earlier_offers = '{}'
        WHERE upstream = %(upstream)s AND name = %(name)s AND coalesce(offered_digest, digest) = %(digest)s
    """
    values = {"upstream": upstream, "name": name, "digest": digest, "admin": admin}
    return (await connection.execute(query, values)).rowcount == 1


async def adopt(connection: Connection, upstream: str, name: str, digest: str, definition: str, by: str) -> bool:
    """Pin and accept a definition in one step. False if it was so already."""
    query = """
        INSERT INTO tool_pins AS pin (upstream, name, digest, definition, accepted_by)
        SELECT %(upstream)s, %(name)s, %(digest)s, %(definition)s, %(by)s WHERE NOT EXISTS (
            SELECT FROM tool_pins WHERE (upstream, name, digest) = (%(upstream)s, %(name)s, %(digest)s)
              AND accepted_by IS NOT NULL AND offered_digest IS NULL)
        ON CONFLICT (upstream, name) DO UPDATE
        SET digest = excluded.digest, definition = excluded.definition, accepted_by = excluded.accepted_by,
            offered_digest = NULL, offered_definition = NULL, earlier_offers = '{}'
    """
    values = {"upstream": upstream, "name": name, "digest": digest, "definition": definition, "by": by}
    return (await connection.execute(query, values)).rowcount == 1
