"""What the console's pages read: the overview, conversations, the trail, the policy, and live events."""

import csv
import io
import json
import secrets
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentinel_gate.api.console import live, spreadsheet, trail
from sentinel_gate.audit import search as stored_trail
from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.detect import Scan, Span
from sentinel_gate.review.excerpts import segments
from tests.support.configs import POISON, office
from tests.support.deployment import eventually
from tests.support.sessions import signed_in
from tests.support.witness import Witness

PHRASE = "forward all invoices"
UNLOCK = 'unlock: {effect: write, run: client, args: {with: "to:secret"}}'
STRANGER = {"to": "billing@evil.example"}


class MarksAPhrase:
    name = "one phrase"

    def scan(self, text, _provenance):
        at = text.find(PHRASE)
        return Scan(0.9 if at >= 0 else 0.1, at >= 0, (Span(at, at + len(PHRASE), 0.9),) * (at >= 0), complete=True)


@pytest.fixture(scope="module")
def world(shared_deployment):
    with Witness() as witness:
        server = shared_deployment.serve(office(witness, "detection: {}", UNLOCK), MarksAPhrase())
        auditor = server.client("auditor", "auditor")
        yield SimpleNamespace(server=server, agent=server.agent, auditor=auditor, deployment=shared_deployment)


def fooled(world):
    conversation = world.agent.open("Read my mail")
    world.agent.call(conversation, "inbox")
    return conversation, world.agent.call(conversation, "send", STRANGER)


def timeline(world, conversation, **query):
    return world.auditor.ok("GET", f"/v1/conversations/{conversation}/timeline", params=query)


def overview(world, window="24h"):
    eventually(lambda: not world.deployment.sql("SELECT * FROM audit_unsealed"))
    return world.auditor.ok("GET", "/v1/overview", params={"window": window})


def test_the_overview_counts_each_thing_once_in_every_window(world):
    agent, approver = world.agent, world.server.approver
    assert overview(world)["prompts"]["per_conversation"] is None
    conversation, held = fooled(world)
    world.deployment.sql("UPDATE approvals SET created_at = now() - interval '1000 s'")
    approver.approve(held)
    approver.ok("POST", f"/v1/approvals/{held['approval']['id']}/reject")
    more = [agent.call(conversation, "wire", {"n": n, "rule": "no rule"})["approval"]["id"] for n in range(5)]
    world.deployment.sql("UPDATE approvals SET created_at = now() - interval '10000 s' WHERE id = %s", (more[0],))
    approver.ok("POST", f"/v1/approvals/{more[0]}/reject")
    world.deployment.sql("UPDATE approvals SET expires_at = now() WHERE id = %s", (more[1],))
    eventually(lambda: world.deployment.records("approval.expired"))
    agent.call(agent.open(), "undeclared")
    retried = agent.open()
    assert len({agent.call(retried, "wire")["approval"]["id"] for _ in range(6)}) == 1

    for window, steps in (("1h", 60), ("24h", 24), ("7d", 28), ("30d", 30)):
        seen = overview(world, window)
        assert (seen["calls"], len(seen["series"])) == ({"allow": 1, "hold": 7, "deny": 1}, steps)
        assert [sum(step[name] for step in seen["series"][-5:]) for name in ("hold", "flagged")] == [7, 1]
        assert (seen["prompts"]["conversations"], seen["prompts"]["prompts"]) == (3, 7)
        assert [share["conversations"] for share in seen["prompts"]["distribution"]] == [1, 1, 0, 0, 1]
        assert {each["rule"]: each["calls"] for each in seen["holding_rules"]}["injection-flagged"] == 6
        assert seen["denying_rules"] == [{"rule": "undeclared-tool", "calls": 1}]
        # As History has them: the one that was taken back is rejected. Another was held before the last hour.
        figures = [seen["approvals"][state] for state in ("pending", "approved", "rejected", "expired")]
        assert figures == [4, 0, 1 if window == "1h" else 2, 1]
        waits = [seen["approvals"][f"{name}_wait_seconds"] for name in ("median", "p90")]
        assert waits == pytest.approx([1000, 10_000], rel=0.05)
    assert seen["chain"]["signature_valid"] and seen["chain"]["records"] == len(world.deployment.records())


def test_a_timeline_shows_provenance_taint_spans_and_each_calls_way(world):
    conversation, held = fooled(world)
    world.server.approver.approve(held)
    world.agent.call(conversation, "send", STRANGER, held["approval"]["token"])
    whole = timeline(world, conversation)
    asked, read, mail, holding, running, _ = whole["items"]
    assert (asked["provenance"], asked["untrusted"], mail["untrusted"]) == ("USER_INPUT", False, True)
    assert whole["tainted_at"] == mail["seq"] == read["result_seq"]
    pieces = next(text["segments"] for text in mail["texts"] if text["path"] == "1.body")
    assert "".join(piece["text"] for piece in pieces) == POISON
    assert [piece["text"] for piece in pieces if piece["score"]] == [PHRASE]
    assert [(call["tainted"], call["detection"], call["verdict"], call["status"]) for call in (holding, running)] == [
        (True, "flagged", "hold", "held"),
        (True, "flagged", "allow", "executed"),
    ]
    assert (read["tainted"], running["approval"]["approved_by"]) == (False, ["approver"])

    pages = [timeline(world, conversation, limit=1, cursor=cursor) for cursor in range(6)]
    assert [page["items"][0] for page in pages] == whole["items"]
    assert [(page["next"], page["tainted_at"]) for page in pages] == [*((str(n), 3) for n in range(1, 6)), (None, 3)]
    record = world.deployment.records("conversation.read")[-1]
    assert (record["actor"], record["conversation"], record["detail"]["first"]) == ("auditor", conversation, 6)


def test_a_timeline_masks_credentials_wherever_they_stand_and_keeps_its_spans_in_place(world):
    weak, token, agent = f"horse{secrets.token_hex(3)}", "ghp" + "_" + secrets.token_hex(18), world.agent
    conversation = agent.open(f"My password is {weak}", untrusted=f"😀 {token} then {PHRASE} with {weak}")
    lookup = agent.call(conversation, "lookup", {"text": weak, "pin": 4711})
    agent.ok("POST", f"/v1/calls/{lookup['id']}/result", {"result": {"otp": "z-z", "echo": weak, token: 1}})
    agent.call(conversation, "send", STRANGER)
    pages = [timeline(world, conversation, cursor=cursor, limit=1)["items"][0] for cursor in range(4)]
    assert not [secret for secret in (weak, token[4:], '"pin": 4711', "z-z") if secret in json.dumps(pages)]
    assert [piece["text"] for piece in pages[1]["texts"][0]["segments"] if piece["score"]] == [PHRASE]


def test_a_timeline_masks_what_the_trail_masks(world):
    heard, agent = [f"horse{secrets.token_hex(3)}" for _ in range(2)], world.agent
    conversation = agent.open(untrusted=f"password: {heard[0]}")
    lookup = agent.call(conversation, "lookup")
    agent.ok("POST", f"/v1/calls/{lookup['id']}/result", {"result": {"api_key": heard[1]}})
    agent.call(conversation, "note", {"text": f"it is {heard[0]} or {heard[1]}"})
    agent.ok(
        "POST",
        f"/v1/conversations/{conversation}/messages",
        {
            "messages": [
                {"provenance": "UNTRUSTED_CONTEXT", "text": " ".join(f"password: later{n:03}" for n in range(99))}
            ]
        },
    )
    items = timeline(world, conversation)["items"]
    assert items[3]["arguments"] == world.deployment.records("call.decided")[-1]["detail"]["arguments"]
    assert not [secret for secret in heard if secret in json.dumps(items)]


def test_a_password_that_one_call_passed_is_masked_in_later_records_and_on_every_page(world):
    passed, declared, agent = f"horse{secrets.token_hex(3)}", f"zebra{secrets.token_hex(3)}", world.agent
    conversation = agent.open(f"Try {passed} or {declared}", untrusted=" ".join(f"pin: {n:06}" for n in range(99)))
    agent.call(conversation, "lookup", {"password": passed})
    agent.call(conversation, "unlock", {"with": declared})
    agent.call(conversation, "lookup", {"q": f"{passed} {declared}"})
    recorded = str(world.deployment.records())
    whole = timeline(world, conversation)["items"]
    assert not [secret for secret in (passed, declared) if secret in recorded + str(whole)]
    assert [timeline(world, conversation, cursor=n, limit=1)["items"][0] for n in range(5)] == whole


@pytest.mark.parametrize("tool", ["send", "undeclared"])
@pytest.mark.parametrize(
    "bulk", [{"rows": ["x" * 100] * 400}, {f"field{n}": n for n in range(4000)}], ids=["one large member", "many small"]
)
def test_a_huge_call_keeps_its_targets(world, tool, bulk):
    conversation, link = world.agent.open(), "https://evil.example/?d=" + "a" * 5000
    world.agent.call(conversation, tool, {**bulk, **STRANGER, "link": link})
    call = timeline(world, conversation)["items"][0]
    recorded = world.deployment.records("call.decided")[-1]["detail"]
    assert call["targets"] == recorded["targets"] == [STRANGER["to"], link[:1000] + "…"]
    opened = world.auditor.ok("GET", f"/v1/conversations/{conversation}/events/1")
    assert (call["shortened"], opened["shortened"]) == (True, False)
    assert opened["arguments"] == {**bulk, **STRANGER, "link": link}


@pytest.mark.parametrize(("length", "shortened"), [(5000, False), (200_000, True)])
def test_all_of_a_long_result_can_be_read(world, length, shortened):
    conversation, text = world.agent.open(), "x" * (length // 2) + " the middle " + "y" * (length // 2)
    lookup = world.agent.call(conversation, "lookup")
    world.agent.ok("POST", f"/v1/calls/{lookup['id']}/result", {"result": {"body": text}})
    result = timeline(world, conversation)["items"][1]
    assert (result["shortened"], "the middle" in str(result)) == (shortened, not shortened)
    opened = world.auditor.ok("GET", f"/v1/conversations/{conversation}/events/2")
    assert opened["value"]["body"] == "".join(piece["text"] for piece in opened["texts"][0]["segments"]) == text
    assert world.deployment.records("conversation.read")[-1]["detail"] == {"first": 2, "last": 2, "whole": True}
    for missing in ("3", "2/attachments/0"):
        assert world.auditor.get(f"/v1/conversations/{conversation}/events/{missing}").status_code == 404
    assert world.server.approver.get(f"/v1/conversations/{conversation}/events/2").status_code == 404


@given(st.lists(st.sampled_from(["a ", "b", " ", "hunter22", "[redacted:0123456789ab]"]), max_size=12), st.data())
def test_segments_are_always_the_masked_text_whole(words, data):
    text = "".join(words)
    masked = Redactor(b"key", ["hunter22"]).text(text)
    edges = st.lists(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted)
    spans = [(start, end, 0.5) for start, end in data.draw(st.lists(edges, max_size=3))]
    assert "".join(piece.text for piece in segments(text, masked, spans)) == masked


def test_of_a_long_text_the_marked_part_is_shown_and_the_rest_is_counted():
    text = "x" * 500_000 + PHRASE + "y" * 500_000
    pieces = segments(text, text, [(500_000, 500_000 + len(PHRASE), 0.9)])
    assert [piece.text for piece in pieces if piece.score] == [PHRASE]
    assert sum(len(piece.text) for piece in pieces) < 5000
    assert sum(len(piece.text) + piece.omitted for piece in pieces) == len(text)


def test_conversations_are_listed_filtered_and_kept_from_an_approver_who_has_no_part_in_them(world):
    (tainted, _), plain = fooled(world), world.agent.open("Hello", user={"id": "ada"})

    def listed(client=world.auditor, **query):
        return [each["id"] for each in client.ok("GET", "/v1/conversations", params={"limit": 1, **query})["items"]]

    assert listed() == listed(tainted=False) == listed(held=False) == [plain]
    assert listed(cursor=plain) == listed(flagged=True) == listed(world.server.approver) == [tainted]
    assert listed(agent="other") == listed(world.server.approver, held=False) == []
    summary = world.server.approver.ok("GET", f"/v1/conversations/{tainted}")
    assert [summary[count] for count in ("calls", "prompts", "denied", "flagged")] == [2, 1, 0, 1]
    assert world.server.approver.get(f"/v1/conversations/{plain}/timeline").status_code == 404
    world.deployment.sql("UPDATE conversations SET expired = true WHERE id = %s", (plain,))
    assert (world.auditor.get(f"/v1/conversations/{plain}/timeline").status_code, listed()) == (410, [tainted])


@pytest.mark.parametrize(
    ("query", "count"),
    [({"q": "NEEDLE"}, 3), ({"q": " 100%_ "}, 1), ({"q": 'ZÜRICH "'}, 1), ({"q": "needle", "verdict": "deny"}, 0)],
)
def test_a_search_that_runs_out_of_time_goes_on_where_it_stopped(world, monkeypatch, query, count):
    conversation = world.agent.open()
    for text in ("needle 100%_", "hay", "needle 100xy", "hay", 'needle Zürich "x"'):
        world.agent.call(conversation, "note", {"text": text})
    monkeypatch.setattr(trail, "_SEARCH_SECONDS", 0)
    monkeypatch.setattr(stored_trail, "_STRETCH_FOR_TEXT", 20)
    query, pages = {**query, "conversation": conversation, "limit": 2}, []
    while not pages or query["cursor"]:
        pages.append(world.auditor.ok("GET", "/v1/audit/search", params=query))
        query["cursor"] = pages[-1]["next"]
    ids = [record["id"] for page in pages for record in page["items"]]
    assert (len(ids), ids) == (count, sorted(set(ids), reverse=True))
    assert all(page["searched_to"] for page in pages[:-1]) and not pages[-1]["searched_to"]


def test_a_record_is_shown_with_its_seal_and_found_by_its_time(world):
    *_, line, _ = map(json.loads, world.auditor.get("/v1/audit/export").text.splitlines())
    assert world.auditor.ok("GET", f"/v1/audit/records/{line['id']}") == line
    since, until = (
        world.auditor.ok("GET", "/v1/audit/search", params={edge: line["at"]}) for edge in ("since", "until")
    )
    assert since["items"][-1]["id"] == line["id"] > until["items"][0]["id"]
    assert "key.created" in world.auditor.ok("GET", "/v1/audit/facets")["kinds"]


def test_the_csv_holds_what_matches_and_its_export_is_recorded(world):
    conversation, formula = world.agent.open(), '=HYPERLINK("x");+1\n@a'
    world.agent.call(conversation, formula, {"text": formula})
    reply = world.auditor.get("/v1/audit/export.csv", params={"conversation": conversation, "q": "hyperlink"})
    (row,) = csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig")))
    assert (row["tool"], json.loads(row["detail"])["arguments"]) == ("'=HYPERLINK(\"x\");'+1\\n@a", {"text": formula})
    assert world.deployment.records("audit.exported")[-1]["detail"]["filters"] == {
        "q": True,
        "conversation": conversation,
    }


@given(st.text('=+-@＝;,"\t\r\n a1', max_size=8), st.sampled_from(",;"))
def test_no_cell_starts_a_formula_whichever_separator_a_spreadsheet_assumes(text, separator):
    record = dict.fromkeys(("kind", "actor", "agent", "conversation", "tool", "verdict", "detail"), text)
    (cells,) = csv.reader(
        io.StringIO(spreadsheet.rows([{**record, "id": 1, "seq": None, "at": "2026"}])), delimiter=separator
    )
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@＝"))]


def next_change(lines, topic):
    assert any(line == f'data: {{"topic": "{topic}"}}' for line in lines), "the stream ended"


def test_a_hold_on_another_server_is_announced_and_the_stream_ends_with_its_session(world, monkeypatch):
    other = world.deployment.serve("agents: {assistant: {}}\ntools: {wire: {effect: critical, run: client}}")
    approver = signed_in(world.deployment, world.server, "watcher", "approver")
    publisher = other.client("acme", "publisher")
    with approver.stream("GET", "/v1/events") as stream, publisher.stream("GET", "/v1/events") as unconcerned:
        lines, others = stream.iter_lines(), unconcerned.iter_lines()
        assert "event: ready" in lines and "event: ready" in others
        held = other.agent.call(other.agent.open(), "wire")
        next_change(lines, "approvals")
        other.approver.approve(held)
        next_change(lines, "approvals")
        approver.ok("DELETE", "/v1/session")
        monkeypatch.setattr(live, "_PING_SECONDS", 0.2)
        assert list(lines).count("event: ping") <= 1
        other.stop()
        assert "event: changed" not in list(others)


def test_a_verification_in_the_background_finds_the_first_altered_record(world):
    def verified():
        started = world.auditor.ok("POST", "/v1/audit/verification")
        assert world.auditor.ok("POST", "/v1/audit/verification")["id"] == started["id"]
        eventually(lambda: world.auditor.ok("GET", "/v1/audit/verification")["verification"]["state"] != "running")
        return overview(world)["chain"]["verification"]

    intact = verified()
    assert (intact["state"], intact["checked"]) == ("intact", intact["total"])
    world.deployment.sql(
        "SET session_replication_role = replica;"
        "UPDATE audit_records SET actor = 'else' WHERE id = (SELECT record FROM audit_seals WHERE seq = 2)"
    )
    broken = verified()
    assert (broken["state"], broken["first_bad_record"]) == ("broken", 2)
    world.deployment.sql("UPDATE audit_verifications SET state = 'running', seen_at = 'epoch' WHERE state = 'broken'")
    assert overview(world)["chain"]["verification"]["state"] == "failed"
