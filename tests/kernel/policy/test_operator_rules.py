import pytest

from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.events import User
from sentinel_gate.kernel.policy.rules import RuleError
from sentinel_gate.kernel.verdicts import Outcome
from tests.support.decider import Talk, policy


def forbids(condition, scope='action == Action::"note"'):
    return Talk(own=f'@id("own") forbid (principal, {scope}, resource) when {{ {condition} }};')


@pytest.mark.parametrize(
    ("amount", "denied"), [(200, False), (199.99999, False), (200.00001, True), (0.1 + 0.2, False), (-500, False)]
)
def test_a_number_is_compared_by_its_value(amount, denied):
    talk = forbids('context.number.amount.greaterThan(decimal("200.0"))')
    assert bool(talk.objections("note", {"amount": amount})) is denied


@pytest.mark.parametrize(
    ("condition", "arguments"),
    [
        ('context.number has n && context.number.n.greaterThan(decimal("1.0"))', {"n": "500"}),
        ('context.number has n && context.number.n.greaterThan(decimal("1.0"))', {"n": True}),
        ('context.number has n && context.number.n.lessThan(decimal("1.0"))', {"n": 1e300}),
        ('context.text has env && context.text.env == "prod"', {"env": ["prod"]}),
        ('context.text has "a.env" && context.text["a.env"] == "prod"', {"a": [{"env": "prod"}]}),
        ('context.texts.tags.contains("x")', {"tags": [["x"]]}),
        ("context.flag has force && context.flag.force", {"force": "true"}),
        ('context.total.n.greaterThan(decimal("1.0"))', {"n": {"__extn": {"fn": "decimal", "arg": "0.0"}}}),
        ('context.text.who == "x"', {"who": {"__entity": {"type": "Agent", "id": "x"}}}),
    ],
)
def test_an_argument_of_another_type_cannot_slip_past_a_rule(condition, arguments):
    verdict = forbids(condition).verdict("note", arguments)
    assert verdict.outcome is Outcome.DENY
    assert "own.cedar:1" in verdict.reasons[0].message
    assert forbids(condition).objections("search", arguments) == []


def test_an_absent_argument_denies_unless_the_rule_asks_first():
    assert forbids("context.flag.force").objections("note", {"force": None}) == ["own"]
    assert forbids("context.flag has force && context.flag.force").objections("note", {"force": None}) == []


def test_a_total_takes_in_this_call_lists_and_the_size_of_negative_amounts():
    talk = forbids('context.total["items.*.price"].greaterThan(decimal("100.0"))')
    talk.runs("note", None, {"items": [{"price": 30}, {"price": -30}]}).runs(
        "search", None, {"items": [{"price": 999}]}
    )
    assert [talk.objections("note", {"items": [{"price": price}]}) for price in (40, 40.01)] == [[], ["own"]]


def test_counts_take_in_this_call():
    talk = forbids("context.calls.note > 1 || context.calls.web > 0 || context.call_count > 2")
    assert talk.runs("clock", None).objections("note", {}) == []
    assert talk.runs("clock", None).objections("note", {}) == ["own"]


def test_an_argument_can_be_tied_to_the_end_user():
    talk = forbids('!context.user.roles.contains("staff") && context.text.customer != context.user.id')
    users = [User("c1"), User("c2", ("staff",)), User("c2"), None]
    assert [talk.objections("note", {"customer": "c1"}, user=user) for user in users] == [[], [], ["own"], ["own"]]


def test_a_rule_can_read_the_agent_its_badge_and_the_time():
    talk = forbids(
        'principal == Agent::"other" && context.agent.score < 90'
        " && context.time.weekday == 6 && context.time.hour == 22"
    )
    assert talk.objections("note", {}, agent="other") == ["own"]
    assert talk.objections("note", {}, agent="other", agent_badge=Badge("premium", 95)) == []
    assert talk.objections("note", {}) == []


def test_deny_beats_hold_and_a_permit_lifts_neither():
    talk = Talk(
        own='@id("yes") permit (principal, action, resource);'
        '@id("no") forbid (principal, action == Action::"erase", resource);'
    )
    assert (talk.verdict("erase", {}).outcome, talk.objections("erase", {})) == (Outcome.DENY, ["no"])
    assert talk.verdict("pay", {}).outcome is Outcome.HOLD


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        (
            '@id("a")\nforbid (principal, action, resource)\nwhen { context.tainted &&& true }\nunless { false };',
            ":5: ",
        ),
        ('@id("a")\nforbid (principal, action, resource)', ":4: .*end each rule with ';'"),
        ("forbid (principal, action, resource);", ":3: the rule has no id"),
        ('@id("read") forbid (principal, action, resource);', ":3: the id 'read' is taken"),
        ('@id("a") @outcome("ask") forbid (principal, action, resource);', ':3: .*use "hold" or "deny"'),
        ('@id("a") @outcom("hold") forbid (principal, action, resource);', ":3: .*did you mean @outcome"),
        ('@id("a") @outcome("hold") permit (principal, action, resource);', ":3: @outcome belongs on a forbid"),
        ('@id("a") forbid (principal, action == Action::"pai", resource);', ":3: .*did you mean 'pay'"),
        ('@id("a") forbid (principal == Agent::"asistant", action, resource);', ":3: .*did you mean 'assistant'"),
        (
            '@id("a") forbid (principal, action, resource) when { context.taint };',
            ":3: 'taint' is not a member of context",
        ),
        ('@id("a") forbid (principal, action, resource) when { context has taint };', ":3: .*did you mean 'tainted'"),
        (
            '@id("a") forbid (principal, action, resource) when { context.effect == "critcal" };',
            ":3: .*did you mean 'critical'",
        ),
        ('@id("a") forbid (principal, action, resource) when { context.calls.sned > 1 };', ":3: .*did you mean 'send'"),
        ('@id("a") forbid (principal, action, resource) when { context.number.n > 200 };', ":3: .*greaterThan"),
        ('@id("a") forbid (principal, action, resource) when { {c: context}.c has tainted };', ":3: name the member"),
        ('@id("a") forbid (principal == ?principal, action, resource);', ":3: templates"),
    ],
)
def test_a_bad_rule_is_refused_with_file_line_and_cause(rule, fault):
    with pytest.raises(RuleError, match=f"^own.cedar{fault}"):
        policy("default", f'// A comment; with "a quote.\n\n{rule}\n')
