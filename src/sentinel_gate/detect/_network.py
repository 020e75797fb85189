"""An ONNX classifier over token ids, on one thread."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

_BATCH_TOKENS = 1024
# Starting another batch costs about as much as reading this many tokens of padding.
_MOST_PADDING = 48
_INPUTS = ("attention_mask", "input_ids", "token_type_ids")


class Network:
    def __init__(self, path: Path, pad_id: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # The arena would keep the memory of the largest batch for good.
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        self._inputs = {
            node.name: np.int32 if node.type == "tensor(int32)" else np.int64 for node in self._session.get_inputs()
        }
        if unknown := self._inputs.keys() - _INPUTS:
            raise ValueError(f"it asks for the inputs {sorted(unknown)}, and only {list(_INPUTS)} can be given")
        self._outputs = [self._session.get_outputs()[0].name]
        self._pad_id = pad_id

    def run(self, rows: Sequence[Sequence[int]]) -> NDArray[np.float32]:
        """One row of logits for each row of ids."""
        shape = len(rows), max(map(len, rows))
        feed = {}
        for name, kind in self._inputs.items():
            feed[name] = values = np.full(shape, self._pad_id if name == "input_ids" else 0, kind)
            if name != "token_type_ids":
                for index, row in enumerate(rows):
                    values[index, : len(row)] = row if name == "input_ids" else 1
        logits: NDArray[np.float32] = self._session.run(self._outputs, feed)[0]
        if logits.ndim != 2 or len(logits) != len(rows) or not np.isfinite(logits).all():
            raise ValueError(f"it must give one row of finite logits a text, and gave shape {logits.shape}")
        return logits

    def run_batched(self, rows: Sequence[Sequence[int]]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """The index and logits of each row, in batches of similar length."""
        batch: list[int] = []
        tokens = 0
        for index in sorted(range(len(rows)), key=lambda index: len(rows[index])):
            padded = len(batch) * len(rows[index])
            if batch and (padded + len(rows[index]) > _BATCH_TOKENS or padded - tokens > _MOST_PADDING):
                yield from zip(batch, self.run([rows[member] for member in batch]), strict=True)
                batch, tokens = [], 0
            batch.append(index)
            tokens += len(rows[index])
        if batch:
            yield from zip(batch, self.run([rows[member] for member in batch]), strict=True)
