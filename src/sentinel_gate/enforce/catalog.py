"""What each tool is right now: its declaration, and for an MCP tool the definition that its server offers.

A definition is pinned when first seen. One that differs from its pin is suspended until an admin accepts it.
"""

import asyncio
import hashlib
import json
import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

from sentinel_gate.audit.log import AuditLog
from sentinel_gate.audit.redaction import abridge
from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.preconditions import verified_tools
from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.decide import Definition, RequiredBadge
from sentinel_gate.kernel.events import User
from sentinel_gate.kernel.loose_schemas import meaning
from sentinel_gate.kernel.schemas import OfferedSchema
from sentinel_gate.kernel.verdicts import Verdict, denial
from sentinel_gate.refusals import Conflict, NotFound
from sentinel_gate.store import pins
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection, Database
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.pins import Pin, Pinned
from sentinel_gate.store.registry.standing import standing
from sentinel_gate.upstreams.errors import SignInRequired
from sentinel_gate.upstreams.link import Link, Unreachable
from sentinel_gate.upstreams.links import Links

log = logging.getLogger(__name__)

UNAVAILABLE = "upstream-unavailable"
SIGN_IN_REQUIRED = "sign-in-required"
_MOST_REPORTED = 10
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
    # The server's schema for the arguments, in a form that any client's validator takes.
    input_schema: Json = None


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
        self._reported: set[tuple[str, frozenset[str]]] = set()

    async def define(
        self, tool: str, conversation: str, agent: str, user: User | None, *, reread: bool, new_listing: bool
    ) -> OfferedTool | Verdict:
        """The definition of a declared tool, or the denial that any call to it gets.

        The pin of a definition that has not changed is read only with `reread`: the call's commit checks it anyway.
        """
        declared = self._config.settings.tools[tool]
        upstream = declared.run.mcp
        link = partial(self._links.to, upstream or "", conversation, agent, user)
        listing = await _listing(link, declared.timeout_seconds, new_listing) if upstream else {}
        return await self._define(tool, listing, reread=reread)

    async def survey(
        self, tools: Collection[str], seconds: float, agent: str | None = None, user: User | None = None
    ) -> dict[str, OfferedTool | Verdict]:
        """Defines several tools from new listings. Upstreams that do not answer share one wait of `seconds`."""
        runs = {tool: self._config.settings.tools[tool].run for tool in tools}
        upstreams = {run.mcp for run in runs.values() if run.mcp}
        links = (partial(self._links.to, upstream, None, agent, user) for upstream in upstreams)
        listed = await asyncio.gather(*(_listing(link, seconds, True) for link in links))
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
        pin = pinned = verified = None
        if run.mcp:
            as_verified, verified = await self._compare_with_verified(tool, run.mcp, offered)
            if not as_verified or (pin := await self._matching_pin(tool, run.mcp, offered)) is None:
                self._good.pop(tool, None)
                return _suspended(tool) if as_verified else denial("tool-suspended", _NOT_VERIFIED)
            pinned = Pinned(pin.upstream, pin.name, pin.digest)
        try:
            is_known = good and good.pinned == pinned and good.offered == offered
            definition = good if good and is_known else self._build(tool, offered, pin)
        except ValueError:
            return denial("tool-schema", "The server's schema for this tool refers to another document.")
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
            if not _is_same(_as_listed(found.tools.get(offered["name"])), offered):
                return False, verified
            text, digest = self._pin_of(offered, await pins.get(connection, upstream, offered["name"]))
            record = Record("tool.accepted", tool=tool, detail={"digest": digest, "registry": entry})
            async with connection.transaction():
                if await pins.adopt(connection, upstream, offered["name"], digest, text, f"registry:{entry}"):
                    await self._audit.record(connection, record)
        return True, verified

    def _pin_of(self, offered: Json, pin: Pin | None) -> tuple[str, str]:
        """Its text and digest. One that means the same as a definition that `pin` holds gets those of that one."""
        definition = self._audit.redactor.scrub(without_meta(offered))
        text = json.dumps(definition, sort_keys=True)
        for known in (pin.definition, pin.offered_definition) if pin else ():
            if known and (known == text or _is_same(json.loads(known), definition)):
                text = known
                break
        return text, hashlib.sha256(text.encode()).hexdigest()

    async def _matching_pin(self, tool: str, upstream: str, offered: Json) -> Pin | None:
        async with self._database.connection() as connection:
            name = offered["name"]
            if (pin := await pins.get(connection, upstream, name)) is None:
                text, digest = self._pin_of(offered, None)
                async with connection.transaction():
                    if await pins.insert(connection, upstream, name, digest, text):
                        detail = {"upstream": upstream, "digest": digest}
                        await self._audit.record(connection, Record("tool.pinned", tool=tool, detail=detail))
                # Another server may have pinned it first.
                pin = await pins.get(connection, upstream, name)
            text, digest = self._pin_of(offered, pin)
            if pin and (pin.offered_digest or pin.digest) != digest:
                async with connection.transaction():
                    if await pins.note_offer(connection, upstream, name, digest, text):
                        detail = {"upstream": upstream, "digest": digest, "definition": abridge(json.loads(text))}
                        await self._audit.record(connection, Record("tool.suspended", tool=tool, detail=detail))
                        log.warning(
                            "the definition of '%s' changed, so it is suspended: sentinel tools show '%s'", tool, tool
                        )
                    pin = await pins.get(connection, upstream, name)
        return pin if _stands(pin, digest) else None

    def _build(self, tool: str, offered: Json, pin: Pin | None) -> OfferedTool:
        config = self._config
        declared = config.settings.tools[tool]
        schemas = [config.schemas[tool]] if tool in config.schemas else []
        described = [declared.model_dump(mode="json", exclude_defaults=True, exclude={"run": {"headers"}})]
        input_schema = None
        if pin:
            schemas.append(schema := OfferedSchema(offered["inputSchema"]))
            input_schema = schema.valid_form
            self._report_ignored(tool, schema.ignored)
            upstream = config.settings.upstreams[pin.upstream]
            # As pinned, so that approvals and grants outlast a listing that only has another order.
            described += [json.loads(pin.definition), {"command": upstream.started_by, "url": upstream.url}]
        fingerprint = self._keyring.fingerprint("definition", json.dumps(described, sort_keys=True))
        return OfferedTool(fingerprint, tuple(schemas), offered, input_schema=input_schema)

    def _report_ignored(self, tool: str, ignored: tuple[str, ...]) -> None:
        if ignored and (tool, frozenset(ignored)) not in self._reported:
            self._reported.add((tool, frozenset(ignored)))
            places = ", ".join(ascii(place[:200]) for place in ignored[:_MOST_REPORTED])
            more = f" and {len(ignored) - _MOST_REPORTED} more" * (len(ignored) > _MOST_REPORTED)
            log.warning("the server's schema for '%s' is partly invalid. Not enforced: %s%s", tool, places, more)


async def _listing(link: Callable[[], Link], seconds: float, fresh: bool) -> dict[str, Json] | Verdict:
    try:
        return await link().tools(seconds, fresh=fresh)
    except SignInRequired as error:
        return denial(SIGN_IN_REQUIRED, f"Not run: {error}.")
    except Unreachable as error:
        return denial(UNAVAILABLE, f"Not run: {error}. Try again later.")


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
    from sentinel_gate.upstreams.session import as_listed

    return as_listed(verified)


def _is_same(one: Json, other: Json) -> bool:
    """Whether two definitions differ at most in what has no meaning, such as the order of `required`."""

    def form(tool: Json) -> str:
        schemas = {key: meaning(tool.get(key)) for key in ("inputSchema", "outputSchema")}
        # As text, in which 1 and true differ.
        return json.dumps(without_meta(tool) | schemas, sort_keys=True)

    return one is not None and form(one) == form(other)


def without_meta(offered: Json) -> Json:
    """`_meta` is for programs, never reaches a model through the gate, and may change on every listing."""
    return {key: value for key, value in offered.items() if key != "_meta"}
