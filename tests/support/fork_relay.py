"""Stands in for one fork (see forks.py): python fork_relay.py SOCKET [--pid-to=FD] ARGUMENT...

It hands its streams, environment and folder to the fork server, passes signals on, and ends as the fork ends.
"""

import marshal
import os
import signal
import socket
import sys
from contextlib import suppress


def relay(address, arguments):
    pid_to = int(arguments.pop(0).partition("=")[2]) if arguments[0].startswith("--pid-to=") else None
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    socket.send_fds(connection, [b"."], [0, 1, 2])
    connection.sendall(marshal.dumps((arguments, dict(os.environ), os.getcwd(), os.umask(0))))  # noqa: PTH109 (slow import)
    # The other end of a pipe must see it close when the fork closes it.
    os.closerange(0, 2)

    answers = connection.makefile()
    pid = int(answers.readline())

    def pass_on(number, _):
        with suppress(ProcessLookupError):
            os.kill(pid, number)

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, pass_on)
    if pid_to is not None:
        os.write(pid_to, str(pid).encode())
        os.close(pid_to)

    status = int(answers.readline())
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


if __name__ == "__main__":
    relay(sys.argv[1], sys.argv[2:])
