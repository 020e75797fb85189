"""Evaluates the common tree."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from sentinel_gate.verify.static.catalogue import compiled, entries, guards, names, outside, prompts, settings, shapes
from sentinel_gate.verify.static.flow import branches, calls, fields, operators
from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import is_input
from sentinel_gate.verify.static.flow.loader import Loader
from sentinel_gate.verify.static.flow.machine import Invocation, elements, library_names
from sentinel_gate.verify.static.flow.modules import Pending
from sentinel_gate.verify.static.flow.text import concatenate
from sentinel_gate.verify.static.flow.values import (
    FIXED,
    NONE,
    UNKNOWN,
    Bound,
    Class,
    Closure,
    Pattern,
    Scope,
    Site,
    Thing,
    Value,
    constant,
    flat,
    followed,
    has_input,
    join,
    refer,
    settled,
)
from sentinel_gate.verify.static.syntax import tree

_MAX_TARGETS = 6
_STEPS_FOR_A_NODE = 10


class Interpreter(Loader):
    def evaluate(self, node: tree.Node) -> Value:
        value = _EVALUATORS[type(node)](self, node) or NONE
        # Whoever asked for the value may go over its parts a few times.
        spend(_STEPS_FOR_A_NODE + 2 * value.weight())
        return value

    def run(self, block: tree.Block) -> None:
        for node in block:
            if not self.alive:
                return
            self.evaluate(node)

    def call(self, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value], site: Site) -> Value:
        spend(len(callee.refs) + len(args) + len(keywords))
        targets = [ref for ref in callee.refs if isinstance(ref, Closure | Bound | Class)]
        if len(targets) > _MAX_TARGETS and not has_input(flat(*args, *keywords.values())):
            # Each is entered in its own right later; without input, nothing is lost by not entering it here.
            return UNKNOWN
        work = [partial(self._call_one, target, args, keywords, site) for target in targets]
        if libraries := library_names(callee):
            method = libraries[0].rpartition(".")[2]
            work.append(partial(outside.call, self, Invocation(libraries, method, None, "", args, keywords, site)))
        if not work:
            return UNKNOWN
        result = work[0]() if len(work) == 1 else branches.choose(self, [(None, each) for each in work])
        self.alive = True
        return result

    def instance_of(self, cls: Class) -> Value:
        if not cls.instance:
            site = Site(cls.scope.unit, None)
            initialiser = join([each.members.get(name, NONE) for each in cls.lineage for name in _INITIALISERS])
            count = max((len(closure.function.parameters) for closure in initialiser.of(Closure)), default=0)
            return calls.construct(self, cls, [UNKNOWN] * count, {} if count else {calls.REMAINING: UNKNOWN}, site)
        return refer(cls.instance)

    def bind(self, target: tree.Node, value: Value, declares: bool = True) -> None:
        if isinstance(target, tree.Name):
            self._bind_name(target.id, value, declares)
        elif isinstance(target, tree.Attr):
            self._store(target.owner, target.name, value)
        elif isinstance(target, tree.Index):
            self._store(target.owner, self.evaluate(target.key).text, value)
        elif isinstance(target, tree.Unpack):
            for key, inner, default in target.entries:
                part = value if key is None else fields.index(self, value, constant(key))
                self.bind(inner, join([part, self.evaluate(default)]) if default else part, declares)

    def _call_one(self, target: Any, args: Sequence[Value], keywords: Mapping[str, Value], site: Site) -> Value:
        this = None
        while isinstance(target, Bound):
            args, keywords = [*target.args, *args], {**dict(target.keywords), **keywords}
            spend(2 + len(args) + len(keywords))
            this, target = target.this or this, target.target
        is_in_a_page = isinstance(target, Closure | Class) and target.scope.unit.is_page_script
        if is_in_a_page and self.frame.scope.unit.is_page_script and not has_input(flat(*args, *keywords.values())):
            # It is entered in its own right later. Following every call of a framework such as React has no end.
            return UNKNOWN
        if isinstance(target, Closure):
            return calls.invoke(self, target, this, args, keywords, site)
        if isinstance(target, Class):
            return calls.construct(self, target, args, keywords, site)
        return self.call(refer(target), args, keywords, site)

    def _holder(self, name: str) -> Scope | None:
        scope: Scope | None = self.frame.scope
        while scope and name not in scope.variables:
            scope = scope.parent
        return scope

    def _bind_name(self, name: str, value: Value, declares: bool) -> None:
        holder = None if declares else self._holder(name)
        if holder and holder is not self.frame.scope:
            holder.variables[name] = join([holder.variables[name], settled(value, self.facts)])
            self.stored_input |= not holder.parent and has_input(value)
        else:
            self.set_variable(name, value)

    def _store(self, owner_node: tree.Node, name: str | None, value: Value) -> None:
        owner = self.evaluate(owner_node)
        if owner.taints and not owner.refs and name and isinstance(owner_node, tree.Name):
            # A field of an input is replaced: from here the variable is an object over that input.
            overlay = self.thing()
            overlay.spread = owner
            self._bind_name(owner_node.id, owner := refer(overlay), declares=False)
        fields.write(self, owner, name, value)

    def _name(self, node: tree.Name) -> Value:
        holder = self._holder(node.id)
        if holder is None:
            return self._free_name(node.id)
        value = holder.variables[node.id]
        if value.refs and type(pending := value.refs[0]) is Pending:
            return self.member(pending.module, pending.name) or UNKNOWN
        if not holder.parent and holder is not self.frame.scope and node.id in holder.unit.reassigned:
            return value._replace(loose=UNKNOWN.loose, literal=None, if_true={}, if_false={})
        return value

    def _free_name(self, name: str) -> Value:
        scope = self.frame.scope
        while scope.parent:
            scope = scope.parent
        starred = self.from_stars(scope, name) if scope.unit.is_python and scope.stars else None
        return starred or names.global_value(self, name)

    def _assign(self, node: tree.Assign) -> Value:
        value = self.evaluate(node.value)
        if node.at is not None:
            name = tree.last_name(node.target)
            if value.taints and not isinstance(node.value, tree.Name | tree.Attr | tree.Index):
                value = self._traced(value, name, self.site(node.at))
            settings.assignment(self, node, value)
            if name == "event_hooks":
                guards.request_hooks(self, value)
        self.bind(node.target, value, node.declares)
        return value

    def _traced(self, value: Value, name: str, site: Site) -> Value:
        if not name:
            return value
        clock = self.tick()
        taints = tuple(
            taint._replace(trail=followed(taint.trail, clock, site, name)) if is_input(taint.origin) else taint
            for taint in value.taints
        )
        return value._replace(taints=taints)

    def _call(self, node: tree.Call) -> Value:
        callee_node = node.callee
        if helper := compiled.helper(self, node):
            return helper
        receiver = None
        if isinstance(callee_node, tree.Attr):
            receiver, callee = self._method(callee_node)
        elif isinstance(callee_node, tree.Name) and callee_node.id == "super":
            callee = self._inherited("constructor")
        else:
            callee = self.evaluate(callee_node)
        args, keywords = self._arguments(node)
        site, name = self.site(node.at), tree.last_name(callee_node)
        if not self.alive:
            return UNKNOWN
        if self.frame.scope.unit.is_python and callee.of(Thing):
            callee = fields.method(self, callee, "__call__")
        if any(isinstance(ref, Closure | Bound | Class) for ref in callee.refs):
            guards.screening_call(self, name, args)
            if receiver and entries.is_bundled_server(receiver, name):
                return outside.call(self, Invocation((), name, receiver, "", args, keywords, site))
            if len(callee.refs) > 1 or not self.frame.undo:
                return self.call(callee, args, keywords, site)
            # In a branch, a helper that always raises ends the branch as `raise` would.
            return self._call_one(callee.refs[0], args, keywords, site)
        receiver_name = tree.last_name(callee_node.owner) if isinstance(callee_node, tree.Attr) else ""
        libraries = library_names(callee)
        method = libraries[0].rpartition(".")[2] if libraries else name
        return outside.call(self, Invocation(libraries, method, receiver, receiver_name, args, keywords, site))

    def _method(self, node: tree.Attr) -> tuple[Value, Value]:
        owner = node.owner.callee if isinstance(node.owner, tree.Call) else node.owner
        if isinstance(owner, tree.Name) and owner.id == "super":
            return UNKNOWN, self._inherited(node.name)
        receiver = self.evaluate(node.owner)
        return receiver, fields.method(self, receiver, node.name)

    def _inherited(self, name: str) -> Value:
        owner = self.frame.scope.owner
        this = self._name(tree.Name("self" if self.frame.scope.unit.is_python else "this"))
        bases = owner.lineage[1:] if owner else []
        member = next((base.members[name] for base in bases if name in base.members), NONE)
        return refer(*(Bound(closure, this) for closure in member.of(Closure)))

    def _arguments(self, node: tree.Call) -> tuple[list[Value], dict[str, Value]]:
        args, keywords = self._each(node.args, copies=3), {}
        for name, given in node.keywords:
            value = self.evaluate(given)
            if name:
                keywords[name] = value
                continue
            gathered = self.thing()
            fields.spread_into(self, gathered, value)
            keywords.update(gathered.fields)
            if gathered.spread or gathered.other:
                gathered.fields = {}
                keywords[calls.REMAINING] = refer(gathered) if gathered.other else gathered.spread or NONE
        return args, keywords

    def _each(self, nodes: tree.Block, copies: int = 1) -> list[Value]:
        """The values of `nodes`. A spread of unknown length stands for `copies` of them."""
        values = []
        for node in nodes:
            if not isinstance(node, tree.Spread):
                values.append(self.evaluate(node))
                continue
            value = self.evaluate(node.value)
            lists = value.of(Thing)
            if len(lists) == 1 and lists[0].items is not None and not value.taints:
                values += lists[0].items[:64] + ([join(lists[0].items[64:])] if lists[0].items[64:] else [])
            else:
                values += [elements(value)] * copies
        return values

    def _items(self, node: tree.Items) -> Value:
        thing = self.thing(items=self._each(node.items))
        prompts.message(self, thing, node.at)
        return refer(thing)

    def _record(self, node: tree.Record) -> Value:
        thing = self.thing()
        for key, given in node.entries:
            name = None if key is None else self.evaluate(key).text
            value = self.evaluate(given)
            if key is None:
                fields.spread_into(self, thing, value)
            elif name is None:
                thing.other = join([thing.other or value, value])
            else:
                thing.fields[name] = value
        site = self.site(node.at)
        prompts.message(self, thing, node.at)
        settings.options(self, thing.fields, site)
        entries.definition(self, thing, site)
        return refer(thing)

    def _function(self, node: tree.Function) -> Value:
        closure = self.closures[node] = Closure(node, self.frame.scope)
        for parameter in node.parameters if self.frame.scope.unit.is_python else ():
            if isinstance(parameter.default, tree.Call):
                self.evaluate(parameter.default)
        for decorator in node.decorators:
            entries.decorate(self, decorator, closure)
        return refer(closure)

    def _class(self, node: tree.ClassDef) -> Value:
        cls = calls.define_class(self, node)
        entries.subclass(self, cls)
        return refer(cls)

    def _index(self, node: tree.Index) -> Value:
        owner, key = self.evaluate(node.owner), self.evaluate(node.key)
        if type(key.literal) is int and isinstance(node.key, tree.Name) and owner.taints and not owner.refs:
            key = FIXED  # A counter's first value stands for all that it takes.
        return shapes.generic(owner, key) or guards.looked_up(fields.index(self, owner, key), owner, key)

    def _choice(self, node: tree.Choice) -> Value:
        test = self.evaluate(node.test)
        then, otherwise = partial(self.evaluate, node.then), partial(self.evaluate, node.otherwise)
        return branches.choose(self, [(test.if_true, then), (branches.if_false(test), otherwise)])

    def _loop(self, node: tree.Loop) -> None:
        branches.run_loop(self, node, operators.iterated(self, self.evaluate(node.over)) if node.over else None)


_INITIALISERS = ("__init__", "constructor")
_EVALUATORS: dict[type, Callable[[Interpreter, Any], Value | None]] = {
    tree.Const: lambda m, node: constant(node.value),
    tree.Regex: lambda m, node: refer(Pattern(node.pattern, node.flags)),
    tree.Name: Interpreter._name,
    tree.Attr: lambda m, node: fields.read(m, m.evaluate(node.owner), node.name),
    tree.Index: Interpreter._index,
    tree.Spread: lambda m, node: elements(m.evaluate(node.value)),
    tree.Call: Interpreter._call,
    tree.Template: lambda m, node: concatenate([m.evaluate(part) for part in node.parts], m.facts),
    tree.Operation: operators.operate,
    tree.Logic: branches.logic,
    tree.Choice: Interpreter._choice,
    tree.Series: lambda m, node: [NONE, *map(m.evaluate, node.steps)][-1],
    tree.Items: Interpreter._items,
    tree.Record: Interpreter._record,
    tree.Comprehension: operators.comprehend,
    tree.Unpack: lambda m, node: UNKNOWN,
    tree.Assign: Interpreter._assign,
    tree.Import: Interpreter.imported,
    tree.Function: Interpreter._function,
    tree.ClassDef: Interpreter._class,
    tree.If: branches.run_if,
    tree.Loop: Interpreter._loop,
    tree.Try: branches.run_try,
    tree.Leave: branches.leave,
}
