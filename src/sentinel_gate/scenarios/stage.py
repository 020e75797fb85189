"""A real gate with a configuration's own policy, in which no tool is real and nothing is kept."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from sentinel_gate.audit import seals
from sentinel_gate.config.load import Configuration
from sentinel_gate.config.tools import Run
from sentinel_gate.enforce.scanning import Detector
from sentinel_gate.gate.assembly import Gate, open_gate
from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.facts import Facts
from sentinel_gate.kernel.policy.decision import Policy
from sentinel_gate.kernel.verdicts import Verdict, denial
from sentinel_gate.scenarios.form import Script
from sentinel_gate.scenarios.recorder import Recorder
from sentinel_gate.scenarios.scratch import scratch
from sentinel_gate.store.database import Location

# A tool's own time-out says nothing of its stand-in on a busy machine.
_RECORDER_SECONDS = 60


class StagedPolicy(Policy):
    """The same rules, asked at the time and with the badges that the scenario gives.

    A test that read the real clock or the real registry would pass on one day and fail on the next.
    """

    def __init__(self, config: Configuration) -> None:
        self.rules = config.policy.rules
        self.script: Script | None = None
        self._config = config

    def decide(self, facts: Facts) -> Verdict:
        script, call, settings = self.script, facts.call, self._config.settings
        assert script is not None
        upstream = settings.upstreams.get(settings.tools[call.tool.name].run.mcp or "")
        badges = []
        for tied, given in ((settings.agents[call.agent], script.agent_standing), (upstream, script.upstream_standing)):
            if tied is None or tied.registry is None:
                badges.append(Badge())
                continue
            badges.append(Badge(given.badge, given.score) if given else Badge(tied.min_badge))
            if not badges[-1].at_least(tied.min_badge):
                return denial("badge-required", f"'{tied.registry}' must hold the badge {tied.min_badge} or better.")
        call = call._replace(now=script.time or call.now, agent_badge=badges[0], upstream_badge=badges[1])
        return self._config.policy.decide(facts._replace(call=call))


@dataclass(frozen=True)
class Stage:
    gate: Gate
    recorder: Recorder
    policy: StagedPolicy
    detecting: bool


@asynccontextmanager
async def open_stage(config: Configuration, location: Location, detector: Detector | None) -> AsyncIterator[Stage]:
    recorder, policy = Recorder(), StagedPolicy(config)
    async with recorder.listening(), scratch(location) as apart:
        checkpoints = None
        try:
            async with open_gate(replace(_disarmed(config, recorder), policy=policy), apart, detector) as gate:
                async with gate.parts.database.connection() as connection:
                    checkpoints = await seals.kept_file(connection)
                yield Stage(gate, recorder, policy, detector is not None)
        finally:
            if checkpoints is not None:
                checkpoints.unlink(missing_ok=True)


def _disarmed(config: Configuration, recorder: Recorder) -> Configuration:
    """The gate is not told where any real tool, upstream or provider is, so no fault in it could reach one."""
    tools = {
        name: tool.model_copy(
            update={
                "run": Run(http=None if tool.run.by_client else recorder.url(name), headers={}),
                "timeout_seconds": _RECORDER_SECONDS,
            }
        )
        for name, tool in config.settings.tools.items()
    }
    agents = {name: agent.model_copy(update={"registry": None}) for name, agent in config.settings.agents.items()}
    settings = config.settings.model_copy(update={"tools": tools, "agents": agents, "upstreams": {}, "providers": {}})
    return replace(config, settings=settings)
