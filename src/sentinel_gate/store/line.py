"""One connection, kept for the one statement that every call waits for twice.

Its backend has its plans and its pages at hand, which one of a pool's twelve has not. It talks to libpq itself:
cursors, adaptation and the pool's bookkeeping took longer than the database did.
"""

import asyncio
import contextvars
from collections.abc import Callable
from contextlib import suppress

import psycopg
from psycopg.pq import DiagnosticField, ExecStatus
from psycopg.pq.abc import PGconn, PGresult

from sentinel_gate.store.database import Database, Unavailable, new_id

# The first column of each row; None if the statement failed and was rolled back; or why nothing is known of it.
Answer = list[bytes | None] | Unavailable | None

# Errors after which the backend is gone, and a commit that it had begun may have been made.
_FATAL = (b"FATAL", b"PANIC", None)


class Line:
    def __init__(self, database: Database, statement: str) -> None:
        """`statement` takes one parameter, `$1`."""
        self._database = database
        self._statement = statement
        self._name = new_id("line").encode()
        self._holding: asyncio.Task[None] | None = None
        self._open: _Open | None = None
        self._asked: tuple[bytes, Callable[[Answer], None]] | None = None

    @property
    def busy(self) -> bool:
        return self._asked is not None

    def send(self, parameter: bytes, answered: Callable[[Answer], None]) -> None:
        """One at a time. `answered` is called once, and may send the next."""
        self._asked = (parameter, answered)
        if self._open:
            self._open.send(self._name, parameter)
        elif self._holding is None:
            self._holding = asyncio.create_task(self._hold(), context=contextvars.Context())
            self._holding.add_done_callback(self._lost)

    async def close(self) -> None:
        while holding := self._holding:
            holding.cancel()
            await asyncio.wait([holding])

    async def _hold(self) -> None:
        """Until the connection breaks. The next statement then takes another."""
        async with self._database.connection() as connection:
            await connection.execute(b"PREPARE %s AS %s" % (self._name, self._statement.encode()), prepare=False)
            self._open = _Open(connection.pgconn, self._answer)
            try:
                assert self._asked is not None
                self._open.send(self._name, self._asked[0])
                await self._open.broken.wait()
                await connection.close()
            finally:
                self._open.stop()

    def _lost(self, holding: asyncio.Task[None]) -> None:
        self._open = self._holding = None
        error = None if holding.cancelled() else holding.exception()
        self._answer(
            error if isinstance(error, Unavailable) else Unavailable("the connection to the database was lost")
        )

    def _answer(self, answer: Answer) -> None:
        asked, self._asked = self._asked, None
        if asked:
            asked[1](answer)


class _Open:
    """Watches the socket all the time, so that a connection which dies while idle is never sent anything."""

    def __init__(self, wire: PGconn, answered: Callable[[Answer], None]) -> None:
        self.broken = asyncio.Event()
        self._wire = wire
        self._answered = answered
        self._loop = asyncio.get_running_loop()
        self._socket = wire.socket
        self._result: PGresult | None = None
        self._flushing = False
        self._loop.add_reader(self._socket, self._read)

    def send(self, name: bytes, parameter: bytes) -> None:
        if self.broken.is_set():
            return
        try:
            self._wire.send_query_prepared(name, [parameter])
        except psycopg.OperationalError:
            self.stop()
            return
        self._flush()

    def stop(self) -> None:
        if not self.broken.is_set():
            self.broken.set()
            # libpq has closed the socket by now, if it was libpq that found it dead.
            for remove in (self._loop.remove_reader, self._loop.remove_writer):
                with suppress(OSError):
                    remove(self._socket)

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
        wire = self._wire
        try:
            wire.consume_input()
        except psycopg.OperationalError:
            self.stop()
            return
        # Rows arrive before the commit does. Only the end of the results says that it was made.
        while not wire.is_busy():
            if (result := wire.get_result()) is None:
                self._finish()
                return
            self._result = result

    def _finish(self) -> None:
        result, self._result = self._result, None
        if result is None:
            return
        if result.status == ExecStatus.TUPLES_OK:
            self._answered([result.get_value(row, 0) for row in range(result.ntuples)])
        elif result.error_field(DiagnosticField.SEVERITY_NONLOCALIZED) in _FATAL:
            self.stop()
        else:
            self._answered(None)
