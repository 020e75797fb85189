"""What the registry's routes share."""

from typing import Annotated

from fastapi import Depends, Query
from starlette.requests import Request

from sentinel_gate.doors.asgi import key_of
from sentinel_gate.doors.http.routing import ANY_TEAM
from sentinel_gate.registry.access import Caller
from sentinel_gate.store.keys import KeyRole
from sentinel_gate.store.teams import Team

ANY_ROLE = {"x-roles": list(KeyRole), **ANY_TEAM}
PUBLISHER = {"x-roles": [KeyRole.PUBLISHER, KeyRole.ADMIN]}
READER = {"x-roles": [KeyRole.PUBLISHER, KeyRole.AUDITOR, KeyRole.ADMIN]}


async def _caller(request: Request) -> Caller:
    key = key_of(request)
    return Caller(key.name, key.role, Team.of(key.agents))


TheCaller = Annotated[Caller, Depends(_caller)]
Cursor = Annotated[int | None, Query(ge=0, lt=2**63)]
