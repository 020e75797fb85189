"""uvicorn's HTTP protocol, with bounds on what a connection may send, and with each reply in one write."""

import asyncio
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from sentinel_gate.doors.http.problems import problem

_LARGEST_HEAD = 64_000
_MOST_WAITING = 32
_LONGEST_LENGTH = 20
_HEAD_TOO_LARGE = 431, f"the request's URL and headers are larger than the limit of {_LARGEST_HEAD:,} bytes"
_NOT_HTTP = 400, "this is not a valid HTTP/1.1 request"


class Protocol(HttpToolsProtocol):
    """The methods named `on_` are the parser's. An error in one reaches `data_received` without its cause."""

    # Bytes since the last head ended, or the last piece of a body came.
    _framing = 0
    _refusal: tuple[int, str] | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, Joining(transport)))
        self._start_clock()

    def data_received(self, data: bytes) -> None:
        if self._refusal:
            return
        self._framing += len(data)
        try:
            while data:
                data = self._parse(data)
        except httptools.HttpParserError:
            self._stop(self._refusal or _NOT_HTTP)
        else:
            if self._framing > _LARGEST_HEAD:
                self._stop(_HEAD_TOO_LARGE)
            elif self.cycle is not None and self.cycle.more_body and not self.pipeline:
                self._start_clock()

    def on_headers_complete(self) -> None:
        self._framing, size = 0, len(self.url)
        for name, value in self.headers:
            size += len(name) + len(value)
            if name == b"content-length" and len(value) > _LONGEST_LENGTH:
                self._refusal = _NOT_HTTP
        if size > _LARGEST_HEAD:
            self._refusal = _HEAD_TOO_LARGE
        elif len(self.pipeline) >= _MOST_WAITING or self.parser.get_method() == b"CONNECT":
            self._refusal = _NOT_HTTP
        if self._refusal:
            raise httptools.HttpParserError
        if not self.parser.should_upgrade():
            self._stop_clock()
            super().on_headers_complete()
            # Trailers would join the request's headers, having passed whatever a proxy does to those.
            self.headers = []

    def on_body(self, body: bytes) -> None:
        self._framing = 0
        self._note_progress()
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._note_progress()
            super().on_message_complete()

    def _start_clock(self) -> None:
        """It runs whenever it is the caller who is waited for. uvicorn starts it only after a reply."""
        if self.timeout_keep_alive_task is None:
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.transport.close)

    def _stop_clock(self) -> None:
        if self.timeout_keep_alive_task is not None:
            self.timeout_keep_alive_task.cancel()
            self.timeout_keep_alive_task = None

    def _note_progress(self) -> None:
        if not self.cycle.response_complete:
            self._stop_clock()

    def _parse(self, data: bytes) -> bytes:
        """Gives what is still to be parsed."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            # The parser skips the body of a request that offers an upgrade, as Java's client and `curl --http2` do.
            # A conversation would be opened without its messages, so the request is read again without the offer.
            start = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
            headers = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
            self.parser = httptools.HttpRequestParser(self)
            return b"\r\n".join([start, *headers, b"", data[upgrade.args[0] :]])
        return b""

    def _stop(self, refusal: tuple[int, str]) -> None:
        """Reads no more. The refusal is sent only where it cannot be taken for the reply to an earlier request."""
        self._refusal, last = refusal, self.cycle
        under_way = last is not None and not last.response_complete
        if under_way and not last.more_body:
            last.keep_alive = False
            return
        if not (self.pipeline or (under_way and last.response_started)):
            reply = problem(*refusal, {"Connection": "close"})
            headers = [b"%s: %s\r\n" % header for header in reply.raw_headers]
            self.transport.write(b"".join([STATUS_LINE[reply.status_code], *headers, b"\r\n", reply.body]))
        self.transport.close()


class Joining:
    """Given a head and a body in two writes, the caller is woken and reads twice.

    So a head waits for the next write, but only until the loop's next step: a stream's first event may be far off.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head = b""

    def write(self, data: bytes) -> None:
        if head := self._head:
            self._head = b""
            self._transport.writelines((head, data))
        elif data.startswith(b"HTTP/1.1 200 "):
            self._head = data
            asyncio.get_running_loop().call_soon(self._flush)
        else:
            self._transport.write(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def _flush(self) -> None:
        head, self._head = self._head, b""
        if head and not self._transport.is_closing():
            self._transport.write(head)
