"""Reading and writing the fields of objects, classes, modules and inputs."""

from sentinel_gate.verify.static.catalogue import names
from sentinel_gate.verify.static.flow import branches, hazards
from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import ANY_ELEMENT, element, extended, is_input, uncut
from sentinel_gate.verify.static.flow.machine import Machine, elements
from sentinel_gate.verify.static.flow.modules import Module
from sentinel_gate.verify.static.flow.values import (
    FIXED,
    HOLE,
    NONE,
    UNKNOWN,
    Bound,
    Class,
    Closure,
    Form,
    Library,
    Shape,
    Site,
    Taint,
    Thing,
    Value,
    constant,
    cut,
    derived,
    flat,
    harmless,
    has_input,
    implying,
    join,
    library,
    one_of,
    refer,
    settled,
)

_MAX_SPREADS = 6
_MAX_ITEMS = 512
_PATH = Library(names.PATH)
_PRIVATE_ADDRESS_TESTS = {"is_private", "is_global", "is_link_local"}


def read(m: Machine, owner: Value, name: str, hops: int = 0) -> Value:
    if name in ("length", "size") and not any(name in thing.fields for thing in owner.of(Thing)):
        return size_of(owner)
    if name in names.PATH_PARTS and _PATH in owner.refs:
        return _from_path(owner, name)
    found = [value for ref in owner.refs if (value := _from_ref(m, ref, name, hops))]
    if owner.taints:
        found.append(_from_input(m, owner, name))
    elif not found:
        return UNKNOWN if owner.loose or owner.refs else FIXED
    return join(found)


def method(m: Machine, owner: Value, name: str) -> Value:
    """The functions that `owner.name(...)` may call."""
    found = [value for ref in owner.refs if (value := _from_ref(m, ref, name, 0))]
    return Value(refs=join(found).refs) if len(found) != 1 else found[0]


def size_of(collection: Value) -> Value:
    return harmless(flat(collection))._replace(if_false=branches.if_false(collection) or {})


def index(m: Machine, owner: Value, key: Value) -> Value:
    if (name := key.text) is not None:
        return read(m, owner, name)
    if not isinstance(position := key.literal, int):
        chosen = key.texts and not key.loose and not key.taints and HOLE not in "".join(key.texts)
        return (
            join([read(m, owner, name) for name in key.texts]) if chosen else one_of(any_member(m, owner), ANY_ELEMENT)
        )
    found = [
        thing.items[position] if thing.items and 0 <= position < len(thing.items) else elements(refer(thing))
        for thing in owner.of(Thing)
    ]
    pieces = tuple(taint for taint in owner.taints if taint.form is Form.PIECES)
    if pieces:
        found.append(cut(Value(pieces), str(position), Form.FIRST_WORD if position == 0 else Form.TEXT))
    if owner.taints or not found:
        rest = Value(tuple(taint for taint in owner.taints if taint.form is not Form.PIECES), owner.loose)
        found.append(one_of(rest, element(position)))
    return join(found)


def keys_of(mapping: Value) -> Value:
    things = mapping.of(Thing)
    spend(sum(len(thing.fields) for thing in things))
    keys = [constant(name) for thing in things for name in thing.fields]
    open_ended = join([mapping, *(thing.spread for thing in things if thing.spread)])
    taints = tuple(taint._replace(origin=extended(taint.origin, "[keys]")) for taint in open_ended.taints)
    loose = UNKNOWN.loose if any(thing.other for thing in things) else open_ended.loose
    return join([*keys, Value(taints, loose)])


def any_member(m: Machine, owner: Value) -> Value:
    """`owner[name]` or `getattr(owner, name)`, for a name that is not known."""
    found = [elements(owner)]
    for thing in owner.of(Thing):
        names_ = [name for cls in (thing.cls.lineage if thing.cls else ()) for name in cls.members]
        found += [method(m, refer(thing), name) for name in names_ if name != "constructor" and name[:2] != "__"]
    for module in owner.of(Module):
        found += filter(None, (m.member(module, name) for name in module.names()))
    return join(found)


def _from_ref(m: Machine, ref: object, name: str, hops: int) -> Value | None:
    spend(2)
    if isinstance(ref, Library):
        dotted = names.attribute(ref.name, name)
        return names.special_value(m, dotted) or library(dotted)
    if isinstance(ref, Thing):
        return _from_thing(m, ref, name, hops)
    if isinstance(ref, Module):
        return m.member(ref, name)
    if isinstance(ref, Shape) and name == "shape":
        return refer(ref)
    # Compiled code reads `.default` from whatever it has imported.
    itself = refer(ref) if name == "default" else None
    return _from_class(m, ref, name, None) or itself if isinstance(ref, Class) else itself


def _from_thing(m: Machine, thing: Thing, name: str, hops: int) -> Value | None:
    if thing.serial < m.root_began:
        thing.consulted = min(thing.consulted or m.root_began, m.root_began)
    if found := thing.fields.get(name):
        takes_this = found.refs and not thing.cls and not m.frame.scope.unit.is_python
        return _bound(m, found, refer(thing), None) if takes_this else found
    if thing.cls and (found := _from_class(m, thing.cls, name, refer(thing))):
        return found
    elsewhere = [thing.other] if thing.other else []
    if thing.spread and hops < _MAX_SPREADS:
        elsewhere.append(read(m, thing.spread, name, hops + 1))
    if elsewhere:
        return join(elsewhere)
    if thing.cls:
        return join([library(f"{base}().{name}") for base in thing.cls.library_bases] or [UNKNOWN])
    return refer(thing) if name == "default" and "__esModule" not in thing.fields else implying(NONE, thing.facts)


def _from_class(m: Machine, cls: Class, name: str, instance: Value | None) -> Value | None:
    found = next((each.members[name] for each in cls.lineage if name in each.members), None)
    return _bound(m, found, instance, cls) if found and found.refs else found


def _bound(m: Machine, member: Value, instance: Value | None, cls: Class | None) -> Value:
    values = []
    for ref in member.of(Closure):
        kind, is_python = ref.function.kind, ref.scope.unit.is_python
        this = refer(cls) if cls and (kind == "class" or not (instance or is_python)) else instance
        if kind in ("static", "arrow") or not this:
            values.append(refer(ref))
        elif kind == "getter":
            values.append(m.call(refer(Bound(ref, this)), (), {}, Site(ref.scope.unit, ref.function.at)))
        else:
            values.append(refer(Bound(ref, this)))
    if not values:
        return member
    rest = member._replace(refs=tuple(ref for ref in member.refs if not isinstance(ref, Closure)))
    return join([*values, rest] if rest.refs or rest.taints else values)


def _from_input(m: Machine, owner: Value, name: str) -> Value:
    if name in _PRIVATE_ADDRESS_TESTS:
        m.learn({uncut(taint.origin): hazards.SCREENED for taint in owner.taints})
        return harmless(owner)
    spend(3 * len(owner.taints))
    taints: list[Taint] = []
    loose = owner.loose
    for taint in owner.taints:
        origin, safe, form, trail = taint
        if form is Form.REQUEST and name in names.REQUEST_WRAPPERS:
            taints.append(taint)
        elif form is Form.REQUEST and name not in names.REQUEST_INPUTS:
            loose = hazards.ALL
        elif form is Form.REQUEST:
            taints.append(Taint(extended(origin, name), safe | names.REQUEST_INPUTS[name], Form.WHOLE, trail))
        elif form is Form.WHOLE:
            if trail and is_input(origin):
                m.seen.fields.setdefault(name, trail.site)
            taints.append(Taint(extended(origin, name), safe, form, trail))
        elif form is Form.URL and name in names.URL_PARTS:
            taints += cut(Value((taint,)), name, *names.URL_PARTS[name]).taints
        else:
            taints += [taint] if name == "href" else cut(Value((taint,)), name).taints
    return Value(tuple(taints), loose)


def _from_path(owner: Value, name: str) -> Value:
    if name in ("parent", "parents"):
        return owner
    if name == "parts":
        return derived(owner._replace(refs=()), Form.PIECES)
    return cut(Value(owner.taints, owner.loose), name, safe=hazards.PATH)


def write(m: Machine, owner: Value, name: str | None, value: Value) -> None:
    """Store under `name`, or under a key that is not known."""
    value = settled(value, m.facts)
    for ref in owner.refs:
        if isinstance(ref, Thing):
            old = ref.other if name is None else ref.fields.get(name)
            certain = name is not None and len(owner.refs) == 1 and ref.branch == m.branch
            new = value if certain or old is None else join([old, value])
            if name is None:
                ref.other = new
            else:
                ref.fields[name] = new
            _changed(m, ref, value)
        elif isinstance(ref, Class | Module) and name is not None:
            members = ref.members if isinstance(ref, Class) else ref.scope.variables
            members[name] = join([members.get(name, value), value])


def append(m: Machine, owner: Value, values: list[Value], first: bool = False) -> None:
    values = [settled(value, m.facts) for value in values]
    for thing in owner.of(Thing):
        items = [*values, *(thing.items or ())] if first else [*(thing.items or ()), *values]
        spend(len(items) // 8)
        thing.items = items if len(items) <= _MAX_ITEMS else [*items[:8], join(items[8:])]
        m.appended.append(thing)
        _changed(m, thing, join(values))


def new_list(m: Machine, items: list[Value]) -> Value:
    """A list made of other lists, which could otherwise double in length with every line."""
    made = m.listing()
    append(m, made, items)
    return made


def spread_into(m: Machine, target: Thing, value: Value) -> None:
    things = [thing for thing in value.of(Thing) if thing is not target]
    for thing in things:
        spend(len(thing.fields))
        for name, field in thing.fields.items():
            old = target.fields.get(name)
            target.fields[name] = join([old, field]) if old and len(things) > 1 else field
    others = [thing.other for thing in things if thing.other]
    rest = [thing.spread for thing in things if thing.spread]
    if value.taints or value.loose or value.of(Module):
        rest.append(Value(value.taints, value.loose, refs=tuple(value.of(Module))))
    if others:
        target.other = join([*others, *filter(None, [target.other])])
    if rest:
        target.spread = join([*rest, *filter(None, [target.spread])])
    if whole := tuple(taint for taint in value.taints if taint.form is Form.WHOLE):
        # Input that is spread over defaults can replace any of them.
        for name, field in target.fields.items():
            given = tuple(taint._replace(origin=extended(taint.origin, name)) for taint in whole)
            target.fields[name] = join([field, Value(given)])
    _changed(m, target, value)


def _changed(m: Machine, thing: Thing, value: Value) -> None:
    if thing.serial >= m.root_began:
        m.oldest_write = min(m.oldest_write, thing.serial)
    elif has_input(flat(value)):
        m.stored_input |= 0 < thing.consulted < m.root_began or thing.items is not None
        thing.changes = min(thing.changes + 1, 4)
