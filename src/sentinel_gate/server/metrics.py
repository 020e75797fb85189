"""The Prometheus metrics. Every label's value is one of the gate's own words, or a name from the configuration."""

from collections.abc import Iterator
from dataclasses import asdict

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from sentinel_gate import __version__
from sentinel_gate.server.series import Counter, Gauge, Highest, Histogram, Snapshot, summed
from sentinel_gate.store.watch import Backlog

requests = Counter("requests", "HTTP requests answered.", "method", "route", "status")
request_seconds = Histogram("request_seconds", "From a request's headers to the end of its reply.", "route")
decisions = Counter("decisions", "Verdicts, by the first rule that gave them.", "agent", "tool", "verdict", "rule")
decision_seconds = Histogram("decision_seconds", "From a call to its committed verdict.", "verdict")
executions = Counter("executions", "Dispatched calls, by how they ended.", "tool", "status")
execution_seconds = Histogram("execution_seconds", "From dispatch to the committed result.", "tool")
scan_seconds = Histogram("scan_seconds", "Scans by the detector, with their time in its queue.", "state")
job_seconds = Histogram("job_seconds", "The registry's jobs.", "task", "outcome")
records = Counter("audit_records", "Audit records written.", "kind")
turned_away = Counter("turned_away", "Requests refused with a 429 for lack of room.", "lane")
reloads = Counter("reloads", "Attempts to take up a newer configuration.", "outcome")
replacements = Counter("processes_replaced", "Processes that were replaced.", "cause")

in_flight = Gauge("requests_in_flight", "Requests being served.", "lane")
bytes_in_flight = Gauge("bytes_in_flight", "The size of their bodies.", "lane")
processes = Gauge("processes", "Processes that are running.")
memory = Gauge("resident_memory_bytes", "Their resident memory.")
loop_lag = Highest("event_loop_lag_seconds", "How late the busiest process has lately been for a timer.")
stale = Highest("configuration_stale", "1 while a process has refused the latest configuration, and runs an older one.")
loaded_at = Highest("configuration_loaded_timestamp_seconds", "When a configuration was last put in force.")

_BACKLOG = {
    "pending_approvals": "Approvals that wait for a person.",
    "oldest_pending_seconds": "The age of the oldest pending approval.",
    "unknown_calls": "Calls whose outcome a person must check.",
    "oldest_unsealed_seconds": "The age of the oldest audit record that is not in the chain yet.",
    "due_jobs": "Jobs that are due, and wait for a worker.",
}


def families(snapshots: list[Snapshot], backlog: Backlog | None) -> Iterator[Metric]:
    """All of the above, for a server's processes together, and what the database said, if it answered."""
    yield from summed(snapshots)
    build = GaugeMetricFamily("sentinel_build_info", "The release that is running.", labels=["version"])
    build.add_metric([__version__], 1)
    yield build
    yield GaugeMetricFamily("sentinel_database_up", "Whether the database answered.", int(backlog is not None))
    # Left out when not known: a zero would say that nothing waits.
    for name, value in (asdict(backlog) if backlog else {}).items():
        yield GaugeMetricFamily(f"sentinel_{name}", _BACKLOG[name], value)
