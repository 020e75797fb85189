"""The Prometheus metrics. Every label's value is one of the gate's own words, or a name from the configuration.

With several processes, `PROMETHEUS_MULTIPROC_DIR` is set before this is imported, and the library keeps each
process's values in files there.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from sentinel_gate import __version__
from sentinel_gate.store.watch import Backlog

disable_created_metrics()  # type: ignore[no-untyped-call]

_OWN = CollectorRegistry()
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120)
_BACKLOG = {
    "pending_approvals": "Approvals that wait for a person.",
    "oldest_pending_seconds": "The age of the oldest pending approval.",
    "unknown_calls": "Calls whose outcome a person must check.",
    "oldest_unsealed_seconds": "The age of the oldest audit record that is not in the chain yet.",
    "due_jobs": "Jobs that are due, and wait for a worker.",
}


# Each of these gives a function from the labels' values to the series, which is looked up once.
def _counter(name: str, says: str, *labels: str) -> Callable[..., Counter]:
    return cache(Counter(f"sentinel_{name}", says, labels, registry=_OWN).labels)


def _histogram(name: str, says: str, *labels: str) -> Callable[..., Histogram]:
    return cache(Histogram(f"sentinel_{name}", says, labels, registry=_OWN, buckets=_BUCKETS).labels)


def _total(name: str, says: str, *labels: str) -> Gauge:
    return Gauge(f"sentinel_{name}", says, labels, registry=_OWN, multiprocess_mode="livesum")


def _worst(name: str, says: str) -> Gauge:
    return Gauge(f"sentinel_{name}", says, registry=_OWN, multiprocess_mode="livemax")


requests = _counter("requests", "HTTP requests answered.", "method", "route", "status")
request_seconds = _histogram("request_seconds", "From a request's headers to the end of its reply.", "route")
decisions = _counter("decisions", "Verdicts, by the first rule that gave them.", "agent", "tool", "verdict", "rule")
decision_seconds = _histogram("decision_seconds", "From a call to its committed verdict.", "verdict")
executions = _counter("executions", "Dispatched calls, by how they ended.", "tool", "status")
execution_seconds = _histogram("execution_seconds", "From dispatch to the committed result.", "tool")
scan_seconds = _histogram("scan_seconds", "Scans by the detector, with their time in its queue.", "state")
job_seconds = _histogram("job_seconds", "The registry's jobs.", "task", "outcome")
records = _counter("audit_records", "Audit records written.", "kind")
turned_away = _counter("turned_away", "Requests refused with a 429 for lack of room.", "lane")
reloads = _counter("reloads", "Attempts to take up a newer configuration.", "outcome")
replacements = _counter("processes_replaced", "Processes that were replaced.", "cause")

in_flight = _total("requests_in_flight", "Requests being served.", "lane")
bytes_in_flight = _total("bytes_in_flight", "The size of their bodies.", "lane")
processes = _total("processes", "Processes that are running.")
memory = _total("resident_memory_bytes", "Their resident memory.")
loop_lag = _worst("event_loop_lag_seconds", "How late the busiest process has lately been for a timer.")
stale = _worst("configuration_stale", "1 while a process has refused the latest configuration, and runs an older one.")
loaded_at = _worst("configuration_loaded_timestamp_seconds", "When a configuration was last put in force.")


class Exposition(Collector):
    """All of the above, for every process that shares `folder`, and what the database says at the time."""

    def __init__(self, folder: Path | None, backlog: Callable[[], Backlog | None]) -> None:
        self._kept: Collector = MultiProcessCollector(None, str(folder)) if folder else _OWN  # type: ignore[no-untyped-call]
        self._backlog = backlog

    def collect(self) -> Iterator[Metric]:
        yield from self._kept.collect()
        build = GaugeMetricFamily("sentinel_build_info", "The release that is running.", labels=["version"])
        build.add_metric([__version__], 1)
        yield build
        backlog = self._backlog()
        yield GaugeMetricFamily("sentinel_database_up", "Whether the database answered.", int(backlog is not None))
        # Left out when not known: a zero would say that nothing waits.
        for name, value in (asdict(backlog) if backlog else {}).items():
            yield GaugeMetricFamily(f"sentinel_{name}", _BACKLOG[name], value)
