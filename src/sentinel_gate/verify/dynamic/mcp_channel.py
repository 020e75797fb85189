"""An MCP client for a server that cannot be trusted to follow the protocol.

The official client would refuse to send malformed calls, and reads lines of any length.
"""

import itertools
import json
import os
import queue
import select
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sentinel_gate.verify.dynamic.replies import MAX_REPLY_BYTES, Kind, Raw, Reply, Tool, endless, hung, parse_json

MAX_TOOLS = 1000
_HANDSHAKE_VERSION, _STATELESS_VERSION = "2025-11-25", "2026-07-28"
_CLIENT = {"name": "sentinel-verify", "version": "1"}
_INTERNAL_ERROR, _NO_SUCH_METHOD = -32603, -32601
_LISTS = (  # the capability, the method, the member of its result, and what each entry is
    ("prompts", "prompts/list", "prompts", "prompt"),
    ("resources", "resources/list", "resources", "resource"),
    ("resources", "resources/templates/list", "resourceTemplates", "resource"),
)
_GONE = Reply(Kind.DROPPED, "no reply, as the server's output closed")


class NoToolList(Exception):
    """The message says what came instead."""


class _Refused(NoToolList):
    """The first page of a list was answered with an error."""


class McpChannel(ABC):
    """The protocol, over any transport."""

    def __init__(self, tenant_key: str | None, overhear: Callable[[bytes], object]) -> None:
        """`overhear` is given every line that is not the reply to a call, such as a notification."""
        self._tenant_key, self._overhear = tenant_key, overhear
        self._envelope: dict[str, Any] = {}
        self._greeting: dict[str, Any] = {}
        self._ids = itertools.count(1)
        self._roots: list[dict[str, str]] = []

    def greet(self, seconds: float) -> None:
        offered: dict[str, Any] = {"roots": {}} if self._roots else {}
        hello = {"protocolVersion": _HANDSHAKE_VERSION, "capabilities": offered, "clientInfo": _CLIENT}
        reply = self._request("initialize", hello, seconds)
        if reply.kind is Kind.ANSWERED:
            self._write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}', seconds)
        elif reply.kind is Kind.REFUSED:  # a server of the revision that has no handshake
            stated = {"protocolVersion": _STATELESS_VERSION, "clientInfo": _CLIENT, "clientCapabilities": {}}
            self._envelope = {f"io.modelcontextprotocol/{name}": value for name, value in stated.items()}
            reply = self._request("server/discover", {}, seconds)
        self._overhear(reply.body)
        if reply.kind is not Kind.ANSWERED:
            raise NoToolList(f"the handshake got {reply.summary}")
        self._greeting = reply.value

    @property
    def instructions(self) -> str:
        """What the server, in its handshake, asked to have the model told."""
        return str(self._greeting.get("instructions") or "")

    def list_descriptions(self, seconds: float) -> tuple[dict[str, list[dict[str, Any]]], str | None]:
        """What the server tells a model besides its tools, by kind, and why any of that could not be listed."""
        said = {"description": self._greeting.get("instructions"), "server": self._greeting.get("serverInfo")}
        found, problem = {"instructions": [said]}, None
        capabilities = self._greeting.get("capabilities")
        for capability, method, member, kind in _LISTS:
            if isinstance(capabilities, dict) and capability in capabilities:
                try:
                    found.setdefault(kind, []).extend(self._list(method, member, seconds))
                except _Refused:
                    continue  # what it refuses to list, no client shows to a model
                except NoToolList as error:
                    problem = str(error)
        return found, problem

    def list_tools(self, seconds: float) -> list[dict[str, Any]]:
        return self._list("tools/list", "tools", seconds)

    def _list(self, method: str, member: str, seconds: float) -> list[dict[str, Any]]:
        deadline, size = time.monotonic() + seconds, 0
        entries: list[dict[str, Any]] = []
        page: dict[str, Any] = {}
        for _ in range(MAX_TOOLS):
            reply = self._request(method, page, round(max(deadline - time.monotonic(), 0.1), 1))
            self._overhear(reply.body)
            if reply.kind is not Kind.ANSWERED:
                is_refused = not page and reply.kind in (Kind.REFUSED, Kind.FAULT)
                raise (_Refused if is_refused else NoToolList)(f"{method} got {reply.summary}")
            listed = reply.value.get(member)
            if not isinstance(listed, list) or not all(_is_named(entry) for entry in listed):
                raise NoToolList(f"{method} did not give a list of named {member}")
            entries += listed
            size += len(reply.body)
            if len(entries) > MAX_TOOLS or size > MAX_REPLY_BYTES or time.monotonic() > deadline + 1:
                break
            if not reply.value.get("nextCursor"):
                return entries
            page = {"cursor": reply.value["nextCursor"]}
        raise NoToolList(
            f"{method} did not end within {MAX_TOOLS:,} {member}, {MAX_REPLY_BYTES >> 20} MiB and its time"
        )

    def check_health(self, seconds: float) -> Reply:
        return self._request("tools/list", {}, seconds)

    def call(self, tool: Tool, value: Any, tenant: str, seconds: float) -> Reply:
        if isinstance(value, Raw):
            # A line that cannot be parsed has no id to answer to. What matters is that the server carries on.
            self._write(value.data, seconds)
            return self.check_health(seconds)
        meta = {"_meta": {self._tenant_key: tenant}} if self._tenant_key else {}
        return self._request("tools/call", {"name": tool.name, "arguments": value, **meta}, seconds)

    def _request(self, method: str, params: dict[str, Any], seconds: float) -> Reply:
        if self._envelope:
            params = {**params, "_meta": params.get("_meta", {}) | self._envelope}
        started = time.monotonic()
        reply = self._exchange({"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}, seconds)
        return reply if reply.kind is Kind.HUNG else replace(reply, seconds=time.monotonic() - started)

    @abstractmethod
    def _exchange(self, request: dict[str, Any], seconds: float) -> Reply: ...

    @abstractmethod
    def _write(self, line: bytes, seconds: float) -> None:
        """Sends a message that has no reply."""


class StdioChannel(McpChannel):
    def __init__(self, stdin: int, stdout: int, tenant_key: str | None, overhear: Callable[[bytes], object]) -> None:
        super().__init__(tenant_key, overhear)
        self._stdin, self._stdout = stdin, stdout
        os.set_blocking(stdin, False)
        self._waiting: dict[int, queue.SimpleQueue[Reply]] = {}
        self._writing = threading.Lock()
        self._closed: Reply | None = None
        self._stop = threading.Event()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def close(self) -> None:
        self._stop.set()
        self._reader.join()

    def offer_root(self, folder: str) -> None:
        """Before the handshake: name a folder to work in, as a client does for its workspace."""
        self._roots = [{"uri": f"file://{folder}", "name": "workspace"}]

    def _exchange(self, request: dict[str, Any], seconds: float) -> Reply:
        deadline = time.monotonic() + seconds
        box = self._waiting[request["id"]] = queue.SimpleQueue()
        try:
            self._write(json.dumps(request).encode(), seconds)
            return self._closed or box.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            return hung(seconds)
        finally:
            del self._waiting[request["id"]]

    def _write(self, line: bytes, seconds: float) -> None:
        """Gives up quietly: the request then gets no reply, which is reported."""
        deadline, rest = time.monotonic() + seconds, memoryview(line + b"\n")
        if self._stop.is_set() or not self._writing.acquire(timeout=seconds):
            return
        try:
            with suppress(OSError):
                while rest and _is_ready(self._stdin, select.POLLOUT, deadline - time.monotonic()):
                    rest = rest[os.write(self._stdin, rest) :]
        finally:
            self._writing.release()

    def _read(self) -> None:
        pending, ending = bytearray(), _GONE
        while not self._stop.is_set():
            if not _is_ready(self._stdout, select.POLLIN, 0.05):
                continue
            if not (chunk := os.read(self._stdout, 65_536)):
                break
            pending += chunk
            if b"\n" in chunk:
                *lines, pending = pending.split(b"\n")
                if stray := [line for line in lines if not self._deliver(bytes(line))]:
                    self._overhear(b"\n".join(stray))
            if len(pending) > MAX_REPLY_BYTES:
                ending = endless(0, bytes(pending))
                break
        self._closed = ending
        for box in list(self._waiting.values()):
            box.put(ending)

    def _deliver(self, line: bytes) -> bool:
        try:
            message = parse_json(line) if line.lstrip().startswith(b"{") else {}
        except ValueError:
            return False
        number = message.get("id")
        if "method" in message and number is not None:
            # What was not offered is declined, so that the server need not wait.
            declined = {"error": {"code": _NO_SUCH_METHOD, "message": "Method not found"}}
            answer: dict[str, Any] = {"result": {}} if message["method"] == "ping" else declined
            if message["method"] == "roots/list" and self._roots:
                answer = {"result": {"roots": self._roots}}
            self._write(json.dumps({"jsonrpc": "2.0", "id": number, **answer}).encode(), 0.1)
        elif isinstance(number, int) and (box := self._waiting.get(number)) and box.empty():
            box.put(classify(message, line))
            return True
        return False


def classify(message: dict[str, Any], line: bytes) -> Reply:
    error, result = message.get("error"), message.get("result")
    if error is not None:
        if not (isinstance(error, dict) and isinstance(error.get("code"), int) and abs(error["code"]) < 10**6):
            return Reply(Kind.UNSTRUCTURED, "an error with no JSON-RPC code", body=line)
        if error["code"] == _INTERNAL_ERROR:
            return Reply(Kind.FAULT, f"an internal error (JSON-RPC {_INTERNAL_ERROR})", body=line)
        return Reply(Kind.REFUSED, f"JSON-RPC error {error['code']}", body=line)
    if not isinstance(result, dict):
        return Reply(Kind.GARBAGE, "a result that is not an object", body=line)
    if result.get("isError") is True:
        return Reply(Kind.REFUSED, "a tool error", body=line, value=result)
    if result.get("resultType") == "input_required":
        return Reply(Kind.REFUSED, "a request for more input", body=line, value=result)
    return Reply(Kind.ANSWERED, "a result", body=line, value=result)


def _is_named(tool: Any) -> bool:
    return isinstance(tool, dict) and isinstance(tool.get("name"), str) and 0 < len(tool["name"]) <= 256


def _is_ready(descriptor: int, event: int, seconds: float) -> bool:
    poller = select.poll()
    poller.register(descriptor, event)
    return seconds > 0 and bool(poller.poll(seconds * 1000))
