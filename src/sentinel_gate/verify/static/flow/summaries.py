"""Results of calls, kept so that a function is entered once for each form of arguments, whichever input fills them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import Facts, Origin, is_input, known
from sentinel_gate.verify.static.flow.machine import Machine
from sentinel_gate.verify.static.flow.values import HOLE, PATH_SEPARATORS, Bound, Closure, Shape, Taint, Thing, Value

_DEPTH = 3
_WIDTH = 32
_ROOM = 64


class Signature:
    """The form of a call's arguments. A rough one leaves out constants, so that a function has few of them."""

    def __init__(self, m: Machine, values: Sequence[Value], rough: bool) -> None:
        self._m, self._rough = m, rough
        self._origins: dict[Origin, tuple[int, bool, int, Hashable]] = {}
        self.taints: list[Taint] = []
        self.closures: list[Closure] = []
        self.key = (rough, *map(self._argument, values))

    @property
    def has_input(self) -> bool:
        return any(is_input(taint.origin) for taint in self.taints)

    def _argument(self, value: Value) -> Hashable:
        self._room = _ROOM
        return self._value(value, _DEPTH)

    def _value(self, value: Value, depth: int) -> Hashable:
        spend(4 + value.weight())
        self._room -= 1 + len(value.refs)
        taints = tuple(map(self._taint, value.taints)) if value.taints else ()
        refs = tuple([self._ref(ref, depth if self._room > 0 else 0) for ref in value.refs[:_WIDTH]])
        if self._rough:
            return (
                taints,
                value.loose,
                tuple(filter(None, refs)),
                isinstance(value.literal, bool) and str(value.literal),
            )
        return taints, value.loose, refs, value.texts, value.literal

    def _taint(self, taint: Taint) -> Hashable:
        if (origin := taint.origin) not in self._origins:
            facts, size = self._m.facts, len(origin)
            spend(4 + len(facts) // 2)
            fields = [(each[size:], safe) for each, safe in facts.items() if each[:size] == origin and each != origin]
            self._origins[origin] = len(self.taints), is_input(origin), known(facts, origin), tuple(fields)
            self.taints.append(taint)
        number, from_input, safe, of_fields = self._origins[origin]
        return number, from_input, taint.safe | safe, taint.form, of_fields

    def _ref(self, ref: object, depth: int) -> Hashable:
        if isinstance(ref, Bound):
            spend(4)
            given = [*filter(None, [ref.this]), *ref.args, *(value for _, value in ref.keywords)] if depth > 0 else []
            return self._ref(ref.target, 0), *(self._value(value, depth - 1) for value in given)
        if isinstance(ref, Closure):
            self.closures.append(ref)
        if isinstance(ref, Shape):
            return None if self._rough else ref
        if not isinstance(ref, Thing):
            return ref
        if ref.serial < self._m.root_began:
            return ref, ref.changes
        if depth <= 0:
            return ref.cls if self._rough else ref
        contents = list(zip_longest(ref.fields, ref.contents()))
        whole = not self._rough and len(contents) <= _WIDTH
        if not whole:
            contents = [
                (name, each) for name, each in contents if each.taints or each.refs or each.loose or each.literal
            ]
            contents.sort(key=lambda field: not field[1].taints)
        parts = [(name, self._value(value, depth - 1)) for name, value in contents[:_WIDTH]]
        return ref.cls, None if whole or self._rough else ref, *parts


@dataclass(frozen=True, slots=True)
class Summary:
    taints: Sequence[Taint]
    result: Value
    facts: Facts
    returns: bool
    began: int
    repeatable: bool
    """False if the call changed an argument, which using this summary would not do again."""

    def for_call(self, m: Machine, signature: Signature) -> tuple[Value, Facts]:
        """The result and the facts, restated for the inputs of another call of the same form."""
        renaming = _Renaming(
            m, self.began, dict(zip((each.origin for each in self.taints), signature.taints, strict=True))
        )
        result = renaming.value(self.result, _DEPTH)
        if signature.key[0]:
            # The texts came from another call's constants. Only a closing separator is kept: containment turns on it.
            closed = (result.loose or result.taints) and any(text.endswith(PATH_SEPARATORS) for text in result.texts)
            result = result._replace(texts=(f"{HOLE}/",) if closed else ())
        return result, renaming.facts(self.facts) or {}


def detached(m: Machine, value: Value, began: int) -> Value:
    """A copy of what a call made, which later changes by its caller do not reach."""
    return _Renaming(m, began, {}).value(value, _DEPTH) if value.refs else value


@dataclass(slots=True)
class _Renaming:
    m: Machine
    began: int
    taints: dict[Origin, Taint]
    room: int = _WIDTH

    def value(self, value: Value, depth: int) -> Value:
        if not (value.refs or (self.taints and (value.taints or value.if_true or value.if_false))):
            return value
        spend(6 + 2 * value.weight())
        return value._replace(
            taints=tuple(map(self._taint, value.taints)),
            refs=tuple(self._ref(ref, depth) for ref in value.refs),
            if_true=self.facts(value.if_true),
            if_false=self.facts(value.if_false),
        )

    def facts(self, facts: Facts | None) -> Facts | None:
        if not facts or not self.taints:
            return facts
        spend(3 * len(facts))
        return {self._origin(origin)[0]: safe for origin, safe in facts.items()}

    def _origin(self, origin: Origin) -> tuple[Origin, Taint | None]:
        for length in range(len(origin), 0, -1):
            if new := self.taints.get(origin[:length]):
                return (*new.origin, *origin[length:])[:8], new
        return origin, None

    def _taint(self, taint: Taint) -> Taint:
        origin, new = self._origin(taint.origin)
        return taint._replace(origin=origin, trail=new.trail) if new else taint

    def _ref(self, ref: object, depth: int) -> object:
        if not isinstance(ref, Thing) or ref.serial < self.began or depth <= 0 or len(ref.contents()) > _WIDTH * 2:
            return ref
        if ref.cls and not any(value.taints for value in ref.contents()):
            return ref
        if (room := self.room) <= 0:
            return ref
        self.room = room - 1
        return replace(
            ref,
            serial=self.m.tick(),
            branch=self.m.branch,
            fields={name: self.value(value, depth - 1) for name, value in ref.fields.items()},
            items=None if ref.items is None else [self.value(value, depth - 1) for value in ref.items],
            other=ref.other and self.value(ref.other, depth - 1),
            spread=ref.spread and self.value(ref.spread, depth - 1),
            facts=self.facts(ref.facts) or {},
        )


def captures_input(value: Value, began: int, taints: Sequence[Taint]) -> bool:
    """Whether a result holds a function made in the call, which would keep that call's inputs, not the next one's."""
    inside = [value, *(each for thing in value.of(Thing) if thing.serial >= began for each in thing.contents())]
    return bool(taints) and any(ref.scope.parent for each in inside for ref in each.of(Closure))
