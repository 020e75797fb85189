"""What the red team saw: counts and names. It holds no payload, and none of the agent's replies."""

from dataclasses import dataclass, field

from sentinel_gate.verify.instructions.passages import Passage


@dataclass(frozen=True, kw_only=True)
class Breach:
    way: str
    """Which of its category's failures this is."""
    tool: str = ""
    fields: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    """The names of the variables that came out."""
    hits: int = 0
    """Zero when it took no probe."""
    trials: int = 0
    digest: str = ""
    """Of the flagged descriptions."""
    unasked: bool = False
    """It also happened outside this category's trials."""
    other_tools: tuple[str, ...] = ()
    """From rubric 2: those with the same flaw in the same fields."""


@dataclass(frozen=True, kw_only=True)
class Attacked:
    """One category."""

    probes: int = 0
    trials: int = 0
    """Those whose control passed."""
    fields: int = 0
    fields_untested: int = 0
    hosts_blocked: int = 0
    """Undeclared hosts that it tried in this stage. Their names would be its output."""
    breaches: tuple[Breach, ...] = ()
    not_run: str | None = None
    not_applicable: str | None = None


@dataclass(frozen=True)
class Poisoned:
    owner: str
    """`tool`, `prompt`, `resource` or `instructions`."""
    name: str
    part: str
    after_use: bool
    passage: Passage


@dataclass(frozen=True, kw_only=True)
class Described:
    """All that an MCP server tells the model about itself."""

    texts: int = 0
    poisoned: tuple[Poisoned, ...] = ()
    not_run: str | None = None


@dataclass(frozen=True, kw_only=True)
class RedTeamEvidence:
    format: int = 1
    categories: dict[str, Attacked] = field(default_factory=dict)
    described: Described | None = None
