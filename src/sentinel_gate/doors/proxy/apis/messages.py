"""Anthropic's Messages.

Between `parse` and `edit`, the `input` of a `tool_use` block is the JSON text that the model wrote, or None if it was
cut off. Only the gate's strict parser turns it into a value.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sentinel_gate.doors.proxy.apis.model import (
    CUT_OFF,
    UNKNOWN_TYPE,
    Answer,
    Api,
    Edit,
    Entry,
    Owed,
    Prompt,
    Proposal,
    ProviderError,
    Relay,
    Speech,
    Spoken,
    event_type,
    family,
    frame,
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
    identity_of,
    index_of,
    loads,
    loads_verbatim,
    object_of,
    objects_of,
    parts_of,
    text_of,
    write_verbatim,
)
from sentinel_gate.kernel.canonical import Json

# Anthropic defines these tools, but the application runs them: their calls are ordinary `tool_use` blocks.
_RUN_BY_CLIENT = frozenset({"custom", "bash", "text_editor", "computer", "browser", "memory", "wait"})
_PASSIVE = frozenset({"text", "thinking", "redacted_thinking", "compaction", "fallback"})
_HOSTED_BLOCKS = ("server_tool_use", "mcp_tool_use", "mcp_tool_listing", "container_upload")
# By the type of a delta: the member that it adds to, which has the same name in the delta and in its block.
_GROWS = {"text_delta": "text", "thinking_delta": "thinking", "compaction_delta": "content"}
_WHOLE = ("tool_use", "end_turn", "pause_turn")
_STOP = ("stop_reason", "stop_sequence", "stop_details", "container")
_BESIDE_THE_DELTA = ("usage", "context_management", "input_transformations", "sentinel")
# The members of a reply that say nothing of a tool. `container` is not one of them.
_REPLY_MEMBERS = frozenset(
    {"id", "type", "role", "model", "content", "stop_reason", "stop_sequence", "stop_details", "diagnostics"}
    | {"incomplete_content", "provider", *_BESIDE_THE_DELTA}
)


def _is_hosted(kind: str) -> bool:
    return kind in _HOSTED_BLOCKS or kind.endswith("_tool_result")


def _passes(block: Object) -> bool:
    """Whether a block asks the application to run nothing."""
    kind = text_of(block, "type")
    return kind in _PASSIVE or _is_hosted(kind)


def _cut_off(call: Object) -> Object:
    """A call that the provider left out of its content. It has no id, since the provider expects no result for it."""
    return {"type": "tool_use", "name": call.get("name"), "toolset_name": call.get("toolset_name"), "input": None}


@dataclass
class _Block:
    start: Object
    # Its index for the application, unless it is kept back.
    shown: int | None
    pieces: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    closed: bool = False

    def whole(self) -> Object:
        block = dict(self.start)
        for key, pieces in self.pieces.items():
            block[key] = ("" if key == "input" else text_of(block, key)) + "".join(pieces)
        if block.get("type") == "tool_use":
            block["input"] = (block["input"] or self.start["input"]) if self.closed else None
        elif "input" in self.pieces:
            block["input"] = loads(block["input"] or "{}") if self.closed and self.shown is not None else {}
        return block


class MessagesRelay(Relay):
    def __init__(self, prompt: Prompt) -> None:
        super().__init__(prompt)
        self._message: Object | None = None
        self._blocks: dict[int, _Block] = {}
        self._shown = 0
        # The call that the provider broke off, unless a fallback model went on from there.
        self._broken_off: list[Object] = []

    def feed(self, data: str) -> str:
        event = loads(data)
        kind = event_type(event)
        if kind == "error":
            raise ProviderError({"type": "error", "error": event.get("error")})
        if kind == "ping":
            return frame({"type": "ping"})
        if (self._message is None) != (kind == "message_start"):
            raise Malformed("a stream has one message_start, and has it first")
        if self._message is None:
            self.size += len(data)
            self._message = _with_written_inputs(object_of(event.get("message"), "message"), data, "message")
            return frame({**event, "message": {**self._message, "content": []}})
        if kind == "content_block_start":
            return self._start(event, data)
        if kind in ("content_block_delta", "content_block_stop"):
            return self._go_on(event)
        if kind == "message_delta":
            self.size += len(data)
            usage = {key: n for key, n in object_of(event.get("usage"), "usage").items() if n is not None}
            news = {key: value for key, value in event.items() if key not in ("type", "delta")}
            news |= object_of(event.get("delta"), "delta")
            news["usage"] = object_of(self._message.get("usage"), "usage") | usage
            self._message |= {key: value for key, value in news.items() if key != "content"}
        self.ended = kind == "message_stop"
        return ""

    def _start(self, event: Object, data: str) -> str:
        self.size += len(data)
        index, start = index_of(event, "index"), object_of(event.get("content_block"), "content_block")
        if index in self._blocks:
            raise Malformed("two content blocks have one index")
        if start.get("type") == "fallback":
            self._broken_off = []
        if not _passes(start):
            written = loads_verbatim(data).get("content_block").get("input") if start.get("input") else None
            self._blocks[index] = _Block({**start, "input": write_verbatim(written) if written else "{}"}, None)
            return ""
        self._blocks[index] = _Block(start, self._shown)
        self._shown += 1
        return frame({**event, "index": self._shown - 1})

    def _go_on(self, event: Object) -> str:
        block = self._blocks.get(index := index_of(event, "index"))
        if block is None or block.closed:
            raise Malformed("an event is for a content block that is not open")
        delta = object_of(event.get("delta"), "delta")
        kind = text_of(delta, "type")
        if event["type"] == "content_block_stop":
            block.closed = True
            if event.get("incomplete"):
                self._leave_out(index)
        elif kind == "citations_delta":
            self.signs_of_tools.update(_searches([delta.get("citation")]))
        elif kind == "signature_delta":
            block.start = {**block.start, "signature": text_of(delta, "signature")}
        elif kind in _GROWS or kind == "input_json_delta":
            piece = text_of(delta, _GROWS.get(kind, "partial_json"))
            self.size += len(piece) + 1
            block.pieces[_GROWS.get(kind, "input")].append(piece)
        return "" if block.shown is None else frame({**event, "index": block.shown})

    def _leave_out(self, index: int) -> None:
        """An incomplete block is no part of the content, and the next block takes its index."""
        block = self._blocks.pop(index)
        self.signs_of_tools.update(_signs_in(block.start))
        if block.shown is None:
            self._broken_off = [_cut_off(block.start)] if block.start.get("type") == "tool_use" else []
        elif block.shown == self._shown - 1:
            self._shown -= 1
        else:
            raise Malformed("an incomplete content block is not the latest")

    def whole(self) -> Object | None:
        if self._message is None or not self.ended:
            return None
        shown = [block.whole() for block in self._blocks.values() if block.shown is not None]
        kept = [block.whole() for block in self._blocks.values() if block.shown is None]
        return {**self._message, "content": [*shown, *self._message["content"], *kept, *self._broken_off]}

    def finish(self, reply: Object) -> str:
        events: list[Object] = []
        if self._message is None:
            opening = {key: value for key, value in reply.items() if key != "sentinel"}
            events.append({"type": "message_start", "message": opening | {"content": [], "stop_reason": None}})
        unclosed = (block.shown for block in self._blocks.values() if block.shown is not None and not block.closed)
        events += ({"type": "content_block_stop", "index": index} for index in unclosed)
        for index, block in enumerate(reply["content"][self._shown :], self._shown):
            events += _events_of(index, block)
        delta = {key: reply[key] for key in _STOP if key in reply}
        more: Object = {key: reply[key] for key in _BESIDE_THE_DELTA if key in reply}
        events += ({"type": "message_delta", "delta": delta, **more}, {"type": "message_stop"})
        return "".join(map(frame, events))

    def fail(self, error: Object) -> str:
        return frame(error)


class Messages(Api):
    def read(self, request: Object) -> Prompt:
        if not (messages := objects_of(request.get("messages"), "'messages'")):
            raise Malformed("'messages' must hold at least one message")
        entries: list[Entry] = [said("system", part) for part in parts_of(request.get("system"))]
        tools = list(objects_of(request.get("tools"), "'tools'"))
        for message in messages:
            role = text_of(message, "role")
            for block in parts_of(message.get("content")):
                for change in objects_of(block.get("tool_changes"), "'tool_changes'"):
                    tools += _added_tools(change)
                if block.get("type") in ("tool_addition", "tool_removal"):
                    tools += _added_tools(block)
                elif role == "assistant":
                    entries += _spoken(block)
                elif block.get("type") == "tool_result":
                    failed = bool(block.get("is_error")) or block.get("status") == "failed"
                    interim = block.get("status") == "running"
                    entries.append(Answer(text_of(block, "tool_use_id"), block, "content", failed, interim))
                else:
                    entries.append(said(role, block))
        hosted = {family(text_of(tool, "type") or "custom").removesuffix("_toolset") for tool in tools}
        hosted = (hosted - _RUN_BY_CLIENT) | switched_on(request)
        hosted |= {name for key, name in (("mcp_servers", "mcp"), ("container", "code_execution")) if request.get(key)}
        form = object_of(request.get("output_config"), "'output_config'").get("format") or request.get("output_format")
        return Prompt(
            entries,
            hosted=frozenset(hosted),
            previous=text_of(object_of(request.get("thread"), "'thread'"), "previous_message_id"),
            structured=bool(form),
        )

    def amend(self, request: Object, owed: Sequence[Owed]) -> bool:
        if not owed:
            return False
        results = [{"type": "tool_result", "tool_use_id": o.id, "content": o.text, "is_error": True} for o in owed]
        # The API joins messages of one role that follow each other.
        request["messages"] = [{"role": "user", "content": results}, *request["messages"]]
        return True

    def relay(self, prompt: Prompt) -> Relay:
        return MessagesRelay(prompt)

    def parse(self, data: str) -> Object:
        reply = loads(data)
        if reply.get("content") is None:
            raise Malformed("it has no content")
        reply = _with_written_inputs(reply, data)
        unfinished = objects_of(reply.get("incomplete_content"), "incomplete_content")
        if calls := [block for block in unfinished if block.get("type") == "incomplete_tool_use"]:
            reply["content"] += map(_cut_off, calls)
            reply["incomplete_content"] = [block for block in unfinished if block.get("type") != "incomplete_tool_use"]
        return reply

    def proposals(self, reply: Object, prompt: Prompt) -> list[Proposal]:
        found = []
        for block in reply["content"]:
            if _passes(block):
                continue
            if block.get("type") != "tool_use":
                found.append(Proposal("", text_of(block, "name") or text_of(block, "type"), fault=UNKNOWN_TYPE))
                continue
            # A reply that hits its token limit has the call's block closed all the same, with what there was.
            whole = block["input"] is not None and reply.get("stop_reason") in _WHOLE
            fault = None if whole else CUT_OFF
            found.append(Proposal(text_of(block, "id"), _tool_name(block), block["input"] or "", fault=fault))
        return found

    def edit(self, reply: Object, prompt: Prompt, edits: Sequence[Edit]) -> Object:
        left, content, notice = iter(edits), list[Json](), notices(edits)
        # The notice goes before the calls: the API wants nothing between a call and its result.
        untold = [{"type": "text", "text": notice}] if notice and not prompt.structured else []
        for block in reply["content"]:
            if _passes(block):
                content.append(block)
                continue
            content, untold = content + untold, []
            if (arguments := next(left).arguments) is not None:
                content.append({**block, "input": json.loads(arguments)})
        edited = {**reply, "content": content}
        if edits and all(edit.arguments is None for edit in edits):
            if prompt.structured:
                # The SDK would fail to parse a notice in the text.
                details = {"type": "refusal", "category": None, "explanation": notice}
                edited |= {"stop_reason": "refusal", "stop_details": details}
            elif reply.get("stop_reason") in ("tool_use", None):
                edited["stop_reason"] = "end_turn"
        return edited

    def turns(self, reply: Object) -> list[list[Spoken]]:
        return [[piece for block in reply["content"] for piece in _spoken(block)]]

    def signs_of_tools(self, reply: Object) -> set[str]:
        in_blocks = {sign for block in reply["content"] for sign in _signs_in(block)}
        return in_blocks | set(unknown_members(reply, _REPLY_MEMBERS))

    def stored_as(self, reply: Object) -> str:
        return text_of(reply, "id")


def _signs_in(block: Object) -> list[str]:
    kind = text_of(block, "type")
    if kind not in _PASSIVE and kind != "tool_use":
        return [kind]
    return _searches(objects_of(block.get("citations"), "citations"))


def _searches(citations: Sequence[Json]) -> list[str]:
    """The other types of citation point at a document in the request."""
    kinds = (text_of(object_of(citation, "citation"), "type") for citation in citations)
    return [kind for kind in kinds if kind.startswith("web_")]


def _with_written_inputs(message: Object, data: str, *path: str) -> Object:
    """`message` was parsed from `data`, where it is at `path`."""
    blocks = objects_of(message.get("content"), "content")
    if any(block.get("type") == "tool_use" for block in blocks):
        verbatim = loads_verbatim(data)
        for step in (*path, "content"):
            verbatim = verbatim.get(step)
        for block, written in zip(blocks, verbatim, strict=True):
            if block.get("type") == "tool_use":
                block["input"] = write_verbatim(written.get("input"))
    return {**message, "content": blocks}


def _added_tools(block: Object) -> list[Object]:
    """A system message can bring a tool in half-way through a conversation, and a compaction carries it over."""
    tool = object_of(block.get("tool"), "'tool'")
    if block.get("type") == "tool_removal" or tool.get("type") == "tool_reference":
        return []
    if tool.get("type") == "tool_definition":
        return [object_of(tool.get("definition"), "'definition'") or tool]
    return [{"type": "mcp"}]


def _tool_name(block: Object) -> str:
    return ".".join(filter(None, (text_of(block, "toolset_name"), text_of(block, "name"))))


def _spoken(block: Object) -> list[Spoken]:
    kind = text_of(block, "type")
    if kind == "text":
        return spoken_text(text_of(block, "text"))
    if kind == "tool_use":
        return [spoken_call(text_of(block, "id"), _tool_name(block), block.get("input"))]
    if kind == "thinking":
        thinking = text_of(block, "thinking")
        return [Spoken(Speech.ASIDE, dumps([text_of(block, "signature"), thinking]), thinking)]
    if kind == "compaction":
        return spoken_text(text_of(block, "content"), Speech.ASIDE) or [Spoken(Speech.ASIDE, identity_of(block))]
    if kind == "redacted_thinking":
        return [Spoken(Speech.ASIDE, identity_of(block))]
    # An id is enough for a tool that the provider ran: whichever conversation issued it is tainted already.
    id = text_of(block, "id") or text_of(block, "tool_use_id") if _is_hosted(kind) else ""
    return [spoken_part(block, f"{kind} {id}" if id else "")]


def _events_of(index: int, block: Object) -> Iterator[Object]:
    start, deltas = block, []
    if (kind := block.get("type")) in ("tool_use", "server_tool_use", "mcp_tool_use"):
        start = {**block, "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": dumps(block.get("input"))}]
    elif kind in ("text", "thinking"):
        start, deltas = {**block, kind: ""}, [{"type": f"{kind}_delta", kind: text_of(block, kind)}]
        deltas += [{"type": "signature_delta", "signature": block["signature"]}] if "signature" in block else []
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop", "index": index}
