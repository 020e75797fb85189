"""The latency added to an MCP call, against a `fastmcp` pass-through proxy: python -m benchmarks.speed.race

A client calls the same tool directly, through the peer and through the gate. Arguments choose among the set-ups:

    stdio    the official client, and an upstream on stdio
    http     the official client, and a stateless upstream that answers in JSON
    older    the official client with the handshake, and an upstream on `mcp` 1.x with sessions
    fastmcp  `fastmcp`'s own client, and the upstream of `http`
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg

from benchmarks.speed.bench import Bench, bench

HERE = Path(__file__).parent
CACHE = HERE.parents[1] / ".cache"
OLDER_SDK = "mcp==1.30.0"
TOOL = [sys.executable, str(HERE / "race_tool.py")]
SETUPS = ("stdio", "http", "older", "fastmcp")
PEERS = ("default", "tuned", "fastest")
# By `gateway.listing_max_age_seconds`: the default, and what `sentinel init` writes.
GATES = {"Sentinel (1 s)": 1, "Sentinel (60 s)": 60}

CONFIG = """
gateway: {listing_max_age_seconds: %d}
agents: {assistant: {}}
upstreams: {notes: %s}
tools:
  look_up: {effect: read, run: {mcp: notes}}
  save: {effect: write, run: {mcp: notes}, audience: self}
"""


def python_with(name: str, *requirements: str) -> str:
    """In an environment of its own."""
    uv, python = [sys.executable, "-m", "uv", "--quiet"], CACHE / name / "bin" / "python"
    if not python.exists():
        subprocess.run([*uv, "venv", CACHE / name], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, *requirements], check=True)
    return str(python)


def race(running: Bench, setup: str) -> None:
    python = python_with("fastmcp", "-r", str(HERE / "race_requirements.txt"))
    if setup == "stdio":
        direct, upstream, target = {"command": TOOL}, {"command": TOOL}, json.dumps(TOOL)
    else:
        url = running.program([python_with("mcp1", OLDER_SDK), TOOL[1]] if setup == "older" else TOOL)
        direct, upstream, target = {"url": url}, {"url": f"{url}/mcp"}, f"{url}/mcp"
    contestants = {"direct": direct}
    quiet = {"FASTMCP_LOG_LEVEL": "WARNING", "FASTMCP_CHECK_FOR_UPDATES": "off"}
    for form in PEERS:
        url = running.program([python, str(HERE / "race_peer.py"), form, target], quiet)
        (pid,) = (child.pid for child in psutil.Process().children() if str(urlsplit(url).port) in child.cmdline())
        contestants[form] = {"url": url, "pid": pid}
    for name, age in GATES.items():
        config = running.folder / f"{setup}{age}.yaml"
        config.write_text(CONFIG % (age, json.dumps(upstream)))
        gate = running.gate(config, config.stem)
        contestants[name] = {"url": gate.url, "key": gate.agent.key, "pid": gate.pid}

    measured = json.loads(subprocess.check_output([python, HERE / "race_client.py", setup, json.dumps(contestants)]))
    for case, times in measured["taken"].items():
        print(f"{setup}, {case}: direct {statistics.median(times['direct']):.1f} ms")
        for average in (statistics.median, statistics.mean):
            added = {name: average(times[name]) - average(times["direct"]) for name in (*PEERS, *GATES)}
            figures = ", ".join(f"{name} {milliseconds:.1f}" for name, milliseconds in added.items())
            ratios = " and ".join(f"{added[name] / added['tuned']:.2f}" for name in GATES)
            print(f"  added to the {average.__name__}: {figures}: {ratios} times the tuned peer")
    print(f"{setup}, for each call sent back to back:")
    for name, cost in measured["costs"].items():
        calls = cost.pop("calls")
        print(f"  {name}:", ", ".join(f"{total / calls:.2f} {what}" for what, total in sorted(cost.items())))
    with psycopg.connect(gate.environment["SENTINEL_DATABASE_URL"]) as connection:
        counts = connection.execute("SELECT kind, count(*) FROM audit_records GROUP BY 1 HAVING count(*) > 10")
        print("  the last gate recorded:", ", ".join(f"{count} {kind}" for kind, count in sorted(counts)), flush=True)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or SETUPS:
        with bench() as started:
            race(started, chosen)
