"""Keeps the registry's worker running under the configuration in force."""

from contextlib import AsyncExitStack

from sentinel_gate.registry.service import open_registry
from sentinel_gate.server.services import Services


class Jobs:
    """It is started anew only if a reload concerns it, as that interrupts its jobs."""

    def __init__(self, *, wanted: bool) -> None:
        self._wanted = wanted
        self._stack = AsyncExitStack()
        self._running_on: object = None

    async def follow(self, services: Services) -> None:
        settings = services.config.settings
        concerns = (settings.registry, settings.webhooks, settings.retention, settings.console.enabled, services.urls)
        if concerns != self._running_on:
            self._running_on = None
            await self.close()
            await self._stack.enter_async_context(open_registry(services.registry, worker=self._wanted))
            self._running_on = concerns

    async def close(self) -> None:
        await self._stack.aclose()
