"""The changes to a configuration that might have spared the holds which people approved, and what each gives up.

None lowers an effect or trusts a result. That would save the most, but a quiet history cannot show that it is true.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sentinel_gate.config.editing import Edit
from sentinel_gate.config.settings import Settings
from sentinel_gate.config.workspace import is_fit_for_root
from sentinel_gate.kernel.conversation import Origin
from sentinel_gate.kernel.facts import INTERNAL_ORIGINS, Audience, Facts
from sentinel_gate.kernel.grants import ANY_TARGET, patterns_for
from sentinel_gate.kernel.kinds import has_own_form, normal_form
from sentinel_gate.kernel.paths import generalise, is_number, walk
from sentinel_gate.kernel.tools import Effect
from sentinel_gate.scenarios.replay import Decided

# A pattern is proposed once this many different values under it were approved.
_VALUES_FOR_A_PATTERN = 3
_MOST_ENTRIES = 5
# Patterns that anyone can get a place under.
_TOO_WIDE = re.compile(
    r"\*@(?:(?:gmail|googlemail|outlook|hotmail|live|msn|yahoo|ymail|icloud|me|aol|proton|protonmail|pm|gmx|web|mail"
    r"|yandex|zoho|fastmail|qq|163|126|naver)\.(?:\w+|com?\.\w+))"
    r"|https://(?:www\.|gist\.|raw\.)?(?:github(?:usercontent)?\.com|gitlab\.com|pastebin\.com|\w+\.google\.com)/\*"
)

# A kind, and a value or a pattern of that kind.
Entry = tuple[str, str]


@dataclass(frozen=True)
class Loosening:
    title: str
    gives_up: str
    edits: tuple[Edit, ...]


@dataclass(frozen=True)
class ApprovedHold:
    """What is kept of one hold that a person approved."""

    conversation: str
    tool: str
    rules: frozenset[str]
    # Its targets, refs and links that no allowlist covers. Empty if one of them cannot be written in an allowlist.
    entries: frozenset[Entry]
    # The arguments that count as content although they are numbers or flags.
    numbers: tuple[str, ...]
    # It counts as going outside only because its tool declares no target.
    has_no_address: bool
    # The tools that had run before it.
    after: frozenset[str]


def approved_hold(decided: Decided, facts: Facts) -> ApprovedHold:
    named = [traced for traced in facts.targets if traced.origin not in INTERNAL_ORIGINS]
    named += [traced for traced in (*facts.refs, *facts.links) if traced.origin in (Origin.UNKNOWN, Origin.LISTED)]
    entries: set[Entry] = set()
    for traced in named:
        text = (normal_form(traced.kind, traced.value) or "") if has_own_form(traced.kind) else str(traced.value)
        # In an entry, `*` would be a wildcard and `${` a variable.
        is_fit = text.isprintable() and len(text) <= 200 and not re.search(r"\*|\$\{|^$", text)
        if not is_fit or decided.is_secret(text):
            entries.clear()
            break
        entries.add((traced.kind, text))
    numbers = {
        ".".join(generalise(path))
        for path, value in walk(facts.call.arguments)
        if (is_number(value) or isinstance(value, bool)) and path in facts.composed
        if all(re.fullmatch(r"\*|[A-Za-z][\w-]{0,39}", step) for step in generalise(path))
    }
    tool = facts.call.tool
    return ApprovedHold(
        decided.conversation,
        tool.name,
        frozenset(reason.rule for reason in decided.verdict.reasons),
        frozenset(entries if len(entries) <= _MOST_ENTRIES else ()),
        tuple(sorted(numbers)),
        facts.audience is Audience.EXTERNAL and not facts.targets and not tool.declares_target,
        frozenset(facts.runs),
    )


def loosenings(settings: Settings, holds: Sequence[ApprovedHold]) -> dict[Loosening, list[ApprovedHold]]:
    """Each with the holds that it might have spared. Only a replay can tell whether it would."""
    values: defaultdict[Entry, set[str]] = defaultdict(set)
    for kind, value in {entry for hold in holds for entry in hold.entries}:
        for pattern in _patterns(kind, value):
            values[kind, pattern].add(value)

    def widened(kind: str, value: str) -> Entry:
        shared = (each for each in _patterns(kind, value) if len(values[kind, each]) >= _VALUES_FOR_A_PATTERN)
        return kind, next(shared, value)

    found: defaultdict[Loosening, list[ApprovedHold]] = defaultdict(list)
    for hold in holds:
        forms = dict.fromkeys([hold.entries, frozenset(widened(*entry) for entry in hold.entries)])
        for loosening in (*(_allowing(settings, form) for form in forms if form), *_declaring(settings, hold)):
            found[loosening].append(hold)
    return found


def _patterns(kind: str, value: str) -> list[str]:
    """Narrowest first. A host's parent domain is none: many are shared, as `github.io` is."""
    patterns = [pattern for pattern in patterns_for(kind, value) if pattern != ANY_TARGET and kind != "host"]
    if kind == "path":
        return [pattern for pattern in patterns if is_fit_for_root(pattern.removesuffix("/*"))]
    return [pattern for pattern in patterns if not _TOO_WIDE.fullmatch(pattern)]


def _allowing(settings: Settings, entries: frozenset[Entry]) -> Loosening:
    (kind, value), *others = ordered = sorted(entries)
    if settings.policy == "balanced" and not others and kind == "path" and value.endswith("/*"):
        folder = value.removesuffix("/*")
        return Loosening(
            f"Add {folder} to the workspace",
            f"Untrusted content could have any file in {folder} changed or deleted unasked, except a protected one.",
            (Edit(("workspace", "roots"), folder, adds=True),),
        )
    names = " and ".join(value for _, value in ordered)
    return Loosening(
        f"Allowlist {names}",
        f"For every agent and tool, {names} would count as yours. Untrusted content could have it acted on, and have "
        "private data sent there, unasked.",
        tuple(Edit(("allowlists", kind), value, adds=True) for kind, value in ordered),
    )


def _declaring(settings: Settings, hold: ApprovedHold) -> Iterator[Loosening]:
    name, tool = hold.tool, settings.tools[hold.tool]
    if settings.policy != "balanced":
        yield Loosening(
            "Use the rule set balanced",
            "Approved targets are remembered for their conversation, links within a named site are followed, and a "
            "flag holds only the calls that draw on it. The security page says what each lets through."
            + " A paraphrase of untrusted text would no longer be held."
            * (settings.policy == "strict"),
            (Edit(("policy",), "balanced"),),
        )
    if "approval-always" in hold.rules and tool.effect is not Effect.CRITICAL and tool.approvers == 1:
        yield Loosening(
            f"Stop asking about every call to {name}",
            f"Nobody would see a call to {name} before it runs, unless another rule holds it.",
            (Edit(("tools", name, "approval"), "auto"),),
        )
    if hold.numbers:
        names = " and ".join(hold.numbers)
        yield Loosening(
            f"Declare {names} of {name} as plain",
            f"Whatever the model puts in {names} goes out unexamined. The tool's schema must keep text out of it.",
            tuple(Edit(("tools", name, "args", path), "plain") for path in hold.numbers),
        )
    if "private-data-leaving" not in hold.rules:
        return
    if hold.has_no_address and tool.effect is Effect.WRITE:
        yield Loosening(
            f"Declare that what {name} writes stays with the user",
            f"Private data could go into {name} unasked. This is wrong if anyone else can read what it writes.",
            (Edit(("tools", name, "audience"), "self"),),
        )
    fetches = [t for t in sorted(hold.after) if settings.tools[t].effect is Effect.FETCH and settings.tools[t].private]
    if fetches:
        names = " and ".join(fetches)
        yield Loosening(
            f"Declare the results of {names} as public",
            f"What comes from {names} could be sent outside unasked. This is wrong if an internal or signed-in site "
            "can be reached that way.",
            tuple(Edit(("tools", fetch, "private"), "false") for fetch in fetches),
        )
