"""The latency added to an MCP call, against a `fastmcp` pass-through proxy: python -m benchmarks.speed.race

The official client calls the same tool directly, through the peer and through the gate, in alternating blocks.
Arguments choose among the upstreams: stdio, http, older.
"""

import asyncio
import itertools
import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import httpx2
import psycopg
import uvloop
from mcp import Client
from mcp.client.stdio import StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from benchmarks.speed.bench import Bench, bench

HERE = Path(__file__).parent
CACHE = HERE.parents[1] / ".cache"
OLDER_SDK = "mcp==1.30.0"
TOOL = [sys.executable, str(HERE / "race_tool.py")]
PEERS = ("default", "tuned", "fastest")
BLOCKS, CALLS_A_BLOCK = 20, 30
# As while a model thinks. After a second, the gate lists the upstream's tools again before it decides.
PAUSED_CALLS, PAUSE_SECONDS = 30, 1.2

CONFIG = """
agents: {assistant: {}}
upstreams: {notes: %s}
tools:
  look_up: {effect: read, run: {mcp: notes}}
  save: {effect: write, run: {mcp: notes}, audience: self}
"""
ARGUMENTS = {
    "look_up": lambda number: {"query": f"order {number}"},
    "save": lambda number: {"title": f"week {number}", "body": "Ask about the date, then book a room and tell Ana."},
}


def python_with(name: str, *requirements: str) -> str:
    """In an environment of its own."""
    uv, python = [sys.executable, "-m", "uv", "--quiet"], CACHE / name / "bin" / "python"
    if not python.exists():
        subprocess.run([*uv, "venv", CACHE / name], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, *requirements], check=True)
    return str(python)


@asynccontextmanager
async def over_http(url: str, key: str = "", *, mode: str = "auto") -> AsyncIterator[Client]:
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"} if key else {}) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def race(running: Bench, transport: str) -> None:
    direct_url = running.program([python_with("mcp1", OLDER_SDK), TOOL[1]] if transport == "older" else TOOL)
    upstream = {"command": TOOL} if transport == "stdio" else {"url": f"{direct_url}/mcp"}
    config = running.folder / f"{transport}.yaml"
    config.write_text(CONFIG % json.dumps(upstream))
    gate = running.gate(config, transport)
    peer = [python_with("fastmcp", "-r", str(HERE / "race_requirements.txt")), str(HERE / "race_peer.py")]
    target = json.dumps(TOOL) if transport == "stdio" else upstream["url"]
    quiet = {"FASTMCP_LOG_LEVEL": "WARNING", "FASTMCP_CHECK_FOR_UPDATES": "off"}
    # The peer speaks to an upstream in its client's revision, so it cannot join a new client to an older server.
    connect = partial(over_http, mode="legacy" if transport == "older" else "auto")
    contestants = {
        "direct": Client(StdioServerParameters(command=TOOL[0], args=TOOL[1:]))
        if transport == "stdio"
        else connect(direct_url),
        **{form: connect(running.program([*peer, form, target], quiet)) for form in PEERS},
        "Sentinel": connect(gate.url, gate.agent.key),
    }
    taken, numbers = defaultdict(partial(defaultdict, list)), itertools.count()

    async def time_call(client: Client, tool: str) -> float:
        number, began = next(numbers), time.perf_counter()
        result = await client.call_tool(tool, ARGUMENTS[tool](number))
        assert not result.is_error and str(number) in result.content[0].text, result
        return (time.perf_counter() - began) * 1000

    async with AsyncExitStack() as stack:
        clients = {name: await stack.enter_async_context(client) for name, client in contestants.items()}
        for block, (name, client), tool in itertools.product(range(BLOCKS + 1), clients.items(), ARGUMENTS):
            times = [await time_call(client, tool) for _ in range(3 if name == "default" else CALLS_A_BLOCK)]
            # The first block warms up.
            taken[tool][name] += times * bool(block)
        for _, (name, client) in itertools.product(range(PAUSED_CALLS), clients.items()):
            await asyncio.sleep(PAUSE_SECONDS / len(clients))
            taken["save, after a pause"][name].append(await time_call(client, "save"))

    for case, times in taken.items():
        print(f"{transport} upstream, {case}: direct {statistics.median(times['direct']):.1f} ms")
        for average in (statistics.median, statistics.mean):
            added = {name: average(times[name]) - average(times["direct"]) for name in (*PEERS, "Sentinel")}
            figures = ", ".join(f"{name} {milliseconds:.1f}" for name, milliseconds in added.items())
            ratios = ", ".join(f"{added['Sentinel'] / added[form]:.2f} of {form}" for form in PEERS[1:])
            print(f"  added to the {average.__name__}: {figures}: {ratios}")
    with psycopg.connect(gate.environment["SENTINEL_DATABASE_URL"]) as connection:
        counts = connection.execute("SELECT kind, count(*) FROM audit_records GROUP BY 1 HAVING count(*) > 10")
        print("  recorded meanwhile:", ", ".join(f"{count} {kind}" for kind, count in sorted(counts)))


if __name__ == "__main__":
    for upstream_transport in sys.argv[1:] or ("stdio", "http", "older"):
        with bench() as started:
            uvloop.run(race(started, upstream_transport))
