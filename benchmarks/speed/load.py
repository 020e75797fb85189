"""A load generator that takes little of the two cores that it shares with what it measures."""

import asyncio
import json
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

import uvloop

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Load:
    # Each request's time, in seconds, in the order in which they ended.
    latencies: list[float]
    seconds: float

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds


def post(path: str, body: object, headers: dict[str, str]) -> bytes:
    content = json.dumps(body).encode()
    fields = {"Host": "127.0.0.1", "Content-Type": "application/json", "Content-Length": len(content), **headers}
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items())]
    return "\r\n".join([*lines, "", ""]).encode() + content


def drive(url: str, connections: Sequence[Iterator[bytes]], expected: bytes, seconds: float) -> Load:
    """Each connection sends its requests in turn, until they or the time run out. Each reply must hold `expected`."""
    address, latencies = urlsplit(url), list[float]()

    async def send(requests: Iterator[bytes], until: float) -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for request in requests:
            began = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = _LENGTH.search(head)
            body = await reader.readexactly(int(length[1])) if length else b""
            ended = time.perf_counter()
            if not head.startswith(b"HTTP/1.1 200") or expected not in body:
                raise RuntimeError(f"unexpected reply: {head + body!r}")
            latencies.append(ended - began)
            if ended > until:
                break
        writer.close()

    async def run() -> float:
        began = time.perf_counter()
        await asyncio.gather(*(send(requests, began + seconds) for requests in connections))
        return time.perf_counter() - began

    return Load(latencies, uvloop.run(run()))
