"""`sentinel webhooks`"""

import os
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from sentinel_gate.cli._database import with_registry
from sentinel_gate.cli._options import Agents, AsJson, OptionalConfig, config_file, duration, team_of
from sentinel_gate.cli._output import print_json, print_table, say, short_time
from sentinel_gate.cli._server import ask_server
from sentinel_gate.errors import SentinelError

app = typer.Typer(
    name="webhooks",
    help="Send events elsewhere, with SENTINEL_URL and an admin's or a publisher's SENTINEL_API_KEY.",
    no_args_is_help=True,
)

WebhookId = Annotated[str, typer.Argument(metavar="ID", help="From 'sentinel webhooks list'.")]


@app.command()
def add(
    url: Annotated[str, typer.Argument(help="Where to POST the events.")],
    event: Annotated[
        list[str] | None, typer.Option(help="Such as trust_score.updated; repeat it for more. Unless given, all.")
    ] = None,
    slack: Annotated[bool, typer.Option("--slack", help="Send approval requests as Slack messages.")] = False,
    agents: Agents = None,
    config: OptionalConfig = None,
) -> None:
    """Print a new webhook's signing secret, which cannot be shown again. With no key set, this uses the database."""
    events = [name.strip().lower() for names in event or () for name in names.split(",")] or None
    if os.environ.get("SENTINEL_API_KEY"):
        body = {"url": url, "events": events, "format": "slack" if slack else "standard", "agents": agents or None}
        secret = ask_server("POST", "webhooks", body=body)["secret"]
    else:
        secret = _add_as_operator(url, events, slack, agents, config)
    typer.echo(secret)


def _add_as_operator(
    url: str, names: list[str] | None, slack: bool, agents: list[str] | None, config: Path | None
) -> str:
    from sentinel_gate.registry import subscriptions
    from sentinel_gate.registry.access import OPERATOR
    from sentinel_gate.registry.context import RegistryContext
    from sentinel_gate.store.registry.outbox import Event
    from sentinel_gate.store.registry.webhooks import Format

    if not set(names or ()) <= set(Event):
        raise SentinelError(f"--event takes {', '.join(Event)}")
    events = [Event(name) for name in names or ()]
    team = team_of(agents)

    async def work(registry: RegistryContext) -> str:
        # With no configuration to go by, the worker that delivers decides alone.
        allowed = registry.config.settings.webhooks.allow_private or config_file(config) is None
        form: Format = "slack" if slack else "standard"
        return (await subscriptions.add(registry, OPERATOR, url, events, form, allow_private=allowed, team=team))[1]

    secret = with_registry(config, work)
    if config_file(config) is None:
        say("No sentinel.yaml is here. A private address gets nothing unless the server's has webhooks.allow_private.")
    return secret


@app.command("list")
def list_webhooks(as_json: AsJson = False) -> None:
    """List webhooks, with their health, and without their secrets."""
    found = ask_server("GET", "webhooks")["items"]
    if as_json:
        print_json(found)
        return
    rows = [
        (
            one["id"],
            one["origin"] + one["path"],
            one["health"]["state"],
            one["created_by"] or "the operator",
            one["publisher"],
            one["format"],
            ", ".join(one["events"]),
            ", ".join(one["agents"] or ["all"]),
        )
        for one in found
    ]
    print_table(
        ("ID", "TO", "HEALTH", "ADDED BY", "PUBLISHER", "FORMAT", "EVENTS", "AGENTS"), rows, "There are no webhooks."
    )


@app.command()
def remove(id: WebhookId) -> None:
    """Remove a webhook, its log and whatever it has not been sent yet."""
    ask_server("DELETE", "webhooks", id)
    typer.echo("Removed.")


@app.command()
def rotate(
    id: WebhookId,
    overlap: Annotated[
        timedelta | None,
        typer.Option(parser=duration, metavar="TIME", help="How long the old secret signs too: 24h unless given."),
    ] = None,
    now: Annotated[bool, typer.Option("--now", help="Stop using the old secret at once, as when it leaked.")] = False,
) -> None:
    """Print a new signing secret."""
    body = {"overlap_seconds": 0} if now else {"overlap_seconds": int(overlap.total_seconds())} if overlap else {}
    typer.echo(ask_server("POST", "webhooks", id, "rotate", body=body)["secret"])


@app.command()
def deliveries(
    id: WebhookId, limit: Annotated[int, typer.Option(min=1, max=1000)] = 50, as_json: AsJson = False
) -> None:
    """Show the latest deliveries, newest first."""
    found = ask_server("GET", "webhooks", id, "deliveries", query={"limit": str(limit)})["items"]
    if as_json:
        print_json(found)
        return
    rows = [
        (
            one["id"],
            short_time(one["created_at"]),
            one["type"],
            one["state"],
            len(one["attempts"]),
            short_time(one["next_attempt_at"]),
            one["attempts"][-1]["error"] if one["attempts"] else None,
        )
        for one in found
    ]
    print_table(("DELIVERY", "QUEUED", "EVENT", "STATE", "TRIES", "NEXT TRY", "ERROR"), rows, "Nothing was sent yet.")


@app.command()
def redeliver(
    id: WebhookId, delivery: Annotated[str, typer.Argument(help="From 'sentinel webhooks deliveries'.")]
) -> None:
    """Send an event again, under the same webhook-id."""
    ask_server("POST", "webhooks", id, "deliveries", delivery, "redeliver")
    typer.echo("Queued.")
