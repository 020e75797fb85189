"""What every door over HTTP needs: who is asking, a bounded body, and a record of what it turns away."""

from contextlib import suppress

from starlette.requests import Request
from starlette.types import Message, Receive

from sentinel_gate.enforce.gate import Gate
from sentinel_gate.kernel.events import User
from sentinel_gate.refusals import Forbidden, Refusal, TooLarge, Unavailable
from sentinel_gate.review.confirmations import Confirmations
from sentinel_gate.store.audit import Record
from sentinel_gate.store.keys import Key, KeyRole

CONVERSATION_HEADER = "Sentinel-Conversation"
USER_HEADER = "Sentinel-User"
LONGEST_NAME = 256
ABOUT_ALL_AGENTS = "this is about the whole deployment, and your role is limited to some agents"
_LONGEST_RECORDED = 1000


def gate_of(request: Request) -> Gate:
    gate: Gate = request.scope["sentinel.gate"]
    return gate


def confirmations_of(request: Request) -> Confirmations:
    confirmations: Confirmations = request.scope["sentinel.runtime"].confirmations
    return confirmations


def key_of(request: Request) -> Key:
    """The server authenticates every request before a door sees it."""
    key: Key = request.scope["sentinel.key"]
    return key


def require_role(request: Request, *roles: KeyRole) -> Key:
    """For what is not divided by agent. A key that is limited to some agents is refused."""
    key = key_of(request)
    if key.role not in roles:
        raise Forbidden(f"this needs a key with the role {' or '.join(roles)}, and this key's role is {key.role}")
    if key.agents is not None:
        raise Forbidden(ABOUT_ALL_AGENTS)
    return key


def named_header(request: Request, header: str) -> str | None:
    """The value of a header that names something, such as a conversation or an end user."""
    values = set(request.headers.getlist(header))
    if len(values) > 1 or any(not 0 < len(value) <= LONGEST_NAME for value in values):
        raise Refusal(f"the header {header} takes one value of 1 to {LONGEST_NAME} characters")
    # Starlette reads headers as Latin-1; a name outside ASCII must match the same name in a JSON body.
    return values.pop().encode("latin-1").decode(errors="replace") if values else None


def end_user(request: Request) -> User | None:
    id = named_header(request, USER_HEADER)
    return User(id) if id else None


async def read_body(request: Request, limit: int | None = None, setting: str = "limits.max_bytes") -> bytes:
    limit = limit or gate_of(request).config.settings.limits.max_bytes
    if int(request.headers.get("content-length", 0)) > limit:
        raise TooLarge("the request", limit, setting)
    body = bytearray()
    while (message := await request.receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit:
            raise TooLarge("the request", limit, setting)
        if not message.get("more_body"):
            return bytes(body)
    raise Refusal("the connection closed before the body was whole")


def again(body: bytes, receive: Receive) -> Receive:
    """For the next reader of a body that has been read."""
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


async def record_refusal(request: Request, status: int, cause: str) -> None:
    """The refusal stands even if it cannot be recorded."""
    key: Key | None = request.scope.get("sentinel.key")
    path, cause = (text if len(text) <= _LONGEST_RECORDED else "[too long]" for text in (request.scope["path"], cause))
    detail = {"method": request.method, "path": path, "status": status, "cause": cause, "key": key and key.id}
    agent = key.name if key and key.role is KeyRole.AGENT else None
    with suppress(Unavailable):
        await gate_of(request).audit.record_alone(
            Record("request.refused", key.name if key else None, agent, detail=detail)
        )
