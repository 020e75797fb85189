"""The `budget_charges` table."""

import json
from collections.abc import Iterable, Sequence
from datetime import timedelta
from decimal import Decimal

from sentinel_gate.store.database import Connection
from sentinel_gate.store.statements import Sql

# Charges outlast their window by this long, so that a window which the operator lengthens still counts them.
_KEPT_LONGER = timedelta(days=35)


async def lock(connection: Connection, accounts: Iterable[bytes]) -> None:
    """Until the transaction ends. Everyone locks in the same order, so nobody deadlocks."""
    for key in sorted({int.from_bytes(account[:8], signed=True) for account in accounts}):
        await connection.execute("SELECT pg_advisory_xact_lock(%s::bigint)", (key,))


def spent(account: bytes, window: timedelta) -> Sql:
    """An expression for what the account was charged within the window."""
    recent = "FROM budget_charges WHERE account = %s::bytea AND at > statement_timestamp() - %s::interval"
    text = f"""SELECT coalesce(
        (SELECT total {recent} ORDER BY at DESC LIMIT 1) - (SELECT total - amount {recent} ORDER BY at LIMIT 1)
        - (SELECT coalesce(sum(amount), 0) {recent} AND released), 0)"""
    return Sql(text, (account, window) * 3)


def charge(call: str, charges: Sequence[tuple[bytes, Decimal, timedelta]]) -> Sql:
    """A write for `commits.statement`. Each charge is an account, an amount and a window."""
    rows = [
        {"account": account.hex(), "amount": str(amount), "kept": (window + _KEPT_LONGER).total_seconds()}
        for account, amount, window in charges
    ]
    query = """, new_charges AS (
        INSERT INTO budget_charges (account, at, call, amount, total, keep_until)
        SELECT decode(each.account, 'hex'), greatest(clock_timestamp(), latest.at + '1 microsecond'), %s::text,
               each.amount, each.amount + coalesce(latest.total, 0), now() + make_interval(secs => each.kept)
        FROM claimed, json_to_recordset(%s::json) AS each (account text, amount numeric, kept float8)
        LEFT JOIN LATERAL (
            SELECT at, total FROM budget_charges WHERE account = decode(each.account, 'hex') ORDER BY at DESC LIMIT 1
        ) latest ON true)"""
    return Sql(query, (call, json.dumps(rows)))


def release(call: str) -> Sql:
    """A write for `commits.statement`."""
    query = ", released_charges AS (UPDATE budget_charges SET released = true FROM claimed WHERE call = %s::text)"
    return Sql(query, (call,))


async def forget_old(connection: Connection) -> None:
    await connection.execute("DELETE FROM budget_charges WHERE keep_until < now()")
