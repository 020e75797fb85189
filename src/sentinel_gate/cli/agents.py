"""`sentinel agents`"""

from typing import Any

import typer

from sentinel_gate.cli._options import AsJson
from sentinel_gate.cli._output import print_json, print_table, short_time
from sentinel_gate.cli._registry import AgentId, VersionOf, Wait, follow, place_of, progress_of
from sentinel_gate.cli._server import all_pages, ask_server
from sentinel_gate.kernel.visible import visible

app = typer.Typer(
    name="agents", help="The registry's agents, with SENTINEL_URL and SENTINEL_API_KEY.", no_args_is_help=True
)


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
