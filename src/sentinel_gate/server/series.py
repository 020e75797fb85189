"""Counters, histograms and gauges as plain numbers, and their sum over the processes of a server.

`prometheus_client` only writes them out. Its own series take a lock, and with several processes a system call, for
each change, and a call makes a dozen changes.
"""

import json
import os
import secrets
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import ClassVar

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

# By family: each series' label values, and its numbers.
Snapshot = dict[str, list[tuple[list[str], list[float]]]]

_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 120.0)
_FAMILIES: dict[str, "_Family"] = {}


class _Family:
    width: ClassVar[int] = 1

    def __init__(self, name: str, says: str, *labels: str) -> None:
        self.name, self.says, self.labels = f"sentinel_{name}", says, labels
        self.series: defaultdict[tuple[object, ...], list[float]] = defaultdict(lambda: [0] * self.width)
        _FAMILIES[self.name] = self

    def combine(self, values: Iterable[float]) -> float:
        return sum(values)

    def expose(self, series: dict[tuple[str, ...], list[float]]) -> Metric:
        kind = CounterMetricFamily if isinstance(self, Counter) else GaugeMetricFamily
        family = kind(self.name, self.says, labels=self.labels)
        for labels, (value,) in series.items():
            family.add_metric(labels, value)
        return family


class Counter(_Family):
    def add(self, *labels: object) -> None:
        self.series[labels][0] += 1

    def show(self, *labels: object) -> None:
        """As 0, until there is something to count. A series that begins at 1 shows no increase."""
        self.series.setdefault(labels, [0])


class Gauge(_Family):
    """Summed over the processes that are running."""

    def set(self, value: float, *labels: object) -> None:
        self.series[labels][0] = value


class Highest(Gauge):
    def combine(self, values: Iterable[float]) -> float:
        return max(values)


class Histogram(_Family):
    # A count for each bound, one for what is past them all, and the sum.
    width = len(_BOUNDS) + 2

    def observe(self, seconds: float, *labels: object) -> None:
        numbers = self.series[labels]
        numbers[bisect_left(_BOUNDS, seconds)] += 1
        numbers[-1] += seconds

    def expose(self, series: dict[tuple[str, ...], list[float]]) -> Metric:
        family = HistogramMetricFamily(self.name, self.says, labels=self.labels)
        for labels, (*counts, total) in series.items():
            family.add_metric(labels, list(zip([*map(str, _BOUNDS), "+Inf"], accumulate(counts), strict=True)), total)
        return family


def snapshot() -> Snapshot:
    return {
        name: [(list(map(str, labels)), numbers.copy()) for labels, numbers in family.series.copy().items()]
        for name, family in _FAMILIES.items()
    }


def summed(snapshots: list[Snapshot]) -> Iterator[Metric]:
    for name, family in _FAMILIES.items():
        found: defaultdict[tuple[str, ...], list[list[float]]] = defaultdict(list)
        for labels, numbers in (series for each in snapshots for series in each.get(name, ())):
            found[tuple(labels)].append(numbers)
        yield family.expose(
            {labels: list(map(family.combine, zip(*rows, strict=True))) for labels, rows in found.items()}
        )


def forget() -> None:
    """For a forked process, which must not count its parent's numbers again."""
    for family in _FAMILIES.values():
        family.series.clear()


def publish(folder: Path) -> None:
    """For the other processes to read."""
    _write(folder / _own_name(os.getpid()), snapshot())


def published(folder: Path) -> list[Snapshot]:
    return [json.loads(file.read_bytes()) for file in folder.glob("*.series")]


def retire(folder: Path, pid: int) -> None:
    """The gauges of a process that has ended go. Its counts stay, or the sums would fall."""
    for file in folder.glob(f"{pid}-*.series"):
        kept = json.loads(file.read_bytes())
        _write(file, {name: kept[name] for name in kept if not isinstance(_FAMILIES.get(name), Gauge)})


@cache
def _own_name(pid: int) -> str:
    # A later process may get the same id.
    return f"{pid}-{secrets.token_hex(4)}.series"


def _write(file: Path, kept: Snapshot) -> None:
    # A full disk makes the metrics stale, and must do no more than that.
    with suppress(OSError):
        draft = file.with_suffix(".draft")
        draft.write_text(json.dumps(kept))
        draft.rename(file)
