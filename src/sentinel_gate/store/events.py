"""The `events` table: a conversation's content, encrypted, and what the detector made of it."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Attempt, Event, Message, Provenance, Result
from sentinel_gate.kernel.tools import ResultTrust
from sentinel_gate.kernel.verdicts import Outcome, Reason, Verdict
from sentinel_gate.kernel.workspaces import Workplace
from sentinel_gate.store.database import Connection, Row, every, only
from sentinel_gate.store.keyring import Keyring


class ScanState(StrEnum):
    UNSCANNED = "unscanned"
    CLEAN = "clean"
    FLAGGED = "flagged"
    # The scan failed or was cut short, or part of the content is not text.
    INCOMPLETE = "incomplete"
    CLEARED = "cleared"


@dataclass(frozen=True)
class Stored:
    seq: int
    at: datetime
    event: Event
    size: int
    scan: ScanState | None
    scan_score: float | None
    scan_spans: list[Json]


# Pages are cut by size as well as by count: a hundred large results must not be held at once.
_PAGE = """
    SELECT * FROM (
        SELECT *, sum(length(sealed)) OVER (ORDER BY seq) - length(sealed) AS before
        FROM (SELECT * FROM events WHERE conversation = %s AND seq >= %s AND seq <= %s ORDER BY seq LIMIT 200) page
    ) sized WHERE before < 4000000 ORDER BY seq
"""
_LAST = 2**31 - 1


def encrypt(keyring: Keyring, conversation: str, seq: int, event: Event) -> bytes:
    return keyring.encrypt(_to_json(event), f"{conversation}/{seq}")


def decrypt(keyring: Keyring, conversation: str, seq: int, sealed: bytes) -> Event:
    return _from_json(keyring.decrypt(sealed, f"{conversation}/{seq}"))


async def read(
    connection: Connection, keyring: Keyring, conversation: str, first: int = 1, last: int = _LAST
) -> AsyncIterator[Stored]:
    while first <= last and (rows := await every(connection, _PAGE, (conversation, first, last))):
        for row in rows:
            event = decrypt(keyring, conversation, row["seq"], row["sealed"])
            scan = row["scan"] and ScanState(row["scan"])
            yield Stored(
                row["seq"], row["at"], event, len(row["sealed"]), scan, row["scan_score"], row["scan_spans"] or []
            )
        first = rows[-1]["seq"] + 1


async def get(connection: Connection, keyring: Keyring, conversation: str, seq: int) -> Event | None:
    """None once the conversation's content has expired."""
    found = [stored.event async for stored in read(connection, keyring, conversation, seq, seq)]
    return found[0] if found else None


async def seq_of_call(connection: Connection, call: str) -> int:
    seq: int = (await only(connection, "SELECT attempt_seq FROM calls WHERE id = %s", (call,)))["attempt_seq"]
    return seq


async def in_doubt(connection: Connection, conversation: str) -> dict[int, ScanState]:
    """The events that are flagged or not fully scanned."""
    query = "SELECT seq, scan FROM events WHERE conversation = %s AND scan IN ('unscanned', 'flagged', 'incomplete')"
    return {row["seq"]: ScanState(row["scan"]) for row in await every(connection, query, (conversation,))}


async def cleared(connection: Connection, conversation: str, seqs: list[int]) -> set[int]:
    """Those of these events whose flag an approver has cleared."""
    query = "SELECT seq FROM events WHERE conversation = %s AND seq = ANY(%s) AND scan = 'cleared'"
    return {row["seq"] for row in await every(connection, query, (conversation, seqs))}


async def findings(connection: Connection, conversation: str, most: int) -> list[Row]:
    """What the detector made of the first events that are in doubt, without their content."""
    query = (
        "SELECT seq, scan, scan_score, scan_spans FROM events WHERE conversation = %s"
        " AND scan IN ('unscanned', 'flagged', 'incomplete') ORDER BY seq LIMIT %s"
    )
    return await every(connection, query, (conversation, most))


async def clear_flags(connection: Connection, conversation: str, seqs: list[int]) -> list[int]:
    query = (
        "UPDATE events SET scan = 'cleared' WHERE conversation = %s AND seq = ANY(%s)"
        " AND scan IN ('unscanned', 'flagged', 'incomplete') RETURNING seq"
    )
    return sorted(row["seq"] for row in await every(connection, query, (conversation, seqs)))


def _to_json(event: Event) -> dict[str, Json]:
    """The stored form. A member added later needs a default, so that what is stored keeps opening."""
    if isinstance(event, Attempt):
        verdict = {"outcome": str(event.verdict.outcome), "reasons": [vars(reason) for reason in event.verdict.reasons]}
        place = event.place and event.place._asdict() | {"links": dict(event.place.links)}
        return {"type": "attempt", **vars(event), "verdict": verdict, "trust": vars(event.trust), "place": place}
    return {"type": "message" if isinstance(event, Message) else "result", **vars(event)}


def _from_json(stored: dict[str, Json]) -> Event:
    kind = stored.pop("type")
    if kind == "message":
        return Message(**{**stored, "provenance": Provenance(stored["provenance"])})
    if kind == "result":
        return Result(**stored)
    verdict, trust = stored["verdict"], stored["trust"]
    stored["verdict"] = Verdict(Outcome(verdict["outcome"]), tuple(Reason(**reason) for reason in verdict["reasons"]))
    stored["trust"] = ResultTrust(
        tuple(map(tuple, trust["trusted"])),
        tuple((tuple(path), kind) for path, kind in trust["vouches"]),
        trust["private"],
    )
    stored["secrets"] = tuple(stored.get("secrets", ()))
    stored["marks"] = tuple(map(tuple, stored.get("marks", ())))
    for name in ("approved_targets", "approved_despite_flag"):
        stored[name] = tuple(map(tuple, stored.get(name, ())))
    if place := stored.get("place"):
        stored["place"] = Workplace(**place | {key: tuple(item) for key, item in place.items() if type(item) is list})
    return Attempt(**stored)
