"""Keeps the index for the search by value, beside the request path.

Every event is written with an audit record that names its conversation. So following the sealed records finds each
conversation that has new events, those from before there was an index too, and costs a decision nothing.
"""

import asyncio
import time

from sentinel_gate.audit.values import terms_of
from sentinel_gate.host.tasks import compute
from sentinel_gate.refusals import Unavailable
from sentinel_gate.store import events, value_index
from sentinel_gate.store.database import Database, Row
from sentinel_gate.store.keyring import Keyring

_SEALS = 500
# Indexing takes what the process leaves unused of half a core, and at least this share of the time.
_LEAST_SHARE, _MOST_SHARE = 0.04, 0.5
_SHORTEST_REST = 0.02


async def keep_up(database: Database, keyring: Keyring) -> None:
    """Indexes until nothing waits, and rests after each batch: the busier the process is, the longer."""
    more = True
    while more:
        began = time.monotonic()
        more = await index_more(database, keyring)
        worked = time.monotonic() - began
        rested, used = time.monotonic(), time.process_time()
        await asyncio.sleep(max(worked, _SHORTEST_REST))
        busy = (time.process_time() - used) / (time.monotonic() - rested)
        await asyncio.sleep(worked * (1 / max(_MOST_SHARE - busy, _LEAST_SHARE) - 2))


async def index_more(database: Database, keyring: Keyring) -> bool:
    """Indexes one batch, unless another server is at it. True if it did, and more waits."""
    async with database.connection() as connection:
        done, sealed = await value_index.progress(connection)
        if done >= sealed:
            return False
        async with connection.transaction():
            if (after := await value_index.claim(connection)) is None:
                return False
            until = max(after, min(sealed, after + _SEALS))
            rows, is_all = await value_index.waiting(connection, after, until)
            size = sum(len(row["sealed"]) for row in rows)
            terms = await compute(
                size, lambda: {(row["conversation"], row["seq"]): _terms(keyring, row) for row in rows}
            )
            await value_index.add(connection, terms, until if is_all else after)
    return until < sealed or not is_all


def _terms(keyring: Keyring, row: Row) -> list[int]:
    try:
        event = events.decrypt(keyring, row["conversation"], row["seq"], row["sealed"])
    except Unavailable:
        # One altered event must not stop the index. Each search says that it was not covered.
        return [value_index.UNREADABLE]
    return [value_index.fingerprint(keyring, term) for term in terms_of(event) if term]
