"""Reads the parts of `git` and `gh` whose meaning lies in their operands: refspecs, settings and API paths."""

import re

from sentinel_gate.kernel.shell.actions import UNKNOWN_TEXT, Act, is_known
from sentinel_gate.kernel.shell.invocation import DIVERTED, FOLDER, SWITCHED, Invocation
from sentinel_gate.kernel.shell.programs import Does
from sentinel_gate.kernel.shell.usage import Usage

# Settings that name no program and no address.
_HARMLESS_SETTING = re.compile(
    r"(?i)user\.(?:name|email)|(?:commit|tag)\.gpgsign|(?:color|advice|status|log|gc|rerere|column)\.[\w.]+"
    r"|core\.(?:autocrlf|eol|filemode|ignorecase|quotepath|longpaths|abbrev)|init\.defaultbranch|pull\.(?:rebase|ff)"
    r"|rebase\.auto\w+|push\.autosetupremote|fetch\.prune|diff\.(?:renames|noprefix|algorithm)|merge\.conflictstyle"
)
_SWITCHED_OFF = re.compile(r"(?i)core\.(?:pager|editor|hookspath|fsmonitor)=(?:|cat|true|false|:|/dev/null)")
_CHANGES_FILES = frozenset(
    ("commit", "merge", "rebase", "pull", "reset", "clean", "checkout", "switch", "cherry-pick", "revert", "am")
)
_TAG = re.compile(r"refs/tags/.*|(?:.*[@/-])?v[0-9]+(?:\.[0-9]+)+.*|(?:.*@)?v?[0-9]+(?:\.[0-9]+)+.*|v[0-9]+")
_API_PATH = re.compile(r"/?repos/([^/]+/[^/]+)/(.*)")
# The writes that only add to a discussion, or describe one.
_DISCUSSION = re.compile(
    r"(?:issues|pulls)(?:/comments)?(?:/[0-9\0]+(?:/(?:comments|labels|assignees|reactions|requested_reviewers|reviews"
    r"|sub_issues|replies)(?:/[0-9\0]+/replies)?)?)?/?"
)
_DISCUSSION_MUTATIONS = {"resolveReviewThread", "unresolveReviewThread"}


def read_git(run: Invocation, usage: Usage) -> None:
    subcommand = usage.name.split()[1:]
    run.add(Act.GIT, run.folder if _CHANGES_FILES.intersection(subcommand) else "")
    for setting in usage.with_role("setting"):
        name, _, value = setting.partition("=")
        if setting.lower() == "core.hookspath=/dev/null":
            usage.does = [does for does in usage.does if does.effect != "project"]
        if not (_HARMLESS_SETTING.fullmatch(name) or _SWITCHED_OFF.fullmatch(setting)):
            run.unknown("is given a setting that can start a program")
            run.read_script(value.removeprefix("!"))
            run.state = {**run.state, DIVERTED: "a setting given with -c"}
    # `git show HEAD:.env` reads that file as it was committed.
    usage.values += [("read", value.partition(":")[2]) for value in usage.with_role("read") if ":" in value]
    match subcommand:
        case ["push"]:
            _push(run, usage)
        case ["config"]:
            _configure(run, usage)
        case ["checkout" | "switch"]:
            _switch(run, usage)
        case ["clone"]:
            _clone(run, usage)
        case ["branch"] if usage.has("-m", "-M", "--move") and usage.operands:
            run.add(Act.MAY_SWITCH, usage.operands[-1])
        case ["symbolic-ref" | "rebase"] if len(usage.operands) > 1:
            run.add(Act.MAY_SWITCH, usage.operands[-1].removeprefix("refs/heads/"))
        case ["rev-parse"] if usage.has("--show-toplevel"):
            run.printed = run.folder
        case ["rev-parse" | "branch"] if list(usage.arguments) in (["--show-current"], ["--abbrev-ref", "HEAD"]):
            run.printed = "HEAD"
        case ["apply"]:
            run.walk.readers["patch"](run, usage)


def _push(run: Invocation, usage: Usage) -> None:
    remote, *refspecs = usage.operands or ["origin"]
    if not re.fullmatch(r"\w[\w.-]*", remote):
        run.add(Act.CRITICAL, "pushes to a repository that is not a configured remote")
    elif remote not in ("origin", "upstream"):
        run.add(Act.PROJECT_CODE, "may push to a folder of that name, whose hooks would run")
    for refspec in refspecs or ["HEAD"]:
        branch = refspec.rpartition(":")[2].removeprefix("refs/").removeprefix("heads/")
        if not is_known(refspec) or not branch or re.search(r"[*?\[]", refspec):
            run.add(Act.CRITICAL, "pushes branches that are known only when it runs")
        elif refspec.startswith(("+", ":")):
            run.add(Act.CRITICAL, "overwrites or deletes a branch of the remote")
        elif branch == "tag" or branch.startswith("tags/") or _TAG.fullmatch(branch[:200]):
            run.add(Act.CRITICAL, "pushes a tag, which can publish a release")
        elif branch.upper() in ("HEAD", "@"):
            run.add(Act.PUSH, "HEAD" if run.state.get(SWITCHED) is True and run.folder == run.state[FOLDER] else "")
        else:
            run.add(Act.PUSH, branch)


def _configure(run: Invocation, usage: Usage) -> None:
    operands = usage.operands
    verb = operands[0] if operands and "." not in operands[0] else ""
    reads = verb in ("get", "list") or usage.has("--get", "--get-all", "--get-regexp", "--list", "-l")
    if not usage.has("--unset", "--unset-all", "--remove-section", "--rename-section", "-e", "--edit") and (
        reads or (not verb and len(operands) == 1)
    ):
        return
    name = operands[verb in ("set", "unset")] if len(operands) > (verb in ("set", "unset")) else ""
    if usage.has("--global", "--system", "--file", "-f"):
        run.add(Act.CRITICAL, "changes git's settings beyond this repository")
    elif not _HARMLESS_SETTING.fullmatch(name):
        run.add(Act.CRITICAL, "changes a setting that can name a remote or a program")


def _switch(run: Invocation, usage: Usage) -> None:
    created = usage.given("-b", "-B", "-c", "-C", "--create", "--orphan")
    if created or (len(usage.operands) == 1 and "--" not in usage.arguments):
        # With checkout, a lone operand may be a file, which leaves the branch as it was.
        branch = (created or usage.operands)[-1]
        branch = UNKNOWN_TEXT if branch == "-" or "@" in branch or usage.has("-t", "--track") else branch
        surely = (created or usage.name == "git switch") and run.folder == run.state[FOLDER]
        run.add(Act.SWITCH if surely else Act.MAY_SWITCH, branch)
        if surely:
            run.states_after = [{**run.state, SWITCHED: True}]
    else:
        usage.values += (("write", path) for path in usage.operands if usage.name == "git checkout")


def _clone(run: Invocation, usage: Usage) -> None:
    if usage.operands:
        source, *folders = usage.operands
        folder = folders[-1] if folders else re.split("[/:]", source.rstrip("/"))[-1].removesuffix(".git")
        run.touch(Act.WRITE, folder)
        run.add(Act.CLONE, run.path(folder))


def read_api_request(run: Invocation, usage: Usage) -> None:
    """For `gh api`, and for `gh repo clone`."""
    if usage.name != "gh api":
        _clone(run, usage)
        return
    path = re.sub(r"^https://api\.github\.com/", "", usage.operands[0]) if usage.operands else ""
    fields = usage.with_role("content", "data", "upload")
    method = (usage.with_role("method") or ["POST" if fields else "GET"])[-1].upper()
    if "://" in path or not is_known(path[:1]) or len(usage.operands) > 1:
        usage.values += (("url", operand) for operand in usage.operands)
    elif path == "graphql":
        _query(run, usage)
    elif method in ("GET", "HEAD"):
        usage.does.append(Does("lookup"))
        usage.values += (("read", field.partition("=@")[2]) for field in fields)
    elif method == "DELETE" or not (found := _API_PATH.fullmatch(path)) or not _DISCUSSION.fullmatch(found[2]):
        run.add(Act.CRITICAL, "changes more on GitHub than an issue or a pull request's discussion")
    elif found[2].endswith("reviews") and (usage.has("--input") or any("APPROVE" in text.upper() for text in fields)):
        run.add(Act.CRITICAL, "may approve a pull request")
    else:
        usage.does.append(Does("post"))
        if found[1] not in ("{owner}/{repo}", ":owner/:repo"):
            usage.values.append(("repository", found[1]))


def _query(run: Invocation, usage: Usage) -> None:
    fields = usage.with_role("content", "data")
    queries = [field for field in fields if field.startswith("query=")]
    if usage.has("--input") or not queries or any(text[6:7] == "@" or not is_known(text) for text in queries):
        run.add(Act.CRITICAL, "sends a query that the gate cannot read")
    elif any("mutation" in text for text in queries):
        called = {name for text in queries for name in re.findall(r"\b(\w{1,80})\s*\(\s*input", text)}
        if not called or called - _DISCUSSION_MUTATIONS:
            run.add(Act.CRITICAL, "changes something on GitHub")
    usage.does.append(Does("lookup"))
    usage.values += (("read", field.partition("=@")[2]) for field in fields)
