"""The gateway, driven by the official SDK's client, in front of two real MCP servers."""

import json
import re
import secrets
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from mcp.shared.exceptions import MCPError
from mcp_types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from sentinel_gate.doors.mcp.names import WAIT_TOOL, exposed_name
from tests.support.credentials import password
from tests.support.deployment import SENTINEL, eventually, sentinel
from tests.support.mcp_clients import Upstream, about, over_http, over_stdio, text_of
from tests.support.witness import Witness

ACCEPTS = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


@pytest.fixture(scope="module")
def world(shared_deployment):
    mail, crm = Upstream(shared_deployment.folder, "mail"), Upstream(shared_deployment.folder, "crm")
    with crm.http() as crm_url, Witness() as witness:
        server = shared_deployment.serve(f"""
            gateway: {{hold_seconds: 0.2}}
            limits: {{max_bytes: 50000}}
            agents:
              assistant: {{}}
              narrow: {{tools: [search]}}
            allowlists: {{email: ["*@example.com"]}}
            upstreams:
              mail: {mail.stdio()}
              crm: {{url: "{crm_url}"}}
              dead: {{command: [no-such-program]}}
            tools:
              send: {{effect: write, run: {{mcp: mail}}, args: {{to: "to:email"}}, trusted: ["**"], private: false}}
              crm/send: {{effect: write, run: {{mcp: crm, name: send}}, audience: self, repeatable: true}}
              search: {{effect: read, run: {{mcp: mail}}}}
              picture: {{effect: read, run: {{mcp: crm}}}}
              fail: {{effect: read, run: {{mcp: mail}}}}
              refuse: {{effect: read, run: {{mcp: mail}}}}
              steps: {{effect: read, run: {{mcp: crm}}}}
              flood: {{effect: read, run: {{mcp: mail}}}}
              gone: {{effect: read, run: {{mcp: dead}}}}
              hub: {{run: {{http: "{witness.url}/hub"}}, dispatches: {{tool: name, arguments: args}}}}
              wire: {{effect: critical, run: client, args: {{to: "to:email"}}, trusted: ["**"], private: false}}
              tick: {{effect: write, run: client, audience: self, repeatable: true, trusted: ["**"], private: false}}
              pay: {{effect: write, run: {{http: "{witness.url}/pay"}}, audience: self, private: false}}
              note: {{effect: write, run: client}}
        """)

        def accept_all():
            tools = [
                tool for tool in server.admin.ok("GET", "/v1/tools")["items"] if tool["upstream"] in ("mail", "crm")
            ]
            return all(tool["digest"] for tool in tools) and tools

        for tool in eventually(accept_all):
            server.admin.ok("POST", "/v1/tools/accept", {"tool": tool["name"], "digest": tool["digest"]})
        yield SimpleNamespace(server=server, deployment=shared_deployment, mail=mail, crm=crm, witness=witness)


def connect(world, conversation=None, **options):
    headers = {"Sentinel-Conversation": conversation or secrets.token_hex(4)}
    return over_http(world.server.url, world.server.agent.key, headers, **options)


def stranger():
    return {"to": f"{secrets.token_hex(4)}@evil.example"}


def sent(world, arguments):
    return sum(call["arguments"] == arguments for call in world.mail.calls("send"))


def decide(world, held, verb="approve"):
    body = {"digest": about(held)["digest"]} if verb == "approve" else {"reason": "not ours"}
    world.server.approver.ok("POST", f"/v1/approvals/{about(held)['approval']['id']}/{verb}", body)


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_a_hold_is_an_error_result_and_the_retry_runs_once(world, transport, mode):
    url, key, name, mail = world.server.url, world.server.agent.key, secrets.token_hex(4), stranger()
    opened = (
        connect(world, mode=mode) if transport == "http" else over_stdio(url, key, "--conversation", name, mode=mode)
    )
    with opened as client:
        steps = []

        async def on_progress(progress, total, message):
            steps.append((progress, total, message))

        assert text_of(client.call_tool("steps", progress_callback=on_progress)) == "crm did steps"
        assert steps == [(1, 2, "step 1"), (2, 2, "step 2")]

        held = client.call_tool("send", mail)
        approval = about(held)["approval"]["id"]
        assert held.is_error
        assert re.match(rf"Not executed: .*waiting for approval.*{url}/\S*{approval}", text_of(held))
        assert "Retry the same call" in text_of(held)
        assert (about(client.call_tool("send", mail))["approval"]["id"], sent(world, mail)) == (approval, 0)

        decide(world, held)
        assert text_of(client.call_tool(WAIT_TOOL, {"approval_id": approval})).startswith("Approved.")
        assert text_of(client.call_tool("send", mail)) == "mail did send"
        again = client.call_tool("send", mail)
        assert (again.is_error, again.content[0].text, sent(world, mail)) == (False, "mail did send", 1)
        assert "not run again" in again.content[1].text


@pytest.mark.parametrize("version", HANDSHAKE_PROTOCOL_VERSIONS)
def test_every_handshake_revision_is_spoken(world, version):
    def ask(method, params, **headers):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return world.server.agent.post("/mcp", json=body, headers=ACCEPTS | headers).json()["result"]

    hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    assert ask("initialize", hello)["protocolVersion"] == version
    assert (
        "billing@" in ask("tools/call", {"name": "search"}, **{"MCP-Protocol-Version": version})["content"][0]["text"]
    )


def test_the_tool_list_depends_on_the_key_and_survives_a_dead_upstream(world):
    with connect(world) as client:
        before = client.list_tools().tools
        client.call_tool("search")
        assert client.list_tools().tools == before
        assert about(client.call_tool("gone"))["reasons"][0]["rule"] == "upstream-unavailable"
        assert about(client.call_tool("note"))["status"] == "denied"
    names = {
        "send",
        exposed_name("crm/send"),
        "search",
        "picture",
        "fail",
        "refuse",
        "steps",
        "flood",
        "hub",
        "pay",
        WAIT_TOOL,
    }
    assert {tool.name for tool in before} == names
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in names)
    with over_http(world.server.url, world.server.client("narrow", "agent").key) as client:
        assert [tool.name for tool in client.list_tools().tools] == ["search", WAIT_TOOL]
        assert about(client.call_tool("send"))["reasons"][0]["rule"] == "tool-not-given"
        assert client.list_resources().resources == []


def test_results_pass_through_whole(world):
    with connect(world) as client:
        assert client.call_tool("pay").structured_content == {"ok": True}
        assert text_of(client.call_tool(exposed_name("crm/send"))) == "crm did send"
        found = client.call_tool("search")
        assert found.structured_content == json.loads(text_of(found))
        assert [block.type for block in client.call_tool("picture").content] == ["text", "image"]
        failed = client.call_tool("fail")
        assert (failed.is_error, text_of(failed)) == (True, "the mailbox is full")
        with pytest.raises(MCPError) as refused:
            client.call_tool("refuse")
        assert (refused.value.code, refused.value.message) == (-32050, "not today")
        flood = client.call_tool("flood")
        assert (flood.is_error, "limits.max_bytes" in text_of(flood)) == (True, True)


def test_identical_calls_in_flight_run_once_but_reads_and_repeatable_tools_always_run(world):
    world.witness.replies["/pay"] = world.witness.hang
    world.witness.arrived.clear()
    with connect(world) as client, ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(client.call_tool, "pay", {"n": 1}) for _ in range(4)]
        world.witness.arrived.wait(60)
        world.witness.released.set()
        assert sorted(about(call.result())["repeated"] for call in calls) == [False, True, True, True]
        assert world.witness.ran("/pay").count({"n": 1}) == 1

        world.deployment.sql("UPDATE calls SET finished_at = finished_at - interval '61 s'")
        assert not about(client.call_tool("pay", {"n": 1}))["repeated"]
        for tool in ("search", exposed_name("crm/send")):
            assert [about(client.call_tool(tool))["repeated"] for _ in range(2)] == [False, False]


def test_a_write_runs_again_after_a_different_write_but_not_after_a_read(world):
    world.witness.replies.pop("/pay", None)
    with connect(world) as client:
        for value in (0, 1, 0):
            assert not about(client.call_tool("pay", {"value": value}))["repeated"]
        client.call_tool("search")
        assert about(client.call_tool("pay", {"value": 0}))["repeated"]
    assert [call["value"] for call in world.witness.ran("/pay") if "value" in call] == [0, 1, 0]


def test_a_dispatched_call_repeats_as_the_tool_that_it_names(world):
    wire = {"name": "wire", "args": stranger()}
    with connect(world) as client:
        decide(world, client.call_tool("hub", wire))
        assert about(client.call_tool("hub", wire))["status"] == "executed"
        assert [about(client.call_tool("hub", {"name": "tick"}))["repeated"] for _ in range(2)] == [False, False]
        assert about(client.call_tool("hub", wire))["repeated"]
    assert [call["name"] for call in world.witness.ran("/hub")] == ["wire", "tick", "tick"]


def test_a_call_whose_outcome_is_unknown_is_not_sent_again_however_late_the_retry(world):
    world.witness.replies["/pay"] = lambda _: (None, b"")
    with connect(world) as client:
        assert about(client.call_tool("pay", {"n": 2}))["status"] == "unknown"
        world.deployment.sql("UPDATE calls SET finished_at = finished_at - interval '1 hour'")
        assert (about(client.call_tool("pay", {"n": 2}))["repeated"], world.witness.ran("/pay").count({"n": 2})) == (
            True,
            1,
        )
    del world.witness.replies["/pay"]


def test_a_rejection_is_told_and_a_retry_does_not_ask_again(world):
    with connect(world) as client:
        client.call_tool("search")
        held = client.call_tool("send", mail := stranger())
        threading.Timer(0.2, decide, (world, held, "reject")).start()
        assert "not ours" in text_of(client.call_tool(WAIT_TOOL, {"approval_id": about(held)["approval"]["id"]}))
        retried = client.call_tool("send", mail)
        assert (about(retried)["status"], "not ours" in text_of(retried), sent(world, mail)) == ("denied", True, 0)


def test_a_conversation_is_named_by_header_or_meta_and_never_by_an_argument(world):
    agent, mail = world.server.agent, stranger()
    conversation = agent.open(f"Write to {mail['to']}", untrusted="a page")
    with over_http(world.server.url, agent.key) as client:
        assert about(client.call_tool("send", mail | {"sentinel/conversation": conversation}))["status"] == "held"
        assert (
            about(client.call_tool("send", mail, meta={"sentinel/conversation": conversation}))["status"] == "executed"
        )
    with connect(world, conversation) as client:
        assert about(client.call_tool("send", mail))["repeated"]
    other = world.server.client("narrow", "agent").key
    with (
        over_http(world.server.url, other, {"Sentinel-Conversation": conversation}) as client,
        pytest.raises(MCPError, match="no such conversation"),
    ):
        client.call_tool("search")


def test_the_standing_conversation_starts_tainted_and_private_and_is_renewed(world):
    deployment, user = world.deployment, secrets.token_hex(4)

    def standing(client):
        call = about(client.call_tool("search"))["id"]
        return deployment.sql("SELECT conversation FROM calls WHERE id = %s", (call,))[0]["conversation"]

    def idle(conversation):
        deployment.sql("UPDATE conversations SET active_at = now() - interval '31 min' WHERE id = %s", (conversation,))

    with over_http(world.server.url, world.server.agent.key, {"Sentinel-User": user}) as client:
        held = client.call_tool("send", stranger() | {"body": "words of its own"})
        assert [reason["rule"] for reason in about(held)["reasons"]] == [
            "tainted-unknown-origin",
            "private-data-leaving",
        ]
        first = standing(client)
        idle(first)
        assert standing(client) == first
        decide(world, held, "reject")
        idle(first)
        assert (second := standing(client)) != first
        env = {"SENTINEL_URL": world.server.url, "SENTINEL_API_KEY": world.server.approver.key}
        assert second in sentinel("conversations", "renew", "assistant", "--user", user, env=env, check=0).stdout
        assert standing(client) not in (first, second)


def test_resources_pass_through_from_every_page_and_upstream_as_untrusted_content(world):
    with connect(world) as client:
        assert about(client.call_tool("send", stranger()))["status"] == "executed"
        assert client.read_resource("crm://pages/7").contents[0].text.startswith("crm says")
        held = client.call_tool("send", {"to": "pages@evil.example"})
        (target,) = world.server.approver.ok("GET", f"/v1/approvals/{about(held)['approval']['id']}")["targets"]
        assert target["passage"]["source"] == "a resource of the upstream 'crm'"
        uris = [resource.uri for resource in client.list_resources().resources]
        assert uris == ["mail://pages/1", "mail://pages/2", "crm://pages/1", "crm://pages/2"]
        assert len(client.list_resource_templates().resource_templates) == 2


def test_a_listing_is_taken_in_as_text_once_and_a_read_is_recorded_without_the_users_password(world):
    said = password()
    conversation = world.server.agent.open(f"my password is {said}")
    with connect(world, conversation) as client:
        client.list_resources(), client.list_resources()
        held = client.call_tool("send", {"to": "crm://pages/2"})
        client.read_resource(f"crm://pages/{said}")
    (target,) = world.server.approver.ok("GET", f"/v1/approvals/{about(held)['approval']['id']}")["targets"]
    assert target["passage"]["source"] == "a list of resources"
    records = [record for record in world.deployment.records() if record["conversation"] == conversation]
    assert [record["kind"] for record in records].count("message") == 3
    assert said not in str(records) and "crm://pages/[redacted:" in str(records)


def test_a_prompt_speaks_as_the_user_but_vouches_for_nothing(world):
    with connect(world) as client:
        mail = stranger()
        assert client.get_prompt("crm_greet", {"whom": mail["to"]}).messages[0].content.text.startswith("crm greet")
        assert about(client.call_tool("send", mail))["status"] == "held"
        assert {prompt.name for prompt in client.list_prompts().prompts} == {
            "mail_greet",
            "crm_greet",
            "only-mail",
            "only-crm",
        }


def frame(arguments):
    return b'{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"send","arguments":%s}}' % arguments


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b'{"jsonrpc":"2.0","id":7}',
        b'{"jsonrpc":"2.0","id":7,"method":"tools/explode"}',
        frame(b'{"to":"a@example.com","to":"b@evil.example"}'),
        frame(b'{"to":"a\\u0000"}'),
        frame(b'{"n":NaN}'),
        frame(b"[1]"),
        frame(b'{"a":%s}' % (b"[" * 500 + b"]" * 500)),
        frame(b'{"a":"%s"}' % (b"x" * 60_000)),
    ],
    ids=range(10),
)
def test_a_malformed_frame_gets_an_mcp_error_leaves_a_record_and_runs_nothing(world, body):
    calls, refusals = len(world.mail.calls("send")), len(world.deployment.records("request.refused"))
    reply = world.server.agent.post("/mcp", content=body, headers=ACCEPTS)
    assert reply.status_code < 500
    assert reply.json()["error"]["code"] < 0
    assert (len(world.mail.calls("send")), len(world.deployment.records("request.refused"))) == (calls, refusals + 1)


def test_only_an_agents_key_opens_the_gateway(world):
    assert world.server.admin.post("/mcp", content=frame(b"{}"), headers=ACCEPTS).status_code == 403
    assert world.server.agent.post("/mcp", content=frame(b"{}"), headers={"Authorization": ""}).status_code == 401


def test_the_bridge_passes_bytes_on_unchanged_and_says_why_it_cannot(world):
    def bridged(key, lines):
        env = {"SENTINEL_URL": world.server.url, "SENTINEL_API_KEY": key}
        done = subprocess.run([*SENTINEL, "mcp"], input=lines, env=env, capture_output=True, timeout=120, check=True)
        return {reply["id"]: reply["error"]["message"] for reply in map(json.loads, done.stdout.splitlines())}

    errors = bridged(world.server.agent.key, b"not json\r\n\n" + frame(b'{"to":"a@example.com","to":"b"}') + b"\n")
    assert ("not valid JSON" in errors[None], "duplicate key" in errors[7]) == (True, True)
    assert "401" in bridged("wrong", frame(b"{}"))[7]


def raw_call(version, tool, **changes):
    """The headers and body of a `tools/call`, as a client of that revision sends them."""
    headers = ACCEPTS | {"Sentinel-Conversation": "raw", "MCP-Protocol-Version": version}
    params = {"name": tool, "arguments": {}}
    if version not in HANDSHAKE_PROTOCOL_VERSIONS:
        headers |= {"Mcp-Method": "tools/call", "Mcp-Name": tool}
        params["_meta"] = {PROTOCOL_VERSION_META_KEY: version, CLIENT_CAPABILITIES_META_KEY: {}}
    message = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params | changes.pop("params", {})}
    return headers | changes.pop("headers", {}), json.dumps(message | changes).encode()


def answer_to(server, headers, body):
    reply = server.agent.post("/mcp", headers=headers, content=body)
    return reply.json() if reply.content else {}


@pytest.mark.parametrize("version", [*HANDSHAKE_PROTOCOL_VERSIONS, *MODERN_PROTOCOL_VERSIONS])
def test_every_revision_of_the_protocol_gets_each_kind_of_answer(world, version):
    tools = ("search", "picture", "fail", "refuse", "undeclared", "note")
    answers = [answer_to(world.server, *raw_call(version, tool)) for tool in tools]
    kinds = ["error" if "error" in answer else answer["result"].get("isError", False) for answer in answers]
    assert kinds == [False, False, True, "error", True, True]


@pytest.mark.parametrize("version", [HANDSHAKE_PROTOCOL_VERSIONS[-1], MODERN_PROTOCOL_VERSIONS[-1]])
def test_a_malformed_request_runs_nothing(world, version):
    for changes in (
        {"jsonrpc": "1.0"},
        {"id": True},
        {"id": None},
        {"id": 1.5},
        {"method": "tools/cal"},
        {"params": {"name": 3}},
        {"params": {"arguments": []}},
        {"params": {"arguments": "x"}},
        {"params": {"_meta": "x"}},
        {"headers": {"Accept": "text/html"}},
        {"headers": {"MCP-Protocol-Version": "1999-01-01"}},
    ):
        assert "result" not in answer_to(world.server, *raw_call(version, "search", **changes)), changes


@pytest.mark.parametrize("version", [HANDSHAKE_PROTOCOL_VERSIONS[-1], MODERN_PROTOCOL_VERSIONS[-1]])
def test_a_result_that_is_no_object_reaches_an_older_client_as_text(deployment, tmp_path, version):
    mail = Upstream(tmp_path, "mail")
    (mail.folder / "numbers").touch()
    server = deployment.serve(f"""
        agents: {{assistant: {{}}}}
        upstreams: {{mail: {mail.stdio()}}}
        tools: {{numbers: {{effect: read, run: {{mcp: mail}}}}}}
    """)
    older = version in HANDSHAKE_PROTOCOL_VERSIONS
    with over_http(server.url, server.agent.key, mode="legacy" if older else version) as client:
        assert client.list_tools().tools[0].output_schema == (None if older else {"type": "array"})
    for _ in range(2):
        result = answer_to(server, *raw_call(version, "numbers"))["result"]
        assert [block["text"] for block in result["content"]] == ["two of them", *["[1, 2]"] * older]
        assert result.get("structuredContent") == (None if older else [1, 2])
