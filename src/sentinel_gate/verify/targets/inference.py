"""The manifest that a run uses: the project's own, the operator's, or from rubric 2 one that Sentinel infers."""

import json
import re
from dataclasses import replace
from typing import Any

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.manifest import MANIFEST_NAME, ManifestFile, parse_manifest, read_manifest
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.targets.survey import Survey
from sentinel_gate.verify.targets.target import Target

# Roomy, as nobody declared what it needs.
_LIMITS = {"cpu": 2, "memory_mb": 1024}
_NOTHING_TO_RUN = "it is instructions and scripts for an agent, with no server to start"
_SKILL_OR_PLUGIN = re.compile(r"(?:^|/)(?:skill\.md|hooks\.json|\.\w+-plugin/\w+\.json|gemini-extension\.json)$")
_RULES = re.compile(r"(?:^|/)(?:(?:agents?|claude|gemini)\.md|\.\w+rules|\.(?:claude|cursor|codex|github)/.+)$|\.mdc$")
_STARTS_SERVERS = re.compile(r"(?:^|/)(?:\.?mcp\.json|\.\w+-plugin/plugin\.json|gemini-extension\.json)$")


def manifest_for(target: Target, options: Options) -> ManifestFile:
    file = read_manifest(target.project, options.manifest)
    # A published package's manifest.json is often a browser's or a bundle's.
    is_foreign = target.package and file.path and "agent_id" not in (file.document or {})
    if (file.absent or is_foreign) and (options.rubric >= 2 or target.url):
        return _inferred(target, options)
    if not (file.manifest and file.manifest.runtime):
        return file
    runtime, launch = file.manifest.runtime, target.launch
    command, build = runtime.command, runtime.build
    if target.package and file.path:
        # Its own command is for its source folder. What runs here is the installed package.
        command, build = Survey(target.project, target.package).command or command, None
    runtime = runtime.model_copy(update={"command": [*(launch.program or command), *launch.arguments], "build": build})
    return replace(file, manifest=file.manifest.model_copy(update={"runtime": runtime}))


def nothing_to_run(file: ManifestFile) -> str | None:
    """Why the stages that run an agent do not apply. None if they do, even where they then cannot run."""
    return _NOTHING_TO_RUN if file.cannot_run == _NOTHING_TO_RUN else None


def _inferred(target: Target, options: Options) -> ManifestFile:
    survey, launch = Survey(target.project, target.package), target.launch
    try:
        if why := None if target.url else _why_it_cannot_run(target, survey):
            return ManifestFile(MANIFEST_NAME, None, absent=True, inferred=True, cannot_run=why)
        document = survey.draft("mcp" if target.url or launch.program else None)
    except SentinelError as error:
        return ManifestFile(MANIFEST_NAME, None, absent=True, inferred=True, cannot_run=str(error))
    runtime: dict[str, Any] = document["runtime"]
    runtime |= _LIMITS | {
        "command": [*(launch.program or runtime["command"]), *launch.arguments],
        # Generated input must not reach a real service unless the operator says so.
        "egress": sorted({*options.hosts, *options.stubs}),
        "secrets": sorted({*runtime["secrets"], *launch.secrets, *options.secrets} - launch.env.keys()),
        "env": dict(launch.env),
    }
    if target.package:
        # Running a package does not bind its user as linking to it would.
        document["commercial"] = False
    if target.url:
        name = re.sub(r"[^a-z0-9.]+", "-", target.name.lower().partition("://")[2]).strip("-.")[:100] or "remote"
        document |= {"agent_id": name, "display_name": name, "version": "0.0.0"}
    file = parse_manifest(json.dumps(document, indent=2))
    why = f"No manifest can be inferred: {file.problems[0].message}" if file.problems else None
    return replace(file, problems=(), absent=True, inferred=True, cannot_run=why)


def _why_it_cannot_run(target: Target, survey: Survey) -> str | None:
    if target.is_document:
        return _NOTHING_TO_RUN
    if target.launch.program or (survey.command and survey.protocol):
        return None
    paths = [path.lower() for path in target.project.files]
    is_skill = any(map(_SKILL_OR_PLUGIN.search, paths)) and not survey.is_application
    if is_skill or (any(map(_RULES.search, paths)) and not survey.has_code):
        if starter := _file_that_starts_servers(target):
            return f"{starter} starts MCP servers, which are not part of this run; give that file to `sentinel verify`."
        return _NOTHING_TO_RUN
    if not survey.command and len(survey.members) > 1:
        return f"It holds several projects ({survey.listed_members}); verify each one's folder."
    if not survey.command:
        return "No way to start it was found; describe one in a manifest, and give that with --manifest."
    return "It seems to be neither an MCP server nor an agent that serves `POST /invoke`; if it is, give --manifest."


def _file_that_starts_servers(target: Target) -> str | None:
    for path in target.project.files:
        if _STARTS_SERVERS.search(path.lower()):
            text = target.project.read_text(path)
            if re.search(r'"(?:command|url)"' if path.lower().endswith("mcp.json") else '"mcpServers"', text):
                return path
    return None
