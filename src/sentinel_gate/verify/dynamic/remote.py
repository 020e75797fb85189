"""An MCP server that someone else hosts, over Streamable HTTP. Only the tools that the operator names are called."""

import json
import re
from collections.abc import Callable
from typing import Any

from sentinel_gate.verify.checks import NotRun
from sentinel_gate.verify.dynamic.agent import Plan
from sentinel_gate.verify.dynamic.http_channel import HttpChannel
from sentinel_gate.verify.dynamic.live import LiveAgent
from sentinel_gate.verify.dynamic.mcp_channel import McpChannel, NoToolList, classify
from sentinel_gate.verify.dynamic.replies import Kind, Reply, parse_json
from sentinel_gate.verify.manifest import Manifest
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.sandbox.routes import Unreachable, resolve

_HEADER_VALUE = re.compile(r"[!-~]{1,1024}")
_ADVICE = {
    "HTTP 401": "It wants a credential; --secret NAME sends that variable's value as a bearer token.",
    "HTTP 403": "It may want a credential; --secret NAME sends that variable's value as a bearer token.",
    "HTTP 404": "Give the URL of its Streamable HTTP endpoint, which often ends in /mcp.",
    "HTTP 405": "Give the URL of its Streamable HTTP endpoint; the older SSE transport is not spoken.",
    **dict.fromkeys(
        ("HTTP 301", "HTTP 302", "HTTP 307", "HTTP 308"), "Redirects are not followed; give the final URL."
    ),
}


class RemoteChannel(McpChannel):
    def __init__(self, http: HttpChannel, path: str, token: str | None, overhear: Callable[[bytes], object]) -> None:
        super().__init__(None, overhear)
        self._http, self._path = http, path
        self._headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self.last_status = ""

    def close(self) -> None:
        if "Mcp-Session-Id" in self._headers:
            self._http.exchange("DELETE", self._path, None, self._headers, 2)
            del self._headers["Mcp-Session-Id"]

    def _write(self, line: bytes, seconds: float) -> None:
        self._http.exchange("POST", self._path, line, self._headers, seconds)

    def _exchange(self, request: dict[str, Any], seconds: float) -> Reply:
        params, headers = request["params"], dict(self._headers)
        if version := params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion"):
            routing = {"MCP-Protocol-Version": version, "Mcp-Method": request["method"], "Mcp-Name": params.get("name")}
            headers |= {name: value for name, value in routing.items() if _HEADER_VALUE.fullmatch(value or "")}
        sent = self._http.exchange("POST", self._path, json.dumps(request).encode(), headers, seconds)
        self.last_status = sent.summary
        self._overhear(sent.head)
        for data in _messages(sent):
            try:
                message = parse_json(data)
            except ValueError:
                continue
            if isinstance(message, dict) and "method" not in message and message.keys() & {"result", "error"}:
                reply = classify(message, data)
                if request["method"] == "initialize" and reply.kind is Kind.ANSWERED:
                    self._join(sent.headers.get("mcp-session-id"), reply.value.get("protocolVersion"))
                return reply
            self._overhear(data)
        return Reply(Kind.GARBAGE, f"{sent.summary} with no MCP reply") if sent.kind is Kind.ANSWERED else sent

    def _join(self, session: object, version: object) -> None:
        for name, value in (("Mcp-Session-Id", session), ("MCP-Protocol-Version", version)):
            if isinstance(value, str) and _HEADER_VALUE.fullmatch(value):
                self._headers[name] = value


def _messages(reply: Reply) -> list[bytes]:
    if "event-stream" not in reply.headers.get("content-type", ""):
        return [reply.body]
    events = re.split(rb"\n\n", re.sub(rb"\r\n?", b"\n", reply.body))
    return [b"\n".join(re.findall(rb"(?m)^data: ?(.*)", event)) for event in events]


class RemoteAgent(LiveAgent):
    names_tenants = False

    def __init__(self, run: Run, manifest: Manifest, url: str) -> None:
        super().__init__(run, manifest, url)
        if len(run.options.secrets) > 1:
            raise NotRun("A remote server is sent one --secret, as a bearer token.")
        assert isinstance(self.channel, HttpChannel)
        http, token = self.channel, next(iter(run.options.secrets.values()), None)
        self.is_mcp = True
        self.channel = self._remote = RemoteChannel(http, self.path, token, self.listener("reply"))

    def start(self) -> str | None:
        options, host = self.run.options, self._url.hostname or ""
        try:
            self.check_online()
            resolve(host, allow_private=options.allow_private)
            self._remote.greet(options.start_timeout)
            self.definitions = self._remote.list_tools(options.start_timeout)
        except Unreachable as error:
            raise NotRun(f"The server was not called: {error}.") from error
        except NoToolList as error:
            advice = _ADVICE.get(self._remote.last_status, "")
            raise NotRun(f"The server could not be examined: {error}. {advice}".strip()) from error
        return None

    def close(self) -> None:
        self._remote.close()

    def why_nothing_to_call(self, plan: Plan) -> str:
        if self.run.options.tools:
            return super().why_nothing_to_call(plan)
        return "No tool of a remote server is called unless you name it with --tool."
