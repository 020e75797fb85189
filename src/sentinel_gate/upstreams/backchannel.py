"""What passes over HTTP besides the gate's requests and their responses. The SDK's transport sends it for us."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
import httpx2
from mcp.shared.message import SessionMessage
from mcp_types import INVALID_REQUEST, jsonrpc_message_adapter
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from sentinel_gate.kernel.canonical import Json

# A server that asks faster than it takes the answers goes without.
_MOST_WAITING = 100


async def bound_wait(request: httpx2.Request, seconds: float) -> None:
    """A hook for the SDK's client, which sends nothing further until a notification or a response has been taken."""
    if request.extensions.get("mcp.message_kind", "request") != "request":
        request.extensions["timeout"] = httpx2.Timeout(seconds).as_dict()


class Backchannel:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        # None until the handshake has ended, and then empty if the server keeps no sessions.
        self.session: str | None = None
        self._waiting: asyncio.Queue[SessionMessage] = asyncio.Queue(_MOST_WAITING)

    async def note_session(self, response: httpx2.Response) -> None:
        """A hook for the SDK's client. Its first POST that names such a revision is the end of the handshake."""
        sent = response.request
        if sent.method == "POST" and sent.headers.get("mcp-protocol-version") in HANDSHAKE_PROTOCOL_VERSIONS:
            self.session = sent.headers.get("mcp-session-id", "")

    def hear(self, message: dict[str, Json], *, may_ask: bool) -> None:
        """A server from before 2026-07-28 may ask something, and wait for the answer before it goes on with a call."""
        if message["method"] == "notifications/tools/list_changed":
            self._on_change()
        elif may_ask and "id" in message:
            refusal = {"error": {"code": INVALID_REQUEST, "message": "The gate passes no request on to its client."}}
            self._send({"id": message["id"], **({"result": {}} if message["method"] == "ping" else refusal)})

    def cancel(self, id: int) -> None:
        """To a server from before 2026-07-28, a connection that closes is no cancellation."""
        self._send({"method": "notifications/cancelled", "params": {"requestId": id}})

    async def send_through(self, sdk: Any) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            while True:
                await sdk.send(await self._waiting.get())

    def _send(self, message: dict[str, Json]) -> None:
        with suppress(asyncio.QueueFull, ValueError):
            valid = jsonrpc_message_adapter.validate_python({"jsonrpc": "2.0", **message}, by_name=False)
            self._waiting.put_nowait(SessionMessage(valid))
