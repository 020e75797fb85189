"""Resources and prompts: they pass through whole, and enter the conversation as untrusted content."""

import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from pydantic import BaseModel

from sentinel_gate.config.settings import ALL_TOOLS
from sentinel_gate.doors.mcp.callers import Caller, Context
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Message, Provenance
from sentinel_gate.kernel.results import block_texts, is_opaque
from sentinel_gate.refusals import NotFound, Refusal, TooLarge
from sentinel_gate.store.audit import Record
from sentinel_gate.upstreams.errors import SignInRequired
from sentinel_gate.upstreams.link import Unreachable, all_pages

_LISTING_SECONDS = 3
_READING_SECONDS = 30


@dataclass(frozen=True)
class _Listing:
    capability: str
    method: str
    member: str


_RESOURCES = _Listing("resources", "list_resources", "resources")
_TEMPLATES = _Listing("resources", "list_resource_templates", "resource_templates")
_PROMPTS = _Listing("prompts", "list_prompts", "prompts")


async def list_resources(context: Context, _: object) -> types.ListResourcesResult:
    items = await _shown(Caller.of(context), _RESOURCES)
    return types.ListResourcesResult.model_validate({"resources": items})


async def list_resource_templates(context: Context, _: object) -> types.ListResourceTemplatesResult:
    items = await _shown(Caller.of(context), _TEMPLATES)
    return types.ListResourceTemplatesResult.model_validate({"resourceTemplates": items})


async def list_prompts(context: Context, _: object) -> types.ListPromptsResult:
    return types.ListPromptsResult.model_validate({"prompts": await _shown(Caller.of(context), _PROMPTS)})


async def read_resource(context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
    caller = Caller.of(context)
    conversation = await caller.conversation()
    upstreams = await _readable(caller)
    if len(upstreams) > 1:
        # URIs pass unchanged, so that links in results keep working. The upstream is the one that lists the nearest.
        found = await asyncio.gather(*(_listed(caller, conversation, kind) for kind in (_RESOURCES, _TEMPLATES)))
        known = [(item.get("uri") or item["uriTemplate"], upstream) for items in found for upstream, item in items]
        nearest = max(known, key=lambda pair: _likeness(pair[0], params.uri), default=None)
        upstreams = [nearest[1]] if nearest else []
    if not upstreams:
        raise NotFound("no upstream that this key may read from has resources")
    answer = await _fetch(
        caller, conversation, upstreams[0], "resource", params.uri, lambda c: c.read_resource(params.uri)
    )
    return types.ReadResourceResult.model_validate({"contents": answer["contents"]})


async def get_prompt(context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    caller = Caller.of(context)
    conversation = await caller.conversation()
    found = _prompt_names(await _listed(caller, conversation, _PROMPTS)).get(params.name)
    if found is None:
        raise NotFound("no upstream that this key may read from has a prompt of that name")
    upstream, name = found[0], found[1]["name"]
    answer = await _fetch(
        caller, conversation, upstream, "prompt", name, lambda c: c.get_prompt(name, params.arguments)
    )
    return types.GetPromptResult.model_validate(
        {"messages": answer["messages"], "description": answer.get("description")}
    )


async def _readable(caller: Caller) -> list[str]:
    settings = caller.gate.config.settings
    agent = settings.agents.get(caller.agent)
    if agent is None:
        return []
    everything = ALL_TOOLS in agent.tools and agent.trust_user
    named = agent.resources if agent.resources is not None else settings.upstreams if everything else ()
    holds_badge = caller.gate.catalog.holds_badge
    if not await holds_badge(agent.required_badge):
        return []
    return [name for name in named if await holds_badge(settings.upstreams[name].required_badge)]


def _likeness(listed: str, uri: str) -> tuple[bool, int]:
    differing = (index for index, (one, other) in enumerate(zip(listed, uri, strict=False)) if one != other)
    return listed == uri, next(differing, min(len(listed), len(uri)))


def _prompt_names(listed: list[tuple[str, Json]]) -> dict[str, tuple[str, Json]]:
    uses = Counter(item["name"] for _, item in listed)
    return {item["name"] if uses[item["name"]] == 1 else f"{up}_{item['name']}": (up, item) for up, item in listed}


async def _shown(caller: Caller, listing: _Listing) -> list[Json]:
    conversation = await caller.conversation()
    listed = await _listed(caller, conversation, listing)
    items = [item for _, item in listed]
    if listing is _PROMPTS:
        items = [item | {"name": name} for name, (_, item) in _prompt_names(listed).items()]
    if items := _fit_to_pass(caller, items):
        text, source = "\n".join(block_texts(items)), f"a list of {listing.capability}"
        message = Message(Provenance.UNTRUSTED_CONTEXT, text, source=source)
        await caller.gate.intake.add_once(caller.agent, conversation, message)
    return items


async def _listed(caller: Caller, conversation: str, listing: _Listing) -> list[tuple[str, Json]]:
    """Every page of every upstream that answers. One that is down does not take the others with it."""

    async def from_one(upstream: str) -> list[tuple[str, Json]]:
        try:
            async with (
                asyncio.timeout(_LISTING_SECONDS),
                (await caller.link(upstream, conversation)).session() as session,
            ):
                client = session.client
                offered = getattr(client.server_capabilities, listing.capability)
                items = await all_pages(getattr(client, listing.method), listing.member) if offered else []
        except (Unreachable, MCPError, TimeoutError, ValueError):
            return []
        return [(upstream, item) for item in items]

    return [pair for pairs in await asyncio.gather(*map(from_one, await _readable(caller))) for pair in pairs]


async def _fetch(
    caller: Caller,
    conversation: str,
    upstream: str,
    kind: str,
    name: str,
    ask: Callable[[Client], Awaitable[BaseModel]],
) -> Any:
    """Recorded before it is asked for, and part of the conversation before it is given out."""
    gate, agent = caller.gate, caller.agent

    async def take(text: str, *, opaque: bool = False) -> None:
        message = Message(Provenance.UNTRUSTED_CONTEXT, text, True, opaque, f"a {kind} of the upstream '{upstream}'")
        await gate.intake.add(agent, conversation, [message])

    detail = {"upstream": upstream, "name": await gate.intake.masked(agent, conversation, name)}
    await gate.audit.record_alone(Record(f"{kind}.requested", agent, agent, conversation, detail=detail))
    try:
        async with asyncio.timeout(_READING_SECONDS), (await caller.link(upstream, conversation)).session() as session:
            answer = (await ask(session.client)).model_dump(mode="json", by_alias=True, exclude_none=True)
    except SignInRequired as error:
        raise Refusal(f"{error}. {await caller.how_to_sign_in(upstream, conversation)}") from None
    except (Unreachable, ConnectionClosedError, TimeoutError, ValueError):
        raise Refusal(f"the upstream '{upstream}' gave no usable answer; try again later") from None
    except MCPError as error:
        await take(text := gate.audit.redactor.scrub(error.message))
        raise MCPError(error.code, text) from None
    answer = _fit_to_pass(caller, answer)
    content = [answer.get("description"), answer.get("contents"), [m["content"] for m in answer.get("messages", ())]]
    await take("\n".join(block_texts(content)), opaque=is_opaque(content))
    return answer


def _fit_to_pass(caller: Caller, value: Json) -> Json:
    gate = caller.gate
    if len(json.dumps(value, ensure_ascii=False).encode()) > (limit := gate.config.settings.limits.max_bytes):
        raise TooLarge("the upstream's answer", limit)
    return gate.audit.redactor.scrub(value)
