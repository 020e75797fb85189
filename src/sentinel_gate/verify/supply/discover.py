"""Finds and reads every dependency file in a project."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from sentinel_gate.verify.project import Project, Unreadable
from sentinel_gate.verify.supply.formats import python_locks, python_manifests
from sentinel_gate.verify.supply.formats.bun import read_bun_lock
from sentinel_gate.verify.supply.formats.npm import read_package_lock
from sentinel_gate.verify.supply.formats.package_json import read_package_json
from sentinel_gate.verify.supply.formats.pnpm import read_pnpm_lock
from sentinel_gate.verify.supply.formats.requirements import Requirements, read_requirements
from sentinel_gate.verify.supply.formats.syntax import Malformed
from sentinel_gate.verify.supply.formats.tree import Declaration, Declarations, Tree, names_development
from sentinel_gate.verify.supply.formats.yarn import read_yarn_lock
from sentinel_gate.verify.supply.graph import Ecosystem, Package

T = TypeVar("T")
Place = tuple[Ecosystem, str]
"""An ecosystem and a folder."""

NPM, PYPI = Ecosystem.NPM, Ecosystem.PYPI
# Names are compared in lower case: Windows and macOS tools find them in any.
_LOCKFILES: dict[str, tuple[Ecosystem, Callable[[str], Tree]]] = {
    "package-lock.json": (NPM, read_package_lock),
    "npm-shrinkwrap.json": (NPM, read_package_lock),
    "pnpm-lock.yaml": (NPM, read_pnpm_lock),
    "yarn.lock": (NPM, read_yarn_lock),
    "bun.lock": (NPM, read_bun_lock),
    "uv.lock": (PYPI, python_locks.read_uv_lock),
    "poetry.lock": (PYPI, python_locks.read_poetry_lock),
    "pdm.lock": (PYPI, python_locks.read_pdm_lock),
    "pylock.toml": (PYPI, python_locks.read_pylock),
    "pipfile.lock": (PYPI, python_locks.read_pipfile_lock),
}
_MANIFESTS: dict[str, tuple[Ecosystem, Callable[[str], Declarations]]] = {
    "package.json": (NPM, read_package_json),
    "pyproject.toml": (PYPI, python_manifests.read_pyproject),
    "pipfile": (PYPI, python_manifests.read_pipfile),
    "setup.cfg": (PYPI, python_manifests.read_setup_cfg),
    "setup.py": (PYPI, python_manifests.read_setup_py),
    ".dist-info/metadata": (PYPI, python_manifests.read_wheel_metadata),
}
_UNSUPPORTED = {
    "bun.lockb": (NPM, "run `bun install --save-text-lockfile`"),
    "deno.lock": (NPM, "add a package-lock.json"),
    "pixi.lock": (PYPI, "export a pylock.toml or requirements.txt"),
    "conda-lock.yml": (PYPI, "export a pylock.toml or requirements.txt"),
}
_REQUIREMENTS = re.compile(
    r"(?:^|/)(?:(?:[^/]*[-_.])?requirements(?:[-_.][^/]*)?|requirements/[^/]+)\.(?:txt|in|lock|pip)$"
)
# JSON can spell half of a surrogate pair, which nothing downstream can write out again.
_HALF_A_CHARACTER = re.compile(
    r"(?i)\\ud[89ab][0-9a-f]{2}(?!\\ud[c-f])|\\ud[c-f](?<!\\ud[89ab][0-9a-f]{2}\\ud[c-f])[0-9a-f]{2}"
)
_NOT_SHIPPED = re.compile(
    r"(?:^|/)(?:tests?|__tests__|e2e|fixtures|__fixtures__|testdata|examples?|docs?|benchmarks?)/"
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Lockfile:
    path: str
    ecosystem: Ecosystem
    tree: Tree
    development: bool
    is_requirements: bool = False


@dataclass(frozen=True, kw_only=True)
class Declarer:
    """A file that asks for dependencies."""

    path: str
    place: Place
    declarations: Declarations
    constraints: dict[str, Declaration] = field(default_factory=dict)
    """Pins from `-c` files, by name."""
    is_requirements: bool = False


@dataclass
class Found:
    lockfiles: defaultdict[Place, list[Lockfile]] = field(default_factory=lambda: defaultdict(list))
    declarers: list[Declarer] = field(default_factory=list)
    files: set[str] = field(default_factory=set)
    unread: set[str] = field(default_factory=set)
    broken: set[Place] = field(default_factory=set)
    """Where a lockfile could not be read, so that nothing can be said of what it fixes."""
    flat: set[str] = field(default_factory=set)
    own: list[Package] = field(default_factory=list)


def discover(project: Project) -> Found:
    found = Found()
    requirements, unsupported = [], []
    # A lockfile that is a link out of the project is tried too, so that the report says that it was not read.
    for path in sorted([*project.files, *project.left_out]):
        folder, kind = _kind(path)
        development = bool(_NOT_SHIPPED.search(path.lower()))
        if kind in _LOCKFILES:
            ecosystem, read_lockfile = _LOCKFILES[kind]
            development |= kind == "pylock.toml" and names_development(posixpath.basename(path))
            if (tree := _read(project, path, read_lockfile, found)) is None:
                found.broken.add((ecosystem, folder))
            else:
                lockfile = Lockfile(path=path, ecosystem=ecosystem, tree=tree, development=development)
                found.lockfiles[ecosystem, folder].append(lockfile)
                found.unread.update(f"{path} cannot be read in full: {problem}" for problem in tree.problems)
        elif kind in _MANIFESTS:
            ecosystem, read_manifest = _MANIFESTS[kind]
            if declared := _read(project, path, read_manifest, found):
                declared = _for_development(declared) if development else declared
                found.declarers.append(Declarer(path=path, place=(ecosystem, folder), declarations=declared))
                if not development:
                    found.own += _own(ecosystem, path, declared)
        elif path == "PKG-INFO":  # a source distribution's name, where setup.py or a dynamic version would not tell it
            found.own += _own(PYPI, path, _read(project, path, python_manifests.read_wheel_metadata, Found()))
        elif kind in _UNSUPPORTED:
            unsupported.append((path, folder, *_UNSUPPORTED[kind]))
        elif _REQUIREMENTS.search(path.lower()):
            requirements.append(path)
    _RequirementsFiles(project, found).add(requirements)
    for path, folder, ecosystem, advice in unsupported:
        if (ecosystem, folder) not in found.lockfiles:
            found.unread.add(f"{path} is in a format that Sentinel does not read; {advice}")
            found.broken.add((ecosystem, folder))
    return found


def _own(ecosystem: Ecosystem, path: str, declared: Declarations | None) -> list[Package]:
    if not (declared and declared.name):
        return []
    return [
        Package(ecosystem=ecosystem, name=declared.name, version=declared.version, path=path, private=declared.private)
    ]


def _kind(path: str) -> tuple[str, str]:
    folder, name = posixpath.split(path)
    name = name.lower()
    if name == "metadata" and re.fullmatch(r"[^/]+\.dist-info", folder):
        return "", ".dist-info/metadata"
    return folder, "pylock.toml" if re.fullmatch(r"pylock\.[^.]+\.toml", name) else name


def _read(project: Project, path: str, reader: Callable[[str], T], found: Found) -> T | None:
    try:
        source = project.read_text(path)
        if re.search(r"^<{7} ", source, re.MULTILINE):
            raise Malformed("it has an unresolved merge conflict")
        if "\0" in source or _HALF_A_CHARACTER.search(source):
            raise Malformed("it is not valid text")
        result = reader(source)
    except Unreadable as error:
        found.unread.add(str(error))
    except Malformed as error:
        found.unread.add(f"{path} cannot be read: {error}")
    except RecursionError:
        found.unread.add(f"{path} cannot be read: it is nested too deeply")
    except ValueError:
        found.unread.add(f"{path} cannot be read: it holds a value that is out of range")
    else:
        found.files.add(path)
        return result
    return None


def _for_development(declared: Declarations) -> Declarations:
    return replace(declared, wanted=tuple(replace(one, development=True) for one in declared.wanted))


class _RequirementsFiles:
    """Requirements files include each other, and a file is for production if any production file leads to it."""

    def __init__(self, project: Project, found: Found) -> None:
        self._project = project
        self._found = found
        self._parsed: dict[str, Requirements] = {}
        self._added: set[str] = set()

    def add(self, paths: list[str]) -> None:
        def for_development(path: str) -> bool:
            return bool(_NOT_SHIPPED.search(path.lower())) or names_development(posixpath.basename(path))

        # Production first, and from the top down, so that an included file takes after the one that includes it.
        for path in sorted(paths, key=lambda path: (for_development(path), path.count("/"), path)):
            if self._is_prose(path):
                continue
            files = self._reach([path], self._added, lambda parsed: parsed.includes)
            first = [target for file in files for target in self._targets(file, self._parse(file).constraints)]
            limits = self._reach(first, set(), lambda parsed: parsed.includes + parsed.constraints)
            pins = {one.name: one for file in limits for one in self._parse(file).wanted if one.pin}
            folder = re.sub(r"(?i)(?:^|/)requirements$", "", posixpath.dirname(path))
            for file in files:
                self._add(file, (PYPI, folder), pins, for_development(path))

    def _is_prose(self, path: str) -> bool:
        """Such as `product_requirements.txt`. pip would refuse it too, so nothing can hide in one."""
        if posixpath.basename(path).lower().startswith("requirements") or path in self._parsed:
            return False
        parsed = _read(self._project, path, read_requirements, Found())
        return parsed is not None and len(parsed.problems) > max(2, len(parsed.wanted))

    def _add(self, path: str, place: Place, pins: dict[str, Declaration], development: bool) -> None:
        parsed = self._parse(path)
        if path not in self._found.files:
            self._found.broken.add(place)
        # What pip-compile starts from asks for packages, pinned or not; the file that it writes locks them.
        is_input = path.lower().endswith(".in")
        if not is_input and (tree := parsed.tree()).nodes:
            lockfile = Lockfile(path=path, ecosystem=PYPI, tree=tree, development=development, is_requirements=True)
            self._found.lockfiles[place].append(lockfile)
            if not (development or parsed.parents or parsed.has_hashes):
                self._found.flat.add(path)
        declared = Declarations(wanted=tuple(one for one in parsed.wanted if is_input or one.pin is None))
        self._found.declarers.append(
            Declarer(
                path=path,
                place=place,
                declarations=_for_development(declared) if development else declared,
                constraints=pins,
                is_requirements=True,
            )
        )

    def _reach(
        self, start: list[str], seen: set[str], links: Callable[[Requirements], list[tuple[str, int]]]
    ) -> list[str]:
        reached, pending = [], list(start)
        while pending:
            if (path := pending.pop()) not in seen:
                seen.add(path)
                reached.append(path)
                pending += self._targets(path, links(self._parse(path)))
        return reached

    def _targets(self, path: str, links: list[tuple[str, int]]) -> list[str]:
        targets = []
        for written, line in links:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), written.replace("\\", "/")))
            if target in self._project:
                targets.append(target)
            else:
                what = "an address" if "://" in written else written
                self._found.unread.add(f"{path} line {line} includes {what}, which is not a file in the project")
        return targets

    def _parse(self, path: str) -> Requirements:
        if path not in self._parsed:
            parsed = self._parsed[path] = _read(self._project, path, read_requirements, self._found) or Requirements()
            self._found.unread.update(f"{path} cannot be read at {problem}" for problem in parsed.problems)
        return self._parsed[path]
