"""What a server and a worker have in common: a log, metrics and traces, the registry's jobs, and reloads."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from sentinel_gate.config.load import Configuration
from sentinel_gate.host.tasks import stop_all
from sentinel_gate.server.heap import keep_trimmed
from sentinel_gate.server.jobs import Jobs
from sentinel_gate.server.loaded import record_loaded
from sentinel_gate.server.logs import announce, log_to_stderr
from sentinel_gate.server.monitor import Monitor, open_monitor
from sentinel_gate.server.options import Options
from sentinel_gate.server.reloading import Apply, Reloader
from sentinel_gate.server.services import Services, open_services
from sentinel_gate.server.signals import Signals
from sentinel_gate.server.status import Status
from sentinel_gate.server.telemetry import Telemetry
from sentinel_gate.store.database import Location

log = logging.getLogger(__name__)

# A reload that is cut short may be stopping the worker.
_RELOADING_SECONDS = 20

# Given the configuration that a reload has put in force, or why it was refused.
OnReload = Callable[[Configuration | str], None]


@dataclass(frozen=True)
class Process:
    services: Services
    options: Options
    telemetry: Telemetry
    monitor: Monitor
    status: Status

    @asynccontextmanager
    async def following(
        self, services: Services, apply: Apply, asked: asyncio.Event, on_reload: OnReload = lambda _: None
    ) -> AsyncIterator[None]:
        """Runs jobs under `services`, and then under each newer configuration that `apply` has put in force."""
        jobs = Jobs(wanted=self.options.jobs)

        async def applied(config: Configuration, trigger: str) -> Services:
            services = await apply(config, trigger)
            self.telemetry.config = config
            on_reload(config)
            try:
                await jobs.follow(services)
            except Exception:
                # Not a refusal: the new configuration is in force by now.
                log.exception("the registry's jobs did not start again, and wait for the next reload")
            return services

        await jobs.follow(services)
        reloader = Reloader(services, self.status, applied, on_reload, asked, watch=self.options.watch)
        if self.options.refusal:
            self.status.refused(self.options.refusal)
        reloading = asyncio.create_task(reloader.run())
        try:
            yield
        finally:
            await stop_all([reloading], _RELOADING_SECONDS)
            await jobs.close()


@asynccontextmanager
async def open_process(
    config: Configuration, location: Location, options: Options, service: str, url: str = ""
) -> AsyncIterator[Process]:
    formatter = log_to_stderr(options, config.secrets)
    telemetry = Telemetry(config, service)
    trimming = asyncio.create_task(keep_trimmed())
    try:
        async with open_services(config, location, url, telemetry) as services:
            formatter.redactor = services.redactor
            async with open_monitor(services.database, options) as monitor:
                status = Status(options.folder)
                monitor.samplers.append(status.publish)
                yield Process(services, options, telemetry, monitor, status)
    finally:
        await stop_all([trimming])
        if telemetry.tracer:
            await asyncio.to_thread(telemetry.tracer.close)


async def work(config: Configuration, location: Location, options: Options, signals: Signals) -> None:
    """`sentinel worker`, until it is told to stop."""
    signals.attach()
    async with open_process(config, location, options, "sentinel-worker") as process:

        async def apply(config: Configuration, trigger: str) -> Services:
            services = process.services.reconfigured(config)
            await record_loaded(services, trigger, by="worker")
            return services

        async with process.following(await apply(config, "start"), apply, signals.reload):
            announce(options, "The Sentinel worker is running.")
            await signals.stop.wait()
