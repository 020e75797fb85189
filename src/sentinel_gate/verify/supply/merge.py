"""Works out from each lockfile's edges what is direct and what is for development, then keeps each version once."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from sentinel_gate.verify.supply.discover import Lockfile
from sentinel_gate.verify.supply.formats.tree import Node, Root
from sentinel_gate.verify.supply.graph import Package, reference
from sentinel_gate.verify.supply.private import private_keys


class _Standing(NamedTuple):
    """Where a node stands in its lockfile. The smaller, the closer to production."""

    development: bool
    depth: int
    parent: str | None


def merge(lockfiles: Iterable[tuple[Lockfile, list[Root]]], private_scopes: set[str]) -> tuple[Package, ...]:
    closest: dict[str, tuple[tuple[bool, int, bool], Lockfile, Node, str | None]] = {}
    requires: defaultdict[str, set[str]] = defaultdict(set)
    copies: defaultdict[str, list[Node]] = defaultdict(list)
    public: set[str] = set()
    for lockfile, roots in lockfiles:
        nodes = lockfile.tree.nodes
        refs = {key: reference(lockfile.ecosystem, one.name, one.version, one.origin) for key, one in nodes.items()}
        public.update(refs[key] for key in nodes.keys() - private_keys(lockfile.ecosystem, nodes))
        for key, standing in _stand(nodes, roots).items():
            ref = refs[key]
            rank = (standing.development or lockfile.development, standing.depth, lockfile.is_requirements)
            if ref not in closest or rank < closest[ref][0]:
                closest[ref] = rank, lockfile, nodes[key], refs[standing.parent] if standing.parent else None
            requires[ref].update(refs[target] for target in nodes[key].requires if target in refs)
            copies[ref].append(nodes[key])
    return tuple(
        Package(
            ecosystem=lockfile.ecosystem,
            name=node.name,
            version=node.version,
            origin=node.origin,
            direct=depth == 0,
            development=development,
            path=lockfile.path,
            line=node.line,
            parent=parent,
            requires=tuple(sorted(requires[ref] - {ref})),
            license=next((copy.license for copy in copies[ref] if copy.license), None),
            released=next((copy.released for copy in copies[ref] if copy.released), None),
            private=ref not in public or node.name.partition("/")[0] in private_scopes,
        )
        for ref, ((development, depth, _), lockfile, node, parent) in sorted(closest.items())
    )


def _stand(nodes: dict[str, Node], roots: list[Root]) -> dict[str, _Standing]:
    roots = [root for root in roots if root.key in nodes]
    production = [root.key for root in roots if not root.development]
    development = [root.key for root in roots if root.development]
    required = {target for key, node in nodes.items() for target in node.requires if target != key}
    loose = [key for key in nodes if key not in required]
    # With no manifest, what nothing requires must be what the project asked for. With one, it is an indirect
    # dependency by a way that the file does not record, and it stands behind everything whose way is known.
    unknown = len(nodes) + 1
    loose_depth = unknown if roots else 0
    declared = set(development)

    standings: dict[str, _Standing] = {}

    def spread(start: Iterable[str], is_development: bool, depth: int) -> None:
        queue = deque(key for key in dict.fromkeys(start) if key not in standings)
        standings.update(dict.fromkeys(queue, _Standing(is_development, depth, None)))
        while queue:
            key = queue.popleft()
            for target in nodes[key].requires:
                if target in nodes and target not in standings:
                    standings[target] = _Standing(is_development, standings[key].depth + 1, key)
                    queue.append(target)

    spread(production, False, 0)
    installed = [key for key in loose if nodes[key].development is False]
    spread((key for key in installed if key in declared), False, 0)
    spread(installed, False, loose_depth)
    spread((key for key in loose if nodes[key].development is None and key not in declared), False, loose_depth)
    spread((key for key, node in nodes.items() if node.development is False), False, unknown)
    spread(development, True, 0)
    spread(loose, True, loose_depth)
    # What is left requires itself in a circle.
    spread((key for key, node in nodes.items() if not node.development), False, unknown)
    spread(nodes, True, unknown)
    return standings
