"""go.mod. From Go 1.17 it lists every module that a build uses, each at one version, so it is its own lockfile."""

import re
from collections.abc import Iterator

from sentinel_gate.verify.supply.formats.syntax import Malformed
from sentinel_gate.verify.supply.formats.tree import Node, Root, Tree
from sentinel_gate.verify.supply.graph import Origin

_VERSION = re.compile(r"v\d+\.\d+\.\d+[\w.+-]{0,200}", re.ASCII)


def read_go_mod(source: str) -> Tree:
    directives = list(_directives(source))
    if not any(verb == "module" for verb, *_ in directives):
        raise Malformed("it names no module")
    replacements = {}
    for verb, words, line, _ in directives:
        if verb == "replace":
            if "=>" not in words[1:-1]:
                raise Malformed(f"line {line} is not a replacement")
            replacements[tuple(words[: words.index("=>")])] = words[words.index("=>") + 1 :]
    tree = Tree()
    for verb, words, line, is_indirect in directives:
        if verb != "require":
            continue
        match replacements.get(tuple(words)) or replacements.get(tuple(words[:1])) or words:
            case [name, version] if _VERSION.fullmatch(version):
                node = Node(name=name, version=version, development=False, line=line)
            case [_] if len(words) == 2:
                node = Node(name=words[0], version="", origin=Origin.PATH, development=False, line=line)
            case _:
                raise Malformed(f"line {line} is not a module with a version")
        tree.nodes[words[0]] = node
        if not is_indirect:
            tree.roots.append(Root("", node.name, words[0], False))
    language = next((words[0] for verb, words, *_ in directives if verb == "go"), "1.16")
    if tree.nodes and re.match(r"1\.(\d|1[0-6])(?!\d)", language):
        tree.problems.append("before Go 1.17 it leaves out indirect modules; run `go mod tidy -go=1.17`")
    return tree


def _directives(source: str) -> Iterator[tuple[str, list[str], int, bool]]:
    """Each one's verb, its other words, its line, and whether it is marked as indirect."""
    block = None
    for number, line in enumerate(source.splitlines(), 1):
        code, _, comment = line.partition("//")
        words = [word.strip('"`') for word in re.findall(r"[()]|[^\s()]+", code)]
        if words == [")"]:
            block = None
        elif words[1:] == ["("]:
            block = words[0]
        elif words and words[1:] != ["(", ")"]:
            verb, *rest = [block, *words] if block else words
            if not rest:
                raise Malformed(f"line {number} is not a directive")
            yield verb, rest, number, comment.strip().startswith("indirect")
