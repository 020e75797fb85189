"""Seals audit records into the hash chain, off the request path, and reads the chain back."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from datetime import UTC, datetime
from pathlib import Path

from sentinel_gate.audit import chain
from sentinel_gate.audit import checkpoints as kept_files
from sentinel_gate.audit.chain import Broken, Checkpoint, Verifier
from sentinel_gate.errors import SentinelError
from sentinel_gate.host.home import sentinel_home
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.store import audit
from sentinel_gate.store.database import LOCKS, Connection, Row, every, one, only
from sentinel_gate.store.keyring import Keyring, WrongKey

_SEALING_LOCK = 2
_BATCH = 200
# A batch takes six exchanges with the database, and on a busy server each waits its turn behind every request.
_MOST_SEALED = 600

_TAKE_UNSEALED = """
    WITH taken AS (
        DELETE FROM audit_unsealed WHERE record IN (SELECT record FROM audit_unsealed ORDER BY record LIMIT %s)
        RETURNING record
    )
    SELECT r.* FROM taken JOIN audit_records r ON r.id = taken.record ORDER BY r.id
"""
_PAGE = """
    SELECT s.seq, s.hash, r.*
    FROM (SELECT * FROM audit_seals WHERE seq > %s AND seq <= %s ORDER BY seq LIMIT %s) s
    LEFT JOIN audit_records r ON r.id = s.record ORDER BY s.seq
"""
_RESTORES = """
    SELECT r.*, before.hash AS prev FROM audit_records r
    JOIN audit_seals s ON s.record = r.id JOIN audit_seals before ON before.seq = s.seq - 1 WHERE r.kind = %s
"""
_FIRST_STRAY = """
    SELECT min(id) AS id FROM audit_records r
    WHERE NOT EXISTS (SELECT FROM audit_seals WHERE record = r.id)
      AND NOT EXISTS (SELECT FROM audit_unsealed WHERE record = r.id)
"""


async def seal_waiting(connection: Connection, keyring: Keyring) -> None:
    """Seal every record that had committed when this began."""
    newest = (await only(connection, "SELECT max(record) AS id FROM audit_unsealed"))["id"]
    while newest is not None:
        async with connection.transaction():
            sealed = await _seal_batch(connection, keyring)
        if sealed is None or sealed >= newest:
            return


async def _seal_batch(connection: Connection, keyring: Keyring) -> int | None:
    last = await _lock_end(connection, keyring)
    rows = await every(connection, _TAKE_UNSEALED, (_MOST_SEALED,))
    if not rows:
        return None
    await _extend(connection, last, rows, keyring)
    return int(rows[-1]["id"])


async def append_signed(
    connection: Connection, keyring: Keyring, kind: str, detail: dict[str, Json], successor: Keyring | None = None
) -> int:
    """Record what only a holder of the key may say, and seal it at once. Gives its seq. Needs a transaction.

    A `successor` signs it too, and signs the chain from this record on.
    """
    await _lock_end(connection, keyring)
    await seal_waiting(connection, keyring)
    last = await head(connection, keyring.public_key)
    detail = {**detail, "signer": keyring.public_key} | ({"successor": successor.public_key} if successor else {})
    keys = [each.signing for each in (keyring, successor) if each]
    signed = chain.vouch(kind, detail, last.hash if last else chain.GENESIS, keys)
    row = await only(
        connection, "INSERT INTO audit_records (kind, detail) VALUES (%s, %s) RETURNING *", (kind, json.dumps(signed))
    )
    await connection.execute("DELETE FROM audit_unsealed WHERE record = %s", (row["id"],))
    return await _extend(connection, last, [row], successor or keyring)


async def _lock_end(connection: Connection, keyring: Keyring) -> Checkpoint | None:
    await connection.execute("SELECT pg_advisory_xact_lock(%s, %s)", (LOCKS, _SEALING_LOCK))
    last = await head(connection, keyring.public_key)
    # Whoever can write to the database can recompute hashes. Signing on top of their work would vouch for it.
    if last is not None and not last.signed_by(keyring.public_key):
        if await signer(connection) != keyring.public_key:
            raise WrongKey
        await audit.append(connection, audit.Record(chain.TAMPERED, detail={"after": last.seq}))
    return last


async def _extend(connection: Connection, last: Checkpoint | None, rows: list[Row], keyring: Keyring) -> int:
    seq, previous = (last.seq, last.hash) if last else (0, chain.GENESIS)
    seals: list[tuple[object, ...]] = []
    for row in rows:
        seq += 1
        previous = chain.seal(audit.as_json(row), seq, previous)
        seals.append((seq, row["id"], bytes.fromhex(previous), None, None))
    checkpoint = Checkpoint.sign(keyring.signing, seq, previous, audit.timestamp(datetime.now(UTC)))
    seals[-1] = (*seals[-1][:3], checkpoint.at, bytes.fromhex(checkpoint.signature))
    async with connection.cursor() as cursor, cursor.copy("COPY audit_seals FROM STDIN") as copy:
        for seal in seals:
            await copy.write_row(seal)
    return seq


async def signer(connection: Connection) -> str:
    """The public key in force, as the database has it."""
    return str((await deployment(connection))["public_key"])


async def head(connection: Connection, public_key: str) -> Checkpoint | None:
    """The checkpoint at the end of the chain, as stored: it has not been verified."""
    row = await one(connection, "SELECT * FROM audit_seals ORDER BY seq DESC LIMIT 1")
    if row is None:
        return None
    return Checkpoint(
        row["seq"], row["hash"].hex(), row["signed_at"] or "", public_key, (row["signature"] or b"").hex()
    )


async def lines(connection: Connection, public_key: str) -> AsyncIterator[dict[str, Json]]:
    """The export: each sealed record in order, then the checkpoint. Read a page at a time, in constant memory."""
    last = await head(connection, public_key)
    seq, previous = 0, chain.GENESIS
    while last is not None and seq < last.seq:
        rows: list[Row] = await every(connection, _PAGE, (seq, last.seq, _BATCH))
        if not rows:
            break
        for row in rows:
            seq, sealed = row["seq"], row["hash"].hex()
            if row["id"] is not None:
                yield {"seq": seq, **audit.as_json(row), "prev": previous, "hash": sealed}
            previous = sealed
    if last is not None and last.signature:
        yield last.to_json()


async def verify(
    connection: Connection,
    public_key: str,
    kept: Iterable[Checkpoint],
    *,
    progress: Callable[[int], Awaitable[None]] | None = None,
) -> int:
    """Check the chain in the database, and give the number of records. Raises `Broken`.

    `public_key` is any that has signed it. `progress` is told the seq reached, a page at a time.
    """
    verifier = Verifier(public_key, kept)
    async for line in lines(connection, await signer(connection)):
        verifier.take(line)
        if progress and verifier.seq % _BATCH == 0:
            await progress(verifier.seq)
    # Before `finish`, which may only find checkpoints to set aside.
    if (stray := (await only(connection, _FIRST_STRAY))["id"]) is not None:
        raise Broken(verifier.seq + 1, f"the row with id {stray} has no seal and is not waiting for one")
    verifier.finish()
    return verifier.seq


async def unaccounted(connection: Connection, keyring: Keyring, kept: Collection[Checkpoint]) -> set[Checkpoint]:
    """Those that the trail does not pass through, and that no signed restore explains. It does not read the chain."""
    if not (lost := set(kept) - await kept_files.borne_out(connection, kept)):
        return lost
    # A dump may hold records that were sealed only after it was made.
    await seal_waiting(connection, keyring)
    lost -= await kept_files.borne_out(connection, lost)
    for row in await every(connection, _RESTORES, (chain.RESTORED,)):
        restore = audit.as_json(row)["detail"]
        signed_by = chain.vouchers(chain.RESTORED, restore, row["prev"].hex())
        if {*keyring.inheritance.signers, keyring.public_key}.intersection(signed_by):
            lost = {each for each in lost if not chain.lost_by(restore, each)}
    return lost


async def kept_file(connection: Connection) -> Path:
    """Where this machine keeps checkpoints, outside the database, so that a cut tail shows."""
    return sentinel_home() / "checkpoints" / f"{(await deployment(connection))['id']}.jsonl"


async def kept_here(connection: Connection) -> list[Checkpoint]:
    return kept_files.read(await kept_file(connection))


async def deployment(connection: Connection) -> Row:
    if (row := await one(connection, "SELECT * FROM deployment")) is None:
        raise SentinelError("no server has used this database, so it has no trail yet")
    return row
