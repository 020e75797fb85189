"""The embedded database: a private PostgreSQL cluster under the state folder.

It listens only on a Unix socket in a folder that nobody else may enter. Every process that uses it holds a shared
lock on one file, so the last to leave can tell that it is the last, and stops the cluster.
"""

import fcntl
import os
import secrets
import shutil
import stat
import time
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from psycopg.pq import PGconn, Ping

from sentinel_gate.errors import SentinelError
from sentinel_gate.host.home import make_folder, sentinel_home
from sentinel_gate.host.locks import exclusive
from sentinel_gate.store.postgres import Account, programs

_START_SECONDS = 120
# After a crash, the old backends take a moment to notice, and PostgreSQL will not start beside them.
_RETRY_SECONDS = 15


def database_is_there() -> bool:
    """Whether a database is named, or the embedded one has been made."""
    return bool(os.environ.get("SENTINEL_DATABASE_URL")) or data_folder(sentinel_home()).exists()


def data_folder(home: Path) -> Path:
    return home / "database" / "data"


class Cluster:
    def __init__(self, home: Path) -> None:
        self._data = data_folder(home)
        self._folder = self._data.parent
        self._log = self._data / "server.log"

    def __enter__(self) -> "Cluster":
        try:
            make_folder(self._folder)
            self._presence = (self._folder / "users.lock").open("a")
        except OSError as error:
            raise SentinelError(f"cannot use {self._folder}: {error.strerror}; set SENTINEL_HOME") from None
        try:
            fcntl.flock(self._presence, fcntl.LOCK_SH)
            self.ensure_running()
        except BaseException:
            self._presence.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with exclusive(self._folder / "start.lock"), self._presence:
            try:
                fcntl.flock(self._presence, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            self._account.run(self._programs / "pg_ctl", "stop", "-D", self._data, "-m", "fast")
            shutil.rmtree(self._sockets, ignore_errors=True)

    @property
    def url(self) -> str:
        return f"postgresql://sentinel@/postgres?host={quote(str(self._sockets))}&port=5432"

    def ensure_running(self) -> None:
        with exclusive(self._folder / "start.lock"):
            self._make_socket_folder()
            if self._ping() == Ping.OK:
                return
            if blocked := self._account.blocked_by(self._folder):
                raise SentinelError(
                    f"as root, the embedded database runs as the user '{self._account.name}', who may not enter "
                    f"{blocked}. Set SENTINEL_HOME to a folder outside it, or run: chmod o+x '{blocked}'"
                )
            if not self._data.exists():
                self._create()
            self._start()

    @cached_property
    def _account(self) -> Account:
        return Account.for_database(self._data.stat().st_uid if self._data.exists() else None)

    @cached_property
    def _programs(self) -> Path:
        made_by = self._data / "PG_VERSION"
        return programs(self._account, int(made_by.read_text()) if made_by.exists() else None)

    @cached_property
    def _sockets(self) -> Path:
        """Under /tmp, since a socket's path must be short. A name that someone else has taken is given up."""
        note = self._folder / "socket-folder"
        if running := self._running():
            pid, folder = running
            if not self._is_ours(folder):
                raise SentinelError(
                    f"the embedded database is running (process {pid}), but its socket in {folder} is not visible "
                    "from here. Run this as the server's user and with its /tmp: under systemd's PrivateTmp, through "
                    f"'nsenter --mount --target {pid}'. If that folder was deleted, stop the server, end the database "
                    f"with 'kill -INT {pid}' if it is still there, and start again"
                )
            return folder
        if note.exists():
            folder = Path(note.read_text())
            if self._is_ours(folder):
                return folder
        folder = Path("/tmp") / f"sentinel-{secrets.token_hex(8)}"
        note.write_text(str(folder))
        return folder

    def _running(self) -> tuple[int, Path] | None:
        """The postmaster's process and its socket folder, if it is seen to be alive."""
        try:
            pid, _, _, _, folder, *_ = (self._data / "postmaster.pid").read_text().splitlines()
            arguments = Path(f"/proc/{int(pid)}/cmdline").read_bytes().split(b"\0")
        except (OSError, ValueError):
            return None
        # After a reboot that number may be any process's, but no other is started with this random name.
        return (int(pid), Path(folder)) if f"unix_socket_directories={folder}".encode() in arguments else None

    def _is_ours(self, folder: Path) -> bool:
        try:
            status = folder.lstat()
        except FileNotFoundError:
            return False
        return status.st_mode == stat.S_IFDIR | 0o700 and status.st_uid == self._account.uid

    def _make_socket_folder(self) -> None:
        if not self._is_ours(self._sockets):
            self._make_private(self._sockets)

    def _make_private(self, folder: Path) -> None:
        folder.mkdir(0o700)
        os.chown(folder, self._account.uid, self._account.gid)

    def _create(self) -> None:
        # Under another name until it is whole, so that an interrupted start leaves no half-made cluster.
        draft = self._folder / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        self._make_private(draft)
        options = ("--username=sentinel", "--auth=trust", "--encoding=UTF8", "--locale=C")
        made = self._account.run(self._programs / "initdb", "-D", draft, *options)
        if made.returncode != 0:
            raise SentinelError(f"could not create the embedded database: {made.stderr.strip()}")
        draft.rename(self._data)

    def _start(self) -> None:
        # pg_ctl hands its paths to a shell, so it runs in the data folder and is given none of the user's choosing.
        options = (
            f"-c listen_addresses='' -c port=5432 -c unix_socket_directories={self._sockets} -c fsync=on "
            "-c max_connections=300 -c log_error_verbosity=terse -c log_checkpoints=off"
        )
        command = ("start", "-D", ".", "-l", self._log.name, "-t", str(_START_SECONDS), "-o", options)
        began = time.monotonic()
        while (ping := self._ping()) != Ping.OK:
            recovering = ping == Ping.REJECT
            if time.monotonic() - began > (_START_SECONDS if recovering else _RETRY_SECONDS):
                log = self._log.read_text(errors="replace").splitlines()[-3:] if self._log.exists() else []
                raise SentinelError("\n".join([f"the embedded database did not start; see {self._log}", *log]))
            if recovering or self._account.run(self._programs / "pg_ctl", *command, cwd=self._data).returncode != 0:
                time.sleep(0.2)

    def _ping(self) -> int:
        return PGconn.ping(f"{self.url}&connect_timeout=5".encode())
