"""The life of an approval: `pending > approved > used`, or `rejected`, or `expired`."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sentinel_gate.kernel.verdicts import Reason


class State(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    USED = "used"
    REJECTED = "rejected"
    EXPIRED = "expired"


OPEN = (State.PENDING, State.APPROVED)
# The channel of an approval that was given by making a grant from it.
BY_GRANT = "grant"


@dataclass(frozen=True)
class Approval:
    id: str
    conversation: str
    agent: str
    tool: str
    # Both keyed, so that a weak password among the arguments cannot be guessed from a database dump.
    payload: bytes
    definition: bytes
    stored_state: State
    required: int
    approved_by: tuple[str, ...]
    rejected_by: str | None
    rejection: str | None
    created_at: datetime
    expires_at: datetime
    # The database's clock when the row was read. For a decision, that is after its lock was taken.
    read_at: datetime
    # The conversation's end user may decide it, and whether they were the one who did.
    confirmable: bool = False
    by_end_user: bool = False
    # How its latest decision arrived, such as "console", "slack" or "page".
    channel: str | None = None
    # It is `used` although nobody approved it: the same call was sent again, and nothing held it any longer.
    superseded: bool = False
    # Its approver was told that a budget objects to the call.
    over_budget: bool = False

    @property
    def state(self) -> State:
        return State.EXPIRED if self.stored_state in OPEN and self.read_at >= self.expires_at else self.stored_state


def why_not_redeemable(approval: Approval, payload: bytes, definition: bytes) -> Reason | None:
    """Why this call can never run under this approval. One that is still pending is no such case."""
    if approval.payload != payload:
        return Reason("approval-mismatch", "The token is for a different payload. Send exactly the call that was held.")
    if approval.state is State.USED:
        return Reason("approval-used", "The call has run already. An approval covers one call, once.")
    if approval.state is State.REJECTED:
        who = "The user declined" if approval.by_end_user else "An approver rejected"
        return Reason("approval-rejected", f"{who} the call: {approval.rejection or 'no reason given'}")
    if approval.state is State.EXPIRED:
        return Reason("approval-expired", "The approval expired. Send the call without a token to ask again.")
    if approval.definition != definition:
        return Reason("tool-changed", "The tool's definition changed since the call was held. Ask again.")
    return None


def why_not_an_approver(name: str, agents: Collection[str], user: str | None, *, allow_end_user: bool) -> str | None:
    if any(same_person(name, agent) for agent in agents):
        return f"'{name}' is the name of an agent, and agents do not approve calls"
    if user is not None and not allow_end_user and same_person(name, user):
        return "this is your own conversation, so someone else must decide (or set approvals.allow_end_user)"
    return None


def same_person(one: str, other: str) -> bool:
    return one.strip().casefold() == other.strip().casefold()
