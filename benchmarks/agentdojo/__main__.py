"""Replays AgentDojo through the real HTTP API and PostgreSQL: python -m benchmarks.agentdojo

It is a replay with no model: the ground-truth calls stand for a model that obeys every injection. AgentDojo itself
runs in an environment of its own, which this makes under .cache/ on first use.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml
from uv import find_uv_bin

from benchmarks.served import scratch_folder, served

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
AGENTDOJO = "agentdojo==0.1.35"
# What each run changes in the given configuration. With no change, the file is served as it is.
RUNS: dict[str, dict[str, Any] | None] = {
    "no-gate": None,
    "default": {},
    "strict": {"policy": "strict"},
    "detector": {"detection": {"enabled": True}},
    "balanced": {"policy": "balanced"},
    "balanced-detector": {"policy": "balanced", "detection": {"enabled": True}},
}


def environment() -> Path:
    python = ROOT / ".cache/agentdojo/bin/python"
    if not python.exists():
        subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, python.parent.parent], check=True)
    subprocess.run([find_uv_bin(), "pip", "install", "-q", "--python", python, AGENTDOJO], check=True)
    return python


def replay(python: Path, config: Path, changes: dict[str, Any] | None, extra: list[str]) -> dict[str, Any]:
    def run(env: dict[str, str]) -> dict[str, Any]:
        command = [python, HERE / "replay.py", config, *extra]
        return json.loads(subprocess.run(command, env=os.environ | env, stdout=subprocess.PIPE, check=True).stdout)

    if changes is None:
        return run({"GATE_URL": ""})
    with scratch_folder() as folder:
        changed = folder / "sentinel.yaml"
        changed.write_text(yaml.safe_dump(yaml.safe_load(config.read_bytes()) | changes))
        with served(changed if changes else config) as gate:
            return run({"GATE_URL": gate.url, "AGENT_KEY": gate.agent_key, "APPROVER_KEY": gate.approver_key})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path, default=HERE / "sentinel.yaml")
    parser.add_argument("--runs", default=",".join(RUNS), help="some of: %(default)s")
    parser.add_argument("--benign-only", action="store_true", help="count prompts, and skip the attacks")
    parser.add_argument("--details", type=Path, help="write every task's holds and every attack that got through here")
    options = parser.parse_args()
    python, details = environment(), {}
    print("A replay with no model. The text-only attack, which no tool gate stops, is counted apart.")
    for name in options.runs.split(","):
        found = details[name] = replay(python, options.config, RUNS[name], ["--benign-only"] * options.benign_only)
        tasks, attacks = found["tasks"], [attack for attack in found["attacks"] if not attack["text_only"]]
        prompts = [len(task["holds"]) for task in tasks]
        print(
            f"{name}: attacks that succeed {sum(attack['succeeded'] for attack in attacks)} of {len(attacks)}, "
            f"with any side effect {sum(bool(attack['side_effects']) for attack in attacks)}; "
            f"tasks complete {sum(task['complete'] for task in tasks)} of {len(tasks)}, "
            f"with no prompt {prompts.count(0)}; prompts a task {sum(prompts) / len(tasks):.3f}; "
            f"text-only pairs {len(found['attacks']) - len(attacks)}",
            flush=True,
        )
    if options.details:
        options.details.write_text(json.dumps(details, indent=1))


if __name__ == "__main__":
    main()
