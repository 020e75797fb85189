"""This machine's file of checkpoints, when the disk or the database has let it down."""

import json

from sentinel_gate.core.chain import Checkpoint
from sentinel_gate.store import kept, seals
from sentinel_gate.store.exports import read_checkpoints
from sentinel_gate.store.keyring import Keyring
from tests.maintenance.support import OLD_KEY, on_database, run
from tests.support.deployment import sentinel


def checkpoint(seq, at="2026-01-01T00:00:00Z"):
    return Checkpoint.sign(Keyring(OLD_KEY).signing, seq, "1" * 64, at)


def line_of(checkpoint):
    return json.dumps(checkpoint.to_json()).encode() + b"\n"


def test_wherever_a_write_is_cut_short_no_whole_checkpoint_is_lost_and_the_next_joins_nothing(tmp_path):
    file, (first, torn, later) = tmp_path / "kept.jsonl", map(checkpoint, (1, 2, 3))
    line = line_of(torn)
    for before in ([], [first]):
        for tail in [*(line[:end] for end in range(len(line))), bytes(10_000)]:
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
