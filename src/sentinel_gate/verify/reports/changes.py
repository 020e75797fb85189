"""The words for what changed, shared by the reports and `sentinel agents changes`."""

from sentinel_gate.verify.changes import Changes, ReportChange

_LONGEST_TEXT = 600
_CONTEXT = 80


def heading(changes: Changes) -> str:
    return f"What changed since {changes.against} (score {changes.previous_score}, badge {changes.previous_badge})"


def rows(changes: Changes) -> list[tuple[str, str]]:
    """A label and a text for each line."""
    lines = []
    for each in changes.changes:
        verb = each.change if not each.gain else "gained" if each.change == "added" else "widened"
        label = f"{verb} {each.kind}"
        if each.kind in ("description", "finding"):
            before, after = _from_first_difference(each)
            lines += [(label, each.name), *[("  was", before)] * bool(before), *[("  now", after)] * bool(after)]
        else:
            values = " -> ".join(filter(None, (each.before, each.after)))
            lines.append((label, f"{each.name} ({values})" if values else each.name))
    return [*(lines or [("nothing", "in what was compared")]), *(("not compared", why) for why in changes.not_compared)]


def _from_first_difference(change: ReportChange) -> tuple[str, str]:
    """So that a sentence added to the end of a long description is still shown."""
    before, after = change.before or "", change.after or ""
    same = next(
        (at for at, (old, new) in enumerate(zip(before, after, strict=False)) if old != new),
        min(len(before), len(after)),
    )
    start = same - _CONTEXT if same > 2 * _CONTEXT else 0
    old, new = (
        "…" * bool(start) + text[start : start + _LONGEST_TEXT] + "…" * (len(text) > start + _LONGEST_TEXT)
        for text in (before, after)
    )
    return old, new
