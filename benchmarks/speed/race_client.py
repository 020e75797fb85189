"""Times calls to each contestant, in alternating blocks. It runs in the peer's environment, which has both clients.

race_client.py SETUP CONTESTANTS    # a JSON object: by name, a `url`, `key` and `pid`, or a `command`

It prints JSON: each call's milliseconds and, for calls sent back to back, each side's requests and CPU time.
"""

import asyncio
import itertools
import json
import sys
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any
from urllib.request import ProxyHandler, build_opener

import fastmcp
import httpx2
import psutil
import uvloop
from mcp import Client
from mcp.client.stdio import StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

BLOCKS, CALLS_A_BLOCK = 10, 20
# As while a model thinks. It is longer than the default age of a tool listing.
PAUSED_CALLS, PAUSE_SECONDS = 20, 1.2
ARGUMENTS = {
    "look_up": lambda number: {"query": f"order {number}"},
    "save": lambda number: {"title": f"week {number}", "body": "Ask about the date, then book a room and tell Ana."},
}
SENT: Counter[str] = Counter()
_send = httpx2.AsyncClient.send


async def counting_send(client: httpx2.AsyncClient, request: httpx2.Request, **options: Any) -> httpx2.Response:
    response = await _send(client, request, **options)
    SENT["client requests"] += 1
    SENT["asked for progress"] += b'"progressToken"' in request.content
    SENT["replies as event streams"] += "event-stream" in response.headers.get("content-type", "")
    return response


@asynccontextmanager
async def connected(setup: str, contestant: dict[str, Any]) -> AsyncIterator[Any]:
    if "command" in contestant:
        program, *arguments = contestant["command"]
        async with Client(StdioServerParameters(command=program, args=arguments)) as client:
            yield client
        return
    url, key = f"{contestant['url']}/mcp", contestant.get("key")
    if setup == "fastmcp":
        async with fastmcp.Client(url, auth=key) as client:
            yield client
        return
    # The peer speaks to an upstream in its client's revision, so it cannot join a new client to an older server.
    mode = "legacy" if setup == "older" else "auto"
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


def spent(contestant: dict[str, Any], upstream: str | None) -> Counter[str]:
    """Running totals, of which a block takes the difference."""
    totals = Counter({**SENT, "client CPU ms": 1000 * time.process_time()})
    if "pid" in contestant:
        totals["proxy CPU ms"] = 1000 * sum(psutil.Process(contestant["pid"]).cpu_times()[:2])
    if upstream:
        with build_opener(ProxyHandler({})).open(f"{upstream}/counts") as reply:
            totals.update(json.load(reply))
    return totals


async def main(setup: str, contestants: dict[str, Any]) -> None:
    taken, costs, numbers = defaultdict(partial(defaultdict, list)), defaultdict(Counter), itertools.count()
    upstream = contestants["direct"].get("url")

    async def time_call(client: Any, tool: str) -> float:
        number, began = next(numbers), time.perf_counter()
        result = await client.call_tool(tool, ARGUMENTS[tool](number))
        assert not result.is_error and str(number) in result.content[0].text, result
        return (time.perf_counter() - began) * 1000

    async with AsyncExitStack() as stack:
        clients = {name: await stack.enter_async_context(connected(setup, how)) for name, how in contestants.items()}
        for block, (name, client), tool in itertools.product(range(BLOCKS + 1), clients.items(), ARGUMENTS):
            before = spent(contestants[name], upstream)
            times = [await time_call(client, tool) for _ in range(2 if name == "default" else CALLS_A_BLOCK)]
            # The first block warms up.
            if block:
                taken[tool][name] += times
                costs[name] += spent(contestants[name], upstream) - before + Counter(calls=len(times))
        for _, (name, client) in itertools.product(range(PAUSED_CALLS), clients.items()):
            await asyncio.sleep(PAUSE_SECONDS / len(clients))
            taken["save, after a pause"][name].append(await time_call(client, "save"))
    print(json.dumps({"taken": taken, "costs": costs}))


if __name__ == "__main__":
    httpx2.AsyncClient.send = counting_send
    uvloop.run(main(sys.argv[1], json.loads(sys.argv[2])))
