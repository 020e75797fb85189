"""The search by value: its time on a million audit records, and what its index costs decisions.

python -m benchmarks.value_search [--records N] [--keep FOLDER] [--only search|throughput]
"""

import argparse
import asyncio
import os
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

import psycopg

from benchmarks.console import key, servers, summary
from benchmarks.console_history import lengthen, play_demo
from benchmarks.gate import write_config
from benchmarks.served import scratch_folder
from benchmarks.speed.bench import RELEASED, bench
from benchmarks.speed.load import drive
from sentinel_gate.audit import indexing
from sentinel_gate.config.load import load
from sentinel_gate.server.services import open_services
from sentinel_gate.store.database import Location, locate
from tests.support.deployment import Client

_CONNECTIONS, _ROUNDS, _SECONDS, _TRIES = 32, 8, 5, 5
_RARE = "once@exfil.example"
_VALUES = {
    "An address that is nowhere": "nobody@nowhere.example",
    "One that is in one conversation": _RARE,
    "One that is in thousands": "archive@exfil.example",
    "The company's own domain": "acme.example",
}


def index_all(location: Location) -> None:
    async def run() -> None:
        async with open_services(load(Path(os.devnull)), location) as services:
            while await indexing.index_more(services.database, services.keyring):
                pass

    began = time.perf_counter()
    asyncio.run(run())
    print(f"Indexing what was waiting, with no rests: {time.perf_counter() - began:.0f} s")


def measure_search(folder: Path, records: int) -> None:
    if is_new := not (folder / "demo").exists():
        play_demo(folder)
    os.environ |= {"SENTINEL_HOME": str(folder / "demo"), "SENTINEL_DATABASE_URL": "", "SENTINEL_SECRET_KEY": ""}
    with locate() as location:
        if is_new:
            lengthen(location, records)
        index_all(location)
        with psycopg.connect(location.url) as connection:
            for table in ("audit_records", "conversations", "events", "value_index"):
                rows, size = connection.execute(
                    f"SELECT count(*), pg_total_relation_size('{table}') FROM {table}"
                ).fetchone()
                print(f"{table}: {rows:,} rows, {size / 1e6:.0f} MB")
        with (
            servers(folder) as (url, _),
            Client(url, key("assistant", "agent")) as agent,
            Client(url, key("auditor", "auditor")) as auditor,
        ):
            agent.open(untrusted=f"Write to {_RARE}.")
            flagged = auditor.ok("GET", "/v1/conversations", params={"flagged": True, "limit": 1})["items"][0]["id"]
            events = auditor.ok("GET", f"/v1/conversations/{flagged}/timeline")["items"]
            seq = next(each["seq"] for each in events if (each.get("scan") or {}).get("state") == "flagged")
            queries = {name: {"value": value} for name, value in _VALUES.items()}
            print(f"Load average: {os.getloadavg()[0]:.1f}. Seconds for a page of 50: median (slowest) of {_TRIES}")
            for name, query in (queries | {"A flagged passage": {"passage": f"{flagged}:{seq}"}}).items():
                times = []
                for _ in range(_TRIES):
                    began = time.perf_counter()
                    found = auditor.ok("GET", "/v1/conversations", params={**query, "limit": 50})
                    times.append(time.perf_counter() - began)
                    assert found["coverage"]["behind_since"] is None
                print(f"| {name} | {len(found['items'])} | {summary(times)} |", flush=True)


def measure_throughput() -> None:
    """Rounds take turns. In those without the index its progress is locked, as if another server were at it."""
    with bench() as running:
        gate = running.gate(write_config(running.folder, detection=True))
        connections = [gate.requests("mail") for _ in range(_CONNECTIONS)]
        drive(gate.url, connections, RELEASED, 1)
        rates: dict[bool, list[float]] = {False: [], True: []}
        for number in range(2 * _ROUNDS):
            indexed = number % 4 in (1, 2)
            with psycopg.connect(gate.environment["SENTINEL_DATABASE_URL"]) as connection:
                if not indexed:
                    connection.execute("SELECT FROM value_index_progress FOR UPDATE")
                # Long enough for a server that found it locked to look again.
                drive(gate.url, connections, RELEASED, 2)
                rates[indexed].append(drive(gate.url, connections, RELEASED, _SECONDS).rate)
        with psycopg.connect(gate.environment["SENTINEL_DATABASE_URL"]) as connection:
            done, stored = connection.execute(
                "SELECT sum(events), (SELECT count(*) FROM events) FROM value_index_conversations"
            ).fetchone()
    ratios = sorted(on / off for off, on in zip(rates[False], rates[True], strict=True))
    off, on = (statistics.median(rates[indexed]) for indexed in (False, True))
    print(f"Decisions a second: {off:,.0f} without the index, {on:,.0f} with it")
    print(f"With it: {statistics.median(ratios):.2f} times ({ratios[0]:.2f} to {ratios[-1]:.2f})")
    print(f"At full load, in half of the rounds, it indexed {done:,} of {stored:,} events")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the history, which takes minutes to make")
    parser.add_argument("--only", choices=("search", "throughput"))
    options = parser.parse_args()
    if options.only != "search":
        measure_throughput()
    if options.only != "throughput":
        with ExitStack() as stack:
            folder = options.keep or stack.enter_context(scratch_folder())
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
            measure_search(folder, options.records)


if __name__ == "__main__":
    main()
