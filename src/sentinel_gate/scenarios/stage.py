"""A real gate with a configuration's own policy, in which no tool is real and nothing is kept."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from sentinel_gate.audit import seals
from sentinel_gate.config.load import Configuration
from sentinel_gate.config.tools import Run
from sentinel_gate.enforce.scanning import Detector
from sentinel_gate.enforce.snapshot import SnapshotLoader
from sentinel_gate.enforce.unit_of_work import UnitOfWork
from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.decide import RequiredBadge, Snapshot
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.verdicts import Verdict
from sentinel_gate.scenarios.form import Script, Standing
from sentinel_gate.scenarios.recorder import Recorder
from sentinel_gate.scenarios.scratch import scratch
from sentinel_gate.server.assembly import Runtime, open_runtime
from sentinel_gate.store.database import Location

# A tool's own time-out says nothing of its stand-in on a busy machine.
_RECORDER_SECONDS = 60


@dataclass(frozen=True)
class LiveState:
    """What a running deployment knows besides its configuration. The playground has it; a policy test does not."""

    # By MCP tool: its server's schema, or the denial that any call to it gets.
    tools: Mapping[str, ArgumentSchema | Verdict]
    # By entry of the registry. None for one that was never published.
    badges: Mapping[str, Badge | None]


@dataclass
class Stage:
    runtime: Runtime
    recorder: Recorder
    # The scenario that is being played.
    script: Script | None = None


@asynccontextmanager
async def open_stage(
    config: Configuration, location: Location, detector: Detector | None, live: LiveState | None = None
) -> AsyncIterator[Stage]:
    class ScriptedLoader(SnapshotLoader):
        """Gives each snapshot the time and the badges that the scenario names.

        A test that read the real clock or the real registry would pass on one day and fail on the next.
        """

        async def prepare(self, reread: bool) -> None:
            await super().prepare(reread)
            offered, declared = live.tools.get(self._request.tool) if live else None, self._definition
            if offered and not isinstance(declared, Verdict):
                self._definition = (
                    offered if isinstance(offered, Verdict) else replace(declared, schemas=(*declared.schemas, offered))
                )

        async def load(self, unit: UnitOfWork) -> Snapshot:
            snapshot, script, rules = await super().load(unit), stage.script, config.rules
            assert script is not None
            return replace(
                snapshot,
                now=script.time or snapshot.now,
                agent_badge=_badge(rules.agent_badges.get(unit.agent), script.agent_standing, live),
                upstream_badge=_badge(rules.upstream_badges.get(self._request.tool), script.upstream_standing, live),
            )

    recorder = Recorder()
    async with recorder.listening(), scratch(location) as apart:
        checkpoints = None
        try:
            async with open_runtime(_disarmed(config, recorder), apart, detector, ScriptedLoader) as runtime:
                async with runtime.database.connection() as connection:
                    checkpoints = await seals.kept_file(connection)
                stage = Stage(runtime, recorder)
                yield stage
        finally:
            if checkpoints is not None:
                checkpoints.unlink(missing_ok=True)


def _badge(required: RequiredBadge | None, scripted: Standing | None, live: LiveState | None) -> Badge | None:
    """Unless the scenario says otherwise, an entry of the registry holds its live badge, or just what it needs."""
    if required is None:
        return None
    if scripted:
        return Badge(scripted.badge, scripted.score)
    return live.badges[required.entry] if live else Badge(required.minimum)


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
    settings = config.settings.model_copy(update={"tools": tools, "upstreams": {}, "providers": {}})
    return replace(config, settings=settings)
