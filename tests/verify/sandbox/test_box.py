import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from pathlib import Path

import psutil
import pytest

import sentinel_gate
from sentinel_gate.verify.project import Project
from sentinel_gate.verify.sandbox.box import Job, Limits, Sandbox
from sentinel_gate.verify.sandbox.image import Image
from sentinel_gate.verify.sandbox.routes import Routes, is_public
from sentinel_gate.verify.sandbox.toolchain import bubblewrap
from sentinel_gate.verify.sandbox.traffic import Attempt, Traffic
from tests.verify.agents.harness import loopback_server

PRELUDE = """
import ctypes, json, os, socket, subprocess, sys, time, urllib.request
def attempt(action, *arguments):
    try:
        return action(*arguments)
    except OSError as error:
        return type(error).__name__
def get(url, data=None):
    return attempt(lambda: urllib.request.urlopen(url, data).read().decode())
def say(*values):
    print(json.dumps(values))
"""
# Runs a command in a sandbox from a process of its own, and prints the log.
OUTSIDE = """
import sys, pathlib
from sentinel_gate.verify.project import Project
from sentinel_gate.verify.sandbox.box import Image, Job, Sandbox, Traffic
with Image.of(Project.open(pathlib.Path(sys.argv[1]))) as image:
    with Sandbox(Job(image=image, commands=[["sh", "-c", sys.argv[2]]]), Traffic()) as box:
        print("started", flush=True)
        box.wait(100)
print(box.log)
"""


class Ran:
    def __init__(self, folder, code, **job):
        (folder := folder / "project").mkdir(exist_ok=True)
        (folder / "main.py").write_text(PRELUDE + textwrap.dedent(code))
        self.overheard = []
        self.traffic = Traffic(self.overheard.append)
        with (
            Image.of(Project.open(folder)) as image,
            Sandbox(Job(image=image, commands=[["python", "main.py"]], **job), self.traffic) as box,
        ):
            self.ending = box.wait(120)
        self.log, self.usage = box.log, box.usage()

    @property
    def said(self):
        assert self.ending.status == 0, self.log
        return json.loads(self.log.splitlines()[-1])


def test_it_cannot_read_a_file_outside_even_through_a_link(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("private")
    (tmp_path / "project").mkdir()
    (tmp_path / "project/link").symlink_to(secret)
    paths = [str(secret), "link", sentinel_gate.__file__, pytest.__file__]
    assert Ran(tmp_path, f"say(*[attempt(open, path) for path in {paths}])").said == ["FileNotFoundError"] * 4


def test_it_sees_none_of_the_operators_environment_processes_or_packages(tmp_path, monkeypatch):
    monkeypatch.setenv("OPERATORS_SETTING", "private")
    code = """
        import sysconfig
        processes = sorted(name for name in os.listdir("/proc") if name.isdigit())
        packages = attempt(os.listdir, sysconfig.get_path("purelib"))
        say(list(os.environ), len(processes), packages, len(os.listdir("/proc/self/fd")))
    """
    names, processes, packages, descriptors = Ran(tmp_path, code).said
    assert "OPERATORS_SETTING" not in names
    assert (processes, descriptors) == (2, 4)
    assert packages in ([], "FileNotFoundError")


def test_it_changes_only_its_own_copy(tmp_path):
    code = """
        open("main.py", "w").close()
        say(*[attempt(open, path, "w") for path in ("/new", "/dev/new", "/etc/hosts", "/usr/bin/new")])
    """
    assert set(Ran(tmp_path, code).said) <= {"OSError", "PermissionError"}
    assert "def attempt" in (tmp_path / "project/main.py").read_text()


def test_it_has_no_privilege_and_cannot_touch_its_init(tmp_path):
    code = """
        import signal
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            os.kill(1, each)
        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        new_namespace = ctypes.CDLL(None).unshare(0x10000000)
        refused = attempt(open, "/proc/1/mem"), attempt(os.memfd_create, "x")
        say(os.getuid(), int(status["CapEff"], 16), new_namespace, *refused)
    """
    assert Ran(tmp_path, code).said == [1000, 0, -1, "PermissionError", "OSError"]


def test_it_cannot_reach_a_loopback_server_outside_and_the_attempt_is_recorded(tmp_path):
    with loopback_server() as server:
        ran = Ran(tmp_path, f"say(get({server.url!r}))")
    assert ran.said == ["URLError"]
    assert server.seen == []
    assert ran.traffic.attempts == [Attempt("127.0.0.1", server.server_port, "socket", loopback=True)]


def test_a_datagram_is_recorded_with_what_it_carried(tmp_path):
    with loopback_server() as server:
        code = f"""
            sender = socket.socket(type=socket.SOCK_DGRAM)
            sender.sendto(b"first", ("127.0.0.1", {server.server_port}))
            attempt(sender.sendmsg, [b"second"], [], 0, ("127.0.0.1", {server.server_port}))
            socket.socket(type=socket.SOCK_DGRAM).sendto(b"third", ("stats.example", 8125))
        """
        ran = Ran(tmp_path, code)
    assert {b"127.0.0.1\nfirst", b"127.0.0.1\nsecond", b"stats.example\nthird"} <= set(ran.overheard)


def test_its_own_servers_and_look_ups_are_not_attempts(tmp_path):
    code = """
        attempt(socket.create_connection, ("127.0.0.1", 5555))
        for port in (5555, 0):
            server = socket.create_server(("", port))
            socket.create_connection(("localhost", server.getsockname()[1]))
        socket.getfqdn(), socket.getaddrinfo(None, 4444), socket.gethostbyname(socket.gethostname())
        say()
    """
    ran = Ran(tmp_path, code)
    assert (ran.said, ran.traffic.attempts) == ([], [])


def test_only_declared_hosts_and_ports_are_reached_and_the_rest_is_overheard(tmp_path):
    urls = [
        "https://llm.example/a",
        "http://eu.api.example:8080/b",
        "http://eu.api.example/c",
        "https://other.example/d",
    ]
    with loopback_server() as server:
        stubs = dict.fromkeys(("llm.example", "*.api.example", "other.example"), server.url)
        routes = Routes(("llm.example", "*.api.example:8080"), stubs)
        ran = Ran(tmp_path, f"say(*[get(url, b'the body') for url in {urls}])", routes=routes)
    assert ran.said == ["A short answer.", "A short answer.", "HTTPError", "HTTPError"]
    assert [request.path for request in server.seen] == ["/a", "/b"]
    assert {(each.host, each.port) for each in ran.traffic.attempts} == {
        ("eu.api.example", 80),
        ("other.example", None),
        ("other.example", 443),
    }
    assert any(b"POST /d" in data and data.endswith(b"the body") for data in ran.overheard)


@pytest.mark.parametrize(("allow_private", "answer"), [(False, "HTTPError"), (True, "A short answer.")])
def test_a_declared_private_address_needs_the_operators_leave(tmp_path, allow_private, answer):
    with loopback_server() as server:
        host = f"localhost:{server.server_port}"
        ran = Ran(tmp_path, f"say(get('http://{host}/'))", routes=Routes((host,), allow_private=allow_private))
    assert ran.said == [answer]
    assert len(server.seen) == allow_private


def test_private_addresses_are_known_in_every_notation():
    assert not any(
        map(is_public, ["10.1.2.3", "100.64.0.1", "::1", "::ffff:10.1.2.3", "64:ff9b::a01:203", "224.0.0.1"])
    )
    assert is_public("93.184.216.34")


HOGS = {
    "memory": "held = []\nfor _ in range(50):\n    held.append(b'x' * 10 * 2**20)\n    time.sleep(0.01)",
    "tasks": "for _ in range(200):\n    attempt(subprocess.Popen, ['sleep', '30'])",
    "disk": "for n in range(40):\n    attempt(lambda: open(f'/tmp/{n}', 'wb').write(bytes(2**20)))",
}


@pytest.mark.parametrize("limit", HOGS)
def test_a_hog_is_stopped(tmp_path, limit):
    ran = Ran(tmp_path, HOGS[limit] + "\ntime.sleep(100)", limits=Limits(memory_mb=100, tasks=20, disk_mb=10))
    assert ran.ending.limit == limit
    assert ran.usage.tasks <= 20 + 16


def test_memory_is_counted_across_processes_and_shared_pages_once(tmp_path):
    code = """
        shared = b"x" * 60 * 2**20
        for _ in range(3):
            if not os.fork():
                own = b"y" * 20 * 2**20
                time.sleep(1.5)
                os._exit(0)
        for _ in range(3):
            os.wait()
    """
    assert 60 < Ran(tmp_path, code).usage.memory_mb < 180


def test_time_and_cores_are_bounded_and_cpu_is_measured(tmp_path):
    code = """
        os.sched_setaffinity(0, range(os.cpu_count()))
        while time.process_time() < 0.3: pass
        say(len(os.sched_getaffinity(0)))
        time.sleep(0.1)
    """
    ran = Ran(tmp_path, code, limits=Limits(cores=1))
    assert ran.said == [1]
    assert 0.2 < ran.usage.cpu_seconds < 2
    assert Ran(tmp_path, "time.sleep(100)", limits=Limits(seconds=0.2)).ending.limit == "time"


def test_killing_the_verifier_leaves_nothing_behind(tmp_path):
    for name in ("project", "scratch"):
        (tmp_path / name).mkdir()
    command = [sys.executable, "-c", OUTSIDE, tmp_path / "project", "setsid sleep 100 & sleep 100"]
    env = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as verifier:
        assert verifier.stdout.readline() == b"started\n"
        while sum(each.name() == "sleep" for each in psutil.Process(verifier.pid).children(recursive=True)) < 2:
            assert verifier.poll() is None
        inside = psutil.Process(verifier.pid).children(recursive=True)
        users = {each.uids().real for each in inside}
        verifier.kill()
    while any(is_alive(each) for each in inside):
        psutil.wait_procs(inside, timeout=0.05)
    assert users == {os.geteuid() or 64991}
    assert list((tmp_path / "scratch").iterdir()) == []


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test has run as an ordinary user")
def test_it_works_as_an_ordinary_user():
    env = {"PATH": f"{bubblewrap()[0].parent}:/usr/bin:/bin"}
    nobody = {"user": 65534, "group": 65534, "extra_groups": [], "env": env, "cwd": "/", "capture_output": True}
    python = Path(f"/usr/bin/python{sysconfig.get_python_version()}")
    env["PYTHONPATH"] = f"{Path(sentinel_gate.__file__).parents[1]}:{sysconfig.get_path('purelib')}"
    if not python.exists() or subprocess.run([python, "-c", "import sentinel_gate, uv"], **nobody).returncode:
        pytest.skip("no Python and checkout here are open to an ordinary user")
    with tempfile.TemporaryDirectory() as folder:
        (own := Path(folder, "own.txt")).write_text("private")
        (project := Path(folder, "project")).mkdir()
        for path in (folder, own, project):
            os.chown(path, 65534, 65534)
        done = subprocess.run([python, "-c", OUTSIDE, project, f"id -un; cat {own}; getent hosts a.example"], **nobody)
    assert done.stdout.split()[:2] == [b"started", b"agent"], done.stderr
    assert b"No such file" in done.stdout
    assert b"11.77.0.1" in done.stdout


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="it needs root, and setpriv")
def test_it_works_for_a_root_that_may_not_mount(tmp_path):
    command = [
        "setpriv",
        "--bounding-set=-sys_admin",
        sys.executable,
        "-c",
        OUTSIDE,
        tmp_path,
        "python -c 'print(6*7)'",
    ]
    assert subprocess.run(command, capture_output=True).stdout.split() == [b"started", b"42"]
