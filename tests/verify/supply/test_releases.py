from base64 import b64encode
from datetime import date, timedelta

import pytest

from sentinel_gate.verify.supply import retries
from sentinel_gate.verify.supply.graph import Ecosystem, Package
from sentinel_gate.verify.supply.releases.lookup import Release, look_up
from tests.verify.supply.servers import Server
from tests.verify.targets.indexes import tarred, wheel_files, zipped

TODAY = date(2026, 6, 1)
RECENT, OLD = date(2026, 1, 2), date(2020, 1, 2)


def npm(name="a", **more):
    return Package(ecosystem=Ecosystem.NPM, name=name, version="1.0.0", path="package-lock.json", **more)


def pypi(**more):
    return Package(ecosystem=Ecosystem.PYPI, name="a", version="1.0", path="uv.lock", **more)


def release(package, today=TODAY, offline=False):
    return look_up([package], today, offline).by_ref[package.ref]


def packument(latest):
    versions = {"1.0.0": {"licenses": [{"type": "GPL-3.0"}]}, "2.0.0": {"license": "MIT"}}
    times = {"modified": "2026-05-30T00:00:00Z", "1.0.0": "2019-01-01T00:00:00Z", "2.0.0": f"{latest}T00:00:00.000Z"}
    return {"versions": versions, "time": times}


def simple_page(files_at):
    files = [
        {
            "filename": f"a-{version}-py3-none-any.whl",
            "url": f"{files_at}/a-{version}.whl",
            "hashes": {},
            "core-metadata": True,
            "upload-time": f"{day}T00:00:00Z",
        }
        for version, day in (("1.0.0", OLD), ("2.0", RECENT))
    ]
    return {"meta": {"api-version": "1.1"}, "name": "a", "files": files}


def test_npm_gives_the_licence_of_the_version_in_use_and_is_asked_once(server):
    server.pages["/npm/@s%2Fa"] = packument(RECENT)
    package = npm("@s/a")
    assert release(package) == release(package, TODAY + timedelta(90)) == Release("GPL-3.0", RECENT)
    assert release(package, offline=True) == Release("GPL-3.0", RECENT)
    assert server.requests == ["/npm/@s%2Fa"]


def test_a_silence_is_confirmed_again_and_not_believed_for_ever(server):
    server.pages["/npm/a"] = packument(OLD)
    assert release(npm()).last_release == OLD
    assert release(npm(), TODAY + timedelta(60), offline=True).last_release is None
    server.pages["/npm/a"] = packument(RECENT)
    assert release(npm()).last_release == OLD
    assert release(npm(), TODAY + timedelta(1)).last_release == RECENT


def test_an_old_locked_version_does_not_show_that_a_package_is_abandoned(server):
    assert release(pypi(released=OLD), offline=True).last_release is None
    assert release(pypi(released=RECENT, license="MIT")) == Release("MIT", RECENT)
    assert server.requests == []


def test_the_standard_python_api_and_a_credential_that_stays_with_its_host(server, monkeypatch):
    login = "me:" + "pw" * 4
    monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple/".replace("//", f"//{login}@"))
    with Server() as files:
        server.pages["/simple/a/"] = simple_page(files.url)
        files.pages["/a-1.0.0.whl.metadata"] = "Name: a\nLicense-Expression: AGPL-3.0-only\n\nLicense: MIT"
        assert release(pypi()) == Release("AGPL-3.0-only", RECENT)
    assert server.authorizations == {"/simple/a/": f"Basic {b64encode(login.encode()).decode()}"}
    assert files.authorizations == {"/a-1.0.0.whl.metadata": None}


def test_a_mirror_with_plain_pages_and_the_older_json_api(server):
    server.pages = {
        "/simple/a/": '<a href="a-1.0.tar.gz">a-1.0.tar.gz</a>',
        "/pypi/a/json": {"info": {"version": "2.0"}, "releases": {"2.0": [{"upload_time": f"{OLD}T00:00:00"}]}},
        "/pypi/a/1.0/json": {"info": {"classifiers": ["License :: OSI Approved :: MIT License"]}},
    }
    assert release(pypi()) == Release("MIT", OLD)


def test_pip_conf_and_its_extra_index(server, monkeypatch, tmp_path):
    (tmp_path / "pip.conf").write_text(f"[global]\nextra_index_url =\n  file:///wheels\n  {server.url}/extra\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    server.pages = {"/extra/a/": simple_page(".."), "/extra/a-1.0.0.whl.metadata": "License: BSD"}
    assert release(pypi()) == Release("BSD", RECENT)


def test_a_scoped_npm_registry_and_its_token(server, isolated, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "t" * 9)
    private = f"{server.url}/private/"
    with (isolated / ".npmrc").open("a") as npmrc:
        npmrc.write(f"@s:registry = {private}\n{private.removeprefix('http:')}:_authToken=${{MY_TOKEN}}\n")
    look_up([npm("@s/a"), npm("b")], TODAY, offline=False)
    assert server.authorizations == {"/private/@s%2Fa": "Bearer " + "t" * 9, "/npm/b": None}


@pytest.mark.parametrize(("page", "cause"), [(503, "answered HTTP 503"), ("<html>", "not a package's description")])
def test_a_failing_index_is_left_alone_and_nothing_of_it_is_cached(server, page, cause):
    server.pages["*"] = page
    releases = look_up([npm(f"p{number}") for number in range(200)], TODAY, offline=False)
    assert set(releases.by_ref.values()) == {Release()}
    assert [cause in failure for failure in releases.failures] == [True]
    assert len(server.requests) < 30
    server.pages["*"] = packument(RECENT)
    assert release(npm("p0")) == Release("GPL-3.0", RECENT)


def test_a_name_from_the_project_cannot_steer_the_request(server):
    look_up([npm(name) for name in ("..", "../admin", "a?b", "@s/..", "a/b")], TODAY, offline=False)
    assert server.requests == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a-1.0-py3-none-any.whl", zipped(wheel_files("a", "1.0", headers="License-Expression: GPL-3.0-only\n"))),
        ("a-1.0.tar.gz", tarred({"a-1.0/PKG-INFO": "Name: a\nLicense-Expression: GPL-3.0-only\n"})),
    ],
    ids=["wheel", "source"],
)
def test_behind_a_bare_mirror_the_licence_is_read_from_the_package(server, name, content):
    server.pages |= {"/simple/a/": f'<a href="/files/{name}">{name}</a>', f"/files/{name}": content}
    assert release(pypi()).license == "GPL-3.0-only"


def test_behind_a_bare_npm_mirror_too(server):
    server.pages["/npm/a"] = {"versions": {"1.0.0": {"dist": {"tarball": f"{server.url}/a.tgz"}}}}
    server.pages["/a.tgz"] = tarred({"package/package.json": '{"license": "AGPL-3.0"}'})
    assert release(npm()).license == "AGPL-3.0"


def test_an_index_that_asks_for_patience_is_asked_again_a_few_times(server, monkeypatch):
    monkeypatch.setattr(retries, "_PAUSES", (0, 0, 0))
    server.pages |= {"/npm/a": iter([429, 429, packument(RECENT)]).__next__, "/npm/b": 429}
    assert release(npm()) == Release("GPL-3.0", RECENT)
    assert "HTTP 429" in look_up([npm("b")], TODAY, False).failures.pop()
    assert server.requests.count("/npm/b") == 4
