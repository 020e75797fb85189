"""`sentinel agents`"""

from typing import Annotated, Any

import typer

from sentinel_gate.cli._options import AsJson
from sentinel_gate.cli._output import print_json, print_table, short_time
from sentinel_gate.cli._registry import AgentId, VersionOf, Wait, follow, place_of, progress_of
from sentinel_gate.cli._server import all_pages, ask_server
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible

app = typer.Typer(
    name="agents", help="The registry's agents, with SENTINEL_URL and SENTINEL_API_KEY.", no_args_is_help=True
)

Version = Annotated[str, typer.Argument(help="The version that waits.")]
Reason = Annotated[str | None, typer.Option(help="Why. Its publisher can read this.")]


@app.command("list")
def list_agents(as_json: AsJson = False) -> None:
    """List the agents that hold a badge, and your own that do not."""
    found = list(all_pages("agents", limit="1000"))
    if as_json:
        print_json(found)
        return
    rows = [
        (one["agent_id"], one["version"], one["badge"], one["score"], one["publisher"], short_time(one["verified_at"]))
        for one in found
    ]
    print_table(("AGENT", "VERSION", "BADGE", "SCORE", "PUBLISHER", "VERIFIED"), rows, "No agent is listed.")


@app.command()
def show(agent_id: AgentId, as_json: AsJson = False) -> None:
    """Show an agent's badge, the runs under way, and its findings with their remedies."""
    agent = ask_server("GET", "agents", agent_id)
    if as_json:
        print_json(agent)
        return
    lines = [f"{agent['agent_id']} {agent['version'] or '(not verified yet)'}, published by {agent['publisher']}"]
    if agent["version"]:
        score = "" if agent["score"] is None else f", score {agent['score']}/100"
        why = f": {agent['badge_reason']}" if agent["badge_reason"] else ""
        lines.append(f"{'Listed' if agent['listed'] else 'Not listed'}{score}, badge {agent['badge']}{why}")
        if agent["failed_at"]:
            lines.append(
                f"Its run failed {short_time(agent['failed_at'])}; the next is due {short_time(agent['reverify_at'])}"
            )
        else:
            lines.append(
                f"Verified {short_time(agent['verified_at'])}, and again by {short_time(agent['reverify_at'])}"
            )
    lines += [f"Verifying {run['version']} ({run['trigger']}): {progress_of(run)}" for run in agent["under_way"]]
    if agent["run"]:
        held = all_pages("reviews", state="waiting", agent_id=agent_id)
        lines += [f"{one['version']} waits for an admin; see: sentinel agents changes {agent_id}" for one in held]
    if agent["run"] and agent["score"] is not None:
        lines += _findings(ask_server("GET", "runs", agent["run"], "report"))
    typer.echo("\n".join(map(visible, lines)))


@app.command()
def history(agent_id: AgentId, as_json: AsJson = False) -> None:
    """List an agent's runs and scores, newest first."""
    found = list(all_pages("agents", agent_id, "runs"))
    if as_json:
        print_json(found)
        return
    names = ("id", "version", "trigger", "state", "score", "badge")
    rows = [(*(run[name] for name in names), short_time(run["finished_at"])) for run in found]
    print_table(("RUN", "VERSION", "TRIGGER", "STATE", "SCORE", "BADGE", "ENDED"), rows, "There are no runs.")


@app.command()
def reverify(agent_id: AgentId, version: VersionOf = None, wait: Wait = False) -> None:
    """Run all four stages again."""
    follow(ask_server("POST", "agents", agent_id, "runs", body={"version": version}), wait=wait)


@app.command()
def changes(
    agent_id: AgentId,
    version: Annotated[str | None, typer.Option(help="Unless given, the last one that was verified.")] = None,
    against: Annotated[str | None, typer.Option(metavar="VERSION", help="Unless given, the one before.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show how a version's tools, descriptions, hosts, dependencies and findings differ from an earlier one's."""
    from sentinel_gate.verify.changes import Changes
    from sentinel_gate.verify.reports import changes as wording

    versions = (one for one in all_pages("agents", agent_id, "versions") if version in (None, one["version"]))
    if not (run := next((one["run"] for one in versions if one["run"]), None)):
        raise SentinelError(f"{agent_id} has no such version that has been verified")
    found = ask_server("GET", "runs", run, "changes", query={"against": against} if against else None)
    if as_json:
        print_json(found)
    elif found is None:
        typer.echo("No earlier version has a report.")
    else:
        rows = wording.rows(compared := Changes.model_validate(found))
        width = max(len(label) for label, _ in rows)
        lines = [wording.heading(compared), *(f"  {label:{width}}  {text}" for label, text in rows)]
        typer.echo("\n".join(map(visible, lines)))


@app.command()
def waiting(as_json: AsJson = False) -> None:
    """List the versions that wait for an admin because they can do more than the one before."""
    found = list(all_pages("reviews", state="waiting"))
    if as_json:
        print_json(found)
        return
    rows = [(one["agent_id"], one["version"], short_time(one["opened_at"])) for one in found]
    print_table(("AGENT", "VERSION", "SINCE"), rows, "No version waits.")


@app.command()
def approve(agent_id: AgentId, version: Version, reason: Reason = None) -> None:
    """Let a version that waits become the current one."""
    ask_server("POST", "agents", agent_id, "versions", version, "approve", body={"reason": reason})
    typer.echo(visible(f"Approved. {agent_id} {version} becomes current once it has been scored again."))


@app.command()
def reject(agent_id: AgentId, version: Version, reason: Reason = None) -> None:
    """Keep a version that waits from ever giving the agent a badge."""
    ask_server("POST", "agents", agent_id, "versions", version, "reject", body={"reason": reason})
    typer.echo(visible(f"Rejected {agent_id} {version}."))


def _findings(report: dict[str, Any]) -> list[str]:
    lines = [f"Advisories of {date}"] if (date := report["inputs"]["advisories_date"]) else []
    for finding in report["findings"]:
        parts = (finding["severity"].upper(), finding["check"], place_of(finding), f"id {finding['id']}")
        heading = "  ".join(filter(None, parts))
        lines += ["", heading, f"  {finding['message']}", f"  Fix: {finding['remediation']}"]
    not_run: dict[str, list[str]] = {}
    for check in (check for stage in report["stages"] for check in stage["checks"] if not check["complete"]):
        not_run.setdefault(check["reason"], []).append(check["id"])
    for reason, checks in not_run.items():
        lines += ["", f"NOT RUN  {', '.join(checks)}", f"  {reason}"]
    return lines
