"""Upstreams that answer with the very bytes that a test gives them."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import Loopback

MODERN = "2026-07-28"
CACHING = {"ttlMs": 0, "cacheScope": "private"}
DONE = {"resultType": "complete", "content": [{"type": "text", "text": "dône"}]}
RESULT = json.dumps({"jsonrpc": "2.0", "id": 1, "result": DONE}, ensure_ascii=False).encode()
NOTE = b'{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"busy"}}'
CHANGED = b'{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
REFUSAL = b'{"jsonrpc":"2.0","id":1,"error":{"code":-32050,"message":"not today"}}'
END = b"0\r\n\r\n"
JSON, EVENTS = "Content-Type: application/json", "Content-Type: text/event-stream"


def sized(body, status=200, *headers):
    return head(status, f"Content-Length: {len(body)}", *(headers or [JSON])) + body


def head(status, *headers):
    return "\r\n".join([f"HTTP/1.1 {status} Whatever", *headers, "", ""]).encode()


def chunked(*chunks, kind=EVENTS):
    return head(200, kind, "Transfer-Encoding: chunked") + b"".join(b"%x\r\n%s\r\n" % (len(c), c) for c in chunks)


def answer(result):
    return sized(json.dumps({"jsonrpc": "2.0", "id": 1, "result": result}).encode())


class Scripted(Loopback):
    """It answers a call with the bytes in `reply`, and then closes the connection if `closes`."""

    def __init__(self):
        self.reply, self.closes, self.calls, self.greeting = sized(RESULT), False, [], JSON
        self.tools = [{"name": "tool", "inputSchema": {"type": "object"}}]
        self.left, self.listings, self.announces, self.listing_reply = [], 0, False, None
        self.may_answer, self.may_list = threading.Event(), threading.Event()
        self.may_answer.set()
        self.may_list.set()
        super().__init__(Handler)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, message = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if message["method"] == "tools/call" or message["method"].startswith("tasks/"):
            headers = {name.lower(): value for name, value in self.headers.items()}
            server.calls.append({"path": self.path, "port": self.client_address[1], "headers": headers, **message})
            server.may_answer.wait(30)
            reply = server.reply if self.path != "/moved" else sized(RESULT)
            self.send_with_id(reply.pop(0) if isinstance(reply, list) else reply, message["id"])
            self.close_connection = server.closes
            return
        result = {"tools": list(server.tools)}
        if message["method"] == "server/discover":
            result = {"supportedVersions": [MODERN], "capabilities": {"tools": {}}}
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": {"resultType": "complete", **CACHING, **result}}
        body = json.dumps(reply).encode()
        if message["method"] == "tools/list":
            server.listings += 1
            server.may_list.wait(30)
            if server.listing_reply:
                self.wfile.write(server.listing_reply)
                return
        if server.announces:
            server.announces = False
            self.wfile.write(chunked(b"data: %s\n\ndata: %s\n\n" % (CHANGED, body)) + END)
        else:
            self.wfile.write(sized(body, 200, server.greeting))

    def send_with_id(self, reply, id):
        """The id is as wide as its stand-in, so that lengths stay right."""
        self.wfile.write(reply.replace(b'"id": 1,', b'"id":%2d,' % id))

    def finish(self):
        self.server.left.append(self.client_address[1])

    def log_message(self, *_):
        pass


# It speaks the handshake, and answers a call with its argument `say`, in which ID stands for the request's id.
OLD_SERVER = """
import json, os, sys, time
for line in sys.stdin:
    print(line, end="", file=open("heard", "a"))
    message = json.loads(line)
    method, reply = message.get("method"), {"jsonrpc": "2.0", "id": message.get("id")}
    if method == "server/discover" and sys.argv[1:] == ["exits"]:
        break
    if method == "tools/call":
        said = message["params"]["arguments"]["say"].replace("ID", json.dumps(message["id"]))
        if said == "exit":
            break
        if said == "noisy":
            for stream in (sys.stdout, sys.stderr):
                for n in range(10_000):
                    print(f'{{"level": "debug", "line": {n}}}' + " junk" * 16, file=stream)
            said = json.dumps(reply | {"result": {"content": []}}) + "\\n"
        if said == "deaf":
            os.close(0)
            print(json.dumps(reply | {"result": {"content": []}}), flush=True)
            time.sleep(100)
        sys.stdout.buffer.write(said.encode("latin-1"))
    elif method == "initialize":
        about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "old", "version": "1"}}
        print(json.dumps(reply | {"result": about | {"capabilities": {"tools": {}}}}))
    elif method == "tools/list":
        print(json.dumps(reply | {"result": {"tools": [{"name": "tool", "inputSchema": {"type": "object"}}]}}))
    elif method and "id" in message:
        print(json.dumps(reply | {"error": {"code": -32601, "message": "no"}}))
    sys.stdout.flush()
"""
OLD = {"command": [sys.executable, "-S", "-c", OLD_SERVER]}
SAID = '{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"%s"}]}}\n'


def heard(folder):
    return [json.loads(line) for line in (folder / "heard").read_text().splitlines()]
