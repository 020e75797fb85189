"""Text functions: those that pass input on, and those that make it safe."""

import re

from sentinel_gate.verify.static.catalogue import guards, names
from sentinel_gate.verify.static.flow import fields, hazards
from sentinel_gate.verify.static.flow.budget import spend
from sentinel_gate.verify.static.flow.machine import Invocation, Machine, elements
from sentinel_gate.verify.static.flow.text import BRACES, DOLLARS, PERCENT, concatenate, fill
from sentinel_gate.verify.static.flow.values import (
    FIXED,
    HOLE,
    PATH_SEPARATORS,
    UNKNOWN,
    Closure,
    Form,
    Library,
    Pattern,
    Thing,
    Value,
    constant,
    cut,
    derived,
    flat,
    harmless,
    join,
    merged,
)

_NAME = hazards.ALL & ~hazards.PROGRAM
_ENCODED = hazards.ALL & ~(hazards.PROGRAM | hazards.PROMPT | hazards.OPTION)
_SANITISERS = {
    **dict.fromkeys(["shlex.quote", "shlex.join", "pipes.quote", "shell-quote.quote", "shell-escape"], hazards.SHELL),
    **dict.fromkeys(["shescape.quote", "shescape.Shescape().quote", "shescape.Shescape().escape"], hazards.SHELL),
    **dict.fromkeys(["werkzeug.utils.secure_filename", "slugify", "slugify.slugify"], _NAME),
    **dict.fromkeys(["sanitize-filename", "filenamify", "pathvalidate.sanitize_filename"], hazards.PATH),
    **dict.fromkeys(["werkzeug.utils.safe_join", "werkzeug.security.safe_join", "resolve-path"], hazards.PATH),
    **dict.fromkeys(["urllib.parse.quote_plus", "urllib.parse.urlencode", "querystring.stringify"], _ENCODED),
    "encodeURIComponent": _ENCODED & ~(hazards.SQL | hazards.SINGLE_QUOTE | hazards.CODE),
    "urllib.parse.quote": _ENCODED & ~(hazards.PATH | hazards.FAR),
    **dict.fromkeys(["repr", "JSON.stringify", "json.dumps"], hazards.CODE | hazards.HOST),
}
_NUMBERS = {"Number", "parseInt", "parseFloat", "BigInt", "Boolean", "bool", "abs", "round", "ord", "hash", "sum"}
_NUMBERS |= {"Number.parseInt", "Number.parseFloat", "Date", "Date.parse", "base64.b64encode", "btoa", "type", "range"}
_CONVERTERS = {"int", "float", "uuid.UUID", "decimal.Decimal", "datetime.datetime.strptime"}
_CONVERTERS |= {"datetime.datetime.fromisoformat", "datetime.date.fromisoformat"}
_FIXED = re.compile(
    r"(Math|Date|uuid|time|random|secrets|hashlib|datetime|platform|nanoid)\b|crypto\.(random|createHash)"
    r"|os\.(getcwd|getpid|homedir|platform|arch|cpu_count)$|process\.cwd$"
)
_UNCHANGED = {"str", "String", "bytes", "textwrap.dedent", "inspect.cleandoc", "dedent", "sqlalchemy.text", "Request"}
_UNCHANGED |= {"sqlalchemy.sql.text", "psycopg.sql.SQL", "psycopg2.sql.SQL", "string.Template", "Buffer.from"}
_UNCHANGED |= {"urllib.request.Request", "io.BytesIO", "io.StringIO", "ipaddress.ip_network", "encodeURI"}
_UNCHANGED |= {"html.escape", "jinja2.Template", "urllib.parse.urlunparse", "urllib.parse.urlunsplit", "Buffer.concat"}
_DECODERS = {"decodeURIComponent", "decodeURI", "atob", "urllib.parse.unquote", "urllib.parse.unquote_plus"}
_DECODERS |= {"base64.b64decode", "base64.urlsafe_b64decode", "bytes.fromhex", "zlib.decompress", "codecs.decode"}
_PARSERS = {"JSON.parse", "json.loads", "json.load", "orjson.loads", "yaml.safe_load", "ast.literal_eval"}
_PARSERS |= {"urllib.parse.parse_qs", "urllib.parse.parse_qsl", "querystring.parse"}
_RESOLVERS = {
    "socket.gethostbyname",
    "socket.getaddrinfo",
    "dns.lookup",
    "dns.resolve",
    "dns.resolve4",
    "ipaddr.js.parse",
}
_SAME_TEXT = {"strip", "rstrip", "trim", "trimEnd", "trimStart", "lower", "upper", "toLowerCase", "toUpperCase"}
_SAME_TEXT |= {"casefold", "encode", "decode", "toString", "valueOf", "normalize", "geturl", "removesuffix", "padEnd"}
_COUNTS = {"count", "index", "rfind", "lastIndexOf", "charCodeAt", "toFixed", "hex", "hexdigest", "localeCompare"}
_COUNTS |= {"isoformat", "toISOString", "strftime", "exists", "is_file", "is_dir", "stat", "getTime"}


def function(m: Machine, call: Invocation) -> Value | None:
    name, first = call.name, call.arg(0, "url", "text")
    if name in _SANITISERS:
        return derived(flat(*call.args) if name.endswith("safe_join") else first, Form.TEXT, _SANITISERS[name])
    if name in _CONVERTERS:
        m.learn(guards.proves(first, guards.EVERYTHING).if_true)
        return harmless(first)
    if name in _NUMBERS or _FIXED.match(name):
        if call.method == "choice":
            return elements(first)
        # The library name stays, so that what is asked of the result is known to be harmless too.
        return harmless(*call.args)._replace(refs=(Library(names.result(name)),) if _FIXED.match(name) else ())
    if name in _UNCHANGED:
        return (flat(first) if first.of(Thing) else first)._replace(refs=(), literal=None)
    if name in _DECODERS:
        # What was escaped, or looked harmless, is back in its raw form.
        # A constant counts as unknown once decoded: code is encoded to hide it.
        return Value(tuple(taint._replace(safe=0) for taint in first.taints), first.loose) if first.taints else UNKNOWN
    if name in _PARSERS:
        parsed = derived(first, Form.WHOLE)
        return parsed._replace(
            taints=tuple(t._replace(safe=t.safe & ~(hazards.HOST | hazards.CODE)) for t in parsed.taints)
        )
    if name in _RESOLVERS:
        return derived(first, Form.HOST)
    match name:
        case "URLSearchParams" if not call.given.taints:
            # Whatever is set on it comes out encoded.
            return Value(refs=(Library("URLSearchParams()"),))
        case "URLSearchParams().toString":
            return Value(loose=hazards.ALL & ~_ENCODED)
        case "len":
            return fields.size_of(first)
        case "ipaddress.ip_address" | "ipaddress.IPv4Address":
            m.learn(guards.proves(first, _NAME & ~hazards.HOST).if_true)
            return derived(first, Form.HOST)
        case "shlex.split" | "shell-quote.parse" | "string-argv" | "re.split":
            return _pieces(call.arg(1) if name == "re.split" else first)
        case "re.sub":
            return _replaced(m, call, call.arg(2, "string"), guards.patterns(first), call.arg(1, "repl"))
        case "re.findall":
            return cut(call.arg(1), "match")
        case "util.format":
            rest = m.listing(*call.args[1:])
            return fill(first, PERCENT, lambda key: fields.index(m, rest, constant(key)), m.facts) or call.given
        case "pg-format" | "pg-format.format":
            return _pg_format(m, call)
        case "mysql.format" | "mysql2.format" | "sqlstring.format":
            # The values are escaped; the statement is not.
            return first._replace(refs=())
        case "os.getenv" | "os.environ.get":
            return join([UNKNOWN, call.arg(1, "default")])
    return None


def method(m: Machine, call: Invocation, text: Value) -> Value | None:
    """A method of something that may be a string."""
    first = call.arg(0)
    match call.method:
        case "join" if m.frame.scope.unit.is_python and call.args:
            return joined(m, first, text)
        case "format" | "format_map" | "substitute" | "safe_substitute" if text.texts or text.taints or not call.names:
            return _formatted(m, call, text)
        case "sub" if text.of(Pattern):
            return _replaced(m, call, call.arg(1, "string"), text.of(Pattern), first)
        case "replace" | "replaceAll" if len(call.args) >= 2:
            return _replace_method(m, call, text)
        case "concat":
            return concatenate([text, *call.args], m.facts)
        case "render" if text.texts or text.taints:
            return concatenate([text, call.given], m.facts)
    if text.refs and not text.taints:
        return None
    plain = text._replace(refs=(), literal=None)
    if call.method == "toString" and first.text in ("base64", "base64url", "hex"):
        return harmless(text)
    trims_end = call.method == "slice" and call.arg(len(call.args) - 1).literal == -1 if call.args else False
    if call.method in _SAME_TEXT or trims_end:
        return plain._replace(if_true={}, if_false={})
    if call.method in ("lstrip", "removeprefix"):
        stripped = first.text or "" if call.method == "lstrip" else ""
        return derived(plain, safe=hazards.ABSOLUTE * ("/" in stripped) | hazards.OPTION * ("-" in stripped))
    if call.method in ("split", "rsplit", "splitlines", "partition", "rpartition"):
        return _pieces(plain)
    if call.method in _COUNTS:
        return harmless(text)
    if text.taints:
        return cut(plain, call.method)
    return FIXED if not text.loose and text.texts and not call.given.taints and not call.given.loose else None


def _pieces(text: Value) -> Value:
    """Any piece can start with a dash, whatever the text starts with."""
    pieces = derived(text, Form.PIECES)
    taints = (
        each if each.safe == hazards.ALL else each._replace(safe=each.safe & ~hazards.OPTION) for each in pieces.taints
    )
    return pieces._replace(taints=tuple(taints))


def joined(m: Machine, collection: Value, separator: Value) -> Value:
    lists = collection.of(Thing)
    if len(lists) == 1 and lists[0].items is not None and not collection.taints:
        return concatenate([each for item in lists[0].items for each in (separator, item)][1:], m.facts)
    texts = elements(collection).texts[:1]
    return derived(flat(collection, separator), Form.TEXT)._replace(texts=tuple(text + HOLE for text in texts))


def _pg_format(m: Machine, call: Invocation) -> Value:
    """`%I` and `%L` quote their argument, and `%s` does not."""
    template = call.arg(0)
    marks = [mark[2] for mark in PERCENT.finditer(template.text or "") if mark[2] != "%"]
    quoted = [
        arg if mark == "s" else derived(arg, safe=hazards.SQL) for mark, arg in zip(marks, call.args[1:], strict=False)
    ]
    rest = m.listing(*quoted)
    return fill(template, PERCENT, lambda key: fields.index(m, rest, constant(key)), m.facts) or derived(template)


def _formatted(m: Machine, call: Invocation, template: Value) -> Value:
    named = call.keywords.get("**") or call.arg(0)

    def argument(key: str | int) -> Value:
        return call.arg(key) if isinstance(key, int) else call.keywords.get(key) or fields.read(m, named, key)

    marks = BRACES if call.method.startswith("format") else DOLLARS
    return fill(template, marks, argument, m.facts) or concatenate([template, call.given], m.facts)


def _replace_method(m: Machine, call: Invocation, text: Value) -> Value:
    target, is_python = call.arg(0), m.frame.scope.unit.is_python
    found = target.of(Pattern) or [Pattern(re.escape(each)) for each in target.texts]
    everywhere = is_python or call.method == "replaceAll"
    kept = [each for each in found if everywhere or "g" in each.flags or each.source.startswith("^")]
    replaced = _replaced(m, call, text, kept, call.arg(1))
    if call.arg(1).text in PATH_SEPARATORS and any(each.source.endswith(("?$", "*$")) for each in target.of(Pattern)):
        # `folder.replace(/\/?$/, "/")` ends the text in a separator, whether or not it had one.
        return replaced._replace(texts=(f"{HOLE}/",))
    return replaced


def _replaced(m: Machine, call: Invocation, text: Value, found: list[Pattern], replacement: Value) -> Value:
    if replacement.of(Closure):
        replacement = m.call(replacement, [FIXED, FIXED], {}, call.site)
    safe = 0
    for pattern in found:
        spend(2 + len(pattern.source) // 8)
        gains = hazards.not_matching(pattern.source)
        # Taking `../` out of `....//` leaves `../`, unless the path was normalised first.
        if re.search(r"\\\.\\\..*/", pattern.source[: hazards.MAX_PATTERN]) and any(
            taint.form is not Form.NORMALISED for taint in text.taints
        ):
            gains &= ~hazards.PARENT
        safe |= gains
    if "/" in (replacement.text or ""):
        safe &= ~hazards.PATH
    if replacement.text == "\\'":
        # A backslash escapes a quote in code and in MySQL, but not inside a shell's single quotes.
        safe = hazards.SQL | hazards.CODE
    result = derived(text._replace(refs=()), safe=safe)
    taints = [taint._replace(form=Form.TEXT) if taint.form is Form.WHOLE else taint for taint in result.taints]
    inserted = concatenate([text._replace(taints=(), refs=()), replacement], m.facts)
    texts = inserted.texts if replacement.taints else text.texts
    return Value(merged([*taints, *inserted.taints]), result.loose | flat(replacement).loose, texts)
