"""Decides one recorded conversation's calls again, with provenance computed afresh from its content.

The recording stays the script: what ran then is taken to have been read by the model, and what did not run has no
result to read.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.scanning import Detector, parts_to_scan
from sentinel_gate.host.links import HERE
from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.budgets import Account, Charge
from sentinel_gate.kernel.conversation import Conversation
from sentinel_gate.kernel.decide import GRANTED, Decision, Definition, Snapshot, ToolCall, as_run, decide
from sentinel_gate.kernel.events import Attempt, Event, Message, Provenance, Result, User
from sentinel_gate.kernel.facts import Granted, Signals
from sentinel_gate.kernel.flags import FlaggedText, whole_words
from sentinel_gate.kernel.results import Labelled, label
from sentinel_gate.kernel.tools import ResultTrust
from sentinel_gate.kernel.verdicts import Outcome


@dataclass(frozen=True)
class ReplaySetup:
    """What decides: the new configuration, with its detector and what it looks up in the deployment."""

    config: Configuration
    detector: Detector | None
    definitions: Mapping[str, Definition]
    # Today's badges, by entry of the registry.
    badges: Mapping[str, Badge | None]


@dataclass(frozen=True)
class _Unread:
    seq: int
    parts: list[str]
    provenance: Provenance
    opaque: bool


class Replayer:
    def __init__(
        self,
        setup: ReplaySetup,
        agent: str,
        user: User | None,
        cleared: Mapping[int, datetime],
        grants_at: Callable[[Attempt, datetime], Awaitable[Mapping[Granted, str]]],
    ) -> None:
        self.state = Conversation()
        self._setup = setup
        self._config = setup.config
        # What is compared is the verdict, whether or not it would be enforced.
        self._rules = replace(setup.config.rules, observe=False)
        self._agent = agent
        self._user = user
        self._cleared = cleared
        self._grants_at = grants_at
        # Calls that ran and whose result is still to come: the tool, and whether the call would be denied now.
        self._awaited: dict[str, tuple[str, bool]] = {}
        # Scanned only once a call follows: what comes after the last call changes no verdict.
        self._unread: list[_Unread] = []
        # By event, whether it was flagged and its flagged spans.
        self._doubts: dict[int, tuple[bool, list[str]]] = {}
        self._standing: tuple[frozenset[int], FlaggedText] = (frozenset(), FlaggedText())
        # Budgets are replayed within the conversation alone.
        self._charged: list[tuple[datetime, Charge]] = []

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

    def take_run(self, attempt: Attempt, decision: Decision, now: Outcome, at: datetime) -> None:
        """If a call that ran would be held now, a person is taken to approve it; if denied, it counts to no limit."""
        denied = now is Outcome.DENY or decision.facts is None
        self._awaited[attempt.call] = (attempt.tool, denied)
        if not denied:
            plain = Attempt(attempt.call, attempt.tool, attempt.arguments, attempt.digest, attempt.verdict)
            self.state.absorb(as_run(plain, decision, approved=now is Outcome.HOLD))
            self._charged += [(at, charge) for charge in decision.charges or ()]

    async def decide(self, attempt: Attempt, at: datetime) -> Decision:
        """Decides a recorded call as the live gate would, from a snapshot of that moment with no approvals in it."""
        rules, definition = self._rules, self._setup.definitions.get(attempt.tool, Definition())
        snapshot = Snapshot(at, self.state, self._user, definition, await self._signals(at))
        snapshot.place = attempt.place or HERE
        spent: defaultdict[Account, Decimal] = defaultdict(Decimal)
        for then, charge in self._charged:
            spent[charge.account] += charge.amount * (at - then < charge.budget.window)
        snapshot.spent = spent
        if required := rules.agent_badges.get(self._agent):
            snapshot.agent_badge = self._setup.badges[required.entry]
        if required := rules.upstream_badges.get(attempt.tool):
            snapshot.upstream_badge = self._setup.badges[required.entry]
        # Only for a call that used a grant then: any other would take a use that a later call really had.
        if attempt.verdict.reasons[0].rule == GRANTED.rule and attempt.tool in rules.tools:
            snapshot.grants = await self._grants_at(attempt, at)
        decision = decide(rules, snapshot, ToolCall(self._agent, attempt.tool, attempt.arguments))
        assert isinstance(decision, Decision)
        return decision

    def _trust(self, tool: str) -> ResultTrust:
        declared = self._config.tools.get(tool)
        return declared.result if declared else ResultTrust()

    def _queue(self, seq: int, event: Event, labelled: Labelled) -> None:
        texts = parts_to_scan(event, labelled)
        if self._setup.detector is not None and (texts or labelled.opaque):
            provenance = event.provenance if isinstance(event, Message) else Provenance.UNTRUSTED_CONTEXT
            self._unread.append(_Unread(seq, texts, provenance, labelled.opaque))

    async def _signals(self, at: datetime) -> Signals:
        while self._unread:
            assert self._setup.detector is not None
            unread = self._unread.pop()
            text = "\n\n".join(unread.parts)
            scan = await asyncio.to_thread(self._setup.detector.scan, text, unread.provenance)
            if not scan.complete:
                self._doubts[unread.seq] = (False, unread.parts)
            elif scan.flagged:
                spans = [whole_words(text, span.start, span.end) for span in scan.spans]
                self._doubts[unread.seq] = (True, spans or unread.parts)
            elif unread.opaque:
                self._doubts[unread.seq] = (False, [])
        standing = frozenset(seq for seq in self._doubts if seq not in self._cleared or at < self._cleared[seq])
        if standing != self._standing[0]:
            self._standing = (standing, FlaggedText(span for seq in standing for span in self._doubts[seq][1]))
        flagged = [self._doubts[seq][0] for seq in standing]
        return Signals(any(flagged), not all(flagged), spans=self._standing[1])
