"""Signing in to the console, with a key, a one-time link or OpenID Connect, and signing out."""

import asyncio
import importlib
import logging
import re
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from sentinel_gate import __version__
from sentinel_gate.doors.asgi import gate_of
from sentinel_gate.doors.http.console import cookies
from sentinel_gate.doors.http.problems import may_record, problem
from sentinel_gate.doors.http.routing import NO_KEY, PERSON, Body, TheGate, router
from sentinel_gate.gate.capacity import Busy
from sentinel_gate.gate.refusals import Forbidden, NotFound
from sentinel_gate.store import keys, people, sessions
from sentinel_gate.store.audit import Record, timestamp
from sentinel_gate.store.database import Connection, Unavailable
from sentinel_gate.store.keys import KeyRole
from sentinel_gate.store.sessions import Method, Session

if TYPE_CHECKING:
    from sentinel_gate.doors.http.console.provider import Provider, TurnedAway

log = logging.getLogger(__name__)

routes = router("session")

_CALLBACK = "/v1/session/oidc/callback"
OPEN_ROUTES = {("GET", "/v1/session"), ("POST", "/v1/session"), ("GET", "/v1/session/oidc"), ("GET", _CALLBACK)}

_FLOW_COOKIE = "sentinel_sign_in"
_FLOW_SECONDS = 600
# A page of the console's own: nothing that a browser could read as another host, and no route of the API.
_OWN_PAGE = re.compile(r"/(?:(?!v1/)[a-z-]{1,40}/)?(?:\?[\w=&%.+~:@*-]{0,1000})?", re.ASCII)
_LONGEST_CAUSE = 1000


class Credentials(Body):
    """One of the two."""

    key: str | None = None
    code: str | None = Field(None, description="Of a one-time link.")

    @model_validator(mode="after")
    def _one_of_the_two(self) -> Self:
        if (self.key is None) == (self.code is None):
            raise ValueError("give either 'key' or 'code'")
        return self


class SignedIn(BaseModel):
    name: str
    roles: list[KeyRole]
    method: Method
    expires_at: datetime
    csrf_token: str = Field(description="Send it in the header Sentinel-CSRF with every change.")


class SingleSignOn(BaseModel):
    label: str


class SessionState(BaseModel):
    session: SignedIn | None
    oidc: SingleSignOn | None
    now: datetime = Field(description="The server's clock.")
    version: str | None = Field(description="Null unless signed in, as is `mode`.")
    mode: Literal["enforce", "observe"] | None


@routes.get("/session", openapi_extra=NO_KEY)
async def read_session(request: Request, response: Response) -> SessionState:
    """Who is signed in with this browser's cookie, if anybody, and how one can sign in."""
    _require_console(request)
    session = None if cookies.why_foreign(request) else await cookies.session_of(request)
    return _state(request, response, session, cookies.read(request, cookies.SESSION))


@routes.post("/session", openapi_extra=NO_KEY, response_model=SessionState)
async def sign_in(body: Credentials, request: Request, response: Response, gate: TheGate) -> SessionState | Response:
    """Sets the cookie. Send the header Sentinel-CSRF, with any value: no other site's page can."""
    _require_console(request)
    if why := cookies.why_foreign(request):
        raise Forbidden(why)
    if cookies.CSRF_HEADER not in request.headers:
        raise Forbidden(f"signing in needs the header {cookies.CSRF_HEADER}, with any value")
    async with gate.parts.database.transaction() as connection:
        if body.code is not None:
            if link := await sessions.use_link(connection, body.code.strip()):
                return _state(request, response, *await _begin(request, response, connection, *link, "link"))
            why = "this link has been used, or has expired; make another with 'sentinel console link'"
            return await _refuse(request, connection, 401, "link", why)
        key = await keys.find(connection, (body.key or "").strip())
        if key is None:
            return await _refuse(request, connection, 401, "key", "this key is not known; see 'sentinel keys create'")
        if key.state != "active":
            return await _refuse(request, connection, 401, "key", f"this key is {key.state}", key.name)
        if key.role is KeyRole.AGENT:
            why = "this is an agent's key, and agents do not sign in; use a key with a person's role"
            return await _refuse(request, connection, 403, "key", why, key.name)
        begun = await _begin(request, response, connection, key.name, [key.role], "key", key.id)
    return _state(request, response, *begun)


@routes.delete("/session", status_code=204, openapi_extra=PERSON)
async def sign_out(request: Request, response: Response, gate: TheGate) -> None:
    if session := request.scope.get("sentinel.session"):
        async with gate.parts.database.connection() as connection:
            await sessions.end(connection, session.id, actor=session.name)
        cookies.write(request, response, cookies.SESSION, "", 0)


@routes.get("/session/oidc", status_code=303, response_class=RedirectResponse, openapi_extra=NO_KEY)
async def begin_single_sign_on(request: Request, gate: TheGate, next: str = "/") -> Response:
    """Sends the browser to the provider. It ends at the console's page `next`, or at `/sign-in/#error=CAUSE`."""
    provider, turned_away = await _provider(request)
    try:
        url, kept = await provider.begin()
    except turned_away as refusal:
        return await _turn_away(request, refusal)
    # Kept in the browser, which ties the answer to it, and lets nobody without a key fill a table.
    flow = {**kept, "next": next if _OWN_PAGE.fullmatch(next) else "/", "until": time.time() + _FLOW_SECONDS}
    sealed = urlsafe_b64encode(gate.parts.keyring.seal(flow, _FLOW_COOKIE)).decode().rstrip("=")
    response = _redirect(url)
    cookies.write(request, response, _FLOW_COOKIE, sealed, _FLOW_SECONDS, lax=True)
    return response


@routes.get("/session/oidc/callback", status_code=303, response_class=RedirectResponse, openapi_extra=NO_KEY)
async def finish_single_sign_on(request: Request, gate: TheGate) -> Response:
    """The redirect URI to register with the provider."""
    provider, turned_away = await _provider(request)
    try:
        if (flow := _flow(request)) is None:
            raise turned_away("expired", "this browser began no sign-in at this address in the last ten minutes")
        person = await provider.finish(request.query_params, flow)
    except turned_away as refusal:
        return await _turn_away(request, refusal)
    response = _redirect(flow["next"])
    cookies.write(request, response, _FLOW_COOKIE, "", 0)
    async with gate.parts.database.transaction() as connection:
        name = await people.enrol(connection, person.issuer, person.subject, person.name, person.aliases)
        await _begin(request, response, connection, name, person.roles, "oidc", subject=person.subject)
    return response


def _require_console(request: Request) -> None:
    if not gate_of(request).parts.config.settings.console.enabled:
        raise NotFound("the console is turned off (console.enabled)")


async def _begin(
    request: Request,
    response: Response,
    connection: Connection,
    name: str,
    roles: Collection[KeyRole],
    method: Method,
    key: str | None = None,
    **more: str,
) -> tuple[Session, str]:
    parts = gate_of(request).parts
    if replaced := await sessions.find(connection, cookies.read(request, cookies.SESSION)):
        await sessions.end(connection, replaced.id, actor=name)
    lifetime = timedelta(hours=parts.config.settings.console.session_hours)
    session, secret = await sessions.begin(connection, name, roles, method, key, lifetime)
    detail = {
        "session": session.id,
        "method": method,
        "roles": list(session.roles),
        "key": key,
        "expires_at": timestamp(session.expires_at),
        "address": request.client and request.client.host,
        **more,
    }
    await parts.record(connection, Record("session.started", name, detail=detail))
    cookies.write(request, response, cookies.SESSION, secret, int(lifetime.total_seconds()))
    return session, secret


def _state(request: Request, response: Response, session: Session | None, secret: str) -> SessionState:
    settings = gate_of(request).parts.config.settings
    response.headers["Cache-Control"] = "no-store"
    return SessionState(
        session=SignedIn(**vars(session), csrf_token=cookies.csrf_token(secret)) if session else None,
        oidc=SingleSignOn(label=settings.console.oidc.label) if settings.console.oidc else None,
        now=datetime.now(UTC),
        version=__version__ if session else None,
        mode=settings.mode if session else None,
    )


async def _refuse(
    request: Request, connection: Connection, status: int, method: Method, why: str, name: str | None = None
) -> Response:
    if may_record(request):
        await gate_of(request).parts.record(connection, _refusal(request, method, why, name))
    return problem(status, why)


def _refusal(request: Request, method: Method, why: str, name: str | None) -> Record:
    cause = why if len(why) <= _LONGEST_CAUSE else f"{why.partition(':')[0][:100]} [the rest is too long]"
    detail = {"method": method, "cause": cause, "address": request.client and request.client.host}
    return Record("session.refused", name, detail=detail)


async def _provider(request: Request) -> tuple["Provider", type["TurnedAway"]]:
    _require_console(request)
    parts = gate_of(request).parts
    if parts.config.settings.console.oidc is None:
        raise NotFound("no OpenID Connect provider is configured (console.oidc)")
    if request.app.state.single_sign_ons.take():
        raise Busy("too many people are signing in at once", None)
    # On first use, and off the event loop: most deployments never need the library.
    module = await asyncio.to_thread(importlib.import_module, f"{__package__}.provider")
    return module.Provider(parts.config.settings.console.oidc, parts.url + _CALLBACK), module.TurnedAway


def _flow(request: Request) -> dict[str, Any] | None:
    try:
        sealed = urlsafe_b64decode(cookies.read(request, _FLOW_COOKIE) + "==")
        flow: dict[str, Any] = gate_of(request).parts.keyring.unseal(sealed, _FLOW_COOKIE)
    except (ValueError, Unavailable):
        return None
    return flow if time.time() < flow["until"] else None


async def _turn_away(request: Request, refusal: "TurnedAway") -> Response:
    if may_record(request):
        if refusal.cause == "provider":
            log.warning("a sign-in failed: %s", refusal)
        await gate_of(request).parts.record_alone(_refusal(request, "oidc", str(refusal), refusal.name))
    return _redirect(f"/sign-in/#error={refusal.cause}")


def _redirect(url: str) -> Response:
    return RedirectResponse(url, 303, {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"})
