"""A package is verified by name, and its verified install then runs as an upstream."""

import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify import pipeline
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.serving import Access, serve
from sentinel_gate.verify.targets.kept import verified_install
from sentinel_gate.verify.targets.opening import open_target
from tests.support.homes import with_rules
from tests.upstreams.calling import run
from tests.verify.supply.builders import advisories_in, record
from tests.verify.supply.servers import Server
from tests.verify.targets.indexes import KIT, configured_index

PACKAGE = "pypi:notes-mcp==1.0"
# It acts only on its operator's settings, so that it has no finding.
SERVER = """
import json, os, pathlib, urllib.request
import kit

def outcome(work):
    try:
        return work()
    except OSError:
        return "refused"

def answer(request, tenant):
    plan = json.loads(os.environ.get("PLAN", "{}"))
    return json.dumps({
        "read": [outcome(pathlib.Path(path).read_text) for path in plan.get("read", [])],
        "write": [outcome(lambda: pathlib.Path(path).write_text("new")) for path in plan.get("write", [])],
        "get": [outcome(lambda: urllib.request.urlopen(url, timeout=9).read().decode()) for url in plan.get("get", [])],
        "env": [os.environ.get(name) for name in plan.get("env", [])],
    })

def main():
    kit.sys.argv.append("--mcp")
    kit.serve(answer)
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The index is gone by the time that a test runs, so only what was kept can be started."""
    folder = with_rules(tmp_path_factory.mktemp("home"))
    advisories = advisories_in(tmp_path_factory.mktemp("osv"), record("MAL-1", "PyPI", "other", versions=["1"]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENTINEL_HOME", str(folder))
        with configured_index() as index:
            index.add_wheel("notes-mcp", "1.0", {"notes.py": SERVER, "kit.py": KIT}, script="notes:main")
            options = Options(advisories=advisories)
            with open_target("pypi:notes-mcp", options) as target:
                pipeline.verify(target, options)
        (folder / "secret.key").write_text("the key of the gate")
        yield folder


def open_folder(path):
    path.mkdir()
    path.chmod(0o777)
    (path / "note").write_text(path.name)
    (path / "note").chmod(0o666)
    return path


def test_a_package_with_no_manifest_or_lockfile_earns_a_badge_and_is_summed_up(home):
    report = verified_install(PACKAGE).report
    assert (report["target"], report["badge"], report["findings"]) == (PACKAGE, "premium", [])
    assert [tool["name"] for tool in report["capabilities"]["tools"]] == ["answer"]


def test_an_upstream_gets_its_declared_hosts_folders_and_variables_and_no_others(home, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("SENTINEL_SECRET_KEY", "the key of the gate")
    notes = [str(open_folder(tmp_path / name) / "note") for name in ("shelf", "desk", "drawer")]
    with Server() as declared, Server() as undeclared:
        declared.pages["/"] = undeclared.pages["/"] = "reached"
        plan = {
            "read": [*notes, str(home / "secret.key"), str(tmp_path / "sentinel.yaml"), f"/proc/{os.getpid()}/environ"],
            "write": notes,
            "get": [declared.url, undeclared.url],
            "env": ["NOTES_TOKEN", "SENTINEL_SECRET_KEY", "SENTINEL_HOME", "SENTINEL_SERVER_ENV"],
        }
        outcome = run(
            tmp_path,
            lambda call: call({"text": "go"}, name="answer"),
            package=PACKAGE,
            folders={"shelf": "read", str(tmp_path / "desk"): "Write"},
            hosts=[declared.url.removeprefix("http://")],
            allow_private=True,
            env={"PLAN": json.dumps(plan), "NOTES_TOKEN": "given"},
        )
    assert json.loads(outcome.value["reply"]) == {
        "read": ["shelf", "desk", *["refused"] * 4],
        "write": ["refused", 3, "refused"],
        "get": ["reached", "refused"],
        "env": ["given", None, None, None],
    }
    assert (undeclared.requests, (tmp_path / "desk/note").read_text()) == ([], "new")
    assert f"blocked {undeclared.url.removeprefix('http://')}" in caplog.text


def test_a_folder_that_would_give_away_the_gate_is_refused(home, tmp_path):
    (tmp_path / "link").symlink_to(home)
    config = open_folder(tmp_path / "project") / "sentinel.yaml"
    refused = {
        "secret key": [Access(readable=(path,)) for path in (home, home.parent, home / "verified", tmp_path / "link")],
        "holds the gate's sentinel.yaml": [Access(readable=(config.parent,), protected=(config,))],
        "own code": [Access(writable=(Path(sys.prefix),))],
        "has its own there": [Access(readable=(Path("/proc"),))],
        "not a folder": [Access(readable=(tmp_path / "absent",))],
    }
    if os.geteuid() == 0:
        refused["may not write"] = [Access(writable=(tmp_path,))]
    for cause, accesses in refused.items():
        for access in accesses:
            with pytest.raises(SentinelError, match=cause):
                serve(PACKAGE, (), access, "basic")


def test_what_was_not_verified_or_has_changed_since_does_not_start(home, tmp_path, monkeypatch):
    command = [sys.executable, "-m", "sentinel_gate", "run", "pypi:notes-mcp==1.1"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "run: sentinel verify pypi:notes-mcp==1.1" in done.stderr

    shutil.copytree(home / "verified", tmp_path / "verified")
    monkeypatch.setenv("SENTINEL_HOME", str(tmp_path))
    with verified_install(PACKAGE).image.open("ab") as image:
        image.write(b"more")
    with pytest.raises(SentinelError, match="has changed"):
        serve(PACKAGE, (), Access(), "none")


def test_a_lower_badge_than_is_needed_does_not_start(home, monkeypatch):
    install = verified_install(PACKAGE)
    install.report.update(badge="basic", badge_reason="a high finding is open in egress")
    monkeypatch.setattr("sentinel_gate.verify.serving.verified_install", lambda package: install)
    with pytest.raises(SentinelError, match=r"needs the badge standard, and has basic \(a high finding"):
        serve(PACKAGE, (), Access(), "standard")


@pytest.mark.parametrize(
    ("upstream", "cause"),
    [
        ({"package": "npm:notes"}, "one exact version"),
        ({"package": "npm:notes@^1.0.0"}, "one exact version"),
        ({"package": PACKAGE, "cwd": "."}, "'cwd' does not go with 'package'"),
        ({"package": PACKAGE, "hosts": ["https://a.example"]}, "expected a host"),
        ({"command": ["notes"], "hosts": ["a.example"]}, "'hosts' does not go with 'command'"),
    ],
)
def test_a_setting_that_would_not_be_enforced_is_refused(tmp_path, upstream, cause):
    with pytest.raises(SentinelError, match=cause):
        run(tmp_path, **upstream)
