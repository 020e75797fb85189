import json
from datetime import UTC, datetime
from random import Random

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from sentinel_gate.kernel.canonical import NotStrict, call_digest, canonical, parse
from sentinel_gate.store.audit import as_json

texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=8)
numbers = st.integers(-(2**53) + 1, 2**53 - 1) | st.floats(-1e15, 1e15) | st.floats(1e21, 1e300)
values = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


def respelt(value, random):
    """Another JSON text for the same value."""
    if isinstance(value, dict):
        members = [f"{respelt(key, random)} :{respelt(item, random)}" for key, item in value.items()]
        return "{" + ",\n".join(random.sample(members, len(members))) + "}"
    if isinstance(value, list):
        return "[ " + ",".join(respelt(item, random) for item in value) + "]"
    if type(value) is int:
        return f"{value}{random.choice(['', '.0', 'e0', '.000E+0'])}"
    return json.dumps(value, ensure_ascii=random.random() < 0.5)


def exactly(value):
    """Tells 1 from 1.0 and from true, which == does not."""
    return json.dumps(value, sort_keys=True)


@given(values, st.randoms(use_true_random=False))
def test_every_spelling_of_a_value_has_one_digest_and_one_executed_value(value, random):
    one, other = parse(json.dumps(value)), parse(respelt(value, random))
    assert call_digest("a", "c", "t", one) == call_digest("a", "c", "t", other)
    assert exactly(one) == exactly(other)


@given(values)
def test_the_digested_bytes_give_back_the_executed_value_so_equal_digests_mean_equal_values(value):
    executed = parse(json.dumps(value))
    assert exactly(parse(canonical(executed))) == exactly(executed)
    assert executed == value


@given(st.binary(max_size=30) | st.text('{}[]":,0-9.eE\\udtrnl ', max_size=30))
def test_any_input_is_either_refused_or_can_be_digested(data):
    try:
        value = parse(data)
    except NotStrict:
        return
    assert parse(canonical(value)) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1, "\\u0061": 2}', "duplicate key"),
        ("NaN", "not a JSON number"),
        ("-Infinity", "not a JSON number"),
        ("1e999", "too large"),
        ("1e-999", "too large or too precise"),
        ("1e99999999999999999999", "too large"),
        ("1" + "0" * 21, "too large"),
        ("9007199254740994.0", "too large"),
        ("9" * 5000, "too large"),
        ("0.1000000000000000000001", "too precise"),
        ('"\\ud800"', "lone surrogate"),
        ('{"\\u0000": 1}', "NUL"),
        ("[" * 65 + "]" * 65, "limits.max_depth"),
        ("[" * 100_000, "limits.max_depth"),
        (b'"\xff"', "not UTF-8"),
        ("{'a': 1}", "not valid JSON"),
    ],
    ids=lambda text: str(text)[:20],
)
def test_what_two_parsers_could_read_differently_is_refused(text, cause):
    with pytest.raises(NotStrict, match=cause):
        parse(text)


def test_the_limits_themselves_pass():
    assert parse("[" * 64 + "]" * 64) is not None
    assert parse("9007199254740991") == 2**53 - 1
    assert parse("1234567890123456789", exact=False) == 1234567890123456789


@pytest.mark.parametrize("number", [2**53, 812345678901234567, -(2**63), 2**64 - 1, 10**21 - 1])
def test_a_large_integer_keeps_every_digit_beside_values_that_are_written_as_ever(number):
    others = {"\ufb33": 1e-7, "\U0001f600": [1e21, "é", True]}
    assert canonical(parse(str(number))) == b"%d" % number
    written = canonical(parse(json.dumps(others | {"id": [number]})))
    assert written == rfc8785.dumps(others | {"id": [0]}).replace(b"[0]", b"[%d]" % number)


def test_a_record_that_was_sealed_with_a_large_integer_in_it_keeps_its_hash():
    detail = '{"id": 812345678901234567}'
    row = dict.fromkeys(("id", "kind", "actor", "agent", "conversation", "tool", "verdict"))
    assert as_json(row | {"at": datetime.now(UTC), "detail": detail})["detail"] == detail


keys = st.text('aAzZ_0 "\\\x1f\x7f', max_size=3) | st.sampled_from(["\ufb33", "\U0001f600", "é"])
any_values = st.recursive(
    st.none() | st.booleans() | numbers | st.text(st.characters(exclude_categories=["Cs"]), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
)


def test_fractions_are_written_as_the_reference_writes_them():
    choose = Random(8785)
    edges = [1e-4, 9.999e-5, 1e-6, 1e-7, 0.1, -0.0, 2.0, 2**52 - 0.5, 1e16, 1e21]
    for number in [*edges, *(choose.uniform(-1, 1) * 10 ** choose.randint(-9, 18) for _ in range(20_000))]:
        assert canonical([number]) == rfc8785.dumps([number])


@given(any_values)
def test_the_quick_encoder_never_differs_from_the_reference(value):
    assert canonical(value) == rfc8785.dumps(value)


@pytest.mark.parametrize("value", [10**21, "\ud800", {1: 2}, float("nan")])
def test_what_has_no_canonical_form_is_refused_by_the_quick_encoder_too(value):
    with pytest.raises(rfc8785.CanonicalizationError):
        canonical([value])
