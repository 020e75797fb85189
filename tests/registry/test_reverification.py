"""One agent that holds a badge, and everything that makes the registry look at it again."""

from datetime import datetime, timedelta

import pytest

from sentinel_gate.registry import advancing, triggers
from tests.registry.support import (
    agent_in,
    history,
    malware,
    on_registry,
    report_of,
    settled,
    stages_run,
    sync_records,
    verified,
)
from tests.verify.supply.builders import CVSS_9_8, record

LATER = "2026-02-01T00:00:00Z"
ALL_STAGES = ["static", "supply", "dynamic", "redteam"]


@pytest.fixture(scope="module")
def acme(registry, shared_deployment):
    client = registry.client("acme", "publisher")
    before_any_sync = verified(client, agent_in(shared_deployment.folder, "steady", uses="colours==1.0"))
    client.first_report = report_of(client, before_any_sync)
    client.first_sync = sync_records(shared_deployment)
    assert settled(client, "steady")["badge"] == "premium"
    return client


def test_with_no_advisories_there_is_no_badge_until_the_first_sync(acme):
    checks = {check["id"]: check for stage in acme.first_report["stages"] for check in stage["checks"]}
    assert (acme.first_report["badge"], checks["malicious-packages"]["outcome"]) == ("none", "not_run")
    assert "sentinel advisories sync" in checks["malicious-packages"]["reason"]
    assert acme.first_sync.touched == 1


def test_an_advisory_on_another_version_package_or_ecosystem_queues_nothing(acme, shared_deployment):
    others = malware("colours", "0.9", "MAL-A"), malware("colors", "1.0", "MAL-B")
    synced = sync_records(shared_deployment, *others, record("MAL-C", "npm", "colours", versions=["1.0"]))
    assert (synced.changed, synced.touched) == (2, 0)
    assert acme.ok("GET", "/v1/agents/steady")["badge"] == "premium"


def test_a_new_advisory_and_a_change_to_it_are_scored_without_running_a_stage(acme, shared_deployment):
    flaw = record("GHSA-1", "PyPI", "colours", "introduced", "0", "fixed", "1.2", cvss=CVSS_9_8)
    verified_at = acme.ok("GET", "/v1/agents/steady")["verified_at"]
    synced = sync_records(shared_deployment, flaw)
    agent = settled(acme, "steady")
    assert (synced.touched, synced.withdrawn, agent["score"], agent["verified_at"]) == (1, 0, 99, verified_at)
    assert [finding["advisories"] for finding in report_of(acme, agent)["findings"]] == [["GHSA-1"]]
    assert stages_run(shared_deployment, agent["run"]) == []

    assert sync_records(shared_deployment, flaw).touched == 0
    narrowed = record("GHSA-1", "PyPI", "colours", "introduced", "0", "fixed", "0.5", modified=LATER)
    assert sync_records(shared_deployment, narrowed).touched == 1
    assert settled(acme, "steady")["score"] == 100


def test_only_a_withdrawal_gives_the_badge_back(acme, shared_deployment):
    bad = malware("colours", "1.0")
    assert sync_records(shared_deployment, bad).withdrawn == 1
    assert settled(acme, "steady")["badge"] == "none"

    stale_withdrawal = malware("colours", "1.0", modified="2025-01-01T00:00:00Z", withdrawn="2025-01-01T00:00:00Z")
    assert sync_records(shared_deployment).touched == sync_records(shared_deployment, stale_withdrawal).touched == 0
    assert not settled(acme, "steady")["listed"]

    sync_records(shared_deployment, malware("colours", "1.0", modified=LATER, withdrawn=LATER))
    assert settled(acme, "steady")["badge"] == "premium"
    assert sync_records(shared_deployment, bad).changed == 0


def test_ninety_days_after_the_last_full_run_it_runs_again_and_a_request_joins_that_run(acme, shared_deployment):
    last = datetime.fromisoformat(acme.ok("GET", "/v1/agents/steady")["verified_at"])

    def queued_at(now):
        return on_registry(shared_deployment, lambda registry: triggers.queue_overdue(registry, now))

    assert queued_at(last + timedelta(days=90, seconds=-1)) == []
    (run,) = queued_at(last + timedelta(days=90))
    assert queued_at(last + timedelta(days=91)) == []
    assert acme.ok("POST", "/v1/agents/steady/runs")["id"] == run.id
    assert acme.ok("GET", "/v1/agents/steady")["badge"] == "premium"

    agent = settled(acme, "steady")
    assert history(acme, "steady")[-1] == ("1.0.0", "schedule", "premium")
    assert stages_run(shared_deployment, run.id) == ALL_STAGES
    assert datetime.fromisoformat(agent["verified_at"]) > last
    assert queued_at(last + timedelta(days=90)) == []


def test_a_failed_run_verifies_nothing_is_tried_again_and_stays_watched(acme, shared_deployment, monkeypatch):
    before = acme.ok("GET", "/v1/agents/steady")
    with monkeypatch.context() as patch:
        patch.setattr(advancing, "MOST_ATTEMPTS", 0)
        acme.ok("POST", "/v1/agents/steady/runs")
        failed = settled(acme, "steady")
        assert (failed["badge"], failed["verified_at"], before["failed_at"]) == ("none", before["verified_at"], None)
        again = datetime.fromisoformat(failed["failed_at"]) + timedelta(days=1)
        assert datetime.fromisoformat(failed["reverify_at"]) == again

        def queued_at(now):
            return len(on_registry(shared_deployment, lambda registry: triggers.queue_overdue(registry, now)))

        assert (queued_at(again - timedelta(seconds=1)), queued_at(again)) == (0, 1)
        settled(acme, "steady")
        assert sync_records(shared_deployment, malware("colours", "1.0", "MAL-LATE")).touched == 1
        settled(acme, "steady")
