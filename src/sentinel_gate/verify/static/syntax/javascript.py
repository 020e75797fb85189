"""Lowers the statements and modules of JavaScript and TypeScript."""

import re
from functools import reduce

from ast_grep_py import SgNode, SgRoot

from sentinel_gate.verify.static.syntax import tree
from sentinel_gate.verify.static.syntax.javascript_expressions import Expressions, parts, string_of
from sentinel_gate.verify.static.syntax.tree import NOTHING, OPAQUE, Node

_GRAMMARS = {"ts": "typescript", "mts": "typescript", "cts": "typescript", "tsx": "tsx"}
# Valid code that the grammar refuses: a tagged template's type, import types, import attributes, and a statement
# that starts with a bracket after a block. None of these can hold a call, so taking them out hides nothing.
_BEYOND_THE_GRAMMAR = re.compile(
    r"""(?<=\w)<[\w\s.,:;|?{}\[\]<>]{1,400}>(?=`)|(?P<type>typeof import\(["'][\w@/.~-]+["']\))"""
    r"""|(?<=["'] )(?:assert|with) \{ ?type: ?["']\w+["'] ?\}|(?P<end>\}\n\n *(?=\[))"""
)
# Words that are keywords only in front of a name. The grammar takes them for keywords elsewhere too.
_KEYWORD_AS_A_NAME = re.compile(r"""(?<![\w$"'`])(?:accessor|abstract|using)(?=[ \t]*[:?!=;(<,.)}\r\n])""")
# Modifiers that change nothing about what a program calls.
_NEWER_MODIFIER = re.compile(
    r"\baccessor (?=[#\w])|(?<=\bimport )defer (?=\*)|(?<=\babstract )override |(?<=\bfor \()(?:await )?using (?=\w)"
)
_FUNCTIONS = {"function_declaration", "generator_function_declaration"}
_NO_CODE = {
    "ambient_declaration",
    "comment",
    "empty_statement",
    "function_signature",
    "hash_bang_line",
    "interface_declaration",
    "type_alias_declaration",
}


def lower_javascript(path: str, text: str) -> tree.Unit:
    grammar = _GRAMMARS.get(path.rpartition(".")[2].lower(), "javascript")
    root = SgRoot(text, grammar).root()
    if fault := _first_fault(root):
        plainer = _NEWER_MODIFIER.sub("", _BEYOND_THE_GRAMMAR.sub(_plainer, text))
        for attempt in dict.fromkeys((plainer, _KEYWORD_AS_A_NAME.sub(r"\g<0>_", plainer))):
            if not _first_fault(again := SgRoot(attempt, grammar).root()):
                root, fault = again, None
                break
    unit = tree.Unit(path, False, lambda node: (node.range().start.line + 1, node.text()), len(text))
    unit.body = _Statements(unit).block(root)
    unit.error = f"a syntax error at line {fault.range().start.line + 1}" if fault else None
    return unit


def _plainer(found: re.Match[str]) -> str:
    return {"type": "any", "end": "};"}.get(found.lastgroup or "", "") + "\n" * found[0].count("\n")


def _first_fault(root: SgNode) -> SgNode | None:
    # A token that the parser had to make up, such as a missing bracket, is a node with no text.
    faults = root.find_all(any=[{"kind": "ERROR"}, {"regex": "^$", "not": {"kind": "program"}}])
    # The grammar lags behind the language for types, and is stricter than compilers for JSX text. Neither runs.
    harmless = {*_NO_CODE, "type_annotation", "type_arguments", "type_parameters"}
    for fault in faults:
        around = [each.kind() for each in fault.ancestors()]
        in_jsx_text = bool(around) and around[0] in ("jsx_element", "string")
        only_types = around[:1] == ["export_statement"] and fault.text() == "type"
        if not (in_jsx_text or only_types or harmless.intersection(around)):
            return fault
    return None


class _Statements(Expressions):
    def block(self, node: SgNode | None) -> list[Node]:
        if node is None:
            return []
        if node.kind() in ("statement_block", "program", "ERROR"):
            return self.sequence(node.named_children())
        return self.statement(node)

    def sequence(self, nodes: list[SgNode]) -> list[Node]:
        hoisted: list[Node] = []
        rest: list[Node] = []
        for node in nodes:
            declared = (node.field("declaration") or node) if node.kind() == "export_statement" else node
            (hoisted if declared.kind() in _FUNCTIONS else rest).extend(self.statement(node))
        return hoisted + rest

    def statement(self, node: SgNode) -> list[Node]:
        match kind := node.kind():
            case "expression_statement":
                return [self.expression(child) for child in parts(node)]
            case "lexical_declaration" | "variable_declaration":
                return [self.declared(child) for child in parts(node)]
            case "return_statement" | "throw_statement":
                value = next(map(self.expression, parts(node)), NOTHING)
                return [tree.Leave("return" if kind == "return_statement" else "raise", value)]
            case "if_statement":
                return [self.conditional(node)]
            case "statement_block" | "ERROR":
                return self.block(node)
            case "function_declaration" | "generator_function_declaration":
                function = self.function(node)
                return [tree.Assign(tree.Name(function.name), function, None)]
            case "class_declaration" | "abstract_class_declaration":
                cls = self.cls(node)
                return [tree.Assign(tree.Name(cls.name), cls, None)]
            case "try_statement":
                return [self.attempt(node)]
            case "for_in_statement":
                over = self.child(node, "right")
                if (operator := node.field("operator")) and operator.kind() == "in":
                    over = tree.Call(tree.Attr(tree.Name("Object"), "keys"), [over], (), node)
                return [tree.Loop(self.block(node.field("body")), self.target(node.field("left")), over)]
            case "for_statement" | "while_statement" | "do_statement":
                body = [*self.block(node.field("body")), *self.block(node.field("increment"))]
                return [
                    *self.block(node.field("initializer")),
                    tree.Loop([*self.block(node.field("condition")), *body]),
                ]
            case "switch_statement":
                return self.switch(node)
            case "break_statement" | "continue_statement":
                return [tree.Leave(kind.removesuffix("_statement"))]
            case "labeled_statement":
                return [tree.Loop(self.block(node.field("body")), is_switch=True)]
            case "with_statement":
                return [self.child(node, "object"), *self.block(node.field("body"))]
            case "import_statement":
                return self.imports(node)
            case "export_statement":
                return self.exports(node)
            case "enum_declaration":
                return [self.enum(node)]
        return [] if kind in _NO_CODE else [self.expression(node)]

    def declared(self, node: SgNode) -> Node:
        name, value = node.field("name"), node.field("value")
        if name is None:
            return self.expression(node)
        target = self.target(name)
        return tree.Assign(target, self.named(value, tree.last_name(target)) if value else NOTHING, node)

    def conditional(self, node: SgNode) -> Node:
        arms = []
        rest: SgNode | None = node
        while rest and rest.kind() == "if_statement":
            arms.append((self.child(rest, "condition"), self.block(rest.field("consequence"))))
            alternative = rest.field("alternative")
            rest = next(iter(parts(alternative)), None) if alternative else None
        return tree.If(arms, self.block(rest))

    def attempt(self, node: SgNode) -> Node:
        handlers = []
        if handler := node.field("handler"):
            caught = [tree.Assign(self.target(error), OPAQUE, None)] if (error := handler.field("parameter")) else []
            handlers.append([*caught, *self.block(handler.field("body"))])
        final = node.field("finalizer")
        return tree.Try(self.block(node.field("body")), handlers, self.block(final.field("body") if final else None))

    def switch(self, node: SgNode) -> list[Node]:
        subject = tree.Name("<subject>")
        arms: list[tuple[Node, list[Node]]] = []
        otherwise: list[Node] = []
        falling: list[Node] = []
        tests: list[Node] = []
        is_default = False
        cases = node.field("body")
        for case in parts(cases) if cases else []:
            if value := case.field("value"):
                tests.append(tree.Operation("==", [subject, self.expression(value)]))
            is_default = is_default or value is None
            if not (body := self.sequence(case.field_children("body"))):
                continue
            # A case that does not leave goes on into the next one.
            falling.extend(body)
            if is_default:
                otherwise = body
            else:
                arms.append((reduce(lambda left, right: tree.Logic("or", left, right), tests), body))
            falling, tests, is_default = [] if isinstance(body[-1], tree.Leave) else body, [], False
        start = tree.Assign(subject, self.child(node, "value"), None)
        return [start, tree.Loop([tree.If(arms, otherwise)], is_switch=True)]

    def enum(self, node: SgNode) -> Node:
        body = node.field("body")
        names = [string_of(member.field("name") or member) for member in (parts(body) if body else [])]
        members = tree.Record([(tree.Const(name), tree.Const(name)) for name in names], node)
        return tree.Assign(tree.Name(string_of(node.field("name"))), members, None)

    def imports(self, node: SgNode) -> list[Node]:
        module = string_of(node.field("source"))
        bound: list[tuple[str, str, str | None]] = []
        for clause in parts(node):
            if clause.kind() == "import_require_clause":
                bound.append((parts(clause)[0].text(), string_of(clause.field("source")), None))
            for each in parts(clause) if clause.kind() == "import_clause" else []:
                if each.kind() == "identifier":
                    bound.append((each.text(), module, "default"))
                elif each.kind() == "namespace_import":
                    bound += [(name.text(), module, None) for name in parts(each)]
                else:
                    bound += [(alias, module, name) for name, alias in map(_specifier, parts(each))]
        assigned: list[Node] = [
            tree.Assign(tree.Name(name), tree.Import(source, member), None) for name, source, member in bound
        ]
        return assigned or [tree.Import(module)]

    def exports(self, node: SgNode) -> list[Node]:
        exports = self.unit.exports
        if declaration := node.field("declaration"):
            statements = self.statement(declaration)
            is_default = any(child.kind() == "default" for child in node.children())
            for name in (name for each in statements if isinstance(each, tree.Assign) for name in _names(each.target)):
                exports["default" if is_default else name] = name
            return statements
        if value := node.field("value"):
            return [self.exported("default", self.expression(value))]
        module = string_of(node.field("source"))
        statements = []
        for clause in parts(node):
            if clause.kind() == "namespace_export":
                return [self.exported(string_of(name), tree.Import(module)) for name in parts(clause)]
            if clause.kind() == "export_clause":
                for name, alias in map(_specifier, parts(clause)):
                    if module:
                        statements.append(self.exported(alias, tree.Import(module, name)))
                    else:
                        exports[alias] = name
                return statements
        if module:
            exports["*"] = "*"
            return [tree.Import(module, "*")]
        whole = tree.Attr(tree.Name("module"), "exports")
        return [tree.Assign(whole, self.expression(value), node) for value in parts(node)]

    def exported(self, name: str, value: Node) -> Node:
        self.unit.exports[name] = f"<export {name}>"
        return tree.Assign(tree.Name(f"<export {name}>"), value, None)


def _specifier(node: SgNode) -> tuple[str, str]:
    name = string_of(node.field("name"))
    return name, string_of(node.field("alias")) or name


def _names(target: Node) -> list[str]:
    if isinstance(target, tree.Unpack):
        return [name for _, inner, _ in target.entries for name in _names(inner)]
    return [target.id] if isinstance(target, tree.Name) else []
