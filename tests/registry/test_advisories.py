"""Syncs, with no worker running."""

import json

from sentinel_gate.registry import sync
from tests.registry.support import malware, on_registry, osv_folder, sync_records
from tests.support.deployment import sentinel
from tests.verify.supply.builders import archive, record
from tests.verify.supply.servers import Server


def stored(deployment):
    return [row["id"] for row in deployment.sql("SELECT id FROM advisories WHERE packages <> '{}' ORDER BY id")]


def test_a_failed_sync_keeps_the_advisories_and_shows_their_age(deployment, tmp_path):
    sync_records(deployment, malware("colours", "1.0"))
    deployment.sql("UPDATE advisory_sources SET synced_at = synced_at - interval '3 days'")
    broken = osv_folder(tmp_path, malware("other", "1.0", "MAL-2"))
    (broken / "PyPI/all.zip").write_bytes(archive([malware("third", "1.0", "MAL-3")])[:-30])

    failed = sentinel("advisories", "sync", "--from", broken, check=1)
    assert "not a whole zip archive" in failed.stderr
    assert "Keeping the 2 records synced 3 days ago" in failed.stderr
    assert stored(deployment) == ["MAL-2026-1", "X-0"]
    status = sentinel("advisories", "status", check=0).stdout
    assert "3 days ago" in status
    assert "not a whole zip archive" in status
    sources = deployment.serve("", worker=False).admin.ok("GET", "/v1/advisories")["items"]
    assert {one["ecosystem"]: one["age_seconds"] and one["age_seconds"] // 86_400 for one in sources} == {
        "PyPI": 3,
        "npm": None,
    }
    assert len(deployment.records("advisories.sync_failed")) == 1
    assert sync_records(deployment).source.problem is None


def test_a_missing_folder_or_one_with_no_record_is_a_failure(deployment, tmp_path):
    (tmp_path / "junk/PyPI").mkdir(parents=True)
    (tmp_path / "junk/PyPI/a.json").write_text("[]")
    for folder in ("absent", "junk"):
        synced = on_registry(
            deployment, lambda registry, at=tmp_path / folder: sync.sync(registry, sync.Ecosystem.PYPI, at)
        )
        assert (synced.failed, synced.source.synced_at) == (True, None)


def test_a_record_that_cannot_be_read_is_named_and_its_stored_copy_stays(deployment, tmp_path):
    sync_records(deployment, malware("colours", "1.0"))
    folder = osv_folder(tmp_path, malware("other", "1.0", "MAL-2"), malware("nul\0", "1.0", "MAL-3"))
    (folder / "PyPI/MAL-2026-1.json").write_text("{")
    synced = on_registry(deployment, lambda registry: sync.sync(registry, sync.Ecosystem.PYPI, folder))
    assert "MAL-2026-1.json" in synced.source.problem
    assert stored(deployment) == ["MAL-2", "MAL-2026-1", "X-0"]


def test_the_export_is_downloaded_once_and_then_only_its_changes(deployment, monkeypatch):
    old, new = record("GHSA-1", "PyPI", "a", "introduced", "0"), malware("b", "1", modified="2026-01-02T00:00:00Z")

    def pull():
        export.requests.clear()
        return on_registry(deployment, lambda registry: sync.sync(registry, sync.Ecosystem.PYPI, None))

    with Server() as export:
        monkeypatch.setenv("SENTINEL_OSV_URL", export.url)
        assert "SENTINEL_OFFLINE" in pull().source.problem
        assert export.requests == []
        monkeypatch.delenv("SENTINEL_OFFLINE")

        export.pages = {"/PyPI/all.zip": archive([old])}
        assert (pull().changed, export.requests) == (1, ["/PyPI/all.zip"])
        changes = "".join(f"{one['modified']},{one['id']}\n" for one in (new, old))
        export.pages = {"/PyPI/modified_id.csv": changes, "/PyPI/MAL-2026-1.json": json.dumps(new)}
        assert (pull().changed, export.requests) == (1, ["/PyPI/modified_id.csv", "/PyPI/MAL-2026-1.json"])
        export.pages = {"*": 503}
        assert "HTTP 503" in pull().source.problem
    assert stored(deployment) == ["GHSA-1", "MAL-2026-1"]


def test_a_malicious_advisory_withdraws_the_badge_with_no_worker(deployment):
    sync_records(deployment)
    deployment.sql(
        """
        INSERT INTO registry_packages (ecosystem, name, version)
        VALUES ('PyPI', 'colours', '1.0'), ('PyPI', 'colours', '2.0'), ('PyPI', 'colours', '1.0.0');
        INSERT INTO registry_agents (id, publisher, run, score, badge, version)
        SELECT 'uses-' || id, 'acme', 'run', 100, 'premium', id FROM registry_packages;
        INSERT INTO registry_watched SELECT 'uses-' || id, ARRAY[id] FROM registry_packages;
        INSERT INTO registry_versions
            (agent, version, display_name, description, manifest, archive_digest, sealed_archive)
        SELECT id, '1.0.0', '', '', '', '', '' FROM registry_agents ORDER BY id;
        """
    )
    sync_records(deployment, malware("colours", "1.0"))
    badges = deployment.sql("SELECT badge FROM registry_agents ORDER BY id")
    assert [row["badge"] for row in badges] == ["none", "premium", "none"]
    queued = deployment.sql("SELECT agent FROM registry_runs WHERE state = 'queued' ORDER BY agent")
    for about in (queued, deployment.records("badge.withdrawn"), deployment.records("verification.queued")):
        assert [each["agent"] for each in about] == ["uses-1", "uses-3"]
    assert [each["detail"] for each in deployment.records("badge.withdrawn")] == [{"advisory": "MAL-2026-1"}] * 2
