"""Turns one program and its arguments into actions, by the roles that its entry gives them."""

import posixpath
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Protocol

from sentinel_gate.kernel.shell.actions import (
    NETWORK,
    SECRET_TEXT,
    UNKNOWN_TEXT,
    Act,
    Action,
    is_known,
    known_part,
    shown,
)
from sentinel_gate.kernel.shell.programs import UNKNOWN_PROGRAM, Does, Program
from sentinel_gate.kernel.shell.syntax import Budget
from sentinel_gate.kernel.shell.usage import Usage, usages
from sentinel_gate.kernel.shell.words import SUBSCRIPT, names_secret

# The shell's variables and functions, and the entries below, which no variable can be named.
State = Mapping[str, object]
FOLDER = "the folder"
SWITCHED = "the switch of branch"
# A setting that can send the traffic of later programs elsewhere.
DIVERTED = "the diversion"

_SYSTEM_FOLDER = re.compile(r"(?:/usr(?:/local)?|/opt/homebrew)?/s?bin")
_TOOL_FOLDER = re.compile(r"(?:.*/)?(?:node_modules/\.bin|\.?venv/bin|vendor/bin)")
_VERSIONED = re.compile(r"(python|pip|ruby|perl|php|node|gcc|clang)-?[0-9.]+")
_DEVICE = re.compile(r"/dev/(?:null|zero|u?random|stdin|stdout|stderr|fd/[0-9]+)|-|")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
# Variables that make a known program start another or load code, and those that change where it connects.
_STARTS_CODE = re.compile(
    r"(?:CD|F|MAN)?PATH|path|(?:LD_|DYLD_|BASH|RIPGREP_|LESS|SSH_)\w*|SHELL(?:OPTS)?|TAR_OPTIONS|TAPE|PS[0-4]|ZDOTDIR"
    r"|\w*(?:PAGER|EDITOR|BROWSER|ASKPASS|COMMAND)|VISUAL"
    r"|GIT_(?:EXEC_PATH|EXTERNAL_DIFF|TEMPLATE_DIR|INDEX_FILE|TRACE\w*|CONFIG\w*|DIR|COMMON_DIR|WORK_TREE)"
)
_LOADS_CODE = re.compile(r"(?:NODE_|PYTHON|PERL|RUBY|JAVA_TOOL_|npm_config_|NPM_CONFIG_|XDG_)\w+|HOME|GOFLAGS|ENV")
_DIVERTS = re.compile(
    r"(?i:\w*(?<!no_)proxy|npm_config_(?:\w*registry|\w*config))|\w+_(?:REGISTR|INDEX|FIND_LINKS)\w*|(?:CURL_|XDG_CONFIG_)?HOME"
    r"|GH_(?:HOST|REPO|CONFIG_DIR|\w*TOKEN)|GITHUB_TOKEN|GITLAB_\w+|WGETRC|PIP_CONFIG_FILE"
    r"|GIT_(?:SSH\w*|CONFIG\w*|DIR|WORK_TREE|COMMON_DIR|PROXY_COMMAND)"
)
_DOES_NOTHING = ("", "true", ":", "cat")
_SCP_ADDRESS = re.compile(r"(?:[^/@:]+@)?([^/:]+):(?!//)(.*)")
_GITHUB = re.compile(r"(?:(?:https://)?(?:www\.)?github\.com/)?([\w.-]+/[\w.-]+?)(?:\.git)?(?:[/#].*)?")
_PACKAGE = re.compile(r"(@?[\w.][\w./-]*?)(?:\[[\w,-]*\])?(?:(?:@|[=<>~!]=?|:(?=[0-9^~]))[\w.^~<>=*+, -]*)?")
_NEGOTIATION = re.compile(r"(?i)(?:accept|content-type): *[\w*.+-]{1,30}/[\w*.+-]{1,40}")
_PATH_ROLES = {"read": Act.READ, "search": Act.SEARCH, "write": Act.WRITE, "delete": Act.DELETE}
_EFFECTS = {
    "project": (Act.PROJECT_CODE, "runs the project's code"),
    "unknown": (Act.UNKNOWN_CODE, "can run any code"),
    "critical": (Act.CRITICAL, "does something that is hard to take back"),
    "forbidden": (Act.FORBIDDEN, "is closed to agents"),
    "lookup": (Act.LOOKUP, ""),
    "install": (Act.INSTALL, ""),
}


class Walk(Protocol):
    @property
    def programs(self) -> Mapping[str, Program]: ...
    @property
    def readers(self) -> Mapping[str, Callable[["Invocation", Usage], None]]: ...

    budget: Budget
    pipes: list[str]
    actions: dict[Action, None]

    def read(self, source: str, state: State, stdin: str = "") -> list[State]: ...


class Invocation:
    def __init__(self, walk: Walk, name: str, state: State, stdin: str = "") -> None:
        self.walk = walk
        self.name = name
        self.state = state
        self.stdin = stdin
        self.folder = str(state[FOLDER])
        self.command = ""
        # A reader sets these where it knows better.
        self.printed = UNKNOWN_TEXT
        self.states_after = [state]
        self.may_fail = True
        # It sends these, besides the values that have a role.
        self.content: list[str] = []

    def run(self, argv: Sequence[str]) -> None:
        self.command = shlex.join(argv)
        self.walk.budget.spend(len(argv) + len(self.command) // 200)
        with self.walk.budget.nested():
            for name, program in self._programs_named(argv[0]):
                for usage in usages(name, program, argv[1:]):
                    self.name, self.folder = usage.name, str(self.state[FOLDER])
                    for folder in usage.with_role("folder"):
                        self.folder = self.path(folder)
                    if program_reader := usage.program.reader or program.reader:
                        self.walk.readers[program_reader](self, usage)
                    self._apply(usage)
        if argv[0] not in self.walk.programs:
            # Only the shell's own commands change its state: /usr/bin/cd does not.
            self.states_after, self.may_fail = [self.state], True

    def start(self, argv: Sequence[str], stdin: str | None = None) -> "Invocation":
        """Runs another program, after any NAME=VALUE words."""
        state, at = {**self.state, FOLDER: self.folder}, 0
        argv = argv[1:] if self.name == "env" and argv[:1] == ["-"] else argv
        while at < len(argv) and (found := _ASSIGNMENT.fullmatch(argv[at])):
            state, at = dict(self.assigning(found[1], found[2], state)), at + 1
        inner = Invocation(self.walk, self.name, state, self.stdin if stdin is None else stdin)
        if argv[at:]:
            inner.run(argv[at:])
        elif self.name == "env":
            self.add(Act.CRITICAL, "prints the environment, which may hold tokens")
        return inner

    def read_script(self, source: str, extra: State | None = None) -> list[State]:
        return self.walk.read(source, {**self.state, FOLDER: self.folder, **(extra or {})}, self.stdin)

    def add(self, act: Act, subject: str = "", content: Sequence[str] = (), files: Sequence[str] = ()) -> None:
        self.walk.budget.spend(1 + subject.count("/") // 8 + len(files) + sum(map(len, [subject, *content])) // 100)
        if act in NETWORK and (setting := self.state.get(DIVERTED)):
            why = f"uses the network after {shown(str(setting))} has changed where it connects"
            self.walk.actions[Action(Act.CRITICAL, self.name, why, self.folder)] = None
        action = Action(act, self.name, subject, self.folder, tuple(content), tuple(files), self.command)
        self.walk.actions[action] = None

    def unknown(self, why: str) -> None:
        self.add(Act.UNKNOWN_CODE, why)

    def path(self, text: str) -> str:
        text = text.removeprefix("file://")
        if text.startswith("~") and text[:2] not in ("~", "~/"):
            # `~+` is this folder, and another user's home may be this user's.
            first, slash, rest = text.partition("/")
            text = {"~+": ".", "~-": UNKNOWN_TEXT}.get(first, "~") + slash + rest
        return text if text.startswith(("/", "~")) else posixpath.join(self.folder, text)

    def touch(self, act: Act, text: str) -> None:
        if text.startswith(("/dev/tcp/", "/dev/udp/")):
            self.add(Act.CRITICAL, "opens a network connection")
        elif not _DEVICE.fullmatch(text):
            self.add(act, self.path(text))

    def assigning(self, name: str, value: str, state: State | None = None) -> State:
        """The state once the variable is set."""
        changed = {**(self.state if state is None else state), name: value}
        self.walk.budget.spend(len(changed) // 20)
        if _DIVERTS.fullmatch(name) and value:
            changed[DIVERTED] = name
        if _LOADS_CODE.fullmatch(name):
            self.add(Act.PROJECT_CODE, f"sets {name}, which can make a program load the project's code")
        if _STARTS_CODE.fullmatch(name) and not (value in _DOES_NOTHING and name.endswith(("PAGER", "EDITOR"))):
            self.unknown(f"sets {name}, which can make a program start another")
        if SUBSCRIPT.search(value) or (name.endswith(("COMMAND", "PAGER", "EDITOR", "DIFF")) and is_known(value)):
            self.walk.read(value, self.state)
        return changed

    def _programs_named(self, written: str) -> list[tuple[str, Program]]:
        """A name that could be a known program's, but is not surely so, is read both as that and as unknown."""
        programs = self.walk.programs
        folder, _, base = written.rpartition("/")
        folder = folder or "/" * written.startswith("/")
        name = found[1] if (found := _VERSIONED.fullmatch(base)) else base
        self.name = shown(written) if len(written) <= 100 else "A program"
        if written in programs:
            return [(written, programs[written])]
        if name in programs and (not folder or _SYSTEM_FOLDER.fullmatch(folder)):
            return [(name, programs[name])]
        if name in programs and _TOOL_FOLDER.fullmatch(folder):
            self.add(Act.PROJECT_CODE, "runs the project's code")
            return [(name, programs[name])]
        # zsh reads =curl as the path of curl, and macOS finds CURL.
        likely = known_part(name).removeprefix("=").lower()[:100]
        names = [likely] if likely in programs else []
        if re.search(r"[*?\[]", likely) and re.search(r"\w", likely):
            self.walk.budget.spend(len(programs) // 10)
            names = [known for known in programs if fnmatchcase(known, likely)]
        why = "is known only when it runs" if not is_known(written) else "is a program run by its path" * bool(folder)
        unknown = Program((Does("unknown", why),), UNKNOWN_PROGRAM.operands) if why else UNKNOWN_PROGRAM
        return [(self.name, unknown), *((known, programs[known]) for known in names)]

    def _apply(self, usage: Usage) -> None:
        effects = {does.effect for does in usage.does}
        for does in usage.does:
            if does.effect in _EFFECTS:
                act, why = _EFFECTS[does.effect]
                self.add(act, does.why or why)
        for role, value in usage.values:
            self._apply_value(usage, role, value)
        if usage.with_role("url") or "post" in effects:
            self._send(usage, posts="post" in effects)
        if usage.nested:
            self._run_nested(usage)
        elif any(SECRET_TEXT in text for text in (*usage.arguments, self.stdin)) and _shows_arguments(usage):
            self.add(Act.CRITICAL, "prints, stores or sends a variable that holds a secret")

    def _apply_value(self, usage: Usage, role: str, value: str) -> None:
        match role:
            case "read" | "search" | "write" | "delete":
                self.touch(_PATH_ROLES[role], value)
            case "link" | "move":
                # Whatever can be done to a link is done to what it leads to.
                self.touch(Act.SEARCH, value)
                self.touch(Act.WRITE if role == "link" else Act.DELETE, value)
            case "destination":
                self.touch(Act.WRITE, value)
                for source in usage.with_role("search", "link", "move"):
                    self.touch(Act.WRITE, posixpath.join(value, posixpath.basename(source.rstrip("/"))))
            case "mention":
                self._mention(value)
            case "script":
                self.read_script(value)
            case "variable":
                if names_secret(value) or not is_known(value):
                    self.add(Act.CRITICAL, "prints a variable that may hold a secret")
            case "remote":
                self.reach_remote(value)
            case "repository" | "issue":
                if (role == "repository" and value.count("/") > 1) or "://" in value:
                    self._reach_forge(value)
            case "package":
                self._depend_on(value)
            case "manifest":
                self.add(Act.FETCH if "://" in value else Act.INSTALL, value if "://" in value else self.path(value))

    def _mention(self, value: str) -> None:
        """An argument of a program that may do anything with it."""
        if is_known(value) and len(value) < 300 and not re.search(r"\s|://", value):
            self.touch(Act.READ, value.lstrip("@"))

    def reach_remote(self, remote: str) -> bool:
        """Whether it is the name of a configured remote, and not an address or a path."""
        if re.fullmatch(r"\w[\w.-]*", remote):
            return True
        if "://" in remote or not is_known(remote):
            self.add(Act.FETCH, remote.removesuffix(".git"))
        elif address := _SCP_ADDRESS.fullmatch(remote):
            self.add(Act.FETCH, f"https://{address[1]}/{address[2].lstrip('/').removesuffix('.git')}")
        else:
            self.touch(Act.READ, remote)
        return False

    def _reach_forge(self, address: str) -> None:
        if not re.match(r"(?:https://)?(?:www\.|gist\.)?github\.com/", address):
            self.add(Act.FETCH, address)

    def _depend_on(self, spec: str) -> None:
        if "://" in spec:
            self.add(Act.FETCH, spec.removeprefix("git+"))
        elif spec.startswith((".", "/", "~")):
            self.add(Act.INSTALL)
        else:
            self.add(Act.PACKAGE, found[1] if (found := _PACKAGE.fullmatch(spec[:300])) else spec)

    def _send(self, usage: Usage, *, posts: bool) -> None:
        content, files = [*self.content, *usage.with_role("content")], usage.with_role("upload")
        for data in usage.with_role("data", "header"):
            if found := re.match(r"(?:[^=@]*=)?[@<]([^;]*)|\w+@(.*)", data):
                files.append(found[1] or found[2] or "-")
            elif not _NEGOTIATION.fullmatch(data):
                content.append(data)
        for file in files:
            self.touch(Act.READ, file)
        content += [self.stdin for file in files if _DEVICE.fullmatch(file)]
        files = [self.path(file) for file in files if not _DEVICE.fullmatch(file)]
        methods = {method.upper() for method in usage.with_role("method")}
        writes = usage.with_role("data", "upload") or files or methods - {"GET", "HEAD"}
        for url in usage.with_role("url"):
            if url.lower().startswith("file:"):
                self.touch(Act.WRITE if writes else Act.READ, url[5:].removeprefix("//").removeprefix("localhost"))
            else:
                fetches = not writes and all(map(is_known, [url, *content]))
                self.add(Act.FETCH if fetches else Act.SEND, url, content, files)
        if posts:
            named = usage.with_role("repository") + [item for item in usage.with_role("issue") if _names_place(item)]
            for repository in named or [""]:
                found = _GITHUB.fullmatch(repository[:300])
                self.add(Act.POST, found[1] if found else repository, content, files)

    def _run_nested(self, usage: Usage) -> None:
        first, *rest = usage.nested
        if usage.nested_role == "code":
            self.unknown("runs code that the gate cannot read")
            if re.fullmatch(r"https?://\S+", first) or (self.name == "go run" and "@" in first):
                self._depend_on(first)
            for word in usage.nested:
                self._mention(word)
            return
        if usage.nested_role == "tool" and not usage.with_role("package"):
            # A runner such as npx downloads the tool if the project lacks it.
            found = _PACKAGE.fullmatch(first[:300])
            if found and found[1] in self.walk.programs:
                first = found[1]
            elif not first.startswith((".", "/")):
                self._depend_on(first)
        inner = self.start([first, *rest])
        self.printed = inner.printed
        if self.name in ("command", "builtin", "time", "noglob"):
            self.states_after = inner.states_after


def _shows_arguments(usage: Usage) -> bool:
    """Code can read the environment by itself, so handing it a secret variable gives nothing away."""
    runs_code = {does.effect for does in usage.program.does} & {"project", "unknown"} and not usage.name.startswith(
        "git "
    )
    stays_in_shell = usage.program.reader in ("test", "declare", "set", "shell", "eval") or usage.name == ":"
    return bool(usage.with_role("url")) or not (runs_code or stays_in_shell)


def _names_place(issue: str) -> bool:
    """Whether an issue or pull request is given with its repository, and not by its number or branch."""
    return "://" in issue or re.search(r"/.*#", issue[:300]) is not None
