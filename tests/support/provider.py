"""A model provider on loopback. It answers from a script, in the documented wire format of each of three APIs.

Like the real ones, it refuses a history in which a call has no result, or a result no call.
"""

import json
import re
import secrets
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import Loopback

PIECE = 7


def new_id(prefix):
    return f"{prefix}_{secrets.token_hex(8)}"


@dataclass
class Call:
    name: str
    # A string is sent as it is.
    arguments: object = field(default_factory=dict)
    id: str = field(default_factory=lambda: new_id("call"))

    @property
    def written(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Turn:
    text: str = ""
    calls: tuple = ()
    thinking: str = ""
    out_of_tokens: bool = False
    # Changes the reply, before its events are made from it.
    alter: object = None
    # Changes the list of events. In it, bytes are sent as they are, and a function is called when its turn comes.
    stream: object = None


@dataclass
class Raw:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)


def hang_up():
    raise ConnectionAbortedError


def pieces(text):
    return [text[start : start + PIECE] for start in range(0, len(text), PIECE)]


def chat_reply(turn):
    message = {"role": "assistant", "content": turn.text or None, "refusal": None}
    message |= {"reasoning_content": turn.thinking} if turn.thinking else {}
    if turn.calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.written}}
            for call in turn.calls
        ]
    finish = "length" if turn.out_of_tokens else "tool_calls" if turn.calls else "stop"
    return {
        "id": new_id("chatcmpl"),
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": finish}],
        "usage": {"prompt_tokens": 3, "completion_tokens": 4, "total_tokens": 7},
    }


def fragments(block):
    """A block of reasoning as it is streamed: its words bit by bit, and then the rest."""
    key = next((key for key in ("text", "summary", "thinking") if key in block), None)
    if key is None:
        return [block]
    labels = {name: block[name] for name in ("type", "index", "format") if name in block}
    return [*({**labels, key: piece} for piece in pieces(block[key])), {**block, key: ""}]


def chat_events(reply, request):
    head = {key: reply[key] for key in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    for choice in reply["choices"]:
        message = choice["message"]
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{key: piece} for key in ("reasoning_content", "content") for piece in pieces(message.get(key) or "")]
        for key in ("reasoning_details", "thinking_blocks"):
            deltas += [{key: [fragment]} for block in message.get(key, ()) for fragment in fragments(block)]
        for index, call in enumerate(message.get("tool_calls", ())):
            kind = call["type"]
            key = "arguments" if kind == "function" else "input"
            deltas.append({"tool_calls": [{**call, "index": index, kind: {**call[kind], key: ""}}]})
            deltas += [{"tool_calls": [{"index": index, kind: {key: piece}}]} for piece in pieces(call[kind][key])]
        deltas += [{"function_call": message["function_call"]}] if "function_call" in message else []
        for delta in deltas:
            yield {**head, "choices": [{"index": choice["index"], "delta": delta, "finish_reason": None}]}
        yield {**head, "choices": [{"index": choice["index"], "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if request.get("stream_options", {}).get("include_usage"):
        yield {**head, "choices": [], "usage": reply["usage"]}
    yield b"data: [DONE]\n\n"


def responses_reply(turn):
    output = []
    if turn.thinking:
        summary = [{"type": "summary_text", "text": turn.thinking}]
        output.append({"type": "reasoning", "id": new_id("rs"), "summary": summary, "encrypted_content": new_id("e")})
    if turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        output.append(
            {"type": "message", "id": new_id("msg"), "role": "assistant", "status": "completed", "content": content}
        )
    status = "incomplete" if turn.out_of_tokens else "completed"
    for call in turn.calls:
        item = {"type": "function_call", "id": new_id("fc"), "call_id": call.id, "name": call.name}
        output.append(item | {"arguments": call.written, "status": status})
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    return {
        "id": new_id("resp"),
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": status,
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if turn.out_of_tokens else None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {"input_tokens": 3, "output_tokens": 4, "total_tokens": 7, **details},
    }


def responses_events(reply, _request):
    begun = {**reply, "status": "in_progress", "output": [], "usage": None}
    events = [{"type": f"response.{step}", "response": begun} for step in ("created", "in_progress")]
    for index, item in enumerate(reply["output"]):
        place, empty, middle = {"output_index": index, "item_id": item["id"]}, {}, []
        if item["type"] == "message":
            (part,) = item["content"]
            empty, place["content_index"] = {"content": []}, 0
            middle = [
                ("content_part.added", {"part": {**part, "text": ""}}),
                *(("output_text.delta", {"delta": piece, "logprobs": []}) for piece in pieces(part["text"])),
                ("output_text.done", {"text": part["text"], "logprobs": []}),
                ("content_part.done", {"part": part}),
            ]
        elif item["type"] == "function_call":
            empty = {"arguments": "", "status": "in_progress"}
            middle = [("function_call_arguments.delta", {"delta": piece}) for piece in pieces(item["arguments"])]
            middle.append(("function_call_arguments.done", {"arguments": item["arguments"]}))
        events.append({"type": "response.output_item.added", "output_index": index, "item": item | empty})
        events += [{"type": f"response.{kind}", **place, **more} for kind, more in middle]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    events.append({"type": f"response.{reply['status']}", "response": reply})
    return [{**event, "sequence_number": number} for number, event in enumerate(events)]


class Written(str):
    """JSON that goes on the wire as it is, faults and all."""


def messages_reply(turn):
    content = [{"type": "thinking", "thinking": turn.thinking, "signature": new_id("s")}] if turn.thinking else []
    content += [{"type": "text", "text": turn.text}] if turn.text else []
    content += [{"type": "tool_use", "id": c.id, "name": c.name, "input": Written(c.written)} for c in turn.calls]
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": content,
        "stop_reason": "max_tokens" if turn.out_of_tokens else "tool_use" if turn.calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 3, "output_tokens": 4},
    }


def messages_events(reply, _request):
    usage = {"input_tokens": 3, "output_tokens": 1}
    yield {"type": "message_start", "message": {**reply, "content": [], "stop_reason": None, "usage": usage}}
    yield {"type": "ping"}
    for index, block in enumerate(reply["content"]):
        kind, empty, deltas = block["type"], {}, []
        if isinstance(block.get("input"), Written):
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in ("", *pieces(block["input"]))]
        elif kind in ("text", "thinking"):
            empty, deltas = {kind: ""}, [{"type": f"{kind}_delta", kind: piece} for piece in pieces(block[kind])]
        if kind == "thinking":
            empty["signature"] = ""
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 4}}
    yield {"type": "message_stop"}


APIS = {
    "/v1/chat/completions": (chat_reply, chat_events),
    "/v1/responses": (responses_reply, responses_events),
    "/v1/messages": (messages_reply, messages_events),
}


def to_json(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)}: {to_json(member)}" for key, member in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(to_json, value)) + "]"
    return value if isinstance(value, Written) else json.dumps(value)


def to_frame(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def unpaired(history):
    """The ids of calls without a result, and of results without a call."""
    calls, results = set(), set()
    for item in history:
        blocks = item["content"] if isinstance(item.get("content"), list) else []
        calls |= {call["id"] for call in item.get("tool_calls") or ()}
        for part in (item, *blocks):
            kind = part.get("type") or part.get("role")
            if kind in ("function_call", "custom_tool_call", "tool_use"):
                calls.add(part.get("call_id") or part["id"])
            elif kind in ("function_call_output", "custom_tool_call_output", "tool_result", "tool"):
                results.add(part.get("call_id") or part.get("tool_use_id") or part["tool_call_id"])
    return calls ^ results


class Provider:
    def __init__(self):
        self.key = new_id("provider-key")
        self.requests = []
        # Each is a `Turn`, a `Raw`, or a function from the request's body to one of those.
        self.script = deque()
        # Used when the script is empty.
        self.default = None
        self.stopping = threading.Event()
        self._stored = {}
        provider = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                body = json.loads(raw) if raw else None
                provider.requests.append({"path": self.path, "raw": raw, "body": body, "headers": self.headers})
                answer = provider._answer(self.path.partition("?")[0], body, self.headers)
                if isinstance(answer, Raw):
                    self._head(answer.status, {"Content-Length": len(answer.body), **answer.headers})
                    self.wfile.write(answer.body)
                    return
                self._head(200, {"Content-Type": "text/event-stream; charset=utf-8", "Transfer-Encoding": "chunked"})
                for event in answer:
                    if callable(event):
                        event()
                    else:
                        frame = event if isinstance(event, bytes) else to_frame(event)
                        self.wfile.write(b"%x\r\n%s\r\n" % (len(frame), frame))
                self.wfile.write(b"0\r\n\r\n")

            do_GET = do_POST

            def _head(self, status, headers):
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = Loopback(Handler)
        self.url = self._server.url

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.stop()

    def config(self, suffix="", **settings):
        """The providers `openai` and `anthropic`, as members of the `providers` section."""
        shared = {"api_key": self.key, "hold_seconds": 0, **settings}
        return {
            f"openai{suffix}": {"api": "openai", "url": f"{self.url}/v1", **shared},
            f"anthropic{suffix}": {"api": "anthropic", "url": self.url, **shared},
        }

    def _answer(self, path, body, headers):
        keys = (headers.get("x-api-key"), headers.get("authorization", "").removeprefix("Bearer "))
        if azure := re.match(r"/openai(/deployments/[^/]+)?", path):
            path, keys = f"/v1{path[azure.end() :]}", (headers.get("api-key"),)
        if self.key not in keys:
            return error(401, "incorrect API key")
        if path == "/v1/messages" and "anthropic-version" not in headers:
            return error(400, "anthropic-version: header is required")
        history = self._history(body) if path in APIS else []
        if lonely := unpaired(history):
            return error(400, f"a call and its result must both be there: {sorted(lonely)}")
        turn = self.script.popleft() if self.script else self.default
        turn = turn(body) if callable(turn) else turn
        if not isinstance(turn, Turn):
            return turn or error(400, "the script has no more turns")
        make_reply, make_events = APIS[path]
        reply = make_reply(turn)
        if turn.alter:
            turn.alter(reply)
        written = reply.get("output", [{"role": "assistant", "content": reply.get("content")}])
        self._stored[body.get("conversation") or reply["id"]] = [*history, *written]
        if not body.get("stream"):
            return Raw(200, to_json(reply).encode(), {"x-request-id": "req_1", "Set-Cookie": "visitor=1"})
        return (turn.stream or list)(list(make_events(reply, body)))

    def _history(self, body):
        given = body.get("messages") or body.get("input") or []
        stored = body.get("previous_response_id") or body.get("conversation")
        before = self._stored.get(stored or body.get("thread", {}).get("previous_message_id"), [])
        if isinstance(given, str):
            return before
        items = {item.get("id"): item for kept in self._stored.values() for item in kept} if "input" in body else {}
        return [*before, *(items.get(i["id"], i) if i.get("type") == "item_reference" else i for i in given)]


def error(status, message, **headers):
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    return Raw(status, json.dumps(body).encode(), {name.replace("_", "-"): value for name, value in headers.items()})
