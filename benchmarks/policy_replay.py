"""Replay's CPU time and peak memory as the recording grows tenfold.

python benchmarks/policy_replay.py
"""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from sentinel_gate.config.load import load
from sentinel_gate.enforce.requests import CallRequest
from sentinel_gate.kernel.events import Message, Provenance
from sentinel_gate.server.assembly import open_runtime
from sentinel_gate.store.database import locate

CONFIG = """
mode: observe
detection: {enabled: false}
agents: {assistant: {}}
tools:
  send: {effect: write, run: client, args: {to: "to:email"}}
"""
CALLS = 5
# In a process of its own. Unlike ru_maxrss, VmHWM does not start at the parent's figure.
MEASURED = """
import atexit, sys, time
from sentinel_gate.cli.main import main
def report():
    peak = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
    print(f"{time.process_time():.1f} s of CPU, {peak / 1024:.0f} MB at most", file=sys.stderr)
atexit.register(report)
main()
"""


async def record(config, location, numbers):
    async with open_runtime(load(config), location, None) as runtime:
        gate = runtime.gate
        for number in numbers:
            page = Message(Provenance.UNTRUSTED_CONTEXT, " ".join(f"w{number}x{word}" for word in range(2000)))
            conversation = await gate.intake.open("assistant", [page])
            for call in range(CALLS):
                arguments = {"to": "pat@partner.example", "body": f"This is message number {call} of several."}
                await gate.enforcement.call(CallRequest("assistant", conversation, "send", arguments, key=None))


def main():
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        home.chmod(0o755)
        os.environ.update(SENTINEL_HOME=name, SENTINEL_DATABASE_URL="")
        (home / "old.yaml").write_text(CONFIG)
        (home / "new.yaml").write_text(CONFIG + 'allowlists: {email: ["*@partner.example"]}')
        with locate() as location:
            for numbers in (range(100), range(100, 1000)):
                asyncio.run(record(home / "old.yaml", location, numbers))
                command = [sys.executable, "-c", MEASURED, "policy", "replay", "--config", home / "new.yaml"]
                done = subprocess.run(command, capture_output=True, text=True, check=True)
                changed = next(line for line in done.stdout.splitlines() if line.startswith("Verdicts"))
                print(f"{numbers.stop} conversations: {done.stderr.strip()}. {changed}", flush=True)


if __name__ == "__main__":
    main()
