"""Published MCP servers: how to install each, and how to start it with no account and no network."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

INSTALLS = Path(__file__).parents[2] / ".cache" / "mcp-servers"
NODE_MODULES = INSTALLS / "npm" / "node_modules"
TYPESCRIPT_CLIENT = "@modelcontextprotocol/sdk@1.32.2"
_ISOLATED = "SENTINEL_BENCHMARK_ISOLATED"
# Nothing listens here: a server that needs an account only has to list its tools.
_NOWHERE = "127.0.0.1:9"
_REFERENCE = "@modelcontextprotocol/server-"
# With these, the same calls give the same commits.
_GIT = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Ann"), ("EMAIL", "ann@example.com"), ("DATE", "1700000000 +0000"))
}


@dataclass(frozen=True)
class Published:
    # As npm or pip takes it: `name@version` or `name==version`.
    requirement: str
    # The program and its arguments. `{work}` is the server's own folder, `{key}` a random dummy.
    command: str
    env: dict[str, str] = field(default_factory=dict)
    # Python packages to hold at an older version, such as the SDK that it was written for.
    pinned: tuple[str, ...] = ()

    @property
    def is_python(self) -> bool:
        return "==" in self.requirement


SERVERS = {
    "filesystem": Published(f"{_REFERENCE}filesystem@2026.8.31", "mcp-server-filesystem {work}"),
    "git": Published("mcp-server-git==2026.10.19", "mcp-server-git --repository {work}", _GIT),
    "fetch": Published("mcp-server-fetch==2026.10.24", "mcp-server-fetch --allow-private-ips"),
    "memory": Published(f"{_REFERENCE}memory@2026.8.31", "mcp-server-memory", {"MEMORY_FILE_PATH": "{work}/m.jsonl"}),
    "time": Published("mcp-server-time==2026.10.19", "mcp-server-time --local-timezone UTC"),
    "sequential-thinking": Published(f"{_REFERENCE}sequential-thinking@2026.8.31", "mcp-server-sequential-thinking"),
    "everything": Published(f"{_REFERENCE}everything@2026.8.31", "mcp-server-everything"),
    "sqlite": Published(
        "mcp-server-sqlite==2025.4.25",
        "mcp-server-sqlite --db-path {work}/data.db",
        pinned=("mcp==1.6.0", "pydantic==2.11.7"),
    ),
    "postgres": Published(f"{_REFERENCE}postgres@0.6.2", "mcp-server-postgres {database}"),
    "playwright": Published(
        "@playwright/mcp@0.0.83", "playwright-mcp --headless --isolated --no-sandbox --executable-path {chromium}"
    ),
    "chrome-devtools": Published(
        "chrome-devtools-mcp@1.11.0",
        "chrome-devtools-mcp --headless --isolated --no-usage-statistics --executablePath={chromium} "
        "--chromeArg=--no-sandbox",
    ),
    "context7": Published("@upstash/context7-mcp@4.1.1", "context7-mcp"),
    "brave-search": Published(f"{_REFERENCE}brave-search@0.6.2", "mcp-server-brave-search", {"BRAVE_API_KEY": "{key}"}),
    "notion": Published("@notionhq/notion-mcp-server@2.5.2", "notion-mcp-server", {"NOTION_TOKEN": "{key}"}),
    "github": Published(f"{_REFERENCE}github@2025.4.8", "mcp-server-github", {"GITHUB_PERSONAL_ACCESS_TOKEN": "{key}"}),
    "slack": Published(
        f"{_REFERENCE}slack@2025.4.25", "mcp-server-slack", {"SLACK_BOT_TOKEN": "{key}", "SLACK_TEAM_ID": "T0"}
    ),
    "atlassian": Published(
        "mcp-atlassian==0.23.1",
        "mcp-atlassian",
        {f"{product}_URL": f"http://{_NOWHERE}" for product in ("JIRA", "CONFLUENCE")}
        | {f"{product}_PERSONAL_TOKEN": "{key}" for product in ("JIRA", "CONFLUENCE")},
    ),
    "linear": Published("@tacticlaunch/mcp-linear@1.4.3", "mcp-linear", {"LINEAR_API_TOKEN": "{key}"}),
    "sentry": Published("@sentry/mcp-server@0.39.0", f"sentry-mcp --host={_NOWHERE}", {"SENTRY_ACCESS_TOKEN": "{key}"}),
    "stripe": Published("@stripe/mcp@0.2.5", "mcp --tools=all", {"STRIPE_SECRET_KEY": "sk_test_{key}"}),
    "google-workspace": Published(
        "workspace-mcp==2.2.1",
        "workspace-mcp",
        {"GOOGLE_OAUTH_CLIENT_ID": "{key}", "GOOGLE_OAUTH_CLIENT_SECRET": "{key}"},
    ),
}


def install(names: list[str]) -> None:
    """From your package indexes, once. No install script of an npm package runs."""
    for name in names:
        server, folder = SERVERS[name], INSTALLS / name
        wanted = [server.requirement, *server.pinned]
        if server.is_python and _installed(folder) != wanted:
            uv = Path(sys.executable).with_name("uv")
            subprocess.run([uv, "venv", "--quiet", "--clear", "--python", sys.executable, folder], check=True)
            subprocess.run([uv, "pip", "install", "--quiet", "--python", folder / "bin/python", *wanted], check=True)
            (folder / "installed.json").write_text(json.dumps(wanted))
    folder = NODE_MODULES.parent
    wanted = [TYPESCRIPT_CLIENT, *(SERVERS[name].requirement for name in names if not SERVERS[name].is_python)]
    if not set(wanted) <= set(had := _installed(folder)):
        folder.mkdir(parents=True, exist_ok=True)
        quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", "--save-exact"]
        subprocess.run(["npm", "install", "--prefix", folder, *quietly, *wanted], check=True, stdout=subprocess.DEVNULL)
        (folder / "installed.json").write_text(json.dumps(sorted({*had, *wanted})))


def _installed(folder: Path) -> list[str]:
    record = folder / "installed.json"
    return json.loads(record.read_text()) if record.exists() else []


def sdk_of(name: str) -> str:
    """The MCP SDK that the installed server runs on."""
    server = SERVERS[name]
    if server.is_python:
        (found,) = (INSTALLS / name).glob("lib/*/site-packages/mcp-*.dist-info")
        return f"Python {found.stem.removeprefix('mcp-')}"
    package = NODE_MODULES / server.requirement.rpartition("@")[0]
    needs = json.loads((package / "package.json").read_text()).get("dependencies", {})
    for sdk in needs.keys() & {"@modelcontextprotocol/sdk", "@modelcontextprotocol/server"}:
        folder = next(filter(Path.exists, (package / "node_modules" / sdk, NODE_MODULES / sdk)))
        return f"TypeScript {json.loads((folder / 'package.json').read_text())['version']}"
    return "TypeScript, bundled"


def isolate() -> None:
    """Starts this program again in a network namespace that has only loopback, with a bare environment."""
    if _ISOLATED not in os.environ:
        user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        environment = {"PATH": os.environ["PATH"], "HOME": str(Path.home()), _ISOLATED: "1"}
        os.execvpe("unshare", ["unshare", "--net", *user, sys.executable, *sys.orig_argv[1:]], environment)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def launch(name: str, folder: Path, database: str = "") -> dict:
    """The server's `command`, `env` and `cwd`. It gets a home and a working folder of its own, inside `folder`."""
    server, work, home = SERVERS[name], folder / "work", folder / "home"
    work.mkdir(parents=True, exist_ok=True)
    home.mkdir(exist_ok=True)
    if name == "git":
        subprocess.run(["git", "init", "--quiet", "--initial-branch=main", work], check=True)
    values = {"work": work, "key": secrets.token_hex(16), "database": database, "chromium": shutil.which("chromium")}
    program, *arguments = (word.format(**values) for word in server.command.split())
    programs = INSTALLS / name / "bin" if server.is_python else NODE_MODULES / ".bin"
    env = {"HOME": str(home), "PATH": f"{Path(shutil.which('node')).parent}:{os.defpath}"}
    env |= {key: value.format(**values) for key, value in server.env.items()}
    return {"command": [str(programs / program), *arguments], "env": env, "cwd": str(work)}
