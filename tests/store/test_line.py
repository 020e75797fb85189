"""The kept connection, on a real database."""

import asyncio

import pytest
import uvloop

from sentinel_gate.store.database import Database, Location, Unavailable
from sentinel_gate.store.line import Line

ACT = """
    CREATE TABLE done (what text UNIQUE DEFERRABLE INITIALLY DEFERRED);
    CREATE FUNCTION act(what text) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO done VALUES (left(what, 20));
        IF what = 'die' THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(10); END IF;
        IF what = 'hang' THEN PERFORM pg_sleep(10); END IF;
        RETURN pg_backend_pid() || ' ' || length(what);
    END $$
"""


def on_a_line(deployment, work):
    async def main():
        async with asyncio.timeout(60), Database(Location(deployment.url)) as database:
            line = Line(database, "SELECT act($1)")

            def ask(what):
                answer = asyncio.get_running_loop().create_future()
                line.send(what, answer.set_result)
                return answer

            try:
                return await work(ask, line)
            finally:
                await line.close()

    deployment.sql(ACT)
    return uvloop.run(main())


def test_a_statement_whose_commit_fails_gives_no_rows_and_the_connection_goes_on(deployment):
    async def work(ask, _):
        return [await ask(what) for what in (b"a", b"a", b"x" * 5_000_000)]

    [first], again, [large] = on_a_line(deployment, work)
    assert (again, large.split()) == (None, [first.split()[0], b"5000000"])


def test_a_backend_that_ends_in_a_statement_leaves_it_unknown_and_is_replaced(deployment):
    async def work(ask, _):
        return [await ask(what) for what in (b"a", b"die", b"b")]

    first, lost, last = on_a_line(deployment, work)
    assert isinstance(lost, Unavailable) and first != last
    assert deployment.sql("SELECT what FROM done ORDER BY what") == [{"what": "a"}, {"what": "b"}]


def test_a_backend_that_ends_while_idle_fails_nothing(deployment):
    async def work(ask, line):
        [first] = await ask(b"a")
        await asyncio.to_thread(deployment.sql, "SELECT pg_terminate_backend(%s, 30000)", (int(first.split()[0]),))
        await asyncio.sleep(0.01)
        return await ask(b"b")

    assert on_a_line(deployment, work)[0].endswith(b" 1")


@pytest.mark.parametrize("connected", [True, False])
def test_closing_answers_what_is_under_way(deployment, connected):
    async def work(ask, line):
        if connected:
            await ask(b"a")
        answer = ask(b"hang")
        await line.close()
        return answer.result()

    assert isinstance(on_a_line(deployment, work), Unavailable)
