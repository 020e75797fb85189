"""Replaces an API key, with a time in which both the old and the new one work."""

from datetime import timedelta

from sentinel_gate.refusals import Conflict, NotFound
from sentinel_gate.store import audit, keys
from sentinel_gate.store.database import Connection
from sentinel_gate.store.keys import Key
from sentinel_gate.store.teams import Team


async def rotate(
    connection: Connection, id_or_name: str, overlap: timedelta, lifetime: timedelta | None, *, actor: str | None
) -> tuple[Key, str, list[Key]]:
    """The new key, its secret, and the keys that it replaces, each with when it now ends.

    Without `lifetime`, the new key lasts as long as the newest of them was given.
    """
    async with connection.transaction():
        old = [key for key in await keys.list_all(connection) if id_or_name in (key.id, key.name)]
        if not (old := [key for key in old if key.state == "active"]):
            raise NotFound("no active key has that id or name; see: sentinel keys list")
        if len({(key.name, key.role, Team.of(key.agents)) for key in old}) > 1:
            raise Conflict("that name has keys of several roles or teams; give the id of one, from: sentinel keys list")
        newest, ids = old[-1], [key.id for key in old]
        # One that is in its overlap has been cut short, and its successor would be too.
        replaced = await audit.latest_detail(connection, "key.rotated", newest.id)
        if replaced and newest.id in replaced["replaces"]:
            raise Conflict(f"that key has been rotated already, to {replaced['id']}")
        if lifetime is None and newest.expires_at is not None:
            lifetime = newest.expires_at - newest.created_at
        team = Team.of(newest.agents)
        new, secret = await keys.create(connection, newest.name, newest.role, lifetime, actor=actor, team=team)
        await connection.execute(
            "UPDATE api_keys SET expires_at = least(expires_at, now() + %s) WHERE id = ANY(%s)", (overlap, ids)
        )
        detail = {"id": new.id, "name": new.name, "replaces": ids, "overlap_seconds": int(overlap.total_seconds())}
        await audit.append(connection, audit.Record("key.rotated", actor, detail=detail))
        return new, secret, [key for key in await keys.list_all(connection) if key.id in ids]
