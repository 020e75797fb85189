"""Starts or reaches each server, asks for its tools, and stops it. No tool is called."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp import Client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from sentinel_gate.config.tools import Upstream
from sentinel_gate.draft.servers import Server
from sentinel_gate.host.http import LOOPBACK_DIRECT
from sentinel_gate.upstreams.link import Unreachable, all_pages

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
    if server.upstream is None:
        return server
    refusals: list[int] = []
    tools = None
    try:
        # Not a task's own cancellation, which can cut short the SDK's stopping of a server that hangs.
        with anyio.move_on_after(seconds):
            async with _connect(server.upstream, refusals) as client:
                tools = await all_pages(client.list_tools, "tools") if client.server_capabilities.tools else []
    except Exception as error:
        return replace(server, problem=_cause(error, server.upstream, refusals))
    if tools is None:
        return replace(server, problem=f"it did not answer within {seconds:g} s (--timeout)")
    if len(tools) > _MOST_TOOLS:
        return replace(server, problem=f"it offers more than the limit of {_MOST_TOOLS} tools")
    return replace(server, tools=tuple({tool["name"]: tool for tool in tools}.values()))


def _cause(error: BaseException, upstream: Upstream, refusals: list[int]) -> str:
    """In our own words: a server's may quote a secret."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if refusals:
        return f"it refused access (HTTP {refusals[0]}); the gate cannot sign in, so give it 'headers' or 'oauth'"
    if isinstance(error, Unreachable):
        return str(error)
    if upstream.url:
        # Cursor's file has no `type` that would tell.
        is_sse = urlsplit(str(upstream.url)).path.rstrip("/").endswith("/sse")
        hint = "; if that is its SSE URL, give its Streamable HTTP one" if is_sse else ""
        return f"no MCP server answered at its URL ({type(error).__name__}){hint}"
    if isinstance(error, OSError):
        return f"its command did not start ({error.strerror})"
    return f"it stopped, or did not speak MCP ({type(error).__name__}); run its command by hand to see why"


@asynccontextmanager
async def _connect(upstream: Upstream, refusals: list[int]) -> AsyncIterator[Client]:
    async def note_refusal(response: httpx2.Response) -> None:
        if response.status_code in (httpx2.codes.UNAUTHORIZED, httpx2.codes.FORBIDDEN):
            refusals.append(response.status_code)

    async with AsyncExitStack() as stack:
        transport: Any
        if upstream.command:
            program, *arguments = upstream.command
            server = StdioServerParameters(command=program, args=arguments, env=upstream.env, cwd=upstream.cwd)
            # What a server says on its way down often quotes its settings.
            transport = stdio_client(server, stack.enter_context(Path(os.devnull).open("w")))  # noqa: ASYNC230, SIM115
        else:
            http = httpx2.AsyncClient(
                headers=upstream.headers, timeout=None, mounts=LOOPBACK_DIRECT, event_hooks={"response": [note_refusal]}
            )
            transport = streamable_http_client(str(upstream.url), http_client=await stack.enter_async_context(http))
        yield await stack.enter_async_context(Client(transport, cache=None))
