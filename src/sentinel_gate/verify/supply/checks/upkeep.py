"""The checks on who keeps a package up, and on what terms."""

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
from sentinel_gate.verify.supply.evidence import Upkeep
from sentinel_gate.verify.supply.graph import Origin, Package
from sentinel_gate.verify.supply.licenses import Terms, terms_of
from sentinel_gate.verify.supply.releases.lookup import MAINTAINED_FOR

_LONGEST_LICENSE = 120


def _judge_unmaintained(upkeep: Upkeep) -> Verdict:
    graph = upkeep.graph
    unknown = []
    flags: dict[str, Flag] = {}
    # Of several versions of one package, the finding is placed at the one closest to production.
    for known in sorted(upkeep.published, key=lambda known: _distance(graph.by_ref[known.ref]), reverse=True):
        package = graph.by_ref[known.ref]
        if known.last_release is None:
            unknown.append(package)
        elif upkeep.today - known.last_release > MAINTAINED_FOR:
            key = f"{package.ecosystem}:{package.name}"
            flags[key] = Flag(
                message=f"{described(graph, package)} has had no release since {known.last_release}.",
                key=key,
                details=details(graph, package, last_release=str(known.last_release)),
                **whereabouts(package),
            )
    gaps, notes = _not_known(upkeep, "last release", [one for one in unknown if one.origin is Origin.REGISTRY])
    return verdict(graph, list(flags.values()), gaps, notes)


def _judge_licenses(upkeep: Upkeep) -> Verdict:
    if not upkeep.commercial:
        return Verdict(not_applicable="the manifest says that the agent is not commercial")
    graph = upkeep.graph
    flags, unknown, unclear = [], [], set()
    for known in upkeep.published:
        package = graph.by_ref[known.ref]
        if known.license is None and package.origin is Origin.REGISTRY:
            unknown.append(package)
        elif (terms := terms_of(known.license or "")) is Terms.UNKNOWN:
            unclear.add(package.name)
        elif terms is Terms.STRONG_COPYLEFT:
            stated = str(known.license)[:_LONGEST_LICENSE]
            flags.append(
                Flag(
                    message=f"{described(graph, package)} is under {stated}, a strong copyleft licence.",
                    key=f"{package.ecosystem}:{package.name}",
                    subject=stated,
                    severity=Severity.LOW if package.development else Severity.HIGH,
                    details=details(graph, package, license=stated),
                    **whereabouts(package),
                )
            )
    gaps, notes = _not_known(upkeep, "licence", unknown)
    if unclear:
        notes.append(f"no licence that Sentinel knows is stated by {some_of(sorted(unclear))}")
    return verdict(graph, flags, gaps, notes)


def _not_known(upkeep: Upkeep, what: str, packages: list[Package]) -> tuple[list[str], list[str]]:
    """Gaps and notes. What only development uses could be a low finding at worst, so it does not stop the check."""
    gaps, notes = unlocked(upkeep.graph), []
    why = some_of(upkeep.failures) or "the configured index does not say"
    if production := sorted({package.name for package in packages if not package.development}):
        gaps.append(f"the {what} of {some_of(production)} is not known: {why}")
    if development := {package.name for package in packages if package.development}:
        notes.append(f"the {what} of {counted(len(development))} for development is not known")
    return gaps, notes


def _distance(package: Package) -> tuple[bool, bool, str]:
    return package.development, not package.direct, package.version


UNMAINTAINED = Check(
    id="unmaintained",
    title="Unmaintained packages",
    severities=(Severity.LOW,),
    fails_on="A package with no release for two years.",
    description=(
        "It is the package's latest release that counts, not the version in use. The date comes from the lockfile "
        "where that shows a recent release, else from the index that the operator's pip or npm is configured for."
    ),
    remediation="Move to a maintained package, or accept the finding if the package is small and finished.",
    judge=_judge_unmaintained,
)

LICENSES = Check(
    id="licenses",
    title="Licences",
    severities=(Severity.HIGH, Severity.LOW),
    fails_on="A dependency of a commercial agent that is under strong copyleft, with no permissive choice.",
    description=(
        "Strong copyleft is the GPL, AGPL, SSPL, EUPL, OSL, CPAL, RPL, CeCILL, Parity and Sleepycat licences. "
        "The LGPL, the MPL and the GPL with a linking exception pass, and so does an `OR` with a permissive choice. "
        "For development it is low.\n\n"
        "It reads what the lockfile, the index or the package's own metadata states. It is not legal advice."
    ),
    remediation=(
        "Replace the package, obtain it under other terms, or meet its terms by publishing the agent's source. "
        'If the agent is not commercial, set `"commercial": false` in the manifest.'
    ),
    judge=_judge_licenses,
)
