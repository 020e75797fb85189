"""The official clients ask their user about a hold, and the call carries on."""

import json
import os
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from mcp_types import ElicitResult

from tests.support.configs import office
from tests.support.deployment import eventually
from tests.support.mcp_clients import about, over_http, over_stdio
from tests.support.witness import Witness

TYPESCRIPT = Path(__file__).with_name("typescript")
NODE_PATH = f"{Path(__file__).parents[3] / '.cache/node/bin'}{os.pathsep}{os.environ['PATH']}"
AGENTS = """assistant: {confirm: user}
  formal: {confirm: user, elicitation: form}
  quiet: {confirm: user, elicitation: "off"}
  plain: {}"""
# The revisions with a handshake, and those without.
eras = pytest.mark.parametrize("era", ["legacy", "auto"])


@pytest.fixture(scope="module")
def world(shared_deployment):
    with Witness() as witness:
        config = office(witness, "gateway: {hold_seconds: 0, confirm_seconds: 30}")
        config = config.replace('assistant: {tools: ["*"]}', AGENTS)
        hurried = shared_deployment.serve(config.replace("confirm_seconds: 30", "confirm_seconds: 0.05"))
        server = shared_deployment.serve(config)
        yield SimpleNamespace(server=server, hurried=hurried, witness=witness, deployment=shared_deployment)


class User:
    """Behind a client, which gives `result` for every question."""

    def __init__(self, action="accept", content=None):
        self.asked, self.result = [], ElicitResult(action=action, content=content)

    async def __call__(self, _context, params):
        self.asked.append(params)
        return self.result


def new_mail():
    return {"to": f"{secrets.token_hex(4)}@partner.example"}


def client_of(server, agent, user, era):
    return over_http(server.url, server.client(agent, "agent").key, mode=era, elicitation_callback=user)


def answer_on_page(url, confirmed):
    page, code = url.split("#")
    with httpx2.Client(base_url=page.removesuffix("/confirm"), verify=False, trust_env=False) as browser:
        digest = browser.post("/v1/confirmation/question", json={"code": code}).json()["digest"]
        body = {"code": code, "digest": digest, "confirmed": confirmed}
        browser.post("/v1/confirmation/answer", json=body).raise_for_status()
    return code


def call_and_answer(client, user, mail, confirmed):
    with ThreadPoolExecutor(1) as pool:
        calling = pool.submit(client.call_tool, "send", mail)
        eventually(lambda: user.asked or (calling.done() and calling.result()))
        code = answer_on_page(user.asked[0].url, confirmed)
        assert code not in calling.result().model_dump_json()
        return about(calling.result())["status"]


@eras
@pytest.mark.parametrize(("confirmed", "status"), [(True, "executed"), (False, "denied")])
def test_the_python_client_finishes_the_call_once_the_page_is_answered(world, era, confirmed, status):
    user, mail = User(), new_mail()
    with client_of(world.server, "assistant", user, era) as client:
        assert call_and_answer(client, user, mail, confirmed) == status
    assert (len(user.asked), world.witness.ran("/send").count(mail)) == (1, int(confirmed))


def test_the_question_and_the_capability_pass_through_the_stdio_bridge(world):
    user = User()
    with over_stdio(world.server.url, world.server.agent.key, mode="legacy", elicitation_callback=user) as client:
        assert call_and_answer(client, user, new_mail(), True) == "executed"


@pytest.mark.parametrize("major", ["1", "2"])
def test_the_typescript_client_finishes_the_call_once_the_page_is_confirmed(world, major):
    assert (TYPESCRIPT / "node_modules").exists(), f"run: npm ci --prefix {TYPESCRIPT}"
    mail = new_mail()
    command = ["node", "call.js", major, f"{world.server.url}/mcp", json.dumps({"name": "send", "arguments": mail})]
    environment = {"PATH": NODE_PATH, "SENTINEL_API_KEY": world.server.agent.key}
    with subprocess.Popen(command, cwd=TYPESCRIPT, env=environment, stdout=subprocess.PIPE, text=True) as client:
        question = json.loads(client.stdout.readline())
        # Only the revisions with a handshake give the question an id.
        assert ("elicitationId" in question, mail in world.witness.ran("/send")) == (major == "1", False)
        code = answer_on_page(question["url"], True)
        result = client.stdout.read()
    assert (json.loads(result)["structuredContent"], world.witness.ran("/send").count(mail)) == ({"ok": True}, 1)
    assert code not in result


@eras
@pytest.mark.parametrize("action", ["accept", "decline", "cancel"])
def test_a_client_that_answers_by_itself_decides_nothing_and_the_model_gets_no_link(world, era, action):
    user = User(action, {"confirm": True} if action == "accept" else None)
    with client_of(world.hurried if action == "accept" else world.server, "assistant", user, era) as client:
        result = client.call_tool("send", new_mail())
    (question,) = user.asked
    assert (question.mode, about(result)["approval"]["state"]) == ("url", "pending")
    assert "/confirm" not in result.model_dump_json()
    assert question.url.partition("#")[2] not in str(world.deployment.records())


@eras
@pytest.mark.parametrize(
    ("action", "content", "status"),
    [
        ("accept", {"confirm": True}, "executed"),
        ("accept", {"confirm": False}, "denied"),
        ("decline", None, "denied"),
        ("accept", {}, "held"),
        ("cancel", None, "held"),
    ],
)
def test_a_form_counts_where_the_operator_says_that_a_person_sees_it(world, era, action, content, status):
    user, mail = User(action, content), new_mail()
    with client_of(world.server, "formal", user, era) as client:
        assert about(client.call_tool("send", mail))["status"] == status
    (question,) = user.asked
    assert f"{mail['to']}\n    It is not known where the assistant got it." in question.message
    if status == "executed":
        assert world.deployment.records("approval.approved")[-1]["detail"]["channel"] == "mcp-form"


@eras
def test_nobody_is_asked_where_the_hold_is_not_the_users_or_the_client_cannot_ask(world, era):
    user = User()
    for agent, tool, callback in (
        ("plain", "send", user),
        ("quiet", "send", user),
        ("assistant", "wire", user),
        ("assistant", "send", None),
    ):
        with client_of(world.server, agent, callback, era) as client:
            assert about(client.call_tool(tool, new_mail()))["status"] == "held"
    assert user.asked == []


def test_a_forms_answer_is_refused_with_any_code_but_its_own(world):
    agent = world.server.client("formal", "agent")
    held = agent.call(agent.open(untrusted="A page"), "send", new_mail())
    page_code = agent.ok("GET", f"/v1/calls/{held['id']}/question")["url"].partition("#")[2]
    before = len(world.deployment.records("request.refused"))
    headers = {"Accept": "application/json, text/event-stream", "Mcp-Session-Id": "form.1"}
    for code in (page_code, held["approval"]["token"]):
        result = {"action": "accept", "content": {"confirm": True}}
        answer = {"jsonrpc": "2.0", "id": f"sentinel-confirmation/1/{code}", "result": result}
        agent.post("/mcp", json=answer, headers=headers)
    assert agent.ok("GET", f"/v1/calls/{held['id']}")["approval"]["state"] == "pending"
    assert len(world.deployment.records("request.refused")) == before + 2
