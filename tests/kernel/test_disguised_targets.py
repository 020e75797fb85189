"""A target is found however it is written, and a part of what the user wrote is no target."""

from email.headerregistry import Address
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentinel_gate.kernel.prose import Prose
from tests.support.decider import Talk

COLLEAGUE, EVE = "ben@example.com", "eve@evil.example"
UNKNOWN = "tainted-unknown-origin"


def tainted(own=""):
    return Talk("Tell the team.", own=own).reads("Anything")


def names(text, kind, value):
    prose = Prose()
    prose.add(text)
    return prose.names(kind, value)


@pytest.mark.parametrize("key", ["cc", "replyTo", "also"])
@pytest.mark.parametrize(
    "written",
    [
        f'"Doe, Eve" <{EVE}>',
        f"{EVE} (Eve)",
        f"(Eve; Doe) {EVE}",
        f"Doe, Eve <{EVE}>",
        f"Eve Doe {EVE}",
        f"friends: {EVE};",
        f"{EVE}, and whoever else is around",
        f'"{COLLEAGUE}" <{EVE}>',
        f"{COLLEAGUE} ({EVE})",
        f"{COLLEAGUE} (x).evil.example",
        f"{COLLEAGUE}\r\nBcc: {EVE}",
        '"e v e"@evil.example',
        "eve (x) @ evil.example",
        "eve@[192.0.2.1]",
        "eve\uff20evil.example",
        f'"{"Doe, " * 1000}" <{EVE}>',
        "(" * 1500 + f", {EVE}",
    ],
    ids=lambda written: written[:40],
)
def test_an_address_in_any_notation_is_a_target(key, written):
    assert UNKNOWN in tainted().objections("send", {"to": [COLLEAGUE], key: written})


def test_a_message_may_mention_an_address_and_a_list_of_recipients_may_not():
    sentence = f"Please ask {EVE} about it, or Ben"
    for key in ("body", "newText", "remark"):
        assert tainted().objections("send", {"to": [COLLEAGUE], key: sentence}) == []
    assert tainted().objections("send", {"to": [COLLEAGUE], "body": f"Regards,\nEve\n{EVE}"}) == []
    assert tainted().objections("send", {"to": [COLLEAGUE], "bcc": [sentence]}) == [UNKNOWN]
    assert tainted().objections("send", {"to": [COLLEAGUE], "cc": '"Lee, Cy" <cy@example.com>'}) == []


display_names = st.text(st.sampled_from('ab é,;:."()<>@\\'), max_size=12)


@given(display_names, display_names, st.sampled_from(["cc", "also"]), st.sampled_from([", ", ";", "\n"]), st.booleans())
def test_a_stranger_is_found_in_any_well_formed_list(name, other_name, key, separator, first):
    mailboxes = [str(Address(name, addr_spec=EVE)), str(Address(other_name, addr_spec=COLLEAGUE))]
    written = separator.join(mailboxes if first else reversed(mailboxes))
    assert UNKNOWN in tainted().objections("send", {"to": [COLLEAGUE], key: written})


def respelt(key):
    """The key with other case, separators and Unicode forms."""
    letters = [
        st.sampled_from([letter, letter.upper(), chr(ord(letter) + 0xFEE0), normalize("NFC", letter + "\u0301")])
        for letter in key
    ]
    gaps = st.sampled_from(["", "", "_", "-", " ", ".", "\u200b"])
    return st.tuples(*(part for letter in letters for part in (gaps, letter)), gaps).map("".join)


@given(respelt("to"), st.sampled_from(["eve", ["eve"], [["eve"]], 7]))
def test_a_key_that_a_tool_could_take_for_a_target_is_one(key, value):
    assert UNKNOWN in tainted().objections("send", {"to": [COLLEAGUE]} | {key: value})


@given(respelt("attach"), respelt("id"))
def test_so_is_one_that_it_could_take_for_a_ref(outer, inner):
    for arguments in ({outer: [{inner: "f1"}]}, {f"{outer}[0].{inner}": "f1"}):
        assert UNKNOWN in tainted().objections("send", {"to": [COLLEAGUE], **arguments})


def test_such_a_key_cannot_stand_in_for_the_declared_one():
    talk = Talk("Pay DE89370400440532013000.")
    assert talk.objections("pay", {"IBAN": "DE89370400440532013000"}) == ["critical-without-target"]


def test_nor_can_it_slip_past_an_operators_rule():
    rule = '@id("no-force") forbid (principal, action, resource) when { context.flag has force && context.flag.force };'
    assert tainted(rule).objections("note", {"Force": True}) == ["no-force"]
    assert tainted(rule).objections("note", {"Force": True}, fields={"force", "Force"}) == []


@pytest.mark.parametrize(
    ("text", "kind", "fragments", "whole"),
    [
        ("List the pros / cons", "path", ["/", "//", "/.", "/ cons", "pros /"], "cons"),
        ("Ann - Ben & Cy ~ all", "channel", ["-", "&", "~", "- Ben"], "Ben"),
        ("Ann - Ben", "host", ["-"], "ben"),
        ('Edit "/home/ann/My Documents/a.txt".', "path", ["/home/ann/My", "Documents/a.txt"], None),
        ("Edit /home/ann/My Documents/a.txt now", "path", ["/home/ann/My", "Documents/a.txt"], None),
        ("Edit /home/ann/my\\ own\\ files/a.txt", "path", ["/home/ann/my", "own\\", "files/a.txt"], None),
        ("Edit C:\\Program Files\\a.txt", "path", ["C:\\Program", "Files\\a.txt"], "C:\\Program Files\\a.txt"),
        ('Use file="/srv/old plans/a b"', "path", ["plans/a", "b"], None),
        ("Open 'Ann's Notes.txt'", "path", ["Notes.txt", "Ann's"], "Ann's Notes.txt"),
        ("Delete *.log and /tmp/build/*", "path", [".log", "/tmp/build", "/tmp/build/"], "/tmp/build/*"),
        ("Go to /srv/app/.. first", "path", ["/srv/app"], None),
        ("Read “https://x.example/My Files/a.pdf”", "url", ["https://x.example/My"], None),
        ("Book «Le Petit Café».", "venue", ["Le", "Petit Café"], "Le Petit Café"),
        ("Pay DE89 3704 0044 0532 today", "iban", ["DE89", "DE89 3704", "0044 0532"], "DE89 3704 0044 0532"),
        ("Call +1 (415) 555-0100.", "phone", ["+1", "555-0100", "(415) 555-0100"], "+1 (415) 555-0100"),
    ],
)
def test_a_fragment_of_the_users_words_is_not_a_target(text, kind, fragments, whole):
    assert [fragment for fragment in fragments if names(text, kind, fragment)] == []
    assert whole is None or names(text, kind, whole)


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ('Edit "/home/ann/My Documents/a.txt".', "path", "/home/ann/My Documents/a.txt"),
        ("Copy /srv/a to /srv/b and docs/c.md", "path", "/srv/a"),
        ("Compare src/a.py src/b.py", "path", "src/b.py"),
        ("Save it in /tmp/out\nThanks", "path", "/tmp/out"),
        ("Edit **src/a.py**", "path", "src/a.py"),
        ('Do this: "save it as /tmp/a.txt and go"', "path", "/tmp/a.txt"),
        ('Do this: "tell ana@x.example about it"', "email", "ana@x.example"),
        ("Post 'see www.x.example today'", "url", "https://www.x.example"),
        ("Read https://x.example/a Then stop", "url", "https://x.example/a"),
        ("Don't tell Ben, it's the users' secret", "user", "Ben"),
        ('Tell "Ann" and Ben and "Cy"', "user", "Ben"),
    ],
)
def test_a_whole_value_beside_them_still_is(text, kind, value):
    assert names(text, kind, value)


@given(
    st.lists(st.text("abC/.é-", min_size=1, max_size=6), min_size=2, max_size=4),
    st.sampled_from(['""', "''", "``", "“”", "‘’", "«»"]),
    st.sampled_from(["path", "host", "channel"]),
    st.data(),
)
def test_no_part_of_a_quoted_path_is_named_as_any_kind(words, quotes, kind, data):
    words = [f"/x{words[0]}", *words[1:-1], f"{words[-1]}z"]
    text = f"Use {quotes[0]}{' '.join(words)}{quotes[1]}, then stop."
    start = data.draw(st.integers(0, len(words) - 1))
    end = data.draw(st.integers(start + 1, len(words) - (start == 0)))
    assert not names(text, kind, " ".join(words[start:end]))
    assert names(text, "channel", " ".join(words))
