"""What a release has stored keeps opening. The data was made by that release's own code: see releases/make.py."""

import json

from sentinel_gate.store.migrate import migrations
from tests.maintenance.releases import story
from tests.maintenance.support import OLD_KEY, RELEASE, Office, run

RELEASED_MIGRATIONS = "c5051cd573e3acb3bfef3fb9bbe3f345616ddf187bed4ba310c5de66610cf87a"


def test_released_migrations_are_as_they_were():
    assert story.digest("".join(text for number, text in migrations() if number <= 4)) == RELEASED_MIGRATIONS


def test_its_database_opens_whole_and_its_approvals_can_be_redeemed(released):
    Office(released).check_that_everything_works()
    assert len(released.sql("SELECT 1 FROM migrations")) == len(migrations())
    then = (RELEASE / "export.jsonl").read_text().splitlines()[:-1]
    assert run("audit", "export").stdout.splitlines()[: len(then)] == then
    run("audit", "verify", "--checkpoint", RELEASE / "export.jsonl")


def test_its_export_and_signed_report_verify_with_no_database(tmp_path):
    env = {"SENTINEL_SECRET_KEY": OLD_KEY, "SENTINEL_HOME": str(tmp_path)}
    assert "intact: 31 records" in run("audit", "verify", RELEASE / "export.jsonl", env=env).said
    checked = run("report", "verify", RELEASE / "signed-report.json", "--key", RELEASE / "report-key.pub", "--json")
    assert "unsafe-code" in [finding["check"] for finding in json.loads(checked.stdout)["findings"]]
    assert not list(tmp_path.iterdir())


def test_a_database_of_a_later_release_is_refused(released):
    released.sql("INSERT INTO migrations (number) VALUES (9999)")
    assert "newer than this Sentinel" in run("keys", "list", status=2).said
