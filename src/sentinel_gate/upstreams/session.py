"""One connected session with an MCP server, through the official SDK's client.

The gate is strict about what a model asks for, and tolerant of how a server speaks: it finds the protocol revision and
the transport that the server knows, and reads listings and results that the SDK's validation would refuse whole.
"""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import anyio
import httpx2
import mcp_types as types
from mcp import Client
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.shared.inbound import X_MCP_HEADER_KEY
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json

from sentinel_gate import __version__
from sentinel_gate.config.tools import Upstream
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.results import is_only_text
from sentinel_gate.upstreams.errors import Refused, Unanswered, Unreachable
from sentinel_gate.upstreams.link import MOST_PAGES, Progress
from sentinel_gate.upstreams.remote import RequestFailed, open_url
from sentinel_gate.upstreams.stdio import open_process
from sentinel_gate.upstreams.tasks import accept_tasks, result_of, task_in

log = logging.getLogger(__name__)

_CLIENT = types.Implementation(name="sentinel", version=__version__)
_AS_SENT = "sentinel/as-sent"
_BLOCK: TypeAdapter[types.ContentBlock] = TypeAdapter(types.ContentBlock)
_LISTEN_AGAIN_SECONDS = 10

# How to open a session: by `server/discover`, by the older `initialize`, or by `initialize` over the older transport.
Opening = Literal["discover", "initialize", "sse"]


@dataclass
class Endpoint:
    """What a session is opened from."""

    name: str
    upstream: Upstream
    folder: Path
    max_bytes: int
    auth: httpx2.Auth | None = None
    # Whether to keep a stream open on which a 2026-07-28 server announces that its tools have changed.
    subscribes: bool = False
    # What worked last time is tried first.
    opening: Opening = "discover"


@asynccontextmanager
async def connect(
    endpoint: Endpoint, on_change: Callable[[], None], auth: httpx2.Auth | None = None
) -> AsyncIterator["Session"]:
    """Opens a session. `on_change` is called when the server announces that its tools have changed.

    The SDK falls back to `initialize` when a server answers `server/discover` with an error. Some servers exit instead,
    and some know only the older transport, so each of those gets a try on a new connection.
    `auth` is one end user's, and takes the place of the endpoint's.
    """
    openings: list[Opening] = ["discover", "initialize"]
    if endpoint.upstream.url:
        openings.append("sse")
    failures: list[Exception] = []
    for opening in sorted(openings, key=lambda opening: opening != endpoint.opening):
        async with AsyncExitStack() as stack:
            try:
                session = await stack.enter_async_context(_open(endpoint, opening, on_change, auth or endpoint.auth))
            except Exception as error:
                failures.append(_innermost(error))
                # Nothing else helps with a missing program or a host that is down. A proxy may refuse only `discover`.
                hopeless = isinstance(failures[-1], OSError | Unreachable)
                if hopeless and not (opening == "discover" and isinstance(failures[-1], Refused)):
                    raise failures[-1] from None
                continue
            endpoint.opening = opening
            yield session
            return
    raise failures[0]


@asynccontextmanager
async def _open(
    endpoint: Endpoint, opening: Opening, on_change: Callable[[], None], auth: httpx2.Auth | None
) -> AsyncIterator["Session"]:
    async def on_message(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            on_change()

    async def list_roots(*_: object, **__: object) -> types.ListRootsResult:
        return types.ListRootsResult.model_validate({"roots": roots})

    upstream, ended = endpoint.upstream, asyncio.Event()
    roots = [{"uri": root if "://" in root else _file_uri(endpoint.folder, root)} for root in upstream.roots]
    transport = (
        open_process(endpoint.name, upstream, endpoint.folder)
        if upstream.command
        else open_url(upstream, auth, endpoint.max_bytes, sse=opening == "sse")
    )
    client = Client(
        _watched(transport, ended),
        mode="auto" if opening == "discover" else "legacy",
        client_info=_CLIENT,
        message_handler=on_message,
        list_roots_callback=list_roots if roots else None,
        middleware=[_keep_as_sent, _own_errors, accept_tasks],
        # A cached listing would hide a changed definition.
        cache=None,
    )
    async with client, anyio.create_task_group() as tasks:
        tools = client.server_capabilities.tools
        if endpoint.subscribes and tools and tools.list_changed and client.protocol_version in MODERN_PROTOCOL_VERSIONS:
            tasks.start_soon(_listen, client, on_change)
        yield Session(endpoint.name, client, ended, roots)
        tasks.cancel_scope.cancel()


def _file_uri(folder: Path, path: str) -> str:
    return (folder / Path(path).expanduser()).resolve().as_uri()


class Session:
    """Its methods raise `Unreachable`, `Unanswered`, or the SDK's `MCPError` for an error that the server sent."""

    def __init__(self, name: str, client: Client, ended: asyncio.Event, roots: list[Json]) -> None:
        self.client = client
        self._roots = roots
        # Set when the server has gone. Setting it closes the session.
        self.ended = ended
        self._name = name
        self._listed = b""
        self._tools: dict[str, Json] = {}

    async def list_tools(self) -> dict[str, Json]:
        """The definitions by name. While they do not change they are the same objects, by which callers know them."""
        offered: list[Json] = []
        cursor = None
        for _ in range(MOST_PAGES if self.client.server_capabilities.tools else 0):
            page = _as_sent(await self.client.list_tools(cursor=cursor))
            if not isinstance(page.get("tools"), list):
                raise Unanswered("its answer holds no list of tools")
            offered += page["tools"]
            if not (cursor := page.get("nextCursor")):
                break
        if cursor:
            raise Unanswered(f"its list of tools has more than {MOST_PAGES} pages")
        if (listed := to_json(offered)) != self._listed:
            definitions = [as_listed(tool) for tool in offered]
            self._listed, self._tools = listed, {tool["name"]: tool for tool in definitions if tool}
            if nameless := definitions.count(None):
                log.warning("upstream '%s' lists %d tools that have no name, which are left out", self._name, nameless)
        return self._tools

    async def call_tool(self, name: str, arguments: Json, progress: Progress | None, meta: Json = None) -> Json:
        """Sends the call once. Gives a valid `CallToolResult`, or None if the tool asks for further input."""
        params = {"name": name, "arguments": arguments, **({"_meta": meta} if meta else {})}
        needs_task = self._tools.get(name, {}).get("execution", {}).get("taskSupport") == "required"
        if needs_task and self.client.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            params["task"] = {}
        answer = await self._send_call(params, progress)
        if continuation := self._with_roots(answer):
            answer = await self._send_call(params | continuation, progress)
        if task := task_in(answer):
            answer = await result_of(self.client, task, self.ended)
        return None if answer.get("resultType") == "input_required" else _as_result(answer)

    async def _send_call(self, params: dict[str, Json], progress: Progress | None) -> dict[str, Json]:
        request = types.CallToolRequest(params=types.CallToolRequestParams.model_validate(params, by_name=False))
        # Not the client's `call_tool`, which sends a call again after some errors.
        return _as_sent(await self.client.session.send_request(request, types.Result, progress_callback=progress))

    def _with_roots(self, answer: dict[str, Json]) -> dict[str, Json] | None:
        """Since 2026-07-28, a server asks for the roots in its answer, and goes on when the call brings them."""
        asked = answer.get("inputRequests") if answer.get("resultType") == "input_required" else None
        if not (self._roots and asked and isinstance(asked, dict)):
            return None
        if any(not isinstance(one, dict) or one.get("method") != "roots/list" for one in asked.values()):
            return None
        responses = {key: {"roots": self._roots} for key in asked}
        return {"inputResponses": responses, "requestState": answer.get("requestState")}


def as_listed(tool: Json) -> Json:
    """A tool's definition as the gate pins and shows it, or None if it has no name.

    A member that is not what the protocol says is left out, and a tool without a schema takes any object.
    """
    if not isinstance(tool, dict) or not isinstance(tool.get("name"), str):
        return None
    try:
        return _dumped(types.Tool.model_validate(tool, by_name=False))
    except ValidationError as error:
        wrong = {problem["loc"][0] for problem in error.errors()}
        kept = {"inputSchema": {"type": "object"}} | {key: value for key, value in tool.items() if key not in wrong}
        return _dumped(types.Tool.model_validate(kept, by_name=False))


def _as_result(answer: dict[str, Json]) -> dict[str, Json]:
    """An answer that arrived is an outcome, whatever its form. What is not a content block becomes text."""
    content = answer.get("content")
    if not is_only_text(content):
        blocks = content if isinstance(content, list) else [] if content is None else [content]
        content = [_as_block(block) for block in blocks]
    failed = answer.get("isError") not in (None, False, "false")
    return {"content": content, "structuredContent": answer.get("structuredContent"), "isError": failed}


def _as_block(block: Json) -> Json:
    try:
        return _dumped(_BLOCK.validate_python(block, by_name=False))
    except ValidationError:
        return {"type": "text", "text": block if isinstance(block, str) else json.dumps(block, ensure_ascii=False)}


def _dumped(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


async def _own_errors(message: Any, call_next: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
    """Middleware that gives a failed listing or call the gate's own exceptions, which say whether anything ran."""
    try:
        return await call_next(message)
    except RequestFailed as failed:
        if message.method.startswith("tools/") or isinstance(failed.error, Unreachable):
            raise failed.error from None
        raise ConnectionClosedError(types.CONNECTION_CLOSED, str(failed.error)) from None
    except ConnectionClosedError:
        if message.method.startswith("tools/"):
            raise Unanswered("the connection to the MCP server closed") from None
        raise


async def _keep_as_sent(message: Any, call_next: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
    """Middleware that takes listings and results past the SDK's validation, inside an empty one that is valid.

    The SDK still sees each tool whose arguments it must copy into HTTP headers.
    """
    answer = await call_next(message)
    empty = {"resultType": "complete", "_meta": {_AS_SENT: answer}}
    if message.method == "tools/call":
        return empty | {"content": []}
    if message.method != "tools/list":
        return answer
    tools = answer.get("tools") if message.context.protocol_version in MODERN_PROTOCOL_VERSIONS else None
    marked = (tool for tool in tools if X_MCP_HEADER_KEY.encode() in to_json(tool)) if isinstance(tools, list) else ()
    mirrored = [
        {"name": tool["name"], "inputSchema": {"type": "object", "properties": tool["inputSchema"].get("properties")}}
        for tool in map(as_listed, marked)
        if tool
    ]
    return empty | {
        "tools": mirrored,
        "nextCursor": answer.get("nextCursor") or None,
        "ttlMs": 0,
        "cacheScope": "private",
    }


def _as_sent(result: types.Result) -> dict[str, Json]:
    assert result.meta is not None
    return result.meta[_AS_SENT]  # type: ignore[no-any-return]


def _innermost(error: Exception) -> Exception:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError):
        return Unanswered("it closed the connection")
    return error.error if isinstance(error, RequestFailed) else error


async def _listen(client: Client, on_change: Callable[[], None]) -> None:
    """Since 2026-07-28, a server announces changes only to a client that subscribes."""
    while True:
        with suppress(MCPError, Unreachable, SubscriptionLost):
            async with client.listen(tools_list_changed=True) as changes:
                try:
                    async for _ in changes:
                        on_change()
                finally:
                    # A change could now pass unannounced, and the server may be restarting.
                    on_change()
        await anyio.sleep(_LISTEN_AGAIN_SECONDS)


@asynccontextmanager
async def _watched(transport: AbstractAsyncContextManager[Any], ended: asyncio.Event) -> AsyncIterator[Any]:
    async with transport as (reading, writing):
        yield _WatchedStream(reading, ended), writing


class _WatchedStream:
    """The SDK's incoming stream. It reports its own end, so that no call is sent to a server that has exited."""

    def __init__(self, stream: Any, ended: asyncio.Event) -> None:
        self._stream = stream
        self._ended = ended

    def __aiter__(self) -> Any:
        return aiter(self._stream)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._ended.set()
        await self._stream.aclose()
