"""Ends background tasks."""

import asyncio
from collections.abc import Collection
from typing import Any


async def stop_all(tasks: Collection[asyncio.Future[Any]], again_seconds: float = 3) -> None:
    """Cancels until they have ended, whatever they raise. Each gets `again_seconds` to tidy up.

    Once is not enough: in Python 3.11 `wait_for`, which the database pool uses, drops a cancellation that comes just as
    its wait ends.
    """
    while running := [task for task in tasks if not task.done()]:
        for task in running:
            task.cancel()
        await asyncio.wait(running, timeout=again_seconds)
    await asyncio.gather(*tasks, return_exceptions=True)
