"""An upstream over Streamable HTTP, with its credentials.

Direct requests are for the revisions that have no sessions, in which a request is one POST and nothing else.
"""

import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from typing import Any
from urllib.request import getproxies

import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.shared.inbound import encode_header_value
from mcp_types import CONNECTION_CLOSED, INTERNAL_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic_core import from_json, to_json

from sentinel_gate.config.tools import Upstream
from sentinel_gate.core.canonical import Json
from sentinel_gate.gate.parts import Parts
from sentinel_gate.gate.upstreams.keepalive import Connections
from sentinel_gate.gate.upstreams.oauth import ClientCredentials
from sentinel_gate.gate.upstreams.session import AnswerTooLarge, unreadable
from sentinel_gate.host.http import LOOPBACK, LOOPBACK_DIRECT

_JSON, _EVENTS = b"application/json", b"text/event-stream"
_FIXED_HEADERS = {
    "accept": "application/json, text/event-stream",
    "accept-encoding": "identity",
    "content-type": "application/json",
}
# Those that say to send the same request elsewhere.
_MOVED = (307, 308)
# A result within `limits.max_bytes` can be this much longer as it is sent: every character escaped, and wrapped.
_MOST_ESCAPING, _ENVELOPE = 6, 65_536


class Posts:
    def __init__(self, url: httpx2.URL, http: httpx2.AsyncClient, connections: Connections, largest: int) -> None:
        self._http = http
        self._auth = http.auth if isinstance(http.auth, ClientCredentials) else None
        self._connections = connections
        self._largest = largest
        self._ids = itertools.count(1)
        # The SDK's client is the one that knows about proxies, passwords in a URL, redirects and cookies.
        proxied = url.host not in LOOPBACK and getproxies().keys() & {url.scheme, "all"}
        self._usable = not proxied and not url.userinfo
        headers = httpx2.Headers({"host": url.netloc.decode()})
        for more in (http.headers, _FIXED_HEADERS):
            headers.update(more)
        if self._auth:
            headers.pop("authorization", None)
        self._head = b"".join([b"POST %s HTTP/1.1\r\n" % url.raw_path, *(b"%s: %s\r\n" % pair for pair in headers.raw)])

    async def request(self, version: str, method: str, params: dict[str, Json]) -> dict[str, Json] | None:
        token = self._auth.unexpired() if self._auth else ""
        if not self._usable or version in HANDSHAKE_PROTOCOL_VERSIONS or token is None or self._http.cookies:
            return None
        id = next(self._ids)
        body = to_json({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        head = f"mcp-protocol-version: {version}\r\nmcp-method: {method}\r\ncontent-length: {len(body)}\r\n"
        if "name" in params:
            head += f"mcp-name: {encode_header_value(params['name'])}\r\n"
        if token:
            head += f"authorization: Bearer {token}\r\n"
        reply = _Reply(self._largest)
        whole = await self._connections.exchange(b"%s%s\r\n%s" % (self._head, head.encode(), body), reply)
        if reply.malformed:
            # The SDK's parser puts up with more. A listing, which comes first, can be asked for again.
            self._usable = False
        if whole is None or (reply.malformed and method == "tools/list"):
            return None
        # After either of these the server has not taken the request, so sending it again runs nothing twice.
        if reply.status in _MOVED:
            self._usable = False
            return None
        if self._auth and reply.status == httpx2.codes.UNAUTHORIZED:
            self._auth.refused(token)
            return None
        response = reply.response(whole)
        # An error may come from a proxy, which has not read the id.
        if response.get("error") is None and str(response.get("id")) != str(id):
            raise unreadable()
        return response


class _Reply:
    """The response, from a body that is JSON or a stream of events."""

    def __init__(self, largest: int) -> None:
        self.status = 0
        self.malformed = False
        self._content_type = b""
        self._largest = largest
        self._unread = bytearray()
        self._data = bytearray()
        self._other_event = False
        self._found: Json = None

    def begin(self, status: int, content_type: bytes) -> None:
        self.status, self._content_type = status, content_type

    def feed(self, chunk: bytes) -> bool:
        self._unread += chunk
        if self._too_large:
            return True
        if self._streams and b"\n" in chunk:
            end = self._unread.rindex(b"\n") + 1
            self._read_events(self._unread[:end])
            del self._unread[:end]
        return self._found is not None

    def response(self, whole: bool) -> dict[str, Json]:
        """Each way to fail gives the error that the SDK's transport gives."""
        if self._too_large:
            raise AnswerTooLarge
        if self._streams:
            self._read_events(self._unread)
        elif self._content_type.startswith(_JSON):
            self._found = _parsed(self._unread)
        found = self._found if isinstance(self._found, dict) else None
        if self.status >= 400 and not (found and found.get("error")):
            missing = self.status == httpx2.codes.NOT_FOUND
            raise MCPError(*((METHOD_NOT_FOUND, "Not Found") if missing else (INTERNAL_ERROR, "An HTTP error")))
        if found is not None and not 300 <= self.status < 400:
            return found
        if self._streams or not whole:
            raise ConnectionClosedError(code=CONNECTION_CLOSED, message="The reply ended without a response")
        if 300 <= self.status < 400:
            raise MCPError(INVALID_REQUEST, "The server answered with a redirect, which was not followed.")
        raise unreadable()

    @property
    def _streams(self) -> bool:
        return self.status < 300 and self._content_type.startswith(_EVENTS)

    @property
    def _too_large(self) -> bool:
        return len(self._unread) + len(self._data) > self._largest

    def _read_events(self, lines: bytearray) -> None:
        for line in bytes(lines).splitlines():
            field, _, value = line.partition(b":")
            if field == b"data":
                self._data += value + b"\n"
            elif field == b"event":
                self._other_event = value.strip() not in (b"", b"message")
            elif not line:
                if self._found is None and self._data.strip() and not self._other_event:
                    message = _parsed(self._data)
                    # Notifications come first. What cannot be read stands as a response that is none.
                    self._found = (None if message.get("method") else message) if isinstance(message, dict) else {}
                self._data, self._other_event = bytearray(), False


def _parsed(text: bytearray) -> Json:
    with suppress(ValueError):
        return from_json(text.decode(errors="replace").removeprefix("\ufeff"))
    return None


@asynccontextmanager
async def open_url(parts: Parts, name: str, upstream: Upstream) -> AsyncIterator[tuple[Any, Posts]]:
    """Gives the SDK's two streams, and the way around it."""
    assert upstream.url is not None
    url, seconds = httpx2.URL(upstream.url), upstream.connect_timeout_seconds
    auth = ClientCredentials(upstream.oauth, partial(parts.redactor.learn, name)) if upstream.oauth else None
    timeout = httpx2.Timeout(seconds, read=None, pool=None)
    largest = parts.config.settings.limits.max_bytes
    secure = url.scheme == "https"
    tls = httpx2.create_ssl_context() if secure else None
    connections = Connections(url.raw_host.decode(), url.port or (443 if secure else 80), tls, seconds)
    async with (
        httpx2.AsyncClient(headers=upstream.headers, auth=auth, timeout=timeout, mounts=LOOPBACK_DIRECT) as http,
        streamable_http_client(
            upstream.url, http_client=http, max_sse_event_size=2 * largest, keep_open_on_network_error=True
        ) as streams,
    ):
        with closing(connections):
            yield streams, Posts(url, http, connections, _MOST_ESCAPING * largest + _ENVELOPE)
