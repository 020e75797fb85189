"""Runs one process of a server until it is told to stop."""

import asyncio
import logging
import socket
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from copy import copy
from dataclasses import dataclass

import uvicorn

from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.scanning import Detector
from sentinel_gate.errors import SentinelError
from sentinel_gate.server.assembly import Assembler, Runtime, connect_upstreams
from sentinel_gate.server.generations import Generations
from sentinel_gate.server.middleware import Middleware
from sentinel_gate.server.monitor import Monitor, http_url
from sentinel_gate.server.options import Options
from sentinel_gate.server.pressure import Pressure
from sentinel_gate.server.process import OnReload, open_process
from sentinel_gate.server.services import Services
from sentinel_gate.server.signals import Signals
from sentinel_gate.server.status_routes import with_status_routes
from sentinel_gate.server.wire import Protocol
from sentinel_gate.store.database import Location

log = logging.getLogger(__name__)

_KEEP_ALIVE_SECONDS = 75


@dataclass(frozen=True)
class Running:
    url: str
    monitor: Monitor
    _generations: Generations

    @property
    def runtime(self) -> Runtime:
        return self._generations.current.runtime


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # uvicorn's own handler raises the signal again on its way out, before the embedded database has been stopped.
        yield


def listen(host: str, port: int) -> socket.socket:
    """Bound, but refusing connections until the server is ready."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise SentinelError(f"cannot listen on {host}:{port}: {error.strerror}; choose another --port") from None
    return listener


def load_detector(config: Configuration) -> Detector | None:
    """A missing or broken model stops start-up, or the reload."""
    detection = config.settings.detection
    if not detection.enabled:
        return None
    from sentinel_gate import detect

    folder = config.folder / (detection.model or "")
    return detect.Detector.load(
        str(folder) if detection.model and folder.is_dir() else detection.model, detection.threshold
    )


@asynccontextmanager
async def running(
    config: Configuration,
    location: Location,
    listener: socket.socket,
    *,
    detector: Detector | None = None,
    worker: bool = True,
    log_level: int = logging.INFO,
) -> AsyncIterator[Running]:
    """A server inside another program. `detector` takes the place of the configured one."""
    options = Options(jobs=worker, log_level=log_level)
    async with serving(config, location, listener, options, Signals(), detector=detector) as server:
        yield server


@asynccontextmanager
async def serving(
    config: Configuration,
    location: Location,
    listener: socket.socket,
    options: Options,
    signals: Signals,
    *,
    detector: Detector | None = None,
    on_reload: OnReload = lambda _: None,
    also_on: Sequence[socket.socket] = (),
) -> AsyncIterator[Running]:
    url, pressure = http_url(*listener.getsockname()[:2]), Pressure()
    async with open_process(config, location, options, "sentinel", url) as process, AsyncExitStack() as stack:
        for warning in config.warnings:
            log.warning("%s", warning)
        process.monitor.samplers.append(pressure.sample)
        generations = Generations(
            Assembler(process.services, stack),
            lambda doors: pressure.around(with_status_routes(doors, process.monitor, process.status)),
        )
        stack.push_async_callback(generations.close, 0)
        await connect_upstreams((await generations.replace(config, detector or load_detector(config), "start")).gate)

        async def apply(config: Configuration, trigger: str) -> Services:
            detector = await _detector_for(config, generations.current.runtime)
            return await generations.replace(config, detector, trigger)

        middleware = Middleware(generations, pressure, process.telemetry)
        async with (
            _listening(middleware, generations, [listener, *also_on], options, signals.hurry),
            process.following(generations.current.runtime, apply, signals.reload, on_reload),
        ):
            try:
                yield Running(url, process.monitor, generations)
            finally:
                middleware.stopping = True


async def _detector_for(config: Configuration, in_force: Runtime) -> Detector | None:
    old, new = in_force.config.settings.detection, config.settings.detection
    if (old.enabled, old.model, old.threshold) == (new.enabled, new.model, new.threshold):
        return in_force.detector
    if (old.enabled, old.model) == (new.enabled, new.model) and new.threshold:
        from sentinel_gate import detect

        # Not loaded again: the process would keep the memory of both.
        if isinstance(tuned := copy(in_force.detector), detect.Detector):
            tuned.threshold = new.threshold
            return tuned
    return await asyncio.to_thread(load_detector, config)


@asynccontextmanager
async def _listening(
    middleware: Middleware,
    generations: Generations,
    listeners: list[socket.socket],
    options: Options,
    hurry: asyncio.Event,
) -> AsyncIterator[None]:
    settings = uvicorn.Config(
        middleware,
        interface="asgi3",
        lifespan="off",
        http=Protocol,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_lame_duck=options.notice_seconds,
        timeout_graceful_shutdown=options.drain_seconds,
    )
    server = _Server(settings)
    served = asyncio.create_task(server.serve(listeners))

    async def cut_short() -> None:
        await hurry.wait()
        server.force_exit = True
        generations.give_up()
        for connection in list(server.server_state.connections):
            connection.transport.abort()

    try:
        while not server.started and not served.done():  # noqa: ASYNC110 (uvicorn offers no event)
            await asyncio.sleep(0.01)
        if served.done():
            served.result()
        yield
    finally:
        log.info("stopping: requests under way have %d s to end", options.notice_seconds + options.drain_seconds)
        hurrying = asyncio.create_task(cut_short())
        server.should_exit = True
        # Not sooner: a long poll that ended during the notice would come straight back.
        await asyncio.wait((served,), timeout=options.notice_seconds)
        deadline = time.monotonic() + options.drain_seconds
        generations.current.runtime.waiting.end()
        await served
        await generations.close(deadline - time.monotonic())
        hurrying.cancel()
