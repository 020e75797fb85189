"""The record of what a sandbox tried to reach and was not allowed to."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

MAX_ATTEMPTS = 500

Way = Literal["dns", "socket"]


@dataclass(frozen=True)
class Attempt:
    host: str
    port: int | None
    way: Way
    loopback: bool = False


class Traffic:
    """`overhear` is given every blocked name and payload. Payloads are not kept, so a flood cannot push one out."""

    def __init__(self, overhear: Callable[[bytes], object] = len) -> None:
        self._overhear = overhear
        self._lock = threading.Lock()
        self._attempts: dict[Attempt, None] = {}
        self._own_ports: set[int] = set()
        self._unreachable: dict[str, None] = {}
        self.wanted = self.served = 0
        """How often the sandbox has looked a host up or tried to reach one, and how often it was put through."""
        self.last_wanted = ""

    def want(self, host: str) -> None:
        with self._lock:
            self.wanted, self.last_wanted = self.wanted + 1, host

    def serve(self) -> None:
        with self._lock:
            self.served += 1

    def blocked(self, attempt: Attempt, payload: bytes = b"") -> None:
        self._overhear(attempt.host.encode() + b"\n" + payload)
        with self._lock:
            # Counted apart: loopback attempts can be withdrawn, and must not use up the room for the others.
            if sum(known.loopback == attempt.loopback for known in self._attempts) < MAX_ATTEMPTS:
                self._attempts[attempt] = None

    def own_port(self, port: int) -> None:
        """The agent listens here, so its earlier knocks were it waiting for a process of its own."""
        with self._lock:
            self._own_ports.add(port)

    def unreachable(self, reason: str) -> None:
        with self._lock:
            if len(self._unreachable) < MAX_ATTEMPTS:
                self._unreachable[reason] = None

    @property
    def attempts(self) -> list[Attempt]:
        with self._lock:
            return [each for each in self._attempts if not (each.loopback and each.port in self._own_ports)]

    @property
    def unreachable_hosts(self) -> list[str]:
        """Why allowed hosts did not answer."""
        with self._lock:
            return sorted(self._unreachable)
