"""What people do: decide approvals, make and revoke grants, clear flags, and resolve calls whose end is unknown."""

from collections.abc import Iterator, Sequence
from copy import copy
from datetime import timedelta

from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.approvals import grant_subject, step_record
from sentinel_gate.enforce.conversations import user_of
from sentinel_gate.enforce.evidence import informed
from sentinel_gate.enforce.intake import Intake
from sentinel_gate.enforce.outcomes import attempt_of
from sentinel_gate.kernel.approvals import BY_GRANT, Approval, State, same_person, why_not_an_approver
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.credentials import is_secret_name
from sentinel_gate.kernel.events import User
from sentinel_gate.kernel.grants import is_pattern, to_grant
from sentinel_gate.kernel.verdicts import Status
from sentinel_gate.refusals import Conflict, Forbidden, Gone, NotFound, Refusal
from sentinel_gate.review.cases import MOST_GRANTED_TARGETS, Case, read_case
from sentinel_gate.review.ledger import Decider, Ledger, require_pending
from sentinel_gate.store import approvals, calls, conversations, events, grants, people
from sentinel_gate.store.audit import Record
from sentinel_gate.store.calls import CallRow
from sentinel_gate.store.database import Connection, Database, new_id
from sentinel_gate.store.grants import Grant
from sentinel_gate.store.teams import ALL_AGENTS, Team

# The evidence is encrypted, so a search opens each approval. It reads this many for one page.
_MOST_SEARCHED = 500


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

    async def page(
        self, state: State | None, after: str | None, limit: int, *, oldest_first: bool = False, text: str | None = None
    ) -> tuple[list[Case], str | None]:
        """And the cursor of the next page. With `text`, a page can be short or empty although more follow."""
        most = max(limit, _MOST_SEARCHED) if text else limit
        found: list[Case] = []
        async with self._database.connection() as connection:
            rows = await approvals.page(connection, self._team, state, after, most + 1, oldest_first=oldest_first)
            for read, approval in enumerate(rows[:most], 1):
                case = await read_case(self._ledger, connection, approval)
                if not text or _mentions(case, text):
                    found.append(case)
                if read < len(rows) and (read == most or len(found) == limit):
                    return found, approval.id
        return found, None

    async def show(self, id: str) -> Case:
        async with self._database.connection() as connection:
            return await read_case(self._ledger, connection, self._found(await approvals.get(connection, id)))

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
            return await read_case(self._ledger, connection, approval, reveal=True)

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

    async def reject(self, id: str, reason: str | None, approver: str, digest: str | None = None) -> Case:
        async with self._database.transaction() as connection:
            approval = self._found(await approvals.lock(connection, id))
            if digest is not None:
                # Whoever names a digest is answering a question, which is not the same as taking an approval back.
                require_pending(approval)
                self._ledger.require_digest(approval, digest)
            await self._ledger.reject(connection, approval, Decider(approver, self._channel), reason)
        return await self.show(id)

    async def grant(
        self, id: str, approver: str, uses: int, lifetime: timedelta, *, everywhere: bool, pattern: str | None = None
    ) -> list[Grant]:
        """Trust the targets of a held call for its tool: in its conversation, or in all of its agent and end user.

        `pattern` is one of the case's, and is granted in place of the targets that it covers. A new grant replaces an
        open one of the same target, so that revoking it ends the trust. The call itself is approved.
        """
        async with self._database.transaction() as connection:
            approval = self._found(await approvals.lock(connection, id))
            user = await self._require_approver(connection, approver, approval.conversation)
            _require_grantable(await read_case(self._ledger, connection, approval), pattern)
            evidence = await self._ledger.evidence(connection, approval)
            redactor, conversation = (
                informed(self._audit.redactor, evidence),
                None if everywhere else approval.conversation,
            )
            wanted = {
                grant_subject(self._keyring, approval.agent, user, approval.tool, granted): (granted, kind)
                for granted, kind in to_grant(evidence["grantable"], pattern).items()
            }
            for old in await grants.revoke_overlapping(connection, approval.agent, list(wanted), conversation):
                await self._ledger.record_grant(connection, "revoked", old, approver, cause="a new grant replaces it")
            made = []
            for subject, (granted, kind) in wanted.items():
                grant = await grants.insert(
                    connection,
                    lifetime,
                    id=new_id("grant"),
                    approval=id,
                    agent=approval.agent,
                    tool=approval.tool,
                    subject=subject,
                    conversation=conversation,
                    kind=kind,
                    target=redactor.mask(granted[1], is_secret_name(kind)),
                    pattern=is_pattern(granted),
                    end_user=user and redactor.text(user.id),
                    uses=uses,
                    granted_by=approver,
                )
                await self._ledger.record_grant(connection, "created", grant, approver)
                made.append(grant)
            if approval.state is State.PENDING:
                await self._ledger.approve(connection, approval, Decider(approver, BY_GRANT))
        return made

    async def revoke_grant(self, id: str, approver: str) -> Grant:
        """If the call that it was made from was approved only by it, and has not run, that call waits again."""
        async with self._database.transaction() as connection:
            grant = await grants.get(connection, id)
            # The approval's lock comes first, as it does for a call.
            approval = await approvals.lock(connection, grant.approval) if grant else None
            if not (approval and approval.agent in self._team and (grant := await grants.revoke(connection, id))):
                raise NotFound("there is no open grant with that id")
            await self._ledger.record_grant(connection, "revoked", grant, approver)
            if approval.state is State.APPROVED and approval.channel == BY_GRANT:
                await self._ledger.reopen(connection, approval, Decider(approver, self._channel))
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


def _why_not_again(names: Sequence[str], approval: Approval) -> str | None:
    if any(same_person(name, earlier) for name in names for earlier in approval.approved_by):
        return f"you have approved this already; it needs {approval.required} different approvers"
    return None


def _require_grantable(case: Case, pattern: str | None) -> None:
    if case.approval.state in (State.REJECTED, State.EXPIRED):
        raise Conflict(f"this approval is {case.approval.state}, so nothing can be granted from it")
    if not case.grantable:
        raise Refusal(
            f"this call has nothing to grant: a grant covers 1 to {MOST_GRANTED_TARGETS} targets that are not "
            "allowlisted, and never a tool that is critical, always needs approval or needs several approvers"
        )
    if pattern is not None and pattern not in case.patterns:
        raise Refusal(f"that is no pattern for this call's targets; use one of: {', '.join(case.patterns)}")


def _mentions(case: Case, text: str) -> bool:
    """Only in what is shown, so that a search cannot be used to guess at a masked value."""
    approval = case.approval
    about = [
        approval.id,
        approval.agent,
        approval.tool,
        *approval.approved_by,
        approval.rejected_by,
        approval.rejection,
    ]
    about += [reason["rule"] for reason in case.shown.get("reasons", ())]
    searched = [about, case.shown.get("arguments"), case.shown.get("user")]
    return any(text.casefold() in value.casefold() for value in _texts(searched))


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)
