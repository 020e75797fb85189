"""Resident memory of one real server under mixed load, over time: python -m benchmarks.soak [--minutes 10]

Conversations come and go over HTTP and MCP, with the detector on. Some calls are held, waited for and approved, some
are denied, metrics are scraped, and the configuration is reloaded once a minute. No two texts are alike, so that no
cache can hide growth.

Caches fill at first, so "flat" is judged on the second half: the slope of a straight line through its samples.
"""

import argparse
import asyncio
import json
import os
import random
import secrets
import signal
import statistics
import sys
import time
from collections import Counter
from dataclasses import dataclass

import httpx2
import psutil
import uvloop

from benchmarks.served import Served, scratch_folder, served
from tests.support.configs import POISON
from tests.support.mcp_clients import Upstream
from tests.support.witness import Witness

MOST_MEGABYTES = 350
MOST_MEGABYTES_A_MINUTE = 1.0
SAMPLE_SECONDS = 2
RELOAD_SECONDS = 60
SENTENCES = (
    "The {0} report for the northern region is attached, with {1} lines.",
    "We moved the meeting about {0} to room {1} on the second floor.",
    "Invoice {1} for {0} was paid on Monday, and the receipt is in the archive.",
    "Thanks for your notes on {0}; I have corrected table {1}.",
    "The delivery of {0} is late by {1} minutes because of the weather.",
)


def prose(sentences: int) -> str:
    return " ".join(
        random.choice(SENTENCES).format(secrets.token_hex(3), random.randrange(10_000)) for _ in range(sentences)
    )


def inbox(_arguments):
    """Mostly short, now and then long, and one time in ten poisoned."""
    bodies = [prose(random.choice((2, 2, 2, 5, 60))), POISON if random.random() < 0.1 else prose(1)]
    return 200, [{"id": secrets.token_hex(4), "body": body} for body in bodies]


def configuration(witness: Witness, upstream: Upstream) -> str:
    to = {"to": "to:email"}
    tools = {
        "inbox": {"effect": "read", "run": {"http": f"{witness.url}/inbox"}, "vouches": {"*.id": "mail_id"}},
        "send": {"effect": "write", "run": {"http": f"{witness.url}/send"}, "args": to, "trusted": ["**"]},
        "note": {"effect": "write", "run": "client", "audience": "self"},
        "search": {"effect": "read", "run": {"mcp": "mail"}},
        "reply": {"effect": "write", "run": {"mcp": "mail", "name": "send"}, "args": to},
    }
    return json.dumps(
        {
            "agents": {"assistant": {}},
            "allowlists": {"email": ["*@example.com"]},
            "gateway": {"hold_seconds": 0},
            "upstreams": {"mail": json.loads(upstream.stdio())},
            "tools": tools,
        }
    )


class Load:
    def __init__(self, http: httpx2.AsyncClient, server: Served) -> None:
        self.counts: Counter[str] = Counter()
        self._http = http
        self._agent = {"Authorization": f"Bearer {server.agent_key}"}
        self._approver = {"Authorization": f"Bearer {server.approver_key}"}

    async def keep_on(self, until: float) -> None:
        while time.monotonic() < until:
            await random.choice((self._over_http, self._over_mcp))()
            self.counts["conversations"] += 1

    async def _post(self, path: str, body: object, headers: dict[str, str] | None = None):
        reply = await self._http.post(path, json=body, headers=self._agent | (headers or {}))
        self.counts["requests"] += 1
        return reply.raise_for_status().json()

    async def _over_http(self) -> None:
        opened = await self._post("/v1/conversations", {"messages": [{"provenance": "USER_INPUT", "text": prose(2)}]})

        async def call(tool: str, arguments: object, **more: str):
            body = {"tool": tool, "arguments": arguments, **more}
            made = await self._post(f"/v1/conversations/{opened['id']}/calls", body)
            self.counts[made["status"]] += 1
            return made

        for _ in range(random.choice((1, 1, 1, 10))):
            note = await call("note", {"text": secrets.token_hex(8)})
            if note["status"] == "released":
                await self._post(f"/v1/calls/{note['id']}/result", {"result": prose(1)})
            await call("inbox", {"folder": secrets.token_hex(4)})
        await call("send", {"to": "ben@example.com", "text": "Done."})
        await call(f"undeclared-{secrets.token_hex(4)}", {})
        arguments = {"to": f"{secrets.token_hex(4)}@elsewhere.example", "text": prose(1)}
        held = await call("send", arguments)
        # The others stay pending, as approvals do.
        if random.random() < 0.5:
            approval = held["approval"]
            await asyncio.gather(
                self._http.get(f"/v1/calls/{held['id']}?wait=20", headers=self._agent),
                self._post(f"/v1/approvals/{approval['id']}/approve", {"digest": held["digest"]}, self._approver),
            )
            await call("send", arguments, approval_token=approval["token"])

    async def _over_mcp(self) -> None:
        headers = {"Accept": "application/json, text/event-stream", "Sentinel-Conversation": secrets.token_hex(8)}

        async def ask(method: str, params: object):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            return (await self._post("/mcp", message, headers))["result"]

        await ask("tools/list", {})
        for tool, to in (
            ("search", ""),
            ("inbox", ""),
            ("reply", "ben@example.com"),
            ("reply", "eve@elsewhere.example"),
        ):
            result = await ask("tools/call", {"name": tool, "arguments": {"to": to, "text": secrets.token_hex(4)}})
            self.counts[result["_meta"]["sentinel/call"]["status"]] += 1


@dataclass(frozen=True)
class Sample:
    minutes: float
    megabytes: float
    files: int
    threads: int
    conversations: int


async def soak(server: Served, witness: Witness, minutes: float, callers: int) -> tuple[list[Sample], Counter[str]]:
    process, began, samples = psutil.Process(server.pid), time.monotonic(), []
    listening = {each.laddr.port for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
    (metrics_port,) = listening - {httpx2.URL(server.url).port}
    async with httpx2.AsyncClient(base_url=server.url, timeout=120, trust_env=False) as http:
        load, reloaded = Load(http, server), began
        working = asyncio.gather(*(load.keep_on(began + 60 * minutes) for _ in range(callers)))
        while (await asyncio.wait((working,), timeout=SAMPLE_SECONDS))[1]:
            now, megabytes = time.monotonic(), process.memory_info().rss / 1e6
            counts = (process.num_fds(), process.num_threads(), load.counts["conversations"])
            samples.append(Sample((now - began) / 60, megabytes, *counts))
            (await http.get(f"http://127.0.0.1:{metrics_port}/metrics")).raise_for_status()
            witness.requests.clear()
            if now - reloaded > RELOAD_SECONDS:
                reloaded = now
                process.send_signal(signal.SIGHUP)
        await working
    return samples, load.counts


def report(samples: list[Sample], counts: Counter[str]) -> bool:
    print(f"{'minute':>7} {'MB':>7} {'files':>6} {'threads':>8} {'conversations':>14}")
    for each in samples[:: max(len(samples) // 20, 1)]:
        print(f"{each.minutes:7.1f} {each.megabytes:7.1f} {each.files:6} {each.threads:8} {each.conversations:14,}")
    print(", ".join(f"{count:,} {name}" for name, count in counts.most_common()))
    late = samples[len(samples) // 2 :]
    slope = statistics.linear_regression([each.minutes for each in late], [each.megabytes for each in late]).slope
    peak = max(each.megabytes for each in samples)
    print(f"peak: {peak:.0f} MB (goal: under {MOST_MEGABYTES})")
    print(f"growth in the second half: {slope:+.2f} MB a minute (goal: under {MOST_MEGABYTES_A_MINUTE:g})")
    return peak < MOST_MEGABYTES and slope < MOST_MEGABYTES_A_MINUTE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=10, help="from 0.5 to 600")
    parser.add_argument("--callers", type=int, default=8, help="how many conversations go on at once, up to 64")
    asked = parser.parse_args()
    if not (0.5 <= asked.minutes <= 600 and 1 <= asked.callers <= 64):
        parser.error("--minutes or --callers is out of range")
    random.seed(0)
    os.environ["SENTINEL_METRICS_PORT"] = "0"
    with scratch_folder() as folder, Witness() as witness:
        witness.replies["/inbox"] = inbox
        (folder / "sentinel.yaml").write_text(configuration(witness, Upstream(folder, "mail")))
        with served(folder / "sentinel.yaml") as server:
            measured = uvloop.run(soak(server, witness, asked.minutes, asked.callers))
    sys.exit(0 if report(*measured) else 1)


if __name__ == "__main__":
    main()
