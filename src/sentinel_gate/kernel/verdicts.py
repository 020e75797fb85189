"""What the decision point says about a call."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    ALLOW = "allow"
    HOLD = "hold"
    DENY = "deny"


class Status(StrEnum):
    """What has become of a call."""

    RUNNING = "running"
    EXECUTED = "executed"
    FAILED = "failed"
    UNKNOWN = "unknown"
    RELEASED = "released"
    HELD = "held"
    DENIED = "denied"


@dataclass(frozen=True)
class Reason:
    rule: str
    message: str


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reasons: tuple[Reason, ...]


def denial(rule: str, message: str) -> Verdict:
    return Verdict(Outcome.DENY, (Reason(rule, message),))
