"""The HTTP API: its routers, the routes that need no key, and its OpenAPI document."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any
from weakref import WeakValueDictionary

from fastapi import FastAPI
from starlette.requests import Request

from sentinel_gate import __version__
from sentinel_gate.api import (
    accounts,
    admin,
    agents,
    approvals,
    audit,
    connect_pages,
    disputes,
    reviews,
    slack,
    webhooks,
)
from sentinel_gate.api.console import (
    conversations,
    cookies,
    live,
    overview,
    playground,
    policy,
    session,
    single_sign_on,
    trail,
)
from sentinel_gate.api.dependencies import database_of
from sentinel_gate.config.settings import Settings
from sentinel_gate.config.urls import CONFIRMATION_PAGE
from sentinel_gate.doors.http import calls, confirmation_page, confirmations, problems
from sentinel_gate.doors.http.rates import Bucket
from sentinel_gate.host.tasks import stop_all
from sentinel_gate.refusals import Unavailable
from sentinel_gate.review import tally
from sentinel_gate.store.audit import try_writing
from sentinel_gate.store.database import Database, only
from sentinel_gate.store.keys import KeyRole

HEALTH = "/health"
_READY_SECONDS = 5

_DOORS = (
    calls,
    confirmations,
    confirmation_page,
    approvals,
    audit,
    admin,
    accounts,
    agents,
    disputes,
    reviews,
    webhooks,
    slack,
)
_CONSOLE = (session, single_sign_on, live, overview, conversations, trail, policy, playground)
_SIGNING_IN = session.OPEN_ROUTES | single_sign_on.OPEN_ROUTES
_ALWAYS_OPEN = {("GET", HEALTH), *confirmation_page.OPEN_ROUTES, *slack.OPEN_ROUTES, *accounts.OPEN_ROUTES}
_SCHEMES = {
    "key": {"type": "http", "scheme": "bearer"},
    "session": {
        "type": "apiKey",
        "in": "cookie",
        "name": cookies.SESSION,
        "description": f"From POST /v1/session. A change also needs the header {cookies.CSRF_HEADER}.",
    },
}


def needs_no_key(method: str, path: str, settings: Settings) -> bool:
    if (method, path) in _SIGNING_IN:
        return settings.console.enabled
    return (
        (method, path) in _ALWAYS_OPEN
        or connect_pages.is_open(method, path)
        or agents.is_public(method, path, settings)
    )


class _Api(FastAPI):
    settings: Callable[[], Settings]

    def openapi(self) -> dict[str, Any]:
        """FastAPI's document, with the guard's key and problem documents in place of its own validation errors."""
        document, settings = super().openapi(), self.settings()
        schemas = document["components"]["schemas"]
        for unused in ("HTTPValidationError", "ValidationError"):
            schemas.pop(unused, None)
        schemas["Problem"] = problems.Problem.model_json_schema()
        document["components"]["securitySchemes"] = _SCHEMES
        refusal = {"content": {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
        for path, operations in document["paths"].items():
            for method, operation in operations.items():
                operation["responses"].pop("422", None)
                operation["responses"]["default"] = {"description": "A refusal.", **refusal}
                for_people = settings.console.enabled and operation.get("x-roles") != [KeyRole.AGENT]
                is_open = needs_no_key(method.upper(), path.replace("{agent_id}", "any"), settings)
                operation["security"] = [] if is_open else [{"key": []}, *[{"session": []}] * for_people]
        return document


async def health(request: Request) -> dict[str, str]:
    """200 when the gate is ready, which takes a database that it can write to."""
    # Not cancelled, as that too waits for the database; and one at a time, so that they do not pile up.
    probes: set[asyncio.Task[str | None]] = request.app.state.probes
    if not probes:
        probes.add(probe := asyncio.create_task(_trouble_with(database_of(request))))
        probe.add_done_callback(probes.discard)
    done, _ = await asyncio.wait(probes, timeout=_READY_SECONDS)
    if cause := done.pop().result() if done else f"the database has not answered for {_READY_SECONDS} s":
        raise Unavailable(cause)
    return {"status": "ok"}


async def _trouble_with(database: Database) -> str | None:
    try:
        async with database.connection() as connection:
            if (await only(connection, "SHOW transaction_read_only"))["transaction_read_only"] == "on":
                return "the database is read-only"
            if database.refused_a_write:
                await try_writing(connection)
                database.refused_a_write = False
    except Unavailable as error:
        return str(error)
    return None


def api(settings: Callable[[], Settings] = lambda: Settings.model_validate({})) -> FastAPI:
    app = _Api(title="Sentinel", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False)
    app.settings, app.state.slack = settings, None
    # For requests that come with no key: the records that they may cause, and the visits to the identity provider.
    app.state.recordable, app.state.single_sign_ons = Bucket(10, 100), Bucket(20, 200)
    problems.install(app)
    app.get(HEALTH, operation_id="health")(health)
    for door in (*_DOORS, *_CONSOLE):
        app.include_router(door.routes)
    app.include_router(agents.badges)
    app.add_route(CONFIRMATION_PAGE, confirmation_page.page, include_in_schema=False)
    app.router.routes += connect_pages.ROUTES
    return app


@asynccontextmanager
async def open_api(settings: Settings, database: Database) -> AsyncIterator[FastAPI]:
    app = api(lambda: settings)
    app.state.watches, app.state.playground = WeakValueDictionary(), asyncio.Lock()
    app.state.probes = set()
    counting = [asyncio.create_task(tally.keep_counting(database))] if settings.console.enabled else []
    try:
        yield app
    finally:
        await stop_all([*counting, *app.state.probes])
