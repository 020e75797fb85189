"""`sentinel protect`. With only the small distribution installed, this is all of `sentinel` but the hook."""

import argparse
import getpass
import os
import sys
import textwrap
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sentinel_gate import __version__
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible
from sentinel_gate.protect import connection
from sentinel_gate.protect.agents import AGENTS, Agent, hook_command
from sentinel_gate.protect.connection import LocalGate, Server
from sentinel_gate.protect.editing import Change, SettingsFile
from sentinel_gate.protect.installation import TEST_COMMAND, Finding, Installation, examine

SUMMARY = "Put a coding agent behind the gate: set up its hooks, and turn its sandbox on."
_SMALL_USAGE = """\
usage: sentinel {protect,doctor,hook} ...

This is the small client of Sentinel. Start with: sentinel protect claude-code --url URL
The other commands are in the whole product, sentinel-agent-gate."""
_USUAL_HOME = "~/.local/state/sentinel"


def installations() -> list[Installation]:
    return [Installation(agent, connection.default_home()) for agent in AGENTS.values()]


def main() -> None:
    command, *arguments = sys.argv[1:] or [""]
    try:
        if command == "protect":
            sys.exit(protect(arguments))
        if command == "doctor":
            sys.exit(_doctor())
    except SentinelError as error:
        print(f"sentinel: {visible(str(error), keep_lines=True)}", file=sys.stderr)
        sys.exit(2)
    print(__version__ if command == "--version" else _SMALL_USAGE)
    sys.exit(0 if command in ("--version", "--help") else 2)


def protect(arguments: list[str], preview: Callable[[Agent], None] | None = None) -> int:
    """Gives the exit status. `preview` needs the rules, which only the whole product has."""
    options = _parser().parse_args(arguments)
    agent = AGENTS[options.agent]
    if options.url and (options.undo or options.preview):
        raise SentinelError("--url goes with neither --undo nor --preview")
    installation = Installation(agent, connection.default_home())
    try:
        if options.preview:
            if preview is None:
                raise SentinelError(
                    "--preview decides on this machine, so it needs the whole product: sentinel-agent-gate"
                )
            preview(agent)
        elif options.managed:
            _print_managed(installation, options.url)
        elif options.undo:
            _undo(installation)
        else:
            return _set_up(installation, options.url, ask=sys.stdin.isatty() and not options.yes)
    except OSError as error:
        raise SentinelError(f"{error.filename}: {error.strerror}") from None
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("sentinel protect", description=SUMMARY, allow_abbrev=False)
    parser.add_argument("agent", choices=AGENTS, type=str.lower)
    parser.add_argument("--url", help="use a team's server, with the agent key in SENTINEL_API_KEY")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask before changing the settings")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--preview", action="store_true", help="replay your past sessions, and list what would be asked")
    mode.add_argument("--managed", action="store_true", help="print settings for device management; change nothing")
    mode.add_argument("--undo", action="store_true", help="take the changes back")
    return parser


def _set_up(installation: Installation, url: str | None, *, ask: bool) -> int:
    agent, missing = installation.agent, installation.missing()
    gate = _server(installation, url) if url else connection.find(agent.name, installation.home)
    for file, changes in missing.items():
        _say(f"{'Changes to' if file.text else 'A new file,'} {file.path}:")
        for line in (
            _listed(changes, installation.setup.command) + ["its comments are lost, until --undo"] * file.loses_comments
        ):
            _say(line, "  ")
    if missing and agent.name == "codex":
        _say("mark these hooks, and no others, as trusted", "  ")
    if not missing:
        _say(f"The settings of {agent.title} need no change.")
    elif ask and input("Make these changes? [Y/n] ").strip().lower() not in ("", "y", "yes"):
        _say("Nothing was changed.")
        return 1

    # Before the settings change: with hooks and no gate, the agent could do nothing.
    if isinstance(gate, LocalGate):
        _say(f"\nStarting the local gate. Its rules are in {Path(gate.folder, connection.CONFIG)}")
        # The first start may have to fetch PostgreSQL, through the user's proxy.
        gate.start({name: value for name, value in os.environ.items() if not name.startswith("SENTINEL_")}).close()
    gate.post({"hook_event_name": "Ping"})
    earlier = connection.find(agent.name, installation.home)
    installation.use(gate)
    try:
        reason = installation.prove()
    except SentinelError as error:
        installation.use(earlier)
        raise SentinelError(f"{error}\nThe settings of {agent.title} were not changed.") from None
    installation.make()

    _say("\nWhat this does not cover:")
    for limit in agent.limits:
        _say(f"- {limit}", "  ")
    _say(f"\nA test call was stopped: {TEST_COMMAND}")
    _say(reason.partition(" The call has not run.")[0], "  ")
    findings = installation.check()
    for finding in findings:
        _say(f"\n{'Warning' if finding.state == 'warning' else 'Still to do'}: {finding.message}. {finding.remedy}")
    done = (
        "is protected" if all(finding.state == "warning" for finding in findings) else "is protected once that is done"
    )
    _say(f"\n{agent.title} {done}, from its next start. To undo: sentinel protect {agent.name} --undo")
    return 0


def _server(installation: Installation, url: str) -> Server | LocalGate:
    """The key comes from the environment, an earlier set-up for this server, or the terminal: never an argument."""
    name = installation.agent.name
    if key := os.environ.get("SENTINEL_API_KEY"):
        return Server(name, url, key)
    try:
        return connection.find(name, installation.home, url)
    except SentinelError:
        if not sys.stdin.isatty():
            raise
    return Server(name, url, getpass.getpass("Your agent key for that server: "))


def _listed(changes: list[Change], command: str) -> list[str]:
    """One line for the hooks, and one for each list or table of paths."""
    events = [change.keys[1] for change in changes if change.keys[0] == "hooks"]
    grouped: dict[str, list[str]] = {}
    for change in changes:
        if change.is_item and change.keys[0] != "hooks":
            grouped.setdefault(f"add to {'.'.join(change.keys)}: ", []).append(str(change.value))
        elif "filesystem" in change.keys and change.value in ("deny", "read"):
            access = "close" if change.value == "deny" else "make read-only"
            grouped.setdefault(f"in {'.'.join(change.keys[:-1])}, {access}: ", []).append(change.keys[-1])
        elif change.keys[0] != "hooks":
            grouped[str(change)] = []
    hooks = [f"add a hook for {', '.join(events)}: {command}"] if events else []
    return hooks + [start + ", ".join(values) for start, values in grouped.items()]


def _undo(installation: Installation) -> None:
    changed = installation.undo()
    for path in changed:
        _say(f"Restored {path}")
    _say(f"{installation.agent.title} is {'no longer' if changed else 'not'} behind the gate.")
    if Path(installation.home, connection.FOLDER).is_dir() and not any(each.exists for each in installations()):
        LocalGate(installation.agent.name, installation.home).stop()


def _print_managed(installation: Installation, url: str | None) -> None:
    """The file goes to standard output, and where to put it to standard error."""
    agent = installation.agent
    if url:
        Server(agent.name, url, "checks only the URL")
    # The same file serves every user of a machine, so it names nobody's home folder.
    command = hook_command(agent.name, "--home", _USUAL_HOME, *(("--url", url.rstrip("/")) if url else ()))
    for place, changes in agent.managed(replace(installation.setup, command=command, home=_USUAL_HOME)).items():
        file = SettingsFile(Path(place.partition(",")[0]), blank=True)
        for change in changes:
            if not file.has(change):
                file.apply(change)
        print(file.rendered(), end="")
        print(f"Put this in {place}\nEvery machine needs Sentinel installed for {sys.executable}.", file=sys.stderr)


def _doctor() -> int:
    nothing = Finding("problem", "no coding agent is set up", "Run 'sentinel protect AGENT --url URL'.")
    found = examine(installations()) or [("agents", nothing)]
    for name, finding in found:
        print(f"{finding.state.replace('_', ' '):12}{name:15}{visible(finding.message)}")
        if finding.remedy:
            print(f"{'':27}Next: {finding.remedy}")
    states = {finding.state for _, finding in found}
    return 1 if "problem" in states else 3 if "not_run" in states else 0


def _say(text: str, indent: str = "") -> None:
    for line in visible(text, keep_lines=True).split("\n"):
        wrapped = textwrap.fill(
            line,
            110,
            initial_indent=indent,
            subsequent_indent=indent * 2,
            break_long_words=False,
            break_on_hyphens=False,
        )
        print(wrapped if indent else line, flush=True)
