"""What a connection may send, in bytes that no client library would tidy up."""

import json
import random
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.operation.support import begin_call, outcome_of, settings_for
from tests.support.configs import POISON, office
from tests.support.deployment import eventually

LIVE = b"GET /health/live HTTP/1.1\r\nHost: x\r\n\r\n"
LAST = LIVE.replace(b"Host: x", b"Connection: close")
# As Java's client and `curl --http2` send it.
OFFER = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAARAAAAA\r\n"
BODY = json.dumps({"messages": [{"provenance": "UNTRUSTED_CONTEXT", "text": POISON}]}).encode()
SIZED = f"Content-Length: {len(BODY)}\r\n"
CHUNKED = "Transfer-Encoding: chunked\r\n"
CHUNKS = b"%x\r\n%s\r\n0\r\n" % (len(BODY), BODY)


@pytest.fixture(scope="module")
def server(shared_deployment, shared_witness):
    return shared_deployment.serve(office(shared_witness))


def post(server, headers, path="/v1/conversations"):
    return f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {server.agent.key}\r\n{headers}\r\n".encode()


def exchange(server, *pieces):
    """The replies' statuses and text, once the server has closed the connection."""
    address, replies = urlsplit(server.url), b""
    with socket.create_connection((address.hostname, address.port), timeout=60) as connection:
        try:
            for piece in pieces:
                connection.sendall(piece)
                time.sleep(0.002)
        except ConnectionError:
            pass
        try:
            while more := connection.recv(65536):
                replies += more
        except ConnectionResetError:
            pass
    return list(map(int, re.findall(rb"HTTP/1\.1 (\d+) ", replies))), replies.decode()


@pytest.mark.parametrize(("framing", "body"), [(SIZED, BODY), (CHUNKED, CHUNKS + b"\r\n")], ids=["sized", "chunked"])
def test_a_request_that_offers_an_upgrade_keeps_its_body_however_it_is_cut(server, framing, body):
    sent = post(server, OFFER + framing) + body + LAST
    for seed in range(12):
        cuts = sorted(random.Random(seed).sample(range(len(sent)), seed))
        statuses, text = exchange(server, *(sent[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)))
        assert statuses == [201, 200]
        conversation = re.search(r'"id":"(\w+)"', text)[1]
        assert server.agent.call(conversation, "send", {"to": "x@evil.example"})["status"] == "held"


def test_the_body_of_such_a_request_is_never_read_as_a_request(server):
    head = post(server, f"{OFFER}Content-Length: {len(LIVE)}\r\n")
    assert exchange(server, head, LIVE, LAST)[0] == [400, 200]


def test_a_trailer_is_no_header(server):
    conversation, body = server.agent.open(), b'{"tool": "inbox"}'
    call = post(server, CHUNKED, f"/v1/conversations/{conversation}/calls")
    call += b"%x\r\n%s\r\n0\r\nIdempotency-Key: once\r\n\r\n" % (len(body), body)
    statuses, text = exchange(server, call + call + LAST)
    assert (statuses, len(set(re.findall(r"call_\w+", text)))) == ([200] * 3, 2)


@pytest.mark.parametrize(
    "pieces",
    [
        [LIVE.replace(b"Host: x", b"X: " + b"a" * 65_000)],
        [b"GET / HTTP/1.1\r\nX: ", *[b"a" * 13_000] * 5],
        [b"GET /", *[b"a" * 13_000] * 5],
        [b"GET / HTTP/1.1\r\n", *[b"X: a\r\n" * 2200] * 5],
    ],
    ids=["whole", "one header", "the URL", "many headers"],
)
def test_a_head_past_the_limit_is_refused_without_waiting_for_its_end(server, pieces):
    statuses, text = exchange(server, *pieces)
    assert (statuses, "limit of 64,000 bytes" in text) == ([431], True)


def test_trailers_are_bounded_too_and_a_large_body_is_not_taken_for_a_head(server):
    assert exchange(server, post(server, CHUNKED) + CHUNKS, *[b"X: a\r\n" * 20_000] * 3)[0] == [431]
    large = BODY + b" " * 1_000_000
    assert exchange(server, post(server, f"Content-Length: {len(large)}\r\n") + large + LAST)[0] == [201, 200]


def test_requests_sent_far_ahead_are_left_for_another_connection(server):
    assert exchange(server, LIVE * 20 + LAST)[0] == [200] * 21
    statuses, text = exchange(server, LIVE * 1000)
    assert (set(statuses), text.count("connection: close")) == ({200}, 1)
    assert len(statuses) < 100


@pytest.mark.parametrize(
    "bad",
    [b"nonsense\r\n\r\n", b"CONNECT / HTTP/1.1\r\n\r\n", b"POST / HTTP/1.1\r\nContent-Length: %05000d\r\n\r\n" % 2],
    ids=["no HTTP", "CONNECT", "a padded length"],
)
def test_a_refusal_is_never_given_as_the_reply_to_the_call_before_it(server, tools, bad):
    assert exchange(server, bad)[0] == [400]
    body = b'{"tool": "inbox"}'
    call = post(server, f"Content-Length: {len(body)}\r\n", f"/v1/conversations/{server.agent.open()}/calls") + body
    statuses, text = exchange(server, call + bad)
    assert (statuses, '"executed"' in text) == ([200], True)
    eventually(lambda: tools.ran("/inbox"))


def test_a_caller_who_is_waited_for_is_cut_off_and_one_who_waits_is_not(deployment, tools, monkeypatch):
    monkeypatch.setattr("sentinel_gate.server.serve._KEEP_ALIVE_SECONDS", 2)
    server = deployment.serve(json.dumps(settings_for(tools)).replace('"detection":', "detection:"))
    waiting = begin_call(server.agent, server.agent.open(), "slow")
    keyless = b"POST /v1/conversations HTTP/1.1\r\nContent-Length: 2\r\n\r\n"
    stalls = [[], [LIVE[:-2]], [LIVE, b"\r\n"], [keyless, b"{", b"}"], [post(server, SIZED), BODY[:9]]]
    with ThreadPoolExecutor(len(stalls)) as threads:
        ended = list(threads.map(lambda pieces: exchange(server, *pieces)[0], stalls))
    assert ended == [[], [], [200], [401], []]
    tools.released.set()
    assert outcome_of(waiting)["status"] == "executed"
