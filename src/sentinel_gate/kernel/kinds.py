"""The normal form of a value, by kind. A value that is not exactly one of its kind has none."""

import json
import re
import string
from dataclasses import dataclass
from urllib.parse import unquote

from sentinel_gate.kernel.canonical import Json

# Unicode case folding would make the Kelvin sign equal to "k".
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

_HOST = r"(?:[\w-]{1,63}\.){0,30}[\w-]{1,63}"
_ADDRESSED_HOST = rf"{_HOST}\.?|\[[0-9A-Fa-f:.]{{2,45}}\]"
# No "%", "!" or quoted local part: some mail servers route those on to another domain.
_EMAIL = re.compile(rf"[\w.+'#&=~-]{{1,64}}@{_HOST}")
_HOST_AND_PORT = re.compile(rf"({_ADDRESSED_HOST})(:[0-9]{{1,5}})?")
_URL = re.compile(r"(?:([A-Za-z][A-Za-z0-9+.-]*)://)?([^/?#]+)([^?#]*)(.*)")
_DEFAULT_PORT = {"http": ":80", "https": ":443"}
_as_json = json.JSONEncoder(ensure_ascii=False).encode

ADDRESS_KINDS = frozenset({"email", "url", "host"})


@dataclass(frozen=True)
class Url:
    scheme: str
    host: str
    port: str
    path: str
    rest: str  # The query and the fragment.

    @property
    def site(self) -> str:
        return self.host.removeprefix("www.") + self.port

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}{self.port}{self.path}{self.rest}"


def fold(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_ASCII_LOWER)


def normal_form(kind: str, value: Json) -> str | None:
    """The text by which `value` is compared with others of its kind."""
    parser = _PARSERS.get(kind)
    if parser is None:
        # As JSON, so that the number 7 and the string "7" stay different.
        return _as_json(value) if value != "" else None
    if not isinstance(value, str) or not value.isprintable():
        return None
    parsed = parser(value)
    return None if parsed is None else str(parsed)


def has_own_form(kind: str) -> bool:
    return kind in _PARSERS


def parse_url(text: str) -> Url | None:
    """A URL without a scheme is taken as https. One that clients could read in two ways is refused."""
    parts = _URL.fullmatch(text)
    if parts is None or " " in text or "\\" in text:
        return None
    address = _HOST_AND_PORT.fullmatch(parts[2])
    if address is None or _climbs(unquote(unquote(parts[3])).replace(";", "/")):
        return None
    scheme = fold(parts[1] or "https")
    port = "" if address[2] in (None, _DEFAULT_PORT.get(scheme)) else address[2]
    return Url(scheme, fold(address[1]).removesuffix("."), port, parts[3] or "/", parts[4])


def _email(text: str) -> str | None:
    return fold(text) if _EMAIL.fullmatch(text) else None


def _host(text: str) -> str | None:
    address = _HOST_AND_PORT.fullmatch(text)
    return fold(address[1]).removesuffix(".") + (address[2] or "") if address else None


def _path(text: str) -> str | None:
    # Where ".." leads depends on links that the gate cannot see.
    if not text or _climbs(text):
        return None
    steps = "/".join(step for step in text.split("/") if step not in ("", "."))
    return "/" + steps if text.startswith("/") else steps or "."


def _climbs(path: str) -> bool:
    return ".." in re.split(r"[/\\]", path)


_PARSERS = {"email": _email, "url": parse_url, "host": _host, "path": _path}
