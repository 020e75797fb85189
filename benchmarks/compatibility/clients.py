"""The official Python and TypeScript clients. Each gives a server's tools, and the results of some calls."""

import asyncio
import json
import os
import subprocess
from contextlib import AsyncExitStack
from pathlib import Path

import httpx2
from mcp import Client, MCPError
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from tests.support.published import NODE_MODULES


def with_python(server: dict, calls: list) -> dict:
    with Path(os.devnull).open("w") as nowhere:
        return asyncio.run(_with_python(server, calls, nowhere))


async def _with_python(server: dict, calls: list, errors) -> dict:
    async with AsyncExitStack() as stack:
        if "url" in server:
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=server["headers"], timeout=300))
            client = Client(streamable_http_client(server["url"], http_client=http))
        else:
            program, *arguments = server["command"]
            process = StdioServerParameters(command=program, args=arguments, env=server["env"], cwd=server["cwd"])
            # Old servers exit on the newer handshake, and this client does not try them again.
            client = Client(stdio_client(process, errors), mode="legacy")
        await stack.enter_async_context(client)
        tools, results = _as_json(await client.list_tools())["tools"], []
        for name, arguments in calls:
            try:
                results.append(_as_json(await client.call_tool(name, arguments)))
            except MCPError as error:
                results.append({"error": error.message})
    return {"tools": tools, "results": results}


def with_typescript(server: dict, calls: list) -> dict:
    job = json.dumps({"modules": str(NODE_MODULES), "server": server, "calls": calls})
    script = Path(__file__).with_name("client.mjs")
    return json.loads(subprocess.run(["node", script], input=job, stdout=subprocess.PIPE, text=True, check=True).stdout)


def _as_json(model) -> dict:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
