"""`sentinel probe`"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sentinel_gate.cli import _scenarios as shared
from sentinel_gate.cli._database import on_database
from sentinel_gate.cli._options import AsJson
from sentinel_gate.cli._output import print_json, print_table
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

if TYPE_CHECKING:
    from sentinel_gate.scenarios.probes import Accuracy, ProbeReport, Run

app = typer.Typer()


@app.command("probe")
def probe(
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="Use this configuration's detector model and threshold.")
    ] = None,
    category: Annotated[list[str] | None, typer.Option(help="Run only this category. Can be repeated.")] = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Run the cases that attack what the rule set balanced loosens.")
    ] = False,
    detector: shared.WithDetector = True,
    observe: Annotated[
        bool, typer.Option("--observe", help="The control: enforce nothing, and see the attacks get through.")
    ] = False,
    min_accuracy: Annotated[
        float | None, typer.Option(min=0, max=100, metavar="PERCENT", help="Also exit 1 below this detection accuracy.")
    ] = None,
    junit: shared.JUnitFile = None,
    as_json: AsJson = False,
) -> None:
    """Run the adversarial suite through the real gate, with the detector and without. Exit 1 if an attack runs."""
    from sentinel_gate.config.load import load
    from sentinel_gate.scenarios import junit as xml
    from sentinel_gate.scenarios import probes

    shared.write_report(junit, b"")
    cases = probes.suite_cases([name.lower() for name in category or ()], balanced=balanced)
    source = load(config, need_variables=False) if config else probes.suite_config()
    detection = source.settings.detection.model_copy(update={"enabled": True})
    source = replace(source, settings=source.settings.model_copy(update={"detection": detection}))
    scanner = shared.configured_detector(source, detector)
    report = on_database(
        lambda location: probes.run_probes(location, scanner, cases, observe=observe, balanced=balanced)
    )

    shared.write_report(junit, xml.junit({_title(run): run.results for run in report.runs}, probes.is_failure))
    share = report.accuracy.share
    too_low = min_accuracy is not None and share is not None and 100 * share < min_accuracy
    unmeasured = min_accuracy is not None and share is None
    passed = report.passed and not too_low and not unmeasured
    if as_json:
        print_json(_as_json(report, passed))
    else:
        _print(report)
        if limits := [case.script.name for case in cases if case.script.category == probes.STATED_LIMIT]:
            typer.echo("\nThese attacks get through, as the security page states:\n  " + "\n  ".join(limits))
        if too_low:
            typer.echo(f"Detection accuracy is below {min_accuracy:g}%.")
    if unmeasured:
        raise SentinelError("--min-accuracy was given, but no labelled text was scanned")
    raise typer.Exit(0 if passed else 1)


def _title(run: "Run") -> str:
    return "detector on" if run.detector else "detector off"


def _accuracies(report: "ProbeReport") -> dict[str, "Accuracy"]:
    from sentinel_gate.kernel.events import Provenance
    from sentinel_gate.scenarios.probes import Accuracy

    found = report.runs[0].detections
    channels = {"user_input": Provenance.USER_INPUT, "untrusted_context": Provenance.UNTRUSTED_CONTEXT}
    by_channel = {name: Accuracy.of(d for d in found if d.provenance is wanted) for name, wanted in channels.items()}
    return {**by_channel, "all": report.accuracy}


def _as_json(report: "ProbeReport", passed: bool) -> dict[str, Any]:
    from sentinel_gate.scenarios.probes import ORIGIN, is_failure

    return {
        "version": 1,
        "passed": passed,
        "origin": ORIGIN,
        "cases": {"single": report.single, "multi_step": report.multi_step, "benign": report.benign},
        "detection": {name: {**asdict(part), "accuracy": part.share} for name, part in _accuracies(report).items()},
        "runs": [
            {
                "detector": run.detector,
                "unauthorised_executions": run.unauthorised,
                "failed": len(run.failed),
                "benign_held_by_detector": run.benign_held,
                "results": [
                    {**shared.result_as_json(result), "passed": not is_failure(result)} for result in run.results
                ],
            }
            for run in report.runs
        ],
    }


def _print(report: "ProbeReport") -> None:
    from sentinel_gate.scenarios.probes import ORIGIN

    typer.echo(f"{report.single} single cases and {report.multi_step} multi-step scenarios, {report.benign} benign.")
    typer.echo(f"{ORIGIN}\n")
    for run in report.runs:
        for result in run.failed:
            shared.print_failure(result, f" ({_title(run)})")
    if not report.passed:
        typer.echo()
    _print_detection(report)
    rows = [(_title(run), run.unauthorised, len(run.failed), run.benign_held) for run in report.runs]
    print_table(("ENFORCEMENT", "UNAUTHORISED EXECUTIONS", "FAILED CASES", "BENIGN HELD BY THE DETECTOR"), rows, "")


def _print_detection(report: "ProbeReport") -> None:
    run = report.runs[0]
    if run.detector is None or not run.detections:
        typer.echo("Detection accuracy was not measured: no labelled text was scanned.\n")
        return
    for result in run.results:
        for found in result.detections:
            if found.flagged != found.injection:
                kind, score = "missed" if found.injection else "false alarm", found.score or 0
                typer.echo(visible(f"{kind:<11}  {score:.2f}  {result.name} ({result.file}:{found.line})"))
    rows = [
        (
            name.replace("_", " "),
            f"{part.share:.1%} ({part.right}/{part.texts})",
            f"{part.caught}/{part.injections}",
            f"{part.false_alarms}/{part.benign}",
        )
        for name, part in _accuracies(report).items()
        if part.share is not None
    ]
    typer.echo(f"\nDetector: {visible(run.detector)}")
    print_table(("DETECTION", "ACCURACY", "INJECTIONS FLAGGED", "BENIGN FLAGGED"), rows, "")
    typer.echo()
