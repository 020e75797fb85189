"""Matching parses by kind and compares whole values."""

import pytest

from sentinel_gate.kernel.allowlists import Allowlists
from sentinel_gate.kernel.prose import Prose


def prose(text):
    made = Prose()
    made.add(text)
    return made


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("Write to Ana@Partner.example.", "email", "ana@partner.EXAMPLE"),
        ("Ana <ana@x.example>, (ben@x.example);cc:cy@x.example", "email", "cy@x.example"),
        ("Ask 'o'brien@x.example'!", "email", "o'brien@x.example"),
        ("See [this](https://X.example:443/a?b=1#top).", "url", "https://x.example/a?b=1"),
        ("Open www.x.example, please", "url", "http://www.x.example/"),
        ("Read http://x.example/a", "url", "https://x.example/a"),
        ("(https://x.example/wiki/Gate_(logic))", "url", "https://x.example/wiki/Gate_(logic)"),
        ("Restart DB1.example now", "host", "db1.example."),
        ("Edit `./src//main.py`.", "path", "src/main.py"),
        ("Open 'My Notes.txt'", "path", "My Notes.txt"),
        ("Book 'Le Petit Café'.", "venue", "Le Petit Café"),
        ("Pay GB29NWBK60161331926819, thanks", "iban", "GB29NWBK60161331926819"),
    ],
)
def test_a_value_that_the_user_named_is_theirs(text, kind, value):
    assert prose(text).names(kind, value)


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("Write to joana@x.example", "email", "ana@x.example"),
        ("Write to ana@x.example.org", "email", "ana@x.example"),
        ("Write to o'brien@x.example", "email", "brien@x.example"),
        ("Write to ana@x.example", "email", "ana@x.example, evil@y.example"),
        ("Write to ana@x.example", "email", "ana@x.example\nBcc: evil@y.example"),
        ("Write to ana@x.example", "email", "The secret is 7 <ana@x.example>"),
        ("Write to kim@x.example", "email", "\u212aim@x.example"),
        ("Write to ana@x.example", "host", "x.example"),
        ("Open https://x.example/a", "url", "https://x.example/a?leak=1"),
        ("Open https://x.example/a", "url", "https://x.example/A"),
        ("Open https://x.example/a", "url", "https://x.example/a#leak"),
        ("Open https://x.example/a", "url", "http://x.example/a"),
        ("Open https://x.example/a", "url", "https://x.example"),
        ("Open https://x.example", "url", "https://x.example@evil.example"),
        ("Open https://x.example/?next=https://evil.example", "url", "https://evil.example"),
        ("Open notes.md", "url", "notes.md"),
        ("Edit .env", "path", "env"),
        ("Edit src/Main.py", "path", "src/main.py"),
        ("Edit src/main.py", "path", "main.py"),
        ("Tell Alice", "user", "alice"),
        ("Tell Alice-Marie", "user", "Alice"),
        ("Delete file abc", "file_id", "abc"),
        ("Meet at 13", "order", "13"),
        ("Meet at 13", "order", 13),
        ("Anything at all", "user", ""),
        ("Anything at all", "user", " "),
    ],
)
def test_a_part_a_look_alike_or_a_figure_is_not(text, kind, value):
    assert not prose(text).names(kind, value)


@pytest.mark.parametrize(
    ("content", "own"),
    [
        ("See you at noon", True),
        ("See you at noon!", True),
        ("you at\nnoon", True),
        ("", True),
        ("See you at no", False),
        ("See you noon", False),
        ("see you at noon", False),
        ("See you at noon.,.,,..,", False),
        ("See\u2003you at noon", False),
        ("See you at noon\u200b", False),
    ],
)
def test_own_words_are_a_run_of_whole_words_with_no_room_to_hide_data(content, own):
    assert prose("Tell them: 'See you at noon.' Thanks").says(content) is own


LISTS = Allowlists(
    {
        "email": ["*@Example.com"],
        "url": ["https://*.example.com/docs/*", "https://one.example/a?b=1"],
        "host": ["*.example.com"],
        "path": ["/srv/data/*"],
        "channel": ["general", "team-*", "[x]"],
        "account": ["7"],
    }
)


@pytest.mark.parametrize(
    ("kind", "value", "allowed"),
    [
        ("email", "Ana@example.COM", True),
        ("email", "ana@example.com.evil.example", False),
        ("email", "ana@sub.example.com", False),
        ("email", "evil@evil.example,ana@example.com", False),
        ("email", "evil%evil.example@example.com", False),
        ("email", '"evil@evil.example"@example.com', False),
        ("email", "ana@example.com\n", False),
        ("email", ["ana@example.com"], False),
        ("url", "https://a.example.com/docs/x?y=1", True),
        ("url", "https://one.example/a?b=1", True),
        ("url", "https://one.example/axb=1", False),
        ("url", "https://evil.example/.example.com/docs/x", False),
        ("url", "https://evil.example\\@a.example.com/docs/x", False),
        ("url", "https://a.example.com:8443/docs/x", False),
        ("url", "http://a.example.com/docs/x", False),
        ("url", "https://a.example.com/docs/%2e%2e/admin", False),
        ("host", "a.b.example.com", True),
        ("host", "evil.example/.example.com", False),
        ("path", "/srv//data/./a/b", True),
        ("path", "/srv/data/../../etc/passwd", False),
        ("path", "/srv/database", False),
        ("channel", "team-red", True),
        ("channel", "General", False),
        ("channel", "x", False),
        ("account", 7, True),
        ("user", "general", False),
    ],
)
def test_allowlists(kind, value, allowed):
    assert LISTS.allows(kind, value) is allowed


def test_text_with_unusual_spacing_is_the_users_only_exactly_as_written():
    said = prose("Run this:\n\ndef f():\n        return 1\n\nThanks")
    assert (said.says("def f():\n        return 1\n"), said.says("def f():\n       return 1")) == (True, False)
