"""Writes the database as it was at one moment. It changes nothing, and servers go on meanwhile."""

from collections.abc import AsyncIterator
from typing import BinaryIO

from psycopg import sql

from sentinel_gate import __version__
from sentinel_gate.errors import SentinelError
from sentinel_gate.maintenance import schema
from sentinel_gate.maintenance.archive import Manifest, Writer
from sentinel_gate.store import migrate, presence
from sentinel_gate.store.audit import timestamp
from sentinel_gate.store.database import Connection, one, only
from sentinel_gate.store.keyring import open_keyring

# Forms that any server reads back alike, and no limit of the database's on how long it all takes.
PORTABLE_AND_PATIENT = """
    SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 3;
    SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0
"""


async def back_up(connection: Connection, out: BinaryIO, *, with_secret_key: bool) -> Manifest:
    """The database is not migrated first, so that a newer release can make the backup that precedes its upgrade."""
    if not await migrate.applied(connection) or await one(connection, "SELECT FROM deployment") is None:
        raise SentinelError("no server has used this database, so there is nothing to back up")
    keyring = await open_keyring(connection)
    await connection.execute(PORTABLE_AND_PATIENT)
    async with connection.transaction():
        await connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        migrate.lacking(migrations := await migrate.applied(connection))
        tables = await schema.tables(connection)
        await connection.execute(sql.SQL("LOCK {} IN ACCESS SHARE MODE").format(schema.listed(tables)))
        deployment = await only(connection, "SELECT id::text, now() FROM deployment")
        manifest = Manifest(
            sentinel_version=__version__,
            made_at=timestamp(deployment["now"]),
            deployment=deployment["id"],
            public_key=keyring.public_key,
            migrations=migrations,
            in_use=await presence.count_others(connection) > 0,
            sequences=await schema.sequences(connection),
        )
        with Writer(out) as writer:
            for name, columns in tables.items():
                manifest.tables[name] = await writer.add_table(name, columns, _rows(connection, name, columns))
            writer.finish(manifest, keyring, with_secret_key=with_secret_key)
    return manifest


async def _rows(connection: Connection, table: str, columns: list[str]) -> AsyncIterator[bytes]:
    query = sql.SQL("COPY (SELECT {} FROM {}) TO STDOUT").format(schema.listed(columns), sql.Identifier(table))
    async with connection.cursor() as cursor, cursor.copy(query) as copy:
        async for row in copy:
            yield bytes(row)
