"""What a server from before 2026-07-28 expects over HTTP besides requests. The SDK's transport sends it for us."""

import asyncio
from contextlib import suppress
from typing import Any

import anyio
import httpx2
from mcp.shared.message import SessionMessage
from mcp_types import INVALID_REQUEST, jsonrpc_message_adapter
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from sentinel_gate.core.canonical import Json

# A server that asks faster than it takes the answers goes without.
_MOST_WAITING = 100


class Backchannel:
    def __init__(self) -> None:
        # None until the handshake has ended, and then empty if the server keeps no sessions.
        self.session: str | None = None
        self._waiting: asyncio.Queue[SessionMessage] = asyncio.Queue(_MOST_WAITING)

    async def note_session(self, response: httpx2.Response) -> None:
        """A hook for the SDK's client. Its first POST that names such a revision is the end of the handshake."""
        sent = response.request
        if sent.method == "POST" and sent.headers.get("mcp-protocol-version") in HANDSHAKE_PROTOCOL_VERSIONS:
            self.session = sent.headers.get("mcp-session-id", "")

    def answer(self, request: dict[str, Json]) -> None:
        """The server may wait for this before it goes on with a call."""
        refusal = {"error": {"code": INVALID_REQUEST, "message": "The gate passes no request on to its client."}}
        self._send({"id": request["id"], **({"result": {}} if request["method"] == "ping" else refusal)})

    def cancel(self, id: int) -> None:
        """To these servers, a connection that closes is no cancellation."""
        self._send({"method": "notifications/cancelled", "params": {"requestId": id}})

    async def send_through(self, sdk: Any) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            while True:
                await sdk.send(await self._waiting.get())

    def _send(self, message: dict[str, Json]) -> None:
        with suppress(asyncio.QueueFull, ValueError):
            valid = jsonrpc_message_adapter.validate_python({"jsonrpc": "2.0", **message}, by_name=False)
            self._waiting.put_nowait(SessionMessage(valid))
