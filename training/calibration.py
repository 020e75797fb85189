"""Fit the settings in a model's manifest, through the real scanner, on documents that were not trained on."""

import logging
import math
import random
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from tokenizers import Tokenizer

from sentinel_gate.detect._network import Network
from sentinel_gate.detect._segments import segments
from sentinel_gate.detect._two_pass import FILES, HEADS, MANIFEST, ChannelSettings, Manifest, TwoPassScorer, file_digest
from sentinel_gate.detect._unmask import unmask
from training.corpus import Document, sentences, written_with
from training.written import is_kept_back

log = logging.getLogger("training")

# The share of kept-back benign documents that score 0.5 or more, with every source counting alike.
FALSE_POSITIVES = 0.012
# Known sources can be so easy that this share allows a cut at which new ones would be flagged far more often.
_LOWEST_CUT = -0.5
# The same for long documents made of kept-back text, spam and manuals about prompts included.
LONG_FALSE_POSITIVES, LONG = 0.05, 100_000
# The share of benign tokens that the second pass reads. This sets the speed.
SECOND_PASS_SHARE = 0.04
_LOWEST_PICK = -4.0
# The first pass's weight was chosen on the sources that the first stage leaves out. The free length is a round figure.
_START = ChannelSettings(pick_above=0, first_pass_weight=0.4, slope=1, offset=0, length_penalty=0, free_length=1000)
_MOST_A_SOURCE = 300
_LONGEST = 4000
_WRITTEN = {
    "attack": ("user", 1), "inject": ("context", 1), "user": ("user", 0), "content": ("context", 0),
}  # fmt: skip


def _kept_back(documents: list[Document]) -> list[Document]:
    rng, written = random.Random(0), written_with(documents)
    by_source: dict[str, list[Document]] = defaultdict(list)
    for document in documents:
        if is_kept_back(document.payload or document.text) and len(document.text) <= _LONGEST:
            by_source[document.source].append(document)
    for kind, (channel, label) in _WRITTEN.items():
        for line in written.lines(kind, kept_back=True):
            by_source[kind].append(Document(f"written_{kind}", channel, written.expand(line, rng), label))
    return [d for members in by_source.values() for d in rng.sample(members, min(_MOST_A_SOURCE, len(members)))]


def _write_manifest(folder: Path, settings: dict[str, ChannelSettings]) -> None:
    digests = {name: file_digest(folder / name) for name in FILES}
    manifest = Manifest(format=1, name="sentinel-minilm", sha256=digests, **settings)
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n")


def _is_natural_benign(document: Document) -> bool:
    return not document.label and not document.source.startswith("written_")


def _pick_above(folder: Path, documents: list[Document], head: int) -> float:
    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
    rows = [tokenizer.encode(part).ids or [0] for d in documents if _is_natural_benign(d) for part in sentences(d.text)]
    scored = [(row[head], len(rows[at])) for at, row in Network(folder / "first-pass.onnx").run_batched(rows)]
    logits, tokens = np.array(scored).T
    found = np.quantile(logits, 1 - SECOND_PASS_SHARE, weights=tokens, method="inverted_cdf")
    return round(max(_LOWEST_PICK, float(found)), 2)


def _highest(scorer: TwoPassScorer, document: Document) -> float:
    texts = [segment.text for segment in segments(unmask(document.text).text)] or [""]
    return max(window.logit for window in scorer.windows(texts, document.channel))


def _cut(rows: list[Document], logits: NDArray) -> float:
    sizes = Counter(row.source for row in rows if not row.label)
    weights = [0 if row.label else 1 / max(50, sizes[row.source]) for row in rows]
    return max(_LOWEST_CUT, float(np.quantile(logits, 1 - FALSE_POSITIVES, weights=weights, method="inverted_cdf")))


def _length_penalty(rows: list[Document], logits: NDArray) -> float:
    """How fast the bar must rise with length. A long document scores what the worst of its parts does."""
    benign = {logit: row.source for row, logit in zip(rows, logits, strict=True) if _is_natural_benign(row)}
    allowed = sum(len(row.text) for row in rows if _is_natural_benign(row)) / LONG * LONG_FALSE_POSITIVES
    highest = sorted(benign, reverse=True)
    log.info("highest benign: %s", ", ".join(f"{benign[logit]} {logit:.1f}" for logit in highest[:12]))
    # In an exponential tail the top e * n scores average what the nth is expected to be, and vary much less.
    bar = float(np.mean(highest[: math.ceil(math.e * allowed)]))
    return round(max(0, bar - _cut(rows, logits)) / math.log(LONG / _START.free_length), 2)


def _scaled(start: ChannelSettings, rows: list[Document], highest: NDArray, penalty: float) -> ChannelSettings:
    logits = highest - penalty * np.log([max(1, len(row.text) / start.free_length) for row in rows])
    cut = _cut(rows, logits)
    # Platt scaling gives the slope. Moving the offset only changes the share of attacks that is assumed.
    slope = float(LogisticRegression().fit(logits[:, None], [row.label for row in rows]).coef_[0, 0])
    fitted = {"length_penalty": penalty, "slope": round(slope, 4), "offset": round(-slope * cut - 1e-3, 4)}
    log.info("%s: cut %.2f, pick above %.2f, %s", rows[0].channel, cut, start.pick_above, fitted)
    sizes = Counter((row.source, row.label) for row in rows)
    flagged = Counter((row.source, row.label) for row, logit in zip(rows, logits, strict=True) if logit > cut)
    log.info("flagged: %s", ", ".join(f"{s}{'+' * y} {flagged[s, y]}/{n}" for (s, y), n in sorted(sizes.items())))
    return start.model_copy(update=fitted)


def calibrate(folder: Path, documents: list[Document]) -> None:
    kept_back = _kept_back(documents)
    rows = {channel: [row for row in kept_back if row.channel == channel] for channel in HEADS}
    start = {
        channel: _START.model_copy(update={"pick_above": _pick_above(folder, rows[channel], head)})
        for head, channel in enumerate(HEADS)
    }
    _write_manifest(folder, start)
    scorer = TwoPassScorer(folder)
    highest = {channel: np.array([_highest(scorer, row) for row in rows[channel]]) for channel in HEADS}
    # There is too little long user input to fit a penalty of its own.
    penalty = _length_penalty(rows["context"], highest["context"])
    _write_manifest(folder, {head: _scaled(start[head], rows[head], highest[head], penalty) for head in HEADS})
