"""Names the files, programs and hosts that a call uses, whether or not the use is safe."""

import posixpath
import re

from sentinel_gate.discovery.secrecy import holds_a_secret
from sentinel_gate.verify.static.flow import hazards
from sentinel_gate.verify.static.flow.facts import is_input
from sentinel_gate.verify.static.flow.machine import Invocation, Machine
from sentinel_gate.verify.static.flow.values import HOLE, Form, Value

ANY_HOST = "any host given as input"

_WRITES = re.compile(
    r"write|append|remove|unlink|^rm|mkdir|makedirs|touch|chmod|chown|truncate|rename|replace|link|copy|^cp|move|"
    r"output|ensure|empty|rimraf|save|^to_|unpack|screenshot|^pdf$|connect|init",
    re.IGNORECASE,
)
_PLAIN_PATH = re.compile(r"[\w./~@* -]{1,100}")
_PROGRAM = re.compile(r"\s*(?:\w+=\S*\s+){0,9}(?:\S{0,200}/)?([\w.+-]{1,40})(?:\s|$)")
_MOST_TEXTS = 8


def note(m: Machine, call: Invocation, kind: str, value: Value, whole: Value) -> None:
    """`value` reaches a call of that `kind`, as `sinks.HAZARDS` names them. `whole` is `value`, flattened."""
    inputs = [each for each in whole.taints if is_input(each.origin) and each.form is not Form.PART]
    texts = value.texts[:_MOST_TEXTS]
    if kind == "url" and any(m.open_to(each, hazards.HOST) for each in inputs):
        m.seen.powers.setdefault(("host", ANY_HOST), call.site)
    elif kind == "path":
        verb = "writes" if _writes(call) else "reads"
        for path in ["paths given as input"] if inputs else map(_path, texts or [HOLE]):
            m.seen.powers.setdefault(("file", f"{verb} {path}"), call.site)
    elif kind in ("program", "shell"):
        named = [found[1] for text in texts if (found := _PROGRAM.match(text))]
        if any(m.open_to(each, hazards.PROGRAM if kind == "program" else hazards.SHELL) for each in inputs):
            named.append("any program given as input")
        for program in named or ["a program chosen at run time"]:
            m.seen.powers.setdefault(("program", program), call.site)


def _writes(call: Invocation) -> bool:
    if call.method in ("open", "openSync", "open_file", "ZipFile"):
        mode = call.arg(0 if call.receiver and "pathlib" in call.name else 1, "mode")
        return any(re.fullmatch(r"[rbt]*[wax+][bt+]*(?::\w*)?", text) for text in mode.texts)
    return bool(_WRITES.search(call.method))


def _path(text: str) -> str:
    """With `*` for each part that is not known."""
    shown = re.sub(f"{HOLE}+", "*", text)
    is_telling = _PLAIN_PATH.fullmatch(shown) and re.search(r"\w", shown) and not holds_a_secret(shown)
    return posixpath.normpath(shown) if is_telling else "a path chosen at run time"
