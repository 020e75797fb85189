"""Go modules and crates, ecosystems that are not read, and the folders that are not shipped."""

import pytest

from tests.verify.supply.builders import advisories_in, audit, findings, graph_of, record, write

GO_MOD = """\
module example.com/server

go 1.22

require example.com/yaml v1.2.0
require (
    example.com/net v0.5.0 // indirect
    example.com/old v1.0.0
    example.com/near v0.0.0
)
replace example.com/old => example.com/fork v1.1.0
replace (
    example.com/near v0.0.0 => ../near
)
"""
CARGO_LOCK = """\
version = 4
[[package]]
name = "server"
version = "0.1.0"
dependencies = ["web"]
[[package]]
name = "web"
version = "1.0.0"
source = "registry+https://mirror.example/crates.io-index"
dependencies = ["time 0.1.0"]
[[package]]
name = "time"
version = "0.1.0"
source = "registry+https://mirror.example/crates.io-index"
"""


@pytest.fixture
def advisories(tmp_path):
    return advisories_in(
        tmp_path / "osv",
        record("GO-1", "Go", "example.com/yaml", "introduced", "0", "fixed", "1.3.0"),
        record("GO-2", "Go", "example.com/net", "introduced", "0.4.0", "fixed", "0.10.0"),
        record("GO-3", "Go", "example.com/old", "introduced", "0"),
        record("RUSTSEC-1", "crates.io", "time", "introduced", "0.0.0-0", "fixed", "0.2.0"),
        record("PYSEC-1", "PyPI", "flask", "introduced", "0"),
    )


def test_go_modules_and_crates_are_matched_against_advisories(tmp_path, advisories):
    files = {"go.mod": GO_MOD.replace("\n", "\r\n").encode("utf-8-sig"), "Cargo.lock": CARGO_LOCK}
    files["crates/web/Cargo.toml"] = '[dependencies]\ntime = "0.1"'
    report = audit(write(tmp_path / "project", files), advisories)
    assert [each.package for each in findings(report, "direct-vulnerabilities")] == ["example.com/yaml"]
    assert {each.package for each in findings(report, "transitive-vulnerabilities")} == {"example.com/net", "time"}
    assert report.check("malicious-packages").outcome == "passed"
    assert report.check("licenses").outcome == "not_run"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"pom.xml": "<project/>"}, "pom.xml declares dependencies in an ecosystem that Sentinel does not read"),
        ({"src/Server.csproj": ""}, "does not read"),
        ({"Gemfile": ""}, "does not read"),
        ({"Cargo.toml": '[dependencies]\ntime = "0.1"'}, "no Cargo.lock"),
        ({"go.mod": GO_MOD.replace("1.22", "1.16")}, "leaves out indirect modules"),
        ({"go.mod": GO_MOD.replace("v1.2.0", "latest")}, "line 5 is not a module with a version"),
        ({"requirements.txt": "-r tests/more.txt", "tests/more.txt": "<<<<<<< ours\n"}, "merge conflict"),
    ],
)
def test_dependencies_that_were_not_read_do_not_pass(tmp_path, advisories, files, cause):
    check = audit(write(tmp_path / "project", files), advisories).check("malicious-packages")
    assert (check.outcome, cause in check.reason) == ("not_run", True)


def test_samples_are_for_development_and_a_broken_fixture_stops_no_check(tmp_path, advisories):
    broken = ("package.json", "uv.lock", "requirements.txt", "pom.xml", "bun.lockb", "Cargo.toml")
    files = {f"tests/fixtures/{name}": "<<<<<<< {" for name in broken}
    files |= {f"{folder}/requirements.txt": f"flask==0.{n}" for n, folder in enumerate(("samples", "Demo", "a/demos"))}
    report = audit(write(tmp_path / "project", files), advisories)
    assert [each.severity for each in report.findings] == ["low"] * 3
    assert all(check.complete for stage in report.stages for check in stage.checks)
    assert "not read: tests/fixtures/bun.lockb" in report.check("malicious-packages").reason


def npm_lock(hosts):
    entries = {
        f"node_modules/{name}": {
            "version": "1.0.0",
            "resolved": f"https://{host}/{name}/-/{name.split('/')[-1]}-1.0.0.tgz",
        }
        for name, host in hosts.items()
    }
    return {"package-lock.json": {"lockfileVersion": 3, "packages": entries}}


def uv_lock(hosts):
    entry = '[[package]]\nname = "{}"\nversion = "1.0"\nsource = {{ registry = "https://{}/simple" }}\n'
    return {"uv.lock": "version = 1\n" + "".join(entry.format(*each) for each in hosts.items())}


@pytest.mark.parametrize(
    ("files", "private"),
    [
        (
            npm_lock({"@acme/tools": "npm.acme.example", "@types/a": "mirror.example", "b": "mirror.example"}),
            {"@acme/tools"},
        ),
        (npm_lock({"@acme/tools": "mirror.example", "a": "mirror.example", "b": "other.example"}), set()),
        (
            npm_lock({"@acme/tools": "all.example", "a": "all.example"})
            | {".npmrc": "@acme:registry=https://all.example/own"},
            {"@acme/tools"},
        ),
        (uv_lock({"acme-tools": "pypi.acme.example", "a": "mirror.example", "b": "mirror.example"}), {"acme-tools"}),
        (uv_lock({"acme-tools": "mirror.example"}), set()),
    ],
)
def test_a_private_registry_is_told_from_a_mirror(tmp_path, files, private):
    assert {each.name for each in graph_of(tmp_path, files).packages if each.private} == private


def test_a_private_package_is_not_its_public_namesake(tmp_path):
    advisories = advisories_in(tmp_path / "osv", record("MAL-1", "npm", "@acme/tools", "introduced", "0"))
    files = npm_lock({"@acme/tools": "npm.acme.example", "a": "mirror.example"})
    check = audit(write(tmp_path / "project", files), advisories).check("malicious-packages")
    assert (check.outcome, "same name is malware: @acme/tools" in check.reason) == ("passed", True)
