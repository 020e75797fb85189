"""What is slow to make in a new state folder."""

import shutil
from functools import cache

import pytest

from sentinel_gate.host.home import make_folder, sentinel_home
from sentinel_gate.host.locks import exclusive
from sentinel_gate.verify.static.secrets import kingfisher

_USUAL_HOME = sentinel_home()


@cache
def _compile_rules():
    """Into the machine's usual state folder, where all the test workers, and later runs, find them."""
    with exclusive(make_folder(_USUAL_HOME) / "test-rules.lock"), pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENTINEL_HOME", str(_USUAL_HOME))
        kingfisher.scan([("any.txt", "any text")])


def with_rules(home):
    """With the secret scanner's rules, which take it ten seconds to compile."""
    _compile_rules()
    for rules in _USUAL_HOME.glob("kingfisher/*.vscdb"):
        shutil.copy(rules, make_folder(home / "kingfisher"))
    return home


def furnish(home):
    """With the sandbox's program too."""
    (make_folder(home) / "programs").symlink_to(make_folder(_USUAL_HOME / "programs"))
    return with_rules(home)
