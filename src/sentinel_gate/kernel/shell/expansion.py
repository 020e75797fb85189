"""The steps of a call with a `shell` or `patch` argument, and the checks that each file of a coding agent gets."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from sentinel_gate.kernel.addresses import links
from sentinel_gate.kernel.allowlists import Allowlists
from sentinel_gate.kernel.arguments import Content, Leaf, Named, Program
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.notes import Concern, Mark, Note
from sentinel_gate.kernel.paths import ANY_ITEM, Path, show
from sentinel_gate.kernel.shell.actions import Act, Action
from sentinel_gate.kernel.shell.effects import Part, Setting
from sentinel_gate.kernel.shell.files import Files, is_manifest
from sentinel_gate.kernel.shell.patches import patched_paths
from sentinel_gate.kernel.shell.programs import built_in_programs, extended
from sentinel_gate.kernel.shell.syntax import Budget
from sentinel_gate.kernel.shell.walk import actions_of
from sentinel_gate.kernel.tools import Effect, Role, Tool
from sentinel_gate.kernel.workspaces import Workplace

# Other text beside a command, such as a list of arguments, may change what it does. These keys only describe it.
_REMARKS = re.compile(r"description|explanation|justification|reason|summary|title|comment|timeout\w*")
# Judging an action takes about as long as reading this many parts of a command.
_ACTION_COST = 10
_STAYS_IN_SANDBOX = (False, "", "false", "use_default")


class CommandReader:
    """Reads command lines with the built-in knowledge of programs, and the operator's `entries`."""

    def __init__(self, entries: Mapping[str, Json] | None = None) -> None:
        self._programs = extended(built_in_programs(), entries) if entries else None
        # A call is expanded more than once on its way to a verdict.
        self.actions = lru_cache(32)(self._actions)

    def _actions(self, command: str, folder: str) -> list[Action]:
        return actions_of(command, self._programs or built_in_programs(), folder)


@dataclass(frozen=True)
class ShellCall:
    tool: Tool
    arguments: Json
    leaves: Sequence[Leaf]
    files: Files
    place: Workplace
    allowlists: Allowlists
    reader: CommandReader
    confined: bool

    def parts(self) -> Iterator[Part]:
        """Raises `TooComplex`."""
        found = [leaf for leaf in self.leaves if isinstance(leaf, Program)]
        budget = Budget()
        leaving = any(leaf.role is Role.UNSANDBOXED and leaf.value not in _STAYS_IN_SANDBOX for leaf in found)
        if any(leaf.role is not Role.UNSANDBOXED for leaf in found):
            # Even a command with no action is a step. With it, no command's output passes for one fetched page.
            yield Part(Effect.READ)
        for (path, role), value in self._whole_values(found).items():
            setting = Setting(path, self.files, self.place, self.allowlists, self.confined, leaving)
            for folder in self._folders():
                actions = self._actions(role, value, folder)
                # Many commands in one call, or a patch of many files, share one limit.
                budget.spend(
                    sum(_ACTION_COST + len(action.subject) // 20 for action in actions) + len(str(value)) // 50
                )
                yield from setting.parts(actions)
        others = tuple(leaf for leaf in self.leaves if isinstance(leaf, Named) and leaf.role is not Role.DIR)
        if others := tuple(leaf for leaf in others if leaf.declared or not self.tool.agents_own):
            # Such as the host on which the command runs.
            yield Part(Effect.WRITE, others)
        for path in [] if self.tool.agents_own else self._unexplained():
            why = f"The argument '{show(path)}' has no role, so it may change what the command does"
            yield Part(Effect.CRITICAL, note=Note(concern=Concern.UNSEEN_CODE, why=why))

    def _whole_values(self, found: list[Program]) -> dict[tuple[Path, Role], Json]:
        """A list where one command was declared is a program with its arguments."""
        values: dict[tuple[Path, Role], Json] = {}
        lists = {declared.pattern[0] for declared in self.tool.roles if declared.pattern[-1] == ANY_ITEM}
        for path, role, value in found:
            if role is Role.SHELL and isinstance(path[-1], int) and path[0] not in lists:
                values.setdefault((path[:-1], role), []).append(str(value))
            elif role is not Role.UNSANDBOXED:
                values[path, role] = str(value)
        return values

    def _folders(self) -> list[str]:
        given = [str(leaf.value) for leaf in self.leaves if isinstance(leaf, Named) and leaf.role is Role.DIR]
        start = self.files.folder
        return [folder if folder.startswith(("/", "~")) else f"{start}/{folder}" for folder in given] or [start]

    def _actions(self, role: Role, value: Json, folder: str) -> list[Action]:
        def at(path: str) -> str:
            return path if path.startswith(("/", "~")) else f"{folder}/{path}"

        if role is Role.PATCH:
            unread = [Action(Act.CRITICAL, "The patch", "names no file in a form that the gate can read")]
            return [Action(Act.WRITE, "The patch", at(path)) for path in patched_paths(value)] or unread
        if role is Role.SEARCH:
            return [Action(Act.SEARCH, "The search", at(value))]
        if role is Role.LINKS:
            return [Action(Act.FETCH, "The request", link) for link in [*links(value)] or [value]]
        variables = self.arguments.get("env")
        settings = [f"{name}={text}" for name, text in variables.items()] if isinstance(variables, dict) else []
        exports = f"export {shlex.join(settings)}\n" if settings else ""
        if isinstance(value, str):
            return self.reader.actions(exports + value, folder)
        # Nothing says whether an operator's tool starts the program itself, or joins the words for a shell.
        lines = [shlex.join(value), *([] if self.tool.agents_own else [" ".join(value)])]
        return [action for line in lines for action in self.reader.actions(exports + line, folder)]

    def _unexplained(self) -> Iterator[Path]:
        for leaf in self.leaves:
            is_text = isinstance(leaf, Content) and isinstance(leaf.value, str) and leaf.value
            is_guess = isinstance(leaf, Named) and not leaf.declared
            if (is_text or is_guess) and not _REMARKS.fullmatch(str(leaf.path[0])) and leaf.path[0] != "env":
                yield leaf.path


def guarded(part: Part, files: Files, *, has_workspace: bool) -> tuple[Part, Workplace]:
    """Keeps the gate's own files out of reach, and notes a change to dependencies. Gives the step's place too."""
    named = [leaf for leaf in part.leaves if isinstance(leaf, Named) and leaf.kind == "path"]
    note = part.note
    for leaf in named:
        path, changed = str(leaf.value), part.effect.changes and leaf.role is Role.TARGET
        does = f"This call {'changes' if changed else 'reads'} `{path[-200:]}`"
        if what := files.part_of_gate(path, changed=changed):
            note = note._replace(concern=Concern.GATE, why=f"{does}, {what}")
            break
        if changed and is_manifest(path):
            note = note._replace(marks=(*note.marks, (Mark.MANIFEST, path.rpartition("/")[2])))
        # Only `balanced` has rules for these paths, but no rule set may let a command read a key unasked.
        if not has_workspace:
            location = files.locate(path, changed=changed)
            if location.secret:
                note = note._replace(concern=Concern.SECRET_FILES, why=f"{does}, where keys or credentials are kept")
            elif location.protected:
                note = note._replace(concern=Concern.CRITICAL, why=f"{does}, which runs by itself or steers an agent")
    return part._replace(note=note), files.place_for(str(leaf.value) for leaf in named)
