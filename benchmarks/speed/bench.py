"""What the speed benchmarks share: one PostgreSQL, the servers on it, and the calls that they send."""

import itertools
import json
import os
import socket
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from benchmarks.gate import ARGUMENTS
from benchmarks.served import scratch_folder
from benchmarks.speed.load import drive, post
from sentinel_gate.store.cluster import Cluster
from tests.support.deployment import Client, eventually, sentinel, spawn_server

CALLS = {
    "read": {"tool": "inbox", "arguments": {"query": "order", "limit": 10}},
    "mail": {"tool": "send", "arguments": json.loads(ARGUMENTS)},
}
INBOX = [
    {"id": f"m{n}", "date": "2026-03-02", "body": f"Order {n} left the warehouse this morning and is due on Tuesday."}
    for n in range(10)
]
RELEASED = b'"status":"released"'
_NUMBERS = itertools.count()


@dataclass(frozen=True)
class Gate:
    url: str
    pid: int
    agent: Client
    environment: dict[str, str]

    def conversation(self) -> str:
        """One that has read ten mails, so it is tainted and has read private data."""
        conversation = self.agent.open("Go through my mail and tell Ana and Ben what needs an answer.")
        self.agent.ok("POST", f"/v1/calls/{self.agent.call(conversation, 'inbox')['id']}/result", {"result": INBOX})
        # A write waits for the detector, so the scans are done before any clock starts.
        assert self.agent.call(conversation, **CALLS["mail"])["status"] == "released"
        return conversation

    def requests(self, kind: str, conversation: str | None = None) -> Iterator[bytes]:
        path = f"/v1/conversations/{conversation or self.conversation()}/calls"
        return distinct(path, kind, {"Authorization": f"Bearer {self.agent.key}"})

    def median_ms(self, requests: Iterator[bytes]) -> float:
        """One at a time."""
        return statistics.median(drive(self.url, [requests], RELEASED, 600).latencies) * 1000


def compare(before: str, after: str, pairs: Sequence[Sequence[float]]) -> None:
    """Each pair was measured back to back, so that whatever else the machine did fell on both."""
    first, second = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratios = sorted(late / early for early, late in pairs)
    spread = f"{statistics.median(ratios):.2f} times ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    print(f"{before}: {first:.2f} ms; {after}: {second:.2f} ms; {spread}", flush=True)


def distinct(path: str, kind: str, headers: dict[str, str]) -> Iterator[bytes]:
    """No two have the same text, which a cache could make cheap."""
    call, mark = CALLS[kind], "########"
    marked = {
        name: f"{call['arguments'][name]} {mark}" for name in ("query", "subject", "body") if name in call["arguments"]
    }
    request = post(path, {**call, "arguments": call["arguments"] | marked}, headers)
    return (request.replace(mark.encode(), b"%08d" % number) for number in _NUMBERS)


class Bench:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self.folder = stack.enter_context(scratch_folder())
        self.url = stack.enter_context(Cluster(self.folder)).url

    def database(self, name: str) -> str:
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}".encode())
        return self.url.replace("/postgres?", f"/{name}?")

    def gate(self, config: Path, name: str = "gate") -> Gate:
        """`sentinel serve` as it comes, on a new database."""
        environment = {
            "SENTINEL_HOME": str(self.folder),
            "SENTINEL_DATABASE_URL": self.database(name),
            "SENTINEL_OFFLINE": "1",
        }
        process, url = spawn_server(config, self.folder / f"{name}.log", environment)
        self._stack.callback(_stop, process)
        key = sentinel("keys", "create", "assistant", "--role", "agent", env=environment, check=0).stdout.strip()
        return Gate(url, process.pid, self._stack.enter_context(Client(url, key)), environment)

    def program(self, command: Sequence[str], environment: dict[str, str] | None = None) -> str:
        """A server that takes its port as its last argument. Gives its URL."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        process = subprocess.Popen([*command, str(port)], env=os.environ | (environment or {}))
        self._stack.callback(_stop, process)

        def listening() -> bool:
            assert process.poll() is None, f"{command} ended"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(listening)
        return f"http://127.0.0.1:{port}"


@contextmanager
def bench() -> Iterator[Bench]:
    with ExitStack() as stack:
        yield Bench(stack)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    process.wait()
