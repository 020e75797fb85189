"""Building text. Where an input lands in a text decides much of what it can still do."""

import re
from collections.abc import Callable, Sequence

from sentinel_gate.verify.static.flow import hazards
from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import NO_FACTS, Facts, known
from sentinel_gate.verify.static.flow.values import HOLE, Form, Taint, Value, constant, flat, merged

_MAX_TEXT = 600
_HOST_STILL_OPEN = re.compile(rf"\s*(?:https?|(?:[a-z+{HOLE}]+:|(?=//))(?:/|//[^/?#{HOLE}]*)?)?", re.IGNORECASE)
PERCENT = re.compile(r"%(?:\((\w+)\))?[-#0 +\d.]*([a-zA-Z%])")
BRACES = re.compile(r"\{\{|\}\}|\{(\w*+)[^{}]*?([dfx]?)\}")
DOLLARS = re.compile(r"\$\{?(\w+)()\}?")


def concatenate(parts: Sequence[Value], facts: Facts) -> Value:
    before, loose = "", 0
    taints: list[Taint] = []
    for part in parts:
        spend(1 + 3 * part.weight())
        whole = flat(part) if part.refs else part
        loose |= whole.loose
        for taint in whole.taints:
            safe = taint.safe | _by_position(before, taint.safe | known(facts, taint.origin))
            form = Form.TEXT if taint.form in (Form.WHOLE, Form.REQUEST) else taint.form
            taints.append(Taint(taint.origin, safe, form, taint.trail))
        if len(before) < _MAX_TEXT:
            before += _outline(part)
    text = before if len(before) < _MAX_TEXT else before[:_MAX_TEXT] + HOLE
    return Value(merged(taints), loose, (text,), if_false=None if text.strip(HOLE) else NO_FACTS)


def fill(template: Value, marks: re.Pattern[str], argument: Callable[[str | int], Value], facts: Facts) -> Value | None:
    """A format string with its arguments in place, or None if the format is not a constant."""
    if (text := template.text) is None:
        return None
    parts, end, position = [], 0, 0
    for mark in marks.finditer(text):
        spend(4)
        parts.append(constant(text[end : mark.start()]))
        end = mark.end()
        if mark[0] in ("%%", "{{", "}}"):
            continue
        value = argument(int(mark[1]) if mark[1] and mark[1].isdecimal() else mark[1] or position)
        position += not mark[1]
        parts.append(Value() if mark[2] and mark[2] in "dfix" else value)
    return concatenate([*parts, constant(text[end:])], facts)


def _outline(value: Value) -> str:
    if not value.texts:
        return HOLE
    text = max(value.texts, key=len)
    return text + HOLE if (value.loose or value.taints) and HOLE not in text else text


def _by_position(before: str, safe: int) -> int:
    if not before:
        return 0
    gains = hazards.ABSOLUTE if before != "/" else 0
    if before.strip("-"):
        gains |= hazards.OPTION
    if not _HOST_STILL_OPEN.fullmatch(before):
        gains |= hazards.HOST
    if " " in before.lstrip():
        gains |= hazards.PROGRAM
    if safe & hazards.SINGLE_QUOTE and before.count("'") % 2:
        gains |= hazards.SHELL | hazards.SQL | hazards.CODE
    if safe & hazards.DOUBLE_QUOTE and before.count('"') % 2:
        gains |= hazards.SEPARATORS | hazards.SQL | hazards.CODE
    if safe & hazards.BACKTICK and before.endswith("`"):
        gains |= hazards.SQL
    return gains
