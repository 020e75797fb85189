"""The process in which a worker syncs one ecosystem's advisories: see `registry/sync_process.py`."""

import asyncio
import os
import sys
from pathlib import Path

from sentinel_gate.config.load import load
from sentinel_gate.registry.sync import sync
from sentinel_gate.server.services import open_services
from sentinel_gate.store.database import Location
from sentinel_gate.verify.supply.graph import Ecosystem


async def _main(ecosystem: str, folder: str, niceness: str) -> None:
    os.nice(int(niceness))
    async with open_services(load(Path(os.devnull)), Location(os.environ["SENTINEL_DATABASE_URL"])) as services:
        await sync(services.registry, Ecosystem(ecosystem), Path(folder) if folder else None)


if __name__ == "__main__":
    asyncio.run(_main(*sys.argv[1:]))
