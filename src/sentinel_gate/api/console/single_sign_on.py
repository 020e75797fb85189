"""Signing in to the console through OpenID Connect: the redirect to the provider, and its callback."""

import asyncio
import importlib
import logging
import re
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import TYPE_CHECKING, Any

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from sentinel_gate.api.console import cookies
from sentinel_gate.api.console.session import begin_session, refusal_record, require_console
from sentinel_gate.api.dependencies import TheDatabase, TheKeyring, keyring_of
from sentinel_gate.doors.asgi import gate_of
from sentinel_gate.doors.http.problems import may_record
from sentinel_gate.doors.http.routing import NO_KEY, router
from sentinel_gate.enforce.capacity import Busy
from sentinel_gate.refusals import NotFound, Unavailable
from sentinel_gate.store import people

if TYPE_CHECKING:
    from sentinel_gate.api.console.provider import Provider, SignInRefused

log = logging.getLogger(__name__)

routes = router("session")

_CALLBACK = "/v1/session/oidc/callback"
OPEN_ROUTES = {("GET", "/v1/session/oidc"), ("GET", _CALLBACK)}

_FLOW_COOKIE = "sentinel_sign_in"
_FLOW_SECONDS = 600
# A page of the console's own: nothing that a browser could read as another host, and no route of the API.
_OWN_PAGE = re.compile(r"/(?:(?!v1/)[a-z-]{1,40}/)?(?:\?[\w=&%.+~:@*-]{0,1000})?", re.ASCII)


@routes.get("/session/oidc", status_code=303, response_class=RedirectResponse, openapi_extra=NO_KEY)
async def begin_single_sign_on(request: Request, keyring: TheKeyring, next: str = "/") -> Response:
    """Sends the browser to the provider. It ends at the console's page `next`, or at `/sign-in/#error=CAUSE`."""
    provider, refused = await _provider(request)
    try:
        url, kept = await provider.begin()
    except refused as refusal:
        return await _refuse(request, refusal)
    # An encrypted cookie ties the callback to this browser, and an anonymous request writes nothing to the database.
    # Authlib's own store for this, Starlette's session cookie, is only signed, and would expose the PKCE verifier.
    flow = {**kept, "next": next if _OWN_PAGE.fullmatch(next) else "/", "until": time.time() + _FLOW_SECONDS}
    sealed = urlsafe_b64encode(keyring.encrypt(flow, _FLOW_COOKIE)).decode().rstrip("=")
    response = _redirect(url)
    cookies.write(request, response, _FLOW_COOKIE, sealed, _FLOW_SECONDS, lax=True)
    return response


@routes.get("/session/oidc/callback", status_code=303, response_class=RedirectResponse, openapi_extra=NO_KEY)
async def finish_single_sign_on(request: Request, database: TheDatabase) -> Response:
    """The redirect URI to register with the provider."""
    provider, refused = await _provider(request)
    try:
        if (flow := _flow(request)) is None:
            raise refused("expired", "this browser began no sign-in at this address in the last ten minutes")
        person = await provider.finish(request.query_params, flow)
    except refused as refusal:
        return await _refuse(request, refusal)
    response = _redirect(flow["next"])
    cookies.write(request, response, _FLOW_COOKIE, "", 0)
    async with database.transaction() as connection:
        name = await people.enrol(connection, person.issuer, person.subject, person.name, person.aliases)
        await begin_session(request, response, connection, name, person.access, "oidc", subject=person.subject)
    return response


async def _provider(request: Request) -> tuple["Provider", type["SignInRefused"]]:
    require_console(request)
    gate = gate_of(request)
    if gate.config.settings.console.oidc is None:
        raise NotFound("no OpenID Connect provider is configured (console.oidc)")
    if request.app.state.single_sign_ons.take():
        raise Busy("too many people are signing in at once", None)
    # Authlib is imported on first use, and off the event loop, because most deployments never need it.
    module = await asyncio.to_thread(importlib.import_module, f"{__package__}.provider")
    return module.Provider(gate.config.settings.console.oidc, gate.urls.base + _CALLBACK), module.SignInRefused


def _flow(request: Request) -> dict[str, Any] | None:
    try:
        sealed = urlsafe_b64decode(cookies.read(request, _FLOW_COOKIE) + "==")
        flow: dict[str, Any] = keyring_of(request).decrypt(sealed, _FLOW_COOKIE)
    except (ValueError, Unavailable):
        return None
    return flow if time.time() < flow["until"] else None


async def _refuse(request: Request, refusal: "SignInRefused") -> Response:
    if may_record(request):
        if refusal.cause == "provider":
            log.warning("a sign-in failed: %s", refusal)
        await gate_of(request).audit.record_alone(refusal_record(request, "oidc", str(refusal), refusal.name))
    return _redirect(f"/sign-in/#error={refusal.cause}")


def _redirect(url: str) -> Response:
    return RedirectResponse(url, 303, {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"})
