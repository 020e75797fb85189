"""The decision point. Deny beats hold, hold beats allow, and any error denies."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from importlib.resources import files

import cedarpy
from pydantic_core import to_json

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.facts import Facts
from sentinel_gate.kernel.paths import ANY_ITEM, parse_pattern
from sentinel_gate.kernel.policy.context import CHOICES, FIXED, WrongType, context, schema
from sentinel_gate.kernel.policy.rules import VIEWS, Rule, RuleError, read_rules
from sentinel_gate.kernel.policy.wording import fill
from sentinel_gate.kernel.verdicts import Outcome, Reason, Verdict, denial

_NO_ENTITIES = cedarpy.Entities.from_json_str("[]")
_POLICY_NUMBER = re.compile(r"(?:error while evaluating policy|for policy) `policy(\d+)`[:,] ?")
_PRECEDENCE = (Outcome.DENY, Outcome.HOLD, Outcome.ALLOW)
_UNDECIDED = denial("rule-error", "The rules could not be evaluated for this call.")
# The members of the context that take many values. Rules that read none of them see the same few cases again and again.
_VARYING = {*VIEWS, "call_count", "time", "user"}
_MOST_REMEMBERED = 1024
_RULE_SETS = {
    "balanced": ("shell", "common", "balanced", "default"),
    "default": ("shell", "common", "flags", "default"),
    "strict": ("shell", "common", "flags", "strict"),
}


def built_in(rule_set: str) -> list[Rule]:
    names = [f"{name}.cedar" for name in _RULE_SETS[rule_set]]
    rules = [rule for name in names for rule in read_rules(name, files(__package__).joinpath(name).read_text("utf-8"))]
    # A built-in hold asks "did you mean this?", which the end user can answer. An operator's rule has to say so.
    return [replace(rule, confirm=rule.confirm or "user") for rule in rules]


class Policy:
    """A validated set of rules. `tools` gives each declared tool's JSON Schema, or None where it has none."""

    def __init__(self, rules: Iterable[Rule], tools: Mapping[str, Json], agents: Collection[str]) -> None:
        self.rules = tuple(rules)
        # The ids of the rules whose holds the end user may decide.
        self.confirmable = frozenset(rule.id for rule in self.rules if rule.confirm == "user")
        _check_ids(self.rules)
        for rule in self.rules:
            _check_names(rule, tools, agents)
        _check_types(self.rules, tools)
        # Tools that the same rules apply to share one parsed set, and no call pays for another tool's rules.
        shared: dict[tuple[Rule, ...], _Applicable] = {}
        self._by_tool: dict[str, _Applicable] = {}
        for tool in tools:
            applicable = tuple(rule for rule in self.rules if rule.tools is None or tool in rule.tools)
            if applicable not in shared:
                shared[applicable] = _Applicable(applicable)
            self._by_tool[tool] = shared[applicable]

    def decide(self, facts: Facts) -> Verdict:
        return self._by_tool[facts.call.tool.name].decide(facts)


class _Applicable:
    """The rules for one tool. Cedar's answer for a set of rules is the union of its answers for the parts."""

    def __init__(self, rules: tuple[Rule, ...]) -> None:
        self._rules = rules
        self._reads = {read for rule in rules for read in rule.reads}
        varying = tuple(rule for rule in rules if any(path[0] in _VARYING for path in rule.paths))
        steady = tuple(rule for rule in rules if rule not in varying)
        self._sets = [_RuleSet(part, remember) for part, remember in ((steady, True), (varying, False)) if part]
        self._order = {rule.id: number for number, rule in enumerate(rules)}

    def decide(self, facts: Facts) -> Verdict:
        try:
            values = context(facts, self._reads)
        except WrongType as error:
            return _failed(next(rule for rule in self._rules if error.read in rule.reads), str(error))
        matched: list[Rule] = []
        for rule_set in self._sets:
            answer = rule_set.matches(facts.call.agent, facts.call.tool.name, values)
            if isinstance(answer, Verdict):
                return answer
            matched += answer
        for outcome in _PRECEDENCE:
            if deciding := [rule for rule in matched if rule.outcome is outcome]:
                deciding.sort(key=lambda rule: self._order[rule.id])
                return Verdict(outcome, tuple([Reason(rule.id, fill(rule.message, facts)) for rule in deciding]))
        return denial("no-permit", "No rule permits this call.")


class _RuleSet:
    def __init__(self, rules: tuple[Rule, ...], remember: bool) -> None:
        self._rules = rules
        # Cedar's time goes with the size of the context, so it gets only the members that these rules read.
        self._members = {path[0] for rule in rules for path in rule.paths}
        self._parsed = cedarpy.PolicySet.from_str("\n".join(rule.text for rule in rules))
        # Its answer depends on nothing but these three texts.
        self._answer = lru_cache(_MOST_REMEMBERED)(self._ask) if remember else self._ask

    def matches(self, agent: str, tool: str, values: dict[str, Json]) -> tuple[Rule, ...] | Verdict:
        """The forbids that apply, or else the permits; or the denial if a rule failed."""
        return self._answer(agent, tool, to_json({member: values[member] for member in self._members}))

    def _ask(self, agent: str, tool: str, context_text: bytes) -> tuple[Rule, ...] | Verdict:
        request = {
            "principal": {"type": "Agent", "id": agent},
            "action": {"type": "Action", "id": tool},
            "resource": {"type": "Conversation", "id": "this"},
            "context": context_text.decode(),
        }
        answer = cedarpy.is_authorized(request, self._parsed, _NO_ENTITIES)
        # Cedar skips a rule that errors, so a broken forbid would allow.
        for error_text in answer.diagnostics.errors:
            if number := _POLICY_NUMBER.match(error_text):
                return _failed(self._rules[int(number[1])], error_text[number.end() :])
            return _UNDECIDED
        if answer.decision is cedarpy.Decision.NoDecision:
            return _UNDECIDED
        return tuple(self._rules[int(policy.removeprefix("policy"))] for policy in answer.diagnostics.reasons)


def _failed(rule: Rule, cause: str) -> Verdict:
    return denial(rule.id, f"The rule '{rule.id}' ({rule.place}) could not be evaluated, which denies: {cause}.")


def _check_ids(rules: tuple[Rule, ...]) -> None:
    first: dict[str, Rule] = {}
    for rule in rules:
        if first.setdefault(rule.id, rule) is not rule:
            raise RuleError(rule.place, f"the id '{rule.id}' is taken by the rule at {first[rule.id].place}")


def _check_names(rule: Rule, tools: Mapping[str, Json], agents: Collection[str]) -> None:
    """A misspelt name makes a rule that never applies, which looks like a pass."""

    def require(name: str, known: Collection[str], what: str) -> None:
        if name not in known:
            near = get_close_matches(name, known, 1)
            raise RuleError(rule.place, f"'{name}' is not {what}" + (f"; did you mean '{near[0]}'?" if near else ""))

    for tool in rule.tools or ():
        require(tool, tools, "a declared tool")
    for agent in rule.agents:
        require(agent, agents, "a listed agent")
    for path in rule.paths:
        require(path[0], [*FIXED, *VIEWS], "a member of context")
        if len(path) > 1 and isinstance(members := FIXED.get(path[0]), dict):
            require(path[1], members, f"a member of context.{path[0]}")
    for path, word in rule.compared:
        if path in CHOICES:
            require(word, CHOICES[path], f"a value of context.{'.'.join(path)}")
    schemas = [tools[tool] for tool in rule.tools or tools]
    for view, name in rule.reads:
        if view == "calls":
            require(name, tools, "a declared tool")
            continue
        try:
            pattern = parse_pattern(name)
        except ValueError as error:
            raise RuleError(rule.place, str(error)) from None
        if not pattern or (ANY_ITEM in pattern and view not in ("texts", "total")):
            raise RuleError(rule.place, f"context.{view} reads one value; for '{name}' use context.texts or .total")
        if all(isinstance(schema, dict) and "properties" in schema for schema in schemas):
            known = {key for schema in schemas for key in schema["properties"]}
            require(pattern[0], known, "an argument in the schema of any tool that the rule applies to")


def _check_types(rules: tuple[Rule, ...], tools: Collection[str]) -> None:
    generated = schema(tools, {read for rule in rules for read in rule.reads})
    for error in cedarpy.validate_policies("\n".join(rule.text for rule in rules), generated).errors:
        place = rules[int(error.policy_id.removeprefix("policy"))].place if error.policy_id else "rules"
        cause = _POLICY_NUMBER.sub("", error.error)
        hint = '; compare numbers as in context.number.amount.greaterThan(decimal("200.0"))' * ("decimal" in cause)
        raise RuleError(place, cause + hint)
