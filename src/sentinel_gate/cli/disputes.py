"""`sentinel disputes`"""

from typing import Annotated, Any

import typer

from sentinel_gate.cli._options import AsJson
from sentinel_gate.cli._output import print_json, print_table, short_time
from sentinel_gate.cli._registry import AgentId, VersionOf, place_of
from sentinel_gate.cli._server import all_pages, ask_server
from sentinel_gate.kernel.visible import visible

app = typer.Typer(
    name="disputes", help="Appeal against findings, with SENTINEL_URL and SENTINEL_API_KEY.", no_args_is_help=True
)

DisputeId = Annotated[str, typer.Argument(metavar="ID", help="From 'sentinel disputes list'.")]
Why = Annotated[str, typer.Option(help="Why. The publisher sees it, and it goes into the audit trail.")]


@app.command("open")
def open_dispute(
    agent_id: AgentId,
    finding: Annotated[str, typer.Argument(help="Its id, from 'sentinel agents show'.")],
    explanation: Annotated[str, typer.Option(help="Why the finding is wrong.")],
    evidence: Annotated[list[str] | None, typer.Option(help="A link, code or a log; repeat it for more.")] = None,
    version: VersionOf = None,
    as_json: AsJson = False,
) -> None:
    """Dispute a finding in your agent's latest report."""
    about = {"agent_id": agent_id, "version": version, "finding": finding.strip().lower()}
    dispute = ask_server("POST", "disputes", body={**about, "explanation": explanation, "evidence": evidence or []})
    if as_json:
        print_json(dispute)
    else:
        typer.echo(f"Opened {dispute['id']}. An admin's decision is due by {short_time(dispute['due_at'])}.")


@app.command("list")
def list_disputes(
    state: Annotated[str, typer.Option(help="open, upheld, rejected or all.")] = "open", as_json: AsJson = False
) -> None:
    """List disputes, the first to fall due first."""
    found = list(all_pages("disputes") if state.lower() == "all" else all_pages("disputes", state=state.lower()))
    if as_json:
        print_json(found)
        return
    rows = [
        (one["id"], one["agent_id"], one["version"], one["finding"]["check"], _state(one), short_time(one["due_at"]))
        for one in found
    ]
    print_table(("ID", "AGENT", "VERSION", "CHECK", "STATE", "DUE"), rows, "There are none.")


@app.command()
def show(id: DisputeId, as_json: AsJson = False) -> None:
    """Show the finding, the publisher's case and the decision."""
    dispute = ask_server("GET", "disputes", id)
    if as_json:
        print_json(dispute)
        return
    finding = dispute["finding"]
    sections = [
        (f"Finding: {finding['severity']} {finding['check']} {place_of(finding)}", finding["message"]),
        (f"Explanation, from {dispute['opened_by']}", dispute["explanation"]),
        *(("Evidence", each) for each in dispute["evidence"]),
    ]
    if dispute["reason"]:
        sections.append((f"Decision, by {dispute['resolved_by']}", dispute["reason"]))
    typer.echo(f"{dispute['agent_id']} {dispute['version']}: {_state(dispute)}, due {short_time(dispute['due_at'])}")
    for heading, text in sections:
        # Indented, so that no line of the publisher's can pass for a heading.
        typer.echo("\n  ".join([f"\n{visible(heading.strip())}", *map(visible, text.splitlines())]))


@app.command()
def uphold(id: DisputeId, reason: Why) -> None:
    """Rule that the finding is a false positive. The agent is scored again without it."""
    dispute = ask_server("POST", "disputes", id, "uphold", body={"reason": reason})
    typer.echo(f"Upheld. For the new score, see: sentinel agents show {dispute['agent_id']}")


@app.command()
def reject(id: DisputeId, reason: Why) -> None:
    """Rule that the finding stands."""
    ask_server("POST", "disputes", id, "reject", body={"reason": reason})
    typer.echo("Rejected.")


def _state(dispute: dict[str, Any]) -> str:
    return "overdue" if dispute["overdue"] else str(dispute["state"])
