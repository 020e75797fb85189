"""Lists, dictionaries and promises."""

from sentinel_gate.verify.static.catalogue import compiled, guards, strings
from sentinel_gate.verify.static.flow import fields, hazards
from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import Facts, both, element, for_all, gained
from sentinel_gate.verify.static.flow.machine import Invocation, Machine, elements
from sentinel_gate.verify.static.flow.values import (
    FIXED,
    NONE,
    Bound,
    Form,
    Library,
    Thing,
    Value,
    constant,
    cut,
    derived,
    flat,
    harmless,
    implying,
    join,
    one_of,
    refer,
)

_COPIES = {"list", "tuple", "set", "frozenset", "sorted", "reversed", "iter", "Set", "Array.from", "Promise.all"}
_COPIES |= {"Promise.resolve", "Object.freeze", "structuredClone", "copy.copy", "copy.deepcopy", "dataclasses.asdict"}
_COPIES |= {"vars", "asyncio.run", "asyncio.wait_for", "asyncio.create_task", "asyncio.ensure_future"}
_SAME = {"copy", "dict", "model_dump", "to_dict", "sort", "reverse", "flat", "toSorted", "finally", "json", "get_json"}
_TAKES_KEY = {"get", "getlist", "getAll", "setdefault", "param", "query", "header", "pop"}


def function(m: Machine, call: Invocation) -> Value | None:
    first = call.arg(0)
    if call.name in _COPIES:
        return _copy(m, first) if call.args else m.listing()
    match call.name:
        case "dict" | "Map" | "collections.OrderedDict" | "Object.fromEntries" | "URLSearchParams":
            return _mapping(m, call)
        case "Object.assign":
            made = (first.of(Thing) or [m.thing()])[0]
            for source in call.args:
                fields.spread_into(m, made, source)
            return refer(made)
        case "Object.keys":
            return m.listing(fields.keys_of(first))
        case "Object.values":
            return m.listing(fields.any_member(m, first))
        case "Object.entries":
            return m.listing(m.listing(fields.keys_of(first), fields.any_member(m, first)))
        case "Object.defineProperty":
            if getter := call.options.get("get"):
                compiled.define_getter(m, first, call.arg(1).text, getter)
            elif value := call.options.get("value"):
                fields.write(m, first, call.arg(1).text, value)
            return first
        case "enumerate":
            return m.listing(m.listing(FIXED, elements(first)))
        case "zip":
            return m.listing(m.listing(*map(elements, call.args)))
        case "asyncio.gather":
            return m.listing(*call.args)
        case "min" | "max" if any(type(arg.literal) in (int, float) for arg in call.args):
            return harmless(*call.args)
        case "next" | "min" | "max":
            return join([elements(first), *call.args[1:]]) if first.refs or call.name == "next" else join(call.args)
        case "any" | "all":
            return _quantified(elements(first), call.name == "all", *(thing.each for thing in first.of(Thing)))
        case "map" | "filter":
            return _with_callback(m, call, call.name, call.arg(1), first)
        case "typing.cast":
            return call.arg(1)
        case "getattr":
            return join([fields.index(m, first, call.arg(1)), *call.args[2:]])
        case "setattr":
            fields.write(m, first, call.arg(1).text, call.arg(2))
            return NONE
        case "Promise":
            settled = m.listing()
            m.call(first, [refer(Bound(Library("<resolve>"), None, (settled,))), FIXED], {}, call.site)
            return elements(settled)._replace(loose=hazards.ALL, if_true={}, if_false={})
        case "<resolve>":
            fields.append(m, first, list(call.args[1:2]))
            return NONE
    return None


def method(m: Machine, call: Invocation, owner: Value) -> Value | None:
    first = call.arg(0)
    if call.method in _WITH_CALLBACK and first.refs:
        return _with_callback(m, call, call.method, owner, first)
    if call.method == "then":
        return m.call(first, [owner], {}, call.site)
    if call.method == "catch":
        return join([owner, m.call(first, [Value(loose=hazards.ALL)], {}, call.site)])
    is_request = any(taint.form is Form.REQUEST for taint in owner.taints)
    is_input = is_request or any(taint.form in (Form.WHOLE, Form.PIECES) for taint in owner.taints)
    things = [thing for thing in owner.of(Thing) if not thing.cls or thing.spread or call.method in _SAME]
    if is_request:
        if call.method == "on":
            return m.call(call.arg(1), [fields.read(m, owner, "body")], {}, call.site)
        part = fields.read(m, owner, call.method)
        return fields.read(m, part, first.text) if first.text and call.method in _TAKES_KEY else part
    if not things and not is_input:
        return None
    if call.method in _SAME or (call.method == "read" and is_input):
        return _copy(m, owner)
    if call.method in ("get", "getlist", "getAll", "setdefault") or (call.method == "pop" and first.texts):
        if call.method == "setdefault":
            fields.write(m, owner, first.text, call.arg(1))
        found = guards.looked_up(fields.index(m, owner, first), owner, first)
        return join([found, *call.args[1:2]]) if call.args[1:] else found._replace(if_false=found.if_false or {})
    return _list_method(m, call, owner)


def _list_method(m: Machine, call: Invocation, owner: Value) -> Value | None:
    first = call.arg(0)
    match call.method:
        case "append" | "push" | "add" | "unshift":
            fields.append(m, owner, list(call.args), first=call.method == "unshift")
        case "insert" | "splice":
            added = call.args[1:] if call.method == "insert" else call.args[2:]
            fields.append(m, owner, list(added), first=first.literal == 0)
        case "extend":
            fields.append(m, owner, _items(first))
        case "set":
            fields.write(m, owner, first.text, call.arg(1))
        case "update":
            for thing in owner.of(Thing):
                fields.spread_into(m, thing, _mapping(m, call))
        case "concat" if owner.of(Thing):
            return fields.new_list(m, [item for each in (owner, *call.args) for item in _items(each)])
        case "join" if not m.frame.scope.unit.is_python:
            return strings.joined(m, owner, first if call.args else constant(","))
        case "keys":
            return m.listing(fields.keys_of(owner))
        case "values":
            return m.listing(elements(owner))
        case "items" | "entries":
            return m.listing(m.listing(fields.keys_of(owner), elements(owner)))
        case "slice" if owner.of(Thing):
            return m.listing(elements(owner))
        case "slice" if any(taint.form is Form.PIECES for taint in owner.taints):
            return cut(owner, "rest", Form.PIECES)
        case "pop" | "shift" | "at":
            return fields.index(m, owner, first if call.args else constant(0 if call.method == "shift" else -1))
        case "toString" if owner.of(Thing):
            return derived(flat(owner), Form.TEXT)
        case _:
            return None
    return FIXED


_WITH_CALLBACK = {"map", "flatMap", "forEach", "filter", "find", "some", "every", "reduce", "findIndex"}


def _with_callback(m: Machine, call: Invocation, name: str, collection: Value, callback: Value) -> Value:
    tag, before = element(id(call.site.at)), m.facts
    each = one_of(elements(collection), tag)
    if name == "reduce":
        return join([call.arg(1), m.call(callback, [call.arg(1), each], {}, call.site)])
    items = _items(collection)
    if name == "map" and 1 < len(items) <= 8:
        return m.listing(*(m.call(callback, [item], {}, call.site) for item in items))
    result = m.call(callback, [each], {}, call.site)
    # The callback raised for no element, unless it was not given them all.
    if name not in ("some", "find", "findIndex"):
        m.learn(for_all(gained(m.facts, before), tag))
    match name:
        case "map" | "flatMap":
            made = m.thing(items=[join(_items(result)) if name == "flatMap" else result])
            made.each = tag
            return refer(made)
        case "filter":
            return m.listing(*(implying(item, _and_of_all(result.if_true, tag)) for item in items))
        case "find":
            return implying(each, result.if_true or {})._replace(
                if_true=result.if_true or {}, if_false=_and_of_all(result.if_false, tag)
            )
    return _quantified(result, name == "every", tag)


def _quantified(test: Value, for_every: bool, *names: str) -> Value:
    """A `test` of each element. It speaks of the whole only if all passed, or, for `any` and `some`, if none did."""
    if for_every:
        return harmless(test)._replace(if_true=_and_of_all(test.if_true, *names), if_false=test.if_false or {})
    return harmless(test)._replace(if_true=test.if_true or {}, if_false=_and_of_all(test.if_false, *names))


def _and_of_all(facts: Facts | None, *names: str) -> Facts:
    return both(facts or {}, for_all(facts or {}, *names))


def _items(collection: Value) -> list[Value]:
    lists = collection.of(Thing)
    if len(lists) == 1 and lists[0].items is not None and not collection.taints:
        spend(len(lists[0].items))
        return list(lists[0].items)
    return [elements(collection) if lists else collection]


def _copy(m: Machine, value: Value) -> Value:
    lists = value.of(Thing)
    return m.listing(*_items(value)) if len(lists) == 1 and lists[0].items is not None else value


def _mapping(m: Machine, call: Invocation) -> Value:
    made, first = m.thing(), call.arg(0)
    if any(thing.items is not None for thing in first.of(Thing)):
        for pair in _items(first):
            key, value = (fields.index(m, pair, constant(position)) for position in (0, 1))
            fields.write(m, refer(made), key.text, value)
    elif first.taints and not first.refs and not call.keywords:
        return derived(first, Form.WHOLE)
    else:
        fields.spread_into(m, made, first)
    fields.spread_into(m, made, call.keywords.get("**", NONE))
    made.fields.update({name: value for name, value in call.keywords.items() if name != "**"})
    return refer(made)
