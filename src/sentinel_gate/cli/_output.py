"""How commands print."""

import json
from collections.abc import Sequence

import typer

from sentinel_gate.kernel.visible import visible


def say(text: str) -> None:
    """For people, so not on standard output."""
    typer.echo(visible(text), err=True)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, default=str))


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str) -> None:
    """Plain columns that are never cut short, so that an id can always be copied."""
    if not rows:
        typer.echo(if_empty)
        return
    cells = [list(headings), *([visible("-" if cell is None else str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        typer.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def short_time(moment: object) -> str | None:
    """To the second, in UTC."""
    return None if moment is None else str(moment)[:19].replace("T", " ") + "Z"
