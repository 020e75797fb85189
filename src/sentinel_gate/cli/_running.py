"""The options that `sentinel serve` and `sentinel worker` share."""

import logging
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from sentinel_gate.server.options import Options


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


class Level(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


LogFormat = Annotated[
    Format, typer.Option(envvar="SENTINEL_LOG_FORMAT", case_sensitive=False, help="json writes one object a line.")
]
LogLevel = Annotated[
    Level,
    typer.Option(envvar="SENTINEL_LOG_LEVEL", case_sensitive=False, help="debug adds each request and verdict."),
]
Watch = Annotated[
    bool,
    typer.Option(envvar="SENTINEL_WATCH", help="Reload when the configuration's files change. SIGHUP always does."),
]
MetricsPort = Annotated[
    int | None,
    typer.Option(envvar="SENTINEL_METRICS_PORT", min=0, max=65535, help="Serve metrics on this port, without a key."),
]
MetricsHost = Annotated[str, typer.Option(envvar="SENTINEL_METRICS_HOST", help="The address for --metrics-port.")]


def options_of(form: Format, level: Level, watch: bool, metrics_host: str, metrics_port: int | None) -> "Options":
    from sentinel_gate.server.options import Options

    return Options(
        log_level=logging.getLevelNamesMapping()[level.name],
        json_logs=form is Format.JSON,
        watch=watch,
        metrics_address=None if metrics_port is None else (metrics_host, metrics_port),
    )
