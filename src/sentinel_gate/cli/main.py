"""The entry point. A command's module is imported only when that command runs, or for the list of commands."""

import atexit
import gc
import importlib
import pkgutil
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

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


def main() -> None:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, callback=_root)
    # At the default threshold, start-up keeps searching freshly imported classes for garbage, and finds none.
    gc.set_threshold(50_000)
    # Or the interpreter takes all that was imported apart before it leaves, for up to half a second.
    atexit.register(gc.freeze)
    # As an exit, so that a command still stops the embedded database and its other processes on the way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    asked = [name for name in sys.argv[1:2] if name in COMMANDS]
    for name in asked or COMMANDS:
        app.add_typer(importlib.import_module(f"sentinel_gate.cli.{name}").app)
    try:
        app(prog_name="sentinel")
    except SentinelError as error:
        typer.echo(f"sentinel: {visible(str(error), keep_lines=True)}", err=True)
        sys.exit(2)
