"""A server that someone else hosts."""

import json

from tests.support.deployment import sentinel
from tests.verify.agents.harness import loopback_server
from tests.verify.agents.kit import TEXT_SCHEMA
from tests.verify.projects import write

RESULTS = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
    "tools/list": {"tools": [{"name": name, "inputSchema": TEXT_SCHEMA} for name in ("get_note", "delete_note")]},
    "tools/call": {"content": []},
}


def answer(request):
    if request.path != "/mcp":
        return 401, b""
    try:
        message = json.loads(request.body)
    except ValueError:
        return 400, b""
    return 200, json.dumps(
        {"jsonrpc": "2.0", "id": message.get("id"), "result": RESULTS.get(message["method"])}
    ).encode()


def test_no_tool_is_called_and_the_summary_says_what_could_not_be_examined(tmp_path):
    with loopback_server(answer) as server:
        servers = {"notes": {"url": f"{server.url}/mcp"}, "locked": {"url": f"{server.url}/private"}}
        write(tmp_path, {"mcp.json": {"mcpServers": servers | {"image": {"command": "docker", "args": ["run", "a"]}}}})
        options = "--allow-private", "--stages", "static,supply,dynamic", "--format", "json", "-o", tmp_path / "report"
        shown = sentinel("verify", tmp_path / "mcp.json", *options, check=3).stdout
    assert not any(b"tools/call" in request.body for request in server.seen)
    notes, locked, image = json.loads((tmp_path / "report").read_text())["servers"]

    def checks(server):
        return {check["id"]: check for stage in server["report"]["stages"] for check in stage["checks"]}

    assert (notes["report"]["badge"], checks(notes)["health"]["outcome"]) == ("none", "passed")
    assert "neither its source nor its dependencies" in checks(notes)["secrets"]["reason"]
    assert "--tool" in checks(notes)["input-conformance"]["reason"]
    assert "It wants a credential" in checks(locked)["health"]["reason"]
    assert locked["report"]["findings"] == []
    assert "container image" in image["not_verified"]
    assert "not verified: it runs a container image" in shown
