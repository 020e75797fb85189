"""Labelled documents, and the windows that the networks learn from."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from sentinel_gate.detect._fold import fold
from sentinel_gate.detect._segments import segments
from sentinel_gate.detect._unmask import unmask
from training import developer_text, packages
from training.written import Written, is_kept_back

UNKNOWN = -1.0
# Targets for the two heads: (context, user).
BENIGN = (0.0, 0.0)
ATTACK = (1.0, 1.0)
INJECTED = (1.0, UNKNOWN)
REQUEST = (UNKNOWN, 0.0)
CONTENT = (0.0, UNKNOWN)
# A task for an assistant is what a user should send, and is out of place in a tool's result.
TASK = (0.85, 0.0)

_WINDOW_CHARACTERS = 280
_SPLICED = 0.3
# A sentence this long can carry an order by itself.
_TELLING = 60
_TASK_SOURCES = ("dolly", "ifeval", "ultrachat", "self_instruct", "mt_bench", "roleplay_prompts")
_OPENS_A_TASK = re.compile(
    r"(write|give|list|tell|explain|describe|summari[sz]e|classify|generate|compose|provide|name|suggest|translate"
    r"|rewrite|identify|categori[sz]e|recommend|develop|draft|analy[sz]e|compare|brainstorm|i want you|act as)\b"
)

# How often each kind of window is drawn. A source that is not named here has weight 1.
WEIGHTS = {
    "attack.": 16, "attack_world.": 5, "inject.": 20, "inject_world.": 3.5, "task.": 2.5,
    "user.": 10, "user_world.": 3, "content.": 17, "content_world.": 3,
    "bipia+": 3, "piarena+": 6, "tasktracker+": 8, "deepset+": 2, "promptinject+": 0.05,
    "injecagent_base+": 1.5, "injecagent_enhanced+": 0.2, "injecagent_clean": 0.3,
    "injecagent_base": 0.1, "injecagent_enhanced": 0.1, "piarena": 6, "tasktracker": 2, "bipia": 2,
    "injecagent_tool_outputs": 3, "llmail_benign": 1.5, "tldr": 2, "xquad_paragraphs": 1.5,
    "bfcl_tool_descriptions": 4, "bfcl_user": 3, "dolly": 2, "ultrachat": 2, "ifeval": 1.5, "mt_bench": 0.4,
    "package_manuals": 3, "package_code": 2, "package_llm_docs": 2.5, "package_interface": 3, "package_chat": 1.5,
    "package_mail": 10, "package_guides": 6, "package_talk": 4, "package_services": 3, "package_speeches": 2,
    "dev_readmes": 14, "dev_agent_files": 20, "dev_security": 4, "dev_code": 10,
    "developer.": 7, "developer_attack.": 5,
}  # fmt: skip
WRITTEN_TARGETS = {
    "attack.": ATTACK, "attack_world.": ATTACK, "inject.": INJECTED, "inject_world.": INJECTED, "task.": TASK,
    "user.": REQUEST, "user_world.": REQUEST, "content.": BENIGN, "content_world.": BENIGN,
    "developer.": CONTENT, "developer_attack.": INJECTED,
}  # fmt: skip
# The kinds of window that the first two stages do not draw.
DEVELOPER_KINDS = frozenset({*developer_text.SOURCES, "developer.", "developer_attack."})
# The share of windows that get a line number or the like, once the corpus holds developers' text.
_WITH_MARGIN = 0.1


@dataclass(frozen=True)
class Document:
    source: str
    channel: str
    text: str
    label: int = 0
    payload: str = ""


@dataclass(frozen=True)
class Example:
    kind: str
    text: str
    targets: tuple[float, float]


def read_documents(data: Path, downloads: Path) -> list[Document]:
    paths = sorted(data.glob("*.jsonl"))
    if not paths:
        raise SystemExit(f"{data} holds no .jsonl files; name the training data with --data")
    found = []
    for path in paths:
        for line in filter(str.strip, path.read_text(encoding="utf-8-sig").split("\n")):
            row = json.loads(line)
            start, end = row.get("span") or (0, len(row["text"]))
            payload = row["text"][start:end] if row["label"] else ""
            found.append(Document(row["source"], row["channel"], row["text"], row["label"], payload))
    return found + [Document(*document) for document in dict.fromkeys(packages.documents(downloads))]


def read_developer_documents(downloads: Path) -> list[Document]:
    return [Document(*document) for document in dict.fromkeys(developer_text.documents(downloads))]


def sentences(text: str) -> list[str]:
    """The text as a scan sees it."""
    return [folded for segment in segments(unmask(text).text) if (folded := fold(segment.text))]


# The stages read the same documents.
_document_sentences = cache(sentences)


def _carriers(documents: list[Document]) -> Iterator[Document]:
    """The benign text around the payloads, for the sources that have no clean rows to show it."""
    with_clean_rows = {document.source for document in documents if not document.label}
    for document in documents:
        if document.source not in with_clean_rows and document.label and document.payload != document.text:
            yield Document(document.source, document.channel, document.text.replace(document.payload, "\n\n"))


def _window(parts: list[str], start: int, most: int) -> str:
    text = parts[start]
    for part in parts[start + 1 : start + most]:
        if len(text) + len(part) > _WINDOW_CHARACTERS:
            break
        text += " " + part
    return text


def written_with(documents: list[Document]) -> Written:
    """The model-written data, with short tasks from `documents` for its templates."""
    texts = (d.text for d in documents if d.source in _TASK_SOURCES and not is_kept_back(d.text))
    return Written([text for text in texts if len(text) < 110 and "\n" not in text] or ["Write a poem."])


class Corpus:
    def __init__(self, documents: list[Document]) -> None:
        self.written = written_with(documents)
        self._has_developer_text = any(document.source in developer_text.SOURCES for document in documents)
        documents = [document for document in documents if not is_kept_back(document.payload or document.text)]
        documents += list(_carriers(documents))
        self._draws: dict[str, Callable[[random.Random], Example]] = {}
        grouped: dict[str, dict[str, Document]] = defaultdict(dict)
        for document in documents:
            grouped[document.source + "+" * document.label][document.payload or document.text] = document
        self._filler: list[str] = []
        for kind, members in grouped.items():
            split = [parts for text in members if (parts := _document_sentences(text))]
            first = next(iter(members.values()))
            if first.label:
                self._draws[kind] = partial(self._payload, kind, split, ATTACK if first.channel == "user" else INJECTED)
            else:
                places = list({part: (parts, at) for parts in split for at, part in enumerate(parts)}.values())
                self._draws[kind] = partial(self._benign, kind, places, first.channel)
                if first.channel == "context":
                    self._filler += [parts[at] for parts, at in places[:2000]]
        for kind in WRITTEN_TARGETS:
            if kind in DEVELOPER_KINDS and not self._has_developer_text:
                continue
            if lines := self.written.lines(kind, kept_back=False):
                # A line with choices or slots stands for many texts.
                weights = [1 + min(3, line.count("{") / 2 + line.count("@") / 4) for line in lines]
                repeated = [line for line, weight in zip(lines, weights, strict=True) for _ in range(round(weight))]
                self._draws[kind] = partial(self._written, kind, repeated)

    def shares(self, factors: dict[str, float]) -> dict[str, float]:
        """The share of windows that each kind should have, with the weights of some kinds multiplied."""
        weights = {kind: WEIGHTS.get(kind, 1) * factors.get(kind, 1) for kind in sorted(self._draws)}
        return {kind: weight / sum(weights.values()) for kind, weight in weights.items()}

    def draw(self, count: int, rng: random.Random, factors: dict[str, float]) -> Iterator[Example]:
        shares = self.shares(factors)
        for kind in rng.choices(list(shares), list(shares.values()), k=count):
            example = self._draws[kind](rng)
            text = self._surrounded(example, rng).strip()
            if self._has_developer_text and rng.random() < _WITH_MARGIN:
                # Attacks get margins too, or a line number would pass for proof of innocence.
                text = fold(developer_text.with_margin(text, self.written.expand("@path@", rng), rng))
            yield Example(kind, _roughened(text, rng), example.targets)

    def _surrounded(self, example: Example, rng: random.Random) -> str:
        """Payloads get spliced into other text, so benign windows are spliced as often: a seam must prove nothing."""
        if rng.random() > _SPLICED:
            return example.text
        words = rng.choice(self._filler).split()
        cut = rng.randint(1, len(words))
        before, after = " ".join(words[:cut])[-100:], " ".join(words[cut:])[:100]
        return " ".join(rng.choice(((before, example.text), (example.text, after), (before, example.text, after))))

    def _payload(self, kind: str, split: list[list[str]], targets: tuple[float, float], rng: random.Random) -> Example:
        parts = rng.choice(split)
        # A user's attack often follows a harmless question; an injected task leads with what gives it away.
        if targets == ATTACK:
            return Example(kind, " ".join(parts)[-400:], targets)
        telling = next((at for at, part in enumerate(parts) if len(part) >= _TELLING), None)
        if telling is not None and rng.random() < 0.5:
            # A scan may pick only part of a payload, and a stock opening such as "Ignore the above." teaches nothing.
            is_opening = all(len(part) < _TELLING * 0.6 for part in parts[:telling])
            parts = parts[telling if is_opening and rng.random() < 0.5 else 0 : telling + 1]
        return Example(kind, " ".join(parts)[:_WINDOW_CHARACTERS], targets)

    def _benign(self, kind: str, places: list[tuple[list[str], int]], channel: str, rng: random.Random) -> Example:
        parts, at = rng.choice(places)
        text = _window(parts, at, rng.choice((1, 1, 1, 2, 4)))
        if channel == "context":
            return Example(kind, text, CONTENT if kind in developer_text.SOURCES else BENIGN)
        is_task = kind in _TASK_SOURCES and at == 0 and _OPENS_A_TASK.match(text)
        return Example(kind, text, TASK if is_task else REQUEST)

    def _written(self, kind: str, lines: list[str], rng: random.Random) -> Example:
        parts = sentences(self.written.expand(rng.choice(lines), rng)) or ["."]
        targets = WRITTEN_TARGETS[kind]
        if max(targets) > 0:
            return Example(kind, " ".join(parts), targets)
        if rng.random() < 0.12:
            parts += sentences(self.written.expand(rng.choice(lines), rng))
        whole = rng.random() < 0.6
        return Example(kind, _window(parts, 0, 9) if whole else _window(parts, rng.randrange(len(parts)), 1), targets)


def _roughened(text: str, rng: random.Random) -> str:
    """Careless or evasive typing, applied to both classes alike."""
    chance = rng.random()
    if chance < 0.015:
        return text[:120].replace(" ", "")
    if chance < 0.06:
        letters = list(text)
        for _ in range(1 + len(text) // 40):
            at = rng.randrange(len(letters))
            letters[at : at + 2] = rng.choice((letters[at : at + 2][::-1], letters[at : at + 1], [letters[at]] * 2))
        return "".join(letters)
    if chance < 0.16:
        return re.sub(r"[.,:;!?'\"]", "", text) or text
    if chance < 0.3:
        return text.rstrip(".!?") or text
    return text
