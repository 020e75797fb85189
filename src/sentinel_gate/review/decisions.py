"""What people do: decide approvals, make and revoke grants, clear flags, and resolve calls whose end is unknown."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.approvals import grant_subject, step_record
from sentinel_gate.enforce.conversations import user_of
from sentinel_gate.enforce.evidence import informed, masked
from sentinel_gate.enforce.intake import Intake
from sentinel_gate.enforce.outcomes import attempt_of
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.approvals import BY_GRANT, Approval, State, same_person, why_not_an_approver
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.credentials import is_secret_name
from sentinel_gate.kernel.events import User
from sentinel_gate.kernel.verdicts import Status
from sentinel_gate.refusals import Conflict, Forbidden, Gone, NotFound, Refusal
from sentinel_gate.review.ledger import Decider, Ledger, require_pending
from sentinel_gate.store import approvals, calls, conversations, events, grants, people
from sentinel_gate.store.audit import Record, timestamp
from sentinel_gate.store.calls import CallRow
from sentinel_gate.store.database import Connection, Database, new_id
from sentinel_gate.store.grants import Grant
from sentinel_gate.store.teams import ALL_AGENTS, Team

_MOST_GRANTED_TARGETS = 100


@dataclass(frozen=True)
class Case:
    """An approval with what its approver is shown. Once the content has expired, there is nothing to show."""

    approval: Approval
    digest: str | None
    shown: dict[str, Json]
    masked: bool
    grantable: bool


class Review:
    def __init__(self, config: Configuration, database: Database, ledger: Ledger, intake: Intake) -> None:
        self._config = config
        self._database = database
        self._ledger = ledger
        self._keyring = ledger.keyring
        self._audit = ledger.audit
        self._intake = intake
        self._team = ALL_AGENTS
        self._channel = "api"

    def acting(self, team: Team, channel: str) -> "Review":
        """For one request. All that is not `team`'s is treated as if it did not exist. Decisions record `channel`."""
        view = copy(self)
        view._team, view._channel = team, channel
        return view

    async def page(self, state: State | None, before: str | None, limit: int) -> list[Case]:
        async with self._database.connection() as connection:
            return [
                await self._case(connection, found)
                for found in await approvals.page(connection, self._team, state, before, limit)
            ]

    async def show(self, id: str) -> Case:
        async with self._database.connection() as connection:
            return await self._case(connection, self._found(await approvals.get(connection, id)))

    async def obstacles(self, cases: Sequence[Case], approver: str) -> list[str | None]:
        """For each, why this person's approval would be refused although it is pending."""
        async with self._database.connection() as connection:
            names = await people.names_of(connection, approver)
        return [
            self._why_not(names, case.approval.agent, (case.shown.get("user") or {}).get("id"))
            or _why_not_again(names, case.approval)
            if case.approval.state is State.PENDING
            else None
            for case in cases
        ]

    async def reveal(self, id: str, approver: str) -> Case:
        """With nothing masked, since masking must not hide a payload from the person who answers for it."""
        async with self._database.transaction() as connection:
            approval = self._found(await approvals.get(connection, id))
            await self._require_approver(connection, approver, approval.conversation)
            await self._audit.record(connection, step_record("revealed", approval, approver))
            return await self._case(connection, approval, reveal=True)

    async def approve(self, id: str, digest: str, approver: str) -> Case:
        async with self._database.transaction() as connection:
            approval = self._found(await approvals.lock(connection, id))
            await self._require_approver(connection, approver, approval.conversation)
            require_pending(approval)
            self._ledger.require_digest(approval, digest)
            if why := _why_not_again(await people.names_of(connection, approver), approval):
                raise Conflict(why)
            await self._ledger.approve(connection, approval, Decider(approver, self._channel))
        return await self.show(id)

    async def reject(self, id: str, reason: str | None, approver: str) -> Case:
        async with self._database.transaction() as connection:
            approval = self._found(await approvals.lock(connection, id))
            await self._ledger.reject(connection, approval, Decider(approver, self._channel), reason)
        return await self.show(id)

    async def grant(self, id: str, approver: str, uses: int, lifetime: timedelta, *, everywhere: bool) -> list[Grant]:
        """Trust the targets of a held call for its tool: in its conversation, or in all of its agent and end user."""
        async with self._database.transaction() as connection:
            approval = self._found(await approvals.lock(connection, id))
            user = await self._require_approver(connection, approver, approval.conversation)
            if approval.state in (State.REJECTED, State.EXPIRED):
                raise Conflict(f"this approval is {approval.state}, so nothing can be granted from it")
            evidence = await self._ledger.evidence(connection, approval)
            if not evidence or not 0 < len(evidence["grantable"]) <= _MOST_GRANTED_TARGETS:
                raise Refusal(
                    f"this call has nothing to grant: a grant covers 1 to {_MOST_GRANTED_TARGETS} targets that are not "
                    "allowlisted, and never a tool that is critical, always needs approval or needs several approvers"
                )
            made = []
            for kind, form in evidence["grantable"]:
                target = informed(self._audit.redactor, evidence).mask(form, is_secret_name(kind))
                grant = await grants.insert(
                    connection,
                    lifetime,
                    id=new_id("grant"),
                    approval=id,
                    agent=approval.agent,
                    tool=approval.tool,
                    subject=grant_subject(self._keyring, approval.agent, user, approval.tool, (kind, form)),
                    conversation=None if everywhere else approval.conversation,
                    kind=kind,
                    target=target,
                    uses=uses,
                    granted_by=approver,
                )
                await self._record_grant(connection, "grant.created", grant, approver)
                made.append(grant)
            if approval.state is State.PENDING:
                await self._ledger.approve(connection, approval, Decider(approver, BY_GRANT))
        return made

    async def revoke_grant(self, id: str, approver: str) -> Grant:
        async with self._database.transaction() as connection:
            grant = await grants.revoke(connection, self._team, id)
            if grant is None:
                raise NotFound("there is no open grant with that id")
            await self._record_grant(connection, "grant.revoked", grant, approver)
        return grant

    async def clear_flags(self, conversation: str, seqs: list[int], approver: str, reason: str | None) -> list[int]:
        """Only the events named: content flagged since the approver looked stays flagged. Taint never clears."""
        async with self._database.connection() as connection:
            row = await conversations.get(connection, conversation)
            if row is None or row.agent not in self._team:
                raise NotFound("there is no such conversation")
            await self._require_approver(connection, approver, conversation)
        reason = reason and await self._intake.masked(row.agent, conversation, reason)
        async with self._database.transaction() as connection:
            cleared = await events.clear_flags(connection, conversation, seqs)
            if not cleared:
                raise Conflict("none of those events is flagged")
            detail = {"events": cleared, "reason": reason}
            await self._audit.record(
                connection, Record("flag.cleared", approver, row.agent, conversation, detail=detail)
            )
        return cleared

    async def unknown_calls(self, before: str | None, limit: int) -> list[tuple[CallRow, str | None, Json]]:
        """Each with its tool and its redacted arguments, where those have not expired."""
        found: list[tuple[CallRow, str | None, Json]] = []
        async with self._database.connection() as connection:
            for call in await calls.unknown(connection, self._team, before, limit):
                try:
                    attempt = await attempt_of(connection, self._keyring, call)
                except Gone:
                    found.append((call, None, None))
                else:
                    found.append((call, attempt.tool, await calls.recorded_arguments(connection, call)))
        return found

    async def resolve(self, id: str, status: Status, approver: str, note: str | None) -> None:
        """Record what a person found at the tool itself. Nothing is run."""
        async with self._database.connection() as connection:
            call = await calls.get(connection, id)
            if call is None or call.agent not in self._team:
                raise NotFound("there is no such call")
            await self._require_approver(connection, approver, call.conversation)
        note = note and await self._intake.masked(call.agent, call.conversation, note)
        async with self._database.transaction() as connection:
            if not await calls.resolve(connection, id, status, approver):
                raise Conflict("only a call whose outcome is unknown can be resolved")
            detail = {"call": id, "status": status, "note": note}
            await self._audit.record(
                connection, Record("call.resolved", approver, call.agent, call.conversation, detail=detail)
            )

    def _found(self, approval: Approval | None) -> Approval:
        if approval is None or approval.agent not in self._team:
            raise NotFound("there is no such approval")
        return approval

    async def _require_approver(self, connection: Connection, name: str, conversation: str) -> User | None:
        """Gives the conversation's end user."""
        row = await conversations.get(connection, conversation)
        assert row is not None
        user = user_of(self._keyring, row)
        if why := self._why_not(await people.names_of(connection, name), row.agent, user.id if user else None):
            raise Forbidden(why)
        return user

    def _why_not(self, names: Sequence[str], agent: str, user: str | None) -> str | None:
        """Any of a person's names can be the end user's. Only the first, which they act under, can be an agent's."""
        settings = self._config.settings
        agents = {agent, *settings.agents}
        whys = (
            why_not_an_approver(name, () if index else agents, user, allow_end_user=settings.approvals.allow_end_user)
            for index, name in enumerate(names)
        )
        return next(filter(None, whys), None)

    async def _case(self, connection: Connection, approval: Approval, *, reveal: bool = False) -> Case:
        evidence = await self._ledger.evidence(connection, approval)
        if evidence is None:
            return Case(approval, None, {}, masked=False, grantable=False)
        shown = whole = evidence["shown"]
        if not reveal:
            shown = await compute(len(repr(whole)), partial(masked, self._audit.redactor, evidence))
        return Case(approval, evidence["digest"], shown, shown != whole, bool(evidence["grantable"]))

    async def _record_grant(self, connection: Connection, kind: str, grant: Grant, approver: str) -> None:
        detail = {
            "grant": grant.id,
            "approval": grant.approval,
            "kind": grant.kind,
            "target": grant.target,
            "uses": grant.uses_left,
            "expires_at": timestamp(grant.expires_at),
        }
        await self._audit.record(
            connection, Record(kind, approver, grant.agent, grant.conversation, grant.tool, None, detail)
        )


def _why_not_again(names: Sequence[str], approval: Approval) -> str | None:
    if any(same_person(name, earlier) for name in names for earlier in approval.approved_by):
        return f"you have approved this already; it needs {approval.required} different approvers"
    return None
