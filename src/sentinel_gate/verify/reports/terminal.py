"""The report for a terminal. Everything is printed as `Text`, so nothing in it is read as markup."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sentinel_gate.kernel.visible import visible
from sentinel_gate.verify.checks import Outcome
from sentinel_gate.verify.findings import Finding, Severity
from sentinel_gate.verify.report import Report, StageResult
from sentinel_gate.verify.reports import changes, wording
from sentinel_gate.verify.run import Progress

_OUTCOMES = {
    Outcome.PASSED: "green",
    Outcome.FAILED: "bold red",
    Outcome.NOT_RUN: "bold yellow",
    Outcome.NOT_APPLICABLE: "dim",
}
_SEVERITIES = {
    Severity.CRITICAL: "bold white on red",
    Severity.HIGH: "bold red",
    Severity.MEDIUM: "yellow",
    Severity.LOW: "cyan",
}


@contextmanager
def show_progress(console: Console) -> Iterator[Progress]:
    """A status line on a terminal, and nothing in a pipe or a log."""
    with console.status(Text("reading the project")) as status:
        yield lambda stage, doing: status.update(_text(f"{stage}: {doing}"))


def print_report(report: Report, console: Console) -> None:
    with console.capture() as captured:
        _print(report, console)
    # Tables pad every line to their width.
    console.file.writelines(line.rstrip() + "\n" for line in captured.get().splitlines())


def print_servers(rows: Sequence[tuple[str, str, Report | str]], console: Console) -> None:
    """A line for each server of a client's configuration: its name, what it is, and its report or why it has none."""
    table = Table("Server", "Verified as", "Score", "Badge", "Findings", "Note", box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for name, label, result in rows:
        if isinstance(result, str):
            cells = [name, label, "", "", "", f"not verified: {result}"]
        else:
            cells = [name, label, str(result.score), result.badge, wording.tally(result), wording.main_gap(result)]
        table.add_row(*map(_text, cells))
    with console.capture() as captured:
        console.print(table)
    console.file.writelines(line.rstrip() + "\n" for line in captured.get().splitlines())


def _print(report: Report, console: Console) -> None:
    console.print(_text(wording.heading(report), "bold"))
    _print_section("What it can do", wording.capabilities(report), console)
    if report.changes:
        _print_section(changes.heading(report.changes), changes.rows(report.changes), console)
    advised: dict[str, str] = {}
    minor = wording.minor_findings(report)
    folded = {finding.id for findings in minor.values() for finding in findings}
    for finding in report.findings:
        if finding.id not in folded:
            console.print()
            _print_finding(finding, console, advised)
    for check, findings in minor.items():
        console.print()
        console.print(Text("LOW  ", _SEVERITIES[Severity.LOW]) + _text(f"{check}  {len(findings)} findings", "bold"))
        places = ", ".join(dict.fromkeys(each.package or wording.place(each) for each in findings))
        console.print(
            Padding(_text(f"{places}. The JSON and HTML reports have each in full."), (0, 0, 0, 2), expand=False)
        )
    for stage in report.stages:
        console.print()
        _print_stage(stage, console)
    console.print()
    console.print(_facts(wording.inputs(report)), style="dim")
    console.print()
    console.print(_text(f"Findings: {wording.tally(report)}"))
    if report.halted_at:
        console.print(_text(f"Halted at the {report.halted_at} stage by a critical finding", "bold red"))
    why = f" ({report.badge_reason})" if report.badge_reason else ""
    console.print(_text(f"Score {report.score}/100, badge {report.badge}", "bold") + _text(why))


def _print_section(title: str, rows: list[tuple[str, str]], console: Console) -> None:
    console.print()
    console.print(_text(title, "bold"))
    console.print(Padding(_facts(rows), (0, 0, 0, 2), expand=False))


def _print_finding(finding: Finding, console: Console, advised: dict[str, str]) -> None:
    is_open = finding.accepted is None
    grade = Text(finding.severity.upper(), _SEVERITIES[finding.severity]) if is_open else Text("ACCEPTED", "dim")
    title = [grade, _text(finding.check, "bold"), _text(wording.place(finding)), _text(f"id {finding.id}", "dim")]
    # Not wrapped, so that a terminal can make a link of the path and line.
    console.print(Text("  ").join(part for part in title if part), soft_wrap=True)
    console.print(Padding(_text(finding.message), (0, 0, 0, 2), expand=False))
    facts = [
        ("" if position else "Path", f"{step.path}:{step.line}  {step.note}")
        for position, step in enumerate(finding.trace)
    ]
    facts += wording.particulars(finding)
    if finding.accepted is not None:
        facts.append(("Reason", finding.accepted))
    elif (first := advised.setdefault(finding.remediation, finding.id)) != finding.id and len(finding.remediation) > 80:
        facts.append(("Fix", f"As for {first}, above."))
    else:
        facts.append(("Fix", finding.remediation))
    console.print(Padding(_facts(facts), (0, 0, 0, 2), expand=False))


def _print_stage(stage: StageResult, console: Console) -> None:
    title = _text(f"{stage.title} ({stage.id})  {stage.score}/{stage.max}", "bold")
    if stage.not_applicable:
        console.print(title + Text("  ") + _text(f"does not apply: {stage.not_applicable}", "dim"))
        return
    reasons = {check.reason for check in stage.checks}
    if stage.not_run or (len(reasons) == 1 and all(check.outcome is Outcome.NOT_RUN for check in stage.checks)):
        console.print(title + Text("  ") + _text(f"not run: {stage.not_run or reasons.pop()}", "yellow"))
        return
    console.print(title)
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True, min_width=7)
    table.add_column(no_wrap=True, min_width=26)
    table.add_column(no_wrap=True, justify="right", min_width=3)
    table.add_column(overflow="fold")
    for check in stage.checks:
        outcome = Text(check.outcome.replace("_", " "), _OUTCOMES[check.outcome])
        table.add_row(outcome, Text(check.id), Text(f"-{check.cost}" if check.cost else ""), _text(check.reason or ""))
    console.print(Padding(table, (0, 0, 0, 2), expand=False))


def _facts(facts: list[tuple[str, str]]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True, style="dim")
    table.add_column(overflow="fold")
    for label, value in facts:
        table.add_row(_text(label), _text(value))
    return table


def _text(text: str, style: str = "") -> Text:
    return Text(visible(text), style)
