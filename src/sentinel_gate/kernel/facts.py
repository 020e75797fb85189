"""Everything that the rules may know about one call.

These are named tuples: a frozen dataclass takes three times as long to make.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.conversation import Origin
from sentinel_gate.kernel.events import User
from sentinel_gate.kernel.flags import FlaggedText
from sentinel_gate.kernel.kinds import normal_form
from sentinel_gate.kernel.notes import Note
from sentinel_gate.kernel.paths import Path, Pattern
from sentinel_gate.kernel.tools import Tool
from sentinel_gate.kernel.workspaces import Workplace, Workspace

# What a grant trusts: a kind and a normal form.
Granted = tuple[str, str]
# The grant for a tool that has no targets.
WHOLE_TOOL: Granted = ("", "")
INTERNAL_ORIGINS = (Origin.ALLOWLIST, Origin.WORKSPACE)
# The origins that an unattended budget accepts: no untrusted content can have chosen among them.
_CERTAIN = (Origin.USER, Origin.ALLOWLIST, Origin.PINNED)


class Audience(StrEnum):
    SELF = "self"
    INTERNAL = "internal"
    EXTERNAL = "external"


@dataclass(frozen=True)
class Signals:
    """What the detector says of the conversation's content. With detection off, all are false."""

    flagged: bool = False
    # A scan failed or is unfinished, or some content is not text.
    unscanned: bool = False
    # A scan is unfinished.
    pending: bool = False
    # Read only under `balanced`.
    spans: FlaggedText = field(default_factory=FlaggedText, compare=False)


class Call(NamedTuple):
    """A call, and what is known around it from outside the conversation's events."""

    agent: str
    tool: Tool
    arguments: Json
    now: datetime
    user: User | None = None
    signals: Signals = Signals()
    agent_badge: Badge = Badge()
    upstream_badge: Badge = Badge()
    grants: frozenset[Granted] = frozenset()
    # The keys that the tool's schemas name.
    fields: frozenset[str] = frozenset()
    # None unless the rule set is `balanced`.
    workspace: Workspace | None = None
    place: Workplace = Workplace()
    # An unattended budget covers the call, and no budget objects to it.
    within_unattended_budget: bool = False
    note: Note = Note()


class Traced(NamedTuple):
    """A target, a ref or a link in content, with its origin."""

    path: Path
    kind: str
    value: Json
    origin: Origin


class Facts(NamedTuple):
    call: Call
    tainted: bool
    private: bool
    audience: Audience
    has_target: bool
    targets: tuple[Traced, ...]
    refs: tuple[Traced, ...]
    composed: tuple[Path, ...]
    links: tuple[Traced, ...]
    copied: tuple[tuple[Path, tuple[str, ...]], ...]
    # Calls that ran before this one, by tool, and the sums of their numbers, by tool and path.
    runs: Mapping[str, int]
    totals: Mapping[tuple[str, Pattern], Decimal]
    # The rest is found only under `balanced`. Every target of the call is a file in the workspace:
    in_workspace: bool = False
    # The protected paths that it changes, and the secret paths that it touches.
    protected: tuple[Traced, ...] = ()
    secret: tuple[Traced, ...] = ()
    # The arguments that draw on flagged text.
    from_flagged: tuple[Path, ...] = ()
    # The URL that it fetches, if links within that site may be followed.
    page: str | None = None

    @property
    def unattended(self) -> bool:
        """Whether taint alone is no reason to hold it, although it is critical."""
        signals = self.call.signals
        if not self.call.within_unattended_budget or signals.flagged or signals.spans:
            return False
        return self.has_target and all(target.origin in _CERTAIN for target in self.targets)

    @property
    def grantable(self) -> frozenset[Granted]:
        """What a grant could trust for this call."""
        if not self.call.tool.grantable:
            return frozenset()
        forms = ((t.kind, normal_form(t.kind, t.value)) for t in self.targets if t.origin not in INTERNAL_ORIGINS)
        targets = frozenset((kind, form) for kind, form in forms if form is not None)
        return targets if self.call.tool.declares_target else targets | {WHOLE_TOOL}
