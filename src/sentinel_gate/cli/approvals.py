"""`sentinel approvals`"""

import sys
from typing import Annotated

import typer

from sentinel_gate.cli._approval_view import render, standing
from sentinel_gate.cli._options import AsJson
from sentinel_gate.cli._output import print_json, print_table, short_time
from sentinel_gate.cli._server import all_pages, ask_server
from sentinel_gate.errors import SentinelError

app = typer.Typer(
    name="approvals",
    help="Decide held calls, with SENTINEL_URL and an approver's SENTINEL_API_KEY.",
    no_args_is_help=True,
)

ApprovalId = Annotated[str, typer.Argument(metavar="ID", help="From 'sentinel approvals list'.")]
Why = Annotated[str | None, typer.Option(help="Why. It goes into the audit trail.")]


@app.command("list")
def list_approvals(
    state: Annotated[str, typer.Option(help="pending, approved, used, rejected, expired or all.")] = "pending",
    as_json: AsJson = False,
) -> None:
    """List approvals, newest first."""
    found = list(all_pages("approvals") if state.lower() == "all" else all_pages("approvals", state=state.lower()))
    if as_json:
        print_json(found)
        return
    rows = [
        (
            a["id"],
            a["state"],
            a["agent"],
            a["tool"],
            short_time(a["expires_at"]),
            ", ".join(r["rule"] for r in a["reasons"]),
        )
        for a in found
    ]
    print_table(("ID", "STATE", "AGENT", "TOOL", "EXPIRES", "HELD BY"), rows, "There are none.")


@app.command()
def show(
    id: ApprovalId,
    reveal: Annotated[bool, typer.Option("--reveal", help="Show masked values too. This is audited.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the call whole, where each target came from, and the rules that hold it."""
    approval = ask_server("POST", "approvals", id, "reveal") if reveal else ask_server("GET", "approvals", id)
    if as_json:
        print_json(approval)
    else:
        typer.echo(render(approval))


@app.command()
def approve(
    id: ApprovalId,
    digest: Annotated[
        str | None, typer.Option(help="Approve only if the call has this digest, and do not ask.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Let this one payload run, once. At a terminal, shows it and asks first."""
    if digest is None:
        approval = ask_server("GET", "approvals", id)
        typer.echo(render(approval) + "\n")
        if approval["state"] == "pending" and not yes and sys.stdin.isatty():
            typer.confirm("Approve this call?", abort=True)
        digest = approval["digest"] or ""
    typer.echo(f"Now {standing(ask_server('POST', 'approvals', id, 'approve', body={'digest': digest}))}.")


@app.command()
def reject(id: ApprovalId, reason: Why = None) -> None:
    """Refuse the call. The agent is told the reason."""
    typer.echo(f"Now {standing(ask_server('POST', 'approvals', id, 'reject', body={'reason': reason}))}.")


@app.command("clear-flags")
def clear_flags(id: ApprovalId, reason: Why = None) -> None:
    """Overrule the detector on the content that this approval shows. The conversation stays tainted."""
    approval = ask_server("GET", "approvals", id)
    if not approval["flags"]:
        raise SentinelError("this approval shows no flagged content")
    body = {"events": [flag["event"] for flag in approval["flags"]], "reason": reason}
    cleared = ask_server("POST", "conversations", approval["conversation"], "flags", "clear", body=body)
    typer.echo(
        f"Cleared events {', '.join(map(str, cleared['events']))}. The agent's next try is decided without them."
    )
