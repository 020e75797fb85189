"""Inspects an upload in a process of its own: a crafted header can keep a parser busy, and the gate must not wait."""

import asyncio
import resource
import sys
from dataclasses import astuple
from subprocess import DEVNULL, PIPE

from sentinel_gate.refusals import Refusal
from sentinel_gate.registry.archive import Limits, inspect
from sentinel_gate.verify.archive import PastLimit

_CPU_SECONDS = 60
# By exit status.
_REFUSALS = {10: Refusal, 11: PastLimit}


async def manifest_of(archive: bytes, limits: Limits) -> bytes:
    """As `inspect`."""
    command = sys.executable, "-P", "-m", __name__, *map(str, astuple(limits))
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    answer, _ = await process.communicate(archive)
    if refusal := _REFUSALS.get(process.returncode or 0):
        raise refusal(answer.decode())
    if process.returncode:
        raise Refusal(f"reading the archive failed, or took more than {_CPU_SECONDS} seconds; try 'sentinel publish'")
    return answer


def _main() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
    try:
        sys.stdout.buffer.write(inspect(sys.stdin.buffer.read(), Limits(*map(int, sys.argv[1:]))))
    except Refusal as refusal:
        sys.stdout.buffer.write(str(refusal).encode())
        sys.exit(next(status for status, kind in _REFUSALS.items() if type(refusal) is kind))


if __name__ == "__main__":
    _main()
