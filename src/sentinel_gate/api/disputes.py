"""Appeals against findings."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from sentinel_gate.api._registry import PUBLISHER, READER, Cursor, TheCaller
from sentinel_gate.api.dependencies import TheDatabase, TheRegistry
from sentinel_gate.api.reports import Finding
from sentinel_gate.doors.http.routing import ADMIN, Body, Limit, Page, page, router
from sentinel_gate.registry import appeals
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.store.registry import disputes
from sentinel_gate.store.registry.disputes import State

routes = router("disputes")

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]


class NewDispute(Body):
    agent_id: str
    version: str | None = Field(None, description="The current one unless given.")
    finding: str = Field(description="Its id in that version's latest report.")
    explanation: Words
    evidence: list[Words] = Field([], max_length=20, description="Links, code or logs. Sentinel fetches none of it.")


class Ruling(Body):
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Dispute(BaseModel):
    id: str
    number: int
    agent_id: str
    version: str
    finding: Finding = Field(description="As it was reported when the dispute was opened.")
    carries_over: bool = Field(description="Whether a ruling also holds for later versions with the same finding.")
    current: bool = Field(description="Whether it is about a finding that counts against the agent's current version.")
    explanation: str
    evidence: list[str]
    opened_by: str
    opened_at: datetime
    due_at: datetime
    overdue: bool
    state: State
    resolved_by: str | None
    resolved_at: datetime | None
    reason: str | None


@routes.post("/disputes", status_code=201, openapi_extra=PUBLISHER)
async def open_dispute(body: NewDispute, registry: TheRegistry, caller: TheCaller) -> Dispute:
    opened = await appeals.open_dispute(
        registry,
        caller,
        agent_id=body.agent_id,
        version=body.version,
        finding_id=body.finding,
        explanation=body.explanation,
        evidence=body.evidence,
        now=datetime.now(UTC),
    )
    return await _dispute(registry, opened)


@routes.get("/disputes", openapi_extra=READER)
async def list_disputes(
    database: TheDatabase,
    registry: TheRegistry,
    caller: TheCaller,
    state: State | None = None,
    agent_id: str | None = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Page[Dispute]:
    """Oldest first."""
    async with database.connection() as connection:
        found = await disputes.search(
            connection, publisher=caller.confined_to, agent=agent_id, state=state, after=cursor or 0, limit=limit + 1
        )
    return page(await _disputes(registry, found), limit, lambda dispute: dispute.number)


@routes.get("/disputes/{id}", openapi_extra=READER)
async def get_dispute(id: str, database: TheDatabase, registry: TheRegistry, caller: TheCaller) -> Dispute:
    async with database.connection() as connection:
        found = await appeals.own_dispute(connection, caller, id)
    return await _dispute(registry, found)


@routes.post("/disputes/{id}/uphold", openapi_extra=ADMIN)
async def uphold_dispute(id: str, body: Ruling, registry: TheRegistry, caller: TheCaller) -> Dispute:
    """The finding is a false positive. A run is queued that scores the agent without it."""
    return await _dispute(registry, await appeals.resolve(registry, caller, id, "upheld", body.reason))


@routes.post("/disputes/{id}/reject", openapi_extra=ADMIN)
async def reject_dispute(id: str, body: Ruling, registry: TheRegistry, caller: TheCaller) -> Dispute:
    return await _dispute(registry, await appeals.resolve(registry, caller, id, "rejected", body.reason))


async def _dispute(registry: RegistryContext, dispute: disputes.Dispute) -> Dispute:
    return (await _disputes(registry, [dispute]))[0]


async def _disputes(registry: RegistryContext, found: list[disputes.Dispute]) -> list[Dispute]:
    async with registry.database.connection() as connection:
        standing = {id: await appeals.open_findings(connection, id) for id in {each.agent_id for each in found}}
    return [
        Dispute(
            **vars(each) | registry.keyring.decrypt(each.sealed, each.id),
            overdue=each.state == "open" and each.due_at < datetime.now(UTC),
            current=each.covers(version) and (each.finding, each.fingerprint) in findings,
        )
        for each in found
        for version, findings in [standing[each.agent_id]]
    ]
