"""The wire formats, with no server: whatever a provider sends, a call that was not let through does not come out."""

import copy
import json
import random
from contextlib import suppress

import pytest

from sentinel_gate.doors.proxy.apis.chat import Chat
from sentinel_gate.doors.proxy.apis.messages import Messages
from sentinel_gate.doors.proxy.apis.model import Edit, Prompt, ProviderError
from sentinel_gate.doors.proxy.apis.responses import Responses
from sentinel_gate.doors.proxy.apis.shapes import Malformed
from sentinel_gate.doors.proxy.transcript import Transcript
from sentinel_gate.kernel.paths import walk
from sentinel_gate.store.keyring import Keyring
from tests.support.provider import APIS, Call, Turn, to_json

FORMATS = dict(zip((Chat(), Responses(), Messages()), APIS.values(), strict=True))
ODD = (None, True, 0, 1, -1, 2.5, "", "text", "tool_use", "function_call", "message", [], [1], [{}], {}, {"type": []})
PROMPT = Prompt([])
each_api = pytest.mark.parametrize("api", FORMATS, ids=lambda api: type(api).__name__)


def written(api, turn):
    make_reply, make_events = FORMATS[api]
    reply = make_reply(turn)
    return reply, [event for event in make_events(reply, {}) if not isinstance(event, bytes)]


def relayed(api, events, edit):
    relay, wire = api.relay(PROMPT), ""
    for event in events:
        wire += "" if relay.ended else relay.feed(json.dumps(event))
    return wire if (reply := relay.whole()) is None else wire + finished(api, relay, reply, edit)


def finished(api, relay, reply, edit):
    edited = api.edit(reply, PROMPT, [edit(proposal) for proposal in api.proposals(reply, PROMPT)])
    api.turns(edited), api.signs_of_tools(reply), api.stored_as(edited)
    return relay.finish(edited)


def deny(_proposal):
    return Edit(notice="No.")


def allow(proposal):
    return deny(proposal) if proposal.fault or not proposal.name else Edit("{}")


def damaged(value, rng):
    """With one node replaced, removed, repeated or moved."""
    value = copy.deepcopy(value)
    path = rng.choice([path for path, _ in walk(value) if path])
    holder = value
    for step in path[:-1]:
        holder = holder[step]
    how = rng.randrange(4)
    if how == 0:
        del holder[path[-1]]
    elif how == 1 and isinstance(holder, list):
        holder.insert(rng.randrange(len(holder)), rng.choice((holder.pop, holder.__getitem__))(path[-1]))
    else:
        holder[path[-1]] = copy.deepcopy(rng.choice(ODD))
    return value


def calls_on(wire):
    events = (json.loads(line[6:]) for line in wire.split("\n") if line.startswith("data: {"))
    return [
        node
        for event in events
        for path, node in walk(event)
        if path[-1:] in (("tool_calls",), ("function_call",))
        or (
            (path[-1:] in (("item",), ("content_block",)) or path[-2:-1] in (("output",), ("content",)))
            and isinstance(node, dict)
            and node.get("type") in ("function_call", "tool_use")
            and "name" in node
        )
    ]


@each_api
def test_no_damage_to_a_reply_lets_a_denied_call_out_or_crashes_the_relay(api):
    rng = random.Random(1)
    reply, events = written(api, Turn("Hello", [Call("send", {"a": 1}), Call("send")], thinking="Hm"))
    assert calls_on(relayed(api, events, allow))
    for _ in range(300):
        for edit in (deny, allow):
            with suppress(Malformed, ProviderError):
                assert not calls_on(relayed(api, damaged(events, rng), edit)) or edit is allow
            with suppress(Malformed, ProviderError):
                wire = finished(api, api.relay(PROMPT), api.parse(to_json(damaged(reply, rng))), edit)
                assert not calls_on(wire) or edit is allow


REQUESTS = {
    Chat: {
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "image_url", "image_url": {}}]},
            {"role": "assistant", "content": "A", "tool_calls": [{"id": "1", "function": {"arguments": "{}"}}]},
            {"role": "tool", "tool_call_id": "1", "content": [{"type": "text", "text": "B"}]},
        ],
        "tools": [{"type": "custom", "custom": {"name": "x"}}],
        "response_format": {"type": "text"},
    },
    Responses: {
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
            {"type": "reasoning", "id": "r", "summary": [{"text": "Hm"}]},
            {"type": "message", "id": "msg_sentinel_1", "role": "assistant", "content": [{"text": "No"}]},
            {"type": "function_call", "call_id": "1", "name": "x", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "1", "output": [{"type": "input_image"}]},
        ],
        "tools": [{"type": "namespace", "name": "n", "tools": [{"type": "custom", "name": "x"}]}],
        "conversation": {"id": "c"},
    },
    Messages: {
        "system": [{"type": "text", "text": "Be brief"}],
        "messages": [
            {"role": "user", "content": [{"type": "document", "source": {"type": "content", "content": "Hi"}}]},
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "tool_use", "id": "1"}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": [{"type": "image"}]}]},
        ],
        "tools": [{"name": "x"}],
    },
}


@each_api
def test_a_damaged_request_is_read_or_refused(api):
    rng, keyring, refused = random.Random(2), Keyring("k" * 32), 0
    for _ in range(300):
        request = damaged(REQUESTS[type(api)], rng)
        try:
            prompt = api.read(request)
            Transcript(keyring, "agent", None, "main", prompt)
            [entry.blocks() for entry in prompt.entries if hasattr(entry, "blocks")]
            api.amend(request, [])
        except Malformed:
            refused += 1
    assert 0 < refused < 300


def test_a_call_smuggled_beside_the_deltas_does_not_come_out():
    chat, responses, messages = FORMATS
    turn = Turn("Hello", [Call("send")])
    for api, key in ((chat, "choices"), (responses, "output"), (messages, "content")):
        with_call, _ = written(api, turn)
        _, events = written(api, Turn("Hello"))
        smuggled = json.loads(to_json(with_call[key]))
        if api is chat:
            events[1]["choices"][0]["message"] = smuggled[0]["message"]
        for holder in (event.get("response") or event.get("message") for event in events):
            if holder:
                holder[key] = smuggled
        assert not calls_on(relayed(api, events, deny))


def test_chat_servers_that_send_no_index_no_id_or_everything_in_one_chunk_are_understood():
    def chunk(delta, finish=None):
        return json.dumps({"choices": [{"delta": delta, "finish_reason": finish}]})

    api = Chat()
    relay = api.relay(PROMPT)
    relay.feed(chunk({"tool_calls": [{"id": "a", "function": {"name": "one", "arguments": '{"n"'}}]}))
    relay.feed(chunk({"tool_calls": [{"function": {"name": "one", "arguments": ": 1}"}}]}))
    early = relay.feed(chunk({"content": "Hi", "tool_calls": [{"index": 5, "function": {"name": "two"}}]}, "stop"))
    assert ("Hi" in early, "two" in early, "stop" in early) == (True, False, False)
    one, two = api.proposals(relay.whole(), PROMPT)
    assert (one.id, one.name, one.arguments, one.fault) == ("a", "one", '{"n": 1}', None)
    assert (two.id.startswith("call_"), two.name) == (True, "two")


def test_text_of_a_response_that_was_never_announced_streams_at_once_and_only_once():
    api = next(api for api in FORMATS if isinstance(api, Responses))
    _, events = written(api, Turn("Hello"))
    delta = next(event for event in events if event["type"] == "response.output_text.delta")
    relay = api.relay(PROMPT)
    assert '"delta":"Hello"' in relay.feed(json.dumps(delta))
    relay.feed(json.dumps(events[-1]))
    assert relay.whole()["output"] == events[-1]["response"]["output"]
    assert '"delta"' not in relay.finish(relay.whole())


def test_fingerprints_stay_what_released_versions_have_stored():
    def transcript(api, request):
        return Transcript(Keyring("k" * 32), "agent", None, "main", api.read(request))

    found = {"type": "search_result", "content": [{"type": "text", "text": text} for text in ("data: x", "y")]}
    assert (
        transcript(Messages(), {"messages": [{"role": "user", "content": [found]}]}).piece(0).hex()[:16]
        == "8687fea87c123602"
    )
    histories = [transcript(api, REQUESTS[type(api)]) for api in FORMATS]
    assert [each.place(len(each.entries)).hex()[:16] for each in histories] == [
        "671ba3c9b4350512",
        "fd7c3ae96b2577e2",
        "99eae6f2c7e28193",
    ]
