"""Opens approvals for held calls, and redeems them. Every method runs under the conversation's row lock."""

import hmac
from dataclasses import replace
from datetime import timedelta

from sentinel_gate.enforce.evidence import gather_evidence
from sentinel_gate.enforce.parts import Parts
from sentinel_gate.enforce.requests import Ticket
from sentinel_gate.enforce.turns import Locked
from sentinel_gate.kernel.approvals import OPEN, Approval, State, why_not_redeemable
from sentinel_gate.kernel.facts import Facts
from sentinel_gate.kernel.verdicts import Outcome, Reason, Verdict, denial
from sentinel_gate.store import approvals
from sentinel_gate.store.audit import Record, timestamp
from sentinel_gate.store.database import Connection, new_id
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.registry import outbox

_ID_PREFIX, _TOKEN_PREFIX = "apr", "sat"


def ticket(keyring: Keyring, approval: Approval) -> Ticket:
    return Ticket(approval.id, _token(keyring, approval.id), approval.state, approval.expires_at, approval.rejection)


async def record_step(
    parts: Parts, connection: Connection, step: str, approval: Approval, actor: str | None = None, **detail: object
) -> None:
    about = (approval.agent, approval.conversation, approval.tool)
    await parts.record(connection, Record(f"approval.{step}", actor, *about, None, {"approval": approval.id, **detail}))
    decided = step in ("approved", "rejected") and approval.stored_state is not State.PENDING
    if step == "requested" or decided:
        data = {
            "approval": approval.id,
            "state": approval.stored_state,
            "agent": approval.agent,
            "conversation": approval.conversation,
            "tool": approval.tool,
            "expires_at": timestamp(approval.expires_at),
            "decided_by": actor if decided else None,
            "url": parts.approval_url(approval.id),
            "console_url": parts.approval_page(approval.id),
        }
        await outbox.queue(connection, "approval.decided" if decided else "approval.requested", data)


def _token(keyring: Keyring, id: str) -> str:
    """Derived, so that it is never stored, and a call that joins an open approval gets the same one."""
    return f"{_TOKEN_PREFIX}_{id.removeprefix(_ID_PREFIX + '_')}_{keyring.fingerprint('token', id).hex()}"


class Holds:
    """For one call: `payload` is its keyed digest, and `definition` the fingerprint of its tool."""

    def __init__(self, parts: Parts, locked: Locked, payload: bytes, definition: bytes) -> None:
        self._parts = parts
        self._locked = locked
        self._payload = payload
        self._definition = definition

    async def redeem_token(self, token: str, verdict: Verdict) -> tuple[Verdict, Approval | None]:
        id = f"{_ID_PREFIX}_{token.removeprefix(_TOKEN_PREFIX + '_').partition('_')[0]}"
        genuine = hmac.compare_digest(token.encode(), _token(self._parts.keyring, id).encode())
        approval = await approvals.lock(self._locked.connection, id) if genuine else None
        if approval is None:
            return denial("approval-unknown", "This is not a token that the gate issued."), None
        return await self._redeem(approval, verdict)

    async def redeem_latest(self, verdict: Verdict) -> tuple[Verdict, Approval | None] | None:
        """For a retry, which has no token. None if no earlier approval of this payload bears on it."""
        approval = await self._latest()
        if approval is None:
            return None
        approved = approval.state is State.APPROVED and approval.definition == self._definition
        # A rejection stands for as long as the approval would have, or each retry would ask the person again.
        rejected = approval.state is State.REJECTED and approval.read_at < approval.expires_at
        return await self._redeem(approval, verdict) if approved or rejected else None

    async def hold(self, facts: Facts, digest: str, verdict: Verdict) -> tuple[Verdict, Approval | None]:
        """Join the open approval of this payload, or open one."""
        connection, settings = self._locked.connection, self._parts.config.settings
        latest = await self._latest()
        if latest is not None and latest.stored_state in OPEN:
            if latest.state in OPEN and latest.definition == self._definition:
                return verdict, latest
            await approvals.update(connection, replace(latest, stored_state=State.EXPIRED))
            await record_step(self._parts, connection, "expired", latest)
        most = settings.limits.max_pending_approvals
        if await approvals.count_pending(connection, self._locked.id) >= most:
            message = f"This conversation has {most} approvals pending, its limit (limits.max_pending_approvals)."
            return denial("too-many-approvals", message), None
        id = new_id(_ID_PREFIX)
        evidence = await gather_evidence(self._locked, self._parts.keyring, facts, digest, verdict)
        approval = await approvals.insert(
            connection,
            timedelta(seconds=settings.approvals.ttl_seconds),
            id=id,
            conversation=self._locked.id,
            agent=self._locked.agent,
            tool=facts.call.tool.name,
            payload=self._payload,
            definition=self._definition,
            required=facts.call.tool.approvers,
            sealed=self._parts.keyring.seal(evidence, id),
        )
        expires = timestamp(approval.expires_at)
        await record_step(self._parts, connection, "requested", approval, approval.agent, expires_at=expires)
        return verdict, approval

    async def _latest(self) -> Approval | None:
        id = await approvals.latest_id(self._locked.connection, self._locked.id, self._payload)
        return await approvals.lock(self._locked.connection, id) if id else None

    async def _redeem(self, approval: Approval, verdict: Verdict) -> tuple[Verdict, Approval | None]:
        """`approval` was read after its row lock was taken."""
        if reason := why_not_redeemable(approval, self._payload, self._definition):
            await record_step(
                self._parts, self._locked.connection, "refused", approval, self._locked.agent, rule=reason.rule
            )
            return Verdict(Outcome.DENY, (reason,)), approval if approval.payload == self._payload else None
        if approval.state is State.PENDING:
            waiting = (Reason("approval-pending", "The call is waiting for an approver."),)
            return Verdict(Outcome.HOLD, verdict.reasons if verdict.outcome is Outcome.HOLD else waiting), approval
        used = replace(approval, stored_state=State.USED)
        await approvals.update(self._locked.connection, used)
        await record_step(self._parts, self._locked.connection, "used", used, self._locked.agent)
        return Verdict(Outcome.ALLOW, (Reason("approved", f"Approved by {', '.join(used.approved_by)}."),)), used
