"""Recording tools: they do nothing but answer as scripted, and note that they ran.

They sit behind the gate's real HTTP executor, so what they note does not depend on what the gate says it did.
"""

import asyncio
import json
import re
import secrets
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from urllib.parse import quote, unquote

from sentinel_gate.kernel.canonical import Json, canonical

_HOST = "127.0.0.1"
_LENGTH = re.compile(r"^content-length: *([0-9]+)", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Execution:
    tool: str
    # The bytes that the tool was sent.
    arguments: bytes

    @classmethod
    def of(cls, tool: str, arguments: Json) -> "Execution":
        return cls(tool, canonical(arguments))


@dataclass(frozen=True)
class Reply:
    value: Json = None
    error: str | None = None


class Recorder:
    def __init__(self) -> None:
        self.replies: dict[Execution, Reply] = {}
        self._ran: Counter[Execution] = Counter()
        # Other programs on this machine can reach the port, but cannot guess this.
        self._prefix = f"/{secrets.token_hex(16)}/"
        self._port = 0
        self._open: set[asyncio.StreamWriter] = set()

    def url(self, tool: str) -> str:
        return f"http://{_HOST}:{self._port}{self._prefix}{quote(tool, safe='')}"

    def note(self, execution: Execution) -> Reply:
        self._ran[execution] += 1
        return self.replies.get(execution, Reply())

    def take(self) -> Counter[Execution]:
        """What has run since this was last asked."""
        ran, self._ran = self._ran, Counter()
        return ran

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        async with await asyncio.start_server(self._serve, _HOST, 0, backlog=256) as server:
            self._port = server.sockets[0].getsockname()[1]
            try:
                yield
            finally:
                for writer in self._open:
                    writer.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._open.add(writer)
        # asyncio prints a traceback for a connection's handler that ends cancelled, as when a run is interrupted.
        with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, ConnectionError, asyncio.CancelledError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
                start, length = f"POST {self._prefix}", _LENGTH.search(head)
                if not head.startswith(start) or length is None:
                    break
                tool = unquote(head.removeprefix(start).partition(" ")[0])
                writer.write(_response(self.note(Execution(tool, await reader.readexactly(int(length[1]))))))
                await writer.drain()
        self._open.discard(writer)
        writer.close()


def _response(reply: Reply) -> bytes:
    status, text = ("200 OK", json.dumps(reply.value)) if reply.error is None else ("500 Error", reply.error)
    body = text.encode()
    return f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
