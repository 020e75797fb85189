"""Bounds the analysis by the size of the code. Work is counted, not timed, so the same code gives the same report.

A step is about one look at one part of a value. Values are shared, so one short expression can stand for thousands
of parts: whatever loops over parts, fields or facts calls `spend` with their number, before it starts.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

_STEPS_PER_BYTE = 25
_STEPS_PER_FILE = 20_000
_MIN_SHARED = 10_000_000

# Not on the machine, because values are joined and compared in many places that have no other use for one.
_left = math.inf


class OutOfSteps(Exception):
    """The code takes more work than its size allows for."""


def spend(steps: int) -> None:
    global _left
    _left -= steps
    if _left < 0:
        raise OutOfSteps


class Budget:
    """Each file has steps of its own, so that one tangled file does not cost the findings in the others.

    As many again are shared, because a short file may call into all the rest.
    """

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self.own = {path: _STEPS_PER_FILE + _STEPS_PER_BYTE * size for path, size in sizes.items()}
        self.shared = _MIN_SHARED + _STEPS_PER_BYTE * sum(sizes.values())

    @contextmanager
    def charging(self, path: str) -> Iterator[None]:
        """For work that starts in `path`, wherever it leads."""
        global _left
        _left = self.own[path] + self.shared
        try:
            yield
        finally:
            left, _left = max(int(_left), 0), math.inf
            self.shared = min(self.shared, left)
            self.own[path] = left - self.shared
