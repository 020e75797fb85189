"""Turns what the gate reports into metrics, spans and lines of the debug log."""

import logging
import os
from time import perf_counter
from typing import TYPE_CHECKING

from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.observer import Observer
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.verdicts import Verdict
from sentinel_gate.server import metrics

if TYPE_CHECKING:
    from sentinel_gate.server.tracing import Tracer

log = logging.getLogger(__name__)

# The label for a name that is not in the configuration, so that a caller cannot create new series.
_OTHER = "(other)"


class Telemetry(Observer):
    def __init__(self, config: Configuration, service: str) -> None:
        self.config = config
        self.tracer = _tracer(service)
        # Exported as 0 from the start: an alert on `increase()` would miss a series that first appears at 1.
        for kind in ("tool.suspended", "configuration.refused"):
            metrics.records.labels(kind)

    def decided(self, agent: str, tool: str, conversation: str, call: str, verdict: Verdict, began: float) -> None:
        seconds, outcome, settings = perf_counter() - began, verdict.outcome.value, self.config.settings
        tool = tool if tool in settings.tools else _OTHER
        rule = verdict.reasons[0].rule if verdict.reasons else ""
        metrics.decisions.labels(agent if agent in settings.agents else _OTHER, tool, outcome, rule).inc()
        metrics.decision_seconds.labels(outcome).observe(seconds)
        if self.tracer or log.isEnabledFor(logging.DEBUG):
            about = {"agent": agent, "tool": tool, "conversation": conversation, "call": call, "verdict": outcome}
            log.debug("%s by %s to %s: %s (%s)", call, agent, tool, outcome, rule, extra={"fields": about})
            if self.tracer:
                rules = {"sentinel.rules": [reason.rule for reason in verdict.reasons]}
                self.tracer.step("decide", seconds, {f"sentinel.{key}": about[key] for key in about} | rules)

    def executed(self, tool: str, call: str, status: str, began: float) -> None:
        seconds = perf_counter() - began
        metrics.executions.labels(tool, status).inc()
        metrics.execution_seconds.labels(tool).observe(seconds)
        if self.tracer:
            about = {"sentinel.tool": tool, "sentinel.call": call, "sentinel.status": str(status)}
            self.tracer.step(f"execute {tool}", seconds, about, failed=status != "executed")

    def scanned(self, state: str, began: float) -> None:
        seconds = perf_counter() - began
        metrics.scan_seconds.labels(state).observe(seconds)
        if self.tracer:
            self.tracer.step("scan", seconds, {"sentinel.state": str(state)})

    def worked(self, task: str, succeeded: bool, began: float) -> None:
        seconds = perf_counter() - began
        metrics.job_seconds.labels(task, "succeeded" if succeeded else "failed").observe(seconds)
        if self.tracer:
            self.tracer.step(f"job {task}", seconds, {"sentinel.task": task}, failed=not succeeded)

    def recorded(self, kind: str) -> None:
        metrics.records.labels(kind).inc()

    def trace_headers(self) -> dict[str, str]:
        return self.tracer.headers() if self.tracer else {}


def _tracer(service: str) -> "Tracer | None":
    def setting(*names: str) -> str:
        return next(filter(None, (os.environ.get(f"OTEL_{name}", "").strip().lower() for name in names)), "")

    endpoint = setting("EXPORTER_OTLP_TRACES_ENDPOINT", "EXPORTER_OTLP_ENDPOINT")
    if not endpoint or setting("SDK_DISABLED") == "true" or setting("TRACES_EXPORTER") == "none":
        return None
    if not endpoint.startswith(("http://", "https://")):
        raise SentinelError("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://collector:4318")
    if setting("EXPORTER_OTLP_TRACES_PROTOCOL", "EXPORTER_OTLP_PROTOCOL") not in ("", "http/protobuf"):
        raise SentinelError(
            "traces go out as OTLP over HTTP: set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf and use the collector's "
            "HTTP port (4318), or set OTEL_TRACES_EXPORTER=none"
        )
    from sentinel_gate.server.tracing import Tracer

    return Tracer(service)
