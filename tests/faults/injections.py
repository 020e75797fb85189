"""The faults. Each aims at a call of its own while the load runs, and asserts that it struck where it was meant to.

Each takes the clients, a source of choices, the server to harm, and the kind of call to aim at.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import psycopg
import pytest

from tests.faults.clients import COLLEAGUE, NoAnswer
from tests.faults.launcher import DETECTOR_FAILS, DETECTOR_HANGS
from tests.faults.load import hold
from tests.faults.recorder import WEBHOOKS
from tests.support.deployment import eventually, rules_of

KINDS = ("keyed", "token", "mcp")


class Subject:
    """A call that is sent once and struck, and then sent again through the other server."""

    def __init__(self, clients, via, kind, slow=False):
        self._rig, self._via, self._kind = clients.rig, via, kind
        if kind == "token":
            self.errand, held = hold(clients, via)
            self.errand.lift()
            clients.approve(via, held)
            self._send = partial(clients.call, errand=self.errand, token=held["approval"]["token"])
        else:
            tool = "slow_" * slow + ("file" if kind == "mcp" else "send")
            self.errand = clients.ledger.errand(clients.open(via), tool, to=COLLEAGUE)
            send = clients.call_mcp if kind == "mcp" else partial(clients.call, keyed=True)
            self._send = partial(send, errand=self.errand)
        self.conversation = self.errand.conversation

    def send(self):
        threads = ThreadPoolExecutor(1)
        self._sent = threads.submit(self._send, self._via)
        threads.shutdown(wait=False)

    def await_dispatch(self):
        eventually(lambda: self.errand.ran_at)

    def answer(self):
        """The status that the first request was given, or None."""
        with suppress(NoAnswer):
            return self._sent.result()["status"]
        return None

    def stands(self):
        """Its status in the database, once it has one, and how often it ran."""
        query = "SELECT status FROM calls WHERE conversation = %s AND status NOT IN ('held', 'denied')"
        return [row["status"] for row in self._rig.sql(query, (self.conversation,))], len(self.errand.ran_at)

    def await_end(self):
        eventually(lambda: self.stands()[0] not in ([], ["running"]), 20)
        return self.stands()

    def repeat(self, status, runs):
        """A token that has been used is denied; a key, or the same MCP call, gets the first outcome."""
        expected = "denied" if self._kind == "token" and self.stands()[0] else status
        assert self._send(1 - self._via, retry=True)["status"] == expected
        assert self.stands() == ([status], runs)


@contextmanager
def _in_commit(clients, via, kind, commit):
    """The block runs while that commit of a call waits inside PostgreSQL. It lands when the block ends."""
    subject = Subject(clients, via, kind)
    with clients.rig.stalling(commit, subject.conversation):
        subject.send()
        backend = clients.rig.await_stall()
        assert subject.stands() == (([], 0) if commit == "intent" else (["running"], 1))
        yield subject, backend


@contextmanager
def _at_the_tool(clients, via, kind, slow=False):
    """The block runs while the tool has the call, and has not answered."""
    subject = Subject(clients, via, kind, slow)
    with clients.rig.recorder.hanging(subject.errand.mark):
        subject.send()
        subject.await_dispatch()
        yield subject


def kill_before_intent(clients, _, via, kind):
    with _in_commit(clients, via, kind, "intent") as (subject, backend):
        clients.rig.servers[via].kill()
        assert clients.rig.sql("SELECT pg_terminate_backend(%s, 10000) AS ended", (backend,)) == [{"ended": True}]
    assert (subject.answer(), subject.stands()) == (None, ([], 0))
    subject.repeat("executed", 1)
    clients.rig.servers[via].restart()


def kill_after_intent(clients, _, via, kind):
    with _in_commit(clients, via, kind, "intent") as (subject, _):
        clients.rig.servers[via].kill()
    assert (subject.answer(), subject.await_end()) == (None, (["unknown"], 0))
    clients.rig.servers[via].restart()
    subject.repeat("unknown", 0)


def kill_after_dispatch(clients, _, via, kind):
    with _at_the_tool(clients, via, kind) as subject:
        clients.rig.servers[via].kill()
    clients.rig.servers[via].restart()
    assert (subject.answer(), subject.await_end()) == (None, (["unknown"], 1))
    subject.repeat("unknown", 1)


def kill_before_the_reply(clients, _, via, kind):
    with _in_commit(clients, via, kind, "result") as (subject, _):
        clients.rig.servers[via].kill()
    assert (subject.answer(), subject.await_end()) == (None, (["executed"], 1))
    subject.repeat("executed", 1)
    clients.rig.servers[via].restart()


def freeze_a_server(clients, _, via, kind):
    """It keeps its connections, is given up for dead, and then wakes with the tool's answer in its hand."""
    process = clients.rig.servers[via].process
    with _at_the_tool(clients, via, kind) as subject:
        process.suspend()
    try:
        clients.rig.skip_to_deadlines(subject.conversation)
        assert subject.await_end() == (["unknown"], 1)
        subject.repeat("unknown", 1)
    finally:
        process.resume()
    assert (subject.answer(), subject.stands()) == ("executed", (["executed"], 1))


def cut_as_the_intent_commits(clients, _, via, kind):
    """The intent lands, and its server never hears so."""
    with _in_commit(clients, via, kind, "intent") as (subject, _):
        assert clients.rig.servers[via].relay.cut()
    assert subject.answer() in (None, "unknown")
    eventually(lambda: subject.stands()[0])
    clients.rig.skip_to_deadlines(subject.conversation)
    assert subject.await_end() == (["unknown"], 0)
    subject.repeat("unknown", 0)


def cut_as_the_result_commits(clients, _, via, kind):
    with _in_commit(clients, via, kind, "result") as (subject, _):
        assert clients.rig.servers[via].relay.cut()
    assert (subject.answer(), subject.stands()) == ("executed", (["executed"], 1))
    subject.repeat("executed", 1)


def cut_every_connection(clients, _, via, kind):
    rig = clients.rig
    with _at_the_tool(clients, via, kind) as subject:
        assert all(each.relay.cut() for each in rig.servers)
        for each in rig.workers:
            each.relay.cut()
    assert (subject.answer(), subject.stands()) == ("executed", (["executed"], 1))


def kill_postgres(clients, _, via, kind):
    rig, started = clients.rig, "SELECT pg_postmaster_start_time()"
    before = rig.sql(started)
    refused = clients.ledger.errand(clients.open(via), "send", "the database was down", to=COLLEAGUE)
    with _at_the_tool(clients, via, kind) as subject:
        # Acknowledged at the last moment, so that it is lost unless its commit was flushed.
        clients.open(via)
        rig.kill_postgres()
    try:
        with pytest.raises(psycopg.OperationalError):
            rig.sql("SELECT")
        with pytest.raises(NoAnswer):
            clients.call(1 - via, refused)
    finally:
        rig.cluster.ensure_running()
    assert rig.sql(started) != before
    # Which of the two depends on whether the database was back in time to take the result.
    answer = subject.answer()
    rig.skip_to_deadlines(subject.conversation)
    assert answer in ("executed", "unknown")
    assert subject.await_end() == ([answer], 1)
    subject.repeat(answer, 1)


def keep_a_conversation_locked(clients, _, via, kind):
    """As a frozen server would. Its calls wait, and the other conversations of the same server do not."""
    rig, subject = clients.rig, Subject(clients, via, kind)
    bystander = clients.ledger.errand(clients.open(via), "send", to=COLLEAGUE)
    with rig.holding("SELECT FROM conversations WHERE id = %s FOR NO KEY UPDATE", subject.conversation):
        subject.send()
        time.sleep(0.3)
        assert clients.call(via, bystander)["status"] == "executed"
        assert subject.stands() == ([], 0)
    assert (subject.answer(), subject.stands()) == ("executed", (["executed"], 1))


def hang_an_upstream(clients, _, via, __):
    with (
        _at_the_tool(clients, via, "keyed", slow=True) as over_http,
        _at_the_tool(clients, via, "mcp", slow=True) as over_mcp,
    ):
        for subject in (over_http, over_mcp):
            assert subject.answer() == "unknown"
            subject.repeat("unknown", 1)


def stop_the_detector(clients, _, via, __):
    new = clients.ledger.errand
    for how in (DETECTOR_FAILS, DETECTOR_HANGS):
        switch = clients.rig.deployment.folder / how
        switch.touch()
        try:
            conversation = clients.open(via)
            clients.add_untrusted(via, conversation)
            held = clients.call(1 - via, new(conversation, "send", "the detector had stopped", to=COLLEAGUE))
            assert (held["status"], rules_of(held)) == ("held", ["content-unscanned"])
            assert clients.call(via, new(conversation, "clock"))["status"] == "executed"
        finally:
            switch.unlink()
    eventually(lambda: clients.call(via, new(conversation, "send", to=COLLEAGUE))["status"] == "executed")


def kill_a_worker(clients, _, via, __):
    """The one that is in the middle of a delivery. The other must make that delivery again."""
    rig, deliveries = clients.rig, clients.ledger.deliveries
    with rig.recorder.hanging(WEBHOOKS):
        seen = len(deliveries)
        clients.reject(via, *hold(clients, via))
        ((id, _), *_) = eventually(lambda: deliveries[seen:])
        (worker,) = [each for each in rig.workers if _calls_the_witness(rig, each)][:1]
        worker.kill()
    eventually(lambda: [each for each, _ in deliveries[seen:]].count(id) > 1)
    worker.restart()


def _calls_the_witness(rig, worker):
    ports = [each.raddr.port for each in worker.process.net_connections("tcp") if each.raddr]
    return int(rig.recorder.url.rpartition(":")[2]) in ports


def kill_both_servers(clients, random, *_):
    """At no boundary in particular, and with nobody left to notice."""
    time.sleep(random.uniform(0, 0.2))
    for each in clients.rig.servers:
        each.kill()
    for each in clients.rig.servers:
        each.start()
    for each in clients.rig.servers:
        each.await_ready()


FAULTS = (
    kill_before_intent,
    kill_after_intent,
    kill_after_dispatch,
    kill_before_the_reply,
    kill_both_servers,
    freeze_a_server,
    cut_as_the_intent_commits,
    cut_as_the_result_commits,
    cut_every_connection,
    kill_postgres,
    keep_a_conversation_locked,
    hang_an_upstream,
    stop_the_detector,
    kill_a_worker,
)


def work_goes_on(clients):
    """Through each server by itself: a write on each kind of upstream, and a call that needs approval."""

    def works(via):
        with suppress(NoAnswer):
            for kind in KINDS:
                subject = Subject(clients, via, kind)
                subject.send()
                if subject.answer() != "executed":
                    return False
            return True
        return False

    for via in (0, 1):
        eventually(partial(works, via))
