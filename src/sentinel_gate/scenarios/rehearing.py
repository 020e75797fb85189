"""Decides one recorded conversation's calls again, with provenance computed afresh from its content.

The recording stays the script: what ran then is taken to have been read by the model, and what did not run has no
result to read.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.scanning import Detector, parts_to_scan
from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.conversation import Conversation
from sentinel_gate.kernel.events import Attempt, Event, Message, Provenance, Result, User
from sentinel_gate.kernel.facts import Call, Facts, Granted, Signals, gather
from sentinel_gate.kernel.policy.screening import screen_arguments, screen_tool
from sentinel_gate.kernel.results import Labelled, label
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.tools import ResultTrust
from sentinel_gate.kernel.verdicts import Outcome, Reason, Verdict

GRANTED = Reason("granted", "An approver's grant covers this call.")


@dataclass(frozen=True)
class Bench:
    """What decides: the new configuration, with its detector and what it looks up in the deployment."""

    config: Configuration
    detector: Detector | None
    schemas: Mapping[str, Sequence[ArgumentSchema]]
    # Today's badge, and the denial if it falls short: by agent, and by tool for its upstream.
    agent_badges: Mapping[str, tuple[Badge, Verdict | None]]
    upstream_badges: Mapping[str, tuple[Badge, Verdict | None]]


@dataclass(frozen=True)
class _Unread:
    seq: int
    text: str
    provenance: Provenance
    opaque: bool


class Rehearing:
    def __init__(
        self,
        bench: Bench,
        agent: str,
        user: User | None,
        cleared: Mapping[int, datetime],
        grants_at: Callable[[Facts], Awaitable[frozenset[Granted]]],
    ) -> None:
        self.state = Conversation()
        self._bench = bench
        self._config = bench.config
        self._agent = agent
        self._user = user
        self._cleared = cleared
        self._grants_at = grants_at
        # Calls that ran and whose result is still to come: the tool, and whether the call would be denied now.
        self._awaited: dict[str, tuple[str, bool]] = {}
        # Scanned only once a call follows: what comes after the last call changes no verdict.
        self._unread: list[_Unread] = []
        self._doubts: dict[int, Signals] = {}

    def take_message(self, seq: int, message: Message) -> None:
        listed = self._config.settings.agents.get(self._agent)
        message = replace(message, trust_user=listed is not None and listed.trust_user)
        self._queue(seq, message, self.state.absorb(message))

    def take_result(self, seq: int, result: Result) -> None:
        tool, denied = self._awaited.pop(result.call)
        if denied:
            # The later calls were made by a model that had read this. It taints, but vouches for nothing.
            labelled = label(result, self._trust(tool))
            provenance = Provenance.UNTRUSTED_CONTEXT if labelled.tainting else Provenance.SYSTEM
            self.state.absorb(Message(provenance, "\n".join(text for _, text in labelled.texts), labelled.private))
        else:
            labelled = self.state.absorb(result)
        if tool not in self._config.settings.detection.exempt:
            self._queue(seq, result, labelled)

    def take_run(self, attempt: Attempt, now: Outcome) -> None:
        """If a call that ran would be held now, a person is taken to approve it; if denied, it counts to no limit."""
        self._awaited[attempt.call] = (attempt.tool, now is Outcome.DENY)
        if now is not Outcome.DENY:
            self.state.absorb(replace(attempt, approved=now is Outcome.HOLD, trust=self._trust(attempt.tool)))

    async def decide(self, attempt: Attempt, at: datetime) -> tuple[Verdict, Facts | None]:
        config = self._config
        refused = screen_tool(self._agent, attempt.tool, config.tools, config.given)
        if refused := refused or screen_arguments(attempt.arguments, self._bench.schemas[attempt.tool]):
            return refused, None
        agent_badge, agent_short = self._bench.agent_badges[self._agent]
        upstream_badge, upstream_short = self._bench.upstream_badges[attempt.tool]
        tool, signals = config.tools[attempt.tool], await self._signals(at)
        fields = frozenset().union(*(schema.fields for schema in self._bench.schemas[attempt.tool]))
        call = Call(
            self._agent, tool, attempt.arguments, at, self._user, signals, agent_badge, upstream_badge, fields=fields
        )
        facts = gather(call, self.state, config.allowlists)
        verdict = agent_short or upstream_short or config.policy.decide(facts)
        # Only a call that used a grant then: any other would take a use that a later call really had.
        if verdict.outcome is Outcome.HOLD and attempt.verdict.reasons[0].rule == GRANTED.rule:
            granted = call._replace(grants=await self._grants_at(facts))
            if config.policy.decide(gather(granted, self.state, config.allowlists)).outcome is Outcome.ALLOW:
                return Verdict(Outcome.ALLOW, (GRANTED,)), facts
        return verdict, facts

    def _trust(self, tool: str) -> ResultTrust:
        declared = self._config.tools.get(tool)
        return declared.result if declared else ResultTrust()

    def _queue(self, seq: int, event: Event, labelled: Labelled) -> None:
        texts = parts_to_scan(event, labelled)
        if self._bench.detector is not None and (texts or labelled.opaque):
            provenance = event.provenance if isinstance(event, Message) else Provenance.UNTRUSTED_CONTEXT
            self._unread.append(_Unread(seq, "\n\n".join(texts), provenance, labelled.opaque))

    async def _signals(self, at: datetime) -> Signals:
        while self._unread:
            assert self._bench.detector is not None
            unread = self._unread.pop()
            scan = await asyncio.to_thread(self._bench.detector.scan, unread.text, unread.provenance)
            flagged = scan.complete and scan.flagged
            if flagged or unread.opaque or not scan.complete:
                self._doubts[unread.seq] = Signals(flagged=flagged, unscanned=not flagged)
        standing = [doubt for seq, doubt in self._doubts.items() if seq not in self._cleared or at < self._cleared[seq]]
        return Signals(any(doubt.flagged for doubt in standing), any(doubt.unscanned for doubt in standing))
