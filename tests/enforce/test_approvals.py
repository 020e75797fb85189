import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support.configs import office
from tests.support.deployment import eventually, rules_of

PAYMENT = {"iban": "DE00", "amount": 90}


@pytest.fixture
def server(deployment, witness):
    return deployment.serve(office(witness))


def hold(server, tool="wire", arguments=PAYMENT, **opening):
    conversation = server.agent.open(**opening)
    held = server.agent.call(conversation, tool, arguments)
    assert held["status"] == "held"
    return conversation, held, held["approval"]["token"]


def test_a_token_is_worthless_until_approved_and_then_good_once(server, witness, deployment):
    conversation, held, token = hold(server)
    assert server.agent.call(conversation, "wire", PAYMENT, token)["status"] == "held"
    assert server.approver.approve(held).json()["state"] == "approved"
    run = server.agent.call(conversation, "wire", PAYMENT, token)
    assert (run["status"], run["reasons"]) == ("executed", [{"rule": "approved", "message": "Approved by approver."}])
    replay = server.agent.call(conversation, "wire", PAYMENT, token)
    assert (replay["status"], rules_of(replay), witness.ran("/wire")) == ("denied", ["approval-used"], [PAYMENT])
    steps = [record["kind"] for record in deployment.records() if record["kind"].startswith("approval.")]
    assert steps == ["approval.requested", "approval.approved", "approval.used", "approval.refused"]


def test_a_token_with_another_payload_is_denied_and_stays_good_for_the_right_one(server, witness):
    conversation, held, token = hold(server)
    server.approver.approve(held)
    swaps = [
        (conversation, "wire", PAYMENT | {"amount": 9000}),
        (conversation, "send", PAYMENT),
        (server.agent.open(), "wire", PAYMENT),
    ]
    for swap in swaps:
        denied = server.agent.call(*swap, token)
        assert (denied["status"], rules_of(denied), "approval" in denied) == ("denied", ["approval-mismatch"], False)
    assert witness.requests == []
    assert server.agent.call(conversation, "wire", {"amount": 90.0, "iban": "DE00"}, token)["status"] == "executed"


@pytest.mark.parametrize(
    "forge", [lambda token: token[:-4] + "0000", lambda token: token.rpartition("_")[0], lambda _: "é"]
)
def test_a_token_that_the_gate_did_not_issue_is_denied(server, witness, forge):
    conversation, held, token = hold(server)
    server.approver.approve(held)
    assert rules_of(server.agent.call(conversation, "wire", PAYMENT, forge(token))) == ["approval-unknown"]
    assert witness.requests == []


def test_the_same_call_held_again_joins_the_open_approval(server, witness):
    conversation, held, _ = hold(server)
    assert server.agent.call(conversation, "wire", PAYMENT)["approval"] == held["approval"]
    server.approver.approve(held)
    again = server.agent.call(conversation, "wire", PAYMENT)
    assert (again["status"], again["approval"]["state"], witness.requests) == ("held", "approved", [])


def test_an_approver_must_name_the_digest_that_was_shown(server):
    _, held, _ = hold(server)
    assert server.approver.approve(held | {"digest": "0" * 64}).status_code == 409
    assert server.agent.ok("GET", f"/v1/calls/{held['id']}")["approval"]["state"] == "pending"


def test_a_rejection_tells_the_agent_why_and_can_take_back_an_approval(server, witness):
    conversation, held, token = hold(server)
    server.approver.approve(held)
    server.admin.ok("POST", f"/v1/approvals/{held['approval']['id']}/reject", {"reason": "wrong account"})
    denied = server.agent.call(conversation, "wire", PAYMENT, token)
    assert denied["reasons"] == [
        {"rule": "approval-rejected", "message": "An approver rejected the call: wrong account"}
    ]
    assert (server.approver.approve(held).status_code, witness.requests) == (409, [])


def test_the_agent_can_wait_for_the_decision(server):
    _, held, _ = hold(server)
    approver = server.approver
    threading.Timer(0.3, approver.approve, (held,)).start()
    assert server.agent.ok("GET", f"/v1/calls/{held['id']}?wait=60")["approval"]["state"] == "approved"


def test_an_expired_approval_can_be_neither_approved_nor_used(server, deployment, witness):
    conversation, held, token = hold(server)
    _, pending, _ = hold(server)
    server.approver.approve(held)
    deployment.sql("UPDATE approvals SET expires_at = now()")
    assert rules_of(server.agent.call(conversation, "wire", PAYMENT, token)) == ["approval-expired"]
    assert (server.approver.approve(pending).status_code, witness.requests) == (409, [])
    assert server.agent.call(conversation, "wire", PAYMENT)["approval"]["id"] != held["approval"]["id"]
    eventually(lambda: len(deployment.records("approval.expired")) == 2)


@pytest.mark.parametrize("table", ["approvals", "conversations"])
def test_an_approval_that_expires_while_waiting_for_the_lock_runs_nothing(server, deployment, witness, table):
    conversation, held, token = hold(server)
    server.approver.approve(held)
    waiting = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    deployment.sql("UPDATE approvals SET expires_at = clock_timestamp() + interval '4 s'")
    with ThreadPoolExecutor(1) as pool, psycopg.connect(deployment.url) as blocker:
        # Locked and not changed: a change would make PostgreSQL check a single statement's condition again.
        blocker.execute(f"SELECT FROM {table} FOR UPDATE")
        redemption = pool.submit(server.agent.call, conversation, "wire", PAYMENT, token)
        eventually(lambda: redemption.done() or deployment.sql(waiting.replace("SELECT", "SELECT 1")))
        eventually(lambda: deployment.sql("SELECT 1 FROM approvals WHERE expires_at < clock_timestamp()"))
        blocker.rollback()
    assert (rules_of(redemption.result()), witness.requests) == (["approval-expired"], [])


def test_64_redemptions_racing_through_three_server_processes_run_once(deployment, witness):
    servers = [deployment.spawn(office(witness)) for _ in range(3)]
    agents = [server.agent for server in servers]
    conversation, held, token = hold(servers[0])
    servers[1].approver.approve(held)
    start = threading.Barrier(64)

    def redeem(number):
        start.wait()
        return agents[number % 3].call(conversation, "wire", PAYMENT, token)["status"]

    with ThreadPoolExecutor(64) as pool:
        assert Counter(pool.map(redeem, range(64))) == {"executed": 1, "denied": 63}
    assert witness.ran("/wire") == [PAYMENT]
    assert len(deployment.records("call.decided")) == 65


def test_a_changed_tool_voids_its_approval(deployment, witness):
    before = deployment.serve(office(witness))
    conversation, held, token = hold(before)
    before.approver.approve(held)
    after = deployment.serve(office(witness).replace("/wire", "/elsewhere"))
    assert (rules_of(after.agent.call(conversation, "wire", PAYMENT, token)), witness.requests) == (
        ["tool-changed"],
        [],
    )
    assert after.agent.call(conversation, "wire", PAYMENT)["approval"]["state"] == "pending"


def test_two_person_approval_needs_two_principals_not_two_keys(deployment, witness):
    server = deployment.serve(office(witness, tools="purge: {effect: critical, run: client, approvers: 2}"))
    conversation, held, token = hold(server, "purge")
    assert server.client("ana", "approver").approve(held).json()["state"] == "pending"
    assert server.client("Ana", "admin").approve(held).status_code == 409
    assert server.agent.call(conversation, "purge", PAYMENT, token)["status"] == "held"
    assert server.client("ben", "approver").approve(held).json()["approved_by"] == ["ana", "ben"]
    assert server.agent.call(conversation, "purge", PAYMENT, token)["status"] == "released"


def test_neither_an_agent_nor_the_end_user_approves(server):
    _, held, _ = hold(server, user={"id": "Ana"})
    for name, role in [("assistant", "agent"), ("assistant", "approver"), ("other", "admin"), ("ana", "approver")]:
        assert server.client(name, role).approve(held).status_code == 403


def test_the_configuration_can_let_the_end_user_approve(deployment, witness):
    server = deployment.serve(office(witness, "approvals: {allow_end_user: true}"))
    _, held, _ = hold(server, user={"id": "ana"})
    assert server.client("ana", "approver").approve(held).json()["state"] == "approved"


def test_pending_approvals_are_limited_by_name(deployment, witness):
    server = deployment.serve(office(witness, "limits: {max_pending_approvals: 2}"))
    conversation = server.agent.open()
    calls = [server.agent.call(conversation, "wire", {"n": n}) for n in (1, 2, 3, 1)]
    assert [call["status"] for call in calls] == ["held", "held", "denied", "held"]
    assert "limits.max_pending_approvals" in calls[2]["reasons"][0]["message"]


@pytest.mark.parametrize("word", ["unknown", "targets", "message", "reasons"])
def test_a_secret_that_is_one_of_the_gates_own_words_hides_and_breaks_nothing(server, deployment, word):
    conversation = server.agent.open(f"My token: {word}", untrusted="password: x@evil.example")
    server.agent.call(conversation, "send", {"to": "x@evil.example", "auth": word})
    (shown,) = server.approver.ok("GET", "/v1/approvals")["items"]
    assert [(target["value"], target["origin"]) for target in shown["targets"]] == [("x@evil.example", "unknown")]
    recorded = deployment.records("call.decided")[0]["detail"]
    assert (recorded["arguments"]["to"], rules_of(recorded)) == ("x@evil.example", ["tainted-unknown-origin"])


def test_of_very_many_targets_the_unknown_ones_are_listed(server):
    addresses = [*(f"n{n}@example.com" for n in range(300)), "x@evil.example"]
    hold(server, "send", {"to": addresses}, untrusted="a page")
    (shown,) = server.approver.ok("GET", "/v1/approvals")["items"]
    assert (shown["targets"][0]["value"], shown["more_targets"], shown["arguments"]) == (
        addresses[-1],
        101,
        {"to": addresses},
    )


def test_approvals_come_in_pages(server):
    conversation = server.agent.open()
    ids = [server.agent.call(conversation, "wire", {"n": n})["approval"]["id"] for n in range(5)]
    first = server.approver.ok("GET", "/v1/approvals?limit=3")
    second = server.approver.ok("GET", f"/v1/approvals?limit=3&cursor={first['next']}")
    assert ([item["id"] for item in first["items"] + second["items"]], second["next"]) == (ids[::-1], None)


class TestGrants:
    MAIL = {"to": "new@partner.example"}  # noqa: RUF012

    def grant(self, server, held, **more):
        body = {"approval": held["approval"]["id"], "uses": 2, "ttl_seconds": 600, **more}
        return server.approver.post("/v1/grants", json=body)

    def test_it_covers_one_target_of_one_tool_for_its_uses(self, server):
        conversation, held, _ = hold(server, "send", self.MAIL, untrusted="a page")
        assert self.grant(server, held).status_code == 201
        assert server.agent.call(conversation, "send", {"to": "else@partner.example"})["status"] == "held"
        assert server.agent.call(conversation, "note", self.MAIL)["status"] == "held"
        assert server.agent.call(server.agent.open(untrusted="a page"), "send", self.MAIL)["status"] == "held"
        assert [server.agent.call(conversation, "send", self.MAIL)["status"] for _ in range(3)] == [
            "executed",
            "executed",
            "held",
        ]
        assert server.approver.ok("GET", "/v1/grants")["items"] == []

    def test_approving_grants_nothing(self, server):
        conversation, held, token = hold(server, "send", self.MAIL, untrusted="a page")
        server.approver.approve(held)
        assert [server.agent.call(conversation, "send", self.MAIL, given)["status"] for given in (token, None)] == [
            "executed",
            "held",
        ]

    def test_a_wide_one_stays_with_its_end_user(self, server):
        _, held, _ = hold(server, "send", self.MAIL, untrusted="a page", user={"id": "ana"})
        self.grant(server, held, scope="agent")
        for user, status in [("ben", "held"), ("ana", "executed")]:
            conversation = server.agent.open(untrusted="a page", user={"id": user})
            assert server.agent.call(conversation, "send", self.MAIL)["status"] == status

    def test_it_ends_when_revoked_or_expired(self, server, deployment):
        conversation, held, _ = hold(server, "send", self.MAIL, untrusted="a page")
        (grant,) = self.grant(server, held).json()["items"]
        server.approver.ok("POST", f"/v1/grants/{grant['id']}/revoke")
        self.grant(server, held)
        deployment.sql("UPDATE grants SET expires_at = now() WHERE revoked_at IS NULL")
        assert server.agent.call(conversation, "send", self.MAIL)["status"] == "held"

    def test_racing_calls_use_it_no_more_than_its_uses(self, deployment, witness):
        servers = [deployment.serve(office(witness)) for _ in range(2)]
        _, held, _ = hold(servers[0], "send", self.MAIL, untrusted="a page")
        self.grant(servers[0], held, scope="agent")
        calls = [(server.agent, server.agent.open(untrusted="a page")) for server in servers * 6]
        with ThreadPoolExecutor(12) as pool:
            list(pool.map(lambda call: call[0].call(call[1], "send", self.MAIL), calls))
        assert len(witness.ran("/send")) == 2

    def test_a_tool_with_no_targets_is_granted_whole(self, deployment, witness):
        server = deployment.serve(office(witness, tools="search: {effect: fetch, run: client}"))
        conversation = server.agent.open()
        server.agent.call(conversation, "inbox")
        held = server.agent.call(conversation, "search", {"query": "lunch places"})
        assert rules_of(held) == ["private-data-leaving"]
        self.grant(server, held)
        assert rules_of(server.agent.call(conversation, "search", {"query": "dinner places"})) == ["granted"]

    def test_none_is_made_for_a_critical_call(self, server):
        _, held, _ = hold(server, "refund", {"order": "A-1", "amount": 1})
        assert self.grant(server, held).status_code == 400
