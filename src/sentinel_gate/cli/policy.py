"""`sentinel policy`"""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from sentinel_gate.cli import _scenarios as shared
from sentinel_gate.cli._database import on_database
from sentinel_gate.cli._options import DEFAULT_CONFIG, AsJson, ConfigFile, duration
from sentinel_gate.cli._output import print_json, print_table
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

app = typer.Typer(name="policy", help="Check a configuration and its rules before trusting them.", no_args_is_help=True)

Since = Annotated[
    timedelta | None,
    typer.Option(parser=duration, metavar="TIME", help="Only conversations active in the last 12h, 7d, ..."),
]
OfAgent = Annotated[str | None, typer.Option(help="Only this agent's conversations.")]


@app.command()
def check(
    config: ConfigFile = DEFAULT_CONFIG,
    secrets: Annotated[bool, typer.Option(help="Require every ${VARIABLE} to be set, as a server does.")] = True,
) -> None:
    """Validate the configuration and every rule, with no database or upstream. Exit 1 names file, line and cause."""
    from sentinel_gate.config.load import load

    try:
        loaded = load(config, need_variables=secrets)
    except SentinelError as error:
        typer.echo(visible(str(error), keep_lines=True), err=True)
        raise typer.Exit(1) from None
    rules = loaded.rules.policy.rules
    rows = [(rule.id, rule.outcome, ", ".join(sorted(rule.tools or ["all"])), rule.place) for rule in rules]
    print_table(("RULE", "VERDICT", "TOOLS", "FROM"), rows, "")
    for warning in loaded.warnings:
        typer.echo(f"warning: {visible(warning)}", err=True)
    settings = loaded.settings
    counts = f"tools {len(settings.tools)}, agents {len(settings.agents)}, rules {len(rules)}"
    typer.echo(f"\n{visible(str(config))} is valid: {counts}; policy {settings.policy}, mode {settings.mode}.")


@app.command("test")
def test_scenarios(
    paths: Annotated[list[Path], typer.Argument(help="Scenario files, or folders of them.", show_default=False)],
    config: ConfigFile = DEFAULT_CONFIG,
    only: Annotated[str, typer.Option("--only", "-k", help="Run only scenarios whose name holds this text.")] = "",
    detector: shared.WithDetector = True,
    junit: shared.JUnitFile = None,
    as_json: AsJson = False,
) -> None:
    """Run your scenarios through the gate under your configuration. No real tool runs. Exit 1 if one fails."""
    from sentinel_gate.config.load import load
    from sentinel_gate.scenarios import junit as xml
    from sentinel_gate.scenarios.form import read_scenarios
    from sentinel_gate.scenarios.results import ScenarioResult
    from sentinel_gate.scenarios.runner import check_policy

    shared.write_report(junit, b"")
    loaded = load(config, need_variables=False)
    scenarios = [found for found in read_scenarios(paths, config) if only.casefold() in found.script.name.casefold()]
    if not scenarios:
        raise SentinelError(f"no scenario's name holds '{only}', so nothing would be tested")
    scanner = shared.configured_detector(loaded, detector)
    report = on_database(lambda location: check_policy(loaded, scenarios, location, scanner))

    by_file: dict[str, list[ScenarioResult]] = {}
    for result in report.results:
        by_file.setdefault(result.file, []).append(result)
    shared.write_report(junit, xml.junit(by_file, lambda result: not result.passed))
    if as_json:
        results = [shared.result_as_json(result) for result in report.results]
        print_json({"version": 1, "passed": report.passed, **vars(report), "results": results})
    else:
        for result in report.results:
            if result.passed:
                typer.echo(f"ok    {visible(result.name)}")
            else:
                shared.print_failure(result)
        passed = sum(result.passed for result in report.results)
        typer.echo(f"\n{passed} passed, {len(report.results) - passed} failed.")
        untested = [f"Your rules that decided no step: {', '.join(report.untested_rules)}."]
        for note in [*(untested if report.untested_rules else []), *report.notes]:
            typer.echo(visible(note))
    raise typer.Exit(0 if report.passed else 1)


@app.command()
def replay(
    config: ConfigFile = DEFAULT_CONFIG,
    since: Since = None,
    agent: OfAgent = None,
    conversation: Annotated[str | None, typer.Option(help="Only the conversation with this id.")] = None,
    observed: Annotated[
        bool, typer.Option("--observed", help="Also list calls that ran only because of observe mode.")
    ] = False,
    fail_on_change: Annotated[bool, typer.Option("--fail-on-change", help="Exit 1 if a verdict would change.")] = False,
    detector: shared.WithDetector = True,
    as_json: AsJson = False,
) -> None:
    """List the recorded verdicts that this configuration would change, and the change in prompts. Only reads."""
    from sentinel_gate.cli._replay_view import JsonView, TextView
    from sentinel_gate.config.load import load
    from sentinel_gate.scenarios.replay import replay as run_replay
    from sentinel_gate.store.replay import Selection

    loaded = load(config, need_variables=False)
    scanner = shared.configured_detector(loaded, detector)
    selection = Selection(agent, conversation, datetime.now(UTC) - since if since else None)
    view = JsonView() if as_json else TextView()
    summary = on_database(
        lambda location: run_replay(loaded, location, scanner, view.change, selection, with_observed=observed)
    )
    view.finish(summary)
    if summary.unreadable:
        raise SentinelError("stored content is altered or missing, so the replay is incomplete")
    if fail_on_change and not summary.calls:
        raise SentinelError("no call was compared; check SENTINEL_DATABASE_URL, SENTINEL_HOME and the filters")
    raise typer.Exit(1 if fail_on_change and summary.changes else 0)


@app.command()
def suggest(
    config: ConfigFile = DEFAULT_CONFIG,
    since: Since = None,
    agent: OfAgent = None,
    limit: Annotated[int, typer.Option(min=1, max=30, help="The most changes to propose.")] = 5,
    only_diff: Annotated[bool, typer.Option("--diff", help="Print only one diff of them all, for patch.")] = False,
    detector: shared.WithDetector = True,
    as_json: AsJson = False,
) -> None:
    """Propose the changes that would have saved the most prompts and run no rejected call. Only reads."""
    from sentinel_gate.cli._replay_view import print_suggestions
    from sentinel_gate.config.load import load
    from sentinel_gate.scenarios.suggestions import suggest as search
    from sentinel_gate.store.replay import Selection

    loaded = load(config, need_variables=False)
    scanner = shared.configured_detector(loaded, detector)
    selection = Selection(agent, since=datetime.now(UTC) - since if since else None)
    report = on_database(lambda location: search(loaded, location, scanner, selection, limit))
    if as_json:
        print_json({"version": 1, **asdict(report)})
    elif only_diff:
        typer.echo(report.diff.encode(), nl=False)
    else:
        print_suggestions(report, config)
