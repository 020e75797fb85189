"""The auditor's routes."""

import json
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Query
from pydantic import AwareDatetime, BaseModel, Field
from starlette.responses import StreamingResponse

from sentinel_gate.api.dependencies import TheAudit, TheDatabase, TheKeyring
from sentinel_gate.audit import seals
from sentinel_gate.audit import search as trail
from sentinel_gate.audit.chain import Broken
from sentinel_gate.audit.exports import export_record
from sentinel_gate.doors.http.routing import AUDITOR, Limit, Page, Principal, TheTeam, page, router
from sentinel_gate.kernel.verdicts import Outcome
from sentinel_gate.store.database import connect

routes = router("audit")

JSON_LINES = "application/jsonl"


class AuditRecord(BaseModel):
    id: int
    seq: int | None = Field(description="Its place in the chain; null until it is sealed.")
    at: str
    kind: str
    actor: str | None
    agent: str | None
    conversation: str | None
    tool: str | None
    verdict: str | None
    detail: Any


class ChainHealth(BaseModel):
    intact: bool
    records: int | None = None
    first_bad_record: int | None = None
    cause: str | None = None


@routes.get("/audit", openapi_extra=AUDITOR)
async def search_audit(
    database: TheDatabase,
    team: TheTeam,
    kind: str | None = None,
    actor: str | None = None,
    agent: str | None = None,
    conversation: str | None = None,
    tool: str | None = None,
    verdict: Outcome | None = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
    cursor: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    limit: Limit = 100,
) -> Page[AuditRecord]:
    """Newest first."""
    wanted = trail.Search(
        kind, actor, agent, conversation, tool, verdict and verdict.value, since, until, cursor, team=team
    )
    async with database.connection() as connection:
        found = await trail.find(connection, wanted, limit + 1)
    return page([AuditRecord(**record) for record in found], limit, lambda record: record.id)


@routes.get(
    "/audit/export",
    response_class=StreamingResponse,
    responses={200: {"content": {JSON_LINES: {}}}},
    openapi_extra=AUDITOR,
)
async def export_audit(
    audit: TheAudit, database: TheDatabase, keyring: TheKeyring, auditor: Principal
) -> StreamingResponse:
    """The whole trail, as `sentinel audit export` prints it. For a part of it, see `/audit/selection`."""
    await audit.record_alone(export_record(auditor, "whole", trail.Search()))
    async with database.connection() as connection:
        await seals.seal_waiting(connection, keyring)

    async def lines() -> AsyncIterator[str]:
        # A connection of its own: a slow reader must not take one from the calls.
        async with await connect(database.location.url) as own:
            async for line in seals.lines(own, keyring.public_key):
                yield json.dumps(line) + "\n"

    return StreamingResponse(lines(), media_type=JSON_LINES)


@routes.get("/audit/verify", openapi_extra=AUDITOR)
async def verify_audit(database: TheDatabase, keyring: TheKeyring) -> ChainHealth:
    """Reads the whole chain, and checks it against the checkpoints that this server has kept."""
    async with database.connection() as connection:
        await seals.seal_waiting(connection, keyring)
        try:
            records = await seals.verify(connection, keyring.public_key, await seals.kept_here(connection))
        except Broken as broken:
            return ChainHealth(intact=False, first_bad_record=broken.seq, cause=str(broken))
    return ChainHealth(intact=True, records=records)
