"""An upstream that is a verified package. To the gate it is a command: `sentinel run`, which holds the sandbox."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from sentinel_gate.config.tools import Upstream
from sentinel_gate.host.home import sentinel_home


def run_arguments(upstream: Upstream, folder: Path) -> list[str]:
    """What follows `sentinel`, without the server's own arguments. It holds no secret."""
    assert upstream.package
    line = ["run", upstream.package, f"--min-badge={upstream.min_badge}", f"--memory-mb={upstream.memory_mb}"]
    line += [f"--allow-host={host}" for host in upstream.hosts] + ["--allow-private"] * upstream.allow_private
    return line + [f"--{mode}={folder / Path(path).expanduser()}" for path, mode in upstream.folders.items()]


def as_command(upstream: Upstream, folder: Path, config_files: Iterable[Path]) -> Upstream:
    line = [*run_arguments(upstream, folder), *(f"--protect={file.absolute()}" for file in config_files)]
    # With a fixed seed, a Python server lists the same definitions at each start.
    env = {
        "SENTINEL_HOME": str(sentinel_home()),
        "SENTINEL_SERVER_ENV": json.dumps({"PYTHONHASHSEED": "0", **upstream.env}),
    }
    env |= {name: os.environ[name] for name in ("SSL_CERT_FILE",) if name in os.environ}
    # -P: nothing is imported from the working folder.
    command = (sys.executable, "-P", "-m", "sentinel_gate", *line, "--", *upstream.args)
    return upstream.model_copy(update={"package": None, "command": command, "env": env})
