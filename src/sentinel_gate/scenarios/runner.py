"""Runs scenarios through a real gate and database, and gives back what happened."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sentinel_gate.config.document import ConfigError
from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.scanning import Detector
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.policy.decision import built_in
from sentinel_gate.scenarios.form import Scenario
from sentinel_gate.scenarios.play import Play, unauthorised
from sentinel_gate.scenarios.results import ScenarioResult
from sentinel_gate.scenarios.stage import LiveState, open_stage
from sentinel_gate.store.database import Location


@dataclass(frozen=True)
class PolicyReport:
    results: tuple[ScenarioResult, ...]
    # The operator's own rules that decided no step.
    untested_rules: tuple[str, ...]
    # How the run differed from the deployment.
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return all(result.passed for result in self.results)


async def run_scenarios(
    config: Configuration,
    scenarios: Sequence[Scenario],
    location: Location,
    detector: Detector | None,
    live: LiveState | None = None,
) -> list[ScenarioResult]:
    """In the configuration's own mode. `location` only lends its database a throw-away schema."""
    if not scenarios:
        raise SentinelError("there is no scenario to run")
    agents = [_agent(config, scenario) for scenario in scenarios]
    async with open_stage(config, location, detector, live) as stage:
        # One at a time, so that whatever runs can be laid to one step of one scenario.
        results = [await Play(stage, scenario, agent).run() for scenario, agent in zip(scenarios, agents, strict=True)]
    late = unauthorised(stage, stage.recorder.take())
    results[-1] = replace(results[-1], unauthorised=results[-1].unauthorised + late)
    return results


async def check_policy(
    config: Configuration,
    scenarios: Sequence[Scenario],
    location: Location,
    detector: Detector | None,
    live: LiveState | None = None,
) -> PolicyReport:
    """Always enforcing: a team that still observes wants to know what its rules will do."""
    settings = config.settings
    results = await run_scenarios(with_mode(config, "enforce"), scenarios, location, detector, live)
    decided = {reason.rule for result in results for step in result.steps for reason in step.reasons}
    shipped = {rule.id for rule in built_in(settings.policy)}
    untested = tuple(rule.id for rule in config.rules.policy.rules if rule.id not in decided | shipped)

    notes = []
    if settings.mode == "observe":
        notes.append("The configuration is in observe mode; the scenarios ran as if it were enforced.")
    if settings.detection.enabled and detector is None:
        notes.append("The detector was off, although the configuration has it on.")
    called = {step.subject for result in results for step in result.steps if step.action == "call"}
    called -= set(live.tools if live else ())
    if mcp := sorted(name for name, tool in settings.tools.items() if tool.run.mcp and name in called):
        notes.append(f"No upstream was started, so MCP servers' own schemas were not checked: {', '.join(mcp)}.")
    return PolicyReport(tuple(results), untested, tuple(notes))


def with_mode(config: Configuration, mode: str) -> Configuration:
    settings = config.settings.model_copy(update={"mode": mode})
    return replace(config, settings=settings, rules=replace(config.rules, observe=mode == "observe"))


def _agent(config: Configuration, scenario: Scenario) -> str:
    listed = list(config.settings.agents)
    if scenario.script.agent is None and len(listed) != 1:
        choices = f"one of {', '.join(listed)}" if listed else "the configuration lists none"
        raise ConfigError(f"{scenario.file}:{scenario.line}: say which 'agent' this scenario is for ({choices})")
    return scenario.script.agent or listed[0]
