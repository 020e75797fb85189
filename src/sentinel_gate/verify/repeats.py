"""One flaw is one finding, from rubric 2: where two checks see the same flaw, the one that says more reports it."""

from collections.abc import Callable, Hashable, Sequence

from sentinel_gate.verify.findings import Finding


def _call(finding: Finding) -> Hashable:
    return finding.path, finding.line, finding.details.get("weakness")


def _failed_call(finding: Finding) -> Hashable:
    """A tool, and the way in which it failed."""
    return finding.key if "times" in finding.details else None


def _host(finding: Finding) -> Hashable:
    kind, _, host = finding.key.partition(":")
    return host if kind in ("service", "run") else None


# The check that reports the flaw, the check that would repeat it, and what tells one flaw from another.
_OVERLAPS: tuple[tuple[str, str, Callable[[Finding], Hashable]], ...] = (
    ("unsanitised-input", "unsafe-code", _call),
    ("input-conformance", "latency", _failed_call),
    ("input-conformance", "error-handling", _failed_call),
    ("egress", "data-handling", _host),
)


def repeated(findings: Sequence[Finding]) -> dict[str, str]:
    """The id of each finding that repeats another, and the check that reports that one.

    A finding never gives way to a milder one. One that is accepted still stands for its repeats.
    """
    repeats = {}
    for first, second, flaw_of in _OVERLAPS:
        reported = {flaw: each.severity for each in findings if each.check == first and (flaw := flaw_of(each))}
        for each in findings:
            if (
                each.check == second
                and (severity := reported.get(flaw_of(each)))
                and severity.rank >= each.severity.rank
            ):
                repeats[each.id] = first
    return repeats
