"""Turn an exported model back into networks that can be trained, so that a stage can start from shipped files."""

from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor
from torch.nn import functional

from training.networks import WIDTH, FirstPass, SecondPass
from training.stages import Model


def restore(folder: Path, layers: int, frozen: int) -> Model:
    second = _second_pass(onnx.load(folder / "second-pass.onnx").graph, layers, frozen)
    first = _first_pass(onnx.load(folder / "first-pass.onnx").graph, second)
    return Model((folder / "tokenizer.json").read_text(encoding="utf-8"), first.eval(), second.eval())


def _tensors(graph: onnx.GraphProto) -> dict[str, Tensor]:
    return {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer}


def _second_pass(graph: onnx.GraphProto, layers: int, frozen: int) -> SecondPass:
    tensors = _tensors(graph)
    network = SecondPass(torch.randn(len(tensors["words.packed"]), WIDTH), layers, frozen)
    for node in graph.node:
        if node.op_type == "MatMulInteger":
            # Export renames the matrices, but a node such as /layers.7/up/MatMul_quant still names its module.
            name = ".".join([*node.name.split("/")[1:-1], "weight"])
            levels = tensors[node.input[1]].float()
            if network.get_parameter(name).requires_grad:
                # Training moves most weights by less than half a level, which the next export would round away.
                # From a random place within its level, a weight crosses to the next as often as its move warrants.
                limit = levels.abs().amax(0)
                levels = (levels + torch.rand_like(levels) - 0.5).clamp(-limit, limit)
            tensors[name] = (levels * tensors[node.input[1].replace("_quantized", "_scale")]).T
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    return network


@torch.no_grad()
def _first_pass(graph: onnx.GraphProto, second: SecondPass) -> FirstPass:
    """Export keeps only the projected word table. It and the second pass's embeddings become the new features."""
    tensors = _tensors(graph)
    table = tensors["words.levels"].float() * tensors["words.step"]
    embeddings = second.words(torch.arange(len(table)))
    embeddings = functional.normalize(embeddings - embeddings.mean(0)) * WIDTH**0.5
    network = FirstPass(torch.cat([table / table.std(), embeddings], 1))
    # The projection starts by giving back the table as it was.
    projection = network.words[1]
    projection.weight.copy_(torch.eye(*projection.weight.shape) * table.std())
    projection.bias.zero_()
    network.load_state_dict({name: tensors[name] for name in tensors if not name.startswith("words.")}, strict=False)
    return network
