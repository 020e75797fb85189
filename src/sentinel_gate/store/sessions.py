"""The console's sessions, and the one-time links that open one. Only a hash of each secret is stored."""

import json
import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sentinel_gate.store import audit
from sentinel_gate.store.database import Connection, Row, every, new_id, one, only
from sentinel_gate.store.keys import ACTIVE, KeyRole, check_limitable, hash_of
from sentinel_gate.store.teams import ALL_AGENTS, Team

Method = Literal["key", "link", "oidc"]
# A person's roles, each with the agents that they have it for.
Access = Mapping[KeyRole, Team]


@dataclass(frozen=True)
class Session:
    id: str
    name: str
    roles: tuple[KeyRole, ...]
    method: Method
    # The id of the key that it was exchanged for.
    key: str | None
    created_at: datetime
    expires_at: datetime
    # For each role that is limited, its agents.
    teams: dict[str, list[str]]


_COLUMNS = "s.id, s.name, s.roles, s.method, s.key, s.created_at, s.expires_at, s.teams"
_LIVE = f"""
    s.expires_at > now() AND NOT EXISTS (
        SELECT FROM api_keys k WHERE k.id = s.key AND NOT {ACTIVE})
"""


async def begin(
    connection: Connection, name: str, access: Access, method: Method, key: str | None, lifetime: timedelta
) -> tuple[Session, str]:
    """The new session, and the secret for its cookie. It does not outlast its key."""
    secret = _secret()
    await connection.execute("DELETE FROM console_sessions WHERE expires_at <= now()")
    query = f"""
        INSERT INTO console_sessions AS s (id, hash, name, roles, teams, method, key, expires_at)
        VALUES (%s, %s, %s, %s, %s, %s, %s, least(now() + %s, (SELECT expires_at FROM api_keys WHERE id = %s)))
        RETURNING {_COLUMNS}
    """
    values = (
        new_id("ses"),
        hash_of(secret),
        name,
        _names(access),
        json.dumps(_teams(access)),
        method,
        key,
        lifetime,
        key,
    )
    return _session(await only(connection, query, values)), secret


async def find(connection: Connection, secret: str) -> Session | None:
    query = f"SELECT {_COLUMNS} FROM console_sessions s WHERE s.hash = %s AND {_LIVE}"
    row = await one(connection, query, (hash_of(secret),))
    return _session(row) if row else None


async def is_live(connection: Connection, id: str) -> bool:
    return await one(connection, f"SELECT id FROM console_sessions s WHERE s.id = %s AND {_LIVE}", (id,)) is not None


async def list_live(connection: Connection) -> list[Session]:
    query = f"SELECT {_COLUMNS} FROM console_sessions s WHERE {_LIVE} ORDER BY s.created_at"
    return [_session(row) for row in await every(connection, query)]


async def end(connection: Connection, id_or_name: str, *, actor: str | None) -> tuple[list[Session], int]:
    """End a session by its id, or a principal's sessions and unused links. Gives the former, and counts the latter."""
    async with connection.transaction():
        unused = "DELETE FROM console_links WHERE name = %s AND expires_at > now()"
        links = (await connection.execute(unused, (id_or_name,))).rowcount
        query = f"DELETE FROM console_sessions s WHERE %s IN (s.id, s.name) AND {_LIVE} RETURNING {_COLUMNS}"
        ended = [_session(row) for row in await every(connection, query, (id_or_name,))]
        for session in ended:
            detail = {"session": session.id, "name": session.name}
            await audit.append(connection, audit.Record("session.ended", actor, detail=detail))
    return ended, links


async def make_link(
    connection: Connection,
    url: str,
    name: str,
    roles: Collection[KeyRole],
    lifetime: timedelta,
    team: Team = ALL_AGENTS,
) -> str:
    """The code stands in the fragment, which a browser sends to no server, and so to no log."""
    for role in roles:
        check_limitable(role, team)
    code, teams = _secret(), _teams(dict.fromkeys(roles, team))
    async with connection.transaction():
        await connection.execute("DELETE FROM console_links WHERE expires_at <= now()")
        query = "INSERT INTO console_links VALUES (%s, %s, %s, now() + %s, %s) RETURNING expires_at"
        made = await only(connection, query, (hash_of(code), name, _names(roles), lifetime, json.dumps(teams)))
        detail = {
            "name": name,
            "roles": _names(roles),
            "teams": teams,
            "expires_at": audit.timestamp(made["expires_at"]),
        }
        await audit.append(connection, audit.Record("session.link_created", detail=detail))
    return f"{url.rstrip('/')}/sign-in/#code={code}"


async def use_link(connection: Connection, code: str) -> tuple[str, Access] | None:
    """Whom it signs in, and with which roles. It works once."""
    query = "DELETE FROM console_links WHERE hash = %s AND expires_at > now() RETURNING name, roles, teams"
    row = await one(connection, query, (hash_of(code),))
    return (row["name"], {KeyRole(role): Team.of(row["teams"].get(role)) for role in row["roles"]}) if row else None


def _secret() -> str:
    # Shaped like a key, so that the redactor masks it wherever it turns up.
    return f"snt_{secrets.token_hex(32)}"


def _names(roles: Collection[KeyRole]) -> list[str]:
    return [role.value for role in KeyRole if role in roles]


def _teams(access: Access) -> dict[str, list[str] | None]:
    return {role.value: team.names for role, team in access.items() if team.limited}


def _session(row: Row) -> Session:
    return Session(**{**row, "roles": tuple(map(KeyRole, row["roles"]))})
