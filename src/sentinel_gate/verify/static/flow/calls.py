"""Calls of the project's own functions and classes."""

from collections.abc import Mapping, Sequence
from functools import partial

from sentinel_gate.verify.static.catalogue import shapes
from sentinel_gate.verify.static.flow import fields
from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import NO_FACTS, Facts, any_of, both, deliberate, gained, is_input
from sentinel_gate.verify.static.flow.hazards import ALL
from sentinel_gate.verify.static.flow.machine import Entry, Exit, Frame, Machine, library_names
from sentinel_gate.verify.static.flow.summaries import Signature, Summary, captures_input, detached
from sentinel_gate.verify.static.flow.values import (
    NONE,
    UNKNOWN,
    Bound,
    Class,
    Closure,
    Form,
    Library,
    Scope,
    Site,
    Thing,
    Trail,
    Value,
    derived,
    flat,
    has_input,
    implying,
    join,
    marked,
    refer,
)
from sentinel_gate.verify.static.syntax import tree

REMAINING = "**"
"""The keyword under which `f(**value)` passes what is not known key by key."""

_EXACT_CONTEXTS = 4
_MAX_DEPTH = 48
_SET_UP_DEPTH = 5
_STEPS_FOR_A_CALL = 50
_CONTEXTS_WITH_INPUT = 100
"""For each function, in each handler."""
_CONTEXTS_WITHOUT = 8
"""For each function, in all."""


def invoke(
    m: Machine, closure: Closure, this: Value | None, args: Sequence[Value], keywords: Mapping[str, Value], site: Site
) -> Value:
    function = closure.function
    spend(_STEPS_FOR_A_CALL + len(function.parameters))
    if this and closure.scope.unit.is_python:
        args = [this, *args]
        this = None
    given = [this or NONE, *args, *keywords.values()]
    rough = m.contexts[function] >= _EXACT_CONTEXTS
    signature = Signature(m, given, rough)
    key, with_input = (signature.key, *keywords), signature.has_input
    summary: Summary | None = closure.summaries.get(key)
    if summary is None or not summary.repeatable:
        if _may_enter(m, closure, signature):
            summary = None
        elif summary is None:
            # It has had its share of the effort: from here, only the inputs in its arguments tell calls apart.
            signature = Signature(m, [_outline(value) for value in given], rough=True)
            summary = closure.summaries.get(key := (signature.key, *keywords))
    if summary:
        result, facts = summary.for_call(m, signature)
        m.learn(facts)
        m.alive = summary.returns
        return result
    is_wrapper = any(value.of(Closure) for value in given)
    if m.active[function] > (4 if is_wrapper else 0):
        return derived(flat(*args), Form.TEXT)
    if m.depth >= _MAX_DEPTH:
        # Taken up again from the top, so that no depth of calls hides what lies below.
        if with_input and (closure, key) not in m.registered:
            m.registered.add((closure, key))
            again = partial(invoke, m, closure, this, args, keywords, site)
            m.entries.append(Entry(site.unit.path, partial(_resume, m, m.facts, again)))
        return UNKNOWN

    m.contexts[function] += 1
    before, began, oldest_write = m.facts, m.tick(), m.oldest_write
    m.oldest_write = began
    result = _enter(m, closure, this, args, keywords, site)
    repeatable = m.oldest_write >= began and not captures_input(result, began, signature.taints)
    m.oldest_write = min(m.oldest_write, oldest_write)
    facts = gained(m.facts, before)
    closure.summaries[key] = Summary(signature.taints, detached(m, result, began), facts, m.alive, began, repeatable)
    return result


def _may_enter(m: Machine, closure: Closure, signature: Signature) -> bool:
    function = closure.function
    # A wrapper or a registry is always entered for a function that it has not been given before.
    given = {(function, each if m.depth < _SET_UP_DEPTH else each.function) for each in signature.closures[:4]}
    is_new = not closure.summaries or not given <= m.given
    m.given |= given
    if signature.has_input:
        m.repeats[function] += 1
        return is_new or m.repeats[function] <= _CONTEXTS_WITH_INPUT
    return is_new or m.contexts[function] < _CONTEXTS_WITHOUT


def _outline(value: Value) -> Value:
    whole = flat(value)
    return whole._replace(
        taints=tuple(taint for taint in whole.taints if is_input(taint.origin)),
        loose=ALL * any(taint.safe != ALL for taint in whole.taints) | whole.loose,
    )


def _resume(m: Machine, facts: Facts, work: partial[Value]) -> None:
    m.learn(facts)
    work()


def _enter(
    m: Machine, closure: Closure, this: Value | None, args: Sequence[Value], keywords: Mapping[str, Value], site: Site
) -> Value:
    function, owner = closure.function, closure.owner or closure.scope.owner
    name = f"{closure.owner.definition.name}.{function.name}" if closure.owner else function.name or closure.scope.name
    scope = Scope(closure.scope.unit, closure.scope, name=name, owner=owner)
    if this and function.kind != "arrow":
        scope.variables["this"] = this
    caller, before, began = m.frame, m.facts, m.tick()
    called = Trail(began, site, name, caller.call) if function.name and site.at is not function.at else caller.call
    frame = m.frame = Frame(scope, called)
    m.entered.add(function)
    m.active[function] += 1
    m.depth += 1
    _bind_parameters(m, closure, args, keywords)
    m.run(function.body)
    if m.alive:
        frame.returns.append((NONE, Exit({}, m.facts)))
    m.depth -= 1
    m.active[function] -= 1
    m.frame = caller
    if not frame.returns:
        m.facts, m.alive = before, frame.abstract
        return UNKNOWN

    # An early return for a check that the operator has turned off does not undo the check.
    usual = any_of(end.facts for _, end in frame.returns if not end.by_setting)
    offered = deliberate(usual or NO_FACTS)
    for _, end in frame.returns if usual is None else ():
        offered = both(offered, deliberate(end.facts))
    ends = [both(end.facts, offered) for _, end in frame.returns]
    m.facts, m.alive = any_of(ends) or NO_FACTS, True
    counted = [
        (value, end.by_setting, gained(facts, m.facts)) for (value, end), facts in zip(frame.returns, ends, strict=True)
    ]
    result = join([marked(value, facts, began) for value, _, facts in counted])
    if usual is not None and any(by_setting for _, by_setting, _ in counted):
        checked = join([implying(value, facts) for value, by_setting, facts in counted if not by_setting])
        if checked.if_true and result.if_true is not None:
            result = result._replace(if_true=both(result.if_true, deliberate(checked.if_true)))
    return result


def _bind_parameters(m: Machine, closure: Closure, args: Sequence[Value], keywords: Mapping[str, Value]) -> None:
    frame, parameters = m.frame, closure.function.parameters
    variables, is_python = frame.scope.variables, frame.scope.unit.is_python
    positional, unused = list(args), dict(keywords)
    remaining = unused.pop(REMAINING, None)
    if not is_python and "apply" in closure.function.mentions:
        variables["arguments"] = m.listing(*args)
    for parameter in parameters:
        if parameter.gathers == "*":
            value, positional = m.listing(*positional), []
        elif parameter.gathers:
            thing = m.thing(unused)
            thing.spread = remaining
            value = refer(thing)
        elif positional or parameter.name in unused:
            value = positional.pop(0) if positional else unused.pop(parameter.name)
            if parameter.default and not is_python and value.if_false is not None and value.literal is None:
                value = join([value, m.evaluate(parameter.default)])
        else:
            options = [fields.read(m, remaining, parameter.name)] if remaining else []
            value = join([*options, *([m.evaluate(parameter.default)] if parameter.default else [])])
        if parameter.annotation and not value.refs and (value.loose or value.taints):
            value = typed(m, value, m.evaluate_in(closure.scope, parameter.annotation))
        if parameter.pattern:
            m.bind(parameter.pattern, value)
        else:
            variables[parameter.name] = value
    frame.switches = frozenset(name for name, value in variables.items() if isinstance(value.literal, bool))


def typed(m: Machine, value: Value, annotation: Value) -> Value:
    """`value`, of which nothing was known, as an instance of the class that its annotation names."""
    if not has_input(value) and (classes := annotation.of(Class)):
        return value._replace(refs=m.instance_of(classes[0]).refs) if classes[0].instance else value
    named = [name for name in library_names(annotation) if "." in name and not name.startswith("typing")]
    if named and (not has_input(value) or named[0] == "pathlib.Path"):
        return value._replace(refs=(Library(f"{named[0]}()"),))
    return value


def construct(m: Machine, cls: Class, args: Sequence[Value], keywords: Mapping[str, Value], site: Site) -> Value:
    thing = m.thing()
    thing.cls = cls
    this = refer(thing)
    cls.instance = cls.instance or thing
    spend(sum(1 + len(each.definition.fields) for each in cls.lineage))
    is_python = cls.scope.unit.is_python
    for each in [] if is_python else reversed(cls.lineage):
        _initialise_fields(m, each, thing)
    name = "__init__" if is_python else "constructor"
    if initialiser := next((each.members[name] for each in cls.lineage if name in each.members), None):
        for closure in initialiser.of(Closure):
            invoke(m, closure, this, args, keywords, site)
    elif is_python:
        declared = [field.name for each in reversed(cls.lineage) for field in each.definition.fields]
        thing.fields.update(zip(declared, args, strict=False), **keywords)
        thing.spread = thing.fields.pop(REMAINING, None)
        for field in declared if thing.spread else ():
            thing.fields.setdefault(field, fields.read(m, thing.spread or NONE, field))
        if shapes.is_model(cls):
            shapes.enforce(m, refer(cls), this, site)
        elif shapes.is_enumeration(cls):
            shapes.enforce(m, refer(cls), flat(*args), site)
            return Value()
        m.call(fields.method(m, this, "__post_init__"), (), {}, site)
    m.alive = True
    return this


def _initialise_fields(m: Machine, cls: Class, thing: Thing) -> None:
    if m.depth >= _MAX_DEPTH:
        return
    m.depth += _MAX_DEPTH // 8
    scope = Scope(cls.scope.unit, cls.scope, {"this": refer(thing)}, cls.definition.name, cls)
    for field in cls.definition.fields:
        if field.default:
            thing.fields[field.name] = m.evaluate_in(scope, field.default)
    m.depth -= _MAX_DEPTH // 8


def with_unknown_arguments(m: Machine, closure: Closure) -> None:
    """Enter a function that nothing was seen to call."""
    function = closure.function
    this = m.instance_of(closure.owner) if closure.owner and function.kind != "static" else None
    if closure.owner and function.kind == "class":
        this = refer(closure.owner)
    parameters = function.parameters[1:] if this and closure.scope.unit.is_python else function.parameters
    site = Site(closure.scope.unit, function.at)
    if closure.scope.unit.is_python:
        keywords = {each.name: m.parameter() for each in parameters if not each.gathers}
        gathered = any(each.gathers == "*" for each in parameters)
        args = [m.parameter() for _ in parameters] if gathered else []
        m.call(refer(Bound(closure, this)), args, {} if gathered else keywords | {REMAINING: UNKNOWN}, site)
    else:
        m.call(refer(Bound(closure, this)), [m.parameter() for _ in parameters], {}, site)


def define_class(m: Machine, node: tree.ClassDef) -> Class:
    bases = join([m.evaluate(base.owner if isinstance(base, tree.Index) else base) for base in node.bases])
    outer = m.frame.scope
    cls = Class(node, outer, {}, [], library_names(bases))
    # A base that several share comes after them all, as in Python's own order.
    inherited = [each for base in bases.of(Class) for each in base.lineage]
    spend(len(inherited))
    cls.lineage = [cls, *reversed(dict.fromkeys(reversed(inherited)))][:64]
    cls.library_bases += [name for base in bases.of(Class) for name in base.library_bases][:8]
    frame, m.frame = m.frame, Frame(Scope(outer.unit, outer, cls.members, node.name), m.frame.call)
    m.run(node.body)
    m.frame, m.alive = frame, True
    for name, member in cls.members.items():
        for closure in member.of(Closure):
            if closure.scope.variables is cls.members:
                # A method does not see its class's names as variables.
                closure.scope, closure.owner = outer, cls
                m.methods.setdefault(name, {})[closure.function] = closure
    return cls
