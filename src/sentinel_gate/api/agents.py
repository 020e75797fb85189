"""The registry's agents: publishing, the listing, runs and their reports, and badges."""

import asyncio
import importlib
import re
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from sentinel_gate.api._registry import ANY_ROLE, PUBLISHER, READER, Cursor, TheCaller
from sentinel_gate.api.dependencies import TheAudit, TheConfig, TheDatabase, TheKeyring, TheRegistry
from sentinel_gate.api.reports import VerificationReport
from sentinel_gate.config.load import Configuration
from sentinel_gate.config.settings import Settings
from sentinel_gate.doors.asgi import read_body
from sentinel_gate.doors.http.routing import ADMIN, Body, Limit, Page, Principal, page, router
from sentinel_gate.refusals import Conflict, NotFound
from sentinel_gate.registry import badge, gains, publishing, signing, sources, sync_process, triggers
from sentinel_gate.registry.access import Caller, own_agent, own_version
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection, Database
from sentinel_gate.store.registry import advisories, agents, reviews, runs
from sentinel_gate.store.registry.runs import Dependency, Trigger
from sentinel_gate.store.registry.standing import NO_BADGE, standing
from sentinel_gate.verify.changes import Changes

routes = router("registry")
# Apart from `routes`, since it needs no role: under `registry.public_badges` it is reached with no key at all.
badges = APIRouter(prefix="/v1", tags=["registry"])

_GZIP, _SVG, _JSON = "application/gzip", "image/svg+xml", "application/json"
_BYTES = {"content": {_GZIP: {"schema": {"type": "string", "contentMediaType": _GZIP}}}}


class AgentRun(BaseModel):
    id: str
    number: int
    agent_id: str
    version: str
    trigger: Trigger
    state: Literal["queued", "running", "finished", "failed"] = Field(
        description="`finished` has a report, whatever its score. `failed` has none; see `error`."
    )
    stage: str | None = Field(description="The stage that it is at.")
    progress: str | None
    score: int | None
    badge: str | None
    halted_at: str | None
    error: str | None
    created_at: datetime
    finished_at: datetime | None
    review: reviews.State | None = Field(description="Of its version, if that had to wait for an admin.")


class Agent(BaseModel):
    agent_id: str
    publisher: str
    version: str | None = Field(description="The last one published whose verification has ended.")
    display_name: str | None
    description: str | None
    score: int | None
    badge: str
    listed: bool
    verified_at: datetime | None = Field(
        description="When this version's last full run ended, of those that did not fail."
    )
    failed_at: datetime | None = Field(description="Set while its last run is one that failed; see `badge_reason`.")
    reverify_at: datetime | None
    badge_reason: str | None = Field(description="Why the badge is no higher. Only for those who may read its reports.")
    run: str | None = Field(description="The run that gave it its score. Only for those who may read its reports.")


class AgentInFull(Agent):
    under_way: list[AgentRun]


class AgentVersion(BaseModel):
    number: int
    agent_id: str
    version: str
    archive_digest: str
    published_at: datetime
    run: str | None
    score: int | None
    badge: str | None


class NewRun(Body):
    version: str | None = Field(None, description="The current one unless given.")


class CheckTitle(BaseModel):
    id: str
    stage: str
    title: str


class SigningKey(BaseModel):
    keyid: str
    pem: str


class Advisories(BaseModel):
    ecosystem: str
    records: int
    source: str | None
    newest: str | None = Field(description="When the newest record was modified.")
    synced_at: datetime | None
    age_seconds: int | None = Field(description="Since the last sync that succeeded.")
    attempted_at: datetime | None
    problem: str | None


@routes.post("/agents", status_code=202, openapi_extra={**PUBLISHER, "requestBody": {"required": True, **_BYTES}})
async def publish_version(request: Request, config: TheConfig, registry: TheRegistry, publisher: Principal) -> AgentRun:
    """The body is the source as a gzipped tar, with `manifest.json` at its top. The reply is its first run."""
    limit = config.settings.registry.max_archive_bytes
    archive = await read_body(request, limit, "registry.max_archive_bytes")
    return _run(await publishing.publish(registry, publisher, archive))


@routes.get("/agents", openapi_extra=ANY_ROLE)
async def list_agents(
    config: TheConfig,
    database: TheDatabase,
    caller: TheCaller,
    listed: bool | None = None,
    cursor: str = "",
    limit: Limit = 100,
) -> Page[Agent]:
    """Those that hold a badge, and those without one whose reports you may read."""
    async with database.connection() as connection:
        found = await agents.search(
            connection, unlisted_of=caller.confined_to, listed=listed, after=cursor, limit=limit + 1
        )
    return page([Agent(**_agent(config, caller, each)) for each in found], limit, lambda agent: agent.agent_id)


@routes.get("/agents/{agent_id}", openapi_extra=ANY_ROLE)
async def get_agent(agent_id: str, config: TheConfig, database: TheDatabase, caller: TheCaller) -> AgentInFull:
    async with database.transaction() as connection:
        # One view of both, so that a run never seems to have ended without its score.
        await connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        agent = await agents.find(connection, agent_id)
        if agent is None or (agent.badge == NO_BADGE and not caller.may_see(agent.publisher)):
            raise NotFound("no agent with that id is listed, or is yours")
        active = await runs.under_way(connection, agent_id) if caller.may_see(agent.publisher) else []
    return AgentInFull(**_agent(config, caller, agent), under_way=[_run(run) for run in active])


@routes.get("/agents/{agent_id}/versions", openapi_extra=READER)
async def list_versions(
    agent_id: str, database: TheDatabase, caller: TheCaller, cursor: Cursor = None, limit: Limit = 100
) -> Page[AgentVersion]:
    async with database.connection() as connection:
        await own_agent(connection, caller, agent_id)
        found = await agents.versions(connection, agent_id, cursor, limit + 1)
    return page([AgentVersion(**vars(each)) for each in found], limit, lambda version: version.number)


@routes.get("/agents/{agent_id}/versions/{version}/manifest", openapi_extra=READER, response_model=dict[str, Any])
async def get_manifest(agent_id: str, version: str, database: TheDatabase, caller: TheCaller) -> Response:
    async with database.connection() as connection:
        found = await own_version(connection, caller, agent_id, version)
        return Response(await agents.manifest(connection, found.number), media_type=_JSON)


@routes.get(
    "/agents/{agent_id}/versions/{version}/source",
    openapi_extra=PUBLISHER,
    response_class=Response,
    responses={200: _BYTES},
)
async def get_source(
    agent_id: str, version: str, audit: TheAudit, database: TheDatabase, registry: TheRegistry, caller: TheCaller
) -> Response:
    """The archive as it was uploaded. Reading it is audited."""
    async with database.connection() as connection:
        found = await own_version(connection, caller, agent_id, version)
        await audit.record(connection, Record("version.read", caller.name, agent_id, detail={"version": version}))
    try:
        return Response(await sources.fetch(registry, found.number, agent_id, version), media_type=_GZIP)
    except sources.Altered as error:
        raise Conflict(str(error)) from None


@routes.post("/agents/{agent_id}/runs", status_code=202, openapi_extra=PUBLISHER)
async def request_run(agent_id: str, body: NewRun, registry: TheRegistry, caller: TheCaller) -> AgentRun:
    """Verify it again, in full. If that is under way already, the reply is that run."""
    return _run(await triggers.request_run(registry, caller, agent_id, body.version))


@routes.get("/agents/{agent_id}/runs", openapi_extra=READER)
async def list_runs(
    agent_id: str, database: TheDatabase, caller: TheCaller, cursor: Cursor = None, limit: Limit = 100
) -> Page[AgentRun]:
    """The history of its runs and scores, newest first."""
    async with database.connection() as connection:
        await own_agent(connection, caller, agent_id)
        found = await runs.history(connection, agent_id, cursor, limit + 1)
    return page([_run(run) for run in found], limit, lambda run: run.number)


@routes.get("/runs/{id}", openapi_extra=READER)
async def get_run(id: str, database: TheDatabase, caller: TheCaller) -> AgentRun:
    async with database.connection() as connection:
        return _run(await _own_run(connection, caller, id))


@routes.get("/runs/{id}/report", openapi_extra=READER, response_model=VerificationReport)
async def get_report(id: str, database: TheDatabase, caller: TheCaller) -> Response:
    """The JSON report, as `sentinel verify` writes it."""
    return await _document(database, caller, id, "report")


@routes.get("/runs/{id}/signed-report", openapi_extra=READER, response_model=dict[str, Any])
async def get_signed_report(id: str, database: TheDatabase, caller: TheCaller) -> Response:
    """The report as an in-toto statement, in a DSSE envelope."""
    return await _document(database, caller, id, "envelope")


@routes.get("/runs/{id}/changes", openapi_extra=READER)
async def get_changes(id: str, database: TheDatabase, caller: TheCaller, against: str | None = None) -> Changes | None:
    """What changed since the version `against`, or else since the one before. Null for an agent's first version."""
    async with database.connection() as connection:
        return await gains.changes_in(connection, caller, await _own_run(connection, caller, id), against)


@routes.get("/runs/{id}/dependencies", openapi_extra=READER)
async def list_dependencies(id: str, database: TheDatabase, caller: TheCaller) -> Page[Dependency]:
    """The run's snapshot. A version is empty where nothing fixes it."""
    async with database.connection() as connection:
        await _own_run(connection, caller, id)
        return Page(items=await runs.snapshot(connection, id), next=None)


@routes.get("/checks", openapi_extra=ANY_ROLE)
async def list_checks() -> Page[CheckTitle]:
    """The checks that a report names, in the order in which they run."""
    # On first use, and off the event loop: it loads every stage.
    stages = (await asyncio.to_thread(importlib.import_module, "sentinel_gate.verify.stages")).STAGES
    items = [CheckTitle(id=check.id, stage=stage.id, title=check.title) for stage in stages for check in stage.checks]
    return Page(items=items, next=None)


@routes.get("/signing-key", openapi_extra=ANY_ROLE)
async def get_signing_key(keyring: TheKeyring) -> SigningKey:
    """The public key that signed reports are checked with."""
    key = signing.private_key(keyring).public_key()
    return SigningKey(keyid=signing.key_id(key), pem=signing.to_pem(key))


@routes.get("/advisories", openapi_extra=READER)
async def list_advisories(database: TheDatabase) -> Page[Advisories]:
    """How fresh the deployment's advisories are."""
    async with database.connection() as connection:
        found = (await advisories.sources(connection)).values()
    now = datetime.now(UTC)
    items = [
        Advisories(**vars(each), age_seconds=int((now - each.synced_at).total_seconds()) if each.synced_at else None)
        for each in found
    ]
    return Page(items=items, next=None)


@routes.post("/advisories/sync", status_code=204, openapi_extra=ADMIN)
async def request_sync(audit: TheAudit, database: TheDatabase, admin: Principal) -> None:
    """Have a worker sync now, from the configured source."""
    async with database.transaction() as connection:
        await sync_process.queue_syncs(connection, await advisories.sources(connection))
        await audit.record(connection, Record("advisories.sync_requested", admin))


@badges.get(
    "/agents/{agent_id}/badge.svg",
    operation_id="get_badge",
    openapi_extra=ANY_ROLE,
    response_class=Response,
    responses={200: {"content": {_SVG: {"schema": {"type": "string"}}}}},
)
async def get_badge(agent_id: str, database: TheDatabase) -> Response:
    """It needs no key when `registry.public_badges` is true."""
    async with database.connection() as connection:
        image = badge.draw(await standing(connection, agent_id))
    # A lost badge must not live on in a cache.
    headers = {"Cache-Control": "no-cache, no-store", "Content-Security-Policy": "default-src 'none'"}
    return Response(image, media_type=_SVG, headers=headers)


def is_public(method: str, path: str, settings: Settings) -> bool:
    """Whether the guard lets this request through without a key."""
    if method != "GET" or not settings.registry.public_badges:
        return False
    return re.fullmatch(r"/v1/agents/[a-z0-9._-]{1,100}/badge\.svg", path) is not None


def _agent(config: Configuration, caller: Caller, agent: agents.Agent) -> dict[str, Any]:
    period = timedelta(days=config.settings.registry.reverify_days)
    private = {} if caller.may_see(agent.publisher) else {"badge_reason": None, "run": None}
    due = (
        agent.failed_at + triggers.RETRY_AFTER if agent.failed_at else agent.verified_at and agent.verified_at + period
    )
    derived = {"listed": agent.badge != NO_BADGE, "reverify_at": due}
    return vars(agent) | derived | private


def _run(run: runs.Run) -> AgentRun:
    return AgentRun(**vars(run))


async def _own_run(connection: Connection, caller: Caller, id: str) -> runs.Run:
    run = await runs.find(connection, id)
    agent = run and await agents.find(connection, run.agent_id)
    if run is None or not agent or not caller.may_see(agent.publisher):
        raise NotFound("you have no run with that id")
    return run


async def _document(database: Database, caller: Caller, id: str, which: Literal["report", "envelope"]) -> Response:
    async with database.connection() as connection:
        run = await _own_run(connection, caller, id)
        text = await runs.document(connection, id, which)
    if text is None:
        raise Conflict(f"this run has no report: {run.error or f'it is still {run.state}'}")
    return Response(text, media_type=_JSON)
