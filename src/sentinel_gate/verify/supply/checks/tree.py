"""The checks on the shape of the dependency tree."""

from collections import Counter

from sentinel_gate.verify.checks import Check, Verdict
from sentinel_gate.verify.findings import Flag, Severity
from sentinel_gate.verify.supply.checks.verdicts import unlocked, verdict
from sentinel_gate.verify.supply.evidence import Audit
from sentinel_gate.verify.supply.graph import Ecosystem, Floating, Origin

MOST_PACKAGES = {Ecosystem.PYPI: 200, Ecosystem.NPM: 750, Ecosystem.GO: 400, Ecosystem.CRATES: 750}

_LIMITS = ", ".join(f"{most} from {ecosystem}" for ecosystem, most in MOST_PACKAGES.items())
_LOCK_COMMANDS = {
    Ecosystem.PYPI: "`uv lock`, `poetry lock` or `uv pip compile`",
    Ecosystem.NPM: "`npm install --package-lock-only`",
}


def _judge_floating(audit: Audit) -> Verdict:
    return verdict(audit.graph, [_floating(dependency) for dependency in audit.graph.floating])


def _floating(dependency: Floating) -> Flag:
    wanted = "a branch or tag of a repository" if dependency.origin is Origin.GIT else dependency.wanted
    asked = f"{dependency.name} ({wanted or 'any version'})"
    if dependency.stale_lockfile:
        message = f"{dependency.stale_lockfile} is out of step with {dependency.path}: nothing in it satisfies {asked}."
        remediation = f"Run the package manager to update {dependency.stale_lockfile}, and commit it."
    else:
        message = f"Neither a pin nor a lockfile fixes {asked}, so each install may take different code."
        remediation = f"Commit a lockfile, made by {_LOCK_COMMANDS[dependency.ecosystem]}."
    return Flag(
        message=message,
        key=f"{dependency.ecosystem}:{dependency.name}",
        subject=dependency.wanted,
        severity=Severity.LOW if dependency.development else Severity.MEDIUM,
        remediation=remediation,
        path=dependency.path,
        line=dependency.line,
        package=dependency.name,
    )


def _judge_count(audit: Audit) -> Verdict:
    flags, notes = [], []
    for ecosystem, most in MOST_PACKAGES.items():
        files = Counter(
            package.path
            for package in audit.graph.packages
            if package.ecosystem is ecosystem and not package.development and package.origin is not Origin.WORKSPACE
        )
        if files:
            notes.append(f"{files.total():,} from {ecosystem} in production")
        if files.total() > most:
            flags.append(
                Flag(
                    message=f"Production needs {files.total():,} {ecosystem} packages; over {most:,} is unusual.",
                    key=ecosystem,
                    path=files.most_common(1)[0][0],
                )
            )
    return verdict(audit.graph, flags, unlocked(audit.graph), notes)


FLOATING_VERSIONS = Check(
    id="floating-versions",
    title="Floating versions",
    severities=(Severity.MEDIUM, Severity.LOW),
    fails_on="A dependency that neither a pin nor a lockfile fixes.",
    description=(
        "A lockfile fixes a dependency when it holds a version within the declared range, so a manifest that has "
        "moved on from its lockfile fails too. A git dependency needs a commit. For development it is low."
    ),
    remediation="Commit a lockfile, and keep it in step with the manifest.",
    judge=_judge_floating,
)

DEPENDENCY_COUNT = Check(
    id="dependency-count",
    title="Size of the dependency tree",
    severities=(Severity.LOW,),
    fails_on=f"More packages in production than {_LIMITS}.",
    description="Each name and version counts once. Development dependencies and workspace members do not count.",
    remediation="Drop the dependencies that are not used, and move build and test tools to a development group.",
    judge=_judge_count,
)
