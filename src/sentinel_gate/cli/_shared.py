"""What several commands share: their options, and the ways to the database and to a server."""

import json
import os
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from sentinel_gate.core.visible import visible
from sentinel_gate.errors import SentinelError
from sentinel_gate.host.http import LOOPBACK_DIRECT

if TYPE_CHECKING:
    from sentinel_gate.store.database import Connection

T = TypeVar("T")

DEFAULT_PORT = 8700
DEFAULT_CONFIG = Path("sentinel.yaml")

ConfigFile = Annotated[Path, typer.Option("--config", "-c", envvar="SENTINEL_CONFIG", help="The configuration file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def duration(text: str) -> timedelta:
    found = re.fullmatch(r"([1-9][0-9]{0,4}) ?([smhdw])", text.strip().lower())
    if found is None:
        raise typer.BadParameter(f"'{visible(text)}' is not a length of time such as 90s, 30m, 12h or 7d")
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def with_database(work: Callable[["Connection"], Awaitable[T]]) -> T:
    """Run `work` on the migrated database. No server is needed."""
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


def server_url() -> str:
    return (os.environ.get("SENTINEL_URL") or f"http://127.0.0.1:{DEFAULT_PORT}").rstrip("/")


def api_key() -> str:
    key = os.environ.get("SENTINEL_API_KEY", "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise SentinelError("set SENTINEL_API_KEY to your key; make one with: sentinel keys create NAME --role ROLE")
    return key


def ask_server(
    method: str, *path: str, body: object = None, query: dict[str, str] | None = None, content: bytes | None = None
) -> Any:
    """Call the API at `SENTINEL_URL` with `SENTINEL_API_KEY`. Each step of `path` stays one step."""
    from urllib.parse import quote

    import httpx2

    url = "/".join([server_url(), "v1", *(quote(step, safe="") for step in path)])
    headers = {"Authorization": f"Bearer {api_key()}"}
    try:
        with httpx2.Client(headers=headers, timeout=120, mounts=LOOPBACK_DIRECT) as http:
            reply = http.request(method, url, json=body, params=query, content=content)
        answer = reply.json() if reply.content else None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise SentinelError(f"no Sentinel server answered ({error}); start one, or set SENTINEL_URL") from None
    if not reply.is_success:
        raise SentinelError(
            answer.get("detail", reply.reason_phrase) if isinstance(answer, dict) else reply.reason_phrase
        )
    return answer


def all_pages(*path: str, **query: str) -> Iterator[Any]:
    while True:
        page = ask_server("GET", *path, query=query)
        yield from page["items"]
        if page["next"] is None:
            return
        query["cursor"] = page["next"]


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, default=str))


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str) -> None:
    """Plain columns that are never cut short, so that an id can always be copied."""
    if not rows:
        typer.echo(if_empty)
        return
    cells = [list(headings), *([visible("-" if cell is None else str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        typer.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def short_time(moment: object) -> str | None:
    """To the second, in UTC."""
    return None if moment is None else str(moment)[:19].replace("T", " ") + "Z"
