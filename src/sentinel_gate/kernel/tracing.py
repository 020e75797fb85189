"""Gathers the facts of a call: the origin of each target, ref and link, and who will read what it sends."""

from collections.abc import Iterable, Iterator, Sequence

from sentinel_gate.kernel.addresses import file_of_url, is_file_key, is_source_key, is_text_key, links, links_within
from sentinel_gate.kernel.allowlists import Allowlists
from sentinel_gate.kernel.arguments import Content, Leaf, Named, Quote, as_content, leaves
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.conversation import Conversation, Origin
from sentinel_gate.kernel.facts import INTERNAL_ORIGINS, WHOLE_TOOL, Audience, Call, Facts, Traced
from sentinel_gate.kernel.kinds import normal_form, parse_url
from sentinel_gate.kernel.paths import Path
from sentinel_gate.kernel.steps import Step
from sentinel_gate.kernel.tools import Effect, Role
from sentinel_gate.kernel.workspaces import WORST, Location, Workplace, Workspace

# Each one is a search through what the conversation has read. Further quotes count as ordinary content.
_MOST_QUOTES = 100
# A relative path is looked for under each of a call's folders. With more of them, it is taken for the worst.
_MOST_FOLDERS = 8
PAGE_EFFECTS = (Effect.FETCH, Effect.WRITE)


def gather(
    call: Call, conversation: Conversation, allowlists: Allowlists, found: Sequence[Leaf] | None = None
) -> Facts:
    """`found` are the leaves of the call's arguments, if they are known already."""
    found = list(leaves(call.tool, call.arguments, call.fields)) if found is None else found
    tracer = _Tracer(call, conversation, allowlists, found)
    quotes = [leaf for leaf in found if isinstance(leaf, Quote)]
    if not quotes:
        return tracer.facts(found)
    unread = [
        leaf for number, leaf in enumerate(quotes) if number >= _MOST_QUOTES or not conversation.has_read(leaf.value)
    ]
    facts = tracer.facts([*found, *(leaf for quote in unread for leaf in as_content(quote))])
    if facts.audience is Audience.EXTERNAL:
        return tracer.facts([*found, *(leaf for quote in quotes for leaf in as_content(quote))])
    return facts


def _files_in(found: Sequence[Leaf]) -> Iterator[Named]:
    """The leaves that name a file. An undeclared one under a key such as `path` may, which can only tighten."""
    for leaf in found:
        if isinstance(leaf, Content) and isinstance(leaf.value, str) and is_file_key(_last_key(leaf.path)):
            leaf = Named(leaf.path, Role.TARGET, "path", leaf.value, declared=False)
        if isinstance(leaf, Named) and leaf.kind in ("path", "url") and isinstance(leaf.value, str):
            if leaf.kind == "path":
                yield leaf
            if file := file_of_url(leaf.value):
                yield Named(leaf.path, leaf.role, "path", file, declared=False)


def _files_with_places(
    found: Sequence[Leaf], workspace: Workspace, place: Workplace
) -> Iterator[tuple[Named, list[Workplace]]]:
    """Each file, with all the places at which the tool might start a relative path. No place if there are too many."""
    folders = [leaf for leaf in found if isinstance(leaf, Named) and leaf.role is Role.DIR]
    names = list(dict.fromkeys(str(leaf.value) for leaf in folders))
    places = [workspace.within(name, place) for name in names[:_MOST_FOLDERS]]
    if not any(leaf.declared for leaf in folders):  # The tool may ignore a key that only looks like its `dir`.
        places.append(place)
    for leaf in _files_in(found):
        if leaf.role is Role.DIR or leaf.value.startswith("/"):
            yield leaf, [place]
        else:
            yield leaf, places if len(names) <= _MOST_FOLDERS else []


def paths_of(steps: Iterable[Step], workspace: Workspace) -> Iterator[str]:
    """Every path whose links bear on the verdict."""
    for step in steps:
        for leaf, places in _files_with_places(step.leaves, workspace, step.place):
            yield from (path for place in places for path in workspace.paths_for(leaf.value, place))


def _last_key(path: Path) -> str:
    return next((step for step in reversed(path) if isinstance(step, str)), "")


def _is_in_text(leaf: Named) -> bool:
    key = _last_key(leaf.path)
    is_fetched = leaf.kind == "url" and is_source_key(key)
    return not leaf.declared and leaf.kind != "path" and is_text_key(key) and not is_fetched


def _sends_elsewhere(call: Call) -> bool:
    """A fetch sends its arguments out, even if its only target is the file in which it saves the answer."""
    return call.tool.effect is Effect.FETCH and not call.tool.self_audience


class _Tracer:
    """Gives each of one call's values its origin."""

    def __init__(self, call: Call, conversation: Conversation, allowlists: Allowlists, found: Sequence[Leaf]) -> None:
        self._call = call
        self._conversation = conversation
        self._allowlists = allowlists
        self._grants = call.grants if call.tool.grantable else frozenset()
        self._profile = call.user.profile if call.user and call.workspace else ()
        self._files: dict[tuple[Path, str], Location] = {}
        if workspace := call.workspace:
            effect = call.tool.effect
            for leaf, places in _files_with_places(found, workspace, call.place):
                # A download changes the file that it is declared to act on.
                changed = leaf.role is Role.TARGET and (effect.changes or (effect is Effect.FETCH and leaf.declared))
                located = [workspace.locate(leaf.value, place, changed=changed) for place in places] or [WORST]
                inside, protected, secret = zip(*located, strict=True)
                self._files[leaf.path, leaf.value] = Location(all(inside), any(protected), any(secret))

    def facts(self, found: Sequence[Leaf]) -> Facts:
        call, conversation = self._call, self._conversation
        named = [
            leaf for leaf in found if isinstance(leaf, Named) and (leaf.declared or leaf.value not in self._profile)
        ]
        composed = [leaf for leaf in found if isinstance(leaf, Content) and not self._is_users(leaf.value)]
        acted_on = [leaf for leaf in named if leaf.role is not Role.REF]
        declared = [leaf for leaf in acted_on if leaf.declared]
        acts_on_files = bool(declared) and not _sends_elsewhere(call)
        if acts_on_files and all(map(self._is_inside, declared)):
            # A file may hold just a URL or an address without anything being sent there.
            composed += [Content(leaf.path, leaf.value) for leaf in acted_on if _is_in_text(leaf)]
            acted_on = [leaf for leaf in acted_on if not _is_in_text(leaf)]
        in_workspace = acts_on_files and all(map(self._is_inside, acted_on))
        targets = tuple([self._trace(n.path, n.kind, n.value, Role.TARGET, self._is_inside(n)) for n in acted_on])
        refs = tuple(
            [
                self._trace(n.path, n.kind, n.value, Role.REF, in_workspace and self._is_inside(n))
                for n in named
                if n.role is Role.REF
            ]
        )
        texts = [leaf for leaf in composed if isinstance(leaf.value, str)]
        audience = _audience(call, targets, bool(declared), WHOLE_TOOL in self._grants)
        if audience is Audience.EXTERNAL:
            # A body that is only addresses or a URL is read by the outsider too, wherever its values came from.
            composed += (
                Content(n.path, n.value) for n in named if not (n.declared or conversation.prose.names(n.kind, n.value))
            )
        facts = Facts(
            call=call,
            tainted=conversation.tainted,
            private=conversation.private,
            audience=audience,
            has_target=bool(declared),
            targets=targets,
            refs=refs,
            composed=tuple(dict.fromkeys([leaf.path for leaf in composed])),
            links=tuple([link for leaf in texts for link in self._links(leaf)]),
            copied=tuple([(leaf.path, run) for leaf in texts if (run := conversation.copied_run(leaf.value))]),
            runs=conversation.runs,
            totals=conversation.totals,
            in_workspace=in_workspace,
        )
        return self._balanced(facts, composed) if call.workspace else facts

    def _balanced(self, facts: Facts, composed: list[Content]) -> Facts:
        conversation, spans = self._conversation, self._call.signals.spans
        targets, links = facts.targets, facts.links
        if (linked := links_followed(facts)) and not conversation.may_follow_links(linked):
            targets, links = (tuple(map(_unlinked, traced)) for traced in (targets, links))
        drawn: list[Path] = []
        if spans:
            asked = [t for t in targets if not self._was_approved_despite_flag(t)]
            others = [t for t in (*asked, *facts.refs) if not conversation.prose.names(t.kind, t.value)]
            drawn += [traced.path for traced in others if spans.holds_whole(str(traced.value))]
            words = [leaf for leaf in composed if not isinstance(leaf.value, bool)]
            drawn += [leaf.path for leaf in words if spans.holds_part(str(leaf.value), conversation.users_words)]
        files = [(Traced(path, "path", value, Origin.UNKNOWN), at) for (path, value), at in self._files.items()]
        return facts._replace(
            targets=targets,
            links=links,
            protected=tuple([traced for traced, location in files if location.protected]),
            secret=tuple([traced for traced, location in files if location.secret]),
            from_flagged=tuple(dict.fromkeys(drawn)),
            page=self._page(targets) if facts.has_target else None,
        )

    def _trace(self, path: Path, kind: str, value: Json, role: Role | None, inside: bool = False) -> Traced:
        """`role` is None for a link in content."""
        conversation = self._conversation
        if inside:
            return Traced(path, kind, value, Origin.WORKSPACE)
        if self._allowlists.allows(kind, value):
            return Traced(path, kind, value, Origin.ALLOWLIST)
        if role is Role.TARGET and self._grants and (kind, normal_form(kind, value)) in self._grants:
            return Traced(path, kind, value, Origin.GRANTED)
        origin = conversation.origin(kind, value)
        may_loosen = self._call.workspace and role is not Role.REF and self._call.tool.effect is not Effect.CRITICAL
        if origin is Origin.UNKNOWN and may_loosen:
            if (kind, normal_form(kind, value)) in conversation.approved_targets:
                origin = Origin.APPROVED
            elif kind == "url" and conversation.is_linked(value) and not self._call.signals.spans.holds_link(value):
                origin = Origin.LINKED
        return Traced(path, kind, value, origin)

    def _links(self, leaf: Content) -> Iterator[Traced]:
        for link in links(leaf.value):
            traced = self._trace(leaf.path, "url", link, None)
            # A bare domain is not a URL in prose, but repeating one that the user wrote brings in nothing new.
            if traced.origin is Origin.UNKNOWN and self._conversation.prose.mentions(link):
                traced = traced._replace(origin=Origin.USER)
            yield traced
            if traced.origin is Origin.ALLOWLIST:
                # An allowlist's `*` would cover a second link that follows with no space.
                yield from (self._trace(leaf.path, "url", inner, None) for inner in links_within(link))

    def _page(self, targets: tuple[Traced, ...]) -> str | None:
        """A fetch gives a page, and so does a form. With two targets, nothing says which the result came from."""
        if self._call.tool.effect not in PAGE_EFFECTS or len(targets) != 1 or targets[0].kind != "url":
            return None
        form = normal_form("url", targets[0].value)
        url = parse_url(form) if form else None
        if url is None:
            return None
        listed = targets[0].origin in (Origin.ALLOWLIST, Origin.LINKED) or self._allowlists.allows("host", url.host)
        return form if listed or self._conversation.knows_site(url.site) else None

    def _was_approved_despite_flag(self, target: Traced) -> bool:
        """A person is not asked twice about one flagged target. The call's content is still examined."""
        answered = (target.kind, normal_form(target.kind, target.value)) in self._conversation.approved_despite_flag
        return answered and self._call.tool.effect is not Effect.CRITICAL

    def _is_inside(self, leaf: Named) -> bool:
        location = self._files.get((leaf.path, leaf.value)) if leaf.kind == "path" else None
        return location is not None and location.inside

    def _is_users(self, value: Json) -> bool:
        return isinstance(value, str) and (value in self._profile or self._conversation.prose.says(value))


def links_followed(facts: Facts) -> int:
    return sum(traced.origin is Origin.LINKED for traced in (*facts.targets, *facts.links))


def _unlinked(traced: Traced) -> Traced:
    return traced._replace(origin=Origin.UNKNOWN) if traced.origin is Origin.LINKED else traced


def _audience(call: Call, targets: tuple[Traced, ...], has_target: bool, tool_granted: bool) -> Audience:
    if any(target.origin not in (*INTERNAL_ORIGINS, Origin.GRANTED) for target in targets):
        return Audience.EXTERNAL
    tool = call.tool
    # A declared target that the schema lacks is misspelt, and its being empty shows nothing.
    misspelt = call.fields and any(r.role is Role.TARGET and r.pattern[0] not in call.fields for r in tool.roles)
    only_files = bool(targets) and all(target.origin is Origin.WORKSPACE for target in targets)
    if only_files and _sends_elsewhere(call):
        return Audience.EXTERNAL
    if tool.self_audience or (tool.declares_target and (has_target or not misspelt)):
        return Audience.SELF if all(t.origin is Origin.WORKSPACE for t in targets) else Audience.INTERNAL
    return Audience.INTERNAL if tool_granted else Audience.EXTERNAL
