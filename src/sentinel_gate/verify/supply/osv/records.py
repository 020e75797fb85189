"""OSV's JSON, cut down to what matching needs."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.supply.graph import Ecosystem

Range = tuple[tuple[str, str], ...]
"""Events, in any order: `introduced`, `fixed`, `last_affected` or `limit`, and a version."""

_EMBEDDED_MALICIOUS_CODE = "CWE-506"
_LONGEST_SUMMARY = 160
# JSON can spell these, and no database or report takes them. One such record would stop every sync.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class BadRecord(SentinelError):
    """Bytes that are not an OSV record."""


@dataclass(frozen=True, kw_only=True)
class Advisory:
    """What one record says of one package."""

    id: str
    package: str
    """Normalised."""
    published: str = ""
    aliases: tuple[str, ...] = ()
    summary: str = ""
    malicious: bool = False
    vectors: tuple[str, ...] = ()
    """CVSS vectors, of any version."""
    rating: str = ""
    """The publisher's own word for the severity, such as `HIGH`."""
    versions: tuple[str, ...] = ()
    ranges: tuple[Range, ...] = ()

    def to_json(self) -> str:
        return json.dumps({name: value for name, value in vars(self).items() if value}, separators=(",", ":"))

    @classmethod
    def from_json(cls, stored: str) -> "Advisory":
        fields: dict[str, Any] = {name: _frozen(value) for name, value in json.loads(stored).items()}
        return cls(**fields)


@dataclass(frozen=True)
class Record:
    """It replaces all that was stored under its id. One that is withdrawn has no advisories."""

    id: str
    modified: str
    """As `moment` writes it."""
    advisories: tuple[Advisory, ...]


def moment(stamp: str) -> str:
    """A time in one form, so that times compare as text."""
    parsed = datetime.fromisoformat(stamp)
    utc = parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    return utc.isoformat(timespec="microseconds")


def parse_record(data: bytes, ecosystem: Ecosystem) -> Record:
    """One record can cover several ecosystems; only the part for `ecosystem` is kept."""
    try:
        record = json.loads(data)
        modified = moment(record["modified"]) if record.get("modified") else ""
        if not isinstance(record["id"], str):
            raise TypeError
        advisories = () if record.get("withdrawn") else _advisories(record, ecosystem)
        names = (record["id"], *(advisory.package for advisory in advisories))
        if not all(names) or _UNSTORABLE.search("".join(names)):
            raise ValueError
        return Record(record["id"], modified, advisories)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
        raise BadRecord("not an OSV record") from error


def _advisories(record: dict[str, Any], ecosystem: Ecosystem) -> tuple[Advisory, ...]:
    by_package: dict[str, list[dict[str, Any]]] = {}
    for affected in record.get("affected") or ():
        package = affected.get("package") or {}
        if package.get("ecosystem") == ecosystem:
            by_package.setdefault(ecosystem.normalise(package["name"]), []).append(affected)
    extra = record.get("database_specific") or {}
    summary = (record.get("summary") or record.get("details") or "")[: _LONGEST_SUMMARY + 1]
    if len(summary) > _LONGEST_SUMMARY:
        summary = summary.rpartition(" ")[0] + "…"
    return tuple(
        Advisory(
            id=record["id"],
            package=name,
            published=_text(record.get("published") or ""),
            aliases=tuple(map(_text, record.get("aliases") or ())),
            summary=_text(" ".join(summary.split())),
            malicious=record["id"].startswith("MAL-") or any(map(_names_malicious_code, (record, *entries))),
            vectors=tuple(
                _text(severity["score"])
                for part in (record, *entries)
                for severity in part.get("severity") or ()
                if severity["type"].startswith("CVSS")
            ),
            rating=_text(extra.get("severity") or "").upper(),
            versions=tuple(_text(version) for entry in entries for version in entry.get("versions") or ()),
            ranges=tuple(
                tuple((kind, _text(version)) for event in one["events"] for kind, version in event.items())
                for entry in entries
                for one in entry.get("ranges") or ()
                if one["type"] != "GIT"
            ),
        )
        for name, entries in by_package.items()
    )


def _text(value: object) -> str:
    return _UNSTORABLE.sub("\ufffd", str(value))


def _names_malicious_code(part: dict[str, Any]) -> bool:
    extra = part.get("database_specific") or {}
    listed = (*(extra.get("cwe_ids") or ()), *(extra.get("cwes") or ()))
    return any((cwe.get("cweId") if isinstance(cwe, dict) else cwe) == _EMBEDDED_MALICIOUS_CODE for cwe in listed)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
