"""The deployment's copy of the advisories, and how fresh it is."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sentinel_gate.store.database import Connection, every, only

# An id, when it was modified, its packages, and what it says of each.
Incoming = tuple[str, str, list[str], list[str]]

_RETRY_AFTER = timedelta(minutes=5)


@dataclass(frozen=True)
class Source:
    ecosystem: str
    generation: int
    source: str | None
    records: int
    newest: str | None
    synced_at: datetime | None
    pulled_at: datetime | None
    attempted_at: datetime | None
    problem: str | None


@dataclass(frozen=True)
class Package:
    id: int
    name: str
    version: str


async def sources(connection: Connection, lock: str = "") -> dict[str, Source]:
    rows = await every(connection, f"SELECT * FROM advisory_sources ORDER BY ecosystem {lock}")
    return {row["ecosystem"]: Source(**row) for row in rows}


async def add_sources(connection: Connection, ecosystems: Iterable[str]) -> None:
    """Every deployment has PyPI and npm. Another ecosystem is added when it is first needed."""
    query = "INSERT INTO advisory_sources (ecosystem) SELECT unnest(%s::text[]) ON CONFLICT DO NOTHING"
    await connection.execute(query, (sorted(map(str, ecosystems)),))


async def hold_still(connection: Connection) -> dict[str, Source]:
    """No sync commits until this transaction ends."""
    return await sources(connection, "FOR SHARE")


async def lock_for_sync(connection: Connection) -> dict[str, Source]:
    """No score is stored until this transaction ends, so none can miss both the old advisories' and the new ones."""
    return await sources(connection, "FOR UPDATE")


async def look_up(connection: Connection, ecosystem: str, names: Iterable[str]) -> dict[str, list[str]]:
    """What the records say of each of these packages, as JSON."""
    rows = await every(
        connection,
        """
        SELECT name, bodies[array_position(packages, name)] AS body
        FROM unnest(%s::text[]) name JOIN advisories ON packages @> ARRAY[name]
        WHERE ecosystem = %s ORDER BY name, id
        """,
        (sorted(set(names)), ecosystem),
    )
    found = defaultdict(list)
    for row in rows:
        found[row["name"]].append(row["body"])
    return dict(found)


async def modified_since(connection: Connection, ecosystem: str, moment: str) -> dict[str, str]:
    query = "SELECT id, modified FROM advisories WHERE ecosystem = %s AND modified >= %s"
    return {row["id"]: row["modified"] for row in await every(connection, query, (ecosystem, moment))}


async def receive(connection: Connection, records: Iterable[Incoming]) -> int:
    """Into a table of this connection's own. The functions below work on it until the transaction ends."""
    await connection.execute(
        'CREATE TEMPORARY TABLE incoming (id text, modified text COLLATE "C", packages text[], bodies text[])'
        " ON COMMIT DROP"
    )
    count = 0
    async with connection.cursor().copy("COPY incoming FROM STDIN") as copy:
        for record in records:
            await copy.write_row(record)
            count += 1
    await connection.execute("ANALYZE incoming")
    return count


async def keep_only_news(connection: Connection, ecosystem: str, now: str) -> None:
    """Drop what is stored already, and what is older than that, unless that claims to be from the future."""
    await connection.execute(
        """
        DELETE FROM incoming i USING advisories a
        WHERE a.ecosystem = %s AND a.id = i.id
            AND ((i.modified, i.bodies) = (a.modified, a.bodies) OR (i.modified < a.modified AND a.modified <= %s))
        """,
        (ecosystem, now),
    )


async def packages_in_question(connection: Connection, ecosystem: str) -> list[Package]:
    """Those in any snapshot that an incoming record names, or that the record it replaces did."""
    query = """
        SELECT id, name, version FROM registry_packages WHERE ecosystem = %(ecosystem)s AND name IN (
            SELECT unnest(i.packages || a.packages)
            FROM incoming i LEFT JOIN advisories a ON a.ecosystem = %(ecosystem)s AND a.id = i.id
        )
    """
    return [Package(**row) for row in await every(connection, query, {"ecosystem": ecosystem})]


async def all_packages(connection: Connection, ecosystem: str) -> list[int]:
    rows = await every(connection, "SELECT id FROM registry_packages WHERE ecosystem = %s", (ecosystem,))
    return [row["id"] for row in rows]


async def apply(connection: Connection, ecosystem: str) -> int:
    """The number of records that were added or changed."""
    done = await connection.execute(
        """
        INSERT INTO advisories SELECT DISTINCT ON (id) %s, * FROM incoming ORDER BY id, modified DESC
        ON CONFLICT (ecosystem, id)
            DO UPDATE SET modified = excluded.modified, packages = excluded.packages, bodies = excluded.bodies
        """,
        (ecosystem,),
    )
    return done.rowcount


async def note_sync(
    connection: Connection,
    ecosystem: str,
    source: str,
    *,
    changed: bool,
    pulled_at: datetime | None,
    problem: str | None,
) -> Source:
    if changed:
        await connection.execute(
            """
            UPDATE advisory_sources s SET generation = generation + 1, (records, newest) = (
                SELECT count(*) FILTER (WHERE packages <> '{}'), max(modified)
                FROM advisories WHERE ecosystem = s.ecosystem
            )
            WHERE ecosystem = %s
            """,
            (ecosystem,),
        )
    query = """
        UPDATE advisory_sources
        SET source = %s, synced_at = now(), attempted_at = now(), pulled_at = coalesce(%s, pulled_at), problem = %s
        WHERE ecosystem = %s RETURNING *
    """
    return Source(**await only(connection, query, (source, pulled_at, problem, ecosystem)))


async def note_failure(connection: Connection, ecosystem: str, problem: str) -> Source:
    query = "UPDATE advisory_sources SET attempted_at = now(), problem = %s WHERE ecosystem = %s RETURNING *"
    return Source(**await only(connection, query, (problem, ecosystem)))


async def claim_due(connection: Connection, interval: timedelta, among: Sequence[str] | None = None) -> list[str]:
    """The ecosystems that the caller should sync now: `among` those given, or else those that some snapshot uses."""
    query = """
        UPDATE advisory_sources SET attempted_at = now() WHERE ecosystem IN (
            SELECT ecosystem FROM advisory_sources s
            WHERE coalesce(
                    ecosystem = ANY(%(among)s), EXISTS (SELECT FROM registry_packages WHERE ecosystem = s.ecosystem)
                )
                AND coalesce(attempted_at, '-infinity')
                    < now() - CASE WHEN synced_at >= attempted_at THEN %(interval)s ELSE %(retry)s END
            FOR UPDATE SKIP LOCKED
        )
        RETURNING ecosystem
    """
    parameters = {"among": among and list(among), "interval": interval, "retry": min(interval, _RETRY_AFTER)}
    return [row["ecosystem"] for row in await every(connection, query, parameters)]
