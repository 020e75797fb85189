"""The checks that rest on advisories."""

from collections.abc import Iterator

from sentinel_gate.verify.checks import Check, Verdict
from sentinel_gate.verify.findings import Flag, Severity
from sentinel_gate.verify.supply.checks.verdicts import (
    counted,
    described,
    details,
    some_of,
    unlocked,
    verdict,
    whereabouts,
)
from sentinel_gate.verify.supply.evidence import Audit
from sentinel_gate.verify.supply.graph import Graph, Origin, Package, reference
from sentinel_gate.verify.supply.osv.match import Match

_CLEAN_UP = "Treat every machine that installed it as compromised, and replace the credentials that it could reach."


def _judge_direct(audit: Audit) -> Verdict:
    graph = audit.graph
    flags = [_vulnerable(graph, *hit) for hit in _hits(audit) if hit[0].direct and not hit[1].malicious]
    if audit.without_supply_stage:
        flags += _malicious(audit, Severity.HIGH) + _itself_malicious(audit, Severity.HIGH)
    gaps, notes = list(audit.missing), _scope(audit, [package for package in graph.packages if package.direct])
    unknown = [one for one in graph.floating if one.origin is Origin.REGISTRY]
    if production := sorted({one.name for one in unknown if not one.development}):
        gaps.append(f"nothing fixes the version of {some_of(production)}, and a range cannot be checked")
    if development := sorted({one.name for one in unknown if one.development}):
        notes.append(f"not checked, for development and with no fixed version: {some_of(development)}")
    return verdict(graph, flags, gaps, notes)


def _judge_transitive(audit: Audit) -> Verdict:
    graph = audit.graph
    flags = [_vulnerable(graph, *hit) for hit in _hits(audit) if not hit[0].direct and not hit[1].malicious]
    notes = _scope(audit, [package for package in graph.packages if not package.direct])
    if graph.flat:
        notes.append(f"the pins in {some_of(graph.flat)} count as direct, and what they leave out is not checked")
    return verdict(graph, flags, [*audit.missing, *unlocked(graph)], notes)


def _judge_malicious(audit: Audit) -> Verdict:
    graph = audit.graph
    flags = _malicious(audit, Severity.CRITICAL) + _itself_malicious(audit, Severity.CRITICAL)
    gaps, notes = [*audit.missing, *unlocked(graph)], _scope(audit, list(graph.packages))
    for own in graph.own:
        if own.ecosystem not in audit.dates and not audit.missing:
            # Source that may never have been published needs no advisories for that alone. A distribution does.
            is_distribution = own.path.lower().endswith(("metadata", "pkg-info"))
            (gaps if is_distribution else notes).append(f"{own.label} itself was not looked up: no advisories")
    hits = [*_hits(audit), *_own_hits(audit)]
    if namesakes := sorted({one.name for one, match in hits if match.malicious and _is_namesake(one, match)}):
        notes.append(f"private, but a public package of the same name is malware: {some_of(namesakes)}")
    if development := sorted({one.name for one in graph.floating if one.development}):
        notes.append(f"checked by name alone, for development and with no fixed version: {some_of(development)}")
    return verdict(graph, flags, gaps, notes)


def _own_hits(audit: Audit) -> Iterator[tuple[Package, Match]]:
    own = {(one.ecosystem, one.name, one.version): one for one in audit.graph.own}
    for match in audit.matches:
        if package := own.get((match.ecosystem, match.package, match.version)):
            yield package, match


def _is_namesake(package: Package, match: Match) -> bool:
    """Attackers publish under the names of private packages, and the record then condemns every version."""
    return package.private and not match.listed


def _itself_malicious(audit: Audit, severity: Severity) -> list[Flag]:
    return [
        Flag(
            message=f"This package, {package.label}, is itself known to be malicious: {_titled(match)}",
            key=f"{package.ecosystem}:{package.name}:{match.ids[0]}:itself",
            subject=package.version,
            severity=Severity.HIGH if package.private else severity,
            remediation=f"Do not install it. {_CLEAN_UP} If this is your own unpublished project, which only shares "
            "the name, rename it or mark it private.",
            advisories=match.ids,
            details=details(audit.graph, package, fixed_in=match.fixed_in, aliases=list(match.aliases)),
            **whereabouts(package),
        )
        for package, match in _own_hits(audit)
        if match.malicious and not _is_namesake(package, match)
    ]


def _hits(audit: Audit) -> Iterator[tuple[Package, Match]]:
    """A floating dependency stands in as a direct package with no version."""
    floating = {
        reference(one.ecosystem, one.name, "", one.origin): Package(
            ecosystem=one.ecosystem,
            name=one.name,
            version="",
            direct=True,
            development=one.development,
            path=one.path,
            line=one.line,
        )
        for one in audit.graph.floating
    }
    packages = floating | audit.graph.by_ref
    for match in audit.matches:
        if package := packages.get(reference(match.ecosystem, match.package, match.version, Origin.REGISTRY)):
            yield package, match


def _vulnerable(graph: Graph, package: Package, match: Match) -> Flag:
    severity = Severity.LOW if package.development else Severity.HIGH if match.high else Severity.MEDIUM
    fix = f"Fixed in {match.fixed_in}." if match.fixed_in else "The advisory names no fixed version."
    return Flag(
        message=f"{described(graph, package)} has {_titled(match)} {fix}",
        key=f"{package.ecosystem}:{package.name}:{match.ids[0]}",
        subject=package.version,
        severity=severity,
        remediation=_upgrade(graph, package, match),
        advisories=match.ids,
        details=details(graph, package, fixed_in=match.fixed_in, cvss=match.cvss, aliases=list(match.aliases)),
        **whereabouts(package),
    )


def _malicious(audit: Audit, severity: Severity) -> list[Flag]:
    return [
        Flag(
            message=f"{described(audit.graph, package)} is known to be malicious: {_titled(match)}",
            key=f"{package.ecosystem}:{package.name}:{match.ids[0]}",
            subject=package.version,
            severity=Severity.HIGH if package.private else severity,
            remediation=f"Remove {package.label}"
            + (f", or upgrade it to {match.fixed_in}" if match.fixed_in else "")
            + f". {_CLEAN_UP}",
            advisories=match.ids,
            details=details(audit.graph, package, fixed_in=match.fixed_in, aliases=list(match.aliases)),
            **whereabouts(package),
        )
        for package, match in _hits(audit)
        if match.malicious and not _is_namesake(package, match)
    ]


def _titled(match: Match) -> str:
    cves = [alias for alias in match.aliases if alias.startswith("CVE-")]
    named = f"{match.ids[0]} ({some_of(cves)})" if cves else match.ids[0]
    title = f"{named}: {match.summary}" if match.summary else named
    return title if title.endswith((".", "…")) else f"{title}."


def _upgrade(graph: Graph, package: Package, match: Match) -> str:
    if not match.fixed_in:
        return f"See whether a later release of {package.name} mends this; if none does, replace the package."
    advice = f"Upgrade {package.name} to {match.fixed_in}"
    if match.all_fixed_in not in (None, match.fixed_in):
        advice += f", or to {match.all_fixed_in}, which no advisory affects"
    if package.parent:
        return f"{advice}. If {graph.chain(package)[0].name} holds it back, upgrade that too, or override the version."
    return f"{advice}."


def _scope(audit: Audit, packages: list[Package]) -> list[str]:
    matched = sum(package.origin is Origin.REGISTRY and package.ecosystem in audit.dates for package in packages)
    notes = (
        [f"{counted(matched)} against advisories of {min(audit.dates.values())}"]
        if audit.dates and audit.graph.ecosystems
        else []
    )
    if elsewhere := sorted({package.name for package in packages if package.origin in (Origin.GIT, Origin.URL)}):
        notes.append(f"not from a registry, so no advisory covers them: {some_of(elsewhere)}")
    return notes


DIRECT_VULNERABILITIES = Check(
    id="direct-vulnerabilities",
    title="Vulnerabilities in direct dependencies",
    severities=(Severity.HIGH, Severity.MEDIUM, Severity.LOW),
    fails_on="An advisory on a dependency that the project itself declares.",
    description=(
        "Each fixed version is matched against OSV. Records that are aliases of each other make one finding. "
        "It is high from CVSS 7, else medium, and low in a dependency that only development uses.\n\n"
        "A range is not a version: while a production dependency floats, this check has not run. "
        "It does not ask whether the project calls the vulnerable code."
    ),
    remediation="Upgrade to the version that the finding names, and update the lockfile.",
    judge=_judge_direct,
)

MALICIOUS_PACKAGES = Check(
    id="malicious-packages",
    title="Malicious packages",
    severities=(Severity.CRITICAL, Severity.HIGH),
    fails_on="A known malicious version anywhere in the tree, development included, or the package itself.",
    description=(
        "An advisory is about malware when its id starts with `MAL-` or it names CWE-506. A package whose every "
        "version is malicious is found even when its version floats. Malware that nobody has reported is not. "
        "From rubric 2, the project's own name and version are looked up too.\n\n"
        "A [private package](../concepts/supply-chain.md#private-packages) is not the public one of the same name. "
        "It is a finding only if the record lists its exact version, and then high."
    ),
    remediation=f"Remove the package. {_CLEAN_UP}",
    judge=_judge_malicious,
)

TRANSITIVE_VULNERABILITIES = Check(
    id="transitive-vulnerabilities",
    title="Vulnerabilities in indirect dependencies",
    severities=(Severity.HIGH, Severity.MEDIUM, Severity.LOW),
    fails_on="An advisory on a package that a dependency brings in.",
    description=(
        "Graded like `direct-vulnerabilities`. The finding gives a shortest path from a direct dependency, "
        "where the lockfile records one. Nothing is resolved or installed, so without a lockfile it has not run."
    ),
    remediation="Update the lockfile, upgrade the dependency that brings the package in, or override its version.",
    judge=_judge_transitive,
)
