"""An export of only those audit records that match a search, which verifies by itself.

The chain cannot show that a selection is whole, so the deployment signs a statement of what it selected. It first
checks each record against the chain, or it would be vouching for whatever a writer to the database had put there.
"""

import hashlib
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from sentinel_gate.audit import chain, search
from sentinel_gate.audit.chain import Broken, Checkpoint
from sentinel_gate.kernel.canonical import Json, canonical
from sentinel_gate.store import audit
from sentinel_gate.store.database import Connection, every
from sentinel_gate.store.keyring import Keyring

KIND = "selection"
_SIGNATURE, BROKEN = "selection.signature", "selection.broken"
_NOTE = "This file is a selection, not the whole audit trail: the records that matched these filters, newest first."
_PAGE = 200

# The seals from the signed one before a record to the signed one at or after it.
_BATCH = """
    SELECT s.seq, s.hash, s.signed_at, s.signature, r.* FROM audit_seals s LEFT JOIN audit_records r ON r.id = s.record
    WHERE s.seq >= coalesce((SELECT max(seq) FROM audit_seals WHERE seq < %(seq)s AND signature IS NOT NULL), 0)
      AND s.seq <= (SELECT min(seq) FROM audit_seals WHERE seq >= %(seq)s AND signature IS NOT NULL)
    ORDER BY s.seq
"""


@dataclass(frozen=True)
class Selection:
    filters: Json
    records: int
    # How many records the trail had.
    of: int
    public_key: str


async def lines(
    connection: Connection, keyring: Keyring, wanted: search.Search, of: int, actor: str | None
) -> AsyncIterator[dict[str, Json]]:
    """What it is, those of the first `of` records that match, and the signature.

    If a record fails its check, the last line says so instead.
    """
    at = audit.timestamp(datetime.now(UTC))
    first = {
        "kind": KIND,
        "format": chain.FORMAT,
        "note": _NOTE,
        "filters": wanted.filters,
        "of": of,
        "at": at,
        "by": actor,
    }
    yield first
    digest, count = hashlib.sha256(canonical(first)), 0
    checked: dict[int, dict[str, Json]] = {}
    async for stretch in search.search(connection, wanted, _PAGE):
        for seq in [record["seq"] for record in stretch.records if record["seq"] and record["seq"] <= of]:
            try:
                checked = checked if seq in checked else await _checked_batch(connection, keyring, seq)
            except Broken as broken:
                yield {"kind": BROKEN, "seq": broken.seq}
                return
            digest.update(canonical(checked[seq]))
            count += 1
            yield checked[seq]
    last = {"kind": _SIGNATURE, "records": count, "digest": digest.hexdigest(), "public_key": keyring.public_key}
    yield {**last, "signature": keyring.signing.sign(_statement(last)).hex()}


def verify(given: Iterable[Json]) -> Selection:
    """Raises `Broken`. Whose key signed it is for the caller to check."""
    source = iter(given)
    first = next(source)
    if first.get("format") != chain.FORMAT:
        raise Broken(0, f"it is not a selection of format {chain.FORMAT}; a newer Sentinel may read it")
    digest, count, seq = hashlib.sha256(canonical(first)), 0, 0
    for line in source:
        if not isinstance(line, dict):
            raise Broken(seq, "the line after it is not a JSON object")
        if "prev" not in line:
            break
        seq = line["seq"] if type(line.get("seq")) is int else seq
        if line.get("hash") != chain.seal({name: line[name] for name in line if name != "hash"}, seq, line["prev"]):
            raise Broken(seq, "it was altered: its content does not match its seal")
        digest.update(canonical(line))
        count += 1
    else:
        raise Broken(seq, "the selection ends after it without its signature: the file was cut")
    if line.get("kind") == BROKEN and type(line.get("seq")) is int:
        raise Broken(
            line["seq"], "the server found the trail altered there, and did not sign. Run: sentinel audit verify"
        )
    key = str(line.get("public_key"))
    last = {"kind": _SIGNATURE, "records": count, "digest": digest.hexdigest(), "public_key": key}
    signature = str(line.pop("signature", ""))
    if line != last or not chain.holds(key, signature, _statement(last)) or any(True for _ in source):
        raise Broken(
            seq, "the selection is not what was signed: its filters were changed, or lines added, removed or moved"
        )
    return Selection(first["filters"], count, first["of"], key)


async def _checked_batch(connection: Connection, keyring: Keyring, seq: int) -> dict[int, dict[str, Json]]:
    """The export's lines for the records that were sealed together with this one, by seq. Raises `Broken`."""
    rows = await every(connection, _BATCH, {"seq": seq})
    previous = chain.GENESIS
    if rows and rows[0]["seq"] < seq and rows[0]["signature"]:
        previous = rows.pop(0)["hash"].hex()
    found = {}
    for row in rows:
        record = audit.as_json(row) if row["id"] is not None else {}
        line = {"seq": row["seq"], **record, "prev": previous, "hash": row["hash"].hex()}
        if (previous := chain.seal(record, row["seq"], previous)) != line["hash"]:
            raise Broken(row["seq"], "it was altered")
        found[row["seq"]] = line
    if seq in found:
        last = rows[-1]
        for key in (keyring.public_key, *keyring.inheritance.signers):
            if Checkpoint(last["seq"], previous, last["signed_at"], key, last["signature"].hex()).signed_by(key):
                return found
    raise Broken(seq, "no signature covers it")


def _statement(last: dict[str, Json]) -> bytes:
    return canonical({"type": "sentinel-audit-selection", "format": chain.FORMAT, **last})
