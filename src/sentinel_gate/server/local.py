"""The gate on a developer's own machine. The first hook starts it, and it stops when it has been idle for a while."""

import asyncio
import json
import socket
import sys
import time
from pathlib import Path

import uvloop

from sentinel_gate.config.coding import LOCAL_CONFIG
from sentinel_gate.config.load import Configuration, load
from sentinel_gate.errors import SentinelError
from sentinel_gate.host.files import written_whole
from sentinel_gate.host.home import sentinel_home
from sentinel_gate.protect import connection
from sentinel_gate.protect.answers import AGENTS
from sentinel_gate.server import metrics
from sentinel_gate.server.entry_points import announce_serving
from sentinel_gate.server.monitor import http_url
from sentinel_gate.server.options import Options
from sentinel_gate.server.serve import Running, listen, serving
from sentinel_gate.server.signals import Signals
from sentinel_gate.store import keys
from sentinel_gate.store.database import Location, connect, locate
from sentinel_gate.store.migrate import migrate

_LOOK_SECONDS = 0.25


def main() -> None:
    """It is started in its own folder, holding the lock that keeps a second one from starting."""
    file = sentinel_home() / connection.FOLDER / connection.CONFIG
    if not file.exists():
        with written_whole(file) as out:
            out.write(LOCAL_CONFIG.encode())
    config = load(file)
    with locate() as location, listen("127.0.0.1", 0) as for_console, socket.socket(socket.AF_UNIX) as for_hooks:
        Path(connection.SOCKET).unlink(missing_ok=True)
        for_hooks.bind(connection.SOCKET)
        Path(connection.ADDRESS).write_text(http_url(*for_console.getsockname()))
        uvloop.run(_serve(config, location, for_console, for_hooks))


async def _serve(
    config: Configuration, location: Location, for_console: socket.socket, for_hooks: socket.socket
) -> None:
    signals, options = Signals(), Options(jobs=False, watch=True)
    signals.attach()
    await _make_keys(location)
    async with serving(config, location, for_console, options, signals, also_on=[for_hooks]) as server:
        announce_serving(options, server.url)
        await _until_idle(server, signals.stop)
        # From here, a hook waits for the next gate. One that has just connected is still answered.
        _withdraw()
        await asyncio.sleep(_LOOK_SECONDS)


def _withdraw() -> None:
    for name in (connection.SOCKET, connection.ADDRESS):
        Path(name).unlink(missing_ok=True)


async def _make_keys(location: Location) -> None:
    """One for each agent. A key that was revoked stays so, until its file is deleted."""
    secrets = connection.read_json(connection.KEYS)
    async with await connect(location.url) as database:
        await migrate(database)
        for agent in AGENTS:
            if await keys.find(database, secrets.get(agent, "")) is None:
                _, secrets[agent] = await keys.create(database, agent, keys.KeyRole.AGENT, None, actor=None)
    with written_whole(Path(connection.KEYS)) as out:
        out.write(json.dumps(secrets).encode())


async def _until_idle(server: Running, stop: asyncio.Event) -> None:
    answered, since = 0.0, time.monotonic()
    while not stop.is_set() and time.monotonic() - since < 60 * server.runtime.config.settings.hooks.idle_minutes:
        await asyncio.sleep(_LOOK_SECONDS)
        samples = (sample for family in metrics.requests.collect() for sample in family.samples)
        if (now := sum(sample.value for sample in samples)) != answered:
            answered, since = now, time.monotonic()


if __name__ == "__main__":
    try:
        main()
    except SentinelError as error:
        sys.exit(" ".join(str(error).splitlines()))
