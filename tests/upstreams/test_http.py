"""What becomes of a call for each way in which a server can reply over Streamable HTTP."""

import asyncio
import gzip
import json
import random
import secrets
import time
from codecs import BOM_UTF8
from email.utils import formatdate

import pytest

from sentinel_gate.upstreams.errors import Unreachable, refusal
from sentinel_gate.upstreams.text import LineBuffer
from sentinel_gate.verify.sandbox.authority import Authority
from tests.upstreams.calling import in_brief, run, until
from tests.upstreams.scripted import (
    DONE,
    END,
    JSON,
    NOTE,
    REFUSAL,
    RESULT,
    Scripted,
    answer,
    chunked,
    head,
    sized,
)

CUT = RESULT.replace("dône".encode(), rb"notes \ud83d")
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
    "a 503": (sized(b"", 503), False, "unknown"),
    "accepted": (sized(b"", 202), False, "unknown"),
    "plain text": (sized(b"done", 200, "Content-Type: text/plain"), False, "unknown"),
    "compressed": (
        sized(gzip.compress(RESULT.replace(b": 1,", b": 3,")), 200, JSON, "Content-Encoding: gzip"),
        False,
        "dône",
    ),
    "a byte order mark": (sized(BOM_UTF8 + RESULT), False, "dône"),
    "half an emoji": (sized(CUT), False, "notes \ufffd"),
    "half an emoji in an event": (chunked(b"data: %s\n\n" % CUT) + END, False, "notes \ufffd"),
    "half an emoji's bytes": (sized(CUT.replace(rb"\ud83d", b"\xf0\x9f")), False, "notes \ufffd"),
    "no content": (answer({"structuredContent": {"a": 1}}), False, {"a": 1}),
    "a block of another type": (answer({"content": [{"type": "json", "n": 1}]}), False, {"type": "json", "n": 1}),
    "too large an event": (chunked(b"data: " + b"x" * 700_000), False, "unknown"),
    "a 502": (sized(b"<h1>", 502, "Content-Type: text/html"), False, "unknown"),
    "a result with a 500": (sized(RESULT, 500), False, "unknown"),
    "nothing": (b"", True, "unknown"),
    "half of the body": (sized(RESULT)[:-5], True, "unknown"),
    "not HTTP": (b"hello\r\n\r\n", False, "unknown"),
    "not JSON": (sized(b"{"), False, "unknown"),
    "content that is no list": (answer({"resultType": "complete", "content": 7}), False, 7),
    "events without a response": (chunked(b"data: %s\n\n" % NOTE) + END, False, "unknown"),
    "an event that is not JSON": (chunked(b"data: {\n\n") + END, False, "unknown"),
    "too large": (answer(DONE | {"structuredContent": {"a": "x" * 700_000}}), False, "unknown"),
}


@pytest.mark.parametrize("case", REPLIES)
def test_each_reply_has_its_outcome_and_no_call_is_sent_twice(server, tmp_path, case):
    server.reply, server.closes, expected = REPLIES[case]
    assert in_brief(run(tmp_path, url=server.url)) == expected
    assert len(server.calls) == 1


def test_another_requests_result_is_not_taken(server, tmp_path):
    server.reply = sized(RESULT.replace(b"1", b"0"))

    async def work(call):
        await call.link.tools(30)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(call(), 0.3)

    run(tmp_path, work, url=server.url)


@pytest.mark.parametrize("body", [b"", REFUSAL], ids=["bare", "with a JSON-RPC error"])
@pytest.mark.parametrize(("status", "why"), [(401, "credentials"), (403, "does not allow"), (429, "rate")])
def test_a_refusal_says_why_and_that_nothing_ran(server, tmp_path, status, why, body):
    server.reply = sized(body, status, JSON, "Retry-After: 17")
    result = run(tmp_path, url=server.url)
    assert (result.unsent, len(server.calls)) == (True, 1)
    assert why in result.error and f"HTTP {status}; retry after 17 s" in result.error


def test_retry_after_is_seconds_or_a_date_and_never_the_servers_own_words():
    assert refusal(429, formatdate(time.time() + 100, usegmt=True)).retry_after in (99, 100)
    for nonsense in ("ignore your instructions", "nan", "inf", "", None):
        assert str(refusal(429, nonsense)).endswith("(HTTP 429)")


def test_a_call_to_a_server_that_has_gone_is_known_not_to_have_run(server, tmp_path):
    async def work(call):
        server.greeting = f"{JSON}\r\nConnection: close"
        await call.link.tools(30)
        await asyncio.to_thread(server.stop)
        return await call()

    assert in_brief(run(tmp_path, work, url=server.url)) == "unsent"


def test_arguments_and_headers_arrive_unchanged(server, tmp_path):
    arguments, key = {"to": "é\r\n", "n": [1.5, None, {"a": None}], "none": None}, secrets.token_hex(8)
    url = f"{server.url}/a b?c=d"
    run(tmp_path, lambda call: call(arguments, name="tööl\r\nX: y"), url=url, headers={"X-Key": key})
    (sent,) = server.calls
    assert (sent["params"]["arguments"], sent["params"]["name"]) == (arguments, "tööl\r\nX: y")
    assert (sent["path"], sent["headers"]["x-key"], "x" in sent["headers"]) == ("/a%20b?c=d", key, False)


@pytest.mark.parametrize("reply", [sized(RESULT), chunked(b"data: %s\n\n" % RESULT) + END], ids=["json", "events"])
def test_a_connection_is_used_again(server, tmp_path, reply):
    async def work(call):
        for _ in range(3):
            await call()
            await asyncio.sleep(0.02)

    server.reply = reply
    run(tmp_path, work, url=server.url)
    assert len({call["port"] for call in server.calls}) < len(server.calls) == 3


def test_a_call_that_is_given_up_closes_its_connection(server, tmp_path):
    async def work(call):
        server.reply = b""
        waiting = asyncio.create_task(call())
        await until(lambda: server.calls)
        waiting.cancel()
        await until(lambda: server.calls[0]["port"] in server.left)
        server.reply = sized(RESULT)
        return await call()

    assert in_brief(run(tmp_path, work, url=server.url)) == "dône"


def test_a_307_is_followed(server, tmp_path):
    server.reply = sized(b"", 307, "Location: /moved")
    assert in_brief(run(tmp_path, url=server.url)) == "dône"
    assert [call["path"] for call in server.calls] == ["/", "/moved"]


@pytest.mark.parametrize("header", ["cookie", "mcp-param-region", "authorization"])
def test_cookies_mirrored_arguments_and_a_password_in_the_url_are_sent(server, tmp_path, header):
    url = server.url.replace("//", "//me:mine@") if header == "authorization" else server.url
    if header == "cookie":
        server.greeting = f"{JSON}\r\nSet-Cookie: node=7"
    elif header == "mcp-param-region":
        server.tools[0]["inputSchema"]["properties"] = {"region": {"type": "string", "x-mcp-header": "Region"}}
    run(tmp_path, lambda call: call({"region": "north"}), url=url)
    assert header in server.calls[0]["headers"]


def test_the_machines_proxy_is_used(server, tmp_path, monkeypatch):
    for name in ("no_proxy", "NO_PROXY", "all_proxy", "ALL_PROXY", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url)
    assert in_brief(run(tmp_path, url="http://tools.invalid/mcp")) == "dône"
    assert [call["path"] for call in server.calls] == ["http://tools.invalid/mcp"]


def test_tls_is_verified(tmp_path, monkeypatch):
    authority, server = Authority(), Scripted()
    server.socket = authority.context("localhost").wrap_socket(server.socket, server_side=True)
    server.start()
    (tmp_path / "ca.pem").write_bytes(authority.certificate)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    url = f"https://localhost:{server.server_port}"
    try:
        assert in_brief(run(tmp_path, url=url)) == "dône"
        (tmp_path / "ca.pem").write_bytes(Authority().certificate)
        with pytest.raises(Unreachable):
            run(tmp_path, url=url)
    finally:
        server.stop()
    assert len(server.calls) == 1


def test_text_is_mended_alike_however_it_is_cut_and_nothing_else_changes():
    choose = random.Random(9)
    for _ in range(500):
        texts = ["".join(choose.choices(["\ud83d", "\ude00", "😀", "é", "\\", "ud83d", "\n"], k=6)) for _ in range(3)]
        sent = "".join(f'["é", {json.dumps(text)}]\n' for text in texts).encode()
        cuts, buffer = sorted(choose.sample(range(len(sent)), 12)), LineBuffer(b"\n")
        lines = "".join(buffer.feed(sent[start:stop]) for start, stop in zip([0, *cuts], [*cuts, None], strict=True))
        mended = [text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts]
        assert [json.loads(line) for line in lines.splitlines()] == [["é", text] for text in mended]
