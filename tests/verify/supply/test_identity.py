"""Which package an advisory is about: the project itself, a public package, or a private one of the same name."""

import pytest

from tests.verify.supply.builders import advisories_in, audit, findings, record, write

METADATA = "Metadata-Version: 2.1\nName: Bad_Server\nVersion: 1.0.2\n"


@pytest.fixture
def advisories(tmp_path):
    return advisories_in(
        tmp_path / "osv",
        record("MAL-1", "npm", "bad-server", versions=["1.0.2"]),
        record("MAL-2", "PyPI", "bad-server", versions=["1.0.2"]),
        record("MAL-3", "npm", "@acme/tools", "introduced", "0", versions=["99.0.0"]),
        record("MAL-4", "PyPI", "acme-tools", "introduced", "0"),
    )


def malware(tmp_path, advisories, files, **options):
    report = audit(write(tmp_path / "project", files), advisories, **options)
    return [(each.package, each.severity) for each in findings(report, "malicious-packages")]


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": {"name": "bad-server", "version": "1.0.2"}},
        {"pyproject.toml": '[project]\nname = "bad.server"\nversion = "1.0.2"'},
        {"bad_server-1.0.2.dist-info/METADATA": METADATA},
        {"PKG-INFO": METADATA},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_package_that_is_itself_malware_is_critical_from_rubric_2(tmp_path, advisories, files):
    assert malware(tmp_path, advisories, files) == [("bad-server", "critical")]
    assert malware(tmp_path, advisories, files, rubric=1) == []


@pytest.mark.parametrize(
    ("package", "expected"),
    [
        ({"name": "bad-server", "version": "1.0.1"}, []),
        ({"name": "@acme/tools", "version": "2.0.0"}, [("@acme/tools", "critical")]),
        ({"name": "@acme/tools", "version": "2.0.0", "private": True}, []),
        ({"name": "@acme/tools", "version": "99.0.0", "private": True}, [("@acme/tools", "high")]),
    ],
)
def test_only_the_published_version_is_condemned(tmp_path, advisories, package, expected):
    assert malware(tmp_path, advisories, {"package.json": package}) == expected


def test_a_distribution_that_could_not_be_looked_up_has_not_passed(tmp_path):
    report = audit(write(tmp_path, {"bad_server-1.0.2.dist-info/METADATA": METADATA}))
    assert report.check("malicious-packages").outcome == "not_run"
    assert report.check("direct-vulnerabilities").outcome == "passed"
