"""The analysis's work is bounded by its budget. Work is measured apart from it, as lines of Python that run."""

import sys

import pytest

from sentinel_gate.verify.project import Project
from sentinel_gate.verify.static import analysis
from sentinel_gate.verify.static.code_checks import CODE
from sentinel_gate.verify.static.flow import budget
from tests.verify.projects import SHELL_TOOL, write

STEPS = 40_000
LINES_PER_STEP = 15


def each(count, text, between="\n"):
    return between.join(text.replace("#", str(n)).replace("^", str(n + 1)) for n in range(count))


def tool(*lines):
    return {"agent.js": 'server.tool("t", async (input) => {\n' + "\n".join(lines) + "\n});"}


WIDE = "const row = {" + each(60, "f#: input.f#", ",") + "};"
TABLE = f"{WIDE} const table = [{each(60, '{...row}', ',')}];"
CHECKED = each(100, "if (!allowed.includes(input.g#)) return;")
# In each, a short line makes the analysis go over much that earlier lines built.
TANGLES = {
    "a shared value in texts": tool(TABLE, each(300, "`${table}`;")),
    "a shared value in calls": tool(TABLE, "function f(a) {}", each(300, "f(table);")),
    "a shared value in library calls": tool(TABLE, each(300, "fs.writeFile('a', table);")),
    "a shared value spread": tool(WIDE, each(600, "({...row});")),
    "a shared value as options": tool("const row = {" + each(500, "f#: 1", ",") + "};", each(500, "lib.go(row);")),
    "facts in branches": tool(CHECKED, each(300, "if (input.h#) lib.go();")),
    "facts in calls": tool(CHECKED, WIDE, "function f(a) {}", each(300, "f(row);")),
    "variables at breaks": tool("for (;;) {", each(400, "let v# = 1;"), each(400, "if (a) break;"), "}"),
    "a list that doubles": tool("let a = [input];", each(40, "a = a.concat(a, a);")),
    "spreads of spreads": tool(
        "const o = [" + each(30, "{}", ",") + "][n];", "Object.assign(o, input);", each(300, "o.a.b.c;")
    ),
    "bound again and again": tool("let f = () => 1;", each(300, "f = f.bind(null, 1);"), each(300, "f();")),
    "a schema that doubles": tool(
        'const z = require("zod"); let s = z.string();', each(30, "s = s.and(s).and(s).and(s);"), "s.parse(input);"
    ),
    "origins that hold themselves": tool(
        "const o = {}; o.origins = [o, o][n]; let p = o;",
        each(20, "p = [{origins: p}, {origins: p}, {origins: p}];"),
        "cors({credentials: true, origin: p});",
    ),
    "an annotation that doubles": {
        "agent.py": "from typing import Annotated\nT0 = str\n"
        + each(40, "T^ = Annotated[T#, T#]")
        + "\n@mcp.tool()\ndef t(a: T40): pass"
    },
    "fields of a class": {"agent.py": "class C:\n" + each(600, "    f#: int") + "\n" + each(600, "C()")},
    "modules that all take from each other": {
        f"m{n}.py": each(12, "from m# import *") + "\nmissing()" for n in range(12)
    },
}


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(budget, "_MIN_SHARED", STEPS)
    monkeypatch.setattr(budget, "_STEPS_PER_BYTE", 0)
    monkeypatch.setattr(budget, "_STEPS_PER_FILE", 0)


def analysed_within(lines, folder, monkeypatch):
    """Parsing is not counted: it goes over each file once."""
    project = Project.open(folder)
    sources = analysis.read_sources(project, ())
    monkeypatch.setattr(analysis, "read_sources", lambda *_: sources)

    def count(frame, event, arg):
        nonlocal lines
        lines -= 1
        if lines < 0:
            pytest.fail(f"work that the budget does not count, in {frame.f_code.co_qualname}")
        return count

    before = sys.gettrace()
    sys.settrace(count)
    try:
        return analysis.analyse(project)
    finally:
        sys.settrace(before)


@pytest.mark.parametrize("name", TANGLES)
def test_no_work_escapes_the_budget(name, tmp_path, monkeypatch, small_budget):
    code = analysed_within(STEPS * LINES_PER_STEP, write(tmp_path, TANGLES[name]), monkeypatch)
    assert all(gap.endswith("is too tangled to be analysed in full") for gap in code.gaps)


def test_a_file_that_is_cut_short_is_named_and_the_others_are_analysed(tmp_path, monkeypatch, small_budget):
    monkeypatch.setattr(budget, "_STEPS_PER_FILE", 2000)
    files = {"a_bundle.js": TANGLES["a shared value in texts"]["agent.js"], "tool.py": SHELL_TOOL}
    code = analysis.analyse(Project.open(write(tmp_path, files)))
    assert {(use.path, use.category) for use in code.uses} == {("tool.py", "input"), ("tool.py", "unsafe")}
    for check in CODE.checks:
        assert check.judge(code).not_run == "a_bundle.js is too tangled to be analysed in full"


def test_a_long_path_keeps_its_ends_and_costs_no_more_for_each_finding(tmp_path, monkeypatch):
    def last_trace(rounds):
        files = tool("let a = input.a;", each(rounds, "a = a + 'x'; eval(a);"))
        with monkeypatch.context() as patch:
            code = analysed_within(rounds * 2500, write(tmp_path, files), patch)
        assert (len(code.uses), code.gaps) == (2 * rounds, ())
        return [step.line for step in next(use for use in reversed(code.uses) if use.trace).trace]

    assert last_trace(600) == [1, *range(3, 8), *range(598, 603), 602]
