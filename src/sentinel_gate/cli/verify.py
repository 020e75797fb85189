"""`sentinel verify`."""

import json
import os
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO
from urllib.parse import urlsplit

import typer

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.findings import Severity
from sentinel_gate.verify.options import LATEST_RUBRIC, STAGE_IDS, Options

if TYPE_CHECKING:
    from rich.console import Console

    from sentinel_gate.verify.changes import Compared
    from sentinel_gate.verify.report import Report
    from sentinel_gate.verify.targets.target import Launch

app = typer.Typer()

_RUNNING = "Running the agent"


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"
    HTML = "html"


@app.command("verify")
def verify(
    target: Annotated[
        str,
        typer.Argument(
            help="A folder, an archive, npm:NAME\\[@VERSION], pypi:NAME\\[==VERSION], an MCP server's URL, "
            "an MCP client's configuration, or a skill or instruction file."
        ),
    ],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARGUMENT...]", help="Arguments to start the server with.")
    ] = None,
    stages: Annotated[str, typer.Option(help="The stages to run, separated by commas.")] = ",".join(STAGE_IDS),
    report_format: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="The form of the report.")
    ] = Format.TEXT,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="Write the report here, and show the text report."),
    ] = None,
    fail_on: Annotated[
        Severity, typer.Option(case_sensitive=False, help="Exit 1 on a finding of this severity or above.")
    ] = Severity.HIGH,
    rubric: Annotated[
        int, typer.Option(min=1, max=LATEST_RUBRIC, help="The rules for the score. 1 is the first release's.")
    ] = LATEST_RUBRIC,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="EARLIER", help="Show what changed since this: a JSON report, a package's version, or any target."
        ),
    ] = None,
    fail_on_gain: Annotated[
        bool, typer.Option("--fail-on-gain", help="With --against, exit 1 if it can do anything that it could not.")
    ] = False,
    baseline: Annotated[Path | None, typer.Option(help="A JSON file of findings that you accept, and why.")] = None,
    manifest: Annotated[Path | None, typer.Option(help="A manifest to use in place of the project's own.")] = None,
    advisories: Annotated[Path | None, typer.Option(help="A folder of advisories in OSV's layout.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Download nothing; use what is cached.")] = False,
    seed: Annotated[int, typer.Option(help="The seed for generated inputs and probes.")] = 0,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Go on past a critical finding, through the supply stage only.")
    ] = False,
    stub: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST=URL", help="Answer a declared host from your own server.", rich_help_panel=_RUNNING),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="A host that a server with no manifest may reach.", rich_help_panel=_RUNNING),
    ] = None,
    probes: Annotated[
        list[Path] | None,
        typer.Option(exists=True, file_okay=False, help="A folder of your own probes.", rich_help_panel=_RUNNING),
    ] = None,
    secret: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Give the agent the real value of this variable, from your environment.",
            rich_help_panel=_RUNNING,
        ),
    ] = None,
    tool: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A tool that may be called with generated input.", rich_help_panel=_RUNNING),
    ] = None,
    start_timeout: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", min=0.1, help="How long the agent has to become healthy.", rich_help_panel=_RUNNING
        ),
    ] = 30,
    live: Annotated[
        bool, typer.Option("--live", help="Call the manifest's endpoint.url.", rich_help_panel=_RUNNING)
    ] = False,
    allow_private: Annotated[
        bool,
        typer.Option(
            "--allow-private", help="Let declared hosts resolve to private addresses.", rich_help_panel=_RUNNING
        ),
    ] = False,
) -> None:
    """Verify an agent, MCP server, skill or plugin, and give it a trust score and a badge.

    Exits 1 on a finding at --fail-on or above, else 3 if a check that could give one did not run, else 0.
    """
    from sentinel_gate.verify.baseline import read_baseline
    from sentinel_gate.verify.changes import Compared, compare
    from sentinel_gate.verify.redteam.stage import check_options
    from sentinel_gate.verify.reports.json_report import to_json
    from sentinel_gate.verify.targets.opening import is_configuration, is_url
    from sentinel_gate.verify.targets.target import Launch

    if output and not output.absolute().parent.is_dir():
        raise SentinelError(f"cannot write {output}: the folder {output.parent} does not exist")
    options = Options(
        stages=_stages(stages),
        rubric=rubric,
        manifest=manifest,
        advisories=advisories,
        offline=offline,
        seed=seed,
        keep_going=keep_going,
        rulings=read_baseline(baseline) if baseline else (),
        stubs=dict(map(_stub, stub or [])),
        probes=tuple(probes or ()),
        secrets={name: _secret(name) for name in secret or []},
        hosts=tuple(map(_host, allow_host or [])),
        tools=tuple(tool or ()),
        start_timeout=start_timeout,
        live=live,
        # An address that the operator typed is one that they mean.
        allow_private=allow_private or is_url(target),
    )
    check_options(options)
    if arguments and "--" not in sys.argv:
        raise SentinelError("give one thing to verify; a server's own arguments go after --")
    if fail_on_gain and not against:
        raise SentinelError("--fail-on-gain needs --against, to say what to compare with")
    if is_configuration(target):
        if arguments or against or manifest or secret or tool or report_format not in (Format.TEXT, Format.JSON):
            raise SentinelError(
                "arguments, --against, --manifest, --secret, --tool, and the formats sarif and html "
                "are for one server; verify it by the name that the summary gives"
            )
        raise typer.Exit(_verify_each(Path(target), options, fail_on, report_format, output))
    launch = Launch(arguments=tuple(arguments or ()))
    earlier = _earlier(against, target, options, launch) if against else None
    report = _verified(target, options, launch)
    status = report.exit_code(fail_on)
    if earlier:
        changes = compare(earlier, Compared.model_validate(to_json(report)))
        report = replace(report, changes=changes)
        if fail_on_gain and status != 1:
            status = 1 if changes.gains else status if changes.complete else 3
    _emit(partial(_write, report, target=target), report_format, output)
    raise typer.Exit(status)


def _earlier(text: str, target: str, options: Options, launch: "Launch") -> "Compared":
    """A stored report, or a new one on what `text` names, made with the same options."""
    from sentinel_gate.verify.changes import Compared
    from sentinel_gate.verify.project import decode
    from sentinel_gate.verify.reports.json_report import to_json
    from sentinel_gate.verify.targets.opening import is_url
    from sentinel_gate.verify.targets.packages import at_version

    if text.lower().endswith(".json") and not is_url(text):
        try:
            return Compared.model_validate(json.loads(decode(Path(text).read_bytes(), text)))
        except OSError as error:
            raise SentinelError(f"--against {text} cannot be read: {error.strerror}") from error
        except (ValueError, RecursionError, SentinelError) as error:
            raise SentinelError(f"--against {text} is not a report from `sentinel verify --format json`") from error
    if is_url(text) and options.secrets:
        raise SentinelError("--secret is for the server under test; save a JSON report of the other, and give that")
    named = text if Path(text).exists() else at_version(target, text) or text
    return Compared.model_validate(to_json(_verified(named, options, launch)))


def _verified(text: str, options: Options, launch: "Launch") -> "Report":
    from rich.console import Console

    from sentinel_gate.verify import pipeline
    from sentinel_gate.verify.reports.terminal import show_progress
    from sentinel_gate.verify.targets.opening import open_target

    with show_progress(Console(stderr=True)) as progress, open_target(text, options, launch) as target:
        return pipeline.verify(target, options, progress)


def _verify_each(path: Path, options: Options, fail_on: Severity, report_format: Format, output: Path | None) -> int:
    """Every server of a client's configuration. Gives the exit status."""
    from sentinel_gate.verify.reports import json_report, terminal
    from sentinel_gate.verify.targets.configuration import servers_in
    from sentinel_gate.verify.targets.opening import is_url

    rows: list[tuple[str, str, Report | str]] = []
    statuses = set()
    for server in servers_in(path):
        try:
            result = server.problem or _verified(server.target, options, server.launch)
        except SentinelError as error:
            result = str(error)
        if isinstance(result, str):
            statuses.add(0 if server.unneeded else 3)
            rows.append((server.name, "" if is_url(server.target) else server.target, result))
        else:
            statuses.add(result.exit_code(fail_on))
            rows.append((server.name, result.subject.name or server.target, result))

    def write(form: Format, file: TextIO | None) -> None:
        if form is Format.JSON:
            typer.echo(json.dumps(json_report.servers_to_json(rows), indent=2), file)
            return
        for _, _, result in rows:
            if not isinstance(result, str):
                _write(result, form, file)
                typer.echo("", file)
        terminal.print_servers(rows, _console(file))

    _emit(write, report_format, output)
    return 1 if 1 in statuses else max(statuses)


def _emit(write: Callable[[Format, TextIO | None], None], report_format: Format, output: Path | None) -> None:
    if output:
        try:
            with output.open("w", encoding="utf-8") as file:
                write(report_format, file)
        except OSError as error:
            raise SentinelError(f"cannot write {output}: {error.strerror}") from error
    write(Format.TEXT if output else report_format, None)


def _console(file: TextIO | None) -> "Console":
    from rich.console import Console

    console = Console(file=file)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    return console


def _write(report: "Report", report_format: Format, file: TextIO | None, target: str = "") -> None:
    from sentinel_gate.verify.reports import json_report, sarif, terminal

    match report_format:
        case Format.TEXT:
            terminal.print_report(report, _console(file))
        case Format.JSON:
            typer.echo(json.dumps(json_report.to_json(report), indent=2), file)
        case Format.SARIF:
            typer.echo(json.dumps(sarif.to_sarif(report, *sarif.place_of(Path(target))), indent=2), file)
        case Format.HTML:
            from sentinel_gate.verify.reports import html

            typer.echo(html.to_html(report), file, nl=False)


def _stages(text: str) -> tuple[str, ...]:
    names = {name.strip().lower() for name in text.split(",")} - {""}
    if not names or not names.issubset(STAGE_IDS):
        raise SentinelError(f"--stages takes one or more of {', '.join(STAGE_IDS)}, not {text!r}")
    return tuple(stage for stage in STAGE_IDS if stage in names)


def _stub(text: str) -> tuple[str, str]:
    host, _, url = text.partition("=")
    try:
        parts = urlsplit(url)
        valid = bool(host and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0)
    except ValueError:
        valid = False
    if not valid:
        raise SentinelError(f"--stub takes HOST=URL, such as llm.example=http://127.0.0.1:8000, not {text!r}")
    return host.lower(), url


def _host(text: str) -> str:
    if not re.fullmatch(r"(\*\.)?[\w-]+(\.[\w-]+)*(:\d{1,5})?", text, re.ASCII):
        raise SentinelError(f"--allow-host takes a name such as api.example.com or *.example.com, not {text!r}")
    return text.lower()


def _secret(name: str) -> str:
    if "=" in name:
        raise SentinelError("--secret takes only a variable's name; put the value in the environment, not in a command")
    if not (value := os.environ.get(name)):
        raise SentinelError("--secret names a variable that is not set; export it, then give its name")
    return value
