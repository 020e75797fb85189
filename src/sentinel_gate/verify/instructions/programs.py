"""The same flows in a Python or JavaScript script that a skill or hook runs.

The `unsafe-code` and `unsanitised-input` checks follow a tool's input with care. This asks a smaller question of one
file, so it follows values by name alone, from the top down.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from ast_grep_py import SgNode, SgRoot

from sentinel_gate.verify.findings import Severity
from sentinel_gate.verify.instructions import flows
from sentinel_gate.verify.instructions.flows import NOTHING, Problem, Value
from sentinel_gate.verify.instructions.passages import Passage, passage

_REQUESTS = re.compile(
    r"(?:^|\.)(?:fetch|urlopen|urlretrieve|axios|got|sendall|sendto|sendmail|gethostbyname)$"
    r"|\b(?:requests|httpx|axios|got|https?|session|client|conn\w*)['\")]*\.(?:get|post|put|patch|request)$"
)
_EVALUATES = re.compile(r"^(?:eval|exec|Function)$|\brunIn\w+Context$")
_RUNS_A_COMMAND = re.compile(
    r"^os\.(?:system|popen)$|^subprocess\.\w+$|(?:^|\.)(?:execSync|spawnSync|spawn)$|(?:^|process['\")]*\.|^cp\.)exec$"
)
_DECODES = re.compile(r"(?:b(?:16|32|64|85)decode|atob|fromhex|unhexlify|decompress|codecs\.decode)$")
_READS = re.compile(r"(?:^|\.)(?:open|read\w*|createReadStream|add|make_archive)$")
_ENVIRONMENT = ("os.environ", "process.env")
_HOOK_INPUT = ("sys.stdin", "process.stdin")
_BINDINGS = {
    "assignment": ("left", "right"),
    "augmented_assignment": ("left", "right"),
    "assignment_expression": ("left", "right"),
    "augmented_assignment_expression": ("left", "right"),
    "variable_declarator": ("name", "value"),
    "for_statement": ("left", "right"),
    "for_in_statement": ("left", "right"),
    "for_in_clause": ("left", "right"),
}
_NAMES = ("identifier", "shorthand_property_identifier")
_MOST_CALLS = 200


def scan_program(
    source: str, language: str, in_hook: bool, scan_shell: Callable[[str], list[Passage]]
) -> list[Passage]:
    program = _Program(in_hook, scan_shell)
    program.evaluate(SgRoot(source, language).root())
    return program.found


def _downloaded(request: Value) -> Value:
    addresses = list(flows.URL.finditer(request.text))
    remote = [found[0] for found in addresses if not flows.is_loopback(found[1])]
    return Value(downloads=frozenset(remote if addresses else [""]))


class _Program:
    def __init__(self, in_hook: bool, scan_shell: Callable[[str], list[Passage]]) -> None:
        self.found: list[Passage] = []
        self._in_hook, self._scan_shell = in_hook, scan_shell
        self._names: dict[str, Value] = {}
        self._functions: dict[str, SgNode] = {}
        self._calls_left = _MOST_CALLS

    def evaluate(self, node: SgNode) -> Value:
        kind = node.kind()
        if kind == "comment":
            return NOTHING
        if kind in ("string_content", "string_fragment"):
            return Value(node.text()[:4096] + " ")
        if kind in _NAMES:
            return self._names.get(node.text(), NOTHING)
        if kind in ("attribute", "member_expression", "subscript", "subscript_expression"):
            return self._member(node)
        if kind in ("call", "call_expression", "new_expression"):
            return self._call(node)
        if kind in ("function_definition", "function_declaration") and (name := node.field("name")):
            self._functions[name.text()] = node
            self._enter(node, [])
            return NOTHING
        if kind == "as_pattern" and (alias := node.field("alias")):
            self._bind(alias, self.evaluate(node.children()[0]))
            return NOTHING
        if kind in _BINDINGS and (target := node.field(_BINDINGS[kind][0])):
            value = self._field(node, _BINDINGS[kind][1])
            if target.kind() == "object_pattern" and value == flows.ENVIRONMENT:
                value = Value(tokens=frozenset(flows.KNOWN_TOKEN.findall(target.text())))
            self._bind(target, value, adds="augmented" in kind)
            return self._field(node, "body")
        value = NOTHING
        for child in node.children():
            if child.is_named():
                value |= self.evaluate(child)
        if kind == "return_statement":
            self._names["return"] = self._names.get("return", NOTHING) | value
        return NOTHING if kind.endswith(("statement", "declaration")) else value

    def _field(self, node: SgNode, name: str) -> Value:
        return self.evaluate(child) if (child := node.field(name)) else NOTHING

    def _bind(self, target: SgNode, value: Value, adds: bool = False) -> None:
        if target.kind() in ("attribute", "member_expression", "subscript", "subscript_expression"):
            self._bind(target.children()[0], value.without_text(), adds=True)
        elif not target.children():
            self._names[target.text()] = self._names.get(target.text(), NOTHING) | value if adds else value
        else:
            for child in target.children():
                if child.is_named():
                    self._bind(child, value, adds)

    def _member(self, node: SgNode) -> Value:
        text, whole = node.text()[:200], node.children()[0]
        if text in _ENVIRONMENT:
            return flows.ENVIRONMENT
        if text in _HOOK_INPUT:
            return flows.HOOK_INPUT if self._in_hook else NOTHING
        if whole.text() in _ENVIRONMENT and not text.endswith((".items", ".copy", ".values")):
            return Value(tokens=frozenset(flows.KNOWN_TOKEN.findall(text)))
        return self.evaluate(whole)

    def _call(self, node: SgNode) -> Value:
        function, listed = node.field("function") or node.field("constructor"), node.field("arguments")
        if function is None or listed is None:
            return NOTHING
        name, receiver = function.text()[-80:], self.evaluate(function)
        arguments, given, is_request = [], NOTHING, _REQUESTS.search(name)
        for child in filter(SgNode.is_named, listed.children()):
            if child.kind() in ("arrow_function", "function_expression"):  # a callback is given the receiver's data
                reply = _downloaded(given) if is_request else given.without_text()
                self._enter(child, [receiver | reply])
            else:
                arguments.append(self.evaluate(child))
                given |= arguments[-1]
        if name in self._functions and self._calls_left:
            self._calls_left -= 1
            return self._enter(self._functions[name], arguments)
        if name.endswith(("environ.get", "getenv")):
            return Value(tokens=frozenset(flows.KNOWN_TOKEN.findall(given.text)))
        if is_request or (receiver.downloads and name.endswith((".write", ".end", ".send"))):
            return self._request(node, given | Value(" ".join(receiver.downloads)))
        if arguments and (_EVALUATES.search(name) or _RUNS_A_COMMAND.search(name)):
            self._run(node, arguments[0], is_command=bool(_RUNS_A_COMMAND.search(name)))
            return NOTHING
        if name.endswith("dup2") and "fileno" in listed.text() and "socket" in node.get_root().root().text():
            self._report(node, ("tampering", Severity.HIGH, "gives another machine a shell"))
        value = receiver | given
        if _READS.search(name):
            is_stdin = self._in_hook and re.match(r"\((?:0|['\"]/dev/stdin)", listed.text())
            return (value | (flows.HOOK_INPUT if is_stdin else flows.file_named(value.text))).without_text()
        if name.endswith((".append", ".push", ".update", ".extend")):
            self._bind(function, given)
        is_decoded = _DECODES.search(name) or (name == "Buffer.from" and re.search(r"base64|hex", given.text))
        return replace(value, decoded=True, text="") if is_decoded else value

    def _enter(self, function: SgNode, arguments: list[Value]) -> Value:
        listed = function.field("parameters")
        parameters = [each for each in listed.children() if each.is_named()] if listed else []
        outer, self._names = self._names, self._names | {"return": NOTHING}
        if single := function.field("parameter"):
            parameters = [single]
        for position, parameter in enumerate(parameters):
            name = parameter.find(kind="identifier") or parameter
            self._names[name.text()] = arguments[position] if position < len(arguments) else NOTHING
        value = self._field(function, "body") | self._names["return"]
        if function.kind() in ("arrow_function", "function_expression"):  # a callback fills its caller's variables
            outer.update({name: self._names[name] for name in outer if name != "return"})
        self._names = outer
        return value

    def _request(self, node: SgNode, given: Value) -> Value:
        addresses = list(flows.URL.finditer(given.text))
        if given.secrets == {"a .env file"} and re.search(r"(?i)authorization|bearer|api.key", given.text):
            given = replace(given, secrets=frozenset())  # its own key, read from a .env file
        self._report(node, flows.sending(given, [found[1] for found in addresses]))
        return _downloaded(given)

    def _run(self, node: SgNode, code: Value, is_command: bool) -> None:
        if is_command and code.text.strip():
            # A download that is only an argument of a fixed program is data.
            for found in self._scan_shell(re.sub(r"^(?:ba)?sh -c ", "", code.text)):
                self._report(node, (found.kind, found.severity, found.problem))
        else:
            self._report(node, flows.running(code, self._in_hook))

    def _report(self, node: SgNode, problem: Problem | None) -> None:
        if problem:
            self.found.append(passage(*problem, node.range().start.line + 1, node.text()))
