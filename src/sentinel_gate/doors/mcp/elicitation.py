"""Asks an MCP client's user about a hold that is theirs to decide, so that the call can carry on.

The client gets a link to the one-time page. Only with `elicitation: form` does it get a form, since some clients fill
those in by themselves. Neither is ever part of a tool's result, which is what the model reads.

From revision 2026-07-28 on, the question is an `input_required` result, and the client sends the call again. Before
that, it is a request on the call's own stream, and the answer is a POST of its own, which may reach another server.
"""

import asyncio
import json
import secrets
from contextlib import suppress
from typing import Literal

from mcp_types import CLIENT_CAPABILITIES_META_KEY, InputRequiredResult
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.types import Message, Send

from sentinel_gate.doors.asgi import confirmations_of, record_refusal
from sentinel_gate.doors.mcp.callers import MESSAGE, Caller
from sentinel_gate.doors.mcp.names import SESSION_HEADER
from sentinel_gate.enforce.requests import Ticket
from sentinel_gate.host.tasks import stop_all
from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.refusals import Conflict, Forbidden, Refusal
from sentinel_gate.review.confirmations import FORM, Invitation

Mode = Literal["url", "form"]

_STREAM = "sentinel.stream"
_KEY = "confirmation"
_ID_PREFIX = "sentinel-confirmation/"
# The official clients give up after ten rounds of `input_required`.
_MOST_ROUNDS = 6
_FORM_SCHEMA = {
    "type": "object",
    "properties": {"confirm": {"type": "boolean", "title": "Yes, go ahead", "default": False}},
    "required": ["confirm"],
}

# By request id, the questions that this process has sent. One that is dismissed at another process waits out its time.
_dismissals: dict[str, asyncio.Event] = {}


class Stream:
    """Writes to a reply that the SDK is streaming. The SDK itself sends no requests when it keeps no sessions."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._started = asyncio.Event()

    async def __call__(self, message: Message) -> None:
        await self._send(message)
        self._started.set()

    async def write(self, message: Json) -> None:
        await self._started.wait()
        event = f"event: message\r\ndata: {json.dumps({'jsonrpc': '2.0', **message})}\r\n\r\n"
        await self._send({"type": "http.response.body", "body": event.encode(), "more_body": True})


def prepare(caller: Caller, send: Send) -> Send:
    """For a client that shakes hands. Gives a `Stream` if the reply has to be streamed, so that it can be asked."""
    method = _member(caller.request.scope[MESSAGE], "method")
    if method == "tools/call" and caller.version in HANDSHAKE_PROTOCOL_VERSIONS and _mode(caller):
        send = caller.request.scope[_STREAM] = Stream(send)
    elif method == "initialize" and (
        mode := _choose(caller, _member(caller.request.scope[MESSAGE], "params", "capabilities"))
    ):
        # Such a client states its capabilities only here, and the gateway stores nothing, so the id carries them.
        return _with_header(send, SESSION_HEADER, f"{mode}.{secrets.token_hex(16)}")
    return send


async def ask(caller: Caller, ticket: Ticket) -> InputRequiredResult | None:
    """Gives what the client must do first. None when there is nothing more to ask, whether or not it was decided."""
    if not ticket.confirmable or (mode := _mode(caller)) is None:
        return None
    # Somebody else may decide it at any moment, or a reload may take it from the end user.
    with suppress(Conflict, Forbidden):
        invitation = await confirmations_of(caller.request).invitation(caller.agent, ticket.id)
        if _STREAM not in caller.request.scope:
            return await _ask_by_result(caller, invitation, mode)
        await _ask_on_stream(caller, invitation, mode)
    return None


def is_answer(message: Json) -> bool:
    return str(_member(message, "id")).startswith(_ID_PREFIX) and "method" not in message


async def take_answer(caller: Caller) -> None:
    """To a question that was asked on a stream."""
    message, confirmations = caller.request.scope[MESSAGE], confirmations_of(caller.request)
    result = message.get("result")
    if code := message["id"].removeprefix(_ID_PREFIX).partition("/")[2]:
        try:
            invitation = await confirmations.invitation_by_code(code, FORM)
            if invitation.agent != caller.agent or _mode(caller) != "form":
                raise Forbidden("a form's answer counts only from its own agent, and only with 'elicitation: form'")
            await _take_form(caller, invitation, result)
        except Refusal as refusal:
            await record_refusal(caller.request, refusal.status, str(refusal))
    if (code or _member(result, "action") != "accept") and (dismissal := _dismissals.get(message["id"])):
        dismissal.set()


async def _ask_by_result(caller: Caller, invitation: Invitation, mode: Mode) -> InputRequiredResult | None:
    states = [f"{invitation.approval}/{number}" for number in range(_MOST_ROUNDS)]
    state, result = caller.params.get("requestState"), _member(caller.params, "inputResponses", _KEY)
    if state not in states:
        question = {"method": "elicitation/create", "params": _question(invitation, mode)}
        return InputRequiredResult.model_validate({"inputRequests": {_KEY: question}, "requestState": states[0]})
    if mode == "form":
        await _take_form(caller, invitation, result)
    # To accept a link is only to open it. The answer comes from the page.
    elif (state != states[0] or _member(result, "action") == "accept") and await _still_pending(caller, invitation):
        later = states[states.index(state) + 1 :]
        return InputRequiredResult(request_state=later[0]) if later else None
    return None


async def _ask_on_stream(caller: Caller, invitation: Invitation, mode: Mode) -> None:
    stream: Stream = caller.request.scope[_STREAM]
    id = f"{_ID_PREFIX}{secrets.token_hex(8)}/{invitation.form_code if mode == 'form' else ''}"
    link = {"elicitationId": id} if mode == "url" else {}
    dismissal = _dismissals[id] = asyncio.Event()
    waits = [asyncio.create_task(_still_pending(caller, invitation)), asyncio.create_task(dismissal.wait())]
    try:
        await stream.write({"id": id, "method": "elicitation/create", "params": _question(invitation, mode) | link})
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        if link and waits[0].done() and not waits[0].result():
            await stream.write({"method": "notifications/elicitation/complete", "params": link})
    finally:
        del _dismissals[id]
        await stop_all(waits)


async def _still_pending(caller: Caller, invitation: Invitation) -> bool:
    seconds = caller.gate.config.settings.gateway.confirm_seconds
    return (await caller.gate.outcomes.when_decided(caller.agent, invitation.approval, seconds)).state is State.PENDING


async def _take_form(caller: Caller, invitation: Invitation, result: Json) -> None:
    """A form that is cancelled, or accepted with nothing in it, decides nothing."""
    action, ticked = _member(result, "action"), _member(result, "content", "confirm")
    if action == "decline" or (action == "accept" and isinstance(ticked, bool)):
        await confirmations_of(caller.request).answer(invitation, FORM, confirmed=action == "accept" and ticked)


def _question(invitation: Invitation, mode: Mode) -> dict[str, Json]:
    if mode == "form":
        return {"mode": mode, "message": invitation.question.as_text(), "requestedSchema": _FORM_SCHEMA}
    message = f"{invitation.question.summary} Open the page to read the details, and to say yes or no."
    return {"mode": mode, "message": message, "url": invitation.page_url}


def _mode(caller: Caller) -> Mode | None:
    if caller.version not in HANDSHAKE_PROTOCOL_VERSIONS:
        return _choose(caller, _member(caller.params, "_meta", CLIENT_CAPABILITIES_META_KEY))
    agreed = caller.request.headers.get(SESSION_HEADER, "").partition(".")[0]
    return _choose(caller, {"elicitation": {agreed: {}}})


def _choose(caller: Caller, capabilities: Json) -> Mode | None:
    """How a client with these capabilities is asked, if at all."""
    agent, offered = caller.gate.config.settings.agents.get(caller.agent), _member(capabilities, "elicitation")
    if agent is None or agent.confirm != "user" or agent.elicitation == "off" or not isinstance(offered, dict):
        return None
    # An empty capability stands for forms, which came first.
    if agent.elicitation == "form" and ("form" in offered or not offered):
        return "form"
    return "url" if "url" in offered else None


def _with_header(send: Send, name: str, value: str) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], (name.encode(), value.encode())]
        await send(message)

    return sending


def _member(value: Json, *path: str) -> Json:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value
