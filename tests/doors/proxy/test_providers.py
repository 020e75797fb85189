"""What providers and compatible servers add to the three APIs."""

import json
import random

import anthropic
import openai
import pytest
from anthropic.types.beta import BetaMessage
from openai.types.beta import BetaResponse
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from sentinel_gate.doors.proxy.apis import chat, messages, responses
from sentinel_gate.doors.proxy.apis.model import Prompt
from tests.doors.proxy.driver import Messages, Responses, _http
from tests.support.provider import Call, Turn, pieces

TO_STRANGER = {"to": "eve@elsewhere.example"}
HI = [{"role": "user", "content": "Hi"}]
each_stream = pytest.mark.parametrize("stream", [False, True])


@pytest.mark.parametrize("api", [chat.Chat(), responses.Responses(), messages.Messages()])
@pytest.mark.parametrize(
    ("more", "tools"),
    [
        ({"enable_search": True}, {"web_search"}),
        ({"enable_search": False, "model": "qwen-plus", "plugins": []}, set()),
        ({"web_search_options": {}}, {"web_search"}),
        ({"enable_code_interpreter": True}, {"code_interpreter"}),
        ({"model": "openai/gpt-5:online"}, {"web_search"}),
        ({"model": "a", "models": ["b", "meta/llama:free:Online"]}, {"web_search"}),
        ({"model": "gpt-4o-search-preview-2025-03-11"}, {"web_search"}),
        ({"model": "perplexity/sonar-pro"}, {"web_search"}),
        ({"model": "groq/compound-mini"}, {"compound"}),
        ({"model": "compound-beta"}, {"compound"}),
        ({"model": "acme/online-compounder"}, set()),
    ],
)
def test_a_tool_that_a_parameter_or_a_model_switches_on_is_found(api, more, tools):
    assert api.read({"messages": HI, "input": HI, **more}).hosted == tools


def test_a_compaction_cannot_bring_in_a_provider_tool(start):
    added = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": {"type": "web_fetch_20250910"}}}
    app = start(Messages).assistant([{"type": "compaction", "content": "So far", "tool_changes": [added]}]).user("Go")
    with pytest.raises(anthropic.PermissionDeniedError, match="web_fetch"):
        app.ask()


def test_every_member_that_the_sdks_declare_is_known_or_is_the_sign_of_a_tool():
    assert {*ChatCompletion.model_fields, *ChatCompletionChunk.model_fields} <= chat._REPLY_MEMBERS
    assert BetaResponse.model_fields.keys() - responses._REPLY_MEMBERS == {"tool_usage"}
    assert BetaMessage.model_fields.keys() - messages._REPLY_MEMBERS == {"container"}


def adding(**members):
    def to_events(events):
        events[0].update(members if "choices" in events[0] else {})
        return events

    return Turn(calls=[Call("send", TO_STRANGER)], alter=lambda reply: reply.update(members), stream=to_events)


def test_an_unknown_member_of_a_reply_taints_unless_it_is_empty_or_listed(each_way):
    assert each_way().user("One").ask(adding(region="west")).statuses == ["held"]
    assert each_way().user("Two").ask(adding(region={"hits": [], "count": 0})).statuses == ["released"]
    assert each_way(suffix="-tolerant").user("Three").ask(adding(region="west")).statuses == ["released"]


@pytest.mark.parametrize(
    ("choice", "delta", "signs"),
    [
        ({}, {"executed_tools": [{"type": "search", "output": "x"}]}, {"executed_tools"}),
        ({}, {"provider_specific_fields": {"refusal": None, "citations": ["x"]}}, {"citations"}),
        ({"grounding": {"query": "x"}}, {}, {"grounding"}),
        ({"content_filter_results": {"hate": {"severity": "safe"}}}, {"reasoning_details": [{"text": "x"}]}, set()),
    ],
)
def test_signs_of_a_tool_are_found_in_any_chunk_and_in_a_whole_reply(choice, delta, signs):
    api = chat.Chat()
    relay = api.relay(Prompt([]))
    relay.feed(json.dumps({"choices": [{**choice, "delta": delta}]}))
    assert relay.signs_of_tools == signs
    assert api.signs_of_tools(api.parse(json.dumps({"choices": [{**choice, "message": delta}]}))) == signs


@each_stream
def test_what_openai_ran_itself_is_passed_on_and_taints(start, stream):
    ran = {"type": "multi_agent_call", "id": "ma_1", "call_id": "c", "action": "spawn_agent", "arguments": "{}"}
    turn = Turn(calls=[Call("send", TO_STRANGER)], alter=lambda reply: reply["output"].insert(0, ran))
    client = start(Responses).client
    start(Responses).provider.script.append(turn)
    reply = client.responses.create(model="scripted", input="Go", stream=stream)
    reply = list(reply)[-1].response if stream else reply
    assert [item.type for item in reply.output] == ["multi_agent_call", "message"]
    assert [call["status"] for call in reply.sentinel["calls"]] == ["held"]


def broken_off(index, *, fallback):
    """Marks one block of a stream incomplete. A fallback model then takes its index, or the stream ends."""

    def change(events):
        at = next(n for n, event in enumerate(events) if event == {"type": "content_block_stop", "index": index})
        before = [event for event in events[:at] if "partial_json" not in event.get("delta", {})]
        block = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}, "trigger": {"type": "refusal"}}
        taking_over = [{"type": "content_block_start", "index": index, "content_block": block}, events[at]]
        return [*before, {**events[at], "incomplete": True}, *(taking_over if fallback else ()), *events[at + 1 :]]

    return change


def beta_stream(app, turn):
    app.provider.script.append(turn)
    with app.client.beta.messages.stream(model="scripted", max_tokens=9, messages=app.history) as stream:
        return stream.get_final_message()


def test_a_call_that_anthropic_marks_incomplete_is_not_delivered(start):
    turn = Turn("Sure.", [Call("clock", {"zone": "UTC"})], stream=broken_off(1, fallback=False))
    reply = beta_stream(start(Messages).user("Go"), turn)
    assert [block.type for block in reply.content] == ["text", "text"]
    assert "[call-cut-off]" in reply.content[1].text

    unfinished = {"type": "incomplete_tool_use", "tool_use_id": "t", "name": "clock", "partial_json": '{"zo'}
    got = start(Messages).user("Again").ask(Turn("Sure.", alter=lambda r: r.update(incomplete_content=[unfinished])))
    assert (got.calls, got.rules, got.reply.incomplete_content) == ([], ["call-cut-off"], [])


@pytest.mark.parametrize(
    ("index", "kinds"), [(0, ["fallback", "tool_use", "tool_use"]), (1, ["text", "fallback", "tool_use"])]
)
def test_a_fallback_model_takes_over_in_the_middle_of_a_block(stage, start, index, kinds):
    app = start(Messages, conversation=f"fallback-{index}").user("Go")
    calls = [Call("clock", {"n": 1}), Call("clock", {"n": 2})]
    reply = beta_stream(app, Turn("Let me see.", calls, stream=broken_off(index, fallback=True)))
    assert ([block.type for block in reply.content], reply.content[-1].input) == (kinds, {"n": 2})

    app.assistant([block.to_dict(exclude_none=True) for block in reply.content])
    for call in calls[index:]:
        app.result(call, "noon")
    app.ask(Turn("Noon."))
    assert stage.state(app) == (False, False)


@pytest.mark.parametrize(("tool", "state"), [("clock", (False, False)), ("inbox", (True, True))])
def test_results_of_a_running_call_count_as_its_tool_declares(stage, start, tool, state):
    app = start(Messages).user("Go")
    (call,) = app.call(tool).calls
    for status in ("running", "running", "completed"):
        assert not stage.records(app, "call.finished")
        app.result(call, f"step {len(app.history)}").history[-1]["content"][0]["status"] = status
        app.ask(Turn(f"Seen {len(app.history)}."))
        assert stage.state(app) == state
    assert len(stage.records(app, "call.finished")) == 1

    app.result(call, "after the end").history[-1]["content"][0]["status"] = "running"
    app.ask(Turn("Odd."))
    assert stage.state(app) == (True, True)


def test_anthropics_workspace_and_profile_reach_the_provider(stage, start):
    start(Messages).user("Go").ask(Turn("Hi"), workspace_id="wrkspc_1", user_profile_id="uprof_1")
    headers = stage.provider.requests[-1]["headers"]
    assert (headers["anthropic-workspace-id"], headers["anthropic-user-profile-id"]) == ("wrkspc_1", "uprof_1")


@pytest.mark.parametrize("index", [lambda n: n, lambda _: 0, lambda _: None], ids=["counted", "zero", "null"])
@pytest.mark.parametrize("ids", ["first", "always", "never"])
@pytest.mark.parametrize("names", ["first", "always"])
def test_parallel_calls_stay_apart_however_a_server_numbers_them(index, ids, names):
    rng, api = random.Random(15), chat.Chat()
    for _ in range(20):
        calls = [(rng.choice("ab"), json.dumps({"x": "}{" * rng.randrange(9)})) for _ in range(rng.randint(1, 4))]
        relay = api.relay(Prompt([]))
        for n, (name, arguments) in enumerate(calls):
            for at, piece in enumerate(pieces(arguments)):
                function = {"name": name if names == "always" or not at else None, "arguments": piece}
                id = f"call_{n}" if ids == "always" or (ids == "first" and not at) else None
                delta = {"tool_calls": [{"index": index(n), "id": id, "function": function}]}
                relay.feed(json.dumps({"choices": [{"index": index(0), "delta": delta}]}))
        relay.feed(json.dumps({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}))
        assert [(call.name, call.arguments) for call in api.proposals(relay.whole(), Prompt([]))] == calls


@pytest.mark.parametrize(
    ("provider", "deployment", "chat_path", "responses_path"),
    [
        ("azure", None, "/openai/deployments/gpt-4.1/chat/completions", "/openai/responses"),
        ("azure", "mine", "/openai/deployments/mine/chat/completions", "/openai/responses"),
        ("openai", None, "/v1/chat/completions", "/v1/responses"),
    ],
)
def test_azures_client_goes_through_the_gate(stage, provider, deployment, chat_path, responses_path):
    client = openai.AzureOpenAI(
        azure_endpoint=f"{stage.server.url}/proxy/{provider}",
        azure_deployment=deployment,
        api_key=stage.server.agent.key,
        api_version="2024-10-21",
        http_client=_http(),
    )
    stage.provider.script.extend([Turn(calls=[Call("clock"), Call("undeclared")]), Turn("Hello")])
    reply = client.chat.completions.create(model="gpt-4.1", messages=HI)
    assert [call.function.name for call in reply.choices[0].message.tool_calls] == ["clock"]
    assert client.responses.create(model="gpt-4.1", input="Hi").output_text == "Hello"
    sent = stage.provider.requests
    assert [each["path"] for each in sent] == [f"{path}?api-version=2024-10-21" for path in (chat_path, responses_path)]
    assert not any(stage.server.agent.key in str(each["headers"]) for each in sent)
    with pytest.raises(openai.NotFoundError):
        client.images.generate(model="gpt-4.1", prompt="Hi")
