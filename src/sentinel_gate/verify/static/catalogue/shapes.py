"""Schemas that are enforced on input: Zod, pydantic, and the type annotations of tools and routes."""

from collections.abc import Iterable
from dataclasses import replace

from sentinel_gate.verify.static.catalogue import guards
from sentinel_gate.verify.static.flow import fields, hazards
from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import Facts, Origin, both, gained, known
from sentinel_gate.verify.static.flow.machine import Invocation, Machine, elements
from sentinel_gate.verify.static.flow.values import (
    NONE,
    UNKNOWN,
    Bound,
    Class,
    Closure,
    Form,
    Library,
    Shape,
    Site,
    Thing,
    Value,
    flat,
    join,
    refer,
)
from sentinel_gate.verify.static.syntax import tree

_CLOSED_TYPES = {"int", "float", "bool", "UUID", "UUID4", "date", "datetime", "time", "Decimal", "conint", "confloat"}
_CLOSED_TYPES |= {"PositiveInt", "NonNegativeInt", "PositiveFloat", "StrictInt", "StrictBool", "StrictFloat"}
_GENERICS = {"Optional", "Union", "list", "List", "set", "Set", "tuple", "Tuple", "Sequence", "Iterable"}
_CONSTRAINED = {"Field", "Query", "Path", "Body", "Form", "Header", "constr", "StringConstraints"}
_ZOD_CLOSED = {
    "number",
    "int",
    "boolean",
    "bigint",
    "date",
    "enum",
    "nativeEnum",
    "literal",
    "uuid",
    "datetime",
    "null",
}
_ZOD_CLOSED |= {"cuid", "ulid", "guid", "undefined"}
_PARSERS = {"parse", "parseAsync", "safeParse", "safeParseAsync"}
_MODEL_PARSERS = {"model_validate", "model_validate_json", "parse_obj", "parse_raw"}
_MAX_DEPTH = 4


def is_model(cls: Class) -> bool:
    return any(base.endswith(("BaseModel", "SQLModel")) for base in cls.library_bases)


def is_enumeration(cls: Class) -> bool:
    return any(base.startswith("enum.") for base in cls.library_bases)


def generic(owner: Value, key: Value) -> Value | None:
    """`Literal[...]`, `Optional[...]` and the like."""
    name = next((ref.name.rpartition(".")[2] for ref in owner.refs if type(ref) is Library), "")
    if name not in _GENERICS and name not in ("Literal", "Annotated"):
        return None
    arguments = next((thing.items for thing in key.of(Thing) if thing.items), [key])
    if name == "Literal":
        return refer(Shape(hazards.ALL))
    return refer(Shape(parts=tuple(arguments))) if name == "Annotated" else join(arguments)


def model(m: Machine, call: Invocation) -> Value | None:
    receiver, first = call.receiver or NONE, call.arg(0)
    if call.method in _PARSERS and (receiver.of(Shape) or (call.receiver_name.endswith("chema") and first.taints)):
        return _parsed(m, call, receiver)
    if call.method in _MODEL_PARSERS and first.taints + first.refs:
        return m.call(receiver, (), {"**": first}, call.site) if receiver.of(Class) else first
    if shapes := receiver.of(Shape):
        return refer(*(_refined(shape, call) for shape in shapes))
    if call.name.startswith("zod."):
        return refer(_refined(Shape(), call))
    if call.name.startswith(("pydantic", "fastapi")):
        if call.method in ("Depends", "Security"):
            return refer(Shape(checks=(("provide", first),)))
        if call.method in ("AfterValidator", "BeforeValidator"):
            return refer(Shape(checks=(("transform", first),)))
        if call.method in _CONSTRAINED:
            pattern = call.keywords.get("pattern") or call.keywords.get("regex") or NONE
            default = call.keywords.get("default", first)
            return default._replace(refs=(Shape(_matching(pattern)),))
    if call.method == "addIssue" and m.frame.undo:
        m.alive = False
        return NONE
    return None


def providers(shape: Value) -> list[Value]:
    """The functions that FastAPI calls to make this parameter."""
    spend(4)
    return [
        provider
        for each in shape.of(Shape)
        for provider in (
            *(f for kind, f in each.checks if kind == "provide"),
            *(p for part in each.parts for p in providers(part)),
        )
    ]


def enforce(m: Machine, shape: Value, value: Value, site: Site) -> None:
    """`value` has passed `shape`."""
    m.learn({origin: safe for origin, safe in _guarantees(m, shape, value, site, 0).items() if safe})


def _parsed(m: Machine, call: Invocation, schema: Value) -> Value:
    value = call.arg(0)
    enforce(m, schema, value, call.site)
    if not call.method.startswith("safe"):
        return value
    return refer(m.thing({"success": UNKNOWN, "data": value, "error": UNKNOWN}))


def _refined(shape: Shape, call: Invocation) -> Shape:
    first = call.arg(0)
    match call.method:
        case "object" | "strictObject" | "looseObject" | "extend" | "merge" | "and":
            return replace(shape, parts=(*shape.parts[-8:], first))
        case "array" | "optional" | "nullable" if call.args:
            return Shape(parts=(first,))
        case "union" | "discriminatedUnion":
            return Shape(parts=(elements(call.args[-1] if call.args else NONE),))
        case "preprocess" | "pipe" if call.args:
            return replace(shape, parts=(*shape.parts[-8:], call.args[-1]))
        case "or":
            return Shape(parts=(join([refer(shape), first]),))
        case "regex":
            return replace(shape, safe=shape.safe | _matching(first))
        case "refine" | "superRefine" | "transform":
            return replace(shape, checks=(*shape.checks[-8:], (call.method, first)))
    return replace(shape, safe=hazards.ALL) if call.method in _ZOD_CLOSED else shape


def _matching(pattern: Value) -> int:
    return min((hazards.matching(each.source) for each in guards.patterns(pattern)), default=0)


def _guarantees(m: Machine, shape: Value, value: Value, site: Site, depth: int) -> Facts:
    """What `shape` guarantees of each origin in `value` that it speaks of; 0 where it speaks and promises nothing."""
    if depth > _MAX_DEPTH * 2 or not flat(value).taints:
        return {}
    weakest: dict[Origin, int] = {}
    for ref in shape.refs:
        for origin, safe in _of_one(m, ref, value, site, depth + 1).items():
            weakest[origin] = weakest.get(origin, safe) & safe
    return weakest


def _of_one(m: Machine, ref: object, value: Value, site: Site, depth: int) -> Facts:
    spend(15)
    own = (elements(value) if any(thing.items for thing in value.of(Thing)) else value).taints
    origins = [taint.origin for taint in own if taint.form in (Form.WHOLE, Form.TEXT)]
    if isinstance(ref, Library):
        return dict.fromkeys(origins, hazards.ALL if ref.name.rstrip("()").rpartition(".")[2] in _CLOSED_TYPES else 0)
    if isinstance(ref, Class) and is_enumeration(ref):
        return dict.fromkeys(origins, hazards.ALL)
    if isinstance(ref, Class):
        return _of_fields(m, _model_fields(m, ref), value, site, depth)
    if isinstance(ref, Thing):
        return _of_fields(m, ref.fields.items(), value, site, depth)
    if not isinstance(ref, Shape):
        return {}
    facts: Facts = dict.fromkeys(origins, ref.safe)
    for part in ref.parts:
        facts = both(facts, _guarantees(m, part, value, site, depth))
    for kind, check in ref.checks:
        facts = both(facts, _after_check(m, kind, check, value, site))
    return facts


def _of_fields(m: Machine, declared: Iterable[tuple[str, Value]], value: Value, site: Site, depth: int) -> Facts:
    facts: Facts = {}
    for name, shape in declared:
        spend(1)
        if shape.refs:
            facts = both(facts, _guarantees(m, shape, fields.read(m, value, name), site, depth))
    return facts


def _after_check(m: Machine, kind: str, check: Value, value: Value, site: Site) -> Facts:
    before = m.facts
    result = m.call(check, [value, UNKNOWN], {}, site) if kind != "provide" else NONE
    facts, m.facts = gained(m.facts, before), before
    if kind == "refine":
        return both(facts, result.if_true or {})
    cleaned = min((taint.safe | known(facts, taint.origin) for taint in result.taints), default=0)
    return both(facts, {taint.origin: cleaned for taint in value.taints}) if kind == "transform" else facts


def _model_fields(m: Machine, cls: Class) -> list[tuple[str, Value]]:
    declared = []
    for each in cls.lineage:
        spend(len(each.members))
        for field in each.definition.fields:
            annotation = m.evaluate_in(each.scope, field.annotation or tree.NOTHING)
            declared += [(field.name, annotation), (field.name, refer(*each.members.get(field.name, NONE).of(Shape)))]
        for closure in (closure for member in each.members.values() for closure in member.of(Closure)):
            for decorator in closure.function.decorators:
                if isinstance(decorator, tree.Call) and tree.last_name(decorator) in ("field_validator", "validator"):
                    check = refer(Shape(checks=(("transform", refer(Bound(closure, refer(each)))),)))
                    declared += [(str(arg.value), check) for arg in decorator.args if isinstance(arg, tree.Const)]
    return declared
