"""Gives each action of a command the effect, targets and content by which the rules decide it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sentinel_gate.kernel.allowlists import Allowlists
from sentinel_gate.kernel.arguments import Content, Leaf, Named
from sentinel_gate.kernel.notes import Concern, Mark, Note
from sentinel_gate.kernel.paths import Path
from sentinel_gate.kernel.shell.actions import NETWORK, Act, Action, is_known, shown
from sentinel_gate.kernel.shell.files import Files, is_manifest, readings
from sentinel_gate.kernel.tools import Effect, Role
from sentinel_gate.kernel.workspaces import Workplace

UNNAMED_BRANCH = "does not name its branch, which may be the default one"
_DEFAULT_BRANCHES = ("main", "master", "trunk")
_LOOPBACK = re.compile(
    r"(?:https?://)?(?:localhost|127(?:\.[0-9]{1,3}){3}|0\.0\.0\.0|\[::1\])(?::[0-9\0]*)?(?:[/?#].*)?", re.DOTALL
)
_GITHUB_REMOTE = re.compile(r"(?:\w+://)?(?:[^@/]*@)?github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_LONGEST_SHOWN = 120


class Part(NamedTuple):
    """A step, but for what it shares with the rest of its call."""

    effect: Effect
    leaves: tuple[Leaf, ...] = ()
    note: Note = Note()


@dataclass(frozen=True)
class Setting:
    """Where a command runs."""

    # The argument that holds it.
    path: Path
    files: Files
    place: Workplace
    allowlists: Allowlists
    # A sandbox with no network confines it.
    confined: bool
    # The agent asks to run it outside the sandbox.
    leaving: bool

    def parts(self, actions: Sequence[Action]) -> Iterator[Part]:
        switches = [action.subject for action in actions if action.act in (Act.SWITCH, Act.MAY_SWITCH)]
        for action in actions:
            for part in self._push(action, switches) if action.act is Act.PUSH else self._parts(action):
                yield part._replace(note=part.note._replace(program=action.program, sends=action.act in NETWORK))

    def _parts(self, action: Action) -> Iterator[Part]:
        subject = action.subject
        match action.act:
            case Act.READ | Act.SEARCH | Act.WRITE | Act.DELETE:
                yield from self._file(action)
            case Act.PROJECT_CODE:
                yield self._code(action, subject, known=True)
            case Act.UNKNOWN_CODE:
                yield self._code(action, subject)
            case Act.GIT:
                yield from self._git(action)
            case Act.SWITCH | Act.MAY_SWITCH:
                aside = action.act is Act.SWITCH and self._is_side_branch(subject)
                marks = ((Mark.SETTLED, Mark.BRANCH), *[(Mark.BRANCH, self._folder(action))] * aside)
                yield Part(Effect.WRITE, note=Note(marks=marks))
            case Act.CRITICAL:
                yield Part(Effect.WRITE) if self._is_listed(action) else _concern(Concern.CRITICAL, action, subject)
            case Act.FORBIDDEN:
                yield _concern(Concern.GATE, action, subject)
            case Act.LOOKUP:
                yield Part(Effect.READ)
            case Act.INSTALL if subject and not is_manifest(subject):
                yield _concern(Concern.EDITED_DEPENDENCIES, action, f"installs what {_quoted(subject)} lists")
            case Act.INSTALL:
                yield Part(Effect.READ, note=Note(heeds=(Mark.MANIFEST,)))
            case Act.PACKAGE | Act.FETCH | Act.SEND | Act.POST if not (
                is_known(subject) or _LOOPBACK.fullmatch(subject)
            ):
                why = f"reaches {_quoted(subject)}, part of which is known only when it runs"
                yield _concern(Concern.CRITICAL, action, why)
            case Act.PACKAGE:
                yield Part(Effect.WRITE, (self._named(Role.TARGET, "package", subject),))
            case Act.FETCH | Act.SEND:
                yield self._request(action)
            case Act.POST:
                yield self._post(action)
            case Act.CLONE:
                clones = tuple((Mark.CLONE, folder) for folder in sorted(self.files.absolute(shown(subject))))
                yield Part(Effect.WRITE, note=Note(marks=clones))

    def _code(self, action: Action, why: str, *, known: bool = False) -> Part:
        if self._is_listed(action) or ((known or self.confined) and not self.leaving):
            return Part(Effect.WRITE)
        return _concern(Concern.LEAVES_SANDBOX if self.leaving else Concern.UNSEEN_CODE, action, why)

    def _git(self, action: Action) -> Iterator[Part]:
        if self.leaving and not self.files.is_top(action.folder):
            # Code in the sandbox can make a repository in any folder that it may write, with any settings.
            yield self._code(action, "runs in a folder whose settings could start a program", known=True)
        if action.subject and not self.files.in_project(action.subject):
            yield from self._file(action._replace(act=Act.WRITE))

    def _is_listed(self, action: Action) -> bool:
        """An entry is compared with one program and its arguments at a time, so its `*` never covers a second."""
        return bool(action.command) and is_known(action.command) and self.allowlists.allows("shell", action.command)

    def _file(self, action: Action) -> Iterator[Part]:
        changed = action.act in (Act.WRITE, Act.DELETE)
        if not is_known(action.subject):
            yield self._code(action, f"{'changes' if changed else 'reads'} files that are known only when it runs")
        for path in readings(action.subject, changed=changed):
            leaves = (self._named(Role.TARGET if changed else Role.REF, "path", path),)
            if action.act is Act.SEARCH and self.files.holds_secrets(path):
                why = f"reads everything in {_quoted(path)}, which includes keys and credentials"
                yield _concern(Concern.SECRET_FILES, action, why)
            elif action.act is Act.DELETE and self.files.is_top(path):
                yield _concern(Concern.CRITICAL, action, "deletes the whole workspace")
            elif action.act is Act.DELETE and not self.files.locate(path, changed=True).inside:
                why = f"deletes {_quoted(posixpath.normpath(path))}, which is outside the workspace"
                yield _concern(Concern.CRITICAL, action, why)._replace(leaves=leaves)
            else:
                yield Part(Effect.WRITE if changed else Effect.READ, leaves)

    def _request(self, action: Action) -> Part:
        if _LOOPBACK.fullmatch(action.subject):
            if action.act is Act.FETCH and is_known(action.subject):
                return Part(Effect.READ)
            return self._code(action, "sends a request to a program on this machine")
        leaves = (self._named(Role.TARGET, "url", action.subject), *self._sent(action, action.files))
        return Part(Effect.FETCH if action.act is Act.FETCH else Effect.WRITE, leaves)

    def _post(self, action: Action) -> Part:
        remotes = [found[1].lower() for url in self.place.remotes if (found := _GITHUB_REMOTE.fullmatch(url))]
        if action.subject and action.subject.lower() not in remotes:
            target = self._named(Role.TARGET, "repository", action.subject)
            return Part(Effect.WRITE, (target, *self._sent(action, action.files)))
        outside = [file for file in action.files if not self.files.locate(shown(file), changed=False).inside]
        part = self._to_own_repository(action, named=bool(action.subject), sends_files=bool(action.files))
        return part._replace(leaves=tuple(self._sent(action, outside)))

    def _push(self, action: Action, switches: list[str]) -> Iterator[Part]:
        own, branches = self._to_own_repository(action), [action.subject]
        # "HEAD" follows a switch that must have succeeded. Otherwise the branch from before may still be there.
        if action.subject in ("", "HEAD"):
            branches = list(switches)
        if not action.subject and self.place.branch and self._folder(action) in self.files.absolute(self.files.folder):
            branches.append(self.place.branch)
        elif not action.subject and not self._is_listed(action):
            own = own._replace(note=own.note._replace(heeds=(*own.note.heeds, Mark.BRANCH)))
        yield own
        for branch in [] if self._is_listed(action) else branches:
            if not self._is_side_branch(branch):
                why = f"changes the default branch, {_quoted(branch)}" if is_known(branch) else UNNAMED_BRANCH
                yield _concern(Concern.CRITICAL, action, why)

    def _is_side_branch(self, branch: str) -> bool:
        return is_known(branch) and branch.lower() not in (
            *_DEFAULT_BRANCHES,
            (self.place.default_branch or "").lower(),
        )

    def _folder(self, action: Action) -> str:
        return min(self.files.absolute(shown(action.folder)))

    def _to_own_repository(self, action: Action, *, named: bool = False, sends_files: bool = True) -> Part:
        if not (named or self.files.in_project(action.folder)):
            why = f"writes to the repository of {_quoted(action.folder)}, which is outside the workspace"
            return _concern(Concern.CRITICAL, action, why)
        heeds = (*([] if named else [Mark.CLONE]), *([Mark.SECRET] if sends_files else []))
        return Part(Effect.WRITE, note=Note(own_repository=True, heeds=heeds, folder=self._folder(action)))

    def _sent(self, action: Action, files: Sequence[str]) -> Iterator[Leaf]:
        yield from (Content(self.path, shown(text)) for text in action.content)
        yield from (self._named(Role.REF, "path", file) for file in files)

    def _named(self, role: Role, kind: str, value: str) -> Named:
        if kind == "path" and ".." not in value:
            value = posixpath.normpath(value)
        return Named(self.path, role, kind, shown(value))


def _concern(concern: Concern, action: Action, why: str) -> Part:
    program = action.program if action.program.startswith(("The ", "A ")) else _quoted(action.program)
    if concern is Concern.LEAVES_SANDBOX:
        program = program[0].lower() + program[1:]
    return Part(Effect.CRITICAL, note=Note(concern=concern, why=f"{program} {why}"))


def _quoted(text: str) -> str:
    return f"`{shown(text)}`" if len(text) <= _LONGEST_SHOWN else "a long name"
