"""MCP over stdio, relayed to a server's `/mcp`.

Each line goes on as it came, byte for byte, so the gate's strict parsing sees what the client wrote.
"""

import asyncio
import json
import random
import sys
import threading
from collections.abc import Mapping
from contextlib import aclosing, suppress

import httpx2
from mcp.shared import inbound
from mcp_types import INTERNAL_ERROR, INVALID_REQUEST, PROTOCOL_VERSION_META_KEY

from sentinel_gate.doors.mcp.names import SESSION_HEADER
from sentinel_gate.host.http import LOOPBACK_DIRECT
from sentinel_gate.kernel.canonical import Json

# Far above any server's limit, which is what a client should meet first.
_LONGEST_LINE = 128_000_000
_CONNECT_SECONDS = 10
_TRIES_WHILE_BUSY = 4
_LONGEST_RETRY_AFTER = 5


async def bridge(url: str, headers: Mapping[str, str]) -> None:
    """Until standard input ends, and what was asked before that has been answered."""
    timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
    always = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    sent = {name.encode(): value.encode() for name, value in {**headers, **always}.items()}
    lines: asyncio.Queue[bytes | None] = asyncio.Queue(1)
    # A daemon thread: one that blocks on standard input must not keep the process from ending.
    threading.Thread(target=_read, args=(asyncio.get_running_loop(), lines), daemon=True).start()
    async with (
        httpx2.AsyncClient(headers=sent, timeout=timeout, mounts=LOOPBACK_DIRECT) as http,
        asyncio.TaskGroup() as tasks,
    ):
        relay = _Relay(http, url, tasks)
        while (line := await lines.get()) != b"":
            if line is None:
                _fail(None, INVALID_REQUEST, f"a message is longer than {_LONGEST_LINE:,} bytes")
            elif line.strip():
                relay.take(line)


def _read(loop: asyncio.AbstractEventLoop, lines: asyncio.Queue[bytes | None]) -> None:
    """Gives None for a line that is too long, and an empty one at the end."""
    source = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115 (sys.stdin's lock would block exit)
    while True:
        line = rest = source.readline(_LONGEST_LINE)
        while len(rest) == _LONGEST_LINE:
            rest = source.readline(_LONGEST_LINE)
        asyncio.run_coroutine_threadsafe(lines.put(line if line is rest else None), loop).result()
        if not line:
            return


class _Relay:
    def __init__(self, http: httpx2.AsyncClient, url: str, tasks: asyncio.TaskGroup) -> None:
        self._http = http
        self._url = url
        self._tasks = tasks
        self._negotiated: str | None = None
        self._open: dict[str, asyncio.Task[None]] = {}

    def take(self, line: bytes) -> None:
        message = _object(line)
        if message.get("method") == "notifications/cancelled":
            # Over HTTP, hanging up is how a request is cancelled. A call that was dispatched still runs to its end.
            if task := self._open.get(json.dumps(_member(message, "params").get("requestId"))):
                task.cancel()
            return
        key = json.dumps(message.get("id"))
        self._open[key] = self._tasks.create_task(self._forward(line, message))
        self._open[key].add_done_callback(lambda _: self._open.pop(key, None))

    async def _forward(self, line: bytes, message: dict[str, Json]) -> None:
        id, answered = message.get("id"), False
        problem = "the gate's answer was cut off; if this was a call, it is not known whether it ran"
        try:
            async with aclosing(await self._send(line, self._routing(message))) as reply:
                if session := reply.headers.get(SESSION_HEADER):
                    self._http.headers[SESSION_HEADER] = session
                if reply.headers.get("content-type", "").startswith("text/event-stream"):
                    async for event in httpx2.EventSource(reply, max_event_size=_LONGEST_LINE):
                        answered |= self._pass_on(message, _object(event.data))
                else:
                    body = _object(await reply.aread())
                    answered = self._pass_on(message, body)
                    problem = f"the gate answered {reply.status_code}: {body.get('detail', reply.reason_phrase)}"
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            problem = "no Sentinel server answers at SENTINEL_URL, so nothing was run"
        except httpx2.HTTPError:
            pass
        if not answered and id is not None and "method" in message:
            _fail(id, INTERNAL_ERROR, problem)

    async def _send(self, line: bytes, headers: dict[str, str]) -> httpx2.Response:
        """A 429 means that nothing was run, and a client on stdio has no way to see Retry-After."""
        request = self._http.build_request("POST", self._url, content=line, headers=headers)
        for _ in range(_TRIES_WHILE_BUSY - 1):
            reply = await self._http.send(request, stream=True)
            if reply.status_code != httpx2.codes.TOO_MANY_REQUESTS:
                return reply
            await reply.aclose()
            after = reply.headers.get("retry-after", "")
            await asyncio.sleep(
                min(int(after) if after.isdecimal() else 1, _LONGEST_RETRY_AFTER) * random.uniform(1, 1.5)
            )
        return await self._http.send(request, stream=True)

    def _routing(self, message: dict[str, Json]) -> dict[str, str]:
        """The headers that stdio has no place for."""
        method, params = message.get("method"), _member(message, "params")
        stated = _member(params, "_meta").get(PROTOCOL_VERSION_META_KEY)
        if not isinstance(stated, str) or not isinstance(method, str):
            fresh = self._negotiated is None or method == "initialize"
            return {} if fresh else {inbound.MCP_PROTOCOL_VERSION_HEADER: str(self._negotiated)}
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: stated, inbound.MCP_METHOD_HEADER: method}
        if isinstance(name := params.get(inbound.NAME_BEARING_METHODS.get(method, "")), str):
            headers[inbound.MCP_NAME_HEADER] = name
        return {
            header: inbound.encode_header_value(value.encode(errors="replace").decode())
            for header, value in headers.items()
        }

    def _pass_on(self, request: dict[str, Json], message: dict[str, Json]) -> bool:
        """Whether it was the answer."""
        if "jsonrpc" not in message:
            return False
        if request.get("method") == "initialize":
            self._negotiated = _member(message, "result").get("protocolVersion")
        is_answer = "method" not in message
        _write(message | {"id": request.get("id")} if is_answer else message)
        return is_answer


def _object(text: bytes | str) -> dict[str, Json]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def _member(message: dict[str, Json], name: str) -> dict[str, Json]:
    return value if isinstance(value := message.get(name), dict) else {}


def _fail(id: Json, code: int, message: str) -> None:
    _write({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})


def _write(message: Json) -> None:
    print(json.dumps(message), flush=True)
