"""This machine's file of checkpoints, when the disk or the database has let it down."""

import errno
import json
import secrets
import subprocess

import pytest

from sentinel_gate.audit import checkpoints as kept
from sentinel_gate.audit import seals
from sentinel_gate.audit.chain import RESTORED, Checkpoint
from sentinel_gate.audit.exports import read_checkpoints
from sentinel_gate.maintenance import rotation
from sentinel_gate.maintenance.restore import BACKUP_KEY
from sentinel_gate.store.keyring import Keyring, open_keyring
from tests.maintenance.releases import story
from tests.maintenance.support import FACTS, OLD_KEY, Office, on_database, run
from tests.support.deployment import rules_of, sentinel

ADVICE = "sentinel restore --in-place"


def checkpoint(seq, at="2026-01-01T00:00:00Z"):
    return Checkpoint.sign(Keyring(OLD_KEY).signing, seq, "1" * 64, at)


def line_of(checkpoint):
    return json.dumps(checkpoint.to_json()).encode() + b"\n"


def test_wherever_a_write_is_cut_short_no_whole_checkpoint_is_lost_and_the_next_joins_nothing(tmp_path):
    file, (first, torn, later) = tmp_path / "kept.jsonl", map(checkpoint, (1, 2, 3))
    line = line_of(torn)
    for before in ([], [first]):
        for tail in [*(line[:end] for end in range(0, len(line), 19)), line[:-2], line[:-1], bytes(10_000)]:
            file.write_bytes(b"".join(map(line_of, before)) + tail)
            whole = before + [torn] * (tail == line[:-1])
            assert kept.read(file) == whole
            kept.keep(file, later)
            assert read_checkpoints(file) == [*whole, later]


def test_a_torn_line_blocks_no_command_but_only_at_the_end_of_this_machines_file(released, tmp_path):
    run("backup", backup := tmp_path / "backup.zip")
    good = run("audit", "checkpoint").stdout.encode()
    (file := on_database(released, seals.kept_file)).parent.mkdir(parents=True)
    file.write_bytes(good[:50] + b"\n" + good)
    assert "line 1 is not a checkpoint" in run("audit", "verify", status=2).said

    file.write_bytes(good + good[:50])
    assert "is passed over" in sentinel("audit", "verify", check=0).stderr
    (own := tmp_path / "own.jsonl").write_bytes(file.read_bytes())
    assert "not valid JSON" in run("audit", "verify", "--checkpoint", own, status=2).said
    run("audit", "set-aside")
    run("restore", backup, "--replace")
    assert len(read_checkpoints(file)) == 2


@pytest.fixture
def dump(released, postgres):
    """Makes a dump with PostgreSQL's own tools, and gives a function that puts it back."""

    def make():
        command = [postgres._programs / "pg_dump", released.url]
        script = subprocess.run(command, capture_output=True, check=True).stdout

        def put_back():
            released.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            command = [postgres._programs / "psql", "-1", "-v", "ON_ERROR_STOP=1", released.url]
            subprocess.run(command, input=script, capture_output=True, check=True)

        return put_back

    return make


def ended(deployment):
    return [record["kind"] for record in deployment.records() if record["detail"].get("cause") == "lost_records"]


def test_a_restore_that_nobody_told_of_revives_no_approval_or_grant(released, dump, capsys):
    before = Office(released)
    token = before.call("wire", story.WIRE)["approval"]["token"]
    before.approve(FACTS["approval"])
    put_back = dump()
    assert before.call("wire", story.WIRE, token=token)["status"] == "released"
    before.server.stop()
    put_back()
    with on_database(released, seals.kept_file).open("ab") as out:
        out.write(b"a damaged line\n")

    after = Office(released)
    assert ADVICE in capsys.readouterr().err
    assert rules_of(after.call("wire", story.WIRE, token=token)) == ["approval-expired"]
    held = after.call("send", story.SEND)
    assert held["status"] == "held", "the grant"

    after.approve(held["approval"]["id"])
    after.approve(FACTS["proxied_approval"])
    released.sql(
        "INSERT INTO grants (id, approval, agent, tool, subject, kind, target, uses_left, granted_by, expires_at)"
        " SELECT 'later', approval, agent, tool, '', kind, target, 1, granted_by, expires_at FROM grants"
    )
    after.server.stop()
    Office(released).server.stop()
    assert ADVICE in capsys.readouterr().err
    assert ended(released) == ["approval.expired", "grant.revoked"], "nothing that was decided since"
    file = on_database(released, seals.kept_file)
    file.write_bytes(file.read_bytes().replace(b"a damaged line\n", b""))
    assert "kept checkpoint" in run("audit", "verify", status=1).said


def test_a_dump_after_which_nothing_happened_and_a_second_server_end_nothing(released, dump, capsys):
    run("keys", "create", "unsealed", "--role", "auditor")
    put_back = dump()
    kept.keep(
        on_database(released, seals.kept_file), Checkpoint.from_json(json.loads(run("audit", "checkpoint").stdout))
    )
    put_back()
    assert released.sql("SELECT 1 FROM audit_unsealed")
    Office(released)
    assert Office(released).call("send", story.SEND)["status"] == "released", "the grant"
    assert ADVICE not in capsys.readouterr().err


def test_only_a_signed_restore_accounts_for_another_machines_checkpoints_even_after_a_rotation(released, monkeypatch):
    lost, later = checkpoint(99, "2020-01-01T00:00:00Z"), checkpoint(99, "2999-01-01T00:00:00Z")
    rewritten = checkpoint(3, lost.at)

    async def unaccounted(connection):
        return await seals.unaccounted(connection, await open_keyring(connection), [lost, later, rewritten])

    run("restore", "--in-place")
    run("keys", "rotate-secret", env={rotation.NEW_KEY: (new := secrets.token_hex(32))})
    monkeypatch.setenv("SENTINEL_SECRET_KEY", new)
    assert on_database(released, unaccounted) == {later, rewritten}
    (restore,) = released.records(RESTORED)
    for forged in ({**restore["detail"], "intact_to": 0, "at": "3000"}, [], {"signer": 1}):
        released.sql("INSERT INTO audit_records (kind, detail) VALUES (%s, %s)", (RESTORED, json.dumps(forged)))
    assert on_database(released, unaccounted) == {later, rewritten}


def test_a_start_reads_only_the_end_of_a_long_file(tmp_path):
    (file := tmp_path / "kept.jsonl").write_bytes(line_of(checkpoint(1)) * 30_000 + line_of(checkpoint(2)))
    found = kept.newest(file)
    assert (9_000 < len(found) < 12_000, found[-1]) == (True, checkpoint(2))


def test_a_full_disk_stops_neither_a_rotation_nor_a_restore_once_it_has_committed(released, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    run("backup", backup := tmp_path / "backup.zip")
    kept.keep(on_database(released, seals.kept_file), checkpoint(99))
    with monkeypatch.context() as patch:
        patch.setattr(kept, "_append", full)
        said = run("keys", "rotate-secret", env={rotation.NEW_KEY: (new := secrets.token_hex(32))}).said
        assert said.index("The new key is in force") < said.index("Warning: no checkpoint") < said.index("Done: ")

        monkeypatch.setenv("SENTINEL_SECRET_KEY", new)
        said = run("restore", backup, "--replace", env={BACKUP_KEY: OLD_KEY}).said
    assert said.startswith("Restored the backup")
    assert ("Check by hand" in said, "were moved" in said, said.count("No space left")) == (True, False, 2)
    assert on_database(released, open_keyring).retiring is None
    assert "Moved 1 " in run("audit", "set-aside").said


def test_a_key_file_that_cannot_be_put_in_place_hides_no_restore(released, tmp_path):
    run("backup", backup := tmp_path / "backup.zip", "--with-secret-key")
    (lock := released.folder / "home/secret.lock").parent.mkdir(exist_ok=True)
    lock.symlink_to(tmp_path / "no such/folder")
    no_key = {"SENTINEL_SECRET_KEY": None}
    said = run("restore", backup, "--replace", env=no_key).said
    assert said.index("Restored the backup") < said.index("Check by hand") < said.index("secret.key.next")
    lock.unlink()
    run("audit", "verify", env=no_key)
