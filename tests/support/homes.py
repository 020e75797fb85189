"""What is slow to make in a new state folder."""

import shutil

from sentinel_gate.host.home import make_folder, sentinel_home

_USUAL_HOME = sentinel_home()


def furnish(home):
    """With the secret scanner's rules and the sandbox's program, if other tests have made them already."""
    # A copy: the scanner takes nothing from a folder that is a link.
    for rules in _USUAL_HOME.glob("kingfisher/*.vscdb"):
        shutil.copy(rules, make_folder(home / "kingfisher"))
    (make_folder(home) / "programs").symlink_to(make_folder(_USUAL_HOME / "programs"))
    return home
