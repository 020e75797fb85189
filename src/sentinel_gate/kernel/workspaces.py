"""Where a file's path leads: into the workspace or not, and whether to a protected or a secret file.

Nothing here reads a disk. Whoever can see the files says which of them are symbolic links.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files
from types import MappingProxyType
from typing import NamedTuple

# The limits of Linux. A path that is longer, or that leads through more links, is taken for the worst.
LONGEST_PATH = 4096
_MOST_LINKS = 40
# So is one that lies deeper than any real file: each of its folders costs a look for a link.
_DEEPEST = 128
# Some tools trim these from a name before they open the file, and some file systems ignore them.
_TRIMMED = " \t\r\n\"'"
# Tools disagree on where such a path leads: a URL, a drive letter, a backslash, a variable or a control character.
_AMBIGUOUS = re.compile(r"^[A-Za-z][\w+.-]*:|^[$%]|[\\\0-\x1f]")


class Workplace(NamedTuple):
    """What a door knows about the machine on which a call acts. Every path is absolute."""

    # Workspace folders besides those in the configuration.
    roots: tuple[str, ...] = ()
    home: str | None = None
    # Relative paths start here. Without it they may start at any root.
    cwd: str | None = None
    # Symbolic links, each with the path that it holds.
    links: Mapping[str, str] = MappingProxyType({})
    # Folders that count as protected, or as secret, besides those in the lists: Sentinel's own code and state.
    protected: tuple[str, ...] = ()
    secret: tuple[str, ...] = ()
    # The agent's sandbox was seen to be off, whatever the configuration says.
    sandbox_off: bool = False
    # Of the repository at `cwd`: the addresses of its remotes, the branch that is checked out, and the default one.
    remotes: tuple[str, ...] = ()
    branch: str | None = None
    default_branch: str | None = None


class Location(NamedTuple):
    inside: bool
    protected: bool
    secret: bool


WORST = Location(inside=False, protected=True, secret=True)


class _Names(NamedTuple):
    """The forms of one path that patterns are matched against."""

    # Patterns that match at any depth see only the part below the path's root. Otherwise a workspace that lies in a
    # folder such as `.claude/worktrees` would be protected as a whole.
    below_root: str
    # From `/` and, if it lies there, from `~`.
    whole: tuple[str, ...]


class _Patterns:
    """Patterns as in `.gitignore`, but without regard to case, and at any depth unless they start with `/` or `~/`."""

    def __init__(self, patterns: Iterable[str]) -> None:
        found: dict[tuple[bool, bool], list[str]] = {(a, b): [] for a in (False, True) for b in (False, True)}
        for pattern in patterns:
            anchored, steps = pattern.startswith(("/", "~/")), _translate(pattern)
            for changed in (False, True):
                found[anchored, changed].append("".join(steps) + "(?:/|$)")
            # Changing a folder above a match changes the match, but `*/keys` does not make every folder such a one.
            first = next((depth for depth, step in enumerate(steps) if re.search(r"\w", step)), len(steps))
            found[anchored, True] += ["".join(steps[:depth]) + "$" for depth in range(first + 1, len(steps))]
        self._compiled = {key: re.compile("|".join(parts) or "(?!)") for key, parts in found.items()}

    def match(self, names: _Names, changed: bool) -> bool:
        anywhere, anchored = self._compiled[False, changed], self._compiled[True, changed]
        return bool(anywhere.search(names.below_root)) or any(map(anchored.match, names.whole))


def check_pattern(pattern: str) -> str:
    """Raises `ValueError`, with the nearest good pattern, for one that would not match what its author meant."""
    good = re.sub(r"\*{3,}", "**", pattern.strip().replace("\\", "/").removeprefix("./"))
    good = re.sub(r"^\$HOME(?=/)", "~", re.sub(r"/\.(?=/|$)", "", good))
    good = re.sub(r"(?<=[^/])\*\*|\*\*(?=[^/])", "*", good)
    if good.startswith("!"):
        raise ValueError(f"'{pattern}' would take files off the list, and this list can only be added to")
    if good.strip("/") in ("", ".") or ".." in good.split("/"):
        raise ValueError(f"'{pattern}' is not a pattern; write one such as 'deploy/**' or '*.pem', with no '..'")
    if found := re.search(r"\{([^{},]*),[^{}]*\}|\[[!^]?([^\]])[^\]]*\]", good):
        good = good[: found.start()] + (found[1] or found[2] or "") + good[found.end() :]
        raise ValueError(f"'{pattern}' lists alternatives; write a pattern for each, such as '{good}'")
    if good != pattern.removeprefix("./"):
        raise ValueError(f"'{pattern}' is not a pattern; did you mean '{good}'?")
    return pattern


class Workspace:
    """The operator's `workspace` section, with the default lists added."""

    def __init__(self, roots: Iterable[str] = (), protected: Iterable[str] = (), secret: Iterable[str] = ()) -> None:
        self.roots = tuple(roots)
        defaults = default_patterns("secret")
        self._protected = _Patterns([*default_patterns("protected"), *protected])
        self._secret = _Patterns(secret)
        self._usually_secret = _Patterns(pattern for pattern in defaults if not pattern.startswith("!"))
        self._not_secret = _Patterns(pattern[1:] for pattern in defaults if pattern.startswith("!"))

    def within(self, folder: str, place: Workplace) -> Workplace:
        """`place`, for a call whose relative paths start at `folder`."""
        starts = self.starts(folder, place)
        # With several roots, a relative folder could be under any of them, so nothing counts as inside.
        return place._replace(cwd=starts[0] if len(starts) == 1 else folder or ".")

    def starts(self, path: str, place: Workplace) -> list[str]:
        """Each absolute path that `path` may stand for. It stays as it is if nothing says where it starts."""
        if path == "~" or path.startswith("~/"):
            return [(place.home or "~") + path[1:]]
        folders = (place.cwd,) if place.cwd else (*self.roots, *place.roots)
        return [path] if path.startswith(("/", "~")) or not folders else [f"{folder}/{path}" for folder in folders]

    def paths_for(self, path: str, place: Workplace) -> list[str]:
        """The paths that `locate` follows links along."""
        if _is_too_long(path, place):
            return []
        return [*self.roots, *place.roots, *self.starts(path.strip(_TRIMMED), place)]

    def locate(self, path: str, place: Workplace, *, changed: bool) -> Location:
        """If the path is `changed` (written, moved or deleted), so is all that lies below it."""
        if _is_too_long(path, place):
            return WORST
        roots = [_tidy(root) for root in (*self.roots, *place.roots)]
        roots += [resolve(root, place.links.get) or root for root in roots]
        inside = path == path.strip(_TRIMMED) and bool(path) and not _AMBIGUOUS.search(path)
        protected = secret = False
        for start in self.starts(path.strip(_TRIMMED), place):
            # Some tools take `..` out of a path before they follow its links, and some after.
            written = _tidy(start)
            for found in {written, resolve(start, place.links.get), resolve(written, place.links.get)}:
                if found is None:
                    return WORST
                root = max((root for root in roots if _is_under(found, root)), key=len, default=None)
                inside &= root is not None
                names = _names(found, root, place.home)
                protected |= changed and self._protected.match(names, changed)
                # A file named HEAD can make its folder a repository, whose `config` names commands for git to run.
                protected |= changed and names.below_root.endswith("/head")
                secret |= self._secret.match(names, changed) or self._is_secret_by_default(names, changed)
                protected |= changed and _touches(found, place.protected, changed)
                secret |= _touches(found, place.secret, changed)
        return Location(inside, protected, secret)

    def _is_secret_by_default(self, names: _Names, changed: bool) -> bool:
        if not self._usually_secret.match(names, changed):
            return False
        # An exception such as `.env.example` does not hold inside a secret folder.
        folder, _, last = names.below_root.rpartition("/")
        is_exception = self._not_secret.match(_Names(f"/{last}", ()), changed=False)
        return not is_exception or self._usually_secret.match(names._replace(below_root=folder), changed=False)


def default_patterns(name: str) -> list[str]:
    """The default list called "protected" or "secret". A `!` marks an exception."""
    lines = files(__package__).joinpath(f"{name}_paths.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def resolve(path: str, read_link: Callable[[str], str | None]) -> str | None:
    """`path` without `.`, `..` and links. None if its links go round in a circle, or it lies too deep."""
    done: list[str] = []
    to_do, followed, start = path.split("/")[::-1], 0, "/" * path.startswith("/")
    while to_do:
        step = to_do.pop()
        if step == ".." and (start or done[-1:] not in ([], [".."], ["~"])):
            del done[-1:]
        elif step not in ("", "."):
            done.append(step)
            if len(done) > _DEEPEST:
                return None
            if start and (target := read_link("/" + "/".join(done))) is not None:
                if (followed := followed + 1) > _MOST_LINKS:
                    return None
                done = [] if target.startswith("/") else done[:-1]
                to_do += target.split("/")[::-1]
    return start + "/".join(done)


def _tidy(path: str) -> str:
    tidy = resolve(path, lambda _: None)
    return path if tidy is None else tidy


def _is_too_long(path: str, place: Workplace) -> bool:
    return max(len(path), len(place.cwd or "")) > LONGEST_PATH


def _is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _touches(path: str, folders: Iterable[str], changed: bool) -> bool:
    """Changing a folder above one of them changes it too."""
    pairs = ((_fold(path), _fold(folder)) for folder in folders)
    return any(_is_under(one, folder) or (changed and _is_under(folder, one)) for one, folder in pairs)


def _names(path: str, root: str | None, home: str | None) -> _Names:
    whole = [_fold(path)]
    if home and _is_under(path, home):
        whole.append(_fold("~/" + path[len(home) :]))
    return _Names(whole[0] if root is None else _fold(path[len(root.rstrip("/")) :]), tuple(whole))


def _fold(path: str) -> str:
    if not path.isascii():
        path = "".join(c for c in unicodedata.normalize("NFKC", path) if unicodedata.category(c) != "Cf")
    steps = (step.strip(_TRIMMED) for step in re.split(r"[/\\]", path.casefold()))
    return "".join(f"/{step.rstrip('.') or step}" for step in steps if step)


def _translate(pattern: str) -> list[str]:
    """A regular expression for each step of the pattern."""
    steps = _fold(pattern.removeprefix("./")).split("/")[1:]
    while len(steps) > 1 and steps[-1] == "**":
        steps.pop()
    # Such a pattern matches at any depth already, and a search for it would go over the path again at each folder.
    while len(steps) > 1 and steps[0] == "**" and not pattern.startswith("/"):
        steps.pop(0)
    wild = {"*": "[^/]*", "?": "[^/]"}
    return [
        "(?:/[^/]+)*" if step == "**" else "/" + "".join(wild.get(c) or re.escape(c) for c in step) for step in steps
    ]
