"""`sentinel advisories`"""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentinel_gate.cli._database import with_database, with_registry
from sentinel_gate.cli._options import AsJson, OptionalConfig
from sentinel_gate.cli._output import print_json, print_table, say
from sentinel_gate.kernel.visible import visible

if TYPE_CHECKING:
    from sentinel_gate.store.registry.advisories import Source

app = typer.Typer(
    name="advisories", help="The registry's advisories. Needs the database, not a server.", no_args_is_help=True
)


@app.command()
def sync(
    folder: Annotated[
        Path | None, typer.Option("--from", help="A folder in OSV's layout, in place of the configured source.")
    ] = None,
    config: OptionalConfig = None,
) -> None:
    """Update the advisories, and queue the agents that they touch. Exits 1 if a sync fails."""
    from sentinel_gate.registry import sync as syncing
    from sentinel_gate.registry.context import RegistryContext
    from sentinel_gate.registry.sync_process import configured_folder

    async def work(registry: RegistryContext) -> list[syncing.Synced]:
        source = folder.absolute() if folder else configured_folder(registry.config)
        ecosystems = await syncing.ecosystems_to_sync(registry, source)
        return [await syncing.sync(registry, ecosystem, source) for ecosystem in ecosystems]

    outcomes = with_registry(config, work)
    for synced in outcomes:
        source = synced.source
        if synced.failed:
            kept = f"Keeping the {source.records:,} records synced {_age(source)}." if source.synced_at else ""
            say(f"{source.ecosystem}: the sync failed: {source.problem}. {kept or 'It has never been synced.'}")
            continue
        typer.echo(
            f"{source.ecosystem}: {source.records:,} records, {synced.changed:,} new or changed; "
            f"agents queued: {synced.touched:,}; badges withdrawn: {synced.withdrawn:,}"
        )
        if source.problem:
            say(f"{source.ecosystem}: {source.problem}")
    raise typer.Exit(1 if any(synced.failed for synced in outcomes) else 0)


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show how old the advisories are, and why the last sync failed if it did."""
    from sentinel_gate.store.registry import advisories

    found = with_database(advisories.sources).values()
    if as_json:
        names = ("ecosystem", "records", "source", "newest", "synced_at", "attempted_at", "problem")
        print_json([{name: getattr(source, name) for name in names} for source in found])
        return
    rows = [(one.ecosystem, f"{one.records:,}", _age(one), one.newest and one.newest[:10], one.source) for one in found]
    print_table(("ECOSYSTEM", "RECORDS", "SYNCED", "NEWEST", "FROM"), rows, "")
    for source in found:
        if source.problem:
            typer.echo(visible(f"{source.ecosystem}, at the last sync: {source.problem}"))


def _age(source: "Source") -> str:
    if source.synced_at is None:
        return "never"
    seconds = max(0, (datetime.now(UTC) - source.synced_at).total_seconds())
    unit, size = next((pair for pair in (("day", 86_400), ("hour", 3600)) if seconds >= pair[1]), ("minute", 60))
    count = int(seconds // size)
    return f"{count} {unit}{'' if count == 1 else 's'} ago"
