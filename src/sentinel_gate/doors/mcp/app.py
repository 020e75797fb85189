"""`/mcp`: Streamable HTTP, for every protocol revision that the official SDK speaks. It keeps no sessions."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar

from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sentinel_gate import __version__
from sentinel_gate.doors.asgi import again, read_body, record_refusal, require_role
from sentinel_gate.doors.http.problems import problem
from sentinel_gate.doors.mcp import elicitation, resources, tools
from sentinel_gate.doors.mcp.callers import LINKS, MESSAGE, Caller, Context
from sentinel_gate.doors.mcp.names import SERVER_NAME
from sentinel_gate.enforce.capacity import Busy
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.canonical import Json, NotStrict, parse
from sentinel_gate.refusals import NotFound, Refusal, Unavailable
from sentinel_gate.store.keys import KeyRole
from sentinel_gate.upstreams.links import Links

Params = TypeVar("Params")
Reply = TypeVar("Reply")

# An error reply is short; a longer reply is not worth parsing to find out.
_LONGEST_ERROR = 4096
# Set in the scope of a request that is to get a 429, which a handler has no other way to say.
_BUSY = "sentinel.busy"


def _in_mcp_terms(
    handler: Callable[[Context, Params], Awaitable[Reply]],
) -> Callable[[Context, Params], Awaitable[Reply]]:
    async def translated(context: Context, params: Params) -> Reply:
        try:
            return await handler(context, params)
        except Busy as busy:
            Caller.of(context).request.scope[_BUSY] = True
            raise MCPError(INTERNAL_ERROR, str(busy)) from None
        except Refusal as refusal:
            raise MCPError(INVALID_PARAMS, str(refusal)) from None
        except Unavailable as error:
            raise MCPError(INTERNAL_ERROR, f"{error}, so the request was refused") from None

    return translated


def _server() -> Server[Any]:
    return Server(
        SERVER_NAME,
        version=__version__,
        # Headers that mirror arguments are for routers on the way; the gate reads the arguments themselves.
        get_tool_input_schema=lambda _: None,
        on_list_tools=_in_mcp_terms(tools.list_tools),
        on_call_tool=_in_mcp_terms(tools.call_tool),
        on_list_resources=_in_mcp_terms(resources.list_resources),
        on_list_resource_templates=_in_mcp_terms(resources.list_resource_templates),
        on_read_resource=_in_mcp_terms(resources.read_resource),
        on_list_prompts=_in_mcp_terms(resources.list_prompts),
        on_get_prompt=_in_mcp_terms(resources.get_prompt),
    )


@asynccontextmanager
async def open_gateway(gate: Gate, links: Links) -> AsyncIterator[ASGIApp]:
    limits = gate.config.settings.limits
    manager = partial(StreamableHTTPSessionManager, _server(), stateless=True, max_request_body_size=limits.max_bytes)
    plain, streaming = manager(json_response=True), manager(json_response=False)

    async def gateway(scope: Scope, receive: Receive, send: Send) -> None:
        request, body = Request(scope, receive), b""
        try:
            if scope["path"].rstrip("/") != "/mcp":
                raise NotFound("the MCP gateway is at /mcp")
            require_role(request, KeyRole.AGENT)
            if request.method != "POST":
                await plain.handle_request(scope, receive, send)
                return
            body = await read_body(request)
            message = await compute(len(body), partial(parse, body, max_depth=limits.max_depth))
        except (Refusal, NotStrict) as error:
            status, code = (error.status, INVALID_REQUEST) if isinstance(error, Refusal) else (400, PARSE_ERROR)
            await record_refusal(request, status, str(error))
            id = await compute(len(body), partial(_request_id, body))
            await JSONResponse(_error(id, code, str(error)), status)(scope, receive, send)
            return
        scope[MESSAGE], scope[LINKS] = message, links
        if elicitation.is_answer(message):
            await elicitation.take_answer(Caller(request))
        send = elicitation.prepare(Caller(request), _recording_errors(request, send))
        # A stream costs more than a plain reply, so there is one only for progress, or to ask the user.
        chosen = streaming if _wants_progress(message) or isinstance(send, elicitation.Stream) else plain
        await chosen.handle_request(scope, again(body, receive), send)

    async with plain.run(), streaming.run():
        yield gateway


def refusal(status: int, cause: str, headers: Mapping[str, str] | None) -> Response:
    """The server's own refusal. Clients show the cause of a 429 only as a JSON-RPC error, although it has no id."""
    if status == Busy.status:
        return JSONResponse(_error(None, INTERNAL_ERROR, cause), status, headers)
    return problem(status, cause, headers)


def _error(id: str | int | None, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


def _wants_progress(message: Json) -> bool:
    for member in ("params", "_meta", "progressToken"):
        message = message.get(member) if isinstance(message, dict) else None
    return message is not None


def _request_id(body: bytes) -> str | int | None:
    """So that a client can tell which request was refused, and does not wait for it."""
    try:
        id = json.loads(body)["id"]
    except (ValueError, RecursionError, KeyError, TypeError):
        return None
    return id if isinstance(id, int) or (isinstance(id, str) and id.isprintable()) else None


def _recording_errors(request: Request, send: Send) -> Send:
    """The SDK turns some requests away by itself, and those must leave a record too."""
    status = 200

    async def recording(message: Message) -> None:
        nonlocal status
        if message["type"] == "http.response.start":
            status = message["status"] = Busy.status if _BUSY in request.scope else message["status"]
        elif status >= 400 or _is_error(message.get("body", b"")):
            # Not the reply's own words: the SDK's may quote the request.
            method = request.scope[MESSAGE].get("method") if isinstance(request.scope[MESSAGE], dict) else None
            await record_refusal(request, status, f"an MCP error was the answer to {json.dumps(method)}")
            status = 200
        await send(message)

    return recording


def _is_error(body: bytes) -> bool:
    if len(body) > _LONGEST_ERROR or b'"error"' not in body:
        return False
    try:
        return "error" in json.loads(body[body.index(b"{") :])
    except ValueError:
        return False
