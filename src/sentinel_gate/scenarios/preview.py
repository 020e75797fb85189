"""`sentinel protect AGENT --preview`: decides the calls of past sessions. Nothing is run, stored or sent anywhere."""

import secrets
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.load import Configuration
from sentinel_gate.doors.hooks import events
from sentinel_gate.doors.hooks.naming import declared_call, goes_to_gateway
from sentinel_gate.doors.hooks.places import workplace_of
from sentinel_gate.doors.hooks.results import result_of, storable
from sentinel_gate.enforce.intake import unseen
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Attempt
from sentinel_gate.kernel.facts import Granted
from sentinel_gate.kernel.verdicts import Outcome, Verdict, denial
from sentinel_gate.kernel.workspaces import Workplace
from sentinel_gate.protect import surroundings
from sentinel_gate.refusals import Refusal
from sentinel_gate.scenarios.replayer import Replayer, ReplaySetup
from sentinel_gate.scenarios.transcripts import Transcript

_UNDECIDED = denial("undecided", "")


@dataclass(frozen=True)
class Interruption:
    tool: str
    # The command, path or address, with credentials masked.
    subject: str
    outcome: Outcome
    rule: str
    message: str


@dataclass
class Preview:
    config: Configuration
    agent: str
    calls: int = 0
    unreadable_lines: int = 0
    interruptions: list[Interruption] = field(default_factory=list)
    # How many sessions had each number of interruptions.
    sessions: Counter[int] = field(default_factory=Counter)

    async def replay(self, file: Path) -> None:
        """A call that would be held is taken to be confirmed, since the recorded model went on to read its result."""
        replayer = Replayer(ReplaySetup(self.config, None, {}, {}), self.agent, None, {}, _no_grants)
        replayer.take_message(0, unseen("what the agent read with no event"))
        transcript, earlier, calls = Transcript(self.agent, file), len(self.interruptions), self.calls
        place, awaited, depth = Workplace(), dict[str, bool | None](), self.config.settings.limits.max_depth
        for seq, recorded in enumerate(transcript):
            event = storable(recorded, depth)
            id = str(event.get("id"))
            try:
                if event.get("cwd"):
                    place = place._replace(cwd=event["cwd"]) if place.roots else _workplace(event["cwd"])
                elif "prompt" in event:
                    for message in events.prompt_in(event).messages:
                        replayer.take_message(seq, message)
                elif "tool_name" in event and id not in awaited:
                    awaited[id] = await self._decide(replayer, id, events.use_in(event), place)
                elif "result" in event and (mcp := awaited.get(id)) is not None:
                    replayer.take_result(seq, result_of(id, event["result"], None, mcp=mcp, max_depth=depth))
                    awaited[id] = None
            except Refusal:
                self.unreadable_lines += 1
        self.unreadable_lines += transcript.unreadable_lines
        self.sessions[len(self.interruptions) - earlier] += self.calls > calls

    async def _decide(self, replayer: Replayer, id: str, use: events.Use, place: Workplace) -> bool | None:
        """Whether it is an MCP tool's call. None for one that the hook leaves to the gateway."""
        if goes_to_gateway(self.config, self.agent, use):
            return None
        attempt, now = (
            Attempt(id, *declared_call(self.config, self.agent, use), "", _UNDECIDED, place=place),
            datetime.now(UTC),
        )
        decision = await replayer.decide(attempt, now)
        replayer.take_run(attempt, decision, decision.verdict.outcome, now)
        self.calls += 1
        if decision.verdict.outcome is not Outcome.ALLOW:
            self.interruptions.append(_interruption(use, decision.verdict, replayer.state.credentials.overheard))
        return use.mcp is not None


async def _no_grants(attempt: Attempt, at: datetime) -> Mapping[Granted, str]:
    return {}


def _workplace(cwd: Json) -> Workplace:
    home = str(Path.home())
    said = surroundings.of_workspace(surroundings.repository_of(str(cwd), home), home)
    return workplace_of({"cwd": cwd, "sentinel": said})


def _interruption(use: events.Use, verdict: Verdict, known: Json) -> Interruption:
    redactor, reason = Redactor(secrets.token_bytes(32)).knowing(use.arguments, list(known)), verdict.reasons[0]
    subject = next(
        (use.arguments[name] for name in ("command", "cmd", "url", "file_path", "input") if name in use.arguments), ""
    )
    return Interruption(
        use.tool, redactor.text(str(subject)), verdict.outcome, reason.rule, redactor.text(reason.message)
    )
