"""Versions that wait for an admin, under `registry.review_gains`."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from sentinel_gate.api._registry import READER, Cursor, TheCaller
from sentinel_gate.api.dependencies import TheDatabase, TheRegistry
from sentinel_gate.doors.http.routing import ADMIN, Body, Limit, Page, page, router
from sentinel_gate.registry import gains
from sentinel_gate.store.registry import reviews
from sentinel_gate.store.registry.reviews import State

routes = router("registry")


class VersionDecision(Body):
    reason: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] | None = None


class VersionReview(BaseModel):
    number: int
    agent_id: str
    version: str
    state: State
    run: str | None = Field(description="The version's last run. Its `changes` show what it has gained.")
    opened_at: datetime
    decided_by: str | None
    decided_at: datetime | None
    reason: str | None


@routes.get("/reviews", openapi_extra=READER)
async def list_reviews(
    database: TheDatabase,
    caller: TheCaller,
    state: State | None = None,
    agent_id: str | None = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Page[VersionReview]:
    """Versions that can do more than the one before, oldest first."""
    async with database.connection() as connection:
        found = await reviews.search(
            connection, publisher=caller.confined_to, agent=agent_id, state=state, after=cursor or 0, limit=limit + 1
        )
    return page([VersionReview(**vars(each)) for each in found], limit, lambda review: review.number)


@routes.post("/agents/{agent_id}/versions/{version}/approve", openapi_extra=ADMIN)
async def approve_version(
    agent_id: str, version: str, body: VersionDecision, registry: TheRegistry, caller: TheCaller
) -> VersionReview:
    """A run is queued that scores it again, and then makes it the current version."""
    return VersionReview(**vars(await gains.decide(registry, caller, agent_id, version, "approved", body.reason)))


@routes.post("/agents/{agent_id}/versions/{version}/reject", openapi_extra=ADMIN)
async def reject_version(
    agent_id: str, version: str, body: VersionDecision, registry: TheRegistry, caller: TheCaller
) -> VersionReview:
    """It never gives the agent a badge."""
    return VersionReview(**vars(await gains.decide(registry, caller, agent_id, version, "rejected", body.reason)))
