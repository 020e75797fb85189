"""The state of the analysis, and the few operations through which its parts call one another."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import NO_FACTS, Facts, both, known
from sentinel_gate.verify.static.flow.observations import Observations
from sentinel_gate.verify.static.flow.values import (
    NONE,
    Class,
    Closure,
    Form,
    Library,
    Scope,
    Site,
    Taint,
    Thing,
    Trail,
    Value,
    flat,
    join,
    refer,
)
from sentinel_gate.verify.static.syntax import tree

GLOBAL_REQUEST = 1
"""The origin of Flask's `request`: one for the whole program, as there is one such object."""


class Entry(NamedTuple):
    """A handler, ready to be given input."""

    path: str
    work: Callable[[], object]


class Exit(NamedTuple):
    """Where one path through a block ends."""

    changes: dict[str, Value]
    facts: Facts
    by_setting: bool = False
    """It was taken because of how the operator set the program up, whatever the input."""
    began: int = 0
    appended: Sequence[Thing] = ()


@dataclass(slots=True)
class Jumps:
    depth: int
    is_switch: bool
    breaks: list[Exit] = field(default_factory=list)
    continues: list[Exit] = field(default_factory=list)


@dataclass(slots=True)
class Frame:
    scope: Scope
    call: Trail | None = None
    """The call that led here, and the calls before it."""
    undo: list[dict[str, Value | None]] = field(default_factory=list)
    """For each open branch, what its variables held before it."""
    loops: list[Jumps] = field(default_factory=list)
    returns: list[tuple[Value, Exit]] = field(default_factory=list)
    switches: frozenset[str] = frozenset()
    """Parameters that this call sets to a literal true or false."""
    by_setting: bool = False
    abstract: bool = False


@dataclass
class Invocation:
    """A call of something outside the project, or of something unknown."""

    names: Sequence[str]
    """The library names that the callee may have."""
    method: str
    receiver: Value | None
    receiver_name: str
    args: Sequence[Value]
    keywords: Mapping[str, Value]
    site: Site

    def arg(self, position: int, *keywords: str) -> Value:
        if position < len(self.args):
            return self.args[position]
        if not self.keywords:
            return NONE
        return next((self.keywords[name] for name in keywords if name in self.keywords), NONE)

    def __post_init__(self) -> None:
        self.name = self.names[0] if self.names else ""
        self.options = self._options()

    def _options(self) -> Mapping[str, Value]:
        """Keyword arguments, and the fields of arguments that are plain objects."""
        things = [ref for arg in self.args for ref in arg.refs if type(ref) is Thing and not ref.cls]
        if not things:
            return self.keywords
        spend(sum(len(thing.fields) for thing in things))
        return {name: value for thing in things for name, value in thing.fields.items()} | dict(self.keywords)

    @cached_property
    def given(self) -> Value:
        return flat(*self.args, *self.keywords.values())


class Machine(ABC):
    def __init__(self) -> None:
        self.frame: Frame
        self.facts: Facts = NO_FACTS
        self.alive = True
        self.branch = 0
        self.seen = Observations()
        self.entries: deque[Entry] = deque()
        """Handlers that were registered and have not yet been given input."""
        self.registered: set[Any] = set()
        self.closures: dict[tree.Function, Closure] = {}
        self.entered: set[tree.Function] = set()
        self.methods: dict[str, dict[tree.Function, Closure]] = {}
        self.active: Counter[tree.Function] = Counter()
        self.depth = 0
        self.contexts: Counter[tree.Function] = Counter()
        self.repeats: Counter[tree.Function] = Counter()
        self.given: set[tuple[tree.Function, object]] = set()
        self.appended: list[Thing] = []
        self.root_began = 0
        self.oldest_write = 0
        self.stored_input = False
        self.tick = count(GLOBAL_REQUEST + 1).__next__

    @abstractmethod
    def evaluate(self, node: tree.Node) -> Value: ...

    @abstractmethod
    def run(self, block: tree.Block) -> None: ...

    @abstractmethod
    def bind(self, target: tree.Node, value: Value, declares: bool = True) -> None: ...

    @abstractmethod
    def call(self, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value], site: Site) -> Value: ...

    @abstractmethod
    def member(self, module: Any, name: str) -> Value | None:
        """A name from a module of the project."""

    @abstractmethod
    def load(self, module: str) -> Value:
        """What `require` or `import` gives in the current file."""

    @abstractmethod
    def instance_of(self, cls: Class) -> Value:
        """Some instance, for when the real one is not known."""

    def site(self, at: tree.Position) -> Site:
        return Site(self.frame.scope.unit, at)

    def learn(self, facts: Facts | None) -> None:
        if facts:
            self.facts = both(self.facts, facts)

    def open_to(self, taint: Taint, hazard: int) -> bool:
        return bool(hazard & ~(taint.safe | known(self.facts, taint.origin)))

    def thing(self, fields: Mapping[str, Value] | None = None, items: Sequence[Value] | None = None) -> Thing:
        spend(len(fields or ()) + len(items or ()))
        return Thing(self.tick(), self.branch, dict(fields or {}), None if items is None else list(items))

    def listing(self, *items: Value) -> Value:
        return refer(self.thing(items=items))

    def source(self, owner: str, name: str, site: Site, form: Form = Form.WHOLE) -> Value:
        """New input: `name`, as it arrives at `owner`."""
        number = self.tick()
        self.seen.sources[number] = (owner, name)
        return Value((Taint((number,), 0, form, Trail(number, site, "", None)),))

    def parameter(self) -> Value:
        """An argument from a caller that is not known. It is not input, but the program's checks apply to it."""
        return Value((Taint((-self.tick(),), 0, Form.WHOLE, None),))

    def evaluate_in(self, scope: Scope, node: tree.Node) -> Value:
        frame, self.frame = self.frame, Frame(scope, self.frame.call)
        try:
            return self.evaluate(node)
        finally:
            self.frame = frame

    def set_variable(self, name: str, value: Value) -> None:
        frame = self.frame
        if frame.undo and name not in frame.undo[-1]:
            frame.undo[-1][name] = frame.scope.variables.get(name)
        frame.scope.variables[name] = value


def library_names(value: Value) -> list[str]:
    return [ref.name for ref in value.of(Library)]


def elements(value: Value) -> Value:
    """Any one of the values in a collection. Those of an input share its origin."""
    if not value.refs:
        return Value(value.taints, value.loose)
    inside = [each for thing in value.of(Thing) for each in thing.contents()]
    if value.taints or value.loose:
        inside.append(Value(value.taints, value.loose))
    return join(inside)
