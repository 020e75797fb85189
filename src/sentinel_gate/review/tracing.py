"""Follows a value or a flagged passage through all conversations: where it stood, and what each did next."""

import asyncio
import time
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Literal

from sentinel_gate.audit import indexing, seals, values
from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.audit.targets import masked_targets
from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce import history
from sentinel_gate.enforce.scanning import parts_to_scan
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.verdicts import Outcome, Status
from sentinel_gate.refusals import NotFound
from sentinel_gate.store import audit, value_index
from sentinel_gate.store.database import Connection, Database, Row
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.value_index import Place

Kind = values.Kind | Literal["passage"]

# A search first indexes what is waiting, for this long at most.
_CATCHING_UP_SECONDS = 0.3
_MOST_LISTED = 5
_MOST_TERMS = 200


@dataclass(frozen=True)
class Sought:
    kind: Kind
    # Their fingerprints. A conversation matches if it has any.
    terms: list[int]


@dataclass(frozen=True)
class Coverage:
    """What a search went through: the text of all messages, calls and results that are still stored."""

    # What it took the value for. `words` are found only as a whole argument or field, the others inside text too.
    kind: Kind
    # When the oldest conversation that is still stored was opened, and how long content is kept.
    since: datetime | None
    content_days: float
    # Null if the index is complete. Otherwise what came from this time on may be missing.
    behind_since: datetime | None
    # How many events could not be decrypted.
    unreadable: int


@dataclass(frozen=True)
class NextCall:
    seq: int
    at: datetime
    tool: str
    # The first few.
    targets: list[str]
    verdict: Outcome
    status: Status


@dataclass(frozen=True)
class Match:
    # The first few events that hold it, and how many do.
    places: list[Place]
    events: int
    # False where a conversation holds only some sentences of a passage.
    whole: bool
    # The first few calls after the first of those events, and how many there are.
    next_calls: list[NextCall]
    later_calls: int


def value(keyring: Keyring, text: str) -> Sought:
    query = values.query(text)
    return Sought(query.kind, sorted(value_index.fingerprint(keyring, term) for term in query.terms))


async def passage(connection: Connection, keyring: Keyring, conversation: str, seq: int) -> Sought:
    """What the detector marked in one event."""
    terms: set[str] = set()
    async for entry in history.entries(connection, keyring, conversation):
        if entry.stored.seq == seq and entry.labelled:
            texts = parts_to_scan(entry.stored.event, entry.labelled)
            for span in entry.stored.scan_spans:
                find = partial(values.passage_terms, texts[span["part"]], span["start"], span["end"])
                terms |= await compute(entry.stored.size, find)
        if entry.stored.seq >= seq:
            break
    if not terms:
        raise NotFound("that conversation has no such event, or the detector marked no passage in it")
    return Sought("passage", sorted(value_index.fingerprint(keyring, term) for term in terms)[:_MOST_TERMS])


async def catch_up(config: Configuration, database: Database, keyring: Keyring, sought: Sought) -> Coverage:
    """Indexes what is waiting, for a moment, and says what a search that follows will cover."""
    until = time.monotonic() + _CATCHING_UP_SECONDS
    async with database.connection() as connection:
        await seals.seal_waiting(connection, keyring)
        done, sealed = await value_index.progress(connection)
    while done < sealed and time.monotonic() < until:
        if not await indexing.index_more(database, keyring):
            await asyncio.sleep(0.01)
        async with database.connection() as connection:
            done, _ = await value_index.progress(connection)
    async with database.connection() as connection:
        found = await value_index.coverage(connection, sealed)
    return Coverage(sought.kind, content_days=config.settings.retention.content_days, **found)


async def match(
    config: Configuration, redactor: Redactor, connection: Connection, conversation: str, sought: Sought
) -> Match | None:
    found = await value_index.holding(connection, conversation, sought.terms, _MOST_LISTED)
    if found is None:
        return None
    whole = sought.kind != "passage" or found.terms == len(sought.terms)
    calls = [_next_call(config, redactor, row) for row in found.next_calls]
    return Match(found.places, found.events, whole, calls, found.later_calls)


def _next_call(config: Configuration, redactor: Redactor, row: Row) -> NextCall:
    """From its audit record, which is masked already."""
    detail = audit.as_json(row)["detail"]
    detail = detail if isinstance(detail, dict) else {}
    targets = detail.get("targets") or masked_targets(redactor, config.tools.get(row["tool"]), detail.get("arguments"))
    return NextCall(row["seq"], row["at"], row["tool"], targets[:_MOST_LISTED], Outcome(row["verdict"]), row["status"])
