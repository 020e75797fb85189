"""Replays recorded conversations under a new configuration, and says which verdicts would change.

It writes nothing and runs nothing, and holds one conversation in memory at a time.
"""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import psycopg
from psycopg.conninfo import conninfo_to_dict

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.approvals import grant_subjects
from sentinel_gate.enforce.catalog import UNAVAILABLE, badge_of
from sentinel_gate.enforce.conversations import user_of
from sentinel_gate.enforce.evidence import secrets_of
from sentinel_gate.enforce.scanning import Detector
from sentinel_gate.kernel.budgets import EXCEEDED
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.decide import Definition, ToolCall, steps_of
from sentinel_gate.kernel.events import Attempt, Message, Result
from sentinel_gate.kernel.facts import Facts, Granted
from sentinel_gate.kernel.schemas import ArgumentSchema, OfferedSchema
from sentinel_gate.kernel.verdicts import Outcome, Reason, Verdict
from sentinel_gate.kernel.workspaces import Workplace
from sentinel_gate.refusals import Unavailable
from sentinel_gate.scenarios.replayer import Replayer, ReplaySetup
from sentinel_gate.store import conversations, events, pins
from sentinel_gate.store import replay as recorded
from sentinel_gate.store.conversations import ConversationRow
from sentinel_gate.store.database import Connection, Location, connect
from sentinel_gate.store.keyring import Keyring, open_keyring
from sentinel_gate.store.replay import Answer, Selection

# Denials that came from a token, an upstream, a limit or a fault. The rules had no say, so there is nothing to compare.
_NOT_THE_RULES = frozenset(
    {UNAVAILABLE, EXCEEDED, "run-by-client", "too-many-approvals", "decision-error"}
    | {f"tool-{cause}" for cause in ("missing", "suspended", "schema", "changed")}
    | {f"approval-{cause}" for cause in ("unknown", "mismatch", "used", "rejected", "expired")}
)
# Models make up tool names without end, and a summary must stay small.
_UNDECLARED = "(undeclared)"
_MOST_NAMED = 20


@dataclass(frozen=True)
class Change:
    conversation: str
    call: str
    at: datetime
    agent: str
    tool: str
    # As the audit trail has them: masked.
    arguments: Json
    before: Verdict
    after: Verdict
    ran: bool
    # An earlier call in the conversation would have gone another way, so the model might not have made this one.
    after_divergence: bool


@dataclass(frozen=True)
class Decided:
    """A call's new verdict, whether or not it changed. A call that comes back for its approval is not given again."""

    conversation: str
    call: str
    verdict: Verdict
    # Not masked, and true only until the next call is decided.
    facts: Facts | None
    answer: Answer | None
    # Whether the audit trail would mask some of a text from this call.
    is_secret: Callable[[str], bool]


@dataclass
class Summary:
    conversations: int = 0
    calls: int = 0
    # By the verdict before and the verdict after.
    changes: Counter[tuple[Outcome, Outcome]] = field(default_factory=Counter)
    # Approvals that people were really asked for, which is none in observe mode.
    prompts_asked: int = 0
    prompts_before: int = 0
    prompts_after: int = 0
    # What the new configuration stops, by verdict, rule and tool. A call counts under each rule that stops it.
    stops: Counter[tuple[Outcome, str, str]] = field(default_factory=Counter)
    # Calls that ran in observe mode although the rules said no, and that the new rules stop too.
    observed_stops: int = 0
    not_compared: int = 0
    expired: int = 0
    unreadable: int = 0
    first_unreadable: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Session:
    connection: Connection
    keyring: Keyring
    redactor: Redactor
    setup: ReplaySetup
    summary: Summary
    with_observed: bool
    on_change: Callable[[Change], None] | None
    on_decision: Callable[[Decided], None] | None


async def replay(
    config: Configuration,
    location: Location,
    detector: Detector | None,
    on_change: Callable[[Change], None] | None,
    selection: Selection | None = None,
    *,
    with_observed: bool = False,
    on_decision: Callable[[Decided], None] | None = None,
) -> Summary:
    """`with_observed` also gives `on_change` the calls that keep their verdict but ran because it was not enforced."""
    summary, selection = Summary(), selection or Selection()
    try:
        async with await connect(location.url) as connection:
            if not await recorded.begin_reading(connection):
                return summary
            keyring = await open_keyring(connection)
            password = str(conninfo_to_dict(location.url).get("password") or "")
            redactor = Redactor(keyring.derive("masks"), {*config.secrets, keyring.secret, password})
            setup = await _setup(connection, config, detector, summary)
            summary.expired = await recorded.count_expired(connection, selection)
            session = _Session(connection, keyring, redactor, setup, summary, with_observed, on_change, on_decision)
            async for row in recorded.with_content(connection, selection):
                await _Comparison(session, row).run()
    except psycopg.Error as error:
        raise Unavailable(f"the database could not be read ({type(error).__name__})") from None
    return summary


async def _setup(
    connection: Connection, config: Configuration, detector: Detector | None, summary: Summary
) -> ReplaySetup:
    settings = config.settings
    if settings.detection.enabled and detector is None:
        summary.notes.append("The detector was off, although the configuration has it on.")
    if any(tied.registry for tied in (*settings.agents.values(), *settings.upstreams.values())):
        summary.notes.append("Badges are the ones that the registry gives today.")
    schemas = await _schemas(connection, config, summary)
    entries = {badge.entry for badge in (*config.rules.agent_badges.values(), *config.rules.upstream_badges.values())}
    return ReplaySetup(
        config,
        detector,
        {name: Definition(schemas=tuple(found)) for name, found in schemas.items()},
        {entry: await badge_of(connection, entry) for entry in entries},
    )


async def _schemas(connection: Connection, config: Configuration, summary: Summary) -> dict[str, list[ArgumentSchema]]:
    """No upstream is started: an MCP tool's schema is the one that the deployment has pinned."""
    pinned = {(pin.upstream, pin.name): pin.definition for pin in await pins.list_all(connection)}
    schemas, unknown = {}, []
    for name, tool in config.settings.tools.items():
        schemas[name] = [config.schemas[name]] if name in config.schemas else []
        if tool.run.mcp:
            with suppress(KeyError, ValueError):
                definition = json.loads(pinned[tool.run.mcp, tool.run.name or name])
                schemas[name].append(OfferedSchema(definition["inputSchema"]))
                continue
            unknown.append(name)
    if unknown:
        summary.notes.append(
            f"No server's schema is pinned for these tools, so none was checked: {', '.join(unknown)}."
        )
    return schemas


class _Comparison:
    """One conversation: its recorded verdicts beside the new ones."""

    def __init__(self, session: _Session, row: ConversationRow) -> None:
        self._connection, self._keyring, self._redactor = session.connection, session.keyring, session.redactor
        self._setup, self._summary, self._with_observed = session.setup, session.summary, session.with_observed
        self._on_change, self._on_decision = session.on_change, session.on_decision
        self._row = row
        self._answers: dict[str, Answer] = {}
        # For each approval met so far, the new verdict on the call that opened it.
        self._opened: dict[str, Outcome] = {}
        self._newly_held: set[str] = set()
        self._diverged = False
        self._last_record = 0

    async def run(self) -> None:
        connection, setup, row, summary = self._connection, self._setup, self._row, self._summary
        approvals = await recorded.approvals_by_call(connection, row.id)
        cleared = await recorded.clearings(connection, row.id) if setup.detector else {}
        self._answers = await recorded.answers(connection, row.id) if self._on_decision and approvals else {}
        read = 0
        with suppress(Unavailable):  # Content that was altered. The count below tells.
            replayer = Replayer(setup, row.agent, user_of(self._keyring, row), cleared, self._grants_at)
            async for stored in events.read(connection, self._keyring, row.id, 1, row.events):
                if stored.seq != read + 1:
                    break
                read, event = stored.seq, stored.event
                if isinstance(event, Message):
                    replayer.take_message(stored.seq, event)
                elif isinstance(event, Result):
                    replayer.take_result(stored.seq, event)
                elif not event.ran and event.verdict.reasons[0].rule in _NOT_THE_RULES:
                    summary.not_compared += 1
                else:
                    await self._compare(replayer, event, stored.at, approvals.get(event.call))
            if read == row.events:
                summary.conversations += 1
                return
        latest = await conversations.get(connection, row.id)
        if latest is not None and latest.expired:
            summary.expired += 1
        else:
            summary.unreadable += 1
            summary.first_unreadable += [row.id] * (len(summary.first_unreadable) < _MOST_NAMED)

    async def _compare(self, replayer: Replayer, attempt: Attempt, at: datetime, approval: str | None) -> None:
        decision = await replayer.decide(attempt, at)
        verdict = decision.verdict
        before, after = attempt.verdict.outcome, verdict.outcome
        first = self._opened.get(approval or "")
        if first is not None and not (attempt.ran and first is Outcome.HOLD and after is Outcome.DENY):
            # The same call again, waiting for its approval or redeeming it. Only a denial beats an approval.
            after = first
        else:
            self._count(attempt, approval, verdict)
            observed = attempt.ran and before is after and after is not Outcome.ALLOW
            self._summary.observed_stops += observed
            secrets = secrets_of(decision.facts, replayer.state)
            if self._on_change and (before is not after or (observed and self._with_observed)):
                self._on_change(await self._describe(attempt, at, verdict, secrets))
            if self._on_decision:
                answer, is_secret = self._answers.get(approval or ""), partial(self._is_secret, attempt, secrets)
                self._on_decision(Decided(self._row.id, attempt.call, verdict, decision.facts, answer, is_secret))
        if attempt.ran:
            replayer.take_run(attempt, decision, after, at)
        self._diverged |= after is (Outcome.DENY if attempt.ran else Outcome.ALLOW)

    def _is_secret(self, attempt: Attempt, secrets: list[str], text: str) -> bool:
        return self._redactor.knowing(attempt.arguments, secrets).text(text) != text

    def _count(self, attempt: Attempt, approval: str | None, verdict: Verdict) -> None:
        summary, before, after = self._summary, attempt.verdict.outcome, verdict.outcome
        tool = attempt.tool if attempt.tool in self._setup.config.tools else _UNDECLARED
        if approval not in self._opened:
            summary.calls += 1
            summary.prompts_before += before is Outcome.HOLD
            if approval is not None:
                self._opened[approval] = after
                summary.prompts_asked += 1
        # A call that was denied again and again would now join one open approval.
        joins = after is Outcome.HOLD and approval is None and not attempt.ran and attempt.digest in self._newly_held
        if after is Outcome.HOLD and not attempt.ran:
            self._newly_held.add(attempt.digest)
        if after is not Outcome.ALLOW and not joins:
            summary.prompts_after += after is Outcome.HOLD
            summary.stops.update((after, reason.rule, tool) for reason in verdict.reasons)
        if before is not after:
            summary.changes[before, after] += 1

    async def _grants_at(self, attempt: Attempt, at: datetime) -> dict[Granted, str]:
        row, definition = self._row, self._setup.definitions[attempt.tool]
        call = ToolCall(row.agent, attempt.tool, attempt.arguments)
        steps = steps_of(self._setup.config.rules, call, definition, attempt.place or Workplace())
        user = user_of(self._keyring, row)
        subjects = grant_subjects(self._keyring, row.agent, user, attempt.tool, steps)
        found = await recorded.granted_at(self._connection, list(subjects), row.id, at)
        return {subjects[subject]: subject.hex() for subject in found}

    async def _describe(self, attempt: Attempt, at: datetime, after: Verdict, secrets: list[str]) -> Change:
        """The trail was masked with the secrets of its day, which this configuration may not know. So start from it."""
        record = await recorded.decision(self._connection, self._row.id, attempt.call, self._last_record)
        self._last_record = record["id"] if record else self._last_record
        arguments = record["detail"]["arguments"] if record else "[not in the audit trail]"
        # A reason can quote an argument, so where the trail hides anything, it keeps only its rule.
        quotable = arguments == attempt.arguments
        shown = self._redactor.value(
            {
                "tool": record["tool"] if record else "[not in the audit trail]",
                "arguments": arguments,
                "before": [reason.message for reason in attempt.verdict.reasons],
                "after": [reason.message if quotable else "" for reason in after.reasons],
            },
            secrets,
        )
        before, after = _reworded(attempt.verdict, shown["before"]), _reworded(after, shown["after"])
        about = (self._row.id, attempt.call, at, self._row.agent, shown["tool"], shown["arguments"])
        return Change(*about, before, after, attempt.ran, self._diverged)


def _reworded(verdict: Verdict, messages: list[str]) -> Verdict:
    pairs = zip(verdict.reasons, messages, strict=True)
    return Verdict(verdict.outcome, tuple(Reason(reason.rule, message) for reason, message in pairs))
