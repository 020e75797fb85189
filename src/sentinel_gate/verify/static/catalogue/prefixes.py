"""Containment tested by a bare prefix: `/srv/data-private` starts with `/srv/data`.

The fault is in the test, so that is where it is reported: once, however many file calls rely on it.
"""

import re

from sentinel_gate.verify.static.catalogue import paths
from sentinel_gate.verify.static.flow import hazards
from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import Facts, is_input, uncut
from sentinel_gate.verify.static.flow.machine import Invocation, Machine
from sentinel_gate.verify.static.flow.observations import Hit
from sentinel_gate.verify.static.flow.values import HOLE, PATH_SEPARATORS, Taint, Value

_NAMES_SEPARATOR = re.compile(
    r"(?:(?<![a-zA-Z])sep|Sep)(?:arator)?(?![a-z])|(?<![A-Z])SEP(?:ARATOR)?(?![A-Z])|(?i:slash)"
)
_NAMES_NONE = re.compile(r"(?:no|without|strip|trim|remove)_?(?:trailing|end)?_?(?:sep|slash)", re.IGNORECASE)


def under(m: Machine, call: Invocation, path: Value, folder: Value) -> Facts:
    """What holds if the text of `path` starts with the text of `folder`."""
    facts = paths.contained(path, folder)
    if not any(safe & hazards.PARENT for safe in facts.values()) or _ends_in_separator(call, folder):
        return facts
    for taint in path.taints:
        if is_input(taint.origin) and facts.get(taint.origin, 0) & hazards.PARENT and m.open_to(taint, hazards.FAR):
            # The latest test goes last.
            m.seen.prefix_tests.pop(taint.origin, None)
            hit = Hit("prefix", call.site, m.frame.scope.name, call.method, taint, m.frame.call)
            m.seen.prefix_tests[taint.origin] = hit
    return {origin: safe & ~hazards.PATH if safe & hazards.PARENT else safe for origin, safe in facts.items()}


def note_boundary_test(m: Machine, part: Value, against: Value) -> None:
    """`path[folder.length] === sep` makes up for the separator that the prefix lacked."""
    if against.text in PATH_SEPARATORS:
        for taint in part.taints:
            if uncut(taint.origin) in m.seen.prefix_tests and not m.open_to(taint, hazards.FAR):
                m.seen.prefix_tests[uncut(taint.origin)] = None


def report(m: Machine, taint: Taint) -> None:
    """A file is used with nothing but a bare prefix to keep `taint` in its folder."""
    tests = m.seen.prefix_tests
    hit = tests.get(uncut(taint.origin))
    spend(len(m.seen.hits) // 4)
    # A validator is entered once for inputs of one form, so its test may be on record under another input.
    if uncut(taint.origin) not in tests and not any(kind == "prefix" for _, kind, _ in m.seen.hits):
        hit = next(reversed(tests.values()), None)
    if hit:
        m.seen.add("input", hit)


def _ends_in_separator(call: Invocation, folder: Value) -> bool:
    texts = folder.texts
    if texts and not folder.loose and not folder.taints and not any(text.endswith(HOLE) for text in texts):
        # Both forms are there when the program adds the separator only if it is missing.
        return all(text.endswith(PATH_SEPARATORS) or f"{text}/" in texts for text in texts)
    if any(text.endswith(PATH_SEPARATORS) for text in texts):
        return True
    code = call.site.unit.locate(call.site.at)[1]
    spend(len(code) // 8)
    argument = code.rpartition(call.method)[2]
    return bool(_NAMES_SEPARATOR.search(argument)) and not _NAMES_NONE.search(argument)
