"""Settings that switch a protection off."""

from collections.abc import Mapping

from sentinel_gate.verify.static.flow import hazards
from sentinel_gate.verify.static.flow.machine import Invocation, Machine, elements, library_names
from sentinel_gate.verify.static.flow.observations import Hit
from sentinel_gate.verify.static.flow.values import NONE, Site, Thing, Value
from sentinel_gate.verify.static.syntax import tree

_TLS_OPTIONS = ("verify_ssl", "ssl_verify", "verify_certs", "check_hostname", "rejectUnauthorized", "strictSSL")
_TLS_VARIABLES = ("NODE_TLS_REJECT_UNAUTHORIZED", "PYTHONHTTPSVERIFY")
_WEB_APPS = {"FastAPI", "Starlette", "Quart", "Sanic", "Litestar"}
_NOT_TLS = ("jwt", "jose", "unittest")


def call(m: Machine, made: Invocation) -> None:
    given = made.options
    if made.name == "ssl._create_unverified_context":
        _note(m, "tls", made.site, made.name)
    if made.method in ("setHeader", "header", "set", "send_header"):
        _header(m, made.site, made.arg(0).text, made.arg(1))
    if not given:
        return
    if made.site.unit.is_python and made.keywords and not made.name.startswith(_NOT_TLS):
        keywords = ("verify", *_TLS_OPTIONS, *(["ssl"] if "aiohttp" in made.name else []))
        for name in keywords:
            if given.get(name, NONE).literal is False:
                _note(m, "tls", made.site, name)
        if _is_no_certificate(given.get("cert_reqs", NONE)):
            _note(m, "tls", made.site, "cert_reqs")
        is_server = made.method in _WEB_APPS or (made.method == "run" and not made.name.startswith("asyncio"))
        if is_server and given.get("debug", NONE).literal is True:
            _note(m, "debug", made.site, "debug")
    if _is_true(given, "allow_credentials") and (_any_origin(given.get("allow_origins")) or _any_pattern(given)):
        _note(m, "cors", made.site, "allow_origins")
    if _is_true(given, "supports_credentials"):
        listed = given.get("origins") or given.get("resources")
        if listed is None or _any_origin(listed):
            _note(m, "cors", made.site, "origins")
    if _is_true(given, "credentials") and _any_origin(given.get("origin")):
        _note(m, "cors", made.site, "origin")


def options(m: Machine, fields: Mapping[str, Value], site: Site) -> None:
    """The fields of an object, wherever it is passed."""
    for name, value in fields.items():
        if (name in ("rejectUnauthorized", "strictSSL") and value.literal is False) or _tls_variable(name, value):
            _note(m, "tls", site, name)
        elif name[:7].lower() == "access-":
            _header(m, site, name, value)


def assignment(m: Machine, node: tree.Assign, value: Value) -> None:
    target = node.target
    if isinstance(target, tree.Name):
        is_settings = "settings" in m.frame.scope.unit.path and not m.frame.scope.parent
        if target.id == "DEBUG" and value.literal is True and is_settings:
            _note(m, "debug", m.site(node.at), "DEBUG")
        return
    if isinstance(target, tree.Index) and isinstance(target.key, tree.Const):
        name, owner = str(target.key.value), tree.last_name(target.owner)
    elif isinstance(target, tree.Attr):
        name, owner = target.name, tree.last_name(target.owner)
    else:
        return
    off = value.literal is False and owner not in ("self", "this") and name in ("verify", *_TLS_OPTIONS)
    unverified = "ssl._create_unverified_context" in library_names(value)
    if off or unverified or _tls_variable(name, value) or (name == "verify_mode" and _is_no_certificate(value)):
        _note(m, "tls", m.site(node.at), name)
    elif value.literal is True and (owner, name) in (("app", "debug"), ("config", "DEBUG")):
        _note(m, "debug", m.site(node.at), name)
    elif name[:7].lower() == "access-":
        _header(m, m.site(node.at), name, value)


def _header(m: Machine, site: Site, name: str | None, value: Value) -> None:
    """The two headers are set apart, so each is kept until the other is seen in the same function."""
    header = (name or "").lower()
    opens = header == "access-control-allow-origin" and (
        value.text == "*" or any(m.open_to(t, hazards.HOST) for t in value.taints)
    )
    if opens or (header == "access-control-allow-credentials" and (value.text == "true" or value.literal is True)):
        seen = m.seen.headers.setdefault(m.frame.scope, {})
        seen[opens] = site
        if len(seen) == 2:
            _note(m, "cors", seen[True], "Access-Control-Allow-Origin")


def _tls_variable(name: str, value: Value) -> bool:
    return name in _TLS_VARIABLES and (value.text == "0" or value.literal == 0)


def _is_no_certificate(value: Value) -> bool:
    return "ssl.CERT_NONE" in library_names(value) or value.text == "CERT_NONE"


def _is_true(given: Mapping[str, Value], name: str) -> bool:
    return given.get(name, NONE).literal is True


def _any_origin(value: Value | None, nests: bool = True) -> bool:
    if value is None:
        return False
    each = elements(value) if value.of(Thing) else value
    if value.literal is True or ("*" in each.texts and not each.loose):
        return True
    # Flask-CORS's `resources` gives the origins route by route.
    return nests and any(_any_origin(route.fields.get("origins"), nests=False) for route in each.of(Thing))


def _any_pattern(given: Mapping[str, Value]) -> bool:
    return given.get("allow_origin_regex", NONE).text in (".*", "^.*$", ".+", "https?://.*")


def _note(m: Machine, kind: str, site: Site, setting: str) -> None:
    m.seen.add("setting", Hit(kind, site, m.frame.scope.name, setting))
