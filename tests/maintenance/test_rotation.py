import json
import os
import secrets
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg
import pytest

from sentinel_gate.audit import chain
from sentinel_gate.errors import SentinelError
from sentinel_gate.maintenance import rotation
from sentinel_gate.maintenance.reencryption import COLUMNS
from sentinel_gate.refusals import Unavailable
from sentinel_gate.registry import signing, sources, worker
from sentinel_gate.store import secret_key
from sentinel_gate.store.database import SERVER_LOCKS
from sentinel_gate.store.keyring import Keyring, open_keyring
from tests.maintenance.releases import story
from tests.maintenance.support import FACTS, OLD_KEY, RELEASE, Office, on_database, run
from tests.registry.support import received
from tests.support.configs import office
from tests.support.deployment import SENTINEL, Client, eventually

PLACES = {
    ("approvals", "sealed"): "id",
    ("conversations", "sealed_user"): "id || '/user'",
    ("deployment", "sealed_inheritance"): "'deployment/inheritance'",
    ("disputes", "sealed"): "id",
    ("events", "sealed"): "conversation || '/' || seq",
    ("oauth_values", "sealed"): "id",
    ("proxy_holds", "sealed"): "'hold/' || encode(request, 'hex')",
    ("proxy_replies", "sealed"): "conversation || '/owed'",
    ("webhooks", "sealed"): "id",
}


@pytest.fixture
def rotate(monkeypatch):
    """Rotates to a new key, which the test has from then on."""

    def to_new_key(*options):
        new = secrets.token_hex(32)
        run("keys", "rotate-secret", *options, env={rotation.NEW_KEY: new})
        monkeypatch.setenv("SENTINEL_SECRET_KEY", new)
        return new

    return to_new_key


@pytest.fixture
def key_file(released, monkeypatch):
    monkeypatch.delenv("SENTINEL_SECRET_KEY")
    secret_key.propose(OLD_KEY)
    secret_key.adopt()
    return secret_key.key_file()


def opened_by(secret, deployment):
    """The columns in which that key, by itself, opens any value."""
    keyring, found = Keyring(secret), set()
    for (table, column), place in PLACES.items():
        for row in deployment.sql(f"SELECT {column} AS sealed, {place} AS place FROM {table} WHERE {column} NOTNULL"):
            try:
                keyring.decrypt(row["sealed"], row["place"])
                found.add((table, column))
            except Unavailable:
                pass
    for row in deployment.sql("SELECT * FROM registry_versions"):
        if sources._open(keyring, row["sealed_archive"], row["agent"], row["version"]):
            found.add(("registry_versions", "sealed_archive"))
    return found


def test_everything_goes_on_working_and_no_old_key_opens_anything(released, rotate):
    run("keys", "list")
    released.sql("INSERT INTO oauth_values VALUES ('oauth_1', %s)", (Keyring(OLD_KEY).encrypt("tokens", "oauth_1"),))
    query = "SELECT * FROM information_schema.columns WHERE table_schema = 'public' AND column_name LIKE 'sealed%'"
    encrypted = {(row["table_name"], row["column_name"]) for row in released.sql(query)}
    content = encrypted - {("deployment", "sealed_inheritance")}
    assert content <= {(column.table, column.name) for column in COLUMNS}, "a new column must be re-encrypted too"
    assert opened_by(OLD_KEY, released) == content

    second, third = rotate(), rotate()
    assert opened_by(OLD_KEY, released) == opened_by(second, released) == set()
    assert opened_by(third, released) == encrypted
    assert on_database(released, open_keyring).retiring is None
    Office(released).check_that_everything_works()
    assert "does not fit" in run("audit", "export", env={"SENTINEL_SECRET_KEY": second}, status=2).said
    assert "never goes back" in run("keys", "rotate-secret", env={rotation.NEW_KEY: OLD_KEY}, status=2).said
    with pytest.raises(psycopg.Error, match="immutable"):
        released.sql("UPDATE registry_versions SET sealed_archive = ''")


def test_the_old_key_cannot_guess_at_newer_records_or_sign_reports(released, rotate):
    old = Keyring(OLD_KEY)
    rotate()
    new = on_database(released, open_keyring)
    for purpose in ("content", "digest", "configuration"):
        assert new.fingerprint(purpose, "a weak password") != old.fingerprint(purpose, "a weak password")
    assert new.derive("masks") != old.derive("masks")
    with pytest.raises(signing.NotGenuine):
        signing.verify((RELEASE / "signed-report.json").read_bytes(), signing.private_key(new).public_key())


def test_older_exports_and_checkpoints_verify_and_the_old_keys_forgeries_do_not(released, rotate, tmp_path):
    older, newer, forged = RELEASE / "export.jsonl", tmp_path / "newer.jsonl", tmp_path / "forged.jsonl"
    old = Keyring(OLD_KEY)
    new = Keyring(rotate())
    newer.write_text(run("audit", "export").stdout)
    assert "has since been rotated" in run("audit", "verify", older).said
    assert f"took over from {old.public_key}" in run("audit", "verify", newer).said
    for source in ([], [newer]):
        run("audit", "verify", *source, "--checkpoint", older)
        run("audit", "verify", *source, "--public-key", old.public_key)
        run("audit", "verify", *source, "--public-key", new.public_key)
    run("audit", "verify", older, "--public-key", new.public_key, status=1)

    for export in (older, newer):
        *records, _ = map(json.loads, export.read_text().splitlines())
        added = {"kind": "approval.approved", "seq": len(records) + 1, "prev": records[-1]["hash"]}
        added["hash"] = chain.seal(added, added["seq"], added["prev"])
        end = chain.Checkpoint.sign(old.signing, added["seq"], added["hash"], "2030-01-01T00:00:00Z").to_json()
        forged.write_text("".join(json.dumps(line) + "\n" for line in (*records, added, end)))
        run("audit", "verify", forged, status=1)


def test_a_server_on_the_old_key_is_cut_off_and_corrupts_nothing(deployment, witness, rotate, capsys):
    config = office(witness, "webhooks: {allow_private: true}")
    stale = deployment.serve(config)
    hook = stale.admin.ok("POST", "/v1/webhooks", {"url": f"{witness.url}/hook", "events": ["approval.requested"]})
    conversation = stale.agent.open("Read my mail.")
    assert stale.agent.call(conversation, "inbox")["status"] == "executed"
    refused = run("keys", "rotate-secret", env={rotation.NEW_KEY: secrets.token_hex(32)}, status=2)
    assert "--force" in refused.said
    assert not deployment.records(chain.KEY_ROTATED)

    rotate("--force")
    records = len(deployment.records())
    eventually(lambda: stale.agent.get("/health").status_code == 503)
    eventually(lambda: "the secret key was rotated: restart" in capsys.readouterr().err)
    assert stale.agent.post(f"/v1/conversations/{conversation}/calls", json={"tool": "inbox"}).status_code == 503
    assert stale.agent.post("/v1/conversations", json={"messages": []}).status_code == 503
    assert (len(witness.ran("/inbox")), len(deployment.records())) == (1, records)

    fresh = deployment.serve(config, worker=True)
    assert fresh.agent.call(conversation, "send", {"to": "x@evil.example"})["status"] == "held"
    eventually(lambda: received(witness, hook["secret"]))
    stale.stop()
    assert fresh.admin.ok("GET", "/v1/audit/verify")["intact"]


def test_a_worker_on_the_old_key_takes_no_job_and_says_why(deployment, witness, rotate, capsys, monkeypatch):
    monkeypatch.setattr(worker, "_RESTART_SECONDS", 0.1)
    monkeypatch.setattr(worker, "_DATABASE_SECONDS", 1)
    deployment.serve(office(witness), worker=True)
    eventually(lambda: len(deployment.sql("SELECT 1 FROM procrastinate_workers")) == 3)
    rotate("--force")
    deployment.sql("INSERT INTO procrastinate_jobs (queue_name, task_name) VALUES ('outbound', 'deliver')")
    eventually(lambda: "running jobs failed (the secret key was rotated: restart" in capsys.readouterr().err)
    assert deployment.sql("SELECT status, attempts FROM procrastinate_jobs") == [{"status": "todo", "attempts": 0}]


def test_a_server_of_an_earlier_release_stops_the_rotation(released):
    with psycopg.connect(released.url, autocommit=True) as earlier:
        earlier.execute("SELECT pg_advisory_lock_shared(%s, 7)", (SERVER_LOCKS,))
        done = run("keys", "rotate-secret", "--force", env={rotation.NEW_KEY: secrets.token_hex(32)}, status=2)
    assert "earlier release" in done.said


def test_killed_half_way_it_leaves_a_working_deployment_and_is_finished_later(released, key_file):
    run("keys", "list")
    with psycopg.connect(released.url) as obstacle:
        obstacle.execute("SELECT 1 FROM events FOR UPDATE")
        with subprocess.Popen([*SENTINEL, "keys", "rotate-secret"], stdout=subprocess.DEVNULL) as process:
            try:
                eventually(lambda: ("registry_versions", "sealed_archive") not in opened_by(OLD_KEY, released))
            finally:
                process.kill()
    assert opened_by(OLD_KEY, released) == {("events", "sealed")}
    new = key_file.read_text().strip()
    running = Office(released)
    assert running.call("clock", key="first")["id"] == FACTS["first_call"]

    assert "only finished" in run("keys", "rotate-secret").said
    assert (opened_by(OLD_KEY, released), key_file.read_text().strip()) == (set(), new)
    assert len(released.records(chain.KEY_ROTATED)) == 1
    running.check_that_everything_works()
    (former,) = key_file.parent.glob("secret.key.until-*")
    assert former.read_text().strip() == OLD_KEY
    assert {file.stat().st_mode & 0o777 for file in (former, key_file)} == {0o600}


@pytest.mark.parametrize(
    ("module", "step", "rotated"),
    [(rotation, "_hand_over", False), (secret_key, "adopt", True)],
    ids=["before", "after"],
)
def test_a_crash_beside_the_commit_loses_no_key(released, key_file, module, step, rotated):
    def crash(*_):
        raise SentinelError("the power is cut")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, step, crash)
        run("keys", "rotate-secret", status=2)
    assert key_file.read_text().strip() == OLD_KEY
    run("audit", "verify")
    assert (key_file.read_text().strip() != OLD_KEY) == rotated
    run("keys", "rotate-secret")
    assert (opened_by(OLD_KEY, released), len(released.records(chain.KEY_ROTATED))) == (set(), 1)


def test_a_key_from_the_environment_is_never_made_up_and_repeating_is_harmless(released):
    assert rotation.NEW_KEY in run("keys", "rotate-secret", status=2).said
    assert "at least 16" in run("keys", "rotate-secret", env={rotation.NEW_KEY: "short"}, status=2).said
    new = {rotation.NEW_KEY: secrets.token_hex(32) + "\r\n"}
    said = run("keys", "rotate-secret", env=new).said + run("keys", "rotate-secret", env=new).said
    assert len(released.records(chain.KEY_ROTATED)) == 1
    assert new[rotation.NEW_KEY].strip() not in said
    assert not list(Path(os.environ["SENTINEL_HOME"]).glob("secret.key*"))


def test_an_api_key_and_its_successor_are_one_principal_until_the_overlap_ends(released):
    running = Office(released)
    new = run("keys", "rotate", "assistant", "--overlap", "1h").stdout.strip()
    with Client(running.server.url, new) as successor:
        assert successor.call(FACTS["conversation"], "clock", key="first")["id"] == FACTS["first_call"]
        assert running.call("clock")["status"] == "released"
        (old,) = released.sql("SELECT * FROM api_keys WHERE expires_at NOTNULL")
        assert timedelta(minutes=55) < old["expires_at"] - datetime.now(UTC) <= timedelta(hours=1)
        assert released.records("key.rotated")[0]["detail"]["replaces"] == [old["id"]]
        released.sql("UPDATE api_keys SET expires_at = now() WHERE expires_at NOTNULL")
        calls = f"/v1/conversations/{FACTS['conversation']}/calls"
        assert running.agent.post(calls, json={"tool": "clock"}).status_code == 401
        assert successor.call(FACTS["conversation"], "wire", story.WIRE)["approval"]["id"] == FACTS["approval"]

    run("keys", "create", "ann", "--role", "approver", "--expires-in", "90d")
    run("keys", "rotate", "ann")
    newest = released.sql("SELECT expires_at - created_at AS lasts FROM api_keys ORDER BY created_at")[-1]
    assert newest["lasts"] == timedelta(days=90)
    run("keys", "create", "ann", "--role", "auditor")
    assert "several roles" in run("keys", "rotate", "ann", status=2).said
    assert "no active key" in run("keys", "rotate", "nobody", status=2).said
