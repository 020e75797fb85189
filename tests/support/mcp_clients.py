"""Upstreams for tests, and the official SDK's client made callable from plain test code."""

import json
import subprocess
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.stdio import StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support import forks
from tests.support.deployment import forked_sentinel


class Upstream:
    def __init__(self, folder, name):
        self.folder = folder / name
        self.folder.mkdir()
        self.command = [*forks.python(), str(Path(__file__).with_name("mcp_server.py")), str(self.folder)]

    def stdio(self, **more):
        return json.dumps({"command": self.command, "connect_timeout_seconds": 90, **more})

    @contextmanager
    def http(self):
        with forks.Fork([*self.command[-2:], "http"], stdout=subprocess.PIPE, text=True) as process:
            try:
                yield f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            finally:
                process.kill()

    def calls(self, tool):
        file = self.folder / "calls.jsonl"
        calls = map(json.loads, file.read_text().splitlines()) if file.exists() else []
        return [call for call in calls if call["tool"] == tool]


class Blocking:
    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def __getattr__(self, method):
        return lambda *given, **named: self._portal.call(lambda: getattr(self.client, method)(*given, **named))


@contextmanager
def connected(client):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client) as entered:
        yield Blocking(portal, entered)


def over_http(url, key, headers=None, **options):
    @asynccontextmanager
    async def client():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}", **(headers or {})}, timeout=120) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http), cache=None, **options) as opened,
        ):
            yield opened

    return connected(client())


def over_stdio(url, key, *flags, **options):
    env = {"SENTINEL_URL": url, "SENTINEL_API_KEY": key}
    program, *arguments = forked_sentinel()
    bridge = StdioServerParameters(command=program, args=[*arguments, "mcp", *flags], env=env)
    return connected(Client(bridge, cache=None, **options))


def text_of(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


def about(result):
    return result.meta["sentinel/call"]
