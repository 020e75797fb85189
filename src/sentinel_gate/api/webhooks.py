"""Webhooks, and their deliveries."""

import json
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import BaseModel, Field

from sentinel_gate.api._registry import PUBLISHER, READER, Cursor, TheCaller
from sentinel_gate.api.dependencies import TheConfig, TheDatabase, TheRegistry
from sentinel_gate.config.values import Name
from sentinel_gate.doors.http.routing import ANY_TEAM, Body, Limit, Page, page, router
from sentinel_gate.refusals import Unavailable
from sentinel_gate.registry import subscriptions
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.store.registry import webhooks
from sentinel_gate.store.registry.outbox import Event
from sentinel_gate.store.registry.webhooks import Attempt, Format, Health, State
from sentinel_gate.store.teams import Team

routes = router("webhooks")

# `TheCaller` has the team, and `subscriptions` shows it only the webhooks that are limited to its agents.
_TEAM_READER = {**READER, **ANY_TEAM}


class NewWebhook(Body):
    url: str
    events: list[Annotated[Event, Field(strict=False)]] | None = Field(
        None, min_length=1, description="Unless given, all that you may have; for `slack`, `approval.requested`."
    )
    format: Format = "standard"
    agents: list[Name] | None = Field(None, min_length=1, max_length=1000, description="Only these agents' approvals.")


class Rotation(Body):
    overlap_seconds: int = Field(86_400, ge=0, le=30 * 86_400, description="How long the old secret signs too.")


class Webhook(BaseModel):
    id: str
    origin: str
    path: str = Field(description="With `…` for the query, and for each step that could be a credential.")
    health: Health
    publisher: str | None = Field(description="Whose agents' events it gets; null for everyone's.")
    events: list[Event]
    agents: list[str] | None = Field(description="Whose approvals it gets; null for every agent's.")
    format: Format
    created_by: str | None
    created_at: datetime


class WebhookWithSecret(Webhook):
    secret: str = Field(description="Shown only this once.")


class Delivery(BaseModel):
    id: str = Field(description="The `webhook-id` of every attempt.")
    number: int
    type: Event
    event: dict[str, Any]
    state: State
    attempts: list[Attempt]
    next_attempt_at: datetime | None
    created_at: datetime


@routes.post("/webhooks", status_code=201, openapi_extra=PUBLISHER)
async def add_webhook(
    body: NewWebhook, config: TheConfig, registry: TheRegistry, caller: TheCaller
) -> WebhookWithSecret:
    allow_private = config.settings.webhooks.allow_private
    webhook, secret = await subscriptions.add(
        registry, caller, body.url, body.events, body.format, allow_private=allow_private, team=Team.of(body.agents)
    )
    return WebhookWithSecret(**await _described(registry, webhook), secret=secret)


@routes.get("/webhooks", openapi_extra=_TEAM_READER)
async def list_webhooks(database: TheDatabase, registry: TheRegistry, caller: TheCaller) -> Page[Webhook]:
    async with database.connection() as connection:
        found = await subscriptions.own_webhooks(connection, caller)
    return Page(items=[Webhook(**await _described(registry, each)) for each in found], next=None)


@routes.delete("/webhooks/{id}", status_code=204, openapi_extra=PUBLISHER)
async def remove_webhook(id: str, registry: TheRegistry, caller: TheCaller) -> None:
    """With its log, and whatever it has not been sent yet."""
    await subscriptions.remove(registry, caller, id)


@routes.post("/webhooks/{id}/rotate", openapi_extra=PUBLISHER)
async def rotate_webhook_secret(id: str, body: Rotation, registry: TheRegistry, caller: TheCaller) -> WebhookWithSecret:
    webhook, secret = await subscriptions.rotate(registry, caller, id, timedelta(seconds=body.overlap_seconds))
    return WebhookWithSecret(**await _described(registry, webhook), secret=secret)


@routes.get("/webhooks/{id}/deliveries", openapi_extra=_TEAM_READER)
async def list_deliveries(
    id: str, database: TheDatabase, caller: TheCaller, cursor: Cursor = None, limit: Limit = 100
) -> Page[Delivery]:
    """Newest first."""
    async with database.connection() as connection:
        await subscriptions.own_webhook(connection, caller, id)
        found = await webhooks.deliveries(connection, id, cursor, limit + 1)
    return page([_delivery(each) for each in found], limit, lambda delivery: delivery.number)


@routes.post("/webhooks/{id}/deliveries/{delivery}/redeliver", status_code=202, openapi_extra=PUBLISHER)
async def redeliver(id: str, delivery: str, registry: TheRegistry, caller: TheCaller) -> Delivery:
    """Send it again now, under the same id."""
    return _delivery(await subscriptions.redeliver(registry, caller, id, delivery))


async def _described(registry: RegistryContext, webhook: webhooks.Webhook) -> dict[str, Any]:
    async with registry.database.connection() as connection:
        health = await webhooks.health(connection, webhook.id)
    try:
        path = subscriptions.Target.of(registry.keyring, webhook).shown_path
    except Unavailable:  # One that was altered must still be listed, so that it can be removed.
        path = "/…"
    return {**vars(webhook), "path": path, "health": health}


def _delivery(delivery: webhooks.Delivery) -> Delivery:
    return Delivery(**vars(delivery), event=json.loads(delivery.body))
