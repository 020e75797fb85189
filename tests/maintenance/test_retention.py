import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sentinel_gate.audit import checkpoints as kept
from sentinel_gate.audit import seals
from sentinel_gate.audit.chain import Checkpoint
from sentinel_gate.audit.exports import read_checkpoints
from sentinel_gate.maintenance import schema
from sentinel_gate.store.audit import timestamp
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.migrate import migrate
from tests.maintenance.releases import story
from tests.maintenance.support import FACTS, OLD_KEY, RELEASE, on_database, run
from tests.support.deployment import Client, eventually

MANUAL = Path(__file__).parents[2] / "docs/guides/maintenance.md"
SUPERSEDE = """
    WITH later AS (
        INSERT INTO registry_versions
            (agent, version, display_name, description, manifest, archive_digest, sealed_archive)
        SELECT agent, '2.0.0', display_name, description, manifest, archive_digest, sealed_archive
        FROM registry_versions RETURNING number
    ), run AS (
        INSERT INTO registry_runs (id, agent, version, trigger, state, latest, score, badge, finished_at)
        SELECT 'run_later', 'sample', number, 'publish', 'failed', true, 0, 'none', now() - interval '10 days'
        FROM later
    )
    UPDATE registry_agents SET version = (SELECT number FROM later), run = 'run_later'
"""


def tidy(deployment, retention):
    """A server's first round, which ends by keeping a checkpoint."""
    file = on_database(deployment, seals.kept_file)
    file.unlink(missing_ok=True)
    server = deployment.serve(story.CONFIG.replace("{content_days: 36500}", retention))
    eventually(file.exists)
    return server


def test_the_manual_gives_every_table_a_lifetime(deployment):
    on_database(deployment, migrate)
    named = re.findall(r"`(\w+)(\*?)`", MANUAL.read_text().partition("## Retention")[2].partition("\n## ")[0])
    tables = on_database(deployment, schema.tables)
    assert [t for t in tables if not any(t.startswith(name) if star else t == name for name, star in named)] == []


def test_expired_content_is_gone_and_the_trail_still_verifies(released):
    released.sql(
        "UPDATE conversations SET created_at = now() - interval '8 days', active_at = now() - interval '8 days'"
    )
    content = ["events", "proxy_marks", "proxy_replies", "proxy_holds"]
    content += ["approvals WHERE sealed NOTNULL", "conversations WHERE sealed_user NOTNULL"]
    kept = tidy(released, "{content_days: 9}")
    content += ["value_index", "value_index_conversations"]
    eventually(lambda: released.sql("SELECT 1 FROM value_index"))
    kept.stop()
    assert [rows for rows in content if not released.sql(f"SELECT 1 FROM {rows}")] == []

    server = tidy(released, "{content_days: 7}")
    assert [rows for rows in content if released.sql(f"SELECT 1 FROM {rows}")] == []
    with Client(server.url, story.api_key("assistant")) as agent:
        assert agent.post(f"/v1/conversations/{FACTS['conversation']}/calls", json={"tool": "clock"}).status_code == 410
    assert len(released.records("conversation.expired")) == 2
    trail = run("audit", "export").stdout
    assert not [words for words in ("Pay the caf", "Ignore all that", "Wire the rent", "noon") if words in trail]
    run("audit", "verify", "--checkpoint", RELEASE / "export.jsonl")


def test_a_superseded_versions_source_and_reports_go_only_when_asked_and_undisputed(released):
    released.sql(f"{SUPERSEDE}; UPDATE proxy_holds SET expires_at = now()")
    with_source = "SELECT version FROM registry_versions WHERE length(sealed_archive) > 0 ORDER BY number"
    tidy(released, "{content_days: 36500, superseded_days: 9}").stop()
    assert not released.sql("SELECT 1 FROM proxy_holds"), "a held reply goes with its approval"
    released.sql("UPDATE disputes SET state = 'rejected', resolved_by = 'admin', reason = 'No.'")
    tidy(released, "{content_days: 36500, superseded_days: 11}").stop()
    assert len(released.sql(with_source)) == 2

    server = tidy(released, "{content_days: 36500, superseded_days: 9}")
    assert released.sql(with_source) == [{"version": "2.0.0"}]
    assert released.sql("SELECT id FROM registry_runs") == [{"id": "run_later"}]
    with Client(server.url, story.api_key("acme")) as acme:
        assert acme.get("/v1/agents/sample/versions/1.0.0/source").status_code == 410
        assert len(acme.ok("GET", "/v1/agents/sample/versions")["items"]) == 2
    assert released.records("version.expired")[0]["detail"] == {"version": "1.0.0"}
    run("audit", "verify")


def test_a_worker_forgets_old_deliveries_and_finished_jobs(deployment, witness):
    config = "webhooks: {allow_private: true, keep_days: 3}\nagents: {assistant: {}}\n"
    config += "tools: {wire: {effect: critical, run: client}}"
    server = deployment.serve(config)
    server.admin.ok("POST", "/v1/webhooks", {"url": f"{witness.url}/hook", "events": ["approval.requested"]})
    for amount in (1, 2):
        server.agent.call(server.agent.open(), "wire", {"amount": amount})
    deployment.sql(
        "UPDATE webhook_deliveries SET state = 'delivered', step = 1, created_at = now() - interval '4 days'"
        " WHERE number = 1"
    )
    deployment.serve(config, worker=True)
    left = "SELECT number, state FROM webhook_deliveries"
    eventually(lambda: deployment.sql(left) == [{"number": 2, "state": "delivered"}])
    eventually(
        lambda: not deployment.sql("SELECT 1 FROM procrastinate_jobs UNION ALL SELECT 1 FROM procrastinate_events")
    )


def test_old_checkpoints_are_thinned_to_one_a_day_unless_they_are_evidence(released):
    *records, _ = map(json.loads, (RELEASE / "export.jsonl").read_text().splitlines())
    noon, key = datetime.now(UTC).replace(hour=12), Keyring(OLD_KEY).signing

    def checkpoint(seq, at, hash=None):
        return Checkpoint.sign(key, seq, hash or records[seq - 1]["hash"], timestamp(at + timedelta(seconds=seq)))

    old, older, now = noon - timedelta(days=3), noon - timedelta(days=4), datetime.now(UTC)
    spare = [checkpoint(1, older), checkpoint(3, old)]
    needed = [checkpoint(2, older), checkpoint(4, old, "1" * 64), checkpoint(5, old)]
    needed += [checkpoint(6, now), checkpoint(7, now)]
    file = on_database(released, seals.kept_file)
    for each in sorted(spare + needed, key=lambda each: each.seq):
        kept.keep(file, each)
    released.serve(story.CONFIG)
    eventually(lambda: read_checkpoints(file)[:5] == needed)
    assert "record 4: it differs from a kept checkpoint" in run("audit", "verify", status=1).said
