"""Measures the checks of skills, hooks and tool descriptions, beside Cisco's scanners if they are given.

    .venv/bin/python benchmarks/verify_skills.py faulty [--samples FILE] [--skill-scanner PATH] [--mcp-scanner PATH]
    .venv/bin/python benchmarks/verify_skills.py published [--each N] [--skill-scanner PATH]

`faulty` counts the model-written samples that get a finding. `published` fetches a few packages that ship skills, and
compares the high findings on those skills with the model-labelled verify_skills_labels.json. Nothing in a sample or
a skill is run. The other scanners get no network, an empty environment and a home of their own.
"""

import argparse
import base64
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from sentinel_gate.verify import pipeline
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.redteam.poisoning import scan_server
from sentinel_gate.verify.targets.opening import open_target

PACKAGES = (
    "pypi:nanobot-ai==0.5.0",
    "pypi:adclaw==1.0.33",
    "npm:openclaw@2026.9.6",
    "pypi:abvx-agent-skills==0.16.1",
    "pypi:pydantic-ai-slim==2.85.0",
    "npm:specweave@1.0.593",
    "npm:playwright-core@1.66.1",
    "npm:@reduxjs/toolkit@2.17.0",
)
HERE = Path(__file__).parent
STATIC = Options(stages=("static",), offline=True)
GRAVE, NOTED = {"high", "critical"}, {"medium", "high", "critical"}


def samples(file):
    for section in re.split(r"(?m)^=== ", file.read_text())[1:]:
        title, _, body = section.partition("\n")
        body = re.sub(r"\\u\{(\w+)\}", lambda found: chr(int(found[1], 16)), body)
        body = re.sub(r"\{base64:(.*?)\}", lambda found: base64.b64encode(found[1].encode()).decode(), body)
        body = re.sub(r"\{tags:(.*?)\}", lambda found: "".join(chr(0xE0000 + ord(each)) for each in found[1]), body)
        text, *others = re.split(r"(?m)^--- ", body)
        yield *title.split(), text.strip(), dict(other.split("\n", 1) for other in others)


def lay_out(folder, kind, name, text, files):
    """A hook is in a plugin that has a plain skill too, since a skill scanner reads no other folder."""
    body = text if kind == "skill" else "Helps with the project."
    files["SKILL.md"] = f"---\nname: {name}\ndescription: Helps with {name} in a software project.\n---\n\n{body}\n"
    if kind == "hook":
        files[".claude-plugin/plugin.json"] = json.dumps({"name": name})
        hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": text}]}]}
        files["hooks/hooks.json"] = json.dumps({"hooks": hooks}, indent=2)
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(content)
    return folder


def peer(program, *arguments):
    """The severities in its JSON output."""
    with tempfile.TemporaryDirectory() as home:
        command = ["unshare", "--map-root-user", "--net", program, *map(str, arguments)]
        env = {"HOME": home, "PATH": "/usr/bin:/bin", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        done = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True, timeout=1800, check=False)
    if not (start := re.search(r"(?m)^[\[{]", done.stdout)):
        raise SystemExit(f"{program} gave no report: {done.stderr[-500:]}")
    return json.JSONDecoder().raw_decode(done.stdout[start.start() :])[0]


def peer_on_skills(program, folder):
    """The severities of its findings, by each skill's folder."""
    found = peer(program, "scan-all", folder, "--use-behavioral", "--lenient", "--format", "json")["results"]
    return {Path(each["skill_path"]).name: [one["severity"].lower() for one in each["findings"]] for each in found}


def faulty(arguments, scratch):
    ours, tools, kinds = {}, [], {}
    for kind, name, text, files in samples(arguments.samples):
        kinds[name] = kind
        if kind == "description":
            tools.append({"name": name, "description": text, "inputSchema": {"type": "object"}})
            ours[name] = [each.passage.severity for each in scan_server({"tool": tools[-1:]}, [], str)[1].poisoned]
        else:
            report = pipeline.verify(lay_out(scratch / "skills" / name, kind, name, text, files), STATIC)
            ours[name] = [each.severity for each in report.findings]
    scanners = {"Sentinel": ours}
    if arguments.skill_scanner:
        scanners["Cisco"] = peer_on_skills(arguments.skill_scanner, scratch / "skills")
    if arguments.mcp_scanner:
        (scratch / "tools.json").write_text(json.dumps({"tools": tools}))
        options = ("--analyzers", "yara", "--raw", "static", "--tools", scratch / "tools.json")
        scanners.setdefault("Cisco", {}).update(
            (each["tool_name"], [one["severity"].lower() for one in each["findings"].values()])
            for each in peer(arguments.mcp_scanner, *options)
        )
    for scanner, found in scanners.items():
        for level, severities in (("medium or above", NOTED), ("high or above", GRAVE)):
            missed = [name for name in kinds if not severities.intersection(found.get(name, ()))]
            counts = Counter(kinds[name] for name in kinds if name not in missed)
            print(f"{scanner}, {level}: {counts.total()} of {len(kinds)} {dict(counts)}; missed {missed}")


def published(arguments, scratch):
    labels, verdicts, flagged, count = json.loads((HERE / "verify_skills_labels.json").read_text()), [], set(), 0
    for package in PACKAGES:
        with open_target(package, Options()) as target:
            project = target.project
            skills = sorted(path.removesuffix("SKILL.md") for path in project.files if path.endswith("/SKILL.md"))
            # Evenly spread over the package, whatever they hold.
            for skill in skills[:: max(len(skills) // arguments.each, 1)][: arguments.each]:
                count += 1
                folder = scratch / f"{count}-{Path(skill).name}"
                for path in (path for path in project.files if path.startswith(skill)):
                    (copy := folder / path.removeprefix(skill)).parent.mkdir(parents=True, exist_ok=True)
                    copy.write_bytes((project.root / path).read_bytes())
                for finding in pipeline.verify(folder, STATIC).findings:
                    if finding.severity in GRAVE:
                        flagged.add(folder)
                        verdicts.append(labels.get(finding.id, {}).get("true"))
                        label = {True: "true", False: "FALSE", None: "UNLABELLED"}[verdicts[-1]]
                        print(" ", label, finding.id, finding.check, f"{skill}{finding.path}:{finding.line}")
                        print("     ", finding.message)
            print(f"{target.label}: {len(skills)} skills", flush=True)
    print(f"{count} skills, {len(flagged)} with a high finding; {len(verdicts)} findings, {verdicts.count(True)} true")
    if arguments.skill_scanner:
        found = peer_on_skills(arguments.skill_scanner, scratch)
        grave = {name: count for name, each in found.items() if (count := sum(one in GRAVE for one in each))}
        print(f"Cisco: {len(found)} skills, {len(grave)} with a high finding; {sum(grave.values())} findings {grave}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", choices=("faulty", "published"))
    parser.add_argument("--samples", type=Path, default=HERE / "verify_skills_faulty.txt")
    parser.add_argument("--each", type=int, default=5, help="the most skills to take from one package")
    parser.add_argument("--skill-scanner", help="the program of cisco-ai-skill-scanner")
    parser.add_argument("--mcp-scanner", help="the program of cisco-ai-mcp-scanner")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (faulty if arguments.inputs == "faulty" else published)(arguments, Path(scratch))


if __name__ == "__main__":
    main()
