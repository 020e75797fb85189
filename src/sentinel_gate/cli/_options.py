"""The options and arguments that several commands take."""

import re
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentinel_gate.kernel.visible import visible

if TYPE_CHECKING:
    from sentinel_gate.store.teams import Team

DEFAULT_PORT = 8700
DEFAULT_CONFIG = Path("sentinel.yaml")

ConfigFile = Annotated[Path, typer.Option("--config", "-c", envvar="SENTINEL_CONFIG", help="The configuration file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
OptionalConfig = Annotated[
    Path | None,
    typer.Option("--config", "-c", envvar="SENTINEL_CONFIG", help="Unless given, sentinel.yaml if there is one."),
]
Agents = Annotated[
    list[str] | None, typer.Option("--agent", metavar="AGENT", help="Limit it to this agent. Can be repeated.")
]

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def duration(text: str) -> timedelta:
    found = re.fullmatch(r"([1-9][0-9]{0,4}) ?([smhdw])", text.strip().lower())
    if found is None:
        raise typer.BadParameter(f"'{visible(text)}' is not a length of time such as 90s, 30m, 12h or 7d")
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def config_file(given: Path | None) -> Path | None:
    return given or (DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else None)


def check_principal(name: str, parameter: str = "NAME") -> None:
    """For a parameter that names an agent or a person."""
    from sentinel_gate.config.values import checked_name

    try:
        checked_name(name)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=parameter) from None


def team_of(agents: list[str] | None) -> "Team":
    from sentinel_gate.store.teams import Team

    for agent in agents or ():
        check_principal(agent, "--agent")
    return Team.of(agents or None)
