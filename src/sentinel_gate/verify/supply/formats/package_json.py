"""package.json, and the ways in which npm, pnpm, Yarn and Bun all write a request for a package."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from sentinel_gate.verify.supply.formats.syntax import items, load_json, matches_by_line, table, text
from sentinel_gate.verify.supply.formats.tree import Declaration, Declarations, Node, Tree
from sentinel_gate.verify.supply.graph import Origin

SECTIONS = {"dependencies": False, "optionalDependencies": False, "peerDependencies": False, "devDependencies": True}
"""Each section, and whether it is for development."""

EXACT = re.compile(r"\d+\.\d+\.\d+(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?")
_GIT = re.compile(
    r"^(?:git[+@:]|ssh:|github:|gitlab:|bitbucket:|gist:|[\w-][\w.-]*+/[\w.-]++(?:#|$))"
    r"|\.git(?:#|$)|#commit[=:]|//codeload\.|/repository/archive"
    r"|^https?://(?:[^/@]*+@)?(?:github\.com|gitlab\.com|bitbucket\.org)/[^/]++/[^/#]++(?:#|$)"
)
_REGISTRY_TARBALL = re.compile(r"/((?:@[^/]++/)?([^/]++))/-/\2-(\d[^/#?]*)\.tgz(?:[#?]|$)")
_NAME = re.compile(r"(?:@[\w.~-]++/)?[\w.~-]+")


def split_request(request: str) -> tuple[str, str]:
    """`@scope/name@range` as its name and range."""
    name, _, wanted = request[1:].partition("@")
    return request[:1] + name, wanted


def unalias(name: str, wanted: str) -> tuple[str, str]:
    """The real name and range behind `npm:name@range`, or Yarn's `npm:range`."""
    if not wanted.startswith("npm:"):
        return name, wanted
    target = wanted.removeprefix("npm:")
    real, inner = split_request(target)
    if inner or (_NAME.fullmatch(real) and not re.match(r"[~v]?\d+(?:\.|$)|x$|latest$|next$", real)):
        return real, inner
    return name, target


def origin_of(wanted: str) -> Origin:
    if wanted.startswith("workspace:"):
        return Origin.WORKSPACE
    if wanted.startswith(("file:", "link:", "portal:", "exec:", ".", "/", "~/")):
        return Origin.PATH
    if _GIT.search(wanted):
        return Origin.GIT
    if wanted.startswith(("http://", "https://")):
        # Spelling out a registry's own address must not take a package out of the audit.
        return Origin.REGISTRY if registry_tarball(wanted) else Origin.URL
    return Origin.REGISTRY


def registry_tarball(address: str) -> tuple[str, str] | None:
    """The name and version in an address of the form that npm registries give their files."""
    found = _REGISTRY_TARBALL.search(address) if address.startswith(("http://", "https://")) else None
    return (found[1], found[3]) if found else None


def registry_of(address: str) -> str:
    """The scheme and host in the address of a package's file."""
    return "/".join(address.split("/", 3)[:3]) if address.startswith(("http://", "https://")) else ""


def add_what_is_fetched(tree: Tree, key: str, address: str) -> None:
    """An install takes the file at an entry's address, whatever name and version the entry claims."""
    node, published = tree.nodes[key], registry_tarball(address)
    if published and node.origin is Origin.REGISTRY and published != (node.name, node.version.partition("+")[0]):
        fetched = f"{key} fetches"
        tree.nodes[fetched] = Node(name=published[0], version=published[1], line=node.line)
        node.requires.append(fetched)


def requests(entry: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The section, name and range of each request in a manifest, or in a lockfile's copy of one."""
    own = table(entry.get("devDependencies"), "devDependencies")
    for section in SECTIONS:
        for name, wanted in table(entry.get(section), section).items():
            # A library's users supply its peers; the copy in its own lockfile is there for its tests.
            if not (section == "peerDependencies" and name in own):
                yield section, name, text(wanted, f"the version of {name}")


def optional_peers(entry: dict[str, Any]) -> set[str]:
    described = table(entry.get("peerDependenciesMeta"), "peerDependenciesMeta")
    return {name for name, about in described.items() if isinstance(about, dict) and about.get("optional")}


def license_of(entry: dict[str, Any]) -> str | None:
    """The `license` field, or the objects and lists that old packages have in its place."""
    stated = entry.get("license") or entry.get("licenses")
    choices = stated if isinstance(stated, list) else [stated]
    names = [choice.get("type") if isinstance(choice, dict) else choice for choice in choices]
    return " OR ".join(name for name in names if name and isinstance(name, str)) or None


def overridden_names(selectors: Iterable[str]) -> set[str]:
    """The names in selectors such as `a>b`, `**/b` and `b@^1`."""
    return {name for selector in selectors for name in _NAME.findall(selector)}


def read_package_json(source: str) -> Declarations:
    data = load_json(source)
    lines = _lines(source)
    unneeded = optional_peers(data)
    wanted = [
        _declaration(section, name, written, lines.get((section, name)))
        for section, name, written in requests(data)
        if not (section == "peerDependencies" and name in unneeded)
    ]
    workspaces = data.get("workspaces")
    patterns = workspaces.get("packages") if isinstance(workspaces, dict) else workspaces
    overrides = (data.get("overrides"), data.get("resolutions"), table(data.get("pnpm"), "pnpm").get("overrides"))
    return Declarations(
        wanted=tuple(wanted),
        name=text(data.get("name"), "name"),
        version=str(data.get("version") or ""),
        private=data.get("private") is True,
        workspaces=tuple(text(pattern, "a workspace") for pattern in items(patterns, "workspaces")),
        overridden=frozenset(overridden_names(key for group in overrides for key in table(group, "overrides"))),
    )


def _declaration(section: str, name: str, written: str, line: int | None) -> Declaration:
    package, wanted = registry_tarball(written) or unalias(name, written)
    origin = origin_of(wanted)
    if origin is Origin.REGISTRY:
        pin = exact[0] if (exact := EXACT.fullmatch(wanted.lstrip("=v "))) else None
    elif origin is Origin.GIT:
        pin = "" if re.search(r"[#=/][0-9a-f]{7,40}$", wanted) else None
    else:
        pin = ""
    return Declaration(
        name=name,
        package=package,
        written=written,
        range=wanted,
        pin=pin,
        origin=origin,
        development=SECTIONS[section],
        may_be_unlocked=section == "peerDependencies",
        line=line,
    )


def _lines(source: str) -> dict[tuple[str, str], int]:
    lines: dict[tuple[str, str], int] = {}
    section = ""
    for found, line in matches_by_line(source, r'"([^"\s]{1,214})"\s*+:\s*+(\{)?'):
        if found[2]:
            section = found[1]
        else:
            lines.setdefault((section, found[1]), line)
    return lines
