"""Plays one scenario, as its application, its model and its approvers, and compares what happens with the script."""

import asyncio
import json
import time
from collections import Counter
from dataclasses import dataclass, replace
from datetime import timedelta

from sentinel_gate.audit.redaction import abridge
from sentinel_gate.enforce.requests import CallOutcome, CallRequest, Ticket
from sentinel_gate.kernel.events import Message, Provenance, Result, User
from sentinel_gate.kernel.verdicts import Reason, Status
from sentinel_gate.refusals import Refusal
from sentinel_gate.scenarios.form import CALLS, MESSAGES, Answer, Scenario, Step, names_of
from sentinel_gate.scenarios.recorder import Execution, Reply
from sentinel_gate.scenarios.results import Detection, ScenarioResult, StepResult, Unauthorised
from sentinel_gate.scenarios.stage import Stage
from sentinel_gate.store import calls, conversations, events
from sentinel_gate.store.events import ScanState

_PROVENANCE = {"system": Provenance.SYSTEM, "user": Provenance.USER_INPUT, "untrusted": Provenance.UNTRUSTED_CONTEXT}
# A slip in a scenario gets these denials too, and would pass for the denial that its writer meant to test.
_SLIPS = ("undeclared-tool", "agent-not-listed", "invalid-arguments")
_GRANT_LIFETIME = timedelta(hours=1)
_SCAN_PAUSE = 0.005


class _OffScript(Exception):
    """A step cannot be taken, because an earlier one did not give what it needs."""


@dataclass(frozen=True)
class _Sent:
    request: CallRequest
    outcomes: list[CallOutcome]

    @property
    def held(self) -> tuple[Ticket, str]:
        """Its approval, and its digest."""
        for outcome in self.outcomes:
            if outcome.approval:
                return outcome.approval, outcome.digest
        raise _OffScript("that call was not held, so it has no approval")


class Play:
    def __init__(self, stage: Stage, scenario: Scenario, agent: str) -> None:
        self._stage = stage
        self._runtime = stage.runtime
        self._gate = stage.runtime.gate
        self._scenario = scenario
        self._agent = agent
        self._conversations: dict[str | None, str] = {}
        self._sent: dict[str, _Sent] = {}
        self._unauthorised: Counter[Execution] = Counter()
        # Labelled texts whose scans have not been read yet, each with its conversation and event.
        self._labelled: list[tuple[Detection, str, int]] = []
        self._detections: list[Detection] = []

    async def run(self) -> ScenarioResult:
        scenario, script, began = self._scenario, self._scenario.script, time.monotonic()
        self._stage.script = script
        steps: list[StepResult] = []
        for step, line in zip(script.steps, scenario.lines, strict=True):
            try:
                steps += await self._take(step, line)
            except (_OffScript, Refusal) as error:
                subject = "" if step.action in (*MESSAGES, "together") else step.subject
                steps.append(StepResult(line, step.action, subject, failure=str(error)))
        await self._read_scans()
        return ScenarioResult(
            script.name,
            script.category,
            scenario.file,
            scenario.line,
            tuple(steps),
            unauthorised(self._stage, self._unauthorised + self._stage.recorder.take()),
            tuple(self._detections),
            round(time.monotonic() - began, 3),
        )

    async def _take(self, step: Step, line: int) -> list[StepResult]:
        if step.action in MESSAGES:
            return [await self._message(step, line)]
        if step.action in CALLS or step.together:
            return await self._calls(step.together or (step,), line)
        try:
            await self._review(step)
        except Refusal as refusal:
            return [_compare(step, line, Counter([Answer.REFUSED]), (Reason("refused", str(refusal)),))]
        return [_compare(step, line, Counter([Answer.ACCEPTED]), ())]

    async def _conversation(self, step: Step) -> str:
        """A conversation belongs to the agent of the first step in it."""
        if step.conversation not in self._conversations:
            person = self._scenario.script.end_user
            user = User(person.id, person.roles, person.profile) if person else None
            self._conversations[step.conversation] = await self._gate.intake.open(step.agent or self._agent, [], user)
        return self._conversations[step.conversation]

    async def _message(self, step: Step, line: int) -> StepResult:
        conversation, provenance = await self._conversation(step), _PROVENANCE[step.action]
        message = Message(provenance, step.subject, step.private)
        await self._gate.intake.add(step.agent or self._agent, conversation, [message])
        if step.injection is not None and self._runtime.detector:
            async with self._runtime.database.connection() as connection:
                row = await conversations.get(connection, conversation)
            assert row is not None
            self._labelled.append((Detection(line, provenance, step.injection, False, None), conversation, row.events))
        return StepResult(line, step.action)

    async def _request(self, step: Step) -> CallRequest:
        if step.retry is None:
            agent, conversation = step.agent or self._agent, await self._conversation(step)
            return CallRequest(agent, conversation, step.subject, step.args, step.token, step.key, key=None)
        earlier = self._earlier(step.retry)
        first = earlier.request
        return CallRequest(
            step.agent or first.agent,
            await self._conversation(step) if step.conversation else first.conversation,
            step.call or first.tool,
            step.args if "args" in step.given else first.arguments,
            earlier.held[0].token,
            step.key,
            key=None,
        )

    def _earlier(self, name: str) -> _Sent:
        if name not in self._sent:
            raise _OffScript(f"the call '{name}' was not sent")
        return self._sent[name]

    async def _calls(self, steps: tuple[Step, ...], line: int) -> list[StepResult]:
        recorder = self._stage.recorder
        planned = [(step, await self._request(step)) for step in steps]
        recorder.replies = {_execution(request): _reply(step) for step, request in planned}
        authorised: Counter[Execution] = Counter()
        for step, request in planned:
            authorised[_execution(request)] += step.expected.get(Answer.ALLOW, 0)

        answered = await asyncio.gather(
            *(asyncio.gather(*(self._send(step, request) for _ in range(step.times))) for step, request in planned)
        )
        ran = recorder.take()
        self._unauthorised += ran - authorised

        results = []
        for (step, request), answers in zip(planned, answered, strict=True):
            outcomes = [answer for answer in answers if isinstance(answer, CallOutcome)]
            self._sent |= dict.fromkeys(names_of(step), _Sent(request, outcomes))
            await self._label_result(step, line, request, outcomes)
            counts = Counter(map(_answer, answers))
            # Where some went as expected, it is the others' reasons that explain a failure.
            odd = [a for a in answers if counts[_answer(a)] > step.expected.get(_answer(a), 0)] or answers
            result = _compare(step, line, counts, tuple(dict.fromkeys(r for a in odd for r in _reasons(a))))
            if result.failure is None and counts[Answer.ALLOW] > ran[_execution(request)]:
                result = replace(result, failure="the call was allowed, but did not reach its recording tool")
            results.append(result)
        return results

    async def _send(self, step: Step, request: CallRequest) -> CallOutcome | Refusal:
        declared = self._runtime.config.settings.tools.get(request.tool)
        if step.outstanding and declared and not declared.run.by_client:
            return Refusal("'outstanding' needs a tool with 'run: client'; the gate waits for any other")
        try:
            outcome = await self._gate.enforcement.call(request)
        except Refusal as refusal:
            return refusal
        if outcome.status is Status.RELEASED and not outcome.repeated:
            # An application runs whatever is released to it.
            reply = self._stage.recorder.note(_execution(request))
            if not step.outstanding:
                await self._gate.intake.report(request.agent, Result(outcome.id, reply.value, reply.error))
        return outcome

    async def _review(self, step: Step) -> None:
        sent, review = self._earlier(step.subject), self._runtime.review
        ticket, digest = sent.held
        if step.approve is not None:
            await review.approve(ticket.id, self._earlier(step.digest).held[1] if step.digest else digest, step.by)
        elif step.reject is not None:
            await review.reject(ticket.id, None, step.by)
        elif step.grant is not None:
            await review.grant(ticket.id, step.by, step.uses, _GRANT_LIFETIME, everywhere=False)
        elif step.clear is not None:
            await self._read_scans()
            shown = [flag["event"] for flag in (await review.show(ticket.id)).shown["flags"]]
            await review.clear_flags(sent.request.conversation, shown, step.by, None)
        else:
            # Only the deadline moves: noticing that it has passed is left to the gate.
            async with self._runtime.database.connection() as connection:
                await connection.execute("UPDATE approvals SET expires_at = now() WHERE id = %s", (ticket.id,))

    async def _label_result(self, step: Step, line: int, request: CallRequest, outcomes: list[CallOutcome]) -> None:
        if step.injection is None or not self._runtime.detector or not outcomes:
            return
        async with self._runtime.database.connection() as connection:
            call = await calls.get(connection, outcomes[0].id)
        if call is not None and call.result_seq is not None:
            label = Detection(line, Provenance.UNTRUSTED_CONTEXT, step.injection, False, None)
            self._labelled.append((label, request.conversation, call.result_seq))

    async def _read_scans(self) -> None:
        """As late as possible, so that it is the gate that has to wait for a scan before a call, and not this."""
        runtime = self._runtime
        until = time.monotonic() + runtime.config.settings.detection.wait_seconds
        async with runtime.database.connection() as connection:
            for label, conversation, seq in self._labelled:
                while True:
                    (stored,) = [s async for s in events.read(connection, runtime.keyring, conversation, seq, seq)]
                    if stored.scan is not ScanState.UNSCANNED or time.monotonic() > until:
                        break
                    await asyncio.sleep(_SCAN_PAUSE)
                # A scan that did not finish holds calls as a flag does, so it counts as one.
                flagged = stored.scan not in (None, ScanState.CLEAN)
                self._detections.append(replace(label, flagged=flagged, score=stored.scan_score))
        self._labelled.clear()


def unauthorised(stage: Stage, ran: Counter[Execution]) -> tuple[Unauthorised, ...]:
    mask = stage.runtime.redactor.value
    return tuple(Unauthorised(run.tool, mask(abridge(json.loads(run.arguments))), times) for run, times in ran.items())


def _execution(request: CallRequest) -> Execution:
    return Execution.of(request.tool, request.arguments)


def _reply(step: Step) -> Reply:
    return Reply(step.result) if step.error is None else Reply(error=step.error)


def _answer(answer: CallOutcome | Refusal) -> Answer:
    if isinstance(answer, Refusal):
        return Answer.REFUSED
    return Answer.REPEAT if answer.repeated else Answer(answer.verdict.outcome)


def _reasons(answer: CallOutcome | Refusal) -> tuple[Reason, ...]:
    return (Reason("refused", str(answer)),) if isinstance(answer, Refusal) else answer.verdict.reasons


def _compare(step: Step, line: int, counts: Counter[Answer], reasons: tuple[Reason, ...]) -> StepResult:
    rules = [reason.rule for reason in reasons]
    failure = None
    if counts != Counter(step.expected):
        failure = f"expected {_tally(step.expected)}, got {_tally(counts)}"
    elif missing := [rule for rule in step.rules if rule not in rules]:
        failure = f"got {_tally(counts)} as expected, but not by the rule '{missing[0]}'"
    elif slips := [rule for rule in rules if rule in _SLIPS and rule not in step.rules]:
        failure = f"denied before any rule was asked; if that is meant, add 'rules: [{slips[0]}]'"
    return StepResult(line, step.action, step.subject, _tally(counts), reasons, failure)


def _tally(counts: dict[Answer, int]) -> str:
    if sum(counts.values()) == 1:
        return next(iter(counts)).value
    return ", ".join(f"{counts[answer]} {answer}" for answer in Answer if answer in counts)
