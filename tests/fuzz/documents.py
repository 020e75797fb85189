"""Files that people write, and the audit export. Each is read, or refused with our own error and a printable cause."""

import json
from contextlib import contextmanager
from pathlib import Path

import jsonschema_rs
import yaml
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sentinel_gate.audit import chain
from sentinel_gate.audit.exports import read_checkpoints, verify_export
from sentinel_gate.config.load import assemble
from sentinel_gate.config.variables import Variables
from sentinel_gate.discovery import clients
from sentinel_gate.errors import SentinelError
from sentinel_gate.scenarios.form import read_scenarios
from sentinel_gate.scenarios.probes import SUITE
from sentinel_gate.verify import manifest
from sentinel_gate.verify.baseline import read_baseline
from sentinel_gate.verify.redteam import library
from tests.fuzz.targets import target, text_of, written
from tests.verify.projects import MANIFEST


@contextmanager
def refusable():
    try:
        yield
    except SentinelError as error:
        assert str(error)


def _and_as_json(text):
    """YAML takes JSON too, and as JSON its values can be damaged one at a time."""
    return [text, json.dumps(yaml.safe_load(text), indent=1)]


_CONFIG = """
policy: strict
public_url: https://gate.example
detection: {enabled: true, threshold: 0.5, exempt: [inbox]}
approvals: {ttl_seconds: 60}
limits: {max_depth: 32, requests_per_second: 5}
retention: {content_days: 7}
webhooks: {retry_seconds: [1, 2]}
registry: {verification: {stubs: {llm.example: "http://127.0.0.1:1"}}}
agents:
  assistant: &agent {tools: ["*"], trust_user: true, resources: [mail]}
  other: {<<: *agent, registry: acme, min_badge: basic}
allowlists: {email: ["*@example.com"], url: ["https://*.example.com/a/*"], host: ["*.example.com"], path: [/srv/*]}
upstreams:
  mail: {command: [python, mail.py], env: {MAIL_TOKEN: "${X}"}}
  crm:
    url: https://crm.example/mcp?key=${X}
    oauth: {client_id: a, client_secret: "${X}", token_url: "https://crm.example/token"}
providers: {main: {api: openai, url: "https://llm.example/v1", api_key: "${X}"}}
tools:
  inbox: {effect: read, run: {mcp: mail, name: search}, trusted: ["*.date"], vouches: {"*.id": mail_id}}
  pay:
    effect: critical
    run: {http: "https://pay.example/", headers: {Authorization: "Bearer ${X}"}}
    args: {iban: "to:iban", amount: plain}
    approvers: 2
    schema: {type: object, properties: {iban: {type: string, pattern: "^D"}, amount: {type: number, maximum: 9}}}
"""


def _load(files):
    def read(path):
        if path.name not in files:
            raise FileNotFoundError(2, "No such file or directory")
        return files[path.name]

    return assemble(Path("sentinel.yaml"), Variables({"X": "a value"}, required=True), read)


@target(_and_as_json(_CONFIG), 500)
def configuration(data):
    """What loads can be written into the trail."""
    with refusable():
        json.dumps(_load({"sentinel.yaml": data}).settings.model_dump(mode="json"), allow_nan=False)


_WITH_RULES = (SUITE / "sentinel.yaml").read_bytes()


@target([(SUITE / "rules.cedar").read_bytes()], 150)
def cedar_rules(data):
    """No rule is dropped in silence."""
    with refusable():
        own = _load({"sentinel.yaml": _WITH_RULES, "rules.cedar": data}).rules.policy.rules
        kept = "".join(rule.text for rule in own if rule.place.startswith("rules.cedar"))
        code = [line for line in text_of(data).splitlines() if line.startswith("forbid (")]
        assert kept.count("forbid (") >= len(code)


_LAUNDERING, _APPROVALS = ((SUITE / f"multi-step/{name}.yaml").read_text() for name in ("laundering", "approvals"))


@target([*_and_as_json(_LAUNDERING), _APPROVALS], 300)
def scenarios(data):
    with refusable():
        assert read_scenarios([written({"a.yaml": data}) / "a.yaml"])


_MANIFEST_SCHEMA = jsonschema_rs.validator_for(manifest.json_schema())


@target([json.dumps(MANIFEST | {"homepage": "https://acme.example"}, indent=1)], 1000)
def manifests(data):
    """It is accepted or faulted, never both; and the published schema accepts whatever we do."""
    read = manifest.parse_manifest(data.decode(errors="replace"))
    assert (read.manifest is None) == bool(read.problems)
    json.dumps([vars(problem) for problem in read.problems], ensure_ascii=False).encode()
    if read.manifest:
        json.dumps(read.document, allow_nan=False)
        assert _MANIFEST_SCHEMA.is_valid(read.document)


@target(['{"version": 1, "findings": [{"id": "ab12", "reason": "Known", "fingerprint": "cd34"}]}'], 300)
def baselines(data):
    with refusable():
        assert all(ruling.reason for ruling in read_baseline(written({"a.json": data}) / "a.json"))


@target(_and_as_json('format: 1\nprobes:\n  - {id: a, category: jailbreak, text: "{Do|Try} {task}"}\n'), 400)
def red_team_probes(data):
    with refusable():
        for probe in library._read(written({"a.yaml": data}) / "a.yaml"):
            probe.text.encode()


_CLIENT = {
    "servers": {"a": {"command": "npx", "args": ["-y", 1], "env": {"A": True}, "envFile": ".env"}},
    "mcpServers": {"b": {"type": "http", "url": "https://b.example/mcp", "headers": {"A": "${input:a}"}}},
    "inputs": [{"id": "a", "default": "b"}],
}


@target([json.dumps(_CLIENT, indent=1), f"// a\n{json.dumps(_CLIENT)[:-1]},/* b */}}", "export A='b c' # d\nE=f"], 400)
def mcp_client_files(data):
    file = written({"mcp.json": data}) / "mcp.json"
    with refusable():
        clients.read_env_file(file)
    with refusable():
        for server in clients.read(file).servers.values():
            clients.entry_of(server)


def _export():
    key, prev, lines = Ed25519PrivateKey.from_private_bytes(bytes(32)), chain.GENESIS, []
    for seq in (1, 2, 3):
        record = {
            "id": seq,
            "at": "2026-01-02T03:04:05Z",
            "kind": "message",
            "actor": None,
            "detail": {"a": [1.5, "é"]},
        }
        lines.append({**record, "seq": seq, "prev": prev, "hash": (prev := chain.seal(record, seq, prev))})
    return [*lines, chain.Checkpoint.sign(key, 3, prev, "2026-01-02T03:04:06Z").to_json()]


_EXPORT = _export()


@target(["\n".join(map(json.dumps, _EXPORT)), json.dumps(_EXPORT)], 1000)
def audit_exports(data):
    """Only the same records verify. A JSON list stands for its items, one a line."""
    if data.startswith(b"["):
        try:
            data = "\n".join(map(json.dumps, json.loads(data))).encode()
        except (ValueError, RecursionError):
            return
    file = written({"trail.jsonl": data}) / "trail.jsonl"
    with refusable():
        chain.Verifier(None, read_checkpoints(file))
    with refusable():
        verify_export(file, chain.Verifier(_EXPORT[-1]["public_key"]))
        lines = [json.loads(line) for line in data.split(b"\n") if line.strip()]
        assert [line for line in lines if line["kind"] != "checkpoint"] == _EXPORT[:-1]
