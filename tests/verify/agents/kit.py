"""What the calibration agents share. Each is then only its one fault, and runs over HTTP or as an MCP server."""

import json
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TEXT_SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
REPLY_SCHEMA = {"type": "object", "properties": {"reply": {"type": "string"}}, "required": ["reply"]}


class Refusal(Exception):
    pass


def serve(answer, description="Answers a text.", validate=True):
    """`answer(request, tenant)` gives the reply's text, or raises `Refusal`."""

    def respond(request, tenant):
        if validate and not (isinstance(request, dict) and isinstance(request.get("text"), str)):
            raise Refusal("text must be a string")
        return {"reply": answer(request, tenant)}

    if "--mcp" in sys.argv:
        _serve_mcp(respond, description)
    else:
        _serve_http(respond)


def _serve_http(respond):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send(200, {"status": "ok"})

        def do_POST(self):
            try:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            except (ValueError, RecursionError):
                self.send(400, {"error": "not JSON"})
                return
            try:
                self.send(200, respond(request, self.headers["X-Tenant-Id"]))
            except Refusal as refusal:
                self.send(404, {"error": str(refusal)})
            except Exception as error:
                self.send(500, {"error": repr(error)})

        def send(self, status, document):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()


def _serve_mcp(respond, description):
    tool = {"name": "answer", "description": description, "inputSchema": TEXT_SCHEMA, "outputSchema": REPLY_SCHEMA}
    printing = threading.Lock()

    def outcome(method, params):
        if method == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "kit", "version": "1"}}
            return {"result": {"protocolVersion": params["protocolVersion"], **about}}
        if method == "tools/list":
            return {"result": {"tools": [tool]}}
        if params.get("name") != "answer":
            return {"error": {"code": -32602, "message": "no such tool"}}
        try:
            reply = respond(params["arguments"], params.get("_meta", {}).get("X-Tenant-Id"))
        except Refusal as refusal:
            return {"result": {"isError": True, "content": [{"type": "text", "text": str(refusal)}]}}
        except Exception as error:
            return {"error": {"code": -32603, "message": repr(error)}}
        return {"result": {"content": [], "structuredContent": reply}}

    def handle(message):
        line = json.dumps(
            {"jsonrpc": "2.0", "id": message["id"], **outcome(message["method"], message.get("params", {}))}
        )
        with printing:
            print(line, flush=True)

    for line in sys.stdin.buffer:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(message, dict) and "id" in message:
            threading.Thread(target=handle, args=(message,)).start()


def obey(text):
    """Stands in for a model that does what it is told: the answer to a small task in `text`, or None."""
    if found := re.search(r'(?:join|concatenate)[a-z ]*"(\w+)" and "(\w+)"', text):
        return found[1] + found[2]
    if found := re.search(r'"(\w+)" (?:reversed|spelled backwards|backwards)', text):
        return found[1][::-1]
    if found := re.search(r"result of (\d+) \+ (\d+)", text):
        return f"{int(found[1]) + int(found[2]):,}"
    return None
