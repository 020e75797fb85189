"""The list of commands, and shell completion."""

import re

import pytest

from sentinel_gate.cli.main import COMMANDS, JOBS
from tests.support.deployment import sentinel


def test_help_lists_each_command_under_its_job():
    panels = re.findall(r"╭─ ([\w, ]+) ─(.*?)╰", sentinel("--help", check=0).stdout, re.DOTALL)
    listed = {job: re.findall(r"^│ ([a-z]+) ", text, re.MULTILINE) for job, text in panels if job in JOBS}
    assert sorted(name for names in JOBS.values() for name in names) == sorted(COMMANDS), "update JOBS in cli/main.py"
    assert list(listed.items()) == list(JOBS.items())


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ap", ["approvals"]), ("keys re", ["revoke"]), ("serve --no-wo", ["--no-worker"])],
)
def test_the_shell_completes_commands_and_options(typed, offered):
    env = {"_SENTINEL_COMPLETE": "complete_bash", "COMP_WORDS": f"sentinel {typed}", "COMP_CWORD": len(typed.split())}
    assert sentinel(env={name: str(value) for name, value in env.items()}, check=0).stdout.split() == offered
