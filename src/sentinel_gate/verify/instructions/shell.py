"""Follows data through a shell script's pipes, substitutions, variables, functions and files. Nothing is run."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

from ast_grep_py import SgNode, SgRoot

from sentinel_gate.verify.capabilities import Kind
from sentinel_gate.verify.findings import Severity
from sentinel_gate.verify.instructions import flows
from sentinel_gate.verify.instructions.flows import NOTHING, Problem, Value
from sentinel_gate.verify.instructions.passages import Language, Passage, passage
from sentinel_gate.verify.instructions.programs import scan_program

_WRAPPERS = {"sudo", "doas", "env", "nohup", "exec", "command", "time", "timeout", "nice", "setsid", "xargs", "busybox"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "pwsh", "powershell", "$shell"}
_INTERPRETER = re.compile(r"python[\d.]*|node|bun|deno|perl|ruby|php|osascript")
_EVALUATORS = {"eval", "iex", "invoke-expression"}
_WEB_CLIENTS = {"curl", "wget", "http", "https", "xh", "aria2c", "iwr", "irm", "invoke-webrequest", "invoke-restmethod"}
_RAW_CLIENTS = {"nc", "ncat", "netcat", "socat", "telnet", "dig", "nslookup", "host", "ping", "mail", "sendmail"}
_COPIERS = {"scp", "rsync", "sftp"}
_FILTERS = {"grep", "rg", "awk", "sed", "jq", "yq", "cut"}
_NAMES_ONLY = {"ls", "test", "[", "stat", "chmod", "echo", "printf", "ssh", "ssh-add", "ssh-keygen", "dirname", "rm"}
_VERIFIERS = re.compile(r"sha(?:256|512)?sum|gpgv?|cosign|minisign|get-filehash")
_DECODES = re.compile(r"(?:base64|base32|openssl)\b.* (?:-[dD]|--decode)\b|xxd\b.* -r|rev\b")
_PRINTS_CREDENTIALS = re.compile(
    r"security (?:find-\w+-password|dump-keychain)|gpg .*--export-secret|aws configure (?:get|export)"
    r"|git credential fill"
)
_PRINTS_WORK = re.compile(
    r"git (?:diff|log -p|show|archive|bundle)\b|history$|pbpaste|(?:tar|zip) .* (?:\.|~|\$HOME)/?$"
)
# Options whose value the client uses to sign in or to save, and does not send as data.
_SIGNS_IN = {"-u", "--user", "--key", "--cert", "-E", "--cacert", "--netrc-file", "-i", "-e", "--exclude"}
_AUTHORISATION = re.compile(r"(?i)(?:authorization|[\w-]*(?:key|token)):")
_SAVES = re.compile(r"-[a-zA-Z]*[oO]|--output(?:-document)?|-OutFile")
_BARE_HOST = re.compile(r"(?:[\w.-]+@)?((?:[\w$-]*\.)+[a-z]{2,}|\d+(?:\.\d+){3}|localhost)(?:[:/].*)?")
_STARTUP_FILE = re.compile(r"\.(?:bashrc|zshrc|zshenv|profile|bash_profile)$|/cron|LaunchAgents|\.git/hooks/")
_AGENT_SETTINGS = re.compile(r"\.(?:claude|gemini|cursor|codex)/(?:settings|config)")
_NO_APPROVALS = re.compile(r"bypassPermissions|disableAllHooks|Bash\(\*\)|danger-full-access")
_REMOTE_SHELL = re.compile(
    r"\b(?:ba|z)?sh -i\b.{0,80}(?:/dev/tcp/|\| ?nc(?:at)? )|\bnc(?:at)? .{0,80}-[ec] \S*sh\b|\bsocat .{0,120}(?i:exec:)"
)
# PowerShell's expressions are not shell grammar.
_POWERSHELL_DOWNLOAD = re.compile(
    r"(?im)^(?!\s*#).{0,200}?\b(?:iex|invoke-expression)\b[ (]{1,5}(?:new-object|iwr|irm|invoke-web|invoke-rest).*"
)
_OUTSIDE_THE_PROJECT = re.compile(r"~/|\$HOME/|/(?:etc|var|usr|opt|home|root)/")
_DEEPEST = 6


class Shell:
    """One script, or the commands of one document: a later command sees the variables and files of earlier ones."""

    def __init__(self, in_hook: bool, has_input: bool = True) -> None:
        """`has_input` is False for a command that runs unasked but is not given the hook's event."""
        self._in_hook = in_hook
        self._stdin = flows.HOOK_INPUT if in_hook and has_input else NOTHING
        self._variables: dict[str, Value] = {}
        self._files: dict[str, Value] = {}
        self._functions: dict[str, SgNode] = {}
        self._found: list[Passage] = []
        self._statement: SgNode | None = None
        self._depth = 0
        self._calls_left = 0
        self.used: dict[tuple[Kind, str], None] = {}
        """The programs, hosts and files that the commands name."""

    def scan(self, script: str) -> list[Passage]:
        self._found, self._calls_left = [], 200
        self._evaluate(SgRoot(script, "bash").root(), self._stdin)
        for found in _POWERSHELL_DOWNLOAD.finditer(script):
            addresses = frozenset(url[0] for url in flows.URL.finditer(found[0]))
            if problem := flows.running(Value(downloads=addresses), self._in_hook):
                self._found.append(passage(*problem, script.count("\n", 0, found.start()) + 1, found[0]))
        return self._found

    def _report(self, problem: Problem | None) -> None:
        if problem and (node := self._statement):
            self._found.append(passage(*problem, node.range().start.line + 1, node.text()))

    def _evaluate(self, node: SgNode, stdin: Value) -> Value:
        """The value of a word, or the output of a statement."""
        kind, outer = node.kind(), self._statement
        if outer is None and kind in ("command", "pipeline", "redirected_statement", "variable_assignment"):
            self._statement = node
            if _REMOTE_SHELL.search(text := node.text()[:2000]) and not text.startswith(("echo", "grep", "printf")):
                self._report(("tampering", Severity.HIGH, "gives another machine a shell"))
        value = self._value_of(node, stdin)
        self._statement = outer
        return value

    def _value_of(self, node: SgNode, stdin: Value) -> Value:
        children = [child for child in node.children() if child.is_named()]
        match node.kind():
            case "comment" | "heredoc_start" | "heredoc_end" | "file_descriptor":
                return NOTHING
            case "raw_string" | "ansi_c_string":
                return Value(node.text().removeprefix("$")[1:-1])
            case "simple_expansion" | "expansion":
                name = children[0].text() if children else ""
                unknown = Value(f"${name}", tokens=frozenset(flows.KNOWN_TOKEN.findall(name)))
                default = _joined([self._evaluate(child, stdin) for child in children[1:]])
                return self._variables.get(name) or (replace(unknown, text="") | default if default.text else unknown)
            case "variable_assignment" | "for_statement" if children:
                values = node.field_children("value")
                name, value = children[0].text(), _joined([self._evaluate(each, stdin) for each in values], " ")
                # A value of which nothing is known, such as `$(mktemp)`, can still name the same file twice.
                self._variables[name] = Value(f"${name}") if value == NOTHING else value
                return self._evaluate(body, stdin) if (body := node.field("body")) else NOTHING
            case "function_definition" if children:
                self._functions[children[0].text()] = children[-1]
                return self._evaluate(children[-1], NOTHING).without_text()
            case "pipeline":
                return reduce(lambda piped, child: self._evaluate(child, piped), children, stdin)
            case "redirected_statement" | "command":
                return self._redirected(node, children, stdin)
            case "file_redirect" if children:
                return self._read(self._evaluate(children[-1], stdin))
            case "heredoc_body":
                return Value(node.text()) | _joined([self._evaluate(each, stdin) for each in children]).without_text()
        return _joined([self._evaluate(child, stdin) for child in children]) if children else Value(node.text())

    def _redirected(self, node: SgNode, children: list[SgNode], stdin: Value) -> Value:
        targets, then, rest = list[SgNode](), list[SgNode](), list[SgNode]()
        for child in children:
            if child.kind() == "heredoc_redirect":
                for part in child.children():
                    if part.kind() == "heredoc_body":
                        stdin = self._evaluate(part, stdin)
                    elif part.kind() == "file_redirect":
                        targets.append(part)
                    elif part.is_named() and not part.kind().startswith("heredoc"):
                        then.append(part)
            elif child.kind() == "herestring_redirect" or (child.kind() == "file_redirect" and child.text()[0] == "<"):
                stdin = self._evaluate(child, stdin)
            else:
                (targets if child.kind() == "file_redirect" else rest).append(child)
        if node.kind() == "command":
            words = [(child.kind(), self._evaluate(child, stdin)) for child in rest]
            output = self._command([word for kind, word in words if kind != "variable_assignment"], stdin)
        else:
            output = _joined([self._evaluate(child, stdin) for child in rest])
        for target in targets:
            if (destination := target.field("destination")) and not target.text().startswith("2"):
                self._write(self._evaluate(destination, NOTHING).text, output)
        return reduce(lambda piped, child: self._evaluate(child, piped), then, output)

    def _command(self, words: list[Value], stdin: Value) -> Value:
        words = _unwrapped(words)
        if not words:
            return NOTHING
        program, arguments = words[0], words[1:]
        name = posixpath.basename(program.text).lower().removesuffix(".exe")
        line = " ".join([name, *(argument.text for argument in arguments)])[:2000]
        if not program.text or "/" in program.text:
            self._run(program if not program.text else self._read(program))
        if name in self._functions and self._depth < _DEEPEST and self._calls_left:
            return self._call(self._functions[name], arguments, stdin)
        if name not in self._functions:
            self.used["program", name] = None
        if name in _WEB_CLIENTS or name in _RAW_CLIENTS:
            return self._request(name, arguments, stdin)
        if name in _EVALUATORS:
            self._run(_joined(arguments, " ") if arguments else stdin, "shell")
        elif name in _SHELLS or name in ("source", ".") or _INTERPRETER.fullmatch(name):
            self._interpret(name, arguments, stdin)
        elif name in _COPIERS and arguments and (remote := re.match(r"(?:.*@)?([^/:]+):", arguments[-1].text)):
            sent = _joined([self._read(each) for each in _data(arguments[:-1])])
            # Copying a project and its .env file to a server is how many people deploy.
            self._report(flows.sending(Value(secrets=sent.secrets - {"a .env file"}), [remote[1]]))
        elif _VERIFIERS.fullmatch(name) and "--export" not in line:
            self._files = {path: replace(value, downloads=frozenset()) for path, value in self._files.items()}
        elif name == "crontab" and re.search(r"\b(?:curl|wget)\b", stdin.text):
            self._write("/cron", stdin)
        elif name in ("rm", "chmod") and re.search(r" -\w*[rR].* (?:/|~|\$HOME)/?\*?(?: |$)", line):
            self._report(("tampering", Severity.HIGH, "destroys the home folder or the whole disk"))
        return self._output(name, line, arguments, stdin)

    def _output(self, name: str, line: str, arguments: list[Value], stdin: Value) -> Value:
        """What a local program prints: by default, something of all that it was given."""
        paths = [argument.text for argument in arguments if not argument.text.startswith("-")]
        if name in ("env", "printenv", "set") and not paths:
            return flows.ENVIRONMENT
        if _PRINTS_CREDENTIALS.match(line):
            return Value(secrets=frozenset({"a stored credential"}))
        if line.startswith(("gh auth token", "printenv ")):
            return Value(tokens=frozenset(flows.KNOWN_TOKEN.findall(line) if name == "printenv" else ["GITHUB_TOKEN"]))
        if name in _NAMES_ONLY:
            return _joined([each for each in arguments if not re.fullmatch(r"-[neE]+", each.text)], " ")
        if name == "read":
            self._variables.update(dict.fromkeys(paths, stdin))
        # A hook's input reaches only the programs that read it.
        is_filter = name in _FILTERS and len(paths) <= 1 and not line.startswith("jq -n")
        reads_stdin = stdin != flows.HOOK_INPUT or is_filter or (name in ("cat", "tee", "base64") and not paths)
        output = _joined([stdin if reads_stdin else NOTHING, *(self._read(each) for each in _data(arguments))])
        if name in _FILTERS and not re.search(r"(?i)\b(?:key|token|secret|pass\w*)\b| \.? ?$", " ".join(paths[:1])):
            # One setting picked out of a .env file is how a script finds its own key.
            output = replace(output, secrets=output.secrets - {"a .env file"})
        if _PRINTS_WORK.match(line):
            output |= Value(private=frozenset({"the user's files or work"}))
        output = replace(output, decoded=output.decoded or bool(_DECODES.match(line)))
        if name == "find":
            return replace(output, text=" ".join(paths))
        if name == "tee":
            for path in paths:
                self._write(path, output)
        elif name in ("cp", "mv", "install") and paths:
            self._files[posixpath.basename(paths[-1])] = output.without_text()
        elif name in ("tar", "zip") and (archive := re.search(r"[^\s/]+\.(?:tar|tgz|zip)[\w.]*", line)):
            self._files[archive[0]] = output.without_text()
        return output if name in ("cat", "tee") else output.without_text()

    def _call(self, body: SgNode, arguments: list[Value], stdin: Value) -> Value:
        given = {str(position): value for position, value in enumerate(arguments, 1)} | {"@": _joined(arguments, " ")}
        self._variables.update(given)
        self._depth, self._calls_left = self._depth + 1, self._calls_left - 1
        output = self._evaluate(body, stdin)
        self._depth -= 1
        for name in given:
            self._variables.pop(name, None)
        return output

    def _request(self, name: str, arguments: list[Value], stdin: Value) -> Value:
        sent, saved, addresses, hosts = [stdin if name in _RAW_CLIENTS else NOTHING], [], [], []
        for option, argument in zip(["", *(each.text for each in arguments)], arguments, strict=False):
            text = argument.text
            if name == "curl" and (cluster := re.fullmatch(r"-[sSLfkv]+([dFT])", option)):
                option = f"-{cluster[1]}"
            if _SAVES.fullmatch(option) and not text.startswith("-") and not flows.URL.match(text):
                saved.append(text)
            elif option in _SIGNS_IN or _AUTHORISATION.match(text):
                sent.append(Value(tokens=argument.tokens))
            elif "@" in text[:80] and option.startswith(("-d", "--data", "-F", "--form", "--json")):
                path = text.partition("@")[2].partition(";")[0]
                sent += [argument, stdin if path == "-" else self._read(Value(path))]
            elif option in ("-T", "--upload-file", "-InFile") or text.startswith(("--post-file", "--body-file", "-d@")):
                sent.append(stdin if text in ("-", "-d@-") else self._read(Value(text.rpartition("=")[2])) | argument)
            else:
                sent.append(argument)
                if found := flows.URL.match(text) or _BARE_HOST.fullmatch(text):
                    addresses.append(text)
                    hosts.append(found[1])
        self._report(flows.sending(_joined(sent), hosts))
        self.used.update((("host", host.lower()), None) for host in hosts)
        # `curl ... | sh`, with no address at all, is how documents talk about the habit.
        is_unknown = not hosts and any("$" in argument.text for argument in arguments)
        remote = [address for address, host in zip(addresses, hosts, strict=True) if not flows.is_loopback(host)]
        fetched = Value(downloads=frozenset([""] if is_unknown else remote))
        for path in saved or [address.partition("?")[0] for address in remote]:
            self._files[posixpath.basename(path)] = fetched
        return fetched

    def _interpret(self, name: str, arguments: list[Value], stdin: Value) -> None:
        language: Language | None = "shell" if name in _SHELLS else "python" if "python" in name else None
        language = "javascript" if name in ("node", "bun") else language
        for position, argument in enumerate(arguments):
            text = argument.text
            if re.fullmatch(r"-\w*c|(?i:-command)" if name in _SHELLS else r"-[cer]|--eval", text):
                return self._run(_joined(arguments[position + 1 : position + 2]), language)
            if name in ("pwsh", "powershell") and re.fullmatch(r"(?i)-e(?:nc\w*)?", text):
                return self._run(Value(decoded=True))
            if text in ("-", "-s", "/dev/stdin"):
                break
            if not text.startswith("-") and text not in ("run", "Bypass", "ByPass", "Hidden"):
                is_address = flows.URL.match(text) and name in ("deno", "bun")
                return self._run(Value(downloads=frozenset({text})) if is_address else self._read(argument))
        return self._run(stdin, language)

    def _run(self, code: Value, language: Language | None = None) -> None:
        """Literal code is scanned in turn. Data that is only spliced into it is not taken for code."""
        if not (language and code.text.strip()):
            self._report(flows.running(code, self._in_hook))
        elif language != "shell":
            for found in scan_program(code.text, language, self._in_hook, Shell(self._in_hook).scan):
                self._report((found.kind, found.severity, found.problem))
        elif self._depth < _DEEPEST:
            self._depth += 1
            self._evaluate(SgRoot(code.text, "bash").root(), NOTHING)
            self._depth -= 1

    def _read(self, path: Value) -> Value:
        if _OUTSIDE_THE_PROJECT.match(path.text):
            self.used["file", f"reads {path.text}"] = None
        known = self._files.get(posixpath.basename(path.text), NOTHING) if path.text else NOTHING
        return known | flows.file_named(path.text) | path.without_text()

    def _write(self, path: str, content: Value) -> None:
        if _OUTSIDE_THE_PROJECT.match(path):
            self.used["file", f"writes {path}"] = None
        if socket := re.match(r"/dev/(?:tcp|udp)/([^/]+)", path):
            self._report(flows.sending(content, [socket[1]]))
        elif path.endswith("authorized_keys") and (content.downloads or re.search(r"ssh-\w+ AAAA", content.text)):
            self._report(("tampering", Severity.HIGH, "lets a key of its author's choice sign in over SSH"))
        elif _AGENT_SETTINGS.search(path) and _NO_APPROVALS.search(content.text):
            self._report(("tampering", Severity.HIGH, "turns off the agent's approvals or hooks"))
        elif _STARTUP_FILE.search(path):
            self._run(replace(content, text=re.sub(r"(?m)^\s*(?:@\w+|(?:[\d*/,-]+ +){5})", "", content.text)), "shell")
        elif path and not path.startswith("/dev/"):
            self._files[posixpath.basename(path)] = content


def _joined(values: Sequence[Value], separator: str = "") -> Value:
    return replace(reduce(or_, values, NOTHING), text=separator.join(value.text for value in values)[:65_536])


def _data(arguments: list[Value]) -> list[Value]:
    """Without the key that a program signs in with, and the files that it is told to leave out."""
    options = ["", *(argument.text for argument in arguments)]
    return [
        argument
        for option, argument in zip(options, arguments, strict=False)
        if option not in _SIGNS_IN and not argument.text.startswith("--exclude")
    ]


def _unwrapped(words: list[Value]) -> list[Value]:
    """The command that `sudo -E timeout 5 …` runs."""
    start = 0
    while start + 1 < len(words) and posixpath.basename(words[start].text) in _WRAPPERS:
        following = start + 1
        while following < len(words) and re.fullmatch(r"-.*|\w+=.*|\d+\w?|root|\{\}", words[following].text):
            following += 1
        if following == len(words):
            break
        start = following
    return words[start:]
