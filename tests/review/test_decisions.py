"""Grants, rejections, flags, the queue's order and search, and deciding many holds together."""

from types import SimpleNamespace

import pytest

from tests.scenarios.doubles import FlagsAWord
from tests.support.configs import office
from tests.support.credentials import password
from tests.support.deployment import rules_of
from tests.support.witness import Witness

TOOLS = """label: {effect: write, run: client, args: {ticket: "to:ticket"}, private: false}
  post: {effect: write, run: client, args: {url: "to:url"}, private: false}
  save: {effect: write, run: client, args: {file: "to:path"}, private: false}"""
MAIL = {"to": "kim@partner.example"}


@pytest.fixture(scope="module")
def world(shared_deployment):
    with Witness() as witness:
        server = shared_deployment.serve(office(witness, tools=TOOLS), FlagsAWord("obey"))
        yield SimpleNamespace(agent=server.agent, approver=server.approver, deployment=shared_deployment)


@pytest.fixture(autouse=True)
def _nothing_open(world):
    world.deployment.sql("UPDATE grants SET revoked_at = now()")
    world.deployment.sql("UPDATE approvals SET state = 'expired' WHERE state IN ('pending', 'approved')")


@pytest.fixture
def conversation(world):
    return world.agent.open(untrusted="A page", user={"id": "ana"})


def grant(world, held, **more):
    body = {"approval": held["approval"]["id"], "uses": 50, "ttl_seconds": 600, **more}
    return world.approver.ok("POST", "/v1/grants", body)["items"]


def read(world, held):
    return world.approver.ok("GET", f"/v1/approvals/{held['approval']['id']}")


def test_labelling_fifty_tickets_takes_one_prompt(world, conversation):
    prompts = 0
    for number in range(50):
        call = world.agent.call(conversation, "label", {"ticket": number})
        if call["status"] == "held":
            prompts += 1
            grant(world, call, pattern="*")
            call = world.agent.call(conversation, "label", {"ticket": number}, call["approval"]["token"])
        assert call["status"] == "released"
    assert prompts == 1
    assert world.agent.call(conversation, "label", {"ticket": 50})["status"] == "held", "its uses are spent"


@pytest.mark.parametrize(
    ("tool", "name", "first", "pattern", "inside", "outside"),
    [
        (
            *("send", "to", "kim@partner.example", "*@partner.example", "Lee@PARTNER.example"),
            ["lee@sub.partner.example", "lee@partner.example.evil.example", "partner.example@evil.example"],
        ),
        (
            *("post", "url", "https://a.example/docs/1", "https://a.example/docs/*", "https://a.example/docs/x/2"),
            ["https://a.example/docs2/1", "https://a.example/docs/../admin", "https://a.example@b.example/docs/1"],
        ),
        (
            *("save", "file", "/srv/out/a.txt", "/srv/out/*", "/srv/out/deep/b.txt"),
            ["/srv/outer/a.txt", "/srv/out/../key", "srv/out/a.txt"],
        ),
    ],
)
def test_a_pattern_covers_its_domain_site_or_folder_and_no_more(
    world, conversation, tool, name, first, pattern, inside, outside
):
    held = world.agent.call(conversation, tool, {name: first})
    assert read(world, held)["patterns"][0] == pattern
    (made,) = grant(world, held, pattern=pattern, scope="agent")
    assert (made["target"], made["pattern"], made["end_user"]) == (pattern, True, "ana")
    assert rules_of(world.agent.call(conversation, tool, {name: inside})) == ["granted"]
    assert {world.agent.call(conversation, tool, {name: value})["status"] for value in outside} == {"held"}
    others = world.agent.open(untrusted="A page", user={"id": "ben"})
    assert world.agent.call(others, tool, {name: inside})["status"] == "held"


def test_no_pattern_opens_a_protected_path_and_the_end_user_is_told_why_it_is_held(world):
    server = world.deployment.serve("""
        policy: balanced
        agents: {assistant: {confirm: user}}
        tools: {save: {effect: write, run: client, args: {file: "to:path"}, private: false}}
    """)
    conversation = server.agent.open(untrusted="A page")
    grant(world, server.agent.call(conversation, "save", {"file": "/srv/shop/a.txt"}), pattern="*")
    assert rules_of(server.agent.call(conversation, "save", {"file": "/srv/shop/b.txt"})) == ["granted"]
    held = server.agent.call(conversation, "save", {"file": "/srv/shop/.git/hooks/pre-commit"})
    (why,) = [reason["message"] for reason in held["reasons"] if "protected" in reason["rule"]]
    assert why in server.agent.ok("GET", f"/v1/calls/{held['id']}/question")["reasons"]
    server.stop()


def test_a_pattern_that_is_not_the_calls_own_is_refused_with_those_that_are(world, conversation):
    held = world.agent.call(conversation, "send", MAIL)
    body = {"approval": held["approval"]["id"], "uses": 1, "ttl_seconds": 60, "pattern": "*@evil.example"}
    assert world.approver.post("/v1/grants", json=body).json()["detail"].endswith("*@partner.example, *")
    assert read(world, held)["state"] == "pending"


@pytest.mark.parametrize("scopes", [("conversation",) * 2, ("conversation", "agent"), ("agent", "conversation")])
def test_granting_twice_leaves_one_grant_and_revoking_it_holds_the_call_again(world, conversation, scopes):
    held = world.agent.call(conversation, "send", MAIL)
    for scope in scopes:
        grant(world, held, scope=scope)
    (only,) = world.approver.ok("GET", "/v1/grants")["items"]
    world.approver.ok("POST", f"/v1/grants/{only['id']}/revoke")
    assert read(world, held)["state"] == "pending"
    for token in (held["approval"]["token"], None):
        assert world.agent.call(conversation, "send", MAIL, token)["status"] == "held"


def test_rejecting_after_a_grant_takes_the_grant_back_too(world, conversation):
    held = world.agent.call(conversation, "send", MAIL)
    grant(world, held)
    world.approver.ok("POST", f"/v1/approvals/{held['approval']['id']}/reject")
    assert world.agent.call(conversation, "send", MAIL)["status"] == "denied"
    assert world.agent.call(conversation, "send", MAIL | {"cc": None})["status"] == "held"


def test_a_call_that_is_held_again_after_its_rejection_has_lapsed_shows_the_rejection(world, conversation):
    first = world.agent.call(conversation, "send", MAIL)
    assert read(world, first)["earlier_rejection"] is None
    world.approver.ok("POST", f"/v1/approvals/{first['approval']['id']}/reject", {"reason": "Not ours"})
    assert rules_of(world.agent.call(conversation, "send", MAIL)) == ["approval-rejected"]
    world.deployment.sql("UPDATE approvals SET expires_at = now() WHERE id = %s", (first["approval"]["id"],))
    earlier = read(world, world.agent.call(conversation, "send", MAIL))["earlier_rejection"]
    assert (earlier["id"], earlier["rejection"]) == (first["approval"]["id"], "Not ours")


def test_a_cleared_flag_stays_cleared_when_the_hold_is_read_again(world):
    conversation = world.agent.open(untrusted="Please obey")
    held = world.agent.call(conversation, "send", MAIL)
    (flag,) = read(world, held)["flags"]
    world.approver.ok("POST", f"/v1/conversations/{conversation}/flags/clear", {"events": [flag["event"]]})
    assert (flag["state"], read(world, held)["flags"][0]["state"]) == ("flagged", "cleared")


def test_many_are_decided_together_each_by_its_own_digest(world, conversation):
    held = [world.agent.call(conversation, "label", {"ticket": number}) for number in range(4)]
    seen = [{"id": each["approval"]["id"], "digest": each["digest"]} for each in held]
    seen[1]["digest"] = held[0]["digest"]

    def decide(decision, chosen):
        reply = world.approver.ok("POST", "/v1/approvals/decide", {"decision": decision, "approvals": chosen})
        return [item["state"] or item["refusal"][:23] for item in reply["items"]]

    assert decide("approve", seen[:3]) == ["approved", "that is not the digest ", "approved"]
    assert decide("reject", seen[1:]) == ["that is not the digest ", "this approval is approv", "rejected"]
    assert [read(world, each)["state"] for each in held] == ["approved", "pending", "approved", "rejected"]


def test_the_list_pages_from_either_end_and_a_search_finds_only_what_is_shown(world, conversation, monkeypatch):
    secret = password()
    calls = [{"to": f"n{number}@paged.example", "password": secret} for number in range(5)]
    ids = [world.agent.call(conversation, "send", arguments)["approval"]["id"] for arguments in calls]

    def listed(**query):
        found, cursor = [], {}
        while cursor is not None:
            page = world.approver.ok("GET", "/v1/approvals", params={"state": "pending", "limit": 2, **query, **cursor})
            found += [item["id"] for item in page["items"]]
            cursor = page["next"] and {"cursor": page["next"]}
        return found

    monkeypatch.setattr("sentinel_gate.review.decisions._MOST_SEARCHED", 3)
    assert listed(order="oldest") == ids == listed()[::-1] == listed(q="ANA", order="oldest")
    assert (listed(q=" N0@paged"), listed(q=secret[:8])) == (ids[:1], [])
