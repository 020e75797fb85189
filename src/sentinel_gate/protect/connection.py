"""The hook's way to its gate: a team's server, or the local gate, which is started when it is not running."""

import json
import os
import socket
import sys
import time

from sentinel_gate.errors import SentinelError
from sentinel_gate.protect.answers import Answer

# In the state folder, and for its owner alone. It holds the files below, and AGENT.json for each agent on a server.
FOLDER = "hooks"
CONFIG, KEYS = "sentinel.yaml", "keys.json"
SOCKET, LOCK, LOG, ADDRESS = "gate.sock", "gate.lock", "gate.log", "gate.url"

# All that the local gate is given. A repository's settings can set variables for hooks, and must not steer the gate.
_PASSED_ON = ("HOME", "LANG", "LC_ALL")
_PAUSE_SECONDS = 0.05


def default_home() -> str:
    from sentinel_gate.host.home import sentinel_home

    return str(sentinel_home())


def own_folder(home: str) -> str:
    folder = os.path.join(home, FOLDER)
    if not os.path.isdir(folder):
        from pathlib import Path

        from sentinel_gate.host.home import make_folder

        (make_folder(Path(home)) / FOLDER).mkdir(0o700, exist_ok=True)
    return folder


def read_json(file: str) -> dict[str, str]:
    """One of our own files. Empty if it is not there."""
    try:
        with open(file, "rb") as opened:
            return dict(json.load(opened))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        raise SentinelError(f"{file} is damaged; delete it, and run 'sentinel protect' again") from None


class Server:
    def __init__(self, agent: str, url: str, key: str) -> None:
        self.agent, self.url, self.key = agent, url.rstrip("/"), key.strip()
        scheme, _, rest = self.url.partition("://")
        self._host, slash, prefix = rest.partition("/")
        self._secure, self._path = scheme.lower() == "https", f"{slash}{prefix}/hooks/{agent}"
        if scheme.lower() not in ("http", "https") or not self._host or set(rest) & set("@?# \r\n"):
            raise SentinelError("the server's URL must look like https://sentinel.example")
        if not self.key or not (self.key.isascii() and self.key.isprintable()):
            raise SentinelError("there is no key for the server; set SENTINEL_API_KEY to an agent key")

    def post(self, event: object) -> Answer:
        body = json.dumps(event).encode()
        try:
            return _answer(*(self._post_over_tls(body) if self._secure else self._post_plainly(body)))
        except (OSError, ValueError) as error:
            raise SentinelError(f"the gate at {self.url} did not answer ({error}); check that it is up") from None

    def _post_plainly(self, body: bytes) -> tuple[int, bytes]:
        host, _, port = self._host.rpartition(":") if ":" in self._host.rpartition("]")[2] else (self._host, "", "80")
        # The host as bytes, or the codec for international names would be imported.
        with socket.create_connection((host.strip("[]").encode(), int(port))) as opened:  # type: ignore[arg-type]
            return _exchange(opened, self._host, self._path, self.key, body)

    def _post_over_tls(self, body: bytes) -> tuple[int, bytes]:
        from http.client import HTTPException, HTTPSConnection

        try:
            opened = HTTPSConnection(self._host)
            opened.request("POST", self._path, body, _headers(self.key))
            reply = opened.getresponse()
            return reply.status, reply.read()
        except HTTPException as error:
            raise OSError(repr(error)) from None


class LocalGate:
    """It is reached through a socket in a folder that only this user may enter, so nobody else can answer for it."""

    def __init__(self, agent: str, home: str) -> None:
        self.agent, self.home, self.folder = agent, home, own_folder(home)

    def post(self, event: object) -> Answer:
        with self._connect() or self.start() as opened:
            key = read_json(os.path.join(self.folder, KEYS))[self.agent]
            return _answer(*_exchange(opened, "localhost", f"/hooks/{self.agent}", key, json.dumps(event).encode()))

    def start(self, environment: dict[str, str] | None = None) -> socket.socket:
        """Waits until the gate answers. Of several hooks at once, the one that gets the lock starts it."""
        import subprocess
        from importlib.util import find_spec

        if not find_spec("sentinel_gate.server"):
            raise SentinelError(
                "no server is set up: run 'sentinel protect AGENT --url URL', or install the whole product"
            )
        given = {name: os.environ[name] for name in _PASSED_ON if name in os.environ} | {"PATH": os.defpath}
        log, started = os.path.join(self.folder, LOG), None
        while not (opened := self._connect()):
            if started and started.poll() is not None:
                with open(log, errors="replace") as written:
                    last = written.read().strip().rpartition("\n")[2]
                raise SentinelError(f"the local gate did not start: {last} (see {log})")
            if started is None and (lock := self._take_lock()) is not None:
                with open(log, "w") as written:
                    started = subprocess.Popen(
                        [sys.executable, "-E", "-P", "-m", "sentinel_gate.server.local"],
                        cwd=self.folder,
                        env=given | (environment or {}) | {"SENTINEL_HOME": self.home},
                        stdin=subprocess.DEVNULL,
                        stdout=written,
                        stderr=written,
                        pass_fds=[lock],  # It holds the lock for as long as it lives.
                        start_new_session=True,
                    )
                os.truncate(lock, 0)
                os.write(lock, str(started.pid).encode())
                os.close(lock)
            time.sleep(_PAUSE_SECONDS)
        return opened

    def address(self) -> str:
        """Where its console is, until it next stops."""
        with self.start(), open(os.path.join(self.folder, ADDRESS)) as file:
            return file.read()

    def is_running(self) -> bool:
        if (lock := self._take_lock()) is not None:
            os.close(lock)
        return lock is None

    def stop(self) -> None:
        import signal

        if self.is_running():
            with open(os.path.join(self.folder, LOCK)) as lock:
                os.kill(int(lock.read()), signal.SIGTERM)
        while self.is_running():
            time.sleep(_PAUSE_SECONDS)

    def _take_lock(self) -> int | None:
        import fcntl

        lock = os.open(os.path.join(self.folder, LOCK), os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            return None
        return lock

    def _connect(self) -> socket.socket | None:
        opened, before = socket.socket(socket.AF_UNIX), os.open(".", os.O_RDONLY)
        try:
            os.chdir(self.folder)  # A socket's path must be short.
            opened.connect(SOCKET)
        except (FileNotFoundError, ConnectionRefusedError):
            opened.close()
            return None
        finally:
            os.fchdir(before)
            os.close(before)
        return opened


def find(agent: str, home: str, url: str | None = None, *, from_environment: bool = False) -> Server | LocalGate:
    environment = os.environ if from_environment else {}
    # A managed hook names its server, and may find the key in the environment.
    given_key = os.environ.get("SENTINEL_API_KEY", "") if url or from_environment else ""
    saved = read_json(os.path.join(home, FOLDER, f"{agent}.json"))
    if url := url or environment.get("SENTINEL_URL") or saved.get("url"):
        # A saved key is sent only to the server that it was saved for.
        key = saved.get("key") if saved.get("url") == url.rstrip("/") else None
        return Server(agent, url, key or given_key)
    return LocalGate(agent, home)


def _headers(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}


def _exchange(opened: socket.socket, host: str, path: str, key: str, body: bytes) -> tuple[int, bytes]:
    """HTTP/1.0, whose reply ends when the connection does. Importing `http.client` would take longer than the call."""
    headers = {"Host": host, "Content-Length": str(len(body)), **_headers(key)}
    head = "".join([f"POST {path} HTTP/1.0\r\n", *(f"{name}: {value}\r\n" for name, value in headers.items()), "\r\n"])
    try:  # noqa: SIM105
        opened.sendall(head.encode() + body)
    except (BrokenPipeError, ConnectionResetError):
        pass  # The gate refuses a body that is too large without reading it, and its reply says so.
    with opened.makefile("rb") as reply:
        status = reply.readline().split()[1:2]
        while reply.readline().strip():
            pass
        if not status:
            raise SentinelError("the gate closed the connection without an answer")
        return int(status[0]), reply.read()


def _answer(status: int, body: bytes) -> Answer:
    try:
        answer = json.loads(body)
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise SentinelError(f"what answered is not a Sentinel gate (status {status}); check the server's URL")
    if status != 200:
        raise SentinelError(f"the gate answered {status}: {answer.get('detail')}")
    if answer.keys() - _ANSWER_MEMBERS:
        raise SentinelError("what answered is not a Sentinel gate; check the server's URL")
    return answer


_ANSWER_MEMBERS = {
    *("hookSpecificOutput", "systemMessage", "decision", "reason"),
    *("continue", "permission", "user_message", "agent_message"),
}
