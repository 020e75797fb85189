"""A project's dependencies, whatever files they came from. Plain data: it is stored as JSON and matched again later."""

import re
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cached_property

_LONGEST_CHAIN = 30


class Ecosystem(StrEnum):
    """Spelt as OSV spells them."""

    PYPI = "PyPI"
    NPM = "npm"
    GO = "Go"
    CRATES = "crates.io"

    def normalise(self, name: str) -> str:
        # npm still serves names that differ only in case, as different packages.
        return re.sub(r"[-_.]+", "-", name).lower() if self is Ecosystem.PYPI else name


class Origin(StrEnum):
    REGISTRY = "registry"
    GIT = "git"
    URL = "url"
    PATH = "path"
    WORKSPACE = "workspace"


@dataclass(frozen=True, kw_only=True)
class Package:
    ecosystem: Ecosystem
    name: str
    """Normalised, and the real name where the project uses an alias."""
    version: str
    """Empty only outside a registry."""
    origin: Origin = Origin.REGISTRY
    direct: bool = False
    development: bool = False
    """True when no production dependency leads to it."""
    path: str
    """The file that fixes its version. Where several do, the one in which it is closest to production."""
    line: int | None = None
    parent: str | None = None
    """The `ref` of the package before it on a shortest way from the project."""
    requires: tuple[str, ...] = ()
    license: str | None = None
    """As the lockfile states it."""
    released: date | None = None
    """When this version was uploaded, where the lockfile says."""
    private: bool = False
    """It is kept in a private registry, so a public package of the same name may be someone else's."""

    @property
    def ref(self) -> str:
        return reference(self.ecosystem, self.name, self.version, self.origin)

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}".strip()


def reference(ecosystem: Ecosystem, name: str, version: str, origin: Origin) -> str:
    return f"{ecosystem}:{name}@{version}" + ("" if origin is Origin.REGISTRY else f"?{origin}")


@dataclass(frozen=True, kw_only=True)
class Floating:
    """A declared dependency whose version nothing fixes."""

    ecosystem: Ecosystem
    name: str
    wanted: str
    """The range as written. Never an address, which may hold a credential."""
    origin: Origin = Origin.REGISTRY
    development: bool = False
    path: str
    line: int | None = None
    stale_lockfile: str | None = None
    """The lockfile that should fix it and does not."""


@dataclass(frozen=True, kw_only=True)
class Graph:
    format: int = 1
    files: tuple[str, ...] = ()
    """The dependency files that were read."""
    packages: tuple[Package, ...] = ()
    floating: tuple[Floating, ...] = ()
    unread: tuple[str, ...] = ()
    """What could not be read: each names the file and the cause."""
    unread_samples: tuple[str, ...] = ()
    """Files among its tests and samples that could not be read. Nothing installs those, so they stop no check."""
    unlocked: tuple[str, ...] = ()
    """Files with a production dependency whose own dependencies no lockfile records."""
    flat: tuple[str, ...] = ()
    """Requirements files of bare pins, which may or may not list the indirect dependencies."""
    own: tuple[Package, ...] = ()
    """The names and versions that the project gives itself."""

    def versions_to_match(self) -> set[tuple[Ecosystem, str, str]]:
        """What advisories can be about. A floating dependency has an empty version."""
        fixed = [one for one in (*self.packages, *self.own) if one.origin is Origin.REGISTRY]
        floating = [one for one in self.floating if one.origin is Origin.REGISTRY]
        return {(one.ecosystem, one.name, one.version) for one in fixed} | {
            (one.ecosystem, one.name, "") for one in floating
        }

    @property
    def ecosystems(self) -> set[Ecosystem]:
        """Those that its dependencies need advisories for."""
        dependencies: list[Package | Floating] = [*self.packages, *self.floating]
        return {one.ecosystem for one in dependencies if one.origin is Origin.REGISTRY}

    def chain(self, package: Package) -> list[Package]:
        """The way from a direct dependency to `package`; of a very long one, the end."""
        chain = [package]
        while (parent := chain[-1].parent) and len(chain) < _LONGEST_CHAIN:
            chain.append(self.by_ref[parent])
        return chain[::-1]

    @cached_property
    def by_ref(self) -> dict[str, Package]:
        return {package.ref: package for package in self.packages}
