"""What a publisher or an advisory service sends: dependency files, advisories, archives and source code."""

import gzip
import io
import json
import re
import tarfile
from contextlib import suppress
from functools import partial

from pydantic import TypeAdapter

from sentinel_gate.refusals import Refusal
from sentinel_gate.registry import archive
from sentinel_gate.verify.project import Project
from sentinel_gate.verify.static.analysis import analyse
from sentinel_gate.verify.supply.graph import Ecosystem, Graph
from sentinel_gate.verify.supply.licenses import stated_license, terms_of
from sentinel_gate.verify.supply.osv.match import match_version
from sentinel_gate.verify.supply.osv.records import Advisory, BadRecord, parse_record
from sentinel_gate.verify.supply.resolve import read_graph
from tests.fuzz.targets import REPOSITORY, target, text_of, written
from tests.verify.supply.builders import CVSS_9_8
from tests.verify.supply.test_package_managers import LOCKFILES, WRITTEN_BY

_GRAPH = TypeAdapter(Graph)
_PACKAGE = {
    "name": "mono",
    "workspaces": ["packages/*", "!packages/old"],
    "dependencies": {"web": "^1.0.0 || 2.x", "nick": "npm:real@~2", "a": "github:a/b#c", "b": "file:../b"},
    "devDependencies": {"tester": ">=3.0.0 <4"},
    "peerDependencies": {"host": "1"},
    "overrides": {"web": {"qs": "6"}},
    "resolutions": {"**/forced": "2.0.0"},
}
_PYPROJECT = """
[project]
name = "app"
dependencies = ["web[secure]>=1,<2; python_version > '3'", "a @ git+https://git.example/a@b"]
optional-dependencies = {cli = ["cli==1.0"]}
dynamic = ["version"]
[dependency-groups]
dev = ["tester>=3", {include-group = "lint"}]
lint = ["linter"]
[tool.poetry.dependencies]
qs = [{version = "^6.5", optional = true}, {path = "../qs"}]
tls = "~2.0 || 3.*"
[tool.uv]
override-dependencies = ["qs==6.5"]
workspace = {members = ["lib/*"]}
sources = {lib = {workspace = true}}
"""
_DECLARING = {
    "package.json": [json.dumps(_PACKAGE, indent=1)],
    "pyproject.toml": [_PYPROJECT],
    "Pipfile": ['[packages]\nWeb = {version = ">=1", extras = ["secure"]}\na = {git = "b"}\n[dev-packages]\nc = "*"\n'],
    "setup.cfg": ["[options]\ninstall_requires =\n  web>=1\n  qs==6.5\n[options.extras_require]\ndev = file: a.txt\n"],
    "setup.py": ['A = ["web>=1"]\nsetup(name="a", install_requires=A + ["b==1"], extras_require={"dev": ["c"]})\n'],
    "a-1.dist-info/METADATA": ["Name: a\nVersion: 1\nRequires-Dist: web (>=1) ; extra == 'dev'\n\nText\n"],
    "requirements.txt": ["-r a.txt\n-e git+https://git.example/a#egg=a\nweb[x]==1.0 \\\n --hash=sha256:00\n./b # c\n"],
}
_BESIDE = {name: _DECLARING[name][0].encode() for name in ("package.json", "pyproject.toml")}


def dependencies(name, data):
    """The file is read or named as unread, and the graph survives storage."""
    graph = read_graph(Project.open(written({**_BESIDE, name: data})))
    assert name in graph.files or any(name in cause for cause in graph.unread)
    assert _GRAPH.validate_json(stored := _GRAPH.dump_json(graph)) == graph
    assert b"\\u0000" not in stored.replace(b"\\\\", b"")
    assert all(graph.chain(package)[0].parent is None for package in graph.packages)


for file in {**_DECLARING, **dict.fromkeys(LOCKFILES.values())}:
    real = [(WRITTEN_BY / f"{tool}.txt").read_bytes() for tool, name in LOCKFILES.items() if name == file]
    target([*_DECLARING.get(file, ()), *real], 40, file.rpartition("/")[2])(partial(dependencies, file))


def _advisory(ecosystem):
    events = [{"introduced": "0"}, {"fixed": "1.2.0"}, {"introduced": "2.0.0-rc.1"}, {"last_affected": "2.1"}]
    affected = {
        "package": {"ecosystem": ecosystem, "name": "Web"},
        "ranges": [{"type": "ECOSYSTEM", "events": [*events, {"limit": "*"}]}],
        "versions": ["3.0"],
    }
    return {
        "id": "GHSA-1",
        "modified": "2026-01-02T03:04:05Z",
        "published": "2026",
        "summary": "A flaw",
        "aliases": ["CVE-1"],
        "severity": [
            {"type": "CVSS_V3", "score": CVSS_9_8},
            {"type": "CVSS_V2", "score": "AV:N/AC:L/Au:N/C:P/I:P/A:P"},
        ],
        "database_specific": {"severity": "HIGH", "cwe_ids": ["CWE-506"]},
        "affected": [affected],
    }


@target([json.dumps(_advisory(ecosystem), indent=1) for ecosystem in Ecosystem], 1000)
def advisories(data):
    """One odd record must not stop a sync: what is read can be stored, and no fix is named that is itself affected."""
    for ecosystem in Ecosystem:
        with suppress(BadRecord):
            record = parse_record(data, ecosystem)
            for key in (record.id, *(each.package for each in record.advisories)):
                assert b"\0" not in key.encode()
            assert all(Advisory.from_json(each.to_json()) == each for each in record.advisories)
            for version in ("", "1.0.0", "2.0.0"):
                for match in match_version(ecosystem, version, record.advisories):
                    json.dumps(vars(match), ensure_ascii=False, allow_nan=False).encode()
                    assert not (match.all_fixed_in and match_version(ecosystem, match.all_fixed_in, record.advisories))


@target(
    ["(MIT OR GPL-2.0-or-later WITH Classpath-exception-2.0) AND BSD/ISC", "GNU GPL v3, or (at your option) later"], 200
)
def licences(data):
    text = text_of(data)
    terms_of(stated_license(None, text, [f"License :: {text}"]) or text)


_LIMITS = archive.Limits(files=50, unpacked_bytes=100_000, manifest_bytes=1000)
_BLOCK, _CHECKSUM = 512, slice(148, 156)


def _tar(format):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=format) as tar:
        for name, type in (("manifest.json", tarfile.REGTYPE), ("é" * 60, tarfile.DIRTYPE), ("a/b", tarfile.SYMTYPE)):
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname, entry.size = type, "../manifest.json", 2 * (type == tarfile.REGTYPE)
            tar.addfile(entry, io.BytesIO(b"{}"))
    # A line for each block, so that damage to one does not shift the others.
    blocks = re.findall(rb"(?s).{512}", packed.getvalue().rstrip(b"\0") + bytes(_BLOCK))
    return b"\xfe\n".join(block.rstrip(b"\0") for block in blocks)


@target([_tar(tarfile.PAX_FORMAT), _tar(tarfile.GNU_FORMAT)], 600)
def archives(data):
    """Checksums are mended, so that damage gets past them. What passes unpacks, and stays inside its folder."""
    blocks = [bytearray(block[:_BLOCK].ljust(_BLOCK, b"\0")) for block in data.split(b"\xfe\n")]
    for block in blocks:
        if b"ustar" in block:
            block[_CHECKSUM] = b" " * 8
            block[_CHECKSUM] = b"%06o\0 " % sum(block)
    packed = gzip.compress(b"".join(blocks) + bytes(2 * _BLOCK), 1)
    with suppress(Refusal):
        manifest, folder = archive.inspect(packed, _LIMITS), written({})
        archive.unpack(packed, folder)
        assert (folder / "manifest.json").read_bytes() == manifest
        for link in filter(lambda path: path.is_symlink(), folder.rglob("*")):
            with suppress(RuntimeError):  # A loop leads nowhere.
                assert link.resolve().is_relative_to(folder.resolve())


def source_code(name, data):
    """Code is analysed or named as a gap, but never through a fault of the analyser's own."""
    code = analyse(Project.open(written({name: data})))
    assert not [gap for gap in code.gaps if "internal error" in gap]
    assert code.files or code.gaps


for suffix in ("py", "js", "ts"):
    cases = []
    for file in sorted(REPOSITORY.glob(f"tests/verify/static/cases/*.{suffix}.txt")):
        prelude, *sections = re.split(r"^=== .*\n", file.read_text(), flags=re.MULTILINE)
        cases += [prelude + section.partition("\n--- ")[0] for section in sections]
    target(cases, 100, f"source_{suffix}")(partial(source_code, f"agent.{suffix}"))
