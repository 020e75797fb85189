"""What the decision point says about a call."""

from collections.abc import Sequence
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


def worst_of(verdicts: Sequence[Verdict]) -> Verdict:
    """Deny beats hold, and hold beats allow. Each reason is given once, and each rule at most three times."""
    if len(verdicts) == 1:
        return verdicts[0]
    outcome = max((verdict.outcome for verdict in verdicts), key=[*Outcome].index)
    by_rule: dict[str, dict[Reason, None]] = {}
    for reason in (reason for verdict in verdicts if verdict.outcome is outcome for reason in verdict.reasons):
        by_rule.setdefault(reason.rule, {})[reason] = None
    return Verdict(outcome, tuple(reason for reasons in by_rule.values() for reason in list(reasons)[:3]))
