"""What each tool is right now: its declaration, and for an MCP tool the definition that its server offers.

A definition is pinned when first seen. One that differs from its pin is suspended until an admin accepts it.
"""

import asyncio
import hashlib
import json
import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from sentinel_gate.enforce.parts import Parts
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.verdicts import Verdict, denial
from sentinel_gate.refusals import Conflict, NotFound
from sentinel_gate.store import pins
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection
from sentinel_gate.store.pins import Pin, Pinned
from sentinel_gate.store.registry.standing import standing
from sentinel_gate.upstreams.link import Unreachable
from sentinel_gate.upstreams.links import Links

log = logging.getLogger(__name__)

UNAVAILABLE = "upstream-unavailable"


@dataclass(frozen=True)
class Definition:
    # An approval is bound to this, keyed: it covers the declaration and the server's definition.
    fingerprint: bytes
    schemas: tuple[ArgumentSchema, ...]
    # The MCP server's own definition.
    offered: Json = None
    # What its pin was when that was last read. Another server may have suspended it since.
    pinned: Pinned | None = None

    @cached_property
    def fields(self) -> frozenset[str]:
        """The keys that its schemas name."""
        return frozenset().union(*(schema.fields for schema in self.schemas))


class Catalog:
    def __init__(self, parts: Parts, links: Links) -> None:
        self._parts = parts
        self._links = links
        # By tool: the last definition that matched its pin.
        self._good: dict[str, Definition] = {}
        # Tools whose verified definition has been made their pin.
        self._adopted: set[str] = set()

    async def define(self, tool: str, conversation: str, *, presume: bool, fresh: bool = False) -> Definition | Verdict:
        """The definition of a declared tool, or the denial that any call to it gets.

        With `presume`, the pin of one that has not changed is not read, and the call's turn must presume it.
        """
        declared = self._parts.config.settings.tools[tool]
        upstream = declared.run.mcp
        listing = await self._listing(upstream, conversation, declared.timeout_seconds, fresh) if upstream else {}
        return await self._define(tool, listing, presume=presume)

    async def survey(self, tools: Collection[str], seconds: float) -> dict[str, Definition | Verdict]:
        """Several at once and afresh. Upstreams that do not answer cost one wait of `seconds` between them."""
        runs = {tool: self._parts.config.settings.tools[tool].run for tool in tools}
        upstreams = {run.mcp for run in runs.values() if run.mcp}
        listed = await asyncio.gather(*(self._listing(upstream, None, seconds, True) for upstream in upstreams))
        listings = dict(zip(upstreams, listed, strict=True))
        return {tool: await self._define(tool, listings[run.mcp] if run.mcp else {}) for tool, run in runs.items()}

    async def any_unaccepted(self, tools: Collection[str]) -> bool:
        """Whether a model may have read a definition of one of these that no admin has."""
        runs = ((tool, self._parts.config.settings.tools[tool].run) for tool in tools)
        async with self._parts.database.connection() as connection:
            waiting = await pins.unaccepted(connection)
        return any((run.mcp, run.name or tool) in waiting for tool, run in runs)

    async def pins(self) -> dict[str, Pin]:
        """By the name that each tool is declared under."""
        async with self._parts.database.connection() as connection:
            found = {(pin.upstream, pin.name): pin for pin in await pins.list_all(connection)}
        runs = ((tool, declared.run) for tool, declared in self._parts.config.settings.tools.items())
        return {tool: pin for tool, run in runs if (pin := found.get((run.mcp or "", run.name or tool)))}

    async def accept(self, tool: str, digest: str, admin: str) -> None:
        pin = (await self.pins()).get(tool)
        if pin is None:
            raise NotFound("there is no MCP tool of that name whose definition has been seen")
        async with self._parts.database.transaction() as connection:
            if not await pins.accept(connection, pin.upstream, pin.name, digest, admin):
                raise Conflict("that is not the digest of the tool's latest definition; read it again")
            await self._parts.record(connection, Record("tool.accepted", admin, tool=tool, detail={"digest": digest}))
        self._good.pop(tool, None)

    async def _listing(
        self, upstream: str, conversation: str | None, seconds: float, fresh: bool
    ) -> dict[str, Json] | Verdict:
        try:
            return await self._links.to(upstream, conversation).tools(seconds, fresh=fresh)
        except Unreachable as error:
            return denial(UNAVAILABLE, f"Not run: {error}. Try again later.")

    async def _define(
        self, tool: str, listing: dict[str, Json] | Verdict, *, presume: bool = False
    ) -> Definition | Verdict:
        if isinstance(listing, Verdict):
            return listing
        run = self._parts.config.settings.tools[tool].run
        offered = listing.get(run.name or tool)
        if run.mcp and offered is None:
            return denial("tool-missing", f"The upstream '{run.mcp}' offers no tool named '{run.name or tool}'.")
        good = self._good.get(tool)
        checked = presume and good is not None and good.offered is offered
        if run.mcp and not await self._as_verified(tool, run.mcp, offered, adopt=not checked):
            message = "This is not the definition that was verified. Publish the version that the upstream now runs."
            return denial("tool-suspended", message)
        if good is not None and checked:
            return good
        pinned = await self._matching_pin(tool, run.mcp, offered) if run.mcp else None
        if run.mcp and pinned is None:
            self._good.pop(tool, None)
            return _suspended(tool)
        try:
            same = good is not None and (good.pinned, good.offered) == (pinned, offered)
            self._good[tool] = replace(good, offered=offered) if good and same else self._build(tool, offered, pinned)
        except ValueError:
            return denial("tool-schema", "The server's schema for this tool is invalid, or refers to another document.")
        return self._good[tool]

    async def _as_verified(self, tool: str, upstream: str, offered: Json, *, adopt: bool) -> bool:
        """For an upstream that is tied to the registry, the verified definition is the pin, and needs no admin."""
        entry = self._parts.config.settings.upstreams[upstream].registry
        if entry is None:
            return True
        async with self._parts.database.connection() as connection:
            found = await standing(connection, entry)
            if found is None or found.tools is None:
                return True
            if _as_listed(found.tools.get(offered["name"])) != without_meta(offered):
                return False
            if adopt or tool not in self._adopted:
                text, digest = self._pin_of(offered)
                record = Record("tool.accepted", tool=tool, detail={"digest": digest, "registry": entry})
                async with connection.transaction():
                    if await pins.adopt(connection, upstream, offered["name"], digest, text, f"registry:{entry}"):
                        await self._parts.record(connection, record)
                self._adopted.add(tool)
        return True

    def _pin_of(self, offered: Json) -> tuple[str, str]:
        text = json.dumps(self._parts.redactor.scrub(without_meta(offered)), sort_keys=True)
        return text, hashlib.sha256(text.encode()).hexdigest()

    async def _matching_pin(self, tool: str, upstream: str, offered: Json) -> Pinned | None:
        text, digest = self._pin_of(offered)
        detail = {"upstream": upstream, "digest": digest}
        async with self._parts.database.connection() as connection:
            pin = await pins.get(connection, upstream, offered["name"])
            if pin is None or (pin.offered_digest or pin.digest) != digest:
                async with connection.transaction():
                    if await pins.insert(connection, upstream, offered["name"], digest, text):
                        await self._parts.record(connection, Record("tool.pinned", tool=tool, detail=detail))
                    elif await pins.note_offer(connection, upstream, offered["name"], digest, text):
                        await self._parts.record(connection, Record("tool.suspended", tool=tool, detail=detail))
                        log.warning(
                            "the definition of '%s' changed, so it is suspended: sentinel tools show '%s'", tool, tool
                        )
                    pin = await pins.get(connection, upstream, offered["name"])
        return Pinned(upstream, offered["name"], digest) if _stands(pin, digest) else None

    def _build(self, tool: str, offered: Json, pinned: Pinned | None) -> Definition:
        config = self._parts.config
        declared = config.settings.tools[tool]
        schemas = [config.schemas[tool]] if tool in config.schemas else []
        described = [declared.model_dump(mode="json", exclude_defaults=True, exclude={"run": {"headers"}})]
        if declared.run.mcp:
            schemas.append(ArgumentSchema(offered["inputSchema"]))
            upstream = config.settings.upstreams[declared.run.mcp]
            described += [without_meta(offered), {"command": upstream.command, "url": upstream.url}]
        fingerprint = self._parts.keyring.fingerprint("definition", json.dumps(described, sort_keys=True))
        return Definition(fingerprint, tuple(schemas), offered, pinned)


async def still_pinned(connection: Connection, tool: str, definition: Definition) -> Definition | Verdict:
    """For a turn that has the lock: the tool may have been suspended while it waited for that."""
    if pinned := definition.pinned:
        pin = await pins.get(connection, pinned.upstream, pinned.name)
        return definition if _stands(pin, pinned.digest) else _suspended(tool)
    return definition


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
