"""What `sentinel protect AGENT --preview` prints."""

import asyncio
import os
from collections import Counter
from pathlib import Path
from textwrap import shorten

import typer

from sentinel_gate.config.coding import LOCAL_CONFIG
from sentinel_gate.config.load import load, load_kept
from sentinel_gate.host.home import sentinel_home
from sentinel_gate.kernel.visible import visible
from sentinel_gate.protect import connection
from sentinel_gate.protect.agents import Agent
from sentinel_gate.scenarios import transcripts
from sentinel_gate.scenarios.preview import Preview

_MOST_SESSIONS = 100
_MOST_EXAMPLES = 3


def show(agent: Agent) -> None:
    file = Path(sentinel_home(), connection.FOLDER, connection.CONFIG)
    config = (
        load(file, need_variables=False) if os.path.lexists(file) else load_kept(file, {file: LOCAL_CONFIG.encode()})
    )
    files, preview = transcripts.find(agent), Preview(config, agent.name)

    async def replay() -> None:
        for each in files[:_MOST_SESSIONS]:
            await preview.replay(each)

    asyncio.run(replay())
    if preview.unreadable_lines:
        typer.echo(f"Lines that could not be read, and were left out: {preview.unreadable_lines:,}")
    if not preview.calls:
        typer.echo(f"There are no calls to replay in the transcripts under {agent.folder}.")
        return
    found, sessions = preview.interruptions, preview.sessions.total()
    denied = sum(each.outcome == "deny" for each in found)
    latest = f" (the latest {_MOST_SESSIONS} of {len(files):,} transcripts)" if len(files) > _MOST_SESSIONS else ""
    typer.echo(f"Sessions: {sessions:,}{latest}, of which {preview.sessions[0]:,} would have had no prompt.")
    typer.echo(
        f"Calls: {preview.calls:,}. You would have been asked about {len(found) - denied:,} "
        f"({(len(found) - denied) / preview.calls:.1%}), and {denied:,} would have been denied."
    )
    for rule, count in Counter(each.rule for each in found).most_common():
        examples = [each for each in found if each.rule == rule]
        typer.echo(f"\n{count:6,}  {rule}\n{'':8}{visible(shorten(examples[0].message, 300))}")
        for each in list(dict.fromkeys(f"{each.tool}: {each.subject}" for each in examples))[:_MOST_EXAMPLES]:
            typer.echo(f"{'':10}{visible(each[:100])}{'…' * (len(each) > 100)}")
    typer.echo("\nNothing was run or changed. The detector was left out, and may add some prompts.")
