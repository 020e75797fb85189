"""What is to be verified, once it has been fetched."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sentinel_gate.verify.project import Project
from sentinel_gate.verify.supply.graph import Ecosystem


@dataclass(frozen=True, kw_only=True)
class Release:
    """One version of a published package, and the very file that was examined."""

    ecosystem: Ecosystem
    name: str
    version: str
    digest: str
    """As that ecosystem's lockfiles write it: `sha512-` and base64 for npm, `sha256:` and hex for PyPI."""
    extras: tuple[str, ...] = ()
    needs: str = ""
    """The versions of Node or Python that it runs on."""

    @property
    def requirement(self) -> str:
        """`NAME@VERSION` or `NAME[EXTRAS]==VERSION`."""
        if self.ecosystem is Ecosystem.NPM:
            return f"{self.name}@{self.version}"
        return f"{self.name}{'[' + ','.join(self.extras) + ']' if self.extras else ''}=={self.version}"

    @property
    def label(self) -> str:
        return f"{self.ecosystem.lower()}:{self.requirement}"


@dataclass(frozen=True, kw_only=True)
class Launch:
    """What the operator, or their client's configuration, says about starting a server. It holds no secret."""

    program: tuple[str, ...] = ()
    """In place of the one that Sentinel would choose."""
    arguments: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()
    """The names of variables that hold credentials."""


@dataclass(frozen=True, kw_only=True)
class Target:
    project: Project
    """The files that are examined. A remote server has none."""
    name: str = ""
    package: Release | None = None
    url: str | None = field(default=None, repr=False)
    """A remote MCP server's address. It may hold a credential, so reports show `name`."""
    is_document: bool = False
    """It is one file of instructions."""
    launch: Launch = Launch()

    @property
    def label(self) -> str:
        return self.package.label if self.package else self.name or self.project.root.name
