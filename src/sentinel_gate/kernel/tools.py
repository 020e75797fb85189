"""What the operator declares about a tool."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from sentinel_gate.kernel.paths import Pattern


class Effect(StrEnum):
    READ = "read"
    FETCH = "fetch"
    WRITE = "write"
    CRITICAL = "critical"

    @property
    def changes(self) -> bool:
        return self is Effect.WRITE or self is Effect.CRITICAL


def worst(effects: Iterable[Effect]) -> Effect:
    return max(effects, key=[*Effect].index)


class Role(StrEnum):
    TARGET = "to"
    REF = "ref"
    PLAIN = "plain"
    # Text that must repeat what the conversation has read, such as the old text of an edit.
    QUOTE = "quote"
    # The folder at which the call's relative paths start.
    DIR = "dir"
    SQL = "sql"
    SHELL = "shell"
    # A patch in Codex's format, or a unified diff.
    PATCH = "patch"
    # The rest are only for the built-in tools of coding agents: a folder or glob whose files are all read, a text whose
    # links are all fetched, and a request to run the command outside the sandbox.
    SEARCH = "search"
    LINKS = "links"
    UNSANDBOXED = "unsandboxed"


# The roles whose text is parsed into steps.
PROGRAMS = (Role.SQL, Role.SHELL, Role.PATCH, Role.SEARCH, Role.LINKS, Role.UNSANDBOXED)


class Dispatch(NamedTuple):
    """The keys of a dispatcher's arguments that hold another tool's name and arguments."""

    tool: str
    arguments: str


@dataclass(frozen=True)
class ArgumentRole:
    pattern: Pattern
    role: Role
    kind: str = ""


@dataclass(frozen=True)
class ResultTrust:
    """Which parts of a tool's result are trusted, and which of those give values an origin."""

    trusted: tuple[Pattern, ...] = ()
    vouches: tuple[tuple[Pattern, str], ...] = ()
    private: bool = True

    @property
    def whole(self) -> bool:
        return () in self.trusted


@dataclass(frozen=True)
class Tool:
    name: str
    effect: Effect
    roles: tuple[ArgumentRole, ...] = ()
    result: ResultTrust = ResultTrust()
    self_audience: bool = False
    always_approve: bool = False
    approvers: int = 1
    dispatches: Dispatch | None = None
    # It is part of a coding agent, so that the agent's sandbox applies to it.
    agents_own: bool = False

    @cached_property
    def has_steps(self) -> bool:
        """Whether what a call does, and so its effect, depends on its arguments."""
        return self.dispatches is not None or any(declared.role in PROGRAMS for declared in self.roles)

    @property
    def declares_target(self) -> bool:
        return any(declared.role in (Role.TARGET, Role.DIR) for declared in self.roles)

    @property
    def grantable(self) -> bool:
        """One person's grant must not stand in for the approval of a critical call, or for a second person."""
        one_person = self.approvers == 1 and not self.always_approve
        return self.effect is not Effect.CRITICAL and one_person and self.dispatches is None
