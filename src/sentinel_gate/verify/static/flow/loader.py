"""Loads the project's modules, each once, and finds the names in them."""

import posixpath
from collections.abc import Mapping

from sentinel_gate.verify.static.catalogue import names
from sentinel_gate.verify.static.flow import fields
from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.facts import NO_FACTS
from sentinel_gate.verify.static.flow.machine import Frame, Machine, library_names
from sentinel_gate.verify.static.flow.modules import JAVASCRIPT, Module, Pending, Resolver
from sentinel_gate.verify.static.flow.values import NONE, UNKNOWN, Scope, Value, join, library, refer
from sentinel_gate.verify.static.syntax import tree

_MAX_IMPORT_DEPTH = 60


class Loader(Machine):
    def __init__(self, units: Mapping[str, tree.Unit], resolver: Resolver) -> None:
        super().__init__()
        self.units = units
        self.resolver = resolver
        self.modules: dict[str, Module] = {}
        self.imports: dict[str, set[str]] = {}
        """The files that each file imports."""
        self.put_off: list[Module] = []
        self._import_depth = 0
        self._searching: set[tuple[int, str]] = set()

    def module(self, path: str) -> Module:
        if path not in self.modules:
            # A folder with no `__init__.py`, or a file that could not be parsed, is a module with nothing in it.
            unit = self.units.get(path) or tree.Unit(path, not path.endswith(JAVASCRIPT), lambda at: (1, ""), 0)
            package = posixpath.dirname(path) if path.endswith("__init__.py") else None if path in self.units else path
            module = self.modules[path] = Module(Scope(unit, None, stars=[]), package)
            if not unit.is_python:
                exports = refer(self.thing())
                holder = refer(self.thing({"exports": exports}))
                module.scope.variables.update({"exports": exports, "module": holder, "<module>": holder})
            if self._import_depth < _MAX_IMPORT_DEPTH:
                self.execute(module)
            else:
                self.put_off.append(module)
        return self.modules[path]

    def execute(self, module: Module) -> None:
        outer = self.frame, self.facts, self.branch, self.depth
        self.frame, self.facts, self.branch, self.depth = Frame(module.scope), NO_FACTS, 0, 0
        for holder in module.common_exports():
            for thing in (holder, *holder.fields["exports"].refs):
                thing.branch = 0
        self._import_depth += 1
        try:
            for statement in module.scope.unit.body:
                self.alive = True
                self.run([statement])
        finally:
            self._import_depth -= 1
        module.loading, self.alive = False, True
        self.frame, self.facts, self.branch, self.depth = outer

    def load(self, module: str, member: str = "") -> Value:
        found = self._find(module)
        if found is None:
            if names.is_tool_framework(f"{module}.{member}"):
                self.seen.frameworks.setdefault(self.frame.scope.unit.path, module[:100])
            return UNKNOWN if module.startswith(".") else library(names.module(module))
        if found.scope.unit.is_python or found.scope.unit.exports:
            return refer(found)
        return self._common_value(found)

    def imported(self, node: tree.Import) -> Value:
        if node.member is None:
            return self.load(node.module)
        found = self._find(node.module)
        if node.member == "*":
            scope = self.frame.scope
            scope.stars = [*scope.stars, found or self.load(node.module)]
            return UNKNOWN
        if found is None:
            dotted = [names.attribute(name, node.member) for name in library_names(self.load(node.module, node.member))]
            return (names.special_value(self, dotted[0]) or library(dotted[0])) if dotted else UNKNOWN
        return self.member(found, node.member) or (refer(Pending(found, node.member)) if found.loading else UNKNOWN)

    def member(self, module: Module, name: str) -> Value | None:
        spend(3)
        if (search := (id(module), name)) in self._searching:
            return None
        self._searching.add(search)
        try:
            value = self._own_member(module, name) or self.from_stars(module.scope, name)
            if value and value.refs and isinstance(pending := value.refs[0], Pending):
                return self.member(pending.module, pending.name)
            return value
        finally:
            self._searching.discard(search)

    def from_stars(self, scope: Scope, name: str) -> Value | None:
        spend(len(scope.stars))
        for star in scope.stars:
            if isinstance(star, Module):
                if found := self.member(star, name):
                    return found
            elif known := [dotted for each in library_names(star) if names.is_notable(dotted := f"{each}.{name}")]:
                return library(known[0])
        return None

    def _own_member(self, module: Module, name: str) -> Value | None:
        unit, variables = module.scope.unit, module.scope.variables
        if not unit.is_python and unit.exports:
            return variables.get(unit.exports.get(name, ""))
        if not unit.is_python:
            found = NONE if module.loading else fields.read(self, self._common_value(module), name)
            return None if found is NONE else found
        if name not in variables and module.package is not None:
            path = self.resolver.python_file(posixpath.join(module.package, name))
            return refer(self._depend_on(path)) if path else None
        return variables.get(name)

    def _common_value(self, module: Module) -> Value:
        return join([holder.fields["exports"] for holder in module.common_exports()])

    def _find(self, module: str) -> Module | None:
        unit = self.frame.scope.unit
        path = (self.resolver.python if unit.is_python else self.resolver.javascript)(unit.path, module)
        return None if path is None else self._depend_on(path)

    def _depend_on(self, path: str) -> Module:
        self.imports.setdefault(self.frame.scope.unit.path, set()).add(path)
        return self.module(path)
