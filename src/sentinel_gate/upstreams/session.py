"""A connected upstream. The SDK's client negotiates, and does all that is rare; listings and calls go around it.

Its sessions, streams and HTTP client add about a millisecond to a request, which is a third of what the whole gate may
add to a call. Whatever a `Direct` declines, it has not sent, and the SDK then sends it.
"""

from typing import Protocol

from mcp import Client
from mcp.shared.exceptions import MCPError
from mcp.shared.inbound import X_MCP_HEADER_KEY
from mcp_types import (
    CLIENT_CAPABILITIES_META_KEY,
    CLIENT_INFO_META_KEY,
    PARSE_ERROR,
    PROTOCOL_VERSION_META_KEY,
    CallToolResult,
    ErrorData,
    ListToolsResult,
)
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError
from pydantic_core import to_json

from sentinel_gate import __version__
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.results import is_only_text
from sentinel_gate.upstreams.link import Progress

CLIENT_INFO = {"name": "sentinel", "version": __version__}
_MIRRORS_ARGUMENTS = f'"{X_MCP_HEADER_KEY}"'.encode()


class Direct(Protocol):
    async def request(self, version: str, method: str, params: dict[str, Json]) -> dict[str, Json] | None:
        """The JSON-RPC response, or None if the server has not taken the request. Raises the SDK's errors."""


class AnswerTooLarge(Exception):
    """It was not read to its end."""


def unreadable() -> MCPError:
    return MCPError(PARSE_ERROR, "the answer is not a JSON-RPC response")


class Session:
    def __init__(self, client: Client, direct: Direct) -> None:
        self.client = client
        self._direct: Direct | None = direct
        self._version = client.protocol_version
        self._listed: tuple[bytes, ListToolsResult] | None = None
        self._stamp: dict[str, Json] = {}
        if self._version not in HANDSHAKE_PROTOCOL_VERSIONS:
            meta = {CLIENT_INFO_META_KEY: CLIENT_INFO, CLIENT_CAPABILITIES_META_KEY: {}}
            self._stamp = {"_meta": {PROTOCOL_VERSION_META_KEY: self._version, **meta}}

    async def list_tools(self, cursor: str | None) -> ListToolsResult:
        """A page that is as the last one was is the same object."""
        page = await self._ask("tools/list", {"cursor": cursor} if cursor else {})
        if page is not None:
            # Nothing else of a page is used, so nothing else in it can fail the listing.
            used = {"tools": page.get("tools"), "nextCursor": page.get("nextCursor")}
            written = to_json(used)
            if _MIRRORS_ARGUMENTS not in written:
                if self._listed is None or self._listed[0] != written:
                    self._listed = written, ListToolsResult.model_validate(used, by_name=False)
                return self._listed[1]
            # The SDK puts such a tool's arguments into headers too, going by the listings that it has seen.
            self._direct = None
        return await self.client.list_tools(cursor=cursor)

    async def call_tool(self, name: str, arguments: Json, progress: Progress | None, *, traced: bool) -> Json:
        """Sends the call once. Gives a valid `CallToolResult`, or None if the tool asks for further input."""
        # It is the SDK that relays progress, and that passes a trace on.
        result = None if progress or traced else await self._ask("tools/call", {"name": name, "arguments": arguments})
        if result is None:
            # The session's method: the client's would send again when asked for more input.
            answer = await self.client.session.call_tool(
                name, arguments, progress_callback=progress, allow_input_required=True
            )
            return _dumped(answer) if isinstance(answer, CallToolResult) else None
        if result.get("resultType") == "input_required":
            return None
        if is_only_text(result.get("content")) and isinstance(result.get("isError", False), bool):
            return result
        return _dumped(CallToolResult.model_validate(result, by_name=False))

    async def _ask(self, method: str, params: dict[str, Json]) -> dict[str, Json] | None:
        response = await self._direct.request(self._version, method, params | self._stamp) if self._direct else None
        if response is None:
            return None
        if response.get("error") is None and isinstance(result := response.get("result"), dict):
            return result
        try:
            raise MCPError.from_error_data(ErrorData.model_validate(response.get("error")))
        except ValidationError:
            raise unreadable() from None


def _dumped(result: CallToolResult) -> Json:
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)
