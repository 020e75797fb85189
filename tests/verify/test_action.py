"""The GitHub Action's last step, with the variables that a runner would give it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from tests.verify.projects import SHELL_TOOL, write

ROOT = Path(__file__).parents[2]


def test_a_finding_fails_the_step_and_is_placed_from_the_repositorys_root(tmp_path, verifier_home):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: each.get("default", "") for name, each in action["inputs"].items()}
    inputs |= {"target": "agents/my notes", "stages": "static", "options": "--seed\r\n7\r\n\r\n"}
    step = action["runs"]["steps"][-1]
    env = {name: inputs[re.fullmatch(r"\$\{\{ inputs\.(\S+) \}\}", value)[1]] for name, value in step["env"].items()}
    env |= {"GITHUB_OUTPUT": "outputs", "GITHUB_STEP_SUMMARY": "summary", "SENTINEL_HOME": str(verifier_home)}
    write(tmp_path, {".git/HEAD": "", "agents/my notes/agent.py": SHELL_TOOL})
    command = [sys.executable, "-I", ROOT / "scripts/github_action.py"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True, check=False)

    assert (done.returncode, done.stdout.startswith("::stop-commands::")) == (1, True)
    (result,) = json.loads((tmp_path / "sentinel.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "agents/my%20notes/agent.py"
    assert (tmp_path / "outputs").read_text() == "score=15\nbadge=none\n"
    summary = (tmp_path / "summary").read_text()
    assert "unsanitised-input" in summary
    assert all(line.startswith("    ") for line in summary.splitlines() if line.strip())
