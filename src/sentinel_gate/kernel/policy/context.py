"""The facts as Cedar sees them: the request's `context`, and the schema that rules are validated against."""

import json
from collections.abc import Collection, Mapping
from decimal import ROUND_05UP, Decimal

from sentinel_gate.kernel.arguments import values_at
from sentinel_gate.kernel.badges import BADGES
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.conversation import Origin
from sentinel_gate.kernel.facts import Audience, Facts
from sentinel_gate.kernel.notes import Concern
from sentinel_gate.kernel.paths import is_number, parse_pattern
from sentinel_gate.kernel.policy.rules import VIEWS
from sentinel_gate.kernel.tools import Effect

_BADGE = {"badge": "String", "score": "Long"}
FIXED: dict[str, str | dict[str, str]] = {
    **dict.fromkeys(("effect", "audience", "program", "concern"), "String"),
    **dict.fromkeys(("approval_always", "tainted", "private", "flagged", "unscanned"), "Bool"),
    **dict.fromkeys(("has_target", "composed", "unknown_link", "copied"), "Bool"),
    **dict.fromkeys(("in_workspace", "protected_path", "secret_path"), "Bool"),
    **dict.fromkeys(("draws_on_flag", "scan_pending", "unattended", "own_repository"), "Bool"),
    **dict.fromkeys(("target_origins", "ref_origins"), "Set<String>"),
    "call_count": "Long",
    "agent": _BADGE,
    "upstream": _BADGE,
    "user": {"id": "String", "roles": "Set<String>"},
    "time": dict.fromkeys(("epoch", "hour", "weekday"), "Long"),
}
# The members that hold one of a few words.
CHOICES: dict[tuple[str, ...], Collection[str]] = {
    ("effect",): [*Effect],
    ("audience",): [*Audience],
    ("concern",): [*Concern],
    ("target_origins",): [*Origin],
    ("ref_origins",): [*Origin],
    ("agent", "badge"): BADGES,
    ("upstream", "badge"): BADGES,
}
_VIEW_TYPES = {
    "number": "decimal",
    "text": "String",
    "texts": "Set<String>",
    "flag": "Bool",
    "total": "decimal",
    "calls": "Long",
}
_LARGEST_DECIMAL = Decimal("922337203685477.5807")

Reads = Collection[tuple[str, str]]


class WrongType(Exception):
    """An argument is there, but is not what a rule reads it as. Cedar would take it for unequal, and move on."""

    def __init__(self, view: str, name: str, wanted: str) -> None:
        super().__init__(f"the argument '{name}' is not {wanted}")
        self.read = (view, name)


def schema(tools: Collection[str], reads: Reads) -> str:
    """Members that a call may lack are declared all the same: reading an absent one is an error, which denies."""
    views = {view: {name: _VIEW_TYPES[view] for read, name in reads if read == view} for view in VIEWS}
    actions = ", ".join(map(_quoted, tools or [""]))
    applies = f"principal: Agent, resource: Conversation, context: {_record(FIXED | views)}"
    return f"entity Agent; entity Conversation; action {actions} appliesTo {{{applies}}};"


def _record(members: Mapping[str, str | Mapping[str, str]]) -> str:
    typed = (f"{_quoted(name)}: {type if isinstance(type, str) else _record(type)}" for name, type in members.items())
    return "{" + ", ".join(typed) + "}"


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def context(facts: Facts, reads: Reads) -> dict[str, Json]:
    """Arguments reach Cedar only as the scalars that rules ask for, so a key such as `__entity` stays data."""
    call, user = facts.call, facts.call.user
    values: dict[str, Json] = {
        "effect": str(call.tool.effect),
        "approval_always": call.tool.always_approve,
        "tainted": facts.tainted,
        "private": facts.private,
        "flagged": call.signals.flagged,
        "unscanned": call.signals.unscanned,
        "audience": str(facts.audience),
        "has_target": facts.has_target,
        "target_origins": list({str(target.origin) for target in facts.targets}),
        "ref_origins": list({str(ref.origin) for ref in facts.refs}),
        "composed": bool(facts.composed),
        "unknown_link": any(link.origin is Origin.UNKNOWN for link in facts.links),
        "copied": bool(facts.copied),
        "in_workspace": facts.in_workspace,
        "protected_path": bool(facts.protected),
        "secret_path": bool(facts.secret),
        "draws_on_flag": bool(facts.from_flagged),
        "scan_pending": call.signals.pending,
        "unattended": facts.unattended,
        "program": call.note.program,
        "concern": str(call.note.concern),
        "own_repository": call.note.own_repository,
        "call_count": sum(facts.runs.values()) + 1,
        "agent": {"badge": call.agent_badge.name, "score": call.agent_badge.score},
        "upstream": {"badge": call.upstream_badge.name, "score": call.upstream_badge.score},
        "user": {"id": user.id, "roles": user.roles} if user else {"roles": []},
        "time": {"epoch": int(call.now.timestamp()), "hour": call.now.hour, "weekday": call.now.isoweekday()},
        **{view: {} for view in VIEWS},
    }
    for view, name in reads:
        if (value := _view(facts, view, name)) is not None:
            values[view][name] = value
    return values


def _view(facts: Facts, view: str, name: str) -> Json:
    tool = facts.call.tool.name
    if view == "calls":
        return facts.runs.get(name, 0) + (name == tool)
    pattern = parse_pattern(name)
    try:
        found = values_at(facts.call.arguments, pattern, facts.call.fields)
    except KeyError:
        raise WrongType(view, name, "spelt as the rule spells it") from None
    except TypeError:
        raise WrongType(view, name, "shaped as its path says") from None
    if view == "texts":
        texts = [text for value in found for text in (value if isinstance(value, list) else [value])]
        if not all(isinstance(text, str) for text in texts):
            raise WrongType(view, name, "text or a list of texts")
        return texts
    if view in ("number", "total") and not all(map(is_number, found)):
        raise WrongType(view, name, "a number")
    if view == "total":
        before = facts.totals.get((tool, pattern), Decimal())
        return _decimal(view, name, before + sum(abs(Decimal(str(number))) for number in found))
    if not found:
        return None
    if view == "number":
        return _decimal(view, name, Decimal(str(found[0])))
    if not isinstance(found[0], str if view == "text" else bool):
        raise WrongType(view, name, "text" if view == "text" else "true or false")
    return found[0]


def _decimal(view: str, name: str, number: Decimal) -> Json:
    if abs(number) >= _LARGEST_DECIMAL:
        raise WrongType(view, name, "small enough for a rule to compare")
    # Cedar keeps four places. This rounding never lands on a rounder figure, so 200.00001 stays over 200.
    return {"__extn": {"fn": "decimal", "arg": f"{number.quantize(Decimal('0.0001'), ROUND_05UP):f}"}}
