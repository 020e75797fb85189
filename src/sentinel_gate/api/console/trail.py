"""The audit trail for people: a search that answers quickly, exports of it, and verification in the background."""

import json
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
from sentinel_gate.api.audit import JSON_LINES, AuditRecord
from sentinel_gate.api.console import spreadsheet
from sentinel_gate.api.dependencies import TheAudit, TheConfig, TheDatabase, TheKeyring
from sentinel_gate.audit import seals, selections, verifications
from sentinel_gate.audit import search as trail
from sentinel_gate.audit.exports import export_record
from sentinel_gate.audit.verifications import Verification
from sentinel_gate.doors.http.routing import AUDITOR, Limit, Page, Principal, TheTeam, router
from sentinel_gate.kernel.verdicts import Outcome
from sentinel_gate.refusals import NotFound
from sentinel_gate.review import verifying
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


@routes.get("/audit/chain/{seq}", openapi_extra=AUDITOR)
async def read_record_at(seq: Annotated[int, Path(ge=0, lt=2**63)], database: TheDatabase) -> SealedRecord:
    """By its place in the chain, which is how a verification names it."""
    async with database.connection() as connection:
        id = await trail.id_at(connection, seq)
        record = None if id is None else await trail.sealed_record(connection, id)
    if record is None:
        raise NotFound(f"record {seq} is not in the trail: it has been removed, or the trail ends before it")
    return SealedRecord(**record)


@routes.get(
    "/audit/export.csv",
    response_class=StreamingResponse,
    responses={200: {"content": {_CSV: {}}}},
    openapi_extra=AUDITOR,
)
async def export_csv(audit: TheAudit, database: TheDatabase, wanted: Wanted, auditor: Principal) -> StreamingResponse:
    """Every record that matches, newest first, for a spreadsheet. Unlike `/audit/selection`, it cannot be verified."""
    await audit.record_alone(export_record(auditor, "csv", wanted))

    async def lines() -> AsyncIterator[str]:
        # A connection of its own: a slow reader must not take one from the calls.
        async with await connect(database.location.url) as own:
            yield spreadsheet.HEADER
            async for stretch in trail.search(own, wanted, _EXPORT_BATCH):
                yield spreadsheet.rows(stretch.records)

    return StreamingResponse(lines(), media_type=_CSV, headers=_saved_as("csv"))


@routes.get(
    "/audit/selection",
    response_class=StreamingResponse,
    responses={200: {"content": {JSON_LINES: {}}}},
    openapi_extra=AUDITOR,
)
async def export_selection(
    audit: TheAudit, database: TheDatabase, keyring: TheKeyring, wanted: Wanted, auditor: Principal
) -> StreamingResponse:
    """Every record that matches, newest first, signed together with the filters. `sentinel audit verify` checks it."""
    async with database.connection() as connection:
        await seals.seal_waiting(connection, keyring)
        head = await seals.head(connection, keyring.public_key)
        await audit.record(connection, export_record(auditor, "selection", wanted))

    async def lines() -> AsyncIterator[str]:
        async with await connect(database.location.url) as own:
            async for line in selections.lines(own, keyring, wanted, head.seq if head else 0, auditor):
                yield json.dumps(line) + "\n"

    return StreamingResponse(lines(), media_type=JSON_LINES, headers=_saved_as("selection.jsonl"))


def _saved_as(extension: str) -> dict[str, str]:
    return {
        "Content-Disposition": f'attachment; filename="sentinel-audit-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.{extension}"'
    }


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
