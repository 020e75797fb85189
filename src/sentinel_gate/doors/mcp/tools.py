"""`tools/list` and `tools/call`."""

import json
from contextlib import suppress

import anyio
from mcp_types import (
    CallToolRequestParams,
    CallToolResult,
    InputRequiredResult,
    ListToolsResult,
    PaginatedRequestParams,
    Tool,
)

from sentinel_gate.config.tools import ToolSettings
from sentinel_gate.doors.asgi import key_of
from sentinel_gate.doors.mcp import elicitation, replies
from sentinel_gate.doors.mcp.callers import Caller, Context
from sentinel_gate.doors.mcp.names import WAIT_TOOL, exposed_name
from sentinel_gate.enforce.catalog import SIGN_IN_REQUIRED, UNAVAILABLE, without_meta
from sentinel_gate.enforce.requests import CallOutcome, CallRequest
from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Message, Provenance
from sentinel_gate.kernel.loose_schemas import is_valid
from sentinel_gate.kernel.paths import is_number
from sentinel_gate.kernel.schemas import OfferedSchema
from sentinel_gate.kernel.tools import Effect
from sentinel_gate.kernel.verdicts import Status, Verdict
from sentinel_gate.refusals import NotFound
from sentinel_gate.upstreams.link import Progress

# Some clients give up on any request after 5 s.
_LISTING_SECONDS = 3
_UNACCEPTED = Message(Provenance.UNTRUSTED_CONTEXT, "", source="tool definitions that no admin has accepted")
_UNSEEN = "The user must sign in before this tool can be used. Call it to get the link."
_WAIT = Tool(
    name=WAIT_TOOL,
    description="Waits for a person to decide on a call that is waiting for approval. It runs nothing.",
    input_schema={
        "type": "object",
        "properties": {
            "approval_id": {"type": "string", "description": "From the result that said to wait."},
            "seconds": {"type": "number", "minimum": 0, "description": "How long to wait at most."},
        },
        "required": ["approval_id"],
    },
)


async def list_tools(context: Context, _: PaginatedRequestParams | None) -> ListToolsResult:
    """The list depends on the key alone: tools that come and go with taint would confuse clients that cache it."""
    caller = Caller.of(context)
    gate, declared = caller.gate, _callable(caller)
    found = await gate.catalog.survey(declared, _LISTING_SECONDS, caller.agent, await caller.user())
    denied = {name: now.reasons[0].rule for name, now in found.items() if isinstance(now, Verdict)}
    down = {name for name, rule in denied.items() if rule in (UNAVAILABLE, SIGN_IN_REQUIRED)}
    pins = await gate.catalog.pins() if down else {}
    seen = {pin.upstream for pin in pins.values()}
    tools = []
    for name, now in found.items():
        if not isinstance(now, Verdict):
            definition = _described(declared[name])
            if now.offered:
                definition = without_meta(now.offered) | {"inputSchema": now.input_schema}
        elif name in down and name in pins and pins[name].offered_digest is None:
            # Still listed, as it was pinned: a client lists once, and the upstream may be back by the time it calls.
            definition = json.loads(pins[name].definition)
            try:
                definition["inputSchema"] = OfferedSchema(definition["inputSchema"]).valid_form
            except ValueError:
                continue
        elif denied[name] == SIGN_IN_REQUIRED and declared[name].run.mcp not in seen:
            # Nobody has signed in yet, so its definition is not known. A call is how the user gets the link.
            definition = _described(declared[name]) | {"description": f"{declared[name].description} {_UNSEEN}".strip()}
        else:
            continue
        tools.append(_for(caller, gate.audit.redactor.scrub(definition) | {"name": exposed_name(name)}))
    return ListToolsResult(tools=[*tools, _WAIT] if declared else [])


def _for(caller: Caller, definition: Json) -> Tool:
    """One tool that the caller's revision or validator would refuse must not cost it the whole list."""
    tool = Tool.model_validate(definition)
    tool.input_schema = tool.input_schema | {"type": "object"}
    if properties := tool.input_schema.get("properties"):
        tool.input_schema["properties"] = {name: _as_mapping(schema) for name, schema in properties.items()}
    if (output := tool.output_schema) is not None:
        is_expressible = output.get("type") == "object" or not caller.takes_only_objects
        tool.output_schema = output if is_expressible and is_valid(output) else None
    # The gate runs a task to its end itself, so to its clients every call is a plain one.
    tool.execution = None
    return tool


def _as_mapping(schema: Json) -> Json:
    return {} if schema is True else {"not": {}} if schema is False else schema


async def call_tool(context: Context, params: CallToolRequestParams) -> CallToolResult | InputRequiredResult:
    caller = Caller.of(context)
    gate, agent, arguments = caller.gate, caller.agent, caller.params.get("arguments") or {}
    if params.name == WAIT_TOOL:
        return await _wait(caller, arguments)
    conversation = await caller.conversation()
    if await _taints(caller, conversation):
        await gate.intake.taint(agent, conversation, _UNACCEPTED)
    progress = _relay(context, caller) if context.meta and "progress_token" in context.meta else None
    request = _request(caller, conversation, progress)
    outcome = await gate.enforcement.call(request)
    if outcome.status is Status.HELD and outcome.approval:
        if question := await elicitation.ask(caller, outcome.approval):
            return question
        seconds = gate.config.settings.gateway.hold_seconds
        ticket = await gate.outcomes.when_decided(agent, outcome.approval.id, seconds)
        if ticket.state in (State.APPROVED, State.REJECTED, State.USED):
            outcome = await gate.enforcement.call(request)
    reply = replies.of_outcome(outcome, caller)
    if advice := await _how_to_sign_in(caller, request, outcome):
        reply["content"] = [*reply["content"], {"type": "text", "text": advice}]
    return CallToolResult.model_validate(reply)


async def _how_to_sign_in(caller: Caller, request: CallRequest, outcome: CallOutcome) -> str:
    was_denied = any(reason.rule == SIGN_IN_REQUIRED for reason in outcome.verdict.reasons)
    if not was_denied and not (outcome.result and outcome.result.unsent):
        return ""
    upstream = caller.gate.config.settings.tools[request.tool].run.mcp
    return await caller.how_to_sign_in(upstream, request.conversation) if upstream else ""


async def _taints(caller: Caller, conversation: str) -> bool:
    """Whether the tools' definitions are the first untrusted text that the model may have read."""
    gate = caller.gate
    if gate.intake.already_tainted(caller.agent, conversation, _UNACCEPTED):
        return False
    return await gate.catalog.any_unaccepted(_callable(caller))


def _request(caller: Caller, conversation: str, progress: Progress | None) -> CallRequest:
    settings, params = caller.gate.config.settings, caller.params
    tool = params["name"]
    if tool not in settings.tools:
        tool = next((name for name in settings.tools if exposed_name(name) == tool), tool)
    return CallRequest(
        caller.agent,
        conversation,
        tool,
        params.get("arguments") or {},
        redeem_by_retry=True,
        repeat_seconds=settings.gateway.repeat_seconds,
        no_release=True,
        progress=progress,
        key=key_of(caller.request).id,
    )


def _callable(caller: Caller) -> dict[str, ToolSettings]:
    config = caller.gate.config
    given = config.rules.given.get(caller.agent, ())
    return {name: tool for name, tool in config.settings.tools.items() if name in given and not tool.run.by_client}


def _described(tool: ToolSettings) -> Json:
    """The definition of an HTTP tool, which only the operator wrote."""
    schema = tool.arguments_schema if isinstance(tool.arguments_schema, dict) else {}
    hints = {"readOnlyHint": tool.effect is Effect.READ, "destructiveHint": tool.effect is Effect.CRITICAL}
    return {"description": tool.description, "inputSchema": schema, "annotations": hints}


def _relay(context: Context, caller: Caller) -> Progress:
    async def relay(progress: float, total: float | None, message: str | None) -> None:
        # The call goes on when its client has left.
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            await context.session.report_progress(progress, total, caller.gate.audit.redactor.scrub(message))

    return relay


async def _wait(caller: Caller, arguments: dict[str, Json]) -> CallToolResult:
    longest = caller.gate.config.settings.gateway.wait_seconds
    approval, seconds = arguments.get("approval_id"), arguments.get("seconds")
    if not isinstance(approval, str) or not (seconds is None or is_number(seconds)):
        return replies.said("Give approval_id as a string, and seconds, if at all, as a number.", error=True)
    try:
        seconds = longest if seconds is None else min(seconds, longest)
        return replies.of_ticket(await caller.gate.outcomes.when_decided(caller.agent, approval, seconds))
    except NotFound:
        return replies.said("There is no such approval for this key.", error=True)
