"""What each tool is right now: its declaration, and for an MCP tool the definition that its server offers.

A definition is pinned when first seen. One that differs from its pin is suspended until an admin accepts it.
"""

import asyncio
import hashlib
import json
import logging
from collections.abc import Collection
from dataclasses import dataclass, replace

from sentinel_gate.audit.log import AuditLog
from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.preconditions import verified_tools
from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.decide import Definition, RequiredBadge
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.verdicts import Verdict, denial
from sentinel_gate.refusals import Conflict, NotFound
from sentinel_gate.store import pins
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection, Database
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.pins import Pin, Pinned
from sentinel_gate.store.registry.standing import standing
from sentinel_gate.upstreams.link import Unreachable
from sentinel_gate.upstreams.links import Links

log = logging.getLogger(__name__)

UNAVAILABLE = "upstream-unavailable"
_NOT_VERIFIED = "This is not the definition that was verified. Publish the version that the upstream now runs."


@dataclass(frozen=True)
class OfferedTool(Definition):
    """A definition, with what the commit of a call must check in order to be sure that it still stands."""

    # The MCP server's own definition.
    offered: Json = None
    # Its pin when that was last read. Another server may have suspended it since.
    pinned: Pinned | None = None
    # For an upstream that is tied to the registry: the digest of the verified definitions that it was compared with.
    verified: str | None = None


class Catalog:
    def __init__(
        self, config: Configuration, database: Database, keyring: Keyring, audit: AuditLog, links: Links
    ) -> None:
        self._config = config
        self._database = database
        self._keyring = keyring
        self._audit = audit
        self._links = links
        # By tool: the last definition that matched its pin.
        self._good: dict[str, OfferedTool] = {}

    async def define(self, tool: str, conversation: str, *, reread: bool, new_listing: bool) -> OfferedTool | Verdict:
        """The definition of a declared tool, or the denial that any call to it gets.

        The pin of a definition that has not changed is read only with `reread`: the call's commit checks it anyway.
        """
        declared = self._config.settings.tools[tool]
        upstream = declared.run.mcp
        listing = await self._listing(upstream, conversation, declared.timeout_seconds, new_listing) if upstream else {}
        return await self._define(tool, listing, reread=reread)

    async def survey(self, tools: Collection[str], seconds: float) -> dict[str, OfferedTool | Verdict]:
        """Defines several tools from new listings. Upstreams that do not answer share one wait of `seconds`."""
        runs = {tool: self._config.settings.tools[tool].run for tool in tools}
        upstreams = {run.mcp for run in runs.values() if run.mcp}
        listed = await asyncio.gather(*(self._listing(upstream, None, seconds, True) for upstream in upstreams))
        listings = dict(zip(upstreams, listed, strict=True))
        return {tool: await self._define(tool, listings[run.mcp] if run.mcp else {}) for tool, run in runs.items()}

    async def any_unaccepted(self, tools: Collection[str]) -> bool:
        """Whether a model may have read a definition of one of these tools that no admin has accepted."""
        runs = ((tool, self._config.settings.tools[tool].run) for tool in tools)
        async with self._database.connection() as connection:
            waiting = await pins.unaccepted(connection)
        return any((run.mcp, run.name or tool) in waiting for tool, run in runs)

    async def holds_badge(self, required: RequiredBadge | None) -> bool:
        """For what is not a call, such as reading a resource. A call's badges are part of its snapshot."""
        if required is None:
            return True
        async with self._database.connection() as connection:
            return required.denial(await badge_of(connection, required.entry)) is None

    async def pins(self) -> dict[str, Pin]:
        """By the name that each tool is declared under."""
        async with self._database.connection() as connection:
            found = {(pin.upstream, pin.name): pin for pin in await pins.list_all(connection)}
        runs = ((tool, declared.run) for tool, declared in self._config.settings.tools.items())
        return {tool: pin for tool, run in runs if (pin := found.get((run.mcp or "", run.name or tool)))}

    async def accept(self, tool: str, digest: str, admin: str) -> None:
        pin = (await self.pins()).get(tool)
        if pin is None:
            raise NotFound("there is no MCP tool of that name whose definition has been seen")
        async with self._database.transaction() as connection:
            if not await pins.accept(connection, pin.upstream, pin.name, digest, admin):
                raise Conflict("that is not the digest of the tool's latest definition; read it again")
            await self._audit.record(connection, Record("tool.accepted", admin, tool=tool, detail={"digest": digest}))
        self._good.pop(tool, None)

    async def _listing(
        self, upstream: str, conversation: str | None, seconds: float, fresh: bool
    ) -> dict[str, Json] | Verdict:
        try:
            return await self._links.to(upstream, conversation).tools(seconds, fresh=fresh)
        except Unreachable as error:
            return denial(UNAVAILABLE, f"Not run: {error}. Try again later.")

    async def _define(
        self, tool: str, listing: dict[str, Json] | Verdict, *, reread: bool = True
    ) -> OfferedTool | Verdict:
        if isinstance(listing, Verdict):
            return listing
        run = self._config.settings.tools[tool].run
        offered = listing.get(run.name or tool)
        if run.mcp and offered is None:
            return denial("tool-missing", f"The upstream '{run.mcp}' offers no tool named '{run.name or tool}'.")
        good = self._good.get(tool)
        if good is not None and good.offered is offered and not reread:
            return good
        pinned = verified = None
        if run.mcp:
            as_verified, verified = await self._compare_with_verified(tool, run.mcp, offered)
            if not as_verified or (pinned := await self._matching_pin(tool, run.mcp, offered)) is None:
                self._good.pop(tool, None)
                return _suspended(tool) if as_verified else denial("tool-suspended", _NOT_VERIFIED)
        try:
            definition = good if good and good.offered == offered else self._build(tool, offered)
        except ValueError:
            return denial("tool-schema", "The server's schema for this tool is invalid, or refers to another document.")
        self._good[tool] = replace(definition, offered=offered, pinned=pinned, verified=verified)
        return self._good[tool]

    async def _compare_with_verified(self, tool: str, upstream: str, offered: Json) -> tuple[bool, str | None]:
        """For an upstream that is tied to the registry, the verified definition is the pin, and needs no admin.

        Gives whether `offered` is that definition, and the digest of all those that it was compared with.
        """
        entry = self._config.settings.upstreams[upstream].registry
        if entry is None:
            return True, None
        async with self._database.connection() as connection:
            # The digest first: if a new version lands between the two reads, the commit's check fails.
            verified = await verified_tools(entry).evaluate(connection)
            found = await standing(connection, entry)
            if found is None or found.tools is None:
                return True, verified
            if _as_listed(found.tools.get(offered["name"])) != without_meta(offered):
                return False, verified
            text, digest = self._pin_of(offered)
            record = Record("tool.accepted", tool=tool, detail={"digest": digest, "registry": entry})
            async with connection.transaction():
                if await pins.adopt(connection, upstream, offered["name"], digest, text, f"registry:{entry}"):
                    await self._audit.record(connection, record)
        return True, verified

    def _pin_of(self, offered: Json) -> tuple[str, str]:
        text = json.dumps(self._audit.redactor.scrub(without_meta(offered)), sort_keys=True)
        return text, hashlib.sha256(text.encode()).hexdigest()

    async def _matching_pin(self, tool: str, upstream: str, offered: Json) -> Pinned | None:
        text, digest = self._pin_of(offered)
        detail = {"upstream": upstream, "digest": digest}
        async with self._database.connection() as connection:
            pin = await pins.get(connection, upstream, offered["name"])
            if pin is None or (pin.offered_digest or pin.digest) != digest:
                async with connection.transaction():
                    if await pins.insert(connection, upstream, offered["name"], digest, text):
                        await self._audit.record(connection, Record("tool.pinned", tool=tool, detail=detail))
                    elif await pins.note_offer(connection, upstream, offered["name"], digest, text):
                        await self._audit.record(connection, Record("tool.suspended", tool=tool, detail=detail))
                        log.warning(
                            "the definition of '%s' changed, so it is suspended: sentinel tools show '%s'", tool, tool
                        )
                    pin = await pins.get(connection, upstream, offered["name"])
        return Pinned(upstream, offered["name"], digest) if _stands(pin, digest) else None

    def _build(self, tool: str, offered: Json) -> OfferedTool:
        config = self._config
        declared = config.settings.tools[tool]
        schemas = [config.schemas[tool]] if tool in config.schemas else []
        described = [declared.model_dump(mode="json", exclude_defaults=True, exclude={"run": {"headers"}})]
        if declared.run.mcp:
            schemas.append(ArgumentSchema(offered["inputSchema"]))
            upstream = config.settings.upstreams[declared.run.mcp]
            described += [without_meta(offered), {"command": upstream.started_by, "url": upstream.url}]
        fingerprint = self._keyring.fingerprint("definition", json.dumps(described, sort_keys=True))
        return OfferedTool(fingerprint, tuple(schemas), offered)


async def badge_of(connection: Connection, entry: str) -> Badge | None:
    """None for an entry of the registry that was never published."""
    found = await standing(connection, entry)
    return Badge(found.badge, found.score or 0) if found else None


def _stands(pin: Pin | None, digest: str) -> bool:
    """Once suspended, it stays so even if the server goes back: a model may have read the other definition."""
    return pin is not None and pin.digest == digest and pin.offered_digest is None


def _suspended(tool: str) -> Verdict:
    message = "Its server changed this tool's definition, so it is suspended until an admin accepts the change"
    return denial("tool-suspended", f"{message}: sentinel tools show '{tool}'")


def _as_listed(verified: Json) -> Json:
    """The verifier keeps a definition as the server wrote it; a listing has been through the SDK."""
    from mcp_types import Tool

    try:
        return without_meta(Tool.model_validate(verified).model_dump(mode="json", by_alias=True, exclude_none=True))
    except ValueError:
        return None


def without_meta(offered: Json) -> Json:
    """`_meta` is for programs, never reaches a model through the gate, and may change on every listing."""
    return {key: value for key, value in offered.items() if key != "_meta"}
