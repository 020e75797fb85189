"""Waits for a call that a server runs as a task: by revision 2025-11-25, or by the tasks extension of 2026-07-28."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import RootModel

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.paths import is_number
from sentinel_gate.upstreams.errors import Unanswered, Unreachable

_EXTENSION = "io.modelcontextprotocol/tasks"
# Seconds between two looks at a task.
_SHORTEST_PAUSE, _USUAL_PAUSE, _LONGEST_PAUSE = 0.05, 0.5, 5
_CANCEL_SECONDS = 1


class _TaskRequest(types.Request[dict[str, Any], str]):
    name_param = "taskId"


async def accept_tasks(message: Any, call_next: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
    """Middleware that declares the extension. It stays out of `initialize`, where a strict server might refuse it."""
    declared = message.meta.get(types.CLIENT_CAPABILITIES_META_KEY)
    if declared is not None and message.method.startswith(("tools/call", "tasks/")):
        message = message.with_meta({types.CLIENT_CAPABILITIES_META_KEY: declared | {"extensions": {_EXTENSION: {}}}})
    return await call_next(message)


def task_in(answer: dict[str, Json]) -> dict[str, Json] | None:
    """The task that a server gave in place of a call's result."""
    task = answer if answer.get("resultType") == "task" else None if answer.get("content") else answer.get("task")
    return task if isinstance(task, dict) and isinstance(task.get("taskId"), str) else None


async def result_of(client: Client, task: dict[str, Json], ended: asyncio.Event) -> dict[str, Json]:
    """The call's result. Raises `MCPError` for its error, and `Unanswered` if its end is not known.

    The work has begun, so nothing here raises `Unreachable`. The tool's time-out bounds the wait.
    """
    id = task["taskId"]
    try:
        while (state := await _state(client, id, task)).get("status") == "working":
            if ended.is_set():
                raise Unanswered("the connection to the MCP server closed")
            task = state
        return await _outcome(client, id, state)
    except (asyncio.CancelledError, Unanswered):
        with suppress(Exception):
            async with asyncio.timeout(_CANCEL_SECONDS):
                await _ask(client, "tasks/cancel", id)
        raise


async def _state(client: Client, id: str, last: dict[str, Json]) -> dict[str, Json]:
    asked: Json = last.get("pollIntervalMs", last.get("pollInterval"))
    if last.get("status") == "working":
        await asyncio.sleep(
            min(max(asked / 1000, _SHORTEST_PAUSE), _LONGEST_PAUSE) if is_number(asked) else _USUAL_PAUSE
        )
    try:
        return await _ask(client, "tasks/get", id)
    except (Unreachable, ConnectionClosedError):
        # Asking again harms nothing.
        return last | {"status": "working"}
    except MCPError:
        raise Unanswered("the MCP server did not say what became of its task") from None


async def _outcome(client: Client, id: str, state: dict[str, Json]) -> dict[str, Json]:
    status, result, error = state.get("status"), state.get("result"), state.get("error")
    if client.protocol_version in MODERN_PROTOCOL_VERSIONS:
        if status == "completed" and isinstance(result, dict):
            return result
        if status == "failed" and isinstance(error, dict) and type(error.get("code")) is int:
            raise MCPError(error["code"], str(error.get("message", "")))
    elif status in ("completed", "failed", "input_required"):
        # A task that wants input asks for it during this request, is refused, and then ends.
        try:
            return await _ask(client, "tasks/result", id)
        except (Unreachable, ConnectionClosedError):
            pass
        except MCPError:
            if status == "failed":
                raise
    if status == "input_required":
        raise Unanswered("the tool's task asked for further input, which the gate does not pass on")
    raise Unanswered("the tool's task was cancelled" if status == "cancelled" else "the tool's task gave no result")


async def _ask(client: Client, method: str, id: str) -> dict[str, Json]:
    request = _TaskRequest(method=method, params={"taskId": id})
    return (await client.session.send_request(request, RootModel[dict[str, Json]])).root
