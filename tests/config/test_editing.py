import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from sentinel_gate.config.editing import CannotEdit, Edit, edited

ADD = Edit(("allowlists", "email"), "*@x.example", adds=True)


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("allowlists: {email: [a]}  # é🍵\n", 'allowlists: {email: [a, "*@x.example"]}  # é🍵\n'),
        ("allowlists: {email: [a,]}\n", 'allowlists: {email: [a, "*@x.example",]}\n'),
        ("allowlists: {email: []}\n", 'allowlists: {email: ["*@x.example"]}\n'),
        ("allowlists:\n  # none\nb: c\n", 'allowlists:\n  email: ["*@x.example"]\n  # none\nb: c\n'),
        (
            "allowlists:\n  email:\n  - a  # Ann\n\n# B\n",
            'allowlists:\n  email:\n  - a  # Ann\n  - "*@x.example"\n\n# B\n',
        ),
        ("allowlists:\n    url:\n      - a\nb:", 'allowlists:\n    url:\n      - a\n    email: ["*@x.example"]\nb:'),
        ("a: &a {b: c}\nd: *a  # e\n", 'a: &a {b: c}\nd: *a  # e\nallowlists: {email: ["*@x.example"]}\n'),
        ("a: |\n  text\n\n", 'a: |\n  text\nallowlists: {email: ["*@x.example"]}\n\n'),
    ],
)
def test_only_the_value_is_added(saved, before, after):
    assert edited(saved(before), ADD) == saved(after)


@pytest.mark.parametrize(
    "text", ["allowlists: {host: &same [a], email: *same}", "a: &a {email: [b]}\nallowlists: {<<: *a}"]
)
def test_an_edit_that_would_change_more_than_its_value_is_refused(text):
    with pytest.raises(CannotEdit):
        edited(text, ADD)


@given(st.text(min_size=1), st.text(min_size=1, max_size=50), st.sampled_from([None, True, False]))
def test_any_text_stays_one_value(value, key, style):
    before = {"tools": {"a": {"args": {"b": "c"}}}, "z": ["y"]}
    text = yaml.safe_dump(before, default_flow_style=style)
    after = yaml.safe_load(edited(text, Edit(("tools", key, "list"), value, adds=True)))
    assert after["tools"][key].pop("list") == [value]
    assert after == before | {"tools": {key: {}} | before["tools"]}
