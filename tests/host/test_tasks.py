import asyncio
from contextlib import suppress

from sentinel_gate.host.tasks import stop_all


def test_a_task_that_drops_a_cancellation_or_fails_on_its_way_out_is_stopped():
    async def deaf():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    async def clumsy():
        try:
            await asyncio.Event().wait()
        finally:
            raise OSError

    async def main():
        tasks = [asyncio.create_task(work()) for work in (deaf, clumsy)]
        await asyncio.sleep(0)
        await asyncio.wait_for(stop_all(tasks, 0.01), 60)
        return tasks[0].cancelled(), type(tasks[1].exception())

    assert asyncio.run(main()) == (True, OSError)
