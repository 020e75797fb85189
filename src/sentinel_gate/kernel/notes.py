"""What the gate learns about a step by reading a command, beyond its effect, targets and content."""

from enum import StrEnum
from typing import NamedTuple


class Concern(StrEnum):
    """Why a step cannot simply run. `policy/shell.cedar` has a rule for each."""

    NONE = ""
    UNSEEN_CODE = "unseen-code"
    LEAVES_SANDBOX = "leaves-sandbox"
    CRITICAL = "critical"
    SECRET_FILES = "secret-files"
    SECRET_LEAVING = "secret-leaving"
    EDITED_DEPENDENCIES = "edited-dependencies"
    GATE = "gate"


class Mark(StrEnum):
    """What a conversation remembers of the steps that ran, since it changes what a later step means."""

    # A file that lists dependencies was changed.
    MANIFEST = "manifest"
    # A folder holds another repository.
    CLONE = "clone"
    # A secret was written to a file or a commit.
    SECRET = "secret"
    # The agent's latest switch was to a branch that is not the default one.
    BRANCH = "branch"
    # The mark named is forgotten, as when a person has approved a step that was held for it.
    SETTLED = "settled"


class Note(NamedTuple):
    # With its subcommands, such as "git push".
    program: str = ""
    concern: Concern = Concern.NONE
    # The sentence that explains the concern, without its full stop.
    why: str = ""
    # It writes to the workspace's own repository, on the host that keeps it.
    own_repository: bool = False
    # Whether its arguments leave the machine. None if that is not checked: see `history.py`.
    sends: bool | None = None
    marks: tuple[tuple[Mark, str], ...] = ()
    # The marks that would make it a concern, and the folder in which it runs.
    heeds: tuple[Mark, ...] = ()
    folder: str = ""
