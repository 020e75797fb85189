"""OpenAI's Chat Completions."""

import json
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sentinel_gate.doors.proxy.apis.chat_reasoning import (
    PLAIN,
    REASONING,
    details_in,
    put_together,
    size_of,
    spoken_reasoning,
)
from sentinel_gate.doors.proxy.apis.model import (
    CUT_OFF,
    UNKNOWN_TYPE,
    Answer,
    Api,
    Edit,
    Entry,
    Prompt,
    Proposal,
    ProviderError,
    Relay,
    Speech,
    Spoken,
    family,
    frame,
    free_text,
    notices,
    said,
    spoken_call,
    spoken_part,
    spoken_text,
)
from sentinel_gate.doors.proxy.apis.provider_tools import switched_on, unknown_members
from sentinel_gate.doors.proxy.apis.shapes import (
    Malformed,
    Object,
    dumps,
    index_of,
    loads,
    object_of,
    objects_of,
    parts_of,
    text_of,
)
from sentinel_gate.kernel.canonical import Json

# By the type of a call: the member that holds what the model wrote for it.
_INPUT = {"function": "arguments", "custom": "input"}
_CALLS = ("tool_calls", "function_call")
_TEXTS = ("content", "refusal")
# The members of a reply that say nothing of a tool: OpenAI's own first, then those of compatible servers.
_REPLY_MEMBERS = frozenset(
    {"id", "object", "created", "model", "choices", "usage", "metadata", "moderation", "obfuscation", "error"}
    | {"service_tier", "system_fingerprint", "sentinel"}
    | {"prompt_filter_results", "prompt_annotations", "provider", "request_id", "x_groq", "usage_breakdown"}
    | {"timings", "time_info", "stats", "prompt_logprobs", "prompt_token_ids", "kv_transfer_params", "p"}
)
_CHOICE_MEMBERS = frozenset(
    {"index", "message", "delta", "finish_reason", "logprobs", "error"}
    | {"content_filter_results", "content_filter_result", "content_filter_offsets", "native_finish_reason"}
    | {"stop_reason", "matched_stop", "token_ids", "seed", "text", "usage"}
)
_MESSAGE_MEMBERS = frozenset(
    {"role", "audio", *_TEXTS, *_CALLS, *PLAIN} | {"name", "index", "channel", "token_id", "prefix", "extra_content"}
)
_WHOLE = ("tool_calls", "function_call", "stop")


@dataclass
class _Call:
    """A tool call, as its fragments arrive."""

    members: Object = field(default_factory=dict)
    name: str = ""
    pieces: list[str] = field(default_factory=list)

    def add(self, fragment: Object) -> None:
        for key, value in fragment.items():
            if key in _INPUT and value is not None:
                body = object_of(value, key)
                self.members.setdefault("type", key)
                # Some servers repeat the name with every fragment.
                self.name += "" if text_of(body, "name") == self.name else text_of(body, "name")
                self.pieces.append(text_of(body, _INPUT[key]))
            elif key != "index" and value:
                self.members[key] = value

    def is_followed_by(self, fragment: Object) -> bool:
        """Whether a fragment with this call's index starts another call. Some servers give every call one index."""
        kind, body = _kind_and_body(fragment)
        id, name = text_of(fragment, "id"), text_of(body, "name")
        if not (name and self.name):
            return False
        if id and "id" in self.members:
            return bool(id != self.members["id"])
        # With no ids to compare, only whole arguments show that a call has ended.
        return (name != self.name or text_of(body, _INPUT.get(kind, "input")).startswith("{")) and self._is_whole()

    def _is_whole(self) -> bool:
        if not next(filter(str.strip, reversed(self.pieces)), "").rstrip().endswith("}"):
            return False
        try:
            json.loads("".join(self.pieces))
        except ValueError:
            return False
        return True

    def whole(self) -> Object:
        kind = text_of(self.members, "type")
        body = {"name": self.name, _INPUT.get(kind, "input"): "".join(self.pieces)}
        return {**self.members, kind if kind in _INPUT else "function": body}


@dataclass
class _Choice:
    texts: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    details: defaultdict[str, list[Json]] = field(default_factory=lambda: defaultdict(list))
    calls: list[_Call] = field(default_factory=list)
    # By index and id. An empty id stands for the latest call with that index.
    by_place: dict[tuple[int | None, str], _Call] = field(default_factory=dict)
    legacy: _Call | None = None
    more: Object = field(default_factory=dict)
    # The last chunk's other members, `finish_reason` among them.
    ending: Object = field(default_factory=dict)
    # Kept for the last chunk, since it may quote a secret.
    error: Object = field(default_factory=dict)

    def call_for(self, fragment: Object) -> _Call:
        index, id = None if fragment.get("index") is None else index_of(fragment, "index"), text_of(fragment, "id")
        call = self.by_place.get((index, id)) or self.by_place.get((index, ""))
        if call is None and index is None and self.calls:
            call = self.calls[-1]
        if call is None or call.is_followed_by(fragment):
            self.calls.append(call := _Call())
        self.by_place[index, id] = self.by_place[index, ""] = call
        return call


class ChatRelay(Relay):
    def __init__(self, prompt: Prompt) -> None:
        super().__init__(prompt)
        self._choices: dict[int, _Choice] = {}
        self._head: Object = {}

    def feed(self, data: str) -> str:
        if data.strip() == "[DONE]":
            self.ended = True
            return ""
        chunk = loads(data)
        if chunk.get("error"):
            raise ProviderError({"error": chunk["error"]})
        offered = objects_of(chunk.get("choices"), "choices")
        self.signs_of_tools.update(_unknown_in(chunk))
        passing = [passed for choice in offered if (passed := self._take(choice))]
        head = {key: value for key, value in chunk.items() if key not in ("choices", "obfuscation") and value}
        self.size += sum(len(dumps(head[key])) for key in head.keys() - self._head.keys())
        self._head |= head
        # The chunk with the usage comes last, so it waits for the calls too.
        early = not offered and not self._choices and not chunk.get("usage")
        return frame({**chunk, "choices": passing}, named=False) if passing or early else ""

    def _take(self, given: Object) -> Object | None:
        index = 0 if given.get("index") is None else index_of(given, "index")
        if index not in self._choices:
            self.size += 100
        choice = self._choices.setdefault(index, _Choice())
        delta = object_of(given.get("delta"), "delta")
        for fragment in objects_of(delta.get("tool_calls"), "tool_calls"):
            self.size += len(dumps(fragment))
            choice.call_for(fragment).add(fragment)
        if delta.get("function_call") is not None:
            self.size += len(dumps(delta["function_call"]))
            choice.legacy = choice.legacy or _Call()
            choice.legacy.add({"function": delta["function_call"]})
        for key in (*_TEXTS, *PLAIN):
            if isinstance(text := delta.get(key), str) and text:
                self.size += len(text)
                choice.texts[key].append(text)
        for key, detail in details_in(delta).items():
            self.size += size_of(detail)
            choice.details[key].append(detail)
        if delta.get("annotations"):
            choice.more["annotations"] = delta["annotations"]
        if audio := text_of(object_of(delta.get("audio"), "audio"), "id"):
            choice.more["audio"] = {"id": audio}

        rest = {key: value for key, value in delta.items() if key not in _CALLS}
        # Some servers repeat the whole message, calls and all, in the last chunk.
        others = {key: value for key, value in given.items() if key not in ("delta", "message", "error")}
        if given.get("error"):
            choice.error = {"error": given["error"]}
        if given.get("finish_reason"):
            choice.ending = {key: value for key, value in others.items() if key != "logprobs"}
        if not any(rest.values()) and (given.get("finish_reason") or any(key in delta for key in _CALLS)):
            return None
        return {**others, "index": index, "delta": rest, "finish_reason": None}

    def whole(self) -> Object | None:
        if not self._choices or not (self.ended or all(choice.ending for choice in self._choices.values())):
            return None
        choices = []
        for index, choice in sorted(self._choices.items()):
            message: Object = {"role": "assistant", "content": None, **choice.more}
            message |= {key: put_together(deltas) for key, deltas in choice.details.items()}
            message |= {key: "".join(pieces) for key, pieces in choice.texts.items()}
            if choice.calls:
                message["tool_calls"] = [call.whole() for call in choice.calls]
            if choice.legacy:
                message["function_call"] = choice.legacy.whole()["function"]
            choices.append({"finish_reason": None, **choice.ending, **choice.error, "index": index, "message": message})
        return _with_ids({**self._head, "object": "chat.completion", "choices": choices})

    def finish(self, reply: Object) -> str:
        head = {key: value for key, value in reply.items() if key not in ("usage", "sentinel")}
        head["object"] = "chat.completion.chunk"
        chunks = [{**head, "choices": [rest]} for choice in reply["choices"] for rest in self._rest_of(choice)]
        if "sentinel" in reply:
            chunks[-1]["sentinel"] = reply["sentinel"]
        if reply.get("usage") and (self._head or self.prompt.wants_usage):
            chunks += [{**head, "choices": []}] * self.prompt.wants_usage
            chunks[-1]["usage"] = reply["usage"]
        return "".join(frame(chunk, named=False) for chunk in chunks) + "data: [DONE]\n\n"

    def _rest_of(self, choice: Object) -> Iterator[Object]:
        index, message = choice.get("index", 0), choice["message"]
        if sent := self._choices.get(index):
            texts = {key: text_of(message, key)[sum(map(len, sent.texts.get(key, ()))) :] for key in _TEXTS}
            deltas: list[Object] = [{key: text} for key, text in texts.items() if text]
        else:
            deltas = [{key: value for key, value in message.items() if key not in _CALLS}]
        deltas += ({"tool_calls": [{**call, "index": n}]} for n, call in enumerate(message.get("tool_calls") or ()))
        for delta in deltas:
            yield {"index": index, "delta": delta, "finish_reason": None}
        yield {**{key: value for key, value in choice.items() if key != "message"}, "index": index, "delta": {}}

    def fail(self, error: Object) -> str:
        return frame(error, named=False)


class Chat(Api):
    def read(self, request: Object) -> Prompt:
        if request.get("functions") or request.get("function_call"):
            raise Malformed("the gate does not decide calls in the deprecated 'functions' form; use 'tools'")
        if not (messages := objects_of(request.get("messages"), "'messages'")):
            raise Malformed("'messages' must hold at least one message")
        entries: list[Entry] = []
        for message in messages:
            role = text_of(message, "role")
            if role == "assistant":
                entries += _spoken(message)
            elif role in ("tool", "function"):
                entries.append(Answer(text_of(message, "tool_call_id"), message, "content"))
            else:
                entries += (said(role, part) for part in parts_of(message.get("content")))
        tools = objects_of(request.get("tools"), "'tools'")
        hosted = {family(text_of(tool, "type") or "function") for tool in tools} - _INPUT.keys()
        hosted |= switched_on(request)
        custom = (object_of(tool.get("custom"), "'custom'") for tool in tools if tool.get("type") == "custom")
        form = object_of(request.get("response_format"), "'response_format'")
        return Prompt(
            entries,
            hosted=frozenset(hosted),
            custom=frozenset(text_of(tool, "name") for tool in custom),
            structured=text_of(form, "type").startswith("json"),
            wants_usage=bool(object_of(request.get("stream_options"), "'stream_options'").get("include_usage")),
        )

    def relay(self, prompt: Prompt) -> Relay:
        return ChatRelay(prompt)

    def parse(self, data: str) -> Object:
        reply = loads(data)
        if reply.get("error"):
            raise ProviderError({"error": reply["error"]})
        if not (choices := objects_of(reply.get("choices"), "choices")):
            raise Malformed("it has no choices")
        for number, choice in enumerate(choices):
            choice.pop("delta", None)
            choice["index"] = number
            choice["message"] = object_of(choice.get("message"), "message")
        return _with_ids(reply)

    def proposals(self, reply: Object, prompt: Prompt) -> list[Proposal]:
        return [proposal for choice in reply["choices"] for proposal in _proposals(choice, prompt)]

    def edit(self, reply: Object, prompt: Prompt, edits: Sequence[Edit]) -> Object:
        left, choices = iter(edits), []
        for choice in reply["choices"]:
            own = [next(left) for _ in _proposals(choice, prompt)]
            choices.append(_edited(choice, own, "refusal" if prompt.structured else "content") if own else choice)
        return {**reply, "choices": choices}

    def turns(self, reply: Object) -> list[list[Spoken]]:
        return [_spoken(choice["message"]) for choice in reply["choices"]]

    def signs_of_tools(self, reply: Object) -> set[str]:
        return set(_unknown_in(reply))

    def failures(self, reply: Object) -> list[Object]:
        return [choice for choice in reply["choices"] if choice.get("error") or choice.get("finish_reason") == "error"]


def _unknown_in(reply: Object) -> Iterator[str]:
    """For a whole reply or a chunk. `annotations`, `citations` and `executed_tools` are not among the known members."""
    yield from unknown_members(reply, _REPLY_MEMBERS)
    for choice in objects_of(reply.get("choices"), "choices"):
        yield from unknown_members(choice, _CHOICE_MEMBERS)
        for key in ("message", "delta"):
            unknown = unknown_members(choice.get(key), _MESSAGE_MEMBERS)
            yield from (name for name in unknown if not name.startswith(REASONING))


def _with_ids(reply: Object) -> Object:
    """Some servers give a call no id, without which its result could not be told from another's."""
    for choice in reply["choices"]:
        for call in objects_of(choice["message"].get("tool_calls"), "tool_calls"):
            call["id"] = text_of(call, "id") or f"call_{secrets.token_hex(12)}"
    return reply


def _kind_and_body(call: Object) -> tuple[str, Object]:
    kind = text_of(call, "type") or "function"
    return kind, object_of(call.get(kind if kind in _INPUT else "function"), "a tool call's body")


def _spoken(message: Object) -> list[Spoken]:
    pieces = spoken_reasoning(message)
    for part in parts_of(message.get("content")):
        if (kind := part.get("type")) in ("text", "refusal"):
            pieces += spoken_text(text_of(part, kind))
        else:
            pieces.append(spoken_part(part))
    pieces += spoken_text(text_of(message, "refusal"))
    if audio := text_of(object_of(message.get("audio"), "'audio'"), "id"):
        pieces.append(Spoken(Speech.REFERENCE, audio))
    for call in objects_of(message.get("tool_calls"), "'tool_calls'"):
        kind, body = _kind_and_body(call)
        written = free_text(text_of(body, "input")) if kind == "custom" else body.get("arguments")
        pieces.append(spoken_call(text_of(call, "id"), text_of(body, "name"), written))
    if legacy := object_of(message.get("function_call"), "'function_call'"):
        pieces.append(spoken_call("", text_of(legacy, "name"), legacy.get("arguments")))
    return pieces


def _proposals(choice: Object, prompt: Prompt) -> Iterator[Proposal]:
    message = choice["message"]
    fault = None if choice.get("finish_reason") in _WHOLE and not choice.get("error") else CUT_OFF
    for call in message.get("tool_calls") or ():
        kind, body = _kind_and_body(call)
        name = text_of(body, "name")
        if kind == "function":
            yield Proposal(call["id"], name, text_of(body, "arguments"), fault=fault)
        elif kind == "custom" and name in prompt.custom:
            yield Proposal(call["id"], name, free_text(text_of(body, "input")), custom=True, fault=fault)
        else:
            yield Proposal(call["id"], name, fault=UNKNOWN_TYPE)
    if message.get("function_call") is not None:
        yield Proposal("", text_of(object_of(message["function_call"], "function_call"), "name"), fault=UNKNOWN_TYPE)


def _edited(choice: Object, edits: Sequence[Edit], notice_key: str) -> Object:
    message = {key: value for key, value in choice["message"].items() if key not in _CALLS}
    for call, edit in zip(choice["message"].get("tool_calls") or (), edits, strict=False):
        if edit.arguments is not None:
            kind, body = _kind_and_body(call)
            body = {"name": body["name"], _INPUT[kind]: text_of(body, "input") if kind == "custom" else edit.arguments}
            others = {key: value for key, value in call.items() if key not in _INPUT}
            message.setdefault("tool_calls", []).append({**others, "type": kind, kind: body})
    if notice := notices(edits):
        before = message.get(notice_key)
        if isinstance(before, list):
            message[notice_key] = [*before, {"type": "text", "text": notice}]
        else:
            message[notice_key] = f"{before}\n\n{notice}" if before else notice
    finish = choice.get("finish_reason")
    stops = "tool_calls" not in message and finish in (*_CALLS, None)
    return {**choice, "message": message, "finish_reason": "stop" if stops else finish}
