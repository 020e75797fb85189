"""Direct requests to a real HTTP server that knows only the revisions with a handshake."""

import asyncio
from contextlib import ExitStack

import pytest

from tests.gate.calling import both, in_brief, is_direct, run
from tests.support.deployment import eventually
from tests.support.mcp_clients import Upstream


@pytest.fixture
def older(tmp_path, monkeypatch):
    # The first listing may come before the handshake has ended, and so go through the SDK. The second cannot.
    monkeypatch.setattr("sentinel_gate.gate.upstreams.link._FRESH_SECONDS", 0)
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
        monkeypatch.setattr("sentinel_gate.gate.upstreams.link._FRESH_SECONDS", 3600)
        await asyncio.to_thread(lambda: (mail.running.close(), older()))
        return await call(name="send"), await call(name="count")

    mail = older()
    lost, next_one = warm(linked, mail, work)
    assert (lost.unsent, mail.calls("send"), in_brief(next_one)) == (True, [], 1)


def test_a_server_whose_streams_can_be_resumed_is_left_to_the_sdk(older, linked):
    mail = older("resumable")
    assert in_brief(warm(linked, mail, lambda call: call(name="leave"))) == "mail did leave"
    assert [is_direct(call) for tool in ("count", "leave") for call in mail.calls(tool)] == [False, False]
