"""Agents, their immutable versions, and the standing of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sentinel_gate.store.database import Connection, every, one, only


@dataclass(frozen=True)
class Agent:
    agent_id: str
    publisher: str
    # These are of the current version: the last one published whose verification has ended.
    version: str | None
    version_number: int | None
    display_name: str | None
    description: str | None
    score: int | None
    badge: str
    badge_reason: str | None
    run: str | None
    # The last run that gave it a badge, of this version or an earlier one.
    badged_run: str | None
    verified_at: datetime | None
    # When that run ended, if it failed.
    failed_at: datetime | None
    created_at: datetime


@dataclass(frozen=True)
class Version:
    number: int
    agent_id: str
    version: str
    archive_digest: str
    published_at: datetime
    # Of its last run to have ended.
    run: str | None
    score: int | None
    badge: str | None


_AGENTS = """
    SELECT a.id AS agent_id, a.publisher, v.version, a.version AS version_number, v.display_name, v.description,
        a.score, a.badge, a.badge_reason, a.run, a.badged_run, a.verified_at, a.created_at,
        (SELECT finished_at FROM registry_runs WHERE id = a.run AND state = 'failed') AS failed_at
    FROM registry_agents a LEFT JOIN registry_versions v ON v.number = a.version
"""
_VERSIONS = """
    SELECT v.number, v.agent AS agent_id, v.version, v.archive_digest, v.published_at, r.id AS run, r.score, r.badge
    FROM registry_versions v LEFT JOIN registry_runs r ON r.version = v.number AND r.latest
"""


async def claim(connection: Connection, id: str, publisher: str) -> Agent:
    """The agent of that id, locked. If there is none, it is made and belongs to `publisher`."""
    await connection.execute(
        "INSERT INTO registry_agents (id, publisher) VALUES (%s, %s) ON CONFLICT DO NOTHING", (id, publisher)
    )
    return await lock(connection, id)


async def lock(connection: Connection, id: str) -> Agent:
    """Whatever changes an agent's standing, or the rulings that it rests on, takes this lock first."""
    # Two statements, so that the join sees what the last holder of the lock committed.
    await connection.execute("SELECT FROM registry_agents WHERE id = %s FOR NO KEY UPDATE", (id,))
    return Agent(**await only(connection, f"{_AGENTS} WHERE a.id = %s", (id,)))


async def find(connection: Connection, id: str) -> Agent | None:
    row = await one(connection, f"{_AGENTS} WHERE a.id = %s", (id,))
    return Agent(**row) if row else None


async def search(
    connection: Connection, *, unlisted_of: str | None, listed: bool | None, after: str, limit: int
) -> list[Agent]:
    """By id. An agent with no badge is left out unless it belongs to `unlisted_of`, or that is None."""
    query = f"""{_AGENTS}
        WHERE a.id > %(after)s AND (a.badge <> 'none' OR a.publisher = coalesce(%(owner)s, a.publisher))
            AND coalesce((a.badge <> 'none') = %(listed)s, true)
        ORDER BY a.id LIMIT %(limit)s
    """
    rows = await every(connection, query, {"after": after, "owner": unlisted_of, "listed": listed, "limit": limit})
    return [Agent(**row) for row in rows]


async def using(connection: Connection, packages: Sequence[int]) -> list[Agent]:
    """Those whose current version depends on any of the packages."""
    # A join, not one `&&`, whose cost for each agent would be the product of the two arrays' lengths.
    query = f"""{_AGENTS}
        WHERE a.id IN (
            SELECT agent FROM unnest(%s::bigint[]) package JOIN registry_watched ON packages @> ARRAY[package]
        )
        ORDER BY a.id
    """
    return [Agent(**row) for row in await every(connection, query, (list(packages),))]


async def due(connection: Connection, verified_before: datetime, failed_before: datetime, limit: int) -> list[Agent]:
    """Those whose run failed, or else whose last verification ended, that long ago, with no full run under way."""
    query = f"""
        SELECT * FROM ({_AGENTS}) a
        WHERE coalesce(failed_at <= %s, verified_at <= %s) AND NOT EXISTS (
            SELECT FROM registry_runs WHERE version = a.version_number AND is_full AND state IN ('queued', 'running')
        )
        ORDER BY verified_at, agent_id LIMIT %s
    """
    return [Agent(**row) for row in await every(connection, query, (failed_before, verified_before, limit))]


async def stand_on(connection: Connection, run: str, badge_reason: str | None, tools: str | None) -> None:
    """Make the outcome of a run that has ended its agent's standing. One that failed has verified nothing."""
    await connection.execute(
        """
        UPDATE registry_agents a
        SET version = r.version, run = r.id, score = r.score, badge = r.badge, badge_reason = %s, tools = %s,
            verified_at = CASE
                WHEN r.state = 'failed' THEN CASE WHEN r.version = a.version THEN a.verified_at END
                WHEN r.is_full THEN r.finished_at ELSE coalesce(a.verified_at, r.finished_at) END
        FROM registry_runs r WHERE r.id = %s AND a.id = r.agent
        """,
        (badge_reason, tools, run),
    )
    # A run that failed before it read the dependencies does not show that there are none.
    await connection.execute(
        """
        INSERT INTO registry_watched AS watched
        SELECT agent, packages FROM registry_runs WHERE id = %s AND (state = 'finished' OR packages <> '{}')
        ON CONFLICT (agent) DO UPDATE SET packages = excluded.packages WHERE watched.packages <> excluded.packages
        """,
        (run,),
    )


async def note_badged(connection: Connection, id: str, run: str) -> None:
    await connection.execute("UPDATE registry_agents SET badged_run = %s WHERE id = %s", (run, id))


async def withdraw_badges(connection: Connection, ids: Sequence[str], reason: str) -> None:
    await connection.execute(
        "UPDATE registry_agents SET badge = 'none', badge_reason = %s WHERE id = ANY(%s)", (reason, list(ids))
    )


async def add_version(connection: Connection, **columns: str | bytes) -> int | None:
    """Its number, or None if the agent has that version already."""
    row = await one(
        connection,
        """
        INSERT INTO registry_versions
            (agent, version, display_name, description, manifest, archive_digest, sealed_archive)
        VALUES (%(agent)s, %(version)s, %(display_name)s, %(description)s, %(manifest)s, %(digest)s, %(sealed)b)
        ON CONFLICT DO NOTHING RETURNING number
        """,
        columns,
    )
    return row["number"] if row else None


async def find_version(connection: Connection, agent: str, version: str | None) -> Version | None:
    """Without `version`, the last one published."""
    query = f"{_VERSIONS} WHERE v.agent = %s AND v.version = coalesce(%s, v.version) ORDER BY v.number DESC LIMIT 1"
    row = await one(connection, query, (agent, version))
    return Version(**row) if row else None


async def versions(connection: Connection, agent: str, before: int | None, limit: int) -> list[Version]:
    query = f"{_VERSIONS} WHERE v.agent = %s AND coalesce(v.number < %s, true) ORDER BY v.number DESC LIMIT %s"
    return [Version(**row) for row in await every(connection, query, (agent, before, limit))]


async def manifest(connection: Connection, version: int) -> str:
    row = await only(connection, "SELECT manifest FROM registry_versions WHERE number = %s", (version,))
    return str(row["manifest"])


async def sealed_archive(connection: Connection, version: int) -> bytes:
    query = "SELECT sealed_archive FROM registry_versions WHERE number = %s"
    (row,) = await (await connection.execute(query, (version,), binary=True)).fetchall()
    return bytes(row["sealed_archive"])
