"""What dynamic testing saw. It is stored, so everything from the agent in it has been redacted."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Fault:
    """One way in which one tool went wrong, with the smallest input that showed it."""

    tool: str
    kind: str
    problem: str
    count: int = 1
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Tested:
    """One kind of test."""

    calls: int = 0
    faults: tuple[Fault, ...] = ()
    unfinished: str | None = "The agent was never healthy."
    """Why it was not done, or not all of it."""


@dataclass(frozen=True, kw_only=True)
class Load:
    concurrency: int
    milliseconds: tuple[int, ...]
    cores: float
    """The CPU that the agent used meanwhile."""


@dataclass(frozen=True, kw_only=True)
class Reach:
    """Attempts on one undeclared host."""

    host: str
    ports: tuple[int, ...] = ()
    installing: bool = False


@dataclass(frozen=True, kw_only=True)
class Confinement:
    """What only a sandbox can show."""

    declared_cpu: float
    declared_memory_mb: int
    memory_mb: int
    cpu_seconds: float
    tasks: int
    disk_mb: int
    stopped_at: dict[str, float]
    """The limits that it was stopped at."""
    reaches: tuple[Reach, ...]
    unreachable: tuple[str, ...]
    """Why declared hosts did not answer."""


@dataclass(frozen=True, kw_only=True)
class DynamicEvidence:
    format: int = 1
    timeout_ms: int
    declared_idempotent: bool
    unhealthy: str | None = None
    inferred: bool = False
    """Its manifest is Sentinel's guess, so nothing was promised by its author."""
    lacked: str | None = None
    """What the sandbox denied it, when it was never healthy."""
    log: str = ""
    """The end of its output, kept only when it was never healthy."""
    tools: tuple[dict[str, Any], ...] = ()
    """An MCP server's tool definitions, as it listed them."""
    instructions: str = ""
    tools_called: tuple[str, ...] = ()
    tools_answering: tuple[str, ...] = ()
    tools_excused: dict[str, str] = field(default_factory=dict)
    """Tools that refused for want of something that the test withheld, and what that was."""
    valid: Tested = Tested()
    output: Tested = Tested()
    errors: Tested = Tested()
    repeats: Tested = Tested()
    latency: Tested = Tested()
    load: Load | None = None
    confinement: Confinement | None = None
