"""What a release has stored keeps opening, and its SDK keeps working.

The data was made by each release's own code: see releases/make.py.
"""

import io
import json
import os
import subprocess
import sys
import tarfile

import pytest

from sentinel_gate.store.migrate import migrations
from tests.maintenance.releases import story
from tests.maintenance.support import MIGRATED_TO, OLD_KEY, RELEASES, Office, load_release, run
from tests.support.deployment import rules_of
from tests.support.sessions import Visitor

LATEST = RELEASES / "0c73bef"
# The digest of the text of the migrations up to each number.
RELEASED_MIGRATIONS = {
    4: "c5051cd573e3acb3bfef3fb9bbe3f345616ddf187bed4ba310c5de66610cf87a",
    7: "33052c178e7c8fbcaf0eb3f4ca43538403f607ee28f48e416e6e110bd9cc0f08",
}
each_release = pytest.mark.parametrize("release", [RELEASES / name for name in MIGRATED_TO], ids=list(MIGRATED_TO))


@pytest.fixture
def deployment(deployment, monkeypatch):
    monkeypatch.setenv("SENTINEL_SECRET_KEY", OLD_KEY)
    return deployment


def records_of(release):
    return (release / "export.jsonl").read_text().splitlines()[:-1]


@pytest.mark.parametrize("last", RELEASED_MIGRATIONS)
def test_released_migrations_are_as_they_were(last):
    assert story.digest("".join(text for number, text in migrations() if number <= last)) == RELEASED_MIGRATIONS[last]


@each_release
def test_its_database_opens_whole_and_its_approvals_can_be_redeemed(deployment, release):
    load_release(deployment, release)
    Office(deployment, release).check_that_everything_works()
    assert len(deployment.sql("SELECT 1 FROM migrations")) == len(migrations())
    then = records_of(release)
    assert run("audit", "export").stdout.splitlines()[: len(then)] == then
    run("audit", "verify", "--checkpoint", release / "export.jsonl")


def test_its_console_sessions_links_and_pinned_tools_still_hold(deployment):
    load_release(deployment, LATEST)
    pins = deployment.sql("SELECT name, digest FROM tool_pins")
    office = Office(deployment, LATEST, story.with_upstream(deployment.folder))
    assert office.agent.call(office.agent.open(), "find")["verdict"] == "allow"
    assert len(pins) == 1 and deployment.sql("SELECT name, digest FROM tool_pins") == pins
    with Visitor(office.server.url) as visitor:
        visitor.cookies[office.facts["cookie_name"]] = story.console_secret("session")
        assert visitor.session()["name"] == "approver"
    with Visitor(office.server.url) as visitor:
        assert visitor.sign_in(code=story.console_secret("link")).json()["session"]["name"] == "lee"
    office.server.stop()

    changed = Office(deployment, LATEST, story.with_upstream(deployment.folder, story.LISTED | {"description": "New."}))
    assert rules_of(changed.agent.call(changed.agent.open(), "find")) == ["tool-suspended"]


def test_its_backup_can_be_restored(deployment):
    deployment.make_empty()
    assert f"intact: {len(records_of(LATEST))} records" in run("restore", LATEST / "backup.zip", "--moving").said
    Office(deployment, LATEST).check_that_everything_works()


@each_release
def test_its_export_and_signed_report_verify_with_no_database(tmp_path, release):
    env = {"SENTINEL_SECRET_KEY": OLD_KEY, "SENTINEL_HOME": str(tmp_path)}
    said = run("audit", "verify", release / "export.jsonl", env=env).said
    assert f"intact: {len(records_of(release))} records" in said
    checked = run("report", "verify", release / "signed-report.json", "--key", release / "report-key.pub", "--json")
    assert "unsafe-code" in [finding["check"] for finding in json.loads(checked.stdout)["findings"]]
    assert not list(tmp_path.iterdir())


def test_a_database_of_a_later_release_is_refused(released):
    released.sql("INSERT INTO migrations (number) VALUES (9999)")
    assert "newer than this Sentinel" in run("keys", "list", status=2).said


@pytest.fixture
def released_sdk(tmp_path):
    """The folder to import the latest release's SDK from."""
    files = ("__init__.py", "errors.py", "client")
    command = ["git", "archive", LATEST.name, *(f"src/sentinel_gate/{name}" for name in files)]
    try:
        archive = subprocess.run(command, cwd=RELEASES.parents[2], capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError):
        pytest.skip(f"needs git, and a clone whose history has commit {LATEST.name}")
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        opened.extractall(tmp_path, filter="data")
    return tmp_path / "src"


def test_its_sdk_works_against_this_server(released_sdk, deployment):
    server = deployment.serve(story.CONFIG)
    env = {"PYTHONPATH": str(released_sdk), "SENTINEL_URL": server.url, "SENTINEL_API_KEY": server.agent.key}
    command = [sys.executable, RELEASES / "use_sdk.py", server.approver.key]
    assert json.loads(subprocess.check_output(command, env=os.environ | env)) == {
        "sdk": str(released_sdk / "sentinel_gate/__init__.py"),
        "allowed": "sent to ann@example.com",
        "rejected": True,
        "approved": "paid 12.5",
        "denied": ["undeclared-tool"],
        "waiting": ["pending", "held"],
        "failed": ["released", "failed"],
        "repeated": [True, "noon"],
        "refused": [401, 404],
        "awaited": "noon",
    }
