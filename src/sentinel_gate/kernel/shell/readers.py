"""Reads the programs that a table of options cannot describe: the shell's own, and those with a language of their own.

A reader runs before the roles of a usage are applied, and may add to them.
"""

import base64
import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

from sentinel_gate.kernel.shell import git
from sentinel_gate.kernel.shell.actions import UNKNOWN_TEXT, Act, is_known
from sentinel_gate.kernel.shell.invocation import FOLDER, SWITCHED, Invocation
from sentinel_gate.kernel.shell.patches import patched_paths
from sentinel_gate.kernel.shell.syntax import unescape
from sentinel_gate.kernel.shell.usage import Usage
from sentinel_gate.kernel.shell.words import ARGUMENTS, FIRST_PIPE, SUBSCRIPT

_NAME = re.compile(r"[A-Za-z_]\w*")
_DECLARATION = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SED_ADDRESS = r"(?:[0-9$~+]++|/(?:[^/\\\n]|\\.)*+/[IM]?)"
# One command that neither runs a program nor names a file. The last group is where `w FILE` or `e` would stand.
_SED_COMMAND = re.compile(
    rf"[\s;]*+(?:{_SED_ADDRESS}(?: *, *{_SED_ADDRESS})?)?[ !]*+"
    r"(?:[{}pPdDnNgGhHxlz=]|[qQ][0-9]*|[:btT] *\w*|[aic#](?:[^\\\n]|\\.)*+"
    r"|[sy](?P<mark>[^\\\n\[])(?:(?!(?P=mark))[^\\\n]|\\.)*+(?P=mark)(?:(?!(?P=mark))[^\\\n]|\\.)*+(?P=mark)[gpiImM0-9]*+"
    r"(?=[\s;}]|\Z))[\s;]*+",
    re.DOTALL,
)
_AWK_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_AWK_REACHES_OUT = re.compile(r"system|getline|ENVIRON|ARGV|@|/inet|(?<!\|)\|(?!\|)|\bprintf?\b[^;}\n]{0,500}>")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


def _change_folder(run: Invocation, usage: Usage) -> None:
    target = usage.operands[0] if usage.operands else "~" if usage.name == "cd" else "-"
    folder = str(run.state.get("OLDPWD", UNKNOWN_TEXT)) if target == "-" else run.path(target)
    run.states_after = [{**run.state, FOLDER: folder, "PWD": folder, "OLDPWD": run.folder, SWITCHED: False}]
    if usage.name != "cd" and (target == "-" or target.startswith("+")):
        run.states_after.append({**run.state, FOLDER: UNKNOWN_TEXT, "PWD": UNKNOWN_TEXT, SWITCHED: False})


def _exit(run: Invocation, _: Usage) -> None:
    run.states_after, run.may_fail = [], False


def _declare(run: Invocation, usage: Usage) -> None:
    state = run.state
    if not usage.operands and not usage.has("-f", "-F"):
        run.add(Act.CRITICAL, "prints the environment, which may hold tokens")
    for operand in usage.operands:
        if found := _DECLARATION.fullmatch(operand):
            state = run.assigning(found[1], found[2], state)
        elif usage.has("-p"):
            usage.values.append(("variable", operand))
        elif not _NAME.fullmatch(operand):
            run.unknown("sets a variable whose name is known only when it runs")
    run.states_after, run.may_fail = [state], _may_be_refused(run, usage)


def _forget(run: Invocation, usage: Usage) -> None:
    """For `read` and `unset`, after which the variables named hold something else."""
    state = dict(run.state)
    for name in usage.operands:
        if not _NAME.fullmatch(name):
            run.unknown("sets a variable whose name is known only when it runs")
            continue
        state = dict(run.assigning(name, "" if usage.name == "unset" else UNKNOWN_TEXT, state))
        state.pop(f"{name}()", None)
    run.states_after, run.may_fail = [state], _may_be_refused(run, usage)


def _may_be_refused(run: Invocation, usage: Usage) -> bool:
    """A variable that has a value may be read-only, and then it keeps that value."""
    return any(operand.partition("=")[0] in run.state for operand in usage.operands)


def _set(run: Invocation, usage: Usage) -> None:
    if usage.name == "set" and not usage.arguments:
        run.add(Act.CRITICAL, "prints the environment, which may hold tokens")
    if usage.name == "shift" or usage.operands:
        arguments = ("", *usage.operands) if usage.name == "set" else None
        run.states_after, run.may_fail = [{**run.state, ARGUMENTS: arguments}], False


def _test(run: Invocation, usage: Usage) -> None:
    if any(SUBSCRIPT.search(word) for word in usage.arguments):
        run.unknown("compares a value that holds a command")


def _evaluate(run: Invocation, usage: Usage) -> None:
    run.states_after = run.read_script(" ".join(usage.arguments)) or [run.state]


def _run_joined(run: Invocation, usage: Usage) -> None:
    """For a program such as `watch`, which hands its words to a shell."""
    run.read_script(" ".join(usage.nested))
    usage.nested = []


def _define_alias(run: Invocation, usage: Usage) -> None:
    for operand in usage.operands:
        run.read_script(operand.partition("=")[2])


def _run_shell(run: Invocation, usage: Usage) -> None:
    if usage.nested and usage.nested[0].startswith("+"):
        # Such as +x, which turns an option off.
        run.start([usage.name, *("-x" if word == usage.nested[0] else word for word in usage.arguments)])
    elif usage.nested and (pipe := re.fullmatch("/dev/fd/([0-9]{2,9})", usage.nested[0])) and not usage.has("-c"):
        run.read_script("".join(run.walk.pipes[int(pipe[1]) - FIRST_PIPE :][:1]) + "\n" + UNKNOWN_TEXT)
    elif usage.has("-n"):
        usage.values += (("read", word) for word in usage.nested)
    elif usage.has("-c") and usage.nested:
        run.read_script(usage.nested[0], {ARGUMENTS: tuple(usage.nested[1:])})
    elif usage.nested and not usage.has("-s") and usage.nested[0] not in ("-", "/dev/stdin"):
        return
    elif not usage.has("--version"):
        source, run.stdin = run.stdin or UNKNOWN_TEXT, UNKNOWN_TEXT
        run.read_script(source + UNKNOWN_TEXT * (usage.name in ("source", ".")), {ARGUMENTS: ("", *usage.nested)})
    usage.nested = []


def _echo(run: Invocation, usage: Usage) -> None:
    words = list(usage.arguments)
    while words and re.fullmatch("-[neE]+", words[0]):
        words.pop(0)
    text = " ".join(words)
    # Shells differ on whether a backslash is an escape.
    run.printed = unescape(text) + UNKNOWN_TEXT if "\\" in text else text + "\n"


def _printf(run: Invocation, usage: Usage) -> None:
    form, *values = usage.operands or [""]
    slots = form.count("%s")
    if form.count("%") == slots and len(values) == slots:
        run.printed = "".join(a + b for a, b in zip(unescape(form).split("%s"), [*values, ""], strict=False))
    for name in usage.given("-v"):
        run.states_after = [run.assigning(name, run.printed)]
    _test(run, usage)


def _concatenate(run: Invocation, usage: Usage) -> None:
    if usage.name == "tee" or not usage.arguments:
        run.printed = run.stdin


def _decode(run: Invocation, usage: Usage) -> None:
    if usage.has("-d", "-D", "--decode") and not usage.operands:
        with suppress(ValueError):
            decoded = base64.b64decode(run.stdin).decode()
            run.printed = re.sub("[\0-\5]", UNKNOWN_TEXT, decoded) + UNKNOWN_TEXT * (not is_known(run.stdin))


def _print_place(run: Invocation, usage: Usage) -> None:
    """For the programs whose output is a path that a later command uses."""
    first = usage.operands[0] if usage.operands else ""
    match usage.name:
        case "pwd":
            run.printed = run.folder
        case "which":
            run.printed = first
        case "dirname":
            run.printed = posixpath.dirname(first) or "."
        case "basename":
            run.printed = posixpath.basename(first) if len(usage.operands) == 1 else UNKNOWN_TEXT
        case "realpath":
            run.printed = run.path(first)
        case "mktemp":
            folder = [*usage.given("-p"), "." if first and not usage.has("-t") else "/tmp"][0]
            run.printed = run.path(posixpath.join(folder, first or "tmp.XXXXXX"))
            run.touch(Act.WRITE, run.printed)


def _run_command(run: Invocation, usage: Usage) -> None:
    if usage.has("-v", "-V"):
        run.printed, usage.nested = " ".join(usage.nested), []


def _xargs(run: Invocation, usage: Usage) -> None:
    command, usage.nested = usage.nested or ["echo"], []
    stdin = UNKNOWN_TEXT if usage.has("-a", "--arg-file") else run.stdin or UNKNOWN_TEXT
    if marks := usage.given("-I", "-J") or ["{}"] * usage.has("-i", "--replace"):
        for line in stdin.splitlines():
            run.start([word.replace(marks[0] or "{}", line) for word in command], "")
    else:
        run.start([*command, *stdin.split()], "")
    if re.search(r"""['"\\]""", stdin) or usage.has("-d", "-0", "-n", "-L"):
        run.start([*command, UNKNOWN_TEXT], "")


def _find(run: Invocation, usage: Usage) -> None:
    words = [word for word in usage.arguments if word not in ("-H", "-L", "-P", "-E")]
    count = next((at for at, word in enumerate(words) if word.startswith(("-", "(", "!"))), len(words))
    names = [name for flag, name in pairwise(words) if flag in ("-name", "-iname")]
    # It finds something below each folder, or a file with one of the names that it looks for.
    found = [posixpath.join(top, name) for top in words[:count] or ["."] for name in names or [UNKNOWN_TEXT]]
    run.walk.budget.spend(len(found))
    if not all(is_known(word[:1]) for word in words):
        run.unknown("has an argument that is known only when it runs")
    rest = iter(words[count:])
    for word in rest:
        if word == "-delete":
            usage.values += (("delete", path) for path in found)
        elif word.startswith(("-fprint", "-fls")):
            usage.values.append(("write", next(rest, "")))
        elif word in _FIND_RUNS:
            command = list(iter(lambda: ";" if (part := next(rest, ";")) == "+" else part, ";"))
            for path in found:
                run.start([part.replace("{}", path) for part in command], "")
    run.printed = "\n".join(found) + UNKNOWN_TEXT


def _sed(run: Invocation, usage: Usage) -> None:
    in_place = any(re.match(r"-[A-Za-z]*[iI]|--i", word) for word in usage.arguments)
    # The sed of macOS takes the suffix of the backup as a word of its own.
    operands = [word for word in usage.operands if word]
    scripts = usage.given("-e", "--expression") or [operands.pop(0) if operands else ""]
    usage.values += (("write" if in_place else "read", path) for path in operands)
    for script in scripts:
        at = 0
        while command := _SED_COMMAND.match(script, at):
            at = command.end()
        if at < len(script) or not is_known(script):
            run.unknown("has a script that may run a program or name a file")
            usage.values += (("write", path) for path in re.findall(r"[wW] +([~/.]\S*)", script[at:]))


def _awk(run: Invocation, usage: Usage) -> None:
    for script in usage.operands[:1]:
        if _AWK_REACHES_OUT.search(script) or not is_known(script):
            run.unknown("has a script that may run a program or name a file")
        for command in re.findall(rf"system *\( *({_AWK_STRING.pattern})", script):
            run.read_script(unescape(command[1:-1]))


def _query(run: Invocation, usage: Usage) -> None:
    if any(re.search(r"\$ENV\b|(?<![\w.\"$-])env\b(?!\w*\"|:)", script) for script in usage.operands[:1]):
        run.add(Act.CRITICAL, "prints the environment, which may hold tokens")


def _tar(run: Invocation, usage: Usage) -> None:
    first = usage.arguments[0] if usage.arguments else ""
    old_style = re.fullmatch("[A-Za-z]+", first) is not None
    operands, archives = usage.operands[old_style:], usage.given("-f", "--file")
    if old_style and "f" in first and operands:
        archives.append(operands.pop(0))
    if any(":" in archive for archive in archives):
        run.add(Act.CRITICAL, "connects to another machine")
    if old_style and re.search("[IFT]", first):
        run.unknown("starts another program, or reads a list of files")
    creates = usage.has("-c", "-r", "-u", "--create") or (old_style and re.search("[cru]", first))
    # The archive's own path is not relative to the folder that -C names.
    here = Invocation(run.walk, run.name, run.state)
    for archive in archives:
        here.touch(Act.WRITE if creates else Act.READ, archive)
    if creates:
        usage.values += (("search", path) for path in operands)
    elif not (usage.has("-t", "--list") or (old_style and "t" in first)):
        usage.values += (("write", path) for path in [*operands, UNKNOWN_TEXT])


def _copy_blocks(_: Invocation, usage: Usage) -> None:
    for name, _equals, path in (operand.partition("=") for operand in usage.operands):
        if name in ("if", "of"):
            usage.values.append(("read" if name == "if" else "write", path))


def _synchronise(run: Invocation, usage: Usage) -> None:
    if any(re.match(r"[^/]*:", operand) for operand in usage.operands):
        run.add(Act.CRITICAL, "connects to another machine")


def _download(run: Invocation, usage: Usage) -> None:
    """Where a download is saved under the name that its URL ends in."""
    if any(text.startswith("@") or "%output{" in text for text in usage.given("-w", "--write-out")):
        run.unknown("has a format that names a file")
    if usage.has("-O", "--remote-name") if usage.name == "curl" else not usage.has("-O", "--output-document"):
        for url in usage.with_role("url"):
            run.touch(Act.WRITE, re.split("[?#]", url)[0].rpartition("/")[2] or "index.html")


def _patch(run: Invocation, usage: Usage) -> None:
    """For `patch`, `git apply` and Codex's `apply_patch`."""
    text = "\n".join(usage.operands) or run.stdin if usage.name.startswith("apply") else run.stdin
    if usage.has("--check", "--stat", "--dry-run"):
        return
    paths = patched_paths(text)
    usage.values += (("write", path) for path in paths)
    if not paths or not is_known(text) or usage.with_role("read"):
        run.touch(Act.WRITE, UNKNOWN_TEXT)


def _interpret(run: Invocation, usage: Usage) -> None:
    """`python -m pytest` is read as pytest, where the module is a known program."""
    if usage.has("-m") and usage.nested:
        usage.nested[0] = usage.nested[0] if usage.nested[0] in run.walk.programs else usage.nested[0].split(".")[0]
        run.add(Act.PROJECT_CODE, "runs the project's code")
    for text in [*usage.arguments, run.stdin]:
        if re.search(r"sentinel_gate\.(?:cli|protect)|/state/sentinel\b", text):
            run.add(Act.CRITICAL, "runs code that names Sentinel's own commands or files")


def _run_task(run: Invocation, usage: Usage) -> None:
    """In place of a task, pnpm, Yarn and Bun take an installed program, and Bun takes a script."""
    first = usage.operands[0] if usage.operands else ""
    rest = usage.arguments[usage.arguments.index(first) + 1 :] if first else []
    if usage.name == "yarn workspace":
        run.start(["yarn", *rest])
    elif usage.name in ("pnpm", "yarn", "yarn run", "bun run") and (
        first in run.walk.programs or re.search(r"/|\.[cm]?[jt]sx?$|\.sh$", first)
    ):
        run.start([first, *rest])


def _stop(run: Invocation, usage: Usage) -> None:
    """For programs that end or uninstall others."""
    if any(re.search(r"(?i)\bsentinel(?:(?:-agent)?[-_]gate|$| )", word) for word in usage.arguments):
        run.add(Act.FORBIDDEN, "would stop the gate that guards this agent")


READERS: dict[str, Callable[[Invocation, Usage], None]] = {
    "alias": _define_alias,
    "awk": _awk,
    "base64": _decode,
    "cat": _concatenate,
    "cd": _change_folder,
    "command": _run_command,
    "dd": _copy_blocks,
    "declare": _declare,
    "download": _download,
    "echo": _echo,
    "eval": _evaluate,
    "exit": _exit,
    "find": _find,
    "forget": _forget,
    "gh-api": git.read_api_request,
    "git": git.read_git,
    "interpreter": _interpret,
    "jq": _query,
    "patch": _patch,
    "place": _print_place,
    "printf": _printf,
    "rsync": _synchronise,
    "sed": _sed,
    "set": _set,
    "shell": _run_shell,
    "stop": _stop,
    "tar": _tar,
    "task": _run_task,
    "test": _test,
    "watch": _run_joined,
    "xargs": _xargs,
}
