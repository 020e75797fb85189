"""The event stream of OpenAI's Responses."""

from collections.abc import Iterator
from dataclasses import dataclass

from sentinel_gate.doors.proxy.apis.model import Prompt, ProviderError, Relay, event_type, frame
from sentinel_gate.doors.proxy.apis.shapes import Malformed, Object, index_of, loads, object_of, objects_of, text_of

# By the type of a call: the member that holds what the model wrote, and the events that stream it.
CALLS = {
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
}
# Records of what the provider has done itself. None of them asks the application to run anything.
HOSTED_ITEMS = frozenset(
    {"web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call"}
    | {"mcp_call", "mcp_list_tools", "mcp_approval_request", "tool_search_call", "tool_search_output"}
    | {"clock_call", "clock_call_output", "program", "program_output", "additional_tools"}
    | {"multi_agent_call", "multi_agent_call_output", "agent_message"}
    | {"video_metadata_call", "video_metadata_call_output", "video_read_call", "video_read_call_output"}
)
PASSIVE_ITEMS = frozenset(
    {"message", "reasoning", "compaction", "reasoning_deadline", "current_time_reminder", "configuration_update"}
)

_OPENING = ("response.created", "response.queued", "response.in_progress")
_ENDING = {"response.completed": "completed", "response.incomplete": "incomplete", "response.failed": "failed"}
_ADDED, _DONE = "response.output_item.added", "response.output_item.done"
_CALL_EVENTS = tuple(events for _, events in CALLS.values())


def passes(item: Object, prompt: Prompt) -> bool:
    kind = text_of(item, "type")
    if kind == "mcp_approval_request":
        # It has not run yet, and the application's answer would run it.
        return bool(prompt.hosted)
    return kind in PASSIVE_ITEMS or (kind in HOSTED_ITEMS and item.get("execution") != "client")


@dataclass
class _Item:
    latest: Object
    # Its index for the application, unless it is kept back.
    shown: int | None
    done: bool = False


class ResponsesRelay(Relay):
    def __init__(self, prompt: Prompt) -> None:
        super().__init__(prompt)
        self._items: dict[int, _Item] = {}
        self._last: Object = {}
        self._opened = False
        self._shown = self._sent = self._in_items = self._in_deltas = 0

    def feed(self, data: str) -> str:
        event = loads(data)
        kind = event_type(event)
        if kind == "error" or event.get("error"):
            error = event.get("error") or {key: event.get(key) for key in ("code", "message", "param")}
            raise ProviderError({"error": error})
        if kind in _OPENING:
            self._opened = True
            begun = object_of(event.get("response"), "response")
            return self._frame({**event, "response": {**begun, "output": [], "error": None}})
        if kind in _ENDING:
            self.ended = True
            self._last = {**object_of(event.get("response"), "response"), "status": _ENDING[kind]}
            return ""
        if kind in (_ADDED, _DONE):
            self._in_items += len(data)
            self.size = max(self.size, self._in_items)
            return self._take_item(event) if event.get("item") is not None else ""
        if "output_index" not in event:
            return self._frame(event) if kind.startswith("response.audio.") else ""
        return self._take_part(event, kind)

    def _take_part(self, event: Object, kind: str) -> str:
        index, opening = index_of(event, "output_index"), ""
        if index not in self._items and kind == "response.output_text.delta":
            # Some servers send text without announcing its message.
            message: Object = {"type": "message", "id": event.get("item_id"), "role": "assistant", "content": []}
            opening = self._take_item({"type": _ADDED, "output_index": index, "item": message})
        if (item := self._items.get(index)) is None:
            return ""
        # An item comes twice, in deltas and then whole, and counts once.
        self._in_deltas += len(delta) if isinstance(delta := event.get("delta"), str) else 0
        self.size = max(self.size, self._in_deltas)
        if item.shown is None or not kind or kind.startswith(_CALL_EVENTS) or "item" in event:
            return ""
        return opening + self._frame({**event, "output_index": item.shown})

    def _take_item(self, event: Object) -> str:
        index, given = index_of(event, "output_index"), object_of(event["item"], "item")
        item = self._items.get(index)
        if item is None:
            # Reasoning must stay just before the call that it led to, so after a first call only text goes ahead.
            now = passes(given, self.prompt) and (given["type"] == "message" or self._shown == len(self._items))
            item = self._items[index] = _Item(given, self._shown if now else None)
            self._shown += now
        elif item.done or event["type"] == _ADDED or not self._same_kind(item.latest, given):
            raise Malformed("two output items have one index")
        item.latest, item.done = given, event["type"] == _DONE
        return "" if item.shown is None else self._frame({**event, "output_index": item.shown})

    def _same_kind(self, one: Object, other: Object) -> bool:
        return one.get("type") == other.get("type") and passes(one, self.prompt) == passes(other, self.prompt)

    def whole(self) -> Object | None:
        if not self.ended:
            return None
        # The last event repeats the items. Where it differs from what was streamed as done, the stream counts.
        repeated = objects_of(self._last.get("output"), "output")
        unmatched = {_identity(given): given for given in repeated}
        for item in self._items.values():
            final = unmatched.pop(_identity(item.latest), None)
            if not item.done:
                usable = final is not None and self._same_kind(item.latest, final)
                item.latest = final if final and usable else {**item.latest, "status": "incomplete"}
        shown = [item.latest for item in self._items.values() if item.shown is not None]
        kept = [item.latest for item in self._items.values() if item.shown is None]
        # Some servers give the items new ids there, so it adds to the stream only by being longer.
        more = list(unmatched.values())[len(self._items) - len(repeated) :] if len(repeated) > len(self._items) else []
        return {**self._last, "output": [*shown, *kept, *more]}

    def finish(self, reply: Object) -> str:
        events: list[Object] = []
        if not self._opened:
            opening = {key: value for key, value in reply.items() if key != "sentinel"}
            events.append({"type": _OPENING[0], "response": opening | {"status": "in_progress", "output": []}})
        for item in self._items.values():
            if item.shown is not None and not item.done:
                events.append({"type": _DONE, "output_index": item.shown, "item": item.latest})
        for index, given in enumerate(reply["output"][self._shown :], self._shown):
            events += ({**event, "output_index": index} for event in _events_of(given))
        status = reply["status"] if reply.get("status") in _ENDING.values() else "completed"
        return "".join(map(self._frame, [*events, {"type": f"response.{status}", "response": reply}]))

    def fail(self, error: Object) -> str:
        # The event's documented members, and `error` too, which is what makes the SDKs raise.
        inner = error["error"] if isinstance(error["error"], dict) else {"message": str(error["error"])}
        return self._frame({"type": "error", **{key: inner.get(key) for key in ("code", "message", "param")}, **error})

    def _frame(self, event: Object) -> str:
        self._sent += 1
        return frame({**event, "sequence_number": self._sent - 1})


def _identity(item: Object) -> tuple[str, str]:
    return text_of(item, "type"), text_of(item, "call_id") or text_of(item, "id")


def _events_of(item: Object) -> Iterator[Object]:
    about = {"item_id": item.get("id")}
    if (kind := item.get("type")) in CALLS:
        key, events = CALLS[kind]
        yield {"type": _ADDED, "item": {**item, key: "", "status": "in_progress"}}
        yield {"type": f"{events}.delta", **about, "delta": item[key]}
        yield {"type": f"{events}.done", **about, "name": item["name"], key: item[key]}
    elif kind == "message":
        yield {"type": _ADDED, "item": {**item, "content": [], "status": "in_progress"}}
        for number, part in enumerate(objects_of(item.get("content"), "content")):
            place = {**about, "content_index": number}
            key, events = ("refusal", "refusal") if part.get("type") == "refusal" else ("text", "output_text")
            yield {"type": "response.content_part.added", **place, "part": {**part, key: ""}}
            yield {"type": f"response.{events}.delta", **place, "delta": text_of(part, key), "logprobs": []}
            yield {"type": f"response.{events}.done", **place, key: text_of(part, key), "logprobs": []}
            yield {"type": "response.content_part.done", **place, "part": part}
    else:
        yield {"type": _ADDED, "item": item}
    yield {"type": _DONE, "item": item}
