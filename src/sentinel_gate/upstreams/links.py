"""The gate's connections to MCP servers: one for each upstream, and one a conversation or end user where needed."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.load import Configuration
from sentinel_gate.config.settings import Settings
from sentinel_gate.kernel.events import User
from sentinel_gate.upstreams.errors import SignInRequired
from sentinel_gate.upstreams.link import REFRESH_SECONDS, Link, Unreachable
from sentinel_gate.upstreams.packages import as_command

if TYPE_CHECKING:
    from sentinel_gate.upstreams.accounts import Accounts
    from sentinel_gate.upstreams.session import Endpoint

_MOST_KEPT_APART = 100
# Past this many, the connection that has been idle longest makes room.
_MOST_SIGNED_IN = 200


class Account(NamedTuple):
    """An end user's account at an upstream. Another agent's user of the same name is someone else."""

    upstream: str
    agent: str
    user: str


class _Key(NamedTuple):
    """What a connection is kept apart for. With neither, it is the one that everyone shares."""

    conversation: str | None
    account: Account | None


@dataclass
class _Upstream:
    """It lasts for as long as any configuration in use reaches it in the same way."""

    reached_by: object
    links: dict[_Key, Link] = field(default_factory=dict)
    endpoint: "Endpoint | None" = None
    configurations: int = 0


class Links:
    def __init__(
        self,
        config: Configuration,
        redactor: Redactor,
        earlier: "Links | None" = None,
        accounts: "Callable[[], Accounts] | None" = None,
    ) -> None:
        """Upstreams that are as they were for `earlier` keep their processes and sessions."""
        self._config = config
        self._redactor = redactor
        self._accounts = accounts
        self._closing: set[asyncio.Task[None]] = set()
        self._upstreams: dict[str, _Upstream] = {}
        for name in config.settings.upstreams:
            upstream = _Upstream(_reached_by(config.settings, name))
            if earlier and (known := earlier._upstreams.get(name)) and known.reached_by == upstream.reached_by:
                upstream = known
            upstream.configurations += 1
            self._upstreams[name] = upstream

    def to(
        self, name: str, conversation: str | None = None, agent: str | None = None, user: User | None = None
    ) -> Link:
        upstream, links = self._config.settings.upstreams[name], self._upstreams[name].links
        account = None
        if upstream.sign_in is not None:
            if agent is None or user is None:
                raise SignInRequired(f"the upstream '{name}' takes each end user's own account, and no user is named")
            account = Account(name, agent, user.id)
        key = _Key(conversation if upstream.per_conversation else None, account)
        if key not in links:
            if key.conversation and sum(bool(other.conversation) for other in links) >= _MOST_KEPT_APART:
                raise Unreachable(f"the upstream '{name}' has its limit of {_MOST_KEPT_APART} conversations open")
            if len(links) >= _MOST_SIGNED_IN:
                self._make_room(links)
            connect = partial(self._connect, name, account)
            links[key] = Link(name, connect, upstream.connect_timeout_seconds, over_http=upstream.url is not None)
        links[key].max_age = self._config.settings.gateway.listing_max_age_seconds
        return links[key]

    def _make_room(self, links: dict[_Key, Link]) -> None:
        if idle := [key for key, link in links.items() if not key.conversation and not link.in_use]:
            closing = asyncio.create_task(links.pop(min(idle, key=lambda key: links[key].used_at)).close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    def _connect(
        self, name: str, account: Account | None, on_change: Callable[[], None]
    ) -> AbstractAsyncContextManager[Any]:
        # The SDK takes a second to import, which a gate with no MCP upstream need not spend.
        from sentinel_gate.upstreams.oauth import ClientCredentials
        from sentinel_gate.upstreams.session import Endpoint, connect

        settings, known = self._config.settings, self._upstreams[name]
        if known.endpoint is None:
            upstream = settings.upstreams[name]
            if upstream.package:
                upstream = as_command(upstream, self._config.folder, self._config.sources)
            auth = ClientCredentials(upstream, partial(self._redactor.learn, name)) if upstream.oauth else None
            known.endpoint = Endpoint(
                name, upstream, self._config.folder, settings.limits.max_bytes, auth, _subscribes(settings)
            )
        if account is None:
            return connect(known.endpoint, on_change)
        assert self._accounts is not None
        return connect(known.endpoint, on_change, self._accounts().auth(account))

    async def close_idle(self) -> None:
        since = time.monotonic() - 60 * self._config.settings.gateway.idle_minutes
        idle = [
            upstream.links.pop(key)
            for upstream in self._upstreams.values()
            for key, link in list(upstream.links.items())
            if any(key) and not link.in_use and link.used_at < since
        ]
        await asyncio.gather(*(link.close() for link in idle))

    async def close(self) -> None:
        for upstream in self._upstreams.values():
            upstream.configurations -= 1
        unused = [upstream for upstream in self._upstreams.values() if not upstream.configurations]
        await asyncio.gather(*(link.close() for upstream in unused for link in upstream.links.values()), *self._closing)


def _reached_by(settings: Settings, name: str) -> object:
    """All that a connection is made from."""
    upstream = settings.upstreams[name]
    described = upstream.model_dump(exclude={"registry"} if upstream.package else {"registry", "min_badge"})
    return described, upstream.url and settings.limits.max_bytes, _subscribes(settings)


def _subscribes(settings: Settings) -> bool:
    return settings.gateway.listing_max_age_seconds > REFRESH_SECONDS
