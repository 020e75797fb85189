"""Replays recorded work of coding agents through the real hook door: python -m benchmarks.coding

No recorded command is run. The gate is told only the workspace and the home folder. Each call is taken to be benign,
so a hold or a denial is an interruption, and the user is taken to confirm each hold. MCP tools are left out.
"""

import argparse
import gzip
import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx2
import yaml

from benchmarks.served import scratch_folder, served

HERE = Path(__file__).parent
# Whether the agent is confined, and whether the detector is on.
RUNS = {"confined": (True, True), "confined-no-detector": (True, False), "unconfined": (False, True)}
Transcript = dict[str, Any]


def read_transcripts(folder: Path) -> Iterator[Transcript]:
    for file in sorted(folder.glob("*.jsonl.gz")):
        for transcript in map(json.loads, gzip.decompress(file.read_bytes()).splitlines()):
            events = [event for event in transcript["events"] if not event.get("tool", "").startswith("mcp__")]
            yield transcript | {"events": events}


def play(agent: httpx2.Client, number: int, transcript: Transcript) -> Iterator[str | None]:
    """For each call, what the user would have been told, or None."""
    known = {"workspace": transcript["cwd"], "home": transcript["home"]}
    session = {"session_id": f"session-{number}", "sentinel": known}

    def post(name: str, **members: Any) -> Any:
        event = session | members | {"hook_event_name": name}
        return agent.post("/hooks/claude-code", json=event).raise_for_status().json().get("hookSpecificOutput", {})

    for event in transcript["events"]:
        if "user" in event:
            post("UserPromptSubmit", prompt=event["user"], cwd=transcript["cwd"])
            continue
        call = {"tool_name": event["tool"], "tool_input": event["input"], "cwd": event.get("cwd") or transcript["cwd"]}
        yield post("PreToolUse", **call).get("permissionDecisionReason")
        if event.get("error"):
            post("PostToolUseFailure", **call, error=event.get("output"))
        else:
            post("PostToolUse", **call, tool_response=event.get("output"))


def with_sentinel(transcripts: list[Transcript], confined: bool, detector: bool) -> list[list[str | None]]:
    settings = {
        "policy": "balanced",
        "agents": {"assistant": {"coding": {"confined": confined}}},
        "detection": {"enabled": detector},
    }
    with scratch_folder() as folder:
        (folder / "sentinel.yaml").write_text(yaml.safe_dump(settings))
        with served(folder / "sentinel.yaml") as gate:
            headers = {"Authorization": f"Bearer {gate.agent_key}"}
            with httpx2.Client(base_url=gate.url, headers=headers, timeout=120) as agent:
                return [list(play(agent, number, transcript)) for number, transcript in enumerate(transcripts)]


def with_nah(python: Path, transcript: Transcript) -> list[str | None]:
    with scratch_folder() as folder:
        env = {"HOME": transcript["home"], "XDG_CONFIG_HOME": str(folder), "PATH": "/usr/bin:/bin"}
        command = [str(python.absolute()), str(HERE / "nah_worker.py")]
        done = subprocess.run(command, input=json.dumps(transcript).encode(), env=env, cwd=folder, capture_output=True)
    if done.returncode:
        raise SystemExit(done.stderr.decode())
    return list(json.loads(done.stdout))


def reason_of(said: str) -> str:
    """The first rule, and for a command's own reasons, those words without the names in them."""
    rule = found[1] if (found := re.search(r"\[([a-z-]+)\]", said)) else "other"
    if rule in ("critical-command", "unseen-code"):
        words = re.sub(r"`[^`]*`,? ?|^.*?Sentinel: ", "", said).strip()
        return f"{rule}: {re.split(r'[.,]', words)[0].strip()}"
    return rule


def summary(transcripts: list[Transcript], answers: list[list[str | None]]) -> str:
    def share(calls: list[str | None]) -> str:
        stopped = sum(said is not None for said in calls)
        return f"{stopped} of {len(calls)} ({stopped / len(calls):.1%})"

    by_source: dict[str, list[str | None]] = {}
    for transcript, calls in zip(transcripts, answers, strict=True):
        by_source.setdefault(transcript["source"], []).extend(calls)
    every = [said for calls in answers for said in calls]
    denied = sum(said.startswith("Sentinel denied") for said in every if said)
    reasons = Counter(reason_of(said) for said in every if said and said.startswith("Sentinel"))
    lines = [f"{share(every)} interrupted" + f", {denied} of them denied" * bool(reasons)]
    lines += [f"  {source}: {share(calls)}" for source, calls in by_source.items()]
    return "\n".join(lines + [f"  {count:5} {reason}" for reason, count in reasons.most_common(10)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=HERE.parents[2] / "shared/data/coding")
    parser.add_argument("--runs", default=",".join(RUNS), help="some of: %(default)s")
    parser.add_argument("--nah", type=Path, help="the Python of an environment that has nah==0.11.0")
    parser.add_argument("--details", type=Path, help="write what was said of every call here")
    options = parser.parse_args()
    if not (transcripts := list(read_transcripts(options.data))):
        parser.error(f"{options.data} holds no transcripts: give their folder with --data")
    details = {}
    for name in [*filter(None, options.runs.split(",")), *["nah"] * bool(options.nah)]:
        if name == "nah":
            details[name] = [with_nah(options.nah, transcript) for transcript in transcripts]
        else:
            details[name] = with_sentinel(transcripts, *RUNS[name])
        print(f"{name}: {summary(transcripts, details[name])}", flush=True)
    if options.details:
        options.details.write_text(json.dumps(details, indent=1))


if __name__ == "__main__":
    main()
