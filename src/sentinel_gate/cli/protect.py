"""`sentinel protect`. The small distribution has this command too, so `protect/command.py` reads its options."""

import typer

app = typer.Typer()


@app.command(
    "protect", add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True}
)
def protect(context: typer.Context) -> None:
    """Put a coding agent behind the gate: set up its hooks, and turn its sandbox on."""
    from sentinel_gate.protect import command

    raise typer.Exit(command.protect(context.args))
