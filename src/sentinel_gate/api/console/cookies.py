"""The session cookie, and the checks that keep other sites from using it."""

import hashlib
import hmac
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

from sentinel_gate.api.dependencies import database_of
from sentinel_gate.doors.asgi import gate_of
from sentinel_gate.store import sessions
from sentinel_gate.store.sessions import Session

CSRF_HEADER = "Sentinel-CSRF"
SESSION = "sentinel_session"
_READS = ("GET", "HEAD")


def is_secure(request: Request) -> bool:
    return (gate_of(request).config.settings.public_url or request.url.scheme).lower().startswith("https")


def read(request: Request, name: str) -> str:
    return request.cookies.get(_full_name(request, name), "")


def write(request: Request, response: Response, name: str, value: str, seconds: int, *, lax: bool = False) -> None:
    """0 `seconds` deletes it. A `lax` one comes along when another site sends the browser here."""
    response.set_cookie(
        _full_name(request, name),
        value,
        max_age=seconds,
        secure=is_secure(request),
        httponly=True,
        samesite="lax" if lax else "strict",
    )


def csrf_token(secret: str) -> str:
    """Only a page of our own can read it, and it does not give the cookie away."""
    return hmac.new(secret.encode(errors="replace"), b"csrf", hashlib.sha256).hexdigest()


async def session_of(request: Request) -> Session | None:
    secret = read(request, SESSION)
    if not secret or not gate_of(request).config.settings.console.enabled:
        return None
    async with database_of(request).connection() as connection:
        return await sessions.find(connection, secret)


def why_forged(request: Request) -> str | None:
    """Why a request that carries the cookie may not have come from the console."""
    if why := why_foreign(request):
        return why
    given = request.headers.get(CSRF_HEADER, "").encode("latin-1")
    if request.method not in _READS and not hmac.compare_digest(given, csrf_token(read(request, SESSION)).encode()):
        return f"a change needs this session's csrf_token in the header {CSRF_HEADER}; reload the page"
    return None


def why_foreign(request: Request) -> str | None:
    """SameSite is not enough: to it, another port or a sibling domain is the same site."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site is not None:
        own = site in ("same-origin", "none")
    else:
        # Browsers send no Sec-Fetch-Site over plain HTTP, except to this machine.
        hosts = (request.headers.get("host", "").lower(), urlsplit(gate_of(request).urls.base).netloc.lower())
        own = origin is None or origin.lower().partition("://")[2] in filter(None, hosts)
    return None if own else "this request came from another site's page"


def _full_name(request: Request, name: str) -> str:
    # With this prefix, a browser lets no sibling domain and no plain-HTTP reply set it.
    return f"__Host-{name}" if is_secure(request) else name
