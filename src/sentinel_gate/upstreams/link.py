"""One connection to one MCP server, made when it is needed and made again after it breaks."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import anyio

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.canonical import Json

if TYPE_CHECKING:
    from sentinel_gate.upstreams.session import Session

log = logging.getLogger(__name__)

# Given what to call when the connection ends and when the tool list changes, connects.
Connect = Callable[[Callable[[], None], Callable[[], None]], AbstractAsyncContextManager["Session"]]

_PAUSE_AFTER_FAILURE = 0.5
# How old a tool list may be when a call is decided on it.
_FRESH_SECONDS = 1.0
_MOST_PAGES = 1000


class Progress(Protocol):
    async def __call__(self, progress: float, total: float | None, message: str | None) -> None: ...


class Unreachable(SentinelError):
    pass


@dataclass
class Habits:
    """What a server has shown of itself, which holds for later connections too."""

    needs_sdk: bool = False


class _Connection:
    """The SDK's client must be entered and left in one task, so each connection has a task of its own."""

    def __init__(self, name: str, connect: Connect, on_change: Callable[[], None]) -> None:
        self.ready: asyncio.Future[Session | None] = asyncio.get_running_loop().create_future()
        self.ended = asyncio.Event()
        self.cause = "it did not start"
        self.failed_at: float | None = None
        # Not the task's own cancel, which would cut short the SDK's stopping of the server's process.
        self.starting = anyio.CancelScope()
        self.task = asyncio.create_task(self._hold(name, connect, on_change))

    async def _hold(self, name: str, connect: Connect, on_change: Callable[[], None]) -> None:
        try:
            with self.starting:
                async with connect(self.ended.set, on_change) as session:
                    self.ready.set_result(session)
                    await self.ended.wait()
        except Exception as error:
            self.cause = _cause(error)
            log.warning("upstream '%s': %s", name, self.cause)
        finally:
            self.ended.set()
            if not self.ready.done():
                self.failed_at = time.monotonic()
                self.ready.set_result(None)


class Link:
    def __init__(self, name: str, connect: Connect, patience: float, *, over_http: bool) -> None:
        self.name = name
        self.over_http = over_http
        self.used_at = time.monotonic()
        self.users = 0
        self._closed = False
        self._connect = connect
        self._patience = patience
        self._connection: _Connection | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._pages: list[Any] = []
        self._tools: dict[str, Json] = {}
        self._listed_at = -_FRESH_SECONDS
        self._changes = 0
        self._listing: asyncio.Task[str | None] | None = None

    @asynccontextmanager
    async def session(self) -> AsyncIterator["Session"]:
        """Raises `Unreachable` before anything is sent."""
        connection = self._current()
        try:
            if not connection.ready.done():
                await asyncio.wait_for(asyncio.shield(connection.ready), self._patience)
        except TimeoutError:
            connection.starting.cancel()
            raise Unreachable(f"the upstream '{self.name}' did not answer within {self._patience:g} s") from None
        if (session := connection.ready.result()) is None:
            raise Unreachable(f"the upstream '{self.name}' is not available: {connection.cause}")
        self.users += 1
        try:
            yield session
        finally:
            self.users -= 1
            self.used_at = time.monotonic()

    async def tools(self, seconds: float, *, fresh: bool = False) -> dict[str, Json]:
        """The server's tool definitions, by name. Listing also shows that it is alive before a call is sent to it."""
        alive = self._connection is not None and not self._connection.ended.is_set()
        if fresh or not alive or time.monotonic() - self._listed_at > _FRESH_SECONDS:
            # One listing serves everyone who asks meanwhile, and goes on when they stop waiting for it.
            if self._listing is None or self._listing.done():
                self._listing = asyncio.create_task(self._refresh(alive))
            try:
                failure = await asyncio.wait_for(asyncio.shield(self._listing), seconds)
            except TimeoutError:
                failure = f"the upstream '{self.name}' did not answer within {seconds:g} s"
            if failure:
                raise Unreachable(failure)
        return self._tools

    def drop(self) -> None:
        if self._connection is not None:
            self._connection.ended.set()

    async def close(self) -> None:
        self._closed = True
        self.drop()
        if self._connection is not None and not self._connection.ready.done():
            self._connection.starting.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _current(self) -> _Connection:
        old = self._connection
        if old and not old.ended.is_set():
            return old
        if old and old.failed_at is not None and time.monotonic() - old.failed_at < _PAUSE_AFTER_FAILURE:
            return old
        self._connection = new = _Connection(self.name, self._connect, self._forget_tools)
        self._forget_tools()
        self._tasks.add(new.task)
        new.task.add_done_callback(self._tasks.discard)
        return new

    def _forget_tools(self) -> None:
        self._listed_at = -_FRESH_SECONDS
        self._changes += 1

    async def _refresh(self, alive: bool) -> str | None:
        """Gives the cause of a failure."""
        try:
            await self._list()
        except Unreachable as error:
            # A connection that seemed alive may have died unnoticed, so a new one gets a try.
            return await self._refresh(alive=False) if alive and not self._closed else str(error)
        return None

    async def _list(self) -> None:
        async with self.session() as session:
            began, changes = time.monotonic(), self._changes
            try:
                async with asyncio.timeout(self._patience):
                    offers = session.client.server_capabilities.tools
                    pages = await _pages(session.list_tools, "tools") if offers else []
            except Exception as error:
                # A server that is slow because it is busy with our calls must not be cut off from under them.
                if self.users == 1 or not isinstance(error, TimeoutError):
                    self.drop()
                raise Unreachable(f"the upstream '{self.name}' did not list its tools: {_cause(error)}") from None
            # Definitions that have not changed stay the same objects, by which the catalog knows them.
            if list(map(id, pages)) != list(map(id, self._pages)):
                self._pages, self._tools = pages, {tool["name"]: tool for tool in _items(pages, "tools")}
            # A change that was announced meanwhile may have come too late for this listing.
            if changes == self._changes:
                self._listed_at = began


async def all_pages(list_page: Callable[..., Awaitable[Any]], member: str) -> list[Json]:
    return _items(await _pages(list_page, member), member)


async def _pages(list_page: Callable[..., Awaitable[Any]], member: str) -> list[Any]:
    pages = [await list_page(cursor=None)]
    while cursor := pages[-1].next_cursor:
        if len(pages) == _MOST_PAGES:
            raise Unreachable(f"its list of {member} has more than {_MOST_PAGES} pages")
        pages.append(await list_page(cursor=cursor))
    return pages


def _items(pages: list[Any], member: str) -> list[Json]:
    items = (item for page in pages for item in getattr(page, member))
    return [item.model_dump(mode="json", by_alias=True, exclude_none=True) for item in items]


def _cause(error: BaseException) -> str:
    """In the gate's own words: a server's message is untrusted text, and this one reaches the model."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if type(error).__name__ == "ConnectionClosedError":
        return "it closed the connection, or could not be reached"
    return str(error) if isinstance(error, SentinelError) else type(error).__name__
