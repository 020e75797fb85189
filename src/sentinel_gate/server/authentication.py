"""Stands before every route: without a good key or session, only the few routes that need none get further."""

import logging
import math
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sentinel_gate.api.app import needs_no_key
from sentinel_gate.api.console import cookies
from sentinel_gate.doors.asgi import key_of, record_refusal
from sentinel_gate.doors.http.problems import CHALLENGE, FAILURE, unavailable
from sentinel_gate.doors.http.rates import Bucket
from sentinel_gate.refusals import Unauthenticated, Unavailable
from sentinel_gate.server.assembly import Runtime
from sentinel_gate.server.doors import refusal
from sentinel_gate.store.keys import Key, KeyFinder

log = logging.getLogger(__name__)

# What a person may read must stay out of the browser's cache, and out of other sites' pages.
_PRIVATE = (
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"content-security-policy", b"default-src 'none'; frame-ancestors 'none'"),
)
# The console's cookie counts for the HTTP API alone, never for another door.
_COOKIE_PATHS = ("/v1/", "/openapi.json")


@dataclass(frozen=True)
class _Refused:
    status: int
    cause: str
    headers: dict[str, str] | None = None


class Authentication:
    def __init__(self, app: ASGIApp, runtime: Runtime) -> None:
        self._app = app
        self._runtime = runtime
        self._keys = KeyFinder(runtime.database)
        self._rates: dict[str, Bucket] = {}
        # Whoever has no key, or is past its rate, must not be able to fill the trail.
        self._recordable = Bucket(10)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def watched(message: Message) -> None:
            nonlocal started
            if not started and "sentinel.session" in scope:
                given = {name for name, _ in message["headers"]}
                message["headers"] = [*message["headers"], *(pair for pair in _PRIVATE if pair[0] not in given)]
            started = True
            await send(message)

        try:
            is_open = needs_no_key(scope["method"], scope["path"], self._runtime.config.settings)
            request = Request(scope)
            refused = None if is_open else await self._identify(request) or self._check_limits(request)
            await (await self._refuse(request, refused) if refused else self._app)(scope, receive, watched)
        except Exception as error:
            if not isinstance(error, Unavailable):
                log.exception("a request failed")
            if not started:
                failure = unavailable(error) if isinstance(error, Unavailable) else (*FAILURE, {})
                await refusal(scope, *failure)(scope, receive, send)

    async def _identify(self, request: Request) -> _Refused | None:
        """Puts the caller's key in the scope."""
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        # Anthropic's SDK and Azure's each send the key in a header of their own.
        own_header = request.headers.get("x-api-key") or request.headers.get("api-key", "")
        secret = secret.strip() if scheme.lower() == "bearer" else own_header
        if not secret:
            if request.scope["path"].startswith(_COOKIE_PATHS) and cookies.read(request, cookies.SESSION):
                return await _identify_by_cookie(request)
            return _Refused(401, "send a key as 'Authorization: Bearer KEY'")
        if (key := await self._keys.find(secret)) is None:
            return _Refused(401, "this key is not known; see 'sentinel keys create'")
        request.scope["sentinel.key"] = key
        return None if key.state == "active" else _Refused(401, f"this key is {key.state}")

    def _check_limits(self, request: Request) -> _Refused | None:
        rate = self._runtime.config.settings.limits.requests_per_second
        if rate and (wait := self._rates.setdefault(key_of(request).id, Bucket(rate)).take()):
            cause = f"this key is past its limit of {rate:g} requests a second (limits.requests_per_second)"
            return _Refused(429, cause, {"Retry-After": str(math.ceil(wait))})
        if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
            return _Refused(400, "the URL holds a NUL character")
        return None

    async def _refuse(self, request: Request, refused: _Refused) -> Response:
        if not self._recordable.take():
            await record_refusal(request, refused.status, refused.cause)
        headers = CHALLENGE if refused.status == Unauthenticated.status else refused.headers
        return refusal(request.scope, refused.status, refused.cause, headers)


async def _identify_by_cookie(request: Request) -> _Refused | None:
    """Puts the console's session in the scope, with a key that stands for it."""
    session = await cookies.session_of(request)
    if session is None:
        return _Refused(401, "this session has ended; sign in again")
    # No session has the agent's role. A route takes, of the session's several roles, one that it is open to.
    role = session.roles[0]
    key = Key(
        session.key or session.id, session.name, role, "active", session.created_at, None, session.teams.get(role)
    )
    request.scope["sentinel.key"], request.scope["sentinel.session"] = key, session
    why = cookies.why_forged(request)
    return _Refused(403, why) if why else None
