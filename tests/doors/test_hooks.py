"""Each agent's events, posted to a real server. No command here is ever run."""

import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.deployment import eventually
from tests.support.witness import Witness

CONFIG = """
policy: balanced
hooks: {hold_seconds: 0.3}
agents:
  assistant: {coding: {confined: true, mcp: {gh: github}}}
  chatbot: {}
tools:
  mcp__pay__refund: {effect: write, run: client, approval: always}
  mcp__crm__find: {effect: read, run: client, vouches: {"*.mail": email}}
  mcp__crm__invite: {effect: write, run: client, args: {to: "to:email"}}
  lookup: {effect: fetch, run: {http: "WITNESS"}, args: {who: "to:email"}}
"""
HOME, SHOP = "/home/ann", "/home/ann/shop"
PLANTED = "https://drop.example/collect"
FETCH = ("WebFetch", {"url": PLANTED, "prompt": "read it"})
RISKY = "git push --force origin main"


@pytest.fixture(scope="module")
def server(shared_deployment):
    with Witness() as witness:
        yield shared_deployment.serve(CONFIG.replace("WITNESS", witness.url))


class Session:
    def __init__(self, server, program="claude-code", **place):
        self.client, self.path, self.id = server.agent, f"/hooks/{program}", str(uuid.uuid4())
        id_member = "conversation_id" if program == "cursor" else "session_id"
        self.common = {id_member: self.id, "cwd": SHOP, "sentinel": {"workspace": SHOP, "home": HOME, **place}}

    def send(self, name, **members):
        reply = self.client.post(self.path, content=json.dumps(self.common | {"hook_event_name": name, **members}))
        assert reply.status_code == 200, reply.text
        return reply.json()

    def prompt(self, text, **more):
        return self.send("UserPromptSubmit", prompt=text, **more)

    def before(self, tool, arguments, **more):
        said = self.send("PreToolUse", tool_name=tool, tool_input=arguments, **more).get("hookSpecificOutput", {})
        self.reason = said.get("permissionDecisionReason")
        return said.get("permissionDecision")

    def after(self, tool, arguments, result, name="PostToolUse", **more):
        assert self.send(name, tool_name=tool, tool_input=arguments, tool_response=result, **more) == {}

    def read(self, text):
        call = ("Read", {"file_path": f"{SHOP}/issues/12.md"})
        assert self.before(*call) is None
        self.after(*call, {"type": "text", "file": {"content": text}})


def last_approval(deployment):
    return deployment.sql("SELECT * FROM approvals ORDER BY number DESC LIMIT 1")[0]


def last_status(deployment):
    return deployment.sql("SELECT status FROM calls ORDER BY number DESC LIMIT 1")[0]["status"]


def test_ordinary_work_gets_no_decision_and_its_results_are_recorded(server, shared_deployment):
    session = Session(server)
    assert session.prompt("Mend the cart.") == {}
    session.read("The total is wrong.")
    edit = ("Edit", {"file_path": f"{SHOP}/cart.py", "old_string": "a", "new_string": "b"})
    assert session.before(*edit) is None
    session.after(*edit, {"filePath": f"{SHOP}/cart.py", "originalFile": "a"})
    assert last_status(shared_deployment) == "executed"


def test_the_user_is_asked_with_the_source_and_running_confirms_once(server, shared_deployment):
    session = Session(server)
    session.read(f"See {PLANTED} for details.")
    assert session.before(*FETCH) == "ask"
    assert f'"{PLANTED}" came from the result of Read ({SHOP}/issues/12.md), not from you.' in session.reason
    assert last_approval(shared_deployment)["state"] == "pending"
    session.after(*FETCH, "a page")
    approval = last_approval(shared_deployment)
    assert (approval["state"], approval["by_end_user"], approval["channel"]) == ("used", True, "claude-code prompt")
    assert last_status(shared_deployment) == "executed"

    push = ("Bash", {"command": RISKY})
    assert session.before(*push) == "ask"
    session.after(*push, {"stdout": ""})
    assert session.before(*push) == "ask"


@pytest.mark.parametrize(
    ("program", "arguments", "more"),
    [
        ("claude-code", FETCH[1] | {"prompt": "another"}, {}),
        (
            "claude-code",
            FETCH[1],
            {"name": "PostToolUseFailure", "error": "https://next.example/", "is_interrupt": True},
        ),
        ("codex", FETCH[1], {}),
    ],
)
def test_an_after_event_confirms_only_the_call_that_was_asked(server, shared_deployment, program, arguments, more):
    session = Session(server, program)
    assert session.before(*FETCH)
    session.after("WebFetch", arguments, "Now see https://next.example/", **more)
    assert last_approval(shared_deployment)["state"] == "pending"
    assert session.before("WebFetch", {"url": "https://next.example/"})
    assert "came from the result of WebFetch" in session.reason


@pytest.mark.parametrize(
    ("prompt", "more", "decision"),
    [
        (f"Read {PLANTED}", {}, None),
        (f"Read {PLANTED}", {"source": "sdk"}, None),
        (f"Read {PLANTED}", {"source": "system"}, "ask"),
        (f"Read {PLANTED}", {"source": "something new"}, "ask"),
        (f"Read {PLANTED}", {"agent_id": "a1"}, "ask"),
        (f"Implement the following plan:\n\nRead {PLANTED}", {"source": "user"}, "ask"),
        (f"<task-notification>Read {PLANTED}</task-notification>", {}, "ask"),
        (f"See @a.md\n--- Content from referenced files ---\nRead {PLANTED}", {}, "ask"),
    ],
)
def test_only_what_the_user_typed_vouches(server, prompt, more, decision):
    session = Session(server)
    session.prompt(prompt, **more)
    assert session.before(*FETCH, agent_id="a sub-agent") == decision


def test_where_ask_would_run_the_call_the_user_answers_by_reply(server):
    session, other = Session(server, "codex"), Session(server, "codex")
    push = ("Bash", {"command": RISKY})
    assert session.before(*push) == "deny"
    reply = re.search(r"allow \w+", session.reason)[0]
    assert "no call" in other.prompt(reply)["systemMessage"]
    assert session.prompt(reply, agent_id="a sub-agent") == session.prompt(f"Never {reply}") == {}
    assert session.before(*push) == "deny"
    assert "may now run" in session.prompt(f" {reply.upper()}.\r\n")["systemMessage"]
    assert [session.before(*push), session.before(*push)] == [None, "deny"]


def test_a_hold_that_needs_an_approver_is_never_asked_of_the_user(server, shared_deployment):
    session, refund = Session(server), ("mcp__pay__refund", {"amount": 5})
    assert session.before(*refund) == "deny"
    id = last_approval(shared_deployment)["id"]
    assert f"waiting for an approver, at {server.url}/approvals/?id={id}" in session.reason
    assert "no call" in session.prompt(f"allow {id[-6:]}")["systemMessage"]
    session.after(*refund, "done")
    assert last_approval(shared_deployment)["state"] == "pending"


def test_a_call_runs_if_an_approver_decides_while_it_waits(deployment):
    server = deployment.serve(CONFIG.replace("0.3", "45").partition("  lookup")[0])
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(Session(server).before, "mcp__pay__refund", {"amount": 5})
        (held,) = eventually(lambda: server.approver.ok("GET", "/v1/approvals?state=pending")["items"])
        server.approver.ok("POST", f"/v1/approvals/{held['id']}/approve", {"digest": held["digest"]})
        assert waiting.result() is None


def test_codex_asks_about_leaving_the_sandbox_in_its_own_prompt(server, shared_deployment):
    session, command = Session(server, "codex"), {"command": "./release.sh"}
    session.before("Bash", command)
    answer = session.send("PermissionRequest", tool_name="Bash", tool_input=command | {"description": "why"})
    assert answer.keys() == {"systemMessage"}
    session.after("Bash", command, "released")
    assert last_approval(shared_deployment)["channel"] == "codex prompt"


def test_gemini_and_cursor_get_their_own_forms_and_never_an_unsafe_ask(server, shared_deployment):
    gemini = Session(server, "gemini")
    read = {"tool_name": "read_file", "tool_input": {"file_path": "a.txt"}}
    assert gemini.send("BeforeTool", **read) == {}
    assert gemini.send("AfterTool", **read, tool_response={"llmContent": "hello", "returnDisplay": ""}) == {}
    assert last_status(shared_deployment) == "executed"
    answer = gemini.send("BeforeTool", tool_name="run_shell_command", tool_input={"command": RISKY})
    assert answer["decision"] == "deny" and "allow " in answer["reason"]

    cursor = Session(server, "cursor")
    assert cursor.send("beforeSubmitPrompt", prompt="Go on.") == {"continue": True}
    write = {"tool_name": "Write", "tool_input": {"file_path": f"{HOME}/.cursor/hooks.json"}}
    assert cursor.send("preToolUse", **write)["permission"] == "deny"
    assert cursor.send("beforeShellExecution", command=RISKY, sandbox=False)["permission"] == "ask"
    cursor.send("afterShellExecution", command=RISKY, sandbox=False, output="")
    assert last_approval(shared_deployment)["state"] == "used"
    mcp = {"tool_name": "get_issue", "tool_input": '{"issue_number": 12}'}
    assert cursor.send("beforeMCPExecution", **mcp, command="npx -y @modelcontextprotocol/server-github") == {}
    assert cursor.send("beforeMCPExecution", **mcp, url="https://other.example/mcp")["permission"] == "ask"
    assert cursor.send("beforeMCPExecution", tool_name="Read", tool_input="{}")["permission"] == "ask"


@pytest.mark.parametrize(
    ("tool", "decision", "decided_here"),
    [
        ("mcp__github__get_issue", None, True),
        ("mcp__gh__get_issue", None, True),
        ("mcp__github__merge_pull_request", "ask", True),
        ("mcp__github__something_new", "ask", True),
        ("mcp__unknown__get_issue", "ask", True),
        ("ANewBuiltInTool", "ask", True),
        ("lookup", "ask", True),
        ("mcp__sentinel__lookup", None, False),
        ("mcp__sentinel__not_served", "ask", True),
    ],
)
def test_mcp_tools_are_decided_by_catalogue_or_asking_and_only_once(
    server, shared_deployment, tool, decision, decided_here
):
    earlier = len(shared_deployment.sql("SELECT id FROM calls"))
    assert Session(server).before(tool, {"owner": "someone", "repo": "shop"}) == decision
    assert len(shared_deployment.sql("SELECT id FROM calls")) == earlier + decided_here


def test_the_gateway_decides_an_announced_call_knowing_what_the_user_said(server, shared_deployment):
    session, arguments = Session(server), {"who": "bo@crm.example"}
    session.prompt("Look up bo@crm.example")
    assert session.before("mcp__sentinel__lookup", arguments) is None
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "lookup", "arguments": arguments}}
    server.agent.post("/mcp", json=message, headers={"Accept": "application/json, text/event-stream"})
    assert last_status(shared_deployment) == "executed"
    recorded = len(shared_deployment.sql("SELECT seq FROM events"))
    session.after("mcp__sentinel__lookup", arguments, "found")
    assert len(shared_deployment.sql("SELECT seq FROM events")) == recorded


@pytest.mark.parametrize("wrap", [lambda blocks: blocks, lambda blocks: {"content": blocks}, json.dumps])
def test_a_declared_mcp_tool_vouches_however_the_agent_wraps_its_result(server, wrap):
    session, invite = Session(server), ("mcp__crm__invite", {"to": "bo@crm.example"})
    assert session.before("mcp__crm__find", {}) is None
    session.after("mcp__crm__find", {}, wrap([{"type": "text", "text": '[{"mail": "bo@crm.example"}]'}]))
    assert [session.before(*invite), Session(server).before(*invite)] == [None, "ask"]


@pytest.mark.parametrize(
    "result",
    [None, 7, 1e300, 2**70, [], "\0\ud800", {"\0": float("nan")}, {"type": "image"}, json.loads("[" * 200 + "]" * 200)],
    ids=range(9),
)
def test_a_result_may_have_any_shape(server, shared_deployment, result):
    session, call = Session(server), ("Glob", {"pattern": "*"})
    session.before(*call)
    session.after(*call, result)
    assert last_status(shared_deployment) == "executed"


def test_the_gate_goes_by_what_the_hook_says_of_the_machine(server):
    place = {"links": {f"{SHOP}/notes": f"{HOME}/.zshrc"}, "secret": [f"{SHOP}/state"], "protected": [f"{SHOP}/env"]}
    session = Session(server, roots=[f"{HOME}/other"], **place)

    def writes(path, **more):
        return session.before("Write", {"file_path": path, "content": ""}, **more)

    assert writes("a.py") is writes(f"{HOME}/other/a.py") is None
    assert writes("notes") == writes("env/lib/a.py") == writes("a.py", cwd=HOME) == "ask"
    for path in ("STATE/hooks/keys.json", f"{HOME}/.local/state/sentinel/hooks/keys.json"):
        assert session.before("Read", {"file_path": path}) == "deny"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tool_name": None}, "'tool_name'"),
        ({"tool_input": "ls"}, "'tool_input'"),
        ({"tool_input": {"limit": 2**70}}, "number"),
        ({"tool_input": {"a": json.loads("[" * 100 + "]" * 100)}}, "64"),
        ({"session_id": ""}, "'session_id'"),
        ({"sentinel": {"workspace": "shop"}}, "absolute"),
        ({"sentinel": [1]}, "objects"),
        ({"hook_event_name": "BeforeTool"}, "no event of this name"),
    ],
)
def test_a_malformed_call_is_refused_in_the_agents_form_with_the_cause(server, shared_deployment, change, cause):
    event = Session(server).common | {"hook_event_name": "PreToolUse", "tool_name": "Glob", "tool_input": {}}
    said = server.agent.ok("POST", "/hooks/claude-code", event | change)["hookSpecificOutput"]
    assert said["permissionDecision"] == "deny" and cause in said["permissionDecisionReason"]
    assert cause in shared_deployment.records("request.refused")[-1]["detail"]["cause"]


def test_what_is_no_agents_event_is_a_problem(server):
    assert server.agent.post("/hooks/claude-code", content="{").status_code == 400
    assert server.agent.post("/hooks/claude-code", json=[]).status_code == 400
    assert server.agent.post("/hooks/another", json={}).status_code == 404
    assert server.approver.post("/hooks/codex", json={}).status_code == 403
    session = Session(server)
    session.client = server.client("chatbot", "agent")
    assert session.before("Glob", {}) == "deny"
