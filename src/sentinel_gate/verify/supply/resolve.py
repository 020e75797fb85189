"""Pairs each manifest with the lockfiles that cover it, and merges them all into one graph. Nothing is installed."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.project import Project
from sentinel_gate.verify.supply.discover import Declarer, Found, Lockfile, Place, discover, is_shipped
from sentinel_gate.verify.supply.formats.tree import Declaration, Node, Root, Tree
from sentinel_gate.verify.supply.graph import Ecosystem, Floating, Graph, Origin
from sentinel_gate.verify.supply.merge import merge

_LONGEST_RANGE = 256
_MOST_FILES_IN_A_FOLDER = 200


def read_graph(project: Project) -> Graph:
    found = discover(project)
    for (_, folder), count in Counter(declarer.place for declarer in found.declarers).most_common(1):
        if count > _MOST_FILES_IN_A_FOLDER:
            raise SentinelError(
                f"{folder or 'the project'} has more than {_MOST_FILES_IN_A_FOLDER} files of requirements; merge some"
            )
    pairing = _Pairing(found)
    for declarer in found.declarers:
        pairing.add(declarer)
    return Graph(
        files=tuple(sorted(found.files)),
        packages=merge(pairing.rooted_lockfiles(), found.private_scopes),
        floating=tuple(pairing.floating.values()),
        unread=tuple(sorted(found.unread)),
        unlocked=tuple(sorted(pairing.unlocked)),
        flat=tuple(sorted(found.flat)),
        unread_samples=tuple(sorted(found.unread_samples)),
        own=tuple({one.ref: one for one in found.own}.values()),
    )


class _Pairing:
    def __init__(self, found: Found) -> None:
        self.floating: dict[tuple[str, str], Floating] = {}
        self.unlocked: set[str] = set()
        self._found = found
        self._lockfiles = [lockfile for group in found.lockfiles.values() for lockfile in group]
        self._declared: defaultdict[Lockfile, list[Root]] = defaultdict(list)
        self._recorded: defaultdict[tuple[Lockfile, str, str], list[str]] = defaultdict(list)
        for lockfile in self._lockfiles:
            for root in lockfile.tree.roots:
                self._recorded[lockfile, root.folder, root.name].append(root.key)
        self._declarers: defaultdict[Place, list[Declarer]] = defaultdict(list)
        for declarer in found.declarers:
            self._declarers[declarer.place].append(declarer)
        self._members = {
            (workspace, declarer.declarations.name)
            for declarer in found.declarers
            for workspace in self._workspaces_of(declarer.place)
        }

    def add(self, declarer: Declarer) -> None:
        ecosystem, _ = place = declarer.place
        workspaces = self._workspaces_of(place)
        covering = list(self._covering(place, workspaces))
        is_unknown = any((ecosystem, folder) in self._found.broken for folder, _ in _upwards(place[1]))
        overridden = {
            name for at in (place, *workspaces) for one in self._declarers[at] for name in one.declarations.overridden
        }
        if not covering and self._hides_a_list(declarer) and is_shipped(declarer.path):
            self._found.unread.add(f"{declarer.path} computes its dependencies, and is never run; add a lockfile")
        own = Tree()
        for wanted in declarer.declarations.wanted:
            usable = [(one, at) for one, at in covering if one.path != declarer.path]
            usable = [(one, at) for one, at in usable if wanted.development or not one.development]
            answers = [self._answer(one, at, wanted, wanted.name in overridden) for one, at in usable]
            stale = next((one.path for one, _ in usable if not one.is_requirements), None)
            is_excused = bool(usable) and wanted.may_be_unlocked and not declarer.is_requirements
            if any(answers) or (is_excused and not wanted.pin):
                continue
            if any((workspace, wanted.package) in self._members for workspace in (place, *workspaces)):
                wanted = replace(wanted, origin=Origin.WORKSPACE, pin="")
            elif wanted.pin is None and (constraint := declarer.constraints.get(wanted.name)):
                wanted = replace(wanted, pin=constraint.pin)
            if wanted.pin is not None:
                key = f"{wanted.package}@{wanted.pin}"
                own.nodes[key] = Node(name=wanted.package, version=wanted.pin, origin=wanted.origin, line=wanted.line)
                own.roots.append(Root("", wanted.name, key, wanted.development))
            elif not is_unknown:
                self._float(declarer, wanted, stale)
            if not (wanted.development or is_unknown or is_excused or wanted.origin in (Origin.WORKSPACE, Origin.PATH)):
                is_constrained = wanted.pin and wanted.name in declarer.constraints
                (self._found.flat if is_constrained else self.unlocked).add(declarer.path)
        if own.nodes:
            self._lockfiles.append(Lockfile(path=declarer.path, ecosystem=ecosystem, tree=own, development=False))

    def rooted_lockfiles(self) -> Iterator[tuple[Lockfile, list[Root]]]:
        for lockfile in self._lockfiles:
            declared = self._declared[lockfile]
            told = {(root.folder, root.name) for root in declared}
            recorded = lockfile.tree.roots
            yield (
                lockfile,
                declared + [r for r in recorded if r.development is not None or (r.folder, r.name) not in told],
            )

    def _answer(self, lockfile: Lockfile, folder: str, wanted: Declaration, overridden: bool) -> bool:
        """Whether the lockfile fixes `wanted`. What it has under that name becomes a direct dependency."""
        tree = lockfile.tree
        exact = self._recorded.get((lockfile, folder, wanted.name)) or tree.answers.get(
            f"{wanted.name}@{wanted.written}"
        )
        keys = [key for key in exact or tree.answers.get(wanted.name, []) if key in tree.nodes]
        overridden = overridden or wanted.name in tree.overridden
        fitting = [key for key in keys if overridden or _fits(lockfile.ecosystem, tree.nodes[key], wanted)]
        # Even out of step with the manifest, the locked version is the one that a frozen install takes.
        chosen = keys if exact or lockfile.ecosystem is Ecosystem.PYPI else fitting or keys[:1]
        self._declared[lockfile] += [Root(folder, wanted.name, key, wanted.development) for key in chosen]
        return bool(fitting)

    def _float(self, declarer: Declarer, wanted: Declaration, stale: str | None) -> None:
        earlier = self.floating.get((declarer.path, wanted.package))
        if earlier is None or (earlier.development and not wanted.development):
            shown = wanted.written if ":" not in wanted.written else wanted.range.partition("//")[0]
            self.floating[declarer.path, wanted.package] = Floating(
                ecosystem=declarer.place[0],
                name=wanted.package,
                wanted=shown[:_LONGEST_RANGE] if wanted.origin is Origin.REGISTRY else "",
                origin=wanted.origin,
                development=wanted.development,
                path=declarer.path,
                line=wanted.line,
                stale_lockfile=stale,
            )

    def _covering(self, place: Place, workspaces: list[Place]) -> Iterator[tuple[Lockfile, str]]:
        """The lockfiles that should fix the manifests in `place`, each with that folder as it names it."""
        for folder, inside in _upwards(place[1]):
            for lockfile in self._found.lockfiles.get((place[0], folder), []):
                if not inside or inside in lockfile.tree.members or (place[0], folder) in workspaces:
                    yield lockfile, inside

    def _workspaces_of(self, place: Place) -> list[Place]:
        return [
            (place[0], folder)
            for folder, inside in _upwards(place[1])
            for declarer in self._declarers.get((place[0], folder), [])
            if inside and _is_member(inside, declarer.declarations.workspaces)
        ]

    def _hides_a_list(self, declarer: Declarer) -> bool:
        """A computed list is mostly read from a file beside it, so one of the same sort there stands for it."""
        own, others = declarer.declarations, [one for one in self._declarers[declarer.place] if one is not declarer]
        sorts = {one.development for other in others for one in other.declarations.wanted}
        return (own.computed and False not in sorts) or (own.computed_development and True not in sorts)


def _upwards(folder: str) -> Iterator[tuple[str, str]]:
    """`folder` and each folder above it, with the way back down."""
    parts = folder.split("/") if folder else []
    for depth in range(len(parts), -1, -1):
        yield "/".join(parts[:depth]), "/".join(parts[depth:])


def _is_member(folder: str, patterns: tuple[str, ...]) -> bool:
    def matches(pattern: str) -> bool:
        pattern = posixpath.normpath(pattern)
        return fnmatchcase(folder, pattern.replace("**/", "*")) and (
            "**" in pattern or folder.count("/") == pattern.count("/")
        )

    excluded = any(matches(pattern[1:]) for pattern in patterns if pattern.startswith("!"))
    return not excluded and any(map(matches, patterns))


def _fits(ecosystem: Ecosystem, node: Node, wanted: Declaration) -> bool:
    if wanted.origin is not Origin.REGISTRY or node.origin is not Origin.REGISTRY:
        return (wanted.origin, node.origin) != (Origin.GIT, Origin.REGISTRY)
    if node.name != wanted.package and ":" not in wanted.range:
        return False
    if node.version == wanted.pin or wanted.range in ("", "*") or len(wanted.range + node.version) > _LONGEST_RANGE:
        return True
    # A tag, a catalogue or a version outside the standard cannot be compared, and the lockfile has the last word.
    try:
        if ecosystem is Ecosystem.PYPI:
            from packaging.specifiers import SpecifierSet
            from packaging.version import Version

            version = Version(node.version)
            return any(SpecifierSet(one).contains(version, prereleases=True) for one in wanted.range.split("||"))
        import nodesemver

        return not nodesemver.valid_range(wanted.range, loose=False) or bool(
            nodesemver.satisfies(node.version, wanted.range, include_prerelease=True)
        )
    except (ValueError, TypeError):
        return True
