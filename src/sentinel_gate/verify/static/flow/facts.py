"""What the program has established about its inputs at some point."""

from collections.abc import Iterable, Mapping

from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.hazards import HOST, INCIDENTAL, SCREENED

Origin = tuple[int | str, ...]
"""A number for a parameter, then the fields read from it. The number is positive for tool or request input."""
Facts = Mapping[Origin, int]
"""The hazards that an origin, and every field of it, is safe for. Never changed once made."""
NO_FACTS: Facts = {}

_ELEMENT = "[#"
_DEEPEST = 6


def is_input(origin: Origin) -> bool:
    return isinstance(origin[0], int) and origin[0] > 0


def extended(origin: Origin, name: str) -> Origin:
    """A field of `origin` or, with a name in angle brackets, a part cut from its text."""
    return (*origin[:_DEEPEST], name)


def element(which: object) -> str:
    """The name, in an origin, of one character or item. What is learnt about it says nothing about the others."""
    return f"{_ELEMENT}{which}]"


ANY_ELEMENT = element("")


def within_element(origin: Origin, name: str) -> Origin:
    return origin if len(origin) >= _DEEPEST or name in origin else (*origin, name)


def for_all(facts: Facts, *names: str) -> Facts:
    """What holds of whole collections, once `facts` has been shown for every element that goes by one of `names`."""
    spend(len(facts))
    whole: dict[Origin, int] = {}
    for origin, safe in facts.items():
        if any(name in origin for name in names):
            outer = tuple(part for part in origin if part not in names)
            whole[outer] = whole.get(outer, 0) | safe
    return whole


def is_element(part: int | str) -> bool:
    return type(part) is str and part.startswith(_ELEMENT)


def uncut(origin: Origin) -> Origin:
    """The text that a part was cut from."""
    end = len(origin)
    while (is_cut := str(origin[end - 1]).startswith("<")) or is_element(origin[end - 1]):
        end -= 1
        origin = origin[:end] if is_cut else origin
    return origin


def known(facts: Facts, origin: Origin) -> int:
    safe = 0
    if facts:
        inner = 0
        for length in range(1, len(origin) + 1):
            safe |= facts.get(origin[:length], 0)
            inner = length if length < len(origin) and is_element(origin[length - 1]) else inner
        if inner:
            # What holds of a field in every element holds of that field in this one.
            safe |= known(facts, origin[: inner - 1] + origin[inner:])
    return safe | HOST if safe & SCREENED else safe


def both(first: Facts, second: Facts) -> Facts:
    """What holds when both do."""
    if not second or first is second:
        return first
    if not first:
        return second
    spend(len(first) // 8 + len(second))
    return {**first, **{origin: safe | first.get(origin, 0) for origin, safe in second.items()}}


def either(first: Facts, second: Facts) -> Facts:
    """What holds when at least one does."""
    if first is second:
        return first
    spend(4 * (len(first) + len(second)))
    common = {}
    for origin in {**first, **second}:
        one, other = known(first, origin), known(second, origin)
        if safe := one & other | (one | other) & SCREENED:
            common[origin] = safe
    return common


def any_of(alternatives: Iterable[Facts | None]) -> Facts | None:
    """`either` over several. None stands for a case that cannot happen."""
    common = None
    for facts in alternatives:
        if facts is not None:
            common = facts if common is None else either(common, facts)
    return common


def deliberate(facts: Facts) -> Facts:
    spend(len(facts))
    return {origin: safe for origin, safe in facts.items() if is_input(origin) and not safe & INCIDENTAL}


def gained(facts: Facts, before: Facts) -> Facts:
    if facts is before:
        return NO_FACTS
    spend(len(facts))
    return {origin: safe for origin, safe in facts.items() if safe & ~before.get(origin, 0)}
