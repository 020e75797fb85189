"""Abstract values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import (
    NO_FACTS,
    Facts,
    Origin,
    any_of,
    both,
    extended,
    is_input,
    known,
    within_element,
)
from sentinel_gate.verify.static.flow.hazards import ALL
from sentinel_gate.verify.static.syntax import tree

R = TypeVar("R")

HOLE = "\ue000"
"""Stands in a text for a part that is not known."""
PATH_SEPARATORS = ("/", "\\")
MAX_TAINTS, MAX_TEXTS, MAX_REFS, MAX_DEPTH = 24, 40, 4096, 4
TRAIL_ENDS = 12
"""How much of each end of a long trail is kept."""


class Form(Enum):
    """How a value derives from an input, which decides what a test of the value says about the input."""

    REQUEST = auto()
    WHOLE = auto()
    TEXT = auto()
    NORMALISED = auto()
    RESOLVED = auto()
    RELATIVE = auto()
    URL = auto()
    HOST = auto()
    PIECES = auto()
    FIRST_WORD = auto()
    PART = auto()


_DIVISIBLE = (Form.WHOLE, Form.TEXT, Form.PIECES)


class Site(NamedTuple):
    unit: tree.Unit
    at: tree.Position


class Trail(NamedTuple):
    clock: int
    site: Site
    note: str
    before: Trail | None
    length: int = 1


def unrolled(trail: Trail | None) -> list[Trail]:
    steps = []
    while trail:
        steps.append(trail)
        trail = trail.before
    return steps[::-1]


def followed(trail: Trail | None, clock: int, site: Site, note: str) -> Trail:
    """`trail` and one step more. Its middle is dropped from time to time, as every finding walks the whole of it."""
    if trail and trail.length >= 8 * TRAIL_ENDS:
        spend(trail.length)
        steps = unrolled(trail)
        trail = steps[TRAIL_ENDS - 1]
        for step in steps[-TRAIL_ENDS:]:
            trail = step._replace(before=trail, length=trail.length + 1)
    return Trail(clock, site, note, trail, trail.length + 1 if trail else 1)


class Taint(NamedTuple):
    origin: Origin
    safe: int
    form: Form
    trail: Trail | None


class Value(NamedTuple):
    taints: tuple[Taint, ...] = ()
    loose: int = 0
    """The hazards of its parts that are neither constant nor from a known origin."""
    texts: tuple[str, ...] = ()
    refs: tuple[Any, ...] = ()
    """What it may be: a `Thing`, `Closure`, `Class`, `Library` and so on."""
    if_true: Facts | None = NO_FACTS
    """What holds if it is truthy; None if it cannot be."""
    if_false: Facts | None = NO_FACTS
    literal: object = None
    """Its value, for a number or a Boolean."""

    @property
    def text(self) -> str | None:
        """Its value, for a constant string."""
        exact = len(self.texts) == 1 and not self.loose and not self.taints and HOLE not in self.texts[0]
        return self.texts[0] if exact else None

    def of(self, kind: type[R]) -> list[R]:
        if not self.refs:
            return []
        spend(1 + len(self.refs) // 4)
        return [ref for ref in self.refs if isinstance(ref, kind)]

    def weight(self) -> int:
        """The steps that it takes to go over its own parts."""
        size = len(self.refs) + 2 * len(self.taints)
        return size + len(self.texts) + sum(map(len, self.texts)) // 64 if self.texts else size


UNKNOWN = Value(loose=ALL)
FIXED = Value()
"""Not known exactly, but of nobody's choosing: a number, the time, the program's own folder."""
NONE = Value(if_true=None)
TRUE = Value(if_false=None, literal=True)
FALSE = Value(if_true=None, literal=False)


@dataclass(slots=True, eq=False)
class Thing:
    """An object, dictionary, list or instance."""

    serial: int
    branch: int
    fields: dict[str, Value] = field(default_factory=dict)
    items: list[Value] | None = None
    other: Value | None = None
    """What was stored under keys that are not known."""
    spread: Value | None = None
    """Where fields that it does not have come from."""
    cls: Class | None = None
    facts: Facts = field(default_factory=dict)
    """What held on the branch that made it; for a list, what holds if it is empty."""
    each: str = ""
    """For a list that has an item for each element of another collection, the name of those elements."""
    changes: int = 0
    consulted: int = 0
    """When a handler first read it, if it outlives handlers."""

    def contents(self) -> list[Value]:
        spend(1 + (len(self.fields) + len(self.items or ())) // 4)
        return [*self.fields.values(), *(self.items or ()), *filter(None, (self.other, self.spread))]


@dataclass(slots=True, eq=False)
class Scope:
    unit: tree.Unit
    parent: Scope | None
    variables: dict[str, Value] = field(default_factory=dict)
    name: str = ""
    owner: Class | None = None
    stars: Sequence[Any] = ()
    """The modules that a module takes every name from."""


@dataclass(slots=True, eq=False)
class Closure:
    function: tree.Function
    scope: Scope
    owner: Class | None = None
    summaries: dict[Any, Any] = field(default_factory=dict)


class Bound(NamedTuple):
    """A function with its receiver, or its first arguments, already given."""

    target: Any
    this: Value | None
    args: tuple[Value, ...] = ()
    keywords: tuple[tuple[str, Value], ...] = ()


@dataclass(slots=True, eq=False)
class Class:
    definition: tree.ClassDef
    scope: Scope
    members: dict[str, Value]
    lineage: list[Class]
    """Itself, then its bases in the project."""
    library_bases: list[str]
    instance: Thing | None = None


@dataclass(frozen=True, slots=True)
class Library:
    """Something from outside the project, by its dotted name; `()` marks a call, as in `httpx.Client().get`."""

    name: str


@dataclass(frozen=True, slots=True)
class Pattern:
    source: str
    flags: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """What a schema or a type annotation lets through."""

    safe: int = 0
    parts: tuple[Value, ...] = ()
    """Further shapes that all apply. A plain object among them gives the shape of each field."""
    checks: tuple[tuple[str, Value], ...] = ()
    """Functions that it runs: `refine`, `transform`, or `provide` for an injected dependency."""


@lru_cache(maxsize=50_000, typed=True)
def constant(value: object) -> Value:
    if isinstance(value, str):
        return Value(texts=(value,), if_true=NO_FACTS if value else None, if_false=None if value else NO_FACTS)
    if value is None:
        return NONE
    return (TRUE if value else FALSE) if isinstance(value, bool) else Value(literal=value)


def refer(*refs: object) -> Value:
    return Value(refs=refs, if_false=None)


@lru_cache(maxsize=8192)
def library(name: str) -> Value:
    return Value(loose=ALL, refs=(Library(name),))


def merged(taints: Sequence[Taint]) -> tuple[Taint, ...]:
    spend(len(taints))
    by_origin: dict[Origin, Taint] = {}
    for taint in taints:
        first = by_origin.setdefault(taint.origin, taint)
        if first is not taint and (first.safe != taint.safe or first.form is not taint.form):
            worse = taint if first.safe & ~taint.safe else first
            # A value that is safe throughout says nothing of the form that the other one has.
            form = first.form if taint.safe == ALL else taint.form if first.safe == ALL else None
            form = form or min(first.form, taint.form, key=lambda each: each.value)
            by_origin[taint.origin] = worse._replace(safe=first.safe & taint.safe, form=form)
    kept = list(by_origin.values())
    if len(kept) > MAX_TAINTS:
        kept.sort(key=lambda taint: (not is_input(taint.origin), taint.safe.bit_count()))
    return tuple(kept[:MAX_TAINTS])


def join(values: Sequence[Value]) -> Value:
    """A value that may be any of `values`."""
    spend(1 + len(values))
    if not values:
        return NONE
    first = values[0]
    if len(values) == 1 or all(value is first for value in values):
        return first
    loose = 0
    taints: list[Taint] = []
    texts: list[str] = []
    refs: dict[object, object] = {}
    for value in values:
        spend(value.weight())
        loose |= value.loose
        taints += value.taints
        texts += value.texts
        for ref in value.refs:
            refs[(id(ref.target), id(ref.this), len(ref.args)) if type(ref) is Bound else ref] = ref
    return Value(
        merged(taints) if taints else (),
        loose,
        tuple(dict.fromkeys(texts))[:MAX_TEXTS],
        tuple(refs.values())[:MAX_REFS],
        any_of(value.if_true for value in values),
        any_of(value.if_false for value in values),
        first.literal if all(value.literal is first.literal for value in values) else None,
    )


def within(value: Value) -> Iterator[Value]:
    """The value, and the values inside it, to a fixed depth and number."""
    level, seen = [value], set()
    for _ in range(MAX_DEPTH):
        spend(len(level))
        yield from level
        things = [thing for each in level if each.refs for thing in each.of(Thing) if thing not in seen]
        if not things:
            return
        seen.update(things)
        level = [inner for thing in things[:64] for inner in thing.contents()[:128]]


def flat(*values: Value) -> Value:
    """The values, and all that they hold, as they would be in one text."""
    spend(len(values))
    # Many fields hold the same value, and it is enough to go over it once.
    taints: dict[int, tuple[Taint, ...]] = {}
    loose = 0
    for value in values:
        for each in within(value) if value.refs else (value,):
            if each.taints:
                taints[id(each.taints)] = each.taints
            loose |= each.loose
    return Value(merged([taint for each in taints.values() for taint in each]) if taints else (), loose)


def derived(value: Value, form: Form | None = None, safe: int = 0) -> Value:
    """Something made from `value`, in a new form or safe for more."""
    whole = flat(value) if value.refs else value
    taints = tuple(Taint(each.origin, each.safe | safe, form or each.form, each.trail) for each in whole.taints)
    return Value(taints, whole.loose & ~safe)


def cut(value: Value, tag: str, form: Form = Form.TEXT, safe: int = 0) -> Value:
    """A part of `value`. What is learnt about the part says nothing about the rest."""
    whole = derived(value, form, safe)
    return whole._replace(taints=tuple(t._replace(origin=extended(t.origin, f"<{tag}>")) for t in whole.taints))


def one_of(elements: Value, name: str) -> Value:
    """One of a collection's `elements`, told apart from the rest by `name`."""
    if not elements.taints:
        return elements
    return elements._replace(
        taints=tuple(
            taint._replace(origin=within_element(taint.origin, name)) if taint.form in _DIVISIBLE else taint
            for taint in elements.taints
        )
    )


def harmless(*values: Value) -> Value:
    """A number or a Boolean that depends on `values`."""
    taints = [taint for value in values for taint in value.taints]
    return derived(Value(merged(taints)), Form.PART, ALL) if taints else FIXED


def settled(value: Value, facts: Facts) -> Value:
    """`value` with `facts` written into it, for where it will outlive them."""
    if not facts or not value.taints:
        return value
    spend(6 * len(value.taints))
    taints = tuple(taint._replace(safe=taint.safe | known(facts, taint.origin) & ALL) for taint in value.taints)
    return value._replace(taints=taints)


def implying(value: Value, facts: Facts) -> Value:
    """`value` as one branch gives it: whoever later tests it learns what held on that branch."""
    if not facts:
        return value
    spend(4)
    return settled(value, facts)._replace(
        if_true=None if value.if_true is None else both(value.if_true, facts),
        if_false=None if value.if_false is None else both(value.if_false, facts),
    )


def marked(value: Value, facts: Facts, began: int) -> Value:
    """`implying`, down to the fields of a result such as `{ok, path}` that was made since `began`."""
    for thing in value.of(Thing) if facts else ():
        if thing.serial >= began:
            thing.fields = {name: implying(field, facts) for name, field in thing.fields.items()}
            thing.items = thing.items and [implying(item, facts) for item in thing.items]
            thing.facts = both(thing.facts, facts)
    return implying(value, facts)


def has_input(value: Value) -> bool:
    return any(is_input(taint.origin) for taint in value.taints)
