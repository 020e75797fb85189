"""Starts or reaches each server, asks for its tools, and stops it. No tool is called."""

import asyncio
import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import anyio

from sentinel_gate.config.settings import Limits
from sentinel_gate.config.tools import Upstream
from sentinel_gate.draft.servers import Server
from sentinel_gate.upstreams.errors import Refused, Unreachable
from sentinel_gate.upstreams.session import Endpoint, connect

_AT_ONCE = 8
_MOST_TOOLS = 1000


def list_tools(servers: Sequence[Server], seconds: float) -> list[Server]:
    async def every() -> list[Server]:
        turns = asyncio.Semaphore(_AT_ONCE)

        async def one(server: Server) -> Server:
            async with turns:
                return await _listed(server, seconds)

        return await asyncio.gather(*map(one, servers))

    # The MCP SDK logs URLs and what a server printed, and either may hold a secret.
    logging.disable()
    try:
        return asyncio.run(every())
    finally:
        logging.disable(logging.NOTSET)


async def _listed(server: Server, seconds: float) -> Server:
    """Connects as the gate itself will, so that a server which can be drafted can also be served."""
    if server.upstream is None:
        return server
    endpoint = Endpoint(server.name, server.upstream, Path.cwd(), Limits().max_bytes)
    tools = None
    try:
        # Not a task's own cancellation, which can cut short the SDK's stopping of a server that hangs.
        with anyio.move_on_after(seconds):
            async with connect(endpoint, lambda: None) as session:
                tools = await session.list_tools() if session.client.server_capabilities.tools else {}
    except Exception as error:
        return replace(server, problem=_cause(error, server.upstream))
    if tools is None:
        return replace(server, problem=f"it did not answer within {seconds:g} s (--timeout)")
    if len(tools) > _MOST_TOOLS:
        return replace(server, problem=f"it offers more than the limit of {_MOST_TOOLS} tools")
    return replace(server, tools=tuple(tool for name, tool in tools.items() if server.uses(name)))


def _cause(error: BaseException, upstream: Upstream) -> str:
    """In our own words: a server's may quote a secret."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, Refused) and (status := re.search(r"HTTP 40[13]", str(error))):
        return (
            f"it refused access ({status[0]}); give it 'headers' or 'oauth', or 'sign_in: true' for users' own accounts"
        )
    if isinstance(error, Unreachable):
        return str(error)
    if upstream.url:
        return f"no MCP server answered at its URL ({type(error).__name__})"
    if isinstance(error, OSError):
        return f"its command did not start ({error.strerror})"
    return f"it stopped, or did not speak MCP ({type(error).__name__}); run its command by hand to see why"
