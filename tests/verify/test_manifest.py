import json
from pathlib import Path

import jsonschema_rs
import pytest
from typer.testing import CliRunner

from sentinel_gate.cli.manifest import app
from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.manifest import json_schema, parse_manifest, read_manifest
from sentinel_gate.verify.project import Project
from sentinel_gate.verify.static.declaration import schema_fault
from tests.verify.projects import REMOVE, manifest, write

DOCS = Path(__file__).parents[2] / "docs/reference"
PUBLISHED = json.loads((DOCS / "manifest.schema.json").read_text())


def test_the_published_schema_is_current():
    assert json_schema() == PUBLISHED, "run: sentinel manifest schema > docs/reference/manifest.schema.json"


def test_the_example_in_the_manual_is_valid():
    example = (DOCS / "manifest.md").read_text().split("```json")[1].split("```")[0]
    assert parse_manifest(example).problems == ()


@pytest.mark.parametrize(
    ("changes", "faulty"),
    [
        ({}, None),
        ({"commercial": REMOVE, "capabilities": REMOVE, "endpoint": REMOVE, "runtime": {"command": ["x"]}}, None),
        ({"runtime__protocol": "mcp", "input_schema": REMOVE, "output_schema": REMOVE}, None),
        ({"runtime": REMOVE, "endpoint__url": "https://agent.example/invoke"}, None),
        ({"category": "docs", "tags": ["pdf"], "homepage": "https://a.example", "pricing": {"usd": 1}}, None),
        ({"runtime__build": "npm run build", "runtime__egress": ["*.a.example", "db.example:5432"]}, None),
        ({"runtime__memory_mb": 256.0}, None),
        ({"author": REMOVE}, "author"),
        ({"agent_id": "Has Spaces"}, "agent_id"),
        ({"version": "one"}, "version"),
        ({"schema_version": "2.0"}, "schema_version"),
        ({"input_schema": REMOVE}, "input_schema"),
        ({"input_schema": "object"}, "input_schema"),
        ({"runtime": REMOVE}, "runtime"),
        ({"runtime__command": "python agent.py"}, "runtime.command"),
        ({"runtime__command": []}, "runtime.command"),
        ({"runtime__egres": []}, "runtime.egres"),
        ({"runtime__egress": ["https://a.example/v1"]}, "runtime.egress.0"),
        ({"runtime__memory_mb": 0}, "runtime.memory_mb"),
        ({"data_handling__pii_processed": "no"}, "data_handling.pii_processed"),
        ({"data_handling__data_retention_days": -1}, "data_handling.data_retention_days"),
    ],
)
def test_the_reader_and_the_published_schema_agree(changes, faulty):
    document = manifest(**changes)
    file = parse_manifest(json.dumps(document))
    assert [problem.field for problem in file.problems] == ([faulty] if faulty else [])
    assert (file.manifest is not None) == jsonschema_rs.is_valid(PUBLISHED, document) == (not faulty)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_manifest_as_windows_saves_it_reads_like_a_clean_one(tmp_path, encoding):
    text = json.dumps(manifest(author="Zoë"), indent=2, ensure_ascii=False)
    write(tmp_path, {"manifest.json": text.replace("\n", "\r\n").encode(encoding)})
    read = read_manifest(Project.open(tmp_path))
    assert (read.manifest, read.problems) == (parse_manifest(text).manifest, ())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": 1,\n}', "line 3"),
        ("", "not valid JSON"),
        ("[]", "JSON object"),
        ('{"runtime": 1, "runtime": 2}', "twice"),
        ("[" * 100_000, "too deeply"),
        ('{"author": "\\ud800"}', "half of a character"),
        ('{"manifest_version": "0.3"}', "--manifest"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unreadable_manifest_is_one_problem_that_names_the_cause(text, cause):
    (problem,) = parse_manifest(text).problems
    assert cause in problem.message


@pytest.mark.parametrize(
    ("schema", "fault"),
    [
        ({"$defs": {"n": {"items": {"$ref": "#/$defs/n"}}}, "$ref": "#/$defs/n"}, None),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "string"}]}, None),
        ({"items": [{"type": "string"}]}, "items"),
        ({"properties": {"a": {"type": "strng"}}}, "properties/a/type"),
        ({"required": "a"}, "required"),
        ({"pattern": "("}, "pattern"),
        ({"$ref": "#/$defs/missing"}, "missing"),
        ({"$ref": "https://schemas.example/a.json"}, "only references within"),
        ({"$ref": "file:///a.json"}, "only references within"),
    ],
)
def test_schemas(schema, fault):
    assert fault in schema_fault(schema) if fault else schema_fault(schema) is None


@pytest.mark.parametrize(
    ("files", "agent_id", "runtime"),
    [
        ({}, "my-agent", {"protocol": "http", "command": ["python", "agent.py"]}),
        (
            {
                "package.json": {
                    "name": "@acme/Notes",
                    "bin": {"notes": "./dist/index.js"},
                    "scripts": {"build": "tsc"},
                },
                "a.ts": 'import "@modelcontextprotocol/sdk"; fetch(`https://a.example/${process.env.API_KEY}`)',
            },
            "notes",
            {
                "protocol": "mcp",
                "command": ["node", "dist/index.js"],
                "build": ["npm", "run", "build"],
                "egress": ["a.example"],
                "secrets": ["API_KEY"],
            },
        ),
        (
            {"pyproject.toml": '[project]\nname = "Weather"\nversion = "1.0"', "server.py": "from mcp.server import x"},
            "weather",
            {"protocol": "mcp", "command": ["python", "server.py"]},
        ),
    ],
)
def test_init_writes_a_valid_manifest_from_the_project(tmp_path, files, agent_id, runtime):
    root = tmp_path / "My Agent"
    root.mkdir()
    assert CliRunner().invoke(app, ["init", str(write(root, files))]).exit_code == 0
    written = json.loads((root / "manifest.json").read_text())
    assert written["agent_id"] == agent_id
    assert runtime.items() <= written["runtime"].items()
    assert CliRunner().invoke(app, ["check", str(root)]).exit_code == 0
    assert isinstance(CliRunner().invoke(app, ["init", str(root)]).exception, SentinelError)


@pytest.mark.parametrize("odd", [None, 3, "Ann", [], [3], {}])
def test_init_passes_over_members_of_the_wrong_type(tmp_path, odd):
    members = ("name", "version", "description", "author", "authors", "scripts", "bin", "main")
    toml = json.dumps(odd or False)
    for files in (
        {"package.json": json.dumps(dict.fromkeys(members, odd))},
        {"pyproject.toml": f"project = {toml}\ntool = {toml}"},
        {"pyproject.toml": "[project]\n" + "".join(f"{name} = {toml}\n" for name in members)},
    ):
        write(tmp_path, files)
        assert CliRunner().invoke(app, ["init", str(tmp_path), "--force"]).exit_code == 0
        assert CliRunner().invoke(app, ["check", str(tmp_path)]).exit_code == 0


def test_check_names_the_line(tmp_path):
    write(tmp_path, {"manifest.json": manifest(version="one")})
    result = CliRunner().invoke(app, ["check", str(tmp_path)])
    assert (result.exit_code, result.output) == (
        1,
        "manifest.json:6: `version` should be a semantic version, such as 1.2.0.\n",
    )
