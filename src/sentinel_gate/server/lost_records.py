"""Notices, as a server starts, a database that went back in time without `sentinel restore`."""

import asyncio
import logging
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from sentinel_gate.audit import checkpoints as kept
from sentinel_gate.audit import seals
from sentinel_gate.store import approvals, grants
from sentinel_gate.store.database import Connection
from sentinel_gate.store.keyring import Keyring

log = logging.getLogger(__name__)

_CAUSE = "lost_records"


async def end_what_may_be_spent(connection: Connection, keyring: Keyring, checkpoints: Path) -> None:
    """Only what is older than the lost records is ended, so every server can do this at every start."""
    try:
        newest = await asyncio.to_thread(kept.newest, checkpoints)
    except OSError as error:
        log.warning("cannot read %s (%s), so a restored database would go unnoticed", checkpoints, error.strerror)
        return
    if not (lost := await seals.unaccounted(connection, keyring, newest)):
        return
    last, ended = max(lost, key=lambda each: each.at), (0, 0)
    # A damaged time is no reason not to start.
    with suppress(ValueError):
        before = datetime.fromisoformat(last.at)
        ended = await approvals.end_open(connection, _CAUSE, before), await grants.end_open(connection, _CAUSE, before)
    log.error(
        "the audit trail lacks record %d, of which this machine kept a checkpoint at %s: the database was restored, or "
        "its trail was cut. Ended now, as they may have been used since: approvals %d, grants %d. Revoked keys and "
        "what conversations have read may be forgotten too. After a restore, stop every server and worker, and run: "
        "sentinel restore --in-place. Otherwise, run: sentinel audit verify",
        last.seq,
        last.at,
        *ended,
    )
