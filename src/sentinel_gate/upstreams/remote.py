"""An upstream at a URL. The SDK speaks the transport; this module is the HTTP client that it speaks through."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp.client.oauth import OAuthError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from sentinel_gate.config.tools import Upstream
from sentinel_gate.host.http import LOOPBACK_DIRECT
from sentinel_gate.refusals import TooLarge
from sentinel_gate.upstreams.errors import Unanswered, Unreachable, refusal
from sentinel_gate.upstreams.text import LineBuffer

# A result within `limits.max_bytes` can be this much longer as it is sent: every character escaped, and wrapped.
_MOST_ESCAPING, _ENVELOPE = 6, 65_536
_JSON, _EVENTS = "application/json", "text/event-stream"
# Uvicorn and Node close an idle connection after 5 s. A call should not be sent into one that is being closed.
_KEEP_ALIVE_SECONDS = 4
_DRAIN_SECONDS = 0.1


class RequestFailed(OAuthError):
    """Carries `error` through the SDK to the one caller whose request failed, and leaves the connection open.

    The SDK does that for an `OAuthError`, on both HTTP transports, and for no other public exception.
    """

    def __init__(self, error: Unreachable | Unanswered) -> None:
        super().__init__(str(error))
        self.error = error


class MaskingAuth(httpx2.Auth, ABC):
    """Sends a credential that the gate's redactor does not know, and so must mask it in every reply itself."""

    @abstractmethod
    def mask(self, text: str) -> str: ...


@asynccontextmanager
async def open_url(upstream: Upstream, auth: httpx2.Auth | None, max_bytes: int, *, sse: bool) -> AsyncIterator[Any]:
    """Gives the SDK's two streams, over Streamable HTTP or, with `sse`, over the HTTP+SSE transport of 2024-11-05."""
    assert upstream.url is not None
    http = _Client(upstream, auth, max_bytes, sse=sse)
    if sse:
        # This transport opens and closes the client itself.
        opened = sse_client(upstream.url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=http.largest)
        async with opened as streams:
            yield streams
        return
    opened = streamable_http_client(
        upstream.url, http_client=http, max_sse_event_size=http.largest, keep_open_on_network_error=True
    )
    async with http, opened as streams:
        yield streams


class _Client(httpx2.AsyncClient):
    """Tells a request that the server never took from one that may have run, which the SDK's errors do not."""

    def __init__(self, upstream: Upstream, auth: httpx2.Auth | None, max_bytes: int, *, sse: bool) -> None:
        super().__init__(
            headers=upstream.headers,
            auth=auth,
            timeout=httpx2.Timeout(upstream.connect_timeout_seconds, read=None, pool=None),
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE_SECONDS),
            mounts=LOOPBACK_DIRECT,
        )
        self.largest = _MOST_ESCAPING * max_bytes + _ENVELOPE
        self._max_bytes = max_bytes
        self._brief = httpx2.Timeout(upstream.connect_timeout_seconds).as_dict()
        self._sse = sse
        self._mask = auth.mask if isinstance(auth, MaskingAuth) else str

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        is_request = request.extensions.get("mcp.message_kind") == "request"
        if request.method != "GET" and (self._sse or not is_request):
            # The SDK sends nothing further until the server has taken such a message.
            request.extensions["timeout"] = self._brief
        try:
            response = await super().send(request, **options)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            if is_request or self._sse:
                raise RequestFailed(Unreachable(f"it could not be reached ({type(error).__name__})")) from None
            raise
        except httpx2.RequestError as error:
            if self._sse:
                raise RequestFailed(Unanswered(f"the connection broke ({type(error).__name__})")) from None
            raise
        response.stream = _Body(response, self.largest, self._max_bytes, self._mask)
        if (is_request or self._sse) and (failure := await self._failure(response)):
            await response.aclose()
            raise RequestFailed(failure)
        return response

    async def _failure(self, response: httpx2.Response) -> Unreachable | Unanswered | None:
        status, kind = response.status_code, response.headers.get("content-type", "").lower()
        if refused := refusal(status, response.headers.get("retry-after")):
            return refused
        in_session = MCP_SESSION_ID in response.request.headers or (self._sse and response.request.method == "POST")
        # The specification says 404 for a session that has ended, but many servers say 400, and name the session.
        if in_session and (status == 404 or (status == 400 and b"session" in (await response.aread()).lower())):
            return Unreachable("it had ended its session, so try again")
        if self._sse:
            return Unanswered(f"it answered HTTP {status}") if response.is_error else None
        if response.is_success and (status == httpx2.codes.ACCEPTED or not kind.startswith((_JSON, _EVENTS))):
            return Unanswered("the MCP server took the request, but its reply held no answer")
        return None


class _Body(httpx2.AsyncByteStream):
    """A reply's body, decompressed, bounded in size, and with its text mended."""

    def __init__(self, response: httpx2.Response, largest: int, max_bytes: int, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self._sent = httpx2.Response(response.status_code, headers=response.headers, stream=response.stream)
        response.headers.pop("content-encoding", None)
        self._chunks = self._sent.aiter_bytes()
        self._is_events = response.headers.get("content-type", "").lower().startswith(_EVENTS)
        self._is_answer = response.request.method == "POST"
        self._largest = largest
        self._max_bytes = max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        lines, size = LineBuffer(b"\r\n"), 0
        async for chunk in self._chunks:
            # A stream of events may be as long as it likes. The SDK bounds each event.
            size = len(chunk) + (len(lines) if self._is_events else size)
            if size > self._largest:
                raise RequestFailed(Unanswered(str(TooLarge("the tool's answer", self._max_bytes))))
            yield self._mask(lines.feed(chunk)).encode()
        yield self._mask(lines.flush()).encode()

    async def aclose(self) -> None:
        try:
            if self._is_events and self._is_answer:
                # The SDK stops at the answer. Reading on to the end lets the next call use the same connection.
                with anyio.move_on_after(_DRAIN_SECONDS), suppress(httpx2.HTTPError):
                    await anext(self._chunks, None)
        finally:
            await self._sent.aclose()
