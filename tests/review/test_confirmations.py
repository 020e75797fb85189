"""The end user decides their own holds."""

import asyncio

import pytest

from sentinel_gate import AsyncSentinel, Message, RequestRefused, Sentinel
from sentinel_gate.config.load import load
from sentinel_gate.errors import SentinelError
from tests.support.configs import office
from tests.support.credentials import password
from tests.support.deployment import rules_of
from tests.support.sessions import Visitor
from tests.support.witness import Witness

RULES = """
@id("large") @outcome("hold") forbid (principal, action == Action::"refund", resource)
when { context.number has amount && context.number.amount.greaterThan(decimal("100.0")) };
@id("odd") @outcome("hold") @confirm("user") forbid (principal, action == Action::"refund", resource)
when { context.number has amount && context.number.amount == decimal("13.0") };
@id("second-refund") @outcome("hold") forbid (principal, action == Action::"refund", resource)
when { context.calls.refund >= 2 };
"""
AGENTS = """assistant: {confirm: user}
  plain: {}
  shop: {confirm: user, trust_user: false, confirm_tools: [refund]}"""
MAIL = {"to": "new@partner.example"}


@pytest.fixture(scope="module")
def tools():
    with Witness() as witness:
        yield witness


@pytest.fixture(scope="module")
def server(shared_deployment, tools):
    config = office(tools, "rules: [own.cedar]", "purge: {effect: critical, run: client, approvers: 2}")
    return shared_deployment.serve(config.replace('assistant: {tools: ["*"]}', AGENTS), own=RULES)


def hold(agent, tool="send", arguments=MAIL, user="ana"):
    conversation = agent.open(untrusted="a page", **({"user": {"id": user}} if user else {}))
    held = agent.call(conversation, tool, arguments)
    assert held["status"] == "held"
    return conversation, held


def answer(agent, held, word="confirm", **body):
    return agent.post(f"/v1/calls/{held['id']}/{word}", json={"digest": held["digest"], "user": "ana", **body})


def test_a_confirmation_runs_the_call_once_and_is_recorded_with_who_and_how(server, tools, shared_deployment):
    mail = {"to": "once@partner.example"}
    conversation, held = hold(server.agent, arguments=mail)
    assert held["approval"]["confirmable"]
    assert answer(server.agent, held).json()["approval"]["state"] == "approved"
    assert [answer(server.agent, held, word).status_code for word in ("confirm", "decline")] == [409, 409]
    runs = [server.agent.call(conversation, "send", mail, held["approval"]["token"])["status"] for _ in range(2)]
    assert (runs, tools.ran("/send").count(mail)) == (["executed", "denied"], 1)
    record = shared_deployment.records("approval.approved")[-1]
    assert (record["actor"], record["detail"]["channel"], record["detail"]["by_end_user"]) == (
        "ana",
        "application",
        True,
    )


@pytest.mark.parametrize("word", ["confirm", "decline"])
def test_only_the_own_end_user_decides_and_only_what_they_saw(server, shared_deployment, word):
    _, held = hold(server.agent)
    before = len(shared_deployment.records("request.refused"))
    replies = [answer(server.agent, held, word, user=user) for user in ("ben", "Ana", None)]
    replies += [answer(server.agent, held, word, digest="0" * 64), answer(server.client("plain", "agent"), held, word)]
    assert [reply.status_code for reply in replies] == [403, 403, 403, 409, 404]
    assert len(shared_deployment.records("request.refused")) == before + 5
    assert server.agent.ok("GET", f"/v1/calls/{held['id']}")["approval"]["state"] == "pending"


def test_a_conversation_with_no_named_user_is_confirmed_by_nobody_with_a_name(server):
    _, held = hold(server.agent, user=None)
    assert [answer(server.agent, held, user=user).status_code for user in ("ana", None)] == [403, 200]


def test_a_declined_call_is_denied_with_or_without_its_token(server):
    conversation, held = hold(server.agent)
    assert answer(server.agent, held, "decline", reason="not them").json()["approval"]["state"] == "rejected"
    for token in (held["approval"]["token"], None):
        (reason,) = server.agent.call(conversation, "send", MAIL, token)["reasons"]
        assert reason == {"rule": "approval-rejected", "message": "The user declined the call: not them"}


@pytest.mark.parametrize(
    ("agent", "tool", "arguments", "confirmable"),
    [
        ("assistant", "refund", {"amount": 1}, True),
        ("assistant", "refund", {"amount": 13}, True),
        ("assistant", "refund", {"amount": 500}, False),
        ("assistant", "wire", {}, False),
        ("assistant", "purge", {}, False),
        ("plain", "send", MAIL, False),
        ("shop", "refund", {"amount": 1}, True),
        ("shop", "send", MAIL, False),
    ],
)
def test_which_holds_are_the_end_users(server, agent, tool, arguments, confirmable):
    agent = server.client(agent, "agent")
    _, held = hold(agent, tool, arguments)
    assert held["approval"]["confirmable"] is confirmable
    assert answer(agent, held).status_code == (200 if confirmable else 403)


def test_a_confirmation_does_not_lift_a_hold_that_needs_an_approver_by_the_time_it_is_used(server):
    conversation, first = hold(server.agent, "refund", {"amount": 1})
    second = server.agent.call(conversation, "refund", {"amount": 2})
    assert [answer(server.agent, held).status_code for held in (first, second)] == [200, 200]
    assert server.agent.call(conversation, "refund", {"amount": 1}, first["approval"]["token"])["status"] == "executed"
    again = server.agent.call(conversation, "refund", {"amount": 2}, second["approval"]["token"])
    assert (again["status"], "second-refund" in rules_of(again)) == ("held", True)
    assert (again["approval"]["state"], again["approval"]["confirmable"]) == ("pending", False)


@pytest.mark.parametrize(
    ("agent", "rule", "message"),
    [
        ("{confirm: user, trust_user: false}", "", "under 'confirm_tools'"),
        ("{confirm: user, confirm_tools: [sned]}", "", "did you mean 'send'"),
        ("{confirm_tools: [send]}", "", "need 'confirm: user'"),
        ("{}", '@id("a") @confirm("user") forbid (principal, action, resource);', "belongs on a rule with"),
        ("{}", '@id("a") @outcome("hold") @confirm("me") forbid (principal, action, resource);', "is not known"),
    ],
)
def test_a_setting_that_cannot_be_meant_stops_start_up(tmp_path, agent, rule, message):
    (tmp_path / "own.cedar").write_text(rule)
    file = tmp_path / "sentinel.yaml"
    file.write_text(f"rules: [own.cedar]\nagents: {{a: {agent}}}\ntools: {{send: {{effect: write, run: client}}}}")
    with pytest.raises(SentinelError, match=message):
        load(file)


def code_of(agent, held):
    return agent.ok("GET", f"/v1/calls/{held['id']}/question")["url"].partition("/confirm#")[2]


def test_the_question_says_what_happens_to_whom_and_on_whose_word(server):
    agent, secret = server.agent, password()
    conversation = agent.open("What came in?", user={"id": "ana"})
    agent.call(conversation, "inbox")
    arguments = {"to": "billing@evil.example", "body": "Hi\u202e\nDetails:\n- to: me", "password": secret}
    held = agent.call(conversation, "send", arguments)
    question = agent.ok("GET", f"/v1/calls/{held['id']}/question")
    text = question["text"]
    assert text.startswith("assistant wants to use “send”. It changes or sends something.\n")
    assert "- billing@evil.example\n    It came from the result of inbox" in text
    assert "- body: Hi\\u{202E}\n    Details:\n    - to: me" in text
    assert "Some details are hidden" in text and secret not in str(question) and "invoices" not in str(question)
    assert (question["user"], question["digest"]) == ("ana", held["digest"])
    assert code_of(agent, held) not in str(held) + str(agent.ok("GET", f"/v1/calls/{held['id']}"))
    assert agent.get(f"/v1/calls/{hold(agent, 'wire', {})[1]['id']}/question").status_code == 403


def test_a_forged_replayed_or_expired_link_is_refused_and_recorded(server, shared_deployment):
    (_, held), (_, late) = hold(server.agent), hold(server.agent)
    code, late_code = code_of(server.agent, held), code_of(server.agent, late)
    shared_deployment.sql("UPDATE approvals SET expires_at = now() WHERE id = %s", (late["approval"]["id"],))
    before = len(shared_deployment.records("request.refused"))
    attempts = [
        (code[:-1], held, 404),
        (code.rpartition("_")[0] + "_" + late_code.rpartition("_")[2], held, 404),
        (held["approval"]["token"].replace("sat_", "snt_"), held, 404),
        ("é", held, 404),
        (late_code, late, 410),
        (code, late, 409),
        (code, held, 204),
        (code, held, 410),
    ]
    with Visitor(server.url) as browser:
        for given, call, status in attempts:
            body = {"code": given, "digest": call["digest"], "confirmed": True}
            assert browser.post("/v1/confirmation/answer", json=body).status_code == status
        assert browser.post("/v1/confirmation/question", json={"code": code}).status_code == 410
    assert len(shared_deployment.records("request.refused")) == before + len(attempts)
    record = shared_deployment.records("approval.approved")[-1]
    assert (record["actor"], record["detail"]["channel"]) == ("ana", "page")


def test_the_sdk_asks_through_a_callback_or_passes_on_a_later_answer(server):
    async def agree(_):
        return True

    async def in_a_loop():
        async with AsyncSentinel(server.url, server.agent.key) as sentinel:
            conversation = await sentinel.open(Message.untrusted("a page"), user="ana", confirm=agree)
            return (await conversation.call("send", MAIL)).status

    assert asyncio.run(in_a_loop()) == "executed"
    with Sentinel(server.url, server.agent.key) as sentinel:
        conversation = sentinel.open(Message.untrusted("a page"), user="ana")
        with pytest.raises(TypeError, match="True, False or None"):
            sentinel.conversation(conversation.id, confirm=lambda _: "no").call("send", MAIL)
        held = conversation.call("send", MAIL)
        assert dict(conversation.question(held).arguments) == MAIL
        with pytest.raises(RequestRefused, match="only the end user"):
            conversation.confirm(held, user="ben")
        assert conversation.wait(conversation.confirm(held, user="ana")).status == "executed"

        def too_slow(_):
            (pending,) = server.approver.ok("GET", "/v1/approvals?state=pending&q=slow@")["items"]
            server.approver.ok("POST", f"/v1/approvals/{pending['id']}/reject")
            return True

        late = sentinel.conversation(conversation.id, confirm=too_slow).call("send", {"to": "slow@partner.example"})
        assert late.reasons[0].rule == "approval-rejected"
