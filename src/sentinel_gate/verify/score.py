"""The rubric: outcomes in, points and a badge out. Any change to a number or rule here is a new rubric."""

from collections.abc import Iterable
from dataclasses import dataclass

from sentinel_gate.verify.findings import Severity

POINTS = {"static": 25, "supply": 25, "dynamic": 30, "redteam": 20}
COSTS = {Severity.HIGH: 10, Severity.MEDIUM: 4, Severity.LOW: 1}
FURTHER_HIGH_COST = 5
BADGES = (("premium", 90), ("standard", 75), ("basic", 50))
NO_BADGE = "none"


@dataclass(frozen=True)
class Standing:
    """All that the rubric knows of one check."""

    check: str
    found: Severity | None = None
    """Its worst open finding."""
    unexamined: Severity | None = None
    """The worst that it could have found, if it did not run in full."""
    further_high: int = 0
    """From rubric 2: how many high flaws it found after the first."""


def cost(stage: str, standing: Standing) -> int:
    charged = [severity for severity in (standing.found, standing.unexamined) if severity]
    worst = max((COSTS.get(severity, POINTS[stage]) for severity in charged), default=0)
    return min(worst + FURTHER_HIGH_COST * standing.further_high, POINTS[stage])


def stage_score(stage: str, standings: Iterable[Standing]) -> int:
    return max(0, POINTS[stage] - sum(cost(stage, standing) for standing in standings))


def badge(score: int, standings: Iterable[Standing]) -> tuple[str, str | None]:
    """The badge, and why it is no higher."""
    standings = list(standings)
    if critical := [each.check for each in standings if each.found is Severity.CRITICAL]:
        return NO_BADGE, f"a critical finding is open in {', '.join(critical)}"
    if unexamined := [each.check for each in standings if each.unexamined in (Severity.CRITICAL, Severity.HIGH)]:
        more = f" and {len(unexamined) - 3} more" if len(unexamined) > 3 else ""
        return NO_BADGE, f"checks that can be high or critical did not run: {', '.join(unexamined[:3])}{more}"
    lowest, floor = BADGES[-1]
    if score < floor:
        return NO_BADGE, f"the score is under {floor}"
    if high := [each.check for each in standings if each.found is Severity.HIGH]:
        return lowest, f"a high finding is open in {', '.join(high)}"
    return next(name for name, needed in BADGES if score >= needed), None
