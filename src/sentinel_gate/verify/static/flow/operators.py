"""Operators and comprehensions."""

from sentinel_gate.verify.static.catalogue import guards, names, paths
from sentinel_gate.verify.static.flow import branches, fields
from sentinel_gate.verify.static.flow.facts import NO_FACTS, both, element, for_all, gained
from sentinel_gate.verify.static.flow.machine import Exit, Invocation, Machine, elements, library_names
from sentinel_gate.verify.static.flow.text import PERCENT, concatenate, fill
from sentinel_gate.verify.static.flow.values import (
    MAX_TEXTS,
    UNKNOWN,
    Thing,
    Value,
    constant,
    derived,
    flat,
    harmless,
    implying,
    join,
    one_of,
    refer,
)
from sentinel_gate.verify.static.syntax import tree


def operate(m: Machine, node: tree.Operation) -> Value:
    if node.operator == "==" and (tested := _type_test(m, node) or _prefix_test(m, node)):
        return tested
    values = [m.evaluate(operand) for operand in node.operands]
    match node.operator, values:
        case "+", _ if m.frame.scope.unit.is_python and any(type(each.literal) in (int, float) for each in values):
            return harmless(*values)
        case "+", _:
            return _add(m, values)
        case "not", [value]:
            return harmless(value)._replace(if_true=branches.if_false(value), if_false=value.if_true)
        case "==", [left, right]:
            return guards.equality(m, left, right)
        case "in", [item, collection]:
            return guards.membership(m, item, collection)
        case ">", [size, limit] if limit.literal == 0:
            return harmless(size)._replace(if_false=size.if_false)
        case ">", [position, limit] if limit.literal == -1:
            return position._replace(literal=None)
        case "%", [template, given]:
            return _percent(m, template, given)
        case "/", _ if any(names.PATH in library_names(value) for value in values) or any(v.texts for v in values):
            return paths.as_path(paths.joined(m, values, restarts=True))
        case "/", [left, right] if right.taints and left.loose:
            return paths.as_path(paths.joined(m, values, restarts=True))
        case "|", [left, right] if left.refs or right.refs:
            return join(values)
        case "*", [left, right] if left.texts or left.refs or right.texts:
            return derived(flat(left if left.texts or left.refs else right))
        case "number", [Value(literal=int(number))]:
            return Value(literal=-number)
        case "yield", [value]:
            m.frame.returns.append((join([value, m.listing(value)]), Exit({}, m.facts)))
            return UNKNOWN
    return harmless(*values)


def _type_test(m: Machine, node: tree.Operation) -> Value | None:
    match node.operands:
        case [tree.Operation(operator="typeof", operands=[operand]), tree.Const(value=kind)]:
            value = m.evaluate(operand)
            if kind == "undefined":
                return harmless(value)._replace(if_true=branches.if_false(value))
            return guards.proves(value, guards.EVERYTHING if kind in ("number", "boolean") else 0)
    return None


def _prefix_test(m: Machine, node: tree.Operation) -> Value | None:
    """The other ways to write `startswith`."""
    match node.operands:
        case [tree.Call(tree.Attr(subject, "indexOf" | "find"), [prefix]) as call, tree.Const(0)]:
            pass
        case [tree.Call() as call, prefix] if tree.last_name(call) == "commonprefix":
            subject = call
        case [prefix, tree.Call() as call] if tree.last_name(call) == "commonprefix":
            subject = call
        case _:
            return None
    text, start = m.evaluate(subject), m.evaluate(prefix)
    return guards.starts(m, Invocation((), tree.last_name(call), text, "", [start], {}, m.site(call.at)), text, start)


def _add(m: Machine, values: list[Value]) -> Value:
    if not any(thing.items is not None for value in values for thing in value.of(Thing)):
        return concatenate(values, m.facts)
    items: list[Value] = []
    for value in values:
        lists = value.of(Thing)
        items += (lists[0].items or ()) if len(lists) == 1 and not value.taints else [elements(value)]
    return fields.new_list(m, items)


def _percent(m: Machine, template: Value, given: Value) -> Value:
    def argument(key: str | int) -> Value:
        return given if isinstance(key, int) and not given.of(Thing) else fields.index(m, given, constant(key))

    if not template.texts and not given.taints and not given.refs:
        return harmless(template)
    return fill(template, PERCENT, argument, m.facts) or concatenate([template, given], m.facts)


def iterated(m: Machine, collection: Value) -> Value:
    """What a `for` loop over `collection` binds: in Python, a dictionary gives its keys."""
    if text := collection.text:
        return Value(texts=tuple(dict.fromkeys(text))[:MAX_TEXTS])
    things = collection.of(Thing)
    if things and all(thing.items is None and thing.fields and not thing.cls for thing in things):
        return fields.keys_of(collection)
    each = elements(collection)
    return each._replace(if_true=NO_FACTS, if_false=NO_FACTS) if each.if_true or each.if_false else each


def comprehend(m: Machine, node: tree.Comprehension) -> Value:
    frame, before, made = m.frame, m.facts, m.thing()
    made.each, checked = element(id(node)), []

    def body() -> None:
        for target, over, conditions in node.clauses:
            m.bind(target, one_of(iterated(m, m.evaluate(over)), made.each))
            for condition in conditions:
                m.learn(m.evaluate(condition).if_true)
        if node.key:
            m.evaluate(node.key)
        item = m.evaluate(node.element)
        checked.append(m.facts)
        item = implying(item, gained(m.facts, before))
        made.other, made.items = (item, None) if node.key else (None, [item])

    branches.branch(m, None, body, frame.by_setting)
    if not any(conditions for _, _, conditions in node.clauses):
        m.learn(both(checked[0], for_all(gained(checked[0], before), made.each)))
    return refer(made)
