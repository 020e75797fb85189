"""The conversation's end user decides their own hold, through whichever door they are using."""

import hmac
from dataclasses import dataclass, field

from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.approvals import ID_PREFIX
from sentinel_gate.enforce.conversations import user_of
from sentinel_gate.kernel.approvals import Approval, State
from sentinel_gate.refusals import Forbidden, Gone, NotFound
from sentinel_gate.review.cases import read_case
from sentinel_gate.review.ledger import Decider, Ledger, require_pending
from sentinel_gate.review.questions import Question
from sentinel_gate.store import approvals, conversations
from sentinel_gate.store.database import Connection, Database

# Who decided, where the application has not named the conversation's end user.
_UNNAMED = "the end user"
# Shaped like a key, so that the redactor masks a code wherever it turns up.
_CODE_PREFIX = "snt"
# The channels that have a code: the one-time page, and a form in an MCP client.
PAGE, FORM = "page", "mcp-form"


@dataclass(frozen=True)
class Invitation:
    """All that is needed to ask the end user about one hold."""

    agent: str
    approval: str
    user: str | None
    digest: str
    question: Question
    # Whoever has one of these can answer, so no model may read them.
    page_url: str = field(repr=False)
    form_code: str = field(repr=False)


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

    async def invitation(self, agent: str, approval_id: str) -> Invitation:
        async with self._database.connection() as connection:
            approval = await approvals.get(connection, approval_id)
            if approval is None or approval.agent != agent:
                raise NotFound("there is no such approval for this key")
            require_pending(approval)
            return await self._invitation(connection, approval)

    async def invitation_by_code(self, code: str, channel: str) -> Invitation:
        """A code works for as long as its hold is pending, and so for one answer. Raises `Gone` after that."""
        id = f"{ID_PREFIX}_{code.removeprefix(_CODE_PREFIX + '_').partition('_')[0]}"
        genuine = code.isascii() and hmac.compare_digest(code, self._code(id, channel))
        async with self._database.connection() as connection:
            approval = await approvals.get(connection, id) if genuine else None
            if approval is None:
                raise NotFound("this link is not one that Sentinel made; check that you have all of it")
            if approval.state is State.EXPIRED:
                raise Gone("this question has expired; if you still want the action, ask for it again")
            if approval.state is not State.PENDING:
                raise Gone("this question has been answered already")
            return await self._invitation(connection, approval)

    async def answer(self, invitation: Invitation, channel: str, *, confirmed: bool) -> None:
        """For the holder of a code, who thereby is the conversation's end user."""
        decide = self.confirm if confirmed else self.decline
        await decide(
            invitation.agent, invitation.approval, digest=invitation.digest, user=invitation.user, channel=channel
        )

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

    async def _invitation(self, connection: Connection, approval: Approval) -> Invitation:
        self._require_confirmable(approval)
        case = await read_case(self._ledger, connection, approval)
        if case.digest is None:
            raise Gone("this call's content has expired (retention.content_days)")
        return Invitation(
            approval.agent,
            approval.id,
            await self._end_user(connection, approval),
            case.digest,
            case.question,
            self._ledger.urls.confirmation_page(self._code(approval.id, PAGE)),
            self._code(approval.id, FORM),
        )

    def _code(self, id: str, channel: str) -> str:
        """Derived from the id, so it is never stored. The agent's approval token is of no use as one."""
        proof = self._ledger.keyring.fingerprint("confirmation", channel, id).hex()
        return f"{_CODE_PREFIX}_{id.removeprefix(ID_PREFIX + '_')}_{proof}"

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
