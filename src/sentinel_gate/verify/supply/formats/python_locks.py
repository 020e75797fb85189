"""uv.lock, poetry.lock, pdm.lock, pylock.toml and Pipfile.lock."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from typing import Any

from sentinel_gate.verify.supply.formats.pep508 import normalise, published_file
from sentinel_gate.verify.supply.formats.syntax import (
    Malformed,
    expect_one_of,
    first_lines,
    items,
    load_json,
    load_toml,
    matches_by_line,
    table,
    text,
)
from sentinel_gate.verify.supply.formats.tree import Node, Root, Tree, is_development_group, names_development
from sentinel_gate.verify.supply.graph import Origin

_MOST_VERSIONS = 64
_SOURCES = {
    **dict.fromkeys(("git", "hg", "svn", "bzr", "vcs"), Origin.GIT),
    **dict.fromkeys(("url", "archive"), Origin.URL),
    **dict.fromkeys(("path", "file", "directory", "editable", "virtual"), Origin.PATH),
}


def read_uv_lock(source: str) -> Tree:
    data = load_toml(source)
    expect_one_of(data, "package", "version")
    manifest = table(data.get("manifest"), "manifest")
    members = {text(name, "a member") for name in items(manifest.get("members"), "members")}
    tree = Tree(overridden={_name(entry) for entry in items(manifest.get("overrides"), "overrides")})
    entries: dict[str, dict[str, Any]] = {}
    folders: dict[str, str] = {}
    for key, entry, line in _entries(source, data, "package"):
        place = table(entry.get("source"), "a source")
        node = _add(tree, key, entry, line, place, place.get("url"))
        entries[key], node.index = entry, text(place.get("registry"), "a registry")
        folder = text(place.get("editable") or place.get("virtual"), "a folder")
        if folder and (folder == "." or node.name in members):
            node.origin, folders[key] = Origin.WORKSPACE, _folder(folder)
        elif node.origin is Origin.PATH:
            tree.members.add(_folder(folder or text(place.get("directory"), "a folder")))
    edges = _UvEdges(tree)
    for key, entry in entries.items():
        node = tree.nodes[key]
        node.requires = edges.keys(entry.get("dependencies"))
        extras = table(entry.get("optional-dependencies"), "optional-dependencies")
        # An extra is a node of its own, so that its packages are in production only if production asks for it.
        for extra, wanted in extras.items():
            tree.nodes[f"{key}[{extra}]"] = replace(node, requires=edges.keys(wanted), development=True)
        if key in folders:
            groups = table(entry.get("dev-dependencies"), "dev-dependencies")
            lists = [(entry.get("dependencies"), False)]
            lists += [(wanted, names_development(extra)) for extra, wanted in extras.items()]
            lists += [(wanted, is_development_group(group)) for group, wanted in groups.items()]
            tree.members.add(folders[key])
            tree.roots.append(Root("", node.name, key, False))
            tree.roots += [
                # Under a name of its own, an extra is not taken for what a manifest's plain request needs.
                Root(folders[key], _name(request) + "".join(target.partition("[")[1:]), target, development)
                for wanted, development in lists
                for request in items(wanted, "dependencies")
                for target in edges.keys([request])
            ]
    for key in (key for key, folder in folders.items() if not folder):
        for own in (key, *(f"{key}[{extra}]" for extra in entries[key].get("optional-dependencies") or ())):
            del tree.nodes[own]
    return tree


class _UvEdges:
    """uv adds a version to an edge only where the name alone is ambiguous."""

    def __init__(self, tree: Tree) -> None:
        self._by_name = tree.answers
        self._by_version = {(node.name, node.version): key for key, node in tree.nodes.items()}

    def keys(self, wanted: object) -> list[str]:
        keys = []
        for request in items(wanted, "dependencies"):
            name = _name(request)
            exact = self._by_version.get((name, str(request.get("version"))))
            for key in [exact] if exact else _named(self._by_name, name):
                keys += [key, *(f"{key}[{extra}]" for extra in items(request.get("extra"), "extra"))]
        return keys


def read_poetry_lock(source: str) -> Tree:
    data = load_toml(source)
    expect_one_of(data, "package", "metadata")
    tree = Tree()
    wanted = {}
    for key, entry, line in _entries(source, data, "package"):
        place = table(entry.get("source"), "a source")
        node = _add(tree, key, entry, line, [str(place.get("type"))], place.get("url"))
        node.index = text(place.get("url"), "an address")
        groups = items(entry.get("groups"), "groups") or [entry.get("category")]
        if all(groups) and not entry.get("optional"):
            node.development = all(is_development_group(text(group, "a group")) for group in groups)
        if place.get("type") == "directory":
            tree.members.add(_folder(text(place.get("url"), "a folder")))
        wanted[key] = list(table(entry.get("dependencies"), "dependencies"))
    return _connected(tree, wanted)


def read_pdm_lock(source: str) -> Tree:
    data = load_toml(source)
    expect_one_of(data, "package", "metadata")
    tree = Tree()
    wanted = {}
    for key, entry, line in _entries(source, data, "package"):
        node = _add(tree, key, entry, line, entry, entry.get("url"))
        # PDM lists extras and development groups alike, so only the name tells them apart.
        groups = [text(group, "a group") for group in items(entry.get("groups"), "groups")]
        node.development = (
            False if "default" in groups else (bool(groups) and all(map(names_development, groups))) or None
        )
        if node.origin is Origin.PATH:
            tree.members.add(_folder(text(entry.get("path"), "a folder")))
        requirements = (text(one, "a dependency") for one in items(entry.get("dependencies"), "dependencies"))
        wanted[key] = [re.split(r"[^\w.-]", one.rpartition("#egg=")[2], maxsplit=1)[0] for one in requirements]
    return _connected(tree, wanted)


def read_pylock(source: str) -> Tree:
    data = load_toml(source)
    expect_one_of(data, "lock-version", "packages")
    tree = Tree()
    wanted = {}
    for key, entry, line in _entries(source, data, "packages"):
        folder = text(table(entry.get("directory"), "directory").get("path"), "a folder")
        if folder and not _folder(folder):
            continue
        node = _add(tree, key, entry, line, entry, table(entry.get("archive"), "archive").get("url"))
        node.index = text(entry.get("index"), "an index")
        node.development = _only_for_development(text(entry.get("marker"), "a marker"))
        tree.members.add(_folder(folder))
        wanted[key] = [_name(request) for request in items(entry.get("dependencies"), "dependencies")]
    return _connected(tree, wanted)


def read_pipfile_lock(source: str) -> Tree:
    data = load_json(source)
    expect_one_of(data, "default", "develop", "_meta")
    lines = first_lines(source, r'^[ \t]*+"([^"\n]++)": ?\{')
    tree = Tree()
    for category, packages in data.items():
        for name, value in table(packages, category).items() if category != "_meta" else ():
            entry = table(value, name)
            if entry.get("path") == ".":
                continue
            version = text(entry.get("version"), f"the version of {name}").lstrip("= ")
            kinds = ["url"] if "://" in str(entry.get("file")) else entry
            described = {"name": name, "version": version}
            try:
                node = _add(tree, f"{category}/{name}", described, lines.get(name), kinds, entry.get("file"))
                node.development, node.index = names_development(category), text(entry.get("index"), "an index")
            except Malformed as error:
                tree.problems.append(str(error))
    return tree


def _entries(source: str, data: dict[str, Any], array: str) -> Iterator[tuple[str, dict[str, Any], int | None]]:
    entries = items(data.get(array), array)
    lines = [line for _, line in matches_by_line(source, rf"^[ \t]*+\[\[{array}\]\]")]
    for number, entry in enumerate(entries):
        yield str(number), table(entry, "a package"), lines[number] + 1 if len(lines) == len(entries) else None


def _add(tree: Tree, key: str, entry: dict[str, Any], line: int | None, kinds: Iterable[str], address: object) -> Node:
    name = _name(entry)
    version = text(entry.get("version"), f"the version of {name}")
    present = set(kinds)
    origin = next((origin for kind, origin in _SOURCES.items() if kind in present), Origin.REGISTRY)
    if origin is Origin.URL and (published := published_file(str(address))):
        origin, version = Origin.REGISTRY, published[1]
    if origin is Origin.REGISTRY and not re.fullmatch(r"[\w.!+-]+", version):
        raise Malformed(f"{name} has no exact version")
    node = tree.nodes[key] = Node(name=name, version=version, origin=origin, released=_uploaded(entry), line=line)
    tree.answers[name].append(key)
    return node


def _connected(tree: Tree, wanted: dict[str, list[str]]) -> Tree:
    """These formats give an edge by name, so it leads to each version that is locked for some platform."""
    for key, names in wanted.items():
        tree.nodes[key].requires = [target for name in names for target in _named(tree.answers, normalise(name))]
    return tree


def _named(by_name: dict[str, list[str]], name: str) -> list[str]:
    keys = by_name.get(name, [])
    if len(keys) > _MOST_VERSIONS:
        raise Malformed(f"{name} is locked more than {_MOST_VERSIONS} times")
    return keys


def _name(entry: object) -> str:
    if name := text(table(entry, "a package").get("name"), "a package's name"):
        return normalise(name)
    raise Malformed("a package has no name")


def _folder(path: str) -> str:
    folder = posixpath.normpath(path.replace("\\", "/"))
    return "" if folder == "." else folder


def _uploaded(entry: dict[str, Any]) -> date | None:
    files = [entry.get("sdist"), *items(entry.get("wheels"), "wheels")[:1]]
    stamps = (file.get("upload-time") or file.get("upload_time") for file in files if isinstance(file, dict))
    try:
        return min((date.fromisoformat(str(stamp)[:10]) for stamp in stamps if stamp), default=None)
    except ValueError as error:
        raise Malformed(f"the upload time of {_name(entry)} is not a date") from error


def _only_for_development(marker: str) -> bool:
    selectors = re.findall(r"""['"]([\w.-]+)['"] in (extras|dependency_groups)""", marker)
    return bool(selectors) and all(
        names_development(name) if kind == "extras" else is_development_group(name) for name, kind in selectors
    )
