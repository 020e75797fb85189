"""Starts `sentinel serve` or `sentinel worker`. The doors are slow to import, so a faulty file is told of first."""

import gc
import resource
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sentinel_gate.config.load import Configuration
from sentinel_gate.server.options import Options
from sentinel_gate.server.signals import Signals

_MOST_OPEN_FILES = 65_536


def serve(load: Callable[[], Configuration], host: str, port: int, processes: int, options: Options) -> None:
    signals, config = _prepare(), load()
    from sentinel_gate.server.entry_points import serve_alone
    from sentinel_gate.server.serve import listen
    from sentinel_gate.server.supervisor import Supervisor

    # What is imported lives for good. Out of the collector's sight, it costs no pauses, and stays shared after a fork.
    gc.freeze()
    # While a thread scans a long text, the event loop waits this long for the interpreter after each read or write.
    sys.setswitchinterval(0.0005)
    with listen(host, port) as listener:
        if processes == 1:
            return serve_alone(config, listener, options, signals)
        with tempfile.TemporaryDirectory(prefix="sentinel-serve-") as folder:
            return Supervisor(config, listener, replace(options, folder=Path(folder)), signals, processes).run()


def work(load: Callable[[], Configuration], options: Options) -> None:
    signals, config = _prepare(), load()
    import asyncio

    from sentinel_gate.server import process
    from sentinel_gate.store.database import locate

    with locate() as location:
        asyncio.run(process.work(config, location, options, signals))


def _prepare() -> Signals:
    signals = Signals()
    signals.catch_early()
    # At the usual 1,024, connections would run out before `limits.max_in_flight` could refuse anything.
    with suppress(OSError, ValueError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = _MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
    return signals
