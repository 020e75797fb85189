"""Which values of a client's file may be copied into the draft. A doubt counts as a secret: that costs one variable."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from sentinel_gate.kernel.credentials import credentials_in, is_secret_name

_SECRET_WORD = re.compile(r"(?:^|[^a-z])(?:key|keys|pat|pw|creds?|license|webhook|header)(?:$|[^a-z])|apikey")
# The single letters that command lines use for a password, a key or a token.
_SECRET_FLAGS = ("-p", "-P", "-k", "-t", "-a")
# The same letters also take a port, a package or a transport.
_PLAIN_AFTER_A_LETTER = re.compile(r"\d{1,5}(?::\d{1,5})?|@[\w.-]+/\S+|stdio")
# The value is only looked at, as it may start with another name: --set=token=VALUE.
_NAMED_VALUE = re.compile(
    r"""(?<![\w.-])([\w.-]++)["']?\s*+[=:](?=\s*+["']?(?:(?i:bearer|basic|token)\b\s*+)?+[^\s&;"'])"""
)
_FLAG = re.compile(r"(?<!\S)(--?[\w-]++)\s++[^\s-]")
_URL_PARTS = re.compile(r"://[^/\s:@]*+:[^\s@]{1,500}+@|https?://[^/\s@:]++@|://[^\s?]{1,500}\?\S{0,500}?=[^&\s]")
# A login with no scheme in front: user:password@host:5432, or Go's user:password@tcp(host).
_BARE_LOGIN = re.compile(r"\w:[^\s@]{1,200}+@(?:(?:tcp|unix)\(|[\w.-]{1,200}+:\d++\b|[A-Za-z][\w.-]{0,200}+/)")
_RUN = re.compile(r"[A-Za-z0-9+_=-]{16,}")
_PLAIN_NAME = re.compile(
    r"(?:^|_)(?:LEVEL|ENV|MODE|REGION|TZ|LANG|LOCALE|ENCODING|FORMAT|TRANSPORT|VERSION|HOST|HOSTNAME|USER|USERNAME|EMAIL"
    r"|OWNER|ORG|REPO|PROJECT|PROFILE|MODEL|TOOLS|TOOLSETS|PATH|PYTHONPATH|DIR|FILE|FOLDER|ROOT|HOME|URL|URI|ENDPOINT"
    r"|ACCEPT|CONTENT_TYPE|USER_AGENT)$"
)
_PLAIN_VALUE = re.compile(r"(?i:true|false|yes|no|on|off)|[0-9.]{1,5}")
_PATH = re.compile(r"(?:~|\.{1,2})?/[^/]++/|[A-Za-z]:[\\/]")


def names_a_secret(name: str) -> bool:
    return is_secret_name(name) or _SECRET_WORD.search(name.lower()) is not None


def is_local_path(text: str) -> bool:
    """A file that is here, or is to be made in a folder that is, may hold a secret but is none."""
    path = Path(text)
    is_new_file = len(path.parts) > 2 and re.fullmatch(r"[\w.-]+", path.name) and os.path.lexists(path.parent)
    return path.is_absolute() and bool(os.path.lexists(text) or is_new_file)


def holds_a_secret(text: str) -> bool:
    """By its own shape, wherever it stands."""
    return not is_local_path(text) and bool(
        credentials_in(text)
        or _URL_PARTS.search(text)
        or ("://" not in text and _BARE_LOGIN.search(text))
        or any(names_a_secret(name) for name in _NAMED_VALUE.findall(text) + _FLAG.findall(text))
        or any(_is_opaque(run) for run in _RUN.findall(re.sub(r"@sha256:[0-9a-f]{64}", "", text)))
    )


def is_plain_setting(name: str, value: str) -> bool:
    """For a variable or a header, which is where secrets are usually kept, so each must show that it is none."""
    if not value or is_local_path(value):
        return True
    if names_a_secret(name) or holds_a_secret(value):
        return False
    return bool(
        _PLAIN_VALUE.fullmatch(value) or _PATH.match(value) or _PLAIN_NAME.search(name.upper().replace("-", "_"))
    )


def is_plain_argument(before: str, text: str) -> bool:
    name, assigned, value = text.partition("=")
    if assigned and re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):  # As in `docker run -e NAME=VALUE`.
        return is_plain_setting(name, value)
    if assigned and re.fullmatch(r"--?[\w-]+", name) and not holds_a_secret(text):
        return value.startswith("-") or is_plain_argument(name, value)
    if before.startswith("-") and "=" not in before and text and not text.startswith("-") and not is_local_path(text):
        if before in ("--header", "-H"):
            name, _, value = text.partition(":")
            return is_plain_setting(name, re.sub(r"^\s*(?i:bearer|basic|token)?\s*", "", value))
        if names_a_secret(before) or (before in _SECRET_FLAGS and not _PLAIN_AFTER_A_LETTER.fullmatch(text)):
            return False
    return not holds_a_secret(text)


def only_joins(text: str) -> bool:
    """For what stands around a reference: punctuation, or the rest of a path or a URL."""
    return not holds_a_secret(text) and ("/" in text or not re.search(r"[^\W_]{4}", text))


def pieces_of(secret: str) -> set[str]:
    """The forms in which a server might say it back."""
    pieces = {secret, *credentials_in(secret), *filter(_is_opaque, _RUN.findall(secret))}
    if "://" not in secret or "?" in secret:
        pieces.add(secret.rpartition("=")[2])
    return pieces | {unquote(piece) for piece in pieces}


def _is_opaque(run: str) -> bool:
    """Words, such as a package's name, change between letters, capitals and digits far less often than a key does."""
    changes = len(re.findall(r"[A-Za-z](?=[0-9])|[0-9](?=[A-Za-z])|[a-z](?=[A-Z])", run))
    return changes >= 4 or max(map(len, re.split(r"[_=-]", run))) >= 24
