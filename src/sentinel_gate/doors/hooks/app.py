"""`POST /hooks/AGENT`: takes the agent's own event, and answers in the agent's own form."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sentinel_gate.doors.announcements import Announcement
from sentinel_gate.doors.asgi import (
    confirmations_of,
    end_user,
    gate_of,
    key_of,
    read_body,
    record_refusal,
    require_role,
)
from sentinel_gate.doors.hooks import events
from sentinel_gate.doors.hooks.places import workplace_of
from sentinel_gate.doors.hooks.results import storable
from sentinel_gate.doors.hooks.session import Session
from sentinel_gate.doors.http.problems import problem
from sentinel_gate.enforce.intake import unseen
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.canonical import Json, NotStrict, parse
from sentinel_gate.protect import answers
from sentinel_gate.protect.answers import AGENTS, Answer
from sentinel_gate.refusals import NotFound, Refusal
from sentinel_gate.store.keys import KeyRole

_PREFIX = "/hooks/"
_UNSEEN = unseen("instruction files and whatever else the agent read with no event")
# A session that is resumed after its content has expired gets a new conversation.
_ONLY_IF_EXPIRED = timedelta(days=36_500)


@asynccontextmanager
async def open_hooks() -> AsyncIterator[ASGIApp]:
    yield _serve


async def _serve(scope: Scope, receive: Receive, send: Send) -> None:
    await (await _respond(Request(scope, receive)))(scope, receive, send)


async def _respond(request: Request) -> Response:
    program, depth = request.scope["path"].removeprefix(_PREFIX), gate_of(request).config.settings.limits.max_depth
    name = None
    try:
        require_role(request, KeyRole.AGENT)
        if program not in AGENTS or request.method != "POST":
            raise NotFound(f"hooks are posted to /hooks/AGENT, where AGENT is one of {', '.join(AGENTS)}")
        body = await read_body(request)
        event, fault = await compute(len(body), partial(_parse, body, depth))
        name = str(event.get("hook_event_name"))
        return JSONResponse(await _answer(request, program, event, fault))
    except (Refusal, NotStrict) as error:
        status = error.status if isinstance(error, Refusal) else 400
        cause = gate_of(request).audit.redactor.text(str(error))
        await record_refusal(request, status, cause)
        # An agent that posts its events itself takes an error status as leave to run the call.
        return problem(status, cause) if name is None else JSONResponse(answers.failure(program, name, cause))


def _parse(body: bytes, depth: int) -> tuple[dict[str, Json], NotStrict | None]:
    """The event, and why it is not strict JSON. That refuses a call, but a result may hold anything."""
    event, fault = None, None
    try:
        event = parse(body, max_depth=depth)
    except NotStrict as error:
        fault = error
        with suppress(ValueError, RecursionError):
            event = storable(json.loads(body), depth)
    if not isinstance(event, dict):
        raise fault or Refusal("the event must be a JSON object")
    return event, fault


async def _answer(request: Request, program: str, raw: dict[str, Json], fault: NotStrict | None) -> Answer:
    event, name = events.read(program, raw), raw["hook_event_name"]
    if event is None:
        return answers.proceed(name)
    if fault and isinstance(event, events.Before):
        raise fault
    gate, key, user, place = gate_of(request), key_of(request), end_user(request), workplace_of(raw)
    conversation = await gate.intake.join(key.name, events.session_of(program, raw), user, [_UNSEEN], _ONLY_IF_EXPIRED)
    # Another door may have opened a conversation of this name.
    await gate.intake.taint(key.name, conversation, _UNSEEN)
    session = Session(
        gate,
        confirmations_of(request),
        key,
        user.id if user else None,
        conversation,
        program,
        name,
        place,
        partial(Announcement, request),
    )
    return await session.answer(event)
