"""Where Python projects declare dependencies: pyproject.toml, Pipfile, setup.cfg, setup.py and a wheel's METADATA."""

import ast
import configparser
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from email.parser import HeaderParser
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from sentinel_gate.verify.supply.formats.pep508 import declare, declare_address, normalise, pin_of
from sentinel_gate.verify.supply.formats.syntax import Malformed, first_lines, items, load_toml, table, text
from sentinel_gate.verify.supply.formats.tree import Declaration, Declarations, is_development_group, names_development
from sentinel_gate.verify.supply.graph import Origin

_TOML_KEY = r"""^[ \t]*+["']?([\w.-]++)["']?[ \t]*+="""
_LARGEST_SETUP_PY = 2**20
_SETUP_LISTS = ("install_requires", "extras_require")
# How setup.cfg takes a list from a file, or from another of its keys.
_ELSEWHERE = ("file:", "%(")


def read_pyproject(source: str) -> Declarations:
    data = load_toml(source)
    project, poetry, uv = _at(data, "project"), _at(data, "tool", "poetry"), _at(data, "tool", "uv")
    lists = [(project.get("dependencies"), False), (uv.get("dev-dependencies"), True)]
    lists += [(wanted, names_development(extra)) for extra, wanted in _at(project, "optional-dependencies").items()]
    flit = _at(data, "tool", "flit", "metadata")
    lists += [(flit.get("requires"), False)]
    lists += [(wanted, names_development(extra)) for extra, wanted in _at(flit, "requires-extra").items()]
    for groups in (_at(data, "dependency-groups"), _at(data, "tool", "pdm", "dev-dependencies")):
        lists += [(wanted, is_development_group(group)) for group, wanted in groups.items()]
    lines = first_lines(source, r'"((?:[^"\\\n]|\\.)*+)"?') | first_lines(source, r"'([^'\n]*+)'")
    sources = {normalise(name): place for name, place in _at(uv, "sources").items()}
    wanted = [
        _redirected(_declare_listed(text(entry, "a dependency"), development, lines.get(entry)), sources)
        for entries, development in lists
        for entry in items(entries, "a list of dependencies")
        if not (isinstance(entry, dict) and "include-group" in entry)
    ]
    # Beside `project.dependencies`, Poetry's own table only adds detail to them.
    listed = {declaration.name: number for number, declaration in enumerate(wanted) if not declaration.development}
    for declaration in _poetry_declarations(poetry, first_lines(source, _TOML_KEY)):
        if declaration.development or declaration.name not in listed:
            wanted.append(declaration)
        elif declaration.origin is not Origin.REGISTRY:
            wanted[listed[declaration.name]] = declaration
    name = normalise(text(project.get("name") or poetry.get("name"), "the project's name"))
    dynamic = {str(field) for field in items(project.get("dynamic"), "dynamic")}
    filed = _at(data, "tool", "setuptools", "dynamic", "optional-dependencies")
    if filed and all(map(names_development, filed)):
        dynamic.discard("optional-dependencies")
    overrides = items(uv.get("override-dependencies"), "override-dependencies")
    return Declarations(
        wanted=tuple(declaration for declaration in wanted if declaration.name != name),
        name=name,
        version=str(project.get("version") or poetry.get("version") or ""),
        private="Private :: Do Not Upload" in items(project.get("classifiers"), "classifiers"),
        workspaces=tuple(text(one, "a member") for one in items(_at(uv, "workspace").get("members"), "members")),
        overridden=frozenset(
            [declare(one).name for one in overrides if isinstance(one, str)]
            + [normalise(name) for name in _at(data, "tool", "pdm", "resolution", "overrides")]
        ),
        computed=bool(dynamic & {"dependencies", "optional-dependencies"}) and "dependencies" not in poetry,
        computed_development=any(map(names_development, filed)),
    )


def read_pipfile(source: str) -> Declarations:
    lines = first_lines(source, _TOML_KEY)
    return Declarations(
        wanted=tuple(
            _declare_keyed(name.partition("[")[0], wanted, names_development(category), lines.get(name))
            for category, packages in load_toml(source).items()
            if category not in ("source", "requires", "scripts", "pipenv")
            for name, wanted in table(packages, category).items()
            if not (isinstance(wanted, dict) and wanted.get("path") == ".")
        )
    )


def read_setup_cfg(source: str) -> Declarations:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    try:
        parser.read_string(source)
    except configparser.Error as error:
        raise Malformed("it is not a valid INI file") from error
    spellings = ("install_requires", "install-requires")
    required = "\n".join(parser.get("options", key, fallback="") for key in spellings)
    lists = [(required, False)]
    if parser.has_section("options.extras_require"):
        lists += [(wanted, names_development(extra)) for extra, wanted in parser.items("options.extras_require")]
    return _declare_lists(
        (None if entry.startswith(_ELSEWHERE) else entry, development)
        for entries, development in lists
        for entry in _requirement_lines(entries)
    )


def read_setup_py(source: str) -> Declarations:
    """The lists that are written out in a call to `setup`, or in a variable that it is given."""
    if not any(clue in source for clue in (*_SETUP_LISTS, "**")):
        return Declarations()
    if len(source) > _LARGEST_SETUP_PY:
        return Declarations(computed=True)
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, MemoryError) as error:
        raise Malformed("it is not valid Python") from error
    uses = Counter(node.id for node in nodes if isinstance(node, ast.Name))
    # A name that appears more than twice may be changed between its assignment and the call.
    values = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name) and uses[target.id] == 2
    }

    def named(given: ast.expr) -> ast.expr:
        return values.get(given.id, given) if isinstance(given, ast.Name) else given

    lists: list[tuple[object, bool]] = []
    for node in nodes:
        match node:
            case ast.keyword(arg="install_requires"):
                lists.append((_literal(named(node.value)), False))
            case ast.keyword(arg="extras_require") if isinstance(extras := named(node.value), ast.Dict):
                for key, given in zip(extras.keys, extras.values, strict=True):
                    lists.append((_literal(named(given)) if key else None, names_development(str(_literal(key)))))
            case ast.keyword(arg="extras_require") if _literal(named(node.value)) != ():
                lists.append((None, False))
            # As a key or an attribute, either may be set or changed by code.
            case ast.Constant(value=str(name)) | ast.Attribute(attr=name) if name in _SETUP_LISTS:
                lists.append((None, False))
    if not any(isinstance(node, ast.keyword) and node.arg == "install_requires" for node in nodes):
        lists += [(None, False) for node in nodes if _is_setup_with_unseen_arguments(node, named)]
    return _declare_lists(lists)


def _is_setup_with_unseen_arguments(node: ast.AST, named: Callable[[ast.expr], ast.expr]) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="setup") | ast.Attribute(attr="setup")):
            return any(each.arg is None and _literal(named(each.value)) is None for each in node.keywords)
    return False


def _literal(node: ast.expr | None) -> object:
    """None if it takes running code to know."""
    try:
        return None if node is None else ast.literal_eval(node) or ()
    except (ValueError, TypeError):
        return None


def _declare_lists(lists: Iterable[tuple[object, bool]]) -> Declarations:
    """Each is a list of requirements, or None for one that is computed, and whether it is for development."""
    wanted, computed = [], set()
    for entries, development in lists:
        if entries is None:
            computed.add(development)
        wanted += [declare(entry, development=development) for entry in _requirement_lines(entries)]
    return Declarations(wanted=tuple(wanted), computed=False in computed, computed_development=True in computed)


def read_wheel_metadata(source: str) -> Declarations:
    headers = HeaderParser().parsestr(source)
    name = normalise(str(headers.get("Name", "")))
    wanted = []
    for entry in map(str, headers.get_all("Requires-Dist", [])):
        development = _only_for_development(entry.partition(";")[2])
        wanted.append(declare(text(entry, "a dependency"), development=development))
    return Declarations(
        wanted=tuple(one for one in wanted if one.name != name), name=name, version=str(headers.get("Version", ""))
    )


def _only_for_development(marker: str) -> bool:
    """Whether it cannot hold without an extra for development. A marker reads as a Python expression."""

    def needs_one(node: ast.expr) -> bool:
        match node:
            case ast.BoolOp(op=op, values=parts):
                return (any if isinstance(op, ast.And) else all)(map(needs_one, parts))
            case ast.Compare(left=ast.Name(id="extra"), ops=[ast.Eq()], comparators=[ast.Constant(value=str(extra))]):
                return names_development(extra)
        return False

    with suppress(SyntaxError, ValueError, MemoryError), warnings.catch_warnings(action="ignore"):
        return needs_one(ast.parse(marker.strip(), mode="eval").body)
    return False


def _requirement_lines(given: object) -> list[str]:
    """As setuptools reads a text, or a list of them: a requirement a line, with blank lines and comments."""
    entries = given.splitlines() if isinstance(given, str) else list(given) if isinstance(given, tuple) else given
    lines = (line for entry in items(entries, "a list") for line in text(entry, "a dependency").splitlines())
    return [requirement for line in lines if (requirement := re.split(r"(?:^|\s)#", line)[0].strip())]


def _at(data: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        data = table(data.get(key), key)
    return data


def _declare_listed(entry: str, development: bool, line: int | None) -> Declaration:
    """PDM and Hatch let a path start with a placeholder for the project's folder."""
    entry = re.sub(r"\{root:uri\}|\$\{PROJECT_ROOT\}", "file:.", entry.removeprefix("-e "))
    if egg := re.match(r"[\w+]+:[^#]*+#egg=([\w.-]+)", entry):
        return declare_address(egg[1], entry, development=development, line=line)
    return declare(entry, development=development, line=line)


def _redirected(declaration: Declaration, sources: dict[str, Any]) -> Declaration:
    """`tool.uv.sources` can take a name away from the registry."""
    given = sources.get(declaration.name)
    # A list has a source for each platform.
    places = given if isinstance(given, list) else [given]
    place = next((each for each in places if isinstance(each, dict) and "index" not in each), None)
    if place is None:
        return declaration
    if place.get("workspace"):
        return replace(declaration, origin=Origin.WORKSPACE, pin="")
    return _declare_keyed(declaration.name, place, declaration.development, declaration.line)


def _poetry_declarations(poetry: dict[str, Any], lines: dict[str, int]) -> Iterator[Declaration]:
    tables = [(_at(poetry, "dependencies"), False), (_at(poetry, "dev-dependencies"), True)]
    tables += [
        (_at(poetry, "group", name, "dependencies"), is_development_group(name)) for name in _at(poetry, "group")
    ]
    in_production: dict[str, bool] = {}
    for extra, names in _at(poetry, "extras").items():
        for name in (normalise(str(name)) for name in items(names, f"the extra {extra}")):
            in_production[name] = in_production.get(name, False) or not names_development(extra)
    for entries, development in tables:
        for name, value in entries.items():
            for wanted in (value if isinstance(value, list) else [value]) if name.lower() != "python" else ():
                is_extra = isinstance(wanted, dict) and bool(wanted.get("optional"))
                for_development = development or (is_extra and not in_production.get(normalise(name), True))
                yield _declare_keyed(name, wanted, for_development, lines.get(name))


def _declare_keyed(name: str, wanted: object, development: bool, line: int | None) -> Declaration:
    """`name = "range"` or `name = {..}`, as Poetry, Pipenv and uv's sources write it."""
    about = wanted if isinstance(wanted, dict) else {"version": wanted}
    if "git" in about:
        address = f"git+{about['git']}@{about.get('rev') or about.get('ref') or ''}"
        return declare_address(name, address, development=development, line=line)
    if place := about.get("url") or about.get("file") or about.get("path"):
        return declare_address(name, text(place, f"the address of {name}"), development=development, line=line)
    written = text(about.get("version"), f"the version of {name}")
    choices = [_specifiers(choice) for choice in re.split(r"\|+", written)]
    try:
        pins = [pin_of(SpecifierSet(choice)) for choice in choices]
    except InvalidSpecifier as error:
        raise Malformed(f"the version of {name} is not a valid range") from error
    return Declaration(
        name=normalise(name),
        package=normalise(name),
        written=written,
        range="||".join(choices),
        pin=pins[0] if len(pins) == 1 else None,
        development=development,
        may_be_unlocked=bool({"python", "platform", "markers", "sys_platform"}.intersection(about)),
        line=line,
    )


def _specifiers(constraint: str) -> str:
    """Poetry's carets, tildes and bare versions as PEP 440 specifiers."""
    specifiers = []
    for operator, version in re.findall(r"([\^~<>=!]*+)\s*+([^\s,\^~<>=]++)", constraint):
        release = re.match(r"v?(\d{1,18}(?:\.\d{1,18})*)", version)
        if operator in ("^", "~") and release:
            parts = [int(part) for part in release[1].split(".")]
            first_nonzero = next((place for place, part in enumerate(parts) if part), len(parts) - 1)
            place = first_nonzero if operator == "^" else min(1, len(parts) - 1)
            specifiers += [f">={release[1]}.dev0", "<" + ".".join(map(str, [*parts[:place], parts[place] + 1]))]
        elif version != "*":
            exact = operator in ("", "=", "==", "!=")
            specifiers.append(
                f"{'==' if operator in ('', '=') else operator}{version if exact else version.rstrip('.*')}"
            )
    return ",".join(specifiers)
