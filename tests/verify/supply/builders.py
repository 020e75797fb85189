"""Projects and advisories for the tests."""

import io
import json
import textwrap
import zipfile
from pathlib import Path

import pytest

from sentinel_gate.verify.options import Options
from sentinel_gate.verify.pipeline import verify
from sentinel_gate.verify.project import Project
from sentinel_gate.verify.stages import Stage
from sentinel_gate.verify.supply.resolve import read_graph
from sentinel_gate.verify.supply.stage import COLLECTORS, STATIC_COLLECTORS

SHARED = Path(__file__).parents[4] / "shared/data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data in ../shared/data is absent")

STAGES = (Stage("static", "Static analysis", STATIC_COLLECTORS), Stage("supply", "Supply chain", COLLECTORS))
CVSS_9_8 = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"
CVSS_5_3 = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:L/I:N/A:N"


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_text(textwrap.dedent(content) if isinstance(content, str) else json.dumps(content, indent=2))
    return folder


def graph_of(folder, files):
    return read_graph(Project.open(write(folder, files)))


def standings(graph):
    """Such as `{"qs 6.5.0": "indirect dev"}`, for the packages that come from a registry."""
    assert graph.unread == ()
    return {
        package.label: ("direct" if package.direct else "indirect") + (" dev" if package.development else "")
        for package in graph.packages
        if package.origin == "registry"
    }


def audit(folder, advisories=None, **options):
    options = {"stages": ("static", "supply"), **options}
    return verify(folder, Options(advisories=advisories, **options), stages=STAGES)


def findings(report, check):
    return [finding for finding in report.findings if finding.check == check]


def record(id, ecosystem, name, *events, cvss=None, versions=(), modified="2026-01-01T00:00:00Z", **more):
    """`events` alternate between a kind and a version."""
    listed = [{kind: version} for kind, version in zip(events[::2], events[1::2], strict=True)]
    affected = {"package": {"ecosystem": ecosystem, "name": name}, "versions": list(versions)}
    affected["ranges"] = [{"type": "ECOSYSTEM", "events": listed}] if listed else []
    severity = [{"type": "CVSS_V3", "score": cvss}] if cvss else []
    return {"id": id, "modified": modified, "affected": [affected], "severity": severity, **more}


def archive(records):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as zipped:
        for one in records:
            zipped.writestr(f"{one['id']}.json", json.dumps(one))
    return buffer.getvalue()


def advisories_in(folder, *records):
    """Each ecosystem also gets a record on a package that no test uses, so that none is empty."""
    for ecosystem in {"npm", "PyPI", *(one["affected"][0]["package"]["ecosystem"] for one in records)}:
        own = [one for one in records if one["affected"][0]["package"]["ecosystem"] == ecosystem]
        write(folder, {f"{ecosystem}/all.zip": archive([*own, record("X-0", ecosystem, "unused", "introduced", "0")])})
    return folder


def npm_lock(root, **packages):
    """`packages` are by name: a version, or a whole entry."""
    entries = {
        f"node_modules/{name}": {"version": entry} if isinstance(entry, str) else entry
        for name, entry in packages.items()
    }
    return {"lockfileVersion": 3, "packages": {"": root, **entries}}
