"""Runs the commands in a page's `console` blocks in one shell, as a reader would, and checks what they print.

A line that starts with `$ ` is a command, and must exit 0 unless it ends in `# exits N`. The lines below it must be
among its output, in order, where `…` stands for any text. A command that ends in `&` is left running once it has
printed them.
"""

import os
import re
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass

from tests.support.deployment import eventually


@dataclass(frozen=True)
class Step:
    command: str
    shown: str

    @property
    def status(self):
        return int(found[1]) if (found := re.search(r"# exits (\d+)", self.command)) else 0

    def is_shown_in(self, output):
        """Spacing is ignored, since commands wrap their text to the terminal."""
        pieces = (" ".join(piece.split()) for piece in re.split("[…\n]", self.shown))
        return re.search(".*?".join(map(re.escape, pieces)), " ".join(output.split())) is not None


def steps_of(page):
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    return [Step(*parts) for parts in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", blocks, re.MULTILINE)]


def follow(steps, folder, env, logs):
    with subprocess.Popen(["bash"], stdin=subprocess.PIPE, cwd=folder, env=env, text=True, process_group=0) as shell:
        try:
            for number, step in enumerate(steps):
                _take(step, shell, logs / f"{number}.out", logs / f"{number}.status")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)


def _take(step, shell, output, status):
    print(f"{{ {step.command}\n}} >'{output}' 2>&1 </dev/null; echo $? >'{status}'", file=shell.stdin, flush=True)
    exited = int(eventually(lambda: status.exists() and status.read_text(), 200))
    if step.command.endswith("&"):
        with suppress(AssertionError):
            eventually(lambda: step.is_shown_in(output.read_text()))
    printed = output.read_text()
    assert exited == step.status and step.is_shown_in(printed), f"$ {step.command}\n{printed}\nexit status {exited}"
