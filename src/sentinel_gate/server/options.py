"""How a process runs. Unlike `sentinel.yaml`, these differ from one process to the next, and last as long as it."""

import logging
from dataclasses import dataclass
from pathlib import Path

# For closing upstreams, sealing the last records and stopping the embedded database.
_CLOSING_SECONDS = 15
# One of several processes whose event loop has not turned for this long is replaced.
SILENT_SECONDS = 60


@dataclass(frozen=True)
class Options:
    # Run the registry's jobs.
    jobs: bool = True
    log_level: int = logging.INFO
    json_logs: bool = False
    # Reload when the configuration's files change.
    watch: bool = False
    # Where to serve metrics without a key.
    metrics_address: tuple[str, int] | None = None
    # At shutdown: how long to go on serving while not ready, and then how long requests under way may take.
    notice_seconds: int = 0
    drain_seconds: int = 10
    # Shared by the processes of one server, if there are several.
    folder: Path | None = None
    # For one that replaces another: why the server's last reload was refused.
    refusal: str = ""

    @property
    def seconds_to_stop(self) -> int:
        """After this long, a process that was told to stop is stuck."""
        return self.notice_seconds + self.drain_seconds + _CLOSING_SECONDS
