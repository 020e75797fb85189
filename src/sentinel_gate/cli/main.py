"""The entry point. A command's module is imported only when that command runs, or for the list of commands."""

import atexit
import gc
import importlib
import pkgutil
import signal
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer
from typer.core import TyperCommand, TyperGroup

from sentinel_gate import __version__
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

# Each module here is a command with a Typer `app`: one command of the module's name, or a group of that name.
# Modules whose names start with an underscore hold what commands share.
COMMANDS = [
    module.name
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name != "main" and not module.name.startswith("_")
]
# The headings of `sentinel --help`, each with its commands in the order in which they are listed.
JOBS = {
    "Get started": ["demo", "protect", "init", "doctor"],
    "Run the gate": ["serve", "status", "mcp", "hook", "keys", "accounts", "console"],
    "Decide held calls": ["approvals", "grants", "calls", "conversations", "tools"],
    "Test rules and read the trail": ["policy", "probe", "detect", "audit"],
    "Vet an agent, server or skill": ["verify", "run", "sbom", "manifest"],
    "Use the registry": ["publish", "agents", "report", "disputes", "advisories"],
    "Operate": ["worker", "webhooks", "backup", "restore"],
}


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A security layer for LLM agents: a model may decide, but never holds the keys."""


def command_line(names: Iterable[str]) -> TyperGroup:
    """The `sentinel` command with these subcommands, sorted by job."""
    app = typer.Typer(name="sentinel", no_args_is_help=True, callback=_root)
    for name in names:
        app.add_typer(importlib.import_module(f"sentinel_gate.cli.{name}").app)
    root = typer.main.get_command(app)
    assert isinstance(root, TyperGroup)
    for job, members in JOBS.items():
        for name in members:
            if isinstance(command := root.commands.pop(name, None), TyperCommand | TyperGroup):
                command.rich_help_panel = job
                root.add_command(command)
    return root


def main() -> None:
    # At the default threshold, start-up keeps searching freshly imported classes for garbage, and finds none.
    gc.set_threshold(50_000)
    # Or the interpreter takes all that was imported apart before it leaves, for up to half a second.
    atexit.register(gc.freeze)
    # As an exit, so that a command still stops the embedded database and its other processes on the way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    asked = [name for name in sys.argv[1:2] if name in COMMANDS]
    root = command_line(asked or COMMANDS)
    try:
        root(prog_name="sentinel")
    except SentinelError as error:
        typer.echo(f"sentinel: {visible(str(error), keep_lines=True)}", err=True)
        sys.exit(2)
