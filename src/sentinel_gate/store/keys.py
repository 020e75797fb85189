"""API keys. Only a hash of each is stored; keys that share a name are one principal."""

import asyncio
import contextvars
import hashlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import reduce
from operator import or_

from sentinel_gate.refusals import Refusal
from sentinel_gate.store import audit
from sentinel_gate.store.database import Connection, Database, Row, every, new_id, one, only
from sentinel_gate.store.teams import ALL_AGENTS, Team


class KeyRole(StrEnum):
    AGENT = "agent"
    APPROVER = "approver"
    AUDITOR = "auditor"
    PUBLISHER = "publisher"
    ADMIN = "admin"


# The roles that can be limited to some agents.
TEAM_ROLES = (KeyRole.APPROVER, KeyRole.AUDITOR)


@dataclass(frozen=True)
class Key:
    id: str
    name: str
    role: KeyRole
    # active, expired or revoked
    state: str
    created_at: datetime
    expires_at: datetime | None
    # The only agents whose affairs it opens. None for all.
    agents: list[str] | None = None


# Of a row of `api_keys`.
ACTIVE = "(revoked_at IS NULL AND coalesce(expires_at > now(), true))"
STATE = f"CASE WHEN {ACTIVE} THEN 'active' WHEN revoked_at IS NULL THEN 'expired' ELSE 'revoked' END"
_COLUMNS = f"id, name, role, created_at, expires_at, agents, {STATE} AS state"


async def create(
    connection: Connection,
    name: str,
    role: KeyRole,
    lifetime: timedelta | None,
    *,
    actor: str | None,
    team: Team = ALL_AGENTS,
) -> tuple[Key, str]:
    """The new key, and its secret, which cannot be had again."""
    check_limitable(role, team)
    secret = f"snt_{secrets.token_hex(24)}"
    async with connection.transaction():
        key = _key(
            await only(
                connection,
                "INSERT INTO api_keys (id, name, role, hash, expires_at, agents)"
                f" VALUES (%s, %s, %s, %s, now() + %s::interval, %s) RETURNING {_COLUMNS}",
                (new_id("key"), name, role.value, hash_of(secret), lifetime, team.names),
            )
        )
        await _record(connection, "key.created", key, actor)
    return key, secret


def check_limitable(role: KeyRole, team: Team) -> None:
    if team.limited and role not in TEAM_ROLES:
        raise Refusal(f"only the roles {' and '.join(TEAM_ROLES)} can be limited to agents, not {role}")


async def revoke(connection: Connection, id_or_name: str, *, actor: str | None) -> list[Key]:
    """Revoke one key by its id, or every key of a principal by name."""
    async with connection.transaction():
        rows = await every(
            connection,
            f"UPDATE api_keys SET revoked_at = now() WHERE %s IN (id, name) AND revoked_at IS NULL"
            f" RETURNING {_COLUMNS}",
            (id_or_name,),
        )
        revoked = [_key(row) for row in rows]
        for key in revoked:
            await _record(connection, "key.revoked", key, actor)
    return revoked


async def find(connection: Connection, secret: str) -> Key | None:
    row = await one(connection, f"SELECT {_COLUMNS} FROM api_keys WHERE hash = %s", (hash_of(secret),))
    return _key(row) if row else None


class KeyFinder:
    """Looks up the key of every request. Requests that arrive while one query is under way share the next."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[tuple[bytes, asyncio.Future[Key | None]]] = []
        self._querying: asyncio.Task[None] | None = None

    async def find(self, secret: str) -> Key | None:
        """The key as it is at some moment after this was called, so a revocation counts at once."""
        found: asyncio.Future[Key | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((hash_of(secret), found))
        if self._querying is None or self._querying.done():
            # It serves other requests too, so it must not carry this one's trace or its share of the pool.
            self._querying = asyncio.create_task(self._query(), context=contextvars.Context())
        return await found

    async def _query(self) -> None:
        while batch := self._waiting:
            self._waiting = []
            try:
                async with self._database.connection() as connection:
                    query = f"SELECT hash, {_COLUMNS} FROM api_keys WHERE hash = ANY(%s)"
                    rows = await every(connection, query, (list({hash for hash, _ in batch}),))
            except Exception as error:
                for _, found in batch:
                    if not found.done():
                        found.set_exception(error)
                continue
            by_hash = {hash: _key(row) for row in rows for hash in [row.pop("hash")]}
            for hash, found in batch:
                if not found.done():
                    found.set_result(by_hash.get(hash))


async def has_active(connection: Connection, name: str, role: KeyRole) -> bool:
    rows = await every(connection, f"SELECT {_COLUMNS} FROM api_keys WHERE name = %s AND role = %s", (name, role.value))
    return any(row["state"] == "active" for row in rows)


async def team_of(connection: Connection, name: str, roles: Collection[KeyRole]) -> Team | None:
    """The agents for which a principal has an active key with one of these roles. None if there is no such key."""
    query = f"SELECT agents FROM api_keys WHERE name = %s AND role = ANY(%s) AND {ACTIVE}"
    rows = await every(connection, query, (name, [role.value for role in roles]))
    return reduce(or_, (Team.of(row["agents"]) for row in rows)) if rows else None


async def list_all(connection: Connection) -> list[Key]:
    """It also reads a database that is not migrated yet, and so lacks `agents`, as `sentinel doctor` must."""
    columns = _COLUMNS.replace("agents", "to_jsonb(api_keys) -> 'agents' AS agents")
    return [_key(row) for row in await every(connection, f"SELECT {columns} FROM api_keys ORDER BY created_at")]


def _key(row: Row) -> Key:
    return Key(**{**row, "role": KeyRole(row["role"])})


def hash_of(secret: str) -> bytes:
    # No salt or stretching: the secret is 192 random bits.
    return hashlib.sha256(secret.encode(errors="replace")).digest()


async def _record(connection: Connection, kind: str, key: Key, actor: str | None) -> None:
    expires = key.expires_at and audit.timestamp(key.expires_at)
    detail = {"id": key.id, "name": key.name, "role": key.role, "expires_at": expires, "agents": key.agents}
    await audit.append(connection, audit.Record(kind, actor, detail=detail))
