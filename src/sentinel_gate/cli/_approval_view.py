"""An approval, laid out for a person at a terminal. Everything that others wrote stays visible text."""

import json
from typing import Any

import typer

from sentinel_gate.cli._output import short_time
from sentinel_gate.kernel.visible import visible

_ORIGINS = {
    "user": "the user or the system prompt named it",
    "allowlist": "it is on an allowlist",
    "granted": "a grant covers it",
    "pinned": "the only one in a result that no attacker picked",
    "listed": "one of those that a tool listed",
    "workspace": "it is in the workspace",
    "approved": "a person approved it earlier in this conversation",
    "linked": "a page of its own site links to it",
    "unknown": "nothing trusted named it",
}
_ROLES = {"to": "target", "ref": "stored data", "link": "link"}


def render(approval: dict[str, Any]) -> str:
    user = approval["user"]
    lines = [
        _heading(f"{visible(approval['agent'])} wants to call {visible(approval['tool'])}")
        + (f" ({approval['effect']})" if approval["effect"] else "")
        + (f" for {visible(user['id'])}" if user else ""),
        f"Approval {approval['id']}: {standing(approval)}",
    ]
    if approval["digest"] is None:
        return "\n".join([*lines, "Its content has expired."])
    lines += _section("The user asked", [_text(message) for message in approval["asked"]])
    arguments = json.dumps(approval["arguments"], indent=2, ensure_ascii=False)
    lines += _section("Arguments", [visible(line) for line in arguments.split("\n")])
    lines += _section("Targets", [line for target in approval["targets"] for line in _target(target)])
    if approval["more_targets"]:
        lines.append(f"  and {approval['more_targets']} more, among the arguments above")
    copied = [line for item in approval["copied"] for line in (visible(item["path"]), *_passage(item["passage"]))]
    lines += _section("Copied from untrusted text", copied)
    lines += _section("Detector", [line for flag in approval["flags"] for line in _flag(flag)])
    lines += _section("Held by", [f"{visible(r['rule'])}: {visible(r['message'])}" for r in approval["reasons"]])
    if earlier := approval["earlier_rejection"]:
        why = visible(earlier["rejection"] or "no reason given")
        lines += _section("Rejected before", [f"{earlier['id']}, by {visible(earlier['rejected_by'])}: {why}"])
    lines += _section("A grant could cover", [visible(pattern) for pattern in approval["patterns"]])
    if approval["masked"]:
        lines += ["", f"Some values are masked. To read them: sentinel approvals show {approval['id']} --reveal"]
    return "\n".join([*lines, "", f"Digest {approval['digest']}"])


def standing(approval: dict[str, Any]) -> str:
    state, approvers = approval["state"], visible(", ".join(approval["approved_by"]))
    if state == "rejected":
        return f"rejected by {visible(approval['rejected_by'])}: {visible(approval['rejection'] or 'no reason given')}"
    if approval["superseded"]:
        return "no longer needed: the call was sent again, and nothing held it"
    if state == "pending":
        so_far = f", {len(approval['approved_by'])} of {approval['required']} approvers" * (approval["required"] > 1)
        return f"pending until {short_time(approval['expires_at'])}{so_far}"
    return {"approved": f"approved by {approvers}", "used": f"approved by {approvers}, and used"}.get(state, "expired")


def _target(target: dict[str, Any]) -> list[str]:
    origin = target["origin"]
    mark = typer.style(origin, fg="red" if origin == "unknown" else "yellow" if origin == "listed" else "green")
    what = f"{_text(target['value'])} ({visible(target['path'])}, {_ROLES[target['role']]})"
    return [what, f"  origin: {mark}, {_ORIGINS[origin]}", *_passage(target["passage"])]


def _flag(flag: dict[str, Any]) -> list[str]:
    found = f"flagged with score {flag['score']:.2f}" if flag["state"] == "flagged" else "not fully scanned"
    found = "cleared by an approver" if flag["state"] == "cleared" else found
    return [f"event {flag['event']}, {visible(flag['source'])}: {found}", *_passage(flag["passage"])]


def _passage(passage: dict[str, str] | None) -> list[str]:
    if passage is None:
        return []
    match = typer.style(f">>{visible(passage['match'])}<<", fg="red", bold=True)
    return [
        f"  found in {visible(passage['source'])}:",
        f"  | {visible(passage['before'])}{match}{visible(passage['after'])}",
    ]


def _text(value: object) -> str:
    return visible(json.dumps(value, ensure_ascii=False))


def _heading(text: str) -> str:
    return typer.style(text, bold=True)


def _section(title: str, lines: list[str]) -> list[str]:
    return ["", _heading(title), *(f"  {line}" for line in lines)] if lines else []
