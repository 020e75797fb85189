"""Prints the story, and keeps count of the steps that did not hold."""

import textwrap

import typer

from sentinel_gate.kernel.visible import visible

_WIDTH = 110


class Narration:
    def __init__(self) -> None:
        self.failures = 0
        self._chapter = 0

    def chapter(self, title: str) -> None:
        self._chapter += 1
        typer.secho(f"\n{self._chapter}. {title}", bold=True)

    def say(self, who: str, text: str) -> None:
        typer.echo(textwrap.fill(visible(text), _WIDTH, initial_indent=f"   {who:<9}", subsequent_indent=" " * 12))

    def check(self, held: bool, claim: str) -> None:
        self.failures += not held
        typer.echo(f"   {typer.style('ok' if held else 'FAILED', fg='green' if held else 'red', bold=True)}  {claim}")
