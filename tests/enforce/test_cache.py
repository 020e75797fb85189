"""A server decides from its cache. Each test changes, behind its back, one thing that it remembers."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psycopg
import pytest

from sentinel_gate.store import conversations as store
from sentinel_gate.store import keys
from tests.support.configs import POISON, office
from tests.support.deployment import Client, eventually, rules_of
from tests.support.mcp_clients import about, over_http
from tests.support.witness import Witness


class Lenient:
    name = "lenient"

    def scan(self, text, provenance):
        return SimpleNamespace(score=0.0, flagged=False, spans=[], complete=True)


@pytest.fixture(scope="module")
def world(shared_deployment):
    with Witness() as witness:
        config = office(witness, "detection: {wait_seconds: 5}\ngateway: {hold_seconds: 0}")
        here, there = (shared_deployment.serve(config, Lenient()) for _ in range(2))
        yield SimpleNamespace(here=here, there=there, witness=witness, sql=shared_deployment.sql)


@pytest.fixture
def locks(monkeypatch):
    """The conversations whose row lock was taken first, which work on the cache never does."""
    taken, lock = [], store.lock
    monkeypatch.setattr(store, "lock", lambda *given: taken.append(given[1]) or lock(*given))
    return taken


def stranger():
    return {"to": f"{secrets.token_hex(4)}@evil.example"}


def colleague():
    return {"to": f"{secrets.token_hex(4)}@example.com"}


def remembered(world, locks, agent=None):
    """A conversation in which a write has just been allowed from the cache."""
    agent = agent or world.here.agent
    conversation = agent.open("Tidy my mail.")
    agent.call(conversation, "send", colleague())
    before = len(locks)
    assert agent.call(conversation, "send", stranger())["status"] == "executed"
    assert len(locks) == before
    return conversation


def test_taint_that_came_through_another_server_is_seen(world, locks):
    conversation, arguments = remembered(world, locks), stranger()
    message = {"provenance": "UNTRUSTED_CONTEXT", "text": POISON}
    world.there.agent.ok("POST", f"/v1/conversations/{conversation}/messages", {"messages": [message]})
    assert world.here.agent.call(conversation, "send", arguments)["status"] == "held"
    assert arguments not in world.witness.ran("/send")
    # The verdict that was thrown away left nothing behind.
    calls = world.sql("SELECT status FROM calls WHERE conversation = %s ORDER BY number", (conversation,))
    assert [call["status"] for call in calls] == ["executed", "executed", "held"]


@pytest.mark.parametrize(
    ("scan", "rule"), [("flagged", "injection-flagged"), ("incomplete", "content-unscanned")], ids=["flag", "failed"]
)
def test_a_scan_that_another_server_recorded_is_seen(world, locks, scan, rule):
    conversation = remembered(world, locks)
    world.sql("UPDATE events SET scan = %s WHERE conversation = %s AND seq = 1", (scan, conversation))
    assert rules_of(world.here.agent.call(conversation, "send", colleague())) == [rule]
    world.sql("UPDATE events SET scan = 'cleared' WHERE conversation = %s AND seq = 1", (conversation,))
    assert world.here.agent.call(conversation, "send", colleague())["status"] == "executed"


@pytest.mark.parametrize("column", ["revoked_at", "expires_at"])
@pytest.mark.parametrize("tool", ["send", "no-such-tool", 7])
def test_a_key_that_has_ended_gets_a_401_and_nothing_else(world, locks, shared_deployment, column, tool):
    key = world.here.admin.ok("POST", "/v1/keys", {"name": "assistant", "role": "agent"})["secret"]
    agent, arguments = shared_deployment.cleanup.enter_context(Client(world.here.url, key)), colleague()
    conversation = remembered(world, locks, agent)
    world.sql(f"UPDATE api_keys SET {column} = now() WHERE hash = %s", (keys.hash_of(agent.key),))
    reply = agent.post(f"/v1/conversations/{conversation}/calls", json={"tool": tool, "arguments": arguments})
    assert reply.status_code == 401
    assert arguments not in world.witness.ran("/send")
    assert len(world.sql("SELECT id FROM calls WHERE conversation = %s", (conversation,))) == 2


def test_another_agent_cannot_use_a_remembered_conversation(world, locks):
    conversation, other = remembered(world, locks), world.here.client("other", "agent")
    other.open()
    assert other.post(f"/v1/conversations/{conversation}/calls", json={"tool": "inbox"}).status_code == 404


def test_a_conversation_that_has_expired_takes_no_call(world, locks):
    conversation = remembered(world, locks)
    world.sql("UPDATE conversations SET expired = true WHERE id = %s", (conversation,))
    assert world.here.agent.post(f"/v1/conversations/{conversation}/calls", json={"tool": "inbox"}).status_code == 410


def test_a_repeated_idempotency_key_is_not_decided_again(world, locks):
    conversation, arguments = remembered(world, locks), colleague()
    first, again = (world.here.agent.call(conversation, "send", arguments, key="once") for _ in range(2))
    assert (again["id"], again["repeated"]) == (first["id"], True)
    assert world.witness.ran("/send").count(arguments) == 1


def test_a_rejection_stands_although_the_rules_would_now_allow_the_call(world, locks):
    conversation, arguments = remembered(world, locks), colleague()
    world.sql("UPDATE events SET scan = 'flagged' WHERE conversation = %s AND seq = 1", (conversation,))
    held = world.here.agent.call(conversation, "send", arguments)
    world.there.approver.ok("POST", f"/v1/approvals/{held['approval']['id']}/reject", {})
    world.sql("UPDATE events SET scan = 'cleared' WHERE conversation = %s AND seq = 1", (conversation,))
    assert world.here.agent.call(conversation, "send", colleague())["status"] == "executed"
    retry = {"tool": "send", "arguments": arguments, "redeem": True}
    assert world.here.agent.ok("POST", f"/v1/conversations/{conversation}/calls", retry)["status"] == "denied"


def test_a_locked_conversation_waits_and_holds_up_no_other(world, locks, shared_deployment):
    busy, free, arguments = remembered(world, locks), remembered(world, locks), colleague()
    with ThreadPoolExecutor(1) as pool, psycopg.connect(shared_deployment.url) as holder:
        holder.execute("SELECT FROM conversations WHERE id = %s FOR NO KEY UPDATE", (busy,))
        waiting = pool.submit(world.here.agent.call, busy, "send", arguments)
        eventually(lambda: world.sql("SELECT pid FROM pg_locks WHERE NOT granted"))
        assert world.here.agent.call(free, "send", colleague())["status"] == "executed"
        assert arguments not in world.witness.ran("/send")
        holder.commit()
        assert waiting.result()["status"] == "executed"


def test_a_record_that_cannot_be_written_fails_its_own_call_and_no_other_of_its_batch(world, locks):
    conversations = [remembered(world, locks) for _ in range(8)]
    world.sql(f"""
        CREATE FUNCTION picky() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM pg_sleep(0.05);  -- So that the calls gather into batches.
            IF NEW.conversation = '{conversations[5]}' THEN RAISE 'not this one'; END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER picky BEFORE INSERT ON audit_records FOR EACH ROW EXECUTE FUNCTION picky()
    """)
    sent = [colleague() for _ in conversations]

    def send(conversation, arguments):
        body = {"tool": "send", "arguments": arguments}
        return world.here.agent.post(f"/v1/conversations/{conversation}/calls", json=body).status_code

    try:
        with ThreadPoolExecutor(8) as pool:
            statuses = list(pool.map(send, conversations, sent))
    finally:
        world.sql("DROP FUNCTION picky CASCADE")
    assert statuses == [200] * 5 + [503] + [200] * 2
    assert [world.witness.ran("/send").count(arguments) for arguments in sent] == [1] * 5 + [0] + [1] * 2


@pytest.mark.parametrize("change", ["name = NULL", "active_at = now() - interval '1 day'"])
def test_a_standing_conversation_that_has_given_way_is_not_used_again(world, locks, change):
    def conversation_of(result):
        return world.sql("SELECT conversation FROM calls WHERE id = %s", (about(result)["id"],))[0]["conversation"]

    with over_http(world.here.url, world.here.agent.key, {"Sentinel-User": secrets.token_hex(4)}) as client:
        old = conversation_of(client.call_tool("inbox"))
        before = len(locks)
        assert conversation_of(client.call_tool("inbox")) == old
        assert len(locks) == before
        world.sql(f"UPDATE conversations SET {change} WHERE id = %s", (old,))
        assert conversation_of(client.call_tool("inbox")) != old
    renewed = world.sql(
        "SELECT id FROM audit_records WHERE kind = 'conversation.renewed' AND conversation = %s", (old,)
    )
    assert len(renewed) == ("active_at" in change)


def test_a_result_that_comes_after_its_call_was_given_up_is_recorded_before_it_is_handed_on(world, locks):
    conversation = remembered(world, locks)

    def given_up(_):
        world.sql("UPDATE calls SET status = 'unknown' WHERE conversation = %s AND status = 'running'", (conversation,))
        return 200, {"late": True}

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(world.witness.replies, "/inbox", given_up)
        call = world.here.agent.call(conversation, "inbox")
    stored = world.there.agent.ok("GET", f"/v1/calls/{call['id']}")
    assert (call["result"], stored["status"], stored["result"]) == ({"late": True}, "executed", {"late": True})


def test_a_write_starts_the_scan_that_was_lost_even_where_no_hold_would_follow(deployment, witness):
    agent = deployment.serve(office(witness, "mode: observe\ndetection: {}"), Lenient()).agent
    conversation = agent.open("Tidy my mail.")
    agent.call(conversation, "send", colleague())
    deployment.sql("UPDATE events SET scan = 'unscanned' WHERE seq = 1")
    agent.call(conversation, "lookup")
    assert agent.call(conversation, "send", colleague())["verdict"] == "allow"
