import pytest

from sentinel_gate.kernel.visible import visible


@pytest.mark.parametrize("code", [0x1B, 0x202E, 0x200B, 0xFE0F, 0x3164, 0xE0100, 0xE0041, 0xA0, 0])
def test_a_hidden_character_is_shown_as_an_escape(code):
    assert visible(f"a{chr(code)}b") == f"a\\u{{{code:04X}}}b"


def test_ordinary_text_in_any_script_is_unchanged():
    assert visible("Grüße, 世界 — привет") == "Grüße, 世界 — привет"


def test_line_breaks_are_escaped_unless_kept():
    assert visible("a\r\nb") == "a\\r\\nb"
    assert visible("a\r\nb", keep_lines=True) == "a\\r\nb"
