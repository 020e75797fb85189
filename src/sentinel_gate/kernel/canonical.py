"""Strict JSON, and the digest that binds an approval to one payload.

Arguments are parsed once. The values that come out are the ones digested, shown and executed, so anything that two
parsers could read differently is refused here.
"""

import hashlib
import json
import math
import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Any

import rfc8785

from sentinel_gate.errors import SentinelError

# Any JSON value. A recursive alias would be exact, but every use would then need a cast.
Json = Any

_SAFE_INTEGER = 2**53 - 1
_EXPONENT_FORM = 1e21  # RFC 8785 writes smaller numbers as integers, which other parsers then read exactly.
# An integer may be as long as that form allows, so that a 64-bit id passes. It is written digit for digit.
_MOST_DIGITS = 21
_PLAIN_FRACTION = 1e-4
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_encode_simple = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, sort_keys=True, separators=(",", ":")
).encode


class NotStrict(SentinelError):
    """The input is not JSON that every parser would read the same way."""


def parse(data: bytes | str, *, max_depth: int = 64, exact: bool = True, large_integers: bool = True) -> Json:
    """Parse JSON, refusing duplicate keys, NaN, NUL and lone surrogates.

    With `exact`, also refuse a number that `canonical` would change, and give equal numbers one form (`1.0` is `1`).
    Without `large_integers`, refuse those past 2^53 too, which RFC 8785 itself has no form for.
    Only what is never digested, such as a tool's result, may be parsed without it.
    """
    try:
        text = data.decode().removeprefix("\ufeff") if isinstance(data, bytes) else data
        value = _decoder(exact, large_integers).decode(text)
    except RecursionError:
        raise _too_deep(max_depth) from None
    except UnicodeDecodeError as error:
        raise NotStrict(f"not UTF-8 at byte {error.start}") from None
    except ValueError as error:
        raise NotStrict(f"not valid JSON: {error}") from None
    # The decoder refuses a bare NUL, and few brackets cannot nest deeply.
    if not text.isascii() or "\\u" in text or text.count("{") + text.count("[") > max_depth:
        _check(value, max_depth)
    return value


def canonical(value: Json) -> bytes:
    """The RFC 8785 form, extended to integers past 2^53, whose digits are the form of no other value."""
    with suppress(UnicodeEncodeError, TypeError):
        if _is_simple(value):
            return _encode_simple(value).encode()
    try:
        return rfc8785.dumps(value)
    except rfc8785.IntegerDomainError:
        return _with_large_integers(value)


def _with_large_integers(value: Json) -> bytes:
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be"))
        return b"{%s}" % b",".join(b"%s:%s" % (rfc8785.dumps(key), _with_large_integers(value[key])) for key in keys)
    if isinstance(value, list | tuple):
        return b"[%s]" % b",".join(map(_with_large_integers, value))
    return b"%d" % value if type(value) is int and abs(value) < _EXPONENT_FORM else rfc8785.dumps(value)


def _is_simple(value: Json) -> bool:
    """Whether Python's far quicker encoder writes the same. The two differ in some floats and in the order of keys."""
    unseen = [value]
    for item in unseen:
        if isinstance(item, str):
            continue
        if isinstance(item, dict):
            if not "".join(item).isascii():
                return False
            unseen += item.values()
        elif isinstance(item, list):
            unseen += item
        elif isinstance(item, float):
            # Both write the shortest digits that give the number back. They part over exponents, and over `1.0`.
            if not _PLAIN_FRACTION <= abs(item) <= _SAFE_INTEGER or item.is_integer():
                return False
        elif not (item is None or (isinstance(item, int) and abs(item) < _EXPONENT_FORM)):
            return False
    return True


def call_digest(agent: str, conversation: str, tool: str, arguments: Json) -> str:
    payload = {"agent": agent, "conversation": conversation, "tool": tool, "arguments": arguments}
    return hashlib.sha256(canonical(payload)).hexdigest()


@cache
def _decoder(exact: bool, large_integers: bool) -> json.JSONDecoder:
    return json.JSONDecoder(
        object_pairs_hook=_object,
        parse_constant=_constant,
        parse_int=(_large_integer if large_integers else _exact_integer) if exact else None,
        parse_float=_exact_number if exact else _finite,
    )


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise NotStrict("an object has a duplicate key; send each key once")
    return members


def _constant(name: str) -> Json:
    raise NotStrict(f"{name} is not a JSON number")


def _finite(literal: str) -> float:
    number = float(literal)
    if math.isinf(number):
        raise _inexact()
    return number


def _large_integer(literal: str) -> int:
    if len(literal.removeprefix("-")) > _MOST_DIGITS:
        raise _inexact()
    return int(literal)


def _exact_integer(literal: str) -> int:
    if len(literal) > 17 or abs(number := int(literal)) > _SAFE_INTEGER:
        raise _inexact()
    return number


def _exact_number(literal: str) -> int | float:
    number = _finite(literal)
    try:
        unchanged = Decimal(literal) == Decimal(repr(number))
    except InvalidOperation:
        unchanged = False
    if not unchanged or _SAFE_INTEGER < abs(number) < _EXPONENT_FORM:
        raise _inexact()
    return int(number) if number.is_integer() and abs(number) <= _SAFE_INTEGER else number


def _check(value: Json, max_depth: int) -> None:
    level = [value]
    for depth in range(max_depth + 1):
        below: list[Json] = []
        for item in level:
            if isinstance(item, str):
                if ("\0" in item or not item.isascii()) and (found := _UNSTORABLE.search(item)):
                    raise NotStrict("a string holds " + ("a NUL character" if found[0] == "\0" else "a lone surrogate"))
            elif isinstance(item, (dict, list)):
                if depth == max_depth:
                    raise _too_deep(max_depth)
                below += item
                if isinstance(item, dict):
                    below += item.values()
        if not below:
            return
        level = below


def _too_deep(max_depth: int) -> NotStrict:
    return NotStrict(f"nested deeper than {max_depth} levels (limits.max_depth)")


def _inexact() -> NotStrict:
    return NotStrict("a number is too large or too precise to keep its value in canonical JSON; send it as a string")
