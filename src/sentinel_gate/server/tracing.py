"""OpenTelemetry traces. This module, and the SDK with it, is imported only where an endpoint is configured.

The provider is never made the global one. FastAPI and the MCP SDK would then add spans of their own, with URLs and
the text of exceptions in them.
"""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from sentinel_gate import __version__

Attributes = Mapping[str, str | int | list[str]]

_PROPAGATOR = TraceContextTextMapPropagator()
# Shutdown waits for the last export, and the SDK's own ten seconds are long for a collector that is down.
_EXPORT_SECONDS = 3


class Tracer:
    def __init__(self, service: str) -> None:
        own = Resource.create({"service.name": service, "service.version": __version__, "process.pid": os.getpid()})
        self._provider = TracerProvider(resource=own.merge(OTELResourceDetector().detect()), shutdown_on_exit=False)
        timed = any(os.environ.get(f"OTEL_EXPORTER_OTLP_{signal}TIMEOUT") for signal in ("", "TRACES_"))
        exporter = OTLPSpanExporter(timeout=None if timed else _EXPORT_SECONDS)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("sentinel", __version__)

    @contextmanager
    def request(self, headers: list[tuple[bytes, bytes]]) -> Iterator[Span]:
        """Of the caller's context it takes the trace alone, and no baggage."""
        carrier = {name.decode(): value.decode("latin-1") for name, value in headers if name.startswith(b"trace")}
        with self._tracer.start_as_current_span(
            "request",
            _PROPAGATOR.extract(carrier, Context()),
            SpanKind.SERVER,
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            yield span

    def describe(self, span: Span, method: str, route: str, status: int, more: Attributes) -> None:
        span.update_name(f"{method} {route}")
        span.set_attributes(
            {"http.request.method": method, "http.route": route, "http.response.status_code": status, **more}
        )
        if status >= 500:
            span.set_status(StatusCode.ERROR)

    def step(self, name: str, seconds: float, attributes: Attributes, *, failed: bool = False) -> None:
        """One that has just ended, after `seconds`."""
        now = time.time_ns()
        span = self._tracer.start_span(name, attributes=attributes, start_time=now - int(seconds * 1e9))
        if failed:
            span.set_status(StatusCode.ERROR)
        span.end(now)

    def headers(self) -> dict[str, str]:
        carrier: dict[str, str] = {}
        _PROPAGATOR.inject(carrier)
        return carrier

    def close(self) -> None:
        self._provider.shutdown()
