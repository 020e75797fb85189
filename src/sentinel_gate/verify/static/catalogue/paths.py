"""File paths and URLs: joining, resolving and taking apart."""

from collections.abc import Sequence

from sentinel_gate.verify.static.catalogue import names
from sentinel_gate.verify.static.flow import hazards
from sentinel_gate.verify.static.flow.facts import Facts
from sentinel_gate.verify.static.flow.machine import Invocation, Machine, library_names
from sentinel_gate.verify.static.flow.text import concatenate
from sentinel_gate.verify.static.flow.values import (
    FIXED,
    HOLE,
    Form,
    Library,
    Value,
    constant,
    cut,
    derived,
    flat,
    harmless,
    merged,
)

_SLASH = constant("/")
_INSIDE = hazards.PATH | hazards.FAR | hazards.PROGRAM | hazards.OPTION
_PATH_FORMS = (Form.NORMALISED, Form.RESOLVED, Form.RELATIVE)
_RESOLVERS = {"os.path.abspath", "os.path.realpath", "fs.realpath", "fs.realpathSync", "fs.realpathSync.native"}
_KEEP_FORM = {"os.path.dirname", "os.path.expanduser", "os.path.expandvars", "os.path.normcase", "os.fspath"}
_KEEP_FORM |= {"path.dirname", "url.fileURLToPath", "url.pathToFileURL", "urllib.request.url2pathname", "untildify"}
_TEMPORARY = {"os.tmpdir", "fs.mkdtemp", "fs.mkdtempSync", "tempfile.mkdtemp", "tempfile.gettempdir", "tempfile.mktemp"}
_TEMPORARY |= {"tempfile.TemporaryDirectory", "tempfile.NamedTemporaryFile", "tempfile.mkstemp"}
_URL_PARSERS = {"urllib.parse.urlparse", "urllib.parse.urlsplit", "url.parse", "httpx.URL", "yarl.URL", "URL.parse"}
_URL_PARSERS |= {"urllib3.util.parse_url", "pydantic.AnyUrl", "pydantic.HttpUrl"}


def model(m: Machine, call: Invocation) -> Value | None:
    first = call.arg(0, "path", "url")
    match call.name:
        case "path.join":
            return _in_form(joined(m, call.args, restarts=False), Form.NORMALISED if first.taints else Form.RESOLVED)
        case "path.resolve":
            return _resolved(joined(m, call.args, restarts=True))
        case "os.path.join":
            return joined(m, call.args, restarts=True)
        case "pathlib.Path":
            return as_path(_unclosed(joined(m, call.args, restarts=True)))
        case "pathlib.Path.cwd" | "pathlib.Path.home":
            return as_path(FIXED)
        case "path.normalize" | "os.path.normpath":
            resolved = all(taint.form is Form.RESOLVED for taint in first.taints)
            path = first if call.name == "path.normalize" else _unclosed(first)
            return _in_form(path, Form.RESOLVED if resolved else Form.NORMALISED)
        case "path.relative":
            return derived(call.arg(1), Form.RELATIVE)
        case "os.path.relpath":
            return derived(first, Form.RELATIVE)
        case "os.path.commonpath" | "os.path.commonprefix":
            whole = flat(first)
            return whole._replace(taints=tuple(taint for taint in whole.taints if taint.form in _PATH_FORMS))
        case "path.basename" | "os.path.basename" | "path.extname":
            return cut(first, call.method, safe=hazards.PATH)
        case "os.path.splitext":
            return m.listing(derived(first), cut(first, "extension", safe=hazards.PATH))
        case "os.path.split":
            return m.listing(derived(first), cut(first, "basename", safe=hazards.PATH))
        case "path.parse":
            name = cut(first, "basename", safe=hazards.PATH)
            return Value(refs=(m.thing({"dir": derived(first), "base": name, "name": name, "ext": name}),))
        case "URL" | "urllib.parse.urljoin" | "url.resolve":
            # Whichever is relative to the other, an absolute URL in its place takes over.
            return _in_form(_either_url(call), Form.URL)
    if call.name in _RESOLVERS:
        return _resolved(first)
    if call.name in _URL_PARSERS:
        return _in_form(first, Form.URL)
    if call.name in _TEMPORARY:
        return call.given._replace(texts=(names.TEMPORARY,))
    return first._replace(refs=()) if call.name in _KEEP_FORM else None


def method(m: Machine, call: Invocation, receiver: Value) -> Value | None:
    """A method of a `pathlib.Path`, or of an input that has its methods called."""
    if call.site.unit.is_python and (receiver.taints or names.PATH in library_names(receiver)):
        return _path_method(m, call, receiver._replace(refs=()))
    return None


def joined(m: Machine, parts: Sequence[Value], restarts: bool) -> Value:
    """Parts with slashes between. Where the join `restarts`, an absolute part throws away those before it."""
    whole = concatenate([each for part in parts for each in (_SLASH, part)][1:], m.facts)
    if not restarts:
        return whole
    taints = [taint for part in parts for taint in flat(part).taints]
    if len(parts) > 1:
        later = {taint.origin for taint in taints} - {taint.origin for taint in flat(parts[0]).taints}
        taints = [each._replace(safe=each.safe | hazards.OPTION) if each.origin in later else each for each in taints]
    kept = len(parts) == 1
    return whole._replace(
        taints=merged([each if kept and each.form in _PATH_FORMS else each._replace(form=Form.TEXT) for each in taints])
    )


def as_path(value: Value) -> Value:
    return value._replace(refs=(Library(names.PATH),), if_true={}, if_false={})


def _in_form(value: Value, form: Form) -> Value:
    texts = value.texts
    if form is Form.RESOLVED:
        texts = tuple(text if text.startswith(("/", HOLE)) else f"{HOLE}/{text}" for text in texts)
    return derived(value._replace(refs=()), form, hazards.OPTION * (form is Form.RESOLVED))._replace(texts=texts)


def _resolved(path: Value) -> Value:
    return _in_form(_unclosed(path), Form.RESOLVED)


def _unclosed(path: Value) -> Value:
    """Without a closing separator, which most functions that tidy a path drop."""
    return path._replace(texts=tuple(text.rstrip("/") or text for text in path.texts))


def _either_url(call: Invocation) -> Value:
    relative, base = (call.arg(0), call.arg(1)) if call.name == "URL" else (call.arg(1), call.arg(0))
    absolute = any("://" in text.partition(HOLE)[0] for text in relative.texts)
    return flat(relative, base)._replace(texts=relative.texts if absolute else base.texts)


def _path_method(m: Machine, call: Invocation, path: Value) -> Value | None:
    match call.method:
        case "resolve":
            return as_path(_resolved(path))
        case "joinpath" | "with_name" | "with_stem":
            return as_path(joined(m, [path, *call.args], restarts=True))
        case "absolute" | "expanduser" | "with_suffix" | "as_posix" | "as_uri":
            return as_path(path)
        case "is_relative_to":
            return harmless(path)._replace(if_true=contained(path, call.arg(0)))
        case "relative_to":
            m.learn(contained(path, call.arg(0)))
            return as_path(path)
        case "glob" | "rglob" | "iterdir":
            return m.listing(as_path(path._replace(loose=hazards.ALL)))
    return None


def contained(path: Value, folder: Value) -> Facts:
    """What holds if `path` starts with `folder`. Until it is normalised, `..` can still lead out."""
    chosen = {taint.origin for taint in flat(folder).taints}
    return {
        taint.origin: _INSIDE if taint.form in _PATH_FORMS else hazards.ABSOLUTE
        for taint in path.taints
        if taint.origin not in chosen
    }
