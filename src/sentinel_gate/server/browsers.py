"""Lets a request in on the console's cookie in place of a key."""

from starlette.requests import Request
from starlette.types import Message

from sentinel_gate.api.console import cookies
from sentinel_gate.store.keys import Key

# What a person may read must stay out of the browser's cache, and out of other sites' pages.
_PRIVATE = (
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"content-security-policy", b"default-src 'none'; frame-ancestors 'none'"),
)


def has_cookie(request: Request) -> bool:
    """It counts for the HTTP API alone, never for the MCP gateway or the model proxy."""
    return request.scope["path"].startswith(("/v1/", "/openapi.json")) and bool(cookies.read(request, cookies.SESSION))


async def admit(request: Request) -> tuple[int, str] | None:
    """Puts the session in the scope, with a key that stands for it; or gives the status and cause of the refusal."""
    session = await cookies.session_of(request)
    if session is None:
        return 401, "this session has ended; sign in again"
    # No session has the agent's role. A route takes, of its several roles, one that it is open to.
    key = Key(session.key or session.id, session.name, session.roles[0], "active", session.created_at, None)
    request.scope["sentinel.key"], request.scope["sentinel.session"] = key, session
    why = cookies.why_forged(request)
    return (403, why) if why else None


def keep_private(start: Message) -> None:
    """Adds the headers that the start of a reply to a browser lacks."""
    given = {name for name, _ in start["headers"]}
    start["headers"] = [*start["headers"], *(header for header in _PRIVATE if header[0] not in given)]
