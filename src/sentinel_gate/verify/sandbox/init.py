"""Process 1 of a sandbox: a script on the standard library alone, as nothing of Sentinel's is visible there.

It unpacks the project, starts the commands under the system-call filter, measures them, and hands the host sockets
that belong to the sandbox's network. The commands can neither signal nor inspect it. It exits when the host's end of
the control socket closes, for whatever reason, and the kernel then ends every process and frees every file.
"""

import ctypes
import fcntl
import json
import os
import resource
import select
import signal
import socket
import struct
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

MAX_SINKS = 256
MAX_DATAGRAM = 4096
_NOTIFY_RECEIVE, _NOTIFY_SEND, _NOTIFY_CONTINUE = 0xC0502100, 0xC0182101, 1
_SET_ADDRESS, _SET_NETMASK = 0x8916, 0x891C
_PR_SET_DUMPABLE, _PR_SET_NO_NEW_PRIVS = 4, 38
_TICKS, _PAGE = os.sysconf("SC_CLK_TCK"), os.sysconf("SC_PAGE_SIZE")
_libc = ctypes.CDLL(None, use_errno=True)


class Host:
    def __init__(self, descriptor: int) -> None:
        self.socket = socket.socket(fileno=descriptor)

    def tell(self, event: str, *descriptors: int, **facts: object) -> None:
        socket.send_fds(self.socket, [json.dumps({"event": event, **facts}).encode()], descriptors)


class Meter:
    """What every process but this one uses."""

    def __init__(self, folders: list[str]) -> None:
        self.folders = folders
        self.disk_at_start = self._disk()
        self.peak = {"memory": 0, "tasks": 0, "disk": 0}
        self.cpu = 0.0

    def sample(self) -> None:
        ticks, tasks, resident, pids = 0, 0, 0, []
        for pid in filter(str.isdigit, (entry.name for entry in os.scandir("/proc"))):
            with suppress(FileNotFoundError, ProcessLookupError, IndexError):
                fields = Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()
                ticks += int(fields[13]) + int(fields[14])  # children that have ended
                if pid != "1":
                    ticks += int(fields[11]) + int(fields[12])
                    tasks += int(fields[17])
                    resident += int(fields[21]) * _PAGE
                    pids.append(pid)
        self.cpu = max(self.cpu, ticks / _TICKS)
        now = {"memory": self._memory(pids, resident), "tasks": tasks, "disk": self._disk() - self.disk_at_start}
        self.peak = {name: max(self.peak[name], now[name]) for name in now}

    def _memory(self, pids: list[str], resident: int) -> int:
        """Bytes that the kernel could not drop. A high-water mark catches a spike between two samples."""
        statuses = [_sizes(pid, "status") for pid in pids]
        spike = max((status.get("VmHWM", 0) - status.get("RssFile", 0) for status in statuses), default=0)
        total = sum(status.get("RssAnon", 0) + status.get("RssShmem", 0) for status in statuses)
        if len(pids) > 1 and min(total, resident) > self.peak["memory"]:
            # Forked workers share pages. Counting each page once is slow, so it waits until it can matter.
            shares = [_sizes(pid, "smaps_rollup") for pid in pids]
            total = sum(share.get("Pss", 0) - share.get("Pss_File", 0) for share in shares)
        return max(spike, total)

    def _disk(self) -> int:
        stats = [os.statvfs(folder) for folder in self.folders]
        return sum((s.f_blocks - s.f_bfree) * s.f_frsize + (s.f_files - s.f_ffree) * 1024 for s in stats)


def _sizes(pid: str, name: str) -> dict[str, int]:
    # A process lives on when its first thread ends, and then only the other threads show its memory.
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path("/proc", pid, "task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
                rows = [line.split() for line in (thread / name).read_bytes().split(b"\n")]
                sizes = [row for row in rows if len(row) == 3 and row[2] == b"kB" and row[1].isdigit()]
                if len(sizes) > 1:
                    return {row[0][:-1].decode(): int(row[1]) * 1024 for row in sizes}
    return {}


class Watch:
    """Sees each address before the kernel does. It only records: the network namespace is what blocks."""

    def __init__(self, host: Host, spec: dict[str, Any]) -> None:
        self.host = host
        self.calls = {number: name for name, number in spec["syscalls"].items()}
        self.pool: str = spec["pool"]
        self.sinks: set[tuple[str, int]] = set()
        self.own_ports = {0}
        self.open_sink(spec["resolver"], 53)
        for port in spec["forwarded_ports"]:
            self.open_sink("127.0.0.1", port)

    def open_sink(self, address: str, port: int) -> bool:
        """Have the host answer at this address."""
        if (address, port) not in self.sinks and len(self.sinks) < MAX_SINKS:
            with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as datagrams:
                datagrams.bind((address, port))
                with socket.create_server((address, port)) as listener:
                    self.host.tell("sink", listener.fileno(), datagrams.fileno())
                self.sinks.add((address, port))
        return (address, port) in self.sinks

    def answer(self, notices: int) -> None:
        notice = bytearray(80)
        with suppress(OSError):  # the caller was interrupted or has ended
            fcntl.ioctl(notices, _NOTIFY_RECEIVE, notice)
            ticket, pid, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", notice)
            with suppress(OSError, OverflowError, struct.error):  # a bad pointer, which the kernel will refuse too
                self._inspect(pid, self.calls[number], arguments)
            fcntl.ioctl(notices, _NOTIFY_SEND, struct.pack("QqiI", ticket, 0, 0, _NOTIFY_CONTINUE))

    def _inspect(self, pid: int, call: str, arguments: list[int]) -> None:
        if call in ("bind", "connect"):
            self._note(pid, call, arguments[0], _read(pid, arguments[1], min(arguments[2] & 0xFFFFFFFF, 28)), b"")
        elif call == "sendto":
            address = _read(pid, arguments[4], min(arguments[5] & 0xFFFFFFFF, 28))
            self._note(pid, call, arguments[0], address, _read(pid, arguments[1], min(arguments[2], MAX_DATAGRAM)))
        else:
            for index in range(min(arguments[2], 64) if call == "sendmmsg" else 1):
                name, length, pieces, count = struct.unpack("QIQQ", _read(pid, arguments[1] + 64 * index, 32))
                if name and length:
                    start, size = struct.unpack("QQ", _read(pid, pieces, 16)) if count else (0, 0)
                    data = _read(pid, start, min(size, MAX_DATAGRAM))
                    self._note(pid, call, arguments[0], _read(pid, name, min(length, 28)), data)

    def _note(self, pid: int, call: str, descriptor: int, raw: bytes, data: bytes) -> None:
        if len(raw) < 16:
            return
        family, port = int.from_bytes(raw[:2], sys.byteorder), int.from_bytes(raw[2:4])
        if family == socket.AF_INET:
            address = socket.inet_ntop(family, raw[4:8])
        elif family == socket.AF_INET6 and len(raw) >= 24:
            address = socket.inet_ntop(family, raw[8:24]).removeprefix("::ffff:")
        else:
            return
        if call == "bind":
            self._own(port)
        elif (address, port) in self.sinks:
            return
        elif address.startswith(self.pool):
            if port and not self.open_sink(address, port):
                self.host.tell("attempt", address=address, port=port, loopback=False, data=data.hex())
        elif not address.startswith("127.") and address not in ("0.0.0.0", "::", "::1"):
            self.host.tell("attempt", address=address, port=port, loopback=False, data=data.hex())
        elif port in self.own_ports or _is_bound(port):
            self._own(port)
        elif call != "connect" or _is_stream(pid, descriptor):  # getaddrinfo connects datagram sockets to sort results
            self.host.tell("attempt", address=address, port=port, loopback=True, data=data.hex())

    def _own(self, port: int) -> None:
        if port not in self.own_ports:
            self.own_ports.add(port)
            self.host.tell("own port", port=port)


def _read(pid: int, address: int, size: int) -> bytes:
    buffer = ctypes.create_string_buffer(size)
    here, there = struct.pack("QQ", ctypes.addressof(buffer), size), struct.pack("QQ", address, size)
    one, none = ctypes.c_ulong(1), ctypes.c_ulong(0)
    count = _libc.process_vm_readv(pid, here, one, there, one, none)
    return buffer.raw[: max(count, 0)]


def _is_stream(pid: int, descriptor: int) -> bool:
    with suppress(OSError):
        return not os.getxattr(f"/proc/{pid}/fd/{descriptor}", "system.sockprotoname").startswith(b"UDP")
    return True


def _is_bound(port: int) -> bool:
    """Whether the agent holds this port of the loopback address, as it does after binding to port 0."""
    for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
        with socket.socket(type=kind) as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                return True
    return False


def spawn(command: list[str], spec: dict[str, Any], streams: list[int]) -> "tuple[subprocess.Popen[bytes], int] | None":
    """The process and its seccomp notices. Capabilities and filters belong to a thread, so a new one sheds them."""
    started: list[tuple[subprocess.Popen[bytes], int]] = []

    def confined() -> None:
        os.sched_setaffinity(0, spec["cores"])
        program = ctypes.create_string_buffer(bytes.fromhex(spec["filter"]))
        described = struct.pack("HP", len(program) // 8, ctypes.addressof(program))
        _checked(_libc.capset(ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0)), bytes(24)))
        _checked(_libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
        install_with_listener = map(ctypes.c_long, (spec["syscalls"]["seccomp"], 1, 8))
        notices = _checked(_libc.syscall(*install_with_listener, described))
        try:
            process = subprocess.Popen(
                command, cwd=spec["folder"], env=spec["env"], stdin=streams[0], stdout=streams[1], stderr=streams[2]
            )
        except OSError as error:
            os.write(streams[2], f"cannot run {command[0][:200]}: {error.strerror}\n".encode(errors="replace"))
        else:
            started.append((process, notices))

    thread = threading.Thread(target=confined)
    thread.start()
    thread.join()
    return started[0] if started else None


def _checked(result: int) -> int:
    if result < 0:
        print(f"cannot confine the agent: {os.strerror(ctypes.get_errno())}", file=sys.stderr, flush=True)
        os._exit(1)
    return result


def supervise(host: Host, spec: dict[str, Any], watch: Watch, meter: Meter, pid: int, notices: int) -> int:
    """Serve the host and the filter until process `pid` ends, and give its exit status."""
    poller = select.poll()
    poller.register(host.socket, select.POLLIN)
    poller.register(notices, select.POLLIN)
    next_sample = 0.0
    while True:
        for descriptor, events in poller.poll(spec["sample_seconds"] * 1000):
            if descriptor != notices:
                _serve(host, meter)
            elif events & select.POLLIN:
                watch.answer(notices)
            else:
                poller.unregister(notices)
        if time.monotonic() < next_sample:
            continue
        meter.sample()
        next_sample = time.monotonic() + spec["sample_seconds"]
        used = {**meter.peak, "time": time.monotonic() - spec["started"]}
        for name, limit in spec["limits"].items():
            if used[name] > limit:
                _end_all()
                host.tell("ended", status=-signal.SIGKILL, limit=name, cpu=meter.cpu, **meter.peak)
                os._exit(0)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == pid:
                return os.waitstatus_to_exitcode(ended[1])


def _serve(host: Host, meter: Meter) -> None:
    request = host.socket.recv(64)
    if request == b"socket":
        with socket.socket() as fresh:
            host.tell("answer", fresh.fileno())
    elif request == b"usage":
        meter.sample()
        host.tell("answer", cpu=meter.cpu, **meter.peak)
    else:
        os._exit(0)


def _end_all() -> None:
    """End every other process of this sandbox, which is all that its process namespace can name."""
    with suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            os.wait()


def prepare(spec: dict[str, Any]) -> None:
    if os.getpid() != 1:
        sys.exit("this script runs only as process 1 of a sandbox")
    Path("/proc/self/oom_score_adj").write_text("1000")
    _checked(_libc.prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0)))
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 is sent no signal that it has no handler for
    os.umask(0o022)
    with socket.socket() as device:  # the loopback device answers for the whole of a network that it has an address in
        for request, address in ((_SET_ADDRESS, f"{spec['pool']}255.254"), (_SET_NETMASK, "255.255.0.0")):
            fcntl.ioctl(
                device, request, struct.pack("16sH2x4s16x", b"lo:pool", socket.AF_INET, socket.inet_aton(address))
            )
    for name, wanted in spec["rlimits"].items():
        hard = resource.getrlimit(getattr(resource, name))[1]
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(getattr(resource, name), (limit, limit))
    with os.fdopen(spec["image"], "rb") as image, tarfile.open(fileobj=image, mode="r:") as archive:
        archive.extraction_filter = lambda member, _: member  # written by the host, or by this script
        archive.extractall(spec["root"])


def main(spec: dict[str, Any]) -> None:
    host = Host(spec["control"])
    prepare(spec)
    meter, watch = Meter(spec["writable"]), Watch(host, spec)
    (stdin, feed), (output, stdout), (log, stderr) = os.pipe(), os.pipe(), os.pipe()
    streams = spec["streams"] or [stdin, stdout if spec["stdio"] else stderr, stderr]
    spec["started"], status = time.monotonic(), 0
    host.tell("ready", feed, output, log)
    for descriptor in (feed, output, log):
        os.close(descriptor)
    for step, command in enumerate(spec["commands"]):
        host.tell("step", step=step)
        started = spawn(command, spec, streams)
        status = supervise(host, spec, watch, meter, started[0].pid, started[1]) if started else 127
        _end_all()
        if status:
            break
    if spec["export"] is not None and not status:
        with os.fdopen(spec["export"], "wb") as image, tarfile.open(fileobj=image, mode="w|") as archive:
            archive.add(spec["root"], ".")
    host.tell("ended", status=status, limit=None, cpu=meter.cpu, **meter.peak)


if __name__ == "__main__":
    with os.fdopen(int(sys.argv[1]), encoding="utf-8") as file:
        given = json.load(file)
    main(given)
