"""The overview: what the gate has been doing, from counts that are kept beside the trail."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field

from sentinel_gate.api.dependencies import TheDatabase, TheDetector, TheKeyring
from sentinel_gate.audit import seals, verifications
from sentinel_gate.audit.verifications import Verification
from sentinel_gate.doors.http.routing import OVERSEER, TheTeam, router
from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.verdicts import Outcome
from sentinel_gate.review import tally
from sentinel_gate.review.tally import MOST_PROMPTS, Measure
from sentinel_gate.store import activity, approvals, changes

routes = router("overview")

Window = Literal["1h", "24h", "7d", "30d"]

_STEPS = {
    "1h": (timedelta(minutes=1), 60),
    "24h": (timedelta(hours=1), 24),
    "7d": (timedelta(hours=6), 28),
    "30d": (timedelta(days=1), 30),
}
_MOST_RULES = 10


class Verdicts(BaseModel):
    allow: int
    hold: int
    deny: int


class Period(Verdicts):
    at: datetime = Field(description="When it begins.")
    flagged: int


class PromptShare(BaseModel):
    prompts: int = Field(description=f"{MOST_PROMPTS} stands for that many or more.")
    conversations: int


class Prompts(BaseModel):
    """In the conversations that were opened in the window."""

    conversations: int
    prompts: int
    per_conversation: float | None
    distribution: list[PromptShare]


class RuleCount(BaseModel):
    rule: str
    calls: int


class Detections(BaseModel):
    enabled: bool
    scanned: int
    flagged: int
    incomplete: int


class ApprovalFigures(BaseModel):
    """How the calls that were held in the window stand now, as `/v1/approvals` lists them. `pending` has no window."""

    pending: int
    oldest_pending_at: datetime | None
    approved: int = Field(description="Approved or used.")
    rejected: int = Field(description="Also after being approved.")
    expired: int = Field(description="Undecided, or approved and never used.")
    median_wait_seconds: float | None = Field(description="Until a person decided, to within 2.5%.")
    p90_wait_seconds: float | None


class Chain(BaseModel):
    records: int
    unsealed: int
    signed_at: str | None
    signature_valid: bool = Field(description="Of the last checkpoint alone. Only a verification reads the records.")
    verification: Verification | None


class Overview(BaseModel):
    window: Window
    since: datetime
    until: datetime
    step_seconds: int
    behind: int = Field(description="How many sealed records are not counted yet.")
    calls: Verdicts
    series: list[Period]
    prompts: Prompts
    holding_rules: list[RuleCount]
    denying_rules: list[RuleCount]
    detections: Detections
    approvals: ApprovalFigures
    chain: Chain | None = Field(description="Null for whoever is limited to some agents.")


@routes.get("/overview", openapi_extra=OVERSEER)
async def read_overview(
    database: TheDatabase, detector: TheDetector, keyring: TheKeyring, team: TheTeam, window: Window = "24h"
) -> Overview:
    """The window is whole steps of UTC, of which the last is still under way."""
    (step, steps), now, public_key = _STEPS[window], datetime.now(UTC), keyring.public_key
    since = now - (now - datetime.fromtimestamp(0, UTC)) % step - (steps - 1) * step
    behind = await tally.count_more(database)
    async with database.connection() as connection:
        counts = await activity.since(connection, team, since, step, [Measure.CALLS, Measure.SCANS])
        backlog = await changes.backlog(connection, team)
        states = await approvals.count_by_state(connection, team, since)
        head = await seals.head(connection, public_key)
        verification = await verifications.latest(connection)
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (_, measure, label), count in counts.items():
        totals[measure][label] += count
    scans, waits = totals[Measure.SCANS], totals[Measure.WAITS]
    return Overview(
        window=window,
        since=since,
        until=now,
        step_seconds=int(step.total_seconds()),
        behind=behind,
        calls=Verdicts(**{verdict.value: totals[Measure.CALLS][verdict] for verdict in Outcome}),
        series=[_period(counts, since + number * step) for number in range(steps)],
        prompts=_prompts(totals[Measure.CONVERSATIONS].total(), totals[Measure.PROMPTS]),
        holding_rules=_most_common(totals[Measure.HOLDS]),
        denying_rules=_most_common(totals[Measure.DENIALS]),
        detections=Detections(
            enabled=detector is not None,
            scanned=scans.total(),
            flagged=scans["flagged"],
            incomplete=scans["incomplete"],
        ),
        approvals=ApprovalFigures(
            pending=backlog.approvals,
            oldest_pending_at=backlog.oldest_approval_at,
            approved=states[State.APPROVED] + states[State.USED],
            rejected=states[State.REJECTED],
            expired=states[State.EXPIRED],
            median_wait_seconds=tally.wait_percentile(waits, 0.5),
            p90_wait_seconds=tally.wait_percentile(waits, 0.9),
        ),
        chain=None
        if team.limited
        else Chain(
            records=head.seq if head else 0,
            unsealed=backlog.unsealed,
            signed_at=head.at if head else None,
            signature_valid=head is not None and head.signed_by(public_key),
            verification=verification,
        ),
    )


def _period(counts: activity.Counts, at: datetime) -> Period:
    calls = {verdict.value: counts[at, Measure.CALLS, verdict] for verdict in Outcome}
    return Period(at=at, flagged=counts[at, Measure.SCANS, "flagged"], **calls)


def _prompts(conversations: int, nths: Counter[str]) -> Prompts:
    """`nths` says how many conversations came to a first prompt, to a second, and so on."""
    reached = [max(conversations, nths["1"]), *(nths[str(nth)] for nth in range(1, MOST_PROMPTS + 1)), 0]
    return Prompts(
        conversations=reached[0],
        prompts=nths.total(),
        per_conversation=round(nths.total() / reached[0], 3) if reached[0] else None,
        distribution=[
            PromptShare(prompts=n, conversations=reached[n] - reached[n + 1]) for n in range(len(reached) - 1)
        ],
    )


def _most_common(rules: Counter[str]) -> list[RuleCount]:
    ranked = sorted(rules.items(), key=lambda pair: (-pair[1], pair[0]))
    return [RuleCount(rule=rule, calls=calls) for rule, calls in ranked[:_MOST_RULES]]
