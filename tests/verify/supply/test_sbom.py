import json
import subprocess

from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packageurl import PackageURL

from sentinel_gate.verify.supply.sbom import cyclonedx
from tests.support.deployment import forked_sentinel
from tests.verify.supply.builders import SHARED, graph_of, needs_shared, npm_lock, write


def check_valid(document):
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(json.dumps(document)) is None
    refs = [component["bom-ref"] for component in document["components"]]
    assert sorted(entry["ref"] for entry in document["dependencies"]) == sorted({"project", *refs})
    assert {ref for entry in document["dependencies"] for ref in entry["dependsOn"]} <= set(refs)
    for component in (one for one in document["components"] if "purl" in one):
        purl = PackageURL.from_string(component["purl"])
        assert "/".join(filter(None, (purl.namespace, purl.name))).lower() == component["name"].lower()
        assert purl.version == component.get("version")


def sbom(folder):
    return subprocess.run([*forked_sentinel(), "sbom", folder], capture_output=True, text=True)


def test_each_name_and_version_appears_once_with_development_included(tmp_path):
    lock = npm_lock(
        {"dependencies": {"@s/a": "*", "fork": "org/b"}, "devDependencies": {"tool": "*"}},
        b={"version": "1.0.0+x", "license": "mit"},
        fork={"name": "b", "version": "1.0.0+x", "resolved": "git+ssh://git@git.example/b.git#abcdef0"},
        tool={"version": "2.0.0", "license": "MIT/X11"},
        **{"@s/a": {"version": "1.0.0", "license": "(MIT OR ISC)", "dependencies": {"b": "*"}}},
    )
    done = sbom(write(tmp_path, {"package-lock.json": lock, "copy/package-lock.json": lock}))
    assert (done.returncode, done.stderr) == (0, "")
    check_valid(document := json.loads(done.stdout))
    assert [(one["purl"], one["scope"], one["licenses"]) for one in document["components"]] == [
        ("pkg:npm/%40s/a@1.0.0", "required", [{"expression": "(MIT OR ISC)"}]),
        ("pkg:npm/b@1.0.0%2Bx", "required", [{"license": {"id": "MIT"}}]),
        ("pkg:npm/tool@2.0.0", "excluded", [{"license": {"name": "MIT/X11"}}]),
    ]
    assert {"ref": "npm:@s/a@1.0.0", "dependsOn": ["npm:b@1.0.0+x"]} in document["dependencies"]
    assert "compositions" not in document


def test_an_incomplete_sbom_says_so(tmp_path):
    done = sbom(write(tmp_path, {"requirements.txt": "a>=1\n", "web\x1b[2J/yarn.lock": "broken"}))
    check_valid(document := json.loads(done.stdout))
    assert done.returncode == 3
    assert "web\\u{001B}[2J/yarn.lock cannot be read" in done.stderr
    assert [one["purl"] for one in document["components"]] == ["pkg:pypi/a"]
    assert document["compositions"][0]["aggregate"] == "incomplete"


@needs_shared
def test_the_sbom_of_all_the_public_lockfiles_is_valid(tmp_path):
    samples = json.loads((SHARED / "lockfiles/expected.json").read_text())
    files = {
        f"{name}/{about['parse_as']}": (SHARED / "lockfiles" / name).read_bytes() for name, about in samples.items()
    }
    document = cyclonedx(graph_of(tmp_path, files), "everything")
    check_valid(document)
    assert len(document["components"]) > 250
