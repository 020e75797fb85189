"""Asks an index about one package: when it last had a release, and the licence of some versions."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Any
from urllib.parse import quote

import httpx2
from pypi_simple import ACCEPT_JSON_PREFERRED, ProjectPage, UnsupportedRepoVersionError

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.supply.formats.package_json import license_of
from sentinel_gate.verify.supply.graph import Ecosystem
from sentinel_gate.verify.supply.licenses import stated_license
from sentinel_gate.verify.supply.network import host_of
from sentinel_gate.verify.supply.osv.versions import version_key
from sentinel_gate.verify.supply.releases import archives
from sentinel_gate.verify.supply.releases.config import Registry

_LARGEST_REPLY = 128 * 2**20


class IndexFailed(SentinelError):
    """The index gave no usable answer. That is not the same as having no such package."""


@dataclass(frozen=True)
class Answer:
    last_release: date | None
    licenses: dict[str, str]
    """By version, for those that the index describes. Empty where a version states none."""


def ask(
    client: httpx2.Client, registry: Registry, ecosystem: Ecosystem, name: str, versions: set[str]
) -> Answer | None:
    """None if the index has no such package."""
    host = host_of(registry.url)
    try:
        return (_ask_npm if ecosystem is Ecosystem.NPM else _ask_pypi)(_Session(client, registry), name, versions)
    except httpx2.HTTPStatusError as error:
        raise IndexFailed(f"{host} answered HTTP {error.response.status_code}") from error
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise IndexFailed(f"{host} cannot be reached ({type(error).__name__})") from error
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError, UnsupportedRepoVersionError) as error:
        raise IndexFailed(f"{host} sent a reply that is not a package's description") from error


@dataclass(frozen=True)
class _Session:
    client: httpx2.Client
    registry: Registry

    def get(self, url: str, accept: str = "application/json") -> tuple[bytes, httpx2.Response] | None:
        with self.client.stream("GET", url, headers={"Accept": accept, **self.registry.headers_for(url)}) as response:
            if response.status_code in (404, 410):
                return None
            body = bytearray()
            for chunk in response.raise_for_status().iter_bytes():
                body += chunk
                if len(body) > _LARGEST_REPLY:
                    raise IndexFailed(f"{host_of(url)} sent more than {_LARGEST_REPLY >> 20} MiB for one package")
            return bytes(body), response

    def get_json(self, url: str) -> Any:
        return json.loads(reply[0]) if (reply := self.get(url)) else None


def _ask_npm(session: _Session, name: str, versions: set[str]) -> Answer | None:
    if (document := session.get_json(f"{session.registry.url}/{quote(name, safe='@')}")) is None:
        return None
    published = document.get("versions") or {}
    # `modified` moves when anything about a package changes, even its owners; only a version's own time counts.
    days = [_day(stamp) for version, stamp in (document.get("time") or {}).items() if version[:1].isdigit()]
    licenses = {
        version: license_of(published[version]) or license_of(document) or "" for version in versions & published.keys()
    }
    # Some mirrors pass on only what an installer needs. Then no version has a licence, and its archive is asked.
    for version in [version for version, stated in licenses.items() if not stated]:
        tarball = (published[version].get("dist") or {}).get("tarball")
        if tarball and (reply := session.get(tarball, "*/*")):
            licenses[version] = archives.in_tarball(reply[0]) or ""
    return Answer(max(days, default=None), licenses)


def _ask_pypi(session: _Session, name: str, versions: set[str]) -> Answer | None:
    """The standard API, then PyPI's own JSON API, which many mirrors copy instead, and last the package's archive."""
    page = _project_page(session, name)
    answer = _ask_json_api(session, name, versions, _in_page(session, page, versions) if page else None)
    if not (page and answer):
        return answer
    for version in sorted(versions - answer.licenses.keys()):
        key = version_key(Ecosystem.PYPI, version)
        files = [file for file in page.packages if file.version and version_key(Ecosystem.PYPI, file.version) == key]
        # A wheel for any platform is the smallest, where the index gives no sizes.
        files.sort(key=lambda file: (file.package_type != "wheel", file.size or 0, "none-any" not in file.filename))
        reply = session.get(files[0].url, "*/*") if files else None
        if reply and (stated := archives.in_distribution(reply[0])) is not None:
            answer.licenses[version] = stated
    return answer


def _ask_json_api(session: _Session, name: str, versions: set[str], standard: Answer | None) -> Answer | None:
    """What `standard` lacks."""
    if not session.registry.url.endswith("/simple"):
        return standard
    last_release, licenses = (standard.last_release, dict(standard.licenses)) if standard else (None, {})
    base = f"{session.registry.url.removesuffix('/simple')}/pypi/{name}"
    try:
        if last_release is None and (document := session.get_json(f"{base}/json")):
            files = [file for files in (document.get("releases") or {}).values() for file in files]
            files += document.get("urls") or []
            stamps = (file.get("upload_time_iso_8601") or file.get("upload_time") for file in files)
            last_release = max(map(_day, filter(None, stamps)), default=None)
            if (info := document.get("info") or {}).get("version") in versions - licenses.keys():
                licenses[info["version"]] = _license_in(info)
        for version in sorted(versions - licenses.keys()) if standard or last_release else ():
            if document := session.get_json(f"{base}/{quote(version, safe='')}/json"):
                licenses[version] = _license_in(document["info"])
    except (httpx2.HTTPStatusError, ValueError) as error:
        # An index need not have this API, and says so in many ways. A server's fault is worth another try later.
        if isinstance(error, httpx2.HTTPStatusError) and error.response.status_code in (429, 500, 502, 503, 504):
            raise
    return Answer(last_release, licenses) if standard or last_release or licenses else None


def _project_page(session: _Session, name: str) -> ProjectPage | None:
    if not (reply := session.get(f"{session.registry.url}/{name}/", ACCEPT_JSON_PREFERRED)):
        return None
    body, response = reply
    if "json" in response.headers.get("Content-Type", ""):
        return ProjectPage.from_json_data(json.loads(body), str(response.url))
    return ProjectPage.from_html(name, body, str(response.url))


def _in_page(session: _Session, page: ProjectPage, versions: set[str]) -> Answer:
    described = {
        version_key(Ecosystem.PYPI, file.version): file for file in page.packages if file.has_metadata and file.version
    }
    licenses = {}
    for version in versions:
        file = described.get(version_key(Ecosystem.PYPI, version))
        if file and (metadata := session.get(file.metadata_url, "*/*")):
            licenses[version] = archives.in_python_metadata(metadata[0])
    return Answer(max((file.upload_time.date() for file in page.packages if file.upload_time), default=None), licenses)


def _license_in(info: dict[str, Any]) -> str:
    return stated_license(info.get("license_expression"), info.get("license"), info.get("classifiers") or []) or ""


def _day(stamp: str) -> date:
    return date.fromisoformat(stamp[:10])
