"""Who an MCP request is from, and which conversation it belongs to."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp_types import DEFAULT_NEGOTIATED_VERSION
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.requests import Request

from sentinel_gate.doors.asgi import CONVERSATION_HEADER, LONGEST_NAME, end_user, gate_of, key_of, named_header
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.enforce.intake import standing_name, unseen
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import User
from sentinel_gate.refusals import Refusal
from sentinel_gate.upstreams.links import Links

Context = ServerRequestContext[Any, Any]

# Where the door leaves the message as it parsed it. The SDK's own parse is not strict, so no argument comes from it.
MESSAGE = "sentinel.message"
LINKS = "sentinel.links"
_CONVERSATION_META = "sentinel/conversation"


@dataclass(frozen=True)
class Caller:
    request: Request

    @classmethod
    def of(cls, context: Context) -> "Caller":
        assert isinstance(context.request, Request)
        return cls(context.request)

    @property
    def gate(self) -> Gate:
        return gate_of(self.request)

    @property
    def links(self) -> Links:
        links: Links = self.request.scope[LINKS]
        return links

    @property
    def agent(self) -> str:
        return key_of(self.request).name

    @property
    def version(self) -> str:
        return self.request.headers.get("mcp-protocol-version", DEFAULT_NEGOTIATED_VERSION)

    @property
    def takes_only_objects(self) -> bool:
        """As structured results. One of any other type, or a schema for one, fails the whole reply."""
        return self.version in HANDSHAKE_PROTOCOL_VERSIONS

    @property
    def params(self) -> dict[str, Json]:
        return dict(self.request.scope[MESSAGE].get("params") or {})

    async def conversation(self) -> str:
        """A connection is not a conversation, and nothing that the model writes, such as an argument, names one."""
        user = end_user(self.request)
        name, idle = self._naming(user)
        opening = [unseen("whatever the model read before, which the MCP gateway cannot see")] if idle else []
        return await self.gate.intake.join(self.agent, name, user, opening, idle)

    def _naming(self, user: User | None) -> tuple[str, timedelta | None]:
        """The conversation's name; and for the standing one, how long it may be idle."""
        if name := self._name():
            return name, None
        idle = timedelta(minutes=self.gate.config.settings.gateway.idle_minutes)
        return standing_name(user.id if user else None), idle

    def _name(self) -> str | None:
        header = named_header(self.request, CONVERSATION_HEADER)
        meta = (self.params.get("_meta") or {}).get(_CONVERSATION_META)
        if meta is None:
            return header
        if not isinstance(meta, str) or not 0 < len(meta) <= LONGEST_NAME:
            raise Refusal(f"_meta['{_CONVERSATION_META}'] takes a string of 1 to {LONGEST_NAME} characters")
        if header not in (None, meta):
            raise Refusal(f"the header {CONVERSATION_HEADER} and _meta name different conversations; give one")
        return meta
