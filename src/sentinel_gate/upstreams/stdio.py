"""An upstream that is a process of ours: a line of JSON to a message, shared between the SDK and direct requests."""

import asyncio
import itertools
import json
import logging
import os
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO, cast

import anyio
from anyio.abc import Process
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.stdio import get_default_environment
from mcp.os.posix.utilities import terminate_posix_process_tree
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.message import SessionMessage
from mcp_types import CONNECTION_CLOSED, PARSE_ERROR, jsonrpc_message_adapter
from pydantic_core import from_json, to_json

from sentinel_gate.config.tools import Upstream
from sentinel_gate.kernel.canonical import Json

log = logging.getLogger(__name__)

_LONGEST_LOG_LINE = 8000
# Far past any result that the gate would take. A longer line ends the connection, as nothing says whose answer it is.
_LONGEST_MESSAGE = 2**29
_CHUNK = 2**18
_EXIT_SECONDS = 2
_LAST_ANSWER_SECONDS = 1


class Pipes:
    def __init__(self, name: str, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._name = name
        self._in, self._out = process.stdin, process.stdout
        # The SDK's ids are numbers.
        self._ids = map("direct-{}".format, itertools.count())
        self._asked: dict[str, asyncio.Future[dict[str, Json] | None]] = {}
        self._ended = False
        self._receiving = anyio.CancelScope()

    async def request(self, version: str, method: str, params: dict[str, Json]) -> dict[str, Json] | None:
        if self._ended or self._in.is_closing():
            return None
        id = next(self._ids)
        self._asked[id] = asyncio.get_running_loop().create_future()
        try:
            self._write(to_json({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
            response = await self._asked[id]
        except asyncio.CancelledError:
            self._write(to_json({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}))
            raise
        finally:
            del self._asked[id]
        if response is None:
            raise ConnectionClosedError(code=CONNECTION_CLOSED, message="Connection closed")
        return response

    async def send_for(self, sdk: MemoryObjectReceiveStream[SessionMessage]) -> None:
        async for sent in sdk:
            self._write(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode())

    async def receive_for(self, sdk: MemoryObjectSendStream[SessionMessage], on_end: Callable[[], None]) -> None:
        """Notices the process ending between calls too, so that the next call is not sent into a dead pipe."""
        unended = bytearray()
        try:
            with self._receiving, sdk, suppress(anyio.BrokenResourceError, OSError):
                while len(unended) <= _LONGEST_MESSAGE and (chunk := await self._out.read(_CHUNK)):
                    *ends, rest = chunk.split(b"\n")
                    for end in ends:
                        line, unended = (unended + end).decode(errors="replace"), bytearray()
                        if message := self._take(line):
                            await sdk.send(message)
                    unended += rest
        finally:
            self._ended = True
            for answer in self._asked.values():
                if not answer.done():
                    answer.set_result(None)
            on_end()

    async def watch_input(self) -> None:
        """A process that has closed its input will answer nothing more, even if it stays."""
        with suppress(OSError):
            await asyncio.shield(self._in.wait_closed())
        await asyncio.sleep(_LAST_ANSWER_SECONDS)
        self._receiving.cancel()

    def _take(self, line: str) -> SessionMessage | None:
        """Gives the message, unless it answers a direct request."""
        try:
            message = _parsed(line)
            id = message.get("id") if isinstance(message, dict) and message.get("method") is None else None
            if isinstance(id, str) and id in self._asked:
                if not self._asked[id].done():
                    self._asked[id].set_result(message)
                return None
            return SessionMessage(jsonrpc_message_adapter.validate_python(message, by_name=False))
        except (ValueError, RecursionError):
            if line.strip():
                log.warning("upstream '%s' wrote a line that is not JSON-RPC to its standard output", self._name)
            return None

    def _write(self, message: bytes) -> None:
        if not self._in.is_closing():
            self._in.write(message + b"\n")


def _parsed(line: str) -> Json:
    try:
        return from_json(line)
    except ValueError:
        # Such as a lone surrogate. If it is an answer, its request should fail now, and not at its time-out.
        lenient = json.loads(line)
        if not isinstance(lenient, dict) or lenient.get("method") is not None:
            raise
        return {"jsonrpc": "2.0", "id": lenient.get("id"), "error": {"code": PARSE_ERROR, "message": "unreadable"}}


@asynccontextmanager
async def open_process(
    name: str, upstream: Upstream, folder: Path, on_end: Callable[[], None]
) -> AsyncIterator[tuple[Any, Pipes]]:
    """Gives the SDK's two streams, and the way around it."""
    assert upstream.command is not None
    with _logged(name) as errors:
        process = await asyncio.create_subprocess_exec(
            *upstream.command,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=errors,
            # Only a few harmless variables, such as PATH, so none of the gate's own secrets is inherited.
            env=get_default_environment() | dict(upstream.env),
            cwd=folder / upstream.cwd,
            start_new_session=True,
        )
    pipes = Pipes(name, process)
    to_sdk, received = anyio.create_memory_object_stream[SessionMessage]()
    sending, from_sdk = anyio.create_memory_object_stream[SessionMessage]()
    try:
        with to_sdk, received, sending, from_sdk:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(pipes.receive_for, to_sdk, on_end)
                tasks.start_soon(pipes.send_for, from_sdk)
                tasks.start_soon(pipes.watch_input)
                yield (received, sending), pipes
                tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await _stop(process)


async def _stop(process: asyncio.subprocess.Process) -> None:
    """As the protocol says: close its input, and only then signal it, with whatever it has started."""
    assert process.stdin and process.stdout
    process.stdin.close()
    if not await _exits(process):
        await terminate_posix_process_tree(cast(Process, process), _EXIT_SECONDS)
        await _exits(process)
    # Its children may hold the pipe open, and `Process` has no public way to let go of it.
    process._transport.close()  # type: ignore[attr-defined]


async def _exits(process: asyncio.subprocess.Process) -> bool:
    assert process.stdout
    with anyio.move_on_after(_EXIT_SECONDS):
        while process.returncode is None:
            # Read, or it could block on its last words.
            with anyio.move_on_after(0.01), suppress(OSError):
                if not await process.stdout.read(_CHUNK):
                    await anyio.sleep_forever()
            await anyio.lowlevel.checkpoint()
    return process.returncode is not None


@contextmanager
def _logged(name: str) -> Iterator[TextIO]:
    """A stream whose lines go to our log, where they are redacted."""
    reading, writing = os.pipe()

    def relay() -> None:
        with os.fdopen(reading, errors="replace") as lines:
            overlong = False
            while line := lines.readline(_LONGEST_LOG_LINE):
                # Left out, not cut: half a credential would not be masked.
                cut = len(line) == _LONGEST_LOG_LINE and not line.endswith("\n")
                if not overlong:
                    log.info("upstream '%s' says: %s", name, "[a very long line]" if cut else line.rstrip())
                overlong = cut

    threading.Thread(target=relay, daemon=True).start()
    with os.fdopen(writing, "w") as stream:
        yield stream
