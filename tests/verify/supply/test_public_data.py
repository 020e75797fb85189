"""The lockfiles of google/osv-scalibr's extractor tests, and boundary cases on real advisories."""

import json
import re

import pytest

from sentinel_gate.verify.options import Options
from sentinel_gate.verify.supply.graph import Ecosystem
from sentinel_gate.verify.supply.osv.local import look_up
from sentinel_gate.verify.supply.osv.match import match_version
from tests.verify.supply.builders import SHARED, graph_of, needs_shared, standings

pytestmark = needs_shared

LOCKFILES = SHARED / "lockfiles"
EXPECTED = json.loads((LOCKFILES / "expected.json").read_text()) if SHARED.is_dir() else {}

# Where Sentinel differs from upstream on purpose: packages that it adds, and packages that it leaves out.
DIFFERENCES = {
    # Upstream drops what has no version. They are git dependencies, and we list those.
    "pipenv/no-version.json": ({("markupsafe", ""), ("itsdangerous", "")}, set()),
    # Upstream drops a path package that has no name, where we name it after its folder.
    "pnpm/files.yaml": ({("nameless-package", "1.0.0")}, set()),
    # A version from the environment floats; upstream drops it.
    "requirements/env_var.txt": ({("qwert", "")}, set()),
    # Upstream drops archives and addresses.
    "requirements/example.txt": ({("urllib3", ""), ("numpy", ""), ("wxpython-phoenix", "")}, set()),
    # pip refuses this line, and upstream's "version" is the rest of it.
    "requirements/per_req_options.txt": (set(), {("foo7", "1.0 unexpected_text_before_options_stays_around")}),
}
PROBLEMS = {
    "requirements/example.txt": ["constraints.txt"],
    "requirements/per_req_options.txt": ["foo7", "foo10", "foo15"],
}
# Upstream marks only what an extra names, not what that requires.
ALSO_DEVELOPMENT = {
    "uv/grouped-packages.lock": {
        *("mccabe", "mypy-extensions", "packaging", "pathspec", "platformdirs"),
        *("pycodestyle", "pyflakes", "tomli", "typing-extensions"),
    }
}


def read(folder, sample, name, convert=lambda data: data):
    files = {name: convert((LOCKFILES / sample).read_bytes())}
    if sample == "requirements/example.txt":
        files["other-requirements.txt"] = (LOCKFILES / "requirements/other-requirements.txt").read_bytes()
    return graph_of(folder, files)


def identity(sample, package):
    is_python = sample.split("/")[0] not in ("bun", "npm", "pnpm", "yarn")
    is_range = package.get("comparator", "==") not in ("==", "===")
    name = Ecosystem.PYPI.normalise(package["name"]) if is_python else package["name"]
    return name, "" if is_range else package["version"]


@pytest.mark.parametrize("sample", EXPECTED)
def test_reads_the_packages_that_upstream_expects(tmp_path, sample):
    graph = read(tmp_path, sample, EXPECTED[sample]["parse_as"])
    upstream = EXPECTED[sample]["packages"]
    added, dropped = DIFFERENCES.get(sample, (set(), set()))

    found = {(one.name, one.version) for one in graph.packages} | {(one.name, "") for one in graph.floating}
    assert found == {identity(sample, package) for package in upstream} - dropped | added

    from_git = {(one.name, one.version) for one in graph.packages if one.origin == "git"}
    assert from_git >= {identity(sample, package) for package in upstream if package.get("commit")}
    problems = PROBLEMS.get(sample, [])
    assert len(graph.unread) == len(problems)
    assert all(any(re.search(rf"\b{word}\b", problem) for problem in graph.unread) for word in problems)


@pytest.mark.parametrize(
    "sample", [name for name in EXPECTED if name.startswith(("npm", "p", "uv")) and "pnpm" not in name]
)
def test_development_is_what_upstream_marks(tmp_path, sample):
    graph = read(tmp_path, sample, EXPECTED[sample]["parse_as"])
    expected = {}
    for package in EXPECTED[sample]["packages"]:
        key = identity(sample, package)
        marked = bool({"dev", "test"}.intersection(package.get("groups", [])))
        expected[key] = expected.get(key, True) and (marked or key[0] in ALSO_DEVELOPMENT.get(sample, ()))
    if sample == "pylock/pdm-full.toml":
        # Upstream reads no markers. These are needed only by the `tests` extra.
        expected |= {key: True for key in expected if key[0] in ("colorama", "py", "pytest", "setuptools")}
    if sample == "npm/optional-package.v2.json":
        # The file contradicts itself: wrappy is a devDependency, and `devOptional` means that production may have it.
        expected = {("wrappy", "1.0.2"): True, ("supports-color", "5.5.0"): False}
    if sample == "npm/commits.v2.json":
        # These two lack npm's `dev` mark, yet only devDependencies leads to them.
        expected |= {key: True for key in expected if key[0].startswith(("@segment/", "raven-js"))}
    found = {(one.name, one.version): one.development for one in graph.packages}
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize("version", ["v53", "v54", "v6", "v9"])
def test_pnpm_development_comes_from_the_graph_in_every_version(tmp_path, version):
    graph = read(tmp_path, f"pnpm/mixed-groups.{version}.yaml", "pnpm-lock.yaml")
    ansi_regex, uuid = ("ansi-regex 5.0.0", "uuid 8.0.0") if version == "v6" else ("ansi-regex 5.0.1", "uuid 8.3.2")
    assert standings(graph) == {ansi_regex: "direct", uuid: "direct", "is-number 7.0.0": "direct dev"}


@pytest.mark.parametrize(
    ("sample", "name", "labels"),
    [
        ("requirements/other-requirements.txt", "requirements.txt", ["pandas 2.2.3"]),
        ("uv/no-dependencies.lock", "uv.lock", []),
        ("uv/no-packages.lock", "uv.lock", []),
        ("yarn/metadata-only.v2.lock", "yarn.lock", []),
    ],
)
def test_reads_the_files_with_no_upstream_table(tmp_path, sample, name, labels):
    assert list(standings(read(tmp_path, sample, name))) == labels


def test_every_file_is_covered():
    files = {path.relative_to(LOCKFILES).as_posix() for path in LOCKFILES.glob("*/*")}
    assert len(files) == 151
    assert len(files - EXPECTED.keys()) == 7


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_give_the_same_graph(tmp_path, encoding):
    for number, (sample, about) in enumerate(EXPECTED.items()):
        clean = read(tmp_path / f"{number}", sample, about["parse_as"])
        saved = read(
            tmp_path / f"{number}",
            sample,
            about["parse_as"],
            lambda data: data.decode().replace("\n", "\r\n").encode(encoding),
        )
        assert saved == clean, sample


def test_all_477_advisory_cases_match():
    cases = json.loads((SHARED / "advisories/match_cases.json").read_text())
    names = {
        ecosystem: {ecosystem.normalise(case["name"]) for case in cases}
        for ecosystem in (Ecosystem.PYPI, Ecosystem.NPM)
    }
    found = look_up(names, Options(advisories=SHARED / "advisories"))
    assert found.missing == {}
    assert len(cases) == 477
    for case in cases:
        ecosystem = Ecosystem(case["ecosystem"])
        advisories = found.advisories.get((ecosystem, ecosystem.normalise(case["name"])), [])
        matches = match_version(ecosystem, case["version"], advisories)
        assert sorted(id for match in matches for id in match.ids) == sorted(case["ids"]), case
