"""Writes a person's decision on an approval. Approvers, end users and grants all decide through these methods.

Each takes an approval that the caller has read under its row lock, so decisions that race are made one after another.
The caller has checked that this person may decide it.
"""

from dataclasses import dataclass, replace
from datetime import timedelta

from sentinel_gate.audit.log import AuditLog
from sentinel_gate.config.urls import Urls
from sentinel_gate.enforce.approvals import announce, step_record
from sentinel_gate.enforce.evidence import informed
from sentinel_gate.kernel.approvals import OPEN, Approval, State
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.refusals import Conflict
from sentinel_gate.store import approvals, grants
from sentinel_gate.store.audit import Record, timestamp
from sentinel_gate.store.database import Connection
from sentinel_gate.store.grants import Grant
from sentinel_gate.store.keyring import Keyring

# A rejection denies the same call until the approval's expiry. The end user may soon change their mind and ask for it.
_DECLINE_STANDS = timedelta(minutes=1)


@dataclass(frozen=True)
class Decider:
    name: str
    # How the decision arrived, such as "console", "slack" or "page".
    channel: str
    is_end_user: bool = False


@dataclass(frozen=True)
class Ledger:
    keyring: Keyring
    audit: AuditLog
    urls: Urls

    async def evidence(self, connection: Connection, approval: Approval) -> Json:
        """None once the conversation's content has expired."""
        sealed = await approvals.sealed_evidence(connection, approval.id)
        return sealed and self.keyring.decrypt(sealed, approval.id)

    def require_digest(self, approval: Approval, digest: str) -> None:
        if self.keyring.fingerprint("payload", digest) != approval.payload:
            raise Conflict("that is not the digest of this approval's call; read the approval again")

    async def approve(self, connection: Connection, approval: Approval, by: Decider) -> None:
        require_pending(approval)
        approvers = (*approval.approved_by, by.name)
        state = State.APPROVED if len(approvers) >= approval.required else State.PENDING
        await self._write(connection, replace(approval, approved_by=approvers, stored_state=state), by, "approved")

    async def reject(self, connection: Connection, approval: Approval, by: Decider, reason: str | None) -> None:
        """An approval can be taken back this way until it is used, and the grants made from it go with it."""
        if approval.state not in OPEN:
            raise Conflict(f"{_ended(approval)}, so it cannot be rejected")
        reason = reason and informed(self.audit.redactor, await self.evidence(connection, approval)).text(reason)
        approval = replace(approval, stored_state=State.REJECTED, rejected_by=by.name, rejection=reason)
        if by.is_end_user:
            approval = replace(approval, expires_at=min(approval.expires_at, approval.read_at + _DECLINE_STANDS))
        await self._write(connection, approval, by, "rejected", reason=reason)
        for grant in await grants.revoke_made_from(connection, approval.id):
            await self.record_grant(connection, "revoked", grant, by.name, cause="its approval was rejected")

    async def reopen(self, connection: Connection, approval: Approval, by: Decider) -> None:
        """Puts an approval that has not been used back in the queue."""
        approval = replace(approval, stored_state=State.PENDING, approved_by=())
        await self._write(connection, approval, by, "reopened")
        await announce(connection, self.urls, approval)

    async def record_grant(self, connection: Connection, step: str, grant: Grant, actor: str, **more: Json) -> None:
        detail = {
            "grant": grant.id,
            "approval": grant.approval,
            "kind": grant.kind,
            "target": grant.target,
            "pattern": grant.pattern,
            "uses": grant.uses_left,
            "expires_at": timestamp(grant.expires_at),
        }
        about = (grant.agent, grant.conversation, grant.tool)
        await self.audit.record(connection, Record(f"grant.{step}", actor, *about, None, detail | more))

    async def _write(self, connection: Connection, approval: Approval, by: Decider, step: str, **detail: Json) -> None:
        approval = replace(approval, channel=by.channel, by_end_user=by.is_end_user)
        await approvals.update(connection, approval)
        detail |= {"state": approval.stored_state, "channel": by.channel, "by_end_user": by.is_end_user}
        await self.audit.record(connection, step_record(step, approval, by.name, **detail))
        if approval.stored_state is not State.PENDING:
            await announce(connection, self.urls, approval, by.name)


def require_pending(approval: Approval) -> None:
    if approval.state is not State.PENDING:
        raise Conflict(f"{_ended(approval)}, not pending")


def _ended(approval: Approval) -> str:
    return (
        "the call has already run: this approval is used"
        if approval.state is State.USED
        else (f"this approval is {approval.state}")
    )
