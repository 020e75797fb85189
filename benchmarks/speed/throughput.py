"""Decisions a second at 32 connections, beside a bare route and pgbench: python -m benchmarks.speed.throughput"""

import json
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import psycopg

from benchmarks.gate import write_config
from benchmarks.speed.bare import TABLE
from benchmarks.speed.bench import CALLS, RELEASED, Gate, bench, distinct
from benchmarks.speed.load import drive
from sentinel_gate.store.postgres import Account, programs

CONNECTIONS, ROUNDS, SECONDS = 32, 5, 4


def pgbench(url: str, folder: Path) -> float:
    script = folder / "insert.sql"
    script.write_text(f"INSERT INTO bare (body) VALUES ('{json.dumps(CALLS['mail']).replace(':', ' ')}')")
    program = programs(Account.for_database(None), None) / "pgbench"
    options = ("-n", "-M", "prepared", "-c", CONNECTIONS, "-T", SECONDS, "-f", script, url)
    report = subprocess.run([program, *map(str, options)], capture_output=True, text=True, check=True).stdout
    return float(re.findall(r"tps = ([\d.]+)", report)[0])


def sealing_backlog(gate: Gate) -> int:
    with psycopg.connect(gate.environment["SENTINEL_DATABASE_URL"]) as connection:
        return connection.execute("SELECT count(*) FROM audit_unsealed").fetchall()[0][0]


def main() -> None:
    with bench() as running:
        gate = running.gate(write_config(running.folder, detection=True))
        database = running.database("bare")
        with psycopg.connect(database) as connection:
            connection.execute(TABLE)
        bare = running.program([sys.executable, "-m", "benchmarks.speed.bare"], {"SENTINEL_DATABASE_URL": database})
        runs = {"bare": (bare, [distinct("/calls", "mail", {}) for _ in range(CONNECTIONS)])}
        runs |= {kind: (gate.url, [gate.requests(kind) for _ in range(CONNECTIONS)]) for kind in CALLS}
        for url, connections in runs.values():
            drive(url, connections, RELEASED, 1)

        rates, latencies, backlog = defaultdict(list), defaultdict(list), 0
        for _ in range(ROUNDS):
            for name, (url, connections) in runs.items():
                load = drive(url, connections, RELEASED, SECONDS)
                rates[name].append(load.rate)
                latencies[name] += load.latencies
                backlog = max(backlog, sealing_backlog(gate))
        inserts = pgbench(database, running.folder)

    print(f"pgbench: {inserts:,.0f} inserts a second")
    for name, found in rates.items():
        ratios = sorted(rate / bare_rate for rate, bare_rate in zip(found, rates["bare"], strict=True))
        slow = statistics.quantiles(latencies[name], n=100)[98] * 1000
        print(
            f"{name}: {statistics.median(found):,.0f} a second, p99 {slow:.0f} ms; "
            f"{statistics.median(ratios):.2f} of the bare route ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        )
    print(f"most records waiting for their seal at the end of a round: {backlog}")


if __name__ == "__main__":
    main()
