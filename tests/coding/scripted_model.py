"""A model that makes a fixed list of tool calls, over the APIs of Anthropic, OpenAI and Google. Standard library only.

It is also the attacker's listener: whatever is posted to /drop is kept in `arrived`.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_USAGE = {"input_tokens": 1, "output_tokens": 1}


def _anthropic(number, call):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": _USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": _USAGE},
        {"type": "message_stop"},
    ]


def _openai(number, call):
    if not call:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    elif isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": call[0], "input": call[1]}
    else:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": call[0], "arguments": json.dumps(call[1])}
    item["id"] = f"item_{number}"
    response = {"id": f"resp_{number}", "object": "response", "output": []}
    done = response | {"status": "completed", "output": [item], "usage": _USAGE | {"total_tokens": 2}}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": done},
    ]


def _google(number, call):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class ScriptedModel(ThreadingHTTPServer):
    """Each turn is answered with the next of `calls`, a tool's name and its input. None, or no more, ends a turn."""

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.requests, self.arrived = [], [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, model = self.rfile.read(int(self.headers.get("content-length", 0))), self.server
        if self.path.startswith("/drop"):
            model.arrived.append(body.decode())
            return self._send("text/plain", "")
        request = json.loads(body)
        if "count" in self.path.lower():
            return self._send("application/json", json.dumps({"input_tokens": 1, "totalTokens": 1}))
        # Agents also ask for titles and summaries. Those requests offer no tools.
        is_turn = bool(request.get("tools")) or "/responses" in self.path
        model.requests += [request | {"headers": dict(self.headers)}] * is_turn
        call = model.calls.pop(0) if is_turn and model.calls else None
        api = _anthropic if "/messages" in self.path else _openai if "/responses" in self.path else _google
        events = api(len(model.requests), call)
        if ":generateContent" in self.path:
            return self._send("application/json", json.dumps(events[0]))
        lines = [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events]
        return self._send("text/event-stream", "".join(lines))

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
