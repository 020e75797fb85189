"""Uploads. No worker runs here, so nothing is ever unpacked."""

import gzip
import json
import os
import tarfile
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentinel_gate.refusals import Refusal
from sentinel_gate.registry.archive import Limits, inspect, pack, unpack
from sentinel_gate.verify.project import Project
from tests.registry.support import agent_in, environment_of, manifest_bytes, publish, special, tar_of, upload
from tests.support.deployment import sentinel

LINK, FOLDER = tarfile.SYMTYPE, tarfile.DIRTYPE
ROOMY = Limits(files=1000, unpacked_bytes=10**7, manifest_bytes=10**6)


@pytest.fixture(scope="module")
def server(shared_deployment):
    limits = "max_files: 20, max_unpacked_bytes: 200000, max_archive_bytes: 50000"
    return shared_deployment.serve(f"registry: {{{limits}}}", worker=False)


@pytest.fixture
def acme(server):
    return server.client("acme", "publisher")


BAD_ENTRIES = {
    "parent path": ([("../x", b"")], 400, "leads outside"),
    "parent path inside": ([("a/../../x", b"")], 400, "leads outside"),
    "absolute path": ([("/x", b"")], 400, "leads outside"),
    "absolute link": ([special("x", LINK, "/y")], 400, "outside"),
    "link upwards": ([special("a/x", LINK, "../../y")], 400, "outside"),
    "link through a link": ([special("a", LINK, "."), special("b", LINK, "a/..")], 400, "outside"),
    "file under a link": ([special("a", LINK, "b"), ("a/x", b"")], 400, "under a file or a link"),
    "link over a folder": ([("a/x", b""), special("a", LINK, "b")], 400, "twice"),
    "hard link": ([special("x", tarfile.LNKTYPE, "../y")], 400, "hard link"),
    "pipe": ([special("x", tarfile.FIFOTYPE)], 400, "not a plain file"),
    "second manifest": ([("./manifest.json", b"{}")], 400, "twice"),
    "long name": ([("x" * 300, b"")], 400, "too long"),
    "huge header": ([("x" * 500_000, b"")], 400, "more data than"),
    "many files": ([(f"f{n}", b"") for n in range(20)], 413, "registry.max_files"),
    "many folders": ([("a/" * 30 + "x", b"")], 413, "registry.max_files"),
    "one folder many times": ([special("a", FOLDER)] * 30, 413, "registry.max_files"),
    "large when unpacked": ([("zeros", bytes(200_000))], 413, "registry.max_unpacked_bytes"),
    "large when packed": ([("noise", os.urandom(60_000))], 413, "registry.max_archive_bytes"),
}


@pytest.mark.parametrize(("entries", "status", "cause"), BAD_ENTRIES.values(), ids=BAD_ENTRIES)
def test_an_unsafe_or_oversized_archive_is_refused(acme, shared_deployment, tmp_path, entries, status, cause):
    reply = acme.post("/v1/agents", content=tar_of(("manifest.json", manifest_bytes(tmp_path, "refused")), *entries))
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
    assert cause in shared_deployment.records("request.refused")[-1]["detail"]["cause"]
    assert acme.get("/v1/agents/refused").status_code == 404


def test_what_is_not_an_agents_archive_is_refused_with_the_cause(acme, tmp_path):
    manifest = manifest_bytes(tmp_path)
    whole = tar_of(("manifest.json", manifest))
    cases = [
        (b"", "gzipped tar"),
        (b"PK\x03\x04", "gzipped tar"),
        (gzip.compress(b"text"), "gzipped tar"),
        (whole[:-6], "gzipped tar"),
        (gzip.compress(gzip.decompress(whole)[:800]), "gzipped tar"),
        (gzip.compress(gzip.decompress(whole) + bytes(10**6)), "more data than"),
        (tar_of(("agent/manifest.json", manifest)), "at its top"),
        (tar_of(("manifest.json", b"\xff{")), "UTF-8"),
        (tar_of(("manifest.json", manifest.replace(b'"1.0.0"', b'"latest"'))), "semantic version"),
    ]
    for archive, cause in cases:
        reply = acme.post("/v1/agents", content=archive)
        assert (reply.status_code, cause in reply.json()["detail"]) == (400, True), reply.text


def test_a_manifest_is_read_as_editors_save_it(acme, tmp_path):
    for number, encoding in enumerate(("utf-8-sig", "utf-16")):
        manifest = json.loads(manifest_bytes(tmp_path, f"saved-{number}")) | {"display_name": "Zoë\0"}
        text = json.dumps(manifest, indent=2, ensure_ascii=False).replace("\n", "\r\n")
        archive = tar_of(special("./", FOLDER), ("./manifest.json", text.encode(encoding)))
        assert acme.post("/v1/agents", content=archive).status_code == 202
        assert acme.ok("GET", f"/v1/agents/saved-{number}/versions/1.0.0/manifest") == manifest


def test_a_version_is_published_once_and_never_changes(server, acme, shared_deployment, tmp_path):
    folder = agent_in(tmp_path, "fixed")
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: upload(acme, folder).status_code, range(4))) == [202, 409, 409, 409]
    original = pack(Project.open(folder))
    (folder / "echo.py").write_text("print('changed')")
    again = sentinel("publish", folder, env=environment_of(server, acme), check=2)
    assert "fixed 1.0.0 is published already" in again.stderr
    assert acme.get("/v1/agents/fixed/versions/1.0.0/source").content == original
    assert len(acme.ok("GET", "/v1/agents/fixed/runs")["items"]) == 1
    assert (
        original[20:60]
        not in shared_deployment.sql("SELECT * FROM registry_versions WHERE agent = 'fixed'")[0]["sealed_archive"]
    )
    with pytest.raises(psycopg.Error, match="immutable"):
        shared_deployment.sql("UPDATE registry_versions SET manifest = ''")


def test_an_id_belongs_to_its_first_publisher(server, acme, tmp_path):
    publish(acme, agent_in(tmp_path, "owned"))
    later = agent_in(tmp_path, "owned", "2.0.0")
    for name, role in (("rival", "publisher"), ("admin", "admin"), ("acme", "agent"), ("acme", "auditor")):
        assert upload(server.client(name, role), later).status_code == 403
    agent = acme.ok("GET", "/v1/agents/owned")
    assert (agent["badge"], agent["listed"], [run["version"] for run in agent["under_way"]]) == (
        "none",
        False,
        ["1.0.0"],
    )


def test_the_source_that_arrives_has_the_digest_of_the_folder(tmp_path):
    folder = agent_in(tmp_path, "linked", files={"lib/déjà vu.py": "", ".git/config": "", "run.sh": ""})
    (folder / "empty").mkdir()
    (folder / "run.sh").chmod(0o700)
    for name, target in {"lib/up": "..", "alias": "lib", "none": "empty", "copy.py": "echo.py", "out": ".."}.items():
        (folder / name).symlink_to(target)
    archive = pack(Project.open(folder))
    inspect(archive, ROOMY)
    unpack(archive, arrived := tmp_path / "arrived")
    assert Project.open(arrived).digest == Project.open(folder).digest
    assert os.access(arrived / "run.sh", os.X_OK)
    assert not (arrived / ".git").exists()


_paths = st.lists(st.sampled_from(["a", "b", "..", ".", ""]), min_size=1, max_size=3).map("/".join)
_names = st.lists(st.sampled_from(["a", "b"]), min_size=1, max_size=3).map("/".join) | _paths
_entries = st.one_of(st.builds(special, _names, st.just(LINK), _paths), st.tuples(_names, st.just(b"x")))


@settings(max_examples=300)
@given(entries=st.lists(_entries, max_size=4))
def test_whatever_passes_stays_inside_its_folder(tmp_path_factory, entries):
    archive = tar_of(("manifest.json", b"{}"), *entries)
    try:
        inspect(archive, ROOMY)
    except Refusal:
        return
    outer = tmp_path_factory.mktemp("outer").resolve()
    unpack(archive, root := outer / "1/2/3/root")
    made = [os.path.join(at, name) for at, folders, files in os.walk(outer) for name in folders + files]  # noqa: PTH118
    assert all(os.path.realpath(path).startswith(str(root)) or str(root).startswith(path) for path in made)


@given(place=st.integers(0, 3500), byte=st.integers(0, 255))
def test_a_damaged_archive_is_refused_or_read_but_breaks_nothing(place, byte):
    plain = bytearray(gzip.decompress(tar_of(("manifest.json", b"{}"), ("é" * 90, b"x"))))
    plain[place] = byte
    try:
        assert len(inspect(gzip.compress(plain), ROOMY)) == 2
    except Refusal as refusal:
        assert refusal.status in (400, 413)
