"""yarn.lock: the classic format, which is Yarn's own, and Berry's, which is YAML."""

import re
from typing import Any
from urllib.parse import unquote

from sentinel_gate.verify.supply.formats.package_json import (
    add_what_is_fetched,
    origin_of,
    registry_of,
    registry_tarball,
    split_request,
    unalias,
)
from sentinel_gate.verify.supply.formats.syntax import Malformed, first_lines, load_yaml, table, text
from sentinel_gate.verify.supply.formats.tree import Node, Root, Tree
from sentinel_gate.verify.supply.graph import Origin

_WORD = re.compile(r'"([^"]*+)"|([^\s",]++)')
_MOST_STAND_INS = 8


def read_yarn_lock(source: str) -> Tree:
    if re.search(r'^"?__metadata"?:', source, re.MULTILINE):
        return _read_berry(source)
    tree = Tree()
    entries = {}
    for line, asked, fields in _classic_entries(source):
        tree.nodes[asked[0]] = _classic_node(asked, fields, line)
        _answer(tree, asked, asked[0])
        entries[asked[0]] = fields
    for key, fields in entries.items():
        tree.nodes[key].requires = [found for request in _requests(fields) for found in _resolve(tree, *request)]
        add_what_is_fetched(tree, key, fields.get("resolved", ""))
    return tree


def _classic_entries(source: str) -> list[tuple[int, list[str], dict[str, Any]]]:
    entries: list[tuple[int, list[str], dict[str, Any]]] = []
    section: dict[str, str] | None = None
    section_indent = 0
    for number, line in enumerate(source.split("\n"), 1):
        content = line.strip()
        if not content or content.startswith("#"):
            continue
        indent = len(line) - len(line.lstrip())
        words = [quoted or bare for quoted, bare in _WORD.findall(content.removesuffix(":"))]
        opens = content.endswith(":")
        is_valid = words and content.count('"') % 2 == 0
        if is_valid and opens and not indent:
            entries.append((number, words, {}))
            section = None
        elif is_valid and opens and entries:
            section, section_indent = entries[-1][2].setdefault(f"{words[0]}:", {}), indent
        elif is_valid and indent and entries and len(words) >= 2:
            (section if section is not None and indent > section_indent else entries[-1][2])[words[0]] = words[1]
        else:
            raise Malformed(f"line {number} is not part of an entry")
    return entries


def _classic_node(asked: list[str], fields: dict[str, Any], line: int) -> Node:
    targets = [unalias(*split_request(request)) for request in asked]
    name = next((real for (real, _), request in zip(targets, asked, strict=True) if "@npm:" in request), targets[0][0])
    version = text(fields.get("version"), f"the version of {name}")
    resolved = text(fields.get("resolved"), f"the address of {name}")
    origins = [origin_of(wanted) for _, wanted in targets]
    origin = next((origin for origin in origins if origin is not Origin.REGISTRY), Origin.REGISTRY)
    if origin_of(resolved) is Origin.GIT:
        origin = Origin.GIT
    elif origin is Origin.REGISTRY and (published := registry_tarball(targets[0][1])):
        name = published[0]
    if not version:
        raise Malformed(f"the entry at line {line} has no version")
    return Node(name=name, version=version, origin=origin, index=registry_of(resolved), line=line)


def _read_berry(source: str) -> Tree:
    tree = Tree()
    lines = first_lines(source, r'^"?([^\s"#][^"\n]*?)"?:[ \t]*$')
    entries = {header: entry for document in load_yaml(source) for header, entry in document.items()}
    entries.pop("__metadata", None)
    edges: list[tuple[str, str | None, list[tuple[str, str]]]] = []
    for header, value in entries.items():
        fields = table(value, "an entry")
        resolution = text(fields.get("resolution"), "a resolution") or header
        name, locator = split_request(resolution)
        while locator.startswith("patch:"):
            name, locator = split_request(unquote(locator.removeprefix("patch:").partition("#")[0]))
        origin = Origin.REGISTRY if locator.startswith("npm:") else origin_of(locator)
        version = text(fields.get("version"), f"the version of {name}")
        if not version:
            raise Malformed(f"the entry for {name} has no version")
        if origin is Origin.REGISTRY and (published := registry_tarball(locator)):
            name = published[0]
        # Yarn patches a few packages by itself. Nothing asks for those entries, so they join the unpatched ones.
        key = f"{name}@{version}" if origin is Origin.REGISTRY else resolution
        folder = re.sub(r"^workspace:(\.$)?", "", locator) if origin is Origin.WORKSPACE else None
        if folder != "":
            tree.nodes.setdefault(key, Node(name=name, version=version, origin=origin, line=lines.get(header)))
        _answer(tree, [request.strip().partition("::")[0] for request in header.split(",")], key)
        edges.append((key, folder, _requests(fields, suffix="")))
    for key, folder, wanted in edges:
        found = [(name, target) for name, range_ in wanted for target in _resolve(tree, name, range_)]
        if folder is None:
            tree.nodes[key].requires += [target for _, target in found]
            continue
        # A workspace's entry mixes its development dependencies with the rest.
        tree.roots += [Root(folder, name, target, None) for name, target in found]
        if folder:
            tree.members.add(folder)
            tree.roots.append(Root("", tree.nodes[key].name, key, False))
    return tree


def _answer(tree: Tree, asked: list[str], key: str) -> None:
    for request in asked:
        tree.answers[request].append(key)
    for name in {split_request(request)[0] for request in asked}:
        tree.answers[name].append(key)


def _requests(fields: dict[str, Any], suffix: str = ":") -> list[tuple[str, str]]:
    return [
        (name, text(wanted, f"the version of {name}"))
        for section in ("dependencies", "optionalDependencies")
        for name, wanted in table(fields.get(section + suffix), section).items()
    ]


def _resolve(tree: Tree, name: str, wanted: str) -> list[str]:
    """After a `resolutions` rule no entry has the range that was asked for, so any of that name may be meant."""
    exact = tree.answers.get(f"{name}@{wanted}") or tree.answers.get(f"{name}@npm:{wanted}")
    return exact[:1] if exact else tree.answers.get(name, [])[:_MOST_STAND_INS]
