"""What a door asks of the enforcement point, and what it gets back."""

from dataclasses import dataclass, field
from datetime import datetime

from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Result
from sentinel_gate.kernel.verdicts import Verdict
from sentinel_gate.store.calls import Status
from sentinel_gate.store.turns import Presumptions
from sentinel_gate.upstreams.link import Progress


@dataclass(frozen=True)
class CallRequest:
    agent: str
    conversation: str
    tool: str
    # As `core.canonical.parse` gave them.
    arguments: Json = field(repr=False)
    approval_token: str | None = field(default=None, repr=False)
    idempotency_key: str | None = None
    # For a protocol with no place for a token: sending the same call again redeems its approval.
    redeem_by_retry: bool = False
    # For a protocol with no idempotency key: an identical call within this many seconds gets the first outcome.
    repeat_seconds: float = 0
    # For a protocol whose caller cannot run a tool itself.
    no_release: bool = False
    progress: Progress | None = None
    # What the door has not checked. Such a call is decided from memory or not at all: it may raise `NeedsLock`.
    presumed: Presumptions | None = None


@dataclass(frozen=True)
class Ticket:
    """An approval, as its agent sees it."""

    id: str
    token: str = field(repr=False)
    state: State
    expires_at: datetime
    rejection: str | None


@dataclass(frozen=True)
class CallOutcome:
    id: str
    status: Status
    digest: str
    verdict: Verdict
    result: Result | None = None
    approval: Ticket | None = None
    # Why the status is `unknown`.
    doubt: str | None = None
    # It is the outcome of an earlier, identical request: nothing ran this time.
    repeated: bool = False
