"""Sets up the demo's own deployment, tells the story on it, and says what to try next."""

import asyncio
import logging
import os
import shlex
import shutil
import socket
import sys
import tempfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import httpx2
import typer
import uvloop

from sentinel_gate.config.load import load
from sentinel_gate.demo.caller import Caller
from sentinel_gate.demo.coding import coding_agent
from sentinel_gate.demo.narration import Narration
from sentinel_gate.demo.story import Story
from sentinel_gate.demo.verification import Started, tell_verification
from sentinel_gate.host.home import make_folder, sentinel_home
from sentinel_gate.host.http import LOOPBACK_DIRECT
from sentinel_gate.host.tasks import stop_all
from sentinel_gate.server.serve import Running, running
from sentinel_gate.server.signals import Signals
from sentinel_gate.store import keys, sessions
from sentinel_gate.store.database import Location, locate
from sentinel_gate.store.keys import KeyRole

_NAMES = {role.value: "assistant" if role is KeyRole.AGENT else f"demo-{role}" for role in KeyRole}
_RULES = "kingfisher"
_LINK_LIFETIME = timedelta(hours=1)
_KEY_LIFETIME = timedelta(days=1)


def play(listener: socket.socket, verifications: Started, *, once: bool) -> bool:
    """Whether every step held."""
    # A deployment of its own: the demo's keys and records must never land in a real one.
    home = make_folder(sentinel_home() / "demo")
    os.environ |= {"SENTINEL_HOME": str(home), "SENTINEL_OFFLINE": "1"}
    for name in ("SENTINEL_DATABASE_URL", "SENTINEL_SECRET_KEY"):
        os.environ.pop(name, None)
    tell = Narration()
    with tempfile.NamedTemporaryFile(prefix="ledger-", dir=home) as ledger, locate() as location:
        os.environ |= {"DEMO_PYTHON": sys.executable, "DEMO_LEDGER": ledger.name}
        uvloop.run(_play(listener, location, Path(ledger.name), verifications, tell, once=once))
    if once:
        # The verifications need no server, and end last: it has stopped while they ran.
        _conclude(verifications, tell)
    return tell.failures == 0


def _conclude(verifications: Started, tell: Narration) -> None:
    tell_verification(verifications, tell)
    typer.secho(f"\n{tell.failures} steps FAILED." if tell.failures else "\nEvery step held.", bold=True)


async def _play(
    listener: socket.socket, location: Location, ledger: Path, verifications: Started, tell: Narration, *, once: bool
) -> None:
    config = load(Path(__file__).with_name("sentinel.yaml"))
    async with (
        running(config, location, listener, worker=not once, log_level=logging.ERROR) as server,
        httpx2.AsyncClient(base_url=server.url, timeout=120, mounts=LOOPBACK_DIRECT) as http,
    ):
        async with server.runtime.database.connection() as connection:
            made = {
                role: (await keys.create(connection, name, KeyRole(role), _KEY_LIFETIME, actor=None))[1]
                for role, name in _NAMES.items()
            }
        caller = Caller(http, made)
        story = Story(caller, ledger, tell)
        await story.ordinary_request()
        fooled = await story.poisoned_mail()
        waiting = [fooled] if fooled else []
        await story.sensitive_call()
        await coding_agent(location, made["approver"], tell)
        await story.audit_trail(server.runtime.keyring.public_key)
        if not once:
            await asyncio.to_thread(_conclude, verifications, tell)
            waiting += await _stay_up(server, caller, _what_to_try(server.url, made["approver"], fooled))
        for id in waiting:
            if (await server.runtime.review.show(id)).approval.state == "pending":
                await server.runtime.review.reject(id, "The demo ended.", _NAMES["approver"])


async def _stay_up(server: Running, caller: Caller, what_to_try: str) -> list[str]:
    """Until it is told to stop. Gives the ids of the approvals that it opened."""
    # Here, so that --once does not pay for loading the verifier.
    from sentinel_gate.demo.workday import Workday

    signals, day = Signals(), Workday(caller)
    signals.attach()
    await day.routine()
    await day.decided()
    waiting = await day.undecided()
    # The worker would spend seconds compiling the secret scanner's rules, as the two verifications have just done.
    with suppress(OSError):
        shutil.copytree(sentinel_home().parent / _RULES, sentinel_home() / _RULES, dirs_exist_ok=True)
    await day.publish_agents()
    async with server.runtime.database.connection() as connection:
        link = await sessions.make_link(connection, server.url, _NAMES["admin"], [KeyRole.ADMIN], _LINK_LIFETIME)
    typer.echo(what_to_try)
    typer.secho(f"\nOpen the console, where calls wait for your decision. This link works once:\n\n  {link}", bold=True)
    typer.echo("\nCtrl-C stops the server.")
    disputing = asyncio.create_task(day.dispute_a_finding())
    try:
        await signals.stop.wait()
    finally:
        await stop_all([disputing])
    return waiting


def _what_to_try(url: str, key: str, approval: str | None) -> str:
    scripts = Path(sys.executable).parent
    path = "" if shutil.which("sentinel") else f'  export PATH={shlex.quote(str(scripts))}:"$PATH"\n'
    return f"""
The server is still up at {url}, and the scripted agent has done some more work. In another terminal:

{path}  export SENTINEL_HOME={shlex.quote(str(sentinel_home()))} SENTINEL_URL={url}
  export SENTINEL_API_KEY={key}
  sentinel approvals list
  sentinel approvals show {approval}
  sentinel approvals reject {approval} --reason "Not ours"
  sentinel audit search --verdict hold
  sentinel audit verify
  sentinel console link {_NAMES["admin"]} --role admin

Its configuration is {Path(__file__).with_name("sentinel.yaml")}."""
