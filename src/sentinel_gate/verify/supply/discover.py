"""Finds and reads every dependency file in a project."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import TypeVar

from sentinel_gate.verify.project import Project, Unreadable
from sentinel_gate.verify.supply.formats import python_locks, python_manifests
from sentinel_gate.verify.supply.formats.bun import read_bun_lock
from sentinel_gate.verify.supply.formats.cargo import declares_crates, read_cargo_lock
from sentinel_gate.verify.supply.formats.go import read_go_mod
from sentinel_gate.verify.supply.formats.npm import read_package_lock
from sentinel_gate.verify.supply.formats.package_json import read_package_json
from sentinel_gate.verify.supply.formats.pnpm import read_pnpm_lock
from sentinel_gate.verify.supply.formats.requirements import Requirements, read_requirements
from sentinel_gate.verify.supply.formats.syntax import Malformed
from sentinel_gate.verify.supply.formats.tree import Declaration, Declarations, Tree, names_development
from sentinel_gate.verify.supply.formats.yarn import read_yarn_lock
from sentinel_gate.verify.supply.graph import Ecosystem, Package
from sentinel_gate.verify.supply.private import scopes_in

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
    "go.mod": (Ecosystem.GO, read_go_mod),
    "cargo.lock": (Ecosystem.CRATES, read_cargo_lock),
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
_OTHER_ECOSYSTEMS = re.compile(
    r"pom\.xml|build\.(gradle(\.kts)?|sbt|zig\.zon)|gradle\.lockfile|deps\.edn|project\.clj|gemfile(\.lock)?|.+\.gemspec|"
    r"composer\.(json|lock)|.+\.(cs|fs|vb)proj|packages\.(config|lock\.json)|mix\.(exs|lock)|rebar\.config|"
    r"package\.(swift|resolved)|podfile|pubspec\.(yaml|lock)|conanfile\.(txt|py)|vcpkg\.json|renv\.lock|cpanfile|"
    r"stack\.yaml|.+\.(cabal|opam|rockspec|nimble)|gopkg\.(toml|lock)|glide\.(yaml|lock)"
)
_REQUIREMENTS = re.compile(
    r"(?:^|/)(?:(?:[^/]*[-_.])?requirements(?:[-_.][^/]*)?|requirements/[^/]+)\.(?:txt|in|lock|pip)$"
)
# JSON can spell half of a surrogate pair, which nothing downstream can write out again.
_HALF_A_CHARACTER = re.compile(
    r"(?i)\\ud[89ab][0-9a-f]{2}(?!\\ud[c-f])|\\ud[c-f](?<!\\ud[89ab][0-9a-f]{2}\\ud[c-f])[0-9a-f]{2}"
)
_NOT_SHIPPED = re.compile(
    r"(?:^|/)(?:tests?|__tests__|e2e|fixtures|__fixtures__|testdata|examples?|samples?|demos?|docs?|benchmarks?|"
    r"__mocks__|specs?|playgrounds?|tutorials?|cookbooks?)/"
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
    unread_samples: set[str] = field(default_factory=set)
    private_scopes: set[str] = field(default_factory=set)
    flat: set[str] = field(default_factory=set)
    own: list[Package] = field(default_factory=list)

    def could_not_read(self, path: str, why: str, matters: bool) -> None:
        if matters:
            self.unread.add(why)
        else:
            self.unread_samples.add(path)


def is_shipped(path: str) -> bool:
    return not _NOT_SHIPPED.search(path.lower())


def discover(project: Project) -> Found:
    found = Found()
    requirements, unsupported, crates = [], [], []
    # A lockfile that is a link out of the project is tried too, so that the report says that it was not read.
    for path in sorted([*project.files, *project.left_out]):
        folder, kind = _kind(path)
        development = not is_shipped(path)
        if kind in _LOCKFILES:
            ecosystem, read_lockfile = _LOCKFILES[kind]
            development |= kind == "pylock.toml" and names_development(posixpath.basename(path))
            if (tree := _read(project, path, read_lockfile, found, is_shipped(path))) is None:
                found.broken.add((ecosystem, folder))
            else:
                lockfile = Lockfile(path=path, ecosystem=ecosystem, tree=tree, development=development)
                found.lockfiles[ecosystem, folder].append(lockfile)
                for problem in tree.problems:
                    found.could_not_read(path, f"{path} cannot be read in full: {problem}", is_shipped(path))
        elif kind in _MANIFESTS:
            ecosystem, read_manifest = _MANIFESTS[kind]
            if declared := _read(project, path, read_manifest, found, not development):
                declared = _for_development(declared) if development else declared
                found.declarers.append(Declarer(path=path, place=(ecosystem, folder), declarations=declared))
                if not development:
                    found.own += _own(ecosystem, path, declared)
        elif path == "PKG-INFO":  # a source distribution's name, where setup.py or a dynamic version would not tell it
            found.own += _own(PYPI, path, _read(project, path, python_manifests.read_wheel_metadata, Found()))
        elif path == ".npmrc":
            found.private_scopes = _read(project, path, scopes_in, Found()) or set()
        elif kind == "cargo.toml" and not development:
            crates += [(path, folder)] if _read(project, path, declares_crates, found) else []
        elif _OTHER_ECOSYSTEMS.fullmatch(kind):
            why = f"{path} declares dependencies in an ecosystem that Sentinel does not read"
            found.could_not_read(path, why, not development)
        elif kind in _UNSUPPORTED:
            unsupported.append((path, folder, *_UNSUPPORTED[kind]))
        elif _REQUIREMENTS.search(path.lower()):
            requirements.append(path)
    _RequirementsFiles(project, found).add(requirements)
    for path, folder, ecosystem, advice in unsupported:
        if (ecosystem, folder) not in found.lockfiles:
            found.could_not_read(path, f"{path} is in a format that Sentinel does not read; {advice}", is_shipped(path))
            found.broken.add((ecosystem, folder))
    for path, folder in crates:
        above = (
            "" if each.name == "" else str(each) for each in (PurePosixPath(folder), *PurePosixPath(folder).parents)
        )
        if not any((Ecosystem.CRATES, each) in found.lockfiles for each in above):
            found.unread.add(f"no Cargo.lock fixes what {path} needs; run `cargo generate-lockfile`")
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


def _read(project: Project, path: str, reader: Callable[[str], T], found: Found, matters: bool = True) -> T | None:
    try:
        source = project.read_text(path)
        if re.search(r"^<{7} ", source, re.MULTILINE):
            raise Malformed("it has an unresolved merge conflict")
        if "\0" in source or _HALF_A_CHARACTER.search(source):
            raise Malformed("it is not valid text")
        result = reader(source)
    except Unreadable as error:
        why = str(error)
    except Malformed as error:
        why = f"{path} cannot be read: {error}"
    except RecursionError:
        why = f"{path} cannot be read: it is nested too deeply"
    except ValueError:
        why = f"{path} cannot be read: it holds a value that is out of range"
    else:
        found.files.add(path)
        return result
    found.could_not_read(path, why, matters)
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
        self._matters = True
        """Whether the file that led to those now being read is shipped."""

    def add(self, paths: list[str]) -> None:
        def for_development(path: str) -> bool:
            return not is_shipped(path) or names_development(posixpath.basename(path))

        # Production first, and from the top down, so that an included file takes after the one that includes it.
        for path in sorted(
            paths, key=lambda path: (for_development(path), not is_shipped(path), path.count("/"), path)
        ):
            self._matters = is_shipped(path)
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
                why = f"{path} line {line} includes {what}, which is not a file in the project"
                self._found.could_not_read(path, why, self._matters)
        return targets

    def _parse(self, path: str) -> Requirements:
        if path not in self._parsed:
            parsed = self._parsed[path] = (
                _read(self._project, path, read_requirements, self._found, self._matters) or Requirements()
            )
            for problem in parsed.problems:
                self._found.could_not_read(path, f"{path} cannot be read at {problem}", self._matters)
        return self._parsed[path]
