"""Stands before every route: without a good key or session, only the few routes that need none get further.

An agent's key that was good before is not looked up for a call that takes a shortcut. The statement that commits the
verdict checks it instead, and nothing runs or is answered before that. It is looked up if the shortcut declines, or if
the body is slow to come.
"""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sentinel_gate.api.app import needs_no_key
from sentinel_gate.doors.asgi import again, key_of, read_body, record_refusal
from sentinel_gate.doors.http.problems import FAILURE, unavailable
from sentinel_gate.doors.http.rates import Bucket
from sentinel_gate.gate.assembly import Gate
from sentinel_gate.refusals import Refusal
from sentinel_gate.server import browsers, replies
from sentinel_gate.server.shortcuts import shortcut_for
from sentinel_gate.store import keys
from sentinel_gate.store.database import Unavailable
from sentinel_gate.store.keys import Key, KeyRole

log = logging.getLogger(__name__)

_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_SHORTCUT = "sentinel.shortcut"
# How long a key that may have been revoked can hold a place, which its principal's other keys share.
_UNCHECKED_SECONDS = 0.5


class _KeyEnded(Refusal):
    status = 401


class Guard:
    def __init__(self, doors: ASGIApp, gate: Gate, inside: Callable[[ASGIApp], ASGIApp]) -> None:
        self._doors = doors
        self._app = inside(self._enter)
        self._gate = gate
        # By the hash of their secrets: the agents' keys that were good when they were last looked up.
        self._agents: dict[bytes, Key] = {}
        self._rates: dict[str, Bucket] = {}
        # Whoever has no key, or is past its rate, must not be able to fill the trail.
        self._recordable = Bucket(10)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["sentinel.gate"] = self._gate
        started = False

        async def watched(message: Message) -> None:
            nonlocal started
            if not started and "sentinel.session" in scope:
                browsers.keep_private(message)
            started = True
            await send(message)

        try:
            is_open = needs_no_key(scope["method"], scope["path"], self._gate.parts.config.settings)
            refusal = None if is_open else await self._refusal(Request(scope))
            await (refusal or self._app)(scope, receive, watched)
        except Exception as error:
            if not isinstance(error, Unavailable):
                log.exception("a request failed")
            if not started:
                failure = unavailable(error) if isinstance(error, Unavailable) else (*FAILURE, {})
                await replies.refusal(scope, *failure)(scope, receive, send)

    async def _admit(self, request: Request) -> tuple[int, str] | None:
        """Puts the key in the scope, or gives the status and cause of the refusal."""
        secret = _presented(request)
        if not secret:
            if browsers.has_cookie(request):
                return await browsers.admit(request)
            return 401, "send a key as 'Authorization: Bearer KEY'"
        if (key := self._agents.get(keys.hash_of(secret))) and (shortcut := shortcut_for(request)):
            request.scope.update({"sentinel.key": key, _SHORTCUT: shortcut})
            return None
        return await self._look_up(request)

    async def _look_up(self, request: Request) -> tuple[int, str] | None:
        secret = _presented(request)
        async with self._gate.parts.database.connection() as connection:
            key = await keys.find(connection, secret)
        self._agents.pop(keys.hash_of(secret), None)
        if key is None:
            return 401, "this key is not known; see 'sentinel keys create'"
        request.scope["sentinel.key"] = key
        if key.state != "active":
            return 401, f"this key is {key.state}"
        if key.role is KeyRole.AGENT:
            self._agents[keys.hash_of(secret)] = key
        return None

    async def _enter(self, scope: Scope, receive: Receive, send: Send) -> None:
        door = self._doors
        if shortcut := scope.get(_SHORTCUT):
            request = Request(scope, receive)
            try:
                body = await read_body(Request(scope, self._checking_if_slow(request)))
            except Refusal as refusal:
                await (await self._refuse(request, refusal.status, str(refusal)))(scope, receive, send)
                return
            receive = again(body, receive)
            if reply := await shortcut(request, body):
                door = reply
            elif refused := await self._look_up(request):
                door = await self._refuse(request, *refused)
        await door(scope, receive, send)

    def _checking_if_slow(self, request: Request) -> Receive:
        deadline: float | None = asyncio.get_running_loop().time() + _UNCHECKED_SECONDS

        async def receive() -> Message:
            nonlocal deadline
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    return await request.receive()
            deadline = None
            if refused := await self._look_up(request):
                raise _KeyEnded(refused[1])
            return await request.receive()

        return receive

    async def _refusal(self, request: Request) -> Response | None:
        if refused := await self._admit(request):
            return await self._refuse(request, *refused)
        key = key_of(request)
        rate = self._gate.parts.config.settings.limits.requests_per_second
        if rate and (wait := self._rates.setdefault(key.id, Bucket(rate)).take()):
            cause = f"this key is past its limit of {rate:g} requests a second (limits.requests_per_second)"
            return await self._refuse(request, 429, cause, {"Retry-After": str(math.ceil(wait))})
        if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
            return await self._refuse(request, 400, "the URL holds a NUL character")
        return None

    async def _refuse(
        self, request: Request, status: int, cause: str, headers: dict[str, str] | None = None
    ) -> Response:
        if not self._recordable.take():
            await record_refusal(request, status, cause)
        return replies.refusal(request.scope, status, cause, _CHALLENGE if status == _KeyEnded.status else headers)


def _presented(request: Request) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    # Anthropic's SDK sends its key in a header of its own.
    return secret.strip() if scheme.lower() == "bearer" else request.headers.get("x-api-key", "")
