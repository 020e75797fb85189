"""Deletes what superseded versions no longer need."""

from datetime import timedelta

from sentinel_gate.store.database import Connection, Row, every

# A version is superseded once a later one has been verified, and has no work left that could need its source.
_SUPERSEDED = """
    SELECT v.number, v.agent, v.version FROM registry_versions v JOIN registry_agents a ON a.id = v.agent
    WHERE v.number < a.version AND length(v.sealed_archive) > 0
      AND EXISTS (
        SELECT FROM registry_runs WHERE agent = v.agent AND version > v.number AND finished_at < now() - %(age)s)
      AND NOT EXISTS (
        SELECT FROM registry_runs WHERE agent = v.agent AND version = v.number AND state IN ('queued', 'running'))
      AND NOT EXISTS (SELECT FROM disputes WHERE agent = v.agent AND version = v.number AND state = 'open')
    LIMIT %(limit)s FOR NO KEY UPDATE OF a SKIP LOCKED
"""


async def allow_source_change(connection: Connection) -> None:
    """Until this transaction ends."""
    await connection.execute("SELECT set_config('sentinel.maintenance', 'on', true)")


async def expire(connection: Connection, age: timedelta, limit: int) -> list[Row]:
    """Delete the source, evidence and reports of versions that were superseded so long ago. Needs a transaction."""
    due = await every(connection, _SUPERSEDED, {"age": age, "limit": limit})
    if numbers := [row["number"] for row in due]:
        await allow_source_change(connection)
        await connection.execute("UPDATE registry_versions SET sealed_archive = '' WHERE number = ANY(%s)", (numbers,))
        await connection.execute(
            "DELETE FROM registry_runs WHERE agent = ANY(%s) AND version = ANY(%s)",
            ([row["agent"] for row in due], numbers),
        )
    return due
