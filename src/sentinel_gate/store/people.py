"""People who come through OpenID Connect, and the several names that one of them can go by."""

from collections.abc import Iterable

from sentinel_gate.store.database import Connection, every, only


async def enrol(connection: Connection, issuer: str, subject: str, name: str, aliases: Iterable[str]) -> str:
    """Their name as a principal: the first that they came with."""
    query = """
        INSERT INTO people AS known VALUES (%s, %s, %s, %s)
        ON CONFLICT (issuer, subject) DO UPDATE
            SET aliases = ARRAY(SELECT DISTINCT unnest(known.aliases || excluded.aliases))
        RETURNING name
    """
    folded = sorted({_fold(alias) for alias in (name, subject, *aliases)})
    return str((await only(connection, query, (issuer, subject, name, folded)))["name"])


async def names_of(connection: Connection, name: str) -> list[str]:
    """`name` first, then every other name of whoever goes by it. Use these only to refuse, never to allow."""
    query = "SELECT DISTINCT unnest(aliases) AS alias FROM people WHERE aliases @> %s::text[] ORDER BY 1"
    return [name, *(row["alias"] for row in await every(connection, query, ([_fold(name)],)))]


def _fold(name: str) -> str:
    return name.strip().casefold()
