"""What the readers produce: a `Tree` from a file that fixes versions, `Declarations` from one that asks for them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date

from sentinel_gate.verify.supply.graph import Origin

_DEVELOPMENT_WORDS = re.compile(
    r"dev|devel|develop|development|tests?|testing|docs?|documentation|lint|linting|linters?|typing|typecheck|"
    r"mypy|ci|qa|e2e|coverage|bench|benchmarks?"
)
_PRODUCTION_GROUPS = {"main", "default", "prod", "production", "runtime"}


@dataclass(kw_only=True, slots=True)
class Node:
    name: str
    version: str
    origin: Origin = Origin.REGISTRY
    requires: list[str] = field(default_factory=list)
    """Keys of other nodes. A key that the file lacks is ignored."""
    development: bool | None = None
    """The file's own claim. True yields to a way from production; False means that production installs it."""
    license: str | None = None
    released: date | None = None
    index: str = ""
    """The registry that the file says it is from, by address or name. It may hold a credential, and is not stored."""
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Root:
    """A direct dependency of the project, or workspace member, in `folder` (from the lockfile's; "" is its own)."""

    folder: str
    name: str
    key: str
    development: bool | None
    """None where only the manifest can tell."""


@dataclass(kw_only=True)
class Tree:
    nodes: dict[str, Node] = field(default_factory=dict)
    roots: list[Root] = field(default_factory=list)
    members: set[str] = field(default_factory=set)
    """Other folders whose manifests this file locks."""
    answers: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """For a declaration that no root answers: `name@range`, or just `name`, to the keys that may."""
    overridden: set[str] = field(default_factory=set)
    """Names that are locked outside their declared range on purpose."""
    problems: list[str] = field(default_factory=list)
    """Entries that could not be read. The rest of the file is still audited."""


@dataclass(frozen=True, kw_only=True)
class Declaration:
    name: str
    """What the manifest calls it."""
    package: str
    """Its real name, which differs for an alias."""
    written: str = ""
    """The range or address as the manifest has it."""
    range: str = ""
    """In npm's syntax, or PEP 440 specifiers with `||` between alternatives."""
    pin: str | None = None
    """The one version that the range allows. Empty where an address or a commit fixes the contents."""
    origin: Origin = Origin.REGISTRY
    development: bool = False
    may_be_unlocked: bool = False
    """A lockfile that is in step may leave it out: a peer, or a dependency for another platform."""
    line: int | None = None


@dataclass(frozen=True, kw_only=True)
class Declarations:
    wanted: tuple[Declaration, ...] = ()
    name: str = ""
    version: str = ""
    private: bool = False
    """It says that it is never published."""
    workspaces: tuple[str, ...] = ()
    """Patterns for the folders of its members."""
    overridden: frozenset[str] = frozenset()
    computed: bool = False
    """Some of its dependencies are worked out by code, which is never run."""
    computed_development: bool = False
    """So are some of those for development."""


def names_development(name: str) -> bool:
    """Whether an extra or a requirements file is named as one for development."""
    words = re.split(r"[^a-z0-9]+", name.lower())
    return any(map(_DEVELOPMENT_WORDS.fullmatch, words)) and not {"prod", "production"}.intersection(words)


def is_development_group(group: str) -> bool:
    """A dependency group is for development unless its name says otherwise."""
    return group.lower() not in _PRODUCTION_GROUPS
