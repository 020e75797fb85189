"""What a hook, a shell script or a skill's commands use. The code analysis does this for Python and JavaScript."""

import re

from sentinel_gate.discovery.secrecy import holds_a_secret
from sentinel_gate.verify.capabilities import Kind
from sentinel_gate.verify.instructions.passages import Text
from sentinel_gate.verify.instructions.shell import Shell
from sentinel_gate.verify.targets.survey import holds_a_credential

_SHELL_FENCE = re.compile(r"\s*(?:```|~~~)+\s*(bash|sh|shell|zsh|console)?")
_VARIABLE = re.compile(r"\$\{?([A-Z][A-Z0-9_]{2,80})\b")
_PLAIN: dict[Kind, re.Pattern[str]] = {
    "program": re.compile(r"[a-z][\w.+-]{0,39}"),
    "host": re.compile(r"[a-z0-9.-]{1,253}"),
    "file": re.compile(r"\w+ [\w./~$*-]{1,100}"),
}
# They are part of the shell, or only handle text.
_UNREMARKABLE = re.compile(
    r"awk|basename|break|cat|cd|command|continue|cut|date|dirname|echo|exit|export|false|grep|head|let|local|ls|printf|"
    r"pwd|read|return|set|shift|sleep|sort|tail|test|tr|trap|true|type|uniq|unset|wait|wc|which"
)


def uses_of(text: Text) -> list[tuple[Kind, str]]:
    if text.language not in ("shell", "prose") or text.role == "description":
        return []
    script = text.content if text.language == "shell" else _commands_in(text.content)
    shell = Shell(in_hook=False)
    shell.scan(script.encode(errors="replace").decode())
    used = [
        (kind, name)
        for kind, name in shell.used
        if _PLAIN[kind].fullmatch(name)
        and not _UNREMARKABLE.fullmatch(name)
        and (kind == "host" or not holds_a_secret(name))
    ]
    return used + [("secret", name) for name in sorted(set(_VARIABLE.findall(script))) if holds_a_credential(name)]


def _commands_in(document: str) -> str:
    """The lines of a document's shell blocks, without their prompts."""
    lines, is_shell = [], False
    for line in document.split("\n"):
        if fence := _SHELL_FENCE.match(line):
            is_shell = bool(fence[1])
        elif is_shell:
            lines.append(line.lstrip().removeprefix("$ "))
    return "\n".join(lines)
