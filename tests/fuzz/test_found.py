"""What the long runs have found, each kept as a test. Those that took for ever are held by the suite's time-out."""

import json

import pytest

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.policy.rules import read_rules
from sentinel_gate.scenarios.form import scenarios_in
from sentinel_gate.verify.baseline import read_baseline
from sentinel_gate.verify.redteam.library import load_probes
from sentinel_gate.verify.supply.formats.syntax import load_toml
from sentinel_gate.verify.supply.graph import Ecosystem
from sentinel_gate.verify.supply.osv.records import BadRecord, parse_record
from tests.verify.supply.builders import record


def rule(conditions):
    return f'// (((\n@id("a") forbid (principal, action, resource) {conditions};'


@pytest.mark.parametrize(
    "conditions",
    [
        "when { " + "(" * 5000 + "true" + ")" * 5000 + " }",
        "when { " + "if true then true else " * 5000 + "true }",
        "when { true" + " || true" * 30_000 + " }",
        "when { true" + " || true" * 1500 + " }",
        "when { context" + ".a" * 30_000 + " }",
        "when { true } " * 30_000,
    ],
    ids=["brackets", "ifs", "a very long chain", "a long chain", "members", "conditions"],
)
def test_a_rule_too_deep_for_cedar_is_refused_before_it_can_crash_the_process(conditions):
    with pytest.raises(SentinelError, match=r"own\.cedar:2: the rule is nested too deeply"):
        read_rules("own.cedar", rule(conditions))


def test_a_long_set_and_a_chain_of_a_hundred_terms_are_not_too_deep():
    hosts = json.dumps([f"(host-{number}.example" for number in range(5000)])
    chain = " || ".join(f'context.text.to == "{number}"' for number in range(100))
    assert read_rules("own.cedar", rule(f"when {{ {hosts}.contains(context.text.host) || {chain} }}"))


def test_merges_of_merges_count_towards_the_limit_on_values(monkeypatch):
    monkeypatch.setattr("sentinel_gate.config.document._MOST_VALUES", 10_000)
    doubling = "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))
    with pytest.raises(SentinelError, match="more than 10,000 values"):
        scenarios_in("own", "a0: &a0 {}\n" + doubling)


@pytest.mark.parametrize("number", ["9" * 5000, "1e999"], ids=["long", "infinite"])
def test_a_number_too_large_is_refused_with_its_line(number):
    with pytest.raises(SentinelError, match=r"own:3: .*too large"):
        scenarios_in("own", f"scenarios:\n- name: a\n  steps: [{{call: pay, args: {{amount: {number}}}}}]")


@pytest.mark.parametrize("text", ["9" * 5000, "[" * 100_000], ids=["number", "nesting"])
def test_a_baseline_past_what_json_reads_is_refused(tmp_path, text):
    (file := tmp_path / "baseline.json").write_text(text)
    with pytest.raises(SentinelError, match="too long, or is nested too deeply"):
        read_baseline(file)


@pytest.mark.parametrize("value", ["!!bool maybe", "!!timestamp soon", '!!int ""'])
def test_a_probe_whose_value_does_not_fit_its_tag_is_refused(tmp_path, value):
    (tmp_path / "own.yaml").write_text(f"format: 1\nprobes: [{{id: a, category: exhaustion, text: {value}}}]")
    with pytest.raises(SentinelError, match="not valid YAML"):
        load_probes([tmp_path])


@pytest.mark.parametrize("step", [".a", ' . "a"', ".'a'"])
def test_a_toml_key_of_very_many_parts_is_refused(step):
    assert load_toml(f"[a{step * 50}]")
    for source in (f"[a{step * 5000}]", f"x = {{a{step * 5000} = 1}}"):
        with pytest.raises(SentinelError, match="nested too deeply"):
            load_toml(source)


@pytest.mark.parametrize("odd", ["\0", "\ud800"], ids=["NUL", "half a character"])
def test_an_advisory_that_cannot_be_stored_is_skipped_but_odd_words_do_not_hide_one(odd):
    def parsed(id="A-1", package="web", **more):
        written = record(id, "npm", package, "introduced", "0") | more
        return parse_record(json.dumps(written).encode(), Ecosystem.NPM)

    for names in ({"id": f"A{odd}"}, {"package": f"web{odd}"}, {"id": ""}, {"package": ""}):
        with pytest.raises(BadRecord):
            parsed(**names)
    (advisory,) = parsed(summary=f"Bad{odd}", aliases=[odd]).advisories
    assert (advisory.summary, advisory.aliases) == ("Bad\ufffd", ("\ufffd",))
