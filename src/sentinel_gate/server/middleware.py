"""The first thing that a request meets: it gets an id, a generation and a place, and is counted when it ends."""

import asyncio
import itertools
import logging
import re
import secrets
from time import perf_counter

from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from sentinel_gate.enforce.capacity import Busy
from sentinel_gate.server import metrics
from sentinel_gate.server.doors import door_for, refusal
from sentinel_gate.server.generations import Generations
from sentinel_gate.server.logs import REQUEST
from sentinel_gate.server.pressure import REQUEST_HEAD, Pressure, RequestHead
from sentinel_gate.server.telemetry import Telemetry

log = logging.getLogger(__name__)

_READY, _LIVE = "/health", "/health/live"
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))
_PLAIN_ROUTES = frozenset((_READY, _LIVE, "/metrics", "/v1/status", "/v1/conversations"))
_AGENT_ROUTE = re.compile(r"(/v1/conversations/)[^/]+(/calls|/messages)|(/v1/calls/)[^/]+(/result|)")
# nginx's number for a caller that hung up before any reply.
_NO_REPLY = 499
_CUT_SHORT = "the server stopped before this request ended; if it was a call, it is not known whether it ran"


class Middleware:
    def __init__(self, generations: Generations, pressure: Pressure, telemetry: Telemetry) -> None:
        self.stopping = False
        self._generations = generations
        self._pressure = pressure
        self._tracer = telemetry.tracer
        self._ids = map(f"req_{secrets.token_hex(6)}%08x".encode().__mod__, itertools.count())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        head = scope[REQUEST_HEAD] = RequestHead(scope)
        id = next(self._ids)
        if self._tracer is None:
            REQUEST.set((id, head.traceparent))
            await self._serve(scope, receive, send, head, id)
            return
        with self._tracer.request(scope["headers"]) as span:
            REQUEST.set((id, self._tracer.headers().get("traceparent", "").encode()))
            method, route, status = await self._serve(scope, receive, send, head, id)
            self._tracer.describe(span, method, route, status, {"sentinel.request_id": id.decode()})

    async def _serve(
        self, scope: Scope, receive: Receive, send: Send, head: RequestHead, id: bytes
    ) -> tuple[str, str, int]:
        status = _NO_REPLY

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = [*message.get("headers", ()), (b"sentinel-request-id", id)]
                if status == Busy.status and all(name != b"retry-after" for name, _ in headers):
                    headers.append((b"retry-after", b"1"))
                message = {**message, "headers": headers}
            await send(message)

        generation, pressure, path = self._generations.current, self._pressure, scope["path"]
        generation.requests += 1
        scope["sentinel.runtime"], scope["sentinel.gate"] = generation.runtime, generation.runtime.gate
        try:
            if path == _LIVE and scope["method"] in ("GET", "HEAD"):
                await JSONResponse({"status": "ok"})(scope, receive, stamped)
            elif self.stopping and path == _READY:
                await refusal(scope, 503, "the server is stopping")(scope, receive, stamped)
            elif pressure.begin_authentication(scope, head, generation.runtime.config.settings):
                await generation.app(scope, receive, stamped)
            else:
                await pressure.turn_away(scope, receive, stamped, Busy("too many requests wait for their key's check"))
        except asyncio.CancelledError:
            # The time to drain is up. Left to uvicorn, this would be a 500 and a traceback.
            if not self.stopping:
                raise
            if status == _NO_REPLY:
                # Not a 503, which says that nothing was run.
                await refusal(scope, 504, _CUT_SHORT)(scope, receive, stamped)
        finally:
            generation.requests -= 1
            pressure.end_authentication(head)
            method, route = scope["method"] if scope["method"] in _METHODS else "OTHER", _route(scope, path)
            _count(scope, method, route, status, perf_counter() - head.began)
        return method, route, status


def _route(scope: Scope, path: str) -> str:
    """A route's pattern, never the path: that is the caller's text."""
    if route := scope.get("route"):
        return str(route.path)
    if path in _PLAIN_ROUTES:
        return path
    # Also for requests that never reached the router.
    if found := _AGENT_ROUTE.fullmatch(path):
        return f"{found[1]}{{id}}{found[2]}" if found[1] else f"{found[3]}{{id}}{found[4]}"
    return door.path if (door := door_for(path)) else "other"


def _count(scope: Scope, method: str, route: str, status: int, seconds: float) -> None:
    metrics.requests.labels(method, route, status).inc()
    metrics.request_seconds.labels(route).observe(seconds)
    if log.isEnabledFor(logging.DEBUG):
        key, client = scope.get("sentinel.key"), scope.get("client")
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 6)}
        fields |= {"principal": key and key.name, "client": client and client[0]}
        log.debug("%s %s: %d in %.1f ms", method, route, status, seconds * 1000, extra={"fields": fields})
