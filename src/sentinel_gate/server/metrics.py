"""The Prometheus metrics. Their names and labels are public, and listed in docs/guides/monitoring.md.

A label's value is always a fixed word or a name from the configuration, so that a caller cannot create new series.
"""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily

from sentinel_gate import __version__
from sentinel_gate.store.watch import Backlog

# This process's own metrics.
REGISTRY = CollectorRegistry()
# The `_created` series are timestamps, which cannot be added up over processes.
disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 120.0)
_counter = partial(Counter, namespace="sentinel", registry=REGISTRY)
_gauge = partial(Gauge, namespace="sentinel", registry=REGISTRY)
_histogram = partial(Histogram, namespace="sentinel", registry=REGISTRY, buckets=_SECONDS)

requests = _counter("requests", "HTTP requests answered.", ["method", "route", "status"])
request_seconds = _histogram("request_seconds", "From a request's headers to the end of its reply.", ["route"])
decisions = _counter("decisions", "Verdicts, by the first rule that gave them.", ["agent", "tool", "verdict", "rule"])
decision_seconds = _histogram("decision_seconds", "From a call to its committed verdict.", ["verdict"])
executions = _counter("executions", "Dispatched calls, by how they ended.", ["tool", "status"])
execution_seconds = _histogram("execution_seconds", "From dispatch to the committed result.", ["tool"])
scan_seconds = _histogram("scan_seconds", "Scans by the detector, with their time in its queue.", ["state"])
job_seconds = _histogram("job_seconds", "The registry's jobs.", ["task", "outcome"])
records = _counter("audit_records", "Audit records written.", ["kind"])
turned_away = _counter("turned_away", "Requests refused with a 429 for lack of room.", ["lane"])
reloads = _counter("reloads", "Attempts to reload the configuration.", ["outcome"])
replacements = _counter("processes_replaced", "Processes that were replaced.", ["cause"])

in_flight = _gauge("requests_in_flight", "Requests being served.", ["lane"])
bytes_in_flight = _gauge("bytes_in_flight", "The size of the bodies of the requests being served.", ["lane"])
processes = _gauge("processes", "Processes that are running.")
memory = _gauge("resident_memory_bytes", "The resident memory of those processes.")
loop_lag = _gauge("event_loop_lag_seconds", "The longest stall of any process's event loop in the last 30 seconds.")
stale = _gauge("configuration_stale", "1 while a process has refused the latest configuration, and runs an older one.")
loaded_at = _gauge("configuration_loaded_timestamp_seconds", "When a configuration was last put in force.")

# A server with several processes reports the highest value of these, and the sum of all the others.
HIGHEST = {metric.name for gauge in (loop_lag, stale, loaded_at) for metric in gauge.describe()}

_BACKLOG = {
    "pending_approvals": "Approvals that wait for a person.",
    "oldest_pending_seconds": "The age of the oldest pending approval.",
    "unknown_calls": "Calls whose outcome a person must check.",
    "oldest_unsealed_seconds": "The age of the oldest audit record that is not in the chain yet.",
    "due_jobs": "Jobs that are due, and wait for a worker.",
}


def of_deployment(backlog: Backlog | None) -> Iterator[Metric]:
    """The metrics that are the same in every process. `backlog` is None if the database did not answer."""
    build = GaugeMetricFamily("sentinel_build_info", "The release that is running.", labels=["version"])
    build.add_metric([__version__], 1)
    yield build
    yield GaugeMetricFamily("sentinel_database_up", "Whether the database answered.", int(backlog is not None))
    # Left out when not known: a zero would say that nothing waits.
    for name, value in (asdict(backlog) if backlog else {}).items():
        yield GaugeMetricFamily(f"sentinel_{name}", _BACKLOG[name], value)
