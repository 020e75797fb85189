"""What the operator declares about a tool."""

from dataclasses import dataclass
from enum import StrEnum

from sentinel_gate.kernel.paths import Pattern


class Effect(StrEnum):
    READ = "read"
    FETCH = "fetch"
    WRITE = "write"
    CRITICAL = "critical"


class Role(StrEnum):
    TARGET = "to"
    REF = "ref"
    PLAIN = "plain"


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

    @property
    def declares_target(self) -> bool:
        return any(declared.role is Role.TARGET for declared in self.roles)

    @property
    def grantable(self) -> bool:
        """One person's grant must not stand in for the approval of a critical call, or for a second person."""
        return self.effect is not Effect.CRITICAL and self.approvers == 1 and not self.always_approve
