"""Applies the numbered files in `migrations/`, each once, in order. A released migration is never edited."""

from collections.abc import Collection
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import psycopg

from sentinel_gate.errors import SentinelError
from sentinel_gate.store.database import LOCKS, Connection, every, one

_MIGRATION_LOCK = 1
OLDEST_SERVER = 150_000
OWN_PLACE = "Give Sentinel a database of its own, or a schema of its own that is first in its role's search_path."
_BOOKKEEPING = """
    SELECT pg_namespace.nspname = current_schema() AS here, ARRAY['number integer', 'at timestamp with time zone']
        <@ ARRAY(SELECT attname || ' ' || atttypid::regtype FROM pg_attribute WHERE attrelid = c.oid) AS ours
    FROM pg_class c JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE c.oid = to_regclass('migrations')
"""


class Clash(SentinelError):
    def __init__(self, table: str) -> None:
        self.cause = f"this database has a table '{table}' that is not Sentinel's, and Sentinel needs that name"
        super().__init__(f"{self.cause}. {OWN_PLACE}")


def migrations() -> list[tuple[int, str]]:
    found = files(__package__).joinpath("migrations").iterdir()
    return sorted((int(file.name[:4]), file.read_text("utf-8")) for file in found if file.name.endswith(".sql"))


async def applied(connection: Connection) -> list[int]:
    """Empty for a database that Sentinel has never used."""
    table = await one(connection, _BOOKKEEPING)
    # Another application's, further along the search path, is not in the way.
    if table is None or not (table["ours"] or table["here"]):
        return []
    if not table["ours"]:
        raise Clash("migrations")
    return [row["number"] for row in await every(connection, "SELECT number FROM migrations ORDER BY number")]


def lacking(done: Collection[int]) -> list[int]:
    """The migrations that are still to come. Refuses what a later release has made."""
    known = [number for number, _ in migrations()]
    if unknown := set(done) - set(known):
        raise SentinelError(
            f"the database is at migration {max(unknown)}, which is newer than this Sentinel: upgrade it"
        )
    return [number for number in known if number not in done]


async def migrate(connection: Connection, just: Collection[int] | None = None) -> None:
    """With `just`, make the tables as they were when only those migrations had been applied."""
    if connection.info.server_version < OLDEST_SERVER:
        raise SentinelError("Sentinel needs PostgreSQL 15 or later")
    try:
        async with connection.transaction():
            await _migrate(connection, just)
            await _migrate_job_queue(connection, _job_queue_sql())
    except psycopg.Error as error:
        advice = f". {OWN_PLACE}" if isinstance(error, psycopg.errors.DuplicateTable) else ""
        raise SentinelError(f"could not migrate the database, which is unchanged: {error}{advice}") from None


async def _migrate(connection: Connection, just: Collection[int] | None) -> None:
    await connection.execute("SELECT pg_advisory_xact_lock(%s, %s)", (LOCKS, _MIGRATION_LOCK))
    if not (done := await applied(connection)):
        await connection.execute("CREATE TABLE migrations (number integer PRIMARY KEY, at timestamptz DEFAULT now())")
    wanted = lacking(done)
    for number, statements in migrations():
        if number in wanted and (just is None or number in just):
            await connection.execute(statements.encode())
            await connection.execute("INSERT INTO migrations (number) VALUES (%s)", (number,))


def _job_queue_sql() -> Path:
    # Found, not imported: only a worker needs the library itself.
    spec = find_spec("procrastinate")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).with_name("sql")


async def _migrate_job_queue(connection: Connection, folder: Path) -> None:
    """A new database gets the library's whole schema; an existing one, the library's migrations that it lacks."""
    done = {row["name"] for row in await every(connection, "SELECT name FROM job_queue_migrations")}
    missing = sorted(file for file in (folder / "migrations").glob("*.sql") if file.name not in done)
    for file in missing if done else [folder / "schema.sql"]:
        await connection.execute(file.read_bytes())
    if missing:
        names = [file.name for file in missing]
        await connection.execute("INSERT INTO job_queue_migrations SELECT unnest(%s::text[])", (names,))
