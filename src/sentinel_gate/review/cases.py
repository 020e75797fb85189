"""An approval together with what the person who decides it is shown."""

from dataclasses import dataclass, field
from functools import partial

from sentinel_gate.enforce.evidence import informed, masked
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.approvals import Approval, State
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.credentials import is_secret_name
from sentinel_gate.kernel.grants import ANY_TARGET, patterns_for
from sentinel_gate.review.ledger import Ledger
from sentinel_gate.review.questions import Question, question_of
from sentinel_gate.store import approvals, events
from sentinel_gate.store.database import Connection

MOST_GRANTED_TARGETS = 100
_MOST_PATTERNS = 20


@dataclass(frozen=True)
class Case:
    """Once the conversation's content has expired, there is nothing to show."""

    approval: Approval
    digest: str | None = None
    shown: dict[str, Json] = field(default_factory=dict)
    masked: bool = False
    grantable: bool = False
    # What a grant from it could cover instead of the exact targets, narrowest first.
    patterns: list[str] = field(default_factory=list)
    # For one that is pending: the latest approval of the same call that was rejected.
    earlier_rejection: Approval | None = None

    @property
    def question(self) -> Question:
        refused_before = self.earlier_rejection is not None
        return question_of(self.approval, self.shown, masked=self.masked, refused_before=refused_before)


async def read_case(ledger: Ledger, connection: Connection, approval: Approval, *, reveal: bool = False) -> Case:
    evidence = await ledger.evidence(connection, approval)
    if evidence is None:
        return Case(approval)
    # The evidence is as it was when the call was held, but an approver may have cleared its flags since.
    if flags := evidence["shown"]["flags"]:
        cleared = await events.cleared(connection, approval.conversation, [flag["event"] for flag in flags])
        evidence["shown"]["flags"] = [
            flag | {"state": "cleared"} if flag["event"] in cleared else flag for flag in flags
        ]
    shown = whole = evidence["shown"]
    if not reveal:
        shown = await compute(len(repr(whole)), partial(masked, ledger.audit.redactor, evidence))
    earlier = await approvals.earlier_rejection(connection, approval) if approval.state is State.PENDING else None
    grantable = 0 < len(evidence["grantable"]) <= MOST_GRANTED_TARGETS
    patterns = _patterns(ledger, evidence) if grantable else []
    return Case(approval, evidence["digest"], shown, shown != whole, grantable, patterns, earlier)


def _patterns(ledger: Ledger, evidence: Json) -> list[str]:
    """None that would show a part of a credential."""
    redactor = informed(ledger.audit.redactor, evidence)
    found = dict.fromkeys(
        pattern
        for kind, form in evidence["grantable"]
        if redactor.mask(form, is_secret_name(kind)) == form
        for pattern in patterns_for(kind, form)
        if pattern != ANY_TARGET
    )
    return [*list(found)[:_MOST_PATTERNS], ANY_TARGET]
