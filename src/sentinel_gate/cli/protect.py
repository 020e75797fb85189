"""`sentinel protect`. The small distribution has this command too, so `protect/command.py` reads its options."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from sentinel_gate.protect.agents import Agent

app = typer.Typer()


@app.command(
    "protect", add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True}
)
def protect(context: typer.Context) -> None:
    """Put a coding agent behind the gate: set up its hooks, and turn its sandbox on."""
    from sentinel_gate.protect import command

    raise typer.Exit(command.protect(context.args, _preview))


def _preview(agent: "Agent") -> None:
    from sentinel_gate.cli._preview import show

    show(agent)
