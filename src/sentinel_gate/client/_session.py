"""The current conversation, and the one path that a tool of the application takes: ask, run, report."""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sentinel_gate.client import _protocol
from sentinel_gate.client._errors import GateUnavailable, RequestRefused
from sentinel_gate.client._json import NotJson, arguments_as_json, result_as_json, storable
from sentinel_gate.client._values import Call, Confirm, Message
from sentinel_gate.client._wire import Callback, Flow, Wire, Work
from sentinel_gate.errors import SentinelError

# A body that the gate will not take, whoever sends it.
_BAD_BODY = (400, 413)
_DECIDED_MEANWHILE = 409

# A stack, so that one conversation can be entered by many tasks and threads at once.
entered: ContextVar[tuple["Session", ...]] = ContextVar("sentinel_gate.entered", default=())


class BadArguments(RequestRefused):
    """The fault is in what the model wrote, so the model can be told."""


@dataclass(frozen=True)
class Invocation:
    tool: str
    arguments: Mapping[str, Any] = field(repr=False)
    # Seconds to wait for a person.
    wait: float | None
    # What a framework knows this one call by, when it resumes as well.
    identity: str | None = None


@dataclass(frozen=True)
class Said:
    """What a tool's output tells the model."""

    result: Any = None
    error: str | None = None


@dataclass(frozen=True)
class Outcome:
    call: Call
    # The tool ran here, and the gate changed nothing, so `output` may be handed on as it is.
    intact: bool = False
    output: Any = None

    @property
    def result(self) -> Any:
        """The gate's version, for an executed call whose output is not intact."""
        call = self.call
        return {"result": call.result, "content": list(call.content)} if call.content else call.result


def current() -> "Session":
    if not (stack := entered.get()):
        raise SentinelError(
            "a guarded tool was used outside a conversation, so it was not run; put the work inside "
            "'with conversation:', and start threads with contextvars.copy_context().run"
        )
    return stack[-1]


class Session:
    def __init__(self, wire: Wire, id: str, *, new: bool, confirm: Confirm | None = None) -> None:
        self.wire = wire
        self.id = id
        self._confirm = confirm
        # It was opened here and no model has spoken in it, so any history must come from elsewhere.
        self._new = new
        # By key: calls that a framework had decided ahead of running them.
        self._decided: dict[str, Call] = {}

    def call(
        self, tool: str, arguments: Mapping[str, Any], token: str | None, key: str | None, *, redeem: bool = False
    ) -> Flow[Call]:
        """Makes a call. If it is held and is the end user's to decide, asks them, and sends it again."""
        call = yield from _protocol.call(self.id, tool, arguments, token, key, redeem=redeem)
        if not (self._confirm and call.status == "held" and call.approval and call.approval.confirmable):
            return call
        try:
            question = yield from _protocol.question(call)
            confirmed = yield Callback(partial(self._confirm, question))
            if confirmed is None:
                return call
            if not isinstance(confirmed, bool):
                raise TypeError(
                    f"confirm must return True, False or None, not {type(confirmed).__name__}; "
                    "an async function needs an async tool or an AsyncSentinel"
                )
            call = yield from _protocol.answer(call, question.user, confirmed=confirmed)
        except RequestRefused as refusal:
            # An approver was quicker, or the time ran out. The gate says which when the call goes back.
            if refusal.status != _DECIDED_MEANWHILE:
                raise
        return (yield from _protocol.wait(self.id, call, 0))

    def before_model(self, *, has_history: bool) -> Flow[None]:
        """What the model read out of the gate's sight must be taken for the worst."""
        if self._new and has_history:
            yield from _protocol.add(self.id, [Message.untrusted("", private=True)])
        self._new = False

    def decide_ahead(self, invocation: Invocation) -> Flow[Call]:
        """For a framework that asks whether to pause before it runs a tool. `guarded` takes it from there."""
        call = yield from self._decide(invocation)
        if call.status != "held" and call.idempotency_key:
            self._decided[call.idempotency_key] = call
        return call

    def guarded(
        self,
        invocation: Invocation,
        work: Callable[[], Any],
        read: Callable[[Any], Said] = Said,
        pauses: tuple[type[Exception], ...] = (),
    ) -> Flow[Outcome]:
        """`pauses` are the exceptions with which a tool asks its framework to run it again later."""
        call = yield from self._decide(invocation)
        if call.status != "released":
            return Outcome(call)
        try:
            output = yield Work(work)
        except pauses:
            yield from self._report(call, Said(error=_paused(call)))
            raise
        except Exception as error:
            said = Said(error=storable(f"{type(error).__name__}: {error}"))
            call = yield from self._report(call, said)
            if call.error == said.error:
                raise
            return Outcome(call)
        said = read(output)
        said = Said(result_as_json(said.result), said.error and storable(said.error))
        call = yield from self._report(call, said)
        return Outcome(call, Said(call.result, call.error) == said, output)

    def _decide(self, invocation: Invocation) -> Flow[Call]:
        try:
            arguments = arguments_as_json(invocation.arguments)
            # With the payload, because some models give every call the same id.
            key = None if invocation.identity is None else _digest(invocation.identity, invocation.tool, arguments)
            while True:
                call = yield from self._ask(invocation, arguments, key)
                if not (call.repeated and call.error == _paused(call)):
                    return call
                key = _digest(key, "again")  # Each run of a tool that paused itself is a call of its own.
        except NotJson as error:
            raise BadArguments(str(error), 400) from None
        except RequestRefused as error:
            raise (BadArguments(str(error), error.status) if error.status in _BAD_BODY else error) from None

    def _ask(self, invocation: Invocation, arguments: dict[str, Any], key: str | None) -> Flow[Call]:
        if key and (decided := self._decided.pop(key, None)):
            return decided
        call = yield from self.call(invocation.tool, arguments, None, key, redeem=True)
        return call if invocation.wait == 0 else (yield from _protocol.wait(self.id, call, invocation.wait))

    def _report(self, call: Call, said: Said) -> Flow[Call]:
        try:
            try:
                return (yield from _protocol.report(call, said.result, said.error))
            except RequestRefused as refusal:
                if refusal.status not in _BAD_BODY:
                    raise
                cause = f"The tool ran, but the gate refused its result, which is withheld: {refusal}"
                return (yield from _protocol.report(call, None, cause))
        except GateUnavailable as error:
            raise GateUnavailable(
                f"'{call.tool}' ran, but its result is withheld, as it was not recorded: {error}"
            ) from None


def _paused(call: Call) -> str:
    return f"The tool paused before it had a result ({call.id})."


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
