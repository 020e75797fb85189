"""Expands `${VARIABLES}`, and collects the configured secrets so that they can be masked by value."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path as FilePath
from urllib.parse import parse_qsl, unquote, urlsplit

from sentinel_gate.kernel.credentials import is_secret_name
from sentinel_gate.kernel.paths import Path

_VARIABLE = re.compile(r"\$\$\{|\$\{([^}]*)\}")
_AUTH_SCHEME = re.compile(r"^(?:bearer|basic|token) +", re.IGNORECASE)
_SECRET_KEYS = ("api_key", "client_secret", "bot_token", "signing_secret")
_URL_KEYS = ("api_url", "url", "http", "token_url", "issuer", "resource", "public_url")


class Variables:
    def __init__(self, environment: Mapping[str, str], *, required: bool) -> None:
        self._environment = environment
        self.required = required
        # Whether one that is required was not set.
        self.missing = False
        self.secrets: set[str] = set()

    def expand(self, path: Path, text: str) -> str:
        key = str(path[-1]) if path else ""
        carries_credentials = path[-2:-1] in (("env",), ("headers",)) or key in _SECRET_KEYS

        def value_of(found: re.Match[str]) -> str:
            name = found[1]
            if name is None:
                return "${"
            if not re.fullmatch(r"[A-Za-z_]\w*", name):
                raise ValueError("write a variable as ${NAME}, and a literal '${' as '$${'")
            if name not in self._environment:
                if self.required:
                    self.missing = True
                    raise ValueError(f"the environment variable {name} is not set")
                return "https://unset.invalid" if key in _URL_KEYS and found.start() == 0 else "0"
            value = self._environment[name]
            if is_secret_name(name) or (carries_credentials and not _is_local_path(value)):
                self.secrets.add(value.strip())
            return value

        expanded = _VARIABLE.sub(value_of, text)
        if carries_credentials and is_secret_name(key):
            self.secrets.add(_AUTH_SCHEME.sub("", expanded.strip()))
            self._collect_from_basic(expanded.strip())
        if "://" in expanded and (carries_credentials or key in _URL_KEYS or "command" in path):
            self._collect_from_url(expanded)
        return expanded

    def _collect_from_basic(self, header: str) -> None:
        """A service that is sent `Basic` credentials may echo the password in the clear."""
        if header.lower().startswith("basic "):
            with suppress(ValueError):
                self.secrets.add(base64.b64decode(header.split()[1]).decode().partition(":")[2])

    def _collect_from_url(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.password:
            self.secrets |= {parts.password, unquote(parts.password)}
        if parts.username is not None and parts.scheme in ("http", "https"):
            # As the header `Authorization: Basic` has it. Some services take a token as the user's name.
            pair = unquote(f"{parts.username}:{parts.password or ''}")
            self.secrets.add(base64.b64encode(pair.encode()).decode().rstrip("="))
        self.secrets |= {value for name, value in parse_qsl(parts.query) if is_secret_name(name) or name == "key"}


def _is_local_path(value: str) -> bool:
    """A path handed to an upstream is no secret, and masking it would spoil that upstream's results."""
    path = FilePath(value)
    with suppress(OSError):
        return path.is_absolute() and (path.exists() or (len(path.parts) > 2 and path.parent.is_dir()))
    return False
