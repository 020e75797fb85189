"""A hold as a Slack message. What others wrote goes in the `text` elements of rich text, where nothing is markup."""

import json
from collections.abc import Callable, Iterable
from datetime import UTC

from sentinel_gate.kernel.approvals import Approval, State
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.visible import visible
from sentinel_gate.review.cases import Case

APPROVE, REJECT = "approve", "reject"

# Slack takes 3,000 characters in a section. It states no limit for rich text, so that one is kept to here too.
_LONGEST = 2900
# For notifications, where the text is markup, so it has only our own words.
_HEADLINES = {
    State.PENDING: "A call is waiting for approval.",
    State.APPROVED: "A held call was approved.",
    State.USED: "A held call has run.",
    State.REJECTED: "A held call was rejected.",
    State.EXPIRED: "A held call has expired.",
}


def message(case: Case, page: str | None, button_value: Callable[[str], str]) -> dict[str, Json]:
    """The arguments of `chat.postMessage` or `chat.update`. `page` is the hold's address in the console."""
    approval = case.approval
    user = f" for {case.shown['user']['id']}" if case.shown.get("user") else ""
    blocks = [_block(f"{approval.agent} asks to run {approval.tool}{user}", [])]
    whole = False
    if case.digest is not None:
        arguments = json.dumps(case.shown["arguments"], indent=2, ensure_ascii=False).split("\n")
        question = case.question
        targets = [f"{target.value}: {target.origin}" for target in question.targets]
        sections = {
            "The user asked": case.shown["asked"][-1:],
            "Why it is held": [*question.reasons, *question.warnings],
            "Targets": targets,
        }
        blocks += [_block(title, lines) for title, lines in sections.items() if lines]
        blocks.append(_block("Arguments", arguments, "rich_text_preformatted"))
        whole = len(_text(arguments)) <= _LONGEST and not case.masked
    pending = approval.state is State.PENDING
    elsewhere = ["It cannot be shown whole here, so it can be approved only in the console or a terminal."]
    blocks.append(_block(_standing(approval), elsewhere if pending and not whole else []))
    buttons = [_button("Approve", APPROVE, style="primary", value=button_value(APPROVE))] * (pending and whole)
    buttons += [_button("Reject", REJECT, style="danger", value=button_value(REJECT))] * pending
    buttons += [_button("Open in Sentinel", "open", url=page)] if page else []
    blocks += [{"type": "actions", "elements": buttons}] if buttons else []
    return {"text": _HEADLINES[approval.state], "blocks": blocks}


def refusal(cause: str) -> dict[str, Json]:
    """For the person whose click was refused."""
    text = "Your click decided nothing."
    return {"text": text, "blocks": [_block(text, [f"{cause[0].upper()}{cause[1:]}."])]}


def _standing(approval: Approval) -> str:
    approvers = " and ".join(approval.approved_by)
    match approval.state:
        case State.PENDING:
            until = f"Waiting until {approval.expires_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC."
            missing = f" Approved by {approvers}; it needs {approval.required - len(approval.approved_by)} more."
            return until + missing * bool(approvers)
        case State.APPROVED:
            return f"Approved by {approvers}. It runs once, when the agent sends it again."
        case State.USED if approval.superseded:
            return "No decision is needed any more: the call was sent again, and nothing held it."
        case State.USED:
            return f"Approved by {approvers}. The agent has used the approval."
        case State.REJECTED:
            return f"Rejected by {approval.rejected_by}" + (f": {approval.rejection}" if approval.rejection else ".")
        case State.EXPIRED:
            return "Expired. Nothing ran under this approval."


def _block(title: str, lines: list[str], kind: str = "rich_text_section") -> Json:
    parts = [("rich_text_section", [title], {"style": {"bold": True}}), (kind, lines, {})]
    elements = [
        {"type": type, "elements": [{"type": "text", "text": _cut(text), **more}]}
        for type, given, more in parts
        if (text := _text(given))
    ]
    return {"type": "rich_text", "elements": elements}


def _text(lines: Iterable[str]) -> str:
    return "\n".join(map(visible, lines))


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]} [cut short]"


def _button(label: str, action: str, **more: str) -> Json:
    return {"type": "button", "text": {"type": "plain_text", "text": label}, "action_id": action, **more}
