"""Jobs: workers that die, stages that hang, and work that arrives at the wrong moment."""

import psutil
import psycopg

from sentinel_gate.registry.advancing import MOST_ATTEMPTS
from sentinel_gate.store.registry import jobs
from tests.registry.support import (
    VERIFICATION,
    agent_in,
    history,
    leaky_file,
    malware,
    on_registry,
    osv_folder,
    publish,
    report_of,
    settled,
    stages_run,
    start_worker,
    sync_records,
    verified,
)
from tests.support.deployment import eventually

STAGES = ["static", "supply", "dynamic", "redteam"]
# A stage's first attempt stops at its first word of progress, for as long as the test holds the lock.
STALL = """
    CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN NEW; END';
    CREATE TRIGGER stall BEFORE UPDATE ON registry_runs FOR EACH ROW
        WHEN (NEW.attempts = 1 AND NEW.progress IS NOT NULL) EXECUTE FUNCTION stall();
    SELECT pg_advisory_lock(7);
"""
WAITING = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


def test_a_worker_killed_in_each_stage_is_taken_over(deployment, tmp_path):
    server = deployment.serve(f"registry: {{takeover_seconds: 2, {VERIFICATION}}}", worker=False)
    acme = server.client("acme", "publisher")
    scratch = deployment.folder / "scratch"
    scratch.mkdir()
    run = publish(acme, agent_in(tmp_path, "survivor"))["id"]

    with psycopg.connect(deployment.url, autocommit=True) as test:
        test.execute(STALL)
        for stage in STAGES:
            worker = start_worker(deployment, {"TMPDIR": str(scratch)})
            (stalled,) = eventually(lambda: deployment.sql(WAITING), 120)
            assert acme.ok("GET", f"/v1/runs/{run}")["stage"] == stage
            children = psutil.Process(worker.pid).children(recursive=True)
            assert children
            worker.kill()
            test.execute("SELECT pg_terminate_backend(%s, 10000)", (stalled["pid"],))
            eventually(lambda children=children: not any(map(_alive, children)))
            assert not list(scratch.glob("sentinel-verify-*"))
        start_worker(deployment)
        agent = settled(acme, "survivor")

    assert (agent["badge"], history(acme, "survivor")) == ("premium", [("1.0.0", "publish", "premium")])
    assert stages_run(deployment, run) == STAGES
    assert len(deployment.records("jobs.taken_over")) >= len(STAGES)
    assert len(deployment.records("verification.completed")) == 1


def _alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_job_that_runs_twice_at_once_or_again_later_counts_once(deployment, tmp_path):
    server = deployment.serve(f"registry: {{concurrency: 2, {VERIFICATION}}}", worker=True)
    acme = server.client("acme", "publisher")
    run = publish(acme, agent_in(tmp_path, "twice", files={"settings.py": leaky_file()}))["id"]

    async def repeat(registry):
        async with registry.database.connection() as connection:
            await jobs.defer(connection, [jobs.Job(jobs.Queue.STAGES, jobs.Task.ADVANCE, {"run": run, "step": 0})])

    for _ in range(2):
        on_registry(deployment, repeat)
        eventually(lambda: not deployment.sql("SELECT id FROM procrastinate_jobs"), 120)
    assert stages_run(deployment, run) == ["static"]
    assert len(deployment.records("verification.completed")) == 1


def test_a_stage_that_takes_too_long_fails_the_run_with_no_badge(deployment, tmp_path):
    server = deployment.serve("registry: {verification: {stage_timeout_seconds: 0.01}}", worker=True)
    acme = server.client("acme", "publisher")
    agent = verified(acme, agent_in(tmp_path, "slow"))
    assert (agent["version"], agent["score"], agent["listed"]) == ("1.0.0", None, False)
    assert "stage_timeout_seconds" in agent["badge_reason"]
    assert acme.get(f"/v1/runs/{agent['run']}/report").status_code == 409

    again = acme.ok("POST", "/v1/agents/slow/runs")
    assert (again["trigger"], again["stage"]) == ("manual", "static")
    assert settled(acme, "slow")["run"] == again["id"] != agent["run"]


def test_a_stage_that_keeps_killing_its_worker_is_given_up(deployment, tmp_path):
    acme = deployment.serve("", worker=False).client("acme", "publisher")
    publish(acme, agent_in(tmp_path, "deadly"))
    deployment.sql("UPDATE registry_runs SET attempts = %s", (MOST_ATTEMPTS,))
    deployment.serve("", worker=True)
    assert "interrupted" in settled(acme, "deadly")["badge_reason"]


def test_an_advisory_that_arrives_as_a_score_is_being_stored_is_not_missed(deployment, tmp_path):
    acme = deployment.serve(f"registry: {{{VERIFICATION}}}", worker=True).client("acme", "publisher")
    sync_records(deployment, malware("other", "1.0"))
    folder = agent_in(tmp_path, "raced", uses="colours==1.0", files={"settings.py": leaky_file()})
    with psycopg.connect(deployment.url) as syncing:
        syncing.execute("UPDATE advisory_sources SET generation = generation + 1")
        publish(acme, folder)
        eventually(lambda: deployment.sql(WAITING), 120)
        syncing.execute(
            "INSERT INTO advisories VALUES ('PyPI', 'GHSA-2', '', '{colours}', %s)",
            (['{"id": "GHSA-2", "package": "colours", "versions": ["1.0"]}'],),
        )
    findings = report_of(acme, settled(acme, "raced"))["findings"]
    assert ["GHSA-2"] in [finding.get("advisories") for finding in findings]


def test_a_worker_syncs_on_its_schedule_but_only_what_an_agent_needs(deployment, tmp_path):
    folder = osv_folder(tmp_path)
    settings = f"advisories: {folder.name}, sync_minutes: 0.02, takeover_seconds: 4, {VERIFICATION}"
    server = deployment.serve(f"registry: {{{settings}}}", worker=True)
    acme = server.client("acme", "publisher")
    without = verified(acme, agent_in(tmp_path, "scheduled", files={"settings.py": leaky_file()}))
    assert [source["attempted_at"] for source in acme.ok("GET", "/v1/advisories")["items"]] == [None, None]

    needs = verified(acme, agent_in(tmp_path, "scheduled", "1.1.0", uses="colours==1.0", files={"a.py": leaky_file()}))
    assert report_of(acme, without)["inputs"]["advisories_date"] is None
    first_run = acme.ok("GET", "/v1/agents/scheduled/runs")["items"][-2]
    assert acme.ok("GET", f"/v1/runs/{first_run['id']}/report")["inputs"]["advisories_date"] == "2026-01-01"

    (osv_folder(tmp_path, malware("colours", "1.0")) / "PyPI/MAL-2026-1.json").rename(folder / "PyPI/MAL-2026-1.json")
    eventually(lambda: settled(acme, "scheduled")["run"] != needs["run"])
    assert history(acme, "scheduled")[-1] == ("1.1.0", "advisory", "none")
    attempted = {source["ecosystem"] for source in acme.ok("GET", "/v1/advisories")["items"] if source["attempted_at"]}
    assert attempted == {"PyPI"}


def test_a_worker_goes_on_after_its_connections_are_cut(deployment, tmp_path):
    server = deployment.serve(
        "registry: {takeover_seconds: 4, verification: {stage_timeout_seconds: 0.01}}", worker=True
    )
    acme = server.client("acme", "publisher")
    eventually(lambda: len(deployment.sql("SELECT id FROM procrastinate_workers")) == len(jobs.Queue))
    deployment.as_superuser(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{deployment.name}'"
    )
    eventually(lambda: all(acme.get("/v1/agents").is_success for _ in range(12)))
    assert verified(acme, agent_in(tmp_path, "after"))["version"] == "1.0.0"
