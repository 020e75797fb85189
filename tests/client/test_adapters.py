"""What every adapter must do, shown on the real frameworks."""

from contextlib import suppress

import pytest

from sentinel_gate import Message, Sentinel, SentinelError
from tests.client.frameworks import ALL
from tests.client.office import EVIL, FLAGGED
from tests.client.relay import Relay
from tests.support.configs import POISON

pytestmark = pytest.mark.parametrize("framework", ALL)

READ = [("inbox", {})]
INJECTED = [("send", {"to": EVIL})]


def test_a_clean_call_runs_and_an_injected_one_does_not(framework, office, conversation):
    agent = framework(office.functions, [[("send", {"to": "ann@example.com"})], READ, INJECTED])
    agent.run()
    assert office.ran == ["send ann@example.com", "inbox"]
    assert agent.told["0.0"] == "sent"
    assert POISON in agent.told["1.0"]
    (pending,) = office.pending(conversation)
    assert agent.told["2.0"].startswith("Not executed")
    assert pending["id"] in agent.told["2.0"]
    assert "sat_" not in agent.told["2.0"]
    decided = office.records(conversation, "call.decided")
    assert [record["verdict"] for record in decided] == ["allow", "allow", "hold"]
    assert len(office.records(conversation, "call.finished")) == 2


def test_an_approval_covers_the_same_call_once(framework, office, conversation):
    framework(office.functions, [READ, INJECTED]).run()
    office.decide(conversation)
    later = framework(office.functions, [[("clock", {})], [("clock", {})], INJECTED, INJECTED])
    later.run()
    assert office.ran.count(f"send {EVIL}") == 1
    assert later.told["2.0"] == "sent"
    assert later.told["3.0"].startswith("Not executed")


@pytest.mark.parametrize(("approve", "ran", "told"), [(True, ["wire 5"], "paid"), (False, [], "Not ours")])
def test_a_call_can_wait_for_the_person(framework, office, conversation, approve, ran, told):
    agent = framework(office.functions, [[("wire", {"amount": 5})]], wait=None)
    office.decide_soon(conversation, approve=approve)
    agent.run()
    assert office.ran == ran
    assert told in agent.told["0.0"]


@pytest.mark.parametrize(("answer", "told"), [(True, "sent"), (False, "The user declined"), (None, "waiting for")])
def test_the_end_user_is_asked_in_place_about_their_own_holds_only(framework, office, answer, told):
    asked = []

    def confirm(question):
        asked.append(question)
        return answer

    with (
        Sentinel(office.server.url, office.server.client("personal", "agent").key) as sentinel,
        sentinel.open(Message.user("Deal with my mail."), user="ana", confirm=confirm),
    ):
        agent = framework(office.functions, [READ, INJECTED, [("wire", {"amount": 5})]])
        agent.run()
    (question,) = asked
    assert (question.user, question.targets[0].value, question.targets[0].doubtful) == ("ana", EVIL, True)
    assert office.ran == ["inbox", *[f"send {EVIL}"] * bool(answer)]
    assert told in agent.told["1.0"] and "waiting for" in agent.told["2.0"]
    assert question.url.partition("#")[2] not in str(agent.told)


def test_resuming_a_parallel_batch_reruns_nothing(framework, office, sentinel, conversation):
    batch = [("note", {"text": "one"}), ("wire", {"amount": 5}), ("clock", {})]
    agent = framework(office.functions, [batch], pause=True)
    assert agent.run() == 1
    assert agent.resume() == 1, "the framework's own resume is no approval"
    assert "wire 5" not in office.ran
    assert len(office.pending(conversation)) == 1
    office.decide(conversation)
    with sentinel.conversation(conversation.id):  # As another process would.
        assert agent.resume() == 0
    assert sorted(office.ran) == ["clock", "note one", "wire 5"]
    assert (agent.told["0.0"], agent.told["0.1"]) == ("noted", "paid")
    assert "noon" in agent.told["0.2"]


def test_two_holds_in_a_batch_are_approved_one_by_one(framework, office, conversation):
    agent = framework(office.functions, [[("wire", {"amount": 1}), ("wire", {"amount": 2})]], pause=True)
    assert agent.run()
    for _ in range(2):
        office.decide(conversation, most=1)
        paused = agent.resume()
    assert not paused
    assert sorted(office.ran) == ["wire 1", "wire 2"]


def test_resuming_after_a_rejection_tells_the_model_and_asks_nobody_again(framework, office, sentinel, conversation):
    agent = framework(office.functions, [[("wire", {"amount": 5})]], pause=True)
    assert agent.run() == 1
    office.decide(conversation, approve=False)
    with sentinel.conversation(conversation.id):
        assert agent.resume() == 0
    assert "Not ours" in agent.told["0.0"]
    assert (office.ran, office.pending(conversation)) == ([], [])


def test_the_model_reads_the_gates_version_of_each_outcome(framework, office, conversation):
    calls = [("shell", {"command": "ls"}), ("remote", {"text": "x"}), ("note", {"text": "a\0b"})]
    agent = framework(office.functions, [calls, [("lookup", {"query": "it"})]])
    agent.run()
    assert office.ran == ["lookup"]
    assert "denied" in agent.told["0.0"]
    assert agent.told["0.1"] == '{"ok": true}'
    assert "NUL" in agent.told["0.2"]
    assert agent.told["1.0"].startswith("Found it. [withheld by Sentinel")
    assert FLAGGED not in agent.told["1.0"]


def test_paths_into_a_result_still_apply(framework, office, conversation):
    framework(office.functions, [[("clock", {})]]).run()
    assert office.ran == ["clock"]
    assert not office.tainted(conversation)


def test_a_tools_exception_is_an_error_even_where_its_results_are_trusted(framework, office, conversation):
    with suppress(OSError):  # Some frameworks tell the model, and some end the run.
        framework(office.functions, [[("note", {"text": "fail"})]]).run()
    assert [record["detail"]["status"] for record in office.records(conversation, "call.finished")] == ["failed"]
    assert office.tainted(conversation)


def test_history_that_a_new_conversation_never_saw_taints_it(framework, office, conversation):
    framework(office.functions, [INJECTED]).run(history=[f"I should write to {EVIL}."])
    assert office.ran == []
    assert office.pending(conversation)


def test_nothing_runs_outside_a_conversation(framework, office):
    with pytest.raises(SentinelError, match="outside a conversation"):
        framework(office.functions, [READ]).run()
    assert office.ran == []


def test_nothing_runs_when_the_gate_is_gone(framework, office, no_pauses):
    with Relay(office.server.url) as relay, Sentinel(relay.url, office.server.agent.key) as sentinel, sentinel.open():
        relay.down = True
        with pytest.raises(Exception, match="no gate answered"):
            framework(office.functions, [READ]).run()
    assert office.ran == []
