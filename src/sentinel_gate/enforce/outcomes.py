"""What became of a call: reads it back, waits for it, and marks the ones whose end is not known."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from sentinel_gate.audit.log import AuditLog
from sentinel_gate.enforce.approvals import ticket
from sentinel_gate.enforce.conversations import Conversations
from sentinel_gate.enforce.evidence import masked
from sentinel_gate.enforce.requests import CallOutcome, CallRequest, Ticket, digested
from sentinel_gate.enforce.scanning import Scanner, parts_to_scan
from sentinel_gate.enforce.waiting import Waiting
from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Attempt, Result
from sentinel_gate.kernel.results import label
from sentinel_gate.kernel.verdicts import Status
from sentinel_gate.kernel.withholding import withhold_all, withhold_spans
from sentinel_gate.refusals import Gone, NotFound
from sentinel_gate.store import approvals, calls, conversations, events
from sentinel_gate.store.audit import Record
from sentinel_gate.store.calls import CallRow
from sentinel_gate.store.database import Connection, Database
from sentinel_gate.store.events import ScanState
from sentinel_gate.store.keyring import Keyring

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.25
_MOST_ALIKE = 20


def unknown_outcome(outcome: CallOutcome, cause: str) -> CallOutcome:
    doubt = f"It is not known whether the call took effect: {cause}. It will not be sent again; a person must check."
    return replace(outcome, status=Status.UNKNOWN, doubt=doubt)


async def own_call(database: Database, agent: str, id: str) -> CallRow:
    async with database.connection() as connection:
        call = await calls.get(connection, id)
    if call is None or call.agent != agent:
        raise NotFound("there is no such call for this key")
    return call


async def attempt_of(connection: Connection, keyring: Keyring, call: CallRow) -> Attempt:
    attempt = await events.get(connection, keyring, call.conversation, call.attempt_seq)
    if not isinstance(attempt, Attempt):
        raise Gone("this call's content has expired (retention.content_days)")
    return attempt


class Exposure(Enum):
    """How far a conversation may have been exposed to untrusted content."""

    TAINTED = auto()
    # The application may have an untrusted result that it has not reported, or may yet report a harmless one.
    RESULT_OUTSTANDING = auto()


class Earlier(NamedTuple):
    id: str
    status: Status
    # Which of the requests it had the payload of.
    request: int


class Outcomes:
    def __init__(
        self,
        database: Database,
        keyring: Keyring,
        audit: AuditLog,
        conversations: Conversations,
        scanner: Scanner,
        waiting: Waiting,
    ) -> None:
        self._database = database
        self._keyring = keyring
        self._audit = audit
        self._conversations = conversations
        self._scanner = scanner
        self._waiting = waiting

    async def of(self, agent: str, call: str) -> CallOutcome:
        return await self._read(await own_call(self._database, agent, call))

    async def latest_like(self, requests: Sequence[CallRequest]) -> list[Earlier]:
        """The latest calls that were the same as one of these requests, which are of one conversation. Newest first."""
        payloads = [(await digested(self._keyring, request)).payload for request in requests]
        async with self._database.connection() as connection:
            found = await calls.latest_with(connection, requests[0].conversation, payloads, _MOST_ALIKE)
        return [Earlier(call.id, call.status, payloads.index(call.payload)) for call in found]

    async def pending(self, agent: str, conversation: str) -> list[CallOutcome]:
        """A held call for each approval that the conversation is waiting for."""
        async with self._database.connection() as connection:
            found = await calls.awaiting_decision(connection, conversation)
        return [await self._read(call) for call in found if call.agent == agent]

    async def evidence(self, agent: str, approval_id: str) -> Json:
        """What an approver is shown of one of this agent's holds, for a door that asks the end user instead."""
        await self._ticket(agent, approval_id)
        async with self._database.connection() as connection:
            sealed = await approvals.sealed_evidence(connection, approval_id)
        return sealed and masked(self._audit.redactor, self._keyring.decrypt(sealed, approval_id))

    async def when_finished(self, agent: str, id: str) -> CallOutcome:
        """Waits for a call that is running, on any server. Its deadline bounds the wait."""
        call, pause = await own_call(self._database, agent, id), _FIRST_PAUSE
        while call.status is Status.RUNNING:
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
            call = await own_call(self._database, call.agent, call.id)
        return await self._read(call)

    async def when_decided(self, agent: str, approval_id: str, seconds: float) -> Ticket:
        """Waits up to `seconds` for one of this agent's approvals to stop being pending."""
        found = await self._ticket(agent, approval_id)
        if found.state is not State.PENDING or seconds <= 0:
            return found
        await self._waiting.for_decision(approval_id, seconds)
        return await self._ticket(agent, approval_id)

    async def _ticket(self, agent: str, approval_id: str) -> Ticket:
        async with self._database.connection() as connection:
            approval = await approvals.get(connection, approval_id)
        if approval is None or approval.agent != agent:
            raise NotFound("there is no such approval for this key")
        return ticket(self._keyring, approval)

    async def finished(self, agent: str, intent: CallOutcome, result: Result) -> CallOutcome:
        """The outcome of a call whose result has just been committed."""
        if self._scanner.withholds:
            return await self.of(agent, intent.id)
        return replace(intent, status=Status.EXECUTED if result.error is None else Status.FAILED, result=result)

    async def give_up(self, agent: str, conversation: str, id: str, cause: str) -> None:
        """The result stays outstanding, so the conversation goes on counting it as the worst that it could be."""
        async with self._conversations.locked(conversation, agent) as unit:
            call = await calls.get(unit.connection, id)
            if call is not None and call.status is Status.RUNNING:
                await calls.give_up(unit.connection, id)
                tool = (await attempt_of(unit.connection, self._keyring, call)).tool
                detail = {"call": id, "status": Status.UNKNOWN, "cause": cause}
                record = Record("call.finished", None, agent, conversation, tool, None, detail)
                await self._audit.record(unit.connection, record)

    async def has_result(self, result: Result) -> bool:
        """Whether exactly this result is on record for its call."""
        async with self._database.connection() as connection:
            call = await calls.get(connection, result.call)
            if call is None or call.result_seq is None:
                return False
            return result == await events.get(connection, self._keyring, call.conversation, call.result_seq)

    async def exposure(self, agent: str, conversation: str) -> Exposure | None:
        if (cached := self._conversations.cached(conversation, agent)) and cached.state.holds_untrusted:
            return Exposure.TAINTED
        async with self._database.connection() as connection:
            # In this order, so that a result that arrives in between is seen one way or the other.
            awaited = await calls.awaited(connection, conversation)
            row = await conversations.get(connection, conversation)
            if row is None or row.tainted:
                return Exposure.TAINTED
            for call in awaited:
                if not (await attempt_of(connection, self._keyring, call)).trust.whole:
                    return Exposure.RESULT_OUTSTANDING
        return None

    async def _read(self, call: CallRow) -> CallOutcome:
        keyring = self._keyring
        if self._scanner.withholds and call.result_seq:
            await self._scanner.settle(call.agent, call.conversation, self._scanner.deadline())
        async with self._database.connection() as connection:
            attempt = await attempt_of(connection, keyring, call)
            approval = await approvals.get(connection, call.approval) if call.approval else None
            seq = call.result_seq or 0
            found = [stored async for stored in events.read(connection, keyring, call.conversation, seq or 1, seq)]
        outcome = CallOutcome(
            call.id, call.status, attempt.digest, attempt.verdict, None, ticket(keyring, approval) if approval else None
        )
        if call.status is Status.UNKNOWN:
            return unknown_outcome(outcome, "no answer from the tool was recorded")
        if not found or not isinstance(result := found[0].event, Result):
            return outcome
        if self._scanner.withholds and found[0].scan is ScanState.FLAGGED:
            result = withhold_spans(result, parts_to_scan(result, label(result, attempt.trust)), found[0].scan_spans)
        elif self._scanner.withholds and found[0].scan in (ScanState.UNSCANNED, ScanState.INCOMPLETE):
            result = withhold_all(result)
        return replace(outcome, result=result)
