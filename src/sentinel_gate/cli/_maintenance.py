"""The way to the database for commands that must not migrate it, or make one, as a side effect."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from sentinel_gate.errors import SentinelError

if TYPE_CHECKING:
    from sentinel_gate.store.database import Connection

T = TypeVar("T")

Work = Callable[["Connection", str], Awaitable[T]]


def with_database_as_is(work: Work[T]) -> T:
    """`work` is given a connection and the database's URL."""
    import asyncio

    import psycopg

    from sentinel_gate.store.database import connect, locate

    async def run(url: str) -> T:
        async with await connect(url) as connection:
            return await work(connection, url)

    with locate() as location:
        try:
            return asyncio.run(run(location.url))
        except psycopg.Error as error:
            raise SentinelError(f"the database refused: {error.diag.message_primary or type(error).__name__}") from None


def with_existing_database(work: Work[T]) -> T:
    from sentinel_gate.host.home import sentinel_home
    from sentinel_gate.store.cluster import database_is_there

    if not database_is_there():
        raise SentinelError(f"there is no database in {sentinel_home()}; set SENTINEL_DATABASE_URL or SENTINEL_HOME")
    return with_database_as_is(work)
