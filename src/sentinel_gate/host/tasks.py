"""Keeps heavy work off the event loop, and ends background tasks."""

import asyncio
from collections.abc import Callable, Collection
from typing import Any, TypeVar

T = TypeVar("T")

# Work on more bytes than this leaves the event loop, so that one large request does not stall the others.
LARGE = 32_000


async def compute(size: int, work: Callable[[], T]) -> T:
    """Runs `work`, which handles `size` bytes: in a thread if that is large, and otherwise at once."""
    return await asyncio.to_thread(work) if size > LARGE else work()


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
