"""A gate and its doors for each configuration in use. A request stays with the one that it began with."""

import asyncio
import gc
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from starlette.types import ASGIApp

from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.scanning import Detector
from sentinel_gate.host.tasks import stop_all
from sentinel_gate.server.app import open_app
from sentinel_gate.server.assembly import Assembler, Runtime, connect_upstreams

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.05
# How long a replaced generation waits for its requests, beyond the longest that a tool may take.
_LINGER_SECONDS = 3600
# For calls that are still under way when the server may wait no longer.
_LAST_SECONDS = 1


@dataclass(eq=False)
class Generation:
    runtime: Runtime
    app: ASGIApp
    requests: int = 0
    retired: asyncio.Event = field(default_factory=asyncio.Event)

    def retire(self) -> None:
        # Else a request could wait for an approval, and then use it under rules that no longer hold.
        self.runtime.waiting.end()
        self.retired.set()

    async def idle(self) -> None:
        """Until it is retired, and its requests have ended, and the calls too whose callers have hung up."""
        await self.retired.wait()
        longest = max((tool.timeout_seconds for tool in self.runtime.config.settings.tools.values()), default=0)
        with suppress(TimeoutError):
            async with asyncio.timeout(longest + _LINGER_SECONDS):
                while self.requests:  # noqa: ASYNC110 (an event would cost every request something)
                    await asyncio.sleep(_LOOK_SECONDS)
                await self.runtime.gate.enforcement.close(longest + _LINGER_SECONDS)


class Generations:
    current: Generation

    def __init__(self, assembler: Assembler, inside: Callable[[ASGIApp], ASGIApp]) -> None:
        self._assembler = assembler
        self._inside = inside
        self._lives: set[asyncio.Task[None]] = set()
        self._out_of_time: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def replace(self, config: Configuration, detector: Detector | None, trigger: str) -> Runtime:
        """If this raises, the current one stays."""
        born: asyncio.Future[Runtime] = asyncio.get_running_loop().create_future()
        # A task of its own, since the MCP SDK must be entered and left in one.
        life = asyncio.create_task(self._live(config, detector, trigger, born))
        self._lives.add(life)
        life.add_done_callback(self._ended)
        try:
            return await asyncio.shield(born)
        except asyncio.CancelledError:
            if not born.done():
                life.cancel()
            raise

    async def close(self, seconds: float) -> None:
        if self._lives:
            if hasattr(self, "current"):
                self.current.retire()
            await asyncio.wait(self._lives, timeout=seconds)
        self.give_up()
        await asyncio.gather(*self._lives, return_exceptions=True)

    def give_up(self) -> None:
        """Wait no longer for what is under way."""
        if not self._out_of_time.done():
            self._out_of_time.set_result(None)

    def _ended(self, life: asyncio.Task[None]) -> None:
        self._lives.discard(life)
        if self._lives:
            # A gate is full of cycles, and so old that it, and perhaps a model, would lie about for hours.
            asyncio.get_running_loop().call_soon(gc.collect)

    async def _live(
        self, config: Configuration, detector: Detector | None, trigger: str, born: asyncio.Future[Runtime]
    ) -> None:
        try:
            async with (
                self._assembler.open(config, detector, _LAST_SECONDS) as runtime,
                open_app(runtime, inside=self._inside) as app,
            ):
                try:
                    await self._assembler.put_in_force(runtime, trigger)
                except Exception as error:
                    # Handed over here: on its way out through the SDK it would become one of a group.
                    born.set_exception(error)
                    return
                await self._serve(Generation(runtime, app), born)
        except Exception as error:
            if born.done():
                log.exception("a replaced configuration's gate did not close cleanly")
            else:
                born.set_exception(error)

    async def _serve(self, generation: Generation, born: asyncio.Future[Runtime]) -> None:
        tasks = [asyncio.create_task(generation.idle())]
        if hasattr(self, "current"):
            self.current.retire()
            # Not waited for: a slow upstream must not keep a stricter rule from taking effect.
            tasks.append(asyncio.create_task(connect_upstreams(generation.runtime.gate)))
        self.current = generation
        born.set_result(generation.runtime)
        try:
            await asyncio.wait((tasks[0], self._out_of_time), return_when=asyncio.FIRST_COMPLETED)
        finally:
            await stop_all(tasks)
