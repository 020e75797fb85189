import os
import random

import pytest

from sentinel_gate.host.links import links_along
from sentinel_gate.kernel.workspaces import Workplace, Workspace, check_pattern, default_patterns, resolve

WORKSPACE = Workspace(["/home/ann/.claude/worktrees/shop"], ["*/keys", "/opt/run", "a/**/z.sh"], ["prod.example"])
PLACE = Workplace(home="/home/ann")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("src/a.py", "inside"),
        (".", "inside"),
        ("src", "inside"),
        ("src/keys/a", "inside protected"),
        ("a/z.sh", "inside protected"),
        ("a/b/c/Z.SH", "inside protected"),
        ("opt/run", "inside"),
        ("tmp/HEAD", "inside protected"),
        ("src/head/title.py", "inside"),
        ("/opt/run/a", "protected"),
        ("../../settings.json", "protected"),
        ("~/.config/git/config", "protected"),
        (".config/git/config", "inside"),
        (".env.example", "inside"),
        ("prod.example", "inside secret"),
        ("~/.ssh/id_rsa.pub", "secret"),
        ("keys/id_ed25519.pub", "inside"),
        ("~bob/.ssh/config", "secret"),
        ("$HOME/b", ""),
        ("a" * 5000, "protected secret"),
    ],
)
def test_where_a_changed_path_lies(path, expected):
    location = WORKSPACE.locate(path, PLACE, changed=True)
    assert " ".join(name for name, true in location._asdict().items() if true) == expected


def test_every_default_pattern_is_well_formed():
    patterns = [pattern.removeprefix("!") for name in ("protected", "secret") for pattern in default_patterns(name)]
    assert [check_pattern(pattern) for pattern in patterns] == patterns


def test_paths_resolve_as_the_operating_system_resolves_them(tmp_path):
    choose, names = random.Random(1), ["a", "b", "c", "..", "."]
    (tmp_path / "x/y/a").mkdir(parents=True)
    (tmp_path / "x/y/b").symlink_to("../y/a")
    (tmp_path / "x/y/a/c").symlink_to(tmp_path / "x")
    for _ in range(500):
        path = "/".join([str(tmp_path), "x/y", *choose.choices(names, k=choose.randint(1, 6))])
        assert resolve(path, links_along([path]).get) == os.path.realpath(path)
