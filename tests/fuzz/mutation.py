"""Damages a document: its bytes, its lines and words, or, where it is JSON, its values."""

import json
import re
from contextlib import suppress

from sentinel_gate.kernel.paths import walk

_DEEP = 3000
ODD_VALUES = (
    *(None, True, False, 0, 1, -1, 2.5, 2**31, 2**53, 10**30, -0.0, 1e308, float("nan"), float("inf")),
    *("", " ", "*", "**", ".", "..", "/", "@", "-1", "0", "a\nb", "\0", "\ud800", "²", "٣", "İ", "ſ", "K", "x" * 5000),
    *("http://[", "http://a:b", "https://a.example:99999", "${", "${X}", "{0}", "%s", "9999-12-31T23:59:59-23:59"),
    *([], [[]], [None], [1], [{}], ["a", "a"], {}, {"": ""}, {"a": None}, {"type": []}, {"$ref": "#"}),
)
ODD_WORDS = (
    *(json.dumps(value).encode() for value in ODD_VALUES),
    *(text.encode(errors="surrogatepass") for text in ODD_VALUES if isinstance(text, str)),
    *(b"9" * 5000, b"1e999", b"0x1f", b"1_0", b"007", b"~", b"yes", b"2001-02-30", b"2001-01-01", b"=", b"<<"),
    *(b"&a [*a]", b"*a", b"&a", b"!!set ", b"!!int ", b"!!bool ", b"!!timestamp ", b"? [a]", b"---", b"|"),
    *(b"[" * _DEEP + b"]" * _DEEP, b"[" * 400 + b"]" * 400, b'{"a":' * 400 + b"1" + b"}" * 400, b"(" * _DEEP),
    *(b'"\\U0000d800"', b'"\\x00"', b"\\u0000", b"\\ud800", b"\xef\xbb\xbf", b"\xff\xfe", b"\xc2\x85", b"\xe2\x80\xa8"),
    *(b"\r", b"\r\n", b"\t", b"\\", b"\\\n", b'"', b"'", b"#", b"//", b"/*", b":", b",", b";", b"%", b"%00", b"&#0;"),
)
_WORD = re.compile(rb'"[^"\n]{0,80}"|[\w.@/*^~<>=-]+|\S')


def damage(data, random, others=()):
    """One to three changes. `others` are documents of the same kind, to borrow from."""
    for _ in range(random.choice((1, 1, 2, 3))):
        change = random.choice((_value, _value, _value, _word, _word, _line, _bytes))
        data = change(data, random, random.choice((data, *others)))
    return data


def stretches(data, random):
    """The same short piece repeated in place: a function from about how many bytes to add, to the document."""
    start = random.randrange(len(data) + 1)
    if random.random() < 0.3:
        piece = random.choice([word for word in ODD_WORDS if 0 < len(word) < 9] + [b" ", b"\n", b"a", b"1", b"("])
    else:
        piece = data[start : start + random.choice((1, 2, 3, 5, 8, 20, 60))] or b" "
    rest = random.choice((data[start:], data[start:], b"\x01", b""))
    return lambda size: data[:start] + piece * (size // len(piece)) + rest


def _value(data, random, other):
    with suppress(ValueError, RecursionError, IndexError):
        root = [json.loads(data)]
        nodes = list(walk(root))[1:]
        (*above, step), _ = random.choice(nodes)
        holder = root
        for each in above:
            holder = holder[each]
        how, borrowed = random.randrange(6), json.loads(json.dumps(random.choice(nodes)[1]))
        if how == 0:
            del holder[step]
        elif how == 1 and isinstance(holder, list):
            holder.insert(random.randrange(len(holder)), holder[step])
        elif how == 1:
            holder[str(random.choice(ODD_VALUES))] = holder.pop(step)
        else:
            holder[step] = borrowed if how == 2 else random.choice(ODD_VALUES)
        return json.dumps(root[0], indent=1).encode()
    return _word(data, random, other)


def _word(data, random, other):
    words = list(_WORD.finditer(data))
    if not words:
        return random.choice(ODD_WORDS)
    start, end = random.choice(words).span()
    new = random.choice((b"", random.choice(_WORD.findall(other) or [b""]), *random.sample(ODD_WORDS, 2)))
    return data[:start] + new + data[random.choice((start, end, end)) :]


def _line(data, random, other):
    lines = data.split(b"\n")
    place = random.randrange(len(lines))
    line, borrowed = lines[place], random.choice(other.split(b"\n"))
    lines[place : place + 1] = random.choice(([], [line, line], [borrowed], [borrowed, line], [b"  " + line]))
    return b"\n".join(lines)


def _bytes(data, random, _):
    place = random.randrange(len(data) + 1)
    return random.choice((data[:place], data[:place] + random.randbytes(1) + data[place + random.randrange(2) :]))
