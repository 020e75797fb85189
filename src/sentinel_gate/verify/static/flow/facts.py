"""What the program has established about its inputs at some point."""

from collections.abc import Iterable, Mapping

from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.hazards import HOST, INCIDENTAL, SCREENED

Origin = tuple[int | str, ...]
"""A number for a parameter, then the fields read from it. The number is positive for tool or request input."""
Facts = Mapping[Origin, int]
"""The hazards that an origin, and every field of it, is safe for. Never changed once made."""
NO_FACTS: Facts = {}


def is_input(origin: Origin) -> bool:
    return isinstance(origin[0], int) and origin[0] > 0


def extended(origin: Origin, name: str) -> Origin:
    """A field of `origin` or, with a name in angle brackets, a part cut from its text."""
    return (*origin[:6], name)


def uncut(origin: Origin) -> Origin:
    """The text that a part was cut from."""
    while str(origin[-1]).startswith("<"):
        origin = origin[:-1]
    return origin


def known(facts: Facts, origin: Origin) -> int:
    safe = 0
    if facts:
        for length in range(1, len(origin) + 1):
            safe |= facts.get(origin[:length], 0)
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
