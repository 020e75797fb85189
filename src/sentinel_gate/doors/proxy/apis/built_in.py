"""The tools of OpenAI's Responses that the application runs, and whose calls and results have shapes of their own."""

from typing import NamedTuple

from sentinel_gate.doors.proxy.apis.model import Answer
from sentinel_gate.doors.proxy.apis.shapes import Malformed, Object, object_of, objects_of, text_of
from sentinel_gate.kernel.canonical import Json


class BuiltInCall(NamedTuple):
    """In the terms of a function's call."""

    name: str
    arguments: Object


class _ShellAnswer(Answer):
    """Its output is a list, with an entry for each command."""

    def parts(self) -> list[Object]:
        outputs = objects_of(self.holder.get(self.key), "'output'")
        return [{"type": "text", "text": text_of(each, stream)} for each in outputs for stream in ("stdout", "stderr")]

    def put(self, text: str) -> None:
        self.holder[self.key] = [{**each, "stdout": "", "stderr": ""} for each in self.holder[self.key]]
        self.holder[self.key][0]["stdout"] = text


def run_by_client(tool: Object) -> bool:
    """For a tool that a request offers. Raises `Malformed` for one whose calls nobody could decide."""
    kind = text_of(tool, "type")
    if kind == "shell" and text_of(object_of(tool.get("environment"), "'environment'"), "type") not in ("", "local"):
        raise Malformed("the provider would run this 'shell' in its own container, where the gate cannot decide calls")
    return kind in ("shell", "local_shell", "apply_patch") or (kind, tool.get("execution")) == ("tool_search", "client")


def call_in(item: Object) -> BuiltInCall | None:
    kind = text_of(item, "type")
    arguments: Json
    if kind == "apply_patch_call":
        member, arguments = "operation", {"operation": item.get("operation")}
    elif kind in ("shell_call", "local_shell_call"):
        member, arguments = "action", item.get("action")
    elif kind == "tool_search_call" and item.get("execution") == "client":
        member, arguments = "arguments", item.get("arguments")
    else:
        return None
    return BuiltInCall(kind.removesuffix("_call"), _given(arguments)) if isinstance(item.get(member), dict) else None


def answer_in(item: Object) -> Answer | None:
    kind, id = text_of(item, "type"), text_of(item, "call_id") or text_of(item, "id")
    if kind == "shell_call_output":
        return _ShellAnswer(id, item, "output")
    if kind in ("local_shell_call_output", "apply_patch_call_output"):
        return Answer(id, item, "output", failed=item.get("status") == "failed")
    # It holds tools' definitions. Like those in `tools`, they are not content.
    return Answer(id, {}, "output") if kind == "tool_search_output" and item.get("execution") == "client" else None


def refused_output(name: str, id: str, text: str) -> Object:
    """The result for a call that the application never got."""
    members: dict[str, Object] = {
        "shell": {"output": [{"stdout": "", "stderr": text, "outcome": {"type": "exit", "exit_code": 1}}]},
        "local_shell": {"output": text},
        "apply_patch": {"status": "failed", "output": text},
        "tool_search": {"type": "tool_search_output", "execution": "client", "tools": []},
    }
    return {"type": f"{name}_call_output", "call_id": id, **members[name]}


def _given(value: Json) -> Json:
    """SDKs send a call back with null for each member that it lacked, or without those that were null."""
    return {key: _given(item) for key, item in value.items() if item is not None} if isinstance(value, dict) else value
