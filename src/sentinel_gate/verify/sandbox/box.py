"""One running sandbox, seen from the host."""

import json
import os
import platform
import queue
import random
import re
import selectors
import socket
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from sentinel_gate.verify.checks import NotRun
from sentinel_gate.verify.sandbox import layout
from sentinel_gate.verify.sandbox.gateway import POOL, Gateway
from sentinel_gate.verify.sandbox.image import Image
from sentinel_gate.verify.sandbox.routes import Routes
from sentinel_gate.verify.sandbox.seccomp import build_filter
from sentinel_gate.verify.sandbox.toolchain import Toolchain, bubblewrap, own_python
from sentinel_gate.verify.sandbox.traffic import Attempt, Traffic

MIB = 2**20
_LOG_BYTES = 16_384
_SETUP_SECONDS = 300  # mostly unpacking
_ANSWER_SECONDS = 30
_BOOTSTRAP = "import sys; exec(open(int(sys.argv.pop()), encoding='utf-8').read())"
_HOW_TO_GET_ONE = (
    "It needs Linux 5.5 or later with unprivileged user namespaces. On Ubuntu, set "
    "kernel.apparmor_restrict_unprivileged_userns=0; in Docker, pass --security-opt with seccomp=unconfined, "
    "apparmor=unconfined and systempaths=unconfined."
)

Limit = Literal["memory", "tasks", "disk", "time"]


@dataclass(frozen=True)
class Limits:
    memory_mb: int = 1024
    cores: int = 2
    tasks: int = 256
    """Processes and threads."""
    disk_mb: int = 512
    """Beyond the unpacked image."""
    seconds: float = 1800


@dataclass(frozen=True)
class Usage:
    """Peaks, but for the CPU time."""

    cpu_seconds: float = 0
    memory_mb: float = 0
    tasks: int = 0
    disk_mb: float = 0


@dataclass(frozen=True)
class Ending:
    status: int
    limit: Limit | None = None
    """The limit that the sandbox was stopped at."""


@dataclass(frozen=True, kw_only=True)
class Job:
    image: Image
    commands: Sequence[Sequence[str]]
    """Run in turn, until one fails."""
    start_in: str = layout.APP
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    limits: Limits = Limits()
    routes: Routes = field(default_factory=Routes)
    tools: Toolchain = field(default_factory=Toolchain)
    certificates: bytes = b""
    """Authorities to trust beside the machine's."""
    stdio: bool = False
    """Keep standard output apart from the log."""
    streams: tuple[int, int, int] | None = None
    """Descriptors that the commands get as their standard streams, in place of pipes to the host."""
    folders: Sequence[layout.Folder] = ()
    sample_seconds: float = 0.02
    """How often the use of memory, tasks and disk is measured."""
    export: Image | None = None
    """Receives the files when every command has succeeded."""


class Sandbox:
    """A context manager. Entering starts the commands, or raises `NotRun`; leaving ends every process."""

    def __init__(self, job: Job, traffic: Traffic) -> None:
        self.job = job
        self.step = 0
        self.ending: Ending | None = None
        self.stdin = self.stdout = -1
        self._traffic = traffic
        self._gateway = Gateway(job.routes, traffic)
        self._usage = Usage()
        self._log = bytearray()
        self._answers: queue.SimpleQueue[list[int] | None] = queue.SimpleQueue()
        self._asking = threading.Lock()
        self._ready, self._over = threading.Event(), threading.Event()
        self._failure: Exception | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._live, daemon=True)

    def __enter__(self) -> Self:
        bubblewrap()  # the first use may download it, which should not count as a slow start
        self._control, self._their_control = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._thread.start()
        try:
            self._ready.wait(_SETUP_SECONDS)
            if self.stdin < 0:
                cause = (self.log.strip().splitlines() or ["it did not start"])[-1].rstrip(".")
                raise self._failure or NotRun(f"No sandbox can be made on this machine: {cause}. {_HOW_TO_GET_ONE}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
        if not self._over.wait(10) and self._process:
            self._process.kill()
        self._thread.join()
        self._control.close()
        for descriptor in (self.stdin, self.stdout):
            if descriptor >= 0:
                os.close(descriptor)
        self.stdin = self.stdout = -1

    @property
    def log(self) -> str:
        """The last whole lines of the commands' output. They are the agent's words, and may hold its secrets."""
        tail = bytes(self._log)
        return (tail.partition(b"\n")[2] if len(tail) >= _LOG_BYTES else tail).decode(errors="replace")

    def wait(self, seconds: float | None = None) -> Ending | None:
        """None if it is still running."""
        return self.ending if self._over.wait(seconds) else None

    def usage(self) -> Usage:
        self._ask(b"usage")
        return self._usage

    def connect(self, port: int, seconds: float) -> socket.socket:
        """A connection to the sandbox's own loopback address."""
        if not (descriptors := self._ask(b"socket")):
            raise ConnectionRefusedError("the sandbox has ended")
        connection = socket.socket(fileno=descriptors[0])
        try:
            connection.settimeout(seconds)
            connection.connect(("127.0.0.1", port))
        except OSError:
            connection.close()
            raise
        return connection

    def _ask(self, request: bytes) -> list[int] | None:
        with self._asking, suppress(OSError, queue.Empty):
            if self.ending is None:
                self._control.send(request)
                return self._answers.get(timeout=_ANSWER_SECONDS)
        return None

    def _live(self) -> None:
        # bubblewrap dies with the thread that started it, so this one both starts it and outlives it.
        try:
            with self._launch() as self._process, selectors.DefaultSelector() as self._selector:
                try:
                    self._pump(self._process)
                except BaseException:
                    self._process.kill()
                    raise
                finally:
                    for key in list(self._selector.get_map().values()):
                        if isinstance(key.fileobj, socket.socket):
                            key.fileobj.close()
            self._gateway.finish()
        except Exception as error:
            self._failure = error
        finally:
            self.ending = self.ending or Ending(-1)
            self._answers.put(None)
            self._over.set()
            self._ready.set()

    def _launch(self) -> subprocess.Popen[bytes]:
        with self._their_control as control, self.job.image.reopened() as image, ExitStack() as files:
            passed = [control.fileno(), image.fileno(), *(self.job.streams or ())]

            def share(content: bytes) -> int:
                file = files.enter_context(os.fdopen(os.memfd_create("sandbox"), "w+b"))
                file.write(content)
                file.seek(0)
                passed.append(file.fileno())
                return file.fileno()

            # Small files take a whole page each, and a block in the image.
            disk = 8 * self.job.image.size + 2 * self.job.limits.disk_mb * MIB
            spec = _spec(self.job, disk) | {"control": control.fileno(), "image": image.fileno()}
            if spec["export"] is not None:
                passed.append(spec["export"])
            trusted = self.job.certificates + self._gateway.authority.certificate
            line = layout.command_line(own_python() | self.job.tools, self.job.folders, disk, trusted, share)
            script = Path(__file__).with_name("init.py").read_bytes()
            line += ["-c", _BOOTSTRAP, str(share(json.dumps(spec).encode())), str(share(script))]
            return subprocess.Popen(
                line,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=passed,
                env={},
                cwd="/",
                start_new_session=True,
            )

    def _pump(self, process: subprocess.Popen[bytes]) -> None:
        """Serve the sandbox until its control socket and its logs have closed, then read what is left."""
        assert process.stdout
        self._open = {self._control.fileno()}
        self._selector.register(self._control.fileno(), selectors.EVENT_READ, self._hear)
        self._follow(os.dup(process.stdout.fileno()))
        while (ready := self._selector.select(None if self._open else 0)) or self._open:
            for key, _ in ready:
                key.data()

    def _follow(self, log: int) -> None:
        self._open.add(log)
        self._selector.register(log, selectors.EVENT_READ, partial(self._read_log, log))

    def _forget(self, descriptor: int) -> None:
        self._selector.unregister(descriptor)
        self._open.remove(descriptor)

    def _read_log(self, log: int) -> None:
        if chunk := os.read(log, 65_536):
            self._log = (self._log + chunk)[-_LOG_BYTES:]
        else:
            self._forget(log)
            os.close(log)

    def _hear(self) -> None:
        try:
            data, descriptors, _, _ = socket.recv_fds(self._control, 65_536, 3)
        except ConnectionResetError:  # it ended with a request unread; what it sent before that is still to come
            return
        if not data:
            self._forget(self._control.fileno())
            return
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        message = json.loads(data)
        if "cpu" in message:
            self._usage = Usage(message["cpu"], message["memory"] / MIB, message["tasks"], message["disk"] / MIB)
        match message["event"]:
            case "ready":
                self.stdin, self.stdout, log = descriptors
                self._follow(log)
                self._ready.set()
            case "step":
                self.step = message["step"]
            case "answer":
                self._answers.put(descriptors)
            case "sink":
                self._gateway.adopt(self._selector, *(socket.socket(fileno=each) for each in descriptors))
            case "own port":
                self._traffic.own_port(message["port"])
            case "attempt":
                self._attempted(self._gateway.name_of(message["address"]), message)
            case "ended":
                self.ending = Ending(message["status"], message["limit"])

    def _attempted(self, host: str, message: dict[str, Any]) -> None:
        self._traffic.want(host)
        if self.job.routes.allows(host, message["port"]):
            self._traffic.unreachable(f"{host} was not reached: declare hosts by name, and localhost with a port")
        else:
            attempt = Attempt(host, message["port"], "socket", message["loopback"])
            self._traffic.blocked(attempt, bytes.fromhex(message["data"]))


def half_the_memory_mb() -> int:
    """The most that a sandbox is given, whatever its manifest asks for."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MIB // 2


def _spec(job: Job, disk_bytes: int) -> dict[str, Any]:
    """What the init needs to know."""
    limits, seccomp, cores = job.limits, build_filter(), sorted(os.sched_getaffinity(0))
    rlimits = {"RLIMIT_CORE": 0, "RLIMIT_NOFILE": 4096, "RLIMIT_FSIZE": disk_bytes, "RLIMIT_MSGQUEUE": 0}
    # Before Linux 5.14 this counts the user's processes outside the sandbox too.
    if [int(part) for part in re.findall(r"\d+", platform.release())[:2]] >= [5, 14]:
        rlimits["RLIMIT_NPROC"] = limits.tasks + 16
    return {
        "commands": [list(command) for command in job.commands],
        "env": layout.ENVIRONMENT | dict(job.env),
        "root": layout.ROOT,
        "folder": job.start_in,
        "writable": layout.WRITABLE,
        "stdio": job.stdio,
        "streams": job.streams,
        "sample_seconds": job.sample_seconds,
        "export": job.export.file.fileno() if job.export else None,
        "limits": {
            "memory": limits.memory_mb * MIB,
            "tasks": limits.tasks,
            "disk": limits.disk_mb * MIB,
            "time": limits.seconds,
        },
        "rlimits": rlimits,
        "cores": random.sample(cores, min(limits.cores, len(cores))),
        "filter": seccomp.program.hex(),
        "syscalls": seccomp.numbers,
        "resolver": layout.RESOLVER,
        "pool": POOL,
        "forwarded_ports": job.routes.loopback_ports,
    }
