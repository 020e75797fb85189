"""Carries out flows, with or without an event loop.

The SDK's logic is written once, as generators that yield what they need done. `Wire.run` and `Wire.arun` do it.
httpx2 and anyio are imported late: they take longer than all the rest of `import sentinel_gate`.
"""

import os
import time
from collections.abc import Awaitable, Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from sentinel_gate.client._errors import GateUnavailable
from sentinel_gate.errors import SentinelError

if TYPE_CHECKING:
    import httpx2

T = TypeVar("T")

_DEFAULT_URL = "http://127.0.0.1:8700"
_CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: bytes | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict)
    # How long the gate is asked to take, on top of the client's time-out.
    wait: float = 0


@dataclass(frozen=True)
class Sleep:
    seconds: float


@dataclass(frozen=True)
class Work:
    """The application's own tool. Under `arun`, what it returns is awaited."""

    run: Callable[[], Any]


@dataclass(frozen=True)
class Callback:
    """The application's own function, plain or async. Under `arun`, a plain one runs in a thread, as it may block."""

    run: Callable[[], Any]


Step = Request | Sleep | Work | Callback
Flow = Generator[Step, Any, T]


class Dropped(GateUnavailable):
    """The connection was refused or broke, which is quick enough to try again."""


class Wire:
    def __init__(self, url: str | None, api_key: str | None, timeout: float, *, asynchronous: bool) -> None:
        import httpx2

        address = _address(url or os.environ.get("SENTINEL_URL") or _DEFAULT_URL)
        # Never the whole URL, which may hold a password.
        self.place = address.netloc.decode()
        self._timeout = timeout
        options: dict[str, Any] = {
            "base_url": address,
            "headers": {"Authorization": f"Bearer {_key(api_key)}", "Content-Type": "application/json"},
            # Loading the CA store is slow, and a plain HTTP client that follows no redirect never needs it.
            "verify": address.scheme == "https",
            # A proxy from the environment has no business with a key that is meant for this machine.
            "trust_env": address.scheme == "https" or address.host not in ("127.0.0.1", "localhost", "::1"),
            # Calls that wait for a person must not use up a pool that other calls need.
            "limits": httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        }
        # An async application needs both: frameworks run its plain functions in threads.
        self._blocking = httpx2.Client(**options)
        self._async = httpx2.AsyncClient(**options) if asynchronous else None

    def run(self, flow: Flow[T]) -> T:
        resume: Callable[[Any], Step] = flow.send
        answer: Any = None
        with closing(flow):
            while True:
                try:
                    step = resume(answer)
                except StopIteration as end:
                    return end.value  # type: ignore[no-any-return]
                try:
                    resume, answer = flow.send, self._do(step)
                except Exception as error:
                    resume, answer = flow.throw, error

    async def arun(self, flow: Flow[T]) -> T:
        resume: Callable[[Any], Step] = flow.send
        answer: Any = None
        with closing(flow):
            while True:
                try:
                    step = resume(answer)
                except StopIteration as end:
                    return end.value  # type: ignore[no-any-return]
                try:
                    resume, answer = flow.send, await self._ado(step)
                except Exception as error:
                    resume, answer = flow.throw, error

    def close(self) -> None:
        self._blocking.close()

    async def aclose(self) -> None:
        self.close()
        if self._async is not None:
            await self._async.aclose()

    def _do(self, step: Step) -> Any:
        import httpx2

        if isinstance(step, Work | Callback):
            return step.run()
        if isinstance(step, Sleep):
            return time.sleep(step.seconds)
        try:
            return self._blocking.send(self._build(step))
        except httpx2.HTTPError as error:
            raise self._unavailable(error) from None

    async def _ado(self, step: Step) -> Any:
        import anyio.to_thread
        import httpx2

        if isinstance(step, Work):
            return await step.run()
        if isinstance(step, Callback):
            given = await anyio.to_thread.run_sync(step.run, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
            return await given if isinstance(given, Awaitable) else given
        if isinstance(step, Sleep):
            return await anyio.sleep(step.seconds)
        if self._async is None:
            # With a limiter of its own, so that a long wait takes none of the threads that the application's tools use.
            limiter = anyio.CapacityLimiter(1)
            return await anyio.to_thread.run_sync(self._do, step, abandon_on_cancel=True, limiter=limiter)
        try:
            return await self._async.send(self._build(step))
        except httpx2.HTTPError as error:
            raise self._unavailable(error) from None

    def _build(self, request: Request) -> "httpx2.Request":
        import httpx2

        if self._blocking.is_closed:
            raise SentinelError(
                "this Sentinel client is closed; keep it open for as long as its conversations are used"
            )
        timeout = httpx2.Timeout(self._timeout + request.wait, connect=min(self._timeout, _CONNECT_SECONDS))
        return self._blocking.build_request(
            request.method, request.path, content=request.body, headers=request.headers, timeout=timeout
        )

    def _unavailable(self, error: Exception) -> GateUnavailable:
        import httpx2

        if isinstance(error, httpx2.TimeoutException):
            return GateUnavailable(f"the gate at {self.place} did not answer in time ({type(error).__name__})")
        cause = str(error) or type(error).__name__
        return Dropped(
            f"no gate answered at {self.place} ({cause}); start one with 'sentinel serve', or set SENTINEL_URL"
        )


def _address(url: str) -> "httpx2.URL":
    import httpx2

    try:
        address = httpx2.URL(url.strip())
    except httpx2.InvalidURL:
        address = httpx2.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise SentinelError(f"the gate's URL (SENTINEL_URL) must look like {_DEFAULT_URL}")
    return address


def _key(given: str | None) -> str:
    key = (os.environ.get("SENTINEL_API_KEY", "") if given is None else given).strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise SentinelError(
            "set SENTINEL_API_KEY or pass api_key; make a key with: sentinel keys create NAME --role agent"
        )
    return key
