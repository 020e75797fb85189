"""Routes that check the key's role first, and then parse the body strictly.

A person who is limited to some agents may use only a route that asks for `TheTeam`, itself or through a dependency, or
that is declared with `ANY_TEAM`. So a route that forgets about teams is closed to them, and never shows them too much.
"""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import or_
from typing import Annotated, Any, Generic, TypeVar

from fastapi import APIRouter, Depends, Query
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict
from starlette.requests import Request
from starlette.responses import Response

from sentinel_gate.doors.asgi import ABOUT_ALL_AGENTS, gate_of, key_of, read_body
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.canonical import Json, parse
from sentinel_gate.refusals import Forbidden
from sentinel_gate.store.keys import KeyRole
from sentinel_gate.store.teams import NO_AGENTS, Team

Item = TypeVar("Item")

_ROLES = "x-roles"
_ANY_NUMBER = "x-any-number"
_ANY_TEAM = "x-any-team"
_WIDEST_FIRST = (KeyRole.ADMIN, KeyRole.AUDITOR, KeyRole.PUBLISHER, KeyRole.APPROVER, KeyRole.AGENT)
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
# For a route that shows and changes nothing of any agent behind the gate.
ANY_TEAM = {_ANY_TEAM: True}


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


def team_in(request: Request, audience: Mapping[str, Sequence[KeyRole]]) -> Team:
    """The agents for which whoever asks has one of the roles of `audience`, such as `AUDITOR`."""
    return reduce(or_, (_team_as(request, role) for role in roles_of(request) if role in audience[_ROLES]), NO_AGENTS)


def _team_as(request: Request, role: KeyRole) -> Team:
    session = request.scope.get("sentinel.session")
    return Team.of(session.teams.get(role) if session else key_of(request).agents)


async def _team(request: Request) -> Team:
    return team_in(request, request.scope["route"].openapi_extra)


def _asks_for_team(dependant: Dependant) -> bool:
    return dependant.call is _team or any(map(_asks_for_team, dependant.dependencies))


def _take_role(request: Request, allowed: Sequence[KeyRole], *, open_to_teams: bool) -> None:
    """A person acts in one role at a time, so that what one role may see never widens what another may change."""
    in_session, held = "sentinel.session" in request.scope, roles_of(request)
    usable = [role for role in _WIDEST_FIRST if role in allowed and role in held]
    if not usable and in_session:
        raise Forbidden(f"this needs the role {' or '.join(allowed)}, and you are {' and '.join(held)}")
    if not usable:
        raise Forbidden(f"this needs a key with the role {' or '.join(allowed)}, and this key's role is {held[0]}")
    role = min(usable, key=lambda role: _team_as(request, role).limited)
    team = _team_as(request, role)
    if team.limited and not open_to_teams:
        raise Forbidden(ABOUT_ALL_AGENTS)
    if in_session:
        request.scope["sentinel.key"] = replace(key_of(request), role=role, agents=team.names)


# The agents that the caller may see on this route. Leave out, or answer 404 for, all that is another's.
TheTeam = Annotated[Team, Depends(_team)]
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
        open_to_teams = _ANY_TEAM in extra or _asks_for_team(self.dependant)

        async def guarded(request: Request) -> Response:
            if roles is not None:
                _take_role(request, roles, open_to_teams=open_to_teams)
            if self.body_field is not None:
                body = await read_body(request, *limit) or b"{}"
                depth = gate_of(request).config.settings.limits.max_depth
                request = _Parsed(request, await compute(len(body), partial(parse, body, max_depth=depth, exact=exact)))
            return await handle(request)

        return guarded


def router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag], route_class=_Route, generate_unique_id_function=lambda route: route.name)
