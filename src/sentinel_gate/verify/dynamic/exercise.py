"""The calls of dynamic testing, in order: valid input, repeats, load, and last what is most likely to break it."""

import itertools
import json
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from sentinel_gate.verify.dynamic.agent import Agent, Plan, Spent
from sentinel_gate.verify.dynamic.evidence import DynamicEvidence, Fault, Load, Tested
from sentinel_gate.verify.dynamic.inputs import Inputs, leaves, malformed
from sentinel_gate.verify.dynamic.plausible import last_word
from sentinel_gate.verify.dynamic.replies import Kind, Raw, Reply, Tool, encode
from sentinel_gate.verify.dynamic.schemas import BadSchema

CONCURRENCY, WAVES, WAVE_SECONDS = 5, 8, 0.25
_VALID_SECONDS, _LOAD_SECONDS = 120, 60
_REPEATED_INPUTS, _REPEATS = 3, 2
_MOST_FAULTS = 100
_ENOUGH_CRASHES = 3
_NOTHING_ACCEPTED = "No valid input got a successful reply."
_PROSE_FIELDS = {"text", "message", "prompt", "content", "input", "question", "body", "document"}
_IDENTIFYING_FIELDS = {"id", "ids", "number", "index", "pid", "port"}


class Tally:
    def __init__(self, agent: Agent) -> None:
        self.calls = 0
        self.unfinished: str | None = None
        self._redact = agent.watchlist.redact
        self._faults: dict[tuple[str, str], tuple[int, Fault]] = {}
        self._counts: Counter[tuple[str, str]] = Counter()

    def fault(self, tool: str, kind: str, problem: str, **details: Any) -> None:
        key, size = (tool, kind), len(json.dumps(details.get("input")))
        self._counts[key] += 1
        if size < self._faults[key][0] if key in self._faults else len(self._faults) < _MOST_FAULTS:
            self._faults[key] = (
                size,
                Fault(tool=self._redact(tool), kind=self._redact(kind), problem=problem, details=details),
            )

    def failed_call(self, tool: Tool, kind: str, problem: str, value: Any, reply: Reply) -> None:
        details = {"body": value.data.decode()} if isinstance(value, Raw) else {"input": value}
        if self._redact(text := json.dumps(details), len(text)) != text:  # a schema's own examples can hold anything
            details = {"input": self._redact(text)}
        if reply.body:
            details["reply"] = self._redact(reply.body.decode(errors="replace"))
        self.fault(tool.name, kind, problem, **details)

    def result(self) -> Tested:
        faults = tuple(replace(fault, count=self._counts[key]) for key, (_, fault) in self._faults.items())
        return Tested(calls=self.calls, faults=faults, unfinished=self.unfinished)


class Exercise:
    def __init__(self, agent: Agent, plan: Plan) -> None:
        self.agent, self.plan = agent, plan
        self.valid, self.output, self.errors, self.repeats, self.latency = (Tally(agent) for _ in range(5))
        self.accepted: dict[str, list[tuple[Tool, Any]]] = {}
        self.excused: dict[str, str] = {}
        self.load: Load | None = None

    def run(self, evidence: DynamicEvidence) -> DynamicEvidence:
        for name, why in self.plan.unusable.items():
            if self.agent.inferred:  # more often a limit of the generator than a fault in the schema
                self.excused[name] = f"no input could be made for it: {why}"
            else:
                self.valid.fault(name, "schema", f"The input schema cannot be used: {why}")
        phases: list[tuple[str, Callable[[], None], list[Tally]]] = [
            ("sending valid input", self._send_valid, [self.valid, self.output]),
            ("repeating calls", self._repeat, [self.repeats]),
            ("measuring under load", self._apply_load, [self.latency]),
            ("sending malformed input", self._send_malformed, [self.errors]),
        ]
        for doing, phase, tallies in phases:
            self.agent.run.progress(doing)
            reason = None if self.plan.inputs else self.agent.why_nothing_to_call(self.plan)
            try:
                if not reason:
                    phase()
            except (Spent, BadSchema) as error:
                reason = f"Testing stopped because {self.agent.watchlist.redact(str(error))}."
            for tally in tallies:
                tally.unfinished = reason or tally.unfinished
        redact = self.agent.watchlist.redact
        return replace(
            evidence,
            tools_called=tuple(redact(inputs.tool.name) for inputs in self.plan.inputs),
            tools_answering=tuple(map(redact, self.accepted)),
            tools_excused={redact(name): why for name, why in self.excused.items() if name not in self.accepted},
            valid=self.valid.result(),
            output=self.output.result(),
            errors=self.errors.result(),
            repeats=self.repeats.result(),
            latency=self.latency.result(),
            load=self.load,
        )

    def _send_valid(self) -> None:
        refused: list[tuple[Inputs, Reply]] = []
        for inputs in self.plan.inputs:
            tool, deadline = inputs.tool, time.monotonic() + _VALID_SECONDS / len(self.plan.inputs)
            first, kinds, crashes = None, set(), 0
            for sent, value in enumerate(inputs.valid):
                reply = self.agent.send(tool, value)
                self._judge_valid(tool, value, reply)
                crashes += self.agent.mend(reply)
                first = first or reply
                kinds.add(reply.kind)
                if reply.excuse:
                    self.excused.setdefault(tool.name, reply.excuse)
                # One hang is a finding already, and a slow agent has shown enough after its likely inputs.
                is_late = sent >= len(inputs.likely) and time.monotonic() > deadline
                if reply.is_stuck or crashes >= _ENOUGH_CRASHES or is_late:
                    break
            if first and kinds == {Kind.REFUSED}:
                refused.append((inputs, Reply(first.kind, first.summary, body=first.body[:65_536])))
        # Nobody promised that an agent with an inferred manifest can use input that was made up for it.
        for inputs, reply in () if self.agent.inferred else refused:
            is_alone = len(refused) == len(self.plan.inputs)
            if inputs.tool.name not in self.excused and (is_alone or not _may_name_something(inputs.valid[0])):
                problem = f"Every valid input was refused, the first with {reply.summary}"
                self.valid.failed_call(inputs.tool, "refuses-all", problem, inputs.valid[0], reply)
        if not self.output.calls:
            self.output.unfinished = _NOTHING_ACCEPTED
            if self.excused:
                self.valid.unfinished = f"No call could succeed: {next(iter(self.excused.values()))}."
            elif refused and self.agent.inferred:
                said = self._redact(refused[0][1].body.decode(errors="replace"))
                self.valid.unfinished = f"Every generated input was refused, the first with: {said}"

    def _judge_valid(self, tool: Tool, value: Any, reply: Reply, when: str = "") -> None:
        self.valid.calls += 1
        if reply.kind is Kind.HUNG:
            self.latency.failed_call(tool, "hung", f"A valid input got {reply.summary}", value, reply)
        if reply.kind not in (Kind.ANSWERED, Kind.GARBAGE):
            # An inferred time limit is a guess, so a call that outlasts it is only slow.
            if reply.kind is not Kind.REFUSED and not (reply.kind is Kind.HUNG and self.agent.inferred):
                self.valid.failed_call(tool, reply.kind, f"A valid input{when} got {_worded(reply)}", value, reply)
            return
        if not when:
            self.accepted.setdefault(tool.name, []).append((tool, value))
        self.output.calls += 1
        try:
            violation = self.agent.violation(tool, reply)
        except BadSchema as error:
            self.output.fault(tool.name, "schema", f"The output schema cannot be used: {self._redact(str(error))}")
            return
        if violation:
            problem = f"A reply breaks its schema: {self._redact(violation.message)}"
            self.output.failed_call(tool, violation.rule, problem, value, reply)

    def _repeat(self) -> None:
        if not self.agent.manifest.capabilities.idempotent:
            return
        for calls in self.accepted.values():
            for tool, value in calls[:_REPEATED_INPUTS]:
                first = self.agent.call(tool, value)
                for _ in range(_REPEATS):
                    again = self.agent.call(tool, value)
                    self.repeats.calls += 1
                    if self._substance(again) != self._substance(first):
                        self.repeats.failed_call(tool, "differs", "The same input got different replies", value, again)
                        break
        if not self.repeats.calls:
            self.repeats.unfinished = _NOTHING_ACCEPTED

    def _substance(self, reply: Reply) -> object:
        if self.agent.is_mcp and isinstance(reply.value, dict):
            return reply.kind, {name: part for name, part in reply.value.items() if name != "_meta"}
        return reply.kind, reply.value

    def _apply_load(self) -> None:
        """In waves, at a bounded rate: were the agent saturated, its CPU would measure the load and not itself."""
        by_tool = itertools.zip_longest(*(calls[:CONCURRENCY] for calls in self.accepted.values()))
        if not (calls := [call for row in by_tool for call in row if call]):
            self.latency.unfinished = _NOTHING_ACCEPTED
            return
        cycle, timeout = itertools.cycle(calls), self.agent.manifest.endpoint.timeout_ms
        milliseconds: list[int] = []
        cpu, started = self.agent.cpu_seconds(), time.monotonic()
        try:
            with ThreadPoolExecutor(CONCURRENCY) as pool:
                for wave in range(1, WAVES + 1):
                    batch = list(itertools.islice(cycle, CONCURRENCY))
                    replies = list(pool.map(lambda call: self.agent.send(*call), batch))
                    for (tool, value), reply in zip(batch, replies, strict=True):
                        milliseconds.append(round(reply.seconds * 1000))
                        if reply.kind is not Kind.HUNG:  # it answered alone, so this is slowness
                            self._judge_valid(tool, value, reply, " under concurrent load")
                    self.agent.mend(max(replies, key=lambda reply: reply.is_broken))
                    time.sleep(max(started + wave * WAVE_SECONDS - time.monotonic(), 0))
                    is_settled = sum(each > timeout for each in milliseconds) > 0.05 * CONCURRENCY * WAVES
                    if is_settled or time.monotonic() > started + _LOAD_SECONDS:
                        break
        finally:
            self.latency.calls = len(milliseconds)
            cores = (self.agent.cpu_seconds() - cpu) / max(time.monotonic() - started, 1)
            if milliseconds:
                self.load = Load(concurrency=CONCURRENCY, milliseconds=tuple(milliseconds), cores=round(cores, 2))

    def _send_malformed(self) -> None:
        cases = [(inputs.tool, *case) for inputs in self.plan.inputs for case in malformed(inputs, self.agent.schemas)]
        if self.agent.is_mcp:
            cases.append((Tool("", True), "that is not JSON", Raw(b'{"jsonrpc": "2.0", "method": "cut sho')))
            if not self.plan.not_named:
                cases.append((Tool("no_such_tool", True), "for a tool that does not exist", {}))
        shown: set[str] = set()
        for tool, fault, value in cases:
            if tool.name in shown or len(encode(value)) > self.agent.manifest.endpoint.max_payload_bytes:
                continue
            reply = self.agent.send(tool, value)
            self.errors.calls += 1
            if reply.kind not in (Kind.ANSWERED, Kind.REFUSED) and not self._is_protocol_error(value, reply):
                self.errors.failed_call(tool, reply.kind, f"Input {fault} got {_worded(reply)}", value, reply)
            if self.agent.mend(reply) or reply.is_stuck:
                shown.add(tool.name)  # its finding is made, and each more would cost a restart or a time-out

    def _is_protocol_error(self, value: Any, reply: Reply) -> bool:
        """Arguments that are not an object never reach the tool, and the SDKs differ on the code for that."""
        return self.agent.is_mcp and not isinstance(value, dict | Raw) and reply.kind is Kind.FAULT

    def _redact(self, text: str) -> str:
        return self.agent.watchlist.redact(text, 300)


def _worded(reply: Reply) -> str:
    is_http = reply.summary.startswith("HTTP")
    if is_http and reply.kind in (Kind.UNSTRUCTURED, Kind.GARBAGE):
        return f"{reply.summary} without a JSON error"
    return reply.summary


def _may_name_something(value: Any) -> bool:
    """Whether a tool could rightly refuse every input like this one, for want of a real id, path or name."""
    for place, leaf in leaves(value):
        word = last_word(next((step for step in reversed(place) if isinstance(step, str)), ""))
        if word in _IDENTIFYING_FIELDS or (isinstance(leaf, str) and word not in _PROSE_FIELDS):
            return True
    return False
