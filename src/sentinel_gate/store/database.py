"""Connections and transactions."""

import asyncio
import logging
import os
import re
import secrets
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import DiskFull, IoError, OutOfMemory, ReadOnlySqlTransaction
from psycopg.rows import DictRow, dict_row
from psycopg_pool import AsyncConnectionPool

from sentinel_gate.host.home import sentinel_home
from sentinel_gate.refusals import Unavailable
from sentinel_gate.store.cluster import Cluster

Connection = psycopg.AsyncConnection[DictRow]
Row = DictRow

# The first key of every advisory lock of ours; the second says which.
LOCKS = 0x53454E54
SERVER_LOCKS = LOCKS + 1

_CANNOT_STORE = (DiskFull, IoError, OutOfMemory, ReadOnlySqlTransaction)
_POOL_SIZE = 12
_WAIT_SECONDS = 15.0
_WAIT_WHILE_DOWN_SECONDS = 0.5
# Without these, a database that vanishes from the network would leave calls hanging for minutes.
_CONNECTION_DEFAULTS = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 10}
# libpq ends the password at the first @, and sees none if a / comes before that. This finds an @ that is left over.
_STRAY_AT = re.compile(r"postgres(?:ql)?://(?=.*:.*@)(?:[^@/]*@)?+[^?]*@", re.DOTALL)
_PORTS = re.compile(r"[0-9,+\s]*")
_NOT_A_URL = (
    "SENTINEL_DATABASE_URL is not a PostgreSQL URL such as postgresql://user:password@host:5432/name. In the user, "
    "password and name, percent-encode @ as %40, / as %2F, % as %25 and a space as %20"
)


@dataclass(frozen=True)
class Location:
    url: str
    # Starts the embedded cluster again if it has died.
    revive: Callable[[], None] = lambda: None
    # Statements that each of a `Database`'s connections runs first. If they fail, it is not used.
    admission: str = ""


@contextmanager
def locate() -> Iterator[Location]:
    """`SENTINEL_DATABASE_URL`, or the embedded cluster, which then runs at least until the block ends."""
    if url := os.environ.get("SENTINEL_DATABASE_URL"):
        yield Location(url)
        return
    with Cluster(sentinel_home()) as cluster:
        yield Location(cluster.url, cluster.ensure_running)


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


async def connect(url: str) -> Connection:
    options = _options(url)
    try:
        connection = await Connection.connect(url, **options)
    except psycopg.Error as error:
        raise Unavailable(f"cannot reach the database: {str(error).splitlines()[0]}") from None
    await _configure(connection)
    return connection


async def one(connection: Connection, query: Any, parameters: Any = None) -> Row | None:
    return await (await connection.execute(query, parameters)).fetchone()


async def only(connection: Connection, query: Any, parameters: Any = None) -> Row:
    """For a query that always gives a row."""
    (row,) = await every(connection, query, parameters)
    return row


async def every(connection: Connection, query: Any, parameters: Any = None) -> list[Row]:
    return await (await connection.execute(query, parameters)).fetchall()


class Database:
    def __init__(self, location: Location) -> None:
        self.location = location
        self.reachable = True
        # A statement failed because it could not be stored. The health check tries a write, and clears this.
        self.refused_a_write = False
        # It warns of each connection that it drops or fails to make. What matters of that is raised as `Unavailable`.
        logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
        self._pool: AsyncConnectionPool[Connection] = AsyncConnectionPool(
            location.url,
            connection_class=Connection,
            kwargs=_options(location.url),
            configure=self.prepare,
            min_size=1,
            max_size=_POOL_SIZE,
            reconnect_timeout=1,
            open=False,
        )

    async def __aenter__(self) -> "Database":
        await self._pool.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.close()

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        """A connection on which each statement commits by itself."""
        try:
            async with self._pool.connection(_WAIT_SECONDS if self.reachable else _WAIT_WHILE_DOWN_SECONDS) as held:
                yield held
        except psycopg.Error as error:
            self.refused_a_write |= isinstance(error, _CANNOT_STORE)
            # The class alone: a server's message can quote the values of a row.
            raise Unavailable(f"the database is unavailable ({type(error).__name__})") from error

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        async with self.connection() as held, held.transaction():
            yield held

    async def reconnect(self) -> Connection:
        """After a lost connection: drop the pool's, which are likely dead too, and give one of the caller's own."""
        await asyncio.to_thread(self.location.revive)
        connection = await self.connect_apart()
        await self._pool.drain()
        return connection

    async def connect_apart(self) -> Connection:
        """A connection of the caller's own. Unlike the pool, this says why it is refused."""
        connection = await connect(self.location.url)
        try:
            await self._admit(connection)
        except psycopg.Error as error:
            raise Unavailable(error.diag.message_primary or "the database closed the connection") from None
        return connection

    async def prepare(self, connection: psycopg.AsyncConnection[Any]) -> None:
        """For each new connection of any pool of this process."""
        await _configure(connection)
        await self._admit(connection)
        await connection.commit()

    async def _admit(self, connection: psycopg.AsyncConnection[Any]) -> None:
        try:
            if self.location.admission:
                await connection.execute(self.location.admission.encode())
        except BaseException:
            await connection.close()
            raise


def _options(url: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        # Not the library's message: it quotes the URL, password and all.
        raise Unavailable(_NOT_A_URL) from None
    # Part of the password would be taken for the host, port or name, and so be looked up, sent and quoted.
    if _STRAY_AT.match(url) or not _PORTS.fullmatch(str(given.get("port", ""))):
        raise Unavailable(_NOT_A_URL)
    defaults = {name: value for name, value in _CONNECTION_DEFAULTS.items() if name not in given}
    return {**defaults, "autocommit": True, "row_factory": dict_row, "client_encoding": "UTF8"}


async def _configure(connection: psycopg.AsyncConnection[Any]) -> None:
    # The locking depends on each statement seeing what committed before it, and a record must outlive a crash,
    # whatever this database's defaults are.
    await connection.execute(
        "SET TIME ZONE 'UTC'; SET default_transaction_isolation = 'read committed'; SET lock_timeout = '30s';"
        # If this machine vanishes, PostgreSQL must let go of its locks in seconds, not in its default two hours.
        "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;"
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
    )
