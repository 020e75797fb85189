"""Hands freed memory back to the system.

By itself glibc returns only the top of its heap. The holes below it, left by texts and buffers of every size, stay
resident, and a server would seem to grow although it holds no more than before.
"""

import asyncio
import ctypes

_EVERY_SECONDS = 10


async def keep_trimmed(every_seconds: float = _EVERY_SECONDS) -> None:
    """Until it is cancelled. Other C libraries have no such call."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    while trim:
        await asyncio.sleep(every_seconds)
        await asyncio.to_thread(trim, ctypes.c_size_t(0))
