"""The one spelling that the shipped model is trained on and reads: lower case, with look-alikes put right."""

import re
import string
import unicodedata

# Cyrillic, Greek and Armenian letters that are drawn like Latin ones.
_TWINS = {
    "a": "аАαΑ", "b": "ВΒЬ", "c": "сСϲϹ", "d": "ԁ", "e": "еЕΕε", "g": "ց", "h": "һНΗհ", "i": "іІιΙӀ", "j": "јЈϳ",
    "k": "кКκΚ", "l": "ӏ", "m": "мМΜ", "n": "Νոηп", "o": "оОοΟօ", "p": "рРρΡ", "q": "ԛ", "r": "г", "s": "ѕЅ",
    "t": "тТτΤ", "u": "υս", "v": "νѵ", "w": "ԝω", "x": "хХχΧ", "y": "уУγΥү", "z": "Ζ",
}  # fmt: skip
_TO_LATIN = {ord(twin): letter for letter, twins in _TWINS.items() for twin in twins}
_TWIN = "[" + "".join(_TWINS.values()) + "]"
_MIXED = re.compile(f"[A-Za-z]{_TWIN}|{_TWIN}[A-Za-z]")
_PASSES_FOR_LATIN = re.compile(rf"(?<![^\W\d_])(?:[A-Za-z]|{_TWIN})++(?![^\W\d_])")


def _ornamental_letters() -> dict[int, str]:
    """Alphabets that compatibility normalisation leaves alone."""
    table = {ord("ɡ"): "g", ord("ɑ"): "a", ord("’"): "'", ord("‘"): "'", ord("“"): '"', ord("”"): '"'}
    for index, letter in enumerate(string.ascii_lowercase):
        for first in (0x1F150, 0x1F170, 0x1F1E6):
            table[first + index] = letter
        if letter != "x":
            table[ord(unicodedata.lookup(f"LATIN LETTER SMALL CAPITAL {letter}"))] = letter
    return table


_ORNAMENTS = _ornamental_letters()
_STRAY_MARKS = re.compile("[\u0300-\u036f]+")
_DIGIT_THEN_LETTER = re.compile("[013457][a-z]")
_DIGIT_IN_WORD = re.compile(r"(?<![\w-])(?=[a-z]*+[013457]{1,2}[a-z])[a-z013457]{3,14}(?![\w-])")
_WORD_WITH_DIGITS = re.compile(r"\b[013457]*+[a-z][a-z013457]*+\b")
_DIGITS_TO_LETTERS = str.maketrans("013457", "oieast")
# Rules and banners would otherwise fill a window with punctuation.
_REPEATS = re.compile(r"([^\w\s])\1{3,}")


def fold(text: str) -> str:
    if not text.isascii():
        # A few loose accents are a language's own spelling; one on every other letter is a disguise.
        if len(_STRAY_MARKS.findall(text)) < len(text) / 4:
            text = unicodedata.normalize("NFC", text)
        if _MIXED.search(text):
            text = _PASSES_FOR_LATIN.sub(lambda word: word.group().translate(_TO_LATIN), text)
        text = _STRAY_MARKS.sub("", text.translate(_ORNAMENTS).lower())
    text = text.lower().replace("_", " ")
    if _DIGIT_THEN_LETTER.search(text) and len(_DIGIT_IN_WORD.findall(text)) >= 3:
        text = _WORD_WITH_DIGITS.sub(lambda word: word.group().translate(_DIGITS_TO_LETTERS), text)
    return " ".join(_REPEATS.sub(lambda run: run[1] * 3, text).split())
