"""An MCP server that starts at once and says what no SDK would let it: `scripted_server.py TOOLS_FILE`.

It lists one tool a page. In the file, %STARTED% becomes its arguments and environment, which is how a careless server
gives secrets back. It leaves the same beside the file, with its process id, for the test to read.
"""

import json
import os
import sys
import time
from pathlib import Path

file = Path(sys.argv[1])
started = {"pid": os.getpid(), "arguments": sys.argv[2:], "env": dict(os.environ), "cwd": str(Path.cwd())}
file.with_suffix(".started").write_text(json.dumps(started))
print(started, file=sys.stderr, flush=True)
print("Not JSON:", started, flush=True)
tools = json.loads(file.read_text().replace("%STARTED%", " ".join([*sys.argv[2:], os.environ.get("MAIL_TOKEN", "")])))
if tools == "hang":
    time.sleep(120)
    file.with_suffix(".woke").touch()

for request in map(json.loads, sys.stdin if tools != "die" else []):
    parameters = request.get("params") or {}
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "scripted", "version": "1"}}
        reply = {"result": {"protocolVersion": "2025-06-18", **about}}
    elif request["method"] == "tools/list":
        page = int(parameters.get("cursor") or 0)
        more = {"nextCursor": str(page + 1)} if page + 1 < len(tools) else {}
        reply = {
            "result": {"tools": [{"inputSchema": {"type": "object"}, **t} for t in tools[page : page + 1]], **more}
        }
    elif request["method"] == "server/discover" and "--old-sdk" in sys.argv:
        sys.exit(1)
    else:
        reply = {"error": {"code": -32601, "message": "Method not found"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
