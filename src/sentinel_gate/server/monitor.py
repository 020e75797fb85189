"""Keeps a process's gauges up to date, and answers scrapes."""

import asyncio
import mmap
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from prometheus_client import CollectorRegistry, Metric, generate_latest, start_http_server
from prometheus_client.registry import Collector

from sentinel_gate.errors import SentinelError
from sentinel_gate.refusals import Unavailable
from sentinel_gate.server import metrics
from sentinel_gate.server.logs import announce
from sentinel_gate.server.multiprocess import SharedMetrics
from sentinel_gate.server.options import Options
from sentinel_gate.store import watch
from sentinel_gate.store.database import Database

_TICK_SECONDS = 0.5
# The longest stall is kept for this many ticks, so that the next scrape still sees it.
_LAG_TICKS = 60
_DATABASE_SECONDS = 3


class Monitor(Collector):
    def __init__(self, database: Database, folder: Path | None) -> None:
        # Called on every tick.
        self.samplers: list[Callable[[], None]] = [_sample_memory]
        self.registry = CollectorRegistry()
        self.registry.register(self)
        self._database = database
        self._shared = SharedMetrics(folder) if folder else None
        self._loop = asyncio.get_running_loop()

    async def text(self) -> bytes:
        return await asyncio.to_thread(generate_latest, self.registry)

    def collect(self) -> Iterator[Metric]:
        """Runs in a thread of its own, so that a scrape gets an answer even when the event loop is stuck."""
        asked = asyncio.run_coroutine_threadsafe(self._sample_and_read_backlog(), self._loop)
        try:
            backlog = asked.result(_DATABASE_SECONDS)
        except (TimeoutError, Unavailable):
            asked.cancel()
            backlog = None
        yield from self._shared.totals() if self._shared else metrics.REGISTRY.collect()
        yield from metrics.of_deployment(backlog)

    async def tick(self) -> None:
        lags: deque[float] = deque(maxlen=_LAG_TICKS)
        while True:
            self.sample()
            due = time.monotonic() + _TICK_SECONDS
            await asyncio.sleep(_TICK_SECONDS)
            lags.append(max(time.monotonic() - due, 0))
            metrics.loop_lag.set(max(lags))

    def sample(self) -> None:
        for sampler in self.samplers:
            sampler()
        if self._shared:
            self._shared.publish()

    async def _sample_and_read_backlog(self) -> watch.Backlog:
        self.sample()
        async with self._database.connection() as connection:
            return await watch.backlog(connection)


def _sample_memory() -> None:
    with suppress(OSError):  # Only Linux has it.
        metrics.memory.set(int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE)


@asynccontextmanager
async def open_monitor(database: Database, options: Options) -> AsyncIterator[Monitor]:
    monitor = Monitor(database, options.folder)
    metrics.processes.set(1)
    async with AsyncExitStack() as stack:
        if options.metrics_address:
            host, port = options.metrics_address
            try:
                server, _ = start_http_server(port, host, monitor.registry)
            except OSError as error:
                raise SentinelError(
                    f"cannot listen on {host}:{port}: {error.strerror}; choose another --metrics-port"
                ) from None
            stack.callback(server.server_close)
            stack.push_async_callback(asyncio.to_thread, server.shutdown)
            announce(options, f"Metrics are at {http_url(host, server.server_port)}/metrics")
        stack.callback(monitor.sample)
        stack.callback(asyncio.create_task(monitor.tick()).cancel)
        yield monitor


def http_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
