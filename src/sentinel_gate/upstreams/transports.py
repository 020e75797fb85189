"""Connects to an upstream, over stdio or Streamable HTTP."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext

from mcp import Client
from mcp_types import Implementation, ToolListChangedNotification

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.load import Configuration
from sentinel_gate.upstreams.link import Habits
from sentinel_gate.upstreams.session import CLIENT_INFO, Session
from sentinel_gate.upstreams.stdio import open_process
from sentinel_gate.upstreams.streamable import open_url


@asynccontextmanager
async def connect(
    config: Configuration,
    redactor: Redactor,
    name: str,
    habits: Habits,
    on_end: Callable[[], None],
    on_change: Callable[[], None],
) -> AsyncIterator[Session]:
    upstream, folder = config.settings.upstreams[name], config.folder

    async def on_message(message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            on_change()

    transport = (
        open_process(name, upstream, folder, on_end)
        if upstream.command
        else open_url(config, redactor, name, upstream, habits, on_change)
    )
    async with (
        transport as (streams, direct),
        Client(
            nullcontext(streams),
            client_info=Implementation.model_validate(CLIENT_INFO),
            message_handler=on_message,
            # A result passes through whole; a cached tool list would hide a changed definition.
            validate_tool_results=False,
            cache=None,
        ) as client,
    ):
        yield Session(client, direct)
