"""Group commit, on a real database."""

import asyncio
import random

import psutil
import pytest
import uvloop

from sentinel_gate.refusals import Unavailable
from sentinel_gate.store.batches import Batches
from sentinel_gate.store.database import Database, Location
from sentinel_gate.store.statements import Sql
from tests.support.deployment import eventually

TABLES = """
    CREATE TABLE done (
        n serial, what text UNIQUE DEFERRABLE INITIALLY DEFERRED, size integer,
        backend integer DEFAULT pg_backend_pid());
    CREATE FUNCTION act(what text) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
        IF what = 'die' THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(10); END IF;
        IF what = 'hang' THEN PERFORM pg_sleep(10); END IF;
        IF what = 'fail' THEN RAISE 'no'; END IF;
        RETURN what <> 'refused';
    END $$
"""
ACT = "INSERT INTO done (what, size) SELECT left(%s::text, 20), length(%s::text) WHERE act(%s::text) RETURNING 1"


def in_batches(deployment, work):
    async def main():
        async with asyncio.timeout(60), Database(Location(deployment.url)) as database:
            batches = Batches(database)

            def commit(*each, statement=ACT):
                """All in one batch."""
                sent = [batches.commit(Sql(statement, (it, it, it)).bind()) for it in each]
                return asyncio.gather(*sent, return_exceptions=True)

            try:
                return await work(commit, batches)
            finally:
                await batches.close()

    deployment.sql(TABLES)
    return uvloop.run(main())


def done(deployment, column="what"):
    return [row[column] for row in deployment.sql("SELECT *, xmin::text AS transaction FROM done ORDER BY n")]


def test_what_comes_while_a_batch_is_under_way_shares_the_next_commit(deployment):
    async def work(commit, _):
        return await commit("first") + await commit("a", "b", "refused", "x" * 5_000_000, "c")

    assert in_batches(deployment, work) == [True, True, True, False, True, True]
    assert done(deployment, "size") == [5, 1, 1, 5_000_000, 1]
    _, a, b, large, c = done(deployment, "transaction")
    assert a != b == large != c


@pytest.mark.parametrize("bad", ["fail", "b", "nul\0"], ids=["in its statement", "at the commit", "in its text"])
def test_an_error_undoes_its_whole_batch_and_says_so_to_all_of_it(deployment, bad):
    async def work(commit, _):
        return await commit("a", "b", bad, "c") + await commit("d")

    assert in_batches(deployment, work) == [False] * 4 + [True]
    assert done(deployment) == ["d"]


def test_a_statement_that_was_first_sent_in_a_failed_batch_works_afterwards(deployment):
    choose, statements = random.Random(3), [f"{ACT} -- {n}" for n in range(40)]

    async def work(commit, _):
        kept = []
        for round in range(60):
            sent = [choose.choice(["fail", "refused", *[f"{round} {n}"] * 6]) for n in range(choose.randint(1, 5))]
            answers = await asyncio.gather(*(commit(it, statement=choose.choice(statements)) for it in sent))
            kept += [it for it, answer in zip(sent, answers, strict=True) if answer == [True]]
            assert "fail" in sent or answers == [[it != "refused"] for it in sent]
        return kept

    assert in_batches(deployment, work) == done(deployment)
    assert len(set(done(deployment, "backend"))) == 1


def test_a_backend_that_ends_in_a_batch_leaves_it_unknown_and_what_was_not_sent_gets_another(deployment):
    async def work(commit, _):
        return await commit("a") + await commit("die", "b")

    first, lost, last = in_batches(deployment, work)
    assert (first, type(lost), last, done(deployment)) == (True, Unavailable, True, ["a", "b"])


def test_a_backend_that_ends_with_our_bytes_unread_is_noticed(deployment):
    async def work(commit, _):
        await commit("a")
        (backend,) = map(psutil.Process, done(deployment, "backend"))
        first, answers = commit("b"), commit("hang", "x" * 30_000)
        await first
        # Blocking, so that the loop sees nothing until the backend has gone.
        asleep = "SELECT pid FROM pg_stat_activity WHERE pid = %s AND wait_event = 'PgSleep'"
        eventually(lambda: deployment.sql(asleep, (backend.pid,)))
        deployment.sql("SELECT pg_terminate_backend(%s)", (backend.pid,))
        eventually(lambda: not backend.is_running())
        return await answers + await commit("c")

    assert list(map(type, in_batches(deployment, work))) == [Unavailable, Unavailable, bool]


def test_a_backend_that_stops_answering_is_left_for_another(deployment, monkeypatch):
    monkeypatch.setattr("sentinel_gate.store.batches._STUCK_SECONDS", 1)

    async def work(commit, _):
        await commit("a")
        (backend,) = map(psutil.Process, done(deployment, "backend"))
        backend.suspend()
        try:
            stuck = commit("refused")
            return await commit("b") + await stuck
        finally:
            backend.resume()

    assert list(map(type, in_batches(deployment, work))) == [bool, Unavailable]
    assert done(deployment) == ["a", "b"]


def test_a_backend_that_ends_while_idle_fails_nothing(deployment):
    async def work(commit, _):
        await commit("a")
        await asyncio.to_thread(deployment.sql, "SELECT pg_terminate_backend(backend, 30000) FROM done")
        await asyncio.sleep(0.01)
        return await commit("b")

    assert in_batches(deployment, work) == [True]


@pytest.mark.parametrize("connected", [True, False])
def test_closing_answers_all_that_is_under_way(deployment, connected):
    async def work(commit, batches):
        if connected:
            await commit("a")
        answers = commit("hang", "b")
        await batches.close()
        return await answers

    assert list(map(type, in_batches(deployment, work))) == [Unavailable] * 2
