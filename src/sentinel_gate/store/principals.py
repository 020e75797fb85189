"""Takes a principal's access away, by whichever way they had it."""

from sentinel_gate.store import keys, sessions
from sentinel_gate.store.database import Connection
from sentinel_gate.store.keys import Key


async def revoke(connection: Connection, id_or_name: str, *, actor: str | None) -> list[Key]:
    """One key by its id; or by a name, all of its keys, and then its sessions and links too."""
    async with connection.transaction():
        if revoked := await keys.revoke(connection, id_or_name, actor=actor):
            await sessions.end(connection, id_or_name, actor=actor)
    return revoked
