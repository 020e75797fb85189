"""Puts what the analysis noticed into its stored form: places, paths in words, and hashes in place of code."""

import hashlib
import re
from collections.abc import Mapping

from sentinel_gate.verify.capabilities import Sighting
from sentinel_gate.verify.findings import Step
from sentinel_gate.verify.static.code import Mention, Use
from sentinel_gate.verify.static.flow.observations import Hit, Observations
from sentinel_gate.verify.static.flow.values import TRAIL_ENDS, Site, Taint, unrolled


def uses_in(seen: Observations, only_tests: set[str]) -> tuple[Use, ...]:
    uses = (
        _use(seen, category, hit, only_tests)
        for (category, _, _), hit in seen.hits.items()
        if not _is_screened(seen, hit)
    )
    return tuple(sorted(uses, key=lambda use: (use.path, use.line, use.category, use.kind)))


def _is_screened(seen: Observations, hit: Hit) -> bool:
    return hit.kind == "url" and hit.on_an_object and hit.site.unit.path in seen.screened_files


def mentions_of(sites: Mapping[str, Site], only_tests: set[str]) -> tuple[Mention, ...]:
    kept = [(name, site) for name, site in sorted(sites.items()) if site.unit.path not in only_tests]
    return tuple(Mention(name[:100], site.unit.path, _locate(site)[0]) for name, site in kept)


def sightings_in(seen: Observations, only_tests: set[str]) -> tuple[Sighting, ...]:
    kept = [(power, site) for power, site in sorted(seen.powers.items()) if site.unit.path not in only_tests]
    return tuple(Sighting(*power, f"{site.unit.path}:{_locate(site)[0]}") for power, site in kept)


def _use(seen: Observations, category: str, hit: Hit, only_tests: set[str]) -> Use:
    line, code = _locate(hit.site)
    source, trace, assignments = _flow(seen, hit, hit.taint) if hit.taint else (None, (), [])
    return Use(
        category=category,
        kind=hit.kind,
        path=hit.site.unit.path,
        line=line,
        function=hit.function[:100],
        name=hit.sink[:100],
        code_hash=_hash(code),
        flow_hash=_hash(code, *assignments),
        source=source,
        trace=trace,
        in_test=hit.site.unit.path in only_tests,
    )


def _flow(seen: Observations, hit: Hit, taint: Taint) -> tuple[str, tuple[Step, ...], list[str]]:
    owner, parameter = seen.sources[int(taint.origin[0])]
    name = ".".join(part for part in (parameter, *map(str, taint.origin[1:])) if part and part[0] not in "<[")
    name = re.sub(r"^(\w+\.)?params\.arguments\.", "", name)[:100]
    source = " of ".join(filter(None, [f"`{name}`" if name else "the input", owner]))
    trail = unrolled(taint.trail)
    began = trail[0].clock if trail else 0
    notes = [(each, f"flows into `{each.note}`" if each.note else f"{source} comes in") for each in trail]
    notes += [(each, f"is passed to `{each.note}`") for each in unrolled(hit.calls) if each.clock > began]
    notes.sort(key=lambda note: note[0].clock)
    if len(notes) >= TRAIL_ENDS:
        del notes[TRAIL_ENDS // 2 : 1 - TRAIL_ENDS // 2]
    steps = [Step(each.site.unit.path, _locate(each.site)[0], note) for each, note in notes]
    steps.append(
        Step(hit.site.unit.path, _locate(hit.site)[0], f"reaches {hit.sink if ' ' in hit.sink else f'`{hit.sink}`'}")
    )
    return source, tuple(steps), [_locate(each.site)[1] for each in trail[-TRAIL_ENDS:] if each.note]


def _locate(site: Site) -> tuple[int, str]:
    return (1, "") if site.at is None else site.unit.locate(site.at)


def _hash(*code: str) -> str:
    """Blind to layout, so that reformatting changes no identity."""
    return hashlib.sha256(
        "\n".join(re.sub(r"\s+|,(?=\s*[)\]}])", "", each) for each in code).encode(errors="replace")
    ).hexdigest()[:24]
