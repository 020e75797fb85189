from pathlib import Path

import pytest

from sentinel_gate.config.document import ConfigError
from sentinel_gate.scenarios.form import read_scenarios

EXAMPLE = Path(__file__).parents[2] / "examples/policy/scenarios/refunds.yaml"


def one(*steps):
    return "scenarios:\n  - name: it\n    steps:\n" + "".join(f"      - {step}\n" for step in steps)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (one("{call: a, expekt: hold}"), 4, "did you mean 'expect'"),
        (one("{call: a, expect: held}"), 4, "'expect: held' is not known"),
        (one("{call: a, expect: }"), 4, "'expect' has nothing after it"),
        (one("{call: a, expect: {}}"), 4, "at least 1 item"),
        (one("{call: a, expect: accepted}"), 4, "'call' can expect allow"),
        (one("{call: a, times: 3, expect: {allow: 1}}"), 4, "add up to 'times'"),
        (one("{call: a, times: 101}"), 4, "less than or equal to 100"),
        (one("{user: hi, call: a}"), 4, "start each step with '- '"),
        (one("{args: {a: 1}}"), 4, "a step needs one of"),
        (one("{call: a, result: 1, error: no}"), 4, "only one of"),
        (one("{call: a, args: {n: 9007199254740993000000}}"), 4, "too large or too precise"),
        (one("{call: refund}", "{approve: refnud}"), 5, "did you mean 'refund'"),
        (one("{retry: a}", "{call: a}"), 4, "no earlier call is named 'a'"),
        (one("{together: [{call: a}, {user: hi}]}"), 4, "takes only 'call' and 'retry'"),
        (one("{user: hi}"), 2, "would check nothing"),
        (one("{call: a}") + "  - {name: it, steps: [{call: a}]}\n", 5, "has this name"),
        ("time: 2026-03-02 09:30\n" + one("{call: a}"), 1, "with its zone"),
        ("version: 2\n" + one("{call: a}"), 1, "'1'"),
        ("scenarios: []\n", 1, "nothing would be tested"),
        ("", 1, "'scenarios' is missing"),
    ],
)
def test_a_slip_is_refused_with_its_line_and_one_cause(write, text, line, cause):
    file = write(text)
    with pytest.raises(ConfigError) as refusal:
        read_scenarios([file])
    (message,) = str(refusal.value).splitlines()
    assert message.startswith(f"{file}:{line}: ")
    assert cause in message


def test_arguments_have_the_types_of_json_and_text_stays_as_typed(write):
    call = "{call: a, args: {n: 1.0, pin: 007, on: no, ok: true, s: '5'}, result: null, expect: HOLD}"
    (scenario,) = read_scenarios([write(one("{user: no}", call))])
    message, step = scenario.script.steps
    assert message.user == "no"
    assert step.args == {"n": 1, "pin": "007", "on": "no", "ok": True, "s": "5"}
    assert (step.result, step.expected) == (None, {"hold": 1})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    file = tmp_path / "saved.YML"
    file.write_text(EXAMPLE.read_text(), encoding, newline="\r\n")
    assert [s.script for s in read_scenarios([tmp_path])] == [s.script for s in read_scenarios([EXAMPLE])]


def test_a_folder_gives_each_file_once_and_skips_the_configuration(write, tmp_path):
    config = write("tools: {}", "sentinel.yaml")
    with pytest.raises(ConfigError, match="nothing would be tested"):
        read_scenarios([tmp_path], config)
    file = write(one("{call: a}"))
    assert len(read_scenarios([tmp_path, file], config)) == 1
