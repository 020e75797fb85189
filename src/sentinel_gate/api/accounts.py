"""End users' accounts at upstreams, and the key with which a tool checks who is asking."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request

from sentinel_gate.doors.asgi import key_of
from sentinel_gate.doors.http.calls import Name
from sentinel_gate.doors.http.routing import ADMIN, AGENT, NO_KEY, Body, Limit, Page, Principal, TheGate, page, router
from sentinel_gate.refusals import Forbidden, NotFound, Refusal
from sentinel_gate.store.keys import KeyRole
from sentinel_gate.upstreams.links import Account

if TYPE_CHECKING:
    from sentinel_gate.upstreams.accounts import Connected

routes = router("accounts")

OPEN_ROUTES = {("GET", "/v1/identity/keys")}
_AGENT_OR_ADMIN = {key: [*AGENT[key], *ADMIN[key]] for key in AGENT}


class Owner(Body):
    user: Name
    agent: Name | None = Field(None, description="For an admin. An agent's key acts for its own users.")


class NewLink(Owner):
    upstream: Name


class Disconnection(Owner):
    upstream: Name | None = Field(None, description="Left out, all of the user's accounts.")


class AccountLink(BaseModel):
    url: str = Field(description="Give it to that user alone. It works once, for ten minutes.")


class ConnectedAccount(BaseModel):
    id: str
    upstream: str
    agent: str
    user: str
    state: Literal["connected", "expired"]
    scopes: list[str]


@routes.post("/accounts/link", status_code=201, openapi_extra=_AGENT_OR_ADMIN)
async def link_account(body: NewLink, request: Request, gate: TheGate, actor: Principal) -> AccountLink:
    """A link on which an end user connects their account at an upstream that has `sign_in`."""
    if (agent := _agent(request, body.agent)) is None:
        raise Refusal("name the agent that may use the account")
    tools = (gate.config.settings.tools[name] for name in gate.config.rules.given.get(agent, ()))
    listed = gate.config.settings.agents.get(agent)
    if body.upstream not in {*(tool.run.mcp for tool in tools), *((listed and listed.resources) or ())}:
        raise NotFound("that agent has no tool or resource of an upstream of that name")
    return AccountLink(url=await gate.accounts().link(Account(body.upstream, agent, body.user), actor))


@routes.get("/accounts", openapi_extra=_AGENT_OR_ADMIN)
async def list_accounts(
    request: Request,
    gate: TheGate,
    agent: str | None = None,
    user: str | None = None,
    cursor: str = "",
    limit: Limit = 100,
) -> Page[ConnectedAccount]:
    found = await gate.accounts().find(_agent(request, agent), user, cursor, limit + 1)
    return page(list(map(_shown, found)), limit, lambda account: account.id)


@routes.post("/accounts/disconnect", openapi_extra=_AGENT_OR_ADMIN)
async def disconnect_accounts(
    body: Disconnection, request: Request, gate: TheGate, actor: Principal
) -> Page[ConnectedAccount]:
    """Deletes the tokens, asks their issuer to revoke them, and gives the accounts as they were."""
    ended = await gate.accounts().disconnect(_agent(request, body.agent), body.user, body.upstream, actor)
    return Page(items=list(map(_shown, ended)), next=None)


@routes.get("/identity/keys", openapi_extra=NO_KEY)
async def identity_keys(gate: TheGate) -> dict[str, Any]:
    """The JSON Web Key Set for the tokens that `send_identity` sends."""
    return gate.identities.key_set()


def _agent(request: Request, named: str | None) -> str | None:
    key = key_of(request)
    if key.role is not KeyRole.AGENT:
        return named
    if named not in (None, key.name):
        raise Forbidden("an agent's key acts only for that agent's users")
    return key.name


def _shown(found: "Connected") -> ConnectedAccount:
    return ConnectedAccount(id=found.id, state=found.state, scopes=list(found.scopes), **found.account._asdict())
