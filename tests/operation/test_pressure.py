"""A server with room for 16 requests in a lane: one agent gets 8, and 4 at one tool."""

import json
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import anthropic
import openai
import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.shared.exceptions import MCPError

from sentinel_gate import RequestRefused, Sentinel
from sentinel_gate.enforce.capacity import Room
from sentinel_gate.store import keys
from tests.operation.support import Unfinished, begin_call, metrics_of, outcome_of, put, serve, settings_for
from tests.support.deployment import Client, eventually
from tests.support.mcp_clients import over_http, over_stdio
from tests.support.provider import Provider, Turn

SHARE = 8
LIMITS = {"max_in_flight": 2 * SHARE, "max_bytes": 100_000, "max_bytes_in_flight": 250_000}


@pytest.fixture(scope="module")
def provider():
    with Provider() as started:
        yield started


@pytest.fixture(scope="module")
def started(shared_deployment, shared_witness, provider):
    settings = settings_for(shared_witness, limits=LIMITS, providers=provider.config())
    return serve(shared_deployment, put(shared_deployment.folder / "sentinel.yaml", settings), "--no-worker")


@pytest.fixture
def server(started, tools):
    started.agent.open()
    yield started
    tools.released.set()
    # Every place is given back, however its request ended. The one left is this request's own.
    eventually(lambda: (now := metrics_of(started))("requests_in_flight") == 1 and not now("bytes_in_flight"))


def in_flight(server, lane):
    return metrics_of(server)("requests_in_flight", lane=lane)


@contextmanager
def filled(server, client, count=SHARE, path="/v1/conversations", lane="calls", text=""):
    """With requests whose bodies never end."""
    before, body = in_flight(server, lane), {"messages": [{"provenance": "USER_INPUT", "text": text}]}
    requests = [Unfinished(client, "POST", path, body, withhold=1) for _ in range(count)]

    def leave():
        for request in requests:
            request.socket.close()

    try:
        eventually(lambda: in_flight(server, lane) == before + count)
        yield leave
    finally:
        leave()


def assert_busy(reply, setting="limits.max_in_flight"):
    assert (reply.status_code, reply.headers["retry-after"]) == (429, "1")
    assert f"({setting})" in reply.json()["detail"]


@given(st.integers(8, 200), st.lists(st.tuples(st.integers(0, 3), st.booleans()), max_size=400))
def test_a_room_is_never_overfull_and_nobody_holds_more_than_half(size, steps):
    room, held = Room(), [0] * 4
    for holder, leaves in steps:
        if leaves and held[holder]:
            room.give_back(holder, 1)
            held[holder] -= 1
        else:
            held[holder] += room.take(holder, 1, size)
        assert room.used == sum(held) <= size and max(held) <= size / 2


def test_a_flooding_agent_is_refused_and_starves_nobody(server, tools, shared_deployment):
    second = server.client("second", "agent")
    conversation = server.agent.open()
    held, released = (server.agent.call(conversation, tool) for tool in ("wire", "note"))
    with filled(server, server.agent):
        assert_busy(server.agent.post(f"/v1/conversations/{conversation}/calls", json={"tool": "quick"}))
        assert tools.ran("/quick") == []
        assert second.call(second.open(), "quick")["status"] == "executed"
        assert server.approver.approve(held).status_code == 200
        assert server.agent.ok("POST", f"/v1/calls/{released['id']}/result", {"result": 1})["status"] == "executed"
        assert server.agent.get("/health").status_code == 200
        with filled(server, second, SHARE // 2):
            assert_busy(second.post("/v1/conversations"))
            assert server.client("third", "agent").open()
    assert metrics_of(server)("turned_away_total", lane="calls") >= 2
    eventually(lambda: 429 in [record["detail"]["status"] for record in shared_deployment.records("request.refused")])


def test_a_revoked_key_cannot_keep_the_places_of_its_successor(server, shared_deployment):
    made = server.admin.ok("POST", "/v1/keys", {"name": "assistant", "role": "agent"})
    with Client(server.url, made["secret"]) as old:
        conversation = old.open()
        shared_deployment.sql("UPDATE api_keys SET revoked_at = now() WHERE hash = %s", (keys.hash_of(old.key),))
        stalled = [begin_call(old, conversation, "quick", withhold=1) for _ in range(SHARE)]
    for request in stalled:
        with request.socket:
            assert request.socket.recv(12) == b"HTTP/1.1 401"
    assert server.agent.call(conversation, "quick")["status"] == "executed"


def test_a_hung_tool_holds_up_only_the_calls_to_itself(server, tools):
    conversation = server.agent.open()
    hung = [begin_call(server.agent, conversation, "slow") for _ in range(SHARE // 2)]
    eventually(lambda: len(tools.ran("/slow")) == len(hung))
    # Hanging up frees no place: the call runs on.
    hung.pop().socket.close()
    refused = server.agent.post(f"/v1/conversations/{conversation}/calls", json={"tool": "slow"})
    assert_busy(refused)
    assert "the tool 'slow'" in refused.text
    call = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "slow"}}
    headers = {"Accept": "application/json, text/event-stream", "Sentinel-Conversation": conversation}
    by_mcp = server.agent.post("/mcp", json=call, headers=headers)
    assert (by_mcp.status_code, by_mcp.headers["Retry-After"], by_mcp.json()["id"]) == (429, "1", 7)
    assert "the tool 'slow'" in by_mcp.json()["error"]["message"]
    assert server.agent.call(conversation, "quick")["status"] == "executed"
    tools.released.set()
    assert {outcome_of(call)["status"] for call in hung} == {"executed"}
    assert len(tools.ran("/slow")) == SHARE // 2


def test_long_polls_crowd_out_no_call_and_all_wake_on_the_decision(server):
    conversation = server.agent.open()
    held = server.agent.call(conversation, "wire")
    polls = [Unfinished(server.agent, "GET", f"/v1/calls/{held['id']}?wait=60") for _ in range(SHARE)]
    eventually(lambda: in_flight(server, "waits") == SHARE)
    assert_busy(server.agent.get(f"/v1/calls/{held['id']}?wait=60"))
    assert server.agent.call(conversation, "quick")["status"] == "executed"
    server.approver.approve(held).raise_for_status()
    assert {outcome_of(poll)["approval"]["state"] for poll in polls} == {"approved"}


def test_event_streams_crowd_out_no_decision(server):
    held = server.agent.call(server.agent.open(), "wire")
    streams = [Unfinished(server.approver, "GET", "/v1/events") for _ in range(SHARE)]
    eventually(lambda: in_flight(server, "streams") == SHARE)
    assert_busy(server.approver.get("/v1/events"))
    assert server.approver.approve(held).status_code == 200
    for stream in streams:
        stream.socket.close()


def test_bytes_are_counted_whether_or_not_a_request_states_them(server):
    body = json.dumps({"messages": [{"provenance": "USER_INPUT", "text": "word " * 18_000}]}).encode()
    with filled(server, server.agent, 1, text="word " * 18_000):
        assert_busy(server.agent.post("/v1/conversations", content=body), "limits.max_bytes_in_flight")
        assert_busy(server.agent.post("/v1/conversations", content=iter([body])), "limits.max_bytes_in_flight")
        assert server.agent.post("/v1/conversations", content=body * 2).status_code == 413
        assert server.agent.open("A small one still passes.")
        assert server.client("second", "agent").post("/v1/conversations", content=iter([body])).status_code == 201


def test_callers_that_wait_in_the_database_leave_connections_for_others(server, shared_deployment):
    """One agent, in two lanes, asks for more connections than the pool has."""
    conversations = [server.agent.open() for _ in range(2 * SHARE)]
    released = [server.agent.call(conversation, "note") for conversation in conversations[SHARE:]]
    second = server.client("second", "agent")
    message = {"messages": [{"provenance": "USER_INPUT", "text": "Hello"}]}
    blocked = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    with psycopg.connect(shared_deployment.url) as blocker:
        blocker.execute("SELECT FROM conversations WHERE id = ANY(%s) FOR UPDATE", (conversations,))
        stuck = [
            Unfinished(server.agent, "POST", f"/v1/conversations/{id}/messages", message)
            for id in conversations[:SHARE]
        ]
        stuck += [
            Unfinished(server.agent, "POST", f"/v1/calls/{call['id']}/result", {"result": 1}) for call in released
        ]
        eventually(lambda: len(shared_deployment.sql(blocked)) >= 9)
        assert second.call(second.open(), "quick")["status"] == "executed"
        assert server.approver.ok("GET", "/v1/approvals") and second.get("/health").status_code == 200
        assert len(shared_deployment.sql(blocked)) == 9
    assert [request.finish()[0] for request in stuck] == [200] * len(stuck)


def test_made_up_keys_share_one_place_on_the_doorstep(server, shared_deployment):
    server.approver.ok("GET", "/v1/approvals")
    strangers = [SimpleNamespace(key=f"made-up-{n}", base_url=server.url) for n in range(3 * SHARE)]
    with psycopg.connect(shared_deployment.url) as blocker:
        blocker.execute("LOCK api_keys")
        knocking = [Unfinished(stranger, "GET", "/v1/approvals") for stranger in strangers]
        assert knocking.pop().finish()[0] == 429
        known = Unfinished(server.approver, "GET", "/v1/approvals")
        assert server.agent.get("/health/live").status_code == 200
    assert known.finish()[0] == 200
    assert [request.finish()[0] for request in knocking].count(401) == 2 * SHARE


def test_each_providers_sdk_reads_the_429_as_its_own(server, provider, tools):
    asked = {"model": "m", "max_tokens": 1, "messages": [{"role": "user", "content": "Hello"}]}
    options = {"api_key": server.agent.key, "max_retries": 0}
    with (
        openai.OpenAI(base_url=f"{server.url}/proxy/openai", **options) as first,
        anthropic.Anthropic(base_url=f"{server.url}/proxy/anthropic", **options) as second,
    ):
        provider.default = lambda _: tools.hang({}) and Turn("Hello")
        hung = [Unfinished(server.agent, "POST", "/proxy/openai/chat/completions", asked) for _ in range(SHARE // 2)]
        eventually(lambda: len(provider.requests) == len(hung))
        with pytest.raises(openai.RateLimitError, match="the provider 'openai'") as refused:
            first.chat.completions.create(**asked)
        assert refused.value.response.headers["retry-after"] == "1"
        assert "x-should-retry" not in refused.value.response.headers
        provider.default = Turn("Hello")
        assert second.messages.create(**asked).content[0].text == "Hello"
        eventually(lambda: in_flight(server, "proxy") == len(hung))
        with filled(server, server.agent, SHARE // 2, "/proxy/anthropic/v1/messages", "proxy"):
            with pytest.raises(anthropic.RateLimitError, match="max_in_flight") as refused:
                second.messages.create(**asked)
            assert refused.value.body["error"]["type"] == "rate_limit_error"
    for request in hung:
        request.socket.close()


def after_a_refusal(server, action):
    before = metrics_of(server)("turned_away_total")

    def watch():
        eventually(lambda: metrics_of(server)("turned_away_total") > before)
        action()

    threading.Thread(target=watch, daemon=True).start()


def test_the_sdk_waits_out_a_429_and_gives_up_with_the_cause(server, tools, monkeypatch):
    with Sentinel(server.url, server.agent.key) as client:
        conversation = client.open()
        with filled(server, server.agent) as leave:
            with monkeypatch.context() as patch, pytest.raises(RequestRefused, match="max_in_flight") as refused:
                patch.setattr("sentinel_gate.client._protocol._LONGEST_RETRY_AFTER", 0)
                patch.setattr("sentinel_gate.client._protocol._RETRY_PAUSES", (0, 0, 0))
                conversation.call("quick", {})
            assert refused.value.status == 429
            after_a_refusal(server, leave)
            assert conversation.call("quick", {}).status == "executed"
    assert tools.ran("/quick") == [{}]


def test_an_mcp_client_is_told_the_cause_and_the_bridge_waits_it_out(server, tools):
    with over_http(server.url, server.agent.key) as direct, over_stdio(server.url, server.agent.key) as bridged:
        eventually(lambda: not in_flight(server, "calls"))
        with filled(server, server.agent) as leave:
            with pytest.raises(MCPError, match="max_in_flight"):
                direct.call_tool("quick", {})
            after_a_refusal(server, leave)
            assert not bridged.call_tool("quick", {}).is_error
    assert tools.ran("/quick") == [{}]
