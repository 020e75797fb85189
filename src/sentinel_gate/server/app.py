"""The ASGI application: the console's files and, behind authentication, the HTTP API and every other door."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from starlette.types import ASGIApp, Receive, Scope, Send

from sentinel_gate.api.app import open_api
from sentinel_gate.host.tasks import stop_all
from sentinel_gate.server.assembly import Runtime
from sentinel_gate.server.authentication import Authentication
from sentinel_gate.server.doors import DOORS, door_for
from sentinel_gate.server.site import Site


@asynccontextmanager
async def open_app(runtime: Runtime, inside: Callable[[ASGIApp], ASGIApp] = lambda app: app) -> AsyncIterator[ASGIApp]:
    """`inside` wraps the doors, and so sees each request that authentication lets through."""
    async with AsyncExitStack() as stack:
        api = await stack.enter_async_context(open_api(runtime.config.settings, runtime.database))
        if settings := runtime.config.settings.slack:
            # Slack's SDK is imported here, because most deployments never need it.
            from sentinel_gate.review.slack import SlackApp

            api.state.slack = SlackApp(settings, runtime.review, runtime.database, runtime.keyring, runtime.urls)
            stack.push_async_callback(stop_all, [asyncio.create_task(api.state.slack.keep_posting())])
        apps = {door.path: await stack.enter_async_context(door.open(runtime)) for door in DOORS}

        async def route(scope: Scope, receive: Receive, send: Send) -> None:
            door = door_for(scope["path"])
            await (apps[door.path] if door else api)(scope, receive, send)

        yield Site(Authentication(inside(route), runtime), runtime.config.settings)
