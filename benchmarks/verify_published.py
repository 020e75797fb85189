"""Verifies ten published MCP servers by name, as a user would, and compares their grave findings with labels.

    .venv/bin/python benchmarks/verify_published.py [--advisories DIR] [--reports DIR] [NAME ...]

None needs an account, and no file is written for any. Each is fetched from your package index, and is installed and
run only in the sandbox. A report that is already in `--reports` is read, not made again. The labels, in
verify_published_labels.json, are model-labelled: a finding is true if what it says holds in the server's code.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote

SERVERS = (
    "npm:@modelcontextprotocol/server-filesystem@2026.8.31",
    "pypi:mcp-server-fetch==2026.10.24",
    "pypi:mcp-server-git==2026.10.19",
    "npm:@upstash/context7-mcp@4.7.1",
    "npm:@modelcontextprotocol/server-everything@2026.8.31",
    "pypi:mcp-server-sqlite==2025.4.25",
    "pypi:mcp-server-calculator==0.2.1",
    "npm:@modelcontextprotocol/server-sequential-thinking@2026.8.31",
    "npm:@modelcontextprotocol/server-memory@2026.8.31",
    "pypi:mcp-server-time==2026.10.19",
)
LABELS = Path(__file__).with_name("verify_published_labels.json")


def report_on(server: str, folder: Path, options: list[str]) -> dict | str:
    """The JSON report, or the command's error."""
    path = folder / f"{quote(server, safe='@=')}.json"
    if not path.exists():
        command = [sys.executable, "-m", "sentinel_gate", "verify", server, "--format", "json", "--output", str(path)]
        done = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
        if not path.exists():
            return done.stderr.strip()
    return json.loads(path.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--advisories", help="a folder in OSV's layout, where OSV itself cannot be reached")
    parser.add_argument("--reports", type=Path, help="keep the JSON reports here")
    parser.add_argument("names", nargs="*", help="only the servers whose names hold one of these")
    arguments = parser.parse_args()
    options = ["--start-timeout", "120", *(["--advisories", arguments.advisories] if arguments.advisories else [])]
    labels, verdicts = json.loads(LABELS.read_text()), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.reports or Path(scratch)
        folder.mkdir(exist_ok=True)
        for server in SERVERS:
            if arguments.names and not any(name in server for name in arguments.names):
                continue
            if isinstance(report := report_on(server, folder, options), str):
                print(f"{server}: {report}", flush=True)
                continue
            gaps = [check for stage in report["stages"] for check in stage["checks"] if not check["complete"]]
            run = f"{len(gaps)} checks incomplete, first {gaps[0]['id']}: {gaps[0]['reason']}" if gaps else "complete"
            print(f"{report['target']}: score {report['score']}, badge {report['badge']}; {run}")
            for finding in report["findings"]:
                if finding["severity"] in ("high", "critical"):
                    verdicts.append(labels.get(report["target"], {}).get(finding["id"], {}).get("true"))
                    label = {True: "true", False: "FALSE", None: "UNLABELLED"}[verdicts[-1]]
                    place = f"{finding.get('path', '')}:{finding.get('line', '')}".strip(":")
                    print(" ", label, finding["id"], finding["severity"], finding["check"], place, finding["message"])
            sys.stdout.flush()
    print(
        f"High and critical findings: {len(verdicts)}; true {verdicts.count(True)}, unlabelled {verdicts.count(None)}"
    )


if __name__ == "__main__":
    main()
