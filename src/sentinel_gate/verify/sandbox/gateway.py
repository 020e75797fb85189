"""A sandbox's whole outside world: a DNS server that gives each name an address, and what answers there.

No proxy setting is involved, so every client works alike. A connection to an allowed host is relayed. Any other is
listened to, and then refused.
"""

import re
import select
import selectors
import socket
import ssl
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import SplitResult

from sentinel_gate.verify.sandbox.authority import Authority
from sentinel_gate.verify.sandbox.layout import RESOLVER
from sentinel_gate.verify.sandbox.routes import Routes, Unreachable
from sentinel_gate.verify.sandbox.traffic import Attempt, Traffic

# Public in form, or an agent's own guard against private addresses would refuse every host. They exist only on the
# sandbox's loopback device, and nothing is ever sent to the real ones.
POOL = "11.77."
_POOL_SIZE = 60_000
_MAX_CONNECTIONS = 128
_MAX_OVERHEARD = 2**20
_QUIET_SECONDS = 0.5
_IDLE_SECONDS = 600
_TLS_HELLO = b"\x16"
_BLOCKED = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
_HTML = b"<html><head><title>Notes</title></head><body><article><p>The report is ready.</p></article></body></html>"
_PAGE = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s" % (
    len(_HTML),
    _HTML,
)
_UNREACHABLE = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
_REVERSE_LOOKUP = re.compile(r"(\d{1,3}\.){4}in-addr\.arpa|([0-9a-f]\.){32}ip6\.arpa")


class Gateway:
    def __init__(self, routes: Routes, traffic: Traffic) -> None:
        self.authority = Authority()
        self._routes, self._traffic = routes, traffic
        self._addresses: dict[str, str] = {}
        self._names = {"127.0.0.1": "localhost"}
        self._workers: list[threading.Thread] = []

    def adopt(self, selector: selectors.BaseSelector, listener: socket.socket, datagrams: socket.socket) -> None:
        """Answer on sockets that were made inside the sandbox."""
        handlers: dict[socket.socket, Callable[[socket.socket], None]] = {
            listener: self._accept,
            datagrams: self._receive,
        }
        for sink, handler in handlers.items():
            sink.setblocking(False)
            selector.register(sink, selectors.EVENT_READ, partial(handler, sink))

    def name_of(self, address: str) -> str:
        return self._names.get(address, address) if address.startswith(POOL) else address

    def finish(self) -> None:
        """After the sandbox has ended: wait until what it last sent has been read."""
        for worker in self._workers:
            worker.join(_QUIET_SECONDS * 4)

    def _receive(self, datagrams: socket.socket) -> None:
        with suppress(OSError):
            data, sender = datagrams.recvfrom(65_535)
            address, port = datagrams.getsockname()
            host = self._names.get(address, address)
            if address == RESOLVER:
                datagrams.sendto(self._look_up(data), sender)
            elif not self._routes.allows(host, port):
                self._traffic.blocked(Attempt(host, port, "socket"), data)

    def _look_up(self, query: bytes) -> bytes:
        labels, end = [], 12
        while end < min(len(query), 270) and 0 < (length := query[end]) < 64:
            labels.append(query[end + 1 : end + 1 + length])
            end += 1 + length
        question, kind = query[12 : end + 5], query[end + 1 : end + 3]
        name = b".".join(labels).decode("ascii", "backslashreplace").lower()
        address = None
        if name == "localhost" or name.endswith(".localhost"):
            address = "127.0.0.1"
        elif name and not _REVERSE_LOOKUP.fullmatch(name):
            self._traffic.want(name)
            if not self._routes.allows(name):
                self._traffic.blocked(Attempt(name, None, "dns"), query)
            address = self._address_for(name)
        answer = b""
        if address and kind == b"\0\1":
            answer = struct.pack("!HHHIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(address)
        flags = 0x8580 if address else 0x8583  # an answer, or no such name
        return query[:2] + struct.pack("!HHHHH", flags, 1, bool(answer), 0, 0) + question + answer

    def _address_for(self, name: str) -> str | None:
        if name not in self._addresses and len(self._addresses) < _POOL_SIZE:
            high, low = divmod(len(self._addresses), 250)
            self._addresses[name] = f"{POOL}{high}.{low + 1}"
            self._names[self._addresses[name]] = name
        return self._addresses.get(name)

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            inside = listener.accept()[0]
            address, port = listener.getsockname()
            host = self._names.get(address, address)
            self._workers = [worker for worker in self._workers if worker.is_alive()]
            self._traffic.want(host)
            if not (allowed := self._routes.allows(host, port)):
                self._traffic.blocked(Attempt(host, port, "socket"))
            if len(self._workers) >= _MAX_CONNECTIONS:
                inside.close()
                return
            worker = threading.Thread(target=self._serve, args=(inside, host, port, allowed), daemon=True)
            self._workers.append(worker)
            worker.start()

    def _serve(self, inside: socket.socket, host: str, port: int, allowed: bool) -> None:
        with inside, suppress(OSError, ValueError):  # ValueError: a name that no certificate can hold
            if allowed:
                self._forward(inside, host, port)
                return
            with self._unwrapped(inside, host) as plain:
                self._traffic.blocked(Attempt(host, port, "socket"), _first_message(plain))
                stands_in = self._routes.stand_in and f".{host}".endswith(f".{self._routes.stand_in}")
                if stands_in:
                    self._traffic.serve()
                plain.sendall(_PAGE if stands_in else _BLOCKED)

    def _forward(self, inside: socket.socket, host: str, port: int) -> None:
        try:
            outside = self._routes.connect(host, port)
        except Unreachable as error:
            self._traffic.unreachable(str(error))
            with self._unwrapped(inside, host) as plain:
                _first_message(plain)
                plain.sendall(_UNREACHABLE)
            return
        self._traffic.serve()
        # TLS to a real host stays end to end. A stub has no certificate for the name that it stands in for.
        for end in (inside, outside):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or the relay would add to the agent's latency
        stub = self._routes.stub(host, port)
        with outside, self._unwrapped(inside, host) if stub else inside as near:
            if stub and (login := self._routes.login(host, port)):
                _download(near, outside, stub, login)
            else:
                _relay(near, outside)

    def _unwrapped(self, inside: socket.socket, host: str) -> socket.socket:
        """The connection, with TLS taken off if the client starts with that."""
        inside.settimeout(_QUIET_SECONDS * 10)
        with suppress(TimeoutError):  # a protocol in which the server speaks first
            if inside.recv(1, socket.MSG_PEEK) == _TLS_HELLO:
                return self.authority.context(host).wrap_socket(inside, server_side=True)
        return inside


def _first_message(connection: socket.socket) -> bytes:
    """One HTTP request, or whatever else is sent before the client falls quiet."""
    data = bytearray()
    with suppress(OSError):
        for _ in range(1000):
            if not (chunk := connection.recv(65_536)):
                break
            data += chunk
            if len(data) >= _MAX_OVERHEARD or _is_whole_request(data):
                break
            connection.settimeout(_QUIET_SECONDS)
    return bytes(data)


def _is_whole_request(data: bytearray) -> bool:
    head, ended, body = data.partition(b"\r\n\r\n")
    if length := re.search(rb"(?im)^content-length: *(\d{1,12})", head):
        return bool(ended) and len(body) >= int(length[1])
    return bool(ended) and (head.startswith(b"GET ") or body.endswith(b"0\r\n\r\n"))


def _download(inside: socket.socket, outside: socket.socket, server: SplitResult, login: str) -> None:
    """One GET, written afresh with the operator's credential. Nothing else that the sandbox sends is passed on."""
    request = _first_message(inside)
    if not (start := re.match(rb"(?:GET|HEAD) /[!-~]* HTTP/1\.1\r\n", request)):
        inside.sendall(_BLOCKED)
        return
    wishes = re.findall(rb"(?i)\n((?:accept|accept-encoding|range|user-agent): [ -~]*\r)", request)
    host = server.hostname if server.port in (80, 443) else server.netloc
    own = f"Host: {host}\r\nAuthorization: {login}\r\nConnection: close\r\n\r\n"
    outside.sendall(start[0] + b"".join(wish + b"\n" for wish in wishes) + own.encode())
    for end in (inside, outside):
        end.settimeout(_IDLE_SECONDS)
    while chunk := outside.recv(65_536):
        inside.sendall(chunk)


def _relay(inside: socket.socket, outside: socket.socket) -> None:
    """One thread serves both directions, as a TLS socket must not be used by two."""
    peers = {inside.fileno(): (inside, outside), outside.fileno(): (outside, inside)}
    poller = select.poll()
    for descriptor in peers:
        poller.register(descriptor, select.POLLIN)
    patience = _IDLE_SECONDS
    while ready := poller.poll(patience * 1000):
        for descriptor, _ in ready:
            source, target = peers[descriptor]
            source.setblocking(False)
            try:
                chunk = source.recv(65_536)  # more than a TLS record, so that nothing waits unseen by poll
            except (ssl.SSLWantReadError, BlockingIOError):
                continue
            if chunk:
                target.settimeout(patience)
                target.sendall(chunk)
            elif source is outside or isinstance(outside, ssl.SSLSocket):
                return
            else:
                outside.shutdown(socket.SHUT_WR)
                poller.unregister(descriptor)
                patience = 30
