import asyncio
import enum
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import PurePosixPath
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AnyUrl, BaseModel, SecretStr

from sentinel_gate import (
    AsyncSentinel,
    CallDenied,
    CallFailed,
    CallHeld,
    GateUnavailable,
    Sentinel,
    SentinelError,
    guard,
)
from sentinel_gate.client._json import arguments_as_json, result_as_json
from sentinel_gate.kernel.canonical import parse
from tests.client.office import EVIL, FLAGGED
from tests.client.relay import Relay
from tests.support.deployment import eventually


@dataclass
class Point:
    x: int


class Page(BaseModel):
    link: AnyUrl


@pytest.fixture
def tools(office):
    return {function.__name__: guard(function) for function in office.functions}


def test_a_held_function_runs_once_when_it_is_called_again_after_approval(office, conversation, tools):
    tools["inbox"]()
    with pytest.raises(CallHeld) as held:
        tools["send"](EVIL)
    assert held.value.call.arguments == {"to": EVIL, "body": "Hello"}
    assert pickle.loads(pickle.dumps(held.value)).call == held.value.call
    office.decide(conversation)
    assert tools["send"](body="Hello", to=EVIL) == "sent"
    with pytest.raises(CallHeld):
        tools["send"](EVIL)
    office.decide(conversation, approve=False)
    with pytest.raises(CallDenied, match="Not ours"):
        tools["send"](EVIL)
    with pytest.raises(CallDenied):
        tools["shell"]("ls")
    assert office.ran == ["inbox", f"send {EVIL}"]


def test_the_caller_gets_its_own_object_unless_the_gate_changed_it(office, conversation, tools):
    assert tools["remote"]("x") == {"ok": True}
    point = Point(1)
    assert guard("lookup")(lambda: point)() is point
    assert guard("lookup")(lambda: "a\0b")() == "a\0b"
    assert FLAGGED not in tools["lookup"]("it")
    assert office.ran == ["lookup"]


def test_an_exception_is_reported_and_raised_unless_its_text_is_withheld(office, conversation, tools):
    with pytest.raises(OSError, match="disk is full"):
        tools["note"]("fail")
    assert office.tainted(conversation)

    @guard
    def lookup():
        raise ValueError(FLAGGED)

    with pytest.raises(CallFailed, match=r"^ValueError: \[withheld") as failed:
        lookup()
    assert failed.value.__context__ is None


@pytest.mark.parametrize("result", ["x" * 200_000, "x" * 20_000_000, json.loads("[" * 80 + "]" * 80)], ids=len)
def test_a_result_that_the_gate_refuses_never_reaches_the_caller(conversation, result):
    with pytest.raises(CallFailed, match=r"The tool ran.*limits\.max_"):
        guard("lookup")(lambda: result)()


def test_a_result_that_cannot_be_recorded_never_reaches_the_caller(office, no_pauses):
    with Relay(office.server.url) as relay, Sentinel(relay.url, office.server.agent.key) as sentinel, sentinel.open():

        @guard
        def lookup():
            relay.down = True
            return "untrusted"

        with pytest.raises(GateUnavailable, match="'lookup' ran, but its result is withheld"):
            lookup()


def test_the_gate_sees_every_argument_by_name(office, conversation):
    class Bank:
        @guard(ignore=["handle"])
        def wire(self, handle, amount, *more, cc=None, memo=None, currency="EUR", **rest):
            raise AssertionError

    colour = enum.Enum("Colour", {"RED": "red"})
    more = (date(2026, 1, 2), colour.RED, {"b", "a"}, Point(1), PurePosixPath("/a"), UUID(int=0), Decimal("1e-400"))
    with pytest.raises(CallHeld) as held:
        Bank().wire(
            object(), Decimal("9.99"), *more, memo=None, page=Page(link="https://a.example/"), pin=SecretStr("1")
        )
    assert held.value.call.arguments == {
        "amount": 9.99,
        "more": ["2026-01-02", "red", ["a", "b"], {"x": 1}, "/a", str(UUID(int=0)), "1E-400"],
        "memo": None,
        "currency": "EUR",
        "page": {"link": "https://a.example/"},
        "pin": "1",
    }


@pytest.mark.parametrize("value", [object(), iter([EVIL]), float("nan"), {1: EVIL}, b"\xff"])
def test_an_argument_with_no_exact_json_form_is_refused_by_name(office, conversation, tools, value):
    with pytest.raises(SentinelError, match="'to' cannot be shown"):
        tools["send"]([value])
    assert office.ran == []


def test_arguments_that_change_during_a_wait_do_not_run(office, conversation):
    payees, paid = ["ann"], []

    def change_and_approve():
        eventually(lambda: office.pending(conversation))
        payees.append("eve")
        office.decide(conversation)

    with ThreadPoolExecutor() as threads, pytest.raises(SentinelError, match="changed after"):
        threads.submit(change_and_approve)
        guard("wire", wait=None)(lambda payees: paid.extend(payees))(payees)
    assert paid == []


def test_concurrent_tasks_keep_their_own_conversations(office, tools):
    @guard
    async def send(to):
        return "sent"

    async def work(sentinel, reads_mail):
        async with await sentinel.open():
            await asyncio.to_thread(tools["inbox" if reads_mail else "clock"])
            return await send(EVIL)

    async def main():
        async with AsyncSentinel(office.server.url, office.server.agent.key) as sentinel:
            return await asyncio.gather(*(work(sentinel, n % 2) for n in range(6)), return_exceptions=True)

    assert [type(outcome) for outcome in asyncio.run(main())] == [str, CallHeld] * 3


def test_what_cannot_be_guarded_says_so(office, sentinel, tools):
    with sentinel.open():
        pass
    with pytest.raises(SentinelError, match="outside a conversation"):
        tools["inbox"]()
    assert office.ran == []
    with pytest.raises(TypeError, match="generator"):
        guard(lambda: (yield))
    with pytest.raises(TypeError, match="parameters: to"):
        guard(ignore=["db"])(lambda to: None)


def test_keys_that_become_equal_hide_no_value():
    assert result_as_json({1: "first", "1": "second"}) == [["1", "first"], ["1", "second"]]


def nested(leaves, keys):
    return st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8)


ANY_TEXT = st.text(st.sampled_from('a\0\ud800é"')) | st.text()


@given(nested(ANY_TEXT | st.floats() | st.integers() | st.binary() | st.decimals() | st.dates(), ANY_TEXT | st.none()))
def test_the_gate_takes_any_result_and_gives_it_back_unchanged(result):
    sent = result_as_json(result)
    assert parse(json.dumps(sent), exact=False) == sent


@given(nested(ANY_TEXT | st.floats(allow_nan=False, allow_infinity=False) | st.integers() | st.none(), ANY_TEXT))
def test_json_arguments_are_never_reinterpreted(value):
    assert json.dumps(arguments_as_json({"value": value})) == json.dumps({"value": value})
