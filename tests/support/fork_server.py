"""Imports the product once, then forks a program for each relay that connects (see forks.py)."""

import atexit
import gc
import importlib
import io
import marshal
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path

# What the product imports only when it needs it, and what the tests' MCP server imports.
LIBRARIES = ("mcp.server.lowlevel", "mcp.server.stdio", "mcp.server.streamable_http", "rich.console", "uvloop")
# Scripts, and the adapters, which need frameworks that may not be installed.
NOT_IMPORTED = ("__main__", ".client.", ".demo.", ".sandbox.", "schema_worker")


def import_everything():
    import sentinel_gate

    found = (module.name for module in pkgutil.walk_packages(sentinel_gate.__path__, "sentinel_gate."))
    for name in (*LIBRARIES, *(name for name in found if not any(part in name for part in NOT_IMPORTED))):
        # A broken module fails the tests that use it, and not all the others.
        with suppress(Exception):
            importlib.import_module(name)


def serve(listener):
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        if os.fork() == 0:
            try:
                listener.close()
                watch(connection)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(0)
        connection.close()
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def watch(connection):
    """Forks the program, and tells the relay its id and then its exit status. If the relay dies, so does the fork."""
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    with connection.makefile("rb") as request:
        arguments, environment, folder, umask = marshal.load(request)
    if (pid := os.fork()) == 0:
        connection.close()
        take_over(streams, environment, folder, umask)
        os._exit(run(arguments))
    for number in (*streams, 1):
        os.close(number)

    def end_with_the_relay():
        with suppress(OSError):
            connection.recv(1)
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    threading.Thread(target=end_with_the_relay, daemon=True).start()
    with suppress(OSError):
        connection.sendall(b"%d\n" % pid)
    _, status = os.waitpid(pid, 0)
    with suppress(OSError):
        connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(status))


def take_over(streams, environment, folder, umask):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    os.umask(umask)
    tempfile.tempdir = None
    # The old streams remember what kind of file they were opened on.
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        old = getattr(sys, name)
        binary = open(number, "wb" if number else "rb", closefd=False)  # noqa: SIM115
        new = io.TextIOWrapper(binary, old.encoding, old.errors, line_buffering=number == 2 or old.write_through)
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)


def run(arguments):
    """Does what `python *arguments` does, and returns the exit status."""
    status = 0
    try:
        sys.orig_argv = [sys.executable, *arguments]
        if added := os.environ.get("PYTHONPATH"):
            sys.path[:0] = added.split(os.pathsep)
            sys.modules.pop("sitecustomize", None)
            with suppress(ModuleNotFoundError):
                importlib.import_module("sitecustomize")
        if arguments[0] == "-m":
            sys.argv = arguments[1:]
            sys.modules.pop(arguments[1] if arguments[1] != "sentinel_gate" else "", None)
            runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        else:
            sys.argv = arguments
            sys.path.insert(0, str(Path(arguments[0]).parent))
            runpy.run_path(arguments[0], run_name="__main__")
    except SystemExit as leaving:
        status = leaving.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        traceback.print_exc()
        status = 1
    # The interpreter's own exit would wait for native threads that libraries started before the fork.
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    return status


if __name__ == "__main__":
    gc.disable()
    import_everything()
    gc.freeze()
    gc.enable()
    print("ready", flush=True)
    serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
