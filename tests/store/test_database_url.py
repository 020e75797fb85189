import asyncio
import itertools
import secrets
from urllib.parse import quote

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from sentinel_gate.refusals import Unavailable
from sentinel_gate.store.database import connect


class Tried(Exception):
    pass


@pytest.fixture(autouse=True)
def nothing_is_looked_up(monkeypatch):
    async def tried(*_, **__):
        raise Tried

    monkeypatch.setattr(psycopg.AsyncConnection, "connect", tried)


def refusal(url):
    try:
        asyncio.run(connect(url))
    except Tried:
        return None
    except Unavailable as error:
        return str(error)


def test_a_password_is_either_read_whole_or_refused_without_being_quoted():
    part, outcomes = "x" + secrets.token_hex(4), set()
    for start, first, second in itertools.product(("", "12", part), "@/?#:%", ("", *"@/?#:")):
        password = f"{start}{first}{part}{second}{part}"
        assert refusal(f"postgresql://sen:{quote(password, safe='')}@127.0.0.1/d") is None
        said = refusal(url := f"postgresql://sen:{password}@127.0.0.1/d")
        if said is None:
            assert conninfo_to_dict(url) == {"user": "sen", "password": password, "host": "127.0.0.1", "dbname": "d"}
        else:
            assert ("percent-encode" in said, part in said) == (True, False)
        outcomes.add(said is None)
    assert outcomes == {True, False}


@pytest.mark.parametrize("rest", ["me@corp:{}@127.0.0.1/d", "sen:{}/d", "sen:%ff{}@127.0.0.1/d"])
def test_other_slips_that_would_show_the_password_are_refused(rest):
    assert "percent-encode" in refusal("postgres://" + rest.format("x" + secrets.token_hex(4)))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://127.0.0.1:5432/d?user=me@corp",
        "postgresql://127.0.0.1/team@work",
        "postgresql://sen@[::1]:5432,127.0.0.1:5433/d",
        "postgresql://sen@/d?host=/run/user@1000&port=5432",
        "host=127.0.0.1 user=me@corp application_name='a://b:c@d@e'",
    ],
)
def test_what_libpq_reads_rightly_is_taken(url):
    assert refusal(url) is None
