"""A command's ways to the database. No server is needed."""

import os
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sentinel_gate.cli._options import config_file
from sentinel_gate.errors import SentinelError

if TYPE_CHECKING:
    from sentinel_gate.registry.context import RegistryContext
    from sentinel_gate.store.database import Connection, Location

T = TypeVar("T")


def with_database(work: Callable[["Connection"], Awaitable[T]]) -> T:
    """Run `work` on the migrated database."""
    from sentinel_gate.store.migrate import migrate

    async def migrated(connection: "Connection", _: str) -> T:
        await migrate(connection)
        return await work(connection)

    return with_database_as_is(migrated)


def with_existing_database(work: Callable[["Connection", str], Awaitable[T]]) -> T:
    """As `with_database_as_is`, for a command that must not make an embedded database either."""
    from sentinel_gate.host.home import sentinel_home
    from sentinel_gate.store.cluster import database_is_there

    if not database_is_there():
        raise SentinelError(f"there is no database in {sentinel_home()}; set SENTINEL_DATABASE_URL or SENTINEL_HOME")
    return with_database_as_is(work)


def with_database_as_is(work: Callable[["Connection", str], Awaitable[T]]) -> T:
    """Without migrating it. `work` is given a connection and the database's URL."""
    import psycopg

    from sentinel_gate.store.database import connect

    async def run(location: "Location") -> T:
        async with await connect(location.url) as connection:
            return await work(connection, location.url)

    try:
        return on_database(run)
    except psycopg.Error as error:
        raise SentinelError(f"the database refused: {error.diag.message_primary or type(error).__name__}") from None


def with_registry(config: Path | None, work: Callable[["RegistryContext"], Awaitable[T]]) -> T:
    """With a configuration and the secret key as well. The variables that only tools need may be unset."""
    from sentinel_gate.config.load import load
    from sentinel_gate.server.services import open_services

    configuration = load(config_file(config) or Path(os.devnull), need_variables=False)

    async def run(location: "Location") -> T:
        async with open_services(configuration, location) as services:
            return await work(services.registry)

    return on_database(run)


def on_database(work: Callable[["Location"], Coroutine[Any, Any, T]]) -> T:
    """For work that makes its own connections. This migrates nothing."""
    import asyncio

    from sentinel_gate.store.database import locate

    with locate() as location:
        return asyncio.run(work(location))
