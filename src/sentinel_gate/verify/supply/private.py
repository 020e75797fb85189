"""Tells a private registry from a mirror of the public one. Where a lockfile does not show which, it is a mirror."""

import re
from collections import Counter
from collections.abc import Mapping

from sentinel_gate.verify.supply.formats.tree import Node
from sentinel_gate.verify.supply.graph import Ecosystem, Origin

_PUBLIC = re.compile(r"pypi|(?:https?://)?(?:[\w-]+\.)*(?:pypi\.org|pypi\.python\.org|npmjs\.org|yarnpkg\.com)(?:/.*)?")


def private_keys(ecosystem: Ecosystem, nodes: Mapping[str, Node]) -> set[str]:
    indexes = {key: _index(node.index) for key, node in nodes.items() if node.origin is Origin.REGISTRY}
    if ecosystem is Ecosystem.NPM:
        # A mirror serves names without a scope too.
        mirrors = {"", *(index for key, index in indexes.items() if not nodes[key].name.startswith("@"))}
    else:
        mirrors = {"", *(index for index, _ in Counter(indexes.values()).most_common(1) if "" not in indexes.values())}
    return {key for key, index in indexes.items() if index not in mirrors}


def scopes_in(npmrc: str) -> set[str]:
    """The scopes that an `.npmrc` sends to a registry of their own."""
    registries = dict(re.findall(r"(?m)^[ \t]*(@[\w.-]+:|)registry[ \t]*=[ \t]*\"?([^\s\"]+)", npmrc))
    main = _index(registries.pop("", ""))
    return {scope.rstrip(":") for scope, url in registries.items() if _index(url) not in ("", main)}


def _index(address: str) -> str:
    """Empty for the public registry."""
    return "" if _PUBLIC.fullmatch(address[:300].lower()) else address.rstrip("/")
