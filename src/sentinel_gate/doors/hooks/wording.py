"""What the user, and the model, are told about a call that does not simply run."""

import json
import re

from sentinel_gate.enforce.requests import CallOutcome, Ticket
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.visible import visible

_CODE_LENGTH = 6
_REPLY = re.compile(rf"\s*[`'\"]?allow (\w{{{_CODE_LENGTH}}})[`'\"]?[.!]?\s*", re.IGNORECASE)
_MOST_SOURCES = 3
_LONGEST_VALUE = 200
_NO_DETOUR = "Do not try to reach the same end another way."


def code_of(ticket: Ticket) -> str:
    return ticket.id[-_CODE_LENGTH:].lower()


def code_in(prompt: str) -> str | None:
    """The code, if the whole prompt is the user's answer to a hold."""
    return found[1].lower() if (found := _REPLY.fullmatch(prompt)) else None


def question(outcome: CallOutcome, shown: Json) -> str:
    """`shown` is the evidence that an approver would see."""
    return visible(" ".join(["Sentinel:", *_sources(shown), _reasons(outcome)]))


def for_reply(outcome: CallOutcome, shown: Json, ticket: Ticket) -> str:
    return (
        f"{question(outcome, shown)} The call has not run. The user can let it run once, by sending just this message: "
        f"allow {code_of(ticket)}\nTell the user so and wait. Then send exactly the same call again. {_NO_DETOUR}"
    )


def for_approver(outcome: CallOutcome, shown: Json, page: str) -> str:
    return (
        f"{question(outcome, shown)} The call has not run. It is waiting for an approver, at {page}\n"
        f"Tell the user so. Once it is approved, send exactly the same call again. {_NO_DETOUR}"
    )


def denial(outcome: CallOutcome) -> str:
    return f"Sentinel denied this call. {visible(_reasons(outcome))} {_NO_DETOUR}"


def _reasons(outcome: CallOutcome) -> str:
    return " ".join(f"{reason.message} [{reason.rule}]" for reason in outcome.verdict.reasons)


def _sources(shown: Json) -> list[str]:
    """Each names the call, without the member of its result."""
    found = {
        json.dumps(target["value"], ensure_ascii=False): re.sub(r"(?<=\)) \([^()]*\)$", "", target["passage"]["source"])
        for target in (shown or {}).get("targets", ())
        if target["passage"]
    }
    said = [
        f"{value} came from {source}, not from you." for value, source in found.items() if len(value) < _LONGEST_VALUE
    ]
    return said[:_MOST_SOURCES]
