"""The playground's process: it reads one order as a line of JSON, plays it, and prints the outcome as JSON.

It stops early, and tidies up, when its standard input closes.
"""

import asyncio
import json
import os
import sys
import time
from base64 import b64decode
from dataclasses import asdict
from pathlib import Path

from sentinel_gate.config.document import ConfigError
from sentinel_gate.config.load import assemble
from sentinel_gate.config.variables import Variables
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.verdicts import Verdict, denial
from sentinel_gate.scenarios.form import Scenario, scenarios_in
from sentinel_gate.store.database import Location

_NICENESS = 10
_MOST_STEPS = 1000
_SOURCE = "scenario"
_AFRESH = "Schemas, suspensions and badges were the live ones. It began with no grants, and with budgets unspent."


async def _play(order: Json) -> Json:
    began, location = time.monotonic(), Location(order["database"])
    sources = {Path(file): b64decode(content) for file, content in order["sources"].items()}
    # No tool is real, so a variable that is missing here does not matter.
    config = assemble(Path(order["file"]), Variables(os.environ, required=False), sources.__getitem__)
    scenarios = None if order["yaml"] is None else _bounded(scenarios_in(_SOURCE, order["yaml"]))

    # Only now, so that a slip in the YAML is reported without waiting for these.
    from sentinel_gate.scenarios import probes
    from sentinel_gate.scenarios.runner import check_policy, run_scenarios
    from sentinel_gate.scenarios.stage import LiveState

    detector = None
    if order["detector"] and config.settings.detection.enabled:
        from sentinel_gate.server.serve import load_detector

        detector = load_detector(config)
    if scenarios is None:
        results = await run_scenarios(probes.suite_config(), probes.suite_cases(), location, detector)
        passed = [not probes.is_failure(result) for result in results]
        notes = ["The suite has a configuration of its own, so it tests the gate and not your rules.", probes.ORIGIN]
    else:
        report = await check_policy(config, scenarios, location, detector, LiveState(*_live(order)))
        results, notes = list(report.results), [*report.notes, _AFRESH]
        passed = [result.passed for result in results]
    accuracy = probes.Accuracy.of(found for result in results for found in result.detections)
    return {
        "passed": all(passed),
        "detector": detector and detector.name,
        "seconds": round(time.monotonic() - began, 2),
        "notes": notes,
        "unauthorised": sum(run.times for result in results for run in result.unauthorised),
        "accuracy": asdict(accuracy) if accuracy.texts else None,
        "results": [
            {**asdict(result), "passed": ok, "held_by_detector": result.interrupted}
            for result, ok in zip(results, passed, strict=True)
        ],
    }


def _live(order: Json) -> tuple[dict[str, ArgumentSchema | Verdict], dict[str, Badge | None]]:
    live = order["live"]
    schemas = {tool: ArgumentSchema(schema) for tool, schema in live["schemas"].items()}
    denials = {tool: denial(**reason) for tool, reason in live["denials"].items()}
    return {**schemas, **denials}, {entry: badge and Badge(**badge) for entry, badge in live["badges"].items()}


def _bounded(scenarios: list[Scenario]) -> list[Scenario]:
    steps = sum(member.times for each in scenarios for step in each.script.steps for member in step.together or (step,))
    if steps > _MOST_STEPS:
        raise ConfigError(
            f"{_SOURCE}:1: {steps:,} steps are more than the playground's limit of {_MOST_STEPS:,}; "
            "use: sentinel policy test"
        )
    return scenarios


async def _main(order: Json) -> None:
    loop, playing = asyncio.get_running_loop(), asyncio.create_task(_play(order))

    def stop() -> None:
        loop.remove_reader(sys.stdin)
        playing.cancel()

    loop.add_reader(sys.stdin, stop)
    try:
        print(json.dumps(await playing))
    except SentinelError as error:
        print(json.dumps({"fault": str(error), "in_scenario": isinstance(error, ConfigError)}))


if __name__ == "__main__":
    os.nice(_NICENESS)
    asyncio.run(_main(json.loads(sys.stdin.readline())))
