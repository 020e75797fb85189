"""The ASGI application: the console's files, and every door behind the guard."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from starlette.types import ASGIApp, Receive, Scope, Send

from sentinel_gate.api.app import open_api
from sentinel_gate.doors.mcp.app import open_gateway
from sentinel_gate.doors.proxy.app import PREFIX, open_proxy
from sentinel_gate.gate.assembly import Gate
from sentinel_gate.server.guard import Guard
from sentinel_gate.server.site import Site


@asynccontextmanager
async def open_app(gate: Gate, inside: Callable[[ASGIApp], ASGIApp] = lambda app: app) -> AsyncIterator[ASGIApp]:
    """`inside` wraps the doors, and so sees each request that the guard lets through."""
    async with open_api(gate) as http, open_gateway(gate) as gateway, open_proxy(gate) as proxy:

        async def doors(scope: Scope, receive: Receive, send: Send) -> None:
            path = scope["path"]
            door = gateway if path.rstrip("/") == "/mcp" else proxy if path.startswith(PREFIX) else http
            await door(scope, receive, send)

        yield Site(Guard(doors, gate, inside), gate)
