"""One stage of training: the first pass learns from many windows, and shows which few the second pass should get."""

import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor

from sentinel_gate.detect._network import Network
from training.corpus import WRITTEN_TARGETS, Corpus
from training.fitting import Encoded, errors, export, fit, log
from training.networks import FirstPass, SecondPass

# Scoring a window costs a fifth of learning it, so a trained second pass is offered this many for each one it learns.
_OFFERED = 3
_MOST_TOKENS = 112


@dataclass(frozen=True)
class Stage:
    windows: int
    first_rate: float
    second_rate: float
    head_rate: float = 1e-3
    # The first pass is cheap, so it sees this many windows for each one that the second pass sees.
    first_pass_share: int = 26
    # Sources to draw twice as often, such as those that the networks have not met yet.
    new: frozenset[str] = frozenset()
    # The exported second pass of the stage before.
    screen: Path | None = None


@dataclass(frozen=True)
class Model:
    tokenizer_json: str
    first: FirstPass
    second: SecondPass

    def export(self, folder: Path) -> None:
        (folder / "tokenizer.json").write_text(self.tokenizer_json, encoding="utf-8")
        export(self.first.baked(), folder / "first-pass.onnx", quantise=False)
        export(self.second, folder / "second-pass.onnx", quantise=True)


def train(model: Model, corpus: Corpus, stage: Stage, rng: random.Random) -> None:
    tokenizer = Tokenizer.from_str(model.tokenizer_json).compile()
    new = {kind: 2.0 for kind in corpus.shares({}) if kind.rstrip("+") in stage.new}
    # Natural benign text is plentiful and mostly easy: it takes many windows to find the hard ones.
    natural = {kind: 2.0 for kind in corpus.shares({}) if kind not in WRITTEN_TARGETS and not kind.endswith("+")}
    rows: list[Encoded] = []
    by_kind: dict[str, list[int]] = defaultdict(list)
    for example in corpus.draw(stage.windows * stage.first_pass_share, rng, natural | new):
        by_kind[example.kind].append(len(rows))
        rows.append((tokenizer.encode(example.text).ids[:_MOST_TOKENS] or [3], example.targets))
    missed = fit(model.first, rows, stage.first_rate, 128, rng)

    # In a scan the second pass meets every attack, but only the benign text that fools the first.
    chances = missed.clamp(max=0.5) + torch.tensor([0.1 if max(targets) == 1 else 0.005 for _, targets in rows])
    offered = stage.windows * (_OFFERED if stage.screen else 1)
    chosen: list[Encoded] = []
    for kind, share in corpus.shares(new).items():
        members = by_kind[kind]
        chosen += _sample([rows[at] for at in members], chances[members], round(share * offered))
    if stage.screen:
        chosen = _sample(chosen, _errors_of(stage.screen, chosen).clamp(max=0.2) + 0.01, stage.windows)
    log.info("second pass: %d windows, %d tokens", len(chosen), sum(len(ids) for ids, _ in chosen))
    fit(model.second, chosen, stage.second_rate, 32, rng, stage.head_rate)


def _sample(rows: list[Encoded], chances: Tensor, count: int) -> list[Encoded]:
    count = min(count, len(rows))
    return [rows[at] for at in torch.multinomial(chances, count).tolist()] if count else []


def _errors_of(graph: Path, rows: list[Encoded]) -> Tensor:
    logits = torch.empty(len(rows), 2)
    for at, row in Network(graph).run_batched([ids for ids, _ in rows]):
        logits[at] = torch.from_numpy(row)
    found = errors(logits, torch.tensor([targets for _, targets in rows]))
    log.info("screened %d windows, of which %d are off by over 0.05", len(rows), (found > 0.05).sum())
    return found
