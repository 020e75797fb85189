"""Who an MCP request is from, and which conversation it belongs to."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp_types import DEFAULT_NEGOTIATED_VERSION
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.requests import Request

from sentinel_gate.doors.announcements import Announcement
from sentinel_gate.doors.asgi import (
    CONVERSATION_HEADER,
    LONGEST_NAME,
    USER_HEADER,
    end_user,
    gate_of,
    key_of,
    named_header,
)
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.enforce.intake import is_id, standing_name, unseen
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import User
from sentinel_gate.refusals import Gone, NotFound, Refusal
from sentinel_gate.upstreams.link import Link
from sentinel_gate.upstreams.links import Account, Links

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
        if idle and (announced := await self._announced()):
            return announced
        opening = [unseen("whatever the model read before, which the MCP gateway cannot see")] if idle else []
        return await self.gate.intake.join(self.agent, name, user, opening, idle)

    async def user(self) -> User | None:
        """The end user, without opening a conversation: the header's, or that of the conversation with the given id."""
        user, name = end_user(self.request), self._name()
        if user is None and name and is_id(name):
            with suppress(NotFound, Gone):
                return await self.gate.intake.end_user(self.agent, name)
        return user

    async def link(self, upstream: str, conversation: str) -> Link:
        links: Links = self.request.scope[LINKS]
        return links.to(upstream, conversation, self.agent, await self.gate.intake.end_user(self.agent, conversation))

    async def how_to_sign_in(self, upstream: str, conversation: str) -> str:
        """Empty unless the end user has to. The link is for the reply alone: it must stay out of what is recorded."""
        if self.gate.config.settings.upstreams[upstream].sign_in is None:
            return ""
        if (user := await self.gate.intake.end_user(self.agent, conversation)) is None:
            return f"The client must name the user, in the header {USER_HEADER} or with 'sentinel mcp --user NAME'."
        accounts, account = self.gate.accounts(), Account(upstream, self.agent, user.id)
        if not await accounts.needs_sign_in(account):
            return ""
        url = await accounts.link(account, self.agent)
        return f"Show this link to the user, and to nobody else. Try again once they have signed in on it: {url}"

    async def _announced(self) -> str | None:
        agent, params = self.gate.config.settings.agents.get(self.agent), self.params
        if not (agent and agent.coding and isinstance(params.get("name"), str)):
            return None
        return await Announcement(self.request, params["name"], params.get("arguments") or {}).conversation()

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
