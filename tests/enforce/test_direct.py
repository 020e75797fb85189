"""Calls that go around the SDK's client. Scripted servers answer them, and the same call through the SDK."""

import asyncio
import json
import random
import re
import secrets
import sys
from codecs import BOM_UTF8
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
import uvloop

import sentinel_gate
from sentinel_gate.upstreams import streamable
from sentinel_gate.upstreams.link import Unreachable
from sentinel_gate.upstreams.reply import Reply
from sentinel_gate.verify.sandbox.authority import Authority
from tests.enforce.calling import both, in_brief, is_direct, run
from tests.support.deployment import eventually
from tests.support.loopback import Loopback

MODERN = "2026-07-28"
CACHING = {"ttlMs": 0, "cacheScope": "private"}
DONE = {"resultType": "complete", "content": [{"type": "text", "text": "dône"}]}
RESULT = json.dumps({"jsonrpc": "2.0", "id": 1, "result": DONE}, ensure_ascii=False).encode()
NOTE = b'{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"busy"}}'
CHANGED = b'{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
REFUSAL = b'{"jsonrpc":"2.0","id":1,"error":{"code":-32050,"message":"not today"}}'
JSON, EVENTS = "Content-Type: application/json", "Content-Type: text/event-stream"


def sized(body, status=200, *headers):
    return head(status, f"Content-Length: {len(body)}", *(headers or [JSON])) + body


def head(status, *headers):
    return "\r\n".join([f"HTTP/1.1 {status} Whatever", *headers, "", ""]).encode()


def chunked(*chunks, kind=EVENTS):
    return head(200, kind, "Transfer-Encoding: chunked") + b"".join(b"%x\r\n%s\r\n" % (len(c), c) for c in chunks)


def answer(result):
    return sized(json.dumps({"jsonrpc": "2.0", "id": 1, "result": result}).encode())


class Scripted(Loopback):
    """It answers a call with the bytes in `reply`, and then closes the connection if `closes`."""

    def __init__(self):
        self.reply, self.closes, self.calls, self.schema, self.greeting = sized(RESULT), False, [], {}, JSON
        self.left, self.listings, self.announces = [], 0, False
        super().__init__(Handler)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, message = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if message["method"] == "tools/call":
            headers = {name.lower(): value for name, value in self.headers.items()}
            server.calls.append({"path": self.path, "port": self.client_address[1], "headers": headers, **message})
            reply = server.reply if self.path != "/moved" else sized(RESULT)
            self.wfile.write(reply.replace(b'"id": 1,', b'"id": %d,' % message["id"]))
            self.close_connection = server.closes
            return
        result = {"tools": [{"name": "tool", "inputSchema": {"type": "object", **server.schema}}]}
        if message["method"] == "server/discover":
            result = {"supportedVersions": [MODERN], "capabilities": {"tools": {}}}
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": {"resultType": "complete", **CACHING, **result}}
        body = json.dumps(reply).encode()
        server.listings += message["method"] == "tools/list"
        if server.announces:
            server.announces = False
            self.wfile.write(chunked(b"data: %s\n\ndata: %s\n\n" % (CHANGED, body)) + END)
        else:
            self.wfile.write(sized(body, 200, server.greeting))

    def finish(self):
        self.server.left.append(self.client_address[1])

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    scripted = Scripted()
    scripted.start()
    yield scripted
    scripted.stop()


END = b"0\r\n\r\n"
REPLIES = {
    "json": (sized(RESULT), False, "dône"),
    "json in chunks": (chunked(RESULT[:9], RESULT[9:], kind=f"{JSON}; charset=utf-8") + END, False, "dône"),
    "json to the end of the connection": (head(200, JSON) + RESULT, True, "dône"),
    "after early hints": (head(103, "Link: </a>") + sized(RESULT), False, "dône"),
    "events": (chunked(b"event: message\ndata: %s\n\n" % NOTE, b"data:%s\r\n\r\n" % RESULT) + END, False, "dône"),
    "events that go on": (chunked(b": ping\n\nid: 1\ndata:\n\ndata: %s\n\n" % RESULT), False, "dône"),
    "an event of two lines": (chunked(b"data: %s\n\n" % RESULT.replace(b", ", b",\ndata: ")) + END, False, "dône"),
    "another sort of event": (chunked(b"event: x\ndata: %s\n\ndata: %s\n\n" % (REFUSAL, RESULT)) + END, False, "dône"),
    "null members": (sized(RESULT[:-1] + b', "error": null, "method": null}'), False, "dône"),
    "an event with null members": (chunked(b'data: %s, "method": null}\n\n' % RESULT[:-1]) + END, False, "dône"),
    "a header without end": (head(200)[:-2] + b"X: " + b"x" * 1_000_000, False, "unknown"),
    "a tool's error": (answer(DONE | {"isError": True}), False, "failed"),
    "more input": (answer({"resultType": "input_required", "requestState": "s"}), False, "failed"),
    "a protocol error": (sized(REFUSAL), False, -32050),
    "a protocol error with a 400": (sized(REFUSAL, 400), False, -32050),
    "a 404": (sized(b"", 404), False, -32601),
    "a 302": (sized(b"", 302, "Location: /moved"), False, -32600),
    "a 401": (sized(b"", 401), False, "unknown"),
    "a 502": (sized(b"<h1>", 502, "Content-Type: text/html"), False, "unknown"),
    "a result with a 500": (sized(RESULT, 500), False, "unknown"),
    "nothing": (b"", True, "unknown"),
    "half of the body": (sized(RESULT)[:-5], True, "unknown"),
    "not HTTP": (b"hello\r\n\r\n", False, "unknown"),
    "not JSON": (sized(b"{"), False, "unknown"),
    "not a result": (answer({"resultType": "complete", "content": 7}), False, "unknown"),
    "events without a response": (chunked(b"data: %s\n\n" % NOTE) + END, False, "unknown"),
    "an event that is not JSON": (chunked(b"data: {\n\n") + END, False, "unknown"),
    "too large": (answer(DONE | {"structuredContent": {"a": "x" * 700_000}}), False, "unknown"),
}


@pytest.mark.parametrize("case", REPLIES)
def test_a_reply_means_what_it_means_to_the_sdk_and_no_call_is_sent_twice(server, linked, case):
    server.reply, server.closes, expected = REPLIES[case]
    direct, by_sdk = run(linked, both, url=server.url)
    assert [in_brief(direct), in_brief(by_sdk)] == [expected, expected]
    assert direct == by_sdk or expected == -32600
    assert list(map(is_direct, server.calls)) == [True, False]


@pytest.mark.parametrize(
    "reply",
    [sized(b"", 202), sized(b"done", 200, "Content-Type: text/plain"), sized(RESULT.replace(b"1", b"0"))],
    ids=["accepted", "text", "another request's result"],
)
def test_a_call_that_was_taken_but_not_answered_is_unknown(server, linked, reply):
    server.reply = reply
    assert run(linked, lambda call: call(), url=server.url) == "unknown"


def test_the_server_is_sent_what_the_sdk_would_send(server, linked):
    arguments, headers = {"to": "é\r\n", "n": [1.5, None, {"a": None}]}, {"X-Key": secrets.token_hex(8)}
    run(linked, lambda call: both(call, arguments, name="tööl\r\nX: y"), url=f"{server.url}/a b?c=d", headers=headers)
    for call in server.calls:
        del call["id"], call["port"], call["headers"]["accept-encoding"], call["headers"]["content-length"]
    assert server.calls[0] == server.calls[1]
    assert server.calls[0]["params"]["arguments"] == arguments


def test_a_connection_is_used_again_unless_the_server_said_more_than_it_was_asked(server, linked):
    async def work(call):
        await call(), await call()
        server.reply = sized(RESULT) + sized(REFUSAL)
        return [await call(), await call()]

    assert list(map(in_brief, run(linked, work, url=server.url))) == ["dône", "dône"]
    first, *others = (call["port"] for call in server.calls)
    assert [port == first for port in others] == [True, True, False]


def test_a_call_that_is_given_up_closes_its_connection(server, linked):
    async def work(call):
        server.reply = b""
        waiting = asyncio.create_task(call())
        await asyncio.to_thread(eventually, lambda: server.calls)
        waiting.cancel()
        await asyncio.to_thread(eventually, lambda: server.calls[0]["port"] in server.left)
        server.reply = sized(RESULT)
        return await call()

    assert in_brief(run(linked, work, url=server.url)) == "dône"


def test_a_change_that_is_announced_in_a_reply_makes_the_next_call_list_again(server, linked, monkeypatch):
    monkeypatch.setattr("sentinel_gate.upstreams.link._FRESH_SECONDS", 3600)
    announcing, plain = chunked(b"data: %s\n\ndata: %s\n\n" % (CHANGED, RESULT)) + END, sized(RESULT)

    async def work(call):
        listings = []
        for server.reply, server.announces in [
            (plain, False),
            (announcing, False),
            (plain, True),
            *[(plain, False)] * 2,
        ]:
            assert in_brief(await call()) == "dône"
            listings.append(server.listings)
        return listings

    # The second listing is itself overtaken by an announcement.
    assert run(linked, work, url=server.url) == [1, 1, 2, 3, 3]
    assert all(map(is_direct, server.calls))


def test_a_server_whose_answer_only_the_sdk_can_read_is_left_to_it_on_later_connections_too(server, linked):
    async def work(call):
        return [await call() for _ in range(3)]

    server.reply = sized(RESULT, 200, f"{JSON}\nX-Line-End: bare")
    assert list(map(in_brief, run(linked, work, url=server.url))) == ["unknown", "dône", "dône"]
    assert list(map(is_direct, server.calls)) == [True, False, False]


def test_a_307_is_followed_by_the_sdk(server, linked):
    server.reply = sized(b"", 307, "Location: /moved")
    assert in_brief(run(linked, lambda call: call(), url=server.url)) == "dône"
    assert [call["path"] for call in server.calls] == ["/", "/", "/moved"]


@pytest.mark.parametrize("need", ["cookie", "mcp-param-region", "authorization", "host"])
def test_what_only_the_sdk_does_is_left_to_it(server, linked, need):
    url = server.url.replace("//", "//me:mine@") if need == "authorization" else server.url
    if need == "cookie":
        server.greeting = f"{JSON}\r\nSet-Cookie: node=7"
    elif need == "host":
        server.greeting = f"{JSON}\nX-Line-End: bare"
    elif need == "mcp-param-region":
        server.schema = {"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
    run(linked, lambda call: call({"region": "north"}), url=url)
    assert need in server.calls[0]["headers"] and not is_direct(server.calls[0])


def test_a_proxy_is_not_gone_around(server, linked, monkeypatch):
    for name in ("no_proxy", "NO_PROXY", "all_proxy", "ALL_PROXY", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url)
    opened = []

    async def refuse(self):
        opened.append(self)

    monkeypatch.setattr(streamable.Connections, "_open", refuse)
    assert in_brief(run(linked, lambda call: call(), url="http://tools.invalid/mcp")) == "dône"
    assert ([call["path"] for call in server.calls], opened) == (["http://tools.invalid/mcp"], [])


def test_tls_is_verified(linked, tmp_path, monkeypatch):
    authority, server = Authority(), Scripted()
    server.socket = authority.context("localhost").wrap_socket(server.socket, server_side=True)
    server.start()
    (tmp_path / "ca.pem").write_bytes(authority.certificate)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    url = f"https://localhost:{server.server_port}"

    async def untrusted():
        tls = streamable.httpx2.create_ssl_context()
        with closing(streamable.Connections("127.0.0.1", server.server_port, tls, 10)) as connections:
            return await connections.exchange(b"", None)

    try:
        assert in_brief(run(linked, lambda call: call(), url=url)) == "dône"
        (tmp_path / "ca.pem").write_bytes(Authority().certificate)
        assert uvloop.run(untrusted()) is None
        with pytest.raises(Unreachable):
            run(linked, lambda call: call(), url=url)
    finally:
        server.stop()
    assert list(map(is_direct, server.calls)) == [True]


def test_events_read_the_same_however_they_are_cut():
    choose = random.Random(9)
    for _ in range(300):
        end = choose.choice([b"\n", b"\r\n", b"\r"])
        stream = b"data: %s\n\n: hi\n\nevent: message\ndata: %s\n\n" % (NOTE, RESULT.replace(b", ", b",\ndata: "))
        stream = choose.choice([b"", BOM_UTF8]) + stream.replace(b"\n", end)
        cuts = sorted(choose.sample(range(len(stream)), choose.randrange(40)))
        asides = []
        reply = Reply(10_000, asides.append)
        reply.begin(200, b"text/event-stream")
        # Before the stream has ended, since a server may keep it open.
        assert any(reply.feed(stream[start:stop]) for start, stop in zip([0, *cuts], [*cuts, None], strict=True))
        assert (asides, reply.response(whole=True)) == ([json.loads(NOTE)], json.loads(RESULT))


# It speaks the handshake, and answers a call with its argument `say`, in which ID stands for the request's id.
OLD_SERVER = """
import json, os, sys, time
for line in sys.stdin:
    print(line, end="", file=open("heard", "a"))
    message = json.loads(line)
    method, reply = message.get("method"), {"jsonrpc": "2.0", "id": message.get("id")}
    if method == "tools/call":
        said = message["params"]["arguments"]["say"].replace("ID", json.dumps(message["id"]))
        if said == "exit":
            break
        if said == "deaf":
            os.close(0)
            print(json.dumps(reply | {"result": {"content": []}}), flush=True)
            time.sleep(100)
        sys.stdout.buffer.write(said.encode("latin-1"))
    elif method == "initialize":
        about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "old", "version": "1"}}
        print(json.dumps(reply | {"result": about | {"capabilities": {"tools": {}}}}))
    elif method == "tools/list":
        print(json.dumps(reply | {"result": {"tools": [{"name": "tool", "inputSchema": {"type": "object"}}]}}))
    elif method and "id" in message:
        print(json.dumps(reply | {"error": {"code": -32601, "message": "no"}}))
    sys.stdout.flush()
"""
OLD = {"command": [sys.executable, "-S", "-c", OLD_SERVER]}
SAID = '{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"%s"}]}}\n'


def heard(folder):
    return [json.loads(line) for line in (folder / "heard").read_text().splitlines()]


@pytest.mark.parametrize(
    ("say", "expected"),
    [
        (SAID % "done", "done"),
        ("Starting up...\n\n[1]\n" + (SAID % "done").replace("\n", "\r\n"), "done"),
        (SAID % ("x" * 99_000), "x" * 99_000),
        ((SAID % "done").replace('"id"', '"error":null,"method":null,"id"'), "done"),
        (SAID % "\xff", "\ufffd"),
        (SAID % "first" + SAID % "second", "first"),
        ('{"jsonrpc":"2.0","id":ID,"method":"ping"}\n' + SAID % "done", "done"),
        ('{"jsonrpc":"2.0","id":ID,"error":{"code":-32603,"message":"broken"}}\n', -32603),
        (SAID % "\\ud800", "unknown"),
        (SAID % ("x" * 300_000), "unknown"),
        ("exit", "unknown"),
    ],
    ids=[
        "plain",
        "noise",
        "long",
        "nulls",
        "not UTF-8",
        "twice",
        "a request",
        "error",
        "surrogate",
        "too large",
        "exit",
    ],
)
def test_a_process_is_heard_alike_on_either_way(linked, tmp_path, say, expected):
    direct, by_sdk = run(linked, lambda call: both(call, {"say": say}), **OLD)
    assert (in_brief(direct), direct) == (expected, by_sdk)
    first, second = (message for message in heard(tmp_path) if message.get("method") == "tools/call")
    assert (type(first["id"]), type(second["id"]), first["params"]) == (str, int, second["params"])
    assert ({"jsonrpc": "2.0", "id": first["id"], "result": {}} in heard(tmp_path)) == ("ping" in say)


def test_a_process_is_told_of_a_call_that_is_given_up_and_others_get_their_own_answers(linked, tmp_path):
    async def work(call):
        await call({"say": SAID % "ready"})
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(call({"say": "", "hangs": True}), 0.2)
        return await asyncio.gather(*(call({"say": SAID % n}, by_sdk=n % 3 == 0) for n in range(30)))

    assert list(map(in_brief, run(linked, work, **OLD))) == list(range(30))
    (hung,) = (message["id"] for message in heard(tmp_path) if "hangs" in json.dumps(message))
    cancelled = [message["params"] for message in heard(tmp_path) if message["method"] == "notifications/cancelled"]
    assert cancelled == [{"requestId": hung}]


def test_a_process_that_closes_its_input_and_stays_is_not_waited_for(linked, monkeypatch):
    monkeypatch.setattr("sentinel_gate.upstreams.stdio._LAST_ANSWER_SECONDS", 0.2)
    monkeypatch.setattr("sentinel_gate.upstreams.stdio._EXIT_SECONDS", 0.1)

    async def work(call):
        return [await call({"say": say}) for say in ("deaf", SAID % "lost", SAID % "done")]

    first, _, last = run(linked, work, **OLD)
    assert (first.blocks, in_brief(last)) == ([], "done")


def test_only_the_executor_sends_a_tool_call():
    """The doors hold sessions too, for resources and prompts, and no import shows what they do with one."""
    package = Path(sentinel_gate.__file__).parent
    senders = [file for file in package.rglob("*.py") if re.search(r"\.(call_tool|send_request)\(", file.read_text())]
    # The SDK's adapter runs in the application, once the gate has released the call.
    expected = ["client/pydantic_ai.py", "upstreams/mcp_tools.py", "upstreams/session.py"]
    assert sorted(file.relative_to(package).as_posix() for file in senders) == expected
