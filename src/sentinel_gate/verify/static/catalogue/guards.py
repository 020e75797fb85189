"""Tests that a program makes of its input, and what each outcome proves."""

import re
from collections.abc import Sequence

from sentinel_gate.verify.static.catalogue import names, paths, prefixes
from sentinel_gate.verify.static.flow import branches, hazards
from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import Facts, Origin, both, element, for_all, is_input, uncut
from sentinel_gate.verify.static.flow.machine import Invocation, Machine, elements, library_names
from sentinel_gate.verify.static.flow.values import (
    HOLE,
    Closure,
    Form,
    Pattern,
    Thing,
    Value,
    cut,
    flat,
    harmless,
    has_input,
    refer,
    within,
)

EVERYTHING = hazards.ALL
POSITION = "position"
"""Marks the result of `indexOf`, which is a test only when compared with -1."""

_FIRST = element(0)
_WORD = hazards.ALL & ~hazards.PROGRAM
_ADDRESS = _WORD & ~hazards.HOST
_PREDICATES = {
    **dict.fromkeys(["isdigit", "isdecimal", "isnumeric", "isInteger", "isSafeInteger", "isFinite"], EVERYTHING),
    **dict.fromkeys(["isInt", "isNumeric", "isUUID", "isPort"], EVERYTHING),
    **dict.fromkeys(["isalnum", "isalpha", "isidentifier", "isAlphanumeric", "isAlpha", "isSlug"], _WORD),
    **dict.fromkeys(["isIP", "isIPv4", "isIPv6", "isFQDN"], _ADDRESS),
}
_CLOSED_TYPE = re.compile(r"int|float|bool|psycopg2?\.sql\.\w+")
_METADATA_ADDRESS = re.compile(r"169\\?\.254")
_SCREENS = re.compile(
    r"ssrf|(private|public|internal|blocked|reserved)_?(ip|host|addr|url|net|dest)|ip_?(is_?)?private", re.I
)
_FOLDER = re.compile(rf"[^:]*(?:\w\w|{HOLE})[^:]*")
_DOMAIN = re.compile(r"[\w-]+\.\w+")
_FIXED_ORIGIN = re.compile(rf"\w+://[^/]+/|{HOLE}")


def model(m: Machine, call: Invocation) -> Value | None:
    receiver, first = call.receiver or Value(), call.arg(0)
    match call.name:
        case "re.compile" | "RegExp":
            flags = call.arg(1).text or ("m" if "re.M" in " ".join(library_names(call.arg(1, "flags"))) else "")
            return refer(*patterns(first, flags)) if first.texts or first.of(Pattern) else _configured(first)
        case "re.match" | "re.fullmatch" | "re.search":
            return _matched(m, patterns(first), call.arg(1, "string"), call.method)
        case "isinstance":
            kinds = library_names(call.arg(1)) + library_names(elements(call.arg(1)))
            return proves(first, EVERYTHING if kinds and all(map(_CLOSED_TYPE.fullmatch, kinds)) else 0)
        case "isNaN" | "Number.isNaN":
            return _negated(proves(first, EVERYTHING))
        case "os.path.isabs" | "path.isAbsolute":
            return _absolute(first)
        case "private-ip":
            # It reads an address: given a whole URL, it finds nothing private.
            _screen(m, Value(tuple(taint for taint in first.taints if taint.form is Form.HOST)))
            return harmless(first)
        case "is-path-inside":
            return proves(first, hazards.PATH)
        case "Object.hasOwn" | "hasattr" | "Object.prototype.hasOwnProperty.call" if first.of(Thing):
            return membership(m, call.arg(1), first)
    match call.method:
        case "test" | "exec" | "match" | "fullmatch" | "search" if receiver.of(Pattern):
            how = "search" if call.method in ("test", "exec") else call.method
            return _matched(m, receiver.of(Pattern), first, how)
        case "match" if first.of(Pattern):
            return _matched(m, first.of(Pattern), receiver, "search")
        case "includes" | "has" | "hasOwnProperty" | "__contains__":
            return membership(m, first, receiver)
        case "indexOf" | "find" if not first.refs:
            return membership(m, first, receiver)._replace(literal=POSITION)
        case "startswith" | "startsWith":
            return starts(m, call, receiver, elements(first) if first.of(Thing) else first)
        case "endswith" | "endsWith":
            return _ends(receiver, elements(first) if first.of(Thing) else first)
        case "is_absolute":
            return _absolute(receiver)
    if call.method in _PREDICATES:
        return proves(first if call.args else receiver, _PREDICATES[call.method])
    screening_call(m, call.method, call.args)
    return None


def patterns(value: Value, flags: str = "") -> list[Pattern]:
    return value.of(Pattern) or [Pattern(text, flags) for text in value.texts]


def _configured(pattern: Value) -> Value | None:
    """A pattern from the operator stands for a list of what they allow."""
    return None if has_input(pattern) else refer(Pattern(HOLE))


def proves(value: Value, safe: int) -> Value:
    """A test whose passing makes `value` safe."""
    return harmless(value)._replace(if_true=_about(value, safe))


def screening_call(m: Machine, name: str, args: Sequence[Value]) -> None:
    if args and args[0].taints and _SCREENS.search(name):
        _screen(m, args[0])


def request_hooks(m: Machine, hooks: Value) -> None:
    """`hooks` are given to an HTTP client, which runs them before each request."""
    functions = [closure.function for each in within(hooks) for closure in each.of(Closure)]
    if any(_SCREENS.search(name) for function in functions for name in (function.name, *function.mentions)):
        m.seen.screened_files.add(m.frame.scope.unit.path)


def equality(m: Machine, left: Value, right: Value) -> Value:
    if (right.taints and not left.taints) or (has_input(right) and not has_input(left)):
        left, right = right, left
    result = harmless(left, right)
    if left.literal is POSITION:
        return _negated(left) if right.literal == -1 else result
    if right.literal is True:
        return result._replace(if_true=left.if_true, if_false=left.if_false)
    if right.if_true is None or right.literal == 0:
        return result._replace(if_true=branches.if_false(left) or {}, if_false=left.if_true or {})
    _note_address_test(m, left, right)
    prefixes.note_boundary_test(m, left, right)
    if has_input(right):
        return result._replace(if_true=both(_same_as(left, right), _same_as(right, left)))
    return result._replace(
        if_true=_listed(left, hazards.INCIDENTAL), if_false=both(_not_parent(left, right), _no_dash(left, right))
    )


def membership(m: Machine, item: Value, collection: Value) -> Value:
    result = harmless(item, collection)
    members = elements(collection) if collection.of(Thing) else collection
    if item.taints and not has_input(members) and (has_input(item) or not collection.taints):
        _note_address_test(m, item, members)
        # `char in "..."`, for each character of an input, allows or forbids those characters.
        if collection.text:
            among, outside = hazards.made_of(collection.text), hazards.without(collection.text)
            return result._replace(if_true=_about(item, among), if_false=_about(item, outside))
        # The first item of a command line is its program.
        program = for_all(_about(item, hazards.PROGRAM), _FIRST)
        return result._replace(if_true=both(_listed(item), program), if_false=_not_parent(item, members))
    if names.PATH in library_names(collection):
        return result._replace(if_true=paths.contained(collection, item))
    absent = hazards.without(item.texts)
    facts = {
        # Resolving takes `..` out of a path without taking away where it led.
        taint.origin: hazards.PATH if taint.form is Form.RELATIVE and absent & hazards.PARENT else absent
        for taint in collection.taints
        if taint.form not in (Form.RESOLVED, Form.PART) and absent
    }
    _note_address_test(m, collection, item)
    return result._replace(if_false=facts)


def looked_up(found: Value, table: Value, key: Value) -> Value:
    """An entry of the program's own table. If there is one, the key is one that the program knows."""
    if not key.taints or not table.of(Thing) or table.taints or has_input(found):
        return found
    return found._replace(if_true=_listed(key, hazards.INCIDENTAL), if_false={})


def _not_parent(item: Value, others: Value) -> Facts:
    """What holds when each piece of a split path is none of `others`."""
    return {taint.origin: hazards.PARENT for taint in item.taints if taint.form is Form.PIECES and ".." in others.texts}


def _no_dash(character: Value, other: Value) -> Facts:
    """What holds when a text's first character is not `other`."""
    return for_all(_about(character, hazards.OPTION), _FIRST) if other.text == "-" else {}


def _listed(value: Value, mark: int = 0) -> Facts:
    """What holds when `value` is one that the program chose."""
    facts: dict[Origin, int] = {}
    for taint in value.taints:
        if taint.form in (Form.RESOLVED, Form.NORMALISED, Form.RELATIVE):
            facts[taint.origin] = EVERYTHING
        elif taint.form not in (Form.PART, Form.REQUEST):
            facts[taint.origin] = EVERYTHING | mark
        if taint.form is Form.FIRST_WORD:
            facts[uncut(taint.origin)] = hazards.PROGRAM
    return both(facts, _of_host(value))


def _of_host(value: Value) -> Facts:
    return {uncut(taint.origin): hazards.HOST | hazards.OPTION for taint in value.taints if taint.form is Form.HOST}


def _about(value: Value, safe: int) -> Facts:
    return {taint.origin: safe for taint in value.taints if safe and taint.form is not Form.PART}


def _same_as(value: Value, cleaned: Value) -> Facts:
    """`basename(name) == name` makes `name` as safe as its cleaned form."""
    return {
        taint.origin: other.safe
        for taint in value.taints
        for other in cleaned.taints
        if uncut(other.origin) == taint.origin and Form.PART not in (taint.form, other.form) and other.safe
    }


def _negated(test: Value) -> Value:
    return test._replace(if_true=test.if_false, if_false=test.if_true, literal=None)


def _absolute(path: Value) -> Value:
    unresolved = Value(tuple(taint for taint in path.taints if taint.form is not Form.RESOLVED))
    return harmless(path)._replace(if_false=_about(unresolved, hazards.ABSOLUTE))


def starts(m: Machine, call: Invocation, subject: Value, prefix: Value) -> Value:
    test, no_option = _starts(m, call, subject, prefix), _about(subject, hazards.OPTION)
    if "-" in prefix.texts:
        return test._replace(if_false=both(test.if_false or {}, no_option))
    if not has_input(prefix) and not any(text.startswith("-") or not text for text in prefix.texts):
        return test._replace(if_true=both(test.if_true or {}, no_option))
    return test


def _starts(m: Machine, call: Invocation, subject: Value, prefix: Value) -> Value:
    result = harmless(subject)
    _note_address_test(m, subject, prefix)
    prefixes.note_boundary_test(m, subject, prefix)
    texts = prefix.texts if prefix.texts and not prefix.loose else (HOLE,)
    if all(text.startswith("..") for text in texts):
        gains = {Form.RELATIVE: hazards.PATH, Form.NORMALISED: hazards.PARENT}
        return result._replace(if_false={t.origin: gains[t.form] for t in subject.taints if t.form in gains})
    if "/" in texts:
        return _absolute(subject)._replace(if_true=_about(subject, hazards.HOST) if texts == ("/",) else {})
    facts: Facts = {}
    if all(_FOLDER.fullmatch(text[:200]) for text in texts):
        facts = prefixes.under(m, call, subject, prefix)
    if all(_FIXED_ORIGIN.match(text) for text in texts) and not has_input(prefix):
        facts = both(facts, _about(subject, hazards.HOST))
    return result._replace(if_true=facts)


def _ends(subject: Value, suffix: Value) -> Value:
    """Anyone can register `evil-example.com`, which ends in `example.com`."""
    is_bare = not suffix.loose and any(_DOMAIN.fullmatch(text) for text in suffix.texts)
    return harmless(subject)._replace(if_true={} if is_bare else _of_host(subject))


def _matched(m: Machine, candidates: list[Pattern], subject: Value, how: str) -> Value:
    holds, absent, found = EVERYTHING if candidates else 0, 0, EVERYTHING if candidates else 0
    for pattern in candidates:
        spend(2 + len(pattern.source) // 8)
        # With the multiline flag, anchors hold for one line and leave the others free.
        holds &= 0 if "m" in pattern.flags else hazards.matching(pattern.source, how != "search", how == "fullmatch")
        found &= 0 if HOLE in pattern.source else hazards.matching(pattern.source, True, True)
        absent |= hazards.not_matching(pattern.source) if how == "search" else 0
        if _METADATA_ADDRESS.search(pattern.source):
            _screen(m, subject)
    if_true = _about(subject, holds)
    if candidates and all(re.search(r"[a-z]\)?\$$", pattern.source) for pattern in candidates):
        if_true = both(if_true, _of_host(subject))
    resolved = any(taint.form is Form.RESOLVED for taint in subject.taints)
    groups = cut(flat(subject), "match", Form.PIECES, found)
    if absent & hazards.PARENT and all(taint.form is Form.RELATIVE for taint in subject.taints):
        absent |= hazards.PATH
    return groups._replace(if_true=if_true, if_false=_about(subject, absent & ~hazards.PATH if resolved else absent))


def _note_address_test(m: Machine, subject: Value, against: Value) -> None:
    if against.literal == 169 or any(map(_METADATA_ADDRESS.search, against.texts)):
        _screen(m, subject)


def _screen(m: Machine, value: Value) -> None:
    m.learn({uncut(taint.origin): hazards.SCREENED for taint in value.taints if is_input(taint.origin)})
