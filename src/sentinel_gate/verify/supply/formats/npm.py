"""package-lock.json and npm-shrinkwrap.json, versions 1 to 3."""

from collections.abc import Container
from typing import Any

from sentinel_gate.verify.supply.formats.package_json import (
    SECTIONS,
    add_what_is_fetched,
    license_of,
    optional_peers,
    origin_of,
    registry_of,
    registry_tarball,
    requests,
    unalias,
)
from sentinel_gate.verify.supply.formats.syntax import Malformed, expect_one_of, first_lines, load_json, table, text
from sentinel_gate.verify.supply.formats.tree import Node, Root, Tree
from sentinel_gate.verify.supply.graph import Origin

_MODULES = "node_modules/"
_DEEPEST = 100


def read_package_lock(source: str) -> Tree:
    data = load_json(source)
    expect_one_of(data, "lockfileVersion", "packages", "dependencies")
    lines = first_lines(source, r'^[ \t]*+"([^"\n]++)": ?\{')
    entries = {place: table(entry, place) for place, entry in table(data.get("packages"), "packages").items()}
    if not entries:
        _flatten(table(data.get("dependencies"), "dependencies"), "", entries)
    tree = Tree()
    for place, entry in entries.items():
        if text(place, "a package's key").count("/") > _DEEPEST:
            raise Malformed("it is nested too deeply")
        # npm leaves a stub for an optional package that it could not fetch. It fixes nothing.
        is_stub = (entry.get("optional") or entry.get("extraneous")) and not {"version", "resolved"} & entry.keys()
        if place and not entry.get("link") and not (is_stub and _MODULES in place):
            try:
                tree.nodes[place] = _node(place, entry, lines.get(place) or lines.get(_installed_as(place)))
            except Malformed as error:
                tree.problems.append(str(error))
        if place.startswith(_MODULES) and place.count(_MODULES) == 1:
            tree.answers[_installed_as(place)].append(_through_link(place, entries))
    for place, entry in entries.items():
        _connect(tree, place, entry, entries)
    for place in list(tree.nodes):
        add_what_is_fetched(tree, place, str(entries[place].get("resolved")))
    return tree


def _flatten(nested: dict[str, Any], inside: str, entries: dict[str, dict[str, Any]]) -> None:
    """Version 1's nested tree in the form of the later versions."""
    for name, value in nested.items():
        entry = table(value, name)
        place = f"{inside}{_MODULES}{name}"
        real, version = unalias(name, text(entry.get("version"), f"the version of {name}"))
        is_address = origin_of(version) is not Origin.REGISTRY or "://" in version
        entries[place] = {
            "name": real,
            "version": "" if is_address else version,
            "resolved": version if is_address else entry.get("resolved"),
            "dev": entry.get("dev"),
            "dependencies": entry.get("requires"),
        }
        _flatten(table(entry.get("dependencies"), f"the dependencies of {name}"), f"{place}/", entries)


def _node(place: str, entry: dict[str, Any], line: int | None) -> Node:
    name = text(entry.get("name"), f"the name of {place}") or _installed_as(place)
    version = text(entry.get("version"), f"the version of {place}")
    resolved = text(entry.get("resolved") or None, f"the address of {place}")
    origin = origin_of(resolved) if _MODULES in place else Origin.WORKSPACE
    if origin is Origin.URL and version:
        # A mirror can have any layout. Only a request for an address shows that it is no registry: see `_connect`.
        origin = Origin.REGISTRY
    if origin is Origin.REGISTRY and not version:
        if found := registry_tarball(resolved):
            name, version = found
        else:
            raise Malformed(f"{place} has no version")
    return Node(
        name=name,
        version=version,
        origin=origin,
        development=bool(entry.get("dev")) or None,
        license=license_of(entry),
        index=registry_of(resolved),
        line=line,
    )


def _connect(tree: Tree, place: str, entry: dict[str, Any], entries: dict[str, dict[str, Any]]) -> None:
    is_project = _MODULES not in place
    development = bool(entry.get("dev"))
    if is_project and place in tree.nodes:
        tree.members.add(place)
        tree.roots.append(Root("", tree.nodes[place].name, place, development))
    # Version 1 lists a workspace member as a path dependency, with its development dependencies among the rest.
    folder = str(entry.get("resolved")).partition("file:")[2] if not is_project else ""
    unneeded = optional_peers(entry)
    for section, name, wanted in requests(entry):
        key = _through_link(_nearest(place, name, entries), entries)
        if (target := tree.nodes.get(key)) is None:
            continue
        if section == "peerDependencies" and name in unneeded and target.development:
            continue
        if (
            target.origin is Origin.REGISTRY
            and origin_of(wanted) is Origin.URL
            and entries[key].get("resolved") == wanted
        ):
            target.origin = Origin.URL
        if is_project:
            tree.roots.append(Root(place, name, key, development or SECTIONS[section]))
        elif folder and not folder.endswith((".tgz", ".gz")):
            tree.members.add(folder)
            tree.roots.append(Root(folder, name, key, development or None))
        if place in tree.nodes and not SECTIONS[section]:
            tree.nodes[place].requires.append(key)


def _nearest(place: str, name: str, places: Container[str]) -> str:
    """Where Node finds `name` from `place`: in the closest node_modules on the way up."""
    while place:
        if (candidate := f"{place}/{_MODULES}{name}") in places:
            return candidate
        place = place.rpartition("/")[0]
    return _MODULES + name


def _through_link(place: str, entries: dict[str, dict[str, Any]]) -> str:
    entry = entries.get(place, {})
    return text(entry.get("resolved"), f"the target of {place}") if entry.get("link") else place


def _installed_as(place: str) -> str:
    return place.rpartition(_MODULES if _MODULES in place else "/")[2]
