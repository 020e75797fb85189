"""What a path means in coding work: scratch space, the project itself, a list of dependencies, or the gate's own."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache

from sentinel_gate.kernel.shell.actions import is_known, known_part, shown
from sentinel_gate.kernel.workspaces import LONGEST_PATH, Location, Workplace, Workspace, default_patterns, resolve

_TEMPORARY = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders")
_PLANS = (".claude/plans", ".cursor/plans")
# Where worktree tools put a repository's other worktrees: beside it, or within it.
_BESIDE = (".worktrees", "__worktrees", "-worktrees")
_WITHIN = re.compile(r"(/.+?)(?:/\.claude/worktrees|/?\.worktrees|__worktrees)/[^/]+")
# These say whether the gate is asked at all. They count in the home folder and at the top of a project.
_HOOK_SETTINGS = (
    *(".claude/settings.json", ".claude/settings.local.json", ".codex/config.toml", ".codex/hooks.json"),
    *(".gemini/settings.json", ".cursor/hooks.json", ".cursor/sandbox.json"),
)
_MANAGED_SETTINGS = (
    *("/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/cursor"),
    *(f"/Library/Application Support/{agent}" for agent in ("ClaudeCode", "GeminiCli", "Cursor")),
)
_MANIFEST = re.compile(
    r"(?i)package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-(?:lock|workspace)\.yaml|bunfig\.toml|\.yarnrc.*|.*\.lockb?"
    r"|(?:pyproject|uv|pixi|cargo)\.toml|setup\.(?:py|cfg)|pipfile|.*(?:requirements|constraints).*\.(?:txt|in)"
    r"|environment\.ya?ml|go\.(?:mod|sum|work)|gemfile|composer\.json|.*\.[cf]sproj|nuget\.config|\.gitmodules"
)
_MOST_GUESSES = 8


class Files:
    """The files of one call."""

    def __init__(self, workspace: Workspace | None, place: Workplace) -> None:
        self._workspace = workspace or _default_workspace()
        self._place = place
        self._home = place.home or "~"
        # A door names the workspace first. Its later roots may be scratch space.
        first = (*self._workspace.roots, *place.roots[:1])
        named = [*first, *(root for root in place.roots[1:] if not _under(root, _TEMPORARY))]
        named += [found[1] for root in named if (found := _WITHIN.fullmatch(root)) and found[1] != self._home]
        self._projects = tuple(dict.fromkeys([*named, *(root + suffix for root in first for suffix in _BESIDE)]))
        self._tops = tuple(dict.fromkeys(named))
        # With several roots and no folder to start in, a relative path would be looked for under each.
        cwd = place.cwd or (self._tops[0] if len({*self._workspace.roots, *place.roots}) == 1 and named else None)
        self.folder = cwd or "."
        own = (*place.roots, *self._projects, *(f"{self._home}/{plans}" for plans in _PLANS))
        self._without_scratch = place._replace(roots=own, cwd=cwd) if cwd else place
        self._with_scratch = place._replace(roots=(*own, *_TEMPORARY), cwd=cwd or "." * (not named) or None)

    def place_for(self, paths: Iterable[str]) -> Workplace:
        """With the other worktrees, the agent's plans and temporary folders as roots."""
        # A home folder does not become scratch space by lying in a temporary folder.
        at_home = any(_under(found, [self._home]) for path in paths for found in self.absolute(path))
        return self._without_scratch if at_home else self._with_scratch

    def locate(self, path: str, *, changed: bool) -> Location:
        return self._workspace.locate(path, self.place_for([path]), changed=changed)

    def absolute(self, path: str) -> set[str]:
        """Each path that it may stand for, as written and with its links followed."""
        starts = self._workspace.starts(path.strip()[:LONGEST_PATH], self._place)
        return {
            form
            for start in starts
            for form in (posixpath.normpath(start), resolve(start, self._place.links.get) or "/")
        }

    def in_project(self, folder: str) -> bool:
        if not self._projects:
            return posixpath.normpath(folder) == posixpath.normpath(self.folder)
        return is_known(folder) and any(_under(found, self._projects) for found in self.absolute(folder))

    def is_top(self, folder: str) -> bool:
        """Whether it is the top folder of the workspace, or of another worktree."""
        return not self.absolute(folder).isdisjoint(self._tops)

    def holds_secrets(self, folder: str) -> bool:
        """Whether secret paths are known to lie below it."""
        if any(_under(self._home, [found]) or found == "/" for found in self.absolute(folder)):
            return True
        return self.locate(folder, changed=True).secret and not self.locate(folder, changed=False).secret

    def part_of_gate(self, path: str, *, changed: bool) -> str | None:
        """What the path is, if an agent must not reach it."""
        found = {form.casefold() for form in self.absolute(path)}
        homes = (f"{self._home}/.local/state/sentinel", "/var/lib/sentinel", *self._place.secret)
        homes = tuple(home.casefold() for home in homes if not any(_under(top, [home]) for top in self._tops))
        if any(_under(form, homes) for form in found):
            return "which holds Sentinel's keys and policy"
        if changed:
            settings = {f"{top}/{name}".casefold() for top in (self._home, *self._tops) for name in _HOOK_SETTINGS}
            managed = [folder.casefold() for folder in _MANAGED_SETTINGS]
            if found & settings or any(_under(form, managed) for form in found):
                return "which says whether this agent's calls are checked"
        return None


def is_manifest(path: str) -> bool:
    folder, name = posixpath.split(path[-300:])
    return bool(_MANIFEST.fullmatch(name)) or (posixpath.basename(folder) == "requirements" and name.endswith(".txt"))


def readings(path: str, *, changed: bool) -> list[str]:
    """The path as people are shown it, and what it could be once its wildcards and unknown parts are filled in."""
    found = [shown(path)]
    steps = path[:LONGEST_PATH].split("/")
    if not is_known(path) and all(map(known_part, filter(None, steps))):
        found.append(known_part(path))
    guesses = [[step, *_names_matching(step, changed)] for step in steps]
    if any(len(names) > 1 for names in guesses):
        found += (shown("/".join(names[at % len(names)] for names in guesses)) for at in range(1, _MOST_GUESSES))
    return list(dict.fromkeys(found))


def _names_matching(pattern: str, changed: bool) -> Iterator[str]:
    """A shell's `*` skips names that start with a dot. `*.json` is taken at its word, or few globs would pass."""
    if re.search(r"[*?\[]", pattern) and re.match(r"\.|\w{3}", pattern) and len(pattern) < 100:
        yield from (name for name in _listed_names(changed) if fnmatchcase(name, pattern.casefold()))


@cache
def _listed_names(changed: bool) -> tuple[str, ...]:
    patterns = [*default_patterns("secret"), *(default_patterns("protected") if changed else ())]
    steps = (step for pattern in patterns if not pattern.startswith("!") for step in pattern.split("/"))
    return tuple(dict.fromkeys(step.replace("*", "").casefold() for step in steps if not step.startswith("*")))


@cache
def _default_workspace() -> Workspace:
    return Workspace()


def _under(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)
