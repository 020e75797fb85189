"""Which of a database's objects are Sentinel's. It may share its schema with another application."""

import re
from collections.abc import Iterable
from graphlib import TopologicalSorter

from psycopg import sql

from sentinel_gate.store.database import Connection, every
from sentinel_gate.store.migrate import migrations

_CREATED = re.compile(r"CREATE (?:OR REPLACE |UNLOGGED )?(?:TABLE|FUNCTION|PROCEDURE|TYPE|VIEW|SEQUENCE) (\w+)")
# Migrating fills these.
_BOOKKEEPING = ("migrations", "job_queue_migrations")
_HERE = "(SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
_TABLES = f"""
    SELECT relname AS name,
        ARRAY(SELECT attname::text FROM pg_attribute
              WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
              ORDER BY attnum) AS columns,
        ARRAY(SELECT relname::text FROM pg_constraint JOIN pg_class parent ON parent.oid = confrelid
              WHERE conrelid = c.oid AND confrelid <> c.oid) AS parents
    FROM pg_class c WHERE relnamespace = {_HERE} AND relkind IN ('r', 'p') AND relname ~ %s ORDER BY relname
"""
_SEQUENCES = f"""
    SELECT relname AS name, pg_sequence_last_value(c.oid) AS value FROM pg_class c
    WHERE relnamespace = {_HERE} AND relkind = 'S' AND (relname ~ %(ours)s OR EXISTS (
        SELECT FROM pg_depend JOIN pg_class owner ON owner.oid = refobjid
        WHERE classid = 'pg_class'::regclass AND objid = c.oid AND owner.relname ~ %(ours)s))
"""
# In the order in which they can be dropped. Tables go without CASCADE, which would take others' views with them.
_DROPS = (
    ("ROUTINE {} CASCADE", f"SELECT oid::regprocedure FROM pg_proc WHERE pronamespace = {_HERE} AND proname ~ %s"),
    *(
        (
            f"{kind} {{}}",
            f"SELECT oid::regclass FROM pg_class WHERE relnamespace = {_HERE} AND {which} AND relname ~ %s",
        )
        for kind, which in (
            ("VIEW", "relkind = 'v'"),
            ("TABLE", "relkind IN ('r', 'p')"),
            ("SEQUENCE", "relkind = 'S'"),
        )
    ),
    ("TYPE {}", f"SELECT oid::regtype FROM pg_type WHERE typnamespace = {_HERE} AND typname ~ %s"),
)


async def tables(connection: Connection) -> dict[str, list[str]]:
    """Those that hold data, with the columns that can be written. Each comes after those that it refers to."""
    rows = {row["name"]: row for row in await every(connection, _TABLES, (ours(),))}
    order = TopologicalSorter({name: row["parents"] for name, row in rows.items()}).static_order()
    return {name: rows[name]["columns"] for name in order if name in rows and name not in _BOOKKEEPING}


async def sequences(connection: Connection) -> dict[str, int]:
    """The last value of each that has given one."""
    rows = await every(connection, _SEQUENCES, {"ours": ours()})
    return {row["name"]: row["value"] for row in rows if row["value"] is not None}


async def drop(connection: Connection) -> None:
    for statement, listing in _DROPS:
        if rows := await every(connection, f"SELECT name::text FROM ({listing}) found (name)", (ours(),)):
            # PostgreSQL has quoted these names itself.
            await connection.execute(f"DROP {statement.format(', '.join(row['name'] for row in rows))}".encode())


def listed(names: Iterable[str]) -> sql.Composable:
    return sql.SQL(", ").join(map(sql.Identifier, names))


def ours() -> str:
    """A pattern that their names match."""
    names = {name for _, statements in migrations() for name in _CREATED.findall(statements)}
    return f"^({'|'.join(sorted({*names, *_BOOKKEEPING}))}|procrastinate_.*)$"
