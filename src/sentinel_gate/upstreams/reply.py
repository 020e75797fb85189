"""Reads the reply to one POST of Streamable HTTP."""

from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress

import httpx2
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types import CONNECTION_CLOSED, INTERNAL_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND
from pydantic_core import from_json

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.upstreams.session import AnswerTooLarge, unreadable

_JSON, _EVENTS = b"application/json", b"text/event-stream"


class Reply:
    """The response, from a body that is JSON or a stream of events."""

    def __init__(self, largest: int, on_aside: Callable[[dict[str, Json]], None]) -> None:
        """`on_aside` is given each request and notification that the server sends before it responds."""
        self.status = 0
        self.malformed = False
        # Whether an event had an id, from which a client could ask for the rest of the stream.
        self.resumable = False
        self._on_aside = on_aside
        self._content_type = b""
        self._largest = largest
        self._unread = bytearray()
        self._data = bytearray()
        self._other_event = False
        self._first_line = True
        self._after_cr = False
        self._found: Json = None

    def begin(self, status: int, content_type: bytes) -> None:
        self.status, self._content_type = status, content_type

    def feed(self, chunk: bytes) -> bool:
        if self._streams and chunk:
            # A line ends at once with a CR, and the next chunk may begin with the rest of a CRLF.
            chunk, self._after_cr = chunk.removeprefix(b"\n") if self._after_cr else chunk, chunk.endswith(b"\r")
        self._unread += chunk
        if self._too_large:
            return True
        if self._streams and (last := max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))) >= 0:
            end = len(self._unread) - len(chunk) + last + 1
            self._read_events(self._unread[:end])
            del self._unread[:end]
        return self._found is not None

    def response(self, whole: bool) -> dict[str, Json]:
        """Each way to fail gives the error that the SDK's transport gives."""
        if self._too_large:
            raise AnswerTooLarge
        if self._streams:
            self._read_events(self._unread)
        elif self._content_type.startswith(_JSON):
            self._found = _parsed(self._unread)
        found = self._found if isinstance(self._found, dict) else None
        if self.status >= 400 and not (found and found.get("error")):
            missing = self.status == httpx2.codes.NOT_FOUND
            raise MCPError(*((METHOD_NOT_FOUND, "Not Found") if missing else (INTERNAL_ERROR, "An HTTP error")))
        if found is not None and not 300 <= self.status < 400:
            return found
        if self._streams or not whole:
            raise ConnectionClosedError(code=CONNECTION_CLOSED, message="The reply ended without a response")
        if 300 <= self.status < 400:
            raise MCPError(INVALID_REQUEST, "The server answered with a redirect, which was not followed.")
        raise unreadable()

    @property
    def _streams(self) -> bool:
        return self.status < 300 and self._content_type.startswith(_EVENTS)

    @property
    def _too_large(self) -> bool:
        return len(self._unread) + len(self._data) > self._largest

    def _read_events(self, lines: bytearray) -> None:
        if self._first_line:
            lines, self._first_line = lines.removeprefix(BOM_UTF8), False
        for line in bytes(lines).splitlines():
            field, _, value = line.partition(b":")
            if field == b"data":
                self._data += value + b"\n"
            elif field == b"event":
                self._other_event = value.strip() not in (b"", b"message")
            elif field == b"id":
                self.resumable = True
            elif not line:
                if self._found is None and self._data.strip() and not self._other_event:
                    self._take(_parsed(self._data))
                self._data, self._other_event = bytearray(), False

    def _take(self, message: Json) -> None:
        if not isinstance(message, dict):
            self._found = {}  # It stands as a response that is none.
        elif not message.get("method"):
            self._found = message
        else:
            self._on_aside(message)


def _parsed(text: bytearray) -> Json:
    with suppress(ValueError):
        return from_json(text.decode(errors="replace").removeprefix("\ufeff"))
    return None
