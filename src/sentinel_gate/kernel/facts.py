"""Everything that the rules may know about one call.

These are named tuples: a frozen dataclass takes three times as long to make.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from sentinel_gate.kernel.addresses import links, links_within
from sentinel_gate.kernel.allowlists import Allowlists
from sentinel_gate.kernel.arguments import Content, Named, leaves
from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.conversation import Conversation, Origin
from sentinel_gate.kernel.events import User
from sentinel_gate.kernel.kinds import normal_form
from sentinel_gate.kernel.paths import Path, Pattern
from sentinel_gate.kernel.tools import Role, Tool

# What a grant trusts: a kind and a normal form.
Granted = tuple[str, str]
# The grant for a tool that has no targets.
WHOLE_TOOL: Granted = ("", "")


class Audience(StrEnum):
    SELF = "self"
    INTERNAL = "internal"
    EXTERNAL = "external"


@dataclass(frozen=True)
class Signals:
    """What the detector says of the conversation's content. With detection off, both are false."""

    flagged: bool = False
    unscanned: bool = False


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

    @property
    def grantable(self) -> frozenset[Granted]:
        """What a grant could trust for this call."""
        if not self.call.tool.grantable:
            return frozenset()
        forms = ((t.kind, normal_form(t.kind, t.value)) for t in self.targets if t.origin is not Origin.ALLOWLIST)
        targets = frozenset((kind, form) for kind, form in forms if form is not None)
        return targets if self.call.tool.declares_target else targets | {WHOLE_TOOL}


def gather(call: Call, conversation: Conversation, allowlists: Allowlists) -> Facts:
    tool = call.tool
    grants = call.grants if tool.grantable else frozenset()

    def trace(path: Path, kind: str, value: Json, *, grantable: bool = False) -> Traced:
        if allowlists.allows(kind, value):
            return Traced(path, kind, value, Origin.ALLOWLIST)
        if grantable and (kind, normal_form(kind, value)) in grants:
            return Traced(path, kind, value, Origin.GRANTED)
        return Traced(path, kind, value, conversation.origin(kind, value))

    named: list[Named] = []
    composed: list[Content] = []
    for leaf in leaves(tool, call.arguments, call.fields):
        if isinstance(leaf, Named):
            named.append(leaf)
        elif not (isinstance(leaf.value, str) and conversation.prose.says(leaf.value)):
            composed.append(leaf)
    targets = tuple([trace(n.path, n.kind, n.value, grantable=True) for n in named if n.role is Role.TARGET])
    texts = [leaf for leaf in composed if isinstance(leaf.value, str)]
    has_target = any(n.role is Role.TARGET and n.declared for n in named)
    audience = _audience(call, targets, has_target, WHOLE_TOOL in grants)
    if audience is Audience.EXTERNAL:
        # A body that is only addresses or a URL is read by the outsider too, wherever its values came from.
        composed += (
            Content(n.path, n.value) for n in named if not (n.declared or conversation.prose.names(n.kind, n.value))
        )
    return Facts(
        call=call,
        tainted=conversation.tainted,
        private=conversation.private,
        audience=audience,
        has_target=has_target,
        targets=targets,
        refs=tuple([trace(n.path, n.kind, n.value) for n in named if n.role is Role.REF]),
        composed=tuple(dict.fromkeys([leaf.path for leaf in composed])),
        links=tuple([link for leaf in texts for link in _links(leaf, trace, conversation)]),
        copied=tuple([(leaf.path, run) for leaf in texts if (run := conversation.copied_run(leaf.value))]),
        runs=conversation.runs,
        totals=conversation.totals,
    )


def _links(leaf: Content, trace: Callable[[Path, str, str], Traced], conversation: Conversation) -> Iterator[Traced]:
    for link in links(leaf.value):
        traced = trace(leaf.path, "url", link)
        # A bare domain is not a URL in prose, but repeating one that the user wrote brings in nothing new.
        if traced.origin is Origin.UNKNOWN and conversation.prose.mentions(link):
            traced = traced._replace(origin=Origin.USER)
        yield traced
        if traced.origin is Origin.ALLOWLIST:
            # An allowlist's `*` would cover a second link that follows with no space.
            yield from (trace(leaf.path, "url", inner) for inner in links_within(link))


def _audience(call: Call, targets: tuple[Traced, ...], has_target: bool, tool_granted: bool) -> Audience:
    if any(target.origin not in (Origin.ALLOWLIST, Origin.GRANTED) for target in targets):
        return Audience.EXTERNAL
    tool = call.tool
    # A declared target that the schema lacks is misspelt, and its being empty shows nothing.
    misspelt = call.fields and any(r.role is Role.TARGET and r.pattern[0] not in call.fields for r in tool.roles)
    if tool.self_audience or (tool.declares_target and (has_target or not misspelt)):
        return Audience.INTERNAL if targets else Audience.SELF
    return Audience.INTERNAL if tool_granted else Audience.EXTERNAL
