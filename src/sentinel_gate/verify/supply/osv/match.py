"""Which advisories affect a version, by the OSV schema's rules. Pure: the records come in as arguments."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sentinel_gate.verify.supply.graph import Ecosystem, Graph
from sentinel_gate.verify.supply.osv.records import Advisory, Range
from sentinel_gate.verify.supply.osv.versions import version_key

_HIGH_CVSS = 7.0


@dataclass(frozen=True, kw_only=True)
class Match:
    """One flaw in one version of a package, under however many ids it was published."""

    ecosystem: Ecosystem
    package: str
    version: str
    """Empty for a dependency whose version is unknown, when every version is malicious."""
    ids: tuple[str, ...]
    """The records that list this version, the oldest first."""
    aliases: tuple[str, ...] = ()
    summary: str = ""
    malicious: bool = False
    listed: bool = False
    """A record names this very version, and does not only cover it with a range."""
    cvss: float | None = None
    high: bool = False
    fixed_in: str | None = None
    all_fixed_in: str | None = None
    """The first later version that the advisories name and that none of them affects."""


def names_to_look_up(graph: Graph) -> dict[Ecosystem, set[str]]:
    names: defaultdict[Ecosystem, set[str]] = defaultdict(set)
    for ecosystem, name, _ in graph.versions_to_match():
        names[ecosystem].add(name)
    return dict(names)


def match_graph(graph: Graph, advisories: Mapping[tuple[Ecosystem, str], Sequence[Advisory]]) -> tuple[Match, ...]:
    """`advisories` has every record for each of `names_to_look_up(graph)`."""
    return tuple(
        found
        for ecosystem, name, version in sorted(graph.versions_to_match())
        for found in match_version(ecosystem, version, advisories.get((ecosystem, name), ()))
    )


def match_version(ecosystem: Ecosystem, version: str, advisories: Sequence[Advisory]) -> list[Match]:
    """`advisories` are all those of one package. With no version, only what condemns the whole package matches."""
    if version:
        affecting = {one.id for one in advisories if affects(ecosystem, one, version)}
    else:
        affecting = {one.id for one in advisories if one.malicious and any(map(_is_everything, one.ranges))}
    if not affecting:
        return []
    all_fixed_in = _first_fix(ecosystem, version, advisories)
    matches = []
    for group in _alias_groups(advisories):
        if hits := sorted((one for one in group if one.id in affecting), key=lambda one: (one.published, one.id)):
            ids = tuple(one.id for one in hits)
            cvss = max(_scores(vector for one in group for vector in one.vectors), default=None)
            is_rated_high = any(one.rating in ("HIGH", "CRITICAL") for one in group)
            # A title is better than the start of a description, and PYSEC records have only the second.
            summaries = sorted((one.summary for one in hits if one.summary), key=lambda text: text.endswith("…"))
            matches.append(
                Match(
                    ecosystem=ecosystem,
                    package=hits[0].package,
                    version=version,
                    ids=ids,
                    aliases=tuple(sorted({alias for one in hits for alias in one.aliases}.difference(ids))),
                    summary=summaries[0] if summaries else "",
                    malicious=any(one.malicious for one in hits),
                    listed=any(version in one.versions for one in hits),
                    cvss=cvss,
                    high=is_rated_high if cvss is None else cvss >= _HIGH_CVSS,
                    fixed_in=_first_fix(ecosystem, version, group),
                    all_fixed_in=all_fixed_in,
                )
            )
    return sorted(matches, key=lambda match: match.ids)


def affects(ecosystem: Ecosystem, advisory: Advisory, version: str) -> bool:
    key = version_key(ecosystem, version)
    return any(_in_range(ecosystem, events, key) for events in advisory.ranges) or any(
        version_key(ecosystem, listed) == key for listed in advisory.versions
    )


def _in_range(ecosystem: Ecosystem, events: Range, key: tuple[Any, ...]) -> bool:
    limits = [version for kind, version in events if kind == "limit"]
    if limits and not any(limit == "*" or key < version_key(ecosystem, limit) for limit in limits):
        return False
    # `introduced: 0` is before every version, even 0.0.0-alpha. The empty tuple sorts so.
    bounds = [(() if (kind, at) == ("introduced", "0") else version_key(ecosystem, at), kind) for kind, at in events]
    affected = False
    previous: tuple[Any, ...] | None = None
    for bound in sorted({bound for bound, _ in bounds if bound <= key}):
        if previous is not None and (previous, "last_affected") in bounds:
            affected = False
        introduced, fixed = (bound, "introduced") in bounds, (bound, "fixed") in bounds
        # Both at one version: one span ends where the next starts, or else the span is empty.
        affected = affected if introduced == fixed else introduced
        previous = bound
    return affected and not (previous != key and (previous, "last_affected") in bounds)


def _is_everything(events: Range) -> bool:
    return bool(events) and all(event == ("introduced", "0") for event in events)


def _first_fix(ecosystem: Ecosystem, version: str, advisories: Sequence[Advisory]) -> str | None:
    key = version_key(ecosystem, version)
    named = {at for one in advisories for events in one.ranges for kind, at in events if kind == "fixed"}
    later = sorted((version_key(ecosystem, at), at) for at in named if version_key(ecosystem, at) > key)
    return next((at for _, at in later if not any(affects(ecosystem, one, at) for one in advisories)), None)


def _alias_groups(advisories: Sequence[Advisory]) -> list[list[Advisory]]:
    """Records that share an id or an alias, directly or through others."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while leaders.setdefault(name, name) != name:
            name = leaders[name]
        return name

    for advisory in advisories:
        for alias in advisory.aliases:
            leaders[leader(alias)] = leader(advisory.id)
    groups: defaultdict[str, list[Advisory]] = defaultdict(list)
    for advisory in advisories:
        groups[leader(advisory.id)].append(advisory)
    return list(groups.values())


def _scores(vectors: Iterable[str]) -> list[float]:
    import cvss

    scores = []
    for vector in set(vectors):
        kind = {"CVSS:4": cvss.CVSS4, "CVSS:3": cvss.CVSS3}.get(vector[:6], cvss.CVSS2)
        try:
            scores.append(float(kind(vector).base_score))
        except cvss.CVSSError:
            continue
    return scores
