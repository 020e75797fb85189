"""Routes that check the key's role first, and then parse the body strictly."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Generic, TypeVar

from fastapi import APIRouter, Depends, Query
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict
from starlette.requests import Request
from starlette.responses import Response

from sentinel_gate.doors.asgi import gate_of, key_of, read_body, require_role
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.canonical import Json, parse
from sentinel_gate.refusals import Forbidden
from sentinel_gate.store.keys import KeyRole

Item = TypeVar("Item")

_ROLES = "x-roles"
_ANY_NUMBER = "x-any-number"
_WIDEST_FIRST = (KeyRole.ADMIN, KeyRole.AUDITOR, KeyRole.PUBLISHER, KeyRole.APPROVER)
_LARGEST_BODY_WITHOUT_KEY = 4096

AGENT = {_ROLES: [KeyRole.AGENT]}
APPROVER = {_ROLES: [KeyRole.APPROVER, KeyRole.ADMIN]}
AUDITOR = {_ROLES: [KeyRole.AUDITOR, KeyRole.ADMIN]}
OVERSEER = {_ROLES: [KeyRole.APPROVER, KeyRole.AUDITOR, KeyRole.ADMIN]}
ADMIN = {_ROLES: [KeyRole.ADMIN]}
PERSON: dict[str, list[KeyRole]] = {_ROLES: [role for role in KeyRole if role is not KeyRole.AGENT]}
# For a route that `api.needs_no_key` names.
NO_KEY: dict[str, Any] = {"security": []}
# For a body that is never digested, and so may hold numbers that canonical JSON would change.
ANY_NUMBER = {_ANY_NUMBER: True}


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    # The `cursor` for the next page; null on the last.
    next: str | None


def page(items: Sequence[Item], limit: int, cursor: Callable[[Item], object]) -> Page[Item]:
    """`items` was fetched with a limit one greater, to learn whether more follow."""
    return Page(items=list(items[:limit]), next=str(cursor(items[limit - 1])) if len(items) > limit else None)


async def _gate(request: Request) -> Gate:
    return gate_of(request)


async def _principal(request: Request) -> str:
    return key_of(request).name


def roles_of(request: Request) -> tuple[KeyRole, ...]:
    """A key has one role. A person who has signed in can have several."""
    session = request.scope.get("sentinel.session")
    return session.roles if session else (key_of(request).role,)


def may_use(request: Request, audience: Mapping[str, Sequence[KeyRole]]) -> bool:
    """Whether a route that is declared with `audience`, such as `AUDITOR`, is open to whoever asks."""
    return any(role in audience[_ROLES] for role in roles_of(request))


def _take_role(request: Request, allowed: Sequence[KeyRole]) -> None:
    """A person acts in one role at a time, so that what one role may see never widens what another may change."""
    if "sentinel.session" in request.scope:
        usable = [role for role in _WIDEST_FIRST if role in allowed and role in roles_of(request)]
        if not usable:
            raise Forbidden(
                f"this needs the role {' or '.join(allowed)}, and you are {' and '.join(roles_of(request))}"
            )
        request.scope["sentinel.key"] = replace(key_of(request), role=usable[0])
    require_role(request, *allowed)


TheGate = Annotated[Gate, Depends(_gate)]
Principal = Annotated[str, Depends(_principal)]
Limit = Annotated[int, Query(ge=1, le=1000)]


class _Parsed(Request):
    """Hands FastAPI the values that we parsed, whatever the Content-Type said, so that nothing is parsed twice."""

    def __init__(self, request: Request, value: Json) -> None:
        headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._value = value

    async def body(self) -> bytes:
        return b"parsed"

    async def json(self) -> Json:
        return self._value


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        # A route that names no roles fails here, when it is defined.
        extra = self.openapi_extra or {}
        roles, exact = None if extra == NO_KEY else extra[_ROLES], _ANY_NUMBER not in extra
        limit = (_LARGEST_BODY_WITHOUT_KEY, "without a key") if roles is None else (None, "limits.max_bytes")

        async def guarded(request: Request) -> Response:
            if roles is not None:
                _take_role(request, roles)
            if self.body_field is not None:
                body = await read_body(request, *limit) or b"{}"
                depth = gate_of(request).config.settings.limits.max_depth
                request = _Parsed(request, await compute(len(body), partial(parse, body, max_depth=depth, exact=exact)))
            return await handle(request)

        return guarded


def router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag], route_class=_Route, generate_unique_id_function=lambda route: route.name)
