import asyncio
import json
import sys

import pytest

from tests.upstreams.calling import in_brief, run, until
from tests.upstreams.scripted import DONE, answer, sized

TASK = {"resultType": "task", "taskId": "t1", "status": "working", "pollIntervalMs": 1}
GONE = sized(b'{"jsonrpc":"2.0","id": 1,"error":{"code":-32602,"message":"no such task"}}')

# Revision 2025-11-25. Its tool must be called as a task, and its result is the roots that it was given.
SERVER = """
import json, sys
looks = 0
for line in sys.stdin:
    message = json.loads(line)
    method, params, reply = message.get("method"), message.get("params", {}), {"error": {"code": -32601, "message": ""}}
    if method == "initialize":
        about = {"protocolVersion": "2025-11-25", "serverInfo": {"name": "tasks", "version": "1"}}
        reply, roots = {"result": about | {"capabilities": {"tools": {}}}}, params["capabilities"]
    elif method == "tools/list":
        reply = {"result": {"tools": [{"name": "tool", "inputSchema": {}, "execution": {"taskSupport": "required"}}]}}
    elif method == "tools/call" and "task" in params:
        if "roots" in roots:
            print(json.dumps({"jsonrpc": "2.0", "id": "roots", "method": "roots/list"}), flush=True)
            roots = json.loads(next(sys.stdin))["result"]
        reply = {"result": {"task": {"taskId": "t1", "status": "working", "pollInterval": 1}}}
    elif method == "tasks/get":
        looks += 1
        reply = {"result": {"taskId": "t1", "status": "working" if looks < 3 else "completed", "pollInterval": 1}}
    elif method == "tasks/result":
        reply = {"result": {"content": [], "structuredContent": roots}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


def state(status, **more):
    return answer(TASK | {"resultType": "complete", "status": status, **more})


@pytest.mark.parametrize("roots", [[], ["my files", "file:///srv"]])
def test_a_tool_that_requires_a_task_gives_its_result_and_is_told_only_the_configured_roots(tmp_path, roots):
    told = {"roots": [{"uri": (tmp_path / "my files").as_uri()}, {"uri": "file:///srv"}]} if roots else {}
    assert run(tmp_path, command=[sys.executable, "-S", "-c", SERVER], roots=roots).value == told


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([state("working"), sized(b"", 429), state("completed", result=DONE)], "dône"),
        ([state("completed", result=DONE | {"isError": True})], "failed"),
        ([state("failed", error={"code": -32050, "message": "no"})], -32050),
        ([state("cancelled"), answer({})], "unknown"),
        ([state("input_required"), answer({})], "unknown"),
        ([GONE, GONE], "unknown"),
    ],
    ids=["completed", "tool error", "failed", "cancelled", "asks", "forgotten"],
)
def test_a_task_that_the_server_chose_is_followed_to_its_end(server, tmp_path, replies, expected):
    server.reply = [answer(TASK), *replies]
    assert in_brief(run(tmp_path, url=server.url)) == expected
    call, *looks = server.calls
    assert "io.modelcontextprotocol/tasks" in json.dumps(call["params"]["_meta"])
    assert {(look["method"][:6], look["headers"]["mcp-name"]) for look in looks} == {("tasks/", "t1")}
    assert (looks[-1]["method"] == "tasks/cancel") == (expected == "unknown")


def test_a_task_that_is_given_up_is_cancelled(server, tmp_path):
    server.reply = answer(TASK)

    async def work(call):
        calling = asyncio.create_task(call())
        await until(lambda: len(server.calls) > 1)
        calling.cancel()
        await asyncio.wait([calling])

    run(tmp_path, work, url=server.url)
    assert server.calls[-1]["method"] == "tasks/cancel"


@pytest.mark.parametrize(("method", "expected"), [("roots/list", "dône"), ("elicitation/create", "failed")])
def test_a_newer_server_that_asks_in_its_answer_gets_the_roots_and_nothing_else(server, tmp_path, method, expected):
    asking = {"resultType": "input_required", "inputRequests": {"q": {"method": method}}, "requestState": "s"}
    server.reply = [answer(asking), answer(DONE)]
    assert in_brief(run(tmp_path, url=server.url, roots=["file:///srv"])) == expected
    again = [(call["params"]["inputResponses"], call["params"]["requestState"]) for call in server.calls[1:]]
    assert again == [({"q": {"roots": [{"uri": "file:///srv"}]}}, "s")] * (expected == "dône")
