"""What the dependency checks judge, and how a run gathers it. The readers load only when a run needs them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime

from sentinel_gate.verify.run import Run
from sentinel_gate.verify.supply.graph import Ecosystem, Graph, Origin
from sentinel_gate.verify.supply.network import is_offline
from sentinel_gate.verify.supply.osv.match import Match, match_graph, names_to_look_up


@dataclass(frozen=True, kw_only=True)
class Audit:
    """A graph, and what the advisories say of it. The graph alone is enough to ask them again."""

    graph: Graph
    matches: tuple[Match, ...] = ()
    dates: Mapping[Ecosystem, str] = field(default_factory=dict)
    """The day of each ecosystem's newest advisory."""
    missing: tuple[str, ...] = ()
    """Why advisories were absent, incomplete or too old."""
    without_supply_stage: bool = False
    """No other check will report a malicious package."""


@dataclass(frozen=True, kw_only=True)
class Published:
    """What is known of one package besides its advisories."""

    ref: str
    license: str | None
    """Empty if it states none; None if that is not known."""
    last_release: date | None


@dataclass(frozen=True, kw_only=True)
class Upkeep:
    graph: Graph
    published: tuple[Published, ...]
    failures: tuple[str, ...]
    """Why some look-ups failed."""
    today: date
    commercial: bool


def collect_audit(run: Run) -> Audit:
    return run.shared(_audit)


def collect_direct_audit(run: Run) -> Audit:
    audit = collect_audit(run)
    direct = tuple(replace(package, requires=()) for package in audit.graph.packages if package.direct)
    names = {(package.ecosystem, package.name) for package in (*direct, *audit.graph.own)}
    names |= {(floating.ecosystem, floating.name) for floating in audit.graph.floating}
    return replace(
        audit,
        graph=replace(audit.graph, packages=direct),
        matches=tuple(match for match in audit.matches if (match.ecosystem, match.package) in names),
        without_supply_stage="supply" not in run.options.stages,
    )


def collect_upkeep(run: Run) -> Upkeep:
    from sentinel_gate.verify.supply.releases.lookup import look_up

    graph, today = run.shared(_graph), datetime.now(UTC).date()
    # The project's own packages are not something that it takes from others.
    others = [package for package in graph.packages if package.origin not in (Origin.WORKSPACE, Origin.PATH)]
    releases = look_up(others, today, is_offline(run.options), run.progress)
    return Upkeep(
        graph=replace(graph, packages=tuple(replace(package, requires=()) for package in graph.packages)),
        published=tuple(
            Published(ref=ref, license=release.license, last_release=release.last_release)
            for ref, release in releases.by_ref.items()
        ),
        failures=tuple(sorted(releases.failures)),
        today=today,
        commercial=run.manifest.commercial if run.manifest else True,
    )


def audit_facts(audit: Audit) -> dict[str, str]:
    """The older of the ecosystems' dates, as the report is no fresher than that."""
    return {"advisories_date": min(audit.dates.values())} if audit.dates else {}


def _graph(run: Run) -> Graph:
    from sentinel_gate.verify.supply.releases.config import NpmConfig
    from sentinel_gate.verify.targets.locking import locked

    run.progress("reading lockfiles")
    graph = run.shared(locked).graph
    if run.target.package and (scopes := NpmConfig().private_scopes):
        # Sentinel made this lock from the operator's own registries, so their settings say what is private.
        packages = (replace(one, private=one.name.partition("/")[0] in scopes) for one in graph.packages)
        graph = replace(graph, packages=tuple(packages))
    return graph if run.options.rubric > 1 else replace(graph, own=())


def _audit(run: Run) -> Audit:
    from sentinel_gate.verify.supply.osv.local import look_up

    graph = run.shared(_graph)
    found = look_up(names_to_look_up(graph), run.options, run.progress)
    matches = match_graph(graph, found.advisories)
    missing = tuple(why for ecosystem, why in found.missing.items() if ecosystem in graph.ecosystems)
    return Audit(graph=graph, matches=matches, dates=found.dates, missing=missing)
