"""What the registry's commands share."""

import json
import time
from typing import Annotated, Any

import typer

from sentinel_gate.cli._output import say
from sentinel_gate.cli._server import ask_server
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

AgentId = Annotated[str, typer.Argument(metavar="AGENT", help="The agent_id in its manifest.")]
VersionOf = Annotated[str | None, typer.Option("--version", help="Unless given, the current one.")]
Wait = Annotated[
    bool,
    typer.Option(
        "--wait", help="Wait for the run and print its JSON report. Exits 1 with no badge, 3 if it awaits an admin."
    ),
]

_POLL_SECONDS = 0.5
# Long enough for a server to be restarted.
_PATIENCE_SECONDS = 60


def follow(run: dict[str, Any], *, wait: bool) -> None:
    """Say what became of a run that was just queued."""
    name = f"{run['agent_id']} {run['version']}"
    if not wait:
        typer.echo(visible(f"{name} is queued for verification; see: sentinel agents show {run['agent_id']}"))
        return
    run = _ended(run, name)
    if run["state"] == "failed":
        raise SentinelError(f"{run['error']}. Try again with: sentinel agents reverify {run['agent_id']}")
    report = ask_server("GET", "runs", run["id"], "report")
    typer.echo(json.dumps(report, indent=2))
    why = f" ({report['badge_reason']})" if report["badge_reason"] else ""
    say(f"{name}: score {report['score']}/100, badge {report['badge']}{why}")
    if report["badge"] != "none" and run.get("review") in ("waiting", "rejected"):
        state = "waits for an admin" if run["review"] == "waiting" else "was rejected by an admin"
        say(f"{name} can do more than before, and {state}; see: sentinel agents changes {run['agent_id']}")
        raise typer.Exit(3 if run["review"] == "waiting" else 1)
    raise typer.Exit(1 if report["badge"] == "none" else 0)


def progress_of(run: dict[str, Any]) -> str:
    if run["state"] == "queued":
        return "waiting for a worker"
    return ": ".join(filter(None, (run["stage"] or "scoring", run["progress"])))


def place_of(finding: dict[str, Any]) -> str:
    return ":".join(str(finding[part]) for part in ("path", "line") if part in finding)


def _ended(run: dict[str, Any], name: str) -> dict[str, Any]:
    shown, answered = None, time.monotonic()
    while run["state"] in ("queued", "running"):
        if (doing := progress_of(run)) != shown:
            say(f"{name}: {(shown := doing)}")
        time.sleep(_POLL_SECONDS)
        try:
            run, answered = ask_server("GET", "runs", run["id"]), time.monotonic()
        except SentinelError:
            if time.monotonic() - answered > _PATIENCE_SECONDS:
                raise
    return run
