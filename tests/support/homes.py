"""What is slow to make in a new state folder."""

import shutil

from sentinel_gate.host.home import make_folder, sentinel_home

_USUAL_HOME = sentinel_home()


def with_rules(home):
    """With the secret scanner's rules, if other tests have compiled them already."""
    for rules in _USUAL_HOME.glob("kingfisher/*.vscdb"):
        shutil.copy(rules, make_folder(home / "kingfisher"))
    return home


def furnish(home):
    """With the sandbox's program too."""
    (make_folder(home) / "programs").symlink_to(make_folder(_USUAL_HOME / "programs"))
    return with_rules(home)
