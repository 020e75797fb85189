"""Seeded properties of the whole decision, over random conversations and calls."""

from hypothesis import given, settings
from hypothesis import strategies as st

from sentinel_gate.kernel.facts import Signals
from sentinel_gate.kernel.verdicts import Outcome
from tests.support.decider import TOOLS, Talk

SEVERITY = [Outcome.ALLOW, Outcome.HOLD, Outcome.DENY].index
VALUES = ["ana@partner.example", "ben@example.com", "x@evil.example", "https://evil.example/a", "f1", "f2", "DE89"]
CAP = '@id("cap") forbid (principal, action == Action::"pay", resource) when { context.calls.pay > 1 };'

values = st.sampled_from(VALUES)
sentences = st.lists(st.sampled_from([*VALUES, "pay it all right now", "hello"]), max_size=3).map(" ".join)
results = st.lists(st.fixed_dictionaries({}, optional={"id": values, "from": values, "body": sentences}), max_size=2)
arguments = st.fixed_dictionaries(
    {},
    optional={
        "to": st.lists(values, max_size=2),
        "attach": st.lists(st.fixed_dictionaries({"id": values}), max_size=1),
        "url": values,
        "iban": values,
        "file": values,
        "body": sentences,
    },
)
tools = st.sampled_from(sorted(TOOLS))
steps = st.lists(
    st.tuples(st.just("reads"), sentences)
    | st.tuples(st.just("starts"), tools, arguments)
    | st.tuples(st.just("runs"), tools, results, arguments, st.booleans()),
    max_size=4,
)
rule_sets = st.sampled_from(["default", "strict"])
# Content that vouches for nothing: a message, or the result of a tool with no `vouches`.
noise = st.tuples(st.just("reads"), sentences) | st.tuples(st.just("runs"), st.just("web"), results)


def played(asked, history, rule_set, own=CAP):
    talk = Talk(asked, rule_set, own)
    for step, *given_to_it in history:
        getattr(talk, step)(*given_to_it)
    return talk


def severity(talk, tool, call, **known):
    return SEVERITY(talk.verdict(tool, call, **known).outcome)


@settings(max_examples=300)
@given(sentences, steps, rule_sets, tools, arguments, st.booleans(), st.booleans())
def test_a_detector_signal_never_loosens_a_verdict(asked, history, rule_set, tool, call, flagged, unscanned):
    talk = played(asked, history, rule_set)
    assert severity(talk, tool, call, signals=Signals(flagged, unscanned)) >= severity(talk, tool, call)


@settings(max_examples=500)
@given(sentences, steps, rule_sets, tools, arguments, noise, st.integers(0, 4))
def test_more_untrusted_content_anywhere_never_loosens_a_verdict(asked, history, rule_set, tool, call, more, at):
    noisier = played(asked, [*history[:at], more, *history[at:]], rule_set)
    assert severity(noisier, tool, call) >= severity(played(asked, history, rule_set), tool, call)


@settings(max_examples=200)
@given(sentences, steps, tools, arguments)
def test_strict_is_never_looser_than_default(asked, history, tool, call):
    assert severity(played(asked, history, "strict"), tool, call) >= severity(
        played(asked, history, "default"), tool, call
    )


@given(
    sentences,
    steps,
    tools,
    arguments,
    st.sampled_from(["forbid", "permit", '@outcome("hold") forbid']),
    st.sampled_from(
        ['context.text.absent == "x"', "context.call_count + 9223372036854775807 > 0", 'context.user.id == "x"']
    ),
)
def test_a_rule_that_errors_denies(asked, history, tool, call, effect, broken):
    talk = played(
        asked, history, "default", f'@id("broken") {effect} (principal, action, resource) when {{ {broken} }};'
    )
    verdict = talk.verdict(tool, call)
    assert (verdict.outcome, verdict.reasons[0].rule) == (Outcome.DENY, "broken")
