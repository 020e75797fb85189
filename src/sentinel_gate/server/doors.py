"""The doors beside the HTTP API. A new door is a folder under `doors/`, and one entry here."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from starlette.responses import Response
from starlette.types import ASGIApp, Scope

from sentinel_gate.doors.hooks import app as hooks
from sentinel_gate.doors.http.problems import problem
from sentinel_gate.doors.mcp import app as mcp
from sentinel_gate.doors.proxy import app as proxy
from sentinel_gate.server.assembly import Runtime
from sentinel_gate.store.proxy import ProxyStore


@dataclass(frozen=True)
class Door:
    # It serves this path and all below it. The path is also its label in the metrics.
    path: str
    # Builds its ASGI application from the gate and whatever else it needs.
    open: Callable[[Runtime], AbstractAsyncContextManager[ASGIApp]]
    # The lane in which its requests take their places: see `pressure.py`.
    lane: str = "calls"
    # Words the server's own refusals, given the status, cause and headers, in the form that its clients read.
    refusal: Callable[[int, str, Mapping[str, str] | None], Response] = problem


DOORS = (
    Door("/mcp", lambda runtime: mcp.open_gateway(runtime.gate, runtime.links), refusal=mcp.refusal),
    Door(
        "/proxy",
        lambda runtime: proxy.open_proxy(
            runtime.gate, ProxyStore(runtime.database), runtime.keyring, runtime.bulkheads, runtime.observer
        ),
        lane="proxy",
        refusal=proxy.refusal,
    ),
    Door("/hooks", lambda _: hooks.open_hooks()),
)
_BY_FIRST_STEP = {door.path[1:]: door for door in DOORS}


def door_for(path: str) -> Door | None:
    """None for a path of the HTTP API or the console."""
    return _BY_FIRST_STEP.get(path[1:].partition("/")[0])


def refusal(scope: Scope, status: int, cause: str, headers: Mapping[str, str] | None = None) -> Response:
    door = door_for(scope["path"])
    return (door.refusal if door else problem)(status, cause, headers)
