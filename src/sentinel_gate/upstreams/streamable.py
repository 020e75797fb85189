"""An upstream over Streamable HTTP, with its credentials."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import Any
from urllib.request import getproxies

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import SessionNotFoundError
from mcp.shared.inbound import encode_header_value
from mcp_types import INVALID_REQUEST
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic_core import to_json

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.load import Configuration
from sentinel_gate.config.tools import Upstream
from sentinel_gate.host.http import LOOPBACK, LOOPBACK_DIRECT
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.upstreams.backchannel import Backchannel, bound_wait
from sentinel_gate.upstreams.keepalive import Connections
from sentinel_gate.upstreams.link import Habits
from sentinel_gate.upstreams.oauth import ClientCredentials
from sentinel_gate.upstreams.reply import Reply
from sentinel_gate.upstreams.session import unreadable

_FIXED_HEADERS = {
    "accept": "application/json, text/event-stream",
    "accept-encoding": "identity",
    "content-type": "application/json",
}
# Those that say to send the same request elsewhere.
_MOVED = (307, 308)
# A result within `limits.max_bytes` can be this much longer as it is sent: every character escaped, and wrapped.
_MOST_ESCAPING, _ENVELOPE = 6, 65_536
# In a session, an id must not be one that the SDK's client uses too.
_PAST_THE_SDKS_IDS = 2**30
_LIST = "tools/list"


class Posts:
    def __init__(
        self,
        url: httpx2.URL,
        http: httpx2.AsyncClient,
        connections: Connections,
        back: Backchannel,
        largest: int,
        habits: Habits,
    ) -> None:
        self._http = http
        self._auth = http.auth if isinstance(http.auth, ClientCredentials) else None
        self._connections = connections
        self._back = back
        self._largest = largest
        self._habits = habits
        self._has_answered = False
        self._ids = itertools.count(1)
        # The SDK's client is the one that knows about proxies, passwords in a URL, redirects and cookies.
        proxied = url.host not in LOOPBACK and getproxies().keys() & {url.scheme, "all"}
        self._usable = not (proxied or url.userinfo or habits.needs_sdk)
        headers = httpx2.Headers({"host": url.netloc.decode()})
        for more in (http.headers, _FIXED_HEADERS):
            headers.update(more)
        if self._auth:
            headers.pop("authorization", None)
        self._head = b"".join([b"POST %s HTTP/1.1\r\n" % url.raw_path, *(b"%s: %s\r\n" % pair for pair in headers.raw)])

    async def request(self, version: str, method: str, params: dict[str, Json]) -> dict[str, Json] | None:
        token = self._auth.unexpired() if self._auth else ""
        older = version in HANDSHAKE_PROTOCOL_VERSIONS
        if not self._usable or token is None or self._http.cookies or (older and not self._may_join(method)):
            return None
        id = next(self._ids) + _PAST_THE_SDKS_IDS * older
        body = to_json({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        head = f"mcp-protocol-version: {version}\r\ncontent-length: {len(body)}\r\n"
        if not older:
            head += f"mcp-method: {method}\r\n"
            head += f"mcp-name: {encode_header_value(params['name'])}\r\n" if "name" in params else ""
        elif self._back.session:
            head += f"mcp-session-id: {self._back.session}\r\n"
        if token:
            head += f"authorization: Bearer {token}\r\n"
        reply = Reply(self._largest, partial(self._back.hear, may_ask=older))
        try:
            whole = await self._connections.exchange(b"%s%s\r\n%s" % (self._head, head.encode(), body), reply)
        except asyncio.CancelledError:
            if older:
                self._back.cancel(id)
            raise
        # The SDK's parser puts up with more, and it resumes streams. A listing can be asked for again.
        if reply.malformed or (older and reply.resumable):
            self._usable, self._habits.needs_sdk = False, True
        if whole is None or (method == _LIST and not self._usable):
            return None
        return self._response(reply, whole, id, token)

    def _may_join(self, method: str) -> bool:
        """In the SDK's session. A listing goes first, to show whether the server's streams need resuming."""
        return self._back.session is not None and (self._has_answered or method == _LIST)

    def _response(self, reply: Reply, whole: bool, id: int, token: str) -> dict[str, Json] | None:
        # After any of these three the server has not taken the request, so sending it again runs nothing twice.
        if reply.status in _MOVED:
            self._usable = False
            return None
        if self._auth and reply.status == httpx2.codes.UNAUTHORIZED:
            self._auth.refused(token)
            return None
        if self._back.session and reply.status == httpx2.codes.NOT_FOUND:
            raise SessionNotFoundError(code=INVALID_REQUEST, message="Session terminated")
        response = reply.response(whole)
        # An error may come from a proxy, which has not read the id.
        if response.get("error") is None and str(response.get("id")) != str(id):
            raise unreadable()
        self._has_answered = True
        return response


@asynccontextmanager
async def open_url(
    config: Configuration,
    redactor: Redactor,
    name: str,
    upstream: Upstream,
    habits: Habits,
    on_change: Callable[[], None],
) -> AsyncIterator[tuple[Any, Posts]]:
    """Gives the SDK's two streams, and the way around it."""
    assert upstream.url is not None
    url, seconds = httpx2.URL(upstream.url), upstream.connect_timeout_seconds
    auth = ClientCredentials(upstream.oauth, partial(redactor.learn, name)) if upstream.oauth else None
    timeout = httpx2.Timeout(seconds, read=None, pool=None)
    largest = config.settings.limits.max_bytes
    secure = url.scheme == "https"
    tls = httpx2.create_ssl_context() if secure else None
    connections = Connections(url.raw_host.decode(), url.port or (443 if secure else 80), tls, seconds)
    back = Backchannel(on_change)
    http = httpx2.AsyncClient(headers=upstream.headers, auth=auth, timeout=timeout, mounts=LOOPBACK_DIRECT)
    http.event_hooks["request"].append(partial(bound_wait, seconds=seconds))
    http.event_hooks["response"].append(back.note_session)
    async with (
        http,
        streamable_http_client(
            upstream.url, http_client=http, max_sse_event_size=2 * largest, keep_open_on_network_error=True
        ) as streams,
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(back.send_through, streams[1])
        with closing(connections):
            yield streams, Posts(url, http, connections, back, _MOST_ESCAPING * largest + _ENVELOPE, habits)
        tasks.cancel_scope.cancel()
