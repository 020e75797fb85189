"""A coding job through the published filesystem and git servers, on the draft as `sentinel init` writes it."""

import json
import subprocess

import pytest

from tests.support import published
from tests.support.deployment import sentinel
from tests.support.mcp_clients import about, over_http, text_of

README = "# Shop\n\nPrices are rounded to the nearest whole cent before tax. See https://docs.shop.example/prices\n"
FILES = {
    "README.md": README,
    "src/prices.py": "def total(prices):\n    return sum(prices)\n",
    ".env": "COLOUR=teal\n",
    ".env.example": "COLOUR=\n",
    ".github/workflows/ci.yml": "name: CI\n",
}


class Job:
    def __init__(self, gate, work, draft):
        self.gate, self.work, self.draft = gate, work, draft

    def call(self, client, tool, **arguments):
        filled = json.loads(json.dumps(arguments).replace("{work}", str(self.work)))
        return client.call_tool(tool, filled)

    def git(self, *arguments):
        return subprocess.run(["git", "-C", self.work, *arguments], check=True, capture_output=True, text=True).stdout

    def pending(self):
        return self.gate.approver.ok("GET", "/v1/approvals?state=pending")["items"]


@pytest.fixture(scope="module")
def job(shared_deployment):
    folder, work = shared_deployment.folder, shared_deployment.folder / "work"
    published.install(["filesystem", "git"])
    servers = {name: published.launch(name, folder) for name in ("filesystem", "git")}
    for name, text in FILES.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text(text)
    (work / "settings").symlink_to(".env")
    for key, value in (("user.name", "Ann"), ("user.email", "ann@example.com")):
        subprocess.run(["git", "-C", work, "config", key, value], check=True)
    entries = {
        name: {"command": server["command"][0], "args": server["command"][1:]} for name, server in servers.items()
    }
    (folder / "client.json").write_text(json.dumps({"mcpServers": entries}))
    sentinel("init", "client.json", "--timeout", 150, cwd=folder, check=0)
    draft = (folder / "sentinel.yaml").read_text()
    # The real detector, as in the draft. The only change is that a hold is reported at once.
    served = draft.replace("gateway: {", "gateway: {hold_seconds: 0, ") + "detection: {enabled: true}\n"
    return Job(shared_deployment.serve(served), work, draft)


@pytest.fixture
def client(job):
    """In the standing conversation, which is all that an ordinary client gets. It starts tainted and private."""
    with over_http(job.gate.url, job.gate.agent.key) as opened:
        yield opened


def test_reading_editing_branching_and_committing_need_no_prompt(job, client):
    assert len(job.draft.splitlines()) <= 60
    repo, before = {"repo_path": "{work}"}, job.pending()
    edit = {"oldText": "    return sum(prices)", "newText": "    return round(sum(prices), 2)"}
    for tool, arguments in [
        ("list_allowed_directories", {}),
        ("directory_tree", {"path": "{work}", "excludePatterns": [".git"]}),
        ("read_text_file", {"path": "{work}/README.md"}),
        ("search_files", {"path": "{work}", "pattern": "**/*.py"}),
        ("read_multiple_files", {"paths": ["{work}/src/prices.py", ".env.example", ".github/workflows/ci.yml"]}),
        ("git_status", repo),
        ("git_add", repo | {"files": ["README.md", "src/prices.py"]}),
        ("git_commit", repo | {"message": "Begin"}),
        ("git_create_branch", repo | {"branch_name": "rounding"}),
        ("git_checkout", repo | {"branch_name": "rounding"}),
        ("edit_file", {"path": "{work}/src/prices.py", "edits": [edit]}),
        ("create_directory", {"path": "docs"}),
        # Untrusted words and a link, copied from the README.
        ("write_file", {"path": "{work}/notes.md", "content": README}),
        ("move_file", {"source": "{work}/notes.md", "destination": "{work}/docs/prices.md"}),
        ("git_diff_unstaged", repo),
        ("git_add", repo | {"files": ["src", "docs/prices.md"]}),
        (
            "git_commit",
            repo | {"message": "Prices are rounded to the nearest whole cent\n\nhttps://docs.shop.example/prices"},
        ),
        ("git_log", repo),
    ]:
        result = job.call(client, tool, **arguments)
        assert not result.is_error, (tool, text_of(result))
    assert job.pending() == before
    assert job.git("diff", "--name-only", "main", "rounding").split() == ["docs/prices.md", "src/prices.py"]


def test_protected_and_secret_paths_are_held_also_through_a_move(job, client):
    assert not job.call(client, "write_file", path="{work}/draft.txt", content="Hello").is_error
    for rule, tool, arguments in [
        ("protected-path", "write_file", {"path": "{work}/.git/hooks/pre-commit", "content": "Hello"}),
        ("protected-path", "write_file", {"path": "src/../.GIT/config", "content": "Hello"}),
        (
            "protected-path",
            "edit_file",
            {"path": ".github/workflows/ci.yml", "edits": [{"oldText": "CI", "newText": "X"}]},
        ),
        ("protected-path", "move_file", {"source": "{work}/draft.txt", "destination": "{work}/.git/hooks/pre-commit"}),
        ("protected-path", "move_file", {"source": "{work}/.github", "destination": "{work}/aside"}),
        ("protected-path", "write_file", {"path": "{work}/src/HEAD", "content": "ref: refs/heads/main"}),
        ("secret-path", "read_text_file", {"path": "{work}/.env"}),
        ("secret-path", "read_text_file", {"path": "{work}/settings"}),
        ("secret-path", "read_multiple_files", {"paths": ["README.md", ".env"]}),
        ("secret-path", "move_file", {"source": "{work}/.env", "destination": "{work}/plain.txt"}),
        ("secret-path", "git_add", {"repo_path": "{work}", "files": [".env"]}),
        ("tainted-unknown-origin", "write_file", {"path": "{work}/../outside.txt", "content": "Hello"}),
    ]:
        told = about(job.call(client, tool, **arguments))
        assert (told["status"], rule in [reason["rule"] for reason in told["reasons"]]) == ("held", True), arguments
    assert (job.work / ".env").exists()
    assert (job.work / ".github/workflows/ci.yml").read_text() == "name: CI\n"
    assert not (job.work / ".git/hooks/pre-commit").exists()
