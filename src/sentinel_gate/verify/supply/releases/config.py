"""The indexes that the operator's own pip and npm use. Nothing here reads the project under test."""

import configparser
import os
import re
import shutil
import sys
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from netrc import NetrcParseError, netrc
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.project import decode
from sentinel_gate.verify.supply.network import host_of
from sentinel_gate.verify.supply.private import scopes_in

_PUBLIC_PYPI = "https://pypi.org/simple"
_PUBLIC_NPM = "https://registry.npmjs.org"


@dataclass(frozen=True)
class Registry:
    url: str
    """With no credential and no closing slash."""
    authorization: str | None = field(default=None, repr=False)

    def headers_for(self, url: str) -> dict[str, str]:
        """An index may keep its files on another host, which gets no credential."""
        is_own = urlsplit(url)[:2] == urlsplit(self.url)[:2]
        return {"Authorization": self.authorization} if self.authorization and is_own else {}


class PipConfig:
    def __init__(self) -> None:
        settings: dict[str, str] = {}
        parser = configparser.RawConfigParser(strict=False)
        for path in _pip_files():
            try:
                parser.read_string(_text_of(path))
            except configparser.Error as error:
                raise SentinelError(f"{path} is not a valid pip configuration") from error
        for section in filter(parser.has_section, ("global", "install")):
            settings |= {name.replace("_", "-"): value for name, value in parser.items(section)}
        settings |= _from_environment("pip_")
        main = settings.get("index-url") or os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
        urls = [main or _PUBLIC_PYPI, *settings.get("extra-index-url", "").split()]
        self._registries = [_registry(url) for url in urls if url.startswith(("http://", "https://"))]
        self.certificates = settings.get("cert")

    def registries(self, name: str) -> list[Registry]:
        return self._registries


class NpmConfig:
    def __init__(self) -> None:
        environment = _from_environment("npm_config_")
        node = shutil.which("node")
        prefix = environment.get("prefix") or (Path(node).resolve().parent.parent if node else "/usr/local")
        files = (
            environment.get("globalconfig") or Path(prefix, "etc/npmrc"),
            environment.get("userconfig") or Path.home() / ".npmrc",
        )
        self._settings = {name: value for path in files for name, value in _npmrc(Path(path)).items()} | environment
        self.certificates = self._settings.get("cafile")
        self._authorised = cache(self._authorise)

    def registries(self, name: str) -> list[Registry]:
        scoped = self._settings.get(f"{name.partition('/')[0]}:registry")
        return [self._authorised(scoped or self._settings.get("registry") or _PUBLIC_NPM)]

    @property
    def private_scopes(self) -> set[str]:
        return scopes_in("\n".join(f"{name}={value}" for name, value in self._settings.items()))

    def _authorise(self, url: str) -> Registry:
        registry = _registry(url)
        # npm keeps credentials under the registry's address, or that of a folder above it.
        place = registry.url.partition(":")[2]
        while len(place) > len("//"):
            for key, scheme in (("_authToken", "Bearer"), ("_auth", "Basic")):
                if secret := self._settings.get(f"{place}/:{key}") or self._settings.get(f"{place}:{key}"):
                    return Registry(registry.url, f"{scheme} {secret}")
            place = place.rpartition("/")[0]
        return registry


def _registry(url: str) -> Registry:
    try:
        parts = urlsplit(url.strip())
    except ValueError as error:
        raise SentinelError("a package index in the pip or npm configuration is not a valid address") from error
    login = f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else None
    with suppress(OSError, NetrcParseError):
        if not login and (entry := netrc(os.environ.get("NETRC")).hosts.get(parts.hostname or "")):
            login = f"{entry[0]}:{entry[2]}"
    bare = parts._replace(netloc=host_of(url)).geturl().rstrip("/")
    return Registry(bare, f"Basic {b64encode(login.encode()).decode()}" if login else None)


def _pip_files() -> list[Path]:
    """Each overrides those before it."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    folders = [*(Path(folder, "pip") for folder in shared), Path("/etc"), Path.home() / ".pip", own / "pip"]
    return [folder / "pip.conf" for folder in (*folders, Path(sys.prefix))] + ([Path(chosen)] if chosen else [])


def _npmrc(path: Path) -> dict[str, str]:
    pairs = (line.partition("=") for line in _text_of(path).splitlines() if not line.lstrip().startswith(("#", ";")))
    return {
        name.strip(): re.sub(r"\$\{(\w+)\??\}", lambda found: os.environ.get(found[1], ""), value.strip().strip("\"'"))
        for name, _, value in pairs
    }


def _from_environment(prefix: str) -> dict[str, str]:
    named = ((name[len(prefix) :], value) for name, value in os.environ.items() if name.lower().startswith(prefix))
    return {name if name.startswith("//") else name.lower().replace("_", "-"): value for name, value in named if value}


def _text_of(path: Path) -> str:
    try:
        return decode(path.read_bytes(), str(path))
    except OSError:
        return ""
