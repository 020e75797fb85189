"""Cargo.lock. It does not say which crates are only for development, so all count as production."""

from sentinel_gate.verify.supply.formats.syntax import (
    Malformed,
    expect_one_of,
    items,
    load_toml,
    matches_by_line,
    table,
    text,
)
from sentinel_gate.verify.supply.formats.tree import Node, Root, Tree
from sentinel_gate.verify.supply.graph import Origin

_MOST_VERSIONS = 64


def read_cargo_lock(source: str) -> Tree:
    data = load_toml(source)
    expect_one_of(data, "package", "version")
    entries = [table(entry, "a package") for entry in items(data.get("package"), "package")]
    lines = [line + 1 for _, line in matches_by_line(source, r"^[ \t]*+\[\[package\]\]")]
    tree = Tree()
    for number, entry in enumerate(entries):
        name, version, place = (text(entry.get(key), f"a package's {key}") for key in ("name", "version", "source"))
        if not (name and version):
            raise Malformed("a package has no name or no version")
        tree.nodes[str(number)] = Node(
            name=name,
            version=version,
            origin=Origin.GIT if place.startswith("git+") else Origin.REGISTRY if place else Origin.WORKSPACE,
            index="" if "crates.io" in place else place,
            line=lines[number] if len(lines) == len(entries) else None,
        )
        for request in (name, f"{name} {version}"):
            tree.answers[request].append(str(number))
        if len(tree.answers[name]) > _MOST_VERSIONS:
            raise Malformed(f"it has over {_MOST_VERSIONS} versions of {name}")
    for node, entry in zip(tree.nodes.values(), entries, strict=True):
        # `name`, `name version` or `name version (source)`.
        wanted = (text(each, "a dependency").partition(" (")[0] for each in items(entry.get("dependencies"), "a list"))
        node.requires = [key for request in wanted for key in tree.answers.get(request, ())]
        if node.origin is Origin.WORKSPACE:
            tree.roots += [Root("", tree.nodes[key].name, key, False) for key in node.requires]
    return tree


def declares_crates(cargo_toml: str) -> bool:
    data = load_toml(cargo_toml)
    targets = table(data.get("target"), "target").values()
    sections = [data, table(data.get("workspace"), "workspace"), *(table(each, "a target") for each in targets)]
    return any(section.get(name) for section in sections for name in ("dependencies", "build-dependencies"))
