"""Sums up the evidence of every stage as capabilities and dependencies. Like the checks, this reads nothing else."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from sentinel_gate.discovery.effects import guess_effect
from sentinel_gate.discovery.parameters import parameters_of
from sentinel_gate.verify.capabilities import KINDS, Capabilities, Capability, Sighting, ToolSummary
from sentinel_gate.verify.dynamic.evidence import DynamicEvidence
from sentinel_gate.verify.dynamic.plausible import INPUT_DOMAIN
from sentinel_gate.verify.instructions.stage import InstructionsEvidence
from sentinel_gate.verify.static.catalogue.powers import ANY_HOST
from sentinel_gate.verify.static.code import Code
from sentinel_gate.verify.static.code_checks import gaps_in, no_handler_in
from sentinel_gate.verify.static.declaration import Declaration
from sentinel_gate.verify.supply.evidence import Audit

T = TypeVar("T")

_MOST_PLACES = 3


def capabilities_in(gathered: Sequence[object], *, is_runnable: bool) -> Capabilities:
    """`gathered` is each collector's evidence. A skill is not runnable, so it lacks nothing by not being run."""
    code, dynamic = _last(Code, gathered), _last(DynamicEvidence, gathered)
    instructions = _last(InstructionsEvidence, gathered)
    places: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for each in _sightings(_last(Declaration, gathered), code, instructions, dynamic):
        places[each.kind, each.name][each.where] = None
    has_run = dynamic is not None and not dynamic.unhealthy
    unexamined = []
    if not code or code.sightings is None:
        unexamined.append("its code was not analysed")
    elif gaps_in(code) or no_handler_in(code):
        unexamined.append("some of its code could not be analysed")
    if is_runnable and not has_run:
        unexamined.append("it did not run, so its tools were not listed")
    return Capabilities(
        tools=tuple(map(_tool, dynamic.tools)) if dynamic and has_run else None if is_runnable else (),
        instructions=dynamic.instructions if dynamic else "",
        uses={
            kind: tuple(
                Capability(name, tuple(seen)[:_MOST_PLACES])
                for (of, name), seen in sorted(places.items())
                if of == kind
            )
            for kind in KINDS
        },
        agent_files=instructions.digests if instructions else {},
        unexamined=tuple(unexamined),
    )


def dependencies_in(audit: Audit | None) -> dict[str, tuple[str, ...]] | None:
    """The versions in production, by `ECOSYSTEM:NAME`. None if the supply stage did not read them."""
    if not audit:
        return None
    versions: defaultdict[str, set[str]] = defaultdict(set)
    for package in audit.graph.packages:
        if not package.development:
            versions[f"{package.ecosystem}:{package.name}"].add(package.version or str(package.origin))
    for floating in audit.graph.floating:
        if not floating.development:
            versions[f"{floating.ecosystem}:{floating.name}"].add(floating.wanted or "any")
    return {name: tuple(sorted(each)) for name, each in sorted(versions.items())}


def _last(kind: type[T], gathered: Sequence[object]) -> T | None:
    return next((each for each in reversed(gathered) if isinstance(each, kind)), None)


def _sightings(
    declaration: Declaration | None,
    code: Code | None,
    instructions: InstructionsEvidence | None,
    dynamic: DynamicEvidence | None,
) -> Iterator[Sighting]:
    if declaration:
        yield from declaration.sightings
    if code:
        yield from (Sighting("host", host.name, f"{host.path}:{host.line}") for host in code.hosts)
        yield from code.sightings or ()
    if instructions:
        yield from instructions.sightings
    for reach in dynamic.confinement.reaches if dynamic and dynamic.confinement else ():
        host = ANY_HOST if reach.host == INPUT_DOMAIN else reach.host
        yield Sighting("host", host, "tried while installing" if reach.installing else "tried in the sandbox")


def _tool(definition: dict[str, Any]) -> ToolSummary:
    schema = _table(definition.get("inputSchema"))
    # The server may be hostile, so nothing is assumed of the definition's form.
    named = {"name": definition["name"], "annotations": _table(definition.get("annotations"))}
    return ToolSummary(
        name=definition["name"],
        effect=guess_effect(named, parameters_of(schema)).effect.value,
        description=str(definition.get("description") or ""),
        parameters={
            name: str(_table(each).get("description") or "") for name, each in _table(schema.get("properties")).items()
        },
        digest=hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()[:32],
    )


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
