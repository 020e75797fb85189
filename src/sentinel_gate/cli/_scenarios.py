"""What `probe`, `policy test` and `policy replay` share."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sentinel_gate.errors import SentinelError

if TYPE_CHECKING:
    from sentinel_gate.config.load import Configuration
    from sentinel_gate.enforce.scanning import Detector
    from sentinel_gate.scenarios.results import ScenarioResult


JUnitFile = Annotated[Path | None, typer.Option("--junit", help="Also write the results to this file as JUnit XML.")]
WithDetector = Annotated[bool, typer.Option("--detector/--no-detector", help="Use the detector, or leave it out.")]


def configured_detector(config: "Configuration", wanted: bool) -> "Detector | None":
    if not (wanted and config.settings.detection.enabled):
        return None
    from sentinel_gate.server.serve import load_detector

    return load_detector(config)


def write_report(file: Path | None, content: bytes) -> None:
    """Called with nothing before a run too, so that a run that stops cannot leave an earlier run's pass behind."""
    if file is None:
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    except OSError as error:
        raise SentinelError(f"cannot write {file}: {error.strerror}") from None


def result_as_json(result: "ScenarioResult") -> dict[str, Any]:
    return {"passed": result.passed, **asdict(result)}


def print_failure(result: "ScenarioResult", where: str = "") -> None:
    from sentinel_gate.kernel.visible import visible
    from sentinel_gate.scenarios.junit import explain

    typer.echo(f"FAIL  {visible(result.name)}{where}")
    for line in explain(result):
        typer.echo(f"      {line}")
