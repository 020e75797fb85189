"""Metrics, traces and logs of one server, with a collector of the test's own."""

import json
import re
import secrets
import signal
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from sentinel_gate.config.load import load
from sentinel_gate.errors import SentinelError
from sentinel_gate.server.telemetry import Telemetry
from tests.operation.support import metrics_of, open_metrics, put, serve, settings_for, start
from tests.support.deployment import eventually, sentinel
from tests.support.loopback import Loopback
from tests.support.mcp_clients import over_http

TOKEN, CONTENT = secrets.token_hex(8), f"private{secrets.token_hex(4)}"
MANUAL = Path(__file__).parents[2] / "docs/guides/monitoring.md"
ALERTS = Path(__file__).parents[2] / "deploy/alerts.yaml"


class Collector(Loopback):
    def __init__(self):
        self.bodies = bodies = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(200)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(Handler)
        self.environment = {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url, "OTEL_BSP_SCHEDULE_DELAY": "50"}

    def spans(self, trace=None):
        """By name."""
        exports = [ExportTraceServiceRequest.FromString(body) for body in self.bodies]
        scopes = [scope for export in exports for each in export.resource_spans for scope in each.scope_spans]
        return {span.name: span for scope in scopes for span in scope.spans if trace in (None, span.trace_id.hex())}


@pytest.fixture(scope="module")
def collector():
    started = Collector()
    started.start()
    yield started
    started.stop()


@pytest.fixture(scope="module")
def server(shared_deployment, shared_witness, collector):
    settings = settings_for(shared_witness, detection={"enabled": True})
    settings["tools"]["quick"]["run"]["headers"] = {"X-Api-Key": TOKEN}
    env = collector.environment | {"SENTINEL_LOG_FORMAT": "JSON", "SENTINEL_LOG_LEVEL": "debug"}
    file = put(shared_deployment.folder / "sentinel.yaml", settings)
    return serve(shared_deployment, file, "--metrics-port", 0, "--no-worker", env=env)


def lines_of(server):
    return [json.loads(line) for line in server.log.read_text().splitlines()]


def new_trace(flags="01"):
    trace, parent = secrets.token_hex(16), secrets.token_hex(8)
    return trace, parent, f"00-{trace}-{parent}-{flags}"


def traced_call(server, traceparent, tool="quick"):
    path = f"/v1/conversations/{server.agent.open()}/calls"
    return server.agent.post(path, json={"tool": tool}, headers={"traceparent": traceparent}).raise_for_status()


@pytest.mark.parametrize("path", ["/metrics", "/v1/status"])
def test_only_auditors_and_admins_may_look(server, path):
    roles = ("agent", "approver", "publisher", "auditor", "admin")
    assert [server.client(role, role).get(path).status_code for role in roles] == [403, 403, 403, 200, 200]
    assert httpx2.get(server.url + path, verify=False).status_code == 401


def test_the_metrics_count_what_happened(server, tools):
    before, conversation = metrics_of(server), server.agent.open(untrusted="Lunch is at noon.")
    for tool in ("quick", "quick", "wire"):
        server.agent.call(conversation, tool)
    now = open_metrics(server)

    def more(name, **labels):
        return now(name, **labels) - before(name, **labels)

    assert more("decisions_total", agent="assistant", tool="quick", verdict="allow") == 2
    assert more("decision_seconds_count", verdict="hold") == 1
    assert more("executions_total", tool="quick", status="executed") == 2
    assert more("requests_total", method="POST", route="/v1/conversations/{id}/calls", status="200") == 3
    assert more("scan_seconds_count", state="clean") == 1
    assert more("audit_records_total", kind="call.decided") == 3
    assert more("pending_approvals") == 1
    assert (
        more("decision_seconds_bucket", verdict="hold", le="+Inf")
        == more("decision_seconds_bucket", verdict="hold", le="120.0")
        == 1
    )
    assert 0 < more("decision_seconds_sum", verdict="hold") < more("request_seconds_sum")
    assert now("database_up") == 1 and now("oldest_pending_seconds") > 0


def test_a_call_joins_its_callers_trace_and_passes_it_on(server, collector, tools):
    trace, parent, header = new_trace()
    reply = traced_call(server, header)
    spans = eventually(lambda: len(found := collector.spans(trace)) == 3 and found)
    request = spans["POST /v1/conversations/{id}/calls"]
    assert request.parent_span_id.hex() == parent
    for step in (spans["decide"], spans["execute quick"]):
        assert step.parent_span_id == request.span_id
    said = {each.key: each.value.string_value for each in spans["decide"].attributes}
    assert (said["sentinel.verdict"], said["sentinel.call"]) == ("allow", reply.json()["id"])
    assert tools.requests[0]["headers"]["traceparent"].startswith(f"00-{trace}-{request.span_id.hex()}")

    verdict, access = (line for line in lines_of(server) if line.get("trace_id") == trace)
    assert verdict["request_id"] == access["request_id"] == reply.headers["sentinel-request-id"]
    assert (verdict["verdict"], access["status"], access["principal"]) == ("allow", 200, "assistant")


def test_an_mcp_call_joins_the_trace_in_its_meta(server, collector):
    with over_http(server.url, server.agent.key) as client:
        for _ in range(3):
            trace, _, header = new_trace()
            client.call_tool("quick", {}, meta={"traceparent": header})
    eventually(lambda: "decide" in collector.spans(trace))


def test_an_unsampled_trace_is_not_exported_and_a_broken_header_is_ignored(server, collector):
    unsampled, _, header = new_trace("00")
    traced_call(server, header)
    traced_call(server, "00-nonsense")
    last, _, header = new_trace()
    traced_call(server, header)
    eventually(lambda: collector.spans(last))
    assert collector.spans(unsampled) == {}


def test_nothing_that_a_caller_or_a_tool_wrote_reaches_metrics_spans_or_logs(server, collector, tools):
    tools.replies["/post"] = lambda _: (500, f"{CONTENT} {TOKEN}")
    conversation = server.agent.open(CONTENT)
    for tool in ("post", CONTENT):
        server.agent.call(conversation, tool, {CONTENT: CONTENT})
    for method, path in (
        ("GET", f"/{CONTENT}"),
        ("PURGE", f"/v1/calls/{CONTENT}?{CONTENT}"),
        ("GET", f"/proxy/{CONTENT}"),
    ):
        server.agent.request(method, path, headers={"baggage": f"user={CONTENT}", "user-agent": CONTENT})
    with over_http(server.url, server.agent.key) as client:
        client.call_tool(CONTENT, {"to": CONTENT})
    trace, _, header = new_trace()
    traced_call(server, header)
    eventually(lambda: collector.spans(trace))
    now = metrics_of(server)
    assert now("decisions_total", tool="(other)") == 2
    everything = now.text.encode() + server.log.read_bytes() + b"".join(collector.bodies)
    assert [text for text in (CONTENT, TOKEN, server.agent.key) if text.encode() in everything] == []


def test_the_manual_and_its_alerts_name_the_metrics_that_there_are(server):
    families = set(re.findall(r"^# TYPE (\S+)", metrics_of(server).text, re.MULTILINE))
    written = re.findall(r"sentinel_\w+", MANUAL.read_text() + ALERTS.read_text())
    named = {re.sub("_(bucket|count|sum)$", "", name) for name in written}
    assert named - {"sentinel_gate"} == families


def test_a_worker_has_metrics_traces_json_logs_and_reloads(server, shared_deployment, collector, tools):
    file = put(shared_deployment.folder / "worker.yaml", {"webhooks": {"allow_private": False}})
    flags = ("--config", file, "--metrics-port", 0, "--log-format", "json")
    worker = start(shared_deployment, "worker", *flags, env=collector.environment, says="(worker is running)")
    put(file, {"webhooks": {"allow_private": True}})
    worker.process.send_signal(signal.SIGHUP)
    eventually(lambda: "reloaded" in worker.log.read_text())
    sentinel("webhooks", "add", f"{tools.url}/hook", "-c", file, check=0)
    server.agent.call(server.agent.open(), "wire")
    eventually(lambda: tools.ran("/hook"))
    eventually(lambda: open_metrics(worker)("job_seconds_count", outcome="succeeded"))
    worker.process.terminate()
    assert worker.process.wait(60) == 0
    assert any(name.startswith("job ") for name in collector.spans())
    assert {line["process"] for line in lines_of(worker)} == {worker.process.pid}
    details = [record["detail"] for record in shared_deployment.records("configuration.loaded")]
    assert [detail["trigger"] for detail in details if detail["by"] == "worker"] == ["start", "signal"]


def test_unconfigured_the_tracing_sdk_is_not_imported_and_logs_still_carry_the_trace(deployment, tools):
    file = put(deployment.folder / "sentinel.yaml", settings_for(tools))
    flags = ("--log-format", "json", "--log-level", "debug", "--no-worker", "--metrics-port", 0)
    server = serve(deployment, file, *flags, program=(sys.executable, "-X", "importtime", "-m", "sentinel_gate"))
    trace, _, header = new_trace()
    traced_call(server, header)
    eventually(lambda: f'"trace_id": "{trace}"' in server.log.read_text())
    imported = server.log.read_text()
    assert "prometheus_client" in imported and not re.search(r"opentelemetry\.(sdk|exporter)", imported)
    assert "traceparent" not in tools.requests[0]["headers"]

    deployment.as_superuser(f"ALTER DATABASE {deployment.name} ALLOW_CONNECTIONS false")
    deployment.as_superuser(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{deployment.name}'"
    )
    eventually(lambda: server.agent.get("/health").status_code == 503)
    assert server.agent.get("/health/live").status_code == 200
    without = open_metrics(server)
    assert "sentinel_database_up 0" in without.text and "pending_approvals" not in without.text


@pytest.mark.parametrize(
    ("more", "why"),
    [({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "http/protobuf"), ({"OTEL_EXPORTER_OTLP_ENDPOINT": "x:1"}, "a URL")],
)
def test_tracing_that_could_not_work_is_refused(tmp_path, monkeypatch, collector, more, why):
    for name, value in (collector.environment | more).items():
        monkeypatch.setenv(name, value)
    config = load(put(tmp_path / "sentinel.yaml", {}))
    with pytest.raises(SentinelError, match=why):
        Telemetry(config, "sentinel")
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "none")
    assert Telemetry(config, "sentinel").tracer is None
