"""What a server, or `sentinel worker`, keeps running for the registry."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sentinel_gate.host.tasks import stop_all
from sentinel_gate.registry.context import RegistryContext

# Longer than the worker takes to stop its own tasks, which a second cancellation would cut short.
_STOPPING_SECONDS = 15


@asynccontextmanager
async def open_registry(registry: RegistryContext, *, worker: bool) -> AsyncIterator[None]:
    """Without a `worker`, jobs are queued all the same, and wait for one elsewhere."""
    if not worker:
        yield
        return
    from sentinel_gate.registry.worker import Worker

    working = asyncio.create_task(Worker(registry).run())
    try:
        yield
    finally:
        await stop_all([working], _STOPPING_SECONDS)
