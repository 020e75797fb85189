"""The `sentinel` command, in both distributions. A hook runs before every call, so it must not wait for the rest."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"]:
        from sentinel_gate.protect import hook

        return hook.main(sys.argv[2:])
    from importlib.util import find_spec

    if find_spec("sentinel_gate.cli"):
        from sentinel_gate.cli.main import main as run
    else:
        from sentinel_gate.protect.command import main as run
    return run()
