"""Brings all that the retiring secret key encrypted or signed under the new one, while servers run."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from psycopg.errors import LockNotAvailable

from sentinel_gate.audit import seals
from sentinel_gate.registry import signing, sources
from sentinel_gate.store import audit
from sentinel_gate.store.database import Connection, Row, every
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.registry import superseded

_PAGE_ROWS, _PAGE_BYTES = 500, 8_000_000


@dataclass(frozen=True)
class Column:
    table: str
    name: str
    # Columns that are unique together, and have an index.
    key: tuple[str, ...]
    # Given a row, with the column as `value`: what to store in its place, or None where it needs no change.
    renew: Callable[[Keyring, Row], Any]


def _sealed_for(place: Callable[[Row], str]) -> Callable[[Keyring, Row], bytes | None]:
    return lambda keyring, row: keyring.reencrypt(row["value"], place(row))


def _source(keyring: Keyring, row: Row) -> bytes | None:
    return sources.reseal(keyring, row["value"], row["agent"], row["version"])


def _report(keyring: Keyring, row: Row) -> str | None:
    assert keyring.retiring is not None
    former = signing.private_key(keyring.retiring).public_key()
    return signing.countersign(row["value"], former, signing.private_key(keyring))


_BY_ID = _sealed_for(lambda row: row["id"])
COLUMNS = (
    Column("webhooks", "sealed", ("id",), _BY_ID),
    Column("registry_runs", "envelope", ("id",), _report),
    Column("approvals", "sealed", ("id",), _BY_ID),
    Column("oauth_values", "sealed", ("id",), _BY_ID),
    Column("disputes", "sealed", ("id",), _BY_ID),
    Column("conversations", "sealed_user", ("id",), _sealed_for("{0[id]}/user".format)),
    Column("proxy_holds", "sealed", ("request",), _sealed_for(lambda row: f"hold/{row['request'].hex()}")),
    Column("proxy_replies", "sealed", ("conversation", "fingerprint"), _sealed_for("{0[conversation]}/owed".format)),
    Column("registry_versions", "sealed_archive", ("agent", "version"), _source),
    Column("events", "sealed", ("conversation", "seq"), _sealed_for("{0[conversation]}/{0[seq]}".format)),
)


async def reencrypt(connection: Connection, keyring: Keyring) -> int:
    """Then forget the retiring key. Gives the number of values that were changed. It may be cut short and repeated."""
    if keyring.retiring is None:
        return 0
    changed = sum([await _renew_column(connection, keyring, column) for column in COLUMNS])
    done = Keyring(keyring.secret, replace(keyring.inheritance, retiring=None))
    async with connection.transaction():
        await connection.execute("UPDATE deployment SET sealed_inheritance = %s", (done.sealed_inheritance(),))
        detail = {"retired": keyring.retiring.public_key, "values": changed}
        await audit.append(connection, audit.Record("deployment.reencrypted", detail=detail))
    await seals.seal_waiting(connection, keyring)
    return changed


async def _renew_column(connection: Connection, keyring: Keyring, column: Column) -> int:
    changed, last = 0, None
    while rows := await _page(connection, column, last):
        renewed = [{**row, "new": new} for row in rows if (new := column.renew(keyring, row)) is not None]
        while renewed and not await _store(connection, column, renewed):  # noqa: ASYNC110 (no event tells of a row lock)
            await asyncio.sleep(0.2)
        changed, last = changed + len(renewed), rows[-1]
    return changed


async def _page(connection: Connection, column: Column, after: Row | None) -> list[Row]:
    key = ", ".join(column.key)
    query = f"""
        SELECT {key}, value FROM (
            SELECT *, sum(octet_length(value)) OVER (ORDER BY {key}) - octet_length(value) AS before FROM (
                SELECT {key}, {column.name} AS value FROM {column.table}
                WHERE octet_length({column.name}) > 0 {f"AND ({key}) > ({_slots(column)})" if after else ""}
                ORDER BY {key} LIMIT {_PAGE_ROWS}) page
        ) sized WHERE before < {_PAGE_BYTES} ORDER BY {key}
    """
    return await every(connection, query, after)


async def _store(connection: Connection, column: Column, rows: list[Row]) -> bool:
    """False if a server holds one of the rows. A value that has changed since it was read is the new key's already."""
    query = f"""
        UPDATE {column.table} SET {column.name} = %(new)s
        WHERE ({", ".join(column.key)}) = ({_slots(column)}) AND {column.name} = %(value)s
    """
    try:
        async with connection.transaction(), connection.cursor() as cursor:
            # Sooner than PostgreSQL looks for a deadlock, so that it is never the server that gives way.
            await connection.execute("SET LOCAL lock_timeout = '200ms'")
            await superseded.allow_source_change(connection)
            await cursor.executemany(query, rows)
    except LockNotAvailable:
        return False
    return True


def _slots(column: Column) -> str:
    return ", ".join(f"%({name})s" for name in column.key)
