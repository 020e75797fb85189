"""The gate's HTTP API, as flows."""

import json
import math
import os
import random
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import quote

from sentinel_gate.client._errors import GateUnavailable, RequestRefused
from sentinel_gate.client._json import arguments_as_json, result_as_json, storable
from sentinel_gate.client._values import Approval, Call, Message, Question, Reason, Target
from sentinel_gate.client._wire import Dropped, Flow, Request, Sleep, T

# Every request is safe to send again: a call carries an idempotency key, and a result is taken only once.
_RETRY_PAUSES = (0.1, 0.5, 1.5)
_BUSY = (429, 502, 503, 504)
_LONGEST_RETRY_AFTER = 5
# Under the idle limits of common proxies.
_POLL_SECONDS = 20

_MAY_HAVE_RUN = (
    "It is not known whether the call took effect: it was released earlier, and no result was reported. "
    "It will not be run again; a person must check."
)


def open_conversation(
    messages: Iterable[Message], user: str | None, roles: Sequence[str], name: str | None, profile: Sequence[str] = ()
) -> Flow[str]:
    if isinstance(roles, str) or (roles and user is None):
        raise TypeError("roles is a list of names, and goes with user")
    if isinstance(profile, str) or (profile and user is None):
        raise TypeError("profile is a list of texts, and goes with user")
    body: dict[str, Any] = {"messages": _labelled(messages), "name": name}
    if user is not None:
        body["user"] = {"id": user, "roles": list(roles)} | ({"profile": list(profile)} if profile else {})
    return (yield from _ask(Request("POST", "/v1/conversations", _encode(body)), _read_id))


def add(conversation: str, messages: Iterable[Message]) -> Flow[None]:
    path = f"/v1/conversations/{_step(conversation)}/messages"
    yield from _ask(Request("POST", path, _encode({"messages": _labelled(messages)})), _read_id)


def call(
    conversation: str,
    tool: str,
    arguments: Mapping[str, Any],
    token: str | None,
    key: str | None,
    *,
    redeem: bool = False,
) -> Flow[Call]:
    """With `redeem`, an earlier approval or rejection of the same payload applies, although its token is lost."""
    sent = arguments_as_json(arguments)
    body = {"tool": tool, "arguments": sent, "approval_token": token, "redeem": redeem}
    headers = {"Idempotency-Key": os.urandom(16).hex() if key is None else quote(key, safe=":/@+=,")}
    request = Request("POST", f"/v1/conversations/{_step(conversation)}/calls", _encode(body), headers)
    made = yield from _ask(request, lambda reply: _read_call(reply, tool, sent, key))
    if key is None:
        # Only our own lost request can have used this key, so nobody has acted on its outcome.
        return replace(made, repeated=False)
    if made.repeated and made.status == "released":
        return replace(made, status="unknown", error=_MAY_HAVE_RUN)
    return made


def wait(conversation: str, held: Call, seconds: float | None) -> Flow[Call]:
    """Once the approval is decided, either way, the call goes back with its token, and the gate has the last word."""
    if held.status != "held":
        return held
    until = time.monotonic() + (math.inf if seconds is None else seconds)
    while held.approval and held.approval.state == "pending":
        left = min(max(until - time.monotonic(), 0), _POLL_SECONDS)
        held = yield from read_again(held, left)
        if held.approval and held.approval.state == "pending" and time.monotonic() >= until:
            return held
    token = held.approval.token if held.approval else None
    return (yield from call(conversation, held.tool, held.arguments, token, held.idempotency_key))


def question(held: Call) -> Flow[Question]:
    return (yield from _ask(Request("GET", f"/v1/calls/{_step(held.id)}/question"), _read_question))


def answer(held: Call, user: str | None, *, confirmed: bool, reason: str | None = None) -> Flow[Call]:
    body = {"digest": held.digest, "user": user} | ({} if confirmed else {"reason": reason and storable(reason)})
    request = Request("POST", f"/v1/calls/{_step(held.id)}/{'confirm' if confirmed else 'decline'}", _encode(body))
    return (yield from _once(request, held))


def report(released: Call, result: Any, error: str | None) -> Flow[Call]:
    if error is not None and result is not None:
        raise TypeError("give a result or an error, not both")
    body = {"result": result_as_json(result)} if error is None else {"error": storable(error)}
    request = Request("POST", f"/v1/calls/{_step(released.id)}/result", _encode(body))
    return (yield from _once(request, released))


def _once(request: Request, known: Call) -> Flow[Call]:
    """For a request that the gate takes only once."""
    try:
        return (yield from _ask(request, _reader(known)))
    except _RefusedOnResend as refusal:
        if refusal.status != 409:
            raise
    return (yield from read_again(known, 0))  # The first try arrived, and its reply was lost.


class _RefusedOnResend(RequestRefused):
    pass


def read_again(known: Call, seconds: float) -> Flow[Call]:
    request = Request("GET", f"/v1/calls/{_step(known.id)}?wait={seconds:.3f}", wait=seconds)
    return (yield from _ask(request, _reader(known)))


def _ask(request: Request, read: Callable[[Any], T]) -> Flow[T]:
    pauses = list(_RETRY_PAUSES)
    refused = RequestRefused
    while True:
        try:
            response = yield request
        except Dropped as error:
            if not pauses:
                raise GateUnavailable(str(error)) from None
            asked = 0
        else:
            if response.status_code not in _BUSY or not pauses:
                return _read_response(response, read, refused)
            after = response.headers.get("Retry-After", "")
            asked = min(int(after), _LONGEST_RETRY_AFTER) if after.isdecimal() else 0
        refused = _RefusedOnResend
        # Spread out, or callers that were turned away together would come back together.
        yield Sleep(max(pauses.pop(0), asked) * random.uniform(1, 1.5))


def _read_response(response: Any, read: Callable[[Any], T], refused: type[RequestRefused]) -> T:
    status = response.status_code
    try:
        if response.is_success:
            return read(response.json())
        detail = str(response.json()["detail"])
    except (ValueError, LookupError, TypeError):
        detail = f"the answer (HTTP {status}) is not a Sentinel gate's; check SENTINEL_URL, and any proxy on the way"
    if response.is_client_error:
        raise refused(detail, status)
    raise GateUnavailable(detail)


def _read_id(reply: Any) -> str:
    return str(reply["id"])


def _reader(known: Call) -> Callable[[Any], Call]:
    return lambda reply: _read_call(reply, known.tool, known.arguments, known.idempotency_key)


def _read_call(reply: Any, tool: str, arguments: dict[str, Any], key: str | None) -> Call:
    """Fields that a later gate adds are passed over."""
    return Call(
        id=reply["id"],
        tool=tool,
        arguments=arguments,
        status=reply["status"],
        verdict=reply["verdict"],
        digest=reply["digest"],
        reasons=tuple(Reason(rule=reason["rule"], message=reason["message"]) for reason in reply["reasons"]),
        result=reply.get("result"),
        content=tuple(reply.get("content", ())),
        error=reply.get("error"),
        approval=_read_approval(reply["approval"]) if reply.get("approval") else None,
        repeated=reply.get("repeated", False),
        idempotency_key=key,
    )


def _read_approval(reply: Any) -> Approval:
    expires_at = datetime.fromisoformat(reply["expires_at"])
    confirmable = reply.get("confirmable", False)
    return Approval(
        id=reply["id"], token=reply["token"], state=reply["state"], expires_at=expires_at, confirmable=confirmable
    )


def _read_question(reply: Any) -> Question:
    return Question(
        text=reply["text"],
        summary=reply["summary"],
        targets=tuple(Target(value=t["value"], origin=t["origin"], doubtful=t["doubtful"]) for t in reply["targets"]),
        arguments=tuple((argument["name"], argument["value"]) for argument in reply["arguments"]),
        warnings=tuple(reply["warnings"]),
        reasons=tuple(reply["reasons"]),
        user=reply["user"],
        expires_at=datetime.fromisoformat(reply["expires_at"]),
        url=reply["url"],
    )


def _labelled(messages: Iterable[Message]) -> list[dict[str, Any]]:
    labelled = []
    for message in messages:
        if not isinstance(message, Message):
            raise TypeError("say where each text came from: Message.system(...), .user(...) or .untrusted(...)")
        labelled.append({"provenance": message.provenance, "text": storable(message.text), "private": message.private})
    return labelled


def _encode(body: object) -> bytes:
    # A lone surrogate in an argument goes as its JSON escape, for the gate to refuse by name.
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def _step(id: str) -> str:
    return quote(id, safe="").replace(".", "%2E")
