"""Where a process of `sentinel serve` starts: alone, or as a supervisor's child."""

import os
import shutil
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import uvloop

from sentinel_gate.config.load import Configuration, load_kept
from sentinel_gate.errors import SentinelError
from sentinel_gate.server import metrics
from sentinel_gate.server.logs import announce
from sentinel_gate.server.options import Options
from sentinel_gate.server.serve import serving
from sentinel_gate.server.signals import CAUGHT, Signals
from sentinel_gate.server.status import status_file, status_files
from sentinel_gate.store.database import Location, locate

_LOOK_SECONDS = 0.2


# What a process tells its supervisor.
@dataclass(frozen=True)
class Alive:
    """It is ready, and its event loop is not blocked."""


@dataclass(frozen=True)
class Reloaded:
    sources: Mapping[Path, bytes]


@dataclass(frozen=True)
class Refused:
    cause: str


@dataclass(frozen=True)
class Failed:
    cause: str


Report = Alive | Reloaded | Refused | Failed


def announce_serving(options: Options, url: str) -> None:
    announce(options, f"Sentinel is serving on {url}")


def serve_alone(config: Configuration, listener: socket.socket, options: Options, signals: Signals) -> None:
    async def run(location: Location) -> None:
        signals.attach()
        async with serving(config, location, listener, options, signals) as server:
            announce_serving(options, server.url)
            await signals.stop.wait()

    with locate() as location:
        uvloop.run(run(location))


def serve_supervised(
    file: Path, sources: Mapping[Path, bytes], listener: socket.socket, options: Options, pipe: Connection, parent: int
) -> None:
    """The whole life of a supervisor's child."""
    # A fork inherits the supervisor's count, which would then be added twice.
    metrics.replacements.clear()
    signals = Signals(supervised=True)
    signals.catch(*CAUGHT)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, CAUGHT)
    threading.Thread(target=_follow, args=(parent, options), daemon=True).start()

    def tell(report: Report) -> None:
        if os.getppid() == parent:
            with suppress(OSError):
                pipe.send(report)

    try:
        # Each holds the embedded database itself, so the last stops it even if the supervisor was killed.
        with locate() as location:
            uvloop.run(_serve(load_kept(file, sources), location, listener, options, signals, tell))
    except SentinelError as error:
        tell(Failed(str(error)))
        sys.exit(2)
    finally:
        if options.folder:
            status_file(options.folder, os.getpid()).unlink(missing_ok=True)
            if os.getppid() != parent and not status_files(options.folder):
                shutil.rmtree(options.folder, ignore_errors=True)


async def _serve(
    config: Configuration,
    location: Location,
    listener: socket.socket,
    options: Options,
    signals: Signals,
    tell: Callable[[Report], None],
) -> None:
    def on_reload(outcome: Configuration | str) -> None:
        tell(Refused(outcome) if isinstance(outcome, str) else Reloaded(outcome.sources))

    signals.attach()
    async with serving(config, location, listener, options, signals, on_reload=on_reload) as server:
        tell(Alive())
        server.monitor.samplers.append(lambda: tell(Alive()))
        await signals.stop.wait()


def _follow(parent: int, options: Options) -> None:
    """Stops this process when its supervisor is gone. A thread, so that it works even if the event loop is stuck."""
    while os.getppid() == parent:
        time.sleep(_LOOK_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(options.seconds_to_stop)
    os.kill(os.getpid(), signal.SIGKILL)
