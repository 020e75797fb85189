"""What the dependency checks share: saying what they could not see, and where a package comes from."""

from collections.abc import Sequence
from typing import Any

from sentinel_gate.verify.checks import Verdict
from sentinel_gate.verify.findings import Flag
from sentinel_gate.verify.supply.graph import Graph, Package

_MOST_NAMED = 5


def verdict(graph: Graph, flags: Sequence[Flag], gaps: Sequence[str] = (), notes: Sequence[str] = ()) -> Verdict:
    """`gaps` are what the check could not examine. A file that could not be read is always one."""
    if not (graph.files or graph.unread or flags):
        return Verdict(not_applicable="the project has no lockfile and declares no dependencies")
    if not (graph.packages or graph.floating or graph.unread):
        notes = [f"no dependency is listed in {some_of(graph.files) or 'any file'}", *notes]
    if graph.unread_samples:
        notes = [*notes, f"in tests or samples, and not read: {some_of(graph.unread_samples)}"]
    reasons = [*graph.unread[:_MOST_NAMED], *gaps]
    if len(graph.unread) > _MOST_NAMED:
        reasons.append(f"{len(graph.unread) - _MOST_NAMED:,} more problems of the kind")
    return Verdict(flags, not_run="; ".join(reasons) or None, note="; ".join(notes) or None)


def unlocked(graph: Graph) -> list[str]:
    """The gap for checks that need the whole tree."""
    if not graph.unlocked:
        return []
    return [f"no lockfile records all that {some_of(graph.unlocked)} would install; lock it and commit the lockfile"]


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def counted(number: int, noun: str = "package") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def described(graph: Graph, package: Package) -> str:
    """Such as `qs 6.5.0 (through express 4.16.0, for development)`."""
    way = " > ".join(step.label for step in graph.chain(package)[:-1])
    remarks = [f"through {way}"] if way else []
    remarks += ["for development"] if package.development else []
    return f"{package.label} ({', '.join(remarks)})" if remarks else package.label


def whereabouts(package: Package) -> dict[str, Any]:
    """The fields of a flag that place it."""
    return {"path": package.path, "line": package.line, "package": package.name, "version": package.version or None}


def details(graph: Graph, package: Package, **more: object) -> dict[str, Any]:
    way = [step.label for step in graph.chain(package)] if package.parent else None
    known = {"ecosystem": str(package.ecosystem), "dependency_path": way, **more}
    return {name: value for name, value in known.items() if value}
