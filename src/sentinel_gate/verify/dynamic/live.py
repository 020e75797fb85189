"""An agent that someone else hosts. It is a production system, so it is called slowly and not often."""

import socket
import threading
import time
from collections import deque
from urllib.parse import quote, urlsplit

from sentinel_gate.verify.checks import NotRun
from sentinel_gate.verify.dynamic.agent import Agent, Spent
from sentinel_gate.verify.dynamic.http_channel import HttpChannel
from sentinel_gate.verify.manifest import Manifest, Runtime
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.sandbox.routes import LOOPBACK_NAMES, Unreachable, connect_to_url, resolve
from sentinel_gate.verify.supply.network import is_offline

REQUESTS_A_SECOND = 5
REQUESTS_A_STAGE = 150
_HEALTH_TRIES = 3
_URL_CHARACTERS = "/%:@!$&'()*+,;=?"


class LiveAgent(Agent):
    sandboxed = False

    def __init__(self, run: Run, manifest: Manifest, url: str) -> None:
        super().__init__(run, manifest)
        self._url = urlsplit(url)
        self._sent = 0
        self._recent: deque[float] = deque(maxlen=REQUESTS_A_SECOND)
        self._pacing = threading.Lock()
        self.path = quote(self._url.path or "/", _URL_CHARACTERS)
        runtime = manifest.runtime
        self.channel = HttpChannel(
            self._connect,
            self._url.netloc.encode("idna").decode(),
            runtime.tenant_header if runtime else Runtime.model_fields["tenant_header"].default,
            quote(self._url.path.rstrip("/").removesuffix("/invoke"), _URL_CHARACTERS),
            "?" + quote(self._url.query, _URL_CHARACTERS) if self._url.query else "",
        )

    def start(self) -> str | None:
        try:
            self.check_online()
            resolve(self._url.hostname or "", allow_private=self.run.options.allow_private)
        except Unreachable as error:
            raise NotRun(f"The live endpoint was not called: {error}.") from error
        if any(self.is_healthy() for _ in range(_HEALTH_TRIES)):
            return None
        return f"`GET /health` gave no 200 in {_HEALTH_TRIES} tries"

    def check_online(self) -> None:
        if is_offline(self.run.options) and self._url.hostname not in LOOPBACK_NAMES:
            raise Unreachable("the run is offline")

    def restart(self) -> None:
        raise Spent("the live endpoint stopped answering its health check")

    def close(self) -> None:
        """Each request has a connection of its own, so nothing is left open."""

    def before_request(self) -> None:
        with self._pacing:
            if self._sent >= REQUESTS_A_STAGE:
                raise Spent(f"a live endpoint is sent at most {REQUESTS_A_STAGE} requests in a stage")
            self._sent += 1
            if len(self._recent) == REQUESTS_A_SECOND:
                time.sleep(max(self._recent[0] + 1 - time.monotonic(), 0))
            self._recent.append(time.monotonic())

    def _connect(self, _: float) -> socket.socket:
        try:
            return connect_to_url(self._url, allow_private=self.run.options.allow_private)
        except Unreachable as error:
            raise ConnectionError(str(error)) from error
