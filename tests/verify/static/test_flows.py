"""Runs the model-written cases in cases/. A line that should be flagged ends with `<- KIND`; no other line may be."""

import re
from pathlib import Path

import pytest

from sentinel_gate.verify.project import Project
from sentinel_gate.verify.static.analysis import analyse
from tests.verify.projects import write

# A bare kind is tool or request input; with `!`, a value that is only not constant.
UNSAFE = {"shell", "code", "deserialise"}
SETTINGS = {"tls", "debug", "cors"}


def cases():
    for file in sorted((Path(__file__).parent / "cases").glob("*.txt")):
        prelude, *sections = re.split(r"^=== ", file.read_text(), flags=re.MULTILINE)
        for section in sections:
            title, _, body = section.partition("\n")
            main, *others = re.split(r"^--- ", body, flags=re.MULTILINE)
            files = dict(other.split("\n", 1) for other in others)
            if main.strip():
                files[f"agent.{file.stem.rpartition('.')[2]}"] = prelude + main
            yield pytest.param(files, id=f"{file.stem}: {title}")


def expected(files):
    for path, text in files.items():
        for number, line in enumerate(text.split("\n"), 1):
            for mark in line.partition("<- ")[2].split():
                kind = mark.lstrip("!")
                if kind in UNSAFE:
                    yield path, number, "unsafe", kind
                if kind == mark:
                    yield path, number, "setting" if kind in SETTINGS else "input", kind


@pytest.mark.parametrize("files", list(cases()))
def test_flags_the_marked_lines_and_no_others(files, tmp_path):
    code = analyse(Project.open(write(tmp_path, files)))
    found = {
        (use.path, use.line, use.category, use.kind.replace(" ", "-")) for use in code.uses if use.category != "storage"
    }
    assert code.gaps == ()
    assert found == set(expected(files))
