"""When the gate lists an upstream's tools, and what it makes of the listing."""

import asyncio

import pytest

from sentinel_gate.upstreams.errors import Unreachable
from tests.upstreams.calling import in_brief, run, until
from tests.upstreams.scripted import CHANGED, END, JSON, REFUSAL, RESULT, chunked, sized

NEW = {"name": "new", "inputSchema": {"type": "object"}}


def test_a_change_that_is_announced_in_a_reply_makes_the_next_call_list_again(server, tmp_path):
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
    assert run(tmp_path, work, url=server.url) == [1, 1, 2, 3, 3]


def test_an_announced_change_is_fetched_with_no_call_to_prompt_it(server, tmp_path, monkeypatch):
    async def work(call):
        server.reply = chunked(b"data: %s\n\ndata: %s\n\n" % (CHANGED, RESULT)) + END
        await call()
        await until(lambda: server.listings == 2)

    monkeypatch.setattr("sentinel_gate.upstreams.link.REFRESH_SECONDS", 0.05)
    run(tmp_path, work, url=server.url)


def test_within_its_age_a_listing_is_refreshed_beside_calls_and_past_it_they_wait(server, tmp_path, monkeypatch):
    async def work(call):
        await call()
        server.tools.append(NEW)
        server.may_list.clear()
        assert in_brief(await call()) == "dône"
        await until(lambda: server.listings == 2)
        assert list(await call.link.tools(30)) == ["tool"]
        call.link.max_age = 0
        with pytest.raises(Unreachable, match="did not answer"):
            await call.link.tools(0.05)
        call.link.max_age = 3600
        server.may_list.set()
        while "new" not in await call.link.tools(30):  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    monkeypatch.setattr("sentinel_gate.upstreams.link.REFRESH_SECONDS", 0)
    run(tmp_path, work, url=server.url)


def test_a_fresh_listing_is_not_one_that_was_already_under_way(server, tmp_path):
    async def work(call):
        await call()
        server.may_list.clear()
        earlier = asyncio.create_task(call.link.tools(30, fresh=True))
        await until(lambda: server.listings == 2)
        server.tools.append(NEW)
        later = asyncio.create_task(call.link.tools(30, fresh=True))
        await asyncio.sleep(0)
        server.may_list.set()
        return list(await earlier)[:1], list(await later)

    assert run(tmp_path, work, url=server.url) == (["tool"], ["tool", "new"])


@pytest.mark.parametrize(
    "failure",
    [sized(b"", 429, JSON, "Retry-After: 5"), sized(b"", 503), sized(REFUSAL), sized(b"{"), b"hello\r\n\r\n"],
    ids=["429", "503", "a JSON-RPC error", "not JSON", "not HTTP"],
)
def test_a_failed_listing_harms_no_running_call(server, tmp_path, failure):
    async def work(call):
        server.may_answer.clear()
        running = asyncio.create_task(call())
        await until(lambda: server.calls)
        server.listing_reply = failure
        for _ in range(4):
            with pytest.raises(Unreachable, match="did not list its tools") as raised:
                await call.link.tools(30, fresh=True)
        assert raised.value.retry_after == (5 if b" 429 " in failure else None)
        server.listing_reply = None
        server.may_answer.set()
        return await running, await call()

    assert list(map(in_brief, run(tmp_path, work, url=server.url))) == ["dône", "dône"]


def test_one_malformed_tool_costs_the_others_nothing(server, tmp_path):
    loose = {"type": "object", "required": None, "properties": {"a": True}}
    server.tools += [
        {"name": "bare", "description": "Has no schema."},
        {"name": "null", "inputSchema": None, "outputSchema": None},
        {"name": "odd", "inputSchema": loose, "description": 7, "annotations": [], "icons": [{}]},
        {"description": "Has no name."},
        "text",
    ]
    assert run(tmp_path, lambda call: call.link.tools(30), url=server.url) == {
        "tool": server.tools[0],
        "bare": {"name": "bare", "description": "Has no schema.", "inputSchema": {"type": "object"}},
        "null": {"name": "null", "inputSchema": {"type": "object"}},
        "odd": {"name": "odd", "inputSchema": loose},
    }
