"""A real HTTP server that knows only the revisions with a handshake, or only the older transport."""

import asyncio
import json
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler

import pytest

from tests.support.loopback import Loopback
from tests.support.mcp_clients import Upstream
from tests.upstreams.calling import in_brief, run, until


@pytest.fixture
def older(tmp_path):
    mail = Upstream(tmp_path, "mail")
    with ExitStack() as mail.running:

        def start(way="sessions"):
            (mail.folder / "older").write_text(way)
            mail.url = mail.running.enter_context(mail.http())
            return mail

        yield start


@pytest.mark.parametrize("way", ["sessions", "plain", "sse"])
def test_results_errors_and_progress_come_back(older, tmp_path, way):
    mail, tools, steps = older(way), ("search", "picture", "fail", "refuse", "steps"), []

    async def progress(done, total, message):
        steps.append(message)

    async def work(call):
        return [await call({"to": "é"}, name=tool, progress=progress) for tool in tools]

    search, picture, fail, refuse, _ = run(tmp_path, work, url=mail.url)
    assert (search.value["mails"][0]["id"], [block["type"] for block in picture.blocks]) == ("m1", ["text", "image"])
    assert (fail.error, refuse.code) == ("the mailbox is full", -32050)
    assert steps == ([] if way == "plain" else ["step 1", "step 2"])
    for tool in tools:
        (sent,) = mail.calls(tool)
        assert (sent["arguments"], "mcp-session-id" in sent["headers"]) == ({"to": "é"}, way == "sessions")


def test_a_ping_is_answered_a_question_refused_and_a_call_that_is_given_up_cancelled(older, tmp_path):
    async def work(call):
        outcomes = await asyncio.gather(*(call(name="ask") for _ in range(5)))
        assert set(map(in_brief, outcomes)) == {"refused with -32600"}
        waiting = asyncio.create_task(call(name="hang"))
        await until(lambda: mail.calls("hang"))
        waiting.cancel()
        await until((mail.folder / "cancelled").exists)
        return await call(name="count")

    mail = older()
    assert in_brief(run(tmp_path, work, url=mail.url)) == 1
    assert (len(mail.calls("ask")), len(mail.calls("hang"))) == (5, 1)


def test_a_call_to_a_session_that_has_ended_is_known_not_to_have_run(older, tmp_path):
    async def work(call):
        await call(name="count")
        await asyncio.to_thread(lambda: (mail.running.close(), older()))
        return await call(name="send"), await call(name="count")

    mail = older()
    lost, next_one = run(tmp_path, work, url=mail.url)
    assert (lost.unsent, mail.calls("send"), in_brief(next_one)) == (True, [], 1)


def test_a_stream_that_the_server_closes_is_resumed(older, tmp_path):
    mail = older("resumable")
    assert in_brief(run(tmp_path, lambda call: call(name="leave"), url=mail.url)) == "mail did leave"
    assert len(mail.calls("leave")) == 1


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


def test_a_notice_that_the_server_never_takes_does_not_hold_up_later_calls(tmp_path):
    server = Loopback(Stalling)
    server.stalled = []

    async def work(call):
        await call()
        waiting = asyncio.create_task(call(name="hang"))
        await until(lambda: server.stalled)
        waiting.cancel()
        await until(lambda: "notifications/cancelled" in server.stalled)
        return await call()

    server.start()
    try:
        assert in_brief(run(tmp_path, work, url=server.url, connect_timeout_seconds=2)) == "done"
    finally:
        server.stop()
