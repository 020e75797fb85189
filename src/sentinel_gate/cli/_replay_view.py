"""Prints a replay as it goes, for people or as one JSON document, and the suggestions that are drawn from one."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path

import typer

from sentinel_gate.cli._output import print_table, short_time
from sentinel_gate.kernel.verdicts import Verdict
from sentinel_gate.kernel.visible import visible
from sentinel_gate.scenarios.replay import Change, Summary
from sentinel_gate.scenarios.suggestions import LEAST_SAVED, Report
from sentinel_gate.store.audit import timestamp


class TextView:
    def __init__(self) -> None:
        self._conversation = ""

    def change(self, change: Change) -> None:
        if change.conversation != self._conversation:
            self._conversation = change.conversation
            typer.echo(f"{change.conversation}  agent {visible(change.agent)}")
        before, after = change.before.outcome, change.after.outcome
        move = f"{before} (not enforced)" if before is after else f"{before} -> {after}"
        lines = [
            f"  {move}  {change.tool} {json.dumps(change.arguments, ensure_ascii=False)}",
            f"    {change.call} at {short_time(timestamp(change.at))}; was: {_rules(change.before)}",
            *(f"    now: {reason.rule}: {reason.message}".removesuffix(": ") for reason in change.after.reasons),
        ]
        if change.after_divergence:
            lines.append("    An earlier call would have gone another way, so this one might not have been made.")
        typer.echo("\n".join(map(visible, lines)) + "\n")

    def finish(self, summary: Summary) -> None:
        if summary.stops:
            stops = summary.stops.most_common()
            print_table(("CALLS", "NEW VERDICT", "RULE", "TOOL"), [(count, *stop) for stop, count in stops], "")
            typer.echo()
        lines = _totals(summary) if summary.calls else ["No recorded call was found, so nothing was compared."]
        if summary.not_compared:
            lines.append(f"Not compared: {summary.not_compared} denials by a token, upstream, limit or fault.")
        if summary.expired:
            lines.append(f"Not replayed: {summary.expired} conversations whose content has expired.")
        if summary.unreadable:
            named = ", ".join(summary.first_unreadable)
            lines.append(f"Not fully replayed: {summary.unreadable} whose content is altered or missing ({named}).")
        typer.echo("\n".join(map(visible, [*lines, *summary.notes])))


class JsonView:
    def __init__(self) -> None:
        self._opened = False

    def change(self, change: Change) -> None:
        described = json.dumps({**asdict(change), "at": timestamp(change.at)})
        typer.echo((",\n" if self._opened else '{"version": 1, "changes": [\n') + described, nl=False)
        self._opened = True

    def finish(self, summary: Summary) -> None:
        described = {
            **vars(summary),
            "changes": [{"before": old, "after": new, "calls": n} for (old, new), n in sorted(summary.changes.items())],
            "stops": [
                {"verdict": verdict, "rule": rule, "tool": tool, "calls": count}
                for (verdict, rule, tool), count in summary.stops.most_common()
            ],
        }
        opening = "\n" if self._opened else '{"version": 1, "changes": ['
        typer.echo(f'{opening}], "summary": {json.dumps(described)}}}')


def print_suggestions(report: Report, file: Path) -> None:
    lines: list[str] = []
    for number, suggestion in enumerate(report.suggestions, 1):
        lines += [f"{number}. {suggestion.title}: saves {suggestion.saved} prompts."]
        lines += [f"   Gives up: {suggestion.gives_up}"]
        if suggestion.unanswered:
            lines.append(f"   Held calls that nobody approved, and that would now run: {suggestion.unanswered}.")
        lines += ["", *suggestion.diff.splitlines(), ""]
    lines += [f"Not proposed: {title}, as {cause}." for title, cause in report.refused.items()]
    if not report.calls:
        lines.append("No recorded call was found; check SENTINEL_DATABASE_URL, SENTINEL_HOME and the filters.")
    else:
        lines.append(f"Replayed: conversations {report.conversations}, calls {report.calls}.")
        if report.suggestions:
            lines += [
                f"Prompts: {report.prompts_before} now, {report.prompts_after} with these changes.",
                f"They let no rejected call run ({report.rejected} checked).",
                f"Nothing was changed. To take them all, add: --diff | patch {shlex.quote(str(file))}",
            ]
        else:
            lines += [
                f"Prompts: {report.prompts_before}, of which people approved {report.approved}.",
                f"No safe change was found that saves {LEAST_SAVED} or more of those.",
            ]
    typer.echo("\n".join(map(visible, [*lines, *report.notes])))


def _rules(verdict: Verdict) -> str:
    return ", ".join(reason.rule for reason in verdict.reasons)


def _totals(summary: Summary) -> list[str]:
    moves = ", ".join(f"{count} {before} -> {after}" for (before, after), count in summary.changes.most_common())
    before, after = summary.prompts_before, summary.prompts_after
    lines = [
        f"Replayed: conversations {summary.conversations}, calls {summary.calls}.",
        f"Verdicts that would change: {summary.changes.total()}" + (f" ({moves})." if moves else "."),
        f"Prompts: {before} before, {after} after ({after - before:+}).",
    ]
    if summary.prompts_asked != before:
        lines.append(f"People were really asked for {summary.prompts_asked}: the other holds were only observed.")
    if summary.observed_stops:
        lines.append(f"Ran only because of observe mode, and would be stopped: {summary.observed_stops} (--observed).")
    return lines
