import asyncio
import ctypes
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from sentinel_gate.server.heap import keep_trimmed

BLOCK = 65_536
BLOCKS = 100


def count_wiped_blocks():
    """Frees every other block. A page that the system took back reads as zeros."""
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    blocks = sorted(ctypes.memset(libc.malloc(BLOCK), 1, BLOCK) for _ in range(2 * BLOCKS + 1))
    kept, freed = blocks[::2], blocks[1::2]
    for block in freed:
        libc.free(ctypes.c_void_p(block))

    def wiped(blocks):
        return sum(ctypes.string_at(block + BLOCK // 2, 1) == b"\0" for block in blocks)

    async def trim():
        trimming = asyncio.create_task(keep_trimmed(0))
        async with asyncio.timeout(60):
            while wiped(freed) < BLOCKS // 2:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        trimming.cancel()

    before = wiped(freed)
    asyncio.run(trim())
    return before, wiped(freed), wiped(kept)


@pytest.mark.skipif(not hasattr(ctypes.CDLL(None), "malloc_trim"), reason="needs glibc")
def test_holes_in_the_heap_go_back_to_the_system_and_what_is_in_use_stays():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        before, after, kept = fresh.submit(count_wiped_blocks).result()

    assert before < BLOCKS // 2 <= after
    assert kept == 0
