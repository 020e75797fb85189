"""Lets any process of `sentinel serve --workers` report for all, through files in a temporary folder that they share.

Each process keeps its metrics in memory and copies them to its file twice a second. The multiprocess mode of
`prometheus_client` is not used, because it keeps the only copy in memory-mapped files: deleting the folder would lose
the numbers, and a full disk would crash the process in the middle of a call.
"""

import json
import logging
import os
import secrets
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from prometheus_client import Metric

from sentinel_gate.server import metrics

log = logging.getLogger(__name__)

# For each metric's name, its samples: a name, labels and a value.
_Samples = dict[str, list[tuple[str, dict[str, str], float]]]


class SharedFile:
    """A file that one process writes, again and again, and the others read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._failing = False

    def write(self, content: object) -> None:
        """Replaces the file with `content` as JSON. A failure is logged once, and never disturbs a request."""
        folder, draft = self.path.parent, self.path.with_name(f"{self.path.name}.new")
        try:
            _ensure_private(folder)
            draft.write_text(json.dumps(content))
            draft.rename(self.path)
        except OSError as error:
            if not self._failing:
                log.warning("this process's metrics and status are out of date: cannot write in %s: %s", folder, error)
            self._failing = True
        else:
            self._failing = False


def _ensure_private(folder: Path) -> None:
    with suppress(FileExistsError):
        folder.mkdir(0o700)
        log.warning("the server's temporary folder %s was deleted, and has been made again", folder)
    found = folder.lstat()
    # After a deletion, anybody could have taken the name.
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
        raise PermissionError("it is no longer the server's own folder")


def read_all(folder: Path, pattern: str) -> Iterator[tuple[Path, bytes]]:
    """The matching files, with their content. There are none if the folder is not the server's own."""
    with suppress(OSError):
        _ensure_private(folder)
        for file in folder.glob(pattern):
            with suppress(FileNotFoundError):
                yield file, file.read_bytes()


class SharedMetrics:
    """One process's access to the metrics of all."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # The random part is for a later process that gets the same id.
        self._own = SharedFile(folder / f"{os.getpid()}-{secrets.token_hex(4)}.metrics")
        self._ended: dict[SharedFile, _Samples] = {}

    def publish(self) -> None:
        self._own.write(_own_samples())
        for file, samples in self._ended.items():
            if not file.path.exists():
                file.write(samples)

    def adopt(self, pid: int) -> None:
        """Drops the gauges of a process that has ended, and keeps its counters, so that the totals never fall."""
        gauges = {metric.name for metric in metrics.REGISTRY.collect() if metric.type == "gauge"}
        for path, content in list(read_all(self._folder, f"{pid}-*.metrics")):
            kept = {name: samples for name, samples in json.loads(content).items() if name not in gauges}
            self._ended[file := SharedFile(path)] = kept
            file.write(kept)

    def totals(self) -> Iterable[Metric]:
        # This process's numbers come from its file too. Newer ones would seem to fall when another answered next.
        files = {path: json.loads(content) for path, content in read_all(self._folder, "*.metrics")}
        if self._own.path not in files:
            files[self._own.path] = _own_samples()
        return [_total(metric, files.values()) for metric in metrics.REGISTRY.collect()]


def _own_samples() -> _Samples:
    return {metric.name: [sample[:3] for sample in metric.samples] for metric in metrics.REGISTRY.collect()}


def _total(metric: Metric, processes: Iterable[_Samples]) -> Metric:
    values = defaultdict(list)
    for process in processes:
        for name, labels, value in process.get(metric.name, ()):
            values[name, tuple(labels.items())].append(value)
    total = Metric(metric.name, metric.documentation, metric.type)
    for (name, pairs), found in values.items():
        total.add_sample(name, dict(pairs), max(found) if metric.name in metrics.HIGHEST else sum(found))
    return total
