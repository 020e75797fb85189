"""A worker's syncs of the advisories. Each is a process of its own, as one can read 200,000 records."""

import asyncio
import logging
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from subprocess import DEVNULL

from sentinel_gate.config.load import Configuration, load
from sentinel_gate.enforce.parts import Parts, open_parts
from sentinel_gate.registry.examiner import OnProgress
from sentinel_gate.registry.sync import note_failure, sync
from sentinel_gate.store.database import Connection, Location
from sentinel_gate.store.registry import advisories, jobs
from sentinel_gate.store.registry.jobs import Job, Queue, Task
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.supply.graph import Ecosystem
from sentinel_gate.verify.supply.network import is_offline

log = logging.getLogger(__name__)


def configured_folder(config: Configuration) -> Path | None:
    folder = config.settings.registry.advisories
    return config.folder / folder if folder else None


async def queue_due(parts: Parts) -> None:
    """Only for ecosystems that a published agent uses, so an empty registry downloads nothing."""
    if interval := _interval(parts.config):
        async with parts.database.transaction() as connection:
            due = await advisories.claim_due(connection, interval)
            await queue_syncs(connection, due)


async def queue_syncs(connection: Connection, ecosystems: Iterable[str]) -> None:
    syncs = [Job(Queue.OUTBOUND, Task.SYNC, {"ecosystem": each}, lock=f"sync {each}") for each in ecosystems]
    await jobs.defer(connection, syncs)


async def first_sync(parts: Parts, ecosystems: Sequence[str], progress: OnProgress) -> None:
    """For a run that needs advisories which the deployment has never had, unless they were tried for just now."""
    if not (interval := _interval(parts.config)):
        return
    async with parts.database.connection() as connection:
        due = await advisories.claim_due(connection, interval, ecosystems)
    for ecosystem in due:
        await progress(f"getting the {ecosystem} advisories")
        await run_sync(parts, ecosystem)


async def run_sync(parts: Parts, ecosystem: str) -> None:
    folder, niceness = configured_folder(parts.config), parts.config.settings.registry.verification.niceness
    access = {"SENTINEL_DATABASE_URL": parts.database.location.url, "SENTINEL_SECRET_KEY": parts.keyring.secret}
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__, ecosystem, str(folder or ""), str(niceness)),
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        env=os.environ | access,
        start_new_session=True,
    )
    try:
        status = await process.wait()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if status:
        await note_failure(parts, ecosystem, f"the sync ended with status {status}; try: sentinel advisories sync")
    async with parts.database.connection() as connection:
        source = (await advisories.sources(connection))[ecosystem]
    if source.problem:
        last = source.synced_at.isoformat(timespec="minutes") if source.synced_at else "never"
        log.warning("the %s advisories (last synced: %s): %s", ecosystem, last, source.problem)


def _interval(config: Configuration) -> timedelta | None:
    if is_offline(Options()) and not configured_folder(config):
        return None
    return timedelta(minutes=config.settings.registry.sync_minutes) or None


async def _main(ecosystem: str, folder: str, niceness: str) -> None:
    os.nice(int(niceness))
    async with open_parts(load(Path(os.devnull)), Location(os.environ["SENTINEL_DATABASE_URL"])) as parts:
        await sync(parts, Ecosystem(ecosystem), Path(folder) if folder else None)


if __name__ == "__main__":
    asyncio.run(_main(*sys.argv[1:]))
