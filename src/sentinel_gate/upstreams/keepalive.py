"""HTTP/1.1 connections to one server, kept open. A request goes out in one write, and llhttp parses the reply."""

import asyncio
import ssl
import time
from typing import Protocol

import httptools

# Under the 5 s after which common servers close one: a request that crossed their closing would end as `unknown`.
_IDLE_SECONDS = 4
_MOST_IDLE = 20
# Of headers, trailers and the like, between two pieces of a body.
_MOST_FRAMING = 100_000
# For the end of a reply that has said all that was wanted of it.
_LINGER_SECONDS = 1


class Reader(Protocol):
    malformed: bool

    def begin(self, status: int, content_type: bytes) -> None: ...

    def feed(self, chunk: bytes) -> bool:
        """True once it needs no more."""


class Connections:
    def __init__(self, host: str, port: int, tls: ssl.SSLContext | None, connect_seconds: float) -> None:
        self._host = host
        self._port = port
        self._tls = tls
        self._connect_seconds = connect_seconds
        self._idle: list[_Connection] = []
        self._all: set[_Connection] = set()
        self._closed = False

    async def exchange(self, request: bytes, reader: Reader) -> bool | None:
        """True if the reply came whole, False if the connection broke first, and None if nothing was sent."""
        connection = self._kept() or await self._open()
        if connection is None or connection.transport.is_closing():
            return None
        ended = connection.send(request, reader)
        try:
            return await ended
        finally:
            # Not if the reply had come: the connection may be another request's by now.
            if ended.cancelled():
                connection.transport.abort()

    def close(self) -> None:
        self._closed = True
        for connection in list(self._all):
            connection.transport.abort()

    def rest(self, connection: "_Connection") -> None:
        self._idle.append(connection)
        if len(self._idle) > _MOST_IDLE:
            self._idle.pop(0).transport.abort()

    def forget(self, connection: "_Connection") -> None:
        self._all.discard(connection)

    def _kept(self) -> "_Connection | None":
        while self._idle:
            connection = self._idle.pop()
            if time.monotonic() - connection.used_at < _IDLE_SECONDS and not connection.transport.is_closing():
                return connection
            connection.transport.abort()
        return None

    async def _open(self) -> "_Connection | None":
        try:
            async with asyncio.timeout(self._connect_seconds):
                _, connection = await asyncio.get_running_loop().create_connection(
                    lambda: _Connection(self), self._host, self._port, ssl=self._tls
                )
        except OSError:
            return None
        self._all.add(connection)
        if self._closed:
            self.close()
        return connection


class _Connection(asyncio.Protocol):
    """The methods named `on_` are the parser's."""

    transport: asyncio.Transport

    def __init__(self, pool: Connections) -> None:
        self.used_at = 0.0
        self._pool = pool
        self._parser = httptools.HttpResponseParser(self)
        self._reader: Reader | None = None
        self._ended: asyncio.Future[bool] | None = None
        self._content_type = b""
        self._framing = 0
        self._linger: asyncio.TimerHandle | None = None

    def send(self, request: bytes, reader: Reader) -> asyncio.Future[bool]:
        self._reader, self._ended = reader, asyncio.get_running_loop().create_future()
        self.transport.write(request)
        return self._ended

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport  # type: ignore[assignment]

    def connection_lost(self, exc: Exception | None) -> None:
        self._pool.forget(self)
        self._end(whole=False)

    def data_received(self, data: bytes) -> None:
        self._framing += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            if self._reader:
                self._reader.malformed = True
            self.transport.abort()
        if self._framing > _MOST_FRAMING:
            self.transport.abort()

    def on_message_begin(self) -> None:
        if self._reader is None:
            raise httptools.HttpParserError("a reply to no request, which the next one must not take for its own")
        self._content_type = b""

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() == b"content-type":
            self._content_type = value.lower()

    def on_headers_complete(self) -> None:
        if self._reader and (status := self._parser.get_status_code()) >= 200:
            self._reader.begin(status, self._content_type)

    def on_body(self, body: bytes) -> None:
        self._framing = 0
        if self._reader and self._linger is None and self._reader.feed(body):
            self._end(whole=True)
            self._linger = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self.transport.abort)

    def on_message_complete(self) -> None:
        if self._parser.get_status_code() < 200:
            return
        self._end(whole=True)
        if self._linger:
            self._linger.cancel()
        self._reader = self._linger = None
        # With bytes still to write, the server answered before it had read the request.
        if self._parser.should_keep_alive() and not self.transport.get_write_buffer_size():
            self.used_at = time.monotonic()
            self._pool.rest(self)
        else:
            self.transport.abort()

    def _end(self, *, whole: bool) -> None:
        if self._ended and not self._ended.done():
            self._ended.set_result(whole)
