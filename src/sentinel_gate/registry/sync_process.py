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

from sentinel_gate.config.load import Configuration
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.registry.examiner import OnProgress
from sentinel_gate.registry.sync import note_failure
from sentinel_gate.store.database import Connection
from sentinel_gate.store.registry import advisories, jobs
from sentinel_gate.store.registry.jobs import Job, Queue, Task
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.supply.network import is_offline

log = logging.getLogger(__name__)

_PROGRAM = "sentinel_gate.server.advisory_sync"


def configured_folder(config: Configuration) -> Path | None:
    folder = config.settings.registry.advisories
    return config.folder / folder if folder else None


async def queue_due(registry: RegistryContext) -> None:
    """Only for ecosystems that a published agent uses, so an empty registry downloads nothing."""
    if interval := _interval(registry.config):
        async with registry.database.transaction() as connection:
            due = await advisories.claim_due(connection, interval)
            await queue_syncs(connection, due)


async def queue_syncs(connection: Connection, ecosystems: Iterable[str]) -> None:
    syncs = [Job(Queue.OUTBOUND, Task.SYNC, {"ecosystem": each}, lock=f"sync {each}") for each in ecosystems]
    await jobs.defer(connection, syncs)


async def first_sync(registry: RegistryContext, ecosystems: Sequence[str], progress: OnProgress) -> None:
    """For a run that needs advisories which the deployment has never had, unless they were tried for just now."""
    if not (interval := _interval(registry.config)):
        return
    async with registry.database.connection() as connection:
        due = await advisories.claim_due(connection, interval, ecosystems)
    for ecosystem in due:
        await progress(f"getting the {ecosystem} advisories")
        await run_sync(registry, ecosystem)


async def run_sync(registry: RegistryContext, ecosystem: str) -> None:
    folder, niceness = configured_folder(registry.config), registry.config.settings.registry.verification.niceness
    access = {"SENTINEL_DATABASE_URL": registry.database.location.url, "SENTINEL_SECRET_KEY": registry.keyring.secret}
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", _PROGRAM, ecosystem, str(folder or ""), str(niceness)),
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
        await note_failure(registry, ecosystem, f"the sync ended with status {status}; try: sentinel advisories sync")
    async with registry.database.connection() as connection:
        source = (await advisories.sources(connection))[ecosystem]
    if source.problem:
        last = source.synced_at.isoformat(timespec="minutes") if source.synced_at else "never"
        log.warning("the %s advisories (last synced: %s): %s", ecosystem, last, source.problem)


def _interval(config: Configuration) -> timedelta | None:
    if is_offline(Options()) and not configured_folder(config):
        return None
    return timedelta(minutes=config.settings.registry.sync_minutes) or None
