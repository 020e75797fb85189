"""A package's licence, from the metadata in its own archive. Nothing is unpacked to the disk or run."""

import gzip
import io
import json
import re
import tarfile
import zipfile
import zlib
from email.parser import BytesHeaderParser

from sentinel_gate.verify.supply.formats.package_json import license_of
from sentinel_gate.verify.supply.licenses import stated_license

_PYTHON = re.compile(r"[^/]+\.dist-info/METADATA|[^/]+/PKG-INFO")
_NODE = re.compile(r"[^/]+/package\.json")
_LARGEST_METADATA = 2**20
_MOST_UNPACKED = 256 * 2**20
_MOST_MEMBERS = 50_000


def in_python_metadata(metadata: bytes) -> str:
    """Empty if it states none."""
    headers = BytesHeaderParser().parsebytes(metadata)
    expression, field = (str(headers.get(key, "")) for key in ("License-Expression", "License"))
    return stated_license(expression, field, [str(each) for each in headers.get_all("Classifier", [])]) or ""


def in_distribution(archive: bytes) -> str | None:
    """Of a wheel or a source distribution. None if its metadata cannot be read."""
    return None if (metadata := _member(archive, _PYTHON)) is None else in_python_metadata(metadata)


def in_tarball(archive: bytes) -> str | None:
    described = _member(archive, _NODE)
    return None if described is None else license_of(json.loads(described)) or ""


def _member(archive: bytes, name: re.Pattern[str]) -> bytes | None:
    try:
        if archive.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
                found = next(filter(name.fullmatch, zipped.namelist()), None)
                return zipped.open(found).read(_LARGEST_METADATA) if found else None
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(archive)).read(_MOST_UNPACKED)
        with tarfile.open(fileobj=io.BytesIO(unpacked), mode="r:") as tar:
            for _, member in zip(range(_MOST_MEMBERS), tar, strict=False):
                if member.isreg() and name.fullmatch(member.name) and (file := tar.extractfile(member)):
                    return file.read(_LARGEST_METADATA)
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, tarfile.TarError):
        return None
    return None
