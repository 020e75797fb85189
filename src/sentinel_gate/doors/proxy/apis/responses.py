"""OpenAI's Responses."""

import secrets
from collections.abc import Iterator, Sequence

from sentinel_gate.doors.proxy.apis import built_in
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
    Relay,
    Speech,
    Spoken,
    family,
    free_text,
    notices,
    said,
    spoken_call,
    spoken_part,
    spoken_text,
    unknown,
)
from sentinel_gate.doors.proxy.apis.provider_tools import switched_on, unknown_members
from sentinel_gate.doors.proxy.apis.responses_stream import CALLS, HOSTED_ITEMS, PASSIVE_ITEMS, ResponsesRelay, passes
from sentinel_gate.doors.proxy.apis.shapes import (
    Malformed,
    Object,
    dumps,
    loads,
    object_of,
    objects_of,
    parts_of,
    text_of,
    words_in,
)

_NOTICE_ID = "msg_sentinel_"
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
# The application would run these, but each has a call of its own shape, which no rule is written for.
_UNDECIDABLE = ("computer", "computer_use")
# The members of a reply that say nothing of a tool: OpenAI's own first, then those of compatible servers.
_REPLY_MEMBERS = frozenset(
    {"id", "object", "created_at", "completed_at", "model", "status", "error", "incomplete_details", "output", "usage"}
    | {"instructions", "metadata", "parallel_tool_calls", "temperature", "tool_choice", "tools", "top_p", "background"}
    | {"conversation", "image", "input_transformations", "max_output_tokens", "max_tool_calls", "moderation", "user"}
    | {"previous_response_id", "prompt", "prompt_cache_diagnostics", "prompt_cache_key", "prompt_cache_options"}
    | {"prompt_cache_retention", "reasoning", "safety_identifier", "service_tier", "text", "top_logprobs", "truncation"}
    | {"access_programs", "store", "billing", "frequency_penalty", "presence_penalty", "output_text", "multi_agent"}
    | {"context_management", "sentinel"}
    | {"content_filters", "provider", "system_fingerprint", "x_groq"}
)


class Responses(Api):
    def read(self, request: Object) -> Prompt:
        if request.get("background"):
            raise Malformed("the gate would never see a background response's calls; leave 'background' off")
        entries: list[Entry] = [said("system", part) for part in parts_of(request.get("instructions"))]
        tools = list(objects_of(request.get("tools"), "'tools'"))
        # A stored prompt has messages and tools that the request does not show.
        hosted = switched_on(request) | ({"prompt"} if request.get("prompt") else set())
        for item in _input(request):
            kind = _kind(item)
            if kind in ("additional_tools", "tool_search_output"):
                tools += objects_of(item.get("tools"), "'tools'")
            if kind == "configuration_update":
                hosted |= {kind} if item.get("tools") else set()
            elif kind not in ("additional_tools", "compaction_trigger"):
                entries += _entries(item)
        custom = set()
        for name, tool in _flattened(tools):
            kind = family(text_of(tool, "type") or "function")
            if built_in.run_by_client(tool):
                continue
            if kind in _UNDECIDABLE or tool.get("execution") == "client":
                raise Malformed(f"the gate cannot decide calls to the built-in tool '{kind}'; use a function tool")
            custom |= {name} if kind == "custom" else set()
            hosted |= {kind} - {"function", "custom"}
        stored = request.get("conversation")
        shared = stored if isinstance(stored, str) else text_of(object_of(stored, "'conversation'"), "id")
        form = object_of(object_of(request.get("text"), "'text'").get("format"), "'format'")
        return Prompt(
            entries,
            hosted=frozenset(hosted),
            custom=frozenset(custom),
            previous=shared or text_of(request, "previous_response_id"),
            shared=bool(shared),
            structured=text_of(form, "type").startswith("json"),
        )

    def amend(self, request: Object, owed: Sequence[Owed]) -> bool:
        """The provider knows no notice by its id, and refuses a reasoning item that has lost the call after it."""
        given = _input(request)
        if not owed and not any(map(_is_notice, given)):
            return False
        items: list[Object] = [_owed_output(each) for each in owed]
        edited_turn = False
        for item in given:
            kind = _kind(item)
            if _is_notice(item):
                edited_turn = True
                while items and _kind(items[-1]) == "reasoning":
                    items.pop()
                if kind == "message":
                    items.append({"role": "assistant", "content": "".join(piece.text for piece in _spoken(item))})
            elif edited_turn and (kind in CALLS or built_in.call_in(item)):
                items.append({key: value for key, value in item.items() if key != "id"})
            elif not (edited_turn and kind == "reasoning"):
                edited_turn = False
                items.append(item)
        request["input"] = items
        return True

    def relay(self, prompt: Prompt) -> Relay:
        return ResponsesRelay(prompt)

    def parse(self, data: str) -> Object:
        reply = loads(data)
        if reply.get("output") is None:
            raise Malformed("it has no output")
        objects_of(reply["output"], "output")
        return reply

    def proposals(self, reply: Object, prompt: Prompt) -> list[Proposal]:
        return [_proposal(item, reply, prompt) for item in reply["output"] if not passes(item, prompt)]

    def edit(self, reply: Object, prompt: Prompt, edits: Sequence[Edit]) -> Object:
        left, output = iter(edits), list[Object]()
        untold = [_notice(text, prompt)] if (text := notices(edits)) else []
        for item in reply["output"]:
            if passes(item, prompt):
                output.append(item)
                continue
            output, untold = output + untold, []
            if (arguments := next(left).arguments) is not None and built_in.call_in(item):
                output.append(item)
            elif arguments is not None:
                written = (
                    {"arguments": arguments} if item["type"] == "function_call" else {"input": text_of(item, "input")}
                )
                output.append(item | written)
        return {**reply, "output": output}

    def turns(self, reply: Object) -> list[list[Spoken]]:
        pieces = [piece for item in reply["output"] for piece in _spoken(item)]
        return [pieces + [Spoken(Speech.REFERENCE, id) for item in reply["output"] if (id := text_of(item, "id"))]]

    def signs_of_tools(self, reply: Object) -> set[str]:
        signs = {text_of(item, "type") for item in reply["output"] if not built_in.call_in(item)}
        signs -= {*PASSIVE_ITEMS, *CALLS}
        messages = (item for item in reply["output"] if item.get("type") == "message")
        if any(part.get("annotations") for message in messages for part in parts_of(message.get("content"))):
            signs.add("annotations")
        return signs | set(unknown_members(reply, _REPLY_MEMBERS))

    def failures(self, reply: Object) -> list[Object]:
        return [reply] if reply.get("status") == "failed" or reply.get("error") else []

    def stored_as(self, reply: Object) -> str:
        return text_of(reply, "id")


def _input(request: Object) -> list[Object]:
    given = request.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else objects_of(given, "'input'")


def _kind(item: Object) -> str:
    return text_of(item, "type") or ("message" if "role" in item else "item_reference")


def _is_notice(item: Object) -> bool:
    return text_of(item, "id").startswith(_NOTICE_ID)


def _flattened(tools: list[Object], namespace: str = "") -> Iterator[tuple[str, Object]]:
    for tool in tools:
        name = _tool_name({**tool, "namespace": namespace})
        if tool.get("type") == "namespace":
            yield from _flattened(objects_of(tool.get("tools"), "'tools'"), name)
        else:
            yield name, tool


def _tool_name(item: Object) -> str:
    namespace, name = text_of(item, "namespace"), text_of(item, "name")
    return f"{namespace}{name}" if not namespace or namespace.endswith("__") else f"{namespace}.{name}"


def _entries(item: Object) -> Sequence[Entry]:
    kind, role = _kind(item), text_of(item, "role")
    if kind == "message" and role != "assistant":
        return [said(role, part) for part in parts_of(item.get("content"))]
    if kind in _OUTPUTS:
        return [Answer(text_of(item, "call_id"), item, "output")]
    if answer := built_in.answer_in(item):
        return [answer]
    if kind in (*PASSIVE_ITEMS, *CALLS, *HOSTED_ITEMS, "item_reference") or built_in.call_in(item):
        return _spoken(item)
    return [unknown(item)]


def _spoken(item: Object) -> list[Spoken]:
    kind = _kind(item)
    if kind == "message":
        return [piece for part in parts_of(item.get("content")) for piece in _spoken_content(part)]
    if kind in CALLS:
        written = item.get("arguments") if kind == "function_call" else free_text(text_of(item, "input"))
        return [spoken_call(text_of(item, "call_id"), _tool_name(item), written)]
    if call := built_in.call_in(item):
        return [spoken_call(text_of(item, "call_id"), *call)]
    if kind == "item_reference":
        return [Spoken(Speech.REFERENCE, text_of(item, "id"))]
    id = text_of(item, "id")
    if kind not in ("reasoning", "compaction"):
        return [spoken_part(item, dumps([kind, id]) if id else "")]
    # An application may send any of these members back without the others, so each is a piece of its own.
    pieces = [Spoken(Speech.REFERENCE, name) for name in (id, text_of(item, "encrypted_content")) if name]
    for part in (*objects_of(item.get("summary"), "'summary'"), *objects_of(item.get("content"), "'content'")):
        pieces += spoken_text(text_of(part, "text"), Speech.ASIDE)
    return pieces


def _spoken_content(part: Object) -> list[Spoken]:
    if text := text_of(part, "text") or text_of(part, "refusal"):
        return spoken_text(text)
    whole, words = spoken_part(part), words_in(part)
    return spoken_text(words) + ([whole] if whole.opaque or whole.text != words else [])


def _proposal(item: Object, reply: Object, prompt: Prompt) -> Proposal:
    kind, id, name = text_of(item, "type"), text_of(item, "call_id"), _tool_name(item)
    whole = reply.get("status") in ("completed", None) and item.get("status") in ("completed", None)
    fault = None if whole and not reply.get("error") else CUT_OFF
    if kind == "function_call":
        return Proposal(id, name, text_of(item, "arguments"), fault=fault)
    if kind == "custom_tool_call":
        fault = fault if name in prompt.custom else UNKNOWN_TYPE
        return Proposal(id, name, free_text(text_of(item, "input")), custom=True, fault=fault)
    if call := built_in.call_in(item):
        # Such a call is "in_progress" until the application has run it.
        whole = reply.get("status") in ("completed", None) and item.get("status") != "incomplete"
        fault = None if whole and not reply.get("error") else CUT_OFF
        return Proposal(id, call.name, dumps(call.arguments), fault=fault, built_in=True)
    return Proposal("", name or kind, fault=UNKNOWN_TYPE)


def _owed_output(owed: Owed) -> Object:
    if owed.built_in:
        return built_in.refused_output(owed.built_in, owed.id, owed.text)
    return {"type": _OUTPUTS[owed.custom], "call_id": owed.id, "output": owed.text}


def _notice(text: str, prompt: Prompt) -> Object:
    # The SDK would fail to parse a notice in the text of a structured reply.
    refusal, plain = {"type": "refusal", "refusal": text}, {"type": "output_text", "text": text, "annotations": []}
    return {
        "type": "message",
        "id": _NOTICE_ID + secrets.token_hex(12),
        "role": "assistant",
        "status": "completed",
        "content": [refusal if prompt.structured else plain],
    }
