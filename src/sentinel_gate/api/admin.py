"""The admin's routes: keys, and the pins on tools' definitions."""

import json
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from sentinel_gate.api.dependencies import TheConfig, TheDatabase
from sentinel_gate.config.values import Name
from sentinel_gate.doors.http.routing import ADMIN, OVERSEER, Body, Page, Principal, TheGate, TheTeam, router
from sentinel_gate.kernel.tools import Effect
from sentinel_gate.kernel.verdicts import Verdict
from sentinel_gate.refusals import NotFound
from sentinel_gate.store import key_rotation, keys, principals
from sentinel_gate.store.keys import Key, KeyRole
from sentinel_gate.store.pins import Pin
from sentinel_gate.store.teams import Team

routes = router("admin")

_LISTING_SECONDS = 10


class NewKey(Body):
    name: Name
    role: Annotated[KeyRole, Field(strict=False)]
    ttl_seconds: int | None = Field(None, ge=1, le=100 * 366 * 86_400)
    agents: list[Name] | None = Field(
        None, min_length=1, max_length=1000, description="Limits an approver or an auditor to these agents."
    )


class CreatedKey(BaseModel):
    key: Key
    secret: str = Field(description="Shown only this once.")


class KeyRotation(Body):
    overlap_seconds: int = Field(86_400, ge=0, le=366 * 86_400, description="How long the old key still works.")


class ToolState(BaseModel):
    name: str
    effect: Effect
    upstream: str | None
    state: Literal["declared", "unseen", "pinned", "accepted", "suspended"] = Field(
        description="`declared`: not an MCP tool. `pinned`: seen, but not accepted, so it taints on the MCP gateway."
    )
    problem: str | None = Field(description="Why calls to it are denied now.")
    digest: str | None = Field(description="Of the latest definition: what `accept` takes.")
    definition: Any = Field(description="As pinned.")
    changed_definition: Any = Field(description="The latest, while it is suspended. It may be the pinned one again.")
    earlier_definitions: list[Any] = Field(description="The others that were offered since it was suspended, in order.")


class Accept(Body):
    tool: str
    digest: str


@routes.post("/keys", status_code=201, openapi_extra=ADMIN)
async def create_key(body: NewKey, database: TheDatabase, admin: Principal) -> CreatedKey:
    lifetime = timedelta(seconds=body.ttl_seconds) if body.ttl_seconds else None
    async with database.connection() as connection:
        key, secret = await keys.create(
            connection, body.name, body.role, lifetime, actor=admin, team=Team.of(body.agents)
        )
    return CreatedKey(key=key, secret=secret)


@routes.get("/keys", openapi_extra=ADMIN)
async def list_keys(database: TheDatabase) -> Page[Key]:
    async with database.connection() as connection:
        return Page(items=await keys.list_all(connection), next=None)


@routes.post("/keys/{id}/revoke", openapi_extra=ADMIN)
async def revoke_key(id: str, database: TheDatabase, admin: Principal) -> Page[Key]:
    """`id` is a key's id, or a name, for all of that principal's keys."""
    async with database.connection() as connection:
        revoked = await principals.revoke(connection, id, actor=admin)
    if not revoked:
        raise NotFound("no key that is still unrevoked has that id or name")
    return Page(items=revoked, next=None)


@routes.post("/keys/{id}/rotate", status_code=201, openapi_extra=ADMIN)
async def rotate_key(id: str, body: KeyRotation, database: TheDatabase, admin: Principal) -> CreatedKey:
    """A new key with the same name, role, agents and lifetime. `id` is a key's id, or a name, for all of its keys."""
    async with database.connection() as connection:
        overlap = timedelta(seconds=body.overlap_seconds)
        key, secret, _ = await key_rotation.rotate(connection, id, overlap, None, actor=admin)
    return CreatedKey(key=key, secret=secret)


@routes.get("/tools", openapi_extra=OVERSEER)
async def list_tools(gate: TheGate, config: TheConfig, team: TheTeam) -> Page[ToolState]:
    """Asks each upstream afresh."""
    declared = config.tools_of(team)
    found = await gate.catalog.survey(declared, _LISTING_SECONDS)
    pins = await gate.catalog.pins()
    items = [
        ToolState(
            name=name,
            effect=tool.effect,
            upstream=tool.run.mcp,
            state=_state(pin) if tool.run.mcp else "declared",
            problem=now.reasons[0].message if isinstance(now, Verdict) else None,
            digest=(pin.offered_digest or pin.digest) if pin else None,
            definition=pin and json.loads(pin.definition),
            changed_definition=pin and json.loads(pin.offered_definition or "null"),
            earlier_definitions=[json.loads(each) for each in pin.earlier_offers if each != pin.offered_definition]
            if pin
            else [],
        )
        for name, tool in declared.items()
        for now, pin in [(found[name], pins.get(name))]
    ]
    return Page(items=items, next=None)


@routes.post("/tools/accept", status_code=204, openapi_extra=ADMIN)
async def accept_tool(body: Accept, gate: TheGate, admin: Principal) -> None:
    """Accept the definition that you read, named by its digest."""
    await gate.catalog.accept(body.tool, body.digest, admin)


def _state(pin: Pin | None) -> Literal["unseen", "pinned", "accepted", "suspended"]:
    if pin is None:
        return "unseen"
    return "suspended" if pin.offered_digest else "accepted" if pin.accepted_by else "pinned"
