"""Stands between one process and PostgreSQL, so that its connections can be cut with a statement in flight."""

import socket
import tempfile
import threading
from contextlib import suppress

from psycopg.conninfo import conninfo_to_dict


class Relay:
    def __init__(self, url):
        given = conninfo_to_dict(url)
        self._target = f"{given['host']}/.s.PGSQL.{given['port']}"
        # The cluster trusts whoever reaches it, so this socket too is in a folder that nobody else may enter.
        self._folder = tempfile.TemporaryDirectory(prefix="sentinel-relay-", dir="/tmp")
        self._listener = socket.create_server(f"{self._folder.name}/.s.PGSQL.5432", family=socket.AF_UNIX)
        self._open = set()
        self.url = f"postgresql://{given['user']}@/{given['dbname']}?host={self._folder.name}&port=5432"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Neither side is told why. Gives the number of connections that there were."""
        pairs = self._open.copy()
        for pair in pairs:
            _shut(*pair)
        return len(pairs)

    def close(self):
        _shut(self._listener)
        self._listener.close()
        self.cut()
        self._folder.cleanup()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=(self._listener.accept()[0],), daemon=True).start()

    def _carry(self, near):
        with near, socket.socket(socket.AF_UNIX) as far, suppress(OSError):
            far.connect(self._target)
            self._open.add((near, far))
            back = threading.Thread(target=_copy, args=(far, near), daemon=True)
            back.start()
            _copy(near, far)
            back.join()
            self._open.discard((near, far))


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65_536):
            sink.sendall(data)
    _shut(source, sink)


def _shut(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
