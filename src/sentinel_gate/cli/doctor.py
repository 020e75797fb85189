"""`sentinel doctor`"""

import os
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from sentinel_gate import __version__
from sentinel_gate.cli._options import DEFAULT_CONFIG, AsJson, ConfigFile
from sentinel_gate.cli._output import print_json
from sentinel_gate.cli._server import server_url
from sentinel_gate.kernel.visible import visible

app = typer.Typer()

_FORMAT = 1
_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}
_STATE_WIDTH, _NAME_WIDTH = 12, 15
_OF_A_LOCAL_GATE = ("configuration", "home", "disk", "database", "migrations", "secret-key", "audit-trail", "detector")


@app.command("doctor")
def doctor(
    config: ConfigFile = DEFAULT_CONFIG,
    whole_trail: Annotated[
        bool, typer.Option("--whole-trail", help="Verify all of the audit trail, however long it is.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Say what is missing, and how to mend it. Changes nothing.

    Exits 1 for a problem, else 3 if a check did not run, else 0.
    """
    from sentinel_gate.maintenance.doctor.results import Result, State
    from sentinel_gate.maintenance.doctor.rounds import examine
    from sentinel_gate.protect import command, connection, installation

    found = []
    expected = bool(os.environ.get("SENTINEL_URL"))
    agents = [
        (name, Result(State(each.state), each.message, each.remedy))
        for name, each in installation.examine(command.installations())
    ]
    # On a developer's machine, the only configuration is the local gate's. With a team's server there is none.
    only_agents = bool(agents) and config == DEFAULT_CONFIG and not config.exists()
    config = Path(connection.default_home(), connection.FOLDER, connection.CONFIG) if only_agents else config
    deployment = examine(config, server_url(), server_expected=expected, whole_trail=whole_trail)
    if only_agents:
        deployment = (each for each in (deployment if config.exists() else ()) if each[0] in _OF_A_LOCAL_GATE)
    for name, result in chain(deployment, agents):
        found.append({"check": name, **vars(result)})
        if not as_json:
            state = typer.style(result.state.replace("_", " ").ljust(_STATE_WIDTH), _COLOURS.get(result.state))
            lines = visible(result.message, keep_lines=True).splitlines()
            lines += [f"Next: {visible(result.remedy)}"] if result.remedy else []
            typer.echo(state + name.ljust(_NAME_WIDTH) + ("\n" + " " * (_STATE_WIDTH + _NAME_WIDTH)).join(lines))
    counts = Counter(each["state"] for each in found)
    if as_json:
        print_json({"format": _FORMAT, "sentinel_version": __version__, "checks": found})
    else:
        problems, warnings, not_run = (counts[state] for state in (State.PROBLEM, State.WARNING, State.NOT_RUN))
        typer.echo(f"\nProblems: {problems}. Warnings: {warnings}. Not run: {not_run}.")
    raise typer.Exit(1 if counts[State.PROBLEM] else 3 if counts[State.NOT_RUN] else 0)
