"""`sentinel worker`"""

import os
from pathlib import Path

import typer

from sentinel_gate.cli._options import OptionalConfig, config_file
from sentinel_gate.cli._running import Format, Level, LogFormat, LogLevel, MetricsHost, MetricsPort, Watch, options_of

app = typer.Typer()


@app.command("worker")
def worker(
    config: OptionalConfig = None,
    watch: Watch = True,
    log_format: LogFormat = Format.TEXT,
    log_level: LogLevel = Level.INFO,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = "127.0.0.1",
) -> None:
    """Run the registry's jobs. On another machine it needs SENTINEL_DATABASE_URL and SENTINEL_SECRET_KEY."""
    from sentinel_gate.config.load import load
    from sentinel_gate.server import launch

    # The variables that only tools need may be unset.
    file = config_file(config) or Path(os.devnull)
    options = options_of(log_format, log_level, watch, metrics_host, metrics_port)
    launch.work(lambda: load(file, need_variables=False), options)
