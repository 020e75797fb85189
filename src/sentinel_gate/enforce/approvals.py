"""Approval tokens, the subjects of grants, and the records and webhooks of an approval's steps."""

import hmac

from sentinel_gate.config.urls import Urls
from sentinel_gate.enforce.requests import Ticket
from sentinel_gate.kernel.approvals import Approval, State
from sentinel_gate.kernel.arguments import Named
from sentinel_gate.kernel.events import User
from sentinel_gate.kernel.facts import WHOLE_TOOL, Granted
from sentinel_gate.kernel.grants import candidates
from sentinel_gate.kernel.kinds import normal_form
from sentinel_gate.kernel.steps import Step
from sentinel_gate.store.audit import Record, timestamp
from sentinel_gate.store.database import Connection
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.registry import outbox

ID_PREFIX = "apr"
_TOKEN_PREFIX = "sat"


def ticket(keyring: Keyring, approval: Approval) -> Ticket:
    token, confirmable = _token(keyring, approval.id), approval.confirmable and approval.state is State.PENDING
    return Ticket(approval.id, token, approval.state, approval.expires_at, approval.rejection, confirmable)


def approval_of_token(keyring: Keyring, token: str) -> str | None:
    """The id of the approval that the gate issued this token for, if it did."""
    id = f"{ID_PREFIX}_{token.removeprefix(_TOKEN_PREFIX + '_').partition('_')[0]}"
    return id if hmac.compare_digest(token.encode(), _token(keyring, id).encode()) else None


def _token(keyring: Keyring, id: str) -> str:
    """A token is derived from the id, so it is never stored, and a call that joins an open approval gets the same."""
    return f"{_TOKEN_PREFIX}_{id.removeprefix(ID_PREFIX + '_')}_{keyring.fingerprint('token', id).hex()}"


def grant_subject(keyring: Keyring, agent: str, user: User | None, tool: str, granted: Granted) -> bytes:
    """What a grant is stored and found under: a keyed fingerprint of who may do what."""
    return keyring.fingerprint("grant", agent, user.id if user else None, tool, *granted)


def grant_subjects(
    keyring: Keyring, agent: str, user: User | None, tool: str, steps: list[Step]
) -> dict[bytes, Granted]:
    """The subjects of all grants that might bear on a call. `decide` says which of them do."""
    named = [leaf for step in steps for leaf in step.leaves if isinstance(leaf, Named)]
    targets = {WHOLE_TOOL, *((leaf.kind, form) for leaf in named if (form := normal_form(leaf.kind, leaf.value)))}
    possible = {granted for target in targets for granted in candidates(target)}
    return {grant_subject(keyring, agent, user, tool, granted): granted for granted in possible}


def step_record(step: str, approval: Approval, actor: str | None = None, **detail: object) -> Record:
    about = (approval.agent, approval.conversation, approval.tool)
    return Record(f"approval.{step}", actor, *about, None, {"approval": approval.id, **detail})


async def announce(connection: Connection, urls: Urls, approval: Approval, decided_by: str | None = None) -> None:
    """Queues the webhooks for an approval that was just requested or, with `decided_by`, decided."""
    data = {
        "approval": approval.id,
        "state": approval.stored_state,
        "agent": approval.agent,
        "conversation": approval.conversation,
        "tool": approval.tool,
        "expires_at": timestamp(approval.expires_at),
        "decided_by": decided_by,
        "channel": approval.channel,
        "confirmable": approval.confirmable,
        "url": urls.approval(approval.id),
        "console_url": urls.approval_page(approval.id),
    }
    await outbox.queue(connection, "approval.decided" if decided_by else "approval.requested", data)
