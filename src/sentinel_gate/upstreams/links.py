"""The gate's connections to MCP servers: one for each upstream, and one a conversation where that is asked for."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.load import Configuration
from sentinel_gate.config.settings import Settings
from sentinel_gate.upstreams.link import Habits, Link, Unreachable

_MOST_KEPT_APART = 100


@dataclass
class _Upstream:
    """It lasts for as long as any configuration in use reaches it in the same way."""

    reached_by: object
    # By conversation; None for the one that conversations share.
    links: dict[str | None, Link] = field(default_factory=dict)
    habits: Habits = field(default_factory=Habits)
    configurations: int = 0


class Links:
    def __init__(self, config: Configuration, redactor: Redactor, earlier: "Links | None" = None) -> None:
        """Upstreams that are as they were for `earlier` keep their processes and sessions."""
        self._config = config
        self._redactor = redactor
        self._upstreams: dict[str, _Upstream] = {}
        for name in config.settings.upstreams:
            upstream = _Upstream(_reached_by(config.settings, name))
            if earlier and (known := earlier._upstreams.get(name)) and known.reached_by == upstream.reached_by:
                upstream = known
            upstream.configurations += 1
            self._upstreams[name] = upstream

    def to(self, name: str, conversation: str | None = None) -> Link:
        upstream, links = self._config.settings.upstreams[name], self._upstreams[name].links
        key = conversation if upstream.per_conversation else None
        if key not in links:
            if key and len(links) - (None in links) >= _MOST_KEPT_APART:
                raise Unreachable(f"the upstream '{name}' has its limit of {_MOST_KEPT_APART} conversations open")

            def connect(on_end: Callable[[], None], on_change: Callable[[], None]) -> AbstractAsyncContextManager[Any]:
                from sentinel_gate.upstreams import transports  # The SDK is slow to import.

                return transports.connect(
                    self._config, self._redactor, name, self._upstreams[name].habits, on_end, on_change
                )

            links[key] = Link(name, connect, upstream.connect_timeout_seconds, over_http=upstream.url is not None)
        return links[key]

    async def close_idle(self) -> None:
        since = time.monotonic() - 60 * self._config.settings.gateway.idle_minutes
        idle = [
            upstream.links.pop(key)
            for upstream in self._upstreams.values()
            for key, link in list(upstream.links.items())
            if key and not link.users and link.used_at < since
        ]
        await asyncio.gather(*(link.close() for link in idle))

    async def close(self) -> None:
        for upstream in self._upstreams.values():
            upstream.configurations -= 1
        unused = [upstream for upstream in self._upstreams.values() if not upstream.configurations]
        await asyncio.gather(*(link.close() for upstream in unused for link in upstream.links.values()))


def _reached_by(settings: Settings, name: str) -> object:
    """All that a connection is made from."""
    upstream = settings.upstreams[name]
    return upstream.model_dump(exclude={"registry", "min_badge"}), upstream.url and settings.limits.max_bytes
