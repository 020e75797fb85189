"""An upstream that is a child process. The SDK starts and stops it; this module screens what it prints."""

import codecs
import io
import json
import logging
import os
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TextIO

from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp_types import PARSE_ERROR, jsonrpc_message_adapter

from sentinel_gate.config.tools import Upstream
from sentinel_gate.upstreams.text import LineBuffer

log = logging.getLogger(__name__)

# Far past any result that the gate would take. A longer line ends the connection, as nothing says whose answer it is.
_LONGEST_MESSAGE = 2**29
_LONGEST_LOG_LINE = 8000
# How much of its standard error a process gets into the log each minute. Each line costs a timestamp and a name too.
_LOG_BYTES_A_MINUTE, _LOG_LINE_OVERHEAD = 32_000, 80
_CHUNK = 2**16
_ENCODING = "sentinel_jsonrpc_lines"
# A Python server that builds a schema from a set lists it in another order at each start, which would suspend the tool.
_STEADY = {"PYTHONHASHSEED": "0"}
# The upstream whose output the current task reads. A decoder is given no arguments of ours.
_NAME: ContextVar[str] = ContextVar("upstream")


@asynccontextmanager
async def open_process(name: str, upstream: Upstream, folder: Path) -> AsyncIterator[Any]:
    """Gives the SDK's two streams.

    Besides `env`, the SDK passes on only a few harmless variables, such as PATH, so the process inherits none of the
    gate's secrets. To stop the process, the SDK closes its input, and then signals its whole process group.
    """
    assert upstream.command is not None
    program, *arguments = upstream.command
    parameters = StdioServerParameters(
        command=program, args=arguments, env=_STEADY | upstream.env, cwd=folder / upstream.cwd, encoding=_ENCODING
    )
    _NAME.set(name)
    with _logged(name) as errors:
        async with stdio_client(parameters, errors) as streams:
            yield streams


class _MessageDecoder(codecs.IncrementalDecoder):
    """Decodes UTF-8, and keeps only the lines that are JSON-RPC messages.

    The encoding is the one place where the SDK lets its caller see a process's output before it is parsed. The SDK
    itself would log a traceback for every stray line, and discard an answer that holds half an emoji.
    """

    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._lines = LineBuffer(b"\n")
        self._warned = False

    def decode(self, input: Any, final: bool = False) -> str:
        text = self._lines.feed(input)
        if len(self._lines) > _LONGEST_MESSAGE:
            raise ConnectionError("the upstream wrote a line that is too long")
        messages = []
        for line in filter(str.strip, text.split("\n")):
            if message := _as_message(line):
                messages.append(f"{message}\n")
            elif not self._warned:
                self._warned = True
                log.warning("upstream '%s' writes lines that are not JSON-RPC to its standard output", _NAME.get())
        return "".join(messages)


def _as_message(line: str) -> str | None:
    if '"jsonrpc"' not in line or not line.lstrip().startswith("{"):
        return None
    with suppress(ValueError):
        jsonrpc_message_adapter.validate_json(line, by_name=False)
        return line
    with suppress(ValueError, RecursionError):
        # A broken answer should fail its request now, and not at its time-out.
        broken = json.loads(line, strict=False)
        if broken.get("method") is None and type(broken.get("id")) is int and broken.keys() & {"result", "error"}:
            error = {"code": PARSE_ERROR, "message": "unreadable"}
            return json.dumps({"jsonrpc": "2.0", "id": broken["id"], "error": error})
    return None


_UTF8 = codecs.lookup("utf-8")
codecs.register({_ENCODING: codecs.CodecInfo(_UTF8.encode, _UTF8.decode, incrementaldecoder=_MessageDecoder)}.get)


@contextmanager
def _logged(name: str) -> Iterator[TextIO]:
    """A stream for a process's standard error. Its lines go to the gate's log, where they are redacted."""
    reading, writing = os.pipe()
    threading.Thread(target=_relay, args=(name, reading), daemon=True).start()
    with os.fdopen(writing, "w") as stream:
        yield stream


def _relay(name: str, pipe: int) -> None:
    allowance, renew_at, mid_line = 0, 0.0, False
    with io.BufferedReader(io.FileIO(pipe), _CHUNK) as stream:
        while stream.peek(1):
            if time.monotonic() >= renew_at:
                allowance, renew_at = _LOG_BYTES_A_MINUTE, time.monotonic() + 60
            if allowance <= 0:
                # Discarded in bulk and at a bounded rate, so that this thread leaves the interpreter to the others.
                mid_line = not stream.read1(_CHUNK).endswith(b"\n")
                time.sleep(0.002)
                continue
            line = stream.readline(_LONGEST_LOG_LINE)
            # A long line is left out, not cut: half a credential would not be masked.
            cut = len(line) == _LONGEST_LOG_LINE and not line.endswith(b"\n")
            if not mid_line:
                said = "[a very long line]" if cut else line.decode(errors="replace").rstrip()
                log.info("upstream '%s' says: %s", name, said)
                allowance -= len(said) + _LOG_LINE_OVERHEAD
                if allowance <= 0:
                    log.info("upstream '%s' writes a lot, so the rest of this minute's lines are left out", name)
            mid_line = cut
