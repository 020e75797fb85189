"""The latency added to an MCP call, against a `fastmcp` pass-through proxy: python -m benchmarks.speed.race

The official client calls the same tool directly, through the peer and through the gate, in alternating blocks.
"""

import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import httpx2
import psycopg
import uvloop
from mcp import Client
from mcp.client.stdio import StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from benchmarks.speed.bench import Bench, bench

HERE = Path(__file__).parent
PEER_ENVIRONMENT = HERE.parents[1] / ".cache" / "fastmcp"
TOOL = [sys.executable, str(HERE / "race_tool.py")]
BLOCKS, CALLS_A_BLOCK = 10, 30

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


def peer_python() -> str:
    uv, python = [sys.executable, "-m", "uv", "--quiet"], PEER_ENVIRONMENT / "bin" / "python"
    if not python.exists():
        subprocess.run([*uv, "venv", PEER_ENVIRONMENT], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, "-r", HERE / "race_requirements.txt"], check=True)
    return str(python)


@asynccontextmanager
async def over_http(url: str, key: str = "") -> AsyncIterator[Client]:
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"} if key else {}) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        yield client


async def race(running: Bench, transport: str) -> None:
    direct_url = running.program(TOOL)
    upstream = {"command": TOOL} if transport == "stdio" else {"url": f"{direct_url}/mcp"}
    config = running.folder / f"{transport}.yaml"
    config.write_text(CONFIG % json.dumps(upstream))
    gate = running.gate(config, transport)
    peer = [peer_python(), str(HERE / "race_peer.py")]
    target = json.dumps(TOOL) if transport == "stdio" else upstream["url"]
    quiet = {"FASTMCP_LOG_LEVEL": "WARNING", "FASTMCP_CHECK_FOR_UPDATES": "off"}
    contestants = {
        "direct": Client(StdioServerParameters(command=TOOL[0], args=TOOL[1:]))
        if transport == "stdio"
        else over_http(direct_url),
        "fastmcp, default": over_http(running.program([*peer, "default", target], quiet)),
        "fastmcp, tuned": over_http(running.program([*peer, "tuned", target], quiet)),
        "Sentinel": over_http(gate.url, gate.agent.key),
    }
    taken, number = defaultdict(list), 0
    async with AsyncExitStack() as stack:
        clients = {name: await stack.enter_async_context(client) for name, client in contestants.items()}
        # The first block warms up.
        for block in range(BLOCKS + 1):
            for name, client in clients.items():
                for tool, arguments in ARGUMENTS.items():
                    for _ in range(3 if "default" in name else CALLS_A_BLOCK):
                        number += 1
                        began = time.perf_counter()
                        result = await client.call_tool(tool, arguments(number))
                        taken[tool, name] += [(time.perf_counter() - began) * 1000] * bool(block)
                        assert not result.is_error and str(number) in result.content[0].text, result

    for tool in ARGUMENTS:
        direct = statistics.median(taken[tool, "direct"])
        added = {name: statistics.median(taken[tool, name]) - direct for name in contestants if name != "direct"}
        figures = "; ".join(f"{name} adds {milliseconds:.1f}" for name, milliseconds in added.items())
        ratio = added["Sentinel"] / added["fastmcp, tuned"]
        print(f"{transport} upstream, {tool}: direct {direct:.1f} ms; {figures}: {ratio:.2f} of the tuned peer")
    with psycopg.connect(gate.environment["SENTINEL_DATABASE_URL"]) as connection:
        counts = connection.execute("SELECT kind, count(*) FROM audit_records GROUP BY 1 HAVING count(*) > 10")
        print("  recorded meanwhile:", ", ".join(f"{count} {kind}" for kind, count in sorted(counts)))


if __name__ == "__main__":
    for upstream_transport in ("stdio", "http"):
        with bench() as started:
            uvloop.run(race(started, upstream_transport))
