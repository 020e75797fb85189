"""Direct requests to a real HTTP server that knows only the revisions with a handshake."""

import asyncio
import json
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler

import pytest

from tests.enforce.calling import both, in_brief, is_direct, run
from tests.support.deployment import eventually
from tests.support.loopback import Loopback
from tests.support.mcp_clients import Upstream


@pytest.fixture
def older(tmp_path, monkeypatch):
    # The first listing may come before the handshake has ended, and so go through the SDK. The second cannot.
    monkeypatch.setattr("sentinel_gate.upstreams.link._FRESH_SECONDS", 0)
    mail = Upstream(tmp_path, "mail")
    with ExitStack() as mail.running:

        def start(way="sessions"):
            (mail.folder / "older").write_text(way)
            mail.url = mail.running.enter_context(mail.http())
            return mail

        yield start


def warm(linked, mail, work):
    async def after_a_call(call):
        await call(name="count")
        return await work(call)

    return run(linked, after_a_call, url=mail.url)


@pytest.mark.parametrize("way", ["sessions", "plain"])
def test_a_call_goes_and_comes_back_as_it_does_through_the_sdk(older, linked, way):
    mail, tools = older(way), ("search", "picture", "fail", "refuse")

    async def work(call):
        return [await both(call, {"to": "é"}, name=tool) for tool in tools]

    for tool, (direct, by_sdk) in zip(tools, warm(linked, mail, work), strict=True):
        assert direct == by_sdk != "unknown"
        sent = mail.calls(tool)
        assert list(map(is_direct, sent)) == [True, False]
        for call in sent:
            del call["headers"]["accept-encoding"], call["headers"]["content-length"]
        assert sent[0] == sent[1]
        assert ("mcp-session-id" in sent[0]["headers"]) == (way == "sessions")


def test_a_ping_is_answered_and_a_question_refused_so_that_the_call_goes_on(older, linked):
    mail = older()
    outcomes = warm(linked, mail, lambda call: asyncio.gather(*(both(call, name="ask") for _ in range(5))))
    assert {in_brief(outcome) for pair in outcomes for outcome in pair} == {"refused with -32600"}
    assert sum(map(is_direct, mail.calls("ask"))) == 5


def test_the_server_is_told_of_a_call_that_is_given_up(older, linked):
    async def work(call):
        waiting = asyncio.create_task(call(name="hang"))
        await asyncio.to_thread(eventually, lambda: mail.calls("hang"))
        waiting.cancel()
        await asyncio.to_thread(eventually, (mail.folder / "cancelled").exists, 15)
        return await call(name="count")

    mail = older()
    assert in_brief(warm(linked, mail, work)) == 2
    assert list(map(is_direct, mail.calls("hang"))) == [True]


def test_a_call_to_a_session_that_has_ended_is_known_not_to_have_run(older, linked, monkeypatch):
    async def work(call):
        await call(name="count")
        monkeypatch.setattr("sentinel_gate.upstreams.link._FRESH_SECONDS", 3600)
        await asyncio.to_thread(lambda: (mail.running.close(), older()))
        return await call(name="send"), await call(name="count")

    mail = older()
    lost, next_one = warm(linked, mail, work)
    assert (lost.unsent, mail.calls("send"), in_brief(next_one)) == (True, [], 1)


def test_a_server_whose_streams_can_be_resumed_is_left_to_the_sdk(older, linked):
    mail = older("resumable")
    assert in_brief(warm(linked, mail, lambda call: call(name="leave"))) == "mail did leave"
    assert [is_direct(call) for tool in ("count", "leave") for call in mail.calls(tool)] == [False, False]


class Stalling(BaseHTTPRequestHandler):
    """It never answers a call of `hang`, nor the notice that it is cancelled."""

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method = message["method"]
        if method == "notifications/cancelled" or (method == "tools/call" and message["params"]["name"] == "hang"):
            self.server.stalled.append(method)
            self.rfile.read()
            return
        about = {"protocolVersion": "2025-11-25", "serverInfo": {"name": "old", "version": "1"}}
        results = {
            "initialize": about | {"capabilities": {"tools": {}}},
            "tools/list": {"tools": []},
            "tools/call": {"content": [{"type": "text", "text": "done"}]},
        }
        reply = {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "no"}}
        body = json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}).encode() if "id" in message else b""
        self.send_response(200 if body else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_a_notice_that_the_server_never_takes_does_not_hold_up_later_calls(linked, monkeypatch):
    monkeypatch.setattr("sentinel_gate.upstreams.link._FRESH_SECONDS", 0)
    server = Loopback(Stalling)
    server.stalled = []

    async def work(call):
        await call(by_sdk=True)
        waiting = asyncio.create_task(call(name="hang"))
        await asyncio.to_thread(eventually, lambda: server.stalled)
        waiting.cancel()
        await asyncio.to_thread(eventually, lambda: "notifications/cancelled" in server.stalled)
        return await call(by_sdk=True)

    server.start()
    try:
        assert in_brief(run(linked, work, url=server.url, connect_timeout_seconds=4)) == "done"
    finally:
        server.stop()
