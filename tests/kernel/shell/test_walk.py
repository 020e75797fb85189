"""What the gate sees in a command line, compared with what bash does."""

import posixpath
import random
import shlex
import subprocess

import pytest

from sentinel_gate.kernel.shell.actions import Act
from sentinel_gate.kernel.shell.programs import built_in_programs, extended
from sentinel_gate.kernel.shell.syntax import TooComplex
from sentinel_gate.kernel.shell.walk import actions_of

# Harmless ways to make an empty file, and to wrap or join such commands. These do run, in a folder of the test's.
TOUCHES = [
    "touch {n}",
    "t'ou'ch \"{n}\"",
    "\\touch {n}{{a,b}}",
    ": > {n}",
    "echo x >>{n}",
    "v={n}; touch $v",
    "v='{n} {n}b'; touch $v",
    "v='{n} b'; touch \"$v\"",
    "v={n}; v+=b; touch ${{v}}c",
    "v={n}; false && v=other; touch $v",
    "for v in a b; do touch {n}$v; done",
    "mkdir -p d{n} && cd d{n} && touch {n}",
    "cd missing; touch {n}",
    "touch $(echo {n})",
    "touch $'{n}\\x41'",
    "echo {n} | xargs touch",
    "f{n}() {{ touch $1; }}; f{n} {n}",
    "cat <<END{n} >/dev/null\n$(touch {n})\nEND{n}",
    "cat <<'END{n}' >/dev/null\nit's (only) text\nEND{n}\ntouch {n}",
    "# it's a comment\ntouch {n}",
]
FORMS = [
    "{a}\n{b}",
    "{{ {a}\n}} && {{ {b}\n}}",
    "! {{ {a}\n}} || {{ {b}\n}}",
    "( {a}\n) | ( {b}\n)",
    "if {a}\nthen {b}\nfi",
    "if false; then :; else {a}\nfi; {b}",
    "case x in y) ;; x|z) {a}\n;; esac",
    "while {a}\ndo {b}\nbreak; done",
    'echo "$( {a}\n)" >/dev/null',
    ": ${{nothing:-$( {a}\n)}}",
    "bash -c {quoted}",
    "eval {quoted}",
    "env A=1 timeout 9 bash -c {quoted}",
    "bash <<< {quoted}",
]


def script(chance, depth):
    if not depth:
        return chance.choice(TOUCHES).format(n=f"n{chance.randrange(10**6)}")
    a, b = script(chance, depth - 1), script(chance, chance.randrange(depth))
    return chance.choice(FORMS).format(a=a, b=b, quoted=shlex.quote(a))


def seen(command, *acts, programs=None):
    actions = actions_of(command, programs or built_in_programs(), "/shop")
    return {posixpath.normpath(action.subject) for action in actions if action.act in acts}


def test_every_file_that_bash_makes_was_foreseen(tmp_path):
    chance, compared = random.Random(16), 0
    for number in range(150):
        source, folder = script(chance, chance.randrange(4)), tmp_path / str(number)
        folder.mkdir()
        subprocess.run(
            ["bash", "-c", source], cwd=folder, env={"PATH": "/usr/bin:/bin"}, input=b"", capture_output=True
        )
        made = {f"/shop/{path.relative_to(folder)}" for path in folder.rglob("*")}
        written = seen(source, Act.WRITE)
        if not any("\0" in path for path in written):
            assert made <= written, source
            compared += bool(made)
    assert compared > 130


def test_a_here_document_is_data_unless_a_shell_reads_it():
    assert seen("cat <<'END'\ntouch a\nEND", Act.WRITE) == set()
    assert seen("cat <<'END' | sh\ntouch a\nEND", Act.WRITE) == {"/shop/a"}


def test_a_change_of_folder_may_have_failed_unless_the_line_depends_on_it():
    assert seen("cd a && touch x", Act.WRITE) == seen("cd a || exit; touch x", Act.WRITE) == {"/shop/a/x"}
    assert seen("cd a; touch x", Act.WRITE) == {"/shop/a/x", "/shop/x"}
    assert seen("(cd a); touch x", Act.WRITE) == {"/shop/x"}


def test_a_loop_is_read_with_what_its_earlier_rounds_changed():
    assert any("\0" in path for path in seen("v=a; while true; do touch $v; v=../$v; done", Act.WRITE))


def test_arbitrary_text_is_read_or_refused_and_never_crashes_the_reader():
    chance, programs = random.Random(16), built_in_programs()
    marks = [*"\"'`$(){}[]<>|&;\\\n#=*~-!\0\3é", "$(", "${", "<<", "((", "if ", "for ", "do ", "done", "case ", " in "]
    options = sorted({name for program in programs.values() for name in (*program.options, *program.subcommands)})
    names = sorted(name for name, program in programs.items() if program.reader or program.subcommands)
    for _ in range(3000):
        pieces = chance.choices([marks, [" "], options], [3, 3, 2], k=chance.randrange(12))
        line = chance.choice(names) + " " + "".join(chance.choice(kind) for kind in pieces)
        assert all(isinstance(action.act, Act) for action in actions_of(line, programs, "/shop")), line


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("echo " + "a" * 1_000_000, "longer than"),
        ("echo " + "$(" * 1000 + ")" * 1000, "nested"),
        ("( " * 1000 + "ls" + " )" * 1000, "nested"),
        ("echo " + "${a:-" * 1000 + "}" * 1000, "nested"),
        ("if true; then " * 1000 + "ls" + "; fi" * 1000, "nested"),
        ("env " * 1000 + "ls", "nested|parts"),
        ("eval " * 1000 + "ls", "nested|parts"),
        ("ls; " * 100_000, "parts"),
        ("echo " + "{a,b}" * 1000, "parts"),
        ("a=x; " + "a=$a$a; " * 1000, "parts"),
        ("for a in 1 2 3 4 5 6 7 8; do " * 30 + "ls" + "; done" * 30, "parts"),
    ],
    ids=range(11),
)
def test_a_command_past_a_limit_is_refused_with_that_limit(command, limit):
    with pytest.raises(TooComplex, match=limit):
        seen(command)


def test_an_entry_adds_a_subcommand_and_keeps_the_others():
    programs = extended(built_in_programs(), {"git sync": {"operands": ["read", "write"]}})
    assert seen("git sync a b; git rm c", Act.WRITE, programs=programs) == {"/shop/b", "/shop/c"}
