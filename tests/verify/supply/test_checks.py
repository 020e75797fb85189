"""The seven checks, through the pipeline."""

import json
from datetime import UTC, datetime

import pytest

from sentinel_gate.registry import examination
from sentinel_gate.verify import pipeline
from sentinel_gate.verify.evidence import Evidence, dump
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.project import Project
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.supply.graph import Ecosystem
from sentinel_gate.verify.supply.osv.local import look_up
from tests.verify.supply.builders import (
    CVSS_5_3,
    CVSS_9_8,
    STAGES,
    advisories_in,
    audit,
    findings,
    npm_lock,
    record,
    write,
)

CHECKS = [check.id for stage in STAGES for check in stage.checks]
ON_ADVISORIES = {"direct-vulnerabilities", "transitive-vulnerabilities", "malicious-packages"}
MANIFEST = {
    "schema_version": "1.0",
    "agent_id": "agent",
    "display_name": "Agent",
    "description": "Does things.",
    "version": "1.0.0",
    "author": "acme",
    "data_handling": {"pii_processed": False, "data_retention_days": 0, "residency": "eu"},
    "runtime": {"protocol": "mcp", "command": ["node", "index.js"]},
}


@pytest.fixture
def project(tmp_path):
    lock = npm_lock(
        {"dependencies": {"web": "^1"}, "devDependencies": {"tester": "^1"}},
        web={"version": "1.0.0", "license": "MIT", "dependencies": {"qs": "^6"}},
        qs={"version": "6.5.0", "license": "(MIT OR GPL-3.0)"},
        tester={"version": "1.0.0", "license": "MIT", "dev": True},
    )
    return write(tmp_path / "project", {"package-lock.json": lock})


@pytest.fixture
def advisories(tmp_path):
    return lambda *records: advisories_in(tmp_path / "advisories", *records)


def with_outcome(report, outcome):
    return {check for check in CHECKS if report.check(check).outcome == outcome}


def test_a_clean_project_passes_everything_and_its_own_npmrc_is_ignored(project, advisories, server, monkeypatch):
    write(project, {".npmrc": f"registry={server.url}/theirs/"})
    monkeypatch.chdir(project)
    server.pages["*"] = {"time": {"1.0.0": datetime.now(UTC).isoformat()}}
    assert with_outcome(audit(project, advisories()), "passed") == set(CHECKS)
    assert sorted(server.requests) == ["/npm/qs", "/npm/tester", "/npm/web"]


def test_vulnerabilities_are_split_graded_and_name_their_fix(project, advisories):
    folder = advisories(
        record("A", "npm", "web", "introduced", "0", "fixed", "1.0.1", cvss=CVSS_5_3, aliases=["CVE-1"]),
        record("B", "npm", "qs", "introduced", "0", "fixed", "6.5.3", cvss=CVSS_9_8, summary="Prototype pollution"),
        record("C", "npm", "tester", "introduced", "0", cvss=CVSS_9_8),
    )
    report = audit(project, folder)
    direct = {(one.package, one.severity, one.advisories) for one in findings(report, "direct-vulnerabilities")}
    assert direct == {("web", "medium", ("A",)), ("tester", "low", ("C",))}
    (indirect,) = findings(report, "transitive-vulnerabilities")
    assert indirect.message == "qs 6.5.0 (through web 1.0.0) has B: Prototype pollution. Fixed in 6.5.3."
    assert (indirect.severity, indirect.path, indirect.version) == ("high", "package-lock.json", "6.5.0")
    assert indirect.remediation.startswith("Upgrade qs to 6.5.3. If web holds it back")
    assert audit(project, folder).findings == report.findings


def test_malware_halts_even_in_development_and_is_reported_once(project, advisories):
    folder = advisories(record("MAL-1", "npm", "tester", versions=["1.0.0"]))
    report = audit(project, folder)
    assert [(one.check, one.severity) for one in report.findings] == [("malicious-packages", "critical")]
    assert report.halted_at == "supply"
    alone = audit(project, folder, stages=("static",))
    assert [(one.check, one.severity) for one in alone.findings] == [("direct-vulnerabilities", "high")]


def test_a_floating_dependency_is_a_finding_and_leaves_the_rest_not_run(tmp_path, advisories):
    folder = write(tmp_path / "project", {"package.json": {"dependencies": {"a": "^1"}, "devDependencies": {"b": "*"}}})
    report = audit(folder, advisories(record("A", "npm", "a", "introduced", "0", "fixed", "1.5.0")))
    assert [(one.package, one.severity) for one in report.findings] == [("a", "medium"), ("b", "low")]
    assert with_outcome(report, "not_run") == set(CHECKS) - {"floating-versions"}
    report = audit(folder, advisories(record("MAL-1", "npm", "b", "introduced", "0")))
    assert [(one.package, one.version) for one in findings(report, "malicious-packages")] == [("b", None)]


def test_a_workspace_package_is_not_the_registry_package_of_its_name(tmp_path, advisories):
    lock = npm_lock({"dependencies": {"core": "*"}}, core={"link": True, "resolved": "packages/core"})
    lock["packages"]["packages/core"] = {"version": "1.0.0", "license": "GPL-3.0"}
    folder = write(tmp_path / "project", {"package-lock.json": lock})
    report = audit(folder, advisories(record("MAL-1", "npm", "core", "introduced", "0")))
    assert with_outcome(report, "passed") == set(CHECKS)


def test_a_broken_lockfile_beside_a_good_one_passes_nothing(project, advisories):
    write(project, {"api/uv.lock": "[["})
    report = audit(project, advisories(record("A", "npm", "web", "introduced", "0")))
    assert with_outcome(report, "failed") == {"direct-vulnerabilities"}
    assert with_outcome(report, "passed") == set()
    assert all("api/uv.lock cannot be read" in report.check(check).reason for check in CHECKS)


def test_missing_advisories_are_not_a_pass(project):
    report = audit(project)
    assert with_outcome(report, "not_run") == ON_ADVISORIES | {"unmaintained"}
    assert "--advisories" in report.check("malicious-packages").reason


def test_a_project_without_dependencies_needs_no_network(tmp_path, server):
    assert with_outcome(audit(tmp_path), "not_applicable") == set(CHECKS)
    assert with_outcome(audit(write(tmp_path, {"package.json": {}})), "passed") == set(CHECKS)
    assert server.requests == []


def test_licences_and_last_releases(tmp_path, advisories, server):
    wanted = {"dependencies": {"a": "*", "b": "*", "private": "*"}, "devDependencies": {"c": "*"}}
    lock = npm_lock(wanted, a="1.0.0", b="1.0.0", private="1.0.0", c={"version": "1.0.0", "license": "GPL-3.0"})
    folder = write(tmp_path / "project", {"package-lock.json": lock})
    server.pages["/npm/a"] = {"versions": {"1.0.0": {"license": "AGPL-3.0"}}, "time": {"1.0.0": "2019-05-06T00:00:00Z"}}
    server.pages["/npm/b"] = {"versions": {"1.0.0": {}}, "time": {"1.0.0": datetime.now(UTC).isoformat()}}
    report = audit(folder, advisories())
    assert {(one.package, one.severity) for one in findings(report, "licenses")} == {("a", "high"), ("c", "low")}
    assert "the licence of private is not known" in report.check("licenses").reason
    assert [one.message for one in findings(report, "unmaintained")] == ["a 1.0.0 has had no release since 2019-05-06."]
    write(folder, {"manifest.json": MANIFEST | {"commercial": False}})
    assert audit(folder, advisories()).check("licenses").outcome == "not_applicable"


@pytest.mark.parametrize(("production", "outcome"), [(200, "passed"), (201, "failed")])
def test_only_production_counts_towards_the_size_of_the_tree(tmp_path, production, outcome):
    pins = "".join(f"p{number}==1\n" for number in range(production))
    write(tmp_path, {"requirements.txt": pins, "requirements-dev.txt": "tool==1"})
    assert audit(tmp_path).check("dependency-count").outcome == outcome


def test_stored_evidence_is_scored_again_when_an_advisory_arrives_or_is_withdrawn(project, advisories):
    options = Options(stages=("static", "supply"), advisories=advisories())
    with Run(Project.open(project), options) as run:
        evidence = pipeline.begin(run)
        for stage in STAGES:
            evidence = pipeline.collect(run, stage, evidence)
    (project / "package-lock.json").unlink()

    def found_with(**more):
        advisories(*(record(f"A-{name}", "npm", name, "introduced", "0", **more) for name in ("web", "qs")))
        found = look_up({Ecosystem.NPM: {"web", "qs"}}, options).advisories
        packages = {name: [one.to_json() for one in each] for (_, name), each in found.items()}
        known = {"npm": {"date": "2026-01-01", "packages": packages}}
        request = {"evidence": json.dumps(dump(Evidence, evidence)), "advisories": known, "rulings": []}
        return {one["check"] for one in examination.score(request)["report"]["findings"]}

    assert found_with() == {"direct-vulnerabilities", "transitive-vulnerabilities"}
    assert found_with(withdrawn="2026-02-01T00:00:00Z") == set()
