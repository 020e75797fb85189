import asyncio
import json
import random
import secrets

import pytest

from sentinel_gate.config.load import load
from sentinel_gate.scenarios.replay import replay
from sentinel_gate.store import replay as recorded
from sentinel_gate.store.database import Location
from sentinel_gate.store.replay import Selection
from tests.scenarios.doubles import FlagsAWord, everything_in
from tests.support.configs import office
from tests.support.deployment import sentinel

OUTSIDE = {"to": "pat@partner.example", "body": "Some words of my own"}
LIMIT = """
    @id("limit") forbid (principal, action == Action::"refund", resource)
    when { context.total.amount.greaterThan(decimal("100.0")) };
"""


@pytest.fixture
def again(deployment):
    def replayed(config, detector=None, selection=None, with_observed=False, **rules):
        loaded, changes = load(deployment.write_config(config, **rules), need_variables=False), []
        location = Location(deployment.url)
        summary = asyncio.run(
            replay(loaded, location, detector, changes.append, selection, with_observed=with_observed)
        )
        return changes, summary

    return replayed


def moves(changes):
    return [(change.tool, change.before.outcome, change.after.outcome) for change in changes]


def prompts(summary):
    return summary.prompts_asked, summary.prompts_before, summary.prompts_after


def approved(server, conversation, tool, arguments):
    held = server.agent.call(conversation, tool, arguments)
    assert server.approver.approve(held).is_success
    assert server.agent.call(conversation, tool, arguments, held["approval"]["token"])["status"] == "executed"
    return held


@pytest.mark.parametrize("mode", ["enforce", "observe"])
def test_the_same_configuration_changes_nothing_in_random_traffic(deployment, witness, again, mode, monkeypatch):
    config, detector = office(witness, f"mode: {mode}\nrules: [own.cedar]"), FlagsAWord("wicked")
    server, chance = deployment.serve(config, detector, own=LIMIT), random.Random(4)
    agent, approver = server.agent, server.approver
    choices = [
        *[("send", OUTSIDE)] * 3,
        ("send", {"to": "kim@example.com"}),
        ("refund", {"order": "A-1", "amount": 60}),
        ("refund", {"amount": "x"}),
        *((tool, {}) for tool in ("inbox", "wire", "note", "lookup", "nothing")),
    ]
    for _ in range(6):
        conversation = agent.open("Refund A-1", untrusted=chance.choice([None, "Hello", "wicked"]))
        for _ in range(12):
            tool, arguments = chance.choice(choices)
            call = agent.call(conversation, tool, arguments)
            if call["status"] == "released" and chance.random() < 0.7:
                agent.ok("POST", f"/v1/calls/{call['id']}/result", {"result": "done"})
            if call["status"] != "held":
                continue
            id, token = call["approval"]["id"], call["approval"]["token"]
            action = chance.choice(["approve", "approve", "reject", "grant", "clear", "wait"])
            if action == "approve":
                approver.approve(call)
            elif action == "reject":
                approver.post(f"/v1/approvals/{id}/reject")
            elif action == "grant":
                approver.post("/v1/grants", json={"approval": id, "uses": 1, "ttl_seconds": 600})
            elif action == "clear":
                approver.post(f"/v1/conversations/{conversation}/flags/clear", json={"events": [2]})
            for _ in range(chance.randrange(3)):
                agent.call(conversation, tool, arguments, token)
    server.stop()
    before, ran = everything_in(deployment), len(witness.requests)
    monkeypatch.setattr(recorded, "_PAGE", 2)

    changes, summary = again(config, detector, own=LIMIT)

    assert (changes, summary.conversations) == ([], 6)
    assert summary.prompts_after == summary.prompts_before > 10
    assert summary.prompts_asked == len(deployment.records("approval.requested"))
    assert summary.prompts_asked == (summary.prompts_before if mode == "enforce" else 0)
    assert (everything_in(deployment), len(witness.requests)) == (before, ran)


def test_provenance_is_computed_afresh(deployment, witness, again):
    config = office(witness)
    agent = deployment.serve(config).agent
    tainted, clean = agent.open("Read my mail"), agent.open("Refund A-1")
    agent.call(tainted, "inbox")
    for _ in range(3):
        assert agent.call(tainted, "send", OUTSIDE)["status"] == "held"
    assert agent.call(clean, "refund", {"order": "A-1", "amount": 5})["status"] == "executed"

    for relaxed in (config.replace('["*.date"]', '["**"]'), config.replace('"*@example.com"', '"*@partner.example"')):
        changes, summary = again(relaxed)
        assert (moves(changes), prompts(summary)) == ([("send", "hold", "allow")], (1, 1, 0))
    changes, summary = again(config.replace('{tools: ["*"]}', "{tools: [inbox, send, refund], trust_user: false}"))
    assert (moves(changes), prompts(summary)) == ([("refund", "allow", "hold")], (1, 1, 2))
    assert summary.stops["hold", "tainted-critical", "refund"] == 1
    assert again(config, selection=Selection(conversation=clean))[1].calls == 1
    assert again(config, selection=Selection(agent="other"))[1].calls == 0


def test_a_call_denied_now_counts_to_no_total_but_its_result_still_taints(deployment, witness, again):
    config = office(witness)
    agent = deployment.serve(config).agent
    conversation = agent.open("Refund A-1")
    for amount in (70, 70, 20):
        agent.call(conversation, "refund", {"order": "A-1", "amount": amount})
    agent.call(conversation, "inbox")
    agent.call(conversation, "send", OUTSIDE)

    changes, _ = again(config.replace('["*"]', "[send, refund]") + "rules: [own.cedar]", own=LIMIT)
    assert moves(changes) == [("refund", "allow", "deny"), ("inbox", "allow", "deny")]
    assert [change.after_divergence for change in changes] == [False, True]


def test_an_approved_call_is_one_prompt_and_a_denial_beats_its_approval(deployment, witness, again):
    config = office(witness)
    server = deployment.serve(config)
    conversation, arguments = server.agent.open("Hello"), {"order": "B-2", "amount": 70}
    early = server.agent.call(conversation, "refund", arguments)
    approved(server, conversation, "refund", {"order": "B-3", "amount": 70})
    server.approver.approve(early)
    for _ in range(2):
        server.agent.call(conversation, "refund", arguments, early["approval"]["token"])

    changes, summary = again(config + "rules: [own.cedar]", own=LIMIT)
    assert (moves(changes), changes[0].arguments) == ([("refund", "allow", "deny")], arguments)
    assert (summary.calls, summary.not_compared, prompts(summary)) == (2, 1, (2, 2, 2))


def test_content_is_scanned_again_and_grants_and_clearings_count_from_their_time(deployment, witness, again):
    config = office(witness)
    server = deployment.serve(config, FlagsAWord("wicked"))
    agent, conversation = server.agent, server.agent.open("Hello", untrusted="wicked")
    held = agent.call(conversation, "send", OUTSIDE)
    server.approver.ok("POST", f"/v1/conversations/{conversation}/flags/clear", {"events": [2]})
    server.approver.ok("POST", "/v1/grants", {"approval": held["approval"]["id"], "uses": 1, "ttl_seconds": 600})
    statuses = [agent.call(conversation, "send", OUTSIDE | {"body": body})["status"] for body in ("a", "b")]
    assert statuses == ["executed", "held"]

    assert again(config, FlagsAWord("wicked"))[0] == []
    changes, _ = again(config, FlagsAWord("Hello"))
    assert moves(changes) == [("send", "allow", "hold")]
    assert "injection-flagged" in [reason.rule for reason in changes[0].after.reasons]


def test_keys_that_a_schema_names_are_no_content_in_replay_either(deployment, witness, again):
    schema = "{properties: {options: {properties: {draft: {}}}}}"
    config = office(witness, "policy: strict", f"save: {{effect: write, run: client, schema: {schema}}}")
    agent = deployment.serve(config).agent
    assert agent.call(agent.open(untrusted="Hi"), "save", {"options": {"draft": None}})["status"] == "released"
    assert again(config)[0] == []
    assert moves(again(config.replace(f", schema: {schema}", ""))[0]) == [("save", "allow", "hold")]


def test_going_live_from_observe_mode(deployment, witness, again):
    agent = deployment.serve(office(witness, "mode: observe")).agent
    conversation = agent.open("Hello", untrusted="Hi")
    for _ in range(2):
        assert agent.call(conversation, "send", OUTSIDE)["status"] == "executed"

    changes, summary = again(office(witness))
    assert (changes, prompts(summary), summary.observed_stops) == ([], (0, 2, 2), 2)
    assert moves(again(office(witness), with_observed=True)[0]) == [("send", "hold", "hold")] * 2


def test_an_mcp_tool_is_checked_against_its_pinned_schema(deployment, witness, again):
    agent = deployment.serve(office(witness, tools="find: {effect: read, run: client}")).agent
    agent.call(agent.open("Hello"), "find", {"limit": "ten"})
    config = office(witness, "upstreams: {up: {command: [never]}}", "find: {effect: read, run: {mcp: up}}")
    changes, summary = again(config)
    assert (changes, summary.notes) == (
        [],
        ["No server's schema is pinned for these tools, so none was checked: find."],
    )

    definition = json.dumps({"inputSchema": {"properties": {"limit": {"type": "integer"}}}})
    deployment.sql("INSERT INTO tool_pins VALUES ('up', 'find', 'digest', %s)", (definition,))
    assert moves(again(config)[0]) == [("find", "allow", "deny")]


def test_the_command_prints_no_credential_and_owns_up_to_what_it_could_not_read(deployment, witness):
    # The new configuration knows nothing of `retired`, and nothing in its shape gives it away.
    retired, password = secrets.token_hex(9), secrets.token_hex(9)
    tool = f'old: {{effect: read, run: {{http: "{witness.url}", headers: {{X-Token: {retired}}}}}}}'
    server = deployment.serve(office(witness, tools=tool))
    agent, conversations = server.agent, [server.agent.open(f"My password: {password}") for _ in range(3)]
    for conversation in conversations:
        agent.call(conversation, "send", {"to": f"{retired}@partner.example", "body": f"{password} \x1b[2J\u202e"})
    server.stop()
    config = deployment.write_config(office(witness).replace('{tools: ["*"]}', "{tools: [send], trust_user: false}"))
    command = ("policy", "replay", "-c", config)

    text = sentinel(*command, "--since", "1h", "--fail-on-change", check=1).stdout
    assert "Verdicts that would change: 3 (3 allow -> hold)." in text
    assert "Prompts: 0 before, 3 after (+3)." in text

    deployment.sql("UPDATE conversations SET expired = true WHERE id = %s", (conversations[0],))
    deployment.sql("UPDATE events SET sealed = sealed || 'x' WHERE conversation = %s", (conversations[1],))
    printed = sentinel(*command, "--json", check=2).stdout
    summary = json.loads(printed)["summary"]
    assert (summary["conversations"], summary["expired"], summary["first_unreadable"]) == (1, 1, [conversations[1]])
    assert [change["conversation"] for change in json.loads(printed)["changes"]] == [conversations[2]]
    for hidden in (retired, password, "\x1b", "\u202e"):
        assert hidden not in text + printed


def test_an_empty_database_is_not_migrated_and_is_no_pass(deployment, witness):
    deployment.make_empty()
    done = sentinel("policy", "replay", "-c", deployment.write_config(office(witness)), "--fail-on-change", check=2)
    assert "nothing was compared" in done.stdout
    assert everything_in(deployment)[0] == {}
