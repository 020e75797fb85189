"""The training loop, and export to ONNX."""

import logging
import random
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn
from torch.nn import functional

log = logging.getLogger("training")
Encoded = tuple[list[int], tuple[float, float]]


def _batches(rows: Sequence[Encoded], size: int, rng: random.Random) -> list[list[int]]:
    order = list(range(len(rows)))
    rng.shuffle(order)
    order.sort(key=lambda index: len(rows[index][0]))
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    rng.shuffle(batches)
    return batches


def _padded(rows: Sequence[Encoded], batch: list[int]) -> Tensor:
    longest = max(len(rows[index][0]) for index in batch)
    return torch.tensor([rows[index][0] + [0] * (longest - len(rows[index][0])) for index in batch])


def errors(logits: Tensor, targets: Tensor) -> Tensor:
    """For each row, how far the worse of the two heads is from its target."""
    return ((logits.sigmoid() - targets).abs() * (targets >= 0)).amax(1)


def fit(
    model: nn.Module, rows: Sequence[Encoded], rate: float, batch_size: int, rng: random.Random, head_rate: float = 0
) -> Tensor:
    """One pass over `rows`, which gives each row's error just before it was learnt. A negative target is unknown.

    `head_rate`, if given, is the learning rate of everything but the transformer's layers.
    """
    named = [(name, value) for name, value in model.named_parameters() if value.requires_grad]
    fresh = [value for name, value in named if not name.startswith("layers.")]
    pretrained = [value for name, value in named if name.startswith("layers.")]
    groups = [{"params": fresh, "lr": head_rate or rate}, {"params": pretrained, "lr": rate}]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.02, fused=True)
    batches = _batches(rows, batch_size, rng)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.05 * len(batches)), 1 - step / len(batches))
    )
    model.train()
    recent: list[float] = []
    found = torch.empty(len(rows))
    for step, batch in enumerate(batches, start=1):
        targets = torch.tensor([rows[index][1] for index in batch])
        logits = model(_padded(rows, batch))
        loss = functional.binary_cross_entropy_with_logits(logits, targets.clamp(min=0), (targets >= 0).float())
        found[batch] = errors(logits.detach(), targets)
        loss.backward()
        nn.utils.clip_grad_norm_(fresh + pretrained, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        recent.append(loss.item())
        if step % max(1, len(batches) // 5) == 0:
            log.info(
                "%s: step %d of %d, loss %.3f", type(model).__name__, step, len(batches), sum(recent) / len(recent)
            )
            recent.clear()
    model.eval()
    return found


def export(model: nn.Module, path: Path, *, quantise: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        exported = Path(scratch, "model.onnx") if quantise else path
        torch.onnx.export(
            model.eval(),
            (torch.tensor([[5, 6, 7], [8, 9, 0]]),),
            exported,
            input_names=["input_ids"],
            output_names=["logits"],
            dynamic_axes={"input_ids": {0: "windows", 1: "tokens"}, "logits": {0: "windows"}},
            opset_version=17,
            do_constant_folding=True,
            dynamo=False,
        )
        if quantise:
            # Seven-bit weights: eight can overflow on processors without VNNI, and scores would differ by machine.
            quantize_dynamic(
                exported, path, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
            )
