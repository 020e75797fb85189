"""The gate's own speed and size: python -m benchmarks.gate"""

import os
import statistics
import subprocess
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import psutil
import yaml

from benchmarks.served import scratch_folder, served
from sentinel_gate.config.load import load
from sentinel_gate.kernel.canonical import call_digest, parse
from sentinel_gate.kernel.conversation import Conversation
from sentinel_gate.kernel.decide import Definition, Rules, Snapshot, ToolCall, decide
from sentinel_gate.kernel.events import Attempt, Message, Provenance, Result
from sentinel_gate.kernel.verdicts import Outcome, Verdict
from tests.support.deployment import SENTINEL, Client

CONFIG = """
rules: [own.cedar]
detection: {enabled: %s}
agents: {assistant: {}}
allowlists: {email: ["*@example.com"]}
tools:
  inbox: {effect: read, run: client, trusted: ["*.date"], vouches: {"*.id": mail_id}}
  send:
    effect: write
    run: client
    args: {"to.*": "to:email", reply_to: "ref:mail_id"}
    schema: {type: object, properties: {to: {type: array}, reply_to: {}, subject: {}, body: {type: string}}}
"""
RULE = '@id("few") forbid (principal, action == Action::"send", resource) when { context.calls.send > 100000 };'
ARGUMENTS = b"""{"to": ["ana@example.com", "ben@example.com"], "reply_to": "m3", "subject": "This week", "body":
"Hello both, I went through the inbox and there are three things that need an answer before Friday. The supplier \
wants a date, finance is missing two receipts, and the room booking for the review has lapsed. Thanks!"}"""


def inbox(turn: int) -> list[dict[str, str]]:
    """Ten mails of sixty words."""
    return [
        {
            "id": f"m{n}",
            "date": "2026-03-02",
            "body": " ".join(f"word{(turn * 601 + n * 61 + i) ** 2 % 9973}" for i in range(60)),
        }
        for n in range(10)
    ]


def write_config(folder: Path, *, detection: bool) -> Path:
    (folder / "own.cedar").write_text(RULE)
    (folder / "sentinel.yaml").write_text(CONFIG % detection)
    return folder / "sentinel.yaml"


def milliseconds(work: Callable[[], object], times: int) -> list[float]:
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        taken.append((time.perf_counter() - began) * 1000)
    return sorted(taken)


def decision(folder: Path) -> None:
    """Parse, digest and `decide`, for a mail in a tainted conversation that has read fifty others."""
    file = write_config(folder, detection=False)
    default = load(file)
    file.write_text(
        yaml.safe_dump(yaml.safe_load(file.read_text()) | {"policy": "balanced", "workspace": {"roots": ["."]}})
    )
    configs, state = {"default": default, "balanced": load(file)}, Conversation()
    state.absorb(Message(Provenance.USER_INPUT, "Go through my mail and tell Ana and Ben what needs an answer."))
    for turn in range(5):
        state.absorb(
            Attempt(str(turn), "inbox", {}, "", Verdict(Outcome.ALLOW, ()), True, False, default.tools["inbox"].result)
        )
        state.absorb(Result(str(turn), inbox(turn)))
    definition = Definition(schemas=(default.schemas["send"],))

    def once(rules: Rules) -> None:
        arguments = parse(ARGUMENTS)
        call_digest("assistant", "conversation", "send", arguments)
        snapshot = Snapshot(datetime.now(UTC), state, None, definition)
        assert decide(rules, snapshot, ToolCall("assistant", "send", arguments)).runs

    taken: dict[str, list[float]] = {name: [] for name in configs}
    for _ in range(50):  # In turns, so that whatever else the machine does falls on both.
        for name, config in configs.items():
            taken[name] += milliseconds(partial(once, config.rules), 100)
    for name, times in taken.items():
        median, slow = statistics.median(times), statistics.quantiles(times, n=100)[98]
        ratio = median / statistics.median(taken["default"])
        print(f"a decision under {name}: median {median:.3f} ms, p99 {slow:.3f} ms; {ratio:.2f} times default")


def server(folder: Path, *, detection: bool) -> None:
    with served(write_config(folder, detection=detection)) as gate, Client(gate.url, gate.agent_key) as agent:
        conversation = agent.open("Go through my mail.")
        agent.ok("POST", f"/v1/calls/{agent.call(conversation, 'inbox')['id']}/result", {"result": inbox(0)})
        taken = milliseconds(lambda: agent.call(conversation, "inbox"), 300)
        time.sleep(3)
        resident = psutil.Process(gate.pid).memory_info().rss / 1e6
    print(
        f"server, detection {'on' if detection else 'off'}: idles at {resident:.0f} MB resident (PostgreSQL aside); "
        f"a read over HTTP, recorded, takes a median of {statistics.median(taken):.1f} ms"
    )


def demo(folder: Path) -> None:
    def once() -> None:
        env = os.environ | {"SENTINEL_HOME": str(folder)}
        subprocess.run([*SENTINEL, "demo", "--once"], env=env, stdout=subprocess.DEVNULL, check=True)

    (cold,), warm = milliseconds(once, 1), milliseconds(once, 3)
    print(f"sentinel demo --once: {cold / 1000:.1f} s the first time, then a median of {warm[1] / 1000:.1f} s")


if __name__ == "__main__":
    with scratch_folder() as scratch:
        decision(scratch)
        server(scratch, detection=False)
        server(scratch, detection=True)
        demo(scratch)
