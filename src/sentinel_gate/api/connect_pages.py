"""The pages on which an end user connects an account. They need no key: the code in the link stands for the user."""

import logging
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Awaitable, Callable
from functools import wraps
from html import escape
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from sentinel_gate.api.console import cookies
from sentinel_gate.api.dependencies import keyring_of
from sentinel_gate.config.urls import CONNECT_PAGE
from sentinel_gate.doors.asgi import gate_of
from sentinel_gate.kernel.visible import visible
from sentinel_gate.refusals import Forbidden, Gone, NotFound, Refusal, Unavailable

log = logging.getLogger(__name__)

_Handler = Callable[[Request], Awaitable[Response]]

_COOKIE = "sentinel_connect"
_COOKIE_SECONDS = 1200
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'",
    # With `no-referrer`, a browser would hide the form's origin from this server too.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>{title} · Sentinel</title>
<style>:root {{color-scheme: light dark}}
body {{font: 1rem/1.5 system-ui; max-width: 32rem; margin: 12vh auto; padding: 1rem; overflow-wrap: anywhere}}
button {{font: inherit; padding: .5rem 1.25rem}}</style>
<main><h1>{title}</h1>{body}</main></html>"""
_QUESTION = """<p>The agent <b><bdi>{agent}</bdi></b> will be able to use your account at <b>{host}</b> whenever it
works for <b><bdi>{user}</bdi></b>.</p>
<p>Go on only if you are that person, and asked for this link yourself.</p>
<form method="post"><button>Continue to sign in</button></form>"""
_AGAIN = "Ask for a new link, and try again."


def is_open(method: str, path: str) -> bool:
    return method in ("GET", "POST") and (path == CONNECT_PAGE or path.startswith(f"{CONNECT_PAGE}/"))


def _explained(handler: _Handler) -> _Handler:
    """A person reads these failures, so each is a page."""

    @wraps(handler)
    async def explaining(request: Request) -> Response:
        from mcp.client.oauth import OAuthError, PreRegistrationRequiredError

        try:
            return await handler(request)
        except Refusal as refusal:
            status, why = refusal.status, f"{refusal} {_AGAIN}"
        except PreRegistrationRequiredError as error:
            log.warning("register the gate at %a, with the redirect URI %s", error.issuer, error.redirect_uri)
            status, why = 502, "An admin must first register Sentinel with this service. Its log says how."
        except OAuthError as error:
            if error.reason == "access_denied":
                status, why = 403, "You declined, or the service refused you."
            elif error.reason in ("unknown_state", "wrong_session", "wrong_user"):
                status, why = 400, f"This sign-in has expired, or began in another browser. {_AGAIN}"
            else:
                log.warning("an account could not be connected: %a", str(error)[:500])
                status, why = 502, f"Signing in failed ({error.reason}). {_AGAIN}"
        return _page("Not connected", f"<p>{escape(why)}</p>", status)

    return explaining


@_explained
async def _ask(request: Request) -> Response:
    """It changes nothing, so a program that previews the link does not use it up."""
    gate = gate_of(request)
    account = await gate.accounts().linked(request.query_params.get("code", ""))
    if (upstream := gate.config.settings.upstreams.get(account.upstream)) is None:
        raise NotFound("This service is no longer set up.")
    host = escape(urlsplit(upstream.url or "").hostname or "")
    question = _QUESTION.format(agent=escape(account.agent), user=escape(visible(account.user)), host=host)
    return _page(f"Connect {account.upstream}", question)


@_explained
async def _begin(request: Request) -> Response:
    from sentinel_gate.upstreams.accounts import owner_of

    # Or another site could lead a visitor past the question, with a link that was made for someone else.
    if cookies.why_foreign(request):
        raise Forbidden("This request came from another site's page.")
    accounts = gate_of(request).accounts()
    account = await accounts.linked(request.query_params.get("code", ""), spend=True)
    # The same as before, so that a person can connect two accounts side by side.
    _, browser = _cookie(request) or ("", secrets.token_urlsafe())
    response = RedirectResponse(await accounts.begin(account, browser), 303, _HEADERS)
    sealed = urlsafe_b64encode(keyring_of(request).encrypt([owner_of(account), browser], _COOKIE)).decode().rstrip("=")
    cookies.write(request, response, _COOKIE, sealed, _COOKIE_SECONDS, lax=True)
    return response


@_explained
async def _finish(request: Request) -> Response:
    if (began := _cookie(request)) is None:
        raise Gone("This sign-in has expired, or began in another browser.")
    gate = gate_of(request)
    # As the browser asked for it, whatever a proxy in between has made of the address.
    url = f"{gate.urls.connect_callback(request.path_params['issuer'])}?{request.url.query}"
    account = await gate.accounts().finish(url, *began)
    return _page(f"Connected {account.upstream}", "<p>You can close this page, and ask the agent to try again.</p>")


async def _client_metadata(request: Request) -> Response:
    """The Client ID Metadata Document, whose own URL is the gate's client id."""
    from sentinel_gate.upstreams.accounts import CLIENT_NAME

    urls = gate_of(request).urls
    document = {
        "client_id": urls.client_metadata,
        "client_name": CLIENT_NAME,
        "redirect_uris": [urls.connect_callback("cimd")],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }
    return JSONResponse(document)


def _cookie(request: Request) -> tuple[str, str] | None:
    try:
        owner, browser = keyring_of(request).decrypt(urlsafe_b64decode(cookies.read(request, _COOKIE) + "=="), _COOKIE)
    except (ValueError, Unavailable):
        return None
    return owner, browser


def _page(title: str, body: str, status: int = 200) -> Response:
    return HTMLResponse(_PAGE.format(title=escape(title), body=body), status, _HEADERS)


ROUTES = (
    Route(CONNECT_PAGE, _ask),
    Route(CONNECT_PAGE, _begin, methods=["POST"]),
    Route(f"{CONNECT_PAGE}/client.json", _client_metadata),
    Route(f"{CONNECT_PAGE}/callback/{{issuer}}", _finish),
)
