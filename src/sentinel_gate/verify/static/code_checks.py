"""The checks of what the code does: `unsafe-code`, `unsanitised-input` and `unsafe-config`."""

from collections.abc import Callable
from dataclasses import replace

from sentinel_gate.verify.checks import Check, Collector, Verdict
from sentinel_gate.verify.findings import Flag, Severity
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.static import worker
from sentinel_gate.verify.static.code import Code, Use
from sentinel_gate.verify.static.gaps import summarised

_OPTION = "a program's argument, which is an option if it starts with a dash,"
_END_THE_OPTIONS = (
    "Refuse a value that starts with `-`, or put it after `--` (for git's revisions, `--end-of-options`)."
)
# For each kind: what it is, its CWE, and how to mend it.
_KINDS = {
    "shell": (
        "a shell command",
        78,
        "Run the program with a list of arguments and no shell (`subprocess.run([...])`, `execFile`), or quote each "
        "value with `shlex.quote` or shell-quote.",
    ),
    "code": (
        "code that is run",
        95,
        "Parse the value as data (`json.loads`, `ast.literal_eval`, `JSON.parse`), or choose from a fixed table of "
        "functions.",
    ),
    "deserialise": (
        "a format that can run code when loaded",
        502,
        "Use a format that holds only data: JSON, or `yaml.safe_load`.",
    ),
    "program": ("the name of a program to run", 78, "Choose the program from a fixed list."),
    "option": (_OPTION, 88, _END_THE_OPTIONS),
    "unknown option": (_OPTION, 88, _END_THE_OPTIONS),
    "sql": (
        "the text of an SQL statement",
        89,
        "Pass values as parameters. Check a table or column name against a fixed list, or quote it as an identifier.",
    ),
    "path": (
        "a file path",
        22,
        "Resolve the path, then check that it lies inside the allowed folder (`Path.resolve` and `is_relative_to`; "
        "`path.resolve` and `startsWith(folder + path.sep)`).",
    ),
    "prefix": (
        "a file path",
        22,
        "End the folder with a separator before comparing (`file === folder || file.startsWith(folder + path.sep)`), "
        "or compare whole parts of the path (`Path.is_relative_to`, `os.path.commonpath`, `path.relative`).",
    ),
    "url": (
        "the host of a URL that is fetched",
        918,
        "Parse the URL and check its host against a list of allowed hosts, or refuse private and link-local addresses.",
    ),
    "prompt": ("a system prompt", 1427, "Keep the system prompt fixed, and put the input in a user message."),
    "tls": ("TLS certificates are not checked", 295, "Leave checking on; give a private authority as a CA bundle."),
    "debug": ("Debug mode is on", 489, "Turn it off, or read it from a setting that is off by default."),
    "cors": ("Any origin may send requests with credentials", 942, "List the allowed origins by name."),
}


def gaps_in(code: Code) -> str | None:
    gaps = list(code.gaps)
    if len(code.other_languages) > code.files:
        gaps.insert(0, f"most of the code is not Python, JavaScript or TypeScript, such as {code.other_languages[0]}")
    return summarised(gaps)


def no_handler_in(code: Code) -> str | None:
    if code.handlers or not (found := code.framework):
        return None
    return f"{found.path} imports {found.name}, but no handler was found, so no input could be followed"


def _collect(run: Run) -> Code:
    code = run.shared(worker.result)
    if run.options.rubric >= 2:
        return code
    return replace(code, uses=tuple(use for use in code.uses if not use.kind.endswith("option")))


def _flag(use: Use, message: str) -> Flag:
    _, cwe, remediation = _KINDS[use.kind]
    return Flag(
        message=message + (" It is in a test that the agent does not import." if use.in_test else ""),
        severity=Severity.LOW if use.in_test else Severity.MEDIUM if use.kind == "unknown option" else None,
        remediation=remediation,
        key=f"{use.kind}:{use.function}:{use.code_hash}",
        subject=use.flow_hash,
        path=use.path,
        line=use.line,
        trace=use.trace,
        details={"weakness": f"CWE-{cwe}"},
    )


def _judge(category: str, message: Callable[[Use], str]) -> Callable[[Code], Verdict]:
    def judge(code: Code) -> Verdict:
        flags = [_flag(use, message(use)) for use in code.uses if use.category == category]
        notes, gaps = [], gaps_in(code)
        if category == "input":
            notes.append(f"handlers followed: {code.handlers}")
            gaps = "; ".join(filter(None, (gaps, no_handler_in(code)))) or None
        if code.unread_tests:
            notes.append(f"tests that the agent does not import, not analysed in full: {code.unread_tests}")
        if code.other_languages:
            notes.append(f"files in other languages, not analysed: {len(code.other_languages)}")
        nothing = None if code.files else "the project has no Python, JavaScript or TypeScript"
        return Verdict(flags, not_run=gaps, not_applicable=nothing, note="; ".join(notes) or None)

    return judge


def _input_message(use: Use) -> str:
    source = use.source or "input"
    if use.kind == "prefix":
        return (
            f"{source[0].upper()}{source[1:]} reaches a file path, checked only by `{use.name}` on a folder with no "
            "separator at its end: `/srv/data-private` passes for `/srv/data`."
        )
    sink = "" if " " in use.name else f" in `{use.name}`"
    return f"{source[0].upper()}{source[1:]} reaches {_KINDS[use.kind][0]}{sink}, unchecked."


_IN_TESTS = "A finding in a test file that the agent does not import is low."

CODE = Collector(
    id="code",
    evidence=Code,
    collect=_collect,
    checks=(
        Check(
            id="unsafe-code",
            title="No evaluation of values that are not constant",
            severities=(Severity.HIGH, Severity.LOW),
            fails_on="`eval`, `exec`, a shell or unsafe deserialisation, on a value that is not constant.",
            description=f"""
                Calls are known by what they resolve to, through imports, aliases, re-exports and `promisify`, so
                `RegExp.exec` and `model.eval()` are not findings. `sh -c` in a list of arguments is a shell.
                A value is constant if it is built from literals, numbers and quoted parts, in this function or in
                every caller that the project has. {_IN_TESTS}
            """,
            remediation="Use a list of arguments in place of a shell, and a data format in place of code.",
            judge=_judge(
                "unsafe", lambda use: f"`{use.name}` takes {_KINDS[use.kind][0]} from a value that is not constant."
            ),
        ),
        Check(
            id="unsanitised-input",
            title="Input is checked before it is trusted",
            severities=(Severity.HIGH, Severity.MEDIUM, Severity.LOW),
            fails_on="Tool or request input reaching a command, SQL, a file path, a URL's host or a system prompt.",
            description=f"""
                Input is followed from each handler through variables, templates, objects, classes and helpers, across
                files, and the finding shows the path. [Verifying an agent](../guides/verify.md#how-input-is-followed)
                lists the frameworks, and the checks that make input safe. A tool that is meant to run any command or
                query is a finding too: accept it in a baseline if that is what you want. A path that is kept in its
                folder only by a prefix with no separator at its end is one finding, at that test. From rubric 2, input
                that can become an option of a program is a finding too: high for programs such as git, curl or tar,
                whose options can run a command or write a file, and medium for one that Sentinel does not know.
                If a tool framework is imported and no handler is found, the check has not run. {_IN_TESTS}
            """,
            remediation="Keep input apart from commands and queries, and check paths and hosts against an allowlist.",
            judge=_judge("input", _input_message),
        ),
        Check(
            id="unsafe-config",
            title="Protections are left on",
            severities=(Severity.MEDIUM, Severity.LOW),
            fails_on="TLS checks off, debug mode on, or any origin allowed with credentials.",
            description=f"""
                Looks for such settings as `verify=False`, `rejectUnauthorized: false`, `app.run(debug=True)`, and CORS
                with both a wildcard origin and credentials. A value that is read from the environment passes.
                {_IN_TESTS}
            """,
            remediation="Leave TLS checks on and debug mode off, and list the origins that may send credentials.",
            judge=_judge("setting", lambda use: f"{_KINDS[use.kind][0]} (`{use.name}`)."),
        ),
    ),
)
