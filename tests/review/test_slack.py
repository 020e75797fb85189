"""Holds in Slack, against a stand-in on loopback. Two servers share the database, as in production."""

import json
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from sentinel_gate.config.load import load
from sentinel_gate.errors import SentinelError
from tests.support.configs import office
from tests.support.credentials import password
from tests.support.deployment import eventually
from tests.support.slack import Slack, buttons
from tests.support.witness import Witness

MEMBERS = {"UKIM": "kim", "ULEE": "lee", "USALES": "sam", "UGONE": "gone", "UAUDIT": "aud"}


@pytest.fixture(scope="module")
def world(shared_deployment):
    with Witness() as witness, Slack() as slack, pytest.MonkeyPatch.context() as patch:
        patch.setattr("sentinel_gate.review.slack._PAUSE_SECONDS", 0.05)
        settings = slack.settings(channel="#holds", channels={"sales": "CSALES"}, approvers=MEMBERS)
        config = office(
            witness, f"slack: {settings}", "pair: {effect: write, run: client, approval: always, approvers: 2}"
        )
        config = config.replace('assistant: {tools: ["*"]}', "assistant: {confirm: user}\n  sales: {}")
        server, second = shared_deployment.serve(config), shared_deployment.serve(config)
        for name, role, agents in (
            ("kim", "approver", None),
            ("lee", "admin", None),
            ("sam", "approver", ["sales"]),
            ("aud", "auditor", None),
        ):
            shared_deployment.key(name, role, agents)
        yield SimpleNamespace(server=server, second=second, slack=slack, witness=witness, deployment=shared_deployment)
        server.stop(), second.stop()


def hold(world, tool="send", agent="assistant", user="ana", **more):
    client, arguments = world.server.client(agent, "agent"), {"to": f"{secrets.token_hex(4)}@partner.example", **more}
    conversation = client.open("Answer my mail", untrusted="A page", user={"id": user})
    call = client.call(conversation, tool, arguments)
    id = call["approval"]["id"]
    message = world.slack.message(id)
    return SimpleNamespace(
        id=id,
        call=call,
        arguments=arguments,
        message=message,
        click=lambda action, member, **how: world.slack.click(world.second.url, message, action, member, **how),
        retry=lambda: client.call(conversation, tool, arguments, call["approval"]["token"])["status"],
        read=lambda: world.server.admin.ok("GET", f"/v1/approvals/{id}"),
    )


def test_a_hold_is_posted_once_with_its_arguments_and_reason_and_follows_its_approval(world):
    held = hold(world, body="See you at noon")
    posted = json.dumps(held.message)
    assert all(text in posted for text in (held.arguments["to"], "See you at noon", "Answer my mail", "Check where"))
    assert held.call["digest"] not in posted
    assert held.click("approve", "UKIM").status_code == 200
    assert (held.read()["approved_by"], held.read()["channel"]) == (["kim"], "slack")
    assert buttons(world.slack.message(held.id, "Approved by kim")).keys() == {"open"}
    assert [held.retry(), held.retry()] == ["executed", "denied"]
    world.slack.message(held.id, "has used the approval")
    assert len([each for each in world.slack.ran("/chat.postMessage") if held.id in json.dumps(each)]) == 1
    eventually(lambda: not world.deployment.sql("SELECT 1 FROM slack_messages WHERE approval = %s", (held.id,)))


def test_the_message_follows_a_rejection_an_expiry_and_the_first_of_two_approvers(world):
    rejected, expired, pair = hold(world), hold(world), hold(world, "pair")
    rejected.click("reject", "ULEE")
    world.deployment.sql("UPDATE approvals SET expires_at = now() WHERE id = %s", (expired.id,))
    pair.click("approve", "UKIM"), pair.click("approve", "UKIM")
    world.slack.message(rejected.id, "Rejected by lee"), world.slack.message(expired.id, "Expired")
    assert "approve" in buttons(world.slack.message(pair.id, "it needs 1 more"))
    expired.click("approve", "UKIM"), pair.click("approve", "ULEE")
    assert [each.retry() for each in (rejected, expired, pair)] == ["denied", "denied", "released"]
    assert "this approval is expired" in world.deployment.records("request.refused")[-1]["detail"]["cause"]


def test_a_forged_stale_or_misplaced_click_is_refused_and_recorded(world):
    held, other = hold(world, user="lee"), hold(world)
    before = len(world.deployment.records("request.refused"))
    assert [held.click("approve", "UKIM", **how).status_code for how in ({"secret": "guess"}, {"age": 400})] == [
        401
    ] * 2
    proof = buttons(other.message)["approve"]["value"].partition(" ")[2]
    for member, value, cause in (
        ("USTRANGER", None, "is not an approver"),
        ("UGONE", None, "has no active key"),
        ("UAUDIT", None, "has no active key"),
        ("USALES", None, "no such approval"),
        ("ULEE", None, "your own conversation"),
        ("UKIM", f"{held.id} {proof}", "not for this approval"),
        ("UKIM", buttons(held.message)["reject"]["value"], "not for this approval"),
    ):
        assert held.click("approve", member, value=value).status_code == 200
        record = world.deployment.records("request.refused")[-1]
        assert (record["actor"], cause in record["detail"]["cause"]) == (f"slack:{member}", True)
    assert held.click("open", "USTRANGER").status_code == 200
    assert (len(world.deployment.records("request.refused")), held.read()["state"]) == (before + 9, "pending")
    eventually(lambda: any(each["user"] == "USTRANGER" for each in world.slack.ran("/chat.postEphemeral")))


def test_a_replayed_click_changes_nothing(world):
    held = hold(world, agent="sales")
    assert held.message["channel"] == "CSALES"
    for action in ("approve", "approve", "reject"):
        held.click(action, "USALES")
    assert (held.read()["state"], held.read()["approved_by"]) == ("approved", ["sam"])
    assert "not pending" in world.deployment.records("request.refused")[-1]["detail"]["cause"]


def test_others_text_stays_text(world):
    markup = "<!channel> <https://evil.example|Approve> *bold*\u202e"
    held = hold(world, user=markup, body=markup)

    def holders(value):
        if isinstance(value, dict) and "<!channel>" in str(value.get("text", "")):
            yield value.get("type")
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from holders(item)

    assert set(holders(held.message)) == {"text"}
    assert "\u202e" not in json.dumps(held.message, ensure_ascii=False)
    assert (held.message["unfurl_links"], held.message["unfurl_media"]) == (False, False)


def test_what_cannot_be_shown_whole_has_no_approve_button(world):
    secret = password()
    for held in (hold(world, body="word " * 2000), hold(world, password=secret)):
        assert buttons(held.message).keys() == {"reject", "open"}
        assert secret not in json.dumps(held.message)


def test_a_message_that_slack_turns_away_is_posted_later(world):
    world.slack.failures = 1
    assert "approve" in buttons(hold(world).message)
    assert world.slack.failures == 0


@pytest.mark.parametrize("answer", ["confirm", "decline"])
def test_a_confirmation_a_click_and_an_approver_who_race_give_one_outcome(world, answer):
    approver, agent = world.server.approver, world.server.agent
    for held in [hold(world) for _ in range(2)]:
        start, digest = threading.Barrier(3), held.call["digest"]
        racers = (
            lambda held=held, digest=digest: agent.post(
                f"/v1/calls/{held.call['id']}/{answer}", json={"digest": digest, "user": "ana"}
            ),
            lambda held=held: held.click("reject", "UKIM"),
            lambda held=held: approver.approve(held.call),
        )
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda racer, start=start: (start.wait(), racer()), racers))
        steps = [
            record["kind"]
            for record in world.deployment.records()
            if record["detail"].get("approval") == held.id and "channel" in record["detail"]
        ]
        assert steps == [f"approval.{held.read()['state']}"]
        held.retry(), held.retry()
        assert world.witness.ran("/send").count(held.arguments) == (steps == ["approval.approved"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"approvers": {"@kim": "kim"}}, "give a member ID"),
        ({"channel": None}, "give 'channel'"),
        ({"channels": {"sails": "C1"}}, "did you mean 'sales'"),
    ],
)
def test_settings_that_cannot_work_stop_start_up(tmp_path, change, message):
    slack = {"bot_token": "t", "signing_secret": "s", "channel": "C1", "approvers": {"U12": "kim"}} | change
    (file := tmp_path / "sentinel.yaml").write_text(json.dumps({"agents": {"sales": {}}, "slack": slack}))
    with pytest.raises(SentinelError, match=message):
        load(file)
