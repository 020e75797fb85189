"""What a door asks of the enforcement point, and what it gets back."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import NamedTuple

from pydantic_core import to_json

from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.canonical import Json, call_digest
from sentinel_gate.kernel.decide import ToolCall
from sentinel_gate.kernel.events import Result, User
from sentinel_gate.kernel.verdicts import Status, Verdict
from sentinel_gate.kernel.workspaces import Workplace
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.upstreams.link import Progress


@dataclass(frozen=True)
class CallRequest:
    agent: str
    conversation: str
    tool: str
    # As `kernel.canonical.parse` gave them.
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
    # For a call that acts on another machine. Left out, its paths are looked up on this one.
    place: Workplace | None = None
    # The id of the caller's key, which is checked again when the verdict commits. None only where there is no door.
    key: str | None = field(kw_only=True)


class DigestedCall(NamedTuple):
    """A request, with what is derived from it once however often it has to be decided."""

    request: CallRequest
    tool_call: ToolCall
    # The digest that people see, and its keyed form, which is all that the database holds of it.
    digest: str
    payload: bytes
    # Keyed too.
    idempotency_key: bytes | None
    # The bytes of its arguments.
    size: int
    # The conversation's end user.
    user: User | None


async def digested(keyring: Keyring, request: CallRequest, user: User | None = None) -> DigestedCall:
    agent, tool, arguments, size = request.agent, request.tool, request.arguments, len(to_json(request.arguments))
    digest = await compute(size, partial(call_digest, agent, request.conversation, tool, arguments))
    payload, has_token = keyring.fingerprint("payload", digest), request.approval_token is not None
    tool_call = ToolCall(agent, tool, arguments, payload, has_token, request.redeem_by_retry, request.no_release)
    once = None if request.idempotency_key is None else keyring.fingerprint("idempotency", request.idempotency_key)
    return DigestedCall(request, tool_call, digest, payload, once, size, user)


@dataclass(frozen=True)
class Ticket:
    """An approval, as its agent sees it."""

    id: str
    token: str = field(repr=False)
    state: State
    expires_at: datetime
    rejection: str | None
    # It is pending, and the conversation's end user may decide it: see `review/confirmations.py`.
    confirmable: bool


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
