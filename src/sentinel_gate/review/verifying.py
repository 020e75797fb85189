"""Verifies the audit trail in a process of its own: a million records take minutes, and calls must not wait."""

import asyncio
import os
import sys
from contextlib import suppress
from subprocess import DEVNULL

from sentinel_gate.audit import seals, verifications
from sentinel_gate.audit.chain import Broken
from sentinel_gate.audit.log import AuditLog
from sentinel_gate.audit.verifications import Verification
from sentinel_gate.errors import SentinelError
from sentinel_gate.refusals import Unavailable
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Connection, Database, connect
from sentinel_gate.store.keyring import Keyring

_NICENESS = 10
_REPORT_SECONDS = 0.5
# Not the gate's to keep: a verification goes on when the configuration is reloaded.
_under_way: set[asyncio.Task[None]] = set()


async def start(database: Database, keyring: Keyring, audit: AuditLog, person: str) -> Verification:
    """The one that this starts, or the one that is under way on any server."""
    async with database.connection() as connection:
        await seals.seal_waiting(connection, keyring)
        if begun := await verifications.begin(connection, person):
            task = asyncio.create_task(_supervise(database, keyring.public_key, begun.id))
            _under_way.add(task)
            task.add_done_callback(_under_way.discard)
            await audit.record(connection, Record("audit.verification_started", person, detail={"id": begun.id}))
        found = begun or await verifications.latest(connection)
    assert found is not None
    return found


async def _supervise(database: Database, public_key: str, id: str) -> None:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__, id, public_key),
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        env=os.environ | {"SENTINEL_DATABASE_URL": database.location.url},
        start_new_session=True,
    )
    try:
        status = await process.wait()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if status:
        cause = f"its process ended with status {status}; try: sentinel audit verify"
        with suppress(Unavailable):
            async with database.connection() as connection:
                await verifications.end(connection, id, "failed", cause=cause)


async def _verify(url: str, id: str, public_key: str) -> None:
    checked = 0

    async def reached(seq: int) -> None:
        nonlocal checked
        checked = seq

    async def read(connection: Connection) -> int:
        return await seals.verify(connection, public_key, await seals.kept_here(connection), progress=reached)

    async with await connect(url) as reader, await connect(url) as reporter:
        reading = asyncio.create_task(read(reader))
        while not (await asyncio.wait([reading], timeout=_REPORT_SECONDS))[0]:
            await verifications.note_progress(reporter, id, checked)
        try:
            await verifications.note_progress(reporter, id, reading.result())
        except Broken as broken:
            await verifications.note_progress(reporter, id, max(broken.seq - 1, 0))
            await verifications.end(reporter, id, "broken", broken.seq, str(broken))
        except SentinelError as error:
            await verifications.end(reporter, id, "failed", cause=str(error))
        else:
            await verifications.end(reporter, id, "intact")


if __name__ == "__main__":
    os.nice(_NICENESS)
    asyncio.run(_verify(os.environ["SENTINEL_DATABASE_URL"], *sys.argv[1:]))
