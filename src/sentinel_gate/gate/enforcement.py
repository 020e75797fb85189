"""The enforcement point: the only code that runs a tool, or releases a call to the application.

Every call takes these steps, in this order:

1. Rule 1, and the tool's present definition.
2. Unless it is a read, wait for the detector.
3. Take the conversation's row lock. A repeated request gets the first outcome, and stops here.
4. Come to the verdict, using up an approval or a grant if one is needed.
5. Record the verdict, and with it the intent to run. Steps 3 to 5 commit together: no record, no dispatch.
6. Dispatch, at most once. Without an answer the outcome is `unknown`, and the call is never sent again.
7. Commit the result and its taint. Only then give it to the caller.
"""

import asyncio
import json
import logging
import secrets
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

from sentinel_gate.core.canonical import Json, call_digest
from sentinel_gate.core.events import Attempt, Result
from sentinel_gate.core.redaction import abridge
from sentinel_gate.core.tools import Effect
from sentinel_gate.core.verdicts import Outcome, Reason, Verdict, denial
from sentinel_gate.gate.admission import Admission, Payload, admit
from sentinel_gate.gate.catalog import UNAVAILABLE, Catalog, Definition
from sentinel_gate.gate.conversations import Conversations, Locked
from sentinel_gate.gate.evidence import secrets_of
from sentinel_gate.gate.executors import mcp
from sentinel_gate.gate.executors.http import HttpExecutor
from sentinel_gate.gate.executors.outcomes import Unanswered
from sentinel_gate.gate.holds import ticket
from sentinel_gate.gate.intake import Intake
from sentinel_gate.gate.outcomes import Outcomes, unknown_outcome
from sentinel_gate.gate.parts import Parts, compute
from sentinel_gate.gate.refusals import Conflict
from sentinel_gate.gate.requests import CallOutcome, CallRequest
from sentinel_gate.gate.scanning import Scanner
from sentinel_gate.gate.upstreams.links import Links
from sentinel_gate.policy.screening import screen_tool
from sentinel_gate.store import calls
from sentinel_gate.store.audit import Record
from sentinel_gate.store.calls import CallRow, Status
from sentinel_gate.store.database import Unavailable, new_id

log = logging.getLogger(__name__)

# After its time-out, how long a server has to record a call's end before others give the call up as unknown.
_GRACE = timedelta(seconds=60)
# The tool has run by then, so its result is worth waiting for a database that is restarting.
_RECORDING_PAUSES = (0.2, 1.0, 2.0, 0.0)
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
        self._under_way: set[asyncio.Task[CallOutcome]] = set()

    async def call(self, request: CallRequest) -> CallOutcome:
        # A caller that hangs up must not stop a call between its intent and its record.
        task = asyncio.create_task(self._call(request))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        return await asyncio.shield(task)

    async def close(self, patience: float) -> None:
        """Calls still under way after `patience` seconds are left to become `unknown`."""
        if self._under_way:
            for task in (await asyncio.wait(self._under_way, timeout=patience))[1]:
                task.cancel()
        await self._http.close()

    async def _call(self, request: CallRequest) -> CallOutcome:
        size = len(json.dumps(request.arguments))
        digest = await compute(
            size, partial(call_digest, request.agent, request.conversation, request.tool, request.arguments)
        )
        payload = Payload(digest, self._parts.keyring.fingerprint("payload", digest), size)

        await self._locks.require(request.conversation, request.agent)
        definition = await self._define(request)  # 1
        if isinstance(definition, Definition) and self._parts.config.tools[request.tool].effect is not Effect.READ:
            await self._scanner.settle(request.agent, request.conversation)  # 2

        async with self._locks.locked(request.conversation, request.agent) as locked:  # 3
            earlier = await self._earlier(locked, request, payload)
            if earlier is None:
                if isinstance(definition, Verdict):
                    admission = Admission(definition)
                else:
                    signals = await self._scanner.signals(locked.connection, locked.id)
                    admission = await admit(self._parts, locked, request, payload, definition, signals)  # 4
                outcome = await self._record(locked, request, payload, admission)  # 5
        if earlier is not None:
            return replace(await self._outcomes.when_finished(earlier), repeated=True)
        return await self._run(request, outcome) if outcome.status is Status.RUNNING else outcome

    async def _define(self, request: CallRequest) -> Definition | Verdict:
        config = self._parts.config
        if refused := screen_tool(request.agent, request.tool, config.tools, config.given):
            return refused
        if request.no_release and config.settings.tools[request.tool].run.by_client:
            return denial("run-by-client", "The application runs this tool (run: client), so it cannot be called here.")
        return await self._catalog.define(request.tool, request.conversation, fresh=request.approval_token is not None)

    async def _earlier(self, locked: Locked, request: CallRequest, payload: Payload) -> CallRow | None:
        """The call that this request repeats. A hold is no outcome yet, so the same key may go on to redeem it."""
        earlier = None
        declared = self._parts.config.settings.tools.get(request.tool)
        if key := self._idempotency_key(request):
            earlier = await calls.with_key(locked.connection, locked.id, key)
            if earlier is not None and earlier.payload != payload.keyed:
                raise Conflict("this Idempotency-Key was used with another payload")
        elif request.repeat_seconds and declared and not (declared.effect in _READS or declared.repeatable):
            window = timedelta(seconds=request.repeat_seconds)
            earlier = await calls.recent_run(locked.connection, locked.id, payload.keyed, window)
        if earlier is None or earlier.status is Status.HELD:
            return None
        record = Record(
            "call.repeated", locked.agent, locked.agent, locked.id, request.tool, None, {"call": earlier.id}
        )
        await self._parts.record(locked.connection, record)
        return earlier

    async def _record(
        self, locked: Locked, request: CallRequest, payload: Payload, admission: Admission
    ) -> CallOutcome:
        parts, approval, id = self._parts, admission.approval, new_id("call")
        shown = await compute(payload.size, partial(self._redacted, locked, request, admission))
        verdict = Verdict(admission.verdict.outcome, tuple(Reason(**reason) for reason in shown["reasons"]))
        attempt = Attempt(id, request.tool, request.arguments, payload.digest, verdict)
        status, patience = Status.HELD if verdict.outcome is Outcome.HOLD else Status.DENIED, None
        if admission.runs:
            declared = parts.config.settings.tools[request.tool]
            status = Status.RELEASED if declared.run.by_client else Status.RUNNING
            patience = timedelta(seconds=declared.timeout_seconds) + _GRACE
            attempt = replace(
                attempt, ran=True, approved=approval is not None, trust=parts.config.tools[request.tool].result
            )
        tainted, private = locked.state.tainted, locked.state.private
        await locked.append(attempt)
        await calls.insert(
            locked.connection,
            id=id,
            conversation=locked.id,
            attempt_seq=locked.seq,
            payload=payload.keyed,
            idempotency_key=None if verdict.reasons[0].rule in _PASSING else self._idempotency_key(request),
            status=status,
            approval=approval and approval.id,
            server=self.server,
            patience=patience,
        )
        # Where something was masked, the plain digest would let a weak password be guessed from the rest.
        whole = shown["arguments"] == request.arguments
        detail = {
            "call": id,
            "status": status,
            "mode": parts.config.settings.mode,
            "digest": payload.digest if whole else f"keyed:{parts.keyring.fingerprint('digest', payload.digest).hex()}",
            "tainted": tainted,
            "private": private,
            "approval": approval and approval.id,
            "grants": list(admission.grants),
            **shown,
        }
        record = Record(
            "call.decided", locked.agent, locked.agent, locked.id, request.tool, verdict.outcome.value, detail
        )
        await parts.record(locked.connection, record)
        return CallOutcome(
            id, status, payload.digest, verdict, approval=ticket(parts.keyring, approval) if approval else None
        )

    def _redacted(self, locked: Locked, request: CallRequest, admission: Admission) -> dict[str, Json]:
        """A credential found among the arguments is masked in the reasons too."""
        arguments = abridge(request.arguments)
        known = [*secrets_of(admission.facts, locked), *locked.state.overheard]
        redactor = self._parts.redactor.knowing(arguments, known)
        reasons = [
            {"rule": reason.rule, "message": redactor.text(reason.message)} for reason in admission.verdict.reasons
        ]
        return {"arguments": redactor.mask(arguments), "reasons": reasons}

    async def _run(self, request: CallRequest, intent: CallOutcome) -> CallOutcome:
        seconds = self._parts.config.settings.tools[request.tool].timeout_seconds
        try:
            result = await asyncio.wait_for(self._dispatch(request, intent.id), seconds)  # 6
        except TimeoutError:
            return await self._give_up(request, intent, f"the tool did not answer within {seconds:g} s")
        except Unanswered as error:
            return await self._give_up(request, intent, str(error))
        except Exception:
            log.exception("the executor of '%s' failed", request.tool)
            return await self._give_up(request, intent, "the tool's answer could not be read")

        # An upstream that echoes its own credential must not hand it to the model.
        scrub = self._parts.redactor.scrub
        result = replace(result, value=scrub(result.value), error=scrub(result.error), blocks=scrub(result.blocks))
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
        run = settings.tools[request.tool].run
        if run.mcp is None:
            return await self._http.run(call, run, request.arguments)
        link = self._links.to(run.mcp, request.conversation)
        name, over_http = run.name or request.tool, settings.upstreams[run.mcp].url is not None
        return await mcp.run(
            link, call, name, request.arguments, settings.limits, request.progress, over_http=over_http
        )

    async def _give_up(self, request: CallRequest, intent: CallOutcome, cause: str) -> CallOutcome:
        # If this cannot be recorded now, the call's deadline has it recorded later.
        with suppress(Unavailable):
            await self._outcomes.give_up(request.agent, request.conversation, intent.id, cause)
        return unknown_outcome(intent, cause)

    def _idempotency_key(self, request: CallRequest) -> bytes | None:
        key = request.idempotency_key
        return None if key is None else self._parts.keyring.fingerprint("idempotency", key)
