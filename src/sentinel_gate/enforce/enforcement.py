"""The enforcement point: the only code that runs a tool, or releases a call to the application.

Every call takes these steps, in this order:

1. Rule 1, and the tool's present definition.
2. Unless it is a read, wait for the detector.
3. Take a turn in the conversation. A repeated request gets the first outcome, and stops here.
4. Come to the verdict, using up an approval or a grant if one is needed.
5. Record the verdict, and with it the intent to run. Steps 3 to 5 commit together, under the conversation's row
   lock: no record, no dispatch. They are tried from memory first, and with the lock held if that is not enough.
6. Dispatch, at most once. Without an answer the outcome is `unknown`, and the call is never sent again.
7. Commit the result and its taint. Only then give it to the caller.
"""

import asyncio
import logging
import secrets
import time
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

from pydantic_core import to_json

from sentinel_gate.audit.redaction import abridge
from sentinel_gate.enforce.admission import Admission, Payload, admit
from sentinel_gate.enforce.catalog import UNAVAILABLE, Catalog, Definition, still_pinned
from sentinel_gate.enforce.conversations import Conversations
from sentinel_gate.enforce.evidence import secrets_of
from sentinel_gate.enforce.holds import ticket
from sentinel_gate.enforce.intake import Intake
from sentinel_gate.enforce.outcomes import Outcomes, unknown_outcome
from sentinel_gate.enforce.parts import Parts
from sentinel_gate.enforce.requests import CallOutcome, CallRequest
from sentinel_gate.enforce.scanning import Scanner
from sentinel_gate.enforce.turns import Locked, NeedsLock, Turn
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.canonical import Json, call_digest
from sentinel_gate.kernel.events import Attempt, Result
from sentinel_gate.kernel.policy.screening import screen_tool
from sentinel_gate.kernel.tools import Effect
from sentinel_gate.kernel.verdicts import Outcome, Reason, Verdict, denial
from sentinel_gate.refusals import Conflict
from sentinel_gate.store import calls
from sentinel_gate.store.audit import Record
from sentinel_gate.store.calls import CallRow, Status
from sentinel_gate.store.database import Unavailable, new_id
from sentinel_gate.store.turns import NewCall
from sentinel_gate.upstreams import mcp_tools as mcp
from sentinel_gate.upstreams.errors import Unanswered
from sentinel_gate.upstreams.http_tools import HttpExecutor
from sentinel_gate.upstreams.links import Links

log = logging.getLogger(__name__)

# After its time-out, how long a server has to record a call's end before others give the call up as unknown.
_GRACE = timedelta(seconds=60)
# The tool has run by then, so its result is worth waiting for a database that is restarting.
_RECORDING_PAUSES = (0.2, 1.0, 2.0, 0.0)
# A scan that takes longer is waited for properly, with those that other servers left undone.
_BRIEF_SCAN_SECONDS = 0.05
_READS = (Effect.READ, Effect.FETCH)
# Denials that are no outcome to give a retry with the same Idempotency-Key.
_PASSING = (UNAVAILABLE, "approval-unknown", "approval-mismatch", "too-many-approvals")


class Enforcement:
    def __init__(
        self,
        parts: Parts,
        locks: Conversations,
        catalog: Catalog,
        scanner: Scanner,
        intake: Intake,
        outcomes: Outcomes,
        links: Links,
    ) -> None:
        self.server = secrets.randbits(31)
        self._parts = parts
        self._locks = locks
        self._catalog = catalog
        self._scanner = scanner
        self._intake = intake
        self._outcomes = outcomes
        self._links = links
        self._http = HttpExecutor(parts.config.settings.limits)
        self._under_way: set[asyncio.Task[object]] = set()

    async def call(self, request: CallRequest) -> CallOutcome:
        # A caller that hangs up must not stop a call between its intent and its record.
        task = asyncio.create_task(self._call(request))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        return await asyncio.shield(task)

    async def call_unshielded(self, request: CallRequest) -> CallOutcome:
        """Quicker, for a task that nothing cancels but the server's end."""
        task = asyncio.current_task()
        assert task is not None
        self._under_way.add(task)
        try:
            return await self._call(request)
        finally:
            self._under_way.discard(task)

    async def close(self, patience: float) -> None:
        """Calls still under way after `patience` seconds are left to become `unknown`."""
        if self._under_way:
            for task in (await asyncio.wait(self._under_way, timeout=patience))[1]:
                task.cancel()
        await self._http.close()

    async def _call(self, request: CallRequest) -> CallOutcome:
        observer, began = self._parts.observer, time.perf_counter()
        with self._parts.bulkheads.for_call(self._parts.config, request.agent, request.tool):
            outcome = await self._decide(request)
            if isinstance(outcome, CallRow):
                return replace(await self._outcomes.when_finished(outcome), repeated=True)
            observer.decided(request.agent, request.tool, request.conversation, outcome.id, outcome.verdict, began)
            if outcome.status is Status.RUNNING:
                began = time.perf_counter()
                outcome = await self._run(request, outcome)
                observer.executed(request.tool, outcome.id, outcome.status, began)
            return outcome

    async def _decide(self, request: CallRequest) -> CallOutcome | CallRow:
        """The committed verdict, or the call that this request repeats."""
        agent, conversation = request.agent, request.conversation
        if request.presumed is not None and self._locks.recall(conversation, agent) is None:
            raise NeedsLock
        await self._locks.require(conversation, agent)
        size = len(to_json(request.arguments))
        digest = await compute(size, partial(call_digest, agent, conversation, request.tool, request.arguments))
        payload = Payload(digest, self._parts.keyring.fingerprint("payload", digest), size)
        definition = await self._define(request)  # 1
        waits = isinstance(definition, Definition) and self._parts.config.tools[request.tool].effect is not Effect.READ

        async def decide(turn: Turn) -> CallOutcome | CallRow:
            turn.presume(**request.presumed or {})
            if earlier := await self._earlier(turn, request, payload):  # 3
                return earlier
            if isinstance(definition, Verdict):
                admission = Admission(definition)
            else:
                if definition.pinned and not isinstance(turn, Locked):
                    turn.presume(pinned=definition.pinned)
                signals = await self._scanner.signals(turn)
                if waits and signals.unscanned and not isinstance(turn, Locked):
                    raise NeedsLock  # That way starts the scans that nobody is running, and waits for them.
                admission = await admit(self._parts, turn, request, payload, definition, signals)  # 4
            return await self._record(turn, request, payload, admission)  # 5

        with suppress(NeedsLock):
            if not waits or await self._scanner.wait(conversation, _BRIEF_SCAN_SECONDS):  # 2
                return await self._locks.remembered(conversation, agent, decide)
        if request.presumed is not None:
            raise NeedsLock
        if waits:
            await self._scanner.settle(agent, conversation)  # 2
        if isinstance(definition, Definition) and definition.pinned:
            definition = await self._catalog.define(request.tool, conversation, presume=False)  # 1
        async with self._locks.locked(conversation, agent) as locked:
            if isinstance(definition, Definition):
                definition = await still_pinned(locked.connection, request.tool, definition)
            return await decide(locked)

    async def _define(self, request: CallRequest) -> Definition | Verdict:
        config = self._parts.config
        if refused := screen_tool(request.agent, request.tool, config.tools, config.given):
            return refused
        if request.no_release and config.settings.tools[request.tool].run.by_client:
            return denial("run-by-client", "The application runs this tool (run: client), so it cannot be called here.")
        fresh = request.approval_token is not None
        return await self._catalog.define(request.tool, request.conversation, presume=True, fresh=fresh)

    async def _earlier(self, turn: Turn, request: CallRequest, payload: Payload) -> CallRow | None:
        """The call that this request repeats. A hold is no outcome yet, so the same key may go on to redeem it."""
        earlier = None
        declared = self._parts.config.settings.tools.get(request.tool)
        if key := self._idempotency_key(request):
            if not isinstance(turn, Locked):
                turn.presume(unused_key=key)
                return None
            earlier = await calls.with_key(turn.connection, turn.id, key)
            if earlier is not None and earlier.payload != payload.keyed:
                raise Conflict("this Idempotency-Key was used with another payload")
        elif request.repeat_seconds and declared and not (declared.effect in _READS or declared.repeatable):
            if not isinstance(turn, Locked):
                turn.presume(not_run=payload.keyed)
                return None
            window = timedelta(seconds=request.repeat_seconds)
            earlier = await calls.recent_run(turn.connection, turn.id, payload.keyed, window)
        if earlier is None or earlier.status is Status.HELD:
            return None
        name = request.tool if declared else None
        turn.record(Record("call.repeated", turn.agent, turn.agent, turn.id, name, None, {"call": earlier.id}))
        return earlier

    async def _record(self, turn: Turn, request: CallRequest, payload: Payload, admission: Admission) -> CallOutcome:
        parts, approval, id = self._parts, admission.approval, new_id("call")
        redact = partial(self._redacted, turn, request, payload, admission)
        name, arguments, verdict = await compute(payload.size, redact)
        attempt = partial(Attempt, id, request.tool, request.arguments, payload.digest, verdict)
        if admission.runs:
            declared = parts.config.settings.tools[request.tool]
            status = Status.RELEASED if declared.run.by_client else Status.RUNNING
            patience = timedelta(seconds=declared.timeout_seconds) + _GRACE
            trust = parts.config.tools[request.tool].result
            await turn.append(attempt(ran=True, approved=approval is not None, trust=trust))
        else:
            status, patience = Status.HELD if verdict.outcome is Outcome.HOLD else Status.DENIED, None
            await turn.append(attempt())
        turn.writes.call = NewCall(
            id=id,
            attempt_seq=turn.seq,
            payload=payload.keyed,
            idempotency_key=None if verdict.reasons[0].rule in _PASSING else self._idempotency_key(request),
            status=status,
            approval=approval.id if approval else None,
            server=self.server,
            patience=patience,
        )
        # Where something was masked, the plain digest would let a weak password be guessed from the rest.
        whole = (name, arguments) == (request.tool, request.arguments)
        detail = {
            "call": id,
            "status": status,
            "mode": parts.config.settings.mode,
            "digest": payload.digest if whole else f"keyed:{parts.keyring.fingerprint('digest', payload.digest).hex()}",
            "tainted": turn.state.tainted,
            "private": turn.state.private,
            "approval": approval and approval.id,
            "grants": list(admission.grants),
            "arguments": arguments,
            "reasons": [vars(reason) for reason in verdict.reasons],
        }
        turn.record(Record("call.decided", turn.agent, turn.agent, turn.id, name, str(verdict.outcome), detail))
        return CallOutcome(
            id, status, payload.digest, verdict, approval=ticket(parts.keyring, approval) if approval else None
        )

    def _redacted(
        self, turn: Turn, request: CallRequest, payload: Payload, admitted: Admission
    ) -> tuple[str, Json, Verdict]:
        """The tool's name, the arguments and the verdict. A credential among the arguments is masked in all three."""
        arguments = abridge(request.arguments, payload.size)
        known = [*secrets_of(admitted.facts, turn), *turn.state.credentials.overheard]
        redactor = self._parts.redactor.knowing(arguments, known)
        reasons = [Reason(reason.rule, redactor.text(reason.message)) for reason in admitted.verdict.reasons]
        name = self._parts.recorded_name(request.tool, redactor)
        return name, redactor.mask(arguments), Verdict(admitted.verdict.outcome, tuple(reasons))

    async def _run(self, request: CallRequest, intent: CallOutcome) -> CallOutcome:
        seconds = self._parts.config.settings.tools[request.tool].timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                result = await self._dispatch(request, intent.id)  # 6
        except TimeoutError:
            return await self._give_up(request, intent, f"the tool did not answer within {seconds:g} s")
        except Unanswered as error:
            return await self._give_up(request, intent, str(error))
        except Exception:
            log.exception("the executor of '%s' failed", request.tool)
            return await self._give_up(request, intent, "the tool's answer could not be read")

        # An upstream that echoes its own credential must not hand it to the model.
        said = [result.value, result.error, result.blocks]
        if (scrubbed := self._parts.redactor.scrub(said)) is not said:
            result = replace(result, value=scrubbed[0], error=scrubbed[1], blocks=scrubbed[2])
        for pause in _RECORDING_PAUSES:
            try:
                with suppress(Conflict):  # The last try did commit, although its connection broke.
                    await self._intake.take_result(request.agent, request.conversation, result, reported=False)  # 7
                return await self._outcomes.finished(request.agent, intent, result)
            except Unavailable:
                await asyncio.sleep(pause)
        return unknown_outcome(intent, "the tool answered, but the database was unavailable to record it")

    async def _dispatch(self, request: CallRequest, call: str) -> Result:
        settings = self._parts.config.settings
        run, trace = settings.tools[request.tool].run, self._parts.observer.trace_headers()
        if run.mcp is None:
            return await self._http.run(call, run, request.arguments, trace)
        link, name = self._links.to(run.mcp, request.conversation), run.name or request.tool
        return await mcp.run(link, call, name, request.arguments, settings.limits, request.progress, traced=bool(trace))

    async def _give_up(self, request: CallRequest, intent: CallOutcome, cause: str) -> CallOutcome:
        # If this cannot be recorded now, the call's deadline has it recorded later.
        with suppress(Unavailable):
            await self._outcomes.give_up(request.agent, request.conversation, intent.id, cause)
        return unknown_outcome(intent, cause)

    def _idempotency_key(self, request: CallRequest) -> bytes | None:
        key = request.idempotency_key
        return None if key is None else self._parts.keyring.fingerprint("idempotency", key)
