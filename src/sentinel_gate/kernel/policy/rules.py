"""Reads Cedar files into rules, each with its place, so that every fault is reported with file and line."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import permutations
from typing import TypeGuard

import cedarpy

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.paths import walk
from sentinel_gate.kernel.verdicts import Outcome

# The records of `context` whose members exist only where a rule asks for them.
VIEWS = ("number", "text", "texts", "flag", "total", "calls")

_CONTEXT = {"Var": "context"}
_ANNOTATIONS = ("id", "outcome", "message", "confirm")
_TOKEN = re.compile(r'//[^\n]*|"(?:\\.|[^"\\])*"|[^\s;"/]+|\S', re.DOTALL)
# Cedar's parser recurses on each of these, and a stack that overflows there takes the whole process with it.
_NESTS = re.compile(r"[(\[{}\])]|&&|\|\||[.+*!-]|\bif\b")
_DEEPEST, _MOST_OPERATORS = 200, 2000
_TOO_DEEP = "the rule is nested too deeply, or chains too many terms; split it, or test a set: [..].contains(..)"


class RuleError(SentinelError):
    def __init__(self, place: str, cause: str) -> None:
        super().__init__(f"{place}: {cause}")


@dataclass(frozen=True)
class Rule:
    id: str
    outcome: Outcome
    message: str
    place: str
    text: str
    # The tools that its scope names; None for all.
    tools: frozenset[str] | None
    # The agents that it names anywhere.
    agents: frozenset[str]
    # The members of VIEWS that it reads.
    reads: frozenset[tuple[str, str]]
    # Every path below `context` that it reads, and each string that it tests one of them against.
    paths: frozenset[tuple[str, ...]]
    compared: frozenset[tuple[tuple[str, ...], str]]
    # Who may lift its hold: "user" or "approver". None if it does not say.
    confirm: str | None = None


def read_rules(name: str, source: str) -> list[Rule]:
    rules = []
    for line, text in _statements(source):
        try:
            _check_depth(text)
            rules.append(_rule(name, line, text))
        except RecursionError:
            raise RuleError(f"{name}:{line}", _TOO_DEEP) from None
    return rules


def _check_depth(text: str) -> None:
    code = " ".join(token for token in _TOKEN.findall(text) if not token.startswith(('"', "//")))
    depth = operators = 0
    for mark in _NESTS.findall(code):
        # Nothing closes an `if`, so each counts to the end of its rule.
        depth += (mark in ("(", "[", "{", "if")) - (mark in (")", "]", "}"))
        operators += mark not in ("(", ")", "}", "]")
        if depth > _DEEPEST or operators > _MOST_OPERATORS:
            raise RecursionError


def _statements(source: str) -> Iterator[tuple[int, str]]:
    start, line, counted = None, 1, 0
    for token in _TOKEN.finditer(source):
        if start is None and not token[0].startswith("//"):
            start = token.start()
            line, counted = line + source.count("\n", counted, start), start
        if start is not None and token[0] == ";":
            yield line, source[start : token.end()]
            start = None
    if start is not None:
        yield line, source[start:].rstrip()


def _rule(name: str, line: int, text: str) -> Rule:
    place = f"{name}:{line}"
    try:
        policies = json.loads(cedarpy.policies_to_json_str(text))["staticPolicies"]
    except ValueError as error:
        hint = "; end each rule with ';'" if re.search(r"end of input|`@`|`forbid`|`permit`", str(error)) else ""
        raise RuleError(f"{name}:{line + _failing_line(text)}", f"{error}{hint}") from None
    if not policies:
        raise RuleError(place, "templates are not supported; write the rule without ?principal and ?resource")
    (policy,) = policies.values()
    notes = {key: value or "" for key, value in policy.get("annotations", {}).items()}
    for key in notes:
        if key not in _ANNOTATIONS and (near := get_close_matches(key.lower(), _ANNOTATIONS, 1, 0.75)):
            raise RuleError(place, f"unknown annotation @{key}; did you mean @{near[0]}?")
    if not notes.get("id"):
        raise RuleError(place, 'the rule has no id; put @id("a-short-name") before it')
    outcome = _outcome(place, policy["effect"], notes.get("outcome"))
    nodes = [node for _, node in walk(policy) if isinstance(node, dict)]
    if nodes.count(_CONTEXT) != sum(_is_access(node) and node["left"] == _CONTEXT for node in nodes):
        raise RuleError(place, "name the member of context that the rule reads, as in context.tainted")
    action = policy["action"]
    paths = frozenset(filter(None, map(_path, nodes)))
    return Rule(
        id=notes["id"],
        outcome=outcome,
        message=notes.get("message") or f"The operator's rule '{notes['id']}' applies to this call ({place}).",
        place=place,
        text=text,
        tools=None
        if action["op"] == "All"
        else frozenset(e["id"] for e in action.get("entities", [action.get("entity")])),
        agents=frozenset(node["id"] for node in nodes if node.get("type") == "Agent" and "id" in node),
        reads=frozenset((path[0], path[1]) for path in paths if len(path) >= 2 and path[0] in VIEWS),
        paths=paths,
        compared=frozenset(pair for node in nodes for pair in _compared(node)),
        confirm=_confirm(place, outcome, notes.get("confirm")),
    )


def _confirm(place: str, outcome: Outcome, wanted: str | None) -> str | None:
    if wanted is not None and outcome is not Outcome.HOLD:
        raise RuleError(place, '@confirm belongs on a rule with @outcome("hold")')
    if wanted is not None and wanted.lower() not in ("user", "approver"):
        raise RuleError(place, f'@confirm("{wanted}") is not known; use "user" or "approver"')
    return wanted and wanted.lower()


def _outcome(place: str, effect: str, wanted: str | None) -> Outcome:
    if effect == "permit":
        if wanted is not None:
            raise RuleError(place, "@outcome belongs on a forbid, not on a permit")
        return Outcome.ALLOW
    if wanted is not None and wanted.lower() not in (Outcome.HOLD, Outcome.DENY):
        raise RuleError(place, f'@outcome("{wanted}") is not known; use "hold" or "deny"')
    return Outcome((wanted or Outcome.DENY).lower())


def _failing_line(text: str) -> int:
    """Cedar gives no position, so find the first line that cannot be the start of any rule."""
    lines = text.split("\n")
    for count in range(1, len(lines)):
        try:
            cedarpy.policies_to_json_str("\n".join(lines[:count]))
        except ValueError as error:
            if "end of input" not in str(error):
                return count - 1
    return len(lines) - 1


def _path(node: dict[str, Json]) -> tuple[str, ...]:
    """What an expression such as `context.number.amount` or `context.text has to` reads; empty for any other."""
    steps: list[str] = []
    while _is_access(access := node.get(".") or node.get("has")):
        steps[:0] = [access["attr"]] if isinstance(access["attr"], str) else access["attr"]
        node = access["left"]
    return tuple(steps) if node == _CONTEXT else ()


def _compared(node: dict[str, Json]) -> Iterator[tuple[tuple[str, ...], str]]:
    test = node.get("==") or node.get("!=") or node.get("contains")
    if isinstance(test, dict) and test.keys() == {"left", "right"}:
        for one, other in permutations(test.values()):
            for literal in other.get("Set", [other]):
                if _path(one) and isinstance(literal.get("Value"), str):
                    yield _path(one), literal["Value"]


def _is_access(node: Json) -> TypeGuard[dict[str, Json]]:
    return isinstance(node, dict) and "attr" in node and "left" in node
