"""From what the operator types to something that can be examined, or to a clear error."""

import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from sentinel_gate.cli import manifest as manifest_command
from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.targets import opening
from sentinel_gate.verify.targets.configuration import servers_in
from sentinel_gate.verify.targets.inference import nothing_to_run
from sentinel_gate.verify.targets.locking import locked
from sentinel_gate.verify.targets.opening import open_target
from tests.verify.projects import github_token, write
from tests.verify.targets.indexes import tarred, wheel_files, zipped


def label_of(text, **options):
    with open_target(str(text), Options(**options)) as target:
        return target.label


def test_a_name_is_resolved_as_the_package_managers_would(index):
    for version in ("1.0.0", "1.2.0", "2.0.0"):
        index.add_tarball("notes", version)
        index.add_wheel("notes-mcp", version)
    asked = ("npm:notes", "NPM:notes@^1", "npm:notes@1.0.0", "pypi:Notes_MCP", "pypi:notes-mcp<2", "pypi:notes-mcp@1.0")
    assert [label_of(each) for each in asked] == [
        *(f"npm:notes@{version}" for version in ("2.0.0", "1.2.0", "1.0.0")),
        *(f"pypi:notes-mcp=={version}" for version in ("2.0.0", "1.2.0", "1.0.0")),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("npm:absent", "has no package named absent"),
        ("pypi:absent", "has no package named absent"),
        ("npm:notes@9.0.0", "no version 9.0.0 in the index; the latest there is 1.0.0"),
        ("pypi:notes==9", "no version 9 in the index"),
        ("npm:../notes", "not a package's name"),
        ("pypi:notes @ https://files.example/a.whl", "not a package's name"),
        ("npm:notes", "does not have the digest"),
        ("pypi:notes", "does not have the digest"),
    ],
)
def test_a_package_that_cannot_be_had_gets_a_clear_error(index, text, cause):
    for path in (index.add_tarball("notes", "1.0.0"), index.add_wheel("notes", "1.0")):
        index.pages[path] += b"altered"
    with pytest.raises(SentinelError, match=cause):
        label_of(text)


def test_offline_no_package_is_fetched(index):
    with pytest.raises(SentinelError, match="offline"):
        label_of("npm:notes", offline=True)
    assert index.requests == []


@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.TGZ", tarred)])
def test_an_archive_stays_in_its_folder_and_within_the_limits(tmp_path, monkeypatch, name, pack):
    monkeypatch.setattr(opening, "LIMITS", replace(opening.LIMITS, files=5, unpacked_bytes=1000))
    refused = {
        "leads outside": pack({"../a.py": ""}),
        "larger than the limit": pack({"a.py": "#" * 2000}),
        "more than 5 files": pack({f"{number}.py": "" for number in range(6)}),
        "not a whole": pack({"a.py": "a = 1"})[:40],
    }
    for cause, content in refused.items():
        with pytest.raises(SentinelError, match=cause):
            label_of(write(tmp_path, {name: content}) / name)
    write(tmp_path, {name: pack({"server-1.0/a.py": "a = 1"})})
    with open_target(str(tmp_path / name), Options()) as target:
        assert target.project.files == ("a.py",)
    assert not target.project.root.exists()


def test_a_package_is_locked_in_the_sandbox_to_the_file_that_was_examined(index):
    index.add_tarball("greeting", "1.1.0")
    index.add_tarball("notes-mcp", "1.0.0", {"cli.js": ""}, bin="cli.js", dependencies={"greeting": "^1"})
    with open_target("npm:notes-mcp", Options()) as target, Run(target) as run:
        lock = locked(run)
        assert (run.manifest.runtime.protocol, run.manifest.runtime.command) == ("mcp", ["notes-mcp"])
    assert [each.label for each in lock.graph.packages] == ["greeting 1.1.0", "notes-mcp 1.0.0"]
    assert target.package.digest in lock.lockfiles["package-lock.json"]


def test_a_skill_has_nothing_to_run_and_an_unknown_program_does_not_pass_for_one(tmp_path):
    write(tmp_path, {"skill/SKILL.md": "Be brief.", "skill/a.py": "", "other/AGENTS.md": "", "other/main.go": ""})
    for name, is_skill in (("skill", True), ("skill/SKILL.md", True), ("other", False)):
        with open_target(str(tmp_path / name), Options()) as target, Run(target) as run:
            assert bool(nothing_to_run(run.manifest_file)) is is_skill


def test_each_server_of_a_configuration_is_a_target_and_no_credential_is_kept(tmp_path):
    write(tmp_path, {"notes/package.json": {}, "notes/dist/index.js": ""})
    servers = {
        "files": {"command": "npx", "args": ["-y", "@acme/files@1.2.0", "/home/sam/notes"]},
        "git": {"command": "uvx", "args": ["--from", "acme-git==2", "serve"], "env": {"TOKEN": github_token()}},
        "bridged": {"command": "cmd", "args": ["/c", "npx", "mcp-remote", "https://crm.example/mcp"]},
        "local": {"command": "node", "args": [str(tmp_path / "notes/dist/index.js")]},
        "elsewhere": {"command": "npx", "args": ["--registry", "https://other.example", "files"]},
        "image": {"command": "docker", "args": ["run", "acme/files"]},
    }
    write(tmp_path, {"mcp.json": json.dumps({"mcpServers": servers}).encode("utf-8-sig")})
    files, git, bridged, local, elsewhere, image = servers_in(tmp_path / "mcp.json")
    assert (files.target, files.launch.arguments) == ("npm:@acme/files@1.2.0", (".",))
    assert (git.target, git.launch.program, git.launch.secrets) == ("pypi:acme-git==2", ("serve",), ("TOKEN",))
    assert github_token() not in repr(git.launch)
    assert bridged.target == "https://crm.example/mcp"
    assert (local.target, local.launch.program) == (str(tmp_path / "notes"), ("node", "dist/index.js"))
    assert "--registry changes what is installed" in elsewhere.problem
    assert "container image" in image.problem


def test_manifest_init_reads_a_wheel_and_its_example_settings(tmp_path):
    files = wheel_files("notes-mcp", "1.4", headers="Summary: Keeps notes.\nAuthor: acme\n", script="notes:main")
    example = "NOTES_API_KEY=your-key\r\nNOTES_URL=https://api.notes.test/v1 # the service\r\n"
    write(tmp_path, files | {".env.example": example.encode("utf-8-sig")})
    assert CliRunner().invoke(manifest_command.app, ["init", str(tmp_path)]).exit_code == 0
    made = json.loads((tmp_path / "manifest.json").read_text())
    runtime = made["runtime"]
    assert (made["agent_id"], made["version"], made["description"]) == ("notes-mcp", "1.4.0", "Keeps notes.")
    assert (runtime["protocol"], runtime["secrets"], runtime["egress"]) == (
        "mcp",
        ["NOTES_API_KEY"],
        ["api.notes.test"],
    )
    assert runtime["env"] == {"NOTES_URL": "https://api.notes.test/v1"}


def test_manifest_init_picks_no_project_of_a_monorepo(tmp_path):
    write(tmp_path, {"src/git/pyproject.toml": "", "src/git/app/__main__.py": "", "src/files/package.json": {}})
    error = CliRunner().invoke(manifest_command.app, ["init", str(tmp_path)]).exception
    assert "several projects (src/files, src/git)" in str(error)
    assert not (tmp_path / "manifest.json").exists()
