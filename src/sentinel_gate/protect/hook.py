"""`sentinel hook AGENT`: passes an event from standard input to the gate, and prints the answer.

It runs twice for every call, so it and what it imports keep to the quickest modules of the standard library. Most
agents run a call whose hook fails, so every error here, and running out of time, ends in a denial.
"""

import json
import os
import signal
import sys

from sentinel_gate.errors import SentinelError
from sentinel_gate.protect import answers, connection, surroundings

# Agents are told to wait this long for the hook, which gives up sooner.
AGENT_WAITS_SECONDS = 60
_GIVES_UP_SECONDS = 50
_BLOCK = 2
_USAGE = f"""\
usage: sentinel hook {{{",".join(answers.AGENTS)}}} [--home FOLDER] [--url URL]

The hook command, which 'sentinel protect' sets up: an event on standard input, the answer on standard output.
With neither option it asks SENTINEL_URL if that is set, and otherwise the gate that 'sentinel protect' chose.

  --home FOLDER  Sentinel's state folder. The environment is then ignored.
  --url URL      The team's server, whatever the state folder says.
"""


def main(arguments: list[str]) -> None:
    if arguments[-1:] in (["--help"], ["-h"]):
        return print(_USAGE, end="")
    agent, *rest = arguments or [""]
    options = dict(zip(rest[::2], rest[1::2], strict=False))
    if agent not in answers.AGENTS or len(rest) % 2 or options.keys() - {"--home", "--url"}:
        print(_USAGE, end="", file=sys.stderr)
        sys.exit(_BLOCK)

    name = ""
    try:
        signal.signal(signal.SIGALRM, _out_of_time)
        signal.alarm(_GIVES_UP_SECONDS)
        event = _read_event()
        name = event["hook_event_name"]
        home = os.path.expanduser(options.get("--home", "")) or connection.default_home()
        gate = connection.find(agent, home, options.get("--url"), from_environment="--home" not in options)
        event["sentinel"] = surroundings.describe(agent, event, home)
        answer = gate.post(event)
        signal.alarm(0)
    except BaseException as error:
        signal.alarm(0)
        cause = str(error) if isinstance(error, SentinelError) else f"the hook failed ({error!r})"
        cause += ". Run 'sentinel doctor' in a terminal."
        answer = answers.failure(agent, name, cause)
        if not name:
            # No form of answer is right for an event of unknown kind, but every agent heeds this exit status.
            print(json.dumps(answer))
            print(f"Sentinel: {cause}", file=sys.stderr)
            sys.exit(_BLOCK)
    print(json.dumps(answer), flush=True)
    os._exit(0)  # Taking the interpreter apart would cost some more milliseconds.


def _read_event() -> surroundings.Event:
    try:
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape"))
    except (ValueError, RecursionError) as error:
        raise SentinelError(f"the event is not valid JSON: {error}") from None
    if not isinstance(event, dict) or not isinstance(event.get("hook_event_name"), str):
        raise SentinelError("the event is not an object with a 'hook_event_name'")
    return event


def _out_of_time(*_: object) -> None:
    raise SentinelError(f"the gate did not answer within {_GIVES_UP_SECONDS} s")


if __name__ == "__main__":
    main(sys.argv[1:])
