"""What a command line can be seen to do."""

from enum import Enum, auto
from typing import NamedTuple

# Stand in a word for text that is known only when the command runs. The second is the value of a secret variable.
UNKNOWN_TEXT = "\0"
SECRET_TEXT = "\1"


class Act(Enum):
    # The subject is a path. All but READ reach what lies below it.
    READ = auto()
    SEARCH = auto()
    WRITE = auto()
    DELETE = auto()
    # The subject says why, as the end of a sentence that starts with the program.
    PROJECT_CODE = auto()
    UNKNOWN_CODE = auto()
    CRITICAL = auto()
    FORBIDDEN = auto()
    # Reads from a place that is already configured, such as a remote or a package registry.
    LOOKUP = auto()
    # Installs what the project's manifests list.
    INSTALL = auto()
    # The subject is a URL.
    FETCH = auto()
    SEND = auto()
    # The subject is the name of a new dependency.
    PACKAGE = auto()
    # Writes to a repository's issues or pull requests. The subject is OWNER/NAME, or empty for the folder's own.
    POST = auto()
    # The subject is a branch of a configured remote. For the one that is checked out it is empty, or "HEAD" where
    # this command line has surely switched to it.
    PUSH = auto()
    # The subject is the branch that it checks out.
    SWITCH = auto()
    MAY_SWITCH = auto()
    # Obeys the settings of the repository in its folder, which can name programs. If it changes the files there,
    # the subject is that folder.
    GIT = auto()
    # The subject is a folder that becomes another repository's clone.
    CLONE = auto()


NETWORK = frozenset({Act.LOOKUP, Act.INSTALL, Act.FETCH, Act.SEND, Act.PACKAGE, Act.POST, Act.PUSH})


class Action(NamedTuple):
    act: Act
    # With its subcommands, such as "git push".
    program: str
    subject: str = ""
    # Where the program runs.
    folder: str = "."
    # The words and the files that it sends.
    content: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    # The program with its arguments, as an allowlist would name it.
    command: str = ""


def is_known(text: str) -> bool:
    return UNKNOWN_TEXT not in text and SECRET_TEXT not in text


def known_part(text: str) -> str:
    """The text if every unknown part of it turns out empty."""
    return text.replace(UNKNOWN_TEXT, "").replace(SECRET_TEXT, "")


def shown(text: str) -> str:
    return text.replace(UNKNOWN_TEXT, "…").replace(SECRET_TEXT, "…")
