"""The reference page of the checks, made from the checks themselves."""

import inspect

from sentinel_gate.verify.options import LATEST_RUBRIC
from sentinel_gate.verify.score import POINTS
from sentinel_gate.verify.stages import STAGES

_OPENING = """\
<!-- Generated: python -m sentinel_gate.verify.reports.manual > docs/reference/checks.md -->

# Checks

Every check that `sentinel verify` runs. [Verifying an agent](../guides/verify.md) explains the score.
"""


def manual() -> str:
    parts = [_OPENING]
    first_rubric = {check.id for stage in STAGES for check in stage.under(1).checks}
    for stage in (each.under(LATEST_RUBRIC) for each in STAGES):
        rows = ["| Check | Severity | Fails on |", "| --- | --- | --- |"]
        sections = []
        for check in stage.checks:
            severities = ", ".join(sorted(check.severities, key=lambda severity: -severity.rank))
            fails_on = check.fails_on.replace("|", "\\|")
            rows.append(f"| [`{check.id}`](#{check.id}) | {severities} | {fails_on} |")
            body = inspect.cleandoc(check.description) or check.fails_on
            if check.since_rubric > 1 and check.id not in first_rubric:
                body += f"\n\nCounts from rubric {check.since_rubric}."
            sections.append(f"### {check.id}\n\n{body}\n\n**Fix:** {check.remediation}\n")
        parts += [f"## {stage.title}: `{stage.id}`, {POINTS[stage.id]} points\n", "\n".join(rows) + "\n", *sections]
    return "\n".join(parts)


if __name__ == "__main__":
    print(manual(), end="")
