"""The kinds of value that several sections share."""

import re
from ipaddress import ip_address
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

_NAME = r"\w[\w.@+/: -]{0,127}(?<! )"


def checked_name(text: str) -> str:
    if not re.fullmatch(_NAME, text):
        raise ValueError("a name has up to 128 letters, digits, spaces and the characters _ . @ + / : -")
    return text


def checked_host(text: str) -> str:
    if not re.fullmatch(r"(\*|(\*\.)?[\w-]+(\.[\w-]+)*)(:\d{1,5})?", text, re.ASCII):
        raise ValueError("expected a host such as api.example.com, *.example.com, localhost:5432 or *")
    return text.lower()


def _http_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected a URL that starts with http:// or https://")
    return text


def is_protected(url: str) -> bool:
    """Whether nobody on the network can read what is sent to it."""
    parts = urlsplit(url)
    try:
        return parts.scheme == "https" or parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return False


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not re.fullmatch(r"[ -~]*", value.strip()):
            raise ValueError(f"the header '{name}' has a line break or another character that HTTP does not allow")
    return {name: value.strip() for name, value in headers.items()}


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


# For a word from a fixed list, which people type in any case.
AnyCase = BeforeValidator(_lower)

Name = Annotated[str, AfterValidator(checked_name)]
HttpUrl = Annotated[str, AfterValidator(_http_url)]
Headers = Annotated[dict[str, str], AfterValidator(_headers)]
Seconds = Annotated[float, Field(gt=0, le=10 * 365 * 86_400)]
