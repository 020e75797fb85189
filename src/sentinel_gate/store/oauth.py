"""The `oauth_values` table: named values, encrypted, which all servers share."""

from dataclasses import dataclass

from sentinel_gate.store.database import Connection, Database, every, one
from sentinel_gate.store.keyring import Keyring

_UPSERT = """
    INSERT INTO oauth_values AS old (id, sealed, expires_at, agent, end_user)
    VALUES (%(id)s, %(sealed)s, now() + %(seconds)s * interval '1 second', %(agent)s, %(user)s)
    ON CONFLICT (id) DO UPDATE SET sealed = excluded.sealed, expires_at = excluded.expires_at
    WHERE %(replaces)s OR old.expires_at <= now()
"""


@dataclass(frozen=True)
class OAuthValues:
    _database: Database
    _keyring: Keyring

    async def get(self, name: str) -> str | None:
        async with self._database.connection() as connection:
            return await self._read(connection, self._id(name))

    async def compare_and_set(
        self,
        name: str,
        expected: str | None,
        value: str | None,
        seconds: int | None = None,
        owner: tuple[str, str] | None = None,
    ) -> bool:
        """Stores `value`, or deletes with None, only if `get` would give `expected`. `owner` is an agent and a user."""
        id = self._id(name)
        async with self._database.transaction() as connection:
            if await self._read(connection, id, "FOR UPDATE") != expected:
                return False
            if value is None:
                await connection.execute("DELETE FROM oauth_values WHERE id = %s", (id,))
                return True
            agent, user = owner or (None, None)
            row = {"id": id, "sealed": self._keyring.encrypt(value, id), "agent": agent, "user": self._user(user)}
            # Where there was no row to lock, another server may insert one first.
            written = await connection.execute(_UPSERT, row | {"seconds": seconds, "replaces": expected is not None})
            return written.rowcount == 1

    async def owned(self, agent: str | None, user: str | None, after: str, limit: int) -> list[tuple[str, str]]:
        """The id and value of those that have this owner, in the order of their ids. None stands for any."""
        query = """
            SELECT id, sealed FROM oauth_values
            WHERE agent = coalesce(%s, agent) AND end_user = coalesce(%s, end_user) AND id > %s ORDER BY id LIMIT %s
        """
        async with self._database.connection() as connection:
            rows = await every(connection, query, (agent, self._user(user), after, limit))
        return [(row["id"], self._keyring.decrypt(row["sealed"], row["id"])) for row in rows]

    async def _read(self, connection: Connection, id: str, lock: str = "") -> str | None:
        row = await one(
            connection,
            f"SELECT sealed FROM oauth_values WHERE id = %s AND (expires_at <= now()) IS NOT TRUE {lock}",
            (id,),
        )
        return self._keyring.decrypt(row["sealed"], id) if row else None

    def _id(self, name: str) -> str:
        return f"oauth_{self._keyring.fingerprint('oauth', name).hex()}"

    def _user(self, user: str | None) -> bytes | None:
        return None if user is None else self._keyring.fingerprint("oauth user", user)


async def drop_expired(connection: Connection) -> None:
    await connection.execute("DELETE FROM oauth_values WHERE expires_at <= now()")
