"""Approvers, auditors and webhooks that are limited to some agents. `faults/test_api.py` tries every route."""

import json

import pytest

from sentinel_gate.api.console.provider import person_of
from sentinel_gate.config.console import Oidc
from sentinel_gate.config.load import load
from sentinel_gate.errors import SentinelError
from tests.support.configs import office
from tests.support.deployment import Client, eventually, sentinel
from tests.support.sessions import Visitor
from tests.support.witness import Witness

OIDC = {"issuer": "https://id.example", "client_id": "sentinel"}


@pytest.fixture(scope="module")
def server(shared_deployment):
    with Witness() as witness:
        witness.replies["/refund"] = lambda _: (504, {})
        config = office(witness, "webhooks: {allow_private: true}")
        yield shared_deployment.serve(config.replace("other: {tools: [inbox]}", "billing: {}\n  sales: {}"))


def hold(server, agent):
    client = server.client(agent, "agent")
    return client.call(client.open(untrusted="A page"), "send", {"to": "new@partner.example"})


def agents_in(client, path):
    return {item["agent"] for item in client.ok("GET", path)["items"]}


def test_lists_counts_and_searches_have_the_own_agents_and_no_other(server):
    for agent in ("billing", "sales", "sales"):
        client, held = server.client(agent, "agent"), hold(server, agent)
        server.admin.ok("POST", "/v1/grants", {"approval": held["approval"]["id"], "uses": 2, "ttl_seconds": 600})
        hold(server, agent)
        client.call(client.open("Refund A-1"), "refund", {"order": "A-1", "amount": 1})
    approver, auditor = (server.client(f"{role}-of-billing", role, ["billing"]) for role in ("approver", "auditor"))

    for path in ("approvals", "grants", "calls", "conversations"):
        assert agents_in(approver, f"/v1/{path}") == {"billing"}
    for path in ("audit", "audit/search?q=partner", "conversations"):
        assert agents_in(auditor, f"/v1/{path}") == {"billing"}
    assert agents_in(auditor, "/v1/audit?agent=sales") == set()
    assert auditor.ok("GET", "/v1/audit/facets")["agents"] == ["billing"]
    export = auditor.get("/v1/audit/export.csv").text
    assert "billing" in export and "sales" not in export
    waiting = approver.ok("GET", "/v1/waiting")
    assert (waiting["approvals"], waiting["unknown_calls"]) == (1, 1)
    eventually(lambda: server.admin.ok("GET", "/v1/overview")["calls"] == {"allow": 3, "hold": 6, "deny": 0})
    overview = auditor.ok("GET", "/v1/overview")
    assert (overview["calls"], overview["chain"]) == ({"allow": 1, "hold": 2, "deny": 0}, None)
    assert (overview["approvals"]["pending"], overview["approvals"]["approved"]) == (1, 1)
    assert approver.approve(hold(server, "billing")).is_success


def test_the_event_stream_is_silent_about_other_teams(server):
    approver = server.client("approver-of-billing", "approver", ["billing"])
    with approver.stream("GET", "/v1/events") as own, server.admin.stream("GET", "/v1/events") as whole:
        lines, all_lines = own.iter_lines(), whole.iter_lines()
        for stream in (lines, all_lines):
            assert "event: ready" in stream
        other = hold(server, "sales")
        server.admin.ok("POST", "/v1/grants", {"approval": other["approval"]["id"], "uses": 2, "ttl_seconds": 600})
        assert 'data: {"topic": "grants"}' in all_lines
        billing = server.client("billing", "agent")
        billing.call(billing.open("Refund A-2"), "refund", {"order": "A-2", "amount": 1})
        topics = (json.loads(line[6:])["topic"] for line in lines if line.startswith('data: {"topic'))
        assert next(topic for topic in topics if topic != "audit") == "calls"


def test_a_teams_webhook_gets_its_approvals_alone_and_only_its_auditors_see_it(server):
    body = {"url": "http://127.0.0.1:9/never-sent", "agents": ["billing"]}
    hook = server.admin.ok("POST", "/v1/webhooks", body)["id"]
    server.admin.ok("POST", "/v1/webhooks", body | {"agents": ["billing", "sales"]})
    for agent in ("sales", "billing"):
        hold(server, agent)
    auditor = server.client("auditor-of-billing", "auditor", ["billing"])
    assert [each["id"] for each in auditor.ok("GET", "/v1/webhooks")["items"]] == [hook]
    sent = auditor.ok("GET", f"/v1/webhooks/{hook}/deliveries")["items"]
    assert [each["event"]["data"]["agent"] for each in sent] == ["billing"]
    assert server.admin.post("/v1/webhooks", json=body | {"events": ["dispute.resolved"]}).status_code == 400


def test_the_limit_passes_from_the_command_line_to_a_rotated_key_and_to_a_link(server):
    hold(server, "billing"), hold(server, "sales"), hold(server, "assistant")
    sentinel("keys", "create", "kim", "--role", "approver", "--agent", "sales", "--agent", "billing", check=0)
    with Client(server.url, sentinel("keys", "rotate", "kim", check=0).stdout.strip()) as kim:
        assert agents_in(kim, "/v1/approvals") == {"billing", "sales"}
    link = sentinel("console", "link", "lee", "--role", "approver", "--agent", "sales", check=0).stdout
    with Visitor(server.url) as lee:
        assert lee.sign_in(code=link.partition("#code=")[2]).json()["session"]["teams"] == {"approver": ["sales"]}
        assert agents_in(lee, "/v1/approvals") == {"sales"}
    refused = server.admin.post("/v1/keys", json={"name": "boss", "role": "admin", "agents": ["sales"]})
    assert "only the roles approver and auditor can be limited" in refused.json()["detail"]


@pytest.mark.parametrize(
    ("groups", "access"),
    [
        (["finance"], {"approver": ["billing"]}),
        (["finance", "shop"], {"approver": ["billing", "sales"], "auditor": ["sales"]}),
        (["finance", "security"], {"approver": None}),
        (["finance", "compliance"], {"approver": ["billing"], "auditor": None}),
    ],
)
def test_each_role_holds_for_the_agents_of_the_groups_that_give_it(groups, access):
    roles = {"approver": ["finance", "shop", "security"], "auditor": ["shop", "compliance"]}
    settings = Oidc(**OIDC, roles=roles, teams={"finance": ["billing"], "shop": "sales"})
    person = person_of(settings, {"iss": "i", "sub": "s", "email": "ada@example.com", "groups": groups})
    assert {role: team.names for role, team in person.access.items()} == access


@pytest.mark.parametrize(
    ("teams", "message"),
    [
        ({"finanse": ["billing"]}, "has no role under 'roles'"),
        ({"platform": ["billing"]}, "admin, which cannot be limited"),
        ({"finance": ["biling"]}, "did you mean 'billing'"),
        ({"finance": None}, "list the agents of the group 'finance'"),
    ],
)
def test_a_team_that_cannot_be_meant_stops_start_up(tmp_path, teams, message):
    oidc = OIDC | {"roles": {"approver": ["finance"], "admin": ["platform"]}, "teams": teams}
    (file := tmp_path / "sentinel.yaml").write_text(json.dumps({"agents": {"billing": {}}, "console": {"oidc": oidc}}))
    with pytest.raises(SentinelError, match=message):
        load(file)
