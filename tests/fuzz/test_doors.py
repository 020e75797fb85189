"""Damaged calls, sent to a real server through the MCP door and the HTTP one."""

import json
from random import Random

import pytest

from tests.fuzz.mutation import damage
from tests.support.configs import office

_ARGUMENTS = {"folder": "inbox", "limit": 5, "filter": {"from": ["kim@example.com"], "unread": True}}
_META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
_CALL = {"name": "inbox", "arguments": _ARGUMENTS, "_meta": {"sentinel/conversation": "a"}}
_OTHERS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}},
    "tools/list": {"cursor": "a"},
    "resources/read": {"uri": "mail://a"},
    "prompts/get": {"name": "a", "arguments": {"b": "c"}},
    "tools/call": {"name": "sentinel_wait_for_approval", "arguments": {"approval_id": "a", "seconds": 0}},
}
# Past this size a call is parsed in a thread.
_PADDING = b" " * 40_000


def message(method, params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


DOORS = {
    "MCP": ({}, [message("tools/call", _CALL)] * 5 + [message(*each) for each in _OTHERS.items()]),
    "MCP without a handshake": (
        {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": "inbox"},
        [message("tools/call", _CALL | {"_meta": _CALL["_meta"] | _META})],
    ),
    "HTTP": ({}, [{"tool": "inbox", "arguments": _ARGUMENTS, "approval_token": None, "redeem": False}]),
}


@pytest.mark.parametrize("door", DOORS)
def test_a_damaged_call_runs_as_it_was_written_or_not_at_all_whatever_its_size(shared_deployment, witness, door):
    server, random, (headers, sound) = shared_deployment.serve(office(witness)), Random(door), DOORS[door]
    path = f"/v1/conversations/{server.agent.open()}/calls" if door == "HTTP" else "/mcp"
    headers = headers | {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

    def outcome(body):
        witness.requests.clear()
        reply = server.agent.post(path, content=body, headers=headers)
        assert reply.status_code < 500, body
        answer = reply.json() if reply.headers.get("content-type") == "application/json" and reply.content else {}
        code = answer["error"]["code"] if isinstance(answer.get("error"), dict) else None
        assert code != -32603, body
        return reply.status_code, code, answer.get("id") if door != "HTTP" else None, witness.ran("/inbox")

    assert outcome(json.dumps(sound[0]).encode())[-1] == [_ARGUMENTS]
    runs = 0
    for _ in range(100):
        body = damage(json.dumps(random.choice(sound)).encode(), random)
        *_, ran = short = outcome(body)
        assert outcome(body + _PADDING) == short, body
        if ran:
            written = json.loads(body)
            assert ran == [written.get("params", written).get("arguments") or {}], body
            runs += 1
    assert runs
    server.stop()
