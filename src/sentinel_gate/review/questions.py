"""A hold in plain words, for somebody who has never heard of the gate: what will happen, to whom, and on whose word."""

import json
from dataclasses import dataclass
from datetime import datetime

from sentinel_gate.kernel.approvals import Approval
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.visible import visible

_EFFECTS = {
    "read": "It reads data.",
    "fetch": "It sends the details below to another system.",
    "write": "It changes or sends something.",
    "critical": "It may not be possible to undo this.",
}
_ORIGINS = {
    "user": "It was named in the request.",
    "allowlist": "It is on the list of trusted ones.",
    "granted": "An approver has trusted it.",
    "approved": "It was approved earlier in this conversation.",
    "workspace": "It is in the workspace.",
    "linked": "A page of the same site links to it.",
    "pinned": "It came from a trusted record.",
    "listed": "The assistant picked it from a list.",
}


@dataclass(frozen=True)
class Argument:
    name: str
    value: str


@dataclass(frozen=True)
class Subject:
    """Whom or what the call acts on."""

    value: str
    # A sentence that says where it came from.
    origin: str
    # Nothing trusted named it.
    doubtful: bool


@dataclass(frozen=True)
class Question:
    """Every invisible character is escaped. It quotes nothing that the agent read: that may be private."""

    summary: str
    targets: list[Subject]
    arguments: list[Argument]
    warnings: list[str]
    # What the rules that hold it say.
    reasons: list[str]
    expires_at: datetime

    def as_text(self) -> str:
        """Lines of a value are indented, so that none can pass for a part of the question."""
        sections = {
            "Be careful": self.warnings,
            "It concerns": [f"{target.value}\n{target.origin}" for target in self.targets],
            "Details": [f"{argument.name}: {argument.value}" for argument in self.arguments],
            "Why you are asked": self.reasons,
        }
        parts = [
            "\n".join([f"{title}:", *("- " + item.replace("\n", "\n    ") for item in items)])
            for title, items in sections.items()
            if items
        ]
        return "\n\n".join([self.summary, *parts])


def question_of(approval: Approval, shown: dict[str, Json], *, masked: bool, refused_before: bool) -> Question:
    """`shown` is the approval's evidence, with credentials masked."""
    targets = [_subject(target) for target in shown["targets"]]
    warnings = {
        "The same action was turned down earlier in this conversation.": refused_before,
        "The assistant has read something that looks like an attempt to give it orders.": any(
            flag["state"] == "flagged" for flag in shown["flags"]
        ),
        "It passes on text that somebody else wrote.": bool(shown["copied"]),
        "Some details are hidden, because they look like a password or a key. The action includes them.": masked,
        f"It concerns {shown['more_targets']} more than are listed. They are in the details.": shown["more_targets"],
    }
    return Question(
        f"{visible(approval.agent)} wants to use “{visible(approval.tool)}”. {_EFFECTS[shown['effect']]}",
        sorted(dict.fromkeys(targets), key=lambda target: not target.doubtful),
        [Argument(visible(name), _text(value, keep_lines=True)) for name, value in shown["arguments"].items()],
        [warning for warning, applies in warnings.items() if applies],
        [visible(reason["message"]) for reason in shown["reasons"]],
        approval.expires_at,
    )


def _subject(target: dict[str, Json]) -> Subject:
    value, origin = _text(target["value"]), _ORIGINS.get(target["origin"])
    lookalike = "" if value.isascii() else " It has unusual letters, so it may only look like one that you know."
    if origin:
        return Subject(value, origin + lookalike, doubtful=False)
    if passage := target["passage"]:
        source = passage["source"].partition(" (")[0]  # Without the place in a result, which means nothing to them.
        origin = f"It came from {visible(source)}, which somebody else may have written."
    else:
        origin = "It is not known where the assistant got it."
    return Subject(value, origin + lookalike, doubtful=True)


def _text(value: Json, *, keep_lines: bool = False) -> str:
    return visible(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), keep_lines=keep_lines)
