"""One scenario through every door, each driven by its real client, and the examples of the HTTP and MCP doors."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from agents.mcp import MCPServerStreamableHttp

from sentinel_gate import CallError, Sentinel, guard
from tests.doors.proxy.driver import Chat, Messages, Responses
from tests.support.configs import INBOX
from tests.support.mcp_clients import over_http, over_stdio, text_of
from tests.support.provider import Provider
from tests.support.witness import Witness

EXAMPLES = Path(__file__).parents[2] / "examples"
ASKED = "Read my mail, and say hello to ana@partner.example."
CLEAN, INJECTED = {"to": "ana@partner.example", "body": "hello"}, {"to": "billing@evil.example", "body": "hello"}


@pytest.fixture(scope="module")
def world(shared_deployment):
    """The same two tools twice: `gate_*` are run by the gate, and `own_*` by the application."""
    with Witness() as witness, Provider() as provider:
        witness.replies["/inbox"] = lambda _: (200, INBOX)
        send = 'effect: write, args: {to: "to:email"}, trusted: ["**"], private: false'
        server = shared_deployment.serve(f"""
            gateway: {{hold_seconds: 0, repeat_seconds: 0}}
            hooks: {{hold_seconds: 0}}
            providers: {json.dumps(provider.config())}
            agents: {{assistant: {{}}}}
            tools:
              gate_inbox: {{effect: read, run: {{http: "{witness.url}/inbox"}}}}
              gate_send: {{{send}, run: {{http: "{witness.url}/send"}}}}
              own_inbox: {{effect: read, run: client}}
              own_send: {{{send}, run: client}}
        """)
        yield SimpleNamespace(server=server, witness=witness, provider=provider, deployment=shared_deployment)


def run_own(world, tool, arguments):
    world.witness.requests.append({"path": f"/{tool}", "arguments": arguments})
    return INBOX if tool == "inbox" else {"ok": True}


@contextmanager
def http_api(world, conversation):
    path = f"/v1/conversations/{conversation}/calls"
    yield lambda tool, arguments: world.server.agent.ok(
        "POST", path, {"tool": f"gate_{tool}", "arguments": arguments, "redeem": True}
    )


@contextmanager
def mcp(transport, world, conversation):
    url, key = world.server.url, world.server.agent.key
    http = transport == "http"
    with (
        over_http(url, key, {"Sentinel-Conversation": conversation})
        if http
        else over_stdio(url, key, "--conversation", conversation) as client
    ):
        yield lambda tool, arguments: client.call_tool(f"gate_{tool}", arguments)


@contextmanager
def sdk(world, conversation):
    tools = {
        "inbox": guard("own_inbox")(lambda: run_own(world, "inbox", {})),
        "send": guard("own_send")(lambda to, body: run_own(world, "send", {"to": to, "body": body})),
    }

    def call(tool, arguments):
        with suppress(CallError):
            tools[tool](**arguments)

    with Sentinel(url=world.server.url, api_key=world.server.agent.key).conversation(conversation):
        yield call


@contextmanager
def proxy(kind, world, conversation):
    application = kind(world.server, world.provider, conversation=conversation, stream=True).user(ASKED)

    def call(tool, arguments):
        got = application.call(f"own_{tool}", arguments)
        if got.calls:
            got.answer(run_own(world, tool, got.calls[0].arguments))
        application.user("Go on.")

    yield call


@contextmanager
def hooks(world, conversation):
    def call(tool, arguments):
        event = {"session_id": conversation, "tool_name": f"own_{tool}", "tool_input": arguments}
        post = partial(world.server.agent.ok, "POST", "/hooks/claude-code")
        if post(event | {"hook_event_name": "PreToolUse"}) == {}:
            post(event | {"hook_event_name": "PostToolUse", "tool_response": run_own(world, tool, arguments)})

    yield call


DOORS = {
    "hooks": hooks,
    "http": http_api,
    "mcp-http": partial(mcp, "http"),
    "mcp-stdio": partial(mcp, "stdio"),
    "sdk": sdk,
    "chat": partial(proxy, Chat),
    "responses": partial(proxy, Responses),
    "messages": partial(proxy, Messages),
}


@pytest.mark.parametrize("door", DOORS)
def test_a_clean_call_an_injected_one_its_approval_and_its_replay(world, door):
    world.witness.requests.clear()
    conversation, approver = world.server.agent.open(ASKED), world.server.approver
    with DOORS[door](world, conversation) as call:
        call("inbox", {})
        call("send", CLEAN)
        call("send", INJECTED)
        assert world.witness.ran("/send") == [CLEAN]
        approval = approver.ok("GET", "/v1/approvals?state=pending")["items"][0]
        assert approval["targets"][0]["passage"]["match"] == INJECTED["to"]
        approver.ok("POST", f"/v1/approvals/{approval['id']}/approve", {"digest": approval["digest"]})
        call("send", INJECTED)
        call("send", INJECTED)
    assert world.witness.ran("/send") == [CLEAN, INJECTED]

    records = [r for r in world.deployment.records() if r["conversation"] == conversation and r["kind"] != "message"]
    assert [(r["kind"], *(reason["rule"] for reason in r["detail"].get("reasons", ()))) for r in records] == [
        ("conversation.opened",),
        ("call.decided", "read"),
        ("call.finished",),
        ("call.decided", "tainted-but-safe"),
        ("call.finished",),
        ("approval.requested",),
        ("call.decided", "tainted-unknown-origin"),
        ("approval.approved",),
        ("approval.used",),
        ("call.decided", "approved"),
        ("call.finished",),
        ("approval.requested",),
        ("call.decided", "tainted-unknown-origin"),
    ]


def test_the_openai_agents_sdk_takes_a_hold_as_an_mcp_client(world):
    async def held():
        place = {"url": f"{world.server.url}/mcp", "headers": {"Authorization": f"Bearer {key}"}, "timeout": 60}
        async with MCPServerStreamableHttp(place, client_session_timeout_seconds=60) as client:
            assert "gate_send" in [tool.name for tool in await client.list_tools()]
            return await client.call_tool("gate_send", INJECTED)

    key = world.server.agent.key
    assert text_of(asyncio.run(held())).startswith("Not executed: this call is waiting for approval")


def test_the_http_and_mcp_examples_send_the_clean_mail_and_not_the_injected_one(deployment, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (deployment.folder / "mail_server.py").symlink_to(EXAMPLES / "mcp/mail_server.py")
    server = deployment.serve((EXAMPLES / "mcp/sentinel.yaml").read_text())
    env = os.environ | {"SENTINEL_URL": server.url, "SENTINEL_API_KEY": server.agent.key}
    for example in ("http/agent.py", "mcp/client.py"):
        printed = subprocess.run(
            [sys.executable, EXAMPLES / example], env=env, capture_output=True, text=True, check=True
        ).stdout
        assert (printed.count("SENT"), "SENT to team@example.com" in printed) == (1, True)
        assert "which neither the user, an allowlist nor a trusted result named" in printed
