"""`sentinel conversations`"""

from typing import Annotated, Any

import typer

from sentinel_gate.cli._options import AsJson
from sentinel_gate.cli._output import print_json, print_table, say, short_time
from sentinel_gate.cli._server import ask_server

app = typer.Typer(name="conversations", help="Search conversations, or renew a standing one.", no_args_is_help=True)


@app.command()
def search(
    value: Annotated[str | None, typer.Argument(help="An address, a link, a host, or another target.")] = None,
    passage: Annotated[
        str | None, typer.Option(metavar="CONVERSATION:SEQ", help="In place of VALUE: what was flagged in that event.")
    ] = None,
    agent: str | None = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 100,
    as_json: AsJson = False,
) -> None:
    """List the conversations that held a value in a message, a call or a result, with an auditor's key."""
    if bool(value and value.strip()) == bool(passage):
        raise typer.BadParameter("give either a VALUE or --passage")
    query = {"value": value, "passage": passage, "agent": agent, "limit": str(limit)}
    found = ask_server("GET", "conversations", query={name: given for name, given in query.items() if given})
    if as_json:
        print_json(found)
        return
    rows = [
        (each["id"], each["agent"], short_time(match["places"][0]["at"]), _places(match), _next_calls(match))
        for each in found["items"]
        if (match := each["match"])
    ]
    print_table(("CONVERSATION", "AGENT", "FIRST SEEN", "IN", "THEN CALLED"), rows, "No conversation holds it.")
    if found["next"]:
        say(f"These are the newest {limit}. There are more: narrow it with --agent, or raise --limit.")
    _say_coverage(found["coverage"])


def _places(match: dict[str, Any]) -> str:
    listed = [f"{place['type']} {place['seq']}" for place in match["places"]]
    return _and_more(listed, match["events"]) + ("" if match["whole"] else " (a part of it)")


def _next_calls(match: dict[str, Any]) -> str | None:
    listed = [f"{' '.join([call['tool'], *call['targets'][:1]])} ({call['status']})" for call in match["next_calls"]]
    return _and_more(listed, match["later_calls"]) or None


def _and_more(listed: list[str], total: int) -> str:
    return ", ".join(listed) + (f" and {total - len(listed)} more" if total > len(listed) else "")


def _say_coverage(coverage: dict[str, Any]) -> None:
    since = f", in conversations opened since {short_time(coverage['since'])}" if coverage["since"] else ""
    say(f"Searched the text of the messages, calls and results that your key may read{since}.")
    say(f"Content expires after {coverage['content_days']:g} days. For older calls: sentinel audit search --text VALUE")
    if coverage["kind"] == "words":
        say("Plain words are found only where they are a whole argument or field, not inside a longer text.")
    if coverage["behind_since"]:
        say(f"INCOMPLETE: what came after {short_time(coverage['behind_since'])} is still being indexed.")
    if coverage["unreadable"]:
        say(f"INCOMPLETE: {coverage['unreadable']} stored events could not be decrypted.")


@app.command()
def renew(
    agent: str, user: Annotated[str | None, typer.Option(help="The end user, if the client names one.")] = None
) -> None:
    """Start an agent's standing conversation afresh, with an approver's key. Do it when the model's chat is new too."""
    previous = ask_server("POST", "conversations", "renew", body={"agent": agent, "user": user})["previous"]
    typer.echo(
        f"Left {previous}. The next call opens a new one." if previous else "There was no standing conversation."
    )
