"""Upstreams that are child processes."""

import asyncio
import json
import logging
import re
from pathlib import Path

import pytest

import sentinel_gate
from tests.upstreams.calling import in_brief, run, until
from tests.upstreams.scripted import OLD, SAID, heard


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
        (SAID % "notes \\ud83d", "notes \ufffd"),
        ('{"jsonrpc":"2.0","id":ID,"result":7}\n', "unknown"),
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
        "half an emoji",
        "no result",
        "too large",
        "exit",
    ],
)
def test_each_answer_has_its_outcome_and_no_call_is_sent_twice(tmp_path, say, expected):
    assert in_brief(run(tmp_path, lambda call: call({"say": say}), **OLD)) == expected
    (sent,) = (message for message in heard(tmp_path) if message.get("method") == "tools/call")
    assert sent["params"]["arguments"] == {"say": say}


def test_a_ping_is_answered(tmp_path):
    async def work(call):
        await call({"say": '{"jsonrpc":"2.0","id":"p","method":"ping"}\n' + SAID % "done"})
        await until(lambda: {"jsonrpc": "2.0", "id": "p", "result": {}} in heard(tmp_path))

    run(tmp_path, work, **OLD)


def test_a_process_is_told_of_a_call_that_is_given_up_and_others_get_their_own_answers(tmp_path):
    async def work(call):
        await call({"say": SAID % "ready"})
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(call({"say": "", "hangs": True}), 0.2)
        return await asyncio.gather(*(call({"say": SAID % n}) for n in range(30)))

    assert list(map(in_brief, run(tmp_path, work, **OLD))) == list(range(30))
    (hung,) = (message["id"] for message in heard(tmp_path) if "hangs" in json.dumps(message))
    cancelled = [message["params"] for message in heard(tmp_path) if message["method"] == "notifications/cancelled"]
    assert [params["requestId"] for params in cancelled] == [hung]


def test_a_process_that_closes_its_input_and_stays_is_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.1)

    async def work(call):
        return [await call({"say": say}) for say in ("deaf", SAID % "lost", SAID % "done")]

    first, _, last = run(tmp_path, work, **OLD)
    assert (first.blocks, in_brief(last)) == ([], "done")


def test_a_process_that_exits_on_discover_is_started_again_and_not_asked_that_again(tmp_path):
    async def work(call):
        return [await call({"say": say}) for say in (SAID % "first", "exit", SAID % "again")]

    outcomes = run(tmp_path, work, command=[*OLD["command"], "exits"])
    assert list(map(in_brief, outcomes)) == ["first", "unknown", "again"]
    openings = [message["method"] for message in heard(tmp_path) if re.match("init|server/", message["method"])]
    assert openings == ["server/discover", "initialize", "initialize"]


def test_ten_thousand_lines_of_junk_add_little_to_the_log(tmp_path, caplog):
    async def work(call):
        return await call({"say": "noisy"}), await call({"say": SAID % "done"})

    with caplog.at_level(logging.INFO):
        noisy, after = run(tmp_path, work, **OLD)
    assert (noisy.blocks, in_brief(after)) == ([], "done")
    assert len(caplog.text) < 50_000
    assert (caplog.text.count("not JSON-RPC"), caplog.text.count("lines are left out")) == (1, 1)


def test_only_the_executor_sends_a_tool_call():
    """The doors hold sessions too, for resources and prompts, and no import shows what they do with one."""
    package = Path(sentinel_gate.__file__).parent
    senders = [file for file in package.rglob("*.py") if re.search(r"\.(call_tool|send_request)\(", file.read_text())]
    # The SDK's adapter runs in the application, once the gate has released the call.
    found = {file.relative_to(package).as_posix() for file in senders} - {"client/pydantic_ai.py"}
    assert found == {"upstreams/mcp_tools.py", "upstreams/session.py", "upstreams/tasks.py"}
