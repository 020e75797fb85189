"""Signing in to the console, with a key or a one-time link, and signing out."""

from datetime import UTC, datetime, timedelta
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator
from starlette.requests import Request
from starlette.responses import Response

from sentinel_gate import __version__
from sentinel_gate.api.console import cookies
from sentinel_gate.api.dependencies import TheDatabase
from sentinel_gate.doors.asgi import gate_of
from sentinel_gate.doors.http.problems import may_record, problem
from sentinel_gate.doors.http.routing import ANY_TEAM, NO_KEY, PERSON, Body, router
from sentinel_gate.refusals import Forbidden, NotFound
from sentinel_gate.store import keys, sessions
from sentinel_gate.store.audit import Record, timestamp
from sentinel_gate.store.database import Connection
from sentinel_gate.store.keys import KeyRole
from sentinel_gate.store.sessions import Access, Method, Session
from sentinel_gate.store.teams import Team

routes = router("session")

OPEN_ROUTES = {("GET", "/v1/session"), ("POST", "/v1/session")}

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
    teams: dict[str, list[str]] = Field(description="For each role that is limited, its agents.")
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
    require_console(request)
    session = None if cookies.why_foreign(request) else await cookies.session_of(request)
    return _state(request, response, session, cookies.read(request, cookies.SESSION))


@routes.post("/session", openapi_extra=NO_KEY, response_model=SessionState)
async def sign_in(
    body: Credentials, request: Request, response: Response, database: TheDatabase
) -> SessionState | Response:
    """Sets the cookie. Send the header Sentinel-CSRF, with any value: no other site's page can."""
    require_console(request)
    if why := cookies.why_foreign(request):
        raise Forbidden(why)
    if cookies.CSRF_HEADER not in request.headers:
        raise Forbidden(f"signing in needs the header {cookies.CSRF_HEADER}, with any value")
    async with database.transaction() as connection:
        if body.code is not None:
            if link := await sessions.use_link(connection, body.code.strip()):
                return _state(request, response, *await begin_session(request, response, connection, *link, "link"))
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
        access: Access = {key.role: Team.of(key.agents)}
        begun = await begin_session(request, response, connection, key.name, access, "key", key.id)
    return _state(request, response, *begun)


@routes.delete("/session", status_code=204, openapi_extra={**PERSON, **ANY_TEAM})
async def sign_out(request: Request, response: Response, database: TheDatabase) -> None:
    if session := request.scope.get("sentinel.session"):
        async with database.connection() as connection:
            await sessions.end(connection, session.id, actor=session.name)
        cookies.write(request, response, cookies.SESSION, "", 0)


def require_console(request: Request) -> None:
    if not gate_of(request).config.settings.console.enabled:
        raise NotFound("the console is turned off (console.enabled)")


async def begin_session(
    request: Request,
    response: Response,
    connection: Connection,
    name: str,
    access: Access,
    method: Method,
    key: str | None = None,
    **more: str,
) -> tuple[Session, str]:
    gate = gate_of(request)
    if replaced := await sessions.find(connection, cookies.read(request, cookies.SESSION)):
        await sessions.end(connection, replaced.id, actor=name)
    lifetime = timedelta(hours=gate.config.settings.console.session_hours)
    session, secret = await sessions.begin(connection, name, access, method, key, lifetime)
    detail = {
        "session": session.id,
        "method": method,
        "roles": list(session.roles),
        "teams": session.teams,
        "key": key,
        "expires_at": timestamp(session.expires_at),
        "address": request.client and request.client.host,
        **more,
    }
    await gate.audit.record(connection, Record("session.started", name, detail=detail))
    cookies.write(request, response, cookies.SESSION, secret, int(lifetime.total_seconds()))
    return session, secret


def _state(request: Request, response: Response, session: Session | None, secret: str) -> SessionState:
    settings = gate_of(request).config.settings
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
        await gate_of(request).audit.record(connection, refusal_record(request, method, why, name))
    return problem(status, why)


def refusal_record(request: Request, method: Method, why: str, name: str | None) -> Record:
    cause = why if len(why) <= _LONGEST_CAUSE else f"{why.partition(':')[0][:100]} [the rest is too long]"
    detail = {"method": method, "cause": cause, "address": request.client and request.client.host}
    return Record("session.refused", name, detail=detail)
