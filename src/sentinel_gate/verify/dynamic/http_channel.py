"""One HTTP exchange with an agent that may never answer, never stop, or not speak HTTP at all."""

import http.client
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any

from sentinel_gate.verify.dynamic.replies import MAX_REPLY_BYTES, Kind, Reply, Tool, encode, endless, hung, parse_json


@dataclass(frozen=True)
class HttpChannel:
    connect: Callable[[float], socket.socket]
    host: str
    tenant_header: str
    prefix: str = ""
    query: str = ""

    def call(self, tool: Tool, value: Any, tenant: str, seconds: float) -> Reply:
        headers = {"Content-Type": "application/json", self.tenant_header: tenant}
        return self.exchange("POST", f"{self.prefix}/invoke", encode(value), headers, seconds)

    def check_health(self, seconds: float) -> Reply:
        """`ANSWERED` for a 200, whatever its body."""
        reply = self.exchange("GET", f"{self.prefix}/health", None, {}, seconds)
        kind = Kind.ANSWERED if reply.summary == "HTTP 200" else Kind.FAULT
        return Reply(kind, reply.summary, reply.seconds, reply.body, reply.head)

    def exchange(self, method: str, path: str, body: bytes | None, extra: Mapping[str, str], seconds: float) -> Reply:
        started = time.monotonic()
        try:
            connection = self.connect(seconds)
        except TimeoutError:
            return hung(seconds)
        except OSError:
            return Reply(Kind.DROPPED, "a refused connection", time.monotonic() - started)
        headers = {"Host": self.host, "Accept": "application/json", "User-Agent": "sentinel-verify", **extra}
        received, late, response = bytearray(), threading.Event(), None
        # A socket's own time-out starts again with every byte, so a trickle would outlast it.
        with connection, socket.fromfd(connection.fileno(), connection.family, connection.type) as handle:
            connection.settimeout(None)
            alarm = threading.Timer(seconds, _cut_off, (handle, late))
            alarm.start()
            with closing(http.client.HTTPConnection("agent")) as client:
                client.sock, client.auto_open = connection, 0
                try:
                    with suppress(OSError):  # an agent may refuse a body, and say why, before it has read it all
                        client.request(method, path + self.query, body, headers)
                    with client.getresponse() as response:
                        while len(received) <= MAX_REPLY_BYTES and (chunk := response.read1(65_536)):
                            received += chunk
                        failure = "a reply that was cut short" if response.length else None
                except (OSError, http.client.IncompleteRead):
                    failure = "a connection closed without a reply"
                except (http.client.HTTPException, ValueError) as error:
                    failure = "a reply that is not HTTP"
                    received += str(error).encode(errors="replace")
                finally:
                    alarm.cancel()
                    alarm.join()
        elapsed = time.monotonic() - started
        named = {name.lower(): value for name, value in response.getheaders()} if response else {}
        if late.is_set():
            return replace(hung(seconds, bytes(received)), headers=named)
        if len(received) > MAX_REPLY_BYTES:
            return endless(elapsed, bytes(received))
        head = str([response.reason, *response.getheaders()]).encode() if response else b""
        if failure or not response:
            return Reply(Kind.DROPPED, failure or "no reply", elapsed, bytes(received), head)
        kind, value = _classify(response.status, bytes(received))
        return Reply(kind, f"HTTP {response.status}", elapsed, bytes(received), head, value, named)


def _cut_off(handle: socket.socket, late: threading.Event) -> None:
    late.set()
    with suppress(OSError):
        handle.shutdown(socket.SHUT_RDWR)


def _classify(status: int, body: bytes) -> tuple[Kind, Any]:
    if status >= 500:
        return Kind.FAULT, None
    try:
        value = parse_json(body)
    except ValueError:
        return (Kind.GARBAGE if 200 <= status < 300 else Kind.UNSTRUCTURED), None
    if 200 <= status < 300:
        return Kind.ANSWERED, value
    return (Kind.REFUSED if status >= 400 and isinstance(value, dict | list) else Kind.UNSTRUCTURED), value
