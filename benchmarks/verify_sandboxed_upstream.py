"""What the sandbox adds to a call: one verified install, run by `sentinel run` and run bare, in alternating blocks.

    .venv/bin/python -m benchmarks.verify_sandboxed_upstream

The server is the tests' own echo agent, served from an index on loopback, so no stranger's code runs unconfined.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from sentinel_gate.verify import pipeline
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.targets.opening import open_target
from tests.verify.supply.builders import advisories_in
from tests.verify.targets.indexes import KIT, configured_index

BLOCKS, CALLS = 20, 100
PACKAGE = "pypi:echo-mcp==1.0"
FILES = {
    "kit.py": KIT,
    "echo.py": "import kit\ndef main():\n    kit.sys.argv.append('--mcp')\n    kit.serve(lambda got, _: got['text'])\n",
}


def call(server: subprocess.Popen) -> float:
    """Milliseconds."""
    params = {"name": "answer", "arguments": {"text": "Hello"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode() + b"\n"
    began = time.perf_counter()
    server.stdin.write(request)
    server.stdin.flush()
    reply = server.stdout.readline()
    taken = 1000 * (time.perf_counter() - began)
    assert json.loads(reply)["result"]["structuredContent"] == {"reply": "Hello"}
    return taken


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        os.environ["SENTINEL_HOME"] = f"{scratch}/home"
        with configured_index() as index:
            index.add_wheel("echo-mcp", "1.0", FILES, script="echo:main")
            options = Options(advisories=advisories_in(Path(scratch, "osv")))
            with open_target(PACKAGE, options) as target:
                pipeline.verify(target, options)
        for name, text in FILES.items():
            Path(scratch, name).write_text(text)
        commands = {
            "bare": ["-u", "-c", "import echo; echo.main()"],
            "sandboxed": ["-m", "sentinel_gate", "run", PACKAGE],
        }
        running, times = {}, {name: [] for name in commands}
        for name, command in commands.items():
            began = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, *command], cwd=scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            call(running.setdefault(name, servers.enter_context(process)))
            print(f"{name}: first answer after {time.perf_counter() - began:.2f} s")
        for _ in range(BLOCKS):
            for name, server in running.items():
                times[name] += [call(server) for _ in range(CALLS)]
    for name, each in times.items():
        print(f"{name}: median {statistics.median(each):.3f} ms, p99 {statistics.quantiles(each, n=100)[-1]:.3f} ms")
    print(f"The sandbox adds {statistics.median(times['sandboxed']) - statistics.median(times['bare']):.3f} ms")


if __name__ == "__main__":
    main()
