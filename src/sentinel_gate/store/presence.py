"""Who is using the database with the secret key, and how a rotation or a restore keeps them out.

Each such connection holds one shared lock for as long as it lasts, and looks at the deployment only after it has the
lock. So whoever holds that lock exclusively may replace the key or the data, and no request pays for a check.
"""

import asyncio

from psycopg import sql

from sentinel_gate.errors import SentinelError
from sentinel_gate.store.database import LOCKS, SERVER_LOCKS, Connection, connect, only

_PRESENCE_LOCK = 3
_TRIES = 5
_JOIN = f"SELECT pg_advisory_lock_shared({LOCKS}, {_PRESENCE_LOCK})"
_HOLDERS = """
    SELECT pid FROM pg_locks
    WHERE locktype = 'advisory' AND granted AND objsubid = 2 AND pid <> pg_backend_pid()
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
_PRESENT = f"{_HOLDERS} AND classid = {LOCKS} AND objid = {_PRESENCE_LOCK}"
_SERVERS = f"{_HOLDERS} AND classid = {SERVER_LOCKS}"
_ADMISSION = """
    {join};
    DO $$ BEGIN
        IF NOT EXISTS (SELECT FROM deployment WHERE public_key = {public_key}) THEN
            RAISE 'the secret key was rotated: restart this process with the new one';
        ELSIF NOT EXISTS (SELECT FROM deployment WHERE era::text = {era}) THEN
            RAISE 'the database was restored from a backup: restart this process';
        END IF;
    END $$
"""


async def join(connection: Connection) -> None:
    await connection.execute(_JOIN)


def admission(public_key: str, era: str) -> str:
    """SQL for each new connection of a running process. It fails if that process's key or data has been replaced."""
    return sql.SQL(_ADMISSION).format(join=sql.SQL(_JOIN), public_key=public_key, era=era).as_string()


async def count_servers(connection: Connection) -> int:
    return await _count(connection, _SERVERS)


async def count_others(connection: Connection) -> int:
    """The connections of servers, workers and commands."""
    return await _count(connection, f"{_PRESENT} UNION {_SERVERS}")


async def exclude_others(connection: Connection) -> bool:
    """Keep everyone else out until this transaction ends. False if someone is in."""
    query = "SELECT pg_try_advisory_xact_lock(%s, %s) AS taken"
    # PostgreSQL takes a moment to notice that a process has left.
    for _ in range(_TRIES):
        if (await only(connection, query, (LOCKS, _PRESENCE_LOCK)))["taken"] and not await count_servers(connection):
            return True
        await asyncio.sleep(0.1)
    return False


async def cut_off_others(connection: Connection, url: str) -> None:
    """As `exclude_others`, but end the connections of those who are in."""
    if await _count(connection, f"{_SERVERS} EXCEPT {_PRESENT}"):
        raise SentinelError("a server of an earlier release is running, and could not be kept out: stop it first")
    async with await connect(url) as helper:
        # Asked for first: those who connect again then queue behind us, and cannot keep the lock busy.
        waiting = asyncio.create_task(
            connection.execute("SELECT pg_advisory_xact_lock(%s, %s)", (LOCKS, _PRESENCE_LOCK))
        )
        try:
            while not (await asyncio.wait([waiting], timeout=0.05))[0]:
                ending = f"SELECT pg_terminate_backend(pid) FROM ({_PRESENT}) present WHERE pid <> %s"
                await helper.execute(ending, (connection.info.backend_pid,))
        finally:
            waiting.cancel()
        await waiting


async def _count(connection: Connection, pids: str) -> int:
    return int((await only(connection, f"SELECT count(DISTINCT pid) FROM ({pids}) found"))["count"])
