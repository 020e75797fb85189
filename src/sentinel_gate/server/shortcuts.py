"""Which requests may take a door's shortcut: small calls, with nothing unusual about how they are sent."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response

from sentinel_gate.doors.asgi import gate_of
from sentinel_gate.doors.http import shortcut as http
from sentinel_gate.doors.mcp import shortcut as mcp

# Given a request and its body, either answers it or does nothing at all.
Shortcut = Callable[[Request, bytes], Awaitable[Response | None]]

# A larger body is parsed off the event loop, which the ordinary routes see to.
_LARGEST = 32_000


def shortcut_for(request: Request) -> Shortcut | None:
    scope = request.scope
    largest = min(_LARGEST, gate_of(request).parts.config.settings.limits.max_bytes)
    if scope["method"] != "POST" or not 0 < int(request.headers.get("content-length", 0)) <= largest:
        return None
    if scope["path"] == "/mcp":
        return mcp.call_tool
    return http.make_call if http.PATH.fullmatch(scope["path"]) else None
