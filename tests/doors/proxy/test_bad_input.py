"""Requests, providers and streams that misbehave, and the keys on either side."""

import json
import threading

import anthropic
import openai
import pytest

from tests.doors.proxy.driver import Chat, Messages, Responses
from tests.support.credentials import password
from tests.support.provider import Call, Raw, Turn, error, hang_up, to_frame

ERRORS = (openai.APIError, anthropic.APIError)
HI = [{"role": "user", "content": "Hi"}]


def test_the_provider_gets_the_applications_bytes_and_its_own_key_only(stage):
    stage.provider.script.append(Turn(f"Your key is {stage.provider.key}"))
    key = stage.server.agent.key
    body = b'{ "messages": [{"role": "user", "content": "a\\u0000b \\\\u0000"}], "seed": 12345678901234567890 }'
    headers = {"x-api-key": key, "api-key": key, "Cookie": f"k={key}", "Sentinel-User": "ann"}
    reply = stage.server.agent.post(f"/proxy/openai/chat/completions?key={key}", content=body, headers=headers)
    (sent,) = stage.provider.requests
    assert (sent["raw"], sent["path"]) == (body, "/v1/chat/completions")
    assert key not in str(sent["headers"])
    assert "Sentinel-User" not in sent["headers"]
    assert reply.json()["choices"][0]["message"]["content"] == "Your key is [masked]"
    assert (reply.headers["x-request-id"], reply.headers.get("set-cookie")) == ("req_1", None)


def test_a_rate_limit_passes_through_without_the_providers_key(stage, each_way):
    key = stage.provider.key
    limit = error(429, f"Slow down, {key}", retry_after="7", x_ratelimit_key=key, x_ratelimit_remaining_tokens="0")
    app = each_way().user("Hi")
    app.ask(Turn("Hello!"))
    with pytest.raises((openai.RateLimitError, anthropic.RateLimitError), match="Slow down") as raised:
        app.user("More").ask(limit)
    response = raised.value.response
    assert (response.headers["retry-after"], response.headers["x-ratelimit-remaining-tokens"]) == ("7", "0")
    assert key not in response.text + str(response.headers.raw)
    assert stage.records(app, "provider.failed")[0]["detail"]["status"] == 429
    app.ask(Turn("Now."))
    assert (stage.state(app), len(stage.records(app, "message"))) == ((False, False), 2)


BROKEN = {
    "hangs up": (lambda events: [*events[:-2], hang_up], "broke"),
    "ends early": (lambda events: events[:-2], "ended before the reply was whole"),
    "malformed frame": (lambda events: [*events[:-2], b'data: {"type": \n\n', *events[-2:]], "not valid JSON"),
    "frame of the wrong shape": (lambda events: [*events[:-2], b"data: [1]\n\n", *events[-2:]], "must be an object"),
    "endless frame": (lambda events: [*events[:-2], b"data: " + b"x" * 300_000], "limits.max_bytes"),
    "error event": (
        lambda events: [*events[:-2], {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}],
        "Busy",
    ),
}


@pytest.mark.parametrize("how", BROKEN)
def test_a_broken_stream_gives_the_apis_own_error_and_a_record_and_no_call(stage, each_api, how):
    change, cause = BROKEN[how]
    app = each_api(stream=True).user("Hi")
    app.ask(Turn("Hello!"))
    with pytest.raises(ERRORS, match=cause):
        app.user("Time?").ask(Turn("Looking.", [Call("clock")], stream=change))
    assert [record["kind"] for record in stage.records(app)][-2:] == ["message", "provider.failed"]
    assert len(stage.provider.requests) == 2


def test_a_provider_that_hangs_is_given_up_on(stage, each_way):
    def stall():
        stage.provider.stopping.wait(5)

    app = each_way(suffix="-hasty").user("Hi")
    with pytest.raises(ERRORS, match=r"did not answer within 0.2 s"):
        app.ask(Turn("Hello", stream=lambda events: [*events[:2], stall]) if app.stream else lambda _: stall())
    assert stage.latest("provider.failed")["status"] == 504


def test_a_reply_that_is_too_large_is_refused(each_way, monkeypatch):
    monkeypatch.setattr("tests.support.provider.PIECE", 20_000)
    with pytest.raises(ERRORS, match=r"limits\.max_bytes"):
        each_way().user("Hi").call("clock", {"zone": "x" * 300_000})


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Raw(200, b"<html>"), "not valid JSON"),
        (Raw(200, b"{}"), "it has no"),
        (Raw(200, b"[" * 100_000), "not valid JSON"),
        (Raw(307, headers={"Location": "/v1/elsewhere"}), "answered 307"),
        (lambda _: hang_up(), "broke"),
    ],
    ids=["html", "empty", "deep", "redirect", "hangs up"],
)
def test_a_reply_that_is_no_reply_is_a_502(stage, each_api, answer, cause):
    with pytest.raises(ERRORS, match=cause) as raised:
        each_api().user("Hi").ask(answer)
    assert (raised.value.status_code, len(stage.provider.requests)) == (502, 1)


def test_a_caller_that_hangs_up_stops_the_model(stage):
    stopped = threading.Event()

    def for_a_long_time(events):
        try:
            for _ in range(3000):
                yield from (events[1], lambda: stage.provider.stopping.wait(0.01))
        except GeneratorExit:
            stopped.set()

    stage.provider.script.append(Turn("Hello", stream=for_a_long_time))
    with stage.server.agent.stream(
        "POST", "/proxy/openai/chat/completions", json={"messages": HI, "stream": True}
    ) as r:
        next(r.iter_bytes())
    assert stopped.wait(20)


def test_frames_may_be_split_anywhere_and_end_in_any_way(each_api):
    def awkwardly(events):
        frames = (event if isinstance(event, bytes) else to_frame(event) for event in events)
        wire = b": a comment\n\n".join(frames).replace(b"\n", b"\r\n").replace(b"\\u2028", "\u2028".encode())
        return [wire[start : start + 61] for start in range(0, len(wire), 61)]

    got = each_api(stream=True).user("Hi").ask(Turn("a\u2028b", [call := Call("clock")], stream=awkwardly))
    assert (got.text, got.calls) == ("a\u2028b", [call])


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "not valid JSON"),
        (b"[]", 400, "must be an object"),
        (b'{"messages": [], "messages": []}', 400, "duplicate key"),
        (b'{"messages": "Hi"}', 400, "'messages' must be a list"),
        (b'{"messages": [{"role": "user", "content": 1}]}', 400, "content must be a list"),
        (b'{"messages": [{"role": "user", "content": "Hi"}], "stream": "yes"}', 400, "'stream'"),
        (b"[" * 99 + b"]" * 99, 400, "limits.max_depth"),
        (b" " * 300_000, 413, "limits.max_bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_request_is_refused_in_each_apis_own_shape(stage, body, status, cause):
    for path, keys in (("openai/chat/completions", {"error"}), ("anthropic/v1/messages", {"type", "error"})):
        reply = stage.server.agent.post(f"/proxy/{path}", content=body)
        assert (reply.status_code, reply.json().keys()) == (status, keys)
        assert cause in reply.json()["error"]["message"]
    assert cause in stage.latest("request.refused")["cause"]
    assert stage.provider.requests == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"background": True}, "background"),
        ({"tools": [{"type": "computer"}]}, "computer"),
        ({"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}, "container"),
    ],
)
def test_what_the_gate_could_not_decide_is_refused(start, options, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        start(Responses).user("Hi").ask(**options)


def test_only_an_agents_key_is_served(stage, each_api):
    with pytest.raises((openai.PermissionDeniedError, anthropic.PermissionDeniedError), match="role agent"):
        each_api(key=stage.server.approver.key).user("Hi").ask()
    with pytest.raises((openai.AuthenticationError, anthropic.AuthenticationError)):
        each_api(key=stage.provider.key).user("Hi").ask()
    assert stage.provider.requests == []


def test_harmless_routes_pass(stage, start):
    stage.provider.script.extend(
        Raw(200, json.dumps(body).encode()) for body in ({"data": [{"id": "m"}]}, {"id": "org/m"}, {"input_tokens": 5})
    )
    assert [model.id for model in start(Chat).client.models.list()] == ["m"]
    assert start(Chat).client.models.retrieve("org/m").id == "org/m"
    assert start(Messages).client.messages.count_tokens(model="m", messages=HI).input_tokens == 5
    paths = [request["path"] for request in stage.provider.requests]
    assert paths == ["/v1/models", "/v1/models/org/m", "/v1/messages/count_tokens"]


@pytest.mark.parametrize(
    "route",
    [
        *("GET openai/responses/resp_1", "GET openai/chat/completions", "POST openai/completions"),
        *("POST openai/batches", "POST openai/threads/runs", "POST openai/v1/messages", "DELETE openai/models/m"),
        *("GET openai/models/%2e%2e/responses/resp_1", "POST anthropic/v1/messages/batches", "POST nobody/responses"),
    ],
)
def test_other_routes_are_refused(stage, route):
    method, path = route.split()
    reply = stage.server.agent.request(method, f"/proxy/{path}", json={"messages": HI})
    assert (reply.status_code, reply.json()["error"]["type"]) == (404, "not_found_error")
    assert stage.provider.requests == []


@pytest.mark.parametrize("path", ["openai/v1/chat/completions", "anthropic/messages", "anthropic/v1/v1/messages/"])
def test_a_base_url_may_have_a_v1_too_many_or_too_few(stage, path):
    stage.provider.script.append(Turn(calls=[Call("unheard_of")]))
    reply = stage.server.agent.post(f"/proxy/{path}", json={"messages": HI}, headers={"anthropic-version": "1"})
    assert reply.json()["sentinel"]["calls"][0]["status"] == "denied"


def test_a_refused_calls_name_is_recorded_without_a_password_that_the_user_gave(stage, each_way):
    said = password(1)
    names = [f"login_{said}", f"{said}\0\ud800", "x" * 250 + said, said + "x" * 5000]
    app = each_way().user(f"my password is {said}")
    app.ask(Turn(calls=[Call(name, "[]") for name in names]))
    tools = [record["tool"] for record in stage.records(app, "call.refused")]
    assert (len(tools), tools[0].startswith("login_[redacted:")) == (4, True)
    assert said[:6] not in repr(stage.records(app))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("kind", [Chat, Responses])
def test_a_reply_that_says_it_failed_is_recorded_and_gives_no_call_and_no_secret(stage, start, kind, stream):
    failure = {"error": {"code": "server_error", "message": f"Boom: {stage.header_secret}"}}

    def fail(reply):
        if kind is Responses:
            reply |= {"status": "failed", **failure}
        else:
            reply["choices"][0] |= {"finish_reason": "error", **failure}

    def with_error(events):
        if kind is Chat:
            events[-2]["choices"][0] |= {"delta": {"content": "."}, **failure}
        return events

    stage.provider.script.append(Turn("Looking", [call := Call("clock")], alter=fail, stream=with_error))
    path, key = ("responses", "input") if kind is Responses else ("chat/completions", "messages")
    reply = stage.server.agent.post(f"/proxy/openai/{path}", json={key: HI, "stream": stream})
    assert (reply.status_code, "Boom" in reply.text) == (200, True)
    assert (stage.header_secret in reply.text, call.id in reply.text) == (False, False)
    app = start(kind)
    app.conversation = reply.headers["Sentinel-Conversation"]
    assert len(stage.records(app, "provider.failed")) == 1


def test_a_request_with_too_many_pieces_is_refused_at_once(stage, each_api, monkeypatch):
    monkeypatch.setattr("sentinel_gate.doors.proxy.asking._MOST_PIECES", 5)
    parts = [{"type": "text", "text": "a"}] * 3
    app = each_api().user(parts).forge(call := Call("clock"))
    app.history.append(app.result_item(call.id, parts[:2]))
    with pytest.raises(ERRORS, match="more than 5 pieces") as raised:
        app.ask()
    assert (raised.value.status_code, stage.provider.requests) == (413, [])
    assert "pieces" in stage.latest("request.refused")["cause"]
    app.history[-1] = app.result_item(call.id, parts[:1])
    assert app.ask(Turn("Fine.")).text == "Fine."
