"""Starts Python programs quickly, as forks of one process that has already imported everything.

A server's imports take seconds of CPU, and the tests start hundreds of processes. A fork is still a process of its
own, with its own environment, folder, streams, signals and exit status. Use `sys.executable` instead where the test is
about start-up itself, a terminal, process groups, or the process's parent.

`fork_server.py` is the process that forks. `fork_relay.py` stands in for the fork as the caller's child.
"""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from signal import SIGKILL, SIGTERM

# As it was before any test changed it.
_ENVIRONMENT = dict(os.environ)


@cache
def python():
    """A command line that takes the place of `python`. Follow it with a script, or with `-m` and a module."""
    folder = tempfile.mkdtemp(prefix="forks-", dir="/tmp")  # A socket's path must be short.
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    address = f"{folder}/socket"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen(128)
        server = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("fork_server.py"), str(listener.fileno())],
            env=_ENVIRONMENT,
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
    # It ends when its input closes, so it also goes when this process is killed.
    atexit.register(server.communicate)
    assert server.stdout.readline() == b"ready\n", "the fork server did not start"
    return sys.executable, "-I", "-S", str(Path(__file__).with_name("fork_relay.py")), address


class Fork:
    """Like `subprocess.Popen([python, *arguments])`. Its `pid` is the fork's, and signals go straight to the fork."""

    def __init__(self, arguments, **options):
        command = python()
        ours, theirs = os.pipe()
        self._relay = subprocess.Popen([*command, f"--pid-to={theirs}", *arguments], pass_fds=[theirs], **options)
        os.close(theirs)
        with os.fdopen(ours) as told:
            self.pid = int(told.read())

    def __getattr__(self, name):
        return getattr(self._relay, name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._relay.__exit__(*error)

    def send_signal(self, number):
        if self._relay.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(SIGTERM)

    def kill(self):
        self.send_signal(SIGKILL)
