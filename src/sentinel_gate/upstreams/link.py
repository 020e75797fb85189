"""The gate's connection to one MCP server: opened when needed, opened again after it breaks, with its tool listing."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TYPE_CHECKING, Any, Protocol

import anyio

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.upstreams.errors import Refused, SignInRequired, Unanswered
from sentinel_gate.upstreams.errors import Unreachable as Unreachable

if TYPE_CHECKING:
    from sentinel_gate.upstreams.session import Session

log = logging.getLogger(__name__)

# Opens a session, given what to call when the server announces that its tools have changed.
Connect = Callable[[Callable[[], None]], AbstractAsyncContextManager["Session"]]

MOST_PAGES = 1000
# A listing older than this is refreshed beside the next call, where the call need not wait for it.
REFRESH_SECONDS = 1.0
# That refresh starts a little later, so that the server answers the call first.
_REFRESH_DELAY = 0.1
_PAUSE_AFTER_FAILURE = 0.5
# A session that answers this many listings in a row with an error is replaced.
_MOST_FAILED_LISTINGS = 3


class Progress(Protocol):
    async def __call__(self, progress: float, total: float | None, message: str | None) -> None: ...


class _SessionTask:
    """Holds one session open. The SDK's client must be entered and left in one task, so each has a task of its own."""

    def __init__(self, name: str, opened: AbstractAsyncContextManager["Session"]) -> None:
        self.ready: asyncio.Future[Session | None] = asyncio.get_running_loop().create_future()
        self.failure: Exception = Unreachable("it did not start")
        self.failed_at = -math.inf
        self.users = 0
        self._session: Session | None = None
        self._retired = False
        # Not the task's own cancel, which would cut short the SDK's stopping of the server's process.
        self._scope = anyio.CancelScope()
        self.task = asyncio.create_task(self._hold(name, opened))

    @property
    def usable(self) -> bool:
        return not (self._retired or (self._session and self._session.ended.is_set()))

    def retire(self) -> None:
        """No new request gets this session. It closes once the requests that are under way have ended."""
        self._retired = True
        if not self.users:
            self.close()

    def release(self) -> None:
        self.users -= 1
        if self._retired:
            self.retire()

    def close(self) -> None:
        self._retired = True
        if self._session:
            self._session.ended.set()
        else:
            self._scope.cancel()

    async def _hold(self, name: str, opened: AbstractAsyncContextManager["Session"]) -> None:
        try:
            with self._scope:
                async with opened as self._session:
                    self.ready.set_result(self._session)
                    await self._session.ended.wait()
        except Exception as error:
            self.failure = error
            if not isinstance(error, SignInRequired):
                log.warning("upstream '%s': %s", name, _cause(error))
        finally:
            self._retired = True
            if not self.ready.done():
                # A user who has just signed in need not wait for another try.
                self.failed_at = -math.inf if isinstance(self.failure, SignInRequired) else time.monotonic()
                self.ready.set_result(None)


class Link:
    def __init__(self, name: str, connect: Connect, timeout: float, *, over_http: bool) -> None:
        self.name = name
        self.over_http = over_http
        # How old the listing may be before `tools` waits for a new one.
        self.max_age = REFRESH_SECONDS
        self.used_at = time.monotonic()
        self._connect = connect
        self._timeout = timeout
        self._closed = False
        self._current: _SessionTask | None = None
        self._held: set[_SessionTask] = set()
        self._tools: dict[str, Json] = {}
        # When the last good listing was asked for, and when the server last gave cause to doubt it.
        self._listed_at = self._doubted_at = -math.inf
        self._failed_listings = 0
        self._listing: asyncio.Task[Unreachable | None] | None = None
        self._planned: asyncio.TimerHandle | None = None
        self._tried_at = -math.inf

    @property
    def in_use(self) -> bool:
        return any(held.users or not held.ready.done() for held in self._held)

    @asynccontextmanager
    async def session(self) -> AsyncIterator["Session"]:
        """Raises `Unreachable`, before anything is sent, if there is none."""
        held = self._open()
        try:
            if not held.ready.done():
                await asyncio.wait_for(asyncio.shield(held.ready), self._timeout)
        except TimeoutError:
            held.close()
            raise Unreachable(f"the upstream '{self.name}' did not answer within {self._timeout:g} s") from None
        if (session := held.ready.result()) is None:
            raise self._unreachable("is not available", held.failure)
        held.users += 1
        try:
            yield session
        except (Unreachable, Unanswered) as error:
            if isinstance(error, SignInRequired):
                # The session belongs to the last sign-in, and the next may be to another account.
                held.retire()
            elif not isinstance(error, Refused):
                self._doubted_at = time.monotonic()
            raise
        finally:
            held.release()
            self.used_at = time.monotonic()

    async def tools(self, seconds: float, *, fresh: bool = False) -> dict[str, Json]:
        """The server's tool definitions by name, from a listing that is at most `max_age` old, or else a new one.

        With `fresh`, the listing is one that is asked for after this call. Raises `Unreachable` if there is none within
        `seconds`.
        """
        now = time.monotonic()
        oldest = now if fresh or not self._connected else max(now - self.max_age, self._doubted_at)
        if self._listed_at >= oldest:
            if now - self._listed_at > REFRESH_SECONDS:
                self._plan_listing()
            return self._tools
        try:
            async with asyncio.timeout(seconds):
                while self._listed_at < oldest:
                    # One listing serves everyone who asks meanwhile, and goes on when they stop waiting for it.
                    if failure := await asyncio.shield(self._start_listing()):
                        raise type(failure)(str(failure), failure.retry_after)
        except TimeoutError:
            raise Unreachable(f"the upstream '{self.name}' did not answer within {seconds:g} s") from None
        return self._tools

    async def close(self) -> None:
        self._closed = True
        for held in self._held:
            held.close()
        await asyncio.gather(*(held.task for held in self._held), return_exceptions=True)

    @property
    def _connected(self) -> bool:
        return self._current is not None and self._current.usable

    def _open(self) -> _SessionTask:
        if self._closed:
            raise Unreachable(f"the connection to the upstream '{self.name}' was closed")
        old = self._current
        if old and (old.usable or time.monotonic() - old.failed_at < _PAUSE_AFTER_FAILURE):
            return old
        self._current = new = _SessionTask(self.name, self._connect(self._on_change))
        self._doubted_at, self._failed_listings = time.monotonic(), 0
        self._held.add(new)
        new.task.add_done_callback(lambda _: self._held.discard(new))
        return new

    def _on_change(self) -> None:
        self._doubted_at = time.monotonic()
        if self.max_age > REFRESH_SECONDS:
            self._plan_listing()

    def _plan_listing(self) -> None:
        """Lists soon, with nobody waiting for it, and at most once in `REFRESH_SECONDS`."""

        def start() -> None:
            self._planned = None
            if self._connected:
                self._start_listing()

        if self._planned is None:
            delay = max(_REFRESH_DELAY, self._tried_at + REFRESH_SECONDS - time.monotonic())
            self._planned = asyncio.get_running_loop().call_later(delay, start)

    def _start_listing(self) -> asyncio.Task[Unreachable | None]:
        if self._listing is None or self._listing.done():
            self._tried_at = time.monotonic()
            self._listing = asyncio.create_task(self._refresh())
        return self._listing

    async def _refresh(self) -> Unreachable | None:
        """Gives its failure, and does not raise it, because nobody may be waiting."""
        was_connected = self._current is not None and self._current.ready.done() and self._current.usable
        try:
            await self._list()
        except Unreachable as error:
            # A session that seemed alive may have died unnoticed, so a new one gets a try.
            return await self._refresh() if was_connected and not self._connected else error
        return None

    async def _list(self) -> None:
        held = self._open()
        async with self.session() as session:
            began = time.monotonic()
            try:
                async with asyncio.timeout(self._timeout):
                    try:
                        self._tools = await session.list_tools()
                    except Unanswered:
                        # The server may have closed an idle HTTP connection just then. Asking again harms nothing.
                        self._tools = await session.list_tools()
            except Exception as error:
                if self._is_broken(held, error):
                    held.retire()
                raise self._unreachable("did not list its tools", error) from None
            self._listed_at, self._failed_listings = began, 0

    def _is_broken(self, held: _SessionTask, error: Exception) -> bool:
        """Whether a failed listing calls for a new session, in which a stateful server starts afresh."""
        if isinstance(error, Refused):
            return False
        if isinstance(error, TimeoutError):
            # A server may be slow only because it is busy with the gate's own calls.
            return held.users == 1
        self._failed_listings += 1
        return isinstance(error, Unreachable) or self._failed_listings >= _MOST_FAILED_LISTINGS

    def _unreachable(self, what: str, error: Exception) -> Unreachable:
        what = "needs a sign-in" if isinstance(error, SignInRequired) else what
        message = f"the upstream '{self.name}' {what}: {_cause(error)}"
        return type(error)(message, error.retry_after) if isinstance(error, Unreachable) else Unreachable(message)


async def all_pages(list_page: Callable[..., Awaitable[Any]], member: str) -> list[Json]:
    """Every item of one of the SDK's paged listings."""
    pages = [await list_page(cursor=None)]
    while cursor := pages[-1].next_cursor:
        if len(pages) == MOST_PAGES:
            raise Unreachable(f"its list of {member} has more than {MOST_PAGES} pages")
        pages.append(await list_page(cursor=cursor))
    items = (item for page in pages for item in getattr(page, member))
    return [item.model_dump(mode="json", by_alias=True, exclude_none=True) for item in items]


def _cause(error: BaseException) -> str:
    """In the gate's own words: a server's message is untrusted text, and this one reaches the model."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, SentinelError | Unanswered):
        return str(error)
    code = getattr(error, "code", None)
    return f"it answered with the JSON-RPC error {code}" if isinstance(code, int) else type(error).__name__
