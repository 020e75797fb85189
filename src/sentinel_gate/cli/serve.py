"""`sentinel serve`"""

from dataclasses import replace
from typing import Annotated

import typer

from sentinel_gate.cli._options import DEFAULT_CONFIG, DEFAULT_PORT, ConfigFile
from sentinel_gate.cli._running import Format, Level, LogFormat, LogLevel, MetricsHost, MetricsPort, Watch, options_of

app = typer.Typer()


@app.command("serve")
def serve(
    config: ConfigFile = DEFAULT_CONFIG,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on. Put TLS in front of any other.")] = "127.0.0.1",
    worker: Annotated[bool, typer.Option(help="Also run verification jobs and deliver webhooks.")] = True,
    workers: Annotated[
        int, typer.Option(envvar="SENTINEL_WORKERS", min=1, max=64, help="How many processes serve the port.")
    ] = 1,
    watch: Watch = True,
    notice_seconds: Annotated[
        int,
        typer.Option(
            envvar="SENTINEL_NOTICE_SECONDS", min=0, help="At shutdown, go on serving this long while /health is 503."
        ),
    ] = 0,
    drain_seconds: Annotated[
        int, typer.Option(envvar="SENTINEL_DRAIN_SECONDS", min=0, help="Then give requests under way this long.")
    ] = 25,
    log_format: LogFormat = Format.TEXT,
    log_level: LogLevel = Level.INFO,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = "127.0.0.1",
) -> None:
    """Run the gate, on SENTINEL_DATABASE_URL or on the embedded PostgreSQL."""
    from sentinel_gate.config.load import load
    from sentinel_gate.server import launch

    options = options_of(log_format, log_level, watch, metrics_host, metrics_port)
    options = replace(options, jobs=worker, notice_seconds=notice_seconds, drain_seconds=drain_seconds)
    launch.serve(lambda: load(config), host, port, workers, options)
