"""Starts `sentinel` commands as forks of one process that has imported everything, so that a restart costs little.

Run as a script, this file is that process. It also gives the test its one handle inside a server: the detector runs
in the server's own threads, so nothing outside could stop it.
"""

import json
import os
import signal
import subprocess
import sys
import time
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil

# While a file of one of these names is in the launcher's folder, every scan does that.
DETECTOR_FAILS, DETECTOR_HANGS = "detector-fails", "detector-hangs"
_IMPORTED = ("server.serve", "registry.worker", "cli.serve", "cli.worker", "detect._loading")


class Launcher:
    def __init__(self, folder, environment):
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, folder],
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def start(self, arguments, environment, log):
        log.touch()
        print(json.dumps([list(map(str, arguments)), environment, str(log)]), file=self._process.stdin, flush=True)
        return psutil.Process(int(self._process.stdout.readline()))

    def close(self):
        self._process.communicate()


def _make_the_detector_stoppable(folder):
    from sentinel_gate.detect import Detector

    real = Detector.scan

    def scan(*given, **named):
        while (folder / DETECTOR_HANGS).exists():
            time.sleep(0.05)
        if (folder / DETECTOR_FAILS).exists():
            raise RuntimeError("the test has stopped the detector")
        return real(*given, **named)

    Detector.scan = scan


def _become(arguments, environment, log):
    from sentinel_gate.cli.main import main

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    out = os.open(log, os.O_WRONLY | os.O_APPEND)
    for source, number in ((os.open(os.devnull, os.O_RDONLY), 0), (out, 1), (out, 2)):
        os.dup2(source, number)
    os.environ.update(environment)
    sys.argv = ["sentinel", *arguments]
    try:
        main()
    except Exception:
        traceback.print_exc()
    finally:
        # An orderly exit would wait for threads that libraries started before the fork.
        os._exit(1)


def _serve(folder):
    for name in _IMPORTED:
        import_module(f"sentinel_gate.{name}")
    _make_the_detector_stoppable(folder)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            _become(*json.loads(line))
        print(child, flush=True)
    # The test has ended, or has itself been killed.
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.kill()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
