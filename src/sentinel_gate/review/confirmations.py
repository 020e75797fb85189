"""The conversation's end user decides their own hold, through whichever door they are using."""

from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.conversations import user_of
from sentinel_gate.kernel.approvals import Approval
from sentinel_gate.refusals import Forbidden, NotFound
from sentinel_gate.review.ledger import Decider, Ledger, require_pending
from sentinel_gate.store import approvals, conversations
from sentinel_gate.store.database import Connection, Database

# Who decided, where the application has not named the conversation's end user.
_UNNAMED = "the end user"


class Confirmations:
    """A door gets this from `doors.asgi.confirmations_of`. A hold's `approval.confirmable` says whether to ask.

    `user` must be the id of the conversation's end user, or None for a conversation that has none. `channel` names the
    way in which the person answered, and is recorded. The methods raise `NotFound` for another agent's approval,
    `Forbidden` for another user's or one that needs an approver, and `Conflict` for one that is no longer pending.
    """

    def __init__(self, config: Configuration, database: Database, ledger: Ledger) -> None:
        self._config = config
        self._database = database
        self._ledger = ledger

    async def confirm(self, agent: str, approval_id: str, *, digest: str, user: str | None, channel: str) -> None:
        """Approves the hold. The call runs when it is sent again, with its token or with `redeem_by_retry`."""
        async with self._database.transaction() as connection:
            approval, by = await self._lock_own(connection, agent, approval_id, user, channel)
            self._ledger.require_digest(approval, digest)
            await self._ledger.approve(connection, approval, by)

    async def decline(
        self,
        agent: str,
        approval_id: str,
        *,
        user: str | None,
        channel: str,
        digest: str | None = None,
        reason: str | None = None,
    ) -> None:
        """Rejects the hold. The agent reads `reason`."""
        async with self._database.transaction() as connection:
            approval, by = await self._lock_own(connection, agent, approval_id, user, channel)
            if digest is not None:
                self._ledger.require_digest(approval, digest)
            await self._ledger.reject(connection, approval, by, reason)

    async def _lock_own(
        self, connection: Connection, agent: str, id: str, user: str | None, channel: str
    ) -> tuple[Approval, Decider]:
        approval = await approvals.lock(connection, id)
        if approval is None or approval.agent != agent:
            raise NotFound("there is no such approval for this key")
        if user != await self._end_user(connection, approval):
            raise Forbidden("only the end user that the conversation was opened for can decide its holds")
        self._require_confirmable(approval)
        require_pending(approval)
        return approval, Decider(self._ledger.audit.redactor.text(user) if user else _UNNAMED, channel, True)

    async def _end_user(self, connection: Connection, approval: Approval) -> str | None:
        row = await conversations.get(connection, approval.conversation)
        user = row and user_of(self._ledger.keyring, row)
        return user.id if user else None

    def _require_confirmable(self, approval: Approval) -> None:
        """The configuration may have changed since the call was held."""
        if not approval.confirmable or approval.tool not in self._config.rules.confirmable_tools.get(
            approval.agent, ()
        ):
            raise Forbidden(
                "this hold needs an approver: the end user decides only for an agent with 'confirm: user', and never "
                "a hold from 'approval: always', 'approvers', a budget, or a rule of yours without @confirm(\"user\")"
            )
