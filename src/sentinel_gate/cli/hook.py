"""`sentinel hook`, for the list of commands. `_command.py` runs it without loading Typer."""

import typer

app = typer.Typer()


@app.command("hook", add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def hook(context: typer.Context) -> None:
    """The command that a coding agent's hooks run. 'sentinel protect' sets it up."""
    from sentinel_gate.protect import hook

    hook.main(context.args)
