import json
import secrets
import subprocess
import threading
import zipfile

import psycopg
import pytest

from sentinel_gate.audit import chain, seals
from sentinel_gate.audit import checkpoints as kept
from sentinel_gate.maintenance import rotation, schema
from sentinel_gate.maintenance.restore import BACKUP_KEY
from sentinel_gate.store.keyring import Keyring, open_keyring
from sentinel_gate.store.migrate import migrations
from tests.maintenance.releases import story
from tests.maintenance.support import FACTS, OLD_KEY, Office, on_database, run
from tests.support.configs import office
from tests.support.deployment import eventually, forked_sentinel, rules_of


@pytest.fixture
def file(tmp_path):
    return tmp_path / "a backup.zip"


def rewritten(file, change):
    """A copy, with `change(name, content)` in place of each member."""
    copy = file.with_name("changed.zip")
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(copy, "w") as out:
        for name in source.namelist():
            out.writestr(name, change(name, source.read(name)))
    return copy


def test_a_move_keeps_everything_even_from_an_earlier_release(released, elsewhere, file):
    run("backup", file)
    assert len(released.sql("SELECT 1 FROM migrations")) == 4, "a backup changes nothing"
    assert file.stat().st_mode & 0o777 == 0o600
    with zipfile.ZipFile(file) as archive:
        everything = b"".join(archive.read(name) for name in archive.namelist())
    assert not [secret for secret in (OLD_KEY, story.POISON, story.api_key("admin")) if secret.encode() in everything]
    assert "replaces no file" in run("backup", file, status=2).said

    other = elsewhere()
    run("restore", file, "--check")
    assert "intact: 31 records" in run("restore", file, "--moving").said
    assert len(other.sql("SELECT 1 FROM migrations")) == len(migrations())
    assert other.records()[:31] == released.records()
    Office(other).check_that_everything_works()
    every_table = {row["tablename"] for row in other.sql("SELECT * FROM pg_tables WHERE schemaname = 'public'")}
    assert every_table - on_database(other, schema.tables).keys() == {"migrations", "job_queue_migrations"}


def test_going_back_revives_no_approval_grant_key_or_clean_conversation(released, file, tmp_path):
    released.sql("CREATE TABLE invoices AS SELECT 1 AS kept")
    before = Office(released)
    clean = before.agent.open("Tell me the time.")
    token = before.call("wire", story.WIRE)["approval"]["token"]
    before.approve(FACTS["approval"])
    run("backup", file)
    assert before.call("wire", story.WIRE, token=token)["status"] == "released"
    assert before.agent.call(clean, "send", story.SEND)["status"] == "released"
    run("keys", "revoke", "acme")
    assert "stop them all first" in run("restore", file, "--replace", status=2).said
    before.server.stop()
    (offsite := tmp_path / "offsite.jsonl").write_text(run("audit", "checkpoint").stdout)
    assert "--replace" in run("restore", file, status=2).said
    assert "after it" in run("restore", file, "--replace", "--moving", status=2).said

    assert "ahead of the trail" in run("restore", file, "--replace").said
    after = Office(released)
    assert rules_of(after.call("wire", story.WIRE, token=token)) == ["approval-expired"]
    assert after.call("send", story.SEND)["status"] == "held", "the grant"
    assert after.agent.call(clean, "send", story.SEND)["status"] == "held", "it may have read anything since"
    assert after.acme.get("/v1/agents").status_code == 401
    assert released.sql("SELECT * FROM invoices") == [{"kept": 1}]
    (record,) = released.records(chain.RESTORED)
    assert record["detail"]["ended"] == {"approvals": 3, "grants": 1, "conversations": 3, "sessions": 0, "keys": 1}

    run("audit", "verify")
    assert "restored from a backup" in run("audit", "verify", "--checkpoint", offsite, status=1).said
    with offsite.open("a") as out:
        out.write(run("audit", "checkpoint").stdout)
    assert "Moved 1 " in run("audit", "set-aside", offsite).said
    run("audit", "verify", "--checkpoint", offsite)
    assert len((tmp_path / "offsite.lost.jsonl").read_text().splitlines()) == 1


def test_a_backup_under_load_is_of_one_moment(deployment, witness, elsewhere, file):
    server, done = deployment.serve(office(witness)), threading.Event()
    agent = server.agent

    def load():
        while not done.is_set():
            agent.call(agent.open("Read my mail."), "inbox")

    thread = threading.Thread(target=load)
    thread.start()
    try:
        eventually(lambda: len(witness.requests) > 5)
        with file.open("wb") as out:
            subprocess.run([*forked_sentinel(), "backup", "-"], stdout=out, check=True)
        so_far = len(witness.requests)
        eventually(lambda: len(witness.requests) > so_far + 1)
    finally:
        done.set()
        thread.join()
    other = elsewhere()
    assert "was running" in run("restore", file, "--moving", status=2).said
    assert "works again. Active now: assistant" in run("restore", file).said
    assert 5 < len(other.sql("SELECT 1 FROM calls")) == len(other.records("call.decided")) < len(witness.requests)
    assert not other.sql(
        "SELECT 1 FROM conversations c WHERE events <> (SELECT count(*) FROM events WHERE conversation = c.id)"
    )


def test_a_backup_can_be_appended_to_a_file_and_restored_from_a_pipe(released, elsewhere, file):
    with file.open("ab") as out:
        subprocess.run([*forked_sentinel(), "backup", "-"], stdout=out, check=True)
    run("restore", file, "--check")
    other = elsewhere()

    def piped(content, *arguments):
        return subprocess.run(
            [*forked_sentinel(), "restore", *arguments], input=content, capture_output=True, check=False
        )

    assert b"is whole" in piped(file.read_bytes(), "/dev/stdin", "--check").stdout
    assert b"standard input is damaged" in piped(file.read_bytes()[:-100], "-").stderr
    assert piped(file.read_bytes(), "-").returncode == 0
    assert other.records()[:31] == released.records()


def test_a_role_that_only_owns_its_database_can_restore_and_rotate(released, elsewhere, file):
    run("backup", file)
    other = elsewhere()
    other.as_superuser(f"CREATE ROLE {other.name} LOGIN; ALTER DATABASE {other.name} OWNER TO {other.name}")
    env = {"SENTINEL_DATABASE_URL": other.url.replace("//sentinel@", f"//{other.name}@")}
    run("restore", file, env=env)
    run("restore", file, "--replace", env=env)
    run("keys", "rotate-secret", "--force", env=env | {rotation.NEW_KEY: secrets.token_hex(32)})
    assert other.sql("SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname = 'public'") == [
        {"tableowner": other.name}
    ]


def test_a_damaged_or_altered_backup_changes_nothing(released, elsewhere, file):
    run("backup", file)
    other = elsewhere()
    (cut := file.with_name("cut.zip")).write_bytes(file.read_bytes()[:-100])
    assert "damaged" in run("restore", cut, status=2).said
    for old, new, cause in [
        (b"\tapprover\t\\\\x", b"\tadmin\t\\\\x", "its table api_keys"),
        (b'"in_use": false', b'"in_use": true', "its manifest"),
        (b'"format": 1,', b'"format": 2,', "newer Sentinel"),
    ]:
        changed = rewritten(file, lambda _, content, old=old, new=new: content.replace(old, new))
        assert cause in run("restore", changed, status=2).said
    assert BACKUP_KEY in run("restore", file, env={"SENTINEL_SECRET_KEY": secrets.token_hex(32)}, status=2).said
    assert not other.sql("SELECT 1 FROM pg_tables WHERE schemaname = 'public'")


def test_a_strangers_backup_cannot_vouch_for_itself(released, elsewhere, file, monkeypatch):
    run("backup", file, "--with-secret-key")
    ours = elsewhere()
    monkeypatch.setenv("SENTINEL_SECRET_KEY", secrets.token_hex(32))
    run("audit", "verify")
    for option in ("--check", "--replace"):
        assert "does not count" in run("restore", file, option, status=2).said
    no_key = {"SENTINEL_SECRET_KEY": None}
    run("restore", file, "--check", env=no_key | {BACKUP_KEY: secrets.token_hex(32)}, status=2)
    assert "was not checked" in run("restore", file, "--check", env=no_key).said
    assert len(ours.records()) == 1


def test_a_backup_that_contradicts_a_kept_checkpoint_is_refused(released, file):
    run("backup", file)
    seen = chain.Checkpoint.sign(Keyring(OLD_KEY).signing, 20, "1" * 64, "2026-01-01T00:00:00Z")
    kept.keep(on_database(released, seals.kept_file), seen)
    assert "record 20: it differs from a kept checkpoint" in run("restore", file, "--replace", status=2).said


def test_a_broken_trail_is_restored_only_on_purpose(released, elsewhere, file):
    released.sql("SET session_replication_role = replica; UPDATE audit_records SET actor = 'nobody' WHERE id = 3")
    run("backup", file)
    other = elsewhere()
    assert "broken at record 3" in run("restore", file, status=2).said
    assert not other.sql("SELECT 1 FROM pg_tables WHERE schemaname = 'public'")
    run("restore", file, "--accept-broken-trail", "--revoke-keys")
    assert {key["state"] for key in json.loads(run("keys", "list", "--json").stdout)} == {"revoked"}
    run("audit", "verify", status=1)


def test_a_backup_from_before_a_rotation_does_not_bring_the_old_key_back(released, file, monkeypatch):
    run("backup", file)
    run("keys", "rotate-secret", env={rotation.NEW_KEY: (new := secrets.token_hex(32))})
    monkeypatch.setenv("SENTINEL_SECRET_KEY", new)
    assert "rotated to this machine's" in run("restore", file, "--replace", env={BACKUP_KEY: OLD_KEY}).said
    assert released.sql("SELECT public_key FROM deployment") == [{"public_key": Keyring(new).public_key}]
    assert Office(released).call("clock", key="first")["result"] == "noon"
    run("audit", "verify")


def test_a_database_restored_by_other_means_gets_the_same_safeguards(released, tmp_path):
    run("audit", "verify")
    ahead = chain.Checkpoint.sign(Keyring(OLD_KEY).signing, 99, "0" * 64, "2026-01-01T00:00:00Z")
    (mine := tmp_path / "kept.jsonl").write_text(json.dumps(ahead.to_json()))
    assert "No restore accounts" in run("audit", "set-aside", mine, status=1).said
    admission = on_database(released, open_keyring).admission
    released.sql(admission)
    run("restore", "--in-place")
    with pytest.raises(psycopg.Error, match="restored from a backup: restart"):
        released.sql(admission)
    assert {row["state"] for row in released.sql("SELECT state FROM approvals")} == {"expired"}
    run("audit", "set-aside", mine)

    # Whoever can only write to the database cannot pass a cut tail off as a restore.
    released.sql(
        "INSERT INTO audit_records (kind, detail) SELECT kind, detail FROM audit_records WHERE kind = %s",
        (chain.RESTORED,),
    )
    assert "did not sign" in run("audit", "verify", status=1).said


def test_the_embedded_database_comes_back_on_a_bare_machine(released, open_folder, file):
    run("backup", file, "--with-secret-key")
    bare = {"SENTINEL_HOME": str(open_folder), "SENTINEL_DATABASE_URL": None, "SENTINEL_SECRET_KEY": None}
    second = file.with_name("second.zip")
    assert "there is no database" in run("backup", second, env=bare, status=2).said
    assert not list(open_folder.iterdir())
    assert Keyring(OLD_KEY).public_key in run("restore", file, env=bare).said
    assert (open_folder / "secret.key").read_text().strip() == OLD_KEY
    run("backup", second, env=bare)
    run("restore", second, "--replace")
    assert len(released.records(chain.RESTORED)) == 2
