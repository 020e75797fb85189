"""The whole gate, in front of servers that speak loosely."""

import base64
import json
import secrets

import jwt
import pytest

from tests.support.deployment import rules_of
from tests.upstreams.scripted import answer, sized

ID = 812345678901234567


def serve(deployment, server, tool="{effect: write, run: {mcp: up}}"):
    return deployment.serve(f"""
        gateway: {{listing_max_age_seconds: 0}}
        agents: {{assistant: {{}}}}
        upstreams: {{up: {{url: "{server.url}"}}}}
        tools: {{tool: {tool}}}
    """)


def over_mcp(agent, method, **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return agent.ok("POST", "/mcp", message, headers={"Accept": "application/json, text/event-stream"})["result"]


def test_a_loose_schema_is_enforced_listed_in_a_valid_form_and_reported_once(deployment, server, capfd):
    properties = {"pair": {"items": [{"type": "string"}]}, "name": {"pattern": "("}, "any": True}
    server.tools[0] |= {
        "inputSchema": {"type": "object", "required": None, "properties": properties},
        "outputSchema": {"type": "object", "required": None},
    }
    agent = serve(deployment, server).agent
    assert agent.call(agent.open(), "tool", {"pair": ["x"], "name": "y"})["status"] == "executed"
    assert rules_of(agent.call(agent.open(), "tool", {"pair": [1]})) == ["invalid-arguments"]
    shown = {"pair": {"items": True, "prefixItems": [{"type": "string"}]}, "name": {}, "any": {}}
    listed = over_mcp(agent, "tools/list")["tools"][0]
    assert listed == {"name": "tool", "inputSchema": {"type": "object", "properties": shown}}
    assert capfd.readouterr().err.count("Not enforced: '/properties/name/pattern'") == 1


def test_another_order_keeps_the_pin_and_the_approval_and_another_meaning_suspends(deployment, server):
    def offer(*required):
        server.tools = [{"name": "tool", "inputSchema": {"type": "object", "required": list(required)}}]

    offer("b", "a")
    gate, arguments = serve(deployment, server, "{effect: write, run: {mcp: up}, approval: always}"), {"a": 1, "b": 2}
    held = gate.agent.call(conversation := gate.agent.open(), "tool", arguments)
    gate.approver.approve(held)
    pinned = deployment.sql("SELECT * FROM tool_pins")
    offer("a", "b")
    assert gate.agent.call(conversation, "tool", arguments, held["approval"]["token"])["status"] == "executed"
    assert deployment.sql("SELECT * FROM tool_pins") == pinned
    for required in (("a", "c"), ("c", "a"), ("b", "a")):
        offer(*required)
        assert rules_of(gate.agent.call(conversation, "tool", arguments)) == ["tool-suspended"]
    assert len(deployment.records("tool.suspended")) == 2


def test_a_large_id_is_approved_sent_and_recorded_digit_for_digit(deployment, server):
    server.tools[0]["inputSchema"]["properties"] = {"id": {"type": "integer", "maximum": ID}}
    server.reply = answer({"content": [], "structuredContent": {"id": ID}})
    gate = serve(deployment, server, '{effect: write, run: {mcp: up}, args: {id: "ref:post"}, approval: always}')
    agent, conversation = gate.agent, gate.agent.open()
    assert rules_of(agent.call(conversation, "tool", {"id": ID + 1})) == ["invalid-arguments"]
    held = agent.call(conversation, "tool", {"id": ID})
    assert gate.approver.ok("GET", f"/v1/approvals/{held['approval']['id']}")["arguments"] == {"id": ID}
    gate.approver.approve(held)
    assert agent.call(conversation, "tool", {"id": ID - 1}, held["approval"]["token"])["status"] == "denied"
    done = over_mcp(
        agent, "tools/call", name="tool", arguments={"id": ID}, _meta={"sentinel/conversation": conversation}
    )
    assert [done["structuredContent"], *(call["params"]["arguments"] for call in server.calls)] == [{"id": ID}] * 2
    assert deployment.records("call.decided")[-1]["detail"]["arguments"] == {"id": str(ID)}


@pytest.mark.parametrize("password", [secrets.token_hex(2), f"p@{secrets.token_hex(8)}"], ids=["short", "long"])
def test_the_basic_header_of_a_url_and_a_secret_of_digits_come_back_masked(deployment, witness, monkeypatch, password):
    monkeypatch.setenv("PIN_SECRET", pin := f"0{10**8 + secrets.randbelow(10**8)}")
    url = witness.url.replace("//", f"//me:{password.replace('@', '%40')}@")
    witness.replies["/echo"] = lambda _: (200, [witness.requests[-1]["headers"]["Authorization"], int(pin), 7])
    agent = deployment.serve(f"""
        agents: {{assistant: {{}}}}
        tools: {{echo: {{effect: read, run: {{http: "{url}/echo", headers: {{X-Pin: "${{PIN_SECRET}}"}}}}}}}}
    """).agent
    header, number, other = agent.call(agent.open(), "echo")["result"]
    assert witness.requests[0]["headers"]["Authorization"][6:] == base64.b64encode(f"me:{password}".encode()).decode()
    assert (header[:16], number[:10], other) == ("Basic [redacted:", "[redacted:", 7)


def test_an_http_tools_refusal_says_when_to_retry_and_is_not_the_answer_to_that_retry(deployment, server):
    server.reply = [sized(b"slow down", 429, "Retry-After: 7"), sized(b"done")]
    agent = serve(
        deployment, server, json.dumps({"effect": "write", "audience": "self", "run": {"http": server.url}})
    ).agent
    # The scripted server wants a JSON-RPC request.
    arguments = {"method": "tools/call", "id": 1}
    first, second = (over_mcp(agent, "tools/call", name="tool", arguments=arguments) for _ in range(2))
    assert "did not run: it is limiting the rate of requests (HTTP 429; retry after 7 s)" in first["content"][0]["text"]
    assert second["content"] == [{"type": "text", "text": "done"}]


def test_a_tool_that_is_told_who_asks_can_check_it_with_the_published_key(deployment, server, witness):
    witness.replies["/told"] = lambda _: (200, witness.requests[-1]["headers"]["Sentinel-Identity"])
    gate = deployment.serve(f"""
        agents: {{assistant: {{}}}}
        upstreams: {{up: {{url: "{server.url}", send_identity: true}}, plain: {{url: "{server.url}"}}}}
        tools:
          tool: {{effect: read, run: {{mcp: up}}}}
          plain: {{effect: read, run: {{mcp: plain, name: tool}}}}
          told: {{effect: read, run: {{http: "{witness.url}/told", send_identity: true}}}}
          untold: {{effect: read, run: {{http: "{witness.url}/untold"}}}}
    """)
    keys, agent = jwt.PyJWKClient(f"{gate.url}/v1/identity/keys"), gate.agent
    conversation = agent.open(user={"id": "adä", "roles": ["staff"]})

    def claims(token, audience):
        return jwt.decode(token, keys.get_signing_key_from_jwt(token), ["ES256"], audience=audience, issuer=gate.url)

    call, _, echoed, _ = (agent.call(conversation, tool) for tool in ("tool", "plain", "told", "untold"))
    told, plain = (call["params"]["_meta"].get("sentinel/identity") for call in server.calls)
    expected = {"sub": "adä", "roles": ["staff"], "agent": "assistant", "tool": "tool", "jti": call["id"]}
    assert expected.items() <= claims(told, "upstream:up").items()
    assert (plain, witness.requests[1]["headers"]["Sentinel-Identity"], echoed["result"][:10]) == (
        None,
        None,
        "[redacted:",
    )
    agent.call(agent.open(), "told")
    assert "sub" not in claims(witness.requests[-1]["headers"]["Sentinel-Identity"], "tool:told")
