"""Sends statements to PostgreSQL one behind the other, to be committed together.

It talks to libpq itself: cursors, adaptation and the pool's bookkeeping took longer than the database did.
"""

import asyncio
import select
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

import psycopg
from psycopg.pq import ConnStatus, ExecStatus
from psycopg.pq.abc import PGconn, PGresult

from sentinel_gate.store.statements import Bound, Statement


class Pipeline:
    """It watches the socket all the time, so that a connection which dies while idle is never sent anything."""

    def __init__(self, wire: PGconn, ended: Callable[[list[bool] | None], None]) -> None:
        """`ended` is told whether each statement gave a row, once all are durable; or None if all were rolled back.

        If the connection breaks first it is not called, and either may have happened.
        """
        self.broken = asyncio.Event()
        self._wire = wire
        self._ended = ended
        self._loop = asyncio.get_running_loop()
        self._socket = wire.socket
        self._names: dict[Statement, bytes] = {}
        self._named = 0
        self._preparing: deque[Statement] = deque()
        self._gave_rows: list[bool] | None = []
        self._awaited = self._flushing = False
        # It reports only an error or a hang-up.
        self._trouble = select.poll()
        self._trouble.register(self._socket, 0)
        wire.enter_pipeline_mode()
        self._loop.add_reader(self._socket, self._read)

    def send(self, statements: Iterable[Bound]) -> None:
        """Only once the last have ended."""
        if self.broken.is_set():
            return
        self._awaited, self._gave_rows = True, []
        try:
            for bound in statements:
                name = self._names.get(bound.statement) or self._prepare(bound.statement)
                self._wire.send_query_prepared(name, bound.parameters, bound.statement.formats)
            self._wire.pipeline_sync()
        except psycopg.OperationalError:
            self.stop()
        else:
            self._flush()

    def stop(self) -> None:
        if not self.broken.is_set():
            self.broken.set()
            # libpq has closed the socket by now, if it was libpq that found it dead.
            for remove in (self._loop.remove_reader, self._loop.remove_writer):
                with suppress(OSError):
                    remove(self._socket)

    def _prepare(self, statement: Statement) -> bytes:
        self._named += 1
        name = self._names[statement] = b"pipelined %d" % self._named
        self._wire.send_prepare(name, statement.text)
        self._preparing.append(statement)
        return name

    def _flush(self) -> None:
        try:
            more = bool(self._wire.flush())
        except psycopg.OperationalError:
            self.stop()
            return
        if more and not self._flushing:
            self._loop.add_writer(self._socket, self._flush)
        elif self._flushing and not more:
            self._loop.remove_writer(self._socket)
        self._flushing = more

    def _read(self) -> None:
        # After an error uvloop calls this once more and never again, and libpq may find only last words to read.
        if self._trouble.poll(0):
            self.stop()
            return
        wire = self._wire
        try:
            wire.consume_input()
        except psycopg.OperationalError:
            self.stop()
            return
        while self._awaited and not self.broken.is_set() and not wire.is_busy():
            # None parts one statement's results from the next one's.
            if (result := wire.get_result()) is not None:
                self._take(result)
            if wire.status == ConnStatus.BAD:
                self.stop()

    def _take(self, result: PGresult) -> None:
        status = result.status
        if status == ExecStatus.TUPLES_OK and self._gave_rows is not None:
            self._gave_rows.append(result.ntuples > 0)
        elif status == ExecStatus.COMMAND_OK:
            self._preparing.popleft()
        elif status == ExecStatus.PIPELINE_SYNC:
            # Rows arrive before the commit does. Only this says that it was made, or that the server rolled back.
            while self._preparing:
                del self._names[self._preparing.pop()]
            self._awaited = False
            self._ended(self._gave_rows)
        else:
            self._gave_rows = None
