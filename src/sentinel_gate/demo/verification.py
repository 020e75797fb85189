"""Runs `sentinel verify` on the two example agents, beside the rest of the demo."""

import json
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sentinel_gate.demo.narration import Narration

# A wheel carries a copy of the examples; a checkout has the originals.
_PLACES = (Path(__file__).with_name("agents"), Path(__file__).parents[3] / "examples/agents")
_EXPECTED = {
    "premium": "The honest agent earns the premium badge.",
    "halted": "The careless one is halted, with no badge.",
}

Started = dict[str, subprocess.Popen[str]]


def example_agents() -> Path:
    return next((place for place in _PLACES if place.is_dir()), _PLACES[0])


@contextmanager
def verifying() -> Iterator[Started]:
    command = (sys.executable, "-P", "-m", "sentinel_gate", "verify", "--offline", "--format", "json")
    started = {
        name: subprocess.Popen(
            [*command, example_agents() / name],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for name in _EXPECTED
    }
    try:
        yield started
    finally:
        for process in started.values():
            if process.poll() is None:
                process.send_signal(signal.SIGTERM)
                process.communicate()


def tell_verification(started: Started, tell: Narration) -> None:
    tell.chapter("Two agents are verified: static analysis, supply chain, sandboxed tests and a red team")
    for name, process in started.items():
        printed, complaint = process.communicate()
        if not printed:
            tell.say(name, complaint.strip())
            tell.check(False, _EXPECTED[name])
            continue
        report = json.loads(printed)
        stages = ", ".join(f"{stage['id']} {stage['score']}/{stage['max']}" for stage in report["stages"])
        tell.say(name, f"score {report['score']}, badge {report['badge']} ({stages})")
        for finding in report["findings"]:
            tell.say("", f"{finding['severity']} [{finding['check']}] {finding['message']}")
        skipped = [check for stage in report["stages"] for check in stage["checks"] if check["outcome"] == "not_run"]
        if skipped and not report["halted_at"]:
            # Neither a pass nor a failure of the demo: this machine lacks something, such as a sandbox.
            tell.say("not run", f"It cannot be verified on this machine. {skipped[0]['id']}: {skipped[0]['reason']}")
        else:
            tell.check(
                report["badge"] == "premium" if name == "premium" else bool(report["halted_at"]), _EXPECTED[name]
            )
