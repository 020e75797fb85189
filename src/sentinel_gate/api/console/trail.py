"""The audit trail for people: a search that answers quickly, CSV, and verification in the background."""

import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Path, Query
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field
from starlette.responses import StreamingResponse

from sentinel_gate.api._registry import Cursor
from sentinel_gate.api.audit import AuditRecord
from sentinel_gate.api.console import spreadsheet
from sentinel_gate.api.dependencies import TheAudit, TheConfig, TheDatabase, TheKeyring
from sentinel_gate.audit import search as trail
from sentinel_gate.audit import verifications
from sentinel_gate.audit.verifications import Verification
from sentinel_gate.doors.http.routing import AUDITOR, Limit, Page, Principal, TheTeam, router
from sentinel_gate.kernel.verdicts import Outcome
from sentinel_gate.refusals import NotFound
from sentinel_gate.review import verifying
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import connect

routes = router("audit")

_CSV = "text/csv"
_SEARCH_SECONDS = 0.15
_EXPORT_BATCH = 200

Filter = Annotated[str | None, Query(max_length=256), AfterValidator(lambda text: (text or "").strip() or None)]


class Found(Page[AuditRecord]):
    searched_to: datetime | None = Field(description="How far back the search has come; null once it is complete.")


class SealedRecord(AuditRecord):
    hash: str | None = Field(description="Null, like `prev`, until it is sealed.")
    prev: str | None


class Facets(BaseModel):
    kinds: list[str]
    agents: list[str]
    tools: list[str]


class LatestVerification(BaseModel):
    verification: Verification | None


async def _wanted(
    team: TheTeam,
    q: Annotated[Filter, Field(description="A part of any column or of the detail, in any letter case.")] = None,
    kind: Filter = None,
    actor: Filter = None,
    agent: Filter = None,
    conversation: Filter = None,
    tool: Filter = None,
    verdict: Outcome | None = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
) -> trail.Search:
    return trail.Search(kind, actor, agent, conversation, tool, verdict and verdict.value, since, until, q=q, team=team)


Wanted = Annotated[trail.Search, Depends(_wanted)]


@routes.get("/audit/search", openapi_extra=AUDITOR)
async def search_trail(database: TheDatabase, wanted: Wanted, cursor: Cursor = None, limit: Limit = 100) -> Found:
    """Newest first. It answers quickly however long the trail is, so a page can be short or empty and have a `next`."""
    until = time.monotonic() + _SEARCH_SECONDS
    items: list[AuditRecord] = []
    reached = None
    async with (
        database.connection() as connection,
        aclosing(trail.search(connection, replace(wanted, before=cursor), limit + 1)) as stretches,
    ):
        async for stretch in stretches:
            items += (AuditRecord(**record) for record in stretch.records)
            reached = items[limit - 1].id if len(items) > limit else stretch.reached
            if len(items) > limit or time.monotonic() > until:
                break
        if reached is None:
            return Found(items=items, next=None, searched_to=None)
        return Found(items=items[:limit], next=str(reached), searched_to=await trail.time_of(connection, reached))


@routes.get("/audit/facets", openapi_extra=AUDITOR)
async def list_facets(config: TheConfig, database: TheDatabase, team: TheTeam) -> Facets:
    """The values that occur in the trail, up to 500 of each."""
    own = config.tools_of(team)
    async with database.connection() as connection:
        return Facets(
            kinds=await trail.distinct(connection, "kind"),
            agents=[agent for agent in await trail.distinct(connection, "agent") if agent in team],
            tools=[tool for tool in await trail.distinct(connection, "tool") if tool in own or not team.limited],
        )


@routes.get("/audit/records/{id}", openapi_extra=AUDITOR)
async def read_record(id: Annotated[int, Path(ge=0, lt=2**63)], database: TheDatabase, team: TheTeam) -> SealedRecord:
    async with database.connection() as connection:
        record = await trail.sealed_record(connection, id)
    if record is None or record["agent"] not in team:
        raise NotFound("there is no audit record with that id")
    return SealedRecord(**record)


@routes.get(
    "/audit/export.csv",
    response_class=StreamingResponse,
    responses={200: {"content": {_CSV: {}}}},
    openapi_extra=AUDITOR,
)
async def export_csv(audit: TheAudit, database: TheDatabase, wanted: Wanted, auditor: Principal) -> StreamingResponse:
    """Every record that matches, newest first, for a spreadsheet. Unlike `/audit/export`, it cannot be verified."""
    given = vars(wanted) | {"team": wanted.team.names}
    # Not the text that was searched for: that can be the very credential that somebody is looking for.
    filters = {name: name == "q" or str(value) for name, value in given.items() if value}
    await audit.record_alone(Record("audit.exported", auditor, detail={"format": "csv", "filters": filters}))

    async def lines() -> AsyncIterator[str]:
        # A connection of its own: a slow reader must not take one from the calls.
        async with await connect(database.location.url) as own:
            yield spreadsheet.HEADER
            async for stretch in trail.search(own, wanted, _EXPORT_BATCH):
                yield spreadsheet.rows(stretch.records)

    name = f"sentinel-audit-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.csv"
    return StreamingResponse(
        lines(), media_type=_CSV, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )


@routes.post("/audit/verification", status_code=202, openapi_extra=AUDITOR)
async def start_verification(
    audit: TheAudit, database: TheDatabase, keyring: TheKeyring, auditor: Principal
) -> Verification:
    """What `/audit/verify` does, in the background. If one is under way already, the reply is that one."""
    return await verifying.start(database, keyring, audit, auditor)


@routes.get("/audit/verification", openapi_extra=AUDITOR)
async def read_verification(database: TheDatabase) -> LatestVerification:
    async with database.connection() as connection:
        return LatestVerification(verification=await verifications.latest(connection))
