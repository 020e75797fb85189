"""What the hook command says of a repository, as the gate then reads it."""

import subprocess

from sentinel_gate.doors.hooks.places import workplace_of
from sentinel_gate.protect.surroundings import describe


def test_the_gate_learns_the_branch_and_the_remotes_but_no_credential(tmp_path):
    shop, other = tmp_path / "shop", tmp_path / "other"
    shop.mkdir()
    for command in (
        "init -b develop",
        "-c user.name=a -c user.email=a@example.com commit --allow-empty -m first",
        "remote add origin https://ann:pw@github.com/acme/shop.git",
        "symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/develop",
        f"worktree add {other} -b fix/cart",
    ):
        subprocess.run(["git", *command.split()], cwd=shop, env={"PATH": "/usr/bin:/bin"}, check=True)
    for folder, branch in ((shop, "develop"), (other, "fix/cart")):
        event = {"hook_event_name": "preToolUse", "workspace_roots": [str(shop)], "cwd": str(folder)}
        place = workplace_of(event | {"sentinel": describe("cursor", event, str(tmp_path / "state"))})
        assert (place.branch, place.default_branch) == (branch, "develop")
        assert place.remotes == ("https://github.com/acme/shop.git",)
