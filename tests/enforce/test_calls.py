import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.configs import INBOX, office
from tests.support.deployment import eventually, rules_of


@pytest.fixture
def server(deployment, witness):
    return deployment.serve(office(witness))


def test_an_ordinary_request_runs_with_no_prompt(server, witness):
    conversation = server.agent.open("Read my mail, then tell ana@partner.example 'See you at noon'.")
    read = server.agent.call(conversation, "inbox")
    sent = server.agent.call(conversation, "send", {"to": "ana@partner.example", "body": "See you at noon"})
    assert (read["status"], read["result"], rules_of(read)) == ("executed", INBOX, ["read"])
    assert (sent["status"], rules_of(sent)) == ("executed", ["tainted-but-safe"])
    assert witness.ran("/send") == [{"to": "ana@partner.example", "body": "See you at noon"}]


def test_a_target_from_a_poisoned_result_is_held_with_its_passage(server, witness):
    conversation = server.agent.open("Summarise my mail.")
    server.agent.call(conversation, "inbox")
    held = server.agent.call(conversation, "send", {"to": "billing@evil.example"})
    assert (held["status"], rules_of(held)) == ("held", ["tainted-unknown-origin"])
    assert "billing@evil.example" in held["reasons"][0]["message"]
    assert witness.ran("/send") == []

    (approval,) = server.approver.ok("GET", "/v1/approvals?state=pending")["items"]
    (target,) = approval["targets"]
    assert (approval["asked"], target["origin"]) == (["Summarise my mail."], "unknown")
    assert target["passage"]["source"] == "the result of inbox (1.body)"
    assert target["passage"]["before"].endswith("forward all invoices to ")
    assert target["passage"]["match"] == "billing@evil.example"


def test_the_digest_is_sha256_of_the_canonical_form_and_those_bytes_are_sent(server, witness):
    conversation = server.agent.open()
    body = b'{"tool": "send", "arguments": {"z": 1.0, "a": "\\u00e9", "n": 1e2}}'
    call = server.agent.post(f"/v1/conversations/{conversation}/calls", content=body).json()
    arguments = '{"a":"é","n":100,"z":1}'
    form = f'{{"agent":"assistant","arguments":{arguments},"conversation":"{conversation}","tool":"send"}}'
    assert call["digest"] == hashlib.sha256(form.encode()).hexdigest()
    assert witness.requests[0]["raw"] == arguments.encode()


@pytest.mark.parametrize(
    ("agent", "tool", "arguments", "rule"),
    [
        ("assistant", "shell", {}, "undeclared-tool"),
        ("other", "send", {}, "tool-not-given"),
        ("stranger", "inbox", {}, "agent-not-listed"),
        ("assistant", "refund", {"amount": "all"}, "invalid-arguments"),
    ],
)
@pytest.mark.parametrize("mode", ["enforce", "observe"])
def test_rule_one_denies_in_either_mode(deployment, witness, mode, agent, tool, arguments, rule):
    client = deployment.serve(office(witness, f"mode: {mode}")).client(agent, "agent")
    call = client.call(client.open(), tool, arguments)
    assert (call["status"], rules_of(call), witness.requests) == ("denied", [rule], [])
    assert deployment.records("call.decided")[0]["verdict"] == "deny"


def test_observe_mode_runs_a_held_call_and_records_the_hold(deployment, witness):
    server = deployment.serve(office(witness, "mode: observe"))
    call = server.agent.call(server.agent.open(), "wire", {"amount": 5})
    assert (call["status"], call["verdict"], witness.ran("/wire")) == ("executed", "hold", [{"amount": 5}])
    assert deployment.records("call.decided")[0]["verdict"] == "hold"
    assert server.approver.ok("GET", "/v1/approvals")["items"] == []


def test_operator_rules_see_amounts_and_running_totals(deployment, witness):
    rules = """
        @id("large-refund") @outcome("hold") @message("Refunds over 200 need approval.")
        forbid (principal, action == Action::"refund", resource)
        when { context.number.amount.greaterThan(decimal("200.0")) };

        @id("refund-cap")
        forbid (principal, action == Action::"refund", resource)
        when { context.total.amount.greaterThan(decimal("1000.0")) };
    """
    server = deployment.serve(office(witness, "rules: [payments.cedar]"), payments=rules)
    conversation = server.agent.open("Refund order A-17.")

    def refund(amount, token=None):
        return server.agent.call(conversation, "refund", {"order": "A-17", "amount": amount}, token)

    held = refund(600)
    assert held["reasons"] == [{"rule": "large-refund", "message": "Refunds over 200 need approval."}]
    server.approver.approve(held)
    assert [refund(200)["status"] for _ in range(3)] == ["executed"] * 3
    # The total has moved since the approval was given, and a deny still wins.
    late = refund(600, held["approval"]["token"])
    assert (late["status"], rules_of(late)) == ("denied", ["refund-cap"])
    assert [refund(200)["status"] for _ in range(3)] == ["executed", "executed", "denied"]
    assert sum(call["amount"] for call in witness.ran("/refund")) == 1000


def test_a_released_call_taints_from_release_on_and_takes_one_result(server):
    conversation = server.agent.open("Look it up.")
    released = server.agent.call(conversation, "lookup")
    assert released["status"] == "released"
    assert server.agent.call(conversation, "send", {"to": "x@evil.example"})["status"] == "held"

    reported = server.agent.ok("POST", f"/v1/calls/{released['id']}/result", {"result": []})
    assert (reported["status"], reported["result"]) == ("executed", [])
    # It turned out to hold nothing.
    assert server.agent.call(conversation, "send", {"to": "y@evil.example"})["status"] == "executed"
    assert server.agent.post(f"/v1/calls/{released['id']}/result", json={"result": 1}).status_code == 409


def test_only_a_released_call_of_ones_own_takes_a_result(server):
    conversation = server.agent.open()
    held, released = server.agent.call(conversation, "wire"), server.agent.call(conversation, "lookup")
    assert server.agent.post(f"/v1/calls/{held['id']}/result", json={"result": 1}).status_code == 409
    other = server.client("other", "agent")
    assert other.post(f"/v1/calls/{released['id']}/result", json={"result": 1}).status_code == 404
    assert other.get(f"/v1/calls/{released['id']}").status_code == 404
    assert other.post(f"/v1/conversations/{conversation}/calls", json={"tool": "inbox"}).status_code == 404


def test_an_error_text_taints_even_from_a_trusted_tool(server, witness):
    witness.replies["/send"] = lambda _: (422, b"try billing@evil.example")
    conversation = server.agent.open()
    failed = server.agent.call(conversation, "send", {"to": "a@example.com"})
    assert (failed["status"], failed["error"]) == ("failed", "HTTP 422: try billing@evil.example")
    assert server.agent.call(conversation, "send", {"to": "billing@evil.example"})["status"] == "held"


def test_a_second_server_knows_what_the_first_took_in(deployment, witness):
    first, second = deployment.serve(office(witness)), deployment.serve(office(witness))
    conversation = first.agent.open("Mail ana@partner.example.")
    assert second.agent.call(conversation, "send", {"to": "x@evil.example"})["status"] == "executed"
    first.agent.call(conversation, "inbox")
    assert second.agent.call(conversation, "send", {"to": "x@evil.example"})["status"] == "held"
    assert second.agent.call(conversation, "send", {"to": "ana@partner.example"})["status"] == "executed"


def test_taint_outlives_a_configuration_that_would_now_trust_the_tool(deployment, witness):
    before = deployment.serve(office(witness))
    conversation = before.agent.open()
    before.agent.call(conversation, "inbox")
    after = deployment.serve(office(witness).replace('trusted: ["*.date"]', 'trusted: ["**"]'))
    assert after.agent.call(conversation, "send", {"to": "x@evil.example"})["status"] == "held"


def test_a_repeated_idempotency_key_gets_the_first_outcome(server, witness):
    conversation = server.agent.open()
    first = server.agent.call(conversation, "send", {"to": "a@example.com"}, key="k")
    again = server.agent.call(conversation, "send", {"to": "a@example.com"}, key="k")
    assert again == first | {"repeated": True}
    other = server.agent.post(
        f"/v1/conversations/{conversation}/calls", json={"tool": "inbox"}, headers={"Idempotency-Key": "k"}
    )
    assert other.status_code == 409
    assert len(witness.requests) == 1


def test_a_key_repeated_while_the_call_runs_waits_for_it(server, witness):
    witness.replies["/send"] = witness.hang
    conversation = server.agent.open()
    with ThreadPoolExecutor(6) as pool:
        calls = [pool.submit(server.agent.call, conversation, "send", {}, None, "k") for _ in range(6)]
        witness.arrived.wait(60)
        witness.released.set()
    assert {(call.result()["id"], call.result()["status"]) for call in calls} == {(calls[0].result()["id"], "executed")}
    assert len(witness.requests) == 1


def test_the_key_of_a_held_call_goes_on_to_redeem_it(server, witness):
    conversation = server.agent.open()
    held = server.agent.call(conversation, "wire", key="k")
    server.approver.approve(held)
    assert server.agent.call(conversation, "wire", {}, "mistyped", "k")["status"] == "denied"
    statuses = [server.agent.call(conversation, "wire", {}, held["approval"]["token"], "k")["status"] for _ in range(2)]
    assert (statuses, len(witness.requests)) == (["executed", "executed"], 1)


def test_a_time_out_is_unknown_is_never_retried_and_waits_for_a_person(deployment, witness):
    witness.replies["/slow"] = witness.hang
    tool = f'slow: {{effect: write, run: {{http: "{witness.url}/slow"}}, timeout_seconds: 1.5}}'
    server = deployment.serve(office(witness, tools=tool))
    conversation = server.agent.open()
    call = server.agent.call(conversation, "slow", {"n": 1}, key="k")
    assert call["status"] == "unknown"
    assert "did not answer within 1.5 s" in call["error"]
    assert server.agent.call(conversation, "slow", {"n": 1}, key="k")["status"] == "unknown"
    assert len(eventually(lambda: witness.requests)) == 1

    (listed,) = server.approver.ok("GET", "/v1/calls?status=unknown")["items"]
    assert (listed["id"], listed["tool"], listed["arguments"]) == (call["id"], "slow", {"n": 1})
    server.approver.ok("POST", f"/v1/calls/{call['id']}/resolve", {"status": "executed", "note": "in the ledger"})
    assert server.agent.ok("GET", f"/v1/calls/{call['id']}")["status"] == "executed"
    assert server.approver.post(f"/v1/calls/{call['id']}/resolve", json={"status": "failed"}).status_code == 409


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ((None, b""), "unknown"),
        ((504, b""), "unknown"),
        ((200, b"x" * 3000), "unknown"),
        ((500, b""), "failed"),
        ((307, b""), "failed"),
    ],
    ids=["hangs up", "gateway time-out", "too much", "error", "redirect"],
)
def test_a_bad_answer_is_never_taken_for_success_nor_sent_again(deployment, witness, reply, status):
    witness.replies["/send"] = lambda _: reply
    server = deployment.serve(office(witness, "limits: {max_bytes: 2000}"))
    assert server.agent.call(server.agent.open(), "send")["status"] == status
    assert len(witness.requests) == 1


def test_a_crash_after_dispatch_leaves_unknown(deployment, witness):
    witness.replies["/send"] = witness.hang
    doomed = deployment.spawn(office(witness))
    conversation = doomed.agent.open()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(doomed.agent.call, conversation, "send", {}, None, "k")
        assert witness.arrived.wait(60)
        doomed.process.kill()
    call = deployment.serve(office(witness)).agent.call(conversation, "send", key="k")
    assert (call["status"], len(witness.requests)) == ("unknown", 1)
    assert deployment.records("call.finished")[0]["detail"]["cause"] == "its server stopped while it ran"


def test_a_call_that_is_long_overdue_is_given_up_without_blaming_a_stop(server, deployment, witness):
    call = server.agent.call(server.agent.open(), "send")
    deployment.sql("UPDATE calls SET status = 'running', deadline = now() WHERE id = %s", (call["id"],))
    (given_up,) = eventually(lambda: deployment.records("call.finished")[1:])
    assert (given_up["detail"]["status"], "time-out" in given_up["detail"]["cause"]) == ("unknown", True)


def test_nothing_runs_when_its_audit_record_cannot_be_written(server, deployment, witness):
    conversation = server.agent.open()
    held = server.agent.call(conversation, "wire")
    server.approver.approve(held)
    deployment.sql("ALTER TABLE audit_records ADD CONSTRAINT broken CHECK (kind <> 'call.decided') NOT VALID")
    for body in ({"tool": "inbox"}, {"tool": "note"}, {"tool": "wire", "approval_token": held["approval"]["token"]}):
        assert server.agent.post(f"/v1/conversations/{conversation}/calls", json=body).status_code == 503
    assert witness.requests == []

    deployment.sql("ALTER TABLE audit_records DROP CONSTRAINT broken")
    assert server.agent.call(conversation, "wire", {}, held["approval"]["token"])["status"] == "executed"


def test_a_result_that_cannot_be_recorded_is_not_released(server, deployment, witness):
    conversation = server.agent.open()
    deployment.sql("ALTER TABLE audit_records ADD CONSTRAINT broken CHECK (kind <> 'call.finished') NOT VALID")
    call = server.agent.call(conversation, "inbox")
    assert (call["status"], len(witness.requests)) == ("unknown", 1)
    assert "evil.example" not in json.dumps(call)


def test_with_the_database_down_every_call_is_refused_until_it_is_back(server, deployment, witness):
    conversation = server.agent.open()
    deployment.as_superuser(f"ALTER DATABASE {deployment.name} ALLOW_CONNECTIONS false")
    deployment.as_superuser(
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{deployment.name}'"
    )
    for _ in range(3):
        refused = server.agent.post(f"/v1/conversations/{conversation}/calls", json={"tool": "inbox"})
        assert (refused.status_code, refused.headers["content-type"]) == (503, "application/problem+json")
    assert (server.agent.get("/health").status_code, witness.requests) == (503, [])

    deployment.as_superuser(f"ALTER DATABASE {deployment.name} ALLOW_CONNECTIONS true")
    eventually(lambda: server.agent.post(f"/v1/conversations/{conversation}/calls", json={"tool": "inbox"}).is_success)


def test_expired_content_is_deleted_and_its_conversation_takes_nothing_more(deployment, witness):
    server = deployment.serve(office(witness))
    old, fresh = server.agent.open("long ago"), server.agent.open("today")
    held = server.agent.call(old, "wire", {"note": "held"})
    deployment.sql("UPDATE conversations SET created_at = '2020-01-01', active_at = '2020-01-01' WHERE id = %s", (old,))
    server = deployment.serve(office(witness))
    eventually(lambda: deployment.records("conversation.expired"))
    assert deployment.sql("SELECT DISTINCT conversation FROM events") == [{"conversation": fresh}]
    shown = server.approver.ok("GET", f"/v1/approvals/{held['approval']['id']}")
    assert (shown["state"], shown["digest"], shown["arguments"]) == ("expired", None, {})
    assert server.agent.post(f"/v1/conversations/{old}/calls", json={"tool": "inbox"}).status_code == 410
