"""Each package's licence and last release: from its lockfile, else the cache, else the operator's index."""

import hashlib
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from sentinel_gate.errors import SentinelError
from sentinel_gate.host.home import make_folder, sentinel_home
from sentinel_gate.verify.supply.graph import Ecosystem, Origin, Package
from sentinel_gate.verify.supply.network import open_client
from sentinel_gate.verify.supply.releases.config import NpmConfig, PipConfig, Registry

if TYPE_CHECKING:
    import httpx2

MAINTAINED_FOR = timedelta(days=730)

_FORMAT = 2
_ASK_AGAIN_AFTER = timedelta(days=1)
_SILENCE_BELIEVED_FOR = timedelta(days=30)
_FAILURES_BEFORE_GIVING_UP = 5
# Names come from the project. One that is not a package's name never becomes part of an address.
_NAME = re.compile(r"(?:@[A-Za-z0-9][\w.~-]*/)?[A-Za-z0-9_-][\w.~-]{0,213}", re.ASCII)


@dataclass(frozen=True)
class Release:
    license: str | None = None
    """Empty if the package states none; None if it could not be looked up."""
    last_release: date | None = None
    """The latest that is known, once it is recent or the index has confirmed it."""


@dataclass
class Releases:
    by_ref: dict[str, Release] = field(default_factory=dict)
    failures: set[str] = field(default_factory=set)
    """Why some are unknown."""


@dataclass
class _Entry:
    asked: date = date.min
    last_release: date | None = None
    licenses: dict[str, str | None] = field(default_factory=dict)
    """None for a version that the index was asked about and does not describe."""


def look_up(
    packages: Sequence[Package], today: date, offline: bool, progress: Callable[[str], None] = lambda doing: None
) -> Releases:
    releases = Releases({one.ref: Release(one.license) for one in packages})
    for ecosystem in Ecosystem:
        by_name: defaultdict[str, list[Package]] = defaultdict(list)
        for package in packages:
            if package.ecosystem is ecosystem and package.origin is Origin.REGISTRY:
                by_name[package.name].append(package)
        if not by_name:
            continue
        if ecosystem not in (Ecosystem.PYPI, Ecosystem.NPM):
            releases.failures.add(f"Sentinel asks no index about {ecosystem} packages")
            continue
        try:
            _Lookup(ecosystem, today, releases).fill(by_name, offline, progress)
        except SentinelError as error:
            releases.failures.add(str(error))
    return releases


class _Lookup:
    def __init__(self, ecosystem: Ecosystem, today: date, releases: Releases) -> None:
        self._ecosystem = ecosystem
        self._today = today
        self._releases = releases
        self._config = PipConfig() if ecosystem is Ecosystem.PYPI else NpmConfig()
        self._folder = sentinel_home() / "releases" / f"v{_FORMAT}"
        self._failures: defaultdict[tuple[Registry, ...], int] = defaultdict(int)

    def fill(self, by_name: dict[str, list[Package]], offline: bool, progress: Callable[[str], None]) -> None:
        entries = {name: self._load(name) for name in by_name}
        wanted = [name for name, entry in entries.items() if self._should_ask(entry, by_name[name])]
        if wanted and offline:
            self._releases.failures.add("this run is offline")
        elif wanted:
            progress(f"looking up {len(wanted):,} {self._ecosystem} packages")
            with open_client(self._config.certificates) as client, ThreadPoolExecutor(8) as pool:
                list(pool.map(lambda name: self._ask(client, name, by_name[name], entries[name]), wanted))
        for name, packages in by_name.items():
            last_release = self._last_release(entries[name], packages)
            for package in packages:
                stated = package.license or entries[name].licenses.get(package.version)
                self._releases.by_ref[package.ref] = Release(stated, last_release)

    def _should_ask(self, entry: _Entry, packages: list[Package]) -> bool:
        unstated = [package.version for package in packages if not package.license]
        if any(version not in entry.licenses for version in unstated):
            return True
        # A version's licence never changes, and a recent release settles the question until it grows old.
        is_settled = self._is_recent(self._last_release(entry, packages))
        is_settled &= all(entry.licenses[version] is not None for version in unstated)
        return not is_settled and self._today - entry.asked >= _ASK_AGAIN_AFTER

    def _last_release(self, entry: _Entry, packages: list[Package]) -> date | None:
        """An old version in a lockfile says nothing of later ones, so only the index can show a long silence."""
        latest = max(filter(None, (entry.last_release, *(package.released for package in packages))), default=None)
        is_confirmed = entry.last_release and self._today - entry.asked <= _SILENCE_BELIEVED_FOR
        return latest if is_confirmed or self._is_recent(latest) else None

    def _is_recent(self, day: date | None) -> bool:
        return day is not None and self._today - day <= MAINTAINED_FOR

    def _ask(self, client: "httpx2.Client", name: str, packages: list[Package], entry: _Entry) -> None:
        from sentinel_gate.verify.supply.releases.clients import IndexFailed, ask

        registries = tuple(self._config.registries(name))
        if self._failures[registries] >= _FAILURES_BEFORE_GIVING_UP or not _NAME.fullmatch(name):
            return
        versions = {one.version for one in packages if not one.license and entry.licenses.get(one.version) is None}
        try:
            answers = (ask(client, registry, self._ecosystem, name, versions) for registry in registries)
            answer = next(filter(None, answers), None)
        except IndexFailed as error:
            self._failures[registries] += 1
            self._releases.failures.add(str(error))
            return
        self._failures[registries] = 0
        entry.asked, entry.last_release = self._today, answer.last_release if answer else None
        entry.licenses |= {version: answer.licenses.get(version) if answer else None for version in versions}
        self._save(name, entry)

    def _file(self, name: str) -> Path:
        key = json.dumps([self._ecosystem, name, *(registry.url for registry in self._config.registries(name))])
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"

    def _load(self, name: str) -> _Entry:
        try:
            stored = json.loads(self._file(name).read_bytes())
            last_release = stored["last_release"] and date.fromisoformat(stored["last_release"])
            return _Entry(date.fromisoformat(stored["asked"]), last_release, dict(stored["licenses"]))
        except (OSError, ValueError, KeyError, TypeError):
            return _Entry()

    def _save(self, name: str, entry: _Entry) -> None:
        # Without a writable home the answers are only asked for again.
        with suppress(OSError):
            with tempfile.NamedTemporaryFile("w", dir=make_folder(self._folder), delete=False) as file:
                json.dump(vars(entry), file, default=str)
            Path(file.name).replace(self._file(name))
