"""A dependency graph as a CycloneDX 1.6 document. The same graph always gives the same bytes."""

from typing import Any
from urllib.parse import quote

from cyclonedx.spdx import fixup_id, is_expression

from sentinel_gate import __version__
from sentinel_gate.verify.supply.graph import Ecosystem, Graph, Origin, Package

_LONGEST_LICENSE = 300


def cyclonedx(graph: Graph, name: str, version: str | None = None) -> dict[str, Any]:
    """`name` and `version` are the project's own."""
    locked = {(package.ecosystem, package.name) for package in graph.packages}
    # A floating dependency is listed with no version, rather than left out or given a guess.
    floating = [
        Package(
            ecosystem=one.ecosystem,
            name=one.name,
            version="",
            origin=one.origin,
            direct=True,
            development=one.development,
            path=one.path,
        )
        for one in graph.floating
        if (one.ecosystem, one.name) not in locked
    ]
    everything = sorted(
        [*graph.packages, *floating], key=lambda one: (one.origin is not Origin.REGISTRY, one.development)
    )
    # A copy from git beside the same version from the registry is still one name and version.
    kept: dict[tuple[Ecosystem, str, str], Package] = {}
    standing_for = {one.ref: kept.setdefault((one.ecosystem, one.name, one.version), one).ref for one in everything}
    requires: dict[str, set[str]] = {"project": {standing_for[one.ref] for one in everything if one.direct}}
    for package in everything:
        own = standing_for[package.ref]
        requires.setdefault(own, set()).update({standing_for[ref] for ref in package.requires} - {own})
    project = {"type": "application", "bom-ref": "project", "name": name} | ({"version": version} if version else {})
    document = {
        "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "sentinel", "version": __version__}]},
            "component": project,
        },
        "components": [_component(package) for _, package in sorted(kept.items())],
        "dependencies": [{"ref": ref, "dependsOn": sorted(targets)} for ref, targets in sorted(requires.items())],
    }
    if graph.unread or graph.unlocked or graph.floating:
        document["compositions"] = [{"aggregate": "incomplete", "dependencies": ["project"]}]
    return document


def _component(package: Package) -> dict[str, Any]:
    properties = {
        "sentinel:path": package.path,
        "sentinel:origin": str(package.origin),
        "sentinel:direct": str(package.direct).lower(),
        "sentinel:development": str(package.development).lower(),
    }
    component = {
        "type": "library",
        "bom-ref": package.ref,
        "name": package.name,
        "version": package.version[:1024],
        "scope": "excluded" if package.development else "required",
        # Other tools match advisories by purl, so a package from elsewhere must not have a registry's.
        "purl": _purl(package) if package.origin is Origin.REGISTRY else None,
        "licenses": [_license(package.license[:_LONGEST_LICENSE])] if package.license else None,
        "properties": [{"name": name, "value": value} for name, value in properties.items()],
    }
    return {name: value for name, value in component.items() if value}


def _purl(package: Package) -> str:
    version = f"@{quote(package.version, safe='', errors='replace')}" if package.version else ""
    kind = {Ecosystem.GO: "golang", Ecosystem.CRATES: "cargo"}.get(package.ecosystem, package.ecosystem.lower())
    return f"pkg:{kind}/{quote(package.name, errors='replace')}{version}"


def _license(stated: str) -> dict[str, Any]:
    if identifier := fixup_id(stated):
        return {"license": {"id": identifier}}
    return {"expression": stated} if is_expression(stated) else {"license": {"name": stated}}
