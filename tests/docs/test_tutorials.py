"""Each tutorial, followed by a reader who has a home folder of their own."""

import os
import shlex
import shutil
import socket
import sys
from pathlib import Path

import pytest

from sentinel_gate.protect.connection import FOLDER, LocalGate
from tests.docs.transcripts import Step, follow, steps_of
from tests.support.deployment import forked_sentinel
from tests.support.homes import furnish

ROOT = Path(__file__).parents[2]
TUTORIALS = ["coding-agent", "mcp-servers", "support-agent", "vet-a-server"]


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture
def reader(port, open_folder, tmp_path):
    """The reader's environment. Its `sentinel` is a fork, to start quickly, and serves on a free port."""
    (command := tmp_path / "bin/sentinel").parent.mkdir()
    command.write_text(
        f'#!/bin/sh\n[ "$1" = serve ] && set -- "$@" --port {port}\nexec {shlex.join(forked_sentinel())} "$@"\n'
    )
    command.chmod(0o755)
    (home := tmp_path / "home").mkdir()
    state = furnish(open_folder / "state")
    yield {
        "HOME": str(home),
        "TMPDIR": str(tmp_path),
        "PATH": os.pathsep.join([str(command.parent), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "SENTINEL_HOME": str(state),
    }
    if (state / FOLDER).exists():
        LocalGate("claude-code", str(state)).stop()


@pytest.mark.parametrize("name", TUTORIALS)
def test_its_commands_print_what_it_says(name, reader, port, deployment, tmp_path):
    steps = steps_of((ROOT / f"docs/getting-started/{name}.md").read_text())
    assert len(steps) > 1
    if any(step.command.startswith("sentinel serve") for step in steps):
        reader |= deployment.environment | {"SENTINEL_URL": f"http://127.0.0.1:{port}"}
    shutil.copytree(ROOT / "examples", tmp_path / "clone/examples")
    follow(steps, tmp_path / "clone", reader, tmp_path)


@pytest.mark.parametrize("step", [Step("echo one two", "two\none"), Step("false", ""), Step("true  # exits 1", "")])
def test_a_step_fails_on_other_output_or_another_status(step, tmp_path):
    with pytest.raises(AssertionError):
        follow([step], tmp_path, os.environ, tmp_path)
