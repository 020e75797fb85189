"""The last step of action.yml: runs `sentinel verify`, and hands its report to GitHub."""

import json
import os
import secrets
import subprocess
import sys
import textwrap
from pathlib import Path

# GitHub drops a summary of over 1 MiB.
LONGEST_SUMMARY = 200_000


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def main() -> int:
    sarif = Path(given("sarif"))
    # One that the repository itself holds must not pass for this run's.
    sarif.unlink(missing_ok=True)
    options = [f"--{name}={given(name)}" for name in ("stages", "fail-on", "baseline", "against") if given(name)]
    options += filter(None, map(str.strip, given("options").splitlines()))
    command = [sys.executable, "-I", "-m", "sentinel_gate", "verify", "--format=sarif", f"--output={sarif}"]
    done = subprocess.run(
        [*command, given("target"), *options], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    # The report quotes the project, whose text must be neither a workflow command nor Markdown.
    token = secrets.token_hex(16)
    sys.stdout.write(f"::stop-commands::{token}\n{done.stdout}\n::{token}::\n")
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as summary:
        summary.write(f"\n{textwrap.indent(done.stdout[:LONGEST_SUMMARY], '    ')}\n")
    if sarif.exists():
        result = json.loads(sarif.read_text())["runs"][0]["properties"]
        with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
            outputs.write(f"score={result['score']}\nbadge={result['badge']}\n")
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
