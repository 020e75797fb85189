"""What is slow to make in a new state folder."""

from sentinel_gate.host.home import make_folder, sentinel_home

_USUAL_HOME = sentinel_home()


def furnish(home):
    """With the compiled rules and the programs that the verifier's own tests use, so that each is made once."""
    for name in ("kingfisher", "programs"):
        if not (home / name).exists():
            (make_folder(home) / name).symlink_to(make_folder(_USUAL_HOME / name))
    return home
