"""Keeps several processes serving on one port. It serves nothing itself, and holds no connection to the database."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from sentinel_gate.config.load import Configuration
from sentinel_gate.errors import SentinelError
from sentinel_gate.server import metrics
from sentinel_gate.server.entry_points import Failed, Refused, Reloaded, announce_serving, serve_supervised
from sentinel_gate.server.logs import log_to_stderr
from sentinel_gate.server.monitor import http_url
from sentinel_gate.server.multiprocess import SharedMetrics
from sentinel_gate.server.options import SILENT_SECONDS, Options
from sentinel_gate.server.signals import CAUGHT, Signals
from sentinel_gate.server.status import status_file
from sentinel_gate.store.database import locate

log = logging.getLogger(__name__)

# Forked, a process starts at once and shares the memory of what is imported. macOS's libraries do not allow that.
_CONTEXT = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")
_LOOK_SECONDS = 0.1
_LONGEST_PAUSE = 30


@dataclass
class _Child:
    process: BaseProcess
    pipe: Connection
    pid: int
    ready: bool = False
    silent: float = 0
    failure: str = ""
    # It was asked to reload, and has neither done so nor refused.
    behind: bool = False

    def signal(self, number: signal.Signals) -> None:
        # Until it has been waited for, its id cannot pass to another process.
        if self.process.exitcode is None:
            os.kill(self.pid, number)


@dataclass
class _Slot:
    options: Options
    child: _Child | None = None
    start_at: float = 0
    pause: float = 0
    behind: bool = False


class Supervisor:
    def __init__(
        self, config: Configuration, listener: socket.socket, options: Options, signals: Signals, count: int
    ) -> None:
        assert options.folder is not None
        self._folder = options.folder
        self._metrics = SharedMetrics(options.folder)
        self._file = config.file
        # The latest that a process put in force. A replacement starts on it, whatever the files now hold.
        self._sources = config.sources
        self._refusal = ""
        self._listener = listener
        self._options = options
        self._signals = signals
        # The first alone runs the registry's jobs, and serves the metrics' own port.
        others = replace(options, jobs=False, metrics_address=None)
        self._slots = [_Slot(others if number else options) for number in range(count)]
        self._announced = False
        self._killed = False
        log_to_stderr(options, config.secrets)
        for cause in ("ended", "stuck"):
            metrics.replacements.labels(cause)

    def run(self) -> None:
        self._signals.catch(*CAUGHT)
        try:
            while not self._signals.stop.is_set():
                self._keep_running()
        finally:
            self._stop()

    @property
    def _children(self) -> list[_Child]:
        return [slot.child for slot in self._slots if slot.child]

    def _keep_running(self) -> None:
        self._metrics.publish()
        for slot in self._slots:
            if slot.child is None and time.monotonic() >= slot.start_at:
                slot.child = self._start(replace(slot.options, refusal=self._refusal))
                # With no watch on the files, it would never learn of the reload that its slot has missed.
                if slot.behind and not self._options.watch:
                    self._signals.reload.set()
        self._listen()
        if self._signals.reload.is_set():
            self._signals.reload.clear()
            for slot in self._slots:
                slot.behind = True
            for child in self._children:
                child.behind = True
                child.signal(signal.SIGHUP)
        for slot in self._slots:
            if slot.child and (slot.child.silent > SILENT_SECONDS or not slot.child.process.is_alive()):
                self._retire(slot, slot.child)
        if not self._announced and all(slot.child and slot.child.ready for slot in self._slots):
            self._announced = True
            announce_serving(self._options, http_url(*self._listener.getsockname()[:2]))

    def _start(self, options: Options) -> _Child:
        ours, theirs = _CONTEXT.Pipe(duplex=False)
        arguments = (self._file, self._sources, self._listener, options, theirs, os.getpid())
        process = _CONTEXT.Process(target=serve_supervised, args=arguments)
        # Held back until the child has handlers of its own, so that none is lost.
        signal.pthread_sigmask(signal.SIG_BLOCK, CAUGHT)
        try:
            process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, CAUGHT)
            theirs.close()
        assert process.pid is not None
        return _Child(process, ours, process.pid)

    def _listen(self) -> None:
        began = time.monotonic()
        wait([child.pipe for child in self._children if not child.pipe.closed], _LOOK_SECONDS)
        # No more than one look: if the whole server was suspended, nobody has been silent.
        passed = min(time.monotonic() - began, _LOOK_SECONDS)
        for child in self._children:
            child.silent += passed * child.ready
            self._hear(child)

    def _hear(self, child: _Child) -> None:
        try:
            while child.pipe.poll():
                report = child.pipe.recv()
                if isinstance(report, Reloaded):
                    self._sources, self._refusal, child.behind = report.sources, "", False
                elif isinstance(report, Refused):
                    self._refusal, child.behind = report.cause, False
                elif isinstance(report, Failed):
                    child.failure = report.cause
                else:
                    child.ready, child.silent = True, 0
        except (EOFError, OSError):
            child.pipe.close()

    def _retire(self, slot: _Slot, child: _Child) -> None:
        stuck = child.process.is_alive()
        how = self._reap(child)
        slot.child, slot.behind = None, child.behind
        how = f"it did not answer for {SILENT_SECONDS} s" if stuck else how
        if self._signals.stop.is_set():
            return  # The signal went to the whole group.
        if not self._announced:
            raise SentinelError(child.failure or f"a process ended before the server was ready: {how}")
        # One that cannot even start is tried less and less often.
        slot.pause = 0 if child.ready else min(max(2 * slot.pause, 1), _LONGEST_PAUSE)
        slot.start_at = time.monotonic() + slot.pause
        metrics.replacements.labels("stuck" if stuck else "ended").inc()
        log.error("process %d is being replaced: %s", child.pid, child.failure or how)

    def _reap(self, child: _Child) -> str:
        child.signal(signal.SIGKILL)
        child.process.join()
        self._hear(child)
        child.pipe.close()
        self._metrics.adopt(child.pid)
        status_file(self._folder, child.pid).unlink(missing_ok=True)
        code = child.process.exitcode or 0
        self._killed |= code < 0
        return f"it was ended by signal {-code}" if code < 0 else f"it exited with status {code}"

    def _stop(self) -> None:
        # Or callers would queue on this copy of the socket, where nobody will ever answer.
        self._listener.close()
        for child in self._children:
            child.signal(signal.SIGTERM)
        deadline = time.monotonic() + self._options.seconds_to_stop
        while any(child.process.is_alive() for child in self._children) and time.monotonic() < deadline:
            self._listen()
            if self._signals.hurry.is_set():
                self._signals.hurry.clear()
                for child in self._children:
                    child.signal(signal.SIGQUIT)
        for child in self._children:
            self._reap(child)
        if self._killed:
            # It may have been the last to hold the embedded database, which stops only when someone leaves it.
            with suppress(SentinelError), locate():
                pass
