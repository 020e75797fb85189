"""The enforcement point: the only code that runs a tool, or releases a call to the application.

Every call, from every door, takes the five steps of `Enforcement._enforce`:

1. Load a snapshot of all that the verdict depends on (`snapshot.py`, `preconditions.py`).
2. Decide, which is a pure function of that snapshot and the call (`kernel/decide.py`).
3. Commit the verdict, with the intent to run and the approval or grant that it uses up, provided that all that was read
   still holds. Otherwise start again at step 1, under the lock (`recording.py`, `conversations.py`).
4. Dispatch, at most once. Without an answer the outcome is `unknown`, and the call is never sent again.
5. Record the result and its taint. Only then is it returned.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce import identity
from sentinel_gate.enforce.capacity import Bulkheads
from sentinel_gate.enforce.conversations import Conversations
from sentinel_gate.enforce.intake import Intake
from sentinel_gate.enforce.observer import Observer
from sentinel_gate.enforce.outcomes import Outcomes, unknown_outcome
from sentinel_gate.enforce.recording import DecisionRecorder
from sentinel_gate.enforce.requests import CallOutcome, CallRequest, DigestedCall, digested
from sentinel_gate.enforce.snapshot import SnapshotLoader
from sentinel_gate.enforce.unit_of_work import UnitOfWork
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.decide import Repeat, decide
from sentinel_gate.kernel.events import Result, User
from sentinel_gate.kernel.verdicts import Status
from sentinel_gate.refusals import Conflict, Unavailable
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.upstreams import mcp_tools
from sentinel_gate.upstreams.errors import Unanswered
from sentinel_gate.upstreams.http_tools import HttpExecutor
from sentinel_gate.upstreams.links import Links

log = logging.getLogger(__name__)

# The tool has run by then, so its result is worth waiting for a database that is restarting.
_RECORDING_PAUSES = (0.2, 1.0, 2.0, 0.0)


@dataclass
class Enforcement:
    _config: Configuration
    _keyring: Keyring
    _conversations: Conversations
    _new_loader: Callable[[DigestedCall], SnapshotLoader]
    _recorder: DecisionRecorder
    _links: Links
    _intake: Intake
    _outcomes: Outcomes
    _redactor: Redactor
    _bulkheads: Bulkheads
    _observer: Observer
    _identities: identity.Identities
    _under_way: set[asyncio.Task[CallOutcome]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._http = HttpExecutor(self._config.settings.limits)

    async def call(self, request: CallRequest) -> CallOutcome:
        """A caller that hangs up does not stop its call, which must not end between its intent and its record."""
        task = asyncio.create_task(self._enforce(request))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        return await asyncio.shield(task)

    async def _enforce(self, request: CallRequest) -> CallOutcome:
        agent, conversation, began = request.agent, request.conversation, time.perf_counter()
        with self._bulkheads.for_call(self._config, agent, request.tool):
            user = await self._conversations.require(conversation, agent)
            call = await digested(self._keyring, request, user)
            loader = self._new_loader(call)

            async def attempt(unit: UnitOfWork) -> CallOutcome | Repeat:
                snapshot = await loader.load(unit)  # 1. Load
                deciding = partial(decide, self._config.rules, snapshot, call.tool_call)
                decision = await compute(call.size + unit.state.unindexed, deciding)  # 2. Decide
                return await self._recorder.record(unit, call, snapshot, decision)

            outcome = await self._conversations.transact(conversation, agent, attempt, loader.prepare)  # 3. Commit
            if isinstance(outcome, Repeat):
                return replace(await self._outcomes.when_finished(agent, outcome.call), repeated=True)
            self._observer.decided(agent, request.tool, conversation, outcome.id, outcome.verdict, began)
            if outcome.status is not Status.RUNNING:
                return outcome

            began = time.perf_counter()
            try:
                result = await self._dispatch_in_time(request, user, outcome.id)  # 4. Dispatch
            except Unanswered as error:
                outcome = await self._give_up(request, outcome, str(error))
            else:
                outcome = await self._record_result(request, outcome, result)  # 5. Record
            self._observer.executed(request.tool, outcome.id, outcome.status, began)
            return outcome

    async def _dispatch_in_time(self, request: CallRequest, user: User | None, call: str) -> Result:
        """Raises `Unanswered` if the call may have been sent, and no usable answer came."""
        seconds = self._config.settings.tools[request.tool].timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                return await self._dispatch(request, user, call)
        except TimeoutError:
            raise Unanswered(f"the tool did not answer within {seconds:g} s") from None
        except Unanswered:
            raise
        except Exception:
            log.exception("the executor of '%s' failed", request.tool)
            raise Unanswered("the tool's answer could not be read") from None

    async def _dispatch(self, request: CallRequest, user: User | None, call: str) -> Result:
        settings, agent = self._config.settings, request.agent
        run, token = settings.tools[request.tool].run, None
        if run.send_identity or (run.mcp and settings.upstreams[run.mcp].send_identity):
            audience = f"upstream:{run.mcp}" if run.mcp else f"tool:{request.tool}"
            about = {"jti": call, "tool": request.tool, "conversation": request.conversation}
            token = self._identities.token(audience, agent, user, **about)
        if run.mcp is None:
            headers = self._observer.trace_headers() | ({identity.HEADER: token} if token else {})
            result = await self._http.run(call, run, request.arguments, headers)
        else:
            link, name = self._links.to(run.mcp, request.conversation, agent, user), run.name or request.tool
            meta = token and {identity.META: token}
            result = await mcp_tools.run(link, call, name, request.arguments, settings.limits, request.progress, meta)
        return self._scrubbed(result, [token]) if token else result

    def _scrubbed(self, result: Result, only: list[str] | None = None) -> Result:
        """An upstream that echoes its own credential must not hand it to the model."""
        said = [result.value, result.error, result.blocks]
        if (scrubbed := self._redactor.scrub(said, only=only)) is said:
            return result
        return replace(result, value=scrubbed[0], error=scrubbed[1], blocks=scrubbed[2])

    async def _record_result(self, request: CallRequest, intent: CallOutcome, result: Result) -> CallOutcome:
        result = self._scrubbed(result)
        for pause in _RECORDING_PAUSES:
            try:
                with suppress(Conflict):  # The previous try did commit, although its connection broke.
                    await self._intake.take_result(request.agent, request.conversation, result, reported=False)
                return await self._outcomes.finished(request.agent, intent, result)
            except Unavailable:
                await asyncio.sleep(pause)
        return unknown_outcome(intent, "the tool answered, but the database was unavailable to record it")

    async def _give_up(self, request: CallRequest, intent: CallOutcome, cause: str) -> CallOutcome:
        # If this cannot be recorded now, housekeeping records it once the call's deadline has passed.
        with suppress(Unavailable):
            await self._outcomes.give_up(request.agent, request.conversation, intent.id, cause)
        return unknown_outcome(intent, cause)

    async def close(self, seconds: float) -> None:
        """Calls that are still under way after that long are cut short, and become `unknown`."""
        if self._under_way:
            for task in (await asyncio.wait(self._under_way, timeout=seconds))[1]:
                task.cancel()
        await self._http.close()
