"""A plain `tools/call` that can be decided from memory, without the SDK's server around it.

The SDK's own functions check the request and shape the reply. Whatever is unusual is left to its server.
"""

from functools import lru_cache

from mcp.shared.exceptions import MCPError
from mcp.shared.inbound import (
    ERROR_CODE_HTTP_STATUS,
    InboundModernRoute,
    classify_inbound_request,
    find_duplicated_routing_header,
)
from mcp_types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    INVALID_REQUEST,
    PARSE_ERROR,
    SERVER_INFO_META_KEY,
)
from mcp_types.methods import serialize_server_result, validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic_core import from_json, to_json
from starlette.requests import Request
from starlette.responses import Response

from sentinel_gate import __version__
from sentinel_gate.doors.asgi import gate_of, record_refusal
from sentinel_gate.doors.mcp import replies
from sentinel_gate.doors.mcp.callers import MESSAGE, Caller
from sentinel_gate.doors.mcp.names import SERVER_NAME, WAIT_TOOL
from sentinel_gate.doors.mcp.tools import request_from_memory
from sentinel_gate.enforce.capacity import Busy
from sentinel_gate.enforce.turns import NeedsLock
from sentinel_gate.kernel.canonical import Json, NotStrict, parse
from sentinel_gate.kernel.results import is_only_text
from sentinel_gate.refusals import Refusal
from sentinel_gate.store.database import Unavailable

_METHOD = "tools/call"
_MEMBERS = {"jsonrpc", "id", "method", "params"}
_PARAMS = {"name", "arguments", "_meta"}
_JSON = "application/json"
_LONGEST_META = 4096
# From a handler, these go with a 200.
_GENERIC_ERRORS = (PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS)


async def call_tool(request: Request, body: bytes) -> Response | None:
    """None if nothing was done: the SDK's server then takes the request, and words any refusal."""
    caller = Caller(request)
    gate, version = caller.gate, caller.version
    try:
        message = request.scope[MESSAGE] = parse(body, max_depth=gate.parts.config.settings.limits.max_depth)
        call = await request_from_memory(caller) if _is_plain(request, message, version) else None
    except (NotStrict, Refusal, Unavailable):
        return None
    if call is None:
        return None
    try:
        result = replies.of_outcome(await gate.enforcement.call_unshielded(call), caller)
    except (NeedsLock, Busy):
        return None
    except Unavailable as error:
        return await _error(request, version, INTERNAL_ERROR, f"{error}, so the request was refused")
    except MCPError as error:
        return await _error(request, version, error.code, error.message)
    return _reply(request, 200, {"result": _shaped(result, version)})


def _is_plain(request: Request, message: Json, version: str) -> bool:
    if not (isinstance(message, dict) and message.keys() == _MEMBERS and type(message["id"]) in (int, str)):
        return False
    params, headers = message["params"], request.headers
    if (message["jsonrpc"], message["method"]) != ("2.0", _METHOD) or not isinstance(params, dict):
        return False
    accepted = headers.get("accept", "").replace(" ", "").split(",")
    if headers.get("content-type") != _JSON or _JSON not in accepted or find_duplicated_routing_header(headers.items()):
        return False
    if version not in HANDSHAKE_PROTOCOL_VERSIONS and not isinstance(
        classify_inbound_request(message, headers=headers), InboundModernRoute
    ):
        return False
    if not (isinstance(params.get("name"), str) and isinstance(params.get("arguments", {}), dict)):
        return False
    if len(envelope := to_json(params.get("_meta"))) > _LONGEST_META or not _is_valid_meta(version, envelope):
        return False
    meta = params.get("_meta") or {}
    # It is the SDK's server that reports progress, and that joins the trace which a message names.
    if "progressToken" in meta or ("traceparent" in meta and gate_of(request).parts.observer.trace_headers()):
        return False
    return params.keys() <= _PARAMS and params["name"] != WAIT_TOOL


@lru_cache(256)
def _is_valid_meta(version: str, meta: bytes) -> bool:
    """A client sends the same with every call."""
    try:
        validate_client_request(_METHOD, version, {"name": "", "_meta": from_json(meta)})
    except (KeyError, ValueError):
        return False
    return True


def _shaped(result: dict[str, Json], version: str) -> Json:
    if not (is_only_text(result["content"]) and isinstance(result.get("structuredContent", {}), dict)):
        result = serialize_server_result(_METHOD, version, result)
    if version in HANDSHAKE_PROTOCOL_VERSIONS:
        result.pop("resultType", None)
    else:
        result["_meta"][SERVER_INFO_META_KEY] = {"name": SERVER_NAME, "version": __version__}
    return result


async def _error(request: Request, version: str, code: int, message: str) -> Response:
    plain = version in HANDSHAKE_PROTOCOL_VERSIONS or code in _GENERIC_ERRORS
    status = 200 if plain else ERROR_CODE_HTTP_STATUS.get(code, 200)
    await record_refusal(request, status, f'an MCP error was the answer to "{_METHOD}"')
    return _reply(request, status, {"error": {"code": code, "message": message}})


def _reply(request: Request, status: int, answer: dict[str, Json]) -> Response:
    reply = {"jsonrpc": "2.0", "id": request.scope[MESSAGE]["id"], **answer}
    return Response(to_json(reply), status, media_type=_JSON)
