"""Fetches a published package from the index that the operator's own npm or pip uses. None of it is run here."""

import base64
import hashlib
import io
import json
import re
import sys
from dataclasses import dataclass
from typing import IO
from urllib.parse import quote, urlsplit

import httpx2
import nodesemver
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import compatible_tags, cpython_tags, sys_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version
from pypi_simple import ACCEPT_JSON_PREFERRED, DistributionPackage, ProjectPage, UnsupportedRepoVersionError

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.sandbox.recipes import other_python
from sentinel_gate.verify.supply.graph import Ecosystem
from sentinel_gate.verify.supply.network import host_of, open_client
from sentinel_gate.verify.supply.releases.config import NpmConfig, PipConfig, Registry
from sentinel_gate.verify.targets.target import Release

LARGEST_DOWNLOAD = 256 * 2**20

_NPM_NAME = re.compile(r"((?:@[\w~-][\w.~-]*/)?[A-Za-z0-9~][\w.~-]*)(?:@([\w.+^~<>=*| -]{1,100}))?", re.ASCII)
_NPM_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*", re.ASCII)
_NOT_A_DESCRIPTION = (ValueError, TypeError, AttributeError, KeyError, RecursionError, UnsupportedRepoVersionError)


@dataclass(frozen=True)
class Wanted:
    ecosystem: Ecosystem
    name: str
    versions: str = ""
    """A version, a range or one of npm's tags. Empty for the latest."""
    extras: tuple[str, ...] = ()


def parse_name(text: str) -> Wanted | None:
    """None unless `text` starts with `npm:` or `pypi:`."""
    scheme, _, rest = text.strip().partition(":")
    if scheme.lower() == "npm":
        if not (found := _NPM_NAME.fullmatch(rest)):
            raise SentinelError(f"{text} is not a package's name; write npm:NAME or npm:NAME@VERSION")
        return Wanted(Ecosystem.NPM, found[1], found[2] or "")
    if scheme.lower() != "pypi":
        return None
    try:
        # uvx writes NAME@VERSION.
        wanted = Requirement(re.sub(r"@(?=v?\d)", "==", rest.removesuffix("@latest")))
    except InvalidRequirement:
        wanted = None
    if not wanted or wanted.url or wanted.marker:
        raise SentinelError(f"{text} is not a package's name; write pypi:NAME or pypi:NAME==VERSION")
    name, extras = Ecosystem.PYPI.normalise(wanted.name), tuple(sorted(wanted.extras))
    return Wanted(Ecosystem.PYPI, name, str(wanted.specifier), extras)


def at_version(package: str, version: str) -> str | None:
    """The same package at another version. None unless `package` names one and `version` is a version."""
    if not (re.fullmatch(r"v?\d[\w.+!-]*", version, re.ASCII) and (wanted := parse_name(package))):
        return None
    return Release(
        ecosystem=wanted.ecosystem, name=wanted.name, version=version.removeprefix("v"), extras=wanted.extras, digest=""
    ).label


def download(wanted: Wanted) -> tuple[Release, IO[bytes]]:
    """The release, and its archive, which has the digest that the index states."""
    config = NpmConfig() if wanted.ecosystem is Ecosystem.NPM else PipConfig()
    fetch = _from_npm if wanted.ecosystem is Ecosystem.NPM else _from_pypi
    # As for uv, which installs it, an extra index comes before the main one.
    main, *others = config.registries(wanted.name)
    with open_client(config.certificates) as client:
        for registry in (*others, main):
            try:
                if found := fetch(_Index(client, registry), wanted):
                    return found
            except _NOT_A_DESCRIPTION as error:
                raise SentinelError(f"{host_of(registry.url)} sent a reply that does not describe a package") from error
    raise SentinelError(f"{host_of(main.url)} has no package named {wanted.name}; check its spelling")


@dataclass(frozen=True)
class _Index:
    client: httpx2.Client
    registry: Registry

    def get(self, url: str, accept: str = "*/*") -> tuple[bytes, httpx2.Response] | None:
        """None if there is nothing at that address."""
        host, body = host_of(url), bytearray()
        try:
            with self.client.stream("GET", url, headers={"Accept": accept, **self.registry.headers_for(url)}) as reply:
                if reply.status_code in (404, 410):
                    return None
                if not reply.is_success:
                    raise SentinelError(f"{host} answered HTTP {reply.status_code} for {urlsplit(url).path[:200]}")
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > LARGEST_DOWNLOAD:
                        raise SentinelError(f"the package is larger than the limit of {LARGEST_DOWNLOAD >> 20} MiB")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise SentinelError(f"the package index {host} cannot be reached ({type(error).__name__})") from error
        return bytes(body), reply

    def file(self, url: str, label: str) -> bytes:
        if not (reply := self.get(url)):
            raise SentinelError(f"the index lists {label}, but does not have its file")
        return reply[0]


def _from_npm(index: _Index, wanted: Wanted) -> tuple[Release, IO[bytes]] | None:
    if not (reply := index.get(f"{index.registry.url}/{quote(wanted.name, safe='@')}", "application/json")):
        return None
    document = json.loads(reply[0])
    if not (versions := document.get("versions")):
        raise SentinelError(f"every version of {wanted.name} has been withdrawn from the index")
    tags = document.get("dist-tags") or {}
    version = wanted.versions if wanted.versions in versions else tags.get(wanted.versions or "latest", "")
    if version not in versions and nodesemver.valid_range(wanted.versions or "*", loose=False):
        version = nodesemver.max_satisfying(list(versions), wanted.versions or "*", loose=False)
    if version not in versions or not _NPM_VERSION.fullmatch(version):
        raise _no_such_version(wanted, tags.get("latest") or list(versions)[-1])
    dist, engines = versions[version]["dist"], versions[version].get("engines")
    content = index.file(dist["tarball"], f"{wanted.name} {version}")
    digests = {
        name: f"{name}-{base64.b64encode(hashlib.new(name, content).digest()).decode()}" for name in ("sha512", "sha1")
    }
    # Packages from before 2017 have only a SHA-1.
    stated = dist.get("integrity") or f"sha1-{base64.b64encode(bytes.fromhex(dist['shasum'])).decode()}"
    if not (digest := next((each for each in digests.values() if each in stated.split()), None)):
        raise _altered(wanted, version)
    needs = str(engines.get("node", "")) if isinstance(engines, dict) else ""
    release = Release(ecosystem=Ecosystem.NPM, name=wanted.name, version=version, digest=digest, needs=needs)
    return release, io.BytesIO(content)


def _from_pypi(index: _Index, wanted: Wanted) -> tuple[Release, IO[bytes]] | None:
    if not (reply := index.get(f"{index.registry.url}/{wanted.name}/", ACCEPT_JSON_PREFERRED)):
        return None
    body, response = reply
    if "json" in response.headers.get("Content-Type", ""):
        page = ProjectPage.from_json_data(json.loads(body), str(response.url))
    else:
        page = ProjectPage.from_html(wanted.name, body, str(response.url))
    by_version: dict[Version, list[DistributionPackage]] = {}
    for file in page.packages:
        # As for pip, a yanked release is taken only when it is asked for by its number.
        if (number := _version_of(file)) and (not file.is_yanked or wanted.versions.startswith("==")):
            by_version.setdefault(number, []).append(file)
    if not by_version:
        return None
    if (version := max(SpecifierSet(wanted.versions).filter(by_version), default=None)) is None:
        raise _no_such_version(wanted, str(max(by_version)))
    if not (chosen := _file_to_install(by_version[version])):
        raise SentinelError(f"{wanted.name} {version} has no file that can be installed on this machine")
    content = index.file(chosen.url, f"{wanted.name} {version}")
    digest = hashlib.sha256(content).hexdigest()
    if chosen.digests.get("sha256", digest) != digest:
        raise _altered(wanted, str(version))
    release = Release(
        ecosystem=Ecosystem.PYPI,
        name=wanted.name,
        version=str(version),
        digest=f"sha256:{digest}",
        extras=wanted.extras,
        needs=chosen.requires_python or "",
    )
    return release, io.BytesIO(content)


def _file_to_install(files: list[DistributionPackage]) -> DistributionPackage | None:
    """The wheel that best fits the Python in the sandbox, as an installer would choose; else the source archive."""
    tags = list(sys_tags())
    if other := other_python(files[-1].requires_python or ""):
        python = (sys.version_info.major, int(other.partition(".")[2]))
        tags = [*cpython_tags(python), *compatible_tags(python)]
    ranks = {tag: rank for rank, tag in enumerate(tags)}
    wheels = []
    for file in files:
        try:
            wheels += [(ranks[tag], file) for tag in parse_wheel_filename(file.filename)[3] if tag in ranks]
        except InvalidWheelFilename:
            continue
    if wheels:
        return min(wheels, key=lambda each: each[0])[1]
    return next((file for file in files if file.package_type == "sdist"), None)


def _version_of(file: DistributionPackage) -> Version | None:
    try:
        return Version(file.version or "")
    except InvalidVersion:
        return None


def _no_such_version(wanted: Wanted, latest: str) -> SentinelError:
    asked = wanted.versions.removeprefix("==")
    return SentinelError(f"{wanted.name} has no version {asked} in the index; the latest there is {latest}")


def _altered(wanted: Wanted, version: str) -> SentinelError:
    return SentinelError(f"the file of {wanted.name} {version} does not have the digest that the index states for it")
